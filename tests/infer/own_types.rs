//! Models whose inputs for pictures have sizes and types of their own.

use serde_json::json;

use crate::support::Folder;
use crate::{cameras, results};

/// The cameras, and `far.mkv`, a depth camera that sees everything at 40000.
fn with_depth() -> Folder {
    let folder = cameras();
    folder.write("values", 40_000_u16.to_le_bytes().repeat(16 * 12));
    folder.ffmpeg("-f rawvideo -pix_fmt gray16le -s 16x12 -i values -c:v ffv1 far.mkv");
    folder
}

#[test]
fn each_input_has_its_own_size_type_and_order() {
    let graph = "(uint8[1,3,6,8] top, int8[1,9,12,3] wrist, float[1,1,h,w] grey)
        => (uint8[1] t, int8[1] w, float[1] g, int64[4] shape) {
        t = ReduceMax<axes=[1,2,3], keepdims=0>(top)
        w = ReduceMax<axes=[1,2,3], keepdims=0>(wrist)
        g = ReduceMax<axes=[1,2,3], keepdims=0>(grey)
        shape = Shape(grey)
    }";
    let sets = results(&cameras(), graph, "a.mkv b.mkv c.mkv --size 2=4x3");

    assert_eq!(sets[1]["t"]["values"], json!([11]));
    assert_eq!(sets[1]["w"]["values"], json!([51 - 128]));
    let grey = sets[1]["g"]["values"][0].as_f64().unwrap();
    assert!((grey * 255.0 - 91.0).abs() < 0.1, "{grey}");
    assert_eq!(sets[1]["shape"]["values"], json!([1, 1, 3, 4]));
}

#[test]
fn depth_goes_to_the_input_of_one_channel_as_its_stored_values() {
    let folder = with_depth();
    for (depth, options, expected) in [
        ("uint16[1,1,3,4]", "", 40_000.0),
        ("float[1,6,8,1]", "", 40_000.0),
        ("float[1,1,3,4]", "--std 0=1000", 40.0),
        (
            "float[1,1,3,4]",
            "--channels 0=gray --mean 0=0",
            40_000.0 / 65_535.0,
        ),
        ("float[1,6,8]", "--bind 0=d", 40_000.0),
    ] {
        let graph = format!(
            "(float[1,3,6,8] x, {depth} d) => (float y) {{
                floats = Cast<to=1>(d)
                y = ReduceMin<keepdims=0>(floats)
            }}"
        );
        let arguments = format!("far.mkv a.mkv --mean 0.1,0.2,0.3 {options}");
        let found = results(&folder, &graph, &arguments)[0]["y"]["values"].as_f64();
        assert!(
            (found.unwrap() / expected - 1.0).abs() < 1e-4,
            "{depth} {options}: {found:?}"
        );
    }
}

#[test]
fn a_table_keeps_an_input_that_looks_like_one_for_grey_pictures() {
    let folder = cameras();
    folder.write("t.csv", "time_s,a,b\n0,1,2\n0.5,3,4\n");
    let graph = "(float[n,3,4,4] x, float[n,1,1,2] v) => (float[n,1,1,2] y) { y = Identity(v) }";

    let sets = results(&folder, graph, "a.mkv b.mkv t.csv");
    assert_eq!(
        sets[0]["y"]["values"],
        json!([[[[1.0, 2.0]]], [[[1.0, 2.0]]]])
    );
}

#[test]
fn only_the_cameras_that_are_bound_are_fed() {
    let graph = "(uint8[n,3,3,4] x) => (uint8[n] y) { y = ReduceMax<axes=[1,2,3], keepdims=0>(x) }";
    for (bindings, levels) in [("1=x", json!([50])), ("2=x --bind 0=x", json!([10, 90]))] {
        let sets = results(
            &cameras(),
            graph,
            &format!("a.mkv b.mkv c.mkv --bind {bindings}"),
        );
        assert_eq!(sets[0]["y"]["values"], levels);
    }
}
