//! Filling a row from a message.

use super::joints::Slots;
use super::shape::{ROOT, joined};
use super::{Columns, Target};
use crate::input::message::fault;
use crate::input::message::visitor::{Value, Visitor};
use crate::input::table::Row;
use crate::{Result, Time};

pub(super) fn row(columns: &Columns, message: &[u8], time: Time) -> Result<Row> {
    let joints = columns.joints.as_ref();
    let slots = joints.and_then(|joints| joints.slots(&columns.message_type, message));
    if let Some(joint) = slots.as_ref().and_then(|slots| slots.stranger.as_ref()) {
        columns.warn_of_joint(joint);
    }
    let mut filling = Filling {
        columns,
        slots,
        row: Row::at(time),
        integer_count: 0,
    };
    filling.row.values = vec![f64::NAN; columns.info.columns.len()];
    filling.row.labels = vec![String::new(); columns.info.labels.len()];
    let root = Place {
        node: ROOT,
        cell: Some(0),
    };
    columns.message_type.walk(message, &mut filling, root)?;

    let mut row = filling.row;
    row.has_only_integers = filling.integer_count == row.values.len();
    Ok(row)
}

struct Filling<'c> {
    columns: &'c Columns,
    /// Set if the message names its joints.
    slots: Option<Slots>,
    row: Row,
    integer_count: usize,
}

#[derive(Clone, Copy)]
struct Place {
    node: usize,
    /// The first of its cells. A joint that has no slot has none.
    cell: Option<usize>,
}

impl Filling<'_> {
    /// Where the items of a list go, if they are joints.
    fn slots_in(&self, list: Place) -> Option<&Slots> {
        let slots = self.slots.as_ref();
        slots.filter(|_| self.columns.shape.nodes[list.node].parent == ROOT)
    }

    fn bytes(&mut self, list: Place, bytes: &[u8]) {
        for (index, &byte) in bytes.iter().enumerate() {
            let Some(item) = self.item(list, index) else {
                break;
            };
            self.value(item, Value::Integer(byte.into()));
        }
        self.length(list, bytes.len());
    }

    /// Only JSON, and types that hold themselves, can surprise in this way.
    fn warn_of_novelty(&self, node: usize, name: Option<&str>) {
        self.columns.warn(node, |path| {
            let path = name.map_or(path.clone(), |name| joined(&path, name));
            fault(format!(
                "has a message with something in {path:?} that the first messages lack; \
                 that has no column, and is left out"
            ))
        });
    }
}

impl Visitor<'_> for Filling<'_> {
    type Place = Place;

    #[inline]
    fn field(&mut self, parent: Place, index: usize, name: &str) -> Option<Place> {
        let shape = &self.columns.shape;
        let Some(node) = shape.find_field(parent.node, index, name) else {
            self.warn_of_novelty(parent.node, Some(name));
            return None;
        };
        let cell = Some(parent.cell? + shape.nodes[node].offset);
        Some(Place { node, cell })
    }

    #[inline]
    fn item(&mut self, list: Place, index: usize) -> Option<Place> {
        let nodes = &self.columns.shape.nodes;
        let kept = nodes[list.node].kept;
        let node = nodes[list.node].item.filter(|_| kept > 0)?;
        let slot = match self.slots_in(list) {
            // Joints that have slots may follow one that has none, so the list goes on.
            Some(slots) => slots.of_item(index).filter(|&slot| slot < kept),
            None if index < kept => Some(index),
            None => return None,
        };
        let first_cell = list.cell? + nodes[node].offset;
        let cell = slot.map(|slot| first_cell + slot * nodes[node].width);
        Some(Place { node, cell })
    }

    fn length(&mut self, list: Place, count: usize) {
        let count = self.slots_in(list).map_or(count, |it| it.length_for(count));
        let node = &self.columns.shape.nodes[list.node];
        match node.item {
            _ if count <= node.kept => {}
            Some(item) => self.columns.warn_of_items(list.node, item, count),
            None => self.warn_of_novelty(list.node, None),
        }
    }

    #[inline]
    fn value(&mut self, place: Place, value: Value<'_>) {
        if let Value::Bytes(bytes) = value {
            return self.bytes(place, bytes);
        }
        if self.columns.shape.nodes[place.node].leaf.is_none() {
            return self.warn_of_novelty(place.node, None);
        }
        let Some(cell) = place.cell else { return };
        let row = &mut self.row;
        match (self.columns.targets[cell], value) {
            (Target::Nowhere, _) => {}
            (Target::Number(column), Value::Float(float)) => row.values[column] = float,
            (Target::Number(column), Value::Integer(integer)) => {
                // A field that a message repeats counts once.
                self.integer_count += usize::from(row.values[column].is_nan());
                row.set_integer(column, integer);
            }
            (Target::Text(column), Value::Text(text)) => row.labels[column] = text.into_owned(),
            (Target::Text(column), Value::Float(float)) => row.labels[column] = float.to_string(),
            (Target::Text(column), Value::Integer(whole)) => row.labels[column] = whole.to_string(),
            _ => self.warn_of_novelty(place.node, None),
        }
    }
}
