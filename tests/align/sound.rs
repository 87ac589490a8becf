//! Aligning by sound, on stretches of seeded noise and on simulated recordings in noisy rooms.

use serde_json::Value;

use crate::support::{Folder, H264, SYNCVIEW, tools};
use crate::{assert_offsets, assert_refused, offsets};

/// How closely clean copies of one sound are aligned: within a sample at 8 kHz.
pub const CLEAN_SECS: f64 = 1e-4;

/// FFmpeg's input options for a stretch of one endless noise, at 16 kHz.
pub fn noise(start_secs: f64, duration_secs: f64) -> String {
    format!(
        "-f lavfi -i anoisesrc=r=16000:c=pink:seed=1,\
         atrim=start={start_secs}:duration={duration_secs},asetpts=PTS-STARTPTS"
    )
}

/// Pairs of recordings from `sound.py`, with echoes, noise, drift and poor codecs.
///
/// The cases take turns at speech, music and a street, so every third has the same kind of scene.
struct HardCases {
    folder: Folder,
    cases: Vec<Value>,
}

impl HardCases {
    fn record(count: usize) -> Self {
        let folder = Folder::new();
        let path = folder.path("");
        let printed = tools::python("sound.py", &[path.to_str().unwrap(), &count.to_string()]);
        let parse = |line| serde_json::from_str(line).unwrap();
        let cases: Vec<Value> = printed.lines().map(parse).collect();
        assert_eq!(cases.len(), count);
        Self { folder, cases }
    }

    /// The arguments that compare one case's first recording with another's second.
    fn arguments(&self, first_case: usize, second_case: usize) -> String {
        let first = self.cases[first_case]["files"][0].as_str().unwrap();
        let second = self.cases[second_case]["files"][1].as_str().unwrap();
        format!("--by audio {first} {second}")
    }

    /// Whether a case is answered within 1 ms and 10 ppm, as the manual promises.
    ///
    /// A refusal or a near miss gives false. An answer that is plainly wrong fails the test.
    fn is_answered_exactly(&self, index: usize) -> bool {
        let Ok(clocks) = offsets(&self.folder, &self.arguments(index, index)) else {
            return false;
        };

        let case = &self.cases[index];
        let error_secs = (clocks[1].offset_secs - case["offset"].as_f64().unwrap()).abs();
        let error_ppm = (clocks[1].drift_ppm - case["ppm"].as_f64().unwrap()).abs();
        assert!(
            error_secs < 0.002 && error_ppm < 30.0,
            "{case} is answered wrongly: {clocks:?}"
        );
        error_secs < 0.001 && error_ppm < 10.0
    }

    /// Checks that a case does not match the one that is `distance` after it, counting round.
    fn assert_unrelated(&self, index: usize, distance: usize) {
        let arguments = self.arguments(index, (index + distance) % self.cases.len());
        assert_refused(&self.folder, &arguments, "too little in common");
    }
}

#[test]
fn a_hard_recording_of_each_kind_is_aligned_and_refused_against_another() {
    let cases = HardCases::record(3);
    for index in 0..3 {
        assert!(cases.is_answered_exactly(index), "case {index}");
        cases.assert_unrelated(index, 1);
    }
}

#[test]
fn ten_shared_seconds_link_recordings_and_a_third_hangs_from_the_second() {
    assert_chain_is_aligned(60.0, 40.0);
}

/// Aligns three recordings. The second shares 10 s with the first and 14.75 s with the third.
fn assert_chain_is_aligned(first_secs: f64, second_secs: f64) {
    let folder = Folder::new();
    let second_start = first_secs - 10.0;
    let third_start = second_start + second_secs - 14.75;
    folder.ffmpeg(&format!("{} a.wav", noise(0.0, first_secs)));
    folder.ffmpeg(&format!("{} b.flac", noise(second_start, second_secs)));
    folder.ffmpeg(&format!("{} c.wav", noise(third_start, 30.0)));

    let after_a = [0.0, second_start, third_start];
    assert_offsets(&folder, "a.wav b.flac c.wav", &after_a, CLEAN_SECS);
    let after_c = [0.0, -third_start, second_start - third_start];
    assert_offsets(&folder, "c.wav a.wav b.flac", &after_c, CLEAN_SECS);

    let report = &folder.json("offsets a.wav b.flac c.wav --json")[0];
    assert_eq!(report["inputs"][2]["against"], 1);
    let reason = "a.wav and c.wav have too little in common";
    assert_refused(&folder, "a.wav c.wav", reason);
}

#[test]
fn drift_is_followed_over_eight_minutes() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} a.wav", noise(0.0, 600.0)));
    // The same samples at a rate that is 250 ppm higher last that much less.
    let shared = noise(100.0, 480.0);
    folder.ffmpeg(&format!("{shared} -af asetrate=16004 fast.wav"));

    let clock = offsets(&folder, "a.wav fast.wav").unwrap()[1];

    assert!((clock.offset_secs - 100.0).abs() < CLEAN_SECS, "{clock:?}");
    assert!((clock.drift_ppm - 250.0).abs() < 0.2, "{clock:?}");
}

#[test]
fn too_little_sound_is_refused_with_the_reason_and_a_cure() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} a.wav", noise(0.0, 15.0)));
    folder.ffmpeg("-i a.wav -t 1 short.wav");
    folder.ffmpeg("-i a.wav -af volume=0 silent.wav");
    folder.clip(0..30, "30", &format!("{H264} mute.mp4"));

    assert_refused(&folder, "a.wav silent.wav", "silent.wav is silent");
    assert_refused(&folder, "a.wav short.wav", "too short");
    assert_refused(
        &folder,
        "a.wav mute.mp4 --by audio",
        "mute.mp4 has no sound; try another method, or set --offset by eye",
    );
}

#[test]
fn a_loop_is_refused_and_can_still_be_plotted() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} a.wav", noise(0.0, 15.0)));
    // It repeats every 40,000 samples, which is 2.5 s.
    folder.ffmpeg("-i a.wav -af aloop=5:40000,atrim=0:15 loop.wav");
    folder.ffmpeg("-ss 1 -i loop.wav later.mp3");

    assert_refused(&folder, "loop.wav later.mp3 --plot why.png", "they repeat");
    assert_eq!(folder.ffprobe("why.png", "stream=width,height"), "1280,240");
}

#[test]
fn a_steady_tone_is_refused() {
    let folder = Folder::new();
    // Its loudness in bands repeats every tenth of a second, more often than peaks are told apart.
    folder.ffmpeg("-f lavfi -i aevalsrc=sin(2*PI*440*t)/8:d=12 tone.wav -ss 0.7 tone.m4a");

    assert_refused(&folder, "tone.wav tone.m4a", "by audio");
    assert_refused(&folder, "tone.wav tone.wav", "by audio");
}

#[test]
fn wrong_arguments_and_unreadable_inputs_have_their_own_statuses() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} a.wav", noise(0.0, 15.0)));

    for (arguments, status) in [
        ("a.wav", 2),
        ("a.wav a.wav --plot x.jpg", 2),
        ("a.wav none.wav", 1),
        ("a.wav -", 1),
    ] {
        let mut command = folder.command(SYNCVIEW, &format!("offsets {arguments}"));
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}");
    }
}

#[test]
fn a_cut_is_refused_but_a_passage_that_comes_twice_is_not() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} a.wav", noise(0.0, 60.0)));

    folder.ffmpeg("-i a.wav -af aselect='not(between(t,6,9))',asetpts=N/SR/TB cut.wav");
    assert_refused(&folder, "a.wav cut.wav", "were edited");
    assert_refused(&folder, "cut.wav a.wav", "were edited");

    // Ten seconds from the middle come again at the end, like a chorus.
    folder.ffmpeg("-i a.wav -ss 20 -t 10 -i a.wav -lavfi concat=v=0:a=1 song.wav");
    folder.ffmpeg("-ss 2 -i song.wav later.wav");
    assert_offsets(&folder, "song.wav later.wav", &[0.0, 2.0], CLEAN_SECS);
}

/// Two films of a scene whose frame `n` is at `n / 25` s.
///
/// `a.mkv` has frames 0 to 249, and its sound begins 0.5 s after its picture. `b.ts` has frames 50
/// to 299, and its sound begins 0.3 s before its picture.
fn films_with_sound() -> Folder {
    let folder = Folder::new();
    let sound = noise(0.5, 9.5);
    let output = format!("-itsoffset 0.5 {sound} {H264} -c:a pcm_s16le a.mkv");
    folder.clip(0..250, "25", &output);

    let sound = noise(1.7, 10.3);
    folder.clip(50..300, "25", &format!("{H264} silent.mp4"));
    folder.ffmpeg(&format!(
        "-itsoffset 0.3 -i silent.mp4 {sound} -c:v copy -c:a mp2 -ar 48000 b.ts"
    ));
    folder
}

#[test]
fn aligning_pairs_the_same_frames_whatever_the_gap_between_a_files_sound_and_picture() {
    let folder = films_with_sound();
    assert_offsets(&folder, "b.ts a.mkv", &[0.0, -2.0], 0.001);

    let report = folder.report("b.ts a.mkv --align audio -o out.y4m");

    assert!(report.contains("aligned by audio"), "{report}");
    // One film is missing until it begins, and the other's last frame is held.
    let tiles = |frame: u32| vec![(frame >= 50).then_some(frame), Some(frame.min(249))];
    let expected: Vec<_> = (0..300).map(tiles).collect();
    assert_eq!(folder.numbers("out.y4m", 2), expected);
}

#[test]
fn the_printed_options_give_the_same_sets_as_aligning() {
    let folder = films_with_sound();

    let text = folder.syncview("offsets b.ts a.mkv");
    assert!(text.starts_with("By audio"), "{text}");

    let options = text.lines().last().unwrap();
    let pasted = folder.syncview(&format!("sets b.ts a.mkv {options}"));
    assert_eq!(pasted, folder.syncview("sets b.ts a.mkv --align audio"));
}

#[test]
fn an_offset_adds_to_the_estimate_and_a_table_begins_with_the_first_recording() {
    let folder = films_with_sound();
    folder.write("t.csv", "time_s,x\n0,1\n0.5,2\n");

    let sets =
        folder.json("sets b.ts a.mkv t.csv --align audio --offset 1=3f --start 2.52 --duration 1f");

    // 2.52 s is the scene's frame 63, and 0.52 s into the first recording and the table.
    let inputs = &sets[0]["inputs"];
    assert_eq!(inputs[0]["frame"], 63 - 50);
    assert_eq!(inputs[1]["frame"], 63 - 3);
    assert_eq!(inputs[2]["frame"], 1);
}

mod slow {
    use super::{HardCases, assert_chain_is_aligned};

    const CASE_COUNT: usize = 42;
    const MIN_EXACT_PERCENT: usize = 95;
    const UNRELATED_PAIR_COUNT: usize = 100;

    #[test]
    fn hard_recordings_are_within_a_millisecond_and_10_ppm_and_unrelated_ones_are_refused() {
        let cases = HardCases::record(CASE_COUNT);

        let refuse_unrelated = || {
            // Scenes of the same kind are the likeliest to be confused, so they come first.
            let distances = [3, 6, 1];
            for pair in 0..UNRELATED_PAIR_COUNT {
                cases.assert_unrelated(pair % CASE_COUNT, distances[pair / CASE_COUNT]);
            }
        };
        let exact_count = std::thread::scope(|scope| {
            scope.spawn(refuse_unrelated);
            let exact = (0..CASE_COUNT).filter(|&index| cases.is_answered_exactly(index));
            exact.count()
        });

        assert!(
            100 * exact_count >= MIN_EXACT_PERCENT * CASE_COUNT,
            "only {exact_count} of {CASE_COUNT} are exact"
        );
    }

    #[test]
    fn ten_shared_seconds_link_recordings_of_ten_minutes() {
        assert_chain_is_aligned(600.0, 400.0);
    }
}
