//! What the bytes of a stream's samples mean: their fields, scales, axes and names.

use super::klv::{self, Key};
use super::payload::Chunk;
use crate::Time;
use crate::input::table::Row;

/// The type of a sample whose fields are listed by `TYPE`.
const COMPLEX: u8 = b'?';

/// The streams of motion sensors, and the order of their axes where a file states none.
const SENSOR_KEYS: &[&Key] = &[b"GYRO", b"ACCL"];
const DEFAULT_AXES: &str = "ZXY";

/// The columns of `GPS9`. `GPS5` has the first five.
const GPS_COLUMNS: [&str; 9] = [
    "latitude",
    "longitude",
    "altitude",
    "speed_2d",
    "speed_3d",
    "days",
    "seconds",
    "dop",
    "fix",
];

/// A number or a text in a sample.
#[derive(Debug, Clone, Copy)]
struct Field {
    type_code: u8,
    length: usize,
    /// What its number is divided by.
    scale: f64,
}

impl Field {
    fn is_text(&self) -> bool {
        matches!(self.type_code, b'c' | b'F' | b'G' | b'U')
    }
}

/// How to make rows of a chunk's samples.
pub(super) struct Layout {
    fields: Vec<Field>,
    /// Each row's weights give one column from the scaled numbers. Empty if they stay as they are.
    matrix: Vec<Vec<f64>>,
    pub columns: Vec<String>,
    pub labels: Vec<String>,
}

impl Layout {
    /// `None` if the samples are nested, compressed, or not as their type says.
    pub fn of(chunk: &Chunk<'_>) -> Option<Self> {
        let fields = fields(chunk)?;
        let label_count = fields.iter().filter(|field| field.is_text()).count();
        let column_count = fields.len() - label_count;

        let key = klv::text(&chunk.id.key).trim().to_lowercase();
        let axes = Axes::of(chunk, column_count);
        let columns = match (&chunk.id.key, column_count) {
            (b"GPS5", 5) | (b"GPS9", 9) => {
                let names = GPS_COLUMNS[..column_count].iter();
                names.map(|&name| name.to_owned()).collect()
            }
            _ if axes.names.is_empty() => numbered(&key, column_count),
            _ => {
                let letters = axes.names.iter().map(char::to_ascii_lowercase);
                letters.map(|axis| format!("{key}.{axis}")).collect()
            }
        };
        Some(Self {
            fields,
            matrix: axes.matrix,
            columns,
            labels: numbered(&format!("{key}.text"), label_count),
        })
    }

    pub fn row(&self, time: Time, mut sample: &[u8]) -> Row {
        let mut row = Row::at(time);
        for field in &self.fields {
            let (bytes, rest) = sample.split_at(field.length.min(sample.len()));
            sample = rest;
            if field.type_code == b'G' {
                let digits = bytes.iter().map(|byte| format!("{byte:02x}"));
                row.labels.push(digits.collect());
            } else if field.is_text() {
                row.labels.push(klv::text(bytes));
            } else {
                let number = klv::number(field.type_code, bytes).unwrap_or(f64::NAN);
                row.values.push(number / field.scale);
            }
        }

        if !self.matrix.is_empty() {
            let weighted_sum = |weights: &Vec<f64>| {
                let terms = weights.iter().zip(&row.values);
                terms.map(|(weight, value)| weight * value).sum()
            };
            row.values = self.matrix.iter().map(weighted_sum).collect();
        }
        row
    }
}

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    match count {
        1 => vec![prefix.to_owned()],
        _ => (0..count).map(|at| format!("{prefix}.{at}")).collect(),
    }
}

fn fields(chunk: &Chunk<'_>) -> Option<Vec<Field>> {
    let filled = || chunk.data.iter().filter(|item| !item.body.is_empty());
    let item = filled().next().unwrap_or(&chunk.data[0]);
    let form = (item.type_code, item.sample_bytes);
    if filled().any(|other| (other.type_code, other.sample_bytes) != form) {
        return None;
    }

    let types = match item.type_code {
        b'c' => {
            let whole_text = Field {
                type_code: b'c',
                length: usize::MAX,
                scale: 1.0,
            };
            return Some(vec![whole_text]);
        }
        COMPLEX => expand_types(&chunk.text(b"TYPE")?, item.sample_bytes)?,
        plain => vec![plain; item.sample_bytes / klv::size_of_type(plain)?],
    };

    // There is one scale for all, or one for each value.
    let scales = chunk.property(b"SCAL").map(|item| item.numbers());
    let scales: Vec<f64> = scales.into_iter().flatten().take(types.len()).collect();
    let mut fields: Vec<Field> = Vec::new();
    for (place, &type_code) in types.iter().enumerate() {
        if let Some(text) = fields.last_mut()
            && [text.type_code, type_code] == *b"cc"
        {
            text.length += 1;
            continue;
        }
        let scale = scales.get(if scales.len() == 1 { 0 } else { place });
        fields.push(Field {
            type_code,
            length: klv::size_of_type(type_code)?,
            scale: scale.copied().filter(|it| it.is_normal()).unwrap_or(1.0),
        });
    }
    let length: usize = fields.iter().map(|field| field.length).sum();
    (length > 0 && length == item.sample_bytes).then_some(fields)
}

/// Writes `f[3]L` out as `fffL`. `None` if that has more than `max_count` types.
fn expand_types(written: &str, max_count: usize) -> Option<Vec<u8>> {
    let mut types = Vec::new();
    let mut rest = written;
    while let Some((code, after)) = rest.split_at_checked(1) {
        let mut count = 1;
        rest = after;
        if let Some(inside) = after.strip_prefix('[') {
            let (digits, after) = inside.split_once(']')?;
            count = digits.parse().ok()?;
            rest = after;
        }
        if count > max_count - types.len() {
            return None;
        }
        types.extend(std::iter::repeat_n(code.as_bytes()[0], count));
    }
    Some(types)
}

/// The camera's axes that a stream's columns are along.
#[derive(Default)]
struct Axes {
    /// Empty if the columns are not known to be axes.
    names: Vec<char>,
    matrix: Vec<Vec<f64>>,
}

impl Axes {
    /// `ORIN` names the stored axes and `ORIO` those to be given, with small letters for reversed
    /// ones. `MTRX` leads from the first to the second, and may also calibrate.
    fn of(chunk: &Chunk<'_>, count: usize) -> Self {
        let is_whole =
            |names: &Vec<char>| names.len() == count && names.iter().all(char::is_ascii_alphabetic);
        let stated = |key| Some(chunk.text(key)?.chars().collect()).filter(is_whole);
        let usual = Some(DEFAULT_AXES.chars().collect()).filter(is_whole);
        let usual = usual.filter(|_| SENSOR_KEYS.contains(&&chunk.id.key));
        let stored = stated(b"ORIN");
        let wanted = stated(b"ORIO");

        let weights = chunk.property(b"MTRX").map(|item| item.numbers());
        let weights: Vec<f64> = weights.into_iter().flatten().collect();
        if count > 1 && weights.len() == count * count {
            return Self {
                names: wanted.or(usual).unwrap_or_default(),
                matrix: weights.chunks(count).map(<[f64]>::to_vec).collect(),
            };
        }

        let Some(stored) = stored else {
            return Self {
                names: usual.unwrap_or_default(),
                matrix: Vec::new(),
            };
        };
        let names = wanted.unwrap_or_else(|| stored.clone());
        let weights_for = |axis: &char| {
            let weight = |own: &char| match own.eq_ignore_ascii_case(axis) {
                false => 0.0,
                true if own.is_ascii_lowercase() => -1.0,
                true => 1.0,
            };
            stored.iter().map(weight).collect()
        };
        Self {
            matrix: names.iter().map(weights_for).collect(),
            names,
        }
    }
}
