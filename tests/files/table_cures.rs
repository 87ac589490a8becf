//! Tables that leave their clock open: what is asked, and that the answer works.

use crate::support::{Folder, SYNCVIEW};

/// 2025-04-03 at midnight in UTC, in milliseconds.
const THIRD_OF_APRIL: i64 = 1_743_638_400_000;

/// What the program says as it refuses these inputs.
fn refusal(folder: &Folder, inputs: &str) -> String {
    let output = folder
        .command(SYNCVIEW, &format!("sets {inputs}"))
        .output()
        .unwrap();
    assert!(!output.status.success(), "{inputs}");
    String::from_utf8(output.stderr).unwrap()
}

/// The first input's own times, in microseconds.
fn micros(folder: &Folder, inputs: &str) -> Vec<i64> {
    let sets = folder.json(&format!("sets {inputs} --lead 0"));
    let nanos = sets
        .iter()
        .map(|set| set["inputs"][0]["pts_ns"].as_i64().unwrap());
    nanos.map(|nanos| nanos / 1000).collect()
}

/// Checks that the inputs are refused with the `cause` and each flag of the `cure`, and that with
/// the cure they begin at these milliseconds.
#[track_caller]
fn assert_cured(folder: &Folder, inputs: &str, cause: &str, cure: &str, millis: [i64; 3]) {
    let message = refusal(folder, inputs);
    assert!(message.contains(cause), "{message}");
    for flag in cure.split(' ').filter(|word| word.starts_with("--")) {
        assert!(message.contains(&format!("{flag} 0=")), "{flag}: {message}");
    }
    let times = micros(folder, &format!("{inputs} {cure}"));
    assert_eq!(times[..3], millis.map(|millis| millis * 1000), "{message}");
}

#[track_caller]
fn assert_table_cured(table: &str, cause: &str, cure: &str, millis: [i64; 3]) {
    let folder = Folder::new();
    folder.write("t.csv", table);
    assert_cured(&folder, "t.csv", cause, cure, millis);
}

#[test]
fn a_column_that_is_no_clock_is_not_taken_for_one() {
    for (name, cause) in [
        ("exposure_time", "a length of time"),
        ("time", "never changes"),
    ] {
        let table = format!("{name},capture_ms\n0.008,0\n0.008,40\n0.008,80\n");
        assert_table_cured(&table, cause, "--time-column 0=capture_ms", [0, 40, 80]);
    }
    let brief = "gpu_time,capture_ms\n0.008,0\n0.008,40\n0.009,80\n";
    assert_table_cured(
        brief,
        "a length of time",
        "--time-column 0=capture_ms",
        [0, 40, 80],
    );
    let headerless = "0.5,0.0\n0.2,0.1\n0.6,0.2\n0.1,0.3\n";
    assert_table_cured(
        headerless,
        "up and down",
        "--time-column 0=1",
        [0, 100, 200],
    );
}

#[test]
fn a_unit_in_doubt_is_asked_for() {
    let fast_sensor: String = (0..100).map(|row| format!("{row}.0,1\n")).collect();
    let day = THIRD_OF_APRIL;
    for (table, cause, unit, millis) in [
        (
            &*format!("t,x\n{fast_sensor}"),
            "not clear",
            "ms",
            [0, 1, 2],
        ),
        (
            "t\n1200000000\n1200002000\n1200004000\n",
            "not clear",
            "us",
            [1_200_000, 1_200_002, 1_200_004],
        ),
        (
            "time\n45750.0\n45750.0000115741\n45750.0000231481\n",
            "spreadsheet",
            "d",
            [day, day + 1000, day + 2000],
        ),
        (
            "time\n45750.0\n45750.0416666667\n45750.0833333333\n",
            "spreadsheet",
            "d",
            [day, day + 3_600_000, day + 7_200_000],
        ),
        (
            "time\n000101.0\n000101.5\n000102.0\n",
            "hhmmss",
            "hhmmss",
            [61_000, 61_500, 62_000],
        ),
        (
            "time (min)\n0.1\n0.2\n0.3\n",
            "is in min",
            "min",
            [6000, 12_000, 18_000],
        ),
        (
            "time\n00:01\n00:02\n00:03\n",
            "HH:MM or MM:SS",
            "min",
            [60_000, 120_000, 180_000],
        ),
        (
            "time\n00:01\n00:02\n00:03\n",
            "HH:MM or MM:SS",
            "s",
            [1000, 2000, 3000],
        ),
        (
            "time_s\n1743638400000\n1743638400001\n1743638400002\n",
            "out of range",
            "ms",
            [day, day + 1, day + 2],
        ),
    ] {
        assert_table_cured(table, cause, &format!("--time-unit 0={unit}"), millis);
    }
}

#[test]
fn days_are_not_taken_for_seconds() {
    let noon = THIRD_OF_APRIL + 43_200_000;
    // A spreadsheet's date and time in two columns, MATLAB's date, and the Julian day.
    for (header, whole) in [
        ("Date,Time", "45750,0.5"),
        ("t", "739710.5"),
        ("t", "2460769.0"),
    ] {
        let table = format!("{header}\n{whole}\n{whole}000115741\n{whole}000231481\n");
        assert_table_cured(
            &table,
            "days",
            "--time-unit 0=d",
            [noon, noon + 1000, noon + 2000],
        );
    }
}

#[test]
fn a_date_in_doubt_is_asked_for_where_it_matters() {
    let seconds_after = |midnight: i64| [1000, 2000, 3000].map(|millis| midnight + millis);
    let joined = "time\n03/04/2025 00:00:01\n03/04/2025 00:00:02\n03/04/2025 00:00:03\n";
    let fourth_of_march = THIRD_OF_APRIL - 30 * 86_400_000;
    assert_table_cured(
        joined,
        "03/04/2025",
        "--date-order 0=mdy",
        seconds_after(fourth_of_march),
    );

    let folder = Folder::new();
    folder.write("t.csv", format!("date,{}", joined.replace(' ', ",")));
    assert_eq!(micros(&folder, "t.csv"), [1_000_000, 2_000_000, 3_000_000]);
    let placed = "t.csv --align timestamps";
    assert_cured(
        &folder,
        placed,
        "03/04/2025",
        "--date-order 0=dmy",
        seconds_after(THIRD_OF_APRIL),
    );
}

#[test]
fn a_rate_times_a_counter_with_its_gaps_or_else_the_rows() {
    for (table, millis) in [
        ("Exported by,me\nframe,x\n7,1\n8,1\n10,1\n", [140, 160, 200]),
        (",x\n0,1\n1,1\n2,1\n4,1\n", [0, 20, 40]),
        ("x,y\n5,1\n9,1\n7,1\n", [0, 20, 40]),
        ("0.5\n0.2\n0.6\n0.1\n", [0, 20, 40]),
        ("time,x\n08h15,1\n08h15,1\n08h16,1\n", [0, 20, 40]),
    ] {
        assert_table_cured(table, "t.csv", "--input-rate 0=50", millis);
    }

    let ticks = "time,x\n0,1\n200,1\n600,1\n";
    let cure = "--time-column 0=time --input-rate 0=10000";
    assert_table_cured(ticks, "counts samples or ticks", cure, [0, 20, 60]);
}

#[test]
fn a_rate_is_kept_exactly_and_does_not_replace_a_clock() {
    let folder = Folder::new();
    folder.write("rows.csv", "x\n5\n9\n7\n");
    let probed = folder.syncview("probe rows.csv --input-rate 0=51");
    assert!(
        probed.contains("at 51 a second") && !probed.contains("50"),
        "{probed}"
    );

    folder.write("t.csv", "time_s,x\n0,1\n1,1\n");
    let message = refusal(&folder, "t.csv --input-rate 0=50");
    assert!(
        message.contains("own times in time_s; leave out --input-rate"),
        "{message}"
    );
}

#[test]
fn a_table_under_another_name_is_not_called_a_damaged_video() {
    let folder = Folder::new();
    let table = "time_ms,x\n0,1\n10,2\n20,3\n";
    for name in ["t.gcsv", "t.mot", "t.trc"] {
        folder.write(name, table);
        assert_eq!(micros(&folder, name), [0, 10_000, 20_000]);
    }
    for name in ["t.dat", "t.asc", "t"] {
        folder.write(name, table);
        assert_cured(
            &folder,
            name,
            "holds a table",
            "--time-column 0=time_ms",
            [0, 10, 20],
        );
    }

    folder.write("t.xlsx", "PK\x03\x04\0\0");
    assert!(refusal(&folder, "t.xlsx").contains("save it as CSV"));
}

#[test]
fn arrays_take_numpys_own_times_or_a_rate() {
    const SAVE: &str = "import numpy as np
times = np.datetime64('2025-04-03') + np.arange(3) * np.timedelta64(1, 'm')
np.save('values', np.zeros(3))
for unit in ['ns', 'ms', 'm']:
    np.save(unit, times.astype(f'datetime64[{unit}]'))
np.save('since', times - times[0])
np.save('text', times.astype(str))
np.save('cured', times.astype(str).astype('datetime64[ns]'))
np.save('single', times.astype('datetime64[s]').astype('int64').astype('float32'))
times[1] = 'NaT'
np.save('gap', times)";
    let folder = Folder::new();
    folder.write("save.py", SAVE);
    folder.run("/usr/bin/python3", "save.py");
    let with = |name: &str| format!("values.npy --timestamps 0={name}.npy");

    let minutes = [0, 60_000_000, 120_000_000];
    assert_eq!(micros(&folder, &with("since")), minutes);
    for name in ["ns", "ms", "m", "cured"] {
        let expected = minutes.map(|micros| THIRD_OF_APRIL * 1000 + micros);
        assert_eq!(micros(&folder, &with(name)), expected, "{name}");
    }
    for (name, cause) in [
        ("text", "astype('datetime64[ns]')"),
        ("single", "lost their digits"),
        ("gap", "item 1 (NaT)"),
    ] {
        let message = refusal(&folder, &with(name));
        assert!(message.contains(cause), "{message}");
    }
    assert_cured(
        &folder,
        "values.npy",
        "no times",
        "--input-rate 0=50",
        [0, 20, 40],
    );
}
