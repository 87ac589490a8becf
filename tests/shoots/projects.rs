//! Project files.

use crate::support::Folder;
use crate::{film, frames_in_sets, runs, with_scene};

const OPTIONS: &str = "shoot/a b.mov shoot/scene.wav --offset 1=3f --drift 1=50 --place 0=1:0.6 \
                       --label 1=Side --flip 1=h --fps 50";
const VIEW: &str = "--layout column --zoom 2 --pan 0.3,0.6 --speed 0.5";

/// The project `shoot/day.syncview`, of which one file is outside that folder.
fn with_project() -> Folder {
    let folder = with_scene(1);
    film(&folder, 0..10, "shoot/a/1.mov");
    film(&folder, 15..25, "shoot/a/2.mov");
    film(&folder, 3..20, "b.mov");
    std::fs::copy(folder.path("scene.wav"), folder.path("shoot/scene.wav")).unwrap();
    folder.syncview(&format!("{OPTIONS} {VIEW} --save shoot/day.syncview"));
    folder
}

#[test]
fn a_project_gives_what_its_options_gave_after_its_folder_has_moved() {
    let folder = with_project();
    let sets = folder.syncview(&format!("sets {OPTIONS}"));
    folder.syncview(&format!(
        "{OPTIONS} {VIEW} --labels -o before.y4m --label 0=a"
    ));

    std::fs::rename(folder.path("shoot"), folder.path("moved")).unwrap();
    assert_eq!(folder.syncview("sets moved/day.syncview"), sets);
    folder.syncview("moved/day.syncview --labels -o after.y4m");
    assert!(folder.read("before.y4m") == folder.read("after.y4m"));
}

#[test]
fn every_command_takes_one() {
    let folder = with_scene(5);
    film(&folder, 0..100, "a.mov");
    film(&folder, 10..110, "b.mov");
    folder.syncview("a.mov b.mov --align audio --label 1=Side --size 64x64 --save p.syncview");

    assert_eq!(
        folder.json("probe --json p.syncview")[0]["inputs"][1]["label"],
        "Side"
    );
    assert!(folder.syncview("offsets p.syncview").contains("1: Side"));
    assert!(
        folder
            .syncview("compare p.syncview --duration 0.6")
            .contains("1: Side")
    );
    assert!(folder.syncview("check p.syncview").contains("2 inputs"));
    let second = frames_in_sets(&folder, "p.syncview --duration 12f", 1);
    assert_eq!(second, runs(&[(0..0, 10), (0..2, 0)]));
    // The view's size is not that of the tensors.
    folder.syncview("tensors p.syncview --duration 2f --size 8x6 -o out");
    folder.numpy("assert out('video').shape == (2, 2, 3, 6, 8)");
    folder.syncview("trim p.syncview --duration 0.5 -o trimmed");
    assert!(folder.path("trimmed/1-Side.mov").exists());
    folder.syncview("lerobot p.syncview --start 1 --duration 3f --task film -o dataset");
}

#[test]
fn options_override_it_and_leave_the_rest() {
    let folder = with_project();
    let same = |with_project: &str, without: &str| {
        let expected = folder.syncview(&format!("sets shoot/a b.mov shoot/scene.wav {without}"));
        let got = folder.syncview(&format!("sets shoot/day.syncview {with_project}"));
        assert_eq!(got, expected, "{with_project}");
    };
    same(
        "--offset 1=5f --lead 0",
        "--offset 1=5f --drift 1=50 --place 0=1:0.6 --lead 0",
    );
    same(
        "--offset 0=1 --place 0=1:next",
        "--offset 0=1 --offset 1=3f --drift 1=50 --fps 50",
    );
    same("--align start", "--fps 50");
    same(
        "--append 0=b.mov",
        "--append 0=b.mov --offset 1=3f --drift 1=50 --place 0=1:0.6 --fps 50",
    );
}

#[test]
fn it_is_replaced_only_by_saving_with_leave_and_keeps_its_view() {
    let folder = with_project();
    let saving = "sets shoot/day.syncview --offset 1=4f --save shoot/day.syncview";
    assert!(folder.failure(saving, 1).contains("-y"));
    folder.syncview(&format!("{saving} -y"));
    let text = folder.text("shoot/day.syncview");
    for line in [
        "format = 1",
        "offset = \"4f\"",
        "layout = \"column\"",
        "path = \"../b.mov\"",
    ] {
        assert!(text.lines().any(|it| it == line), "{line} in {text}");
    }
    let message = folder.failure("sets shoot/day.syncview -y -o shoot/day.syncview", 1);
    assert!(message.contains("is also an input"), "{message}");
}

#[test]
fn any_text_survives_as_a_name() {
    let folder = with_scene(1);
    let name = "-a \"b\" \\ é=1.mov";
    film(&folder, 0..2, "a.mov");
    std::fs::rename(folder.path("a.mov"), folder.path(name)).unwrap();
    let mut save = folder.command(crate::support::SYNCVIEW, "--save p.syncview");
    save.arg(format!("--label=0={name}")).args(["--", name]);
    assert!(save.status().unwrap().success());
    let input = &folder.json("probe --json p.syncview")[0]["inputs"][0];
    assert_eq!([&input["path"], &input["label"]], [name, name]);
}

#[test]
fn every_file_that_is_gone_is_named() {
    let folder = with_project();
    for name in ["shoot/a/2.mov", "b.mov"] {
        std::fs::remove_file(folder.path(name)).unwrap();
    }
    let message = folder.failure("shoot/day.syncview -o out.mp4", 1);
    assert!(
        message.contains("shoot/a/2.mov, shoot/../b.mov are gone"),
        "{message}"
    );
}

#[test]
fn a_project_of_the_first_format_opens_as_an_editor_saved_it() {
    let folder = with_scene(1);
    film(&folder, 0..3, "a.mov");
    film(&folder, 5..8, "b.mov");
    let text = "\u{feff}format = 1\r\n[[input]]\r\noffset = 0.08\r\ndeinterlace = true\r\n\
                [[input.clip]]\r\npath = 'a.mov'\r\n[[input.clip]]\r\npath = 'b.mov'\r\n\
                place = 0.2\r\n[timeline]\r\nduration = '9f'\r\n[view]\r\nswitch = ['0=0']\r\n";
    folder.write("p.syncview", text);
    let expected = runs(&[(0..0, 2), (0..3, 2), (3..5, 0)]);
    assert_eq!(frames_in_sets(&folder, "p.syncview", 0), expected);
}

#[test]
fn what_is_wrong_with_one_is_said() {
    let folder = with_scene(1);
    let input = "[[input]]\npath = 'scene.wav'\n";
    for (text, status, said) in [
        (String::new(), 1, "is not a project"),
        (format!("format = 2\n{input}"), 1, "of format 2"),
        ("format = 1\n".to_owned(), 1, "has no inputs"),
        ("format = 1\n[input\n".to_owned(), 1, "line 2"),
        (
            "format = 1\n[input]\npath = 'a'".to_owned(),
            1,
            "two pairs of brackets",
        ),
        (
            format!("format = 1\n{input}ofset = 1"),
            1,
            "cannot have \"ofset\"",
        ),
        (format!("format = 1\n{input}offset = 'soon'"), 2, "soon"),
        (
            format!("format = 1\n{input}[view]\noutput = 'x.mp4'"),
            1,
            "cannot have \"output\"",
        ),
    ] {
        folder.write("p.syncview", text);
        let message = folder.failure("sets p.syncview", status);
        assert!(
            message.contains("p.syncview: ") && message.contains(said),
            "{message}"
        );
    }
    assert!(
        folder
            .failure("sets p.syncview scene.wav", 2)
            .contains("name it alone")
    );
}

#[test]
fn its_range_and_its_encoding_give_way_to_what_an_export_asks_for() {
    let folder = with_scene(1);
    film(&folder, 0..20, "a.mov");
    folder.syncview(
        "a.mov --start 0.1 --loop 0.2,0.28 --encoder prores_ks --profile lt --save p.syncview",
    );
    folder.syncview("p.syncview -o marked.y4m");
    assert_eq!(crate::shown(&folder, "marked.y4m"), runs(&[(5..8, 0)]));
    folder.syncview("p.syncview --start 0.6 --encoder libx264 -o late.mp4");
    assert_eq!(crate::shown(&folder, "late.mp4"), runs(&[(15..20, 0)]));
}

#[test]
fn what_was_written_in_by_hand_survives_saving_again() {
    let folder = with_scene(5);
    film(&folder, 10..110, "a.mov");
    crate::noise(&folder, 7, 4, "other.wav");
    folder.syncview("scene.wav a.mov other.wav --offset 2=3 --save p.syncview");
    let mut survey = folder.command(
        crate::support::SYNCVIEW,
        "offsets p.syncview --save p.syncview -y",
    );
    assert_eq!(survey.output().unwrap().status.code(), Some(1));
    let text = folder.text("p.syncview");
    assert_eq!(text.matches("offset = ").count(), 2, "{text}");
    assert!(text.contains("offset = \"3\""), "{text}");

    let camera = "path = \"rtsp://admin:secret@127.0.0.1:9/cam\"";
    folder.write(
        "live.syncview",
        format!("format = 1\n[[input]]\n{camera}\n"),
    );
    folder.syncview("live.syncview --label 0=Door --save live.syncview -y");
    assert!(folder.text("live.syncview").contains(camera));
}

#[test]
fn files_are_missed_whatever_their_folder_is_called() {
    let folder = with_project();
    std::fs::remove_dir_all(folder.path("shoot/a")).unwrap();
    std::fs::rename(folder.path("shoot"), folder.path("take#2%")).unwrap();
    let message = folder.failure("sets take#2%/day.syncview", 1);
    assert!(
        message.contains("1.mov, take#2%/a/2.mov are gone"),
        "{message}"
    );
}

#[test]
fn it_is_not_saved_if_the_export_that_goes_with_it_is_refused() {
    let folder = with_scene(1);
    folder.write("out.mp4", "");
    let message = folder.failure("scene.wav --save p.syncview -o out.mp4", 1);
    assert!(message.contains("already exists"), "{message}");
    assert!(!folder.path("p.syncview").exists());
}

#[test]
fn a_clip_that_is_left_out_may_be_deleted() {
    let folder = with_scene(1);
    for (number, frames) in [0..3, 3..8, 8..10].into_iter().enumerate() {
        film(&folder, frames, &format!("a/{number}.mov"));
    }
    folder.syncview("a --place 0=0:none --place 0=2:none --save p.syncview");
    for name in ["a/0.mov", "a/2.mov"] {
        std::fs::remove_file(folder.path(name)).unwrap();
    }
    folder.syncview("p.syncview --save p.syncview -y");
    assert_eq!(frames_in_sets(&folder, "p.syncview", 0), runs(&[(0..5, 0)]));
}
