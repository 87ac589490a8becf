//! An open Parquet file, and the columns that its schema ends in.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{ConvertedType, Repetition};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, Length, SerializedFileReader};
use parquet::schema::types::{ColumnDescPtr, Type};

use super::guard::{damaged, guarded};
use super::value::Meaning;
use crate::input::table::TableFile;
use crate::input::table::positioned::read_exact_at;
use crate::{Error, ErrorKind, Result};

/// It has no position, so any number of cursors can share it.
pub(crate) struct ParquetFile {
    pub path: PathBuf,
    pub row_count: u64,
    pub leaves: Vec<Leaf>,
    pub(super) reader: SerializedFileReader<FileFrom>,
    /// The number of each row group's first row.
    pub(super) group_starts: Vec<u64>,
}

/// A column as it is stored: the values at one end of the schema's tree.
pub(crate) struct Leaf {
    pub meaning: Meaning,
    pub(super) steps: Vec<Step>,
    pub(super) descriptor: ColumnDescPtr,
}

/// A step on the way from a row to a value.
#[derive(Clone)]
pub(super) enum Step {
    /// A field's place among its neighbours, and its name.
    Field(usize, String),
    /// An element of a list.
    Element,
}

impl Leaf {
    /// The names of the fields that lead to it, with dots between.
    pub fn name(&self) -> String {
        let fields = self.steps.iter().filter_map(|step| match step {
            Step::Field(_, name) => Some(name.as_str()),
            Step::Element => None,
        });
        Vec::from_iter(fields).join(".")
    }

    /// The name of the row's own field that it is, or is part of.
    pub fn root(&self) -> &str {
        &self.descriptor.path().parts()[0]
    }
}

impl ParquetFile {
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let table = TableFile {
            path: path.to_owned(),
            ..TableFile::default()
        };
        if path.exists() && !path.is_file() {
            let cause = "is no regular file, and Parquet is read from its end; save it to a file";
            return Err(Error::new(ErrorKind::Input, cause).with_path(path));
        }
        let file = table.open_file()?;
        let metadata = file.metadata();
        let metadata = metadata.map_err(|error| table.io_error("cannot be read", error))?;
        let whole = FileFrom {
            file: Arc::new(file),
            length: metadata.len(),
            position: 0,
        };
        let reader = guarded(path, || SerializedFileReader::new(whole))?;

        let mut group_starts = Vec::new();
        let mut row_count: u64 = 0;
        for group in reader.metadata().row_groups() {
            group_starts.push(row_count);
            let rows = u64::try_from(group.num_rows()).ok();
            let total = rows.and_then(|rows| row_count.checked_add(rows));
            row_count = total.ok_or_else(|| damaged(path, "its count of rows is impossible"))?;
        }

        let schema = reader.metadata().file_metadata().schema_descr();
        let leaves = guarded(path, || {
            let mut paths = Vec::new();
            walk_fields(schema.root_schema(), &[], &mut paths);
            let leaf = |(steps, descriptor): (Vec<Step>, &ColumnDescPtr)| Leaf {
                meaning: Meaning::of(descriptor),
                steps,
                descriptor: descriptor.clone(),
            };
            Ok(paths.into_iter().zip(schema.columns()).map(leaf).collect())
        })?;
        Ok(Arc::new(Self {
            path: path.to_owned(),
            row_count,
            leaves,
            reader,
            group_starts,
        }))
    }

    /// The number of the leaf with this [name](Leaf::name).
    pub fn leaf(&self, name: &str) -> Option<usize> {
        self.leaves.iter().position(|leaf| leaf.name() == name)
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::new(ErrorKind::Input, cause).with_path(&self.path)
    }

    /// How many values and nulls the file says that a leaf has.
    pub(super) fn stated_values(&self, leaf: usize) -> i128 {
        let groups = self.reader.metadata().row_groups().iter();
        let chunks = groups.filter_map(|group| group.columns().get(leaf));
        chunks.map(|chunk| i128::from(chunk.num_values())).sum()
    }
}

fn walk_fields(group: &Type, steps: &[Step], paths: &mut Vec<Vec<Step>>) {
    for (place, field) in group.get_fields().iter().enumerate() {
        let mut steps = steps.to_vec();
        steps.push(Step::Field(place, field.name().to_owned()));
        walk(field, steps, paths);
    }
}

/// Adds the path of each leaf under `node`, without the groups that only wrap a list's elements.
fn walk(node: &Type, mut steps: Vec<Step>, paths: &mut Vec<Vec<Step>>) {
    let info = node.get_basic_info();
    if info.repetition() == Repetition::REPEATED {
        steps.push(Step::Element);
    }
    if node.is_primitive() {
        paths.push(steps);
        return;
    }
    let is_list = matches!(
        info.converted_type(),
        ConvertedType::LIST | ConvertedType::MAP
    );
    let ([repeated], true) = (node.get_fields(), is_list) else {
        return walk_fields(node, &steps, paths);
    };
    // In old files, what is repeated is itself the element.
    let is_element = repeated.name() == "array" || repeated.name().ends_with("_tuple");
    if repeated.is_group()
        && !is_element
        && let [element] = repeated.get_fields()
    {
        steps.push(Step::Element);
        return walk(element, steps, paths);
    }
    walk(repeated, steps, paths);
}

/// A file from some byte on. The crate's own reader would share one position between all columns.
#[derive(Clone)]
pub(super) struct FileFrom {
    file: Arc<File>,
    length: u64,
    position: u64,
}

impl Read for FileFrom {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let remaining = self.length.saturating_sub(self.position);
        let count = remaining.min(buffer.len() as u64) as usize;
        read_exact_at(&self.file, &mut buffer[..count], self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Length for FileFrom {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for FileFrom {
    type T = BufReader<Self>;

    fn get_read(&self, position: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(Self {
            position,
            ..self.clone()
        }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if length as u64 > self.length.saturating_sub(start) {
            return Err(ParquetError::EOF("a part lies beyond its end".to_owned()));
        }
        let mut bytes = vec![0; length];
        read_exact_at(&self.file, &mut bytes, start)?;
        Ok(bytes.into())
    }
}
