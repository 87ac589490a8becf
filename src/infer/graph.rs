//! What a model's graph says of its outputs, which ONNX Runtime does not pass on.
//!
//! An ONNX file is a protocol buffer. Only its nodes are read here, and the weights are skipped.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

// The numbers of fields in `onnx.proto`.
const MODEL_GRAPH: u64 = 7;
const GRAPH_NODE: u64 = 1;
const NODE_INPUT: u64 = 1;
const NODE_OUTPUT: u64 = 2;
const NODE_OPERATOR: u64 = 4;

/// Operators that change the shape or type of their first input, and not what it means.
const PASSING_ON: [&str; 8] = [
    "Identity",
    "Reshape",
    "Flatten",
    "Squeeze",
    "Unsqueeze",
    "Cast",
    "QuantizeLinear",
    "DequantizeLinear",
];

#[derive(Debug, Default)]
struct Node {
    operator: String,
    inputs: Vec<String>,
    outputs: Vec<String>,
}

impl Node {
    /// The inputs whose numbers, and not just whose shapes, decide the shape of its outputs.
    fn shaping_inputs(&self) -> &[String] {
        match self.operator.as_str() {
            "NonZero" | "NonMaxSuppression" | "Unique" | "Range" | "ConstantOfShape" | "If"
            | "Loop" => &self.inputs,
            "Compress" | "Slice" | "TopK" | "Expand" | "Tile" | "Reshape" | "Pad" => {
                self.inputs.get(1..).unwrap_or_default()
            }
            _ => &[],
        }
    }
}

/// A model's nodes, each after those that feed it.
#[derive(Debug, Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
}

impl Graph {
    pub fn read(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut nodes = Vec::new();
        read_fields(&mut BufReader::new(file), length, |file, field, length| {
            if field != MODEL_GRAPH {
                return Ok(());
            }
            read_fields(file, length, |file, field, length| {
                if field == GRAPH_NODE {
                    nodes.push(read_node(file, length)?);
                }
                Ok(())
            })
        })?;
        Ok(Self { nodes })
    }

    /// For each tensor, the operator that last computed its numbers.
    pub fn last_operators(&self) -> HashMap<&str, &str> {
        let mut operators = HashMap::new();
        for node in &self.nodes {
            let mut operator = node.operator.as_str();
            if PASSING_ON.contains(&operator)
                && let Some(input) = node.inputs.first()
            {
                operator = operators.get(input.as_str()).copied().unwrap_or(operator);
            }
            operators.extend(node.outputs.iter().map(|name| (name.as_str(), operator)));
        }
        operators
    }

    /// The tensors whose shape may depend on the numbers in the model's `inputs`.
    pub fn varying_tensors<'a>(
        &'a self,
        inputs: impl Iterator<Item = &'a str>,
    ) -> HashSet<&'a str> {
        let any_in = |names: &[String], set: &HashSet<&str>| {
            names.iter().any(|name| set.contains(name.as_str()))
        };

        let mut from_numbers: HashSet<&str> = inputs.collect();
        let mut varying = HashSet::new();
        for node in &self.nodes {
            let outputs = node.outputs.iter().map(String::as_str);
            let varies =
                any_in(&node.inputs, &varying) || any_in(node.shaping_inputs(), &from_numbers);
            let reads_only_shape = matches!(node.operator.as_str(), "Shape" | "Size");
            if varies || (!reads_only_shape && any_in(&node.inputs, &from_numbers)) {
                from_numbers.extend(outputs.clone());
            }
            if varies {
                varying.extend(outputs);
            }
        }
        varying
    }
}

type Source = BufReader<File>;

fn read_node(file: &mut Source, length: u64) -> io::Result<Node> {
    let mut node = Node::default();
    read_fields(file, length, |file, field, length| {
        let mut text = || io::read_to_string(file.by_ref().take(length));
        match field {
            // An optional input or output that is left out has an empty name.
            NODE_INPUT => node.inputs.push(text()?),
            NODE_OUTPUT if length > 0 => node.outputs.push(text()?),
            NODE_OPERATOR => node.operator = text()?,
            _ => {}
        }
        Ok(())
    })?;
    Ok(node)
}

/// Goes through a message of `length` bytes. Calls `read` with the number and length of each field
/// that is a string or a message, and skips whatever that leaves unread.
fn read_fields(
    file: &mut Source,
    length: u64,
    mut read: impl FnMut(&mut Source, u64, u64) -> io::Result<()>,
) -> io::Result<()> {
    const VARINT: u64 = 0;
    const EIGHT_BYTES: u64 = 1;
    const WITH_LENGTH: u64 = 2;
    const FOUR_BYTES: u64 = 5;

    let end = file.stream_position()? + length;
    while file.stream_position()? < end {
        let key = read_varint(file)?;
        match key & 7 {
            VARINT => drop(read_varint(file)?),
            EIGHT_BYTES => file.seek_relative(8)?,
            FOUR_BYTES => file.seek_relative(4)?,
            WITH_LENGTH => {
                let length = read_varint(file)?;
                let field_end = file.stream_position()?.saturating_add(length);
                if field_end > end {
                    return Err(io::ErrorKind::InvalidData.into());
                }
                read(file, key >> 3, length)?;
                let position = file.stream_position()?;
                file.seek_relative(field_end as i64 - position as i64)?;
            }
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
    Ok(())
}

/// Reads a number that has seven bits in each byte, the lowest first.
fn read_varint(file: &mut Source) -> io::Result<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let mut byte = [0];
        file.read_exact(&mut byte)?;
        number |= u64::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            return Ok(number);
        }
    }
    Err(io::ErrorKind::InvalidData.into())
}
