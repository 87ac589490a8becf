//! Someone who types the manual's commands, and has the cameras, models and screen that those speak
//! of.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, ExitStatus};

use crate::support::rtsp::Camera;
use crate::support::{Folder, MEANS, Running, SYNCVIEW, eventually, tools};

/// A model that gives this shape, whatever it is shown.
fn constant_model(output: &str, shape: &str) -> String {
    let axes = shape.split(',').count();
    format!(
        "(float[1,3,32,32] x) => (float[{shape}] {output}) {{
            s = Constant<value=int64[{axes}] {{{shape}}}>()
            {output} = ConstantOfShape<value=float[1] {{0.75}}>(s)
        }}"
    )
}

pub struct Reader {
    /// The files that the manual takes for granted.
    belongings: Folder,
    door: Camera,
    guarded_door: Camera,
    yard: Camera,
    display: String,
    _x_server: Running,
}

impl Reader {
    pub fn new() -> Self {
        let belongings = Folder::new();
        for (name, graph) in [
            ("net", MEANS.into()),
            ("resnet18", constant_model("logits", "1,1000")),
        ] {
            tools::model(&belongings.path(format!("{name}.onnx")), &graph);
        }
        for (name, inputs) in [
            ("clips", "float[n,3,8,8,8] video"),
            (
                "rgbd",
                "float[1,3,8,8] rgb, float[1,1,4,4] depth, float[1,3,3] intrinsics",
            ),
            (
                "policy",
                "float[1,2,3,8,8] image, float[1,4,3] imu, float[1,8] state",
            ),
        ] {
            let outputs = "(float[1,8] next_state, float[1,8] actions)";
            let nodes = "next_state = Constant<value=float[1,8] {1,2,3,4,5,6,7,8}>()
                actions = Identity(next_state)";
            let graph = format!("({inputs}) => {outputs} {{ {nodes} }}");
            tools::model(&belongings.path(format!("{name}.onnx")), &graph);
        }
        belongings.ffmpeg("-f lavfi -i color=s=8x8:d=1 -pix_fmt gray16le -c:v ffv1 depth.mkv");
        let yolo = constant_model("output0", "1,6,21");
        let metadata = ["task=detect", "names={0: 'cat', 1: 'dog'}"];
        tools::model_with(&belongings.path("yolo11n.onnx"), &yolo, &metadata);
        belongings.write("imagenet.txt", "a class\n".repeat(1000));
        belongings.levels(0..25, "a.mkv");
        belongings.ffmpeg("-i a.mkv a.mp4 b.mp4");
        belongings.clip(0..10, "10", "-f rawvideo frames.gray");
        let paths = ["frames.gray", "run.mcap"].map(|name| belongings.path(name));
        tools::python("bags.py", &paths.each_ref().map(|it| it.to_str().unwrap()));
        for name in ["media", "python"] {
            symlink(tools::source(name), belongings.path(name)).unwrap();
        }
        let (_x_server, display) = belongings.screen();
        Self {
            belongings,
            door: Camera::start(0, ""),
            guarded_door: Camera::start(0, "--password PASSWORD"),
            yard: Camera::start(0, ""),
            display,
            _x_server,
        }
    }

    /// Runs a block in a folder of its own, and returns what it printed.
    pub fn run(&self, block: &str) -> String {
        let folder = Folder::new();
        for name in self.belongings.names() {
            symlink(self.belongings.path(&name), folder.path(&name)).unwrap();
        }
        let stand_ins = include_str!("stand_ins.sh");
        let script = self.with_local_cameras(block);
        folder.write("block.sh", format!("{stand_ins}\n{script}"));

        let mut shell = Running::start(&mut self.shell(&folder));
        let status = self.close_windows_until_it_ends(&mut shell, &folder, block);
        assert!(status.success(), "{block}{}", folder.text("stderr"));
        folder.text("stdout")
    }

    /// Points the manual's addresses at the servers on loopback.
    fn with_local_cameras(&self, block: &str) -> String {
        let address = |camera: &Camera| format!("127.0.0.1:{}/cam", camera.port);
        let script = block
            .replace("@door/stream", &format!("@{}", address(&self.guarded_door)))
            .replace("/door/stream", &format!("/{}", address(&self.door)))
            .replace("/yard/stream", &format!("/{}", address(&self.yard)));
        assert_eq!(
            script.matches("://").count(),
            script.matches("127.0.0.1:").count(),
            "no stand-in for {block}"
        );
        script
    }

    fn shell(&self, folder: &Folder) -> Command {
        let programs = Path::new(SYNCVIEW).parent().unwrap().display();
        let path = std::env::var("PATH").unwrap();
        let mut command = folder.command_with_ray("bash", "-euo pipefail block.sh");
        command
            .env("PATH", format!("{programs}:{path}"))
            .env("DISPLAY", &self.display)
            .env("SYNCVIEW_TRACE", "1")
            .env("ROOT", tools::source(""))
            .env("EXAMPLES", tools::example("stereo").with_file_name(""))
            .env("VENV", tools::venv(""))
            .env("STAND_IN", tools::stand_in())
            .env("STAND_IN_LOG", folder.path("driver.log"))
            .env("PARALLEL_HOME", folder.path(""))
            .stdout(folder.create("stdout"))
            .stderr(folder.create("stderr"));
        command
    }

    /// Closes each window once it shows a set, as its user would have to.
    fn close_windows_until_it_ends(
        &self,
        shell: &mut Running,
        folder: &Folder,
        block: &str,
    ) -> ExitStatus {
        let mut seen_bytes = 0;
        loop {
            // Each wait ends at any sign of life, so a block of many commands has time for each.
            let ended = eventually(block, || {
                let ended = shell.0.try_wait().unwrap();
                let messages = folder.text("stderr");
                if ended.is_none() && messages.len() == seen_bytes {
                    return Err(messages);
                }
                if messages[seen_bytes..].contains("drew ") {
                    let keys = "search --name syncview windowfocus key --window %1 q";
                    let mut closing = folder.command("xdotool", keys);
                    // Its status is ignored, since the window may have closed already.
                    closing.env("DISPLAY", &self.display).output().unwrap();
                }
                seen_bytes = messages.len();
                Ok(ended)
            });
            if let Some(status) = ended {
                return status;
            }
        }
    }
}
