//! A device that is really lost, as after a driver's reset. The layer in `counter.c` does that.

use crate::support::{Folder, counter};
use crate::traffic::over_counter;

/// Checks that an export ends in the ordinary error if the device is lost at any of these calls of
/// one of Vulkan's functions.
fn assert_loss_is_an_error(function: &str, calls: impl IntoIterator<Item = u32>) {
    let folder = Folder::new();
    counter::build(&folder);
    folder.clip(0..12, "30", "-pix_fmt yuv420p a.y4m");

    for call in calls {
        let loss = format!("{function} {call}");
        let mut command = over_counter(&folder, "a.y4m a.y4m --backend gpu -o out.y4m");
        let output = command.env("COUNTER_LOSS", &loss).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let context = format!("{loss}: {stderr}");

        assert!(folder.text("log").contains("losses 1"), "{context}");
        assert_eq!(output.status.code(), Some(1), "{context}");
        assert!(!stderr.contains("panic"), "{context}");
        let last_line = stderr.lines().last().unwrap();
        assert!(last_line.starts_with("syncview: the GPU "), "{context}");
        assert!(!folder.path("out.y4m").exists(), "{context}");
    }
}

#[test]
fn a_loss_while_waiting_for_a_scene_is_an_error() {
    assert_loss_is_an_error("vkWaitSemaphores", [1, 7]);
}

#[test]
fn a_loss_while_asking_what_has_finished_is_an_error() {
    assert_loss_is_an_error("vkGetSemaphoreCounterValue", [1, 2, 5]);
}

#[test]
fn a_loss_while_submitting_is_an_error() {
    assert_loss_is_an_error("vkQueueSubmit", [1, 5]);
}

#[test]
fn a_loss_while_allocating_or_mapping_is_an_error() {
    assert_loss_is_an_error("vkAllocateMemory", [1]);
    assert_loss_is_an_error("vkMapMemory", [1]);
    assert_loss_is_an_error("vkAllocateDescriptorSets", [3]);
}

mod slow {
    use super::*;

    #[test]
    fn a_loss_at_any_call_of_the_first_scenes_or_the_last_is_an_error() {
        // wgpu asks what has finished in every poll, submission and wait.
        assert_loss_is_an_error("vkGetSemaphoreCounterValue", 1..=14);
        assert_loss_is_an_error("vkWaitSemaphores", [2, 3, 12]);
        assert_loss_is_an_error("vkQueueSubmit", [2, 3, 4, 12]);
        assert_loss_is_an_error("vkAllocateDescriptorSets", [1, 2, 4]);
        assert_loss_is_an_error("vkCreateShaderModule", [1, 2]);
    }
}
