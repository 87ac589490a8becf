//! By sound.

use serde_json::Value;

use crate::support::{Folder, H264, SYNCVIEW, tools};
use crate::{assert_offsets, assert_refused, offsets};

/// A stretch of one endless noise, as FFmpeg's input options.
fn noise(from: f64, seconds: f64) -> String {
    format!(
        "-f lavfi -i anoisesrc=r=16000:c=pink:seed=1,atrim=start={from}:duration={seconds},asetpts=PTS-STARTPTS"
    )
}

#[test]
fn hard_recordings_are_within_a_millisecond_and_10_ppm_and_unrelated_ones_are_refused() {
    let folder = Folder::new();
    let printed = tools::python("sound.py", &[folder.path("").to_str().unwrap(), "42"]);
    let cases: Vec<Value> = printed
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let file =
        |case: usize, side: usize| cases[case % cases.len()]["files"][side].as_str().unwrap();
    let is_right = |&case: &usize| {
        let Ok(got) = offsets(
            &folder,
            &format!("--by audio {} {}", file(case, 0), file(case, 1)),
        ) else {
            return false;
        };
        let errors = [
            got[1].0 - cases[case]["offset"].as_f64().unwrap(),
            got[1].1 - cases[case]["ppm"].as_f64().unwrap(),
        ];
        assert!(
            errors[0].abs() < 0.002 && errors[1].abs() < 30.0,
            "{} is answered wrongly: {got:?}",
            cases[case]
        );
        errors[0].abs() < 0.001 && errors[1].abs() < 10.0
    };
    // Every third case has the same kind of scene.
    let unrelated = [3, 6, 1]
        .into_iter()
        .flat_map(|later| (0..cases.len()).map(move |case| (case, case + later)));
    let refuse = |(one, other)| {
        assert_refused(
            &folder,
            &format!("--by audio {} {}", file(one, 0), file(other, 1)),
            "too little in common",
        );
    };
    std::thread::scope(|scope| {
        scope.spawn(|| unrelated.take(100).for_each(refuse));
        let right = (0..cases.len()).filter(is_right).count();
        assert!(
            100 * right >= 95 * cases.len(),
            "{right} of {}",
            cases.len()
        );
    });
}

#[test]
fn ten_shared_seconds_link_long_recordings_and_a_third_hangs_from_the_second() {
    let folder = Folder::new();
    folder.ffmpeg(&format!(
        "{} a.wav {} -map 1 b.flac {} -map 2 c.wav",
        noise(0.0, 600.0),
        noise(590.0, 400.0),
        noise(975.25, 30.0)
    ));
    assert_offsets(&folder, "a.wav b.flac c.wav", &[0.0, 590.0, 975.25], 1e-4);
    assert_offsets(
        &folder,
        "c.wav a.wav b.flac",
        &[0.0, -975.25, -385.25],
        1e-4,
    );
    assert_eq!(
        folder.json("offsets a.wav b.flac c.wav --json")[0]["inputs"][2]["against"],
        1
    );
    assert_refused(
        &folder,
        "a.wav c.wav",
        "a.wav and c.wav have too little in common",
    );

    // The same samples at a rate that is 250 ppm higher last that much less.
    folder.ffmpeg(&format!(
        "{} -af asetrate=16004 fast.wav",
        noise(100.0, 480.0)
    ));
    let (offset, drift) = offsets(&folder, "a.wav fast.wav").unwrap()[1];
    assert!(
        (offset - 100.0).abs() < 1e-4 && (drift - 250.0).abs() < 0.2,
        "{offset} {drift}"
    );
}

#[test]
fn silence_and_signals_that_repeat_are_refused_with_the_reason() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} a.wav", noise(0.0, 15.0)));
    folder.ffmpeg("-i a.wav -af aloop=5:40000,atrim=0:15 loop.wav");
    folder.ffmpeg("-i a.wav -t 1 short.wav");
    folder.ffmpeg("-ss 1 -i loop.wav later.mp3 -af volume=0 silent.wav");
    // Its loudness in bands repeats every tenth of a second, more often than peaks are told apart.
    folder.ffmpeg("-f lavfi -i aevalsrc=sin(2*PI*440*t)/8:d=12 tone.wav -ss 0.7 tone.m4a");
    folder.clip(0..30, "30", &format!("{H264} mute.mp4"));
    assert_refused(&folder, "a.wav silent.wav", "silent.wav is silent");
    assert_refused(
        &folder,
        "a.wav mute.mp4 --by audio",
        "mute.mp4 has no sound",
    );
    assert_refused(&folder, "a.wav short.wav", "too short");
    assert_refused(&folder, "tone.wav tone.m4a", "by audio");
    assert_refused(&folder, "tone.wav tone.wav", "by audio");
    assert_refused(&folder, "loop.wav later.mp3 --plot why.png", "they repeat");
    assert_eq!(folder.ffprobe("why.png", "stream=width,height"), "1280,240");
    for (words, status) in [
        ("a.wav", 2),
        ("a.wav a.wav --plot x.jpg", 2),
        ("a.wav none.wav", 1),
        ("a.wav -", 1),
    ] {
        assert_eq!(
            folder
                .command(SYNCVIEW, &format!("offsets {words}"))
                .output()
                .unwrap()
                .status
                .code(),
            Some(status)
        );
    }
}

#[test]
fn a_cut_is_refused_but_a_passage_that_comes_twice_is_not() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{} a.wav", noise(0.0, 60.0)));
    folder.ffmpeg("-i a.wav -af aselect='not(between(t,6,9))',asetpts=N/SR/TB cut.wav");
    assert_refused(&folder, "a.wav cut.wav", "were edited");
    assert_refused(&folder, "cut.wav a.wav", "were edited");
    folder.ffmpeg("-i a.wav -ss 20 -t 10 -i a.wav -lavfi concat=v=0:a=1 song.wav");
    folder.ffmpeg("-ss 2 -i song.wav later.wav");
    assert_offsets(&folder, "song.wav later.wav", &[0.0, 2.0], 1e-4);
}

#[test]
fn aligning_pairs_the_same_frames_whatever_the_gap_between_a_files_sound_and_picture() {
    let folder = Folder::new();
    // The scene's frame n is at n / 25. One file's sound begins 0.5 s after its picture, and the other's 0.3 s before.
    folder.clip(
        0..250,
        "25",
        &format!(
            "-itsoffset 0.5 {} {H264} -c:a pcm_s16le a.mkv",
            noise(0.5, 9.5)
        ),
    );
    folder.clip(50..300, "25", &format!("{H264} silent.mp4"));
    folder.ffmpeg(&format!(
        "-itsoffset 0.3 -i silent.mp4 {} -c:v copy -c:a mp2 -ar 48000 b.ts",
        noise(1.7, 10.3)
    ));
    assert_offsets(&folder, "b.ts a.mkv", &[0.0, -2.0], 0.001);

    folder.write("t.csv", "time_s,x\n0,1\n0.5,2\n");
    let report = folder.report("b.ts a.mkv --align audio -o out.y4m");
    assert!(report.contains("aligned by audio"), "{report}");
    let expected: Vec<_> = (0..300)
        .map(|n| vec![(n >= 50).then_some(n), Some(n.min(249))])
        .collect();
    assert_eq!(folder.numbers("out.y4m", 2), expected);

    let text = folder.syncview("offsets b.ts a.mkv");
    let pasted = folder.syncview(&format!("sets b.ts a.mkv {}", text.lines().last().unwrap()));
    assert!(
        text.starts_with("By audio") && pasted == folder.syncview("sets b.ts a.mkv --align audio"),
        "{text}"
    );
    let set = &folder
        .json("sets b.ts a.mkv t.csv --align audio --offset 1=3f --start 2.52 --duration 1f")[0]["inputs"];
    assert_eq!(
        [&set[0]["frame"], &set[1]["frame"], &set[2]["frame"]],
        [13, 60, 1]
    );
}
