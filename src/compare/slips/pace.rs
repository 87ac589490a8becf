//! The ways in which an input without slips can follow the reference.

use super::reference::Reference;
use crate::{InputInfo, Rate, Time};

/// Rates that differ by less than this share are one. 29.97 and 30 differ by twice as much.
const SAME_RATE: f64 = 0.0005;
/// Containers round stamps by less than this.
const ROUNDING: Time = Time::from_millis(2);

/// Which of the reference's frames each of an input's should be.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Pace {
    /// The one with the same time.
    Same,
    /// The one with the same number plus `shift`, whatever its time.
    Restamped { shift: i64 },
    /// One near its time, as frames were left out or doubled to make this rate.
    Converted {
        rate: Rate,
        /// The reference's frames for each of the input's.
        ratio: f64,
        /// Whether it can be the frame after the expected one too, as the converter has rounded.
        is_loose: bool,
    },
}

impl Pace {
    /// Those that the two rates allow, the likeliest first.
    pub fn candidates(reference: &InputInfo, input: &InputInfo, shift: i64) -> Vec<Self> {
        let ratio = reference.rate.as_f64() / input.rate.as_f64();
        let is_whole = (ratio / ratio.round() - 1.0).abs() < SAME_RATE;
        let converted = Self::Converted {
            rate: input.rate,
            ratio,
            is_loose: reference.variable_rate || !is_whole,
        };
        if (ratio - 1.0).abs() >= SAME_RATE {
            vec![converted, Self::Restamped { shift }]
        } else if reference.variable_rate {
            vec![Self::Same, converted]
        } else {
            vec![Self::Same]
        }
    }

    /// The frame that is expected at this number and time, after `before` was.
    pub fn expected(
        self,
        (number, time): (i64, Time),
        before: Option<i64>,
        reference: &Reference,
    ) -> i64 {
        match self {
            Self::Same => {
                let half_a_frame = reference.rate.interval().half();
                let distance = |frame: i64| (reference.time_of(frame) - time).abs();
                let earlier = reference.frame_at(time);
                let nearest = earlier + i64::from(distance(earlier + 1) < distance(earlier));
                // Stamps that jitter around the middle of two frames must not jump between them.
                let next = before.map(|frame| frame + 1);
                next.filter(|&next| distance(next) <= distance(nearest) + half_a_frame.half())
                    .unwrap_or(nearest)
            }
            Self::Restamped { shift } => number + shift,
            Self::Converted { rate, is_loose, .. } => {
                // FFmpeg takes the last of the frames whose times round to this one's.
                let last = reference.frame_at(time + rate.interval().half() - ROUNDING);
                last - i64::from(is_loose)
            }
        }
    }

    pub fn is_loose(self) -> bool {
        matches!(self, Self::Converted { is_loose: true, .. })
    }

    /// By how many frames an input can be off throughout, only by its converter's choice of frames.
    pub fn leeway(self) -> i64 {
        match self {
            Self::Converted { ratio, .. } => (ratio / 2.0).round().max(1.0) as i64,
            _ => 0,
        }
    }

    /// By how much another pace must fit better to be believed instead. A converted rate can
    /// explain away a few real slips, so it has to do much better than the same rate.
    pub fn head_start(self) -> f64 {
        match self {
            Self::Same => 2.5,
            Self::Converted { .. } => 0.5,
            Self::Restamped { .. } => 0.0,
        }
    }
}
