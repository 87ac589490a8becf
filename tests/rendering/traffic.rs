//! What the GPU back end asks of Vulkan, as layers under the program see it.

use std::process::Command;

use crate::support::{Folder, H264, HEIGHT, SYNCVIEW, WIDTH, counter, tools};

/// What the shader is told of one layer for one of a canvas's planes.
const UNIFORM_BYTES: u64 = 768;
const PLANES: u64 = 3;
/// One 4:2:0 frame of a clip, which is also one tile of the output.
const FRAME_BYTES: u64 = (WIDTH * HEIGHT * 3 / 2) as u64;
const SCENES_IN_FLIGHT: u64 = 3;

/// The difference between a short run and a long one leaves out what starting and ending cost.
const SHORT_SETS: u64 = 60;
const LONG_SETS: u64 = 240;
const EXTRA_SETS: u64 = LONG_SETS - SHORT_SETS;

/// The totals of what the layer noted in one run.
#[derive(Debug, Default)]
struct Traffic {
    uploaded_bytes: u64,
    read_bytes: u64,
    allocations: u64,
    submissions: u64,
    /// Waits for one submission.
    waits: u64,
    /// Waits for the whole device to be idle.
    stalls: u64,
}

/// The program with the counter underneath, which writes a new file `log`.
pub fn over_counter(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.command(SYNCVIEW, arguments);
    command.envs(counter::variables(folder));
    command
}

/// Draws some sets on the GPU, with the counter underneath.
fn measure(folder: &Folder, inputs: &str, sets: u64) -> Traffic {
    let arguments = format!("{inputs} --duration {sets}f --backend gpu --discard");
    let output = over_counter(folder, &arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let mut traffic = Traffic::default();
    for line in folder.text("log").lines() {
        let (name, amount) = line.split_once(' ').unwrap();
        let total = match name {
            "uploaded" => &mut traffic.uploaded_bytes,
            "read" => &mut traffic.read_bytes,
            "allocations" => &mut traffic.allocations,
            "submissions" => &mut traffic.submissions,
            "waits" => &mut traffic.waits,
            "stalls" => &mut traffic.stalls,
            _ => panic!("the counter wrote {line:?}"),
        };
        *total += amount.parse::<u64>().unwrap();
    }
    traffic
}

/// Checks what [`EXTRA_SETS`] more sets cost, in which the inputs have `new_frames` between them.
fn check_traffic(folder: &Folder, inputs: &str, new_frames: u64) {
    let tiles = inputs.split_whitespace().count() as u64;
    let short = measure(folder, inputs, SHORT_SETS);
    let long = measure(folder, inputs, LONG_SETS);
    let context = format!("{inputs}: {short:?}, then {long:?}");

    // A tile whose frame is held is not drawn again, so the shader is told nothing of it.
    let uniforms = new_frames * PLANES * UNIFORM_BYTES;
    let uploaded = long.uploaded_bytes - short.uploaded_bytes;
    assert_eq!(uploaded, new_frames * FRAME_BYTES + uniforms, "{context}");
    let read = long.read_bytes - short.read_bytes;
    assert_eq!(read, EXTRA_SETS * tiles * FRAME_BYTES, "{context}");

    let submissions = long.submissions - short.submissions;
    assert_eq!(submissions, EXTRA_SETS, "{context}");
    assert!(long.stalls <= short.stalls, "{context}");
    // There is at most one wait a set, and a few to start and end.
    assert!(long.waits <= LONG_SETS + 4, "{context}");

    // How many staging buffers are in use at once depends on timing, up to one for each scene in
    // flight.
    assert!(short.allocations > 0, "{context}");
    let max_allocations = short.allocations + SCENES_IN_FLIGHT;
    assert!(long.allocations <= max_allocations, "{context}");
}

#[test]
fn a_set_uploads_its_new_frames_once_in_one_submission_and_allocates_nothing() {
    let folder = Folder::new();
    counter::build(&folder);
    // Uncompressed frames have no padding between their rows.
    folder.clip(0..240, "30", "-pix_fmt yuv420p fast.y4m");
    folder.clip(0..80, "10", "-pix_fmt yuv420p slow.y4m");

    // The fast clip has a new frame in every set, and the slow one in every third.
    let fast_frames = EXTRA_SETS;
    let slow_frames = EXTRA_SETS / 3;
    check_traffic(&folder, "fast.y4m fast.y4m", 2 * fast_frames);
    let mixed_frames = fast_frames + 2 * slow_frames;
    check_traffic(&folder, "fast.y4m slow.y4m slow.y4m", mixed_frames);
}

#[test]
fn vulkans_validation_finds_no_fault() {
    // The inputs have 8 and 10 bits, an odd size, HDR and alpha.
    let folder = Folder::new();
    let hdr = "-pix_fmt yuv420p10le -color_trc smpte2084 -color_primaries bt2020";
    folder.clip(0..12, "30", &format!("{H264} a.mp4"));
    folder.clip(0..4, "10", &format!("-s 131x75 -c:v ffv1 {hdr} hdr.mkv"));
    folder.clip(0..12, "30", "-c:v png -pix_fmt rgba alpha.mov");

    for options in [
        "--labels -o out.y4m",
        "--layout diff --size 333x111 -o out.png",
        "--layout blend --pair 0,2 -o out.mp4",
    ] {
        let arguments = format!("a.mp4 hdr.mkv alpha.mov --backend gpu {options}");
        let mut command = folder.command(SYNCVIEW, &arguments);
        let output = command.envs(tools::VALIDATION).output().unwrap();
        assert!(output.status.success(), "{output:?}");

        let printed = [output.stdout, output.stderr].concat();
        tools::assert_valid(&String::from_utf8_lossy(&printed));
    }
}
