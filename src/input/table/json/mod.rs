//! The columns of a JSON Lines file.

mod fields;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::lines::TextLine;
use super::{TableFile, cells};
use crate::Result;
use fields::Field;

/// Every field of the first lines, in order of appearance.
pub(super) struct JsonColumns {
    pub names: Vec<String>,
    by_name: HashMap<String, usize>,
}

impl JsonColumns {
    /// A field that is null in all of the `sample` may yet be an array or an object, so `later`
    /// lines are taken until each has shown what it is. Gives those that showed it, too.
    pub fn detect(
        file: &TableFile,
        sample: &[TextLine],
        later: impl Iterator<Item = TextLine>,
    ) -> Result<(Self, Vec<TextLine>)> {
        let mut survey = Survey::default();
        for line in sample.iter().filter(|line| !line.is_comment()) {
            survey.add(read_fields(file, line)?);
        }

        let mut telling_lines = Vec::new();
        let mut later = later.filter(|line| !line.is_comment());
        while !survey.unknown.is_empty()
            && let Some(line) = later.next()
        {
            let fields = fields::flatten(&line.text).unwrap_or_default();
            if fields.iter().any(|field| survey.learns_from(field)) {
                survey.add(fields);
                telling_lines.push(line);
            }
        }

        let names = survey.columns();
        let by_name = names.iter().cloned().zip(0..).collect();
        Ok((Self { names, by_name }, telling_lines))
    }

    /// A line's cells. A field that it lacks is an empty cell.
    pub fn cells(&self, file: &TableFile, line: &TextLine) -> Result<Vec<Cow<'static, str>>> {
        let mut cells = vec![Cow::Borrowed(""); self.names.len()];
        for field in read_fields(file, line)? {
            match self.by_name.get(&field.name) {
                Some(&column) => cells[column] = field.cell.into(),
                // Nothing is lost by leaving out a new field that has no value.
                None if cells::is_empty(&field.cell) => {}
                None => {
                    let message = format!(
                        "{} is in none of the first rows; give every row the same fields",
                        field.name
                    );
                    return Err(file.error(message).with_line(line.number));
                }
            }
        }
        Ok(cells)
    }
}

/// The fields that have been seen so far.
#[derive(Default)]
struct Survey {
    /// The place of each in the order of appearance.
    places: HashMap<String, usize>,
    with_value: HashSet<String>,
    /// Those that are arrays or objects in some line.
    containers: HashSet<String>,
    /// Those that have only been null or an empty container.
    unknown: HashSet<String>,
}

impl Survey {
    fn add(&mut self, fields: Vec<Field>) {
        for field in fields {
            if self.with_value.contains(&field.name) {
                continue;
            }
            for parent in parents(&field.name) {
                self.unknown.remove(parent);
                if !self.containers.contains(parent) {
                    self.containers.insert(parent.to_owned());
                }
            }

            let place = self.places.len();
            let is_new = *self.places.entry(field.name.clone()).or_insert(place) == place;
            if is_new && !self.containers.contains(&field.name) {
                self.unknown.insert(field.name.clone());
            }
            if field.is_empty_container {
                self.containers.insert(field.name);
            } else if !cells::is_empty(&field.cell) {
                self.unknown.remove(&field.name);
                self.with_value.insert(field.name);
            }
        }
    }

    fn learns_from(&self, field: &Field) -> bool {
        let gives_value = self.unknown.contains(&field.name) && !cells::is_empty(&field.cell);
        gives_value || parents(&field.name).any(|parent| self.unknown.contains(parent))
    }

    /// A null that stands for an array or an object is no column. Its parts take its place.
    fn columns(&self) -> Vec<String> {
        let is_column =
            |name: &&String| self.with_value.contains(*name) || !self.containers.contains(*name);
        let mut names: Vec<String> = self.places.keys().filter(is_column).cloned().collect();
        names.sort_by_cached_key(|name| {
            let path = parents(name).chain([name.as_str()]);
            Vec::from_iter(path.filter_map(|name| self.places.get(name).copied()))
        });
        names
    }
}

/// What a field is within, the outermost first: `pose` and `pose.xyz` for `pose.xyz[0]`.
fn parents(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices(['.', '[']).map(|(end, _)| &name[..end])
}

fn read_fields(file: &TableFile, line: &TextLine) -> Result<Vec<Field>> {
    fields::flatten(&line.text).map_err(|error| {
        let message = format!(
            "this is not a whole JSON object (column {}); write one object a line, as jq -c does",
            error.column()
        );
        let located = file.error(message).with_line(line.number);
        located.with_source(error)
    })
}
