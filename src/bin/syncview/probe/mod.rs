//! `syncview probe`: each input as it will be read, and the streams of recordings.

mod text;

use syncview::Result;
use syncview::output::report;

use crate::args::Probe;
use crate::console;

pub fn run(args: &Probe) -> Result<()> {
    let mut inputs = args.inputs.clone();
    inputs.expand();
    let probe = inputs.builder(inputs.list()?).probe(&args.inputs.paths)?;
    if args.json {
        console::print(format!("{}\n", report::probe(&probe)))
    } else {
        console::print(text::report(&probe))
    }
}
