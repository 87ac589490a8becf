//! From labels in any order, which may overlap, to one label at a time.

use std::cmp::Reverse;

use super::Label;
use crate::Time;
use crate::input::table::Row;

pub(super) struct Flat {
    /// In order. Each lasts some time, and ends at or before the start of the next.
    pub labels: Vec<Label>,
    /// How many of the given labels end where they start.
    instant_count: usize,
    /// How many start before an earlier one has ended.
    overlap_count: usize,
}

impl Flat {
    /// Says what the sets will not show of the input that is called `name`.
    pub fn warn(&self, name: &str) {
        if self.instant_count > 0 {
            log::warn!(
                "{name}: {} of its labels end where they start, so no set has them",
                self.instant_count
            );
        }
        if self.overlap_count > 0 {
            log::warn!(
                "{name}: {} of its labels start inside another, and a set has only the one that \
                 started last; to have both, put them in separate files",
                self.overlap_count
            );
        }
    }
}

/// Gives each moment the label that started last among those that cover it. Of labels that start
/// together that is the shortest, and then the last in the list.
pub(super) fn flatten(mut labels: Vec<Label>) -> Flat {
    let given_count = labels.len();
    labels.retain(|label| label.row.time < label.end);
    labels.sort_by_key(|label| (label.row.time, Reverse(label.end)));
    let mut flat = Flat {
        labels: Vec::new(),
        instant_count: given_count - labels.len(),
        overlap_count: 0,
    };

    // The labels that have started, the latest on top. Those below may have ended since.
    let mut started: Vec<&Label> = Vec::new();
    for (number, label) in labels.iter().enumerate() {
        flat.overlap_count += usize::from(!started.is_empty());
        started.push(label);

        let next_start = labels.get(number + 1).map_or(Time::MAX, |it| it.row.time);
        let mut time = label.row.time;
        while let Some(top) = started.last() {
            let end = top.end.min(next_start);
            if time < end {
                let row = Row {
                    time,
                    ..top.row.clone()
                };
                flat.labels.push(Label { row, end });
                time = end;
            }
            if top.end > next_start {
                break;
            }
            started.pop();
        }
    }
    flat
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_moment_has_the_label_that_a_search_of_all_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut spans = Vec::new();
            for _ in 0..random.usize(0..8) {
                let start = random.i64(0..20);
                spans.push(start..start + random.i64(0..10));
            }
            let labels = spans.iter().enumerate().map(|(number, span)| {
                let [start, end] = [span.start, span.end].map(Time::from_nanos);
                Label::of_text(start, end, number.to_string())
            });
            let flat = flatten(labels.collect()).labels;
            assert!(flat.windows(2).all(|pair| pair[0].end <= pair[1].row.time));

            for moment in 0..30 {
                let covering = (0..spans.len()).filter(|&number| spans[number].contains(&moment));
                let expected = covering.max_by_key(|&it| (spans[it].start, -spans[it].end, it));
                let time = Time::from_nanos(moment);
                let found = flat.iter().find(|it| (it.row.time..it.end).contains(&time));
                let found = found.map(|label| label.row.labels[0].parse().unwrap());
                assert_eq!(found, expected, "{spans:?} at {moment}");
            }
        }
    }
}
