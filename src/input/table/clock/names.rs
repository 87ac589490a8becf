//! What a column's name says of whether it is the time.

use super::TimeUnit;

/// Names that mean the time when they are a column's whole name, the surest first.
const WHOLE_TIME_NAMES: [&[&str]; 3] = [
    &["timestamp", "timestamps", "stamp", "datetime"],
    &["time", "times", "zeit", "uhrzeit", "temps", "tiempo"],
    &["t", "ts", "pts", "epoch"],
];
/// Words that suggest the time as a part of a column's name, the surest first.
const TIME_WORDS: [&[&str]; 2] = [
    &[
        "timestamp",
        "stamp",
        "time",
        "datetime",
        "epoch",
        "unixtime",
        "utc",
        "zeitstempel",
    ],
    &["elapsed", "date"],
];

/// Words that make a time a length of time, as in `exposure_time`.
const DURATION_WORDS: [&str; 16] = [
    "exposure",
    "shutter",
    "integration",
    "readout",
    "duration",
    "latency",
    "delay",
    "interval",
    "period",
    "delta",
    "dt",
    "remaining",
    "processing",
    "inference",
    "response",
    "reaction",
];
/// Words that make it an instant again, as in `exposure_start_time`.
const INSTANT_WORDS: [&str; 5] = ["timestamp", "stamp", "start", "end", "utc"];

const DATE_WORDS: [&str; 5] = ["date", "datum", "fecha", "datestamp", "datetime"];

/// What a column of counts may be named after, the surest first.
const COUNTER_WORDS: [&str; 14] = [
    "counter", "sample", "samples", "frame", "frames", "packet", "seq", "sequence", "tick",
    "ticks", "index", "idx", "n", "nr",
];
/// What else its name may have, as `frame_number` does.
const COUNTER_FILLERS: [&str; 6] = ["id", "no", "num", "number", "count", "cnt"];

/// Units that only the caller can confirm. A column in one of them could pass for seconds.
const OTHER_UNITS: [&str; 13] = [
    "min", "mins", "minute", "minutes", "h", "hr", "hour", "hours", "day", "days", "ticks",
    "frames", "samples",
];

/// Which end of a label a column gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::input::table) enum Edge {
    Start,
    End,
    /// The time from the start to the end.
    Duration,
}

const EDGE_WORDS: [(Edge, &[&str]); 3] = [
    (
        Edge::Start,
        &[
            "start",
            "started",
            "begin",
            "beginning",
            "onset",
            "from",
            "tmin",
        ],
    ),
    (
        Edge::End,
        &[
            "end", "ended", "stop", "stopped", "finish", "finished", "offset", "to", "until",
            "tmax",
        ],
    ),
    (Edge::Duration, &["duration", "dur"]),
];
/// What else the name of such a column may have. Any other word, as in `start_x`, says that it is
/// the start of something other than the row.
const EDGE_FILLERS: [&str; 24] = [
    "time",
    "timestamp",
    "stamp",
    "t",
    "ts",
    "at",
    "in",
    "date",
    "datetime",
    "utc",
    "unix",
    "hh",
    "mm",
    "ss",
    "segment",
    "event",
    "action",
    "label",
    "clip",
    "interval",
    "video",
    "index",
    "idx",
    "number",
];
const COUNT_WORDS: [&str; 4] = ["frame", "frames", "sample", "samples"];

/// The edge that a column of this name gives, and whether it counts frames or samples.
pub(in crate::input::table) fn edge(name: &str) -> Option<(Edge, bool)> {
    let mut words = stem(name);
    words.retain(|word| {
        let lists = [&EDGE_FILLERS[..], &COUNT_WORDS, &OTHER_UNITS];
        !lists.iter().any(|list| list.contains(&word.as_str()))
    });
    let [word] = &words[..] else {
        return None;
    };
    // Names such as `starttime` and `tstart` are one word.
    let is_form_of = |own: &&str| {
        let rest = word.strip_prefix(own).or(word.strip_suffix(own));
        matches!(rest, Some("" | "time" | "t"))
    };
    let (edge, _) = EDGE_WORDS
        .iter()
        .find(|(_, own)| own.iter().any(is_form_of))?;
    Some((*edge, has_word(name, &COUNT_WORDS)))
}

/// The words of a name in lower case: `hostTime [ms]` gives `host`, `time` and `ms`.
pub(in crate::input::table) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for character in name.chars() {
        if after_lower_case && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        after_lower_case = character.is_lowercase();
    }

    spaced
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// Whether one of a name's words is among `wanted`.
pub(in crate::input::table) fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name)
        .iter()
        .any(|word| wanted.contains(&word.as_str()))
}

/// A name's words without any metric unit.
pub(in crate::input::table) fn stem(name: &str) -> Vec<String> {
    let mut stem = words(name);
    stem.retain(|word| TimeUnit::metric(word).is_none());
    stem
}

/// How surely a column of this name is the time. Lower is surer, and `None` is not at all.
pub(in crate::input::table) fn time_rank(name: &str) -> Option<usize> {
    // A unit makes no difference: `time [s]` ranks as `time` does.
    let whole_name = stem(name).concat();
    let is_whole_name = |names: &&[&str]| names.contains(&whole_name.as_str());
    if let Some(rank) = WHOLE_TIME_NAMES.iter().position(is_whole_name) {
        return Some(rank);
    }

    if let Some(rank) = TIME_WORDS.iter().position(|wanted| has_word(name, wanted)) {
        return Some(WHOLE_TIME_NAMES.len() + rank);
    }

    // A unit alone, such as `sec` or C's `tv_sec`, is as weak a sign as the weakest word. A lone
    // `s` could be anything.
    let has_long_unit = words(name)
        .last()
        .is_some_and(|word| word.len() > 1 && word != "tv");
    let is_unit = has_long_unit && matches!(whole_name.as_str(), "" | "tv");
    is_unit.then_some(WHOLE_TIME_NAMES.len() + TIME_WORDS.len() - 1)
}

/// Whether the name says that this is the time, and nothing else.
pub(in crate::input::table) fn is_plainly_time(name: &str) -> bool {
    time_rank(name).is_some_and(|rank| rank < WHOLE_TIME_NAMES.len())
}

pub(in crate::input::table) fn is_duration(name: &str) -> bool {
    has_word(name, &DURATION_WORDS) && !has_word(name, &INSTANT_WORDS)
}

pub(in crate::input::table) fn is_date(name: &str) -> bool {
    has_word(name, &DATE_WORDS)
}

/// How surely a column of this name counts the samples. Lower is surer.
pub(in crate::input::table) fn counter_rank(name: &str) -> Option<usize> {
    let mut words = words(name);
    words.retain(|word| !COUNTER_FILLERS.contains(&word.as_str()));

    // Any other word, as in `step_counter` or `episode_index`, says that something else is counted.
    let rank = |word: &String| COUNTER_WORDS.iter().position(|known| known == word);
    let ranks: Option<Vec<usize>> = words.iter().map(rank).collect();
    ranks?.into_iter().min()
}

/// The unit in a column's name, if it is one that only the caller can confirm.
pub(in crate::input::table) fn other_unit(name: &str) -> Option<String> {
    // The time of day is not counted in days.
    if has_word(name, &["of"]) {
        return None;
    }
    let is_other = |word: &String| OTHER_UNITS.contains(&word.as_str());
    words(name).into_iter().find(is_other)
}
