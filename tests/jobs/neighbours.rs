//! What an output does to the files around it.

use crate::support::{Folder, H264, tools};
use crate::{COPIES, FAILED, assert_same, run};

const FRAME_COUNT: u32 = 10;

fn inputs() -> Folder {
    let folder = Folder::new();
    folder.clip(0..FRAME_COUNT, "30", &format!("{H264} a.mp4"));
    folder.write("t.csv", "time_s,x\n0,1\n0.1,2\n");
    folder
}

fn file_count(folder: &Folder, inner: &str) -> usize {
    std::fs::read_dir(folder.path(inner)).unwrap().count()
}

#[test]
fn outputs_that_differ_only_in_their_extension_keep_their_own_arrays() {
    let folder = inputs();
    tools::model(&folder.path("m.onnx"), COPIES);
    let infer = "infer a.mp4 --model m.onnx";

    // With -y, each run removes the arrays of an earlier output of its own name.
    folder.syncview(&format!("{infer} -o out.all"));
    folder.syncview(&format!("{infer} --shard 0/2 -y -o out.{{shard}}"));
    folder.syncview(&format!("{infer} --shard 1/2 -y -o out.{{shard}}"));
    folder.syncview("sets a.mp4 -y -o out.csv");

    folder.syncview("merge out.0 out.1 -o merged");
    assert_same(&folder, "merged", "out.all", "merged");
    // There is an array for each set, and their description.
    let expected = FRAME_COUNT as usize + 1;
    assert_eq!(file_count(&folder, "merged.arrays"), expected);
}

#[test]
fn replacing_tensors_leaves_none_of_the_old_ones() {
    let folder = inputs();
    // This writes video.npy and input1.npy, neither of which the table alone has.
    folder.syncview("tensors a.mp4 t.csv --size 8x8 -o old");
    folder.write("old/input_mine.npy", "mine");

    folder.syncview("tensors t.csv -y -o old");
    folder.syncview("tensors t.csv -y -o new");

    assert_eq!(folder.text("old/input_mine.npy"), "mine");
    std::fs::remove_file(folder.path("old/input_mine.npy")).unwrap();
    assert_same(&folder, "old", "new", "replaced");
}

#[test]
fn a_failed_run_removes_only_the_folders_that_it_made() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("empty")).unwrap();
    for output in ["empty", "empty/new/deeper"] {
        run(&folder, &format!("tensors none.mp4 -o {output}")).assert(FAILED, "none.mp4");
        assert_eq!(file_count(&folder, "empty"), 0);
    }
}

#[test]
fn a_link_to_a_file_that_is_not_there_yet_is_followed() {
    let folder = inputs();
    std::fs::create_dir(folder.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink("elsewhere/sets", folder.path("link")).unwrap();

    folder.syncview("sets a.mp4 -o link");
    assert_eq!(folder.text("elsewhere/sets"), folder.syncview("sets a.mp4"));
}
