//! Reading a session's inputs one by one, for a caller that pairs their frames by itself.

use super::{Frame, Session};
use crate::input::deadline::Deadline;
use crate::sync::Sample;
use crate::{Result, Time};

/// How long before the time at which a frame should be the search for it begins.
const SEEK_MARGIN: Time = Time::from_millis(200);

/// Is shown each frame that is read for the sets, with its input's number, and `None` at an end.
pub(crate) type Watcher<'a> = dyn FnMut(usize, Option<&Sample<Frame>>) -> Result<()> + 'a;

impl Session {
    /// An input's next frame, which no set will have; `None` at its end.
    pub(crate) fn read_input(&mut self, input: usize) -> Result<Option<Sample<Frame>>> {
        let deadline = Deadline::never(&*self.interrupt);
        deadline.check()?;
        let input = &mut self.inputs[input];
        let event = input.read(0, deadline, None)?;
        Ok(event.and_then(|event| input.sample_in(&event)))
    }

    /// Moves one input to before `time`, by a frame at most.
    pub(crate) fn seek_input(&mut self, input: usize, time: Time) -> Result<()> {
        let deadline = Deadline::never(&*self.interrupt);
        // Several frames can have one time, and a seek to that would find the last.
        self.inputs[input].seek(time - Time::NANOSECOND, None, deadline)?;
        Ok(())
    }

    /// Moves one input to its first frame.
    pub(crate) fn rewind_input(&mut self, input: usize) -> Result<()> {
        self.seek_input(input, self.start_of(input))
    }

    /// Moves an input to the frame with this number or to one before it, and reads that. A pipe
    /// goes on from where it is.
    pub(crate) fn read_input_from(
        &mut self,
        input: usize,
        frame: u64,
    ) -> Result<Option<Sample<Frame>>> {
        if self.index(input).is_none() {
            return self.read_input(input);
        }
        let rate = self.inputs[input].details.info.rate;
        let estimate = self.start_of(input) + rate.time_of(frame as i64);
        self.seek_input(input, estimate - SEEK_MARGIN)?;
        let found = self.read_input(input)?;
        if found.as_ref().is_some_and(|sample| sample.index <= frame) {
            return Ok(found);
        }
        log::debug!("input {input}: frame {frame} is before {estimate}, so reading from the start");
        self.rewind_input(input)?;
        self.read_input(input)
    }
}
