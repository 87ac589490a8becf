//! The Vulkan layer in `counter.c`, which notes calls and can lose the device.

use super::{Folder, tools};

/// Tells Vulkan's loader about the layer in `counter.c`.
const MANIFEST: &str = r#"{
    "file_format_version": "1.1.0",
    "layer": {
        "name": "VK_LAYER_TEST_counter",
        "type": "GLOBAL",
        "library_path": "./counter.so",
        "api_version": "1.3.0",
        "implementation_version": "1",
        "description": "Counts calls",
        "functions": {
            "vkGetInstanceProcAddr": "counter_of_instance",
            "vkGetDeviceProcAddr": "counter_of_device"
        }
    }
}"#;

pub fn build(folder: &Folder) {
    folder.write("counter.json", MANIFEST);
    let source = tools::source("tests/support/counter.c");
    let source = source.display();
    let arguments = format!("-Wall -Werror -shared -fPIC -o counter.so {source}");
    folder.run("gcc", &arguments);
}

/// The variables that put it under a program, where it writes a new file `log`.
pub fn variables(folder: &Folder) -> [(&'static str, String); 3] {
    folder.write("log", "");
    let path = |name: &str| folder.path(name).display().to_string();
    [
        ("VK_LAYER_PATH", path("")),
        ("VK_INSTANCE_LAYERS", "VK_LAYER_TEST_counter".to_owned()),
        ("COUNTER_LOG", path("log")),
    ]
}
