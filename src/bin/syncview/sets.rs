//! `syncview sets`: which frames belong together.

use std::io::{self, BufWriter, IsTerminal, Write};

use syncview::{FrameSet, Result};

use crate::args::{Format, Sets};
use crate::console::{self, Progress};
use crate::summary;

pub fn run(args: &Sets) -> Result<()> {
    let mut session = args.timeline.builder()?.interrupt(console::interrupt()).open()?;
    let stdout = console::stdout()?;
    let failed = |error| stdout.failed(&error);
    let mut out = BufWriter::new(stdout.writer()?);
    // On a terminal the lines themselves show the progress.
    let progress = (!io::stdout().is_terminal()).then(|| Progress::new(&session));
    if args.format == Format::Csv {
        let columns = (0..session.inputs().len()).map(|n| format!(",state_{n},frame_{n},pts_ns_{n},skew_ns_{n}"));
        writeln!(out, "set,time_ns{}", columns.collect::<String>()).map_err(failed)?;
    }
    for set in &mut session {
        let set = set?;
        let write = if args.format == Format::Csv { csv } else { json };
        write(&mut out, &set).and_then(|()| out.flush()).map_err(failed)?;
        progress.iter().for_each(|progress| progress.reach(set.time));
    }
    out.flush().map_err(failed)?;
    drop(progress);
    console::say(format_args!("{}\n{}", summary::count(summary::sets(&session), "set"), summary::table(&session)));
    Ok(())
}

fn json(out: &mut dyn Write, set: &FrameSet) -> io::Result<()> {
    write!(out, r#"{{"set":{},"time_ns":{},"inputs":["#, set.number, set.time.as_nanos())?;
    for (input, slot) in set.slots.iter().enumerate() {
        write!(out, r#"{}{{"state":"{}""#, if input > 0 { "," } else { "" }, slot.state)?;
        if let Some(sample) = &slot.sample {
            let (pts, skew) = (sample.value.pts().as_nanos(), slot.skew.as_nanos());
            write!(out, r#","frame":{},"pts_ns":{pts},"skew_ns":{skew}"#, sample.index)?;
        }
        write!(out, "}}")?;
    }
    writeln!(out, "]}}")
}

fn csv(out: &mut dyn Write, set: &FrameSet) -> io::Result<()> {
    write!(out, "{},{}", set.number, set.time.as_nanos())?;
    for slot in &set.slots {
        write!(out, ",{}", slot.state)?;
        match &slot.sample {
            Some(sample) => {
                write!(out, ",{},{},{}", sample.index, sample.value.pts().as_nanos(), slot.skew.as_nanos())?
            }
            None => write!(out, ",,,")?,
        }
    }
    writeln!(out)
}
