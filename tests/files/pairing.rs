//! Which frames end up side by side, read from the output's pixels.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{Folder, H264, HEIGHT, Numbers, SYNCVIEW, WIDTH};
use crate::zoo;

/// Exports the inputs in a row, and reads each set's frame numbers from the pixels.
fn shown(folder: &Folder, inputs: &str, options: &str) -> Vec<Numbers> {
    let tiles = inputs.split_whitespace().count();
    let width = tiles * WIDTH;
    let canvas = format!("--layout row --size {width}x{HEIGHT}");
    folder.syncview(&format!("{inputs} {options} {canvas} -y -o out.y4m"));
    folder.numbers("out.y4m", tiles)
}

/// What two inputs should show in these sets, given as a formula of the set's number.
fn pairs(sets: std::ops::Range<u32>, pair: impl Fn(u32) -> [Option<u32>; 2]) -> Vec<Numbers> {
    sets.map(|n| pair(n).to_vec()).collect()
}

/// A folder with `a.mp4`: one second, of frames 0 to 29.
fn with_clip() -> Folder {
    let folder = Folder::new();
    folder.clip(0..30, "30", &format!("{H264} a.mp4"));
    folder
}

#[test]
fn every_way_of_saving_pairs_frame_for_frame_on_both_back_ends() {
    let folder = Folder::new();
    let names = zoo::files(&folder);
    for backend in ["cpu", "gpu"] {
        let sets = shown(&folder, &names.join(" "), &format!("--backend {backend}"));
        for (tile, name) in names.iter().enumerate() {
            let numbers: Numbers = sets.iter().map(|set| set[tile]).collect();
            assert_eq!(
                numbers,
                (0..zoo::FRAMES).map(Some).collect::<Numbers>(),
                "{name} on the {backend}"
            );
        }
    }
    let report = folder.report(&format!("sets {}", names.join(" ")));
    // The join breaks the container's packet counter, just as a lost packet does.
    assert!(
        report
            .lines()
            .all(|line| !line.contains("warning") || line.contains("joined.ts")),
        "{report}"
    );
}

#[test]
fn rates_that_differ_hold_or_skip() {
    let folder = with_clip();
    folder.clip(0..60, "60", &format!("{H264} fast.mkv"));
    assert_eq!(
        shown(&folder, "a.mp4 fast.mkv", ""),
        pairs(0..60, |n| [Some(n / 2), Some(n)])
    );
    for options in ["--fps 30", "--lead 0"] {
        assert_eq!(
            shown(&folder, "a.mp4 fast.mkv", options),
            pairs(0..30, |n| [Some(n), Some(2 * n)])
        );
    }
}

#[test]
fn offsets_delay_or_cut_and_the_span_follows() {
    let folder = with_clip();
    let late = |n: u32| [Some(n.min(29)), n.checked_sub(6)];
    assert_eq!(
        shown(&folder, "a.mp4 a.mp4", "--offset 1=200ms"),
        pairs(0..36, late)
    );
    assert_eq!(
        shown(&folder, "a.mp4 a.mp4", "--offset 1=6f --span overlap"),
        pairs(6..30, late)
    );
    assert_eq!(
        shown(&folder, "a.mp4 a.mp4", "--offset 1=6f --complete"),
        pairs(6..36, late)
    );
    assert_eq!(
        shown(&folder, "a.mp4 a.mp4", "--offset 1=-0.2"),
        pairs(0..30, |n| [Some(n), Some((n + 6).min(29))])
    );
    assert_eq!(
        shown(&folder, "a.mp4 a.mp4", "--drift 1=1000000"),
        pairs(0..60, |n| [Some(n.min(29)), Some(n / 2)])
    );
}

#[test]
fn a_shared_clock_keeps_the_inputs_apart() {
    let folder = with_clip();
    folder.ffmpeg(
        "-i a.mp4 -c copy -output_ts_offset 50 early.ts -c copy -output_ts_offset 50.5 late.ts",
    );
    let expected = pairs(0..45, |n| [n.checked_sub(15), Some(n.min(29))]);
    assert_eq!(
        shown(&folder, "late.ts early.ts", "--align timestamps"),
        expected
    );
}

#[test]
fn an_edit_list_hides_the_frames_before_it() {
    let folder = with_clip();
    folder.ffmpeg("-ss 0.3 -i a.mp4 -c copy cut.mp4");
    assert_eq!(
        shown(&folder, "a.mp4 cut.mp4", ""),
        pairs(0..30, |n| [Some(n), Some((n + 9).min(29))])
    );
}

#[test]
fn a_long_hold_shows_the_future_only_to_nearest_and_is_missing_past_the_tolerance() {
    let folder = with_clip();
    folder.clip(
        0..30,
        "30",
        &format!("-vf select=not(between(n\\,6\\,19)) -fps_mode vfr {H264} -bf 0 held.mp4"),
    );
    // Frames 6 to 19 are not in the file. `in_gap` says what shows in their place.
    let during = |in_gap: fn(u32) -> Option<u32>| {
        pairs(0..30, move |n| match n {
            6..20 => [Some(n), in_gap(n)],
            _ => [Some(n), Some(n)],
        })
    };
    assert_eq!(shown(&folder, "a.mp4 held.mp4", ""), during(|_| Some(5)));
    assert_eq!(
        shown(&folder, "a.mp4 held.mp4", "--match previous"),
        during(|_| Some(5))
    );
    assert_eq!(
        shown(&folder, "a.mp4 held.mp4", "--match nearest"),
        during(|n| Some(if n <= 12 { 5 } else { 20 }))
    );
    assert_eq!(
        shown(&folder, "a.mp4 held.mp4", "--tolerance 110ms"),
        during(|n| (n <= 8).then_some(5))
    );
}

#[test]
fn numbered_images_and_a_still_are_inputs() {
    let folder = with_clip();
    folder.clip(0..30, "30", "-start_number 100 shot%04d.png");
    let sets = shown(
        &folder,
        "a.mp4 shot%04d.png",
        "--input-rate 1=30 --start 0.5",
    );
    assert_eq!(sets, pairs(15..30, |n| [Some(n), Some(n)]));
    folder.clip(0..5, "5", &format!("{H264} slow.mp4"));
    assert_eq!(
        shown(&folder, "shot0107.png slow.mp4", ""),
        pairs(0..5, |n| [Some(7), Some(n)])
    );
}

#[test]
fn sixty_four_inputs_stay_together() {
    let folder = with_clip();
    assert_eq!(
        shown(&folder, &"a.mp4 ".repeat(64), "--start 25f"),
        (25..30).map(|n| vec![Some(n); 64]).collect::<Vec<_>>()
    );
}

#[test]
fn any_name_is_just_a_name() {
    let folder = with_clip();
    let names: [&[u8]; 5] = [
        b"rtsp:12:30.mp4",
        "caf\u{e9} \u{65e5}.mp4".as_bytes(),
        b"latin\xe9.mp4",
        b"100%d.mp4",
        b"a;$(b)'.mp4",
    ];
    let names = names.map(OsStr::from_bytes);
    let output = OsStr::from_bytes(b"out:%d\xff.mp4");
    for name in names {
        std::fs::copy(folder.path("a.mp4"), folder.path(name)).unwrap();
    }
    let done = folder
        .command(SYNCVIEW, "--layout row -o")
        .arg(output)
        .args(names)
        .output()
        .unwrap();
    assert!(done.status.success(), "{done:?}");
    std::fs::rename(folder.path(output), folder.path("out.mp4")).unwrap();
    assert_eq!(
        folder.numbers("out.mp4", 5),
        (0..30).map(|n| vec![Some(n); 5]).collect::<Vec<_>>()
    );
}

#[test]
fn standard_input_is_read_like_a_file() {
    let folder = with_clip();
    folder.ffmpeg("-i a.mp4 -c copy a.ts");
    folder.write(
        "run.sh",
        format!("cat a.ts | {SYNCVIEW} a.mp4 - --start 0.5 -o - > out.y4m"),
    );
    folder.run("sh", "run.sh");
    assert_eq!(
        folder.numbers("out.y4m", 2),
        pairs(15..30, |n| [Some(n), Some(n)])
    );
}
