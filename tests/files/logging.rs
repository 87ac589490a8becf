//! What `-v`, `RUST_LOG` and `SYNCVIEW_DEBUG` show.

use crate::support::{Folder, H264, SYNCVIEW};

/// A folder with `two.mkv`, whose second video track is the default one.
fn with_two_tracks() -> Folder {
    let folder = Folder::new();
    folder.clip(0..60, "30", &format!("{H264} -g 10 a.mp4"));
    folder.ffmpeg("-i a.mp4 -map 0 -map 0 -c copy -disposition:0 0 -disposition:1 default two.mkv");
    folder
}

/// The debug lines that a command prints with these variables set.
fn debug_lines(folder: &Folder, words: &str, variables: &[(&str, &str)]) -> Vec<String> {
    let mut command = folder.command(SYNCVIEW, words);
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{printed}");
    let lines = printed
        .lines()
        .filter(|it| it.starts_with("syncview: debug: "));
    lines.map(String::from).collect()
}

#[test]
fn verbose_says_which_track_which_seek_and_which_renderer() {
    let folder = with_two_tracks();
    let words = "two.mkv --start 1.5 --discard";
    assert_eq!(debug_lines(&folder, words, &[]), [""; 0]);

    let by_flag = debug_lines(&folder, &format!("{words} -v"), &[]).join("\n");
    let by_variable = debug_lines(&folder, words, &[("SYNCVIEW_DEBUG", "1")]).join("\n");
    for printed in [by_flag, by_variable] {
        for expected in [
            "track 1",
            "seeking to 00:01.500",
            "keyframe",
            "[syncview::render",
        ] {
            assert!(printed.contains(expected), "{expected} is not in {printed}");
        }
    }
}

#[test]
fn verbose_may_stand_before_or_after_a_command_and_leaves_its_output_alone() {
    let folder = with_two_tracks();
    let plain = folder.syncview("sets two.mkv");
    for words in ["sets two.mkv -v", "-v sets two.mkv", "sets -vv two.mkv"] {
        assert!(!debug_lines(&folder, words, &[]).is_empty(), "{words}");
        assert_eq!(folder.syncview(words), plain, "{words}");
    }
}

#[test]
fn rust_log_chooses_by_module() {
    let folder = with_two_tracks();
    let variables = [("RUST_LOG", "syncview::session=debug")];
    let lines = debug_lines(&folder, "sets two.mkv", &variables);
    assert!(!lines.is_empty());
    for line in lines {
        assert!(line.contains("[syncview::session"), "{line}");
    }
}

#[test]
fn rust_log_hides_no_warning() {
    let folder = Folder::new();
    // Without its first keyframe, a stream begins with frames that cannot be decoded.
    folder.clip(0..60, "30", &format!("{H264} -g 30 -bf 0 a.ts"));
    folder.ffmpeg("-i a.ts -ss 0.5 -copyinkf -c copy cut.ts");
    let mut command = folder.command(SYNCVIEW, "sets cut.ts");
    let output = command.env("RUST_LOG", "off").output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    assert!(printed.contains("syncview: warning: cut.ts"), "{printed}");
}
