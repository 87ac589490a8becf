//! Exported sound stays with its pictures. All times are in seconds.

use crate::support::{Folder, H264};

/// The rate at which exported sound is read back.
const SAMPLE_RATE: u32 = 48_000;

const BEEP_LENGTH: f64 = 0.1;
const BEEP_LEVEL: f32 = 0.8;
/// Louder than what an encoder smears around a beep.
const THRESHOLD: f32 = 0.3;
/// Loud samples that are closer than this to a beep's start belong to that beep.
const MIN_BEEP_DISTANCE: f64 = 0.3;
/// A tenth of a frame.
const TOLERANCE: f64 = 0.003;

/// Writes a clip of four seconds at 30 frames a second, with a beep at each of these times.
fn beeping_clip(folder: &Folder, beeps: [f64; 2], name: &str) {
    let gates = beeps.map(|start| format!("between(t\\,{start}\\,{start}+{BEEP_LENGTH})"));
    // A cosine is loud from the beep's first sample on.
    let signal = format!("{BEEP_LEVEL}*cos(2*PI*1000*t)*({})", gates.join("+"));
    let output = format!("-f lavfi -i aevalsrc={signal}:s=44100:d=4 {H264} {name}");
    folder.clip(0..120, "30", &output);
}

/// The timestamp of the first frame of a file's sound (`a`) or video (`v`).
fn first_timestamp(folder: &Folder, name: &str, stream: &str) -> f64 {
    let input = format!("-select_streams {stream} {name}");
    let times = folder.ffprobe(&input, "frame=pts_time");
    let first = times.lines().next().unwrap();
    first.trim_end_matches(',').parse().unwrap()
}

/// When the beeps of a file begin, counting from its first picture.
fn find_beeps(folder: &Folder, name: &str) -> Vec<f64> {
    let sound_start = first_timestamp(folder, name, "a") - first_timestamp(folder, name, "v");
    let bytes = folder.ffmpeg(&format!("-i {name} -ac 1 -ar {SAMPLE_RATE} -f f32le -"));
    let (samples, _) = bytes.as_chunks();

    let mut beeps = Vec::new();
    for (position, &sample) in samples.iter().enumerate() {
        let time = sound_start + position as f64 / f64::from(SAMPLE_RATE);
        let is_loud = f32::from_le_bytes(sample).abs() > THRESHOLD;
        let is_new = beeps
            .last()
            .is_none_or(|last| time - last >= MIN_BEEP_DISTANCE);
        if is_loud && is_new {
            beeps.push(time);
        }
    }
    beeps
}

/// Exports the inputs and options of `words` to the file `name`, and checks when its beeps begin.
fn assert_beeps_in(folder: &Folder, words: &str, name: &str, expected: &[f64]) {
    folder.syncview(&format!("{words} -y -o {name}"));
    let beeps = find_beeps(folder, name);

    let failure = format!("{words} to {name}: beeps at {beeps:?}, not {expected:?}");
    assert_eq!(beeps.len(), expected.len(), "{failure}");
    for (beep, expected) in beeps.iter().zip(expected) {
        assert!((beep - expected).abs() < TOLERANCE, "{failure}");
    }
}

fn assert_beeps(folder: &Folder, words: &str, expected: &[f64]) {
    assert_beeps_in(folder, words, "out.mp4", expected);
}

#[test]
fn in_every_type_of_file() {
    let folder = Folder::new();
    beeping_clip(&folder, [1.0, 3.0], "a.mp4");
    for name in ["out.mp4", "out.mov", "out.mkv", "out.webm"] {
        assert_beeps_in(&folder, "a.mp4", name, &[1.0, 3.0]);
    }
}

#[test]
fn through_offsets_seeks_and_drift() {
    let folder = Folder::new();
    beeping_clip(&folder, [1.0, 3.0], "a.mp4");

    assert_beeps(&folder, "a.mp4 --offset 0=0.5", &[1.5, 3.5]);
    assert_beeps(&folder, "a.mp4 --offset 0=-1.5", &[1.5]);
    assert_beeps(&folder, "a.mp4 --start 2.5", &[0.5]);
    // 5000 parts per million are 5 ms a second.
    assert_beeps(&folder, "a.mp4 --drift 0=5000", &[1.005, 3.015]);
    // The overlap, and so the file, begins 0.6 s into the first input.
    let overlap = "a.mp4 a.mp4 --offset 1=0.6 --span overlap";
    assert_beeps(&folder, overlap, &[0.4, 2.4]);
}

#[test]
fn whatever_the_gap_between_a_files_own_sound_and_picture() {
    let folder = Folder::new();
    beeping_clip(&folder, [1.0, 3.0], "a.mp4");

    // Both begin at 500 s.
    folder.ffmpeg("-i a.mp4 -c copy -output_ts_offset 500 late.ts");
    assert_beeps(&folder, "late.ts --start 2", &[1.0]);

    // The pictures begin 0.4 s after the sound.
    folder.ffmpeg("-itsoffset 0.4 -i a.mp4 -i a.mp4 -map 0:v -map 1:a -c copy picture-late.mkv");
    assert_beeps(&folder, "picture-late.mkv", &[0.6, 2.6]);

    // The sound begins 0.4 s after the pictures.
    folder.ffmpeg(
        "-i a.mp4 -itsoffset 0.4 -i a.mp4 -map 0:v -map 1:a \
         -c:v copy -c:a pcm_s16le sound-late.mkv",
    );
    assert_beeps(&folder, "sound-late.mkv", &[1.4, 3.4]);
}

#[test]
fn from_the_first_input_that_has_any_or_the_one_chosen() {
    let folder = Folder::new();
    folder.clip(0..120, "30", &format!("{H264} mute.mp4"));
    beeping_clip(&folder, [1.0, 3.0], "a.mp4");
    beeping_clip(&folder, [0.5, 2.0], "b.mp4");

    assert_beeps(&folder, "mute.mp4 a.mp4 b.mp4", &[1.0, 3.0]);
    assert_beeps(&folder, "mute.mp4 a.mp4 b.mp4 --audio 2", &[0.5, 2.0]);

    folder.syncview("a.mp4 --audio none -y -o out.mp4");
    assert_eq!(folder.ffprobe("out.mp4", "stream=codec_type"), "video");
}

#[test]
fn from_the_next_input_wherever_the_first_has_none() {
    let folder = Folder::new();
    beeping_clip(&folder, [1.0, 3.0], "a.mp4");
    beeping_clip(&folder, [0.5, 2.0], "b.mp4");

    // The second input's first beep is at 3.5 s, while the first input is still heard.
    assert_beeps(&folder, "a.mp4 b.mp4 --offset 1=3", &[1.0, 3.0, 5.0]);
    assert_beeps(&folder, "a.mp4 b.mp4 --offset 1=3 --start 4.5", &[0.5]);
    assert_beeps(&folder, "a.mp4 b.mp4 --offset 1=3 --audio 0", &[1.0, 3.0]);
    // It is heard before the first begins, too.
    assert_beeps(&folder, "a.mp4 b.mp4 --offset 0=1.5", &[0.5, 2.5, 4.5]);
    // A third follows the second, after a time in which none runs.
    let three = "a.mp4 b.mp4 a.mp4 --offset 0=-2 --offset 1=0.5 --offset 2=5";
    assert_beeps(&folder, three, &[1.0, 2.5, 6.0, 8.0]);

    // The first input's pictures go on, and its sound has a gap from 1.5 s to 2.5 s.
    folder.ffmpeg("-i a.mp4 -c:v copy -af aselect=not(between(t\\,1.5\\,2.5)) -c:a flac gap.mkv");
    assert_beeps(&folder, "gap.mkv b.mp4", &[1.0, 2.0, 3.0]);
}

#[test]
fn from_every_channel_of_a_file_that_names_no_speakers() {
    let folder = Folder::new();
    folder.clip(0..10, "25", &format!("{H264} mute.mp4"));

    // In the usual layouts of three and of six channels, these are the subwoofer's.
    for (channels, loud_channel) in [(3, 2), (6, 3), (10, 9), (16, 12)] {
        let mut samples = vec![0_i16; 3200 * channels];
        for (position, sample) in samples.chunks_mut(channels).enumerate() {
            sample[loud_channel] = if position / 8 % 2 == 0 {
                16_384
            } else {
                -16_384
            };
        }
        let bytes: Vec<u8> = samples.into_iter().flat_map(i16::to_le_bytes).collect();
        folder.write("sound.raw", bytes);
        folder.ffmpeg(&format!(
            "-i mute.mp4 -guess_layout_max 0 -f s16le -ar 8000 -ac {channels} -i sound.raw \
             -c copy many.mkv"
        ));

        folder.syncview("many.mkv -y -o out.mp4");

        // Each side is the mean of all channels but one, and the loud one is at half of full scale.
        let expected = 0.5 / (channels - 1) as f32;
        let bytes = folder.ffmpeg("-i out.mp4 -af atrim=0.1:0.3 -f f32le -");
        let (values, _) = bytes.as_chunks();
        let energy: f32 = values
            .iter()
            .map(|&it| f32::from_le_bytes(it).powi(2))
            .sum();
        let level = (energy / values.len() as f32).sqrt();
        assert!((level / expected - 1.0).abs() < 0.1, "{channels}: {level}");
    }
}
