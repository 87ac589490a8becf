//! Models that look across time: clips, masks of their steps, constants and outputs that are fed
//! back.

use serde_json::{Value, json};

use crate::support::{Folder, tools};
use crate::{cameras, results};

fn values(sets: &[Value], output: &str) -> Value {
    sets.iter()
        .map(|set| set[output]["values"].clone())
        .collect()
}

#[test]
fn a_clip_reaches_the_model_in_each_order_of_axes() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=s=32x24:d=0.2 -c:v ffv1 a.mkv -vf negate -c:v ffv1 b.mkv");
    let inputs = "a.mkv b.mkv --steps 0=-2,0,1,1 --steps 1=-1,0,3,0";
    folder.syncview(&format!("tensors {inputs} --size 6x5 -o clips"));

    // Each expression makes the model's input of `x`, which is [sets, cameras, steps, 3, H, W].
    for (shape, expected) in [
        ("n,4,3,5,6", "x"),
        ("1,t,3,5,6", "x"),
        ("4,4,3,5,6", "x"),
        ("n,3,4,5,6", "x.transpose(0, 1, 3, 2, 4, 5)"),
        ("n,3,t,5,6", "x.transpose(0, 1, 3, 2, 4, 5)"),
        ("n,4,5,6,3", "x.transpose(0, 1, 2, 4, 5, 3)"),
        ("n,12,5,6", "x.reshape(-1, 2, 12, 5, 6)"),
        ("4,3,5,6", "x"),
    ] {
        let graph = format!("(float[{shape}] x) => (float[{shape}] y) {{ y = Identity(x) }}");
        tools::model(&folder.path("m.onnx"), &graph);
        folder.syncview(&format!("infer {inputs} --model m.onnx --stack -y -o out"));
        folder.numpy(&format!(
            "x = np.stack([np.load(f'clips/input{{n}}.npy') for n in (0, 1)], 1)
            assert np.array_equal(out('y'), {expected}), '{shape}'"
        ));
    }
}

#[test]
fn a_clip_of_three_steps_is_in_the_order_that_is_asked_for() {
    let graph =
        "(uint8[1,3,3,2,2] x) => (uint8[1,3] y) { y = ReduceMax<axes=[2,3,4], keepdims=0>(x) }";
    for (order, levels) in [("tchw", [10, 11, 12]), ("cthw", [12, 12, 12])] {
        let arguments = format!("a.mkv --steps 0=0..3 --fit stretch --clip-order {order}");
        let sets = results(&cameras(), graph, &arguments);
        assert_eq!(sets[0]["y"]["values"], json!([levels]));
    }
}

#[test]
fn a_table_gives_a_chunk_of_its_future_with_a_mask() {
    let folder = cameras();
    folder.write("action.csv", "time_s,v\n0,1\n0.04,2\n0.08,3\n");
    let graph = "(float[n,3,2,2] x, float[n,2,1] action, bool[n,2] action_is_pad, int64[n] seen)
        => (float[n,2,1] a, bool[n,2] pad, int64[n] s)
        { a = Identity(action) pad = Identity(action_is_pad) s = Identity(seen) }";
    let arguments = "a.mkv action.csv --offset 0=1f --duration 3f --steps 1=0..2 --present 0=seen";

    let sets = results(&folder, graph, arguments);

    let chunks = json!([[[[1.0], [2.0]]], [[[2.0], [3.0]]], [[[3.0], [3.0]]]]);
    assert_eq!(values(&sets, "a"), chunks);
    let padding = json!([[[false, false]], [[false, false]], [[false, true]]]);
    assert_eq!(values(&sets, "pad"), padding);
    assert_eq!(values(&sets, "s"), json!([[0], [1], [1]]));
}

#[test]
fn shards_and_resumed_jobs_have_the_clips_of_a_single_run() {
    let folder = Folder::new();
    folder.levels(0..30, "a.mkv");
    let graph =
        "(uint8[n,t,3,2,2] x) => (uint8[n,t] y) { y = ReduceMax<axes=[2,3,4], keepdims=0>(x) }";
    tools::model(&folder.path("m.onnx"), graph);
    let job = "infer a.mkv --model m.onnx --steps 0=-5,0,4 --stack";

    folder.syncview(&format!("{job} -o out"));
    folder.numpy(
        "assert (out('y')[:, 0] == (np.arange(30)[:, None] + [-5, 0, 4]).clip(0, 29)).all()",
    );
    for shard in 0..3 {
        folder.syncview(&format!("{job} --shard {shard}/3 --resume -o part{shard}"));
    }
    let again = folder.report(&format!("{job} --shard 1/3 --resume -o part1"));
    assert!(again.contains("complete already"), "{again}");
    folder.syncview("merge part0 part1 part2 -o merged");
    folder.run("diff", "-r out merged");
}

#[test]
fn outputs_are_fed_back_to_each_camera_and_may_grow() {
    let folder = cameras();
    for batch in ["n", "1"] {
        let graph = format!(
            "(uint8[{batch},3,2,2] x, int64[{batch},k] past) => (int64[{batch},m] all) {{
                highest = ReduceMax<axes=[2,3], keepdims=0>(x)
                one = ReduceMax<axes=[1]>(highest)
                level = Cast<to=7>(one)
                all = Concat<axis=1>(past, level)
            }}"
        );
        let sets = results(&folder, &graph, "a.mkv b.mkv --feed-back all=past");
        assert_eq!(
            sets[2]["all"]["values"],
            json!([[0, 10, 11, 12], [0, 50, 51, 52]])
        );

        let arguments = "a.mkv b.mkv --feed-back all=past --constant past=[[7],[8]]";
        let sets = results(&folder, &graph, arguments);
        assert_eq!(sets[1]["all"]["values"], json!([[7, 10, 11], [8, 50, 51]]));
    }
}

#[test]
fn constants_take_the_models_type_and_shape() {
    let folder = cameras();
    folder.numpy("np.save('k.npy', np.asfortranarray([[1, 2], [3, 4]], np.float16))");
    let same = json!([[[1, 2], [3, 4]], [[1, 2], [3, 4]]]);
    let own = json!([[[1, 2], [3, 4]], [[5, 6], [7, 8]]]);

    for batch in ["n", "1"] {
        let graph = format!(
            "(float[{batch},3,2,2] x, int32[{batch},2,2] k) => (int32[{batch},2,2] y)
                {{ y = Identity(k) }}"
        );
        for (constant, expected) in [
            ("1,2,3,4", &same),
            ("[[1,2],[3,4]]", &same),
            ("k.npy", &same),
            ("1,2,3,4,5,6,7,8", &own),
            ("9", &json!([[[9, 9], [9, 9]], [[9, 9], [9, 9]]])),
        ] {
            let sets = results(
                &folder,
                &graph,
                &format!("a.mkv b.mkv --constant k={constant}"),
            );
            assert_eq!(&sets[2]["y"]["values"], expected, "{batch}: {constant}");
        }
    }
}

#[test]
fn boxes_are_in_the_frames_pixels_whatever_size_an_rt_detr_is_told() {
    // Its one box is the right half of its picture.
    let graph = "(float[1,3,6,8] images, int64[1,2] orig_target_sizes)
        => (int64[1,1] labels, float[1,1,4] boxes, float[1,1] scores) {
        size = Cast<to=1>(orig_target_sizes)
        twice = Concat<axis=1>(size, size)
        corners = Constant<value=float[1,1,4] {0.5, 0, 1, 1}>()
        boxes = Mul(corners, twice)
        labels = Constant<value=int64[1,1] {0}>()
        scores = Constant<value=float[1,1] {0.9}>()
    }";
    for constant in ["", "--constant orig_target_sizes=640,100"] {
        let sets = results(
            &cameras(),
            graph,
            &format!("a.mkv --results detections {constant}"),
        );
        assert_eq!(
            sets[0]["detections"][0]["box"],
            json!([8.0, 0.0, 16.0, 12.0])
        );
    }
}
