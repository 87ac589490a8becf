//! The program and the examples.

use std::collections::BTreeMap;
use std::process::Command;

use crate::support::{CLOCKWISE, Folder, HEIGHT, MEANS, SYNCVIEW, WIDTH, tools};

/// What came of running a program with the stand-in driver.
pub struct Run {
    status: i32,
    /// Its stdout, and then its stderr.
    pub printed: String,
    /// What it asked of the driver.
    pub driver_log: Vec<String>,
}

impl Run {
    pub fn of(folder: &Folder, command: &mut Command, variables: &[(&str, &str)]) -> Self {
        folder.write("log", "");
        tools::with_stand_in(command, &folder.path("log"));
        let output = command.envs(variables.iter().copied()).output().unwrap();
        let printed = [output.stdout, output.stderr].concat();
        Self {
            status: output.status.code().unwrap(),
            printed: String::from_utf8_lossy(&printed).into_owned(),
            driver_log: folder.text("log").lines().map(String::from).collect(),
        }
    }

    pub fn of_syncview(folder: &Folder, words: &str, variables: &[(&str, &str)]) -> Self {
        Self::of(folder, &mut folder.command(SYNCVIEW, words), variables)
    }

    /// Checks the exit status, and that each of these phrases was printed.
    pub fn expect(&self, status: i32, phrases: &[&str]) {
        let printed = &self.printed;
        assert_eq!(self.status, status, "{printed}");
        for phrase in phrases {
            assert!(printed.contains(phrase), "{phrase} is not in {printed}");
        }
    }

    /// How often each line is in the driver's log.
    pub fn call_counts(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for line in &self.driver_log {
            *counts.entry(line.as_str()).or_default() += 1;
        }
        counts
    }
}

#[test]
fn tensors_from_cuda_are_those_from_the_cpu() {
    let folder = Folder::new();
    std::fs::copy(tools::source("media/left.mp4"), folder.path("a.mp4")).unwrap();
    let job = "tensors a.mp4 a.mp4 --offset 1=2f --duration 6f --size 101x75 --dtype u8";

    let on_cuda = Run::of_syncview(&folder, &format!("{job} --backend cuda -o cuda"), &[]);
    on_cuda.expect(0, &["back end cuda, on CUDA device 0 (Stand-in A)"]);
    assert_eq!(on_cuda.call_counts()["launch batch"], 6);
    let on_cpu = Run::of_syncview(&folder, &format!("{job} --backend cpu -o cpu"), &[]);
    on_cpu.expect(0, &["back end cpu"]);
    assert_eq!(on_cpu.driver_log, [""; 0]);

    let cuda = folder.read("cuda/video.npy");
    let cpu = folder.read("cpu/video.npy");
    assert_eq!(cuda.len(), cpu.len());
    assert!(cuda.iter().zip(&cpu).all(|(a, b)| a.abs_diff(*b) <= 1));
}

#[test]
fn depth_on_cuda_takes_the_very_pixels_that_the_cpu_takes() {
    let folder = Folder::new();
    let values = (0..36 * 24_u16).flat_map(|number| (number * 75).to_le_bytes());
    folder.write("values", Vec::from_iter(values));
    folder.ffmpeg("-f rawvideo -pix_fmt gray16le -s 36x24 -i values -c:v png a.mov");
    folder.orient("a.mov", CLOCKWISE, "turned.mov");

    for options in ["18x12 --fit stretch", "50x50 --fit crop", "21x20"] {
        let [cuda, cpu] = ["cuda", "cpu"].map(|backend| {
            let job = format!("tensors a.mov turned.mov --size {options} --backend {backend}");
            Run::of_syncview(&folder, &format!("{job} -y -o out"), &[]).expect(0, &[]);
            folder.read("out/video.npy")
        });
        assert!(cuda == cpu, "{options}");
    }
}

#[test]
fn every_type_and_channel_on_cuda_is_the_cpus() {
    let folder = Folder::new();
    let source = "-f lavfi -i testsrc2=s=36x24:d=0.08";
    folder.ffmpeg(&format!("{source} -c:v ffv1 colour.mkv"));
    folder.ffmpeg(&format!("{source} -pix_fmt gray12le -c:v ffv1 12.mkv"));
    folder.ffmpeg(&format!("{source} -pix_fmt gray -c:v ffv1 8.mkv"));
    let floats = (0..36 * 24_u16).flat_map(|it| (f32::from(it) / 7.0 - 9.0).to_le_bytes());
    let header = b"Pf\n36 24\n-1.0\n".iter().copied();
    folder.write("float.pfm", Vec::from_iter(header.chain(floats)));

    for (words, tolerance) in [
        ("colour.mkv --channels gray --order nhwc", 1.0 / 255.0),
        ("colour.mkv --dtype i8", 1.0),
        ("colour.mkv --dtype u16", 257.0),
        ("colour.mkv --dtype u8 --mean 0.5 --quantize 0.003,128", 2.0),
        ("12.mkv --dtype u16", 0.0),
        ("12.mkv --channels depth --std 1024", 0.0),
        ("8.mkv --channels depth --dtype u8", 0.0),
        ("float.pfm --channels depth", 0.0),
    ] {
        for backend in ["cuda", "cpu"] {
            let job = format!("tensors {words} --size 21x20 --backend {backend} -y -o {backend}");
            Run::of_syncview(&folder, &job, &[]).expect(0, &[]);
        }
        folder.numpy(&format!(
            "cuda, cpu = (np.load(f'{{it}}/video.npy').astype(float) for it in ['cuda', 'cpu'])
            assert cpu.std() > 0 and abs(cuda - cpu).max() <= {tolerance}, '{words}'"
        ));
    }
}

#[test]
fn a_steady_set_allocates_nothing_and_reads_back_only_its_batch() {
    let folder = Folder::new();
    // Uncompressed frames have no padding between their rows.
    folder.clip(0..40, "25", "-pix_fmt yuv420p a.y4m");
    let job = "tensors a.y4m a.y4m --size 8x6 --backend cuda --discard";
    let short_run = Run::of_syncview(&folder, &format!("{job} --duration 20f"), &[]);
    let long_run = Run::of_syncview(&folder, &format!("{job} --duration 40f"), &[]);

    // What the two runs share is the cost of starting. The rest is that of 20 sets.
    let shared = short_run.call_counts();
    assert!(shared["cost: allocation"] > 0);
    let mut extra = long_run.call_counts();
    extra.retain(|call, count| {
        *count -= shared[call];
        *count > 0
    });

    let batch_read = format!("cost: read {}", 2 * 3 * 8 * 6 * size_of::<f32>());
    let frame_upload = format!("upload {}", WIDTH * HEIGHT * 3 / 2);
    let expected = BTreeMap::from([
        // The host waits for its staging memory to be free, and for the batch.
        ("cost: stall", 20),
        ("cost: wait", 20),
        // It sends two frames, and their descriptions.
        (frame_upload.as_str(), 2 * 20),
        ("upload 592", 20),
        ("launch batch", 20),
        (batch_read.as_str(), 20),
    ]);
    assert_eq!(extra, expected);
}

#[test]
fn only_the_device_asked_for_is_opened_and_only_by_commands_that_need_it() {
    let folder = Folder::new();
    folder.levels(0..4, "a.mkv");
    folder.write("t.csv", "time_s,x\n0,1\n0.5,2\n");
    tools::model(&folder.path("m.onnx"), MEANS);
    let opened = |words: &str, visible: &str| {
        let run = Run::of_syncview(&folder, words, &[("CUDA_VISIBLE_DEVICES", visible)]);
        run.expect(0, &[]);
        let mut log = run.driver_log;
        log.dedup();
        log.retain(|line| line == "load" || line.starts_with("open"));
        log
    };

    for words in [
        "sets a.mkv",
        "probe a.mkv",
        "compare a.mkv a.mkv",
        "a.mkv --discard",
        "tensors t.csv --discard",
        "tensors a.mkv --discard",
        "tensors a.mkv --backend cpu --discard",
        // This ONNX Runtime cannot use CUDA, so `infer` has no need of it unless it is asked for.
        "infer a.mkv --model m.onnx --discard",
    ] {
        assert_eq!(opened(words, "0,1"), [""; 0], "{words}");
    }
    assert_eq!(opened("doctor", "0,1"), ["load"]);

    // The log has the devices' true numbers, and `--device` counts among the visible ones.
    let tensors = "tensors a.mkv --discard --backend cuda";
    let on_second = format!("{tensors} --device 1");
    assert_eq!(opened(&on_second, "0,1"), ["load", "open 1"]);
    assert_eq!(opened(tensors, "1"), ["load", "open 1"]);
    let infer = "infer a.mkv --model m.onnx --discard --backend cuda --device 1";
    assert_eq!(opened(infer, "1,0"), ["load", "open 0"]);

    let past_the_last = Run::of_syncview(&folder, &on_second, &[("CUDA_VISIBLE_DEVICES", "1")]);
    past_the_last.expect(2, &["no CUDA device 1", "CUDA_VISIBLE_DEVICES=\"1\""]);
}

#[test]
fn with_no_usable_driver_cuda_is_an_error_and_auto_says_that_it_falls_back() {
    let folder = Folder::new();
    // Frames in host memory are worth a GPU only if they are HDR.
    folder.clip(0..2, "25", "-c:v ffv1 -color_trc smpte2084 a.mkv");
    let job = "tensors a.mkv --discard";
    let with_old_driver = Run::of_syncview(&folder, job, &[("STAND_IN_OLD", "1")]);
    with_old_driver.expect(0, &["update the driver", "back end cpu"]);

    for (backend, status, expected) in [
        ("cuda", 1, "syncview: NVIDIA's driver"),
        ("auto", 0, "using the CPU: NVIDIA's driver"),
    ] {
        let mut command = folder.command(SYNCVIEW, &format!("{job} --backend {backend}"));
        // A machine that has a real driver is shown no device.
        let output = command.env("CUDA_VISIBLE_DEVICES", "").output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{message}");
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_set_whose_launch_fails_is_recorded_and_the_run_goes_on() {
    let folder = Folder::new();
    folder.levels(0..10, "a.mkv");
    tools::model(&folder.path("m.onnx"), MEANS);
    let words = "infer a.mkv --model m.onnx --backend cuda -o out.jsonl";
    // The launches for these levels fail, with errors that leave the device usable.
    let run = Run::of_syncview(&folder, words, &[("STAND_IN_FAULTS", "3=1,4=2,8=1")]);
    run.expect(
        3,
        &["3 sets failed: 3-4, 8", "provider CPUExecutionProvider"],
    );

    let expected = (0..10).map(|level| match level {
        3 | 4 | 8 => None,
        _ => Some(level),
    });
    assert_eq!(folder.means("out.jsonl"), Vec::from_iter(expected));
}

#[test]
fn the_stereo_example_finds_a_known_shift() {
    let folder = Folder::new();
    // Two cuts of one field of noise, seven pixels apart.
    let noise = "-f lavfi -i color=gray:s=340x180:d=0.08,noise=alls=90,format=gray";
    folder.ffmpeg(&format!(
        "{noise} -vf crop=320:180:0:0 -c:v ffv1 left.mkv -vf crop=320:180:7:0 -c:v ffv1 right.mkv"
    ));
    let example = tools::example("stereo");
    let mut command = folder.command(example.to_str().unwrap(), "left.mkv right.mkv");
    assert_eq!(
        Run::of(&folder, &mut command, &[]).printed,
        "set 0: median disparity 7\nset 1: median disparity 7\n"
    );
}
