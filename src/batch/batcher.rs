//! Filling batches on the CPU, and touching only what has changed.

use std::fmt;

use super::rows::{RowStart, RowWriter};
use super::{Batch, BatchOptions, BatchedPicture, Channels};
use crate::frame::{HostFallback, VideoFrame};
use crate::render::{DepthReader, RgbReader};
use crate::{Rect, Result};

/// Turns frames into batches.
pub struct Batcher {
    options: BatchOptions,
    reader: RgbReader,
    writer: RowWriter,
    fallback: HostFallback,
}

impl Batcher {
    /// Fails if the options make no sense.
    pub fn new(options: BatchOptions) -> Result<Self> {
        // Working out a batch's size checks the options.
        options.bytes(1)?;
        options.warn_of_scale();
        Ok(Self {
            options,
            reader: RgbReader::default(),
            writer: RowWriter::default(),
            fallback: HostFallback::default(),
        })
    }

    /// A batch in which every camera is missing. Fails if it would be past
    /// [`BatchOptions::MAX_BYTES`], or if there is not enough memory.
    pub fn batch(&mut self, cameras: usize) -> Result<Batch> {
        let mut batch = Batch::zeroed(self.options, cameras)?;
        if !self.options.black_is_zero() {
            self.pad_all(&mut batch);
        }
        Ok(batch)
    }

    /// Puts a frame, or none, in each camera's place of a batch that was made with the same
    /// options. Alpha is ignored.
    pub fn fill<'a>(
        &mut self,
        batch: &mut Batch,
        frames: impl IntoIterator<Item = Option<&'a VideoFrame>>,
    ) -> Result<()> {
        let frames: Vec<_> = frames.into_iter().collect();
        self.options
            .check_batch(frames.len(), &batch.options, batch.cameras.len())?;

        if batch.padding_is_dirty {
            self.pad_all(batch);
            batch.padding_is_dirty = false;
        }
        for (camera, frame) in frames.into_iter().enumerate() {
            let fetch = |frame| self.fallback.fetch(frame, "the CPU makes the batches");
            let on_host = frame.map(fetch).transpose()?;
            self.fill_camera(batch, camera, on_host.as_ref())?;
        }
        Ok(())
    }

    fn fill_camera(
        &mut self,
        batch: &mut Batch,
        camera: usize,
        frame: Option<&VideoFrame>,
    ) -> Result<()> {
        // A frame that has no depth is refused before the batch is touched.
        let depth_frame = frame.filter(|_| self.options.channels == Channels::Depth);
        let depth = depth_frame.map(VideoFrame::depth_source).transpose()?;

        let picture = frame.map(|frame| BatchedPicture {
            frame_id: Some(frame.id()),
            mapping: self.options.mapping(frame.format()),
        });
        let previous = std::mem::replace(&mut batch.cameras[camera], picture);
        if previous == picture {
            return Ok(());
        }

        // The padding is still in place, except where the previous picture was.
        let area = self.visible_area(picture);
        for part in self.visible_area(previous).uncovered([area]) {
            self.pad(batch, camera, part);
        }

        let Some((frame, picture)) = frame.zip(picture) else {
            return Ok(());
        };
        let rect = picture.mapping.rect;
        let x = area.x as usize;
        if let Some((source, has_floats)) = depth {
            let reader = DepthReader::new(source, has_floats, rect, area);
            let mut values = vec![0.0; area.width as usize];
            for row in 0..area.height as usize {
                reader.read_row(row, &mut values);
                let y = area.y as usize + row;
                self.writer
                    .write(batch, RowStart { camera, x, y }, [&values; 3]);
            }
            return Ok(());
        }

        let filter = self.options.filter();
        let write_row = |y, rgb: [&[f32]; 3]| {
            self.writer.write(batch, RowStart { camera, x, y }, rgb);
        };
        self.reader.read(frame, rect, area, filter, write_row);
        Ok(())
    }

    /// The part of a picture that is inside the batch, which is empty if there is no picture.
    fn visible_area(&self, picture: Option<BatchedPicture>) -> Rect {
        match picture {
            Some(picture) => picture.mapping.rect.intersect(self.options.size.into()),
            None => Rect::default(),
        }
    }

    fn pad_all(&mut self, batch: &mut Batch) {
        for camera in 0..batch.cameras.len() {
            self.pad(batch, camera, self.options.size.into());
        }
    }

    /// Makes an area black.
    fn pad(&mut self, batch: &mut Batch, camera: usize, area: Rect) {
        let black = vec![0.0; area.width as usize];
        for y in area.y..area.bottom() {
            let start = RowStart {
                camera,
                x: area.x as usize,
                y: y as usize,
            };
            self.writer.write(batch, start, [&black; 3]);
        }
    }
}

impl fmt::Debug for Batcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Batcher").field(&self.options).finish()
    }
}
