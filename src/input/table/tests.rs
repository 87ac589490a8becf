//! One small table, saved in many ways.

use super::*;
use crate::{Result, Time};

const EPOCH: i64 = 1_700_000_000_000_000_000;
const CLEAN: &str = "time,x,y\n1700000000.25,1.5,-2\n1700000000.5,2.5,0.125\n1700000000.75,3.5,7\n";

fn read(bytes: impl AsRef<[u8]>, file: TableFile) -> Result<(Vec<Row>, TableInfo)> {
    let folder = tempfile::tempdir().unwrap();
    let file = TableFile {
        path: folder.path().join("t.csv"),
        input: 1,
        ..file
    };
    std::fs::write(&file.path, bytes).unwrap();
    let (mut rows, info) = text::open(&file)?;
    Ok((
        std::iter::from_fn(|| rows.next().transpose()).collect::<Result<_>>()?,
        info,
    ))
}

fn assert_clean(name: &str, bytes: impl AsRef<[u8]>) {
    let (rows, _) =
        read(bytes, TableFile::default()).unwrap_or_else(|error| panic!("{name}: {error}"));
    let got: Vec<_> = rows
        .iter()
        .map(|row| {
            (
                (row.time.as_nanos() - EPOCH) as f64 / 1e9,
                row.values.clone(),
            )
        })
        .collect();
    assert_eq!(
        got,
        [
            (0.25, vec![1.5, -2.0]),
            (0.5, vec![2.5, 0.125]),
            (0.75, vec![3.5, 7.0])
        ],
        "{name}"
    );
}

fn with_times(header: &str, times: [&str; 3]) -> String {
    format!(
        "{header},x,y\n{},1.5,-2\n{},2.5,0.125\n{},3.5,7\n",
        times[0], times[1], times[2]
    )
}

#[test]
fn every_layout_gives_the_clean_files_rows() {
    let body = CLEAN.split_once('\n').unwrap().1;
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let quoted = |text: &str, delimiter: char| -> String {
        text.lines()
            .map(|line| format!("\"{}\"\n", line.replace(delimiter, "\",\"")))
            .collect()
    };
    for (name, text) in [
        ("clean", CLEAN.to_owned()),
        (
            "crlf and a bom",
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        ),
        ("cr", CLEAN.replace('\n', "\r")),
        ("tabs", CLEAN.replace(',', "\t")),
        ("spaces after commas", CLEAN.replace(',', ",  ")),
        (
            "tum",
            format!(
                "# ground truth\n# file: 'a b.bag'\n# timestamp tx ty\n{}",
                body.replace(',', "  ")
            ),
        ),
        (
            "units apart",
            format!("time [s] x [m] y [m]\n{}", body.replace(',', " ")),
        ),
        ("no header", body.to_owned()),
        (
            "no header, decimal commas",
            european.split_once('\n').unwrap().1.to_owned(),
        ),
        ("decimal commas", format!("sep=;\n{european}")),
        ("quoted decimal commas", quoted(&european, ';')),
        ("quoted", quoted(CLEAN, ',')),
        (
            "titles and gaps",
            format!(
                "Run 7, by time,,\nExported,2024-01-01 10:00,\n\n{}\n,,\n",
                CLEAN.replace("-2\n", "-2\n\n# pause\n")
            ),
        ),
        (
            "upper case and a units row",
            format!("TIME,X,Y\ns,m,m\n{body}"),
        ),
        ("trailing delimiters", CLEAN.replace('\n', ",\n")),
        ("header repeated", CLEAN.replace("-2\n", "-2\ntime,x,y\n")),
        ("numbered columns", format!("time,0,1\n{body}")),
        ("accountants' minus", CLEAN.replace("-2", "(2)")),
        ("unicode minus", CLEAN.replace('-', "−")),
        (
            "time last",
            "x,y,Zeit\n1.5,-2,1700000000.25\n2.5,0.125,1700000000.5\n3.5,7,1700000000.75"
                .to_owned(),
        ),
        (
            "json",
            r#"{"time":1700000000.25,"p":{"x":1.5,"v":[-2]}}
                    {"p":{"x":2.5,"v":[0.125]},"time":1700000000.5}
                    {"time":1700000000.75,"p":{"x":3.5,"v":[7]}}"#
                .to_owned(),
        ),
    ] {
        assert_clean(name, text);
    }
    assert_clean(
        "utf-16",
        format!("\u{feff}{CLEAN}")
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect::<Vec<_>>(),
    );
    assert_clean(
        "utf-16 without a mark",
        CLEAN
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
}

#[test]
fn every_spelling_of_time_gives_the_same_nanoseconds() {
    for (header, times) in [
        ("ts", ["1700000000250", "1700000000500", "1700000000750"]),
        (
            "ts",
            ["1700000000250000", "1700000000500000", "1700000000750000"],
        ),
        (
            "#timestamp [ns]",
            [
                "1700000000250000000",
                "1700000000500000000",
                "1700000000750000000",
            ],
        ),
        (
            "t",
            [
                "1.70000000025e+09",
                "1.7000000005E9",
                "1.700000000750000000e+09",
            ],
        ),
        (
            "when",
            [
                "2023-11-14T22:13:20.25Z",
                "2023-11-14 23:13:20.500+01:00",
                "2023-11-14 22:13:20.75",
            ],
        ),
        (
            "sec,nanosec",
            [
                "1700000000,250000000",
                "1700000000,500000000",
                "1700000000,750000000",
            ],
        ),
    ] {
        assert_clean(header, with_times(header, times));
    }
}

#[test]
fn nineteen_digits_are_exact_and_text_and_gaps_are_kept() {
    let text = b"time,x,note\n1403715273262142977,,\"a, \"\"b\"\"\nc\"\n1403715273262142977,NA,caf\xe9\n1403715273272142979,2,\n";
    let (rows, info) = read(text, TableFile::default()).unwrap();
    let times: Vec<_> = rows
        .iter()
        .map(|row| row.time.as_nanos() - 1_403_715_273_262_142_977)
        .collect();
    assert_eq!(
        (times, info.columns, info.labels),
        (
            vec![0, 0, 10_000_002],
            vec!["x".into()],
            vec!["note".into()]
        )
    );
    assert_eq!(
        rows.iter()
            .map(|row| row.labels[0].as_str())
            .collect::<Vec<_>>(),
        ["a, \"b\"\nc", "café", ""]
    );
    assert!(rows[0].values[0].is_nan() && rows[1].values[0].is_nan());
}

#[test]
fn doubts_and_faults_are_named_with_the_line_or_the_option() {
    for (text, expected) in [
        (with_times("time", ["0", "10", "20"]), "--time-unit 1="),
        (
            with_times("time", ["1500000000000", "1500010000000", "1500020000000"]),
            "--time-unit 1=",
        ),
        (with_times("frame", ["0", "1", "2"]), "--time-column 1="),
        (
            with_times(
                "time",
                ["01/02/2024 10:00", "01/02/2024 10:01", "01/02/2024 10:02"],
            ),
            "--time-column 1=",
        ),
        (
            with_times("host_time,device_time", ["0.1,0.1", "0.2,0.2", "0.3,0.3"]),
            "both host_time and device_time",
        ),
        (with_times("time (min)", ["0.1", "0.2", "0.3"]), "is in min"),
        (with_times("time", ["1.40372E+18"; 3]), "lost their digits"),
        (
            with_times("time", ["0.1", "0.3", "0.2"]),
            "t.csv:4: time runs backwards",
        ),
        (
            with_times("time", ["0.1", "", "0.3"]),
            "t.csv:3: \"\" in time is not a time",
        ),
        (
            with_times("time_ms", ["1", "--5", "9"]),
            "t.csv:3: \"--5\" in time_ms is not a time",
        ),
        (
            CLEAN.replace("1.5", "1.5x"),
            "t.csv:2: \"1.5x\" in x is not a number",
        ),
        (CLEAN.replace(",7\n", "\n"), "t.csv:4: this row has 2 cells"),
        (
            "time_ms\tx\n1\t1,234\n2\t2,345\n".to_owned(),
            "may mark decimals or thousands",
        ),
        (
            "{\"t\":0.5}\n{\"t\":0.6\n".to_owned(),
            "t.csv:2: this is not a whole JSON object",
        ),
        ("time,x\n".to_owned(), "no row"),
        (
            with_times("time", ["#DIV/0!", "0.2", "0.3"]),
            "t.csv:2: \"#DIV/0!\" in time is not a time",
        ),
        (
            "time,name\nsoon,a\n0.2,b\n0.3,c\n".to_owned(),
            "t.csv:2: \"soon\" in time is not a time",
        ),
    ] {
        let error = read(&text, TableFile::default())
            .map(|(rows, _)| rows)
            .expect_err(&text)
            .to_string();
        assert!(error.contains(expected), "{text}: {error}");
    }
}

#[test]
fn pythons_bare_nan_is_read_and_the_word_in_a_string_is_left_alone() {
    let (rows, _) = read(
        r#"{"t":0.5,"x":NaN,"y":-Infinity,"note":"a \" NaN"}"#,
        TableFile::default(),
    )
    .unwrap();
    assert!(
        rows[0].values[0].is_nan()
            && rows[0].values[1] == f64::NEG_INFINITY
            && rows[0].labels == ["a \" NaN"]
    );
}

#[test]
fn options_settle_the_column_and_the_unit() {
    let file = TableFile {
        time_column: Some("FRAME".into()),
        time_unit: Some(TimeUnit::Millis),
        ..TableFile::default()
    };
    let (rows, _) = read(with_times("frame (x)", ["0", "10", "20"]), file).unwrap();
    assert_eq!(rows[2].time, Time::from_millis(20));
}

#[test]
fn a_column_that_is_empty_at_first_is_what_its_first_cell_shows() {
    let row = |n: usize| {
        format!(
            "{n},{},{},\n",
            if n == 900 { "start" } else { "" },
            if n == 950 { "2.5" } else { "" }
        )
    };
    let (rows, info) = read(
        "time_ms,event,x,never\n".to_owned() + &(0..1000).map(row).collect::<String>(),
        TableFile::default(),
    )
    .unwrap();
    assert_eq!(
        (info.labels, info.columns),
        (
            vec!["event".to_owned()],
            vec!["x".to_owned(), "never".to_owned()]
        )
    );
    assert_eq!(
        (
            &*rows[0].labels[0],
            &*rows[900].labels[0],
            rows[950].values[0]
        ),
        ("", "start", 2.5)
    );
    assert!(rows[0].values[0].is_nan());
}
