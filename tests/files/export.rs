//! What `-o` and the library's exporter write, as FFmpeg reads it.

use std::io::Write;
use std::process::Stdio;

use syncview::output::{Audio, ExportSummary, Exporter};
use syncview::render::Backend;
use syncview::{Destination, Error, ErrorKind, FrameSet, Session, Setting, Size};

use crate::support::{Folder, H264, Numbers, Running, SYNCVIEW, eventually};

/// What [`Folder::numbers`] reads from `tiles` copies of a clip, for these frames of it.
fn numbered(frames: std::ops::Range<u32>, tiles: usize) -> Vec<Numbers> {
    frames.map(|number| vec![Some(number); tiles]).collect()
}

#[test]
fn every_type_of_file_holds_every_set_at_the_right_rate() {
    let folder = Folder::new();
    folder.clip(0..24, "24000/1001", &format!("{H264} a.mp4"));

    for name in ["out.mp4", "out.MKV", "out.mov", "out.webm", "out.y4m"] {
        folder.syncview(&format!("a.mp4 a.mp4 -o {name}"));
        assert_eq!(folder.numbers(name, 2), numbered(0..24, 2), "{name}");
        let stream = folder.ffprobe(name, "stream=width,height,r_frame_rate");
        assert_eq!(stream, "256,72,24000/1001", "{name}");
    }

    // A PNG file holds only the first set.
    folder.syncview("a.mp4 a.mp4 --start 7f -o out.png");
    assert_eq!(folder.numbers("out.png", 2), numbered(7..8, 2));
}

fn frame_times(folder: &Folder, name: &str) -> Vec<String> {
    // A frame that has side data gets a comma after its time.
    let times = folder.ffprobe(name, "frame=pts_time").replace(',', "");
    times.split_whitespace().map(String::from).collect()
}

#[test]
fn a_leading_input_keeps_its_uneven_times() {
    let folder = Folder::new();
    let without_6_to_19 = "-vf select=not(between(n\\,6\\,19)) -fps_mode vfr";
    let output = format!("{without_6_to_19} {H264} -bf 0 held.mp4");
    folder.clip(0..30, "30", &output);
    let input_times = frame_times(&folder, "held.mp4");
    assert_eq!(input_times.len(), 16);

    folder.syncview("held.mp4 --lead 0 -o out.mp4");
    assert_eq!(frame_times(&folder, "out.mp4"), input_times);
}

#[test]
fn a_picture_drawn_at_its_own_size_is_unchanged_on_both_back_ends() {
    let folder = Folder::new();
    // Any filtering would show in the noise. The chroma is sited as that of the output is.
    folder.ffmpeg(
        "-f lavfi -i testsrc2=s=322x182:d=0.2,noise=alls=60 \
         -pix_fmt yuv420p -chroma_sample_location left a.y4m",
    );
    let expected = folder.ffmpeg("-i a.y4m -i a.y4m -lavfi hstack -f rawvideo -");

    for backend in ["cpu", "gpu"] {
        folder.syncview(&format!("a.y4m a.y4m --backend {backend} -y -o out.y4m"));
        let drawn = folder.ffmpeg("-i out.y4m -f rawvideo -");
        // `assert_eq` would print every byte.
        assert!(drawn == expected, "{backend}");
    }
}

#[test]
fn colours_are_tagged_as_they_are_encoded() {
    const COLOR: [u8; 3] = [0xc8, 0x3c, 0x28];
    // This allows for rounding to 8-bit YUV and back. The wrong matrix is off by 10 or more.
    const MAX_DIFFERENCE: u8 = 3;
    const TAGS: &str = "stream=color_range,color_space,color_transfer,color_primaries";

    let folder = Folder::new();
    folder.write("flat.rgb", COLOR.repeat(64 * 36));
    folder.ffmpeg("-f rawvideo -pix_fmt rgb24 -s 64x36 -i flat.rgb flat.png");

    // Players assume these matrices for video of these sizes.
    for (size, matrix) in [("640x360", "smpte170m"), ("1280x720", "bt709")] {
        for name in ["out.mp4", "out.mkv", "out.webm"] {
            folder.syncview(&format!("flat.png --size {size} -y -o {name}"));
            let tags = folder.ffprobe(name, TAGS);
            assert_eq!(tags, format!("tv,{matrix},bt709,bt709"), "{name}");

            let pixels = folder.ffmpeg(&format!(
                "-i {name} -sws_flags accurate_rnd+full_chroma_int -pix_fmt rgb24 -f rawvideo -"
            ));
            let shown = &pixels[..3];
            for (value, expected) in shown.iter().zip(COLOR) {
                let difference = value.abs_diff(expected);
                assert!(difference <= MAX_DIFFERENCE, "{name} at {size}: {shown:?}");
            }
        }
    }
}

#[test]
fn labels_are_off_in_files_unless_asked_for_and_follow_the_frame() {
    const FRAME_BYTES: usize = 320 * 180;
    // A label keeps to the top third of its tile.
    const BELOW_LABEL: usize = FRAME_BYTES / 3;
    const NEARLY_WHITE: u8 = 220;

    // Two frames of flat grey.
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=gray:s=320x180:d=0.08 -pix_fmt yuv420p a.y4m");
    let export = |options: &str| {
        folder.syncview(&format!("a.y4m {options} -y -o out.y4m"));
        folder.ffmpeg("-i out.y4m -pix_fmt gray -f rawvideo -")
    };

    let plain = export("");
    let gray = plain[0];
    assert!(plain.iter().all(|&value| value == gray));

    let labelled = export("--labels");
    assert_eq!(labelled.len(), 2 * FRAME_BYTES);
    let (first, second) = labelled.split_at(FRAME_BYTES);
    assert!(first.iter().any(|&value| value > NEARLY_WHITE), "no text");
    assert!(first != second, "the text does not change");
    assert!(first[BELOW_LABEL..].iter().all(|&value| value == gray));
}

#[test]
fn ctrl_c_leaves_a_playable_file() {
    const FRAMES: u32 = 1500;
    // No more than these can still be in the pipe and the queues once all have been sent.
    const MAX_UNDER_WAY: u32 = 100;

    let folder = Folder::new();
    folder.clip(0..FRAMES, "30", "-pix_fmt yuv420p a.y4m");
    let mut command = folder.command(SYNCVIEW, "- -o out.mp4");
    let mut syncview = Running::start(command.stdin(Stdio::piped()).stderr(Stdio::null()));

    // The pipe stays open, so the export cannot end by itself.
    let mut pipe = syncview.0.stdin.take().unwrap();
    pipe.write_all(&folder.read("a.y4m")).unwrap();
    eventually("the hidden file", || match folder.names() {
        names if names.len() == 2 => Ok(()),
        names => Err(format!("{names:?}")),
    });
    assert!(!folder.path("out.mp4").exists());

    syncview.signal("INT");
    assert_eq!(syncview.status(), Some(130));
    let shown = folder.numbers("out.mp4", 1);
    let shown_count = shown.len() as u32;
    assert!(shown_count > FRAMES - MAX_UNDER_WAY, "{shown_count} frames");
    assert_eq!(shown, numbered(0..shown_count, 1));
    assert_eq!(folder.names(), ["a.y4m", "out.mp4"]);
}

/// A folder with a silent clip of ten frames, and a session of that clip.
fn ten_frames() -> (Folder, Session) {
    let folder = Folder::new();
    folder.clip(0..10, "25", &format!("{H264} a.mp4"));
    let session = Session::builder().input(folder.path("a.mp4")).open();
    (folder, session.unwrap())
}

fn destination(folder: &Folder) -> Destination {
    Destination::new(folder.path("out.mp4"), false, []).unwrap()
}

/// Exports with a callback that fails with an error of this kind at the set of this number.
fn export_failing_at(number: u64, kind: ErrorKind) -> (Folder, syncview::Result<ExportSummary>) {
    let (folder, mut session) = ten_frames();
    let builder = Exporter::builder().backend(Backend::Cpu);
    let exporter = builder.open(&session, destination(&folder)).unwrap();
    let on_set = |set: &mut FrameSet| {
        if set.number == number {
            return Err(Error::new(kind, "enough"));
        }
        Ok(())
    };
    (folder, exporter.run(&mut session, on_set))
}

#[test]
fn a_callback_that_interrupts_keeps_the_sets_so_far() {
    let (folder, result) = export_failing_at(4, ErrorKind::Interrupted);
    let summary = result.unwrap();
    assert!(summary.interrupted);
    assert_eq!(summary.sets, 4);
    assert_eq!(summary.size, Size::new(128, 72));
    assert_eq!(summary.renderer, "cpu");
    assert_eq!(folder.numbers("out.mp4", 1), numbered(0..4, 1));
}

#[test]
fn a_callback_that_fails_or_interrupts_at_once_leaves_no_file() {
    for (number, kind) in [(4, ErrorKind::Model), (0, ErrorKind::Interrupted)] {
        let (folder, result) = export_failing_at(number, kind);
        assert_eq!(result.unwrap_err().kind(), kind);
        assert_eq!(folder.names(), ["a.mp4"]);
    }
}

#[test]
fn sound_from_a_silent_or_absent_input_is_refused() {
    let (folder, session) = ten_frames();
    for input in [0, 1] {
        let builder = Exporter::builder().backend(Backend::Cpu);
        let builder = builder.audio(Audio::Input(input));
        let error = builder.open(&session, destination(&folder)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Usage);
        assert_eq!(error.input(), Some(input));
        assert_eq!(error.settings(), [Setting::Audio]);
    }
}
