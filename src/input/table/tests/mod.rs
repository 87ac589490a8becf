//! One small table, saved in many ways.

mod clocks;

use std::error::Error as _;

use super::{Row, TableFile, TableInfo, TimeUnit, text};
use crate::{Error, Result, Setting, Time};

const HEADER: &str = "time,x,y\n";
const BODY: &str = "1700000000.25,1.5,-2\n1700000000.5,2.5,0.125\n1700000000.75,3.5,7\n";

/// The number of the input that the table is read as.
const INPUT: usize = 1;

/// The table as a well-behaved program saves it.
fn clean() -> String {
    format!("{HEADER}{BODY}")
}

/// The rows that every form of it has to give.
fn clean_rows() -> [Row; 3] {
    let row = |millis: i64, values: [f64; 2]| Row {
        time: Time::from_millis(1_700_000_000_000 + millis),
        values: values.to_vec(),
        ..Row::default()
    };
    [
        row(250, [1.5, -2.0]),
        row(500, [2.5, 0.125]),
        row(750, [3.5, 7.0]),
    ]
}

/// The table with another time column.
fn with_times(name: &str, [first, second, third]: [&str; 3]) -> String {
    format!("{name},x,y\n{first},1.5,-2\n{second},2.5,0.125\n{third},3.5,7\n")
}

/// A table as a spreadsheet saves it where the comma marks decimals.
fn with_decimal_commas(table: &str) -> String {
    table.replace(',', ";").replace('.', ",")
}

/// A table with every cell in quotes, and commas in place of `delimiter`.
fn quoted(table: &str, delimiter: char) -> String {
    let quote_line = |line: &str| format!("\"{}\"\n", line.replace(delimiter, "\",\""));
    table.lines().map(quote_line).collect()
}

/// Saves `bytes` as `t.csv`, and reads all of it with the time options of `options`.
fn read_with(bytes: impl AsRef<[u8]>, options: TableFile) -> Result<(Vec<Row>, TableInfo)> {
    let folder = tempfile::tempdir().unwrap();
    let file = TableFile {
        path: folder.path().join("t.csv"),
        input: INPUT,
        ..options
    };
    std::fs::write(&file.path, bytes).unwrap();

    let (mut reader, info) = text::open(&file)?;
    let mut rows = Vec::new();
    while let Some(row) = reader.next()? {
        rows.push(row);
    }
    Ok((rows, info))
}

fn read(bytes: impl AsRef<[u8]>) -> Result<(Vec<Row>, TableInfo)> {
    read_with(bytes, TableFile::default())
}

#[track_caller]
fn assert_reads_as_clean(bytes: impl AsRef<[u8]>) {
    let (rows, _) = read(bytes).unwrap();
    assert_eq!(rows, clean_rows());
}

/// Checks that the table is refused with `expected` in the message, and returns the error.
#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, expected: &str) -> Error {
    let error = read(bytes).unwrap_err();
    assert!(error.to_string().contains(expected), "{error}");
    assert_eq!(error.input(), Some(INPUT));
    error
}

#[test]
fn any_line_end_is_read() {
    assert_reads_as_clean(clean());
    assert_reads_as_clean(clean().replace('\n', "\r\n"));
    assert_reads_as_clean(clean().replace('\n', "\r"));
    assert_reads_as_clean(clean().trim_end());
}

#[test]
fn a_byte_order_mark_gives_the_encoding() {
    let marked = format!("\u{feff}{}", clean().replace('\n', "\r\n"));
    let big_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let little_endian: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();

    assert_reads_as_clean(&marked);
    assert_reads_as_clean(big_endian);
    assert_reads_as_clean(&little_endian);
    assert_refused(&little_endian[2..], "needs a byte order mark");
}

#[test]
fn any_delimiter_is_found() {
    assert_reads_as_clean(clean().replace(',', "\t"));
    assert_reads_as_clean(clean().replace(',', ",  "));
    assert_reads_as_clean(clean().replace('\n', ",\n"));
    assert_reads_as_clean(quoted(&clean(), ','));
}

#[test]
fn tabs_are_not_taken_for_white_space_where_a_cell_is_empty() {
    let (rows, _) = read("t\tx\tevent\n0.1\t\tstart\n0.2\t2\twalk\n0.3\t3\tstop\n").unwrap();

    assert!(rows[0].values[0].is_nan());
    assert_eq!(rows[0].labels, ["start"]);
}

#[test]
fn a_row_of_units_may_have_none() {
    let (rows, _) = read("time_ms,file\n-,\n0,a.png\n40,b.png\n").unwrap();

    let times: Vec<Time> = rows.iter().map(|row| row.time).collect();
    assert_eq!(times, [0, 40].map(Time::from_millis));
}

#[test]
fn numbers_are_read_as_other_countries_and_trades_write_them() {
    let european = with_decimal_commas(&clean());
    assert_reads_as_clean(format!("sep=;\n{european}"));
    assert_reads_as_clean(quoted(&european, ';'));
    assert_reads_as_clean(with_decimal_commas(BODY));

    assert_reads_as_clean(clean().replace("-2", "(2)"));
    assert_reads_as_clean(clean().replace('-', "−"));
}

#[test]
fn the_header_is_found_in_any_form_or_done_without() {
    let spaced = BODY.replace(',', "  ");
    let tum_comments = "# ground truth\n# file: 'a b.bag'\n# timestamp tx ty\n";
    assert_reads_as_clean(format!("{tum_comments}{spaced}"));
    assert_reads_as_clean(format!("time [s] x [m] y [m]\n{}", BODY.replace(',', " ")));
    assert_reads_as_clean(format!("TIME,X,Y\ns,m,m\n{BODY}"));
    assert_reads_as_clean(format!("time,0,1\n{BODY}"));
    assert_reads_as_clean(BODY);
    assert_reads_as_clean(
        "x,y,Zeit\n1.5,-2,1700000000.25\n2.5,0.125,1700000000.5\n3.5,7,1700000000.75",
    );
}

#[test]
fn lines_that_hold_no_row_are_passed_over() {
    let after_first_row = |lines: &str| clean().replace("-2\n", &format!("-2\n{lines}"));
    let titles = "Run 7, by time,,\nExported,2024-01-01 10:00,\n\n";
    let with_pause = after_first_row("\n# pause\n");

    assert_reads_as_clean(format!("{titles}{with_pause}\n,,\n"));
    assert_reads_as_clean(after_first_row(HEADER));
    assert_reads_as_clean(format!("```csv\n{}```\n", clean()));
}

#[test]
fn json_lines_are_flattened_and_matched_by_name() {
    assert_reads_as_clean(
        r#"{"time":1700000000.25,"p":{"x":1.5,"v":[-2]}}
           {"p":{"x":2.5,"v":[0.125]},"time":1700000000.5}
           {"time":1700000000.75,"p":{"x":3.5,"v":[7]}}"#,
    );
}

#[test]
fn every_spelling_of_time_gives_the_same_nanoseconds() {
    let millis = ["1700000000250", "1700000000500", "1700000000750"];
    let micros = ["1700000000250000", "1700000000500000", "1700000000750000"];
    let nanos = [
        "1700000000250000000",
        "1700000000500000000",
        "1700000000750000000",
    ];
    let scientific = [
        "1.70000000025e+09",
        "1.7000000005E9",
        "1.700000000750000000e+09",
    ];
    let dates = [
        "2023-11-14T22:13:20.25Z",
        "2023-11-14 23:13:20.500+01:00",
        "2023-11-14 22:13:20.75",
    ];
    let in_two_columns = [
        "1700000000,250000000",
        "1700000000,500000000",
        "1700000000,750000000",
    ];

    assert_reads_as_clean(with_times("ts", millis));
    assert_reads_as_clean(with_times("ts", micros));
    assert_reads_as_clean(with_times("#timestamp [ns]", nanos));
    assert_reads_as_clean(with_times("t", scientific));
    assert_reads_as_clean(with_times("when", dates));
    assert_reads_as_clean(with_times("sec,nanosec", in_two_columns));
}

#[test]
fn nineteen_digits_are_exact_and_text_and_gaps_are_kept() {
    // The first note spans two lines, and the second is in Windows-1252.
    let table = b"time,x,note\n\
                  1403715273262142977,,\"a, \"\"b\"\"\nc\"\n\
                  1403715273262142977,NA,caf\xe9\n\
                  1403715273272142979,2,\n";
    let (rows, info) = read(table).unwrap();

    assert_eq!(info.columns, ["x"]);
    assert_eq!(info.labels, ["note"]);

    let first_nanos = 1_403_715_273_262_142_977;
    let nanos: Vec<i64> = rows.iter().map(|row| row.time.as_nanos()).collect();
    assert_eq!(nanos, [first_nanos, first_nanos, first_nanos + 10_000_002]);

    let notes: Vec<&str> = rows.iter().map(|row| row.labels[0].as_str()).collect();
    assert_eq!(notes, ["a, \"b\"\nc", "café", ""]);
    assert!(rows[0].values[0].is_nan());
    assert!(rows[1].values[0].is_nan());
}

#[test]
fn an_unclear_unit_names_the_setting_that_settles_it() {
    let small_integers = ["0", "10", "20"];
    // In milliseconds these are dates, but nearly three hours apart.
    let far_apart = ["1500000000000", "1500010000000", "1500020000000"];

    for times in [small_integers, far_apart] {
        let error = assert_refused(with_times("time", times), "the unit of time");
        assert_eq!(error.settings()[0], Setting::TimeUnit);
    }
}

#[test]
fn an_unclear_time_column_names_the_setting_that_settles_it() {
    let timecodes = ["01:00:00:00", "01:00:00:01", "01:00:00:02"];
    let two_times = with_times("host_time,device_time", ["0.1,0.1", "0.2,0.2", "0.3,0.3"]);

    let errors = [
        assert_refused(with_times("frame", ["0", "1", "2"]), "no column is named"),
        assert_refused(with_times("time", timecodes), "in no form that is read"),
        assert_refused(two_times, "both host_time and device_time"),
    ];
    for error in errors {
        assert_eq!(error.settings(), [Setting::TimeColumn, Setting::InputRate]);
    }
}

#[test]
fn a_table_that_could_be_misread_is_refused() {
    assert_refused(with_times("time (min)", ["0.1", "0.2", "0.3"]), "is in min");
    assert_refused(with_times("time", ["1.40372E+18"; 3]), "lost their digits");
    assert_refused(
        "time_ms\tx\n1\t1,234\n2\t2,345\n",
        "may mark decimals or thousands",
    );
    assert_refused("time,x\n", "no row");
}

#[test]
fn a_bad_time_is_named_with_its_line() {
    assert_refused(
        with_times("time", ["0.1", "0.3", "0.2"]),
        "t.csv:4: time runs backwards",
    );
    assert_refused(
        with_times("time", ["0.1", "", "0.3"]),
        "t.csv:3: \"\" in time is not a time",
    );
    assert_refused(
        with_times("time_ms", ["1", "--5", "9"]),
        "t.csv:3: \"--5\" in time_ms is not a time",
    );

    // These first rows must not pass for a comment and for a row of units.
    assert_refused(
        with_times("time", ["#DIV/0!", "0.2", "0.3"]),
        "t.csv:2: \"#DIV/0!\" in time is not a time",
    );
    assert_refused(
        "time,name\nsoon,a\n0.2,b\n0.3,c\n",
        "t.csv:2: \"soon\" in time is not a time",
    );
}

#[test]
fn a_bad_row_is_named_with_its_line() {
    assert_refused(
        clean().replace("1.5", "1.5x"),
        "t.csv:2: \"1.5x\" in x is not a number",
    );
    assert_refused(
        clean().replace(",7\n", "\n"),
        "t.csv:4: this row has 2 cells",
    );

    let error = assert_refused("{\"t\":0.5}\n{\"t\":0.6\n", "not a whole JSON object");
    assert_eq!(error.line(), Some(2));
    assert!(error.source().unwrap().is::<serde_json::Error>());
}

#[test]
fn pythons_bare_nan_is_read_and_the_word_in_a_string_is_left_alone() {
    let (rows, _) = read(r#"{"t":0.5,"x":NaN,"y":-Infinity,"note":"a \" NaN"}"#).unwrap();

    assert!(rows[0].values[0].is_nan());
    assert_eq!(rows[0].values[1], f64::NEG_INFINITY);
    assert_eq!(rows[0].labels, ["a \" NaN"]);
}

#[test]
fn options_settle_the_column_and_the_unit() {
    let options = TableFile {
        time_column: Some("FRAME".into()),
        time_unit: Some(TimeUnit::Millis),
        ..TableFile::default()
    };
    let (rows, _) = read_with(with_times("frame (x)", ["0", "10", "20"]), options).unwrap();

    assert_eq!(rows[2].time, Time::from_millis(20));
}

#[test]
fn a_column_that_is_empty_at_first_is_what_its_first_cell_shows() {
    // Both are far past the lines that the layout is judged by.
    const EVENT_ROW: usize = 900;
    const NUMBER_ROW: usize = 950;

    let mut table = "time_ms,event,x,never\n".to_owned();
    for row in 0..1000 {
        let event = if row == EVENT_ROW { "start" } else { "" };
        let number = if row == NUMBER_ROW { "2.5" } else { "" };
        table.push_str(&format!("{row},{event},{number},\n"));
    }
    let (rows, info) = read(table).unwrap();

    assert_eq!(info.labels, ["event"]);
    assert_eq!(info.columns, ["x", "never"]);
    assert_eq!(rows[EVENT_ROW].labels, ["start"]);
    assert_eq!(rows[NUMBER_ROW].values[0], 2.5);

    // The cells that were looked up ahead do not show in the first row.
    assert_eq!(rows[0].labels, [""]);
    assert!(rows[0].values[0].is_nan());
}

#[test]
fn a_row_whose_label_begins_like_a_comment_is_kept() {
    let labels = |table: &str| {
        let (rows, _) = read(table).unwrap();
        Vec::from_iter(rows.into_iter().map(|row| row.labels.concat()))
    };
    let mixed = "label,time,v\n#1,0.0,1\nrun,0.1,2\n# a note, a pause, 3\n%RH,0.2,3\n";
    assert_eq!(labels(mixed), ["#1", "run", "%RH"]);
    assert_eq!(
        labels("colour,time\n#f00,0.0\n#0f0,0.1\n"),
        ["#f00", "#0f0"]
    );

    // This row was commented out.
    assert_reads_as_clean(clean().replace("-2\n", "-2\n#1700000000.3,9,9\n"));
}

#[test]
fn truths_and_numbers_with_a_unit_are_values() {
    let table = "time,grip,gap,seat,answer\n0,False,1.5 mm,5A,true\n0.1,TRUE,2 mm,3A,maybe\n";
    let (rows, info) = read(table).unwrap();

    assert_eq!(info.labels, ["seat", "answer"]);
    assert_eq!(rows[0].values, [0.0, 1.5]);
    assert_eq!(rows[1].values, [1.0, 2.0]);
}

#[test]
fn a_null_in_place_of_an_array_or_an_object_is_no_column() {
    for nothing in ["null", "NaN", "[]"] {
        // The second count is past the lines that the layout is judged by.
        for count in [1, 500] {
            let mut table = String::new();
            for row in 0..=count {
                let (action, pose) = match row < count {
                    true => (nothing, "null"),
                    false => ("[1,2]", r#"{"x":3}"#),
                };
                let fields = format!(r#""action":{action},"pose":{pose},"grip":4,"never":null"#);
                table.push_str(&format!("{{\"t_ms\":{row},{fields}}}\n"));
            }
            let (rows, info) = read(table).unwrap();

            assert_eq!(
                info.columns,
                ["action[0]", "action[1]", "pose.x", "grip", "never"]
            );
            assert!(rows[0].values[0].is_nan());
            assert_eq!(rows[count].values[..4], [1.0, 2.0, 3.0, 4.0]);
        }
    }
}
