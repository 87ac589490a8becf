//! The manual's commands run as written.

use std::path::Path;

use crate::support::{Folder, SYNCVIEW};

#[test]
fn every_command_that_needs_no_window_succeeds() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    let text: String =
        pages.chain([root.join("README.md")]).map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let windowless = |line: &&str| {
        [" -o ", " sets ", " probe ", " compare ", " offsets ", " doctor"].iter().any(|word| line.contains(word))
    };
    let commands: Vec<_> =
        blocks.flat_map(str::lines).filter(|line| line.starts_with("syncview ")).filter(windowless).collect();
    assert!(commands.len() >= 8, "{commands:?}");
    for command in commands {
        let folder = Folder::new();
        std::os::unix::fs::symlink(root.join("media"), folder.path("media")).unwrap();
        folder.write("run.sh", format!("set -o pipefail; syncview() {{ '{SYNCVIEW}' \"$@\"; }}; {command}"));
        let output = folder.command("bash", "run.sh").output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
