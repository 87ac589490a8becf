//! Each head beside its makers' own post-processing of a real export, with random weights.

mod slow {
    use crate::support::{Folder, SYNCVIEW, tools};

    /// These are tools of this test alone, in an environment of their own.
    const PACKAGES: [&str; 4] = ["ultralytics", "transformers", "onnx", "onnxruntime"];

    fn assert_agrees(family: &str) {
        let python = tools::torch_python("makers", &PACKAGES);
        let folder = Folder::new();
        let mut command = folder.command(python.to_str().unwrap(), "-B");
        command.arg(tools::source("tests/python/makers.py"));
        let output = command.args([SYNCVIEW, family]).output().unwrap();

        println!("{}", String::from_utf8_lossy(&output.stdout));
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    #[test]
    fn ultralytics_finds_the_same() {
        assert_agrees("ultralytics");
    }

    #[test]
    fn transformers_finds_the_same() {
        assert_agrees("transformers");
    }

    #[test]
    fn torchvision_finds_the_same() {
        assert_agrees("torchvision");
    }
}
