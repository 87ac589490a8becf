//! Files that change between the runs of a job, and keep their names and lengths.

use crate::support::{Folder, tools};
use crate::{COPIES, DONE, FAILED, assert_same, run};

fn inputs() -> Folder {
    let folder = Folder::new();
    folder.levels(0..4, "a.mkv");
    folder
}

/// Changes one byte of a file. Doing so again restores it.
fn flip(folder: &Folder, name: &str, position: impl Fn(usize) -> usize) {
    let mut bytes = folder.read(name);
    let position = position(bytes.len());
    bytes[position] ^= 1;
    folder.write(name, bytes);
}

/// Asserts that what `change` does after a job's first shard keeps that shard from being resumed,
/// and from being merged with the second.
#[track_caller]
fn assert_noticed(folder: &Folder, job: &str, change: impl FnOnce(), expected: &str) {
    folder.syncview(&format!("{job} --shard 0/2 -y -o part0"));
    folder.syncview(&format!("{job} --shard 1/2 -y -o part1"));
    folder.syncview("merge part0 part1 -y -o same");

    change();
    folder.syncview(&format!("{job} --shard 1/2 -y -o part1"));
    run(folder, "merge part0 part1 -o mixed").assert(FAILED, expected);
    run(folder, &format!("{job} --shard 0/2 --resume -o part0")).assert(FAILED, expected);
}

#[test]
fn a_model_with_other_weights_in_a_separate_file_is_another_model() {
    let folder = inputs();
    std::fs::create_dir(folder.path("models")).unwrap();
    let model = folder.path("models/m.onnx");
    let job = "infer a.mkv --model models/m.onnx";

    for place in ["initializer", "constant", "branch"] {
        tools::python("weights.py", &[model.to_str().unwrap(), "2", place]);
        let retrain = || flip(&folder, "models/m.onnx.data", |length| length - 2);
        assert_noticed(&folder, job, retrain, "--model with its weights was ");
    }
    run(&folder, &format!("{job} -y -o models/m.onnx.data")).assert(FAILED, "is also an input");

    std::fs::rename(folder.path("models"), folder.path("moved")).unwrap();
    let moved = "infer a.mkv --model moved/m.onnx --shard 1/2 --resume -o part1";
    run(&folder, moved).assert(DONE, "complete already");
}

#[test]
fn numbered_images_and_listed_files_count_by_what_is_in_them() {
    let folder = inputs();
    folder.ffmpeg("-i a.mkv image%d.bmp");
    let retouch = || flip(&folder, "image3.bmp", |length| length - 1);
    assert_noticed(&folder, "sets image%d.bmp", retouch, "of input 0 was ");

    folder.write("list.ffconcat", "ffconcat version 1.0\nfile 'a.mkv'\n");
    let replace = || folder.levels(4..8, "a.mkv");
    assert_noticed(&folder, "sets list.ffconcat", replace, "of input 0 was ");
}

#[test]
fn a_change_between_the_samples_of_a_large_input_is_noticed() {
    let folder = Folder::new();
    // Ten frames of 2 MB. The first sample ends at 64 KiB, and the second begins after 75.
    folder.ffmpeg("-f lavfi -i color=s=2000x1000:r=10:d=1 -pix_fmt gray large.y4m");
    let retouch = || flip(&folder, "large.y4m", |_| 70_000);
    assert_noticed(&folder, "sets large.y4m", retouch, "all of input 0 was ");
}

#[test]
fn damage_to_an_output_is_noticed_by_resuming_and_merging() {
    let folder = inputs();
    tools::model(&folder.path("m.onnx"), COPIES);
    let in_header: fn(usize) -> usize = |_| 20;
    let at_end: fn(usize) -> usize = |length| length - 2;

    for (job, name, file, position) in [
        ("sets a.mkv", "s", "s1", at_end),
        ("tensors a.mkv", "t", "t1/video.npy", at_end),
        ("tensors a.mkv", "h", "h1/time_ns.npy", in_header),
        (
            "infer a.mkv --model m.onnx",
            "i",
            "i1.arrays/3-1-copy.npy",
            at_end,
        ),
    ] {
        let second = format!("{job} --shard 1/2 -o {name}1");
        let merge = format!("merge {name}0 {name}1 -o {name}-merged");
        folder.syncview(&format!("{job} --shard 0/2 -o {name}0"));
        folder.syncview(&second);

        flip(&folder, file, position);
        run(&folder, &format!("{second} --resume")).assert(FAILED, "changed since");
        run(&folder, &merge).assert(FAILED, "changed since");
        assert!(!folder.path(format!("{name}-merged")).exists());

        // This is the cure that both name.
        folder.syncview(&format!("{second} -y"));
        folder.syncview(&merge);
        folder.syncview(&format!("{job} -o {name}-whole"));
        assert_same(
            &folder,
            &format!("{name}-merged"),
            &format!("{name}-whole"),
            job,
        );
    }
}
