//! The window with frames on a CUDA device, and with a GPU that is really lost.

use crate::desktop::Viewer;
use crate::driver::{THROUGH_HOST, Traffic, as_adapter};
use crate::support::{Folder, counter, tools};
use crate::two_clips;

#[test]
fn frames_from_nvdec_reach_the_window_without_crossing_the_bus() {
    let folder = Folder::new();
    folder.clip(0..100, "25", "-pix_fmt yuv420p a.y4m");
    folder.nvdec_clip("a.y4m", "a.mp4");
    let log = folder.path("log");
    let environment = [
        ("LD_LIBRARY_PATH", tools::stand_in().to_str().unwrap()),
        ("CUDA_VISIBLE_DEVICES", "0,1"),
        ("STAND_IN_LOG", log.to_str().unwrap()),
        ("STAND_IN_UUID", &as_adapter(1)),
    ];
    // There is one input, since the score of a paused pair is worked out on the host.
    let options = "--hwaccel cuda --device 1 --backend gpu";
    let viewer = Viewer::open_with_environment(&folder, "a.mp4", options, &environment);
    viewer.rewind();
    viewer.press("period period");
    viewer.wait_for_frames(&[2]);
    viewer.quit();

    let mut lines: Vec<String> = folder.text("log").lines().map(String::from).collect();
    assert!(lines.iter().any(|line| line == "decode 1"));
    // Single bytes are read for the pixel under the pointer.
    lines.retain(|line| line != "cost: read 1");
    assert_eq!(Traffic::in_log(&lines), Traffic::default());
    assert!(!folder.text("stderr").contains(THROUGH_HOST));
}

/// Checks that the window goes on if its device is lost at any of these calls of one of Vulkan's
/// functions.
fn assert_window_recovers(function: &str, calls: impl IntoIterator<Item = u32>) {
    let folder = two_clips();
    counter::build(&folder);
    for call in calls {
        let loss = format!("{function} {call}");
        let variables = counter::variables(&folder);
        let mut environment = vec![("COUNTER_LOSS", loss.as_str())];
        environment.extend(
            variables
                .iter()
                .map(|(name, value)| (*name, value.as_str())),
        );

        let viewer =
            Viewer::open_with_environment(&folder, "a.mp4 b.mkv", "--backend gpu", &environment);
        viewer.wait_for_message("the display is being rebuilt");
        viewer.rewind();
        viewer.wait_for_frames(&[0, 1000]);
        viewer.quit();
        let stderr = folder.text("stderr");
        assert!(!stderr.contains("panic"), "{loss}: {stderr}");
        assert!(!stderr.contains("install a"), "{loss}: {stderr}");
    }
}

#[test]
fn the_window_recovers_from_a_loss_in_either_of_a_frames_submissions() {
    assert_window_recovers("vkQueueSubmit", 5..=7);
}

mod slow {
    use super::*;

    #[test]
    fn the_window_recovers_from_a_loss_at_any_call_of_a_frame() {
        assert_window_recovers("vkGetSemaphoreCounterValue", 10..=22);
        assert_window_recovers("vkWaitSemaphores", 2..=4);
    }
}
