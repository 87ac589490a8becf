//! When the quality curve is measured, and going to its worst frames.

use syncview::{Result, Time};

use super::ViewerState;
use crate::viewer::actions::{Direction, Tool};
use crate::viewer::quality::{
    CurveMeter, CurveProgress, CurveSubject, CurveUpdate, PlacedInput, QualityCurve,
};
use crate::{names, usage};

pub(super) struct CurveState {
    pub meter: CurveMeter,
    /// What `curve` is of, unless nothing is measured.
    subject: Option<CurveSubject>,
    curve: QualityCurve,
    /// The jumps to worst frames that were asked for before there was a curve.
    pub waiting_jumps: Vec<Direction>,
}

impl CurveState {
    pub fn new(meter: CurveMeter) -> Self {
        Self {
            meter,
            subject: None,
            curve: QualityCurve::default(),
            waiting_jumps: Vec::new(),
        }
    }

    fn reset(&mut self, subject: Option<CurveSubject>) {
        self.meter.stop();
        self.subject = subject;
        self.curve = QualityCurve::default();
        self.waiting_jumps.clear();
    }
}

impl ViewerState {
    pub fn curve(&self) -> &QualityCurve {
        &self.quality.curve
    }

    pub(super) fn forget_curve(&mut self) {
        self.quality.reset(None);
    }

    /// Differs whenever the curve's points do.
    pub fn curve_revision(&self) -> (u64, usize) {
        (self.quality.meter.ticket(), self.curve().points().len())
    }

    /// Fails if no pair of these inputs can have a curve.
    pub(super) fn check_can_measure_curve(&self) -> Result<()> {
        if self.session.is_live {
            return Err(usage("live inputs have no curve; record them with -o"));
        }
        if self.inputs().iter().filter(|it| it.is_video).count() < 2 {
            return Err(usage("a quality curve needs two videos; add another"));
        }
        self.check_can_reopen()
    }

    /// The pair as it lies on the timeline now, if both are videos.
    fn curve_subject(&self) -> Option<CurveSubject> {
        let place = |number: usize| {
            let input = self.inputs().get(number).filter(|it| it.is_video)?;
            Some(PlacedInput {
                number,
                start: input.span().start,
                drift_ppm: input.clock().drift_ppm(),
            })
        };
        let (first, second) = self.settings.view.pair;
        Some(CurveSubject {
            pair: [place(first)?, place(second)?],
            rules: self.session.rules,
        })
    }

    /// Has the curve measured while it is on show, and anew whenever it has stopped being true.
    pub(super) fn update_curve(&mut self) {
        if !self.tools.has(Tool::Curve) {
            // A whole curve is kept for the next time.
            let is_whole = self.curve().progress == CurveProgress::Complete;
            if self.quality.subject.is_some() && !is_whole {
                log::debug!("the curve is hidden, so it is measured no further");
                self.quality.reset(None);
            }
            return;
        }

        let subject = self.curve_subject();
        if subject != self.quality.subject {
            self.quality.reset(subject);
            if let Some(subject) = subject {
                let inputs = self.args.timeline.inputs.clone();
                self.quality.meter.start(subject, inputs);
            }
        }
        if subject.is_none() {
            let reason = "these are not two videos; click two that are";
            self.quality.curve.progress = CurveProgress::Failed(reason.to_owned());
        }
    }

    pub fn extend_curve(&mut self, ticket: u64, update: CurveUpdate) {
        if ticket != self.quality.meter.ticket() {
            return;
        }
        let curve = &mut self.quality.curve;
        match update {
            CurveUpdate::Points(points) => return curve.extend(points),
            CurveUpdate::End(points, Ok(slips)) => {
                curve.extend(points);
                curve.slips = slips;
                curve.progress = CurveProgress::Complete;
            }
            CurveUpdate::End(points, Err(error)) => {
                curve.extend(points);
                curve.progress = CurveProgress::Failed(names::worded(&error));
                self.report(&error);
            }
        }
        for direction in std::mem::take(&mut self.quality.waiting_jumps) {
            self.go_to_worst(direction);
        }
    }

    /// Shows the curve, and goes to the next or the previous of its worst frames.
    pub(super) fn jump_to_worst(&mut self, direction: Direction) -> Result<()> {
        if !self.tools.has(Tool::Curve) {
            self.toggle_tool(Tool::Curve)?;
        }
        self.update_curve();
        self.player.pause();

        if self.curve().is_measuring() && self.curve().points().is_empty() {
            log::debug!("the jump to a worst frame waits for the curve");
            self.note = None;
            self.quality.waiting_jumps.push(direction);
        } else {
            self.quality.waiting_jumps.clear();
            self.go_to_worst(direction);
        }
        Ok(())
    }

    fn go_to_worst(&mut self, direction: Direction) {
        let curve = &mut self.quality.curve;
        let point = match direction {
            Direction::Forward => curve.next_worst(),
            Direction::Back => curve.previous_worst(),
        };
        let so_far = if curve.is_measuring() { " so far" } else { "" };
        let rank = curve.current_rank();

        let note = match (point, &curve.progress) {
            (Some(point), _) => format!("worst {rank}{so_far}: frame {}", point.frame),
            (None, CurveProgress::Failed(reason)) => reason.clone(),
            (None, _) if direction == Direction::Back => "n goes to the worst frame".to_owned(),
            (None, _) if rank == 0 => format!("the pair is identical{so_far}"),
            (None, _) => format!("there is no other dip{so_far}; N goes back"),
        };
        log::debug!("{note}");
        self.show_note(note);
        if let Some(point) = point {
            self.player.seek(point.time + self.seek_margin());
        }
    }

    /// A seek lands on the last set at or before its target. Where a third input makes the sets,
    /// the nearest to a point of the curve can be after it.
    fn seek_margin(&self) -> Time {
        match self.quality.subject.and_then(|subject| subject.leader()) {
            Some(_) => Time::ZERO,
            None => Time::from_nanos(self.session.interval.as_nanos() / 2),
        }
    }
}
