//! Putting the pictures and numbers of one run where the model reads them.

use std::ops::Range;
use std::sync::Arc;

use super::Output;
use super::plan::{FeedingPlan, MaskKind, PictureSupply, PortBinding, PortSupply, RowSource};
use super::prepare::{FeedSample, SetInputs};
use crate::cuda::{Device, DeviceBatch};
use crate::steps::{BatchPlace, Picture, PictureBatch, PictureConverter};
use crate::{Result, memory};

/// CUDA's allocations begin at a multiple of this many bytes. ONNX Runtime's kernels count on that
/// for their inputs, and some load whole vectors without checking.
const DEVICE_ALIGNMENT: usize = 256;

/// Where the numbers for one of a model's inputs are. They are aligned, and complete.
pub(super) struct PortMemory {
    pub address: *const u8,
    /// The number of the CUDA device that holds them, unless the host does.
    pub device: Option<usize>,
    pub shape: Vec<usize>,
}

/// What one run is made from.
pub(super) struct RunSources<'a> {
    pub plan: &'a FeedingPlan,
    pub sets: &'a [&'a SetInputs],
    pub rows: Vec<RowSource>,
}

/// The memory of one of a model's inputs, which is kept from run to run.
#[derive(Default)]
pub(super) struct PortBuffer {
    /// Numbers on the host, in 64-bit words, which are aligned for any type.
    words: Vec<u64>,
    /// The shape in which `words` hold a constant that is the same in every run.
    constant_shape: Option<Vec<usize>>,
    on_device: Option<DeviceBatch>,
    /// What fills up a batch of fixed size.
    black: Option<Picture>,
}

/// Some bytes of a batch.
struct Piece<'a> {
    batch: &'a Arc<PictureBatch>,
    bytes: Range<usize>,
}

impl PortBuffer {
    /// The memory is valid until this is filled again, and for as long as the sets live. `device`
    /// is the one that the model runs on.
    pub fn fill(
        &mut self,
        binding: &PortBinding,
        run: &RunSources<'_>,
        device: Option<&Device>,
    ) -> Result<PortMemory> {
        let shape = binding.shape_with(run.rows.len());
        let rows = match binding.has_rows {
            true => &run.rows[..],
            false => &run.rows[..1],
        };
        if let PortSupply::Pictures(supply) = &binding.supply {
            return self.fill_pictures(binding, supply, run, rows, device);
        }

        let is_steady = matches!(&binding.supply, PortSupply::Constant(parts) if parts.len() == 1);
        if self.constant_shape.as_ref() != Some(&shape) {
            let number = binding.port.number;
            let bytes = self.host_bytes(binding, &shape)?;
            let row_length = (bytes.len() / rows.len()).max(1);
            for (row, out) in rows.iter().zip(bytes.chunks_mut(row_length)) {
                let numbers = numbers_of_row(binding, run, *row);
                let slots = out.chunks_exact_mut(number.bytes());
                for (slot, &value) in slots.zip(numbers.iter().cycle()) {
                    number.write(value, slot);
                }
            }
            self.constant_shape = is_steady.then(|| shape.clone());
        }
        Ok(self.on_host(shape))
    }

    /// Gives the input what an output of the set before held.
    pub fn fill_from(&mut self, binding: &PortBinding, output: &Output) -> Result<PortMemory> {
        self.constant_shape = None;
        let bytes = self.host_bytes(binding, &output.shape)?;
        bytes.copy_from_slice(&output.bytes);
        Ok(self.on_host(output.shape.clone()))
    }

    fn fill_pictures(
        &mut self,
        binding: &PortBinding,
        supply: &PictureSupply,
        run: &RunSources<'_>,
        rows: &[RowSource],
        device: Option<&Device>,
    ) -> Result<PortMemory> {
        if self.black.is_none() && rows.iter().any(|row| row.row_in_set.is_none()) {
            let place = device.cloned().map_or(BatchPlace::Host, BatchPlace::Device);
            let mut converter = PictureConverter::new(*supply.options(), 1, &place)?;
            self.black = converter.convert(&[None])?.pop();
        }
        let black = self.black.clone();
        let pieces = pieces_of(supply, run, rows, black.as_ref());
        let shape = binding.shape_with(run.rows.len());

        match device {
            Some(device) => self.join_on_device(supply, &pieces, device, shape),
            None => self.join_on_host(binding, &pieces, shape),
        }
    }

    fn join_on_host(
        &mut self,
        binding: &PortBinding,
        pieces: &[Piece<'_>],
        shape: Vec<usize>,
    ) -> Result<PortMemory> {
        if let [whole] = pieces {
            return Ok(PortMemory {
                address: whole.batch.on_host().bytes()[whole.bytes.clone()].as_ptr(),
                device: None,
                shape,
            });
        }

        let mut rest = self.host_bytes(binding, &shape)?;
        for piece in pieces {
            let (own, later) = rest.split_at_mut(piece.bytes.len());
            own.copy_from_slice(&piece.batch.on_host().bytes()[piece.bytes.clone()]);
            rest = later;
        }
        Ok(self.on_host(shape))
    }

    fn join_on_device(
        &mut self,
        supply: &PictureSupply,
        pieces: &[Piece<'_>],
        device: &Device,
        shape: Vec<usize>,
    ) -> Result<PortMemory> {
        let (batch, offset) = match pieces {
            [whole] if whole.bytes.start.is_multiple_of(DEVICE_ALIGNMENT) => {
                (whole.batch.on_device(), whole.bytes.start)
            }
            _ => {
                let byte_count: usize = pieces.iter().map(|piece| piece.bytes.len()).sum();
                let count = byte_count / supply.options().picture_bytes();
                let fitting = self.on_device.take().filter(|it| it.shape()[0] >= count);
                let joined = match fitting {
                    Some(batch) => batch,
                    None => DeviceBatch::new(device, *supply.options(), count)?,
                };
                let joined = self.on_device.insert(joined);
                let sources = pieces.iter();
                joined.gather(sources.map(|it| (it.batch.on_device(), it.bytes.clone())))?;
                (&*joined, 0)
            }
        };

        // Sharing the batch's stream is not enough. For a node that runs on the CPU, ONNX Runtime
        // copies the input to the host outside that stream.
        batch.wait()?;
        Ok(PortMemory {
            address: (batch.pointer() + offset as u64) as *const u8,
            device: Some(device.number()),
            shape,
        })
    }

    /// Room on the host for an input of this shape.
    fn host_bytes(&mut self, binding: &PortBinding, shape: &[usize]) -> Result<&mut [u8]> {
        let number_bytes = binding.port.number.bytes();
        let sides = shape.iter();
        let byte_count = sides.fold(number_bytes, |bytes, &side| side.saturating_mul(bytes));

        // Even an empty tensor gets a word, so that ONNX Runtime is given a real address.
        let word_count = byte_count.div_ceil(size_of::<u64>()).max(1);
        if self.words.len() < word_count {
            let name = format_args!("the model's input {:?}", binding.port.name);
            self.words = memory::zeroed(word_count, name)?;
        }
        Ok(&mut bytemuck::cast_slice_mut(&mut self.words)[..byte_count])
    }

    fn on_host(&self, shape: Vec<usize>) -> PortMemory {
        PortMemory {
            address: self.words.as_ptr().cast(),
            device: None,
            shape,
        }
    }
}

impl RunSources<'_> {
    /// Those of a port's cameras, or of their like, that one row holds.
    fn share_of_row<'a, T>(&self, all: &'a [T], row: RowSource) -> &'a [T] {
        if self.plan.layout.has_row_per_camera && all.len() > 1 {
            std::slice::from_ref(&all[row.row_in_set.unwrap_or(0)])
        } else {
            all
        }
    }
}

/// The numbers that fill one row of a port that takes no pictures, if they are repeated.
fn numbers_of_row(binding: &PortBinding, run: &RunSources<'_>, row: RowSource) -> Vec<f64> {
    let steps = &run.sets[row.set].steps;
    let mut numbers = Vec::new();
    match &binding.supply {
        PortSupply::Tensor(feed) => {
            let sample_shape = run.plan.feeds[*feed].tensor_shape().unwrap_or_default();
            let zeros = std::iter::repeat_n(0.0, sample_shape.iter().product());
            for step in &steps[*feed] {
                match &step.sample {
                    FeedSample::Numbers(Some(sample)) => numbers.extend_from_slice(sample),
                    _ => numbers.extend(zeros.clone()),
                }
            }
        }
        PortSupply::StepMask { feeds, kind } => {
            for step in run
                .share_of_row(feeds, row)
                .iter()
                .flat_map(|&it| &steps[it])
            {
                let is_marked = step.is_present == (*kind == MaskKind::Present);
                numbers.push(f64::from(u8::from(is_marked)));
            }
        }
        PortSupply::Constant(parts) => numbers.extend_from_slice(&run.share_of_row(parts, row)[0]),
        PortSupply::Pictures(_) => unreachable!("pictures are joined as bytes"),
    }
    numbers
}

/// A port's bytes, in order, in as few pieces as they lie in.
fn pieces_of<'a>(
    supply: &PictureSupply,
    run: &RunSources<'a>,
    rows: &[RowSource],
    black: Option<&'a Picture>,
) -> Vec<Piece<'a>> {
    let planes = match supply.has_time_after_channels() {
        true => supply.options().channels.count(),
        false => 1,
    };
    let plane_bytes = supply.options().picture_bytes() / planes;

    let mut pieces: Vec<Piece<'a>> = Vec::new();
    let mut add = |picture: &'a Picture, plane: usize| {
        let start = picture.bytes.start + plane * plane_bytes;
        match pieces.last_mut() {
            Some(last) if Arc::ptr_eq(last.batch, &picture.batch) && last.bytes.end == start => {
                last.bytes.end += plane_bytes;
            }
            _ => pieces.push(Piece {
                batch: &picture.batch,
                bytes: start..start + plane_bytes,
            }),
        }
    };

    for &row in rows {
        let filler = black.filter(|_| row.row_in_set.is_none());
        for &(feed, _) in run.share_of_row(&supply.cameras, row) {
            for plane in 0..planes {
                for step in &run.sets[row.set].steps[feed] {
                    let FeedSample::Picture(picture) = &step.sample else {
                        unreachable!("a port's cameras are converted to pictures");
                    };
                    add(filler.unwrap_or(picture), plane);
                }
            }
        }
    }
    pieces
}
