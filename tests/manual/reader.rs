//! Someone who types the manual's commands, and has the cameras, models and screen that those speak of.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::support::rtsp::Camera;
use crate::support::{Folder, MEANS, Running, SYNCVIEW, eventually, tools};

/// A model that gives this shape, whatever it is shown.
fn constant(shape: &str) -> String {
    format!(
        "(float[1,3,32,32] x) => (float[{shape}] y) {{ s = Constant<value=int64[{}] {{{shape}}}>()
         y = ConstantOfShape<value=float[1] {{0.75}}>(s) }}",
        shape.split(',').count()
    )
}

pub struct Reader {
    belongings: Folder,
    door: Camera,
    guarded_door: Camera,
    yard: Camera,
    display: String,
    _server: Running,
}

impl Reader {
    pub fn new() -> Self {
        let belongings = Folder::new();
        for (name, graph) in [
            ("net", MEANS.into()),
            ("resnet18", constant("1,1000")),
            ("yolo11n", constant("1,6,21")),
        ] {
            tools::model(&belongings.path(format!("{name}.onnx")), &graph);
        }
        belongings.write("imagenet.txt", "a class\n".repeat(1000));
        belongings.levels(0..25, "a.mkv");
        belongings.ffmpeg("-i a.mkv a.mp4 b.mp4");
        for name in ["media", "python"] {
            symlink(tools::source(name), belongings.path(name)).unwrap();
        }
        let (_server, display) = belongings.screen();
        let [door, guarded_door, yard] =
            ["", "--password PASSWORD", ""].map(|options| Camera::start(0, options));
        Self {
            belongings,
            door,
            guarded_door,
            yard,
            display,
            _server,
        }
    }

    /// Runs a block in a folder of its own, closing each window once it shows a set. Returns what was printed.
    pub fn run(&self, block: &str) -> String {
        let mut script = block.to_owned();
        for (name, camera) in [
            ("@door", &self.guarded_door),
            ("/door", &self.door),
            ("/yard", &self.yard),
        ] {
            script = script.replace(
                &format!("{name}/stream"),
                &format!("{}127.0.0.1:{}/cam", &name[..1], camera.port),
            );
        }
        assert_eq!(
            script.matches("://").count(),
            script.matches("127.0.0.1:").count(),
            "no stand-in for {block}"
        );
        let folder = Folder::new();
        self.belongings
            .names()
            .iter()
            .for_each(|name| symlink(self.belongings.path(name), folder.path(name)).unwrap());
        folder.write(
            "block.sh",
            format!("{}\n{script}", include_str!("stand_ins.sh")),
        );

        let programs = Path::new(SYNCVIEW).parent().unwrap().display();
        let mut command = folder.command("bash", "-euo pipefail block.sh");
        command
            .env(
                "PATH",
                format!("{programs}:{}", std::env::var("PATH").unwrap()),
            )
            .env_remove("RAY_ADDRESS");
        command
            .envs([("DISPLAY", self.display.as_str()), ("SYNCVIEW_TRACE", "1")])
            .envs([
                ("ROOT", tools::source("")),
                ("EXAMPLES", tools::example("stereo").with_file_name("")),
                ("VENV", tools::venv("")),
                ("STAND_IN", tools::stand_in().to_owned()),
                ("STAND_IN_LOG", folder.path("driver.log")),
                ("RAY_TMPDIR", folder.path("")),
                ("PARALLEL_HOME", folder.path("")),
            ]);
        let mut shell = Running::start(
            command
                .stdout(folder.create("stdout"))
                .stderr(folder.create("stderr")),
        );
        let (mut seen, mut status) = (0, None);
        // Each command has its own share of patience.
        while status.is_none() {
            status = eventually(block, || {
                match (shell.0.try_wait().unwrap(), folder.text("stderr")) {
                    (None, news) if news.len() == seen => Err(news),
                    (status, news) => {
                        if news[seen..].contains("drew ") {
                            let mut closing = folder.command(
                                "xdotool",
                                "search --name syncview windowfocus key --window %1 q",
                            );
                            // The window may have closed already.
                            closing.env("DISPLAY", &self.display).output().unwrap();
                        }
                        seen = news.len();
                        Ok(status)
                    }
                }
            });
        }
        assert!(
            status.unwrap().success(),
            "{block}{}",
            folder.text("stderr")
        );
        folder.text("stdout")
    }
}
