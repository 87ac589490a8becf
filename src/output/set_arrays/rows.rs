//! Adding a row to every array for each set.

use super::arrays::{ArrayFile, RoundingWatch};
use super::batching::CameraBatches;
use super::lines::LinesFile;
use super::windows::InputWindow;
use crate::output::description::SizeWatch;
use crate::output::job::Store;
use crate::session::{Lookahead, SetRole};
use crate::{Result, Time};

/// The parts of a [`SetArrays`](super::SetArrays) while it runs.
pub(super) struct RowWriter {
    pub sets: Lookahead,
    /// For each input. A camera that is in `video.npy` has none.
    pub windows: Vec<Option<InputWindow>>,
    pub batches: CameraBatches,
    pub arrays: Vec<ArrayFile>,
    pub lines: LinesFile,
    pub store: Store,
    pub size_watch: SizeWatch,
}

impl RowWriter {
    pub fn write_sets(&mut self, mut progress: impl FnMut(Time)) -> Result<()> {
        let mut host = self.batches.host_batch()?;
        let lines_stream = self.arrays.len();
        let mut line = Vec::new();
        let mut rounding = RoundingWatch::default();

        while let Some(role) = self.sets.advance()? {
            for window in self.windows.iter_mut().flatten() {
                window.catch_up(&self.sets, role)?;
            }
            if role == SetRole::Own {
                let set = self.sets.current();
                let batch = self.batches.fill(&mut host, set)?;
                progress(set.time);

                if !self.store.discards() {
                    rounding.check(set);
                    self.size_watch.check(set);
                    for (stream, array) in self.arrays.iter().enumerate() {
                        let write = |bytes: &[u8]| self.store.write(stream, bytes);
                        array.write_row(set, batch, &self.windows, write)?;
                    }
                    line.clear();
                    self.lines.write_line(&mut line, set);
                    self.store.write(lines_stream, &line)?;
                }
                self.store.end_set(set.number, set.time)?;
            }
            for window in self.windows.iter_mut().flatten() {
                window.advance();
            }
        }
        Ok(())
    }
}
