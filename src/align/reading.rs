//! Going through an input of any kind, to reduce it to what it is aligned by.

use std::ops::Range;

use super::{MAX_DURATION, too_long};
use crate::frame::VideoFrame;
use crate::input::Source;
use crate::input::deadline::Deadline;
use crate::input::kind::Opened;
use crate::input::reader::{Content, Event, SeekTarget};
use crate::render::{Filter, RgbReader};
use crate::{Rect, Result, Size, Time};

/// BT.601's shares of red, green and blue in brightness, out of 255.
const RED_WEIGHT: f32 = 76.0;
const GREEN_WEIGHT: f32 = 150.0;
const BLUE_WEIGHT: f32 = 29.0;

/// Hands over each frame or row that shows during `times`, with its time since the first.
pub(super) fn read_frames(
    source: &Source,
    opened: Opened,
    times: Range<Time>,
    mut take: impl FnMut(Time, Content),
) -> Result<()> {
    let mut reader = opened.reader;
    let placement = opened.details.placement;
    let deadline = Deadline::never(&*source.stop);
    let target = SeekTarget {
        // Of several frames with the first one's stamp, a seek to that would find the last.
        stamp: placement.stamp_at(times.start - Time::NANOSECOND),
        schedule: None,
    };
    reader.seek(target, deadline)?;

    while let Event::Frame(frame) = reader.read(0, deadline)? {
        deadline.check()?;
        let time = placement.elapsed(frame.stamp);
        if time >= times.end {
            break;
        }
        if time > MAX_DURATION {
            return Err(too_long(source));
        }
        take(time, frame.content);
    }
    Ok(())
}

/// A picture's brightness at this size, from 0 to 255, row by row.
pub(super) fn read_grey(reader: &mut RgbReader, frame: &VideoFrame, size: Size) -> Vec<f32> {
    let whole = Rect::from(size);
    let width = size.width as usize;
    let mut levels = vec![0.0; width * size.height as usize];
    reader.read(frame, whole, whole, Filter::Smooth, |y, rgb| {
        let [red, green, blue] = rgb;
        for (x, level) in levels[y * width..][..width].iter_mut().enumerate() {
            *level = RED_WEIGHT * red[x] + GREEN_WEIGHT * green[x] + BLUE_WEIGHT * blue[x];
        }
    });
    levels
}
