//! What every open input does: seek, and give its frames in order.

use super::deadline::Deadline;
use super::placement::Placement;
use super::table::Tensor;
use crate::frame::VideoFrame;
use crate::{Error, ErrorKind, Rate, Result, Time};

/// An input's frames in order, from any point.
///
/// A reader does its work on the thread that calls it. To have one work ahead on a thread of its
/// own, open it through [`threaded`](super::threaded), which gives an `InputReader` again.
///
/// A call that fails as [`Interrupted`](crate::ErrorKind::Interrupted) while it waits for data can
/// be repeated. One that is cancelled while it decodes its way to a frame leaves the position
/// undefined until the next seek.
pub(crate) trait InputReader: Send {
    /// Makes the last frame at or before the target the next one, or the first frame if there is
    /// none. It must be called before the first read.
    ///
    /// Returns that frame's stamp if the seek has found it out.
    fn seek(&mut self, target: SeekTarget, deadline: Deadline<'_>) -> Result<Option<i64>>;

    /// Gives the next frame, or the end.
    ///
    /// The caller still holds the last `held` frames, and may ask to [`sample`](Self::sample) them.
    fn read(&mut self, held: usize, deadline: Deadline<'_>) -> Result<Event>;

    /// Completes a frame that has been chosen for a set, if what a set takes depends on the frames
    /// around it. An input that does so cannot be read on another thread.
    fn sample(&mut self, _content: &mut Content, _choice: Chosen<'_>) -> Result<()> {
        Ok(())
    }

    /// Gives what some sets take, which come in the order of the timeline. Afterwards a seek has to
    /// come before the next read.
    fn pick(&mut self, choices: &[Chosen<'_>], deadline: Deadline<'_>) -> Result<Vec<Content>> {
        let mut contents = Vec::new();
        for &chosen in choices {
            // Several frames can have one stamp, and a seek to that would find the last.
            let target = SeekTarget {
                stamp: chosen.stamp.saturating_sub(1),
                schedule: None,
            };
            self.seek(target, deadline)?;
            let mut content = loop {
                match self.read(0, deadline)? {
                    Event::Frame(frame) if frame.number < chosen.number => {}
                    Event::Frame(frame) if frame.number == chosen.number => break frame.content,
                    _ => return Err(Error::new(ErrorKind::Input, "changed while being read")),
                }
            };
            // The synchronizer would have seen the next frame too, and sampling may need it.
            self.read(1, deadline)?;
            self.sample(&mut content, chosen)?;
            contents.push(content);
        }
        Ok(contents)
    }
}

/// Where reading is to go on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SeekTarget {
    pub stamp: i64,
    /// Set if sets are so sparse that it pays to pass over the frames that none of them can take.
    pub schedule: Option<Schedule>,
}

/// The times of the sets to come, where they are known ahead.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Schedule {
    pub rate: Rate,
    pub placement: Placement,
}

impl Schedule {
    /// The stamp of the first set at or after the frame at `stamp`. Of the frames from that frame
    /// to there, only the last can be taken.
    pub fn next_set(&self, stamp: i64) -> i64 {
        let frame_time = self.placement.place(stamp);
        let set_number = self.rate.first_from(frame_time);
        self.placement.stamp_at(self.rate.time_of(set_number))
    }
}

/// What a read gives.
#[derive(Debug, Clone)]
pub(crate) enum Event {
    Frame(StampedFrame),
    End {
        /// Where the last frame stops showing.
        stamp: i64,
    },
}

/// A picture or a row, before it is placed on the timeline.
#[derive(Debug, Clone)]
pub(crate) struct StampedFrame {
    /// Its place among all frames of its input, from 0.
    pub number: u64,
    pub stamp: i64,
    pub content: Content,
    /// How many frames just before it were passed over because no set could take them.
    pub passed_over: u64,
}

/// What a frame holds.
#[derive(Debug, Clone)]
pub(crate) enum Content {
    Video(VideoFrame),
    Tensor(Tensor),
    /// A moment at which a sound runs.
    Sound,
}

/// Which frame has been chosen for which set.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Chosen<'a> {
    pub number: u64,
    pub stamp: i64,
    pub set_time: Time,
    pub placement: &'a Placement,
}
