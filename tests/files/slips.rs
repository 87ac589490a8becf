//! Slips that are made in real footage, and the pairings that `compare --by` chooses.

use serde_json::{Value, json};

use crate::support::{Folder, H264, SYNCVIEW, tools};

const FRAMES: u64 = 60;
/// Stamps the frames anew, without gaps.
const CLOSE_UP: &str = "setpts=N/25/TB";

/// A folder whose `ref.mkv` is a street with two cuts, at 25 frames a second.
fn street() -> Folder {
    let folder = Folder::new();
    std::fs::copy(tools::footage("bikes.mp4"), folder.path("bikes.mp4")).unwrap();
    let excerpt = format!("trim=start_frame=20:end_frame={},{CLOSE_UP}", 20 + FRAMES);
    folder.ffmpeg(&format!(
        "-i bikes.mp4 -vf {excerpt},scale=160:68 -c:v ffv1 ref.mkv"
    ));
    folder
}

/// Encodes the reference after some filters, with the stamps that those give.
fn encode(folder: &Folder, filters: &str, name: &str) {
    folder.ffmpeg(&format!(
        "-i ref.mkv -vf {filters} -fps_mode passthrough -enc_time_base 1:600 {H264} -crf 35 {name}"
    ));
}

/// A filter that shows these frames of the reference, and no more than that has.
fn showing(frames: &[u64]) -> String {
    let mut order: Vec<String> = frames.iter().map(u64::to_string).collect();
    order.resize(FRAMES as usize, "-1".to_owned());
    format!("shuffleframes={},{CLOSE_UP}", order.join("|"))
}

fn slip(kind: &str, reference_frame: u64, frames: u64) -> Value {
    json!({"kind": kind, "reference_frame": reference_frame, "frames": frames})
}

/// What `compare` says of one input.
struct Outcome {
    slips: Value,
    /// The reference's frame in each pair, and the input's.
    pairs: Vec<(u64, u64)>,
}

fn compare_all(folder: &Folder, words: &str) -> Vec<Outcome> {
    let report = folder.json(&format!("compare {words} --json --csv pairs.csv -y"));
    let csv = folder.text("pairs.csv");
    let numbers = |line: &str| -> Vec<u64> {
        let cells = line.split(',').skip(2).take(3);
        cells.map(|cell| cell.parse().unwrap()).collect()
    };
    let rows: Vec<_> = csv.lines().skip(1).map(numbers).collect();
    let outcome = |(input, scores): (u64, &Value)| {
        let own_rows = rows.iter().filter(|row| row[0] == input);
        Outcome {
            slips: scores["slips"].clone(),
            pairs: own_rows.map(|row| (row[1], row[2])).collect(),
        }
    };
    let inputs = report[0]["inputs"].as_array().unwrap();
    (1..).zip(inputs).map(outcome).collect()
}

fn compare(folder: &Folder, words: &str) -> Outcome {
    compare_all(folder, words).remove(0)
}

/// The pairs of an input that shows these frames.
fn pairs_of(frames: impl IntoIterator<Item = u64>) -> Vec<(u64, u64)> {
    frames.into_iter().zip(0..).collect()
}

#[test]
fn drops_and_repeats_are_found_and_followed_in_a_scaled_encode() {
    let folder = street();
    // After the first drop, frame 20 freezes in place of the next five.
    let stretches: [Vec<u64>; 6] = [
        (0..15).collect(),
        (16..21).collect(),
        vec![20; 5],
        (26..32).collect(),
        (31..36).collect(),
        (39..FRAMES).collect(),
    ];
    let frames: Vec<u64> = stretches.concat();
    encode(&folder, &(showing(&frames) + ",scale=128:54"), "a.mp4");
    let expected = json!([
        slip("dropped", 15, 1),
        slip("repeated", 20, 5),
        slip("dropped", 21, 5),
        slip("repeated", 31, 1),
        slip("dropped", 36, 3),
    ]);

    let by_time = compare(&folder, "ref.mkv a.mp4");
    assert_eq!(by_time.slips, expected);
    let by_content = compare(&folder, "ref.mkv a.mp4 --by content");
    assert_eq!(by_content.slips, expected);
    assert_eq!(by_content.pairs, pairs_of(frames));
}

#[test]
fn a_drop_that_leaves_the_stamps_is_told_in_words() {
    let folder = street();
    encode(&folder, "select=n-20", "a.mp4");
    let output = folder.run(SYNCVIEW, "compare ref.mkv a.mp4");
    let [report, log] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let phrase = "drops 1 frame at the reference's frame 20";
    assert!(
        report.contains(&format!("slip at 00:00.800: {phrase}")),
        "{report}"
    );
    assert!(log.contains(&format!("{phrase}; --by content")), "{log}");
}

#[test]
fn shifts_are_found_both_ways_unless_an_offset_makes_them_good() {
    let folder = street();
    encode(
        &folder,
        &format!("trim=start_frame=17,{CLOSE_UP}"),
        "early.mp4",
    );
    // This one begins with footage that the reference lacks.
    folder.ffmpeg(&format!(
        "-i bikes.mp4 -vf trim=end_frame=60,scale=160:68 {H264} -crf 35 late.mp4"
    ));

    let both = compare_all(&folder, "ref.mkv early.mp4 late.mp4 --by content");
    assert_eq!(both[0].slips, json!([slip("shifted", 0, 17)]));
    assert_eq!(both[0].pairs, pairs_of(17..FRAMES));
    assert_eq!(both[1].slips, json!([slip("shifted", 0, 20)]));
    assert_eq!(both[1].pairs, (0..40).zip(20..).collect::<Vec<_>>());

    let offset = compare(&folder, "ref.mkv early.mp4 --offset 1=17f --by frame");
    assert_eq!(offset.slips, json!([]));
    assert_eq!(offset.pairs, pairs_of(17..FRAMES));
}

#[test]
fn the_same_frames_at_another_rate_are_one_slip() {
    let folder = street();
    encode(&folder, "settb=1/600,setpts=N/30/TB", "a.mp4");
    let by_time = compare(&folder, "ref.mkv a.mp4");
    assert_eq!(by_time.slips.as_array().unwrap().len(), 1);
    assert_eq!(by_time.slips[0]["kind"], "rate");

    for by in ["frame", "content"] {
        let part = format!("ref.mkv a.mp4 --by {by} --start 1.6 --duration 10f");
        let expected: Vec<_> = (40..50).zip(40..).collect();
        assert_eq!(compare(&folder, &part).pairs, expected, "{by}");
    }
}

#[test]
fn a_converted_rate_is_one_slip() {
    let folder = street();
    let conversions = [("25/2", "mod(n+1\\,2)", 2), ("20", "mod(n+3\\,5)", 5)];
    for (rate, selection, period) in conversions {
        let filters = format!("select={selection},settb=1/600,setpts=N/({rate})/TB");
        encode(&folder, &filters, "a.mp4");
        let outcome = compare(&folder, "ref.mkv a.mp4 --by content");
        assert_eq!(
            outcome.slips.as_array().unwrap().len(),
            1,
            "{}",
            outcome.slips
        );
        assert_eq!(outcome.slips[0]["kind"], "rate");
        let kept = (0..FRAMES).filter(|frame| frame % period != period / 2);
        assert_eq!(outcome.pairs, pairs_of(kept), "{rate}");
    }
}

#[test]
fn stillness_fades_and_the_references_own_repeats_are_no_slips() {
    let folder = street();
    let on_twos = (0..20).map(|frame| frame / 2 * 2);
    let frames: Vec<u64> = on_twos.chain([20; 15]).chain(35..FRAMES).collect();
    let filters = showing(&frames) + ",fade=in:0:8,fade=out:45:10";
    folder.ffmpeg(&format!("-i ref.mkv -vf {filters} -c:v ffv1 calm.mkv"));
    std::fs::rename(folder.path("calm.mkv"), folder.path("ref.mkv")).unwrap();
    encode(&folder, "null", "clean.mp4");
    encode(&folder, &format!("select=n-28,{CLOSE_UP}"), "dropped.mp4");

    let outcomes = compare_all(&folder, "ref.mkv clean.mp4 dropped.mp4");
    assert_eq!(outcomes[0].slips, json!([]));
    // Any frame of the still scene may be the one that is missing.
    assert_eq!(outcomes[1].slips, json!([slip("dropped", 20, 1)]));
}

#[test]
fn a_letterboxed_encode_is_followed_between_its_bars() {
    let folder = street();
    encode(
        &folder,
        &format!("select=n-20,{CLOSE_UP},pad=160:120:0:26"),
        "a.mp4",
    );
    let outcome = compare(&folder, "ref.mkv a.mp4 --duration 30f");
    assert_eq!(outcome.slips, json!([slip("dropped", 20, 1)]));
}

#[test]
fn a_pipe_is_paired_by_frame_but_not_by_content() {
    let folder = street();
    encode(&folder, &format!("select=n-20,{CLOSE_UP}"), "a.mkv");
    let through_pipe = |by: &str| {
        let script = format!("cat a.mkv | {SYNCVIEW} compare ref.mkv - --json --by {by}");
        folder.command("sh", "-c").arg(script).output().unwrap()
    };
    let report: Value = serde_json::from_slice(&through_pipe("frame").stdout).unwrap();
    assert_eq!(report["inputs"][0]["frames"], FRAMES - 1);
    assert_eq!(
        report["inputs"][0]["slips"],
        json!([slip("dropped", 20, 1)])
    );

    let refusal = String::from_utf8(through_pipe("content").stderr).unwrap();
    assert!(refusal.contains("save it to a file"), "{refusal}");
    let refusal = folder.failure("compare ref.mkv a.mkv --by frame --fps 5", 2);
    assert!(refusal.contains("pair by time"), "{refusal}");
}
