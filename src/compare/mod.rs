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
mod pairing;
mod plot;
mod scorer;
mod scores;
mod slips;
mod statistics;

pub use pairing::PairBy;
pub use scores::{InputScore, PairScore};
pub use slips::{Slip, SlipKind};
pub use statistics::{Shortfall, Statistic, Threshold};

use self::csv::PairCsv;
use self::pairing::Pairer;
use self::scorer::Scorer;
use crate::metrics::{Metric, VmafModel};
use crate::output::write_still;
use crate::render::Backend;
use crate::session::PairSet;
use crate::{
    Composer, Destination, Error, ErrorKind, FileType, Result, Session, SessionBuilder, Setting,
    Time,
};

/// The number of the input that the others are measured against.
const REFERENCE: usize = 0;

/// The settings of a [`Comparison`].
#[derive(Debug)]
#[must_use]
pub struct ComparisonBuilder {
    inputs: SessionBuilder,
    by: PairBy,
    csv: Option<Destination>,
    plot: Option<Destination>,
    vmaf: Option<VmafModel>,
    thresholds: Vec<Threshold>,
}

impl ComparisonBuilder {
    /// Chooses how frames are paired, instead of by time.
    ///
    /// By frame and by content there is a set for each frame of the reference, so the inputs can
    /// have no rate or lead of their own, and cannot be live.
    pub fn by(mut self, by: PairBy) -> Self {
        self.by = by;
        self
    }

    /// Also writes a CSV file with a row for each pair. Its columns are `set`, `time_ns`, `input`,
    /// `reference_frame`, `frame`, `psnr_y`, `psnr`, `ssim_y`, `ssim` and, if that is measured,
    /// `vmaf`.
    pub fn csv(mut self, destination: Destination) -> Self {
        self.csv = Some(destination);
        self
    }

    /// Also draws each input's quality over time, into a file whose name ends in `.png`.
    pub fn plot(mut self, destination: Destination) -> Self {
        self.plot = Some(destination);
        self
    }

    /// Also measures VMAF, which takes many times as long as the other scores. Without the feature
    /// `vmaf`, [`open`](Self::open) then fails.
    pub fn vmaf(mut self, model: VmafModel) -> Self {
        self.vmaf = Some(model);
        self
    }

    /// Adds a limit. An input that is below it has that among its [`InputScore::shortfalls`].
    ///
    /// One on VMAF has that measured, by the default model unless [another](Self::vmaf) is chosen.
    pub fn fail_under(mut self, threshold: Threshold) -> Self {
        if threshold.metric == Metric::Vmaf {
            self.vmaf.get_or_insert_default();
        }
        self.thresholds.push(threshold);
        self
    }

    /// Opens the inputs. There must be two or more, and all must be videos.
    pub fn open(self) -> Result<Comparison> {
        if self.inputs.input_count() < 2 {
            let message = "compare needs a reference and at least one more input";
            return Err(Error::usage(message));
        }
        if let Some(plot) = &self.plot
            && FileType::of(plot.name()) != Ok(FileType::Png)
        {
            return Err(Error::usage("the plot's name must end in .png").with_path(plot.name()));
        }

        let session = self.by.open(self.inputs)?;
        for (input, info) in session.inputs().enumerate() {
            if info.video.is_none() {
                let message = "is not a video, and compare measures pictures; leave it out";
                let error = Error::usage(message).with_path(&info.path);
                return Err(error.with_input(input));
            }
        }
        let other_inputs = REFERENCE + 1..session.inputs().len();
        let scorers = other_inputs.map(|input| Scorer::new(input, self.vmaf.as_ref()));
        let scorers = scorers.collect::<Result<_>>()?;
        let csv = self.csv.map(|it| PairCsv::create(it, self.vmaf.is_some()));
        Ok(Comparison {
            session,
            by: self.by,
            scorers,
            csv: csv.transpose()?,
            plot: self.plot,
            thresholds: self.thresholds,
        })
    }
}

/// Videos that are open to be measured against the first. See [the module](self) for an example.
#[derive(Debug)]
pub struct Comparison {
    session: Session,
    by: PairBy,
    /// One for each input after the reference.
    scorers: Vec<Scorer>,
    csv: Option<PairCsv>,
    plot: Option<Destination>,
    thresholds: Vec<Threshold>,
}

impl Comparison {
    /// Begins a comparison of these inputs, on the timeline that their builder describes.
    ///
    /// Unless that chooses when sets are made, the faster of the reference and each other input
    /// [leads](SessionBuilder::lead_fastest) the sets of those two.
    pub fn builder(inputs: SessionBuilder) -> ComparisonBuilder {
        ComparisonBuilder {
            inputs,
            by: PairBy::Time,
            csv: None,
            plot: None,
            vmaf: None,
            thresholds: Vec::new(),
        }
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
    /// libvmaf gives its scores a few hundred at a time. So with [VMAF](ComparisonBuilder::vmaf),
    /// pairs are given with a later set than their own, and the last ones in one more call.
    ///
    /// To stop early, set the session's [interrupt flag](SessionBuilder::interrupt) or return an
    /// error from `on_set`. No CSV file or plot is left then.
    pub fn run(
        &mut self,
        mut on_set: impl FnMut(Time, &[PairScore]) -> Result<()>,
    ) -> Result<Vec<InputScore>> {
        let mut csv = self.csv.take();
        let plot = self.plot.take();
        let mut pairer = Pairer::new(self.by, &self.session);
        let mut time = Time::ZERO;
        loop {
            let sets = pairer.next_sets(&mut self.session)?;
            let Some(first) = sets.first() else { break };
            time = first.set.time;
            for PairSet { input, set } in &sets {
                self.with_scorer(*input, |scorer| scorer.add(set))?;
            }
            pairer.follow_framings(&self.session, &self.scorers)?;
            on_set(time, &self.take_complete_pairs(&mut csv)?)?;
        }

        for input in REFERENCE + 1..=self.scorers.len() {
            self.with_scorer(input, Scorer::finish)?;
            let scorer = &mut self.scorers[input - 1];
            scorer.score.slips = pairer.slips(&self.session, input, scorer.measured_parts())?;
        }
        let last_pairs = self.take_complete_pairs(&mut csv)?;
        if !last_pairs.is_empty() {
            on_set(time, &last_pairs)?;
        }

        let scores = self.scorers.iter().map(|scorer| self.conclude(scorer));
        let scores = scores.collect::<Result<Vec<_>>>()?;
        if let Some(csv) = csv {
            csv.finish()?;
        }
        if let Some(destination) = plot {
            let (scene, size) = plot::draw(&scores, Composer::new(&self.session).names())?;
            write_still(scene, size, Backend::Cpu, destination)?;
        }
        Ok(scores)
    }

    /// Does something with an input's scorer, and names the input in any error.
    fn with_scorer(
        &mut self,
        input: usize,
        work: impl FnOnce(&mut Scorer) -> Result<()>,
    ) -> Result<()> {
        let outcome = work(&mut self.scorers[input - 1]);
        outcome.map_err(|error| naming_input(error, &self.session, input))
    }

    /// The pairs that have got all their scores since the last call. They go into the CSV file too.
    fn take_complete_pairs(&mut self, csv: &mut Option<PairCsv>) -> Result<Vec<PairScore>> {
        let mut pairs = Vec::new();
        for scorer in &mut self.scorers {
            pairs.extend(std::iter::from_fn(|| scorer.take_complete()));
        }
        pairs.sort_by_key(|pair| pair.time);
        if let Some(csv) = csv {
            pairs.iter().try_for_each(|pair| csv.write(pair))?;
        }
        Ok(pairs)
    }

    /// An input's score once all its pairs are in, with its size and its shortfalls.
    fn conclude(&self, scorer: &Scorer) -> Result<InputScore> {
        let mut score = scorer.score.clone();
        if score.total.frames() == 0 {
            return Err(self.never_paired(score.input));
        }
        if let Some(index) = self.session.index(score.input)
            && let Some(bytes) = index.bytes()?
        {
            let extent = index.extent()?;
            let secs = (extent.end - extent.start).as_secs_f64();
            score.bytes = Some(bytes);
            score.bitrate = (secs > 0.0).then(|| 8.0 * bytes as f64 / secs);
        }
        for &threshold in &self.thresholds {
            score.hold_to(threshold);
        }
        Ok(score)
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

/// Says which input an error is about.
fn naming_input(error: Error, session: &Session, input: usize) -> Error {
    match session.inputs().nth(input) {
        Some(info) => error.with_input(input).with_path(&info.path),
        None => error,
    }
}
