//! Tables and side files beside videos, in `sets`, exports and the library.

use serde_json::json;
use syncview::{Input, Sampling, Session, Time};

use crate::support::{Folder, H264, SYNCVIEW};

const EPOCH: i64 = 1_403_715_273_262_142_976;

/// A camera at 20 a second with its true times in a side file, and a sensor at 200 a second that began 50 ms before it.
fn rig() -> Folder {
    let folder = Folder::new();
    folder.clip(0..20, "25", &format!("{H264} -g 5 camera.mp4"));
    let stamp = |n: i64| EPOCH + 5_000_000 * n + n % 3;
    folder.write(
        "camera.csv",
        (0..20).fold("#timestamp [ns],file\n".to_owned(), |text, n| {
            text + &format!("{},\"={n},a.png\"\n", stamp(10 + 10 * n))
        }),
    );
    folder.write(
        "imu.csv",
        (0..220).fold("timestamp,w\n".to_owned(), |text, n| {
            text + &format!("{},{n}.5\n", stamp(n))
        }),
    );
    folder
}

#[test]
fn with_no_video_each_row_of_the_first_table_meets_its_partner_to_the_nanosecond() {
    let folder = rig();
    let sets = folder.json("sets camera.csv imu.csv --align timestamps");
    assert_eq!(sets.len(), 20);
    for (n, set) in (0..).zip(&sets) {
        let imu = json!({"state": "fresh", "frame": 10 + 10 * n, "pts_ns": set["inputs"][0]["pts_ns"], "skew_ns": 0, "values": [10.5 + 10.0 * f64::from(n)], "labels": []});
        assert_eq!(
            (&set["inputs"][1], &set["inputs"][0]["labels"]),
            (&imu, &json!([format!("={n},a.png")]))
        );
    }
    let csv =
        folder.syncview("sets camera.csv imu.csv --align timestamps --format csv --duration 0.06");
    let expected = format!(
        "0,50000001,fresh,0,{0},0,\"'=0,a.png\",fresh,10,{0},0,10.5",
        EPOCH + 50_000_001
    );
    assert!(
        csv.contains("skew_ns_0,file_0,state_1") && csv.lines().nth(1) == Some(&expected),
        "{csv}"
    );
}

#[test]
fn a_side_file_gives_a_video_its_true_times_and_seeks_agree_at_every_cadence() {
    let folder = rig();
    let inputs = "camera.mp4 imu.csv --timestamps 0=camera.csv --align timestamps";
    for (n, set) in (0..).zip(folder.json(&format!("sets {inputs} --unique"))) {
        assert_eq!(
            [
                &set["set"],
                &set["inputs"][0]["frame"],
                &set["inputs"][1]["frame"],
                &set["inputs"][1]["skew_ns"]
            ],
            [n, n, 10 + 10 * n, 0]
        );
    }
    for options in [
        "--unique",
        "--lead 0 --sample 1=window:30",
        "--lead 1",
        "--fps 33 --sample 1=linear",
        "",
    ] {
        let (full, part) = (
            folder.json(&format!("sets {inputs} {options}")),
            folder.json(&format!("sets {inputs} {options} --start 0.62")),
        );
        let tail: Vec<_> = full
            .into_iter()
            .filter(|set| set["time_ns"].as_i64() >= Some(620_000_000))
            .collect();
        assert!(!tail.is_empty() && tail == part, "{options}");
    }
    folder.write("short.csv", "t\n0.1\n0.2\n");
    for (words, expected) in [
        (
            "sets camera.mp4 --timestamps 0=short.csv",
            "has 20 frames, but short.csv has 2 timestamps",
        ),
        (
            "sets camera.mp4 imu.csv --align timestamps",
            "share no clock",
        ),
        (
            "sets camera.mp4 --sample 0=linear",
            "only tensor streams are sampled",
        ),
        ("compare camera.mp4 imu.csv", "imu.csv: is not a video"),
    ] {
        let output = folder.command(SYNCVIEW, words).output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(expected),
            "{words}: {output:?}"
        );
    }
}

#[test]
fn a_table_is_a_plot_whose_cursor_stands_at_the_sets_time() {
    let folder = Folder::new();
    folder.write(
        "step.csv",
        (0..1000).fold("t,x\n".to_owned(), |text, n| {
            text + &format!("{:.2},{}\n", f64::from(n) / 100.0, u8::from(n >= 500))
        }),
    );
    folder.syncview("step.csv --size 500x200 --start 6 -o plot.png");
    let pixels = folder.ffmpeg("-i plot.png -pix_fmt gray -f rawvideo -");
    let height_at = |x: usize| (0..200).find(|y| pixels[500 * y + x] > 120).unwrap();
    // A second is 100 pixels and the cursor is at 400, so the step of a second ago is at 300.
    assert_eq!([290, 310, 400, 490].map(height_at), [176, 24, 0, 24]);
}

#[test]
fn a_pushed_input_is_held_back_and_loses_no_row() {
    fn is_send<T: Send>(value: T) -> T {
        value
    }
    let (input, mut sender) = Input::pushed("counter", &[2, 1]);
    assert!(sender.push(Time::ZERO, &[1.0]).is_err());
    let thread = std::thread::spawn(move || {
        (0..20_000).try_for_each(|n| sender.push(Time::from_millis(n), &[n as f64, -1.0]))
    });
    let mut session = is_send(
        Session::builder()
            .input(input.sample(Sampling::Window(2)))
            .open()
            .unwrap(),
    );
    assert!(!thread.is_finished());
    for n in 0..20_000_u32 {
        let set = is_send(session.next().unwrap().unwrap());
        let window = set.slots[0].value().unwrap().tensor().unwrap().view();
        assert_eq!(
            (window.shape(), window[[0, 0, 0]], window[[1, 0, 0]]),
            (&[2, 2, 1][..], n.saturating_sub(1).into(), n.into())
        );
    }
    assert!(session.next().is_none() && thread.join().unwrap().is_ok());
}
