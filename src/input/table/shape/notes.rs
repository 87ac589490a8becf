//! What the lines above a table's rows say of its clock.

use crate::Rate;
use crate::input::table::cells;
use crate::input::table::clock::names::words;
use crate::input::table::clock::{Tick, TimeUnit};
use crate::input::table::lines::TextLine;

/// What a rate of samples is called, in lower case and without spaces.
const RATE_KEYS: [&str; 10] = [
    "samplerate",
    "samplingrate",
    "samplefrequency",
    "samplingfrequency",
    "samplingfreq",
    "updaterate",
    "datarate",
    "framerate",
    "fps",
    "fs",
];
const RATE_UNITS: [&str; 3] = ["hz", "fps", "sps"];

/// A `.trc` file of motion capture begins with this word, and has three lines above its header.
const TRC_MARK: &str = "PathFileType";
const TRC_NOTE_LINES: usize = 3;
/// OpenSim's `.mot` and `.sto` files end their notes with this line.
const OPENSIM_MARK: &str = "endheader";

#[derive(Debug, Default)]
pub(in crate::input::table) struct Notes {
    /// The samples a second, as in `// Sample rate: 50.0Hz`.
    pub rate: Option<Rate>,
    /// What the times count, as in Gyroflow's `tscale,0.001`.
    pub tick: Option<Tick>,
    pub unit: Option<TimeUnit>,
}

impl Notes {
    pub fn read(lines: &[TextLine]) -> Self {
        let mut notes = Self::default();
        if marked_length(lines) > 0 {
            notes.unit = Some(TimeUnit::Seconds);
        }

        let mut rates = Vec::new();
        for line in lines {
            let text = cells::comment(&line.text).unwrap_or(&line.text);
            let at_number = || {
                text.find(|c: char| c.is_ascii_digit())
                    .map(|at| text.split_at(at))
            };
            let parts = text.split_once([':', '=', ',', ';', '\t']);
            let Some((key, value)) = parts.or_else(at_number) else {
                continue;
            };
            let is_padding =
                |character: char| character.is_whitespace() || ",;\"".contains(character);
            let value = value.trim_matches(is_padding).to_lowercase();
            match words(key).concat().trim_end_matches("hz") {
                "tscale" => notes.tick = Tick::from_decimal(&value.replace(',', ".")),
                "timeunit" | "timeunits" => notes.unit = value.parse().ok(),
                key if RATE_KEYS.contains(&key) => rates.push(read_rate(&value)),
                _ => {}
            }
        }

        // Several sensors may each state their own, and nothing says which is the rows'.
        rates.dedup();
        if let [rate] = rates[..] {
            notes.rate = rate;
        }
        notes
    }
}

/// How many lines are notes because the file's format marks them so. They can look like rows.
pub(super) fn marked_length(lines: &[TextLine]) -> usize {
    if lines
        .first()
        .is_some_and(|line| line.text.starts_with(TRC_MARK))
    {
        return TRC_NOTE_LINES.min(lines.len());
    }
    let is_mark = |line: &TextLine| line.text.trim_end_matches([' ', '\t', ',']) == OPENSIM_MARK;
    lines.iter().position(is_mark).map_or(0, |mark| mark + 1)
}

/// Reads `50`, `50,0 hz` or `1.6khz`.
fn read_rate(text: &str) -> Option<Rate> {
    let unit = RATE_UNITS.iter().find_map(|unit| text.strip_suffix(unit));
    let number = unit.unwrap_or(text);
    let (number, factor) = number
        .strip_suffix('k')
        .map_or((number, 1), |number| (number, 1000));

    // 1,000 may be one or a thousand.
    if cells::groups_thousands(number.trim(), ',') {
        return None;
    }
    let rate: Rate = number.trim().replace(',', ".").parse().ok()?;
    Rate::new(rate.numerator().checked_mul(factor)?, rate.denominator()).ok()
}
