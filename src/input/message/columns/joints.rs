//! Messages whose lists are in the order of a list of names, as those of `JointState` are.
//!
//! That order may change from one message to the next, and a message may have only some of the
//! joints. So each joint has a *slot*, which is the item of every list that it is put in.

use std::borrow::Cow;

use super::shape::{ROOT, Shape};
use crate::input::message::MessageType;
use crate::input::message::ros::short_name;
use crate::input::message::visitor::{Value, Visitor};
use crate::input::table::chosen_columns::as_path;

/// Each type, and its field that names the items of all its lists.
const NAMING_FIELDS: [(&str, &str); 5] = [
    ("sensor_msgs/JointState", "name"),
    ("sensor_msgs/MultiDOFJointState", "joint_names"),
    ("control_msgs/DynamicJointState", "joint_names"),
    ("gazebo_msgs/ModelStates", "name"),
    ("gazebo_msgs/LinkStates", "name"),
];

#[derive(Debug, Clone)]
pub(super) struct Joints {
    field: &'static str,
    /// By slot, which is the order in which they first appear.
    names: Vec<String>,
}

/// Where the items of one message's lists go.
pub(super) struct Slots {
    /// By item. `None` is for a joint that has no slot.
    of_items: Vec<Option<usize>>,
    joint_count: usize,
    /// The first joint that has no slot.
    pub stranger: Option<String>,
}

impl Joints {
    /// `None` unless the type is one that names its joints, and these messages do.
    pub fn survey(message_type: &MessageType, first_messages: &[&[u8]]) -> Option<Self> {
        let type_name = short_name(&message_type.name);
        let (_, field) = NAMING_FIELDS.into_iter().find(|it| type_name == it.0)?;
        let mut joints = Self {
            field,
            names: Vec::new(),
        };
        for message in first_messages {
            for name in joints.names_in(message_type, message).unwrap_or_default() {
                joints.slot_for(&name);
            }
        }
        log::debug!("the items of {type_name} are {:?}", joints.names);
        (!joints.names.is_empty()).then_some(joints)
    }

    /// `None` unless the message tells its items apart by their names.
    fn names_in<'a>(&self, of: &MessageType, message: &'a [u8]) -> Option<Vec<Cow<'a, str>>> {
        let mut reader = NameReader {
            field: self.field,
            names: Vec::new(),
        };
        of.walk(message, &mut reader, Part::Message).ok()?;
        let mut distinct = Vec::from_iter(&reader.names);
        distinct.sort_unstable();
        distinct.dedup();
        let are_distinct = !distinct.is_empty() && distinct.len() == reader.names.len();
        are_distinct.then_some(reader.names)
    }

    fn slot_of(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    /// Gives a joint a slot if it has none.
    fn slot_for(&mut self, name: &str) -> usize {
        self.slot_of(name).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }

    /// Makes each list that is in use long enough for all joints.
    pub fn make_room(&self, shape: &mut Shape) {
        for field in shape.nodes[ROOT].fields.clone() {
            if shape.nodes[field].longest > 0 {
                shape.length(field, self.names.len());
            }
        }
    }

    /// Turns a caller's `position.elbow` into `position.1`. A joint that is new gets a slot, and is
    /// added to `strangers`.
    pub fn numbered(&mut self, wanted: &str, shape: &Shape, strangers: &mut Vec<String>) -> String {
        let path = as_path(wanted);
        let Some((list, joint)) = path.split_once('.') else {
            return wanted.to_owned();
        };
        let field = shape.find_field(ROOT, 0, list);
        let is_list = field.is_some_and(|field| shape.nodes[field].item.is_some());
        let first_step = joint.split('.').next().unwrap_or(joint);
        if !is_list || first_step.parse::<usize>().is_ok() {
            return wanted.to_owned();
        }
        if self.slot_of(joint).is_none() {
            strangers.push(joint.to_owned());
        }
        format!("{list}.{}", self.slot_for(joint))
    }

    /// Turns the column `position.1` into `position.elbow`.
    pub fn named(&self, column: &str) -> String {
        let mut steps = Vec::from_iter(column.split('.'));
        if let Some(slot) = steps.get(1).and_then(|step| step.parse::<usize>().ok())
            && let Some(name) = self.names.get(slot)
        {
            steps[1] = name;
        }
        steps.join(".")
    }

    /// `None` if the message's items have to stay in their places.
    pub fn slots(&self, message_type: &MessageType, message: &[u8]) -> Option<Slots> {
        let names = self.names_in(message_type, message)?;
        let of_items = Vec::from_iter(names.iter().map(|name| self.slot_of(name)));
        let stranger = of_items.iter().position(Option::is_none);
        Some(Slots {
            stranger: stranger.map(|item| names[item].to_string()),
            joint_count: self.names.len(),
            of_items,
        })
    }
}

impl Slots {
    pub fn of_item(&self, item: usize) -> Option<usize> {
        // An item without a name keeps its place, unless that is a joint's.
        let own_place = (item >= self.joint_count).then_some(item);
        self.of_items.get(item).copied().unwrap_or(own_place)
    }

    /// How long a list has to be to take this many items.
    pub fn length_for(&self, count: usize) -> usize {
        let slots = (0..count).filter_map(|item| self.of_item(item));
        slots.max().map_or(0, |last| last + 1)
    }
}

struct NameReader<'a> {
    field: &'static str,
    names: Vec<Cow<'a, str>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Message,
    Names,
    Name,
}

impl<'a> Visitor<'a> for NameReader<'a> {
    type Place = Part;

    fn field(&mut self, parent: Part, _index: usize, name: &str) -> Option<Part> {
        (parent == Part::Message && name == self.field).then_some(Part::Names)
    }

    fn item(&mut self, list: Part, _index: usize) -> Option<Part> {
        (list == Part::Names).then_some(Part::Name)
    }

    fn value(&mut self, part: Part, value: Value<'a>) {
        if let (Part::Name, Value::Text(name)) = (part, value) {
            self.names.push(name);
        }
    }
}
