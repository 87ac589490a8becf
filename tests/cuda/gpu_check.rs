//! The GPU check. Its bundle takes minutes to build, so these run it as an example.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::driver::as_adapter;
use crate::programs::Run;
use crate::support::{Folder, SYNCVIEW, tools};

/// The counts are small, and the time so long that the machine's speed does not matter.
const QUICKLY: &str = "--rounds 1 --frames 3 --inputs 1 --seconds 9000";
const ON_CLIPS: &str = "--clips clips --model m.onnx --program ./syncview";

/// Runs the check, under the program `wrapper` if that is not empty.
fn check_under(wrapper: &str, folder: &Folder, options: &str, variables: &[(&str, &str)]) -> Run {
    let program = tools::example("gpu_check");
    let words = format!("{wrapper} {} {QUICKLY} {options}", program.display());
    Run::of(folder, &mut folder.command("env", &words), variables)
}

fn check(folder: &Folder, options: &str, variables: &[(&str, &str)]) -> Run {
    check_under("", folder, options, variables)
}

fn folder_with_clip() -> Folder {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("clips")).unwrap();
    folder.ffmpeg("-f lavfi -i testsrc2=s=120x68:r=30:d=0.2 -pix_fmt yuv420p a.y4m");
    folder.nvdec_clip("a.y4m", "clips/a.mp4");
    folder
}

fn write_script(folder: &Folder, name: &str, body: &str) {
    folder.write(name, format!("#!/bin/bash\n{body}"));
    std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// The verdicts of the report's rows about a subject.
fn verdicts<'a>(run: &'a Run, subject: &str) -> Vec<&'a str> {
    let start = format!("| {subject} | ");
    let lines = run.printed.lines();
    let rows = lines.filter_map(|line| line.strip_prefix(&start));
    rows.map(|row| row.split(" |").next().unwrap()).collect()
}

#[test]
fn every_path_is_checked() {
    let folder = folder_with_clip();
    symlink(SYNCVIEW, folder.path("syncview")).unwrap();
    let graph = std::fs::read_to_string(tools::source("examples/gpu_check/model.txt")).unwrap();
    tools::model(&folder.path("m.onnx"), &graph);

    let options = format!("{ON_CLIPS} --inputs none");
    let run = check(&folder, &options, &[("STAND_IN_UUID", &as_adapter(0))]);
    let expected = [
        "| CUDA device 0 (Stand-in A) |",
        "stand-in/libcuda.so |",
        "| libnvcuvid.so.1 |",
        "| The kernel | passed |",
        "| NVDEC to the host, a.mp4 | passed |",
        "| NVDEC to the kernel, a.mp4 | passed |",
        "| NVDEC to a model, a.mp4 | passed |",
        "- 2 SOFTWARE ONLY: The shaders; NVDEC to the shaders, a.mp4\n",
        "- 1 NOT CHECKED: A model on CUDA\n",
        "No check failed",
    ];
    run.expect(0, &expected);
    assert!(!run.printed.contains("COPIED"), "{}", run.printed);
}

#[test]
fn one_wrong_byte_fails_the_check() {
    let folder = folder_with_clip();
    // The batch's last byte is padding, and so 0.
    let spoil = format!(
        r#"{SYNCVIEW} "$@" || exit
        [[ "$*" == *"--hwaccel cuda"* ]] || exit 0
        while [ "$1" != -o ]; do shift; done
        truncate -s -1 "$2/video.npy"
        printf '\2' >>"$2/video.npy""#
    );
    write_script(&folder, "syncview", &spoil);

    let run = check(&folder, &format!("{ON_CLIPS} --only cuda,tensors"), &[]);
    let failure = "- 1 FAILED: NVDEC to the kernel, a.mp4\n";
    run.expect(1, &["| The kernel | passed |", "at most 2.00/255", failure]);
}

#[test]
fn a_path_that_copies_is_named() {
    let folder = folder_with_clip();
    symlink(SYNCVIEW, folder.path("syncview")).unwrap();
    // The Vulkan adapter is not the card, so the two can share no buffer.
    let run = check(
        &folder,
        &format!("{ON_CLIPS} --only export,decoding-speed"),
        &[],
    );
    run.expect(0, &["through host memory"]);
    let export = verdicts(&run, "NVDEC to the shaders, a.mp4");
    assert_eq!(export, ["COPIED", "SOFTWARE ONLY"]);
    let grid = verdicts(&run, "Decoding into a grid, 1 input");
    assert!(matches!(grid[..], ["COPIED", _]), "{}", run.printed);
}

#[test]
fn what_the_machine_lacks_is_named() {
    let folder = Folder::new();
    let nothing = [
        ("CUDA_VISIBLE_DEVICES", ""),
        ("VK_DRIVER_FILES", "absent.json"),
        ("ORT_DYLIB_PATH", "."),
    ];
    let run = check(&folder, "", &nothing);
    let causes = [
        "shows no device",
        "no Vulkan driver",
        "holds no ONNX Runtime",
    ];
    run.expect(1, &causes);
    run.expect(1, &["- 9 NOT CHECKED", "Nothing could be checked"]);
}

#[test]
fn a_driver_without_nvdec_is_named_and_is_no_failure() {
    let folder = Folder::new();
    symlink(
        tools::stand_in().join("libcuda.so"),
        folder.path("libcuda.so"),
    )
    .unwrap();
    // An empty file cannot be loaded, and hides the library of a machine that has one.
    folder.write("libnvcuvid.so.1", "");
    let run = check(&folder, "--only cuda,tensors", &[("LD_LIBRARY_PATH", ".")]);
    let absent = "| NVDEC to the kernel | NOT CHECKED | the driver's libnvcuvid.so.1";
    run.expect(0, &["| The kernel | passed |", absent]);
}

/// The value of `STAND_IN_FAULTS` with which every batch meets a fault.
fn always(fault: &str) -> String {
    let entries: Vec<_> = (0..=255).map(|level| format!("{level}={fault}")).collect();
    entries.join(",")
}

#[test]
fn a_crash_fails_its_part_and_the_rest_are_still_checked() {
    let folder = folder_with_clip();
    symlink(SYNCVIEW, folder.path("syncview")).unwrap();
    let options = format!("{ON_CLIPS} --only cuda,download");
    let run = check(&folder, &options, &[("STAND_IN_FAULTS", &always("crash"))]);
    let after = "| NVDEC to the host, a.mp4 | passed |";
    run.expect(1, &["| The kernel | FAILED |", "signal", after]);
}

#[test]
fn the_kernel_agrees_with_the_cpu_over_all_formats_and_options() {
    let run = check(&Folder::new(), "--only cuda --rounds 24", &[]);
    // Each round has four fills of sixteen cameras.
    run.expect(0, &["| The kernel | passed | 1536 pictures"]);
}

mod slow {
    use super::*;

    // Pictures of 1080p are slow to make with no GPU.
    #[test]
    fn every_target_is_judged() {
        let folder = folder_with_clip();
        let options = "--clips clips --only kernel-speed,shader-speed,decoding-speed";
        let run = check(&folder, options, &[("STAND_IN_UUID", &as_adapter(0))]);
        run.expect(0, &["- 1 NOT CHECKED: PyTorch's preprocessing, 1 input\n"]);
        for work in [
            "The kernel",
            "The shaders",
            "Decoding into a batch",
            "Decoding into a grid",
        ] {
            let found = verdicts(&run, &format!("{work}, 1 input"));
            assert!(
                matches!(found[..], ["met" | "MISSED"]),
                "{work}: {}",
                run.printed
            );
        }
    }

    // Most of its time goes on compiling the shader for each format.
    #[test]
    fn the_shaders_agree_with_the_cpu_over_all_formats_and_canvases() {
        let run = check(&Folder::new(), "--only shaders --rounds 24", &[]);
        // They are right, but that shows nothing of a card.
        run.expect(1, &["| The shaders | SOFTWARE ONLY |", "384 pictures"]);
    }

    #[test]
    fn the_kernel_and_its_launch_are_clean_under_valgrind() {
        let valgrind = "valgrind --quiet --error-exitcode=9 --leak-check=full \
                        --errors-for-leak-kinds=definite";
        let run = check_under(valgrind, &Folder::new(), "--part cuda --rounds 6", &[]);
        run.expect(0, &["| The kernel | passed |"]);
    }

    #[test]
    fn a_part_that_hangs_is_ended() {
        let stall = always("stall");
        let variables = [("STAND_IN_FAULTS", stall.as_str())];
        let run = check(&Folder::new(), "--only cuda --seconds 30", &variables);
        run.expect(1, &["| The kernel | FAILED |", "not finished after"]);
    }
}
