//! Tables and side files beside videos, in `sets`, exports and the library.

use serde_json::{Value, json};
use syncview::{Input, Sampling, Session, Time};

use crate::support::{Folder, H264, SYNCVIEW};

const FRAME_COUNT: u32 = 20;

/// The camera's video with the times of its side file, and the sensor, on their shared clock.
const CAMERA_AND_SENSOR: &str = "camera.mp4 imu.csv --timestamps 0=camera.csv --align timestamps";

/// The nanoseconds of a row of the sensor, which has 200 a second. They have nineteen digits and a
/// jitter in the last, which floating point would lose.
fn sensor_nanos(row: u32) -> i64 {
    const FIRST_NANOS: i64 = 1_403_715_273_262_142_976;
    FIRST_NANOS + 5_000_000 * i64::from(row) + i64::from(row % 3)
}

/// The sensor's row that is at exactly the time of a frame. The camera has 20 frames a second, and
/// began 50 ms after the sensor.
fn sensor_row(frame: u32) -> u32 {
    10 + 10 * frame
}

/// A folder with `camera.mp4`, whose own times are wrong, its true times in `camera.csv`, and the
/// sensor in `imu.csv`.
fn camera_and_sensor() -> Folder {
    let folder = Folder::new();
    folder.clip(0..FRAME_COUNT, "25", &format!("{H264} -g 5 camera.mp4"));

    // Each label has a comma in it, and begins like a spreadsheet's formula.
    let mut camera = "#timestamp [ns],file\n".to_owned();
    for frame in 0..FRAME_COUNT {
        let nanos = sensor_nanos(sensor_row(frame));
        camera.push_str(&format!("{nanos},\"={frame},a.png\"\n"));
    }
    folder.write("camera.csv", camera);

    // Each value is the number of its row and a half.
    let mut sensor = "timestamp,w\n".to_owned();
    for row in 0..220 {
        sensor.push_str(&format!("{},{row}.5\n", sensor_nanos(row)));
    }
    folder.write("imu.csv", sensor);
    folder
}

#[test]
fn with_no_video_each_row_of_the_first_table_meets_its_partner_to_the_nanosecond() {
    let folder = camera_and_sensor();
    let sets = folder.json("sets camera.csv imu.csv --align timestamps");

    assert_eq!(sets.len(), FRAME_COUNT as usize);
    for (frame, set) in (0..).zip(&sets) {
        let camera = &set["inputs"][0];
        assert_eq!(camera["labels"], json!([format!("={frame},a.png")]));

        let row = sensor_row(frame);
        let sensor = json!({
            "state": "fresh",
            "frame": row,
            "pts_ns": camera["pts_ns"],
            "skew_ns": 0,
            "values": [f64::from(row) + 0.5],
            "labels": [],
        });
        assert_eq!(set["inputs"][1], sensor);
    }
}

#[test]
fn in_csv_a_tables_columns_follow_its_slot_and_a_formula_is_made_text() {
    let folder = camera_and_sensor();
    let csv =
        folder.syncview("sets camera.csv imu.csv --align timestamps --format csv --duration 0.06");
    let lines: Vec<&str> = csv.lines().collect();

    assert!(lines[0].contains("skew_ns_0,file_0,state_1"), "{csv}");
    let nanos = sensor_nanos(sensor_row(0));
    let first_set = format!("0,50000001,fresh,0,{nanos},0,\"'=0,a.png\",fresh,10,{nanos},0,10.5");
    assert_eq!(lines[1], first_set);
}

#[test]
fn a_side_file_gives_a_video_its_true_times() {
    let folder = camera_and_sensor();
    let sets = folder.json(&format!("sets {CAMERA_AND_SENSOR} --unique"));

    assert_eq!(sets.len(), FRAME_COUNT as usize);
    for (frame, set) in (0..).zip(&sets) {
        assert_eq!(set["set"], frame);
        assert_eq!(set["inputs"][0]["frame"], frame);
        assert_eq!(set["inputs"][1]["frame"], sensor_row(frame));
        assert_eq!(set["inputs"][1]["skew_ns"], 0);
    }
}

#[test]
fn a_seek_gives_the_sets_of_a_full_run_at_every_cadence() {
    const START_NANOS: i64 = 620_000_000;

    let folder = camera_and_sensor();
    for options in [
        "--unique",
        "--lead 0 --sample 1=window:30",
        "--lead 1",
        "--fps 33 --sample 1=linear",
        "",
    ] {
        let command = format!("sets {CAMERA_AND_SENSOR} {options}");
        let mut expected = folder.json(&command);
        expected.retain(|set: &Value| set["time_ns"].as_i64().unwrap() >= START_NANOS);
        assert!(!expected.is_empty(), "{options}");

        let after_seek = folder.json(&format!("{command} --start {START_NANOS}ns"));
        assert_eq!(after_seek, expected, "{options}");
    }
}

#[test]
fn what_does_not_fit_together_is_refused_with_the_cause_or_the_flag() {
    let folder = camera_and_sensor();
    folder.write("short.csv", "t\n0.1\n0.2\n");
    folder.write("no_unit.csv", "t,x\n0,1\n10,2\n");
    folder.write("no_time.csv", "x,y\n0,1\n10,2\n");

    let assert_refused = |command: &str, expected: &str| {
        let output = folder.command(SYNCVIEW, command).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success(), "{command}");
        assert!(message.contains(expected), "{command}: {message}");
    };
    assert_refused(
        "sets camera.mp4 --timestamps 0=short.csv",
        "has 20 frames, but short.csv has 2 timestamps",
    );
    assert_refused(
        "sets camera.mp4 imu.csv --align timestamps",
        "share no clock",
    );
    assert_refused(
        "sets camera.mp4 --sample 0=linear",
        "only tensor streams are sampled",
    );
    assert_refused("compare camera.mp4 imu.csv", "imu.csv: is not a video");
    assert_refused("sets camera.mp4 no_unit.csv", "--time-unit 1=");
    assert_refused("sets camera.mp4 no_time.csv", "--time-column 1=");
}

#[test]
fn a_table_is_a_plot_whose_cursor_stands_at_the_sets_time() {
    const WIDTH: usize = 500;
    const HEIGHT: usize = 200;
    // The rows of pixels in which the values 0 and 1 are drawn.
    const LOW: usize = 176;
    const HIGH: usize = 24;

    // Ten seconds of a value that steps from 0 to 1 at five seconds.
    let mut table = "t,x\n".to_owned();
    for row in 0..1000 {
        let seconds = f64::from(row) / 100.0;
        table.push_str(&format!("{seconds:.2},{}\n", u8::from(row >= 500)));
    }
    let folder = Folder::new();
    folder.write("step.csv", table);

    folder.syncview(&format!(
        "step.csv --size {WIDTH}x{HEIGHT} --start 6 -o plot.png"
    ));
    let pixels = folder.ffmpeg("-i plot.png -pix_fmt gray -f rawvideo -");
    let first_bright_row = |x: usize| (0..HEIGHT).find(|y| pixels[WIDTH * y + x] > 120).unwrap();

    // A second is 100 pixels and the cursor is at 400, so the step of a second ago is at 300. The
    // cursor reaches the top.
    let rows = [290, 310, 400, 490].map(first_bright_row);
    assert_eq!(rows, [LOW, HIGH, 0, HIGH]);
}

/// Compiles only if the value can be sent to another thread.
fn assert_send(_: &impl Send) {}

#[test]
fn a_pushed_input_is_held_back_and_loses_no_row() {
    // Far more than a session queues.
    const ROW_COUNT: u32 = 20_000;

    let (input, mut sender) = Input::pushed("counter", &[2, 1]);
    let too_short = [1.0];
    assert!(sender.push(Time::ZERO, &too_short).is_err());

    let pusher = std::thread::spawn(move || {
        for row in 0..ROW_COUNT {
            let time = Time::from_millis(row.into());
            sender.push(time, &[row.into(), -1.0]).unwrap();
        }
    });
    let input = input.sample(Sampling::Window(2));
    let mut session = Session::builder().input(input).open().unwrap();
    assert_send(&session);
    assert!(!pusher.is_finished());

    for row in 0..ROW_COUNT {
        let set = session.next().unwrap().unwrap();
        assert_send(&set);

        // The window has the row before and this one. At first, it has the first row twice.
        let window = set.slots[0].value().unwrap().tensor().unwrap().view();
        assert_eq!(window.shape(), [2, 2, 1]);
        assert_eq!(window[[0, 0, 0]], f64::from(row.saturating_sub(1)));
        assert_eq!(window[[1, 0, 0]], f64::from(row));
    }
    assert!(session.next().is_none());
    pusher.join().unwrap();
}
