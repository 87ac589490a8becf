//! Writing columns of numbers, texts and lists of those as a Parquet file.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType, FloatType, Int64Type};
use parquet::errors::Result as ParquetResult;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{Type, TypePtr};

use crate::Result;
use crate::output::errors::{create_error, output_error};

pub(super) struct Column {
    pub name: String,
    /// The lengths of a row's lists within lists. It is empty for a single value.
    pub shape: Vec<usize>,
    /// Row after row.
    pub values: Values,
}

pub(super) enum Values {
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
    Integers(Vec<i64>),
    Texts(Vec<ByteArray>),
}

impl Values {
    /// The types of numbers that can be written, by NumPy's names.
    pub const TYPES: [&str; 3] = ["float32", "float64", "int64"];

    pub fn of_type(name: &str, numbers: Vec<f64>) -> Self {
        match name {
            "float64" => Self::Doubles(numbers),
            "int64" => Self::Integers(numbers.iter().map(|it| it.round() as i64).collect()),
            _ => Self::Singles(numbers.iter().map(|&it| it as f32).collect()),
        }
    }

    pub fn of_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Texts(texts.into_iter().map(ByteArray::from).collect())
    }

    pub fn numbers(&self) -> Option<Vec<f64>> {
        match self {
            Self::Singles(values) => Some(values.iter().map(|&it| it.into()).collect()),
            Self::Doubles(values) => Some(values.clone()),
            Self::Integers(values) => Some(values.iter().map(|&it| it as f64).collect()),
            Self::Texts(_) => None,
        }
    }
}

impl Column {
    pub fn new(name: &str, shape: &[usize], values: Values) -> Self {
        Self {
            name: name.to_owned(),
            shape: shape.to_vec(),
            values,
        }
    }

    pub fn of_indices(name: &str, indices: impl IntoIterator<Item = u64>) -> Self {
        let indices = indices.into_iter().map(|index| index as i64);
        Self::new(name, &[], Values::Integers(indices.collect()))
    }

    /// Its type from this depth of lists inwards. Any part may be null, as in pyarrow's files.
    fn schema(&self, depth: usize) -> ParquetResult<TypePtr> {
        let name = if depth == 0 { &self.name } else { "element" };
        if depth < self.shape.len() {
            let elements = Type::group_type_builder("list")
                .with_repetition(Repetition::REPEATED)
                .with_fields(vec![self.schema(depth + 1)?]);
            let list = Type::group_type_builder(name)
                .with_repetition(Repetition::OPTIONAL)
                .with_logical_type(Some(LogicalType::List))
                .with_fields(vec![Arc::new(elements.build()?)]);
            return list.build().map(Arc::new);
        }
        let (physical, logical) = match self.values {
            Values::Singles(_) => (Physical::FLOAT, None),
            Values::Doubles(_) => (Physical::DOUBLE, None),
            Values::Integers(_) => (Physical::INT64, None),
            Values::Texts(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let value = Type::primitive_type_builder(name, physical)
            .with_repetition(Repetition::OPTIONAL)
            .with_logical_type(logical);
        value.build().map(Arc::new)
    }

    fn write_as<T: DataType>(
        &self,
        values: &[T::T],
        writer: &mut SerializedColumnWriter<'_>,
    ) -> ParquetResult<usize> {
        // A value's level of repetition is the depth of the innermost list that it does not begin.
        let repetition = |mut index: usize| {
            let mut level = self.shape.len();
            while level > 0 && index.is_multiple_of(self.shape[level - 1]) {
                index /= self.shape[level - 1];
                level -= 1;
            }
            level as i16
        };
        let repetitions = Vec::from_iter((0..values.len()).map(repetition));
        let definitions = vec![2 * self.shape.len() as i16 + 1; values.len()];
        let writer = writer.typed::<T>();
        writer.write_batch(values, Some(&definitions), Some(&repetitions))
    }
}

/// `pandas` is what that library is to be told of the table, as JSON.
pub(super) fn write(path: &Path, columns: &[Column], pandas: Option<String>) -> Result<()> {
    let file = File::create(path).map_err(|error| create_error(path, error))?;
    write_to(file, columns, pandas).map_err(|error| {
        output_error(path, format!("cannot be written: {error}")).with_source(error)
    })
}

fn write_to(file: File, columns: &[Column], pandas: Option<String>) -> ParquetResult<()> {
    let fields = columns.iter().map(|column| column.schema(0));
    let schema = Type::group_type_builder("schema");
    let schema = schema.with_fields(fields.collect::<ParquetResult<_>>()?);
    let notes = pandas.map(|json| vec![KeyValue::new("pandas".to_owned(), json)]);
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_key_value_metadata(notes)
        .build();

    let mut file = SerializedFileWriter::new(file, schema.build()?.into(), properties.into())?;
    let mut group = file.next_row_group()?;
    for column in columns {
        let mut writer = group.next_column()?.expect("the schema has every column");
        match &column.values {
            Values::Singles(values) => column.write_as::<FloatType>(values, &mut writer),
            Values::Doubles(values) => column.write_as::<DoubleType>(values, &mut writer),
            Values::Integers(values) => column.write_as::<Int64Type>(values, &mut writer),
            Values::Texts(values) => column.write_as::<ByteArrayType>(values, &mut writer),
        }?;
        writer.close()?;
    }
    group.close()?;
    file.close().map(drop)
}
