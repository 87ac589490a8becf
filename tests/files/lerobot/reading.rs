//! Datasets of each version, in which row n of the whole goes with picture n.

use serde_json::{Value, json};
use syncview::Session;

use crate::parquet::each;
use crate::support::{Folder, H264, HEIGHT, WIDTH, read_number};

fn datasets() -> Folder {
    let folder = Folder::new();
    for (numbers, name) in [(0..4, "0"), (4..10, "1"), (10..15, "2"), (0..15, "all")] {
        folder.clip(numbers, "10", &format!("{H264} {name}.mp4"));
    }
    folder.ffmpeg("-i all.mp4 -pix_fmt gray -start_number 0 %02d.png");
    folder.script("datasets_by_hand.py", "");
    folder
}

#[test]
fn each_episode_has_its_own_rows_and_frames() {
    let folder = datasets();
    for root in ["v2", "v3", "pictures"] {
        for (episode, numbers) in [(1, 4..10), (2, 10..15)] {
            let rows: Value = numbers.clone().map(|n| json!([-f64::from(n)])).collect();
            let words = format!("{root}#{episode}/state --columns 0=down");
            assert_eq!(each(&folder, &words, "values"), rows, "{words}");

            folder.syncview(&format!("{root}#{episode} --backend cpu -y -o out.y4m"));
            let frames = Vec::from_iter(numbers.map(|number| vec![Some(number)]));
            assert_eq!(folder.numbers("out.y4m", 1), frames, "{root}#{episode}");
        }
        let csv = folder.syncview(&format!("sets {root}#1/task --format csv"));
        assert!(
            csv.contains(",pick\n") && csv.ends_with(",place\n"),
            "{csv}"
        );
    }
}

#[test]
fn any_frame_of_an_episode_is_reached_at_once() {
    let folder = datasets();
    for name in ["v3#1/cam", "pictures#1/cam"] {
        let builder = Session::builder().input(folder.path(name));
        let mut recording = builder.open_recording().unwrap();
        assert_eq!(recording.len(), 6);
        for position in [5, 0, 3] {
            let set = recording.get(position).unwrap();
            let frame = set.slots[0].value().unwrap().video().unwrap();
            let plane = frame.planes().next().unwrap();
            let number = read_number(|x, y| {
                let row = (y * HEIGHT as f64) as usize;
                plane.data[row * plane.stride + (x * WIDTH as f64) as usize]
            });
            assert_eq!(number, Some(4 + position as u32), "{name}");
        }
        folder.syncview(&format!("{name} --start 0.4 --backend cpu -y -o out.y4m"));
        assert_eq!(folder.numbers("out.y4m", 1), [[Some(8)], [Some(9)]]);
    }
}

#[test]
fn what_is_unknown_or_absent_is_named() {
    let folder = datasets();
    assert!(folder.failure("sets v3#7/state", 2).contains("0 to 2"));
    assert!(
        folder
            .failure("sets v3#0/x", 2)
            .contains("cam, state, task")
    );
    std::fs::remove_file(folder.path("v2/cam/1.mp4")).unwrap();
    assert!(folder.failure("sets v2#1/cam", 1).contains("1.mp4"));
}

#[test]
fn an_episode_is_corrected() {
    let folder = datasets();
    for name in ["v3#1/cam", "pictures#1/cam"] {
        let corrections = "--deinterlace 0 --crop 0=64:72:0:0 --filter 0=pad=128:72";
        folder.syncview(&format!(
            "{name} {corrections} --start 0.4 --backend cpu -y -o out.y4m"
        ));
        // Only the two lowest bits of the number plus one are left.
        assert_eq!(folder.numbers("out.y4m", 1), [[Some(0)], [Some(1)]]);
    }
}
