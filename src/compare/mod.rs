//! Encodes measured against a reference, over aligned frames.
//!
//! Input 0 of a session is the reference, and every other input is measured against it. Frames are
//! paired on the timeline, so offsets apply, and containers that round timestamps differently still
//! pair correctly. Each input is paired with the reference as if there were no others, so its score
//! does not depend on them.
//!
//! ```
//! use syncview::compare::Comparison;
//! use syncview::{Session, Time};
//!
//! let inputs = Session::builder()
//!     .input("media/left.mp4")
//!     .input("media/right.mp4")
//!     .duration(Time::from_millis(200));
//! let mut comparison = Comparison::builder(inputs).open()?;
//! let results = comparison.run(|time, pairs| {
//!     println!("at {time}: {} pairs measured", pairs.len());
//!     Ok(())
//! })?;
//! for result in results {
//!     println!("input {}: {:.2} dB", result.input, result.total.psnr());
//! }
//! # Ok::<(), syncview::Error>(())
//! ```

mod csv;
mod scores;
mod slips;

pub use scores::{InputScore, PairScore};
pub use slips::{Slip, SlipKind};

use self::csv::PairCsv;
use crate::session::PairSet;
use crate::{
    Composer, Destination, Error, ErrorKind, Result, Session, SessionBuilder, Setting, Time,
};

/// The number of the input that the others are measured against.
const REFERENCE: usize = 0;

/// The settings of a [`Comparison`].
#[derive(Debug)]
#[must_use]
pub struct ComparisonBuilder {
    inputs: SessionBuilder,
    csv: Option<Destination>,
}

impl ComparisonBuilder {
    /// Also writes a CSV file with a row for each pair. Its columns are `set`, `time_ns`, `input`,
    /// `reference_frame`, `frame`, `psnr_y`, `psnr`, `ssim_y` and `ssim`.
    pub fn csv(mut self, destination: Destination) -> Self {
        self.csv = Some(destination);
        self
    }

    /// Opens the inputs. There must be two or more, and all must be videos.
    pub fn open(self) -> Result<Comparison> {
        let mut inputs = self.inputs;
        if inputs.input_count() < 2 {
            let message = "compare needs a reference and at least one more input";
            return Err(Error::usage(message));
        }
        if !inputs.has_cadence() {
            // On steady inputs this gives the same sets as a session's default. On others it also
            // reaches the frames that fall between those sets.
            log::debug!("no cadence was chosen, so the faster input of each pair leads");
            inputs = inputs.lead_fastest();
        }

        let session = inputs.in_pairs().open()?;
        for (input, info) in session.inputs().enumerate() {
            if info.video.is_none() {
                let message = "is not a video, and compare measures pictures; leave it out";
                let error = Error::usage(message).with_path(&info.path);
                return Err(error.with_input(input));
            }
        }
        let csv = self.csv.map(PairCsv::create).transpose()?;
        Ok(Comparison { session, csv })
    }
}

/// Videos that are open to be measured against the first. See [the module](self) for an example.
#[derive(Debug)]
pub struct Comparison {
    session: Session,
    csv: Option<PairCsv>,
}

impl Comparison {
    /// Begins a comparison of these inputs, on the timeline that their builder describes.
    ///
    /// Unless that chooses when sets are made, the faster of the reference and each other input
    /// [leads](SessionBuilder::lead_fastest) the sets of those two.
    pub fn builder(inputs: SessionBuilder) -> ComparisonBuilder {
        ComparisonBuilder { inputs, csv: None }
    }

    /// The session that gives the frames.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Measures to the end of the timeline, and returns the score of each input after the first.
    /// Fails if one of them never runs at the same time as the reference.
    ///
    /// `on_set` is given the time of each set, and the pairs that were measured in it. A pair that
    /// is in several sets is measured only in the first. Inputs of different rates have their sets
    /// at different times.
    ///
    /// To stop early, set the session's [interrupt flag](SessionBuilder::interrupt) or return an
    /// error from `on_set`. No CSV file is left then.
    pub fn run(
        &mut self,
        mut on_set: impl FnMut(Time, &[PairScore]) -> Result<()>,
    ) -> Result<Vec<InputScore>> {
        let mut csv = self.csv.take();
        let other_inputs = REFERENCE + 1..self.session.inputs().len();
        let mut scores: Vec<_> = other_inputs.map(InputScore::new).collect();

        let mut pairs = Vec::with_capacity(scores.len());
        loop {
            let sets = self.session.next_pair_sets()?;
            let Some(first) = sets.first() else { break };
            pairs.clear();
            for PairSet { input, set } in &sets {
                let Some(pair) = scores[input - 1].add(set)? else {
                    continue;
                };
                if let Some(csv) = &mut csv {
                    csv.write(&pair)?;
                }
                pairs.push(pair);
            }
            on_set(first.set.time, &pairs)?;
        }

        if let Some(unpaired) = scores.iter().find(|score| score.total.frames() == 0) {
            return Err(self.never_paired(unpaired.input));
        }
        if let Some(csv) = csv {
            csv.finish()?;
        }
        Ok(scores)
    }

    fn never_paired(&self, input: usize) -> Error {
        let composer = Composer::new(&self.session);
        let names = composer.names();
        let cause = format!(
            "{} and {} never run at the same time",
            names[REFERENCE], names[input]
        );
        Error::new(ErrorKind::Input, cause)
            .with_cure("check {} and {}", &[Setting::Offset, Setting::Start])
    }
}
