//! What an output does to the files around it.

use crate::support::{Folder, H264, tools};
use crate::{COPIES, assert_fails, assert_same};

fn inputs() -> Folder {
    let folder = Folder::new();
    folder.clip(0..10, "30", &format!("{H264} a.mp4"));
    folder.write("t.csv", "time_s,x\n0,1\n0.1,2\n");
    tools::model(&folder.path("m.onnx"), COPIES);
    folder
}

#[test]
fn outputs_that_differ_only_in_their_extension_keep_their_own_arrays() {
    let folder = inputs();
    for words in [
        "-o out.all",
        "--shard 0/2 -y -o out.{shard}",
        "--shard 1/2 -y -o out.{shard}",
    ] {
        folder.syncview(&format!("infer a.mp4 --model m.onnx {words}"));
    }
    folder.syncview("sets a.mp4 -y -o out.csv");
    folder.syncview("merge out.0 out.1 -o merged");
    assert_same(&folder, "merged", "out.all", "merged");
    assert_eq!(
        std::fs::read_dir(folder.path("merged.arrays"))
            .unwrap()
            .count(),
        10
    );
}

#[test]
fn replacing_tensors_leaves_none_of_the_old_ones() {
    let folder = inputs();
    folder.syncview("tensors a.mp4 t.csv --size 8x8 -o old");
    folder.write("old/input_mine.npy", "mine");
    for output in ["old", "new"] {
        folder.syncview(&format!("tensors t.csv -y -o {output}"));
    }
    std::fs::remove_file(folder.path("old/input_mine.npy")).unwrap();
    assert_same(&folder, "old", "new", "replaced");
}

#[test]
fn a_failed_run_removes_only_the_folders_that_it_made_and_links_are_followed() {
    let folder = inputs();
    std::fs::create_dir(folder.path("empty")).unwrap();
    for output in ["empty", "empty/new/deeper"] {
        assert_fails(
            &folder,
            &format!("tensors none.mp4 -o {output}"),
            1,
            "none.mp4",
        );
        assert_eq!(std::fs::read_dir(folder.path("empty")).unwrap().count(), 0);
    }
    std::os::unix::fs::symlink("empty/sets", folder.path("link")).unwrap();
    folder.syncview("sets a.mp4 -o link");
    assert_eq!(folder.text("empty/sets"), folder.syncview("sets a.mp4"));
}
