//! The program, the examples and the GPU check.

use std::process::Command;

use crate::support::{Folder, HEIGHT, MEANS, SYNCVIEW, WIDTH, tools};

/// The exit status, stdout and stderr, and the driver's log.
fn run(
    folder: &Folder,
    command: &mut Command,
    variables: &[(&str, &str)],
) -> (i32, String, Vec<String>) {
    folder.write("log", "");
    let output = tools::with_stand_in(command, &folder.path("log"))
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (
        output.status.code().unwrap(),
        text,
        folder.text("log").lines().map(String::from).collect(),
    )
}

fn syncview(
    folder: &Folder,
    words: &str,
    variables: &[(&str, &str)],
) -> (i32, String, Vec<String>) {
    run(folder, &mut folder.command(SYNCVIEW, words), variables)
}

fn gpu_check(folder: &Folder, before: &str, words: &str) -> String {
    let program = tools::example("gpu_check");
    let (status, text, _) = run(
        folder,
        &mut folder.command("env", &format!("{before} {} {words}", program.display())),
        &[],
    );
    assert!(
        status == 0 && text.contains("cuda: passed") && !text.contains("NOT CHECKED"),
        "{text}"
    );
    text
}

#[test]
fn the_kernel_and_the_shaders_agree_with_the_cpu_over_all_formats_and_are_timed() {
    let text = gpu_check(&Folder::new(), "", "--rounds 24 --inputs 1");
    assert!(
        text.contains("1536 pictures") && text.contains("shaders: passed"),
        "{text}"
    );
    assert_eq!(
        (
            text.matches("\n| 1 | ").count(),
            text.contains("A plain copy")
        ),
        (2, true),
        "{text}"
    );
}

#[test]
fn the_kernel_and_its_launch_are_clean_under_valgrind() {
    let valgrind =
        "valgrind --quiet --error-exitcode=9 --leak-check=full --errors-for-leak-kinds=definite";
    gpu_check(
        &Folder::new(),
        valgrind,
        "--only cuda --rounds 6 --inputs none",
    );
}

#[test]
fn tensors_from_cuda_are_those_from_the_cpu() {
    let folder = Folder::new();
    std::fs::copy(tools::source("media/left.mp4"), folder.path("a.mp4")).unwrap();
    let [cuda, cpu] = ["auto", "cpu"].map(|backend| {
        let options = "--offset 1=2f --duration 6f --size 101x75 --dtype u8";
        let (status, text, log) = syncview(
            &folder,
            &format!("tensors a.mp4 a.mp4 {options} --backend {backend} -y -o out"),
            &[],
        );
        assert_eq!(
            (
                status,
                text.contains("back end cuda, on CUDA device 0 (Stand-in A)")
            ),
            (0, backend == "auto"),
            "{text}"
        );
        assert_eq!(
            log.iter().filter(|line| *line == "launch batch").count(),
            if backend == "auto" { 6 } else { 0 }
        );
        folder.read("out/video.npy")
    });
    assert!(
        cuda.len() == cpu.len()
            && cuda
                .iter()
                .zip(&cpu)
                .all(|(cuda, cpu)| cuda.abs_diff(*cpu) <= 1)
    );
}

#[test]
fn a_steady_set_allocates_nothing_and_reads_back_only_its_batch() {
    let folder = Folder::new();
    // Uncompressed frames have no padding between their rows.
    folder.clip(0..40, "25", "-pix_fmt yuv420p a.y4m");
    let [short, long] = [20, 40].map(|sets| {
        let words =
            format!("tensors a.y4m a.y4m --duration {sets}f --size 8x6 --backend cuda --discard");
        let mut counts = std::collections::BTreeMap::<String, usize>::new();
        syncview(&folder, &words, &[])
            .2
            .into_iter()
            .for_each(|line| *counts.entry(line).or_default() += 1);
        counts
    });
    let per_set = long
        .iter()
        .map(|(line, count)| (line.as_str(), (count - short[line]) as f64 / 20.0));
    let per_set: Vec<_> = per_set.filter(|(_, count)| *count != 0.0).collect();
    assert!(short["cost: allocation"] > 0);
    // The host waits for staging memory to be free and for the batch. It sends two frames, and where they go.
    let (batch, frame) = (
        format!("cost: read {}", 2 * 3 * 8 * 6 * 4),
        format!("upload {}", WIDTH * HEIGHT * 3 / 2),
    );
    let waits = [("cost: stall", 1.0), ("cost: wait", 1.0)];
    let work = [("launch batch", 1.0), (&frame, 2.0), ("upload 528", 1.0)];
    assert_eq!(per_set, [&[(&*batch, 1.0)][..], &waits, &work].concat());
}

#[test]
fn only_the_device_asked_for_is_opened_and_only_by_commands_that_need_it() {
    let folder = Folder::new();
    folder.levels(0..4, "a.mkv");
    folder.write("t.csv", "time_s,x\n0,1\n0.5,2\n");
    tools::model(&folder.path("m.onnx"), MEANS);
    let opened = |words: &str, visible: &str| {
        let (status, text, mut log) =
            syncview(&folder, words, &[("CUDA_VISIBLE_DEVICES", visible)]);
        log.dedup();
        assert_eq!(status, 0, "{text}");
        log.into_iter()
            .filter(|line| line == "load" || line.starts_with("open"))
            .collect::<Vec<_>>()
    };
    // This ONNX Runtime cannot use CUDA, so `infer` has no need of it unless it is asked for.
    let plain = [
        "sets a.mkv",
        "probe a.mkv",
        "compare a.mkv a.mkv",
        "a.mkv --discard",
        "tensors t.csv --discard",
    ];
    for words in plain.into_iter().chain([
        "tensors a.mkv --backend cpu --discard",
        "infer a.mkv --model m.onnx --discard",
    ]) {
        assert_eq!(opened(words, "0,1"), [""; 0], "{words}");
    }
    assert_eq!(opened("doctor", "0,1"), ["load"]);
    assert_eq!(
        opened("tensors a.mkv --discard --device 1", "0,1"),
        ["load", "open 1"]
    );
    assert_eq!(opened("tensors a.mkv --discard", "1"), ["load", "open 1"]);
    assert_eq!(
        opened(
            "infer a.mkv --model m.onnx --discard --backend cuda --device 1",
            "1,0"
        ),
        ["load", "open 0"]
    );
    assert_eq!(opened("tensors a.mkv --discard", ""), ["load"]);

    let (status, text, _) = syncview(
        &folder,
        "tensors a.mkv --discard --device 1",
        &[("CUDA_VISIBLE_DEVICES", "1")],
    );
    assert!(
        status == 2
            && text.contains("no CUDA device 1")
            && text.contains("CUDA_VISIBLE_DEVICES=\"1\""),
        "{text}"
    );
}

#[test]
fn with_no_usable_driver_cuda_is_an_error_and_auto_says_that_it_falls_back() {
    let folder = Folder::new();
    folder.levels(0..2, "a.mkv");
    let (status, text, _) = syncview(&folder, "tensors a.mkv --discard", &[("STAND_IN_OLD", "1")]);
    assert!(
        status == 0 && text.contains("update the driver") && text.contains("back end cpu"),
        "{text}"
    );
    for (backend, status, expected) in [
        ("cuda", 1, "syncview: NVIDIA's driver"),
        ("auto", 0, "using the CPU: NVIDIA's driver"),
    ] {
        // A machine that has a real driver is shown no device.
        let mut command = folder.command(
            SYNCVIEW,
            &format!("tensors a.mkv --discard --backend {backend}"),
        );
        let output = command.env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
        assert!(
            output.status.code() == Some(status)
                && String::from_utf8_lossy(&output.stderr).contains(expected),
            "{output:?}"
        );
    }
}

#[test]
fn a_set_whose_launch_fails_is_recorded_and_the_run_goes_on() {
    let folder = Folder::new();
    folder.levels(0..10, "a.mkv");
    tools::model(&folder.path("m.onnx"), MEANS);
    let words = "infer a.mkv --model m.onnx --backend cuda -o out.jsonl";
    let (status, text, _) = syncview(&folder, words, &[("STAND_IN_FAULTS", "3=1,4=2,8=1")]);
    assert!(
        status == 3
            && text.contains("3 sets failed: 3-4, 8")
            && text.contains("provider CPUExecutionProvider"),
        "{text}"
    );
    assert_eq!(
        folder.means("out.jsonl"),
        (0..10)
            .map(|n| (![3, 4, 8].contains(&n)).then_some(n))
            .collect::<Vec<_>>()
    );
}

#[test]
fn the_stereo_example_finds_a_known_shift() {
    let folder = Folder::new();
    let noise = "-f lavfi -i color=gray:s=340x180:d=0.08,noise=alls=90,format=gray";
    folder.ffmpeg(&format!(
        "{noise} -vf crop=320:180:0:0 -c:v ffv1 left.mkv -vf crop=320:180:7:0 -c:v ffv1 right.mkv"
    ));
    let mut command = folder.command(
        tools::example("stereo").to_str().unwrap(),
        "left.mkv right.mkv",
    );
    assert_eq!(
        run(&folder, &mut command, &[]).1,
        "set 0: median disparity 7\nset 1: median disparity 7\n"
    );
}
