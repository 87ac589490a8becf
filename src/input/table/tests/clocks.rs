//! Tables whose clock can be known without asking.

use super::{assert_reads_as_clean, assert_refused, read, with_times};
use crate::Time;

/// 2023-11-14 22:13:20 in UTC, in milliseconds.
const START: i64 = 1_700_000_000_000;
/// The same as a time of day.
const START_OF_DAY: i64 = 80_000_000;

/// A header, and a line for each of `count` rows.
fn table(header: &str, count: i64, row: impl Fn(i64) -> String) -> String {
    let lines: Vec<String> = (0..count).map(row).collect();
    format!("{header}\n{}\n", lines.join("\n"))
}

/// Checks that the rows are `step` milliseconds apart, from `first` on.
#[track_caller]
fn assert_times(text: &str, first: i64, step: i64) {
    let start: String = text.chars().take(150).collect();
    let (rows, _) = read(text).unwrap_or_else(|error| panic!("{error}\n{start}"));
    assert!(rows.len() >= 3, "{start}");
    for (number, row) in (0..).zip(rows) {
        let expected = Time::from_millis(first + step * number);
        assert_eq!(row.time, expected, "row {number} of\n{start}");
    }
}

/// The hour, minute, second and millisecond of the day that is `millis` after a midnight.
fn clock(millis: i64) -> [i64; 4] {
    let seconds = millis / 1000;
    [
        seconds / 3600 % 24,
        seconds / 60 % 60,
        seconds % 60,
        millis % 1000,
    ]
}

#[test]
fn a_date_is_read_however_it_is_written() {
    for form in [
        "2023/11/14 22:13:20.@",
        "14/11/2023 22:13:20.@",
        "11/14/2023 10:13:20.@ PM",
        "11/14/23 10:13:20.@pm",
        "14.11.23 22:13:20.@",
        "14-11-2023 22:13:20.@",
        "14 Nov 2023 22:13:20.@",
        "14-NOV-23 22:13:20.@",
        "\"Tuesday, November 14th, 2023, 10:13:20.@ p.m.\"",
        "\"Tue, 14 Nov 2023 23:13:20.@ +0100\"",
        "Tue Nov 14 22:13:20.@ UTC 2023",
        "Tue Nov 14 2023 18:43:20.@ GMT-0330 (Newfoundland Standard Time)",
        "2023-11-14 23:13:20.@ +0100 CET",
        "2023-11-14 22:13:20:@",
        "[2023-11-14 22:13:20.@]",
        "2023:11:14 22:13:20.@",
        "2023年11月14日 22:13:20.@",
        "2023-11-14_22-13-20.@",
        "20231114T221320.@Z",
        "20231114221320.@",
        "20231114221320@",
    ] {
        let cells = ["250", "500", "750"].map(|millis| form.replace('@', millis));
        let text = with_times("time", cells.each_ref().map(String::as_str));
        assert_times(&text, START + 250, 250);
        assert_reads_as_clean(text);
    }
}

#[test]
fn a_date_in_its_own_column_places_the_times_of_day_and_carries_them_past_midnight() {
    const FIRST: i64 = 86_399_000;
    for (header, days) in [
        ("Date,Time,x", ["2023-11-14", "2023-11-15"]),
        ("Datum,Uhrzeit,x", ["14.11.2023", "15.11.2023"]),
        ("Date,Heure,x", ["14/11/2023", "15/11/2023"]),
        ("date,time,x", ["20231114", "20231115"]),
        ("date,time,x", ["45244", "45245"]),
        (
            "date,time,x",
            ["2023-11-14 00:00:00", "2023-11-15 00:00:00"],
        ),
        ("", ["14 Nov 2023", "15 Nov 2023"]),
    ] {
        let text = table(header, 20, |row| {
            let [hour, minute, second, millis] = clock(FIRST + 100 * row);
            let day = days[usize::from(hour == 0)];
            format!("{day},{hour:02}:{minute:02}:{second:02}.{millis:03},1")
        });
        assert_times(&text, START - START_OF_DAY + FIRST, 100);
    }
}

#[test]
fn a_date_far_down_the_file_settles_which_number_is_the_day() {
    // 12 November is followed by the 13th only after the lines that the layout is judged by.
    let text = table("time,x", 1500, |row| {
        let [hour, minute, ..] = clock(60_000 * row);
        format!("{}/11/2023 {hour}:{minute:02},1", 12 + row / 1440)
    });
    assert_times(&text, START - START_OF_DAY - 2 * 86_400_000, 60_000);
}

#[test]
fn a_clock_without_a_date_runs_on_when_it_comes_round() {
    assert_times("time\n23:59:59\n00:00:00\n00:00:01\n", 86_399_000, 1000);
    assert_times(
        "time\n11:59:59 PM\n12:00:00 AM\n12:00:01 AM\n",
        86_399_000,
        1000,
    );
    assert_times("time\n59:59.5\n00:00.0\n00:00.5\n", 3_599_500, 500);
    assert_refused(
        "time\n23:59:58\n00:00:00\n23:59:59\n",
        ":4: time runs backwards",
    );
    assert_refused(
        "time\n10:00:00\n10:00:01\n09:00:02\n",
        ":4: time runs backwards",
    );
}

#[test]
fn two_parts_are_hours_or_minutes_as_the_table_shows() {
    assert_times("time (hh:mm)\n08:15\n08:16\n08:17\n", 29_700_000, 60_000);
    assert_times("time\n8:15 AM\n8:16 AM\n8:17 AM\n", 29_700_000, 60_000);
    assert_times("time (mm:ss)\n08:15\n08:16\n08:17\n", 495_000, 1000);
    assert_times("time\n38:15\n38:16\n38:17\n", 2_295_000, 1000);
    let dated = table("date,time", 3, |row| format!("2023-11-14,22:1{row}"));
    assert_times(&dated, START - 200_000, 60_000);
}

#[test]
fn lengths_of_time_may_have_their_units_beside_them() {
    assert_times("time,x\n500 ms,1\n1 s,2\n1.5 s,3\n", 500, 500);
    let pandas = table("time,x", 3, |row| format!("1 days 00:00:0{row}.5,1"));
    assert_times(&pandas, 86_400_500, 1000);
}

#[test]
fn seconds_get_their_fraction_from_another_column() {
    for (header, per_milli) in [
        ("", 1_000_000),
        ("", 1000),
        ("", 1),
        ("header.stamp.sec,header.stamp.nanosec,frame,x", 1_000_000),
        ("tv_sec,tv_usec,frame,x", 1000),
        ("time,millis,frame,x", 1),
        ("stamp,part,frame,x", 1000),
    ] {
        // A simulation's clock begins at 0.
        for first in [START, 12_000] {
            let text = table(header, 30, |row| {
                format!(
                    "{},{},imu,0.5",
                    first / 1000 + row / 10,
                    row % 10 * 100 * per_milli
                )
            });
            assert_times(&text, first, 100);
            assert_eq!(read(text).unwrap().0[0].values, [0.5]);
        }
    }

    let slow = table("", 5, |row| {
        format!("{},250000000,gps,0.5", START / 1000 + row)
    });
    assert_times(&slow, START + 250, 1000);
    let sorted_keys = table("", 5, |row| {
        format!(
            r#"{{"stamp":{{"nanosec":{},"sec":1700000000}}}}"#,
            row * 100_000_000
        )
    });
    assert_times(&sorted_keys, START, 100);
}

#[test]
fn a_measurement_beside_whole_seconds_is_not_their_fraction() {
    for header in ["", "timestamp,ms"] {
        let text = table(header, 30, |row| {
            format!("{},{}", START / 1000 + row, 500 + row % 7)
        });
        assert_times(&text, START, 1000);
        assert_eq!(read(text).unwrap().0[1].values, [501.0]);
    }
}

#[test]
fn a_column_for_each_part_of_the_time_is_read() {
    let text = table("year,month,day,hour,minute,second,ms", 200, |row| {
        let [hour, minute, second, millis] = clock(START_OF_DAY + 250 * row);
        format!("2023,11,14,{hour},{minute},{second},{millis}")
    });
    assert_times(&text, START, 250);
}

#[test]
fn a_clock_without_colons_shows_itself_when_the_minute_turns() {
    // The second begins too early in its minute for the first rows to show it.
    for (first, step) in [(50_850_000, 200), (29_701_000, 50), (86_390_000, 1000)] {
        let text = table("time,x", 1500, |row| {
            let [hour, minute, second, millis] = clock(first + step * row);
            format!("{hour}{minute:02}{second:02}.{millis:03},1")
        });
        assert_times(&text, first, step);
    }

    // Seconds that could be such a clock until they pass 59.
    let seconds = table("time,x", 1500, |row| {
        format!("{:.2},1", 140_701.0 + row as f64 / 20.0)
    });
    assert_times(&seconds, 140_701_000, 50);
}

#[test]
fn what_is_no_clock_is_passed_over_for_one_that_is() {
    for (name, values) in [
        ("exposure_time", [1, 2, 3, 4, 5, 6]),
        ("boot_time", [8; 6]),
        ("gpu_time", [3, 5, 2, 6, 4, 7]),
    ] {
        let text = table(&format!("{name},sensor_time"), 6, |row| {
            format!("0.00{},0.{row}", values[row as usize])
        });
        assert_times(&text, 0, 100);
    }
}

#[test]
fn many_rows_may_share_the_first_time() {
    let text = table("time,x", 1000, |row| format!("0.{},1", row / 500));
    assert_eq!(read(text).unwrap().0[999].time, Time::from_millis(100));
}

#[test]
fn the_notes_above_a_table_give_its_unit_or_its_rate() {
    let gyroflow = "GYROFLOW IMU LOG\ntimestamp,1644159993\ntscale,0.00125\nt,gx,gy,gz";
    assert_times(
        &table(gyroflow, 5, |row| format!("{},1,2,3", 4 * row)),
        0,
        5,
    );
    let opensim = "Coordinates\nnRows=3\nendheader\ntime\tknee";
    assert_times(&table(opensim, 3, |row| format!("{row}\t1.5")), 0, 1000);
    let with_rate = "# Sampling rate: 0.1 kHz\ntime,x";
    assert_times(
        &table(with_rate, 5, |row| format!("{},1", 10_000 * row)),
        0,
        10,
    );

    assert_times("Sampling rate 50 Hz\nemg\n0.5\n0.2\n0.7\n", 0, 20);

    // The counter has 16 bits, and the ticks of the other column are of no known length.
    let xsens = "// Update Rate: 50.0Hz\nPacketCounter\tSampleTimeFine\tAcc_X";
    let counted = table(xsens, 9, |row| {
        format!("{}\t{}\t9.8", (65_533 + row) % 65_536, 200 * row)
    });
    assert_times(&counted, 65_533 * 20, 20);
}

#[test]
fn motion_capture_names_its_columns_in_two_lines() {
    let header = "PathFileType\t4\t(X/Y/Z)\ta.trc\n\
                  DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tStart\tCount\n\
                  100\t100\t3\t2\tmm\t100\t1\t3\n\
                  Frame#\tTime\thip\t\t\tknee\t\t\t\n\
                  \t\tX1\tY1\tZ1\tX2\tY2\tZ2\t\n";
    let text = table(header, 3, |row| {
        format!("{row}\t0.0{row}\t1\t2\t3\t4\t5\t6")
    });
    assert_times(&text, 0, 10);

    let names = [
        "Frame#", "hip.X1", "hip.Y1", "hip.Z1", "knee.X2", "knee.Y2", "knee.Z2",
    ];
    assert_eq!(read(text).unwrap().1.columns, names);
}
