//! `syncview probe`: each input as it will be read.

mod text;

use syncview::output::report;
use syncview::{Extent, InputInfo, Link, Result, Session};

use crate::args::Probe;
use crate::console;

pub fn run(args: &Probe) -> Result<()> {
    // Nothing is paired, so there is no alignment to warn of.
    let builder = args.inputs.builder(args.inputs.list()?);
    let session = builder.align(syncview::Align::Start).open()?;
    if args.json {
        console::print(format!("{}\n", report::inputs(&session)?))
    } else {
        console::print(text::report(&ProbedInput::all(&session)?))
    }
}

/// All that is reported of one input.
struct ProbedInput<'a> {
    info: &'a InputInfo,
    /// `None` if the input can be read only once.
    extent: Option<Extent>,
    /// `None` unless the input is live.
    link: Option<Link>,
}

impl<'a> ProbedInput<'a> {
    fn all(session: &'a Session) -> Result<Vec<Self>> {
        // Links come first, because counting a file's frames takes long, and the report is to show
        // live inputs as they were when their other details were taken.
        let mut inputs = Vec::new();
        for (number, info) in session.inputs().enumerate() {
            inputs.push(Self {
                info,
                extent: None,
                link: session.link(number),
            });
        }
        for (number, input) in inputs.iter_mut().enumerate() {
            if let Some(index) = session.index(number) {
                log::debug!("input {number}: counting its frames");
                input.extent = Some(index.extent()?);
            }
        }
        Ok(inputs)
    }

    /// Why a live input gives no frames. Its other details are then only guesses.
    fn problem(&self) -> Option<&str> {
        self.link.as_ref()?.problem.as_deref()
    }
}
