//! The real program with NVDEC, beside the same job done wholly on the CPU.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::agreement::{KERNEL_LIMITS, SHADER_LIMITS, size_of_difference};
use crate::options::{Options, Part};
use crate::report::{self, Absent, Row, Verdict};
use crate::{Result, machine, process};

/// Two inputs that show different frames of one clip, so that mixing them up shows.
const TWO_INPUTS: &str = "CLIP CLIP --offset 1=1f";

/// A command of the program, and how to judge what it writes.
struct Job {
    part: Part,
    /// Its arguments. `CLIP`, `MODEL` and `OUTPUT` stand for those paths.
    words: String,
    /// The name of the output.
    output: &'static str,
    /// Reads the output as numbers in 255ths.
    read: fn(&Path) -> Result<Levels>,
    /// The back end under test.
    backend: &'static str,
    /// What the program says if it really used that, and did not fall back to the CPU.
    proof: String,
    /// The largest difference that is allowed.
    limit: f32,
}

/// Pictures are kept as bytes, since they may be hundreds of megabytes.
enum Levels {
    Bytes(Vec<u8>),
    Floats(Vec<f32>),
}

impl Levels {
    fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Floats(floats) => floats.len(),
        }
    }

    fn at(&self, place: usize) -> f32 {
        match self {
            Self::Bytes(bytes) => bytes[place].into(),
            Self::Floats(floats) => floats[place],
        }
    }
}

/// The headers of the two files are compared as well, and are the same.
fn read_bytes(path: &Path) -> Result<Levels> {
    Ok(Levels::Bytes(std::fs::read(path)?))
}

fn read_video_array(folder: &Path) -> Result<Levels> {
    read_bytes(&folder.join("video.npy"))
}

/// Every output of the model, for every set.
fn read_results(path: &Path) -> Result<Levels> {
    fn flatten(value: &Value, levels: &mut Vec<f32>) {
        match value {
            Value::Array(values) => values.iter().for_each(|it| flatten(it, levels)),
            // What is not a finite number is written as null.
            _ => levels.push(value.as_f64().map_or(f32::NAN, |it| it as f32 * 255.0)),
        }
    }

    let mut levels = Vec::new();
    for line in std::fs::read_to_string(path)?.lines() {
        let line: Value = serde_json::from_str(line)?;
        let outputs = line["results"].as_object().ok_or("a set has no results")?;
        for output in outputs.values() {
            flatten(&output["values"], &mut levels);
        }
    }
    Ok(Levels::Floats(levels))
}

fn largest_difference(got: &Levels, expected: &Levels) -> Result<f32> {
    let count = expected.len();
    if got.len() != count || count == 0 {
        return Err(format!("it gave {} numbers, and the CPU {count}", got.len()).into());
    }
    let differences = (0..count).map(|place| got.at(place) - expected.at(place));
    Ok(differences.map(size_of_difference).fold(0.0, f32::max))
}

impl Job {
    /// Runs it with these further arguments. Gives the output, and what the program said.
    fn run(&self, clip: &Path, further: &str, options: &Options) -> Result<(Levels, String)> {
        let folder = tempfile::tempdir()?;
        let output = folder.path().join(self.output);
        let words = format!("{} --duration {}f {further}", self.words, options.frames);
        let arguments = words.split(' ').map(|word| match word {
            "CLIP" => clip.to_owned(),
            "MODEL" => options.model.clone().unwrap_or_default(),
            "OUTPUT" => output.clone(),
            _ => PathBuf::from(word),
        });

        let mut command = Command::new(&options.program);
        // The program must not be silenced, since its words are read.
        command.args(arguments).env_remove("RUST_LOG");
        let ended = process::run(&mut command, options.time_left())?;
        ended
            .check()
            .map_err(|error| format!("with {further}: {error}"))?;
        Ok(((self.read)(&output)?, ended.stderr))
    }

    fn check(&self, clip: &Path, options: &Options) -> Result<(Verdict, String)> {
        let (expected, _) = self.run(clip, "--hwaccel none --backend cpu", options)?;
        let device = options.device;
        let on_gpu = format!(
            "--hwaccel cuda --backend {} --device {device}",
            self.backend
        );
        let (got, said) = self.run(clip, &on_gpu, options)?;

        said.lines().for_each(report::note_copying);
        if !said.contains(&self.proof) {
            return Err(format!("the program does not say \"{}\", but: {said}", self.proof).into());
        }
        let largest = largest_difference(&got, &expected)?;
        let details = format!(
            "{} numbers differ from the CPU's by at most {largest:.2}/255 (limit {})",
            got.len(),
            self.limit
        );
        Ok((Verdict::of_check(largest <= self.limit), details))
    }

    /// Prints a row for each clip. `weigh` has the last word on each verdict.
    fn check_clips(&self, options: &Options, weigh: impl Fn(Verdict) -> Verdict) -> Result<()> {
        for clip in options.clips()? {
            let name = clip.file_name().unwrap_or_default();
            let subject = format!("{}, {}", self.part.subject(), name.display());
            let outcome = self.check(&clip, options);
            report::print_outcome(subject, outcome.map(|(it, details)| (weigh(it), details)));
        }
        Ok(())
    }
}

pub fn download(options: &Options) -> Result<()> {
    machine::nvdec(options)?;
    let job = Job {
        part: Part::Download,
        words: "CLIP -o OUTPUT".to_owned(),
        output: "out.y4m",
        read: read_bytes,
        backend: "cpu",
        proof: "back end cpu".to_owned(),
        // Decoding is exact, but ten bits may round to eight differently from another format.
        limit: 1.0,
    };
    job.check_clips(options, |verdict| verdict)
}

pub fn tensors(options: &Options) -> Result<()> {
    let device = machine::nvdec(options)?;
    let job = Job {
        part: Part::Tensors,
        words: format!("tensors {TWO_INPUTS} --size 400x300 --dtype u8 -o OUTPUT"),
        output: "out",
        read: read_video_array,
        backend: "cuda",
        proof: format!("back end cuda, on {device}"),
        limit: KERNEL_LIMITS.largest,
    };
    job.check_clips(options, |verdict| verdict)
}

pub fn export(options: &Options) -> Result<()> {
    machine::nvdec(options)?;
    let renderer = machine::vulkan(options)?;
    let job = Job {
        part: Part::Export,
        words: format!("{TWO_INPUTS} --size 1280x360 -o OUTPUT"),
        output: "out.y4m",
        read: read_bytes,
        backend: "gpu",
        proof: format!("back end {}", renderer.describe()),
        limit: SHADER_LIMITS.largest,
    };
    job.check_clips(options, |verdict| {
        machine::verdict_on_card(verdict, &renderer)
    })
}

pub fn infer(options: &Options) -> Result<()> {
    machine::nvdec(options)?;
    if options.model.is_none() {
        return Err(Absent::error("no model was given; name one with --model"));
    }
    let provider = if machine::onnx_runtime()?.has_cuda {
        "CUDAExecutionProvider"
    } else {
        let cause = "this ONNX Runtime has no CUDA provider, so the model runs on the CPU";
        Row::new("A model on CUDA", Verdict::NotChecked, cause).print();
        "CPUExecutionProvider"
    };
    let job = Job {
        part: Part::Infer,
        words: format!("infer {TWO_INPUTS} --model MODEL -o OUTPUT"),
        output: "out.jsonl",
        read: read_results,
        backend: "cuda",
        proof: format!("provider {provider}"),
        limit: KERNEL_LIMITS.largest,
    };
    job.check_clips(options, |verdict| verdict)
}
