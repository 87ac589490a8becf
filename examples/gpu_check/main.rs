//! Checks the CUDA kernel and the shaders against the CPU back end on this machine's GPU, and times
//! them. It needs only the GPU's driver. `make gpu-check` builds it.

mod agreement;
mod frames;
mod timing;

use std::process::ExitCode;

use agreement::Limits;
use syncview::cuda::Device;
use syncview::render::{Backend, Renderer};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: syncview-gpu-check [--only cuda|shaders] [--device N] [--rounds N] \
                     [--inputs 2,4,16|none]";
const MAX_COUNT: usize = 1000;

const KERNEL_LIMITS: Limits = Limits {
    largest: 1.0,
    converted_rms: 0.5,
};
const SHADER_LIMITS: Limits = Limits {
    largest: 4.0,
    converted_rms: 0.5,
};

struct Options {
    only: Option<String>,
    device: usize,
    rounds: usize,
    /// The numbers of inputs to time.
    input_counts: Vec<usize>,
}

impl Options {
    /// `None` if the command line makes no sense.
    fn read() -> Option<Self> {
        let mut options = Self {
            only: None,
            device: 0,
            rounds: 60,
            input_counts: vec![2, 4, 16],
        };
        let mut words = std::env::args_os().skip(1);
        while let Some(name) = words.next() {
            let value = words.next()?;
            match (name.to_str()?, value.to_str()?) {
                ("--only", part @ ("cuda" | "shaders")) => options.only = Some(part.to_owned()),
                ("--device", number) => options.device = number.parse().ok()?,
                ("--rounds", rounds) => options.rounds = parse_count(rounds)?,
                ("--inputs", "none") => options.input_counts.clear(),
                ("--inputs", counts) => {
                    let counts = counts.split(',').map(parse_count);
                    options.input_counts = counts.collect::<Option<_>>()?;
                }
                _ => return None,
            }
        }
        Some(options)
    }

    fn includes(&self, part: &str) -> bool {
        self.only.as_deref().is_none_or(|only| only == part)
    }
}

fn parse_count(text: &str) -> Option<usize> {
    let count = text.parse().ok()?;
    (1..=MAX_COUNT).contains(&count).then_some(count)
}

#[derive(PartialEq)]
enum Verdict {
    Passed,
    Failed,
    NotChecked,
}

/// Checks one part on its hardware, if that could be opened, and prints the verdict.
fn run_part<T>(
    name: &str,
    hardware: syncview::Result<T>,
    check: impl FnOnce(T) -> Result<()>,
) -> Verdict {
    match hardware.map(check) {
        Ok(Ok(())) => {
            println!("\n{name}: passed\n");
            Verdict::Passed
        }
        Ok(Err(error)) => {
            println!("\n{name}: FAILED: {error}\n");
            Verdict::Failed
        }
        Err(absent) => {
            println!("{name}: NOT CHECKED: {absent}\n");
            Verdict::NotChecked
        }
    }
}

fn check_kernel(device: &Device, options: &Options) -> Result<()> {
    println!("## The kernel on {device}\n");
    agreement::kernel(device, options.rounds)?.judge(KERNEL_LIMITS)?;
    if !options.input_counts.is_empty() {
        timing::kernel(device, &options.input_counts)?;
    }
    Ok(())
}

fn check_shaders(mut renderer: Renderer, options: &Options) -> Result<()> {
    println!("## The shaders on the {}\n", renderer.describe());
    agreement::shaders(&mut renderer, options.rounds)?.judge(SHADER_LIMITS)?;
    if !options.input_counts.is_empty() {
        timing::shaders(&mut renderer, &options.input_counts)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let Some(options) = Options::read() else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let mut verdicts = Vec::new();
    if options.includes("cuda") {
        let device = Device::open(options.device);
        verdicts.push(run_part("cuda", device, |it| check_kernel(&it, &options)));
    }
    if options.includes("shaders") {
        let renderer = Renderer::new(Backend::Gpu);
        verdicts.push(run_part("shaders", renderer, |it| {
            check_shaders(it, &options)
        }));
    }

    if verdicts.contains(&Verdict::Passed) && !verdicts.contains(&Verdict::Failed) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
