//! One array for each of a model's outputs.

use crate::cameras;
use crate::support::{SYNCVIEW, tools};

#[test]
fn kept_outputs_are_stacked_and_a_mask_maps_back_to_its_frame() {
    let folder = cameras();
    let graph = r#"(float[n,3,8,8] x) => (bool[n,8,8] mask, float[n] present, float[n] spare) {
        grey = ReduceMax<axes=[1], keepdims=0>(x)
        mask = Cast<to=9>(grey)
        present = ReduceMax<axes=[1,2], keepdims=0>(grey)
        spare = Neg(present)
    }"#;
    tools::model(&folder.path("m.onnx"), graph);
    let job = "infer a.mkv b.mkv --model m.onnx --stack -y -o out";
    folder.syncview(job);
    folder.syncview(&format!("{job} --keep mask,present"));

    assert!(!folder.path("out/spare.npy").exists());
    folder.numpy(
        "assert np.allclose(out('present_') * 255, [[10, 50], [11, 51], [12, 52]], atol=0.1)
        assert out('present').all() and not out('failed').any()
        assert list(out('time_ns')) == [0, 40_000_000, 80_000_000]
        about = json.load(open('out/syncview.json'))
        assert about['arrays']['mask.npy']['inputs'] == [0, 1]
        assert about['arrays']['present_.npy']['output'] == 'present'
        left, top, width, height = about['inputs'][1]['frame_rect']
        assert out('mask')[..., top : top + height, left : left + width].all()
        assert out('mask').sum() == 3 * 2 * width * height",
    );
    let line = &folder.lines("out/sets.jsonl")[2];
    assert_eq!(line["results"]["mask"]["file"], "mask.npy");
}

#[test]
fn a_set_that_fails_keeps_its_row() {
    let folder = cameras();
    // It divides 1 by how far its level is from 11, and looks the whole part of that up.
    let graph = "(uint8[n,3,6,8] x) => (float[n] y) {
        floats = Cast<to=1>(x)
        level = ReduceMax<axes=[1,2,3], keepdims=0>(floats)
        bad = Constant<value=float {11.001}>()
        distance = Sub(bad, level)
        inverse = Reciprocal(distance)
        place = Cast<to=7>(inverse)
        table = Constant<value=float[2] {5, 5}>()
        y = Gather(table, place)
    }";
    tools::model(&folder.path("m.onnx"), graph);

    let mut infer = folder.command(SYNCVIEW, "infer a.mkv --model m.onnx --stack -o out");
    assert_eq!(infer.output().unwrap().status.code(), Some(3));
    folder.numpy(
        "assert np.array_equal(out('y'), [[5], [np.nan], [5]], equal_nan=True)
        assert list(out('failed')) == [False, True, False]",
    );
}

#[test]
fn an_output_whose_shape_changes_is_refused() {
    let folder = cameras();
    let graph = "(uint8[1,3,2,2] x) => (int64[4,k] y) { y = NonZero(x) }";
    tools::model(&folder.path("m.onnx"), graph);

    let words = "infer a.mkv --offset 0=1f --model m.onnx --stack -o out";
    let output = folder.command(SYNCVIEW, words).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(
        message.contains("cannot be stacked") && message.contains("--keep"),
        "{message}"
    );
    assert!(!folder.path("out").exists());
}
