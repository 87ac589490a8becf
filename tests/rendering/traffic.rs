//! What the GPU back end asks of Vulkan, as layers under the program see it.

use std::collections::HashMap;

use crate::support::{Folder, H264, HEIGHT, SYNCVIEW, WIDTH, tools};

const MANIFEST: &str = r#"{"file_format_version": "1.1.0", "layer": {"name": "VK_LAYER_TEST_counter", "type": "GLOBAL",
    "library_path": "./counter.so", "api_version": "1.3.0", "implementation_version": "1", "description": "Counts calls",
    "functions": {"vkGetInstanceProcAddr": "counter_of_instance", "vkGetDeviceProcAddr": "counter_of_device"}}}"#;

/// What the shader is told of one layer for one of a canvas's grids.
const UNIFORM: u64 = 768;

fn count(folder: &Folder, words: &str) -> HashMap<String, u64> {
    folder.write("log", "");
    let mut command = folder.command(SYNCVIEW, &format!("{words} --backend gpu --discard"));
    command
        .env("VK_LAYER_PATH", folder.path(""))
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_TEST_counter");
    let output = command
        .env("COUNTER_LOG", folder.path("log"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let mut counts = HashMap::new();
    for (what, amount) in folder
        .text("log")
        .lines()
        .filter_map(|line| line.split_once(' '))
    {
        *counts.entry(what.to_owned()).or_default() += amount.parse::<u64>().unwrap();
    }
    counts
}

#[test]
fn a_set_uploads_its_new_frames_once_in_one_submission_and_allocates_nothing() {
    let folder = Folder::new();
    folder.write("counter.json", MANIFEST);
    let source = tools::source("tests/rendering/counter.c");
    folder.run(
        "gcc",
        &format!(
            "-Wall -Werror -shared -fPIC -o counter.so {}",
            source.display()
        ),
    );
    // Uncompressed frames have no padding between their rows.
    folder.clip(0..240, "30", "-pix_fmt yuv420p fast.y4m");
    folder.clip(0..80, "10", "-pix_fmt yuv420p slow.y4m");
    let picture = (WIDTH * HEIGHT * 3 / 2) as u64;

    // The inputs, how many there are, and their new frames in 180 sets.
    for (inputs, tiles, frames) in [
        ("fast.y4m fast.y4m", 2, 360),
        ("fast.y4m slow.y4m slow.y4m", 3, 300),
    ] {
        let [short, long] =
            [60, 240].map(|sets| count(&folder, &format!("{inputs} --duration {sets}f")));
        let total =
            |counts: &HashMap<String, u64>, what: &str| counts.get(what).copied().unwrap_or(0);
        let more = |what: &str| total(&long, what).saturating_sub(total(&short, what));
        assert_eq!(
            more("uploaded"),
            frames * picture + 180 * tiles * 2 * UNIFORM,
            "{inputs}"
        );
        assert_eq!(more("read"), 180 * tiles * picture, "{inputs}");
        assert_eq!((more("submissions"), more("stalls")), (180, 0), "{inputs}");
        assert!(total(&long, "waits") <= 240 + 4, "{inputs}: {long:?}");
        // How many staging buffers are in use at once depends on timing, up to one for each scene in flight.
        assert!(
            total(&short, "allocations") > 0 && more("allocations") <= 3,
            "{inputs}: {short:?}, {long:?}"
        );
    }
}

#[test]
fn vulkans_validation_finds_no_fault() {
    let folder = Folder::new();
    folder.clip(0..12, "30", &format!("{H264} a.mp4"));
    folder.clip(
        0..4,
        "10",
        "-s 131x75 -c:v ffv1 -pix_fmt yuv420p10le -color_trc smpte2084 -color_primaries bt2020 hdr.mkv",
    );
    folder.clip(0..12, "30", "-c:v png -pix_fmt rgba alpha.mov");
    for words in [
        "--labels -o out.y4m",
        "--layout diff --size 333x111 -o out.png",
        "--layout blend --pair 0,2 -o out.mp4",
    ] {
        let mut command = folder.command(
            SYNCVIEW,
            &format!("a.mp4 hdr.mkv alpha.mov --backend gpu {words}"),
        );
        let output = command.envs(tools::VALIDATION).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        tools::assert_valid(&String::from_utf8_lossy(
            &[output.stdout, output.stderr].concat(),
        ));
    }
}
