//! `syncview sets`: which frames belong together.

use std::io::{self, IsTerminal, Write};

use syncview::{FrameSet, Result, Session};

use crate::args::{Format, Sets};
use crate::console::{self, Progress};
use crate::job::{self, Job, Stage, Stream};
use crate::summary;

pub fn run(args: &Sets) -> Result<()> {
    let job = Job::new(&args.job, &args.timeline, &[], true)?;
    let mut store = job.store(
        args.output.as_deref().unwrap_or("-".as_ref()),
        false,
        args.overwrite,
    )?;
    store.begin(vec![Stream::new("", None)], &job.inputs())?;
    if store.record.stage == Stage::Complete {
        return store.finish(Stage::Complete).map(drop);
    }
    let mut session = job.builder(store.last())?.open()?;
    if !job::is_repeatable(&session) {
        store.read_once()?;
    }
    // On a terminal the lines themselves show the progress.
    let on_terminal = store.is_pipe() && io::stdout().is_terminal();
    let (progress, at_once) = (
        (!on_terminal).then(|| Progress::new(&session)),
        on_terminal || session.is_live(),
    );
    let columns: Vec<_> = (0..session.inputs().len())
        .map(|input| columns(&session, input))
        .collect();
    if args.format == Format::Csv
        && store.last().is_none()
        && job.shard.is_none_or(|shard| shard.index == 0)
    {
        store.write(
            0,
            format!("set,time_ns{}\n", columns.concat().concat()).as_bytes(),
        )?;
    }
    let mut line = Vec::new();
    let written = session.by_ref().try_for_each(|set| {
        let set = set?;
        line.clear();
        let made = if args.format == Format::Csv {
            csv(&mut line, &set, &columns)
        } else {
            json(&mut line, &set)
        };
        made.expect("memory takes every write");
        progress
            .iter()
            .for_each(|progress| progress.reach(set.time));
        store
            .write(0, &line)
            .and_then(|()| store.end_set(set.number, set.time, at_once))
    });
    drop(progress);
    // No set at all is an answer too.
    let stage = if written.is_ok() {
        Stage::Complete
    } else {
        job.stage(written, store.record.sets)?
    };
    let sets = summary::count(store.finish(stage)?.sets, "set");
    console::say(format_args!("{sets}\n{}", summary::table(&session)));
    job::ended(stage)
}

/// An input's CSV headings, each with its comma.
fn columns(session: &Session, input: usize) -> Vec<String> {
    let mut names = ["state", "frame", "pts_ns", "skew_ns"]
        .map(String::from)
        .to_vec();
    if let Some((table, shape)) = session
        .inputs()
        .nth(input)
        .and_then(|info| info.table.as_ref())
        .zip(session.tensor_shape(input))
    {
        let numbered = (0..shape.iter().product()).map(|n: usize| format!("value{n}"));
        names.extend(if shape == [table.columns.len()] {
            table.columns.clone()
        } else {
            numbered.collect()
        });
        names.extend(table.labels.iter().cloned());
    }
    names
        .iter()
        .map(|name| format!(",{}", quoted(&format!("{name}_{input}"))))
        .collect()
}

/// Text as one CSV cell. What a spreadsheet would run as a formula gets an apostrophe in front.
fn quoted(text: &str) -> String {
    let text = format!(
        "{}{text}",
        if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
            "'"
        } else {
            ""
        }
    );
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}

/// Nested arrays of the numbers from `start` on, each written by `number`.
pub fn nested(
    out: &mut dyn Write,
    shape: &[usize],
    start: usize,
    number: &dyn Fn(&mut dyn Write, usize) -> io::Result<()>,
) -> io::Result<()> {
    let Some((&count, inner)) = shape.split_first() else {
        return number(out, start);
    };
    let length: usize = inner.iter().product();
    out.write_all(b"[")?;
    for n in 0..count {
        out.write_all(if n > 0 { b"," } else { b"" })?;
        nested(out, inner, start + n * length, number)?;
    }
    out.write_all(b"]")
}

pub fn json(out: &mut dyn Write, set: &FrameSet) -> io::Result<()> {
    json_with(out, set, |_| Ok(()))
}

/// A set's line, with the fields that `more` writes at its end.
pub fn json_with(
    out: &mut dyn Write,
    set: &FrameSet,
    more: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    write!(
        out,
        r#"{{"set":{},"time_ns":{},"inputs":["#,
        set.number,
        set.time.as_nanos()
    )?;
    for (input, slot) in set.slots.iter().enumerate() {
        write!(
            out,
            r#"{}{{"state":"{}""#,
            if input > 0 { "," } else { "" },
            slot.state
        )?;
        if let Some(sample) = &slot.sample {
            let (pts, skew) = (sample.value.pts().as_nanos(), slot.skew.as_nanos());
            write!(
                out,
                r#","frame":{},"pts_ns":{pts},"skew_ns":{skew}"#,
                sample.index
            )?;
            if let Some(tensor) = sample.value.tensor() {
                write!(out, r#","values":"#)?;
                nested(out, tensor.view().shape(), 0, &|out, at| {
                    Ok(serde_json::to_writer(out, &tensor.values()[at])?)
                })?;
                write!(out, r#","labels":{}"#, serde_json::json!(tensor.labels()))?;
            }
        }
        write!(out, "}}")?;
    }
    write!(out, "]")?;
    more(out)?;
    writeln!(out, "}}")
}

fn csv(out: &mut dyn Write, set: &FrameSet, columns: &[Vec<String>]) -> io::Result<()> {
    write!(out, "{},{}", set.number, set.time.as_nanos())?;
    for (slot, columns) in set.slots.iter().zip(columns) {
        write!(out, ",{}", slot.state)?;
        let Some(sample) = &slot.sample else {
            write!(out, "{}", ",".repeat(columns.len() - 1))?;
            continue;
        };
        write!(
            out,
            ",{},{},{}",
            sample.index,
            sample.value.pts().as_nanos(),
            slot.skew.as_nanos()
        )?;
        if let Some(tensor) = sample.value.tensor() {
            tensor.values().iter().try_for_each(|value| {
                if value.is_nan() {
                    write!(out, ",")
                } else {
                    write!(out, ",{value}")
                }
            })?;
            tensor
                .labels()
                .iter()
                .try_for_each(|label| write!(out, ",{}", quoted(label)))?;
        }
    }
    writeln!(out)
}
