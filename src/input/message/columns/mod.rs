//! Messages as the rows of a table.
//!
//! A message is flattened into *cells*, one for each value that its shape has room for. The columns
//! are those cells that are wanted.

mod filling;
mod joints;
mod shape;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use joints::Joints;
use shape::{Leaf, MAX_NODES, Node, ROOT, Shape};

use super::stamp::Part;
use super::{MessageType, fault};
use crate::error::shown;
use crate::input::table::{Row, TableFile, chosen_columns};
use crate::{Error, Result, Setting, TableInfo, Time, ValueType};

/// A longer list of bytes is taken for a blob, and has columns only if it is asked for.
const MAX_UNASKED_BYTES: usize = 1024;
/// The same for the cells of any other list.
const MAX_UNASKED_CELLS: usize = 16_384;
/// The most cells of a message.
const MAX_CELLS: usize = 1 << 20;

/// How a topic's messages become rows. Clones share which warnings have been given.
#[derive(Debug, Clone)]
pub(crate) struct Columns {
    message_type: MessageType,
    /// What warnings and errors are about.
    file: TableFile,
    shape: Shape,
    joints: Option<Joints>,
    /// Where each cell goes.
    targets: Vec<Target>,
    info: TableInfo,
    /// For each node, whether a loss of what is in it has yet to be warned of.
    is_watched: Arc<[AtomicBool]>,
    has_warned_of_joint: Arc<AtomicBool>,
}

#[derive(Debug, Clone, Copy)]
enum Target {
    Nowhere,
    Number(usize),
    Text(usize),
}

impl Columns {
    pub(super) fn survey(message_type: &MessageType, first_messages: &[&[u8]]) -> Result<Self> {
        let mut shape = Shape::new(message_type.definitions());
        for message in first_messages {
            // It is an error only once its row is asked for.
            if let Err(error) = message_type.walk(message, &mut shape, ROOT) {
                log::debug!("finding columns: the topic {error}");
            }
        }
        if shape.is_overfull {
            return Err(fault(format!(
                "has messages with more than {MAX_NODES} fields"
            )));
        }
        let file = TableFile {
            path: message_type.name.as_ref().into(),
            ..TableFile::default()
        };
        let joints = Joints::survey(message_type, first_messages);
        Self::new(message_type.clone(), file, shape, joints, None)
    }

    /// Says which input the warnings and errors are about. Until then they name the type.
    pub fn of_file(self, file: TableFile) -> Self {
        Self { file, ..self }
    }

    /// Only the columns that these names stand for.
    ///
    /// Naming a list that was left out brings it in, and naming an item makes its list that long.
    pub fn choose(&self, wanted: &[String]) -> Result<Self> {
        let mut wanted = wanted.to_vec();
        let mut joints = self.joints.clone();
        let mut strangers = Vec::new();
        if let Some(joints) = &mut joints {
            for name in &mut wanted {
                *name = joints.numbered(name, &self.shape, &mut strangers);
            }
        }
        for joint in strangers {
            log::warn!(
                "{}: its first messages have no joint {joint:?}, so its columns begin empty",
                shown(&self.file.path)
            );
        }
        Self::new(
            self.message_type.clone(),
            self.file.clone(),
            self.shape.clone(),
            joints,
            Some(&wanted),
        )
    }

    /// All but the `clock`, which is the caller's to describe.
    pub fn info(&self) -> TableInfo {
        self.info.clone()
    }

    pub fn row(&self, message: &[u8], time: Time) -> Result<Row> {
        filling::row(self, message, time)
    }

    fn new(
        message_type: MessageType,
        file: TableFile,
        mut shape: Shape,
        joints: Option<Joints>,
        wanted: Option<&[String]>,
    ) -> Result<Self> {
        if let Some(joints) = &joints {
            joints.make_room(&mut shape);
        }
        let asked = Asked::new(&shape, wanted.unwrap_or_default());
        shape.lay_out(|place, list, item| asked.kept_items(place, list, item));
        if shape.nodes[ROOT].width > MAX_CELLS {
            let cause = format!("would have more than {MAX_CELLS} columns");
            let error = fault(cause).with_path(&file.path);
            return Err(match wanted {
                Some(_) => error.with_cure("name fewer items with {}", &[Setting::Columns]),
                None => error,
            });
        }
        let mut cells = Vec::new();
        shape.list_cells(ROOT, "", &mut cells);

        // The header comes last, so that columns have the same numbers with it and without.
        let header = header_cells(&shape);
        let mut taken = Vec::from_iter((0..cells.len()).filter(|cell| !header.contains(cell)));
        if let Some(wanted) = wanted {
            taken.extend(header);
            let names = Vec::from_iter(taken.iter().map(|&cell| cells[cell].0.clone()));
            let offered = Vec::from_iter(0..names.len());
            let chosen = chosen_columns::by_name(&file, wanted, &names, &offered)?;
            taken = chosen.into_iter().map(|column| taken[column]).collect();
        }

        let (targets, mut info) = describe(&cells, &taken);
        if let Some(joints) = &joints {
            info.columns_by_joint = info.columns.iter().map(|it| joints.named(it)).collect();
        }
        log::debug!(
            "{} has {} columns of numbers and {} of text",
            message_type.name,
            info.columns.len(),
            info.labels.len()
        );
        let is_watched = |&is_whole: &bool| AtomicBool::new(is_whole || wanted.is_none());
        Ok(Self {
            is_watched: asked.is_whole.iter().map(is_watched).collect(),
            message_type,
            file,
            shape,
            joints,
            has_warned_of_joint: Arc::default(),
            targets,
            info,
        })
    }

    /// Warns once that something in a node has no column. `loss` is given the node's path.
    fn warn(&self, node: usize, loss: impl FnOnce(String) -> Error) {
        // A check makes no use of the columns.
        if self.is_watched[node].swap(false, Ordering::Relaxed) && !self.file.inspection.is_on() {
            log::warn!("{}", loss(self.shape.path(node)).with_path(&self.file.path));
        }
    }

    fn warn_of_joint(&self, joint: &str) {
        if self.has_warned_of_joint.swap(true, Ordering::Relaxed) || self.file.inspection.is_on() {
            return;
        }
        let error = fault(format!(
            "has a message with the joint {joint:?}, which the first messages lack, so it has no \
             columns; a list's name with .{joint} after it stands for one"
        ));
        let error = error.with_cure("give that with {}", &[Setting::Columns]);
        log::warn!("{}", error.with_path(&self.file.path));
    }

    fn warn_of_items(&self, list: usize, item: usize, count: usize) {
        self.warn(list, |path| {
            let kept = self.shape.nodes[list].kept;
            let cause = format!(
                "has a message with {count} items in {path:?}, of which {kept} have columns"
            );
            // A list within a list is as long in each item of that, so all of those are asked for.
            let steps = path.split('.').take_while(|&step| step != "0");
            let outermost = Vec::from_iter(steps).join(".");
            let has_room = self.shape.nodes[item].width.saturating_mul(count) <= MAX_CELLS;
            if outermost.is_empty() || !has_room {
                return fault(format!("{cause}; the others are left out"));
            }
            let names = format!("{outermost},{path}.{}", count - 1);
            let error = fault(format!("{cause}; the names {names} stand for them all"));
            error.with_cure("give those with {}", &[Setting::Columns])
        });
    }
}

/// What the caller's names say of the lists.
struct Asked {
    /// For each node, whether it has been named, or something that it is under.
    is_whole: Vec<bool>,
    /// The length that a list needs to have the items that are named.
    lengths: HashMap<usize, usize>,
}

impl Asked {
    fn new(shape: &Shape, wanted: &[String]) -> Self {
        let mut asked = Self {
            is_whole: vec![false; shape.nodes.len()],
            lengths: HashMap::new(),
        };
        for name in wanted {
            asked.follow(shape, &chosen_columns::as_path(name));
        }
        for (place, node) in shape.nodes.iter().enumerate() {
            asked.is_whole[place] |= asked.is_whole[node.parent];
        }
        asked
    }

    fn follow(&mut self, shape: &Shape, path: &str) -> Option<()> {
        let mut node = ROOT;
        for step in path.split('.') {
            if let Some(field) = shape.find_field(node, 0, step) {
                node = field;
                continue;
            }
            let index: usize = step.parse().ok()?;
            let length = self.lengths.entry(node).or_default();
            *length = index.saturating_add(1).max(*length);
            node = shape.nodes[node].item?;
        }
        self.is_whole[node] = true;
        Some(())
    }

    fn kept_items(&self, place: usize, list: &Node, item: &Node) -> usize {
        let limit = match item.leaf {
            _ if self.is_whole[place] => usize::MAX,
            Some(Leaf::Byte) => MAX_UNASKED_BYTES,
            _ => MAX_UNASKED_CELLS,
        };
        let fits = list.longest.saturating_mul(item.width) <= limit;
        let named = self.lengths.get(&place).copied().unwrap_or(0);
        let possible = if list.is_fixed {
            list.longest
        } else {
            usize::MAX
        };
        let seen = if fits { list.longest } else { 0 };
        seen.max(named.min(possible))
    }
}

/// The cells of the message's header, or of its stamp if that stands alone.
fn header_cells(shape: &Shape) -> std::ops::Range<usize> {
    fn has_seconds(shape: &Shape, parent: Part, node: usize) -> bool {
        let node = &shape.nodes[node];
        parent.field(&node.name).is_some_and(|part| {
            let mut fields = node.fields.iter();
            part == Part::Seconds || fields.any(|&field| has_seconds(shape, part, field))
        })
    }

    let mut fields = shape.nodes[ROOT].fields.iter();
    let header = fields.find(|&&field| has_seconds(shape, Part::Message, field));
    header.map_or(0..0, |&header| {
        let Node { offset, width, .. } = shape.nodes[header];
        offset..offset + width
    })
}

/// Makes columns of the cells that are `taken`.
fn describe(cells: &[(String, Leaf)], taken: &[usize]) -> (Vec<Target>, TableInfo) {
    let mut targets = vec![Target::Nowhere; cells.len()];
    let mut info = TableInfo::default();
    for &cell in taken {
        let (name, leaf) = &cells[cell];
        if *leaf == Leaf::Text {
            targets[cell] = Target::Text(info.labels.len());
            info.labels.push(name.clone());
        } else {
            targets[cell] = Target::Number(info.columns.len());
            info.columns.push(name.clone());
        }
    }
    info.shape = vec![info.columns.len()];

    let has = |leaf| taken.iter().any(|&cell| cells[cell].1 == leaf);
    if has(Leaf::Single) && !has(Leaf::Wide) {
        info.single_precision = true;
        info.value_type = ValueType::F32;
    }
    (targets, info)
}
