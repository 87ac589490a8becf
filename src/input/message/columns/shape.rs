//! The parts that a topic's messages have, as the schema and the first messages show them.

use std::collections::HashMap;

use crate::input::message::MAX_DEPTH;
use crate::input::message::definitions::{Count, Definitions, Element, Number};
use crate::input::message::visitor::{Value, Visitor};

/// The most parts that a type may have. All items of a list count as one.
pub(super) const MAX_NODES: usize = 1 << 16;
/// The node of the whole message.
pub(super) const ROOT: usize = 0;

/// A tree whose nodes refer to each other by their places. A child comes after its parent.
#[derive(Debug, Clone)]
pub(super) struct Shape {
    pub nodes: Vec<Node>,
    /// Whether parts have been left out for lack of room.
    pub is_overfull: bool,
}

/// A value, a struct or a list. In JSON, one field can be each of them by turns.
#[derive(Debug, Clone, Default)]
pub(super) struct Node {
    /// Empty for the item of a list.
    pub name: String,
    pub parent: usize,
    pub leaf: Option<Leaf>,
    pub fields: Vec<usize>,
    field_by_name: HashMap<String, usize>,
    /// What all items of the list have between them.
    pub item: Option<usize>,
    /// The most items that the list has been seen to have.
    pub longest: usize,
    /// Whether the schema says that it always has that many.
    pub is_fixed: bool,

    /// How many of those have cells.
    pub kept: usize,
    /// Its cells, with those of all that is under it.
    pub width: usize,
    /// Where they begin among those of the parent. For an item, that is where the first does.
    pub offset: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Leaf {
    Byte,
    /// An integer that a 32-bit float holds.
    Short,
    Single,
    /// Any other number.
    Wide,
    Text,
}

impl Shape {
    /// The parts that a schema promises, or none yet if there is no schema.
    pub fn new(definitions: Option<&Definitions>) -> Self {
        let mut shape = Self {
            nodes: vec![Node::default()],
            is_overfull: false,
        };
        if let Some(definitions) = definitions {
            shape.declare(definitions, Element::Struct(0), ROOT, &mut Vec::new());
        }
        shape
    }

    /// A type within itself is left to the messages, which show how deep it goes.
    fn declare(
        &mut self,
        definitions: &Definitions,
        element: Element,
        node: usize,
        open_types: &mut Vec<usize>,
    ) -> Option<()> {
        match element {
            Element::Number(number) => self.nodes[node].leaf = Some(leaf_of(number)),
            Element::Text | Element::WideText => self.nodes[node].leaf = Some(Leaf::Text),
            Element::Bytes => self.value(node, Value::Bytes(&[])),
            Element::Struct(own) if open_types.contains(&own) || open_types.len() > MAX_DEPTH => {}
            Element::Struct(own) => {
                open_types.push(own);
                for (index, field) in definitions.structs[own].iter().enumerate() {
                    let mut child = self.field(node, index, &field.name)?;
                    if field.count != Count::One {
                        if let Count::Fixed(count) = field.count {
                            self.length(child, count);
                            self.nodes[child].is_fixed = true;
                        }
                        child = self.item(child, 0)?;
                    }
                    self.declare(definitions, field.element, child, open_types)?;
                }
                open_types.pop();
            }
        }
        Some(())
    }

    fn add(&mut self, parent: usize, name: &str) -> Option<usize> {
        self.is_overfull |= self.nodes.len() >= MAX_NODES;
        if self.is_overfull {
            return None;
        }
        self.nodes.push(Node {
            name: name.to_owned(),
            parent,
            ..Node::default()
        });
        Some(self.nodes.len() - 1)
    }

    /// The field of this name, which is likely to be at `index`.
    #[inline]
    pub fn find_field(&self, parent: usize, index: usize, name: &str) -> Option<usize> {
        let parent = &self.nodes[parent];
        let likely = parent.fields.get(index);
        let likely = likely.filter(|&&field| self.nodes[field].name == name);
        likely.or_else(|| parent.field_by_name.get(name)).copied()
    }

    /// Gives each node its cells. `kept_items` says how many items of a list have any, given the
    /// list's place, the list and its item.
    pub fn lay_out(&mut self, kept_items: impl Fn(usize, &Node, &Node) -> usize) {
        for place in (0..self.nodes.len()).rev() {
            let mut width = usize::from(self.nodes[place].leaf.is_some());
            for field in self.nodes[place].fields.clone() {
                self.nodes[field].offset = width;
                width = width.saturating_add(self.nodes[field].width);
            }
            if let Some(item) = self.nodes[place].item {
                let kept = kept_items(place, &self.nodes[place], &self.nodes[item]);
                self.nodes[place].kept = kept;
                self.nodes[item].offset = width;
                width = width.saturating_add(kept.saturating_mul(self.nodes[item].width));
            }
            self.nodes[place].width = width;
        }
    }

    /// Adds the name and type of each cell under a node, in their order.
    pub fn list_cells(&self, node: usize, path: &str, cells: &mut Vec<(String, Leaf)>) {
        let node = &self.nodes[node];
        if let Some(leaf) = node.leaf {
            // A JSON message can be a bare value.
            let name = if path.is_empty() { "value" } else { path };
            cells.push((name.to_owned(), leaf));
        }
        for &field in &node.fields {
            self.list_cells(field, &joined(path, &self.nodes[field].name), cells);
        }
        if let Some(item) = node.item.filter(|&item| self.nodes[item].width > 0) {
            for index in 0..node.kept {
                self.list_cells(item, &joined(path, &index.to_string()), cells);
            }
        }
    }

    /// A node's name as a column's begins with it. Each list on the way is at its first item.
    pub fn path(&self, node: usize) -> String {
        if node == ROOT {
            return String::new();
        }
        let Node { name, parent, .. } = &self.nodes[node];
        let is_item = self.nodes[*parent].item == Some(node);
        joined(&self.path(*parent), if is_item { "0" } else { name })
    }
}

pub(super) fn joined(path: &str, name: &str) -> String {
    match path {
        "" => name.to_owned(),
        _ => format!("{path}.{name}"),
    }
}

fn leaf_of(number: Number) -> Leaf {
    match number {
        Number::Single => Leaf::Single,
        Number::Signed(1) | Number::Unsigned(1) => Leaf::Byte,
        _ if number.size() <= 2 => Leaf::Short,
        _ => Leaf::Wide,
    }
}

/// The shape grows to hold each message that it is shown.
impl Visitor<'_> for Shape {
    type Place = usize;

    fn field(&mut self, parent: usize, index: usize, name: &str) -> Option<usize> {
        self.find_field(parent, index, name).or_else(|| {
            let field = self.add(parent, name)?;
            let parent = &mut self.nodes[parent];
            parent.fields.push(field);
            parent.field_by_name.insert(name.to_owned(), field);
            Some(field)
        })
    }

    fn item(&mut self, list: usize, _index: usize) -> Option<usize> {
        if self.nodes[list].item.is_none() {
            self.nodes[list].item = self.add(list, "");
        }
        self.nodes[list].item
    }

    fn length(&mut self, list: usize, count: usize) {
        self.nodes[list].longest = self.nodes[list].longest.max(count);
    }

    fn value(&mut self, node: usize, value: Value<'_>) {
        match value {
            Value::Bytes(bytes) => {
                self.length(node, bytes.len());
                if let Some(item) = self.item(node, 0) {
                    self.nodes[item].leaf = Some(Leaf::Byte);
                }
            }
            Value::Text(_) => self.nodes[node].leaf = Some(Leaf::Text),
            _ => _ = self.nodes[node].leaf.get_or_insert(Leaf::Wide),
        }
    }
}
