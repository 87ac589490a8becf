//! The label files of Audacity: a start, an end and a text on each line, between tabs.
//!
//! Their texts are not quoted and may be numbers or empty, so they are not read as tables are.

use super::{Label, Labels};
use crate::input::deadline::Deadline;
use crate::input::table::lines::Lines;
use crate::input::table::{TableFile, TimeUnit, cells};
use crate::{Result, Setting, Time};

/// Audacity writes its seconds with this many.
const DECIMALS: usize = 6;
/// A line that begins so has the range of frequencies of the label above.
const FREQUENCY_MARK: char = '\\';

/// The file's labels, or `None` unless its lines are as Audacity writes them.
pub(super) fn read(file: &TableFile, deadline: Deadline<'_>) -> Result<Option<Labels>> {
    let has_options = file.time_unit.is_some() || file.rate.is_some();
    if has_options {
        return Ok(None);
    }
    let mut labels = Labels::of_texts("label", "Audacity's starts and ends, in s".to_owned());
    let mut lines = Lines::open(file)?;
    let mut damaged_line = None;
    while let Some(line) = lines.next()? {
        deadline.check()?;
        if line.text.trim().is_empty() || line.begins_with(FREQUENCY_MARK) || line.is_comment() {
            continue;
        }
        let Some(label) = label_in(&line.text) else {
            // One line with just one of its times is a mistake, and more are another kind of table.
            let times = line.text.split('\t').take(2).filter_map(seconds);
            if times.count() == 1 && damaged_line.replace(line.number).is_none() {
                continue;
            }
            return Ok(None);
        };
        labels.push(label).map_err(|it| it.with_path(&file.path))?;
    }

    // A list of instants is an ordinary table.
    if labels.list.iter().all(|label| label.end == label.row.time) {
        return Ok(None);
    }
    if let Some(line) = damaged_line {
        let cause = "this label lacks its start or its end, with six decimals; mend or remove it";
        return Err(file.error(cause).with_line(line));
    }
    if file.columns.is_some() {
        let error = file.error("holds Audacity's labels, so it has no columns to choose from");
        return Err(error.with_cure("leave out {}", &[Setting::Columns]));
    }
    log::debug!("{}: labels as Audacity writes them", file.name());
    Ok(Some(labels))
}

fn label_in(line: &str) -> Option<Label> {
    let mut parts = line.splitn(3, '\t');
    let start = seconds(parts.next()?)?;
    let end = seconds(parts.next()?)?;
    let text = parts.next()?.trim();

    // A sensor's readings can have six decimals too.
    let is_reading = text.contains(['.', ',']) && cells::is_data(text);
    let is_label = start <= end && !is_reading && !text.contains('\t');
    is_label.then(|| Label::of_text(start, end, text.to_owned()))
}

fn seconds(cell: &str) -> Option<Time> {
    let cell = cell.trim().replace(',', ".");
    let (_, fraction) = cell.split_once('.')?;
    TimeUnit::Seconds
        .read(&cell)
        .filter(|_| fraction.len() == DECIMALS)
}
