//! Depth pictures as the integers that they store.

use ndarray::Array3;

use super::{BatchOptions, DataType};
use crate::frame::VideoFrame;
use crate::render::ExactReader;
use crate::{Error, ErrorKind, Result, memory};

/// The stored values of [depth pictures](crate::frame::PixelFormat::is_depth), as frames, rows and
/// columns. They are upright, scaled by nearest neighbour, and zero where padded or missing.
///
/// Of the options, only the size and the fit apply. Fails if a frame is no depth picture, or if a
/// batch of bytes would be past [`BatchOptions::MAX_BYTES`].
pub fn depth_values<'a>(
    options: &BatchOptions,
    frames: impl IntoIterator<Item = Option<&'a VideoFrame>>,
) -> Result<Array3<u16>> {
    let frames: Vec<_> = frames.into_iter().collect();
    let as_bytes = BatchOptions {
        data_type: DataType::U8,
        ..BatchOptions::new(options.size)
    };
    as_bytes.bytes(frames.len())?;

    let width = options.size.width as usize;
    let height = options.size.height as usize;
    let shape = [frames.len(), height, width];
    let name = format!("a depth array of {shape:?}");
    let mut values = memory::zeroed(shape.iter().product(), name)?;
    for (frame, picture) in frames.iter().zip(values.chunks_mut(width * height)) {
        if let Some(frame) = frame {
            write_picture(options, &frame.to_host()?, picture)?;
        }
    }
    Ok(Array3::from_shape_vec(shape, values).expect("the values were counted from the shape"))
}

fn write_picture(options: &BatchOptions, frame: &VideoFrame, picture: &mut [u16]) -> Result<()> {
    let rect = options.mapping(frame).rect;
    let area = rect.intersect(options.size.into());
    let is_depth = frame.format().pixels.is_depth();
    let Some(reader) = ExactReader::new(frame, rect, area).filter(|_| is_depth) else {
        return Err(Error::new(
            ErrorKind::Input,
            "a frame among the depth pictures is not grey with more than 8 bits; \
             save them all in one format",
        ));
    };

    let rows = picture.chunks_mut(options.size.width as usize);
    let covered_rows = rows.skip(area.y as usize).take(area.height as usize);
    for (y, row) in covered_rows.enumerate() {
        reader.read_component(0, y, &mut row[area.x as usize..area.right() as usize]);
    }
    Ok(())
}
