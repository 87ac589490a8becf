//! Corrected inputs have the pixels that the FFmpeg program's own filters give.

use syncview::frame::VideoFrame;
use syncview::{FrameSet, Input, Rate, Result, Session, SessionBuilder, Time};

use crate::recording::bytes_read;
use crate::support::{CLOCKWISE, Folder, SYNCVIEW, tools};

const FRAMES: usize = 20;
const SOURCE: &str = "-f lavfi -i testsrc2=s=64x48:r=25,noise=alls=30:allf=t -frames 20";

/// `a.mp4`, with B-frames and several keyframes, whose bottom field is the first.
fn interlaced_clip() -> Folder {
    let folder = Folder::new();
    let fields = "-vf setfield=bff -flags +ildct+ilme";
    folder.ffmpeg(&format!("{SOURCE} {fields} -pix_fmt yuv420p -g 6 a.mp4"));
    folder
}

/// The upright picture's first component, and then the others, which are each `pitch` apart.
fn samples_of(picture: &VideoFrame, pitch: usize) -> Vec<u8> {
    let size = picture.format().upright_size();
    let mut samples = Vec::new();
    for (component, pitch) in [1, pitch, pitch].into_iter().enumerate() {
        for y in (0..size.height).step_by(pitch) {
            for x in (0..size.width).step_by(pitch) {
                let centre = |pixel, side| (f64::from(pixel) + 0.5) / f64::from(side);
                let pixel = picture.pixel_at([centre(x, size.width), centre(y, size.height)]);
                samples.push(pixel.values[component].unwrap() as u8);
            }
        }
    }
    samples
}

/// Plays, seeks, samples sparsely and picks, and holds each frame against FFmpeg's 4:2:0.
#[track_caller]
fn assert_frames(input: Input, expected: &[u8]) {
    let expected: Vec<&[u8]> = expected.chunks(expected.len() / FRAMES).collect();
    let check = |set: Result<FrameSet>, number: usize, how: &str| {
        let set = set.unwrap();
        let sample = set.slots[0].sample.as_ref().unwrap();
        assert_eq!(sample.index, number as u64, "{how}");
        assert_eq!(set.time, Time::from_millis(40 * number as i64), "{how}");
        let samples = samples_of(sample.value.video().unwrap(), 2);
        assert!(samples == expected[number], "frame {number}, {how}");
    };
    let builder: SessionBuilder = Session::builder().input(input);

    let mut session = builder.clone().open().unwrap();
    for number in 0..FRAMES {
        check(session.next().unwrap(), number, "played");
    }
    assert!(session.next().is_none());
    let mut recording = builder.clone().open_recording().unwrap();
    for number in [12, 19, 0, 6, 5, 1, 18] {
        let time = Time::from_millis(40 * number as i64);
        session.seek(time).unwrap();
        check(session.next().unwrap(), number, "sought");
        check(recording.get(number), number, "picked");
    }
    let sparse = builder.fps(Rate::new(25, 9).unwrap()).open().unwrap();
    for (set, number) in sparse.zip([0, 9, 18]) {
        check(set, number, "sampled");
    }
}

fn filtered_by_ffmpeg(folder: &Folder, name: &str, graph: &str) -> Vec<u8> {
    folder.ffmpeg(&format!("-i {name} -vf {graph} -f rawvideo -"))
}

#[test]
fn crops_and_turns_apply_to_the_upright_picture() {
    let folder = interlaced_clip();
    folder.orient("a.mp4", CLOCKWISE, "turned.mp4");
    for (name, degrees, flip, graph) in [
        ("a.mp4", "90", "h", "transpose=clock,hflip"),
        ("turned.mp4", "270", "v", "transpose=cclock,vflip"),
        ("turned.mp4", "180", "h", "vflip"),
    ] {
        let input = Input::new(folder.path(name))
            .flip(flip.parse().unwrap())
            .rotate(degrees.parse().unwrap())
            .crop("20:12:6:10".parse().unwrap());
        let graph = format!("crop=20:12:6:10,{graph}");
        assert_frames(input, &filtered_by_ffmpeg(&folder, name, &graph));
    }
}

#[test]
fn deinterlaced_frames_are_the_same_however_they_are_reached() {
    let folder = interlaced_clip();
    let input = Input::new(folder.path("a.mp4")).deinterlace(true);
    assert_frames(input, &filtered_by_ffmpeg(&folder, "a.mp4", "yadif"));

    // The fields are rows of the stored picture.
    folder.orient("a.mp4", CLOCKWISE, "turned.mp4");
    let input = Input::new(folder.path("turned.mp4")).deinterlace(true);
    let expected = filtered_by_ffmpeg(&folder, "a.mp4", "yadif,transpose=clock,crop=16:16:2:4");
    assert_frames(input.crop("16:16:2:4".parse().unwrap()), &expected);

    folder.ffmpeg("-i a.mp4 -c:v mjpeg -q:v 2 -start_number 0 %d.jpg");
    std::fs::create_dir(folder.path("pictures")).unwrap();
    for name in (0..FRAMES).map(|number| format!("{number}.jpg")) {
        std::fs::copy(folder.path(&name), folder.path("pictures").join(&name)).unwrap();
    }
    let input = Input::new(folder.path("pictures")).rate(Rate::new(25, 1).unwrap());
    let expected = filtered_by_ffmpeg(&folder, "%d.jpg", "yadif");
    assert_frames(input.deinterlace(true), &expected);
}

#[test]
fn filters_see_the_upright_picture_its_fields_and_its_time() {
    let folder = interlaced_clip();
    folder.orient("a.mp4", CLOCKWISE, "turned.mp4");
    for (name, graph) in [
        ("turned.mp4", "crop=24:16:2:4,negate=enable='gt(t,0.3)'"),
        ("a.mp4", "split[a][b];[a]hflip[c];[b][c]hstack,crop=32:8"),
        ("a.mp4", "bwdif=0"),
    ] {
        let input = Input::new(folder.path(name)).filter(graph);
        assert_frames(input, &filtered_by_ffmpeg(&folder, name, graph));
    }
}

#[test]
fn colour_tags_reach_a_filter_and_survive_it() {
    let folder = Folder::new();
    let tags = "-pix_fmt yuv420p -colorspace bt709 -color_range pc";
    folder.ffmpeg(&format!("{SOURCE} {tags} -c:v ffv1 a.mkv"));
    folder.write("rgb", filtered_by_ffmpeg(&folder, "a.mkv", "format=rgb24"));
    folder.syncview("tensors a.mkv --filter 0=format=rgb24 --dtype u8 --order nhwc -o out");
    folder.numpy("assert np.array_equal(out('video').ravel(), np.fromfile('rgb', np.uint8))");

    let described = folder.syncview("probe a.mkv --filter 0=split,hstack");
    assert!(
        described.contains("bt709 matrix, full range"),
        "{described}"
    );
}

#[test]
fn an_odd_crop_looks_as_it_did_in_the_whole_picture() {
    let folder = Folder::new();
    for format in ["yuv420p", "yuv420p10le", "nv12", "yuyv422"] {
        folder.ffmpeg(&format!("{SOURCE} -pix_fmt {format} -f rawvideo a.yuv"));
        let tensors = format!("tensors a.yuv --raw 0=64x48:{format} --duration 2f --dtype u8 -y");
        folder.syncview(&format!("{tensors} -o whole"));
        folder.syncview(&format!("{tensors} --crop 0=21:13:5:7 -o out"));
        folder.numpy(
            "part = np.load('whole/video.npy')[..., 7:20, 5:26].astype(int)
            assert out('video').shape == part.shape and abs(out('video') - part).max() <= 2",
        );
    }
}

#[test]
fn depth_keeps_its_values() {
    let folder = Folder::new();
    const STORED: &str = "integers = np.arange(48, dtype='<u2').reshape(6, 8) * 1301
        floats = (integers / -7).astype('<f4')";
    folder.numpy(&format!(
        "{STORED}\nintegers.tofile('i')\nfloats.tofile('f')"
    ));
    folder.syncview(
        "tensors i f f --raw 0=8x6:gray16le --raw 1=8x6:grayf32le --raw 2=8x6:grayf32le \
         --crop 0=5:3:1:3 --crop 1=5:3:1:3 --rotate 0=90 --rotate 1=90 --filter 2=hflip \
         --dtype 0=u16 --channels 1=depth --channels 2=depth -o out",
    );
    folder.numpy(&format!(
        "{STORED}
        assert np.array_equal(out('input0')[0, 0], np.rot90(integers[3:6, 1:6], -1))
        assert np.array_equal(out('input1')[0, 0], np.rot90(floats[3:6, 1:6], -1))
        assert np.array_equal(out('input2')[0, 0], floats[:, ::-1])"
    ));
}

#[test]
fn probe_describes_the_corrected_picture() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{SOURCE} -vf setsar=2 -c:v ffv1 a.mkv"));
    for filter in ["", "--filter 0=null"] {
        let words = format!("probe a.mkv --json --crop 0=20:10:2:2 --rotate 0=90 {filter}");
        let report: serde_json::Value = serde_json::from_str(&folder.syncview(&words)).unwrap();
        let side = |name: &str| report["inputs"][0][name].as_u64().unwrap();
        assert_eq!(side("display_height"), 4 * side("display_width"));
        assert_eq!(side("frames"), FRAMES as u64);
    }
}

#[test]
fn raw_frames_are_found_by_their_offsets() {
    let folder = Folder::new();
    let frames = folder.ffmpeg(&format!("{SOURCE} -pix_fmt yuv420p -f rawvideo -"));
    folder.write("a.yuv", &frames);
    let raw = |name| Input::new(folder.path(name)).raw("64x48:yuv420p".parse().unwrap());
    assert_frames(raw("a.yuv"), &frames);

    let length = frames.len() as u64 * 5000;
    folder.create("long.yuv").set_len(length).unwrap();
    let before = bytes_read();
    let builder = Session::builder().input(raw("long.yuv"));
    let mut recording = builder.open_recording().unwrap();
    assert_eq!(recording.len(), FRAMES * 5000);
    recording.get(77_777).unwrap();
    assert!(bytes_read() - before < length / 50);
}

#[test]
fn pipes_are_corrected_as_files_are() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{SOURCE} -pix_fmt yuv420p a.yuv"));
    let options = "--raw 0=64x48:yuv420p --deinterlace 0 --crop 0=32:16:4:2 --backend cpu -y";
    let through_pipe = |words: &str| {
        let mut command = folder.command(SYNCVIEW, &format!("- {options} {words} -o piped.y4m"));
        let file = std::fs::File::open(folder.path("a.yuv")).unwrap();
        assert!(command.stdin(file).output().unwrap().status.success());
        folder.ffmpeg("-i piped.y4m -f rawvideo -")
    };
    folder.syncview(&format!("a.yuv {options} -o file.y4m"));
    let expected = folder.ffmpeg("-i file.y4m -f rawvideo -");
    let frame_bytes = expected.len() / FRAMES;
    assert!(through_pipe("--start 0.4") == expected[10 * frame_bytes..]);

    // With a latency it is live, and which frames are shown depends on when they come.
    let live = through_pipe("--latency 0.2");
    let is_shown = |frame| live.chunks(frame_bytes).any(|shown| shown == frame);
    assert!(expected.chunks(frame_bytes).any(is_shown));
}

#[test]
fn motion_is_compared_in_the_corrected_pictures() {
    let folder = Folder::new();
    let footage = tools::footage("bikes.mp4");
    // Each half of the picture has the same footage, but the right one is a second further on.
    let halves =
        "scale=96:48,split[a][b];[b]trim=start_frame=25,setpts=PTS-STARTPTS[c];[a][c]hstack";
    folder.ffmpeg(&format!(
        "-i {} -vf {halves} -frames 150 a.mp4",
        footage.display()
    ));

    let crops = "--crop 0=96:48:0:0 --crop 1=96:48:96:0";
    let sets = folder.json(&format!(
        "sets a.mp4 a.mp4 {crops} --align motion --complete"
    ));
    let frame = |input: usize| sets[10]["inputs"][input]["frame"].as_i64().unwrap();
    assert_eq!(frame(0) - frame(1), 25);
}

#[test]
fn what_cannot_work_is_refused_with_the_reason() {
    let folder = interlaced_clip();
    folder.write("t.csv", "time_s,x\n0,1\n1,2\n");
    for (words, reason) in [
        ("a.mp4 --crop 0=60:40:5:0", "picture of 64x48"),
        ("a.mp4 --crop 0=2:2:4000000000:0", "--crop 0="),
        ("a.mp4 --rotate 0=45", "90, 180, 270"),
        ("a.mp4 --filter 0=nonesuch", "nonesuch'"),
        ("a.mp4 --filter 0=", "cannot be used"),
        ("a.mp4 --filter 0=fps=10", "10.00 frames a second"),
        ("a.mp4 --filter 0=yadif=1", "50.00 frames a second"),
        ("a.mp4 --filter 0=select='mod(n,2)'", "drops"),
        ("a.mp4 --filter 0=setpts=2*PTS", "changes their times"),
        ("a.mp4 --filter 0=reverse", "holds back"),
        ("a.mp4 --raw 0=8x8:yuv421p", "not a pixel format"),
        ("t.csv --flip 0=h", "is no video"),
    ] {
        let report = folder.failure(&format!("sets {words}"), 2);
        assert!(report.contains(reason), "{words}: {report}");
    }

    for name in ["a.yuv", "a.raw", "a.nv12"] {
        folder.write(name, [128; 10_000]);
        let report = folder.failure(&format!("probe {name}"), 1);
        assert!(report.contains("--raw 0=WxH:FORMAT"), "{report}");
    }
    let report = folder.failure("probe a.yuv --raw 0=64x48:yuv420p", 1);
    assert!(report.contains("first 9216 bytes"), "{report}");
}

#[test]
fn interlacing_is_warned_of_until_it_is_corrected() {
    let folder = interlaced_clip();
    let export = "a.mp4 --backend cpu --duration 1f -y -o out.y4m";
    assert!(folder.report(export).contains("--deinterlace 0"));
    let report = folder.report(&format!("{export} --deinterlace 0"));
    assert!(!report.contains("interlace"), "{report}");
}

#[test]
fn what_was_made_with_other_corrections_is_not_reused() {
    let folder = Folder::new();
    folder.write("a.yuv", [128; 64 * 48]);
    let job = "tensors a.yuv --raw 0=16x16:gray --resume -o out";
    folder.syncview(job);
    let mut resumed = folder.command(SYNCVIEW, &format!("{job} --flip 0=h"));
    let report = String::from_utf8(resumed.output().unwrap().stderr).unwrap();
    assert!(report.contains("--flip was not given"), "{report}");

    let input = Input::new(folder.path("a.yuv")).raw("16x16:gray".parse().unwrap());
    let saved = |input: Input| {
        let session = Session::builder().input(input).open().unwrap();
        session.saved_index().to_bytes()
    };
    let plain = saved(input.clone());
    assert_ne!(plain, saved(input.clone().filter("negate")));
    assert_ne!(plain, saved(input.raw("32x8:gray".parse().unwrap())));
}
