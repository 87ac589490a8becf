//! Several files as one camera.

use syncview::{ClipPlace, Input, Session, Time};

use crate::support::{Folder, H264};
use crate::{assert_has_scene, film, frames_in_sets, runs, shown, with_scene};

#[test]
fn chapters_join_with_no_frame_lost_or_repeated_however_their_times_are_rounded() {
    let folder = Folder::new();
    for (extension, rate) in [("mp4", "30000/1001"), ("mkv", "30000/1001"), ("ts", "24")] {
        std::fs::create_dir(folder.path(extension)).unwrap();
        // In the order of their names, the tenth would come second.
        for chapter in 0..11 {
            let name = format!("{extension}/{}.{extension}", chapter + 1);
            folder.clip(
                7 * chapter..7 * chapter + 7,
                rate,
                &format!("{H264} {name}"),
            );
        }
        folder.syncview(&format!("{extension} -y -o out.y4m"));
        assert_eq!(
            shown(&folder, "out.y4m"),
            runs(&[(0..77, 0)]),
            "{extension}"
        );
        assert_eq!(frames_in_sets(&folder, extension, 0), runs(&[(0..77, 0)]));
    }
    // This rule would show an error of a nanosecond.
    let by_previous = frames_in_sets(&folder, "mp4 --match previous", 0);
    assert_eq!(by_previous, runs(&[(0..77, 0)]));
}

#[test]
fn a_gopro_card_is_read_in_the_order_of_recording() {
    let folder = with_scene(1);
    for (number, name) in (0..).zip(["GX010009", "GX020009", "GX010010"]) {
        film(&folder, number..number + 1, "clip.mov");
        std::fs::create_dir_all(folder.path("card/DCIM/100GOPRO")).unwrap();
        let on_card = |extension| folder.path(format!("card/DCIM/100GOPRO/{name}.{extension}"));
        for extension in ["MP4", "LRV"] {
            std::fs::copy(folder.path("clip.mov"), on_card(extension)).unwrap();
        }
    }
    folder.write("card/DCIM/100GOPRO/._GX010009.MP4", "no video");
    folder.syncview("card -o out.y4m");
    assert_eq!(shown(&folder, "out.y4m"), runs(&[(0..3, 0)]));
}

/// A camera that pauses from frame 10 of the scene to frame 25.
const PAUSING: &str = "a.mov --append 0=b.mov --place 0=1:1";

fn with_pausing_camera() -> Folder {
    let folder = with_scene(2);
    film(&folder, 0..10, "a.mov");
    film(&folder, 25..50, "b.mov");
    folder
}

#[test]
fn a_camera_is_missing_in_its_pauses_under_every_rule() {
    let folder = with_pausing_camera();
    let expected = runs(&[(0..10, 15), (10..35, 0)]);
    for rule in ["display", "nearest", "previous", "display --span overlap"] {
        let frames = frames_in_sets(&folder, &format!("{PAUSING} --match {rule}"), 0);
        assert_eq!(frames, expected, "{rule}");
    }
    let complete = frames_in_sets(&folder, &format!("{PAUSING} --complete"), 0);
    assert_eq!(complete, runs(&[(0..35, 0)]));

    folder.syncview(&format!("{PAUSING} -o out.mp4"));
    assert_eq!(shown(&folder, "out.mp4"), runs(&[(0..10, 15), (25..50, 0)]));
    assert_has_scene(&folder, "out.mp4", 0.05..0.35, 0.0);
    assert_has_scene(&folder, "out.mp4", 1.05..1.95, 0.0);
}

#[test]
fn seeking_and_random_access_give_the_sets_of_playing() {
    let folder = with_pausing_camera();
    let all = folder.json(&format!("sets {PAUSING}"));
    for start in [9, 10, 24, 25, 26] {
        let sought = folder.json(&format!("sets {PAUSING} --start {start}f"));
        assert_eq!(sought, all[start..], "from {start}");
    }

    let camera = Input::new(folder.path("a.mov")).append(folder.path("b.mov"));
    let camera = camera.place(1, ClipPlace::At(Time::from_millis(1000)));
    let inputs = Session::builder().input(camera);
    let pixels_of = |set: syncview::FrameSet| {
        let video = set.slots[0].value()?.video()?;
        Some(video.planes().next()?.data.to_vec())
    };
    let played = inputs.clone().open().unwrap().map(Result::unwrap);
    let played: Vec<_> = played.map(pixels_of).collect();
    let positions = [40, 3, 12, 9, 25, 49, 0];
    let picked = inputs
        .open_recording()
        .unwrap()
        .get_many(&positions)
        .unwrap();
    for (position, set) in positions.into_iter().zip(picked) {
        assert!(pixels_of(set) == played[position], "set {position}");
    }
}

#[test]
fn what_is_no_camera_is_refused_by_name() {
    let folder = with_pausing_camera();
    folder.write("t.csv", "time_s,x\n0,1\n1,2\n");
    for (options, status, said) in [
        ("--append 0=gone.mov", 1, "gone.mov: no such file"),
        ("--append 0=t.csv", 2, "t.csv: is no file of video or sound"),
        ("--append 0=scene.wav", 1, "only one of them has pictures"),
        (
            "--append 0=b.mov --place 0=1:0.2",
            1,
            "begins 0.200 s before a.mov ends",
        ),
        ("--append 0=b.mov --place 0=2:5", 2, "has no clip 2"),
        ("--place 0=0:5", 2, "is a single file"),
        ("--append 1=b.mov", 2, "there is only input 0"),
    ] {
        let message = folder.failure(&format!("sets a.mov {options}"), status);
        assert!(message.contains(said), "{options}: {message}");
    }
}

#[test]
fn no_output_replaces_a_clip() {
    let folder = with_scene(1);
    film(&folder, 0..2, "card/a.mov");
    film(&folder, 2..4, "b.mov");
    for output in ["card/a.mov", "b.mov"] {
        let message = folder.failure(&format!("card --append 0=b.mov -y -o {output}"), 1);
        assert!(message.contains("is also an input"), "{message}");
    }
}

#[test]
fn an_export_into_a_cameras_folder_is_warned_of() {
    let folder = with_scene(1);
    film(&folder, 0..2, "card/a.mov");
    let output = folder.run(crate::support::SYNCVIEW, "card -o card/out.mp4");
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("out.mp4 is in a camera's folder"), "{said}");
}

#[test]
fn sound_runs_on_where_chapters_split_it_before_their_pictures() {
    let folder = with_scene(2);
    let pcm = "-c:a pcm_s16le";
    folder.clip(
        0..25,
        "25",
        &format!("-t 0.95 -i scene.wav {pcm} {H264} 1.mkv"),
    );
    folder.clip(25..50, "25", &format!("{H264} pictures.mkv"));
    folder.ffmpeg(&format!(
        "-itsoffset 0.05 -i pictures.mkv -ss 0.95 -i scene.wav -c:v copy {pcm} 2.mkv"
    ));
    folder.syncview("1.mkv --append 0=2.mkv -o out.mov");
    crate::assert_has_scene(&folder, "out.mov", 0.955..0.995, 0.0);
}
