//! Windows of sound, against FFmpeg's decoding of the whole track.

use syncview::{FrameSet, Input, Sampling, Session, SessionBuilder, Time};

use crate::support::{Folder, H264, SYNCVIEW};

/// Two tones that rise, so that no stretch is like another.
const CHIRPS: &str = "aevalsrc=sin(900*t*(t+1))/2|sin(700*t*(t+3))/3";
const PICTURES: &str = "-f lavfi -i color=s=32x32:r=10:d=4";
const LENGTH: usize = 700;

/// Makes a file with 3.5 seconds of sound, and gives that as FFmpeg decodes it.
fn record(folder: &Folder, rate: i64, before: &str, options: &str, name: &str) -> Vec<[f32; 2]> {
    folder.ffmpeg(&format!(
        "{before} -f lavfi -i {CHIRPS}:s={rate}:d=3.5 {options} {name}"
    ));
    let bytes = folder.ffmpeg(&format!("-i {name} -vn -f f32le -"));
    bytemuck::pod_collect_to_vec(&bytes)
}

fn windows_of(folder: &Folder, name: &str) -> Input {
    Input::new(folder.path(name)).sample(Sampling::Window(LENGTH))
}

fn values_of(set: &FrameSet) -> Vec<f64> {
    match set.slots.last().unwrap().value() {
        Some(frame) => frame.tensor().unwrap().values().to_vec(),
        None => vec![0.0; 2 * LENGTH],
    }
}

/// Checks the last input of every set, forwards and backwards. `last_sample` gives the number of
/// the sample that ends the window at some nanoseconds.
fn check(
    name: &str,
    builder: SessionBuilder,
    decoded: &[[f32; 2]],
    tolerance: f64,
    last_sample: impl Fn(i64) -> i64,
) -> usize {
    let played: Vec<FrameSet> = builder.clone().open().unwrap().flatten().collect();
    let mut recording = builder.open_recording().unwrap();
    assert_eq!(recording.len(), played.len(), "{name}");

    for (position, set) in played.iter().enumerate().rev() {
        let values = values_of(set);
        let picked = values_of(&recording.get(position).unwrap());
        assert!(picked == values, "{name}: set {position} depends on order");

        let end = last_sample(set.time.as_nanos()) + 1;
        let sample = |number| decoded.get(usize::try_from(number).ok()?).copied();
        let expected = (end - LENGTH as i64..end).flat_map(|it| sample(it).unwrap_or_default());
        let errors = expected.zip(values).map(|(a, b)| (f64::from(a) - b).abs());
        let worst = errors.fold(0.0, f64::max);
        assert!(worst <= tolerance, "{name}: set {position} is {worst} off");
    }
    played.len()
}

#[test]
fn every_format_gives_ffmpegs_samples_in_any_order() {
    // Being one sample off would make an error of 0.02 or more.
    const LOSSY: f64 = 0.005;
    let folder = Folder::new();
    for (name, rate, options, tolerance) in [
        ("a.wav", 16_000, "", 0.0),
        ("a.flac", 22_050, "", 0.0),
        ("pcm.mka", 44_100, "-c:a pcm_s24le", 0.0),
        ("a.m4a", 44_100, "-aac_coder fast", LOSSY),
        ("aac.mka", 44_100, "-c:a aac -aac_coder fast", LOSSY),
        ("a.ts", 48_000, "-c:a aac -aac_coder fast", LOSSY),
        ("a.webm", 48_000, "-c:a libopus", LOSSY),
        ("a.opus", 48_000, "", LOSSY),
        ("opus.mp4", 48_000, "-c:a libopus", LOSSY),
        ("a.mp3", 44_100, "", LOSSY),
    ] {
        let decoded = record(&folder, rate, "", options, name);
        let input = windows_of(&folder, name);
        let builder = Session::builder().input(input).fps("8".parse().unwrap());
        let last_sample = |nanos| nanos * rate / 1_000_000_000;
        let count = check(name, builder, &decoded, tolerance, last_sample);
        assert!((28..=29).contains(&count), "{name}: {count} sets");
    }
}

#[test]
fn sound_keeps_its_place_against_the_picture_and_is_silent_beyond_its_ends() {
    let folder = Folder::new();
    let late_sound = format!("{PICTURES} -itsoffset 0.25");
    let late_picture = format!("-itsoffset 0.5 {PICTURES}");
    let options = format!("{H264} -fps_mode passthrough -c:a pcm_s16le");
    for (name, before, lead) in [("a.mkv", late_sound, -2000), ("b.mkv", late_picture, 4000)] {
        let decoded = record(&folder, 8000, &before, &options, name);
        let sound = windows_of(&folder, &format!("{name}#sound"));
        let builder = Session::builder().input(folder.path(name)).input(sound);
        let count = check(name, builder, &decoded, 0.0, |nanos| nanos / 125_000 + lead);
        assert_eq!(count, 40);
    }
}

#[test]
fn an_offset_and_a_drift_move_the_windows_and_leave_the_samples_alone() {
    let folder = Folder::new();
    let decoded = record(&folder, 8000, "", "", "a.wav");
    let input = windows_of(&folder, "a.wav").offset(Time::from_millis(330));
    let builder = Session::builder().input(input.drift(250_000.0));
    let builder = builder.fps("10".parse().unwrap());
    let last_sample = |nanos: i64| (nanos - 330_000_000).div_euclid(156_250);
    assert_eq!(check("a.wav", builder, &decoded, 0.0, last_sample), 47);
}

#[test]
fn the_program_writes_windows_as_32_bit_floats() {
    let folder = Folder::new();
    let options = format!("{H264} -c:a pcm_s16le");
    let decoded = record(&folder, 8000, PICTURES, &options, "a.mov");
    folder.write("decoded", bytemuck::cast_slice(&decoded));

    folder.syncview("tensors a.mov a.mov#sound --sample 1=window:800 -o out");
    folder.numpy(
        "decoded = np.fromfile('decoded', np.float32).reshape(-1, 2)
         expected = np.pad(decoded, [(799, 4000), (0, 0)])[:32000].reshape(40, 800, 2)
         assert out('input1').dtype == np.float32
         assert np.array_equal(out('input1'), expected)",
    );
    let sets = folder.json("sets a.mov#sound --sample 0=window:1 --start 1 --duration 1f");
    let values = sets[0]["inputs"][0]["values"][0].to_string();
    let values: Vec<f32> = serde_json::from_str(&values).unwrap();
    assert_eq!(values, decoded[8000]);
}

#[test]
fn a_file_with_the_whole_name_wins() {
    let folder = Folder::new();
    record(&folder, 8000, "", "", "a.wav");
    folder.ffmpeg("-f lavfi -i anullsrc=cl=mono -t 1 -f wav a.wav#sound");
    let input = windows_of(&folder, "a.wav#sound");
    let session = Session::builder().input(input).open().unwrap();
    assert_eq!(session.tensor_shape(0), Some(vec![LENGTH, 1]));
}

#[test]
fn refusals_name_their_cures() {
    let folder = Folder::new();
    record(&folder, 8000, "", "", "a.wav");
    record(&folder, 8000, PICTURES, H264, "a.mp4");
    folder.ffmpeg(&format!("{PICTURES} {H264} mute.mp4"));
    let before = folder.read("a.mp4");

    for (words, expected) in [
        ("a.wav --sample 0=linear", "--sample 0=window:K"),
        ("a.wav --sample 0=window:99999999999", "more than 33554432"),
        ("a.wav --sample 0=window:9 --input-rate 0=5", "no rate"),
        ("a.mp4 --sample 0=window:9", "add #sound"),
        ("a.mp4#sound --sample 0=window:9 --stream 0=0", "such as 1"),
        ("mute.mp4#sound --sample 0=window:9", "has no sound"),
        ("absent.mp4#sound --sample 0=window:9", "no such file"),
        ("a.mp4#sound --sample 0=window:9 -y -o a.mp4", "input"),
    ] {
        let mut command = folder.command(SYNCVIEW, &format!("sets {words}"));
        let output = command.output().unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success(), "{words}");
        assert!(report.contains(expected), "{words}: {report}");
    }
    assert!(folder.read("a.mp4") == before);

    // Sound needs a window only where it is to be a tensor.
    for name in ["a.wav", "a.mp4#sound"] {
        let message = folder.failure(&format!("tensors {name} -o out"), 2);
        assert!(message.contains("--sample 0=window:K"), "{message}");
    }
}

#[test]
fn aligning_moves_sound_with_its_picture() {
    let folder = Folder::new();
    for (name, second) in [("a.mp4", 10), ("b.mp4", 12)] {
        let options = format!("{H264} -timecode 01:00:{second}:00 -r 25");
        record(&folder, 8000, PICTURES, &options, name);
    }
    let builder = Session::builder().input(folder.path("a.mp4"));
    let builder = builder.input(windows_of(&folder, "b.mp4#sound"));
    let builder = builder.input(folder.path("b.mp4"));
    let session = builder.align("timecode".parse().unwrap()).open().unwrap();
    assert_eq!(session.start_of(1), Time::from_millis(2000));
    assert_eq!(session.start_of(2), Time::from_millis(2000));
}
