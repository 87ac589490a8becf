//! What LeRobot normalises a feature by.

use serde_json::{Value, json};

use super::columns::{Column, Values};

/// The names of the statistics that are values of some rank, and the share of values below each.
const QUANTILES: [(&str, f64); 7] = [
    ("min", 0.0),
    ("max", 1.0),
    ("q01", 0.01),
    ("q10", 0.1),
    ("q50", 0.5),
    ("q90", 0.9),
    ("q99", 0.99),
];

/// One element's values in rising order, each with how often it comes.
type Tally = Vec<(f64, u64)>;

pub(super) struct Statistics {
    pub key: String,
    shape: Vec<usize>,
    rows: u64,
    /// Each statistic's name, and its value for each element.
    figures: Vec<(&'static str, Vec<f64>)>,
}

impl Statistics {
    pub fn new(
        key: &str,
        shape: &[usize],
        rows: u64,
        tallies: impl Iterator<Item = Tally>,
    ) -> Self {
        let names = QUANTILES.iter().map(|it| it.0).chain(["mean", "std"]);
        let mut figures = Vec::from_iter(names.map(|name| (name, Vec::new())));
        for tally in tallies {
            let mean = average(&tally, |value| value);
            let std = average(&tally, |value| (value - mean).powi(2)).sqrt();
            let quantiles = QUANTILES.iter().map(|it| quantile(&tally, it.1));
            for ((_, values), value) in figures.iter_mut().zip(quantiles.chain([mean, std])) {
                values.push(value);
            }
        }
        Self {
            key: key.to_owned(),
            shape: shape.to_vec(),
            rows,
            figures,
        }
    }

    /// `None` for a column of text.
    pub fn of_column(column: &Column) -> Option<Self> {
        let numbers = column.values.numbers()?;
        let width = column.shape.iter().product();
        let tally = |element: usize| {
            let values = numbers.iter().skip(element).step_by(width);
            let mut tally = Tally::from_iter(values.filter(|it| it.is_finite()).map(|&it| (it, 1)));
            tally.sort_by(|one, other| one.0.total_cmp(&other.0));
            tally
        };
        let shape = if column.shape.is_empty() {
            &[1]
        } else {
            &column.shape[..]
        };
        let rows = (numbers.len() / width) as u64;
        Some(Self::new(&column.name, shape, rows, (0..width).map(tally)))
    }

    /// As columns of the list of episodes.
    pub fn columns(&self) -> Vec<Column> {
        let name = |figure| format!("stats/{}/{figure}", self.key);
        let count = Values::Integers(vec![self.rows as i64]);
        let mut columns = vec![Column::new(&name("count"), &[1], count)];
        for (figure, values) in &self.figures {
            let values = Values::Doubles(values.clone());
            columns.push(Column::new(&name(figure), &self.shape, values));
        }
        columns
    }

    /// The feature's entry in `stats.json`, given the entry for the episodes before, or null.
    ///
    /// Quantiles cannot be joined exactly, so they are averaged, as LeRobot itself does.
    pub fn joined_to(&self, earlier: &Value) -> Value {
        let earlier_rows = flattened(&earlier["count"]).pop().unwrap_or(0.0) as u64;
        let all_rows = earlier_rows.saturating_add(self.rows);
        let share = self.rows as f64 / all_rows as f64;
        let blend = |old: f64, new: f64| old * (1.0 - share) + new * share;
        let old_means = flattened(&earlier["mean"]);
        let new_means = self.figures.iter().find(|it| it.0 == "mean");

        let mut entry = json!({"count": [all_rows]});
        for (figure, values) in &self.figures {
            let old_values = flattened(&earlier[figure]);
            let join = |(element, &new): (usize, &f64)| {
                let Some(&old) = old_values.get(element) else {
                    return new;
                };
                match *figure {
                    "min" => old.min(new),
                    "max" => old.max(new),
                    "std" => {
                        let means = old_means.get(element).zip(new_means);
                        let apart = means.map_or(0.0, |(old, new)| old - new.1[element]);
                        let between = share * (1.0 - share) * apart * apart;
                        (blend(old * old, new * new) + between).sqrt()
                    }
                    _ => blend(old, new),
                }
            };
            // What the earlier episodes lack cannot be given for the whole.
            if earlier.is_null() || !old_values.is_empty() {
                let joined = Vec::from_iter(values.iter().enumerate().map(join));
                entry[figure] = nested(&joined, &self.shape);
            }
        }
        entry
    }
}

fn count(tally: &Tally) -> u64 {
    tally.iter().map(|&(_, count)| count).sum()
}

fn average(tally: &Tally, of: impl Fn(f64) -> f64) -> f64 {
    let terms = tally.iter().map(|&(value, count)| of(value) * count as f64);
    terms.sum::<f64>() / count(tally).max(1) as f64
}

/// Interpolates between ranks, as NumPy does. It is 0 if there are no values.
fn quantile(tally: &Tally, share: f64) -> f64 {
    let at_rank = |rank: f64| {
        let mut seen = 0;
        let found = tally.iter().find(|&&(_, count)| {
            seen += count;
            seen > rank as u64
        });
        found.map_or(0.0, |&(value, _)| value)
    };
    let rank = share * count(tally).saturating_sub(1) as f64;
    let below = at_rank(rank.floor());
    below + (at_rank(rank.ceil()) - below) * rank.fract()
}

fn flattened(json: &Value) -> Vec<f64> {
    match json {
        Value::Array(list) => list.iter().flat_map(flattened).collect(),
        _ => Vec::from_iter(json.as_f64()),
    }
}

fn nested(values: &[f64], shape: &[usize]) -> Value {
    let [length, inner @ ..] = shape else {
        return json!(values[0]);
    };
    let parts = values.chunks(values.len() / length);
    parts.map(|part| nested(part, inner)).collect()
}
