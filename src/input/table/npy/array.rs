//! Reading an array a row at a time, in either order of its axes.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::header::{Header, ItemType};
use crate::Result;
use crate::input::table::positioned::read_exact_at;
use crate::input::table::{MAX_VALUES, TableFile};

/// Rows are read in blocks. The first is small, since a seek may want just one row, and each is
/// some times longer than the one before.
const FIRST_BLOCK_BYTES: usize = 1 << 12;
const MAX_BLOCK_BYTES: usize = 1 << 22;
const BLOCK_GROWTH: usize = 4;
/// In Fortran's order a block takes a read for each column, which costs as much as this many rows.
const MIN_FORTRAN_ROWS: usize = 64;

#[derive(Clone)]
pub(super) struct ArrayReader {
    pub table: TableFile,
    pub item_type: ItemType,
    pub row_count: u64,
    /// The shape of one row, which is the array's without its first axis.
    pub row_shape: Vec<usize>,
    /// The number of items in a row.
    pub row_length: usize,
    /// The number of the next row to hand out.
    pub next_row: u64,
    file: Arc<File>,
    data_start: u64,
    fortran_order: bool,
    /// The items of `block_rows`, in the file's order.
    block: Vec<u8>,
    block_rows: Range<u64>,
}

impl ArrayReader {
    /// Opens an array, and checks its size before anything is allocated for it.
    pub fn open(table: &TableFile) -> Result<Self> {
        let file = table.open_file()?;
        let header = Header::read(table, &file)?;
        log::debug!(
            "{}: an array of shape {:?} and {:?}, in {} order",
            table.name(),
            header.shape,
            header.item_type,
            if header.fortran_order { "Fortran" } else { "C" }
        );

        let Some((&row_count, row_shape)) = header.shape.split_first() else {
            return Err(table.error("has no axis of rows; save it as [rows, ...]"));
        };
        let Some(row_length) = checked_row_length(row_shape) else {
            return Err(table.error(format!(
                "a row of {row_shape:?} is past the limit of {MAX_VALUES} numbers"
            )));
        };

        let row_bytes = row_length * header.item_type.size as u64;
        let data_bytes = row_count.saturating_mul(row_bytes);
        let needed_bytes = data_bytes.saturating_add(header.data_start);
        if let Ok(metadata) = file.metadata()
            && metadata.len() < needed_bytes
        {
            return Err(table.error(format!(
                "the file is truncated: it has {} of {needed_bytes} bytes; save it again",
                metadata.len()
            )));
        }

        Ok(Self {
            table: table.clone(),
            item_type: header.item_type,
            row_count,
            row_shape: row_shape.iter().map(|&side| side as usize).collect(),
            row_length: row_length as usize,
            next_row: 0,
            file: Arc::new(file),
            data_start: header.data_start,
            fortran_order: header.fortran_order,
            block: Vec::new(),
            block_rows: 0..0,
        })
    }

    /// The bytes of each item of the next row, in C order, or of just the items in `columns`.
    pub fn read_row<'a>(
        &'a mut self,
        columns: Option<&'a [usize]>,
    ) -> Result<Option<impl ExactSizeIterator<Item = &'a [u8]>>> {
        if self.next_row == self.row_count {
            return Ok(None);
        }
        if !self.block_rows.contains(&self.next_row) {
            self.read_block()
                .map_err(|error| self.table.io_error("reading failed", error))?;
        }

        let row_in_block = (self.next_row - self.block_rows.start) as usize;
        self.next_row += 1;

        let reader = &*self;
        let count = columns.map_or(self.row_length, <[usize]>::len);
        let items = (0..count).map(move |place| {
            let index = columns.map_or(place, |columns| columns[place]);
            reader.item(row_in_block, index)
        });
        Ok(Some(items))
    }

    /// The bytes of one item in the block. `index` counts a row's items in C order.
    #[inline]
    fn item(&self, row_in_block: usize, index: usize) -> &[u8] {
        let position = if self.fortran_order {
            let rows_in_block = (self.block_rows.end - self.block_rows.start) as usize;
            fortran_index(index, &self.row_shape) * rows_in_block + row_in_block
        } else {
            row_in_block * self.row_length + index
        };
        let size = self.item_type.size;
        &self.block[position * size..][..size]
    }

    /// How many rows the next block has.
    fn next_block_rows(&self, row_bytes: usize) -> u64 {
        let rows_in = |bytes: usize| (bytes / row_bytes.max(1)).max(1);
        let mut rows = rows_in(FIRST_BLOCK_BYTES.max(BLOCK_GROWTH * self.block.len()));
        if self.fortran_order {
            rows = rows.max(MIN_FORTRAN_ROWS);
        }
        let rows_that_fit = rows.min(rows_in(MAX_BLOCK_BYTES)) as u64;
        rows_that_fit.min(self.row_count - self.next_row)
    }

    /// Fills the block with the rows from the next one on.
    fn read_block(&mut self) -> io::Result<()> {
        let item_size = self.item_type.size;
        let row_bytes = self.row_length * item_size;
        let rows = self.next_block_rows(row_bytes);
        // If reading fails, the block holds no row.
        self.block_rows = 0..0;
        self.block.resize(rows as usize * row_bytes, 0);

        let read_from = |first_item: u64, bytes: &mut [u8]| {
            let offset = self.data_start + first_item * item_size as u64;
            read_exact_at(&self.file, bytes, offset)
        };
        if self.fortran_order {
            // The file has each column for all rows before the next. The block is a piece of each.
            let pieces = self.block.chunks_mut(rows as usize * item_size);
            for (column, piece) in pieces.enumerate() {
                read_from(column as u64 * self.row_count + self.next_row, piece)?;
            }
        } else {
            read_from(self.next_row * self.row_length as u64, &mut self.block)?;
        }
        self.block_rows = self.next_row..self.next_row + rows;
        Ok(())
    }
}

/// The number of items in a row of this shape, unless that is past the limit.
fn checked_row_length(row_shape: &[u64]) -> Option<u64> {
    let mut length = 1_u64;
    for &side in row_shape {
        length = length.checked_mul(side)?;
        if length > MAX_VALUES as u64 {
            return None;
        }
    }
    Some(length)
}

/// Where an item is when the first axis varies fastest, given where it is when the last does.
#[inline]
fn fortran_index(c_index: usize, shape: &[usize]) -> usize {
    let mut rest = c_index;
    let mut index = 0;
    for side in shape.iter().rev() {
        index = index * side + rest % side;
        rest /= side;
    }
    index
}
