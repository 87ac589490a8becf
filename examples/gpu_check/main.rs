//! Checks the CUDA kernel and the shaders against the CPU back end on this machine's GPU, and times them. It needs only
//! the GPU's driver. `make gpu-check` builds it.

mod agreement;
mod frames;
mod timing;

use std::process::ExitCode;

use agreement::Worst;
use syncview::cuda::Device;
use syncview::render::{Backend, Renderer};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: syncview-gpu-check [--only cuda|shaders] [--device N] [--rounds N] [--inputs 2,4,16|none]";

struct Options {
    only: Option<String>,
    device: usize,
    rounds: usize,
    inputs: Vec<usize>,
}

fn options() -> Option<Options> {
    let mut options = Options {
        only: None,
        device: 0,
        rounds: 60,
        inputs: vec![2, 4, 16],
    };
    let mut words = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned());
    let count = |text: &str| text.parse().ok().filter(|count| (1..=1000).contains(count));
    while let Some(name) = words.next() {
        match (name.as_str(), words.next()?.as_str()) {
            ("--only", part @ ("cuda" | "shaders")) => options.only = Some(part.to_owned()),
            ("--device", number) => options.device = number.parse().ok()?,
            ("--rounds", rounds) => options.rounds = count(rounds)?,
            ("--inputs", "none") => options.inputs.clear(),
            ("--inputs", counts) => {
                options.inputs = counts.split(',').map(count).collect::<Option<_>>()?
            }
            _ => return None,
        }
    }
    Some(options)
}

/// `limits` are in 255ths, without and with conversion of light.
fn judge(worst: Worst, limits: [f32; 2]) -> Result<()> {
    let (pictures, plain, mapped) = (worst.pictures, worst.plain, worst.mapped());
    println!(
        "{pictures} pictures differ from the CPU's by at most {plain:.2}/255; HDR and wide gamuts by {mapped:.2}/255 RMS"
    );
    if plain <= limits[0] && mapped <= limits[1] {
        Ok(())
    } else {
        Err(format!("the limits are {limits:?}").into())
    }
}

fn main() -> ExitCode {
    let Some(Options {
        only,
        device,
        rounds,
        inputs,
    }) = options()
    else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let cuda = || {
        let check = |device: Device| {
            println!("## The kernel on {device}\n");
            judge(agreement::kernel(&device, rounds)?, [1.0, 0.5])?;
            if inputs.is_empty() {
                Ok(())
            } else {
                timing::kernel(&device, &inputs)
            }
        };
        Device::open(device).map(check)
    };
    let shaders = || {
        let check = |mut renderer: Renderer| {
            println!("## The shaders on the {}\n", renderer.describe());
            judge(agreement::shaders(&mut renderer, rounds)?, [4.0, 0.5])?;
            if inputs.is_empty() {
                Ok(())
            } else {
                timing::shaders(&mut renderer, &inputs)
            }
        };
        Renderer::new(Backend::Gpu).map(check)
    };
    let (mut passed, mut failed) = (false, false);
    let parts: [(_, &dyn Fn() -> syncview::Result<Result<()>>); 2] =
        [("cuda", &cuda), ("shaders", &shaders)];
    for (name, part) in parts
        .into_iter()
        .filter(|(name, _)| only.as_deref().is_none_or(|only| only == *name))
    {
        let outcome = part();
        (passed, failed) = (
            passed || matches!(outcome, Ok(Ok(()))),
            failed || matches!(outcome, Ok(Err(_))),
        );
        match outcome {
            Ok(Ok(())) => println!("\n{name}: passed\n"),
            Ok(Err(error)) => println!("\n{name}: FAILED: {error}\n"),
            Err(absent) => println!("{name}: NOT CHECKED: {absent}\n"),
        }
    }
    if passed && !failed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
