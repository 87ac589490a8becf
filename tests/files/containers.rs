//! Inputs that FFmpeg stops reading early are read to their end, or are said not to be.

use std::fs::File;

use syncview::Session;

use crate::seeking::assert_every_frame;
use crate::support::{Folder, H264, SYNCVIEW};

/// How many sets a command gives, its exit status, and what it says.
fn outcome(folder: &Folder, script: &str) -> (usize, Option<i32>, String) {
    folder.write("run.sh", script.replace("syncview", SYNCVIEW));
    let output = folder.command("sh", "run.sh").output().unwrap();
    let sets = String::from_utf8(output.stdout).unwrap().lines().count();
    let said = String::from_utf8(output.stderr).unwrap();
    (sets, output.status.code(), said)
}

#[track_caller]
fn assert_fails(folder: &Folder, words: &str, expected: &str) {
    let (_, status, said) = outcome(folder, &format!("syncview {words}"));
    assert_eq!(status, Some(1), "{words}: {said}");
    assert!(said.contains(expected), "{words}: {said}");
}

/// The positions of the four-letter names of boxes or chunks.
fn places_of(name: &[u8], bytes: &[u8]) -> Vec<usize> {
    let is_there = |&at: &usize| bytes[at..].starts_with(name);
    (0..bytes.len()).filter(is_there).collect()
}

#[test]
fn an_empty_image_is_named() {
    let folder = Folder::new();
    folder.clip(0..9, "30", "-start_number 3 f%02d.png");
    for number in [3, 7, 11] {
        let name = format!("f{number:02}.png");
        let image = folder.read(&name);
        folder.write(&name, "");
        for command in ["sets", "probe"] {
            let expected = format!("image {number} is empty");
            assert_fails(&folder, &format!("{command} f%02d.png"), &expected);
        }
        folder.write(&name, image);
    }

    folder.write("f07.png", "");
    folder.write("list", "ffconcat version 1.0\nfile f06.png\nfile f07.png\n");
    assert_fails(&folder, "sets list", "a file that it lists");
}

#[test]
fn a_percent_sign_in_a_path_stands_for_itself() {
    let folder = Folder::new();
    folder.clip(0..3, "30", "%d.png");
    for (subfolder, prefix, written) in [
        ("My%20Clips", "f", "f"),
        ("100%", "50%_", "50%_"),
        ("take%d", "50%", "50%%"),
        ("%*", "my%20dog", "my%20dog"),
    ] {
        std::fs::create_dir(folder.path(subfolder)).unwrap();
        for number in 1..=3 {
            let image = folder.read(&format!("{number}.png"));
            folder.write(&format!("{subfolder}/{prefix}0{number}.png"), image);
        }
        assert_every_frame(&folder, &format!("{subfolder}/{written}%02d.png"), 3);
        assert_every_frame(&folder, &format!("{subfolder}/{prefix}01.png"), 1);
    }
}

#[test]
fn a_damaged_fragment_is_reported_and_a_killed_recording_is_not() {
    let folder = Folder::new();
    let fragments = "-g 30 -sc_threshold 0 -movflags frag_keyframe+empty_moov";
    folder.ffmpeg(&format!(
        "-f lavfi -i testsrc2=s=128x72:r=30:d=5 {H264} {fragments} a.mp4"
    ));
    let whole = folder.read("a.mp4");
    let spoil = |name: &[u8], offset: isize, bytes: &[u8]| {
        let at = places_of(name, &whole)[1].strict_add_signed(offset);
        let mut spoilt = whole.clone();
        spoilt[at..][..bytes.len()].copy_from_slice(bytes);
        folder.write("bad.mp4", spoilt);
    };

    // A wrong size ends the reading.
    for (name, size) in [(b"moof", [0; 8]), (b"mdat", [0x7f; 8])] {
        spoil(name, -4, &size);
        assert_fails(&folder, "sets bad.mp4", "of the file cannot be read");
        let (_, _, said) = outcome(&folder, "cat bad.mp4 | syncview sets -");
        assert!(said.contains("of the file cannot be read"), "{said}");
    }
    // A wrong name loses one fragment.
    for (name, garbage) in [(b"moof", b"mooo"), (b"trun", &[0; 4])] {
        spoil(name, 0, garbage);
        let (sets, status, said) = outcome(&folder, "syncview sets bad.mp4");
        assert_eq!((sets, status), (150, Some(0)), "{said}");
        assert!(said.contains("damaged"), "{said}");
    }

    // A wrong time hides the next fragment.
    spoil(b"tfdt", 12, &[1]);
    assert!(folder.report("sets bad.mp4 --lead 0").contains("damaged"));

    let mut spoilt = whole.clone();
    spoilt[places_of(b"trun", &whole)[0]] = 0;
    folder.write("bad.mp4", spoilt);
    assert!(folder.report("sets bad.mp4").contains("start is damaged"));

    let last_header = *places_of(b"moof", &whole).last().unwrap();
    folder.write(
        "killed.mp4",
        [&whole[..last_header - 4], &[0; 500]].concat(),
    );
    for (script, sets) in [
        ("syncview sets killed.mp4", 120),
        ("cat a.mp4 | syncview sets -", 150),
    ] {
        let (got, status, said) = outcome(&folder, script);
        assert_eq!((got, status), (sets, Some(0)), "{said}");
        assert!(!said.contains("warning"), "{said}");
    }
}

#[test]
fn damage_that_hides_the_rest_of_a_file_is_reported() {
    let folder = Folder::new();
    for (name, spoilt_share) in [("a.gif", 0.3), ("a.y4m", 0.95)] {
        folder.ffmpeg(&format!("-f lavfi -i testsrc2=s=64x48:d=1 {name}"));
        assert!(!folder.report(&format!("sets {name}")).contains("warning"));

        let mut bytes = folder.read(name);
        let start = (bytes.len() as f64 * spoilt_share) as usize;
        bytes[start..].fill(0);
        folder.write(name, bytes);
        let said = folder.report(&format!("sets {name}"));
        assert!(said.contains("the rest cannot be read"), "{name}: {said}");
    }
}

#[test]
fn a_file_that_shrinks_while_it_is_read_is_an_error() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("-f lavfi -i testsrc2=s=64x48:d=2 {H264} once.mp4"));
    let videos = ["a.mp4", "a.mkv", "a.ts"];
    for name in videos {
        let looped = "-stream_loop 29 -i once.mp4 -c copy -movflags faststart";
        folder.ffmpeg(&format!("{looped} {name}"));
    }
    let padding = "0".repeat(1000);
    let rows: String = (0..5000)
        .map(|row| format!("{row},1.{padding}\n"))
        .collect();
    folder.write("a.csv", format!("time_ms,x\n{rows}"));

    for name in videos.into_iter().chain(["a.csv"]) {
        let mut session = Session::builder().input(folder.path(name)).open().unwrap();

        let file = File::options().write(true).open(folder.path(name)).unwrap();
        file.set_len(file.metadata().unwrap().len() / 2).unwrap();
        let error = session.find_map(Result::err).expect(name).to_string();
        assert!(error.contains("truncated"), "{error}");
    }
}

#[test]
fn an_avi_file_is_truncated_if_a_later_part_is() {
    const SECOND_PART_BYTES: u32 = 1000;
    let folder = Folder::new();
    folder.clip(0..10, "30", "-c:v mpeg4 a.avi");
    let mut bytes = folder.read("a.avi");
    let first_part = bytes.len();

    // FFmpeg leaves room for the index of indexes that a file of several parts has.
    let index = places_of(b"JUNK", &bytes)[0];
    assert_eq!(bytes[index + 8], 4, "an entry is four words");
    bytes[index..][..4].copy_from_slice(b"indx");
    bytes[index + 12] = 1;
    bytes[index + 32..][..8].copy_from_slice(&(first_part as u64 + 12).to_le_bytes());
    bytes.extend([*b"RIFF", SECOND_PART_BYTES.to_le_bytes(), *b"AVIX"].concat());

    for length in [first_part, first_part + 500] {
        bytes.resize(bytes.len().max(length), 0);
        folder.write("cut.avi", &bytes[..length]);
        assert_fails(&folder, "probe cut.avi", "the file is truncated");
    }
}

#[test]
fn a_list_of_files_with_other_time_bases_is_reported_and_can_be_cured() {
    let folder = Folder::new();
    for (frames, name, ticks) in [(0..30, "a", 90_000), (30..60, "b", 15_360)] {
        let sound = "-f lavfi -i sine=d=1 -c:a alac";
        let output = format!("{sound} {H264} -video_track_timescale {ticks} {name}.mp4");
        folder.clip(frames, "30", &output);
        folder.ffmpeg(&format!("-i {name}.mp4 -c copy {name}.mkv"));
    }
    folder.write("list", "ffconcat version 1.0\nfile a.mp4\nfile b.mp4\n");
    assert!(folder.report("sets list").contains("the same time base"));

    folder.write("list", "ffconcat version 1.0\nfile a.mkv\nfile b.mkv\n");
    assert!(!folder.report("sets list").contains("warning"));
    assert_every_frame(&folder, "list", 60);
}

#[test]
fn a_missing_last_segment_is_named() {
    let folder = Folder::new();
    let playlists = "-hls_time 1 -master_pl_name all.m3u8 a.m3u8";
    folder.clip(0..75, "25", &format!("{H264} -g 25 -b:v 1M {playlists}"));
    assert!(!folder.report("sets all.m3u8").contains("warning"));

    std::fs::remove_file(folder.path("a2.ts")).unwrap();
    for name in ["a.m3u8", "all.m3u8"] {
        let said = folder.report(&format!("sets {name}"));
        assert!(said.contains("a2.ts is missing"), "{said}");
    }
}

/// Makes `joined.ts` of parts with 40 frames each, which FFmpeg writes with these options.
fn join(folder: &Folder, parts: &[&str]) {
    let mut joined = Vec::new();
    for (number, options) in (0..).zip(parts) {
        let frames = 40 * number..40 * (number + 1);
        let sound = "-f lavfi -i sine=d=1.6";
        let output = format!("{sound} {H264} -g 10 -tables_version {number} {options} part.ts");
        folder.clip(frames, "25", &output);
        joined.extend(folder.read("part.ts"));
    }
    folder.write("joined.ts", joined);
}

#[test]
fn video_and_sound_are_followed_to_another_pid() {
    let folder = Folder::new();
    let moved = "-mpegts_start_pid 0x200";
    let other_program = "-mpegts_start_pid 0x300 -mpegts_service_id 7 -mpegts_pmt_start_pid 0x99";
    // Its clock carries on from the first part's, but for two frames.
    let overlapping = format!("{moved} -output_ts_offset 1.6");
    for parts in [["", &overlapping, ""], ["", moved, other_program]] {
        join(&folder, &parts);
        assert_every_frame(&folder, "joined.ts", 120);
    }

    folder.syncview("joined.ts --size 32x18 -o out.mp4");
    let last_part = folder.ffmpeg("-ss 4 -t 0.5 -i out.mp4 -f s8 -");
    let is_heard = |&sample: &u8| sample.cast_signed() > 5;
    assert!(last_part.iter().any(is_heard));
}

#[test]
fn a_track_that_cannot_be_followed_is_named() {
    let folder = Folder::new();
    for (options, script, cause) in [
        ("-c:v mpeg2video", "syncview sets joined.ts", "mpeg2video"),
        ("", "cat joined.ts | syncview sets -", "save it to a file"),
    ] {
        join(
            &folder,
            &["", &format!("-mpegts_start_pid 0x200 {options}")],
        );
        let (sets, status, said) = outcome(&folder, script);
        assert_eq!((sets, status), (40, Some(0)), "{said}");
        assert_eq!(said.matches(cause).count(), 1, "{said}");
    }
}

#[test]
fn a_track_that_runs_beside_another_is_not_followed() {
    let folder = Folder::new();
    folder.clip(0..20, "25", &format!("{H264} short.mp4"));
    folder.clip(100..200, "50", &format!("{H264} long.mp4"));
    folder.ffmpeg("-i short.mp4 -itsoffset 0.3 -i long.mp4 -map 0 -map 1 -c copy both.ts");
    assert_every_frame(&folder, "both.ts", 20);
    assert!(!folder.report("sets both.ts").contains("warning"));
}

#[test]
fn each_program_is_followed_to_its_own_new_pid() {
    let folder = Folder::new();
    folder.clip(500..540, "25", &format!("{H264} other.mp4"));
    let programs = "-map 0 -map 1 -c copy -program st=0 -program st=1";
    for (frames, pid) in [(0..40, "0x100"), (40..80, "0x200")] {
        folder.clip(frames, "25", &format!("{H264} own.mp4"));
        let output = format!("{programs} -mpegts_start_pid {pid} {pid}.ts");
        folder.ffmpeg(&format!("-i other.mp4 -i own.mp4 {output}"));
    }
    let joined = [folder.read("0x100.ts"), folder.read("0x200.ts")].concat();
    folder.write("joined.ts", joined);

    let said = folder.report("joined.ts --stream 0=1 -o out.y4m");
    assert!(!said.contains("warning"), "{said}");
    let every_frame: Vec<_> = (0..80).map(|number| vec![Some(number)]).collect();
    assert_eq!(folder.numbers("out.y4m", 1), every_frame);
}
