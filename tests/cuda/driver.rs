//! Running a test on the stand-in driver, and reading its log.
//!
//! The plugin's tests use this file too, so it uses no other but `tools`.

use std::process::Command;

use ash::vk;
use syncview::render::{self, wgpu};

use super::tools;

/// The bytes that tell the kernel about one camera.
pub const DESCRIPTION_BYTES: usize = 296;

/// What the product says, once, when it has to copy.
pub const THROUGH_HOST: &str = "through host memory";

/// Runs `body` in a process that has the stand-in driver, with these variables set for that.
///
/// A driver is chosen when a process starts. So this runs the present test again, as a child.
pub fn with_driver(variables: &[(&str, &str)], body: impl FnOnce()) {
    let is_the_child = std::env::var_os("STAND_IN_LOG").is_some();
    if is_the_child {
        return body();
    }
    let folder = tempfile::tempdir().unwrap();
    let log_path = folder.path().join("log");
    // The test runner names each test's thread after it.
    let test_name = std::thread::current().name().unwrap().to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", &test_name]);
    child.envs(variables.iter().copied());
    // GStreamer lists its CUDA elements only if it finds a driver, and remembers what it found.
    child.env("GST_REGISTRY", folder.path().join("registry"));
    tools::with_stand_in(&mut child, &log_path);

    let output = child.output().unwrap();
    let report = [output.stdout, output.stderr].concat();
    let report = String::from_utf8_lossy(&report);
    assert!(output.status.success(), "{report}");
    assert!(report.contains("1 passed"), "{report}");
    let log = std::fs::read_to_string(log_path).unwrap();
    assert!(!log.contains("no context"), "{log}");
}

/// The lines that the driver has logged since the last call.
pub fn driver_log() -> Vec<String> {
    let path = std::env::var_os("STAND_IN_LOG").unwrap();
    let log = std::fs::read_to_string(&path).unwrap();
    std::fs::write(path, "").unwrap();
    assert!(!log.contains("no context"), "{log}");
    log.lines().map(String::from).collect()
}

/// The value of `STAND_IN_UUID` that makes a card the same as the software adapter.
pub fn as_adapter(card: usize) -> String {
    let adapters = render::instance().enumerate_adapters(wgpu::Backends::VULKAN);
    let is_software = |it: &wgpu::Adapter| it.get_info().device_type == wgpu::DeviceType::Cpu;
    let adapter = pollster::block_on(adapters).into_iter().find(is_software);
    let adapter = adapter.expect("Mesa's software Vulkan is missing; try `make setup`");

    let mut identity = vk::PhysicalDeviceIDProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut identity);
    // SAFETY: the adapter is only asked about, through its own instance.
    unsafe {
        let raw = adapter.as_hal::<wgpu::hal::api::Vulkan>().unwrap();
        let instance = raw.shared_instance().raw_instance();
        instance.get_physical_device_properties2(raw.raw_physical_device(), &mut properties);
    }
    format!("{card}={:032x}", u128::from_be_bytes(identity.device_uuid))
}

/// The bytes that have crossed the bus.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub to_device: usize,
    pub to_host: usize,
}

impl Traffic {
    pub fn in_log(lines: &[String]) -> Self {
        let mut traffic = Self::default();
        for line in lines {
            match line.rsplit_once(' ') {
                Some(("upload" | "pageable", bytes)) => {
                    traffic.to_device += bytes.parse::<usize>().unwrap();
                }
                Some(("cost: read", bytes)) => traffic.to_host += bytes.parse::<usize>().unwrap(),
                _ => {}
            }
        }
        traffic
    }
}

/// Checks that two results differ by no more than rounding.
#[track_caller]
pub fn assert_close(first: &[u8], second: &[u8]) {
    assert_eq!(first.len(), second.len());
    let differences = first.iter().zip(second).map(|(a, b)| a.abs_diff(*b));
    let largest = differences.max().unwrap();
    assert!(largest <= 1, "they differ by {largest}");
}
