//! Reading one input to its end, and showing what comes to each of the checks.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::FindingKind;
use super::findings::Findings;
use super::pictures::{Pictures, Position};
use super::spans::Span;
use super::stamps::{Sample, Stamps};
use super::subjects::{Contents, Subject, Timing};
use crate::input::correction::corrected;
use crate::input::deadline::Deadline;
use crate::input::inspection::{Inspection, cause_of};
use crate::input::kind::{self, OpenOptions, Opened, Request};
use crate::input::live::{Liveness, liveness};
use crate::input::reader::{Content, Event, SeekTarget, StampedFrame};
use crate::input::{Input, decoder_threads};
use crate::{Error, ErrorKind, Rate, Result, Time};

/// What has come of checking one input.
#[derive(Default)]
pub(super) struct Outcome {
    pub findings: Findings,
    pub frames: u64,
    /// `None` if it could not be opened.
    pub first_pts: Option<Time>,
    /// `None` unless it should run for as long as the others on its clock.
    pub span: Option<Span>,
}

pub(super) struct StreamCheck {
    /// `None` once it has ended.
    reading: Option<Reading>,
    inspection: Inspection,
    /// The rate that the caller states.
    expected_rate: Option<Rate>,
    /// The rate that it states itself.
    own_rate: Option<Rate>,
    /// Whether another file gives its times, so that its own stamps do not matter.
    is_retimed: bool,
    timing: Timing,
    /// The stamp of the latest frame.
    pts: Time,
    outcome: Outcome,
}

struct Reading {
    opened: Opened,
    stamps: Stamps,
    pictures: Option<Pictures>,
    /// How many damaged stretches have been reported.
    damaged_stretches: u64,
}

impl StreamCheck {
    /// Fails only if the caller has to ask differently. Any other failure is a finding.
    pub fn open(subject: &Subject, stop: &Arc<AtomicBool>) -> Result<Self> {
        let mut input = subject.input.clone();
        input.inspection = Inspection::on();
        let mut check = Self {
            reading: None,
            inspection: input.inspection.clone(),
            expected_rate: input.rate,
            own_rate: None,
            is_retimed: input.timestamps.is_some(),
            timing: subject.timing,
            pts: Time::ZERO,
            outcome: Outcome::default(),
        };
        if !matches!(subject.contents, Contents::None) {
            match open_somehow(subject, input, stop) {
                Ok(opened) => check.begin(opened),
                Err(error) if subject.is_mistake(&error) => {
                    return Err(error.with_input(subject.given));
                }
                Err(error) => check.fail(error)?,
            }
        }
        for fault in &subject.faults {
            let findings = &mut check.outcome.findings;
            findings.add_alone(fault.kind, check.pts, fault.message.clone());
        }
        Ok(check)
    }

    fn begin(&mut self, opened: Opened) {
        let info = &opened.details.info;
        self.pts = info.first_pts;
        self.outcome.first_pts = Some(info.first_pts);
        let lost_frames = opened.details.damage.as_ref().map(|it| it.lost_frames());
        if let Some(count @ 1..) = lost_frames {
            let message = format!("its first {count} frames cannot be decoded");
            let findings = &mut self.outcome.findings;
            findings.add(FindingKind::Damage, self.pts, message);
        }

        let sample = match info.video {
            Some(_) => Sample::Frame,
            None if self.timing == Timing::Arrival => Sample::Message,
            None => Sample::Row,
        };
        self.reading = Some(Reading {
            stamps: Stamps::new(sample),
            pictures: info.video.as_ref().map(Pictures::new),
            damaged_stretches: 0,
            opened,
        });
        self.take_remarks();
    }

    pub fn first_pts(&self) -> Option<Time> {
        self.outcome.first_pts
    }

    /// How far reading has come, unless it has ended.
    pub fn position(&self) -> Option<Time> {
        self.reading.as_ref().map(|_| self.pts)
    }

    /// Reads and checks one more frame or row.
    pub fn advance(&mut self, deadline: Deadline<'_>) -> Result<()> {
        let Some(reading) = &mut self.reading else {
            return Ok(());
        };
        let event = reading.opened.reader.read(0, deadline);
        let delay = self.take_remarks();
        match event {
            Ok(Event::Frame(frame)) => self.check_frame(&frame, delay),
            Ok(Event::End { .. }) => self.end(),
            Err(error) => {
                self.fail(error)?;
                self.end();
            }
        }
        Ok(())
    }

    pub fn into_outcome(self) -> Outcome {
        self.outcome
    }

    fn check_frame(&mut self, frame: &StampedFrame, delay: Time) {
        let Some(reading) = &mut self.reading else {
            return;
        };
        let findings = &mut self.outcome.findings;
        let details = &reading.opened.details;
        let number = frame.number;
        let pts = details.placement.pts(frame.stamp);
        self.pts = pts;
        self.outcome.frames += 1;

        // Labels and the lines of a log come when they will.
        if !details.info.is_labels() && self.timing != Timing::Log {
            let stored = if self.is_retimed { pts } else { pts - delay };
            reading.stamps.push(number, stored, findings);
        }
        if let (Some(pictures), Content::Video(picture)) = (&mut reading.pictures, &frame.content) {
            pictures.push(Position { number, pts }, picture, findings);
        }
    }

    /// Makes findings of what the readers have met. Returns the latest frame's delay.
    fn take_remarks(&mut self) -> Time {
        let remarks = self.inspection.take();
        let findings = &mut self.outcome.findings;
        self.own_rate = remarks.stated_rate.or(self.own_rate);
        let knows_clock = self.outcome.first_pts.is_some() && !self.is_retimed;
        for fault in remarks.faults {
            let pts = fault.pts.filter(|_| knows_clock).unwrap_or(self.pts);
            // An index reads the same packets again, and meets the same faults.
            if !findings.has(pts, &fault.message) {
                findings.add(fault.kind, pts, fault.message);
            }
        }

        if let Some(reading) = &mut self.reading
            && let Some(damage) = &reading.opened.details.damage
            && damage.stretches() > reading.damaged_stretches
        {
            reading.damaged_stretches = damage.stretches();
            let message = "frames are damaged or cut off near here".to_owned();
            findings.add(FindingKind::Damage, self.pts, message);
        }
        remarks.delay
    }

    /// Makes a finding of an error that ends the reading, unless that is no fault of the input.
    fn fail(&mut self, error: Error) -> Result<()> {
        if !matches!(error.kind(), ErrorKind::Input | ErrorKind::Usage) {
            return Err(error);
        }
        self.take_remarks();
        let cause = cause_of(&error);
        let findings = &mut self.outcome.findings;
        if !findings.has(self.pts, &cause) {
            let message = match self.reading {
                Some(_) => format!("reading ends here: {cause}"),
                None => cause,
            };
            findings.add_alone(FindingKind::Damage, self.pts, message);
        }
        Ok(())
    }

    fn end(&mut self) {
        let Some(mut reading) = self.reading.take() else {
            return;
        };
        let findings = &mut self.outcome.findings;
        let stamps = &mut reading.stamps;
        stamps.finish(findings);
        if let Some(pictures) = &mut reading.pictures {
            pictures.finish(findings);
            // A recording of a screen has no rate, and stands still whenever its user does.
            if !stamps.is_periodic() {
                findings.remove(FindingKind::Frozen);
            }
        }

        // A container states some rate even for video that has no one rate.
        let own_rate_holds = reading.pictures.is_none() || stamps.is_steady();
        let stated_rate = self
            .expected_rate
            .or(self.own_rate.filter(|_| own_rate_holds));
        let start = reading.opened.details.info.first_pts;
        if let Some(message) = stated_rate.and_then(|rate| stamps.difference_from(rate)) {
            findings.add(FindingKind::Rate, start, message);
        }

        // Where stamps run backwards, the first and the last say little of when it ran.
        let is_in_order = !findings.has_kind(FindingKind::Backwards);
        let period = stamps.period().filter(|_| is_in_order);
        log::debug!(
            "{}: {} frames or rows, with the period {period:?}",
            reading.opened.details.info.path.display(),
            self.outcome.frames
        );
        self.outcome.span = period.map(|period| Span {
            start,
            end: self.pts,
            period,
        });
    }
}

/// Opens an input without refusing a rate to expect.
fn open_somehow(subject: &Subject, mut input: Input, stop: &Arc<AtomicBool>) -> Result<Opened> {
    loop {
        let error = match open(subject, &input, stop) {
            Ok(opened) => return Ok(opened),
            Err(error) => error,
        };
        if error.kind() == ErrorKind::Usage && input.rate.is_some() && subject.is_on_disk() {
            log::debug!("{error}; holding its own times against the rate");
            input.rate = None;
        } else {
            return Err(error);
        }
    }
}

fn open(subject: &Subject, input: &Input, stop: &Arc<AtomicBool>) -> Result<Opened> {
    let request = Request {
        input,
        number: subject.given,
        stop,
    };
    let kind = match &subject.contents {
        Contents::Stream(collection, name) => match collection.kind(name, &request)? {
            camera if camera.decodes() => corrected(camera, &request),
            // A whole recording's corrections are meant for its cameras.
            other => other,
        },
        _ => corrected(kind::recognise(&request)?, &request),
    };
    if kind.source().map(liveness) == Some(Liveness::Always) {
        return Err(request.refusal("is live, so it has no end to check up to; record it first"));
    }

    // Inputs take turns, so each can have all the cores.
    let options = OpenOptions::alone(decoder_threads(1));
    let deadline = Deadline::never(&**stop);
    let mut opened = kind.open(options, deadline)?;
    let start = SeekTarget {
        stamp: i64::MIN,
        schedule: None,
    };
    opened.reader.seek(start, deadline)?;
    Ok(opened)
}
