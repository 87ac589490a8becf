//! The library's synchronizer in GStreamer's terms: pads that come and go, running time, and
//! settings that change while playing.

mod history;
mod set;

use syncview::sync::{Cadence, Poll, Rules, Sample, Set, Slot, Synchronizer};
use syncview::{Rate, Time};

use crate::pairing::PairingSettings;
use crate::stats::{self, PadTotals, StateCounts};
use crate::timing::{BufferTiming, ROUNDING_MARGIN, to_time};
use history::{Extent, PadHistory};
pub use set::{AlignedSet, MatchedBuffer, SetMember};

/// The synchronizer's first input has no pad and no samples. For as long as it has not ended, sets
/// go on even with no other input.
const KEEP_ALIVE_INPUT: usize = 0;
/// The synchronizer's other inputs are the pads.
const FIRST_PAD_INPUT: usize = 1;

/// The answer of [`Aligner::poll`].
pub enum NextSet<T> {
    Ready(AlignedSet<T>),
    Waiting,
    End,
}

/// What the synchronizer holds for a buffer.
#[derive(Clone)]
struct TimedValue<T> {
    /// `None` for a gap, during which the pad shows nothing.
    value: Option<T>,
    timing: BufferTiming,
}

struct AlignerPad {
    number: u32,
    history: PadHistory,
    states: StateCounts,
}

/// Groups the buffers of several pads into sets. `T` is what the element keeps of each buffer.
///
/// Pads are named by their numbers, and a number that no pad has is ignored. All times that go in
/// or come out are running times.
pub struct Aligner<T> {
    synchronizer: Synchronizer<TimedValue<T>>,
    /// In the order of the synchronizer's inputs, which is the order in which they were added.
    pads: Vec<AlignerPad>,
    /// The running time of set 0, from which the synchronizer's times count.
    origin: Time,
    last_set: Option<Extent>,
    endless: bool,
    set_count: u64,
}

impl<T: Clone> Default for Aligner<T> {
    fn default() -> Self {
        let rules = Rules::new(Cadence::Rate(Rate::default()));
        let mut aligner = Self {
            synchronizer: Synchronizer::new(FIRST_PAD_INPUT, rules),
            pads: Vec::new(),
            origin: Time::ZERO,
            last_set: None,
            endless: false,
            set_count: 0,
        };
        aligner.restart(Time::ZERO);
        aligner
    }
}

impl<T: Clone> Aligner<T> {
    /// Forgets all buffers, and begins again with set 0 at this running time.
    pub fn restart(&mut self, origin: Time) {
        self.synchronizer.restart(Time::ZERO);
        for pad in &mut self.pads {
            pad.history = PadHistory::default();
        }
        self.origin = origin;
        self.last_set = None;
        self.set_endless(self.endless);
    }

    /// Forgets the totals as well as the buffers.
    pub fn reset(&mut self) {
        let old = std::mem::take(self);
        for pad in &old.pads {
            self.add_pad(pad.number);
        }
        self.set_endless(old.endless);
    }

    /// Sets whether sets go on after every pad has ended.
    pub fn set_endless(&mut self, endless: bool) {
        self.endless = endless;
        self.synchronizer.clear_input(KEEP_ALIVE_INPUT);
        if endless {
            self.synchronizer.advance(KEEP_ALIVE_INPUT, Time::MAX);
        } else {
            self.synchronizer.finish(KEEP_ALIVE_INPUT, Time::ZERO);
        }
    }

    /// The synchronizer's input for a pad.
    fn input_of(&self, pad_number: u32) -> Option<usize> {
        // Pads are usually added in the order of their numbers, which saves a search.
        let is_wanted = |pad: &AlignerPad| pad.number == pad_number;
        let index = match self.pads.get(pad_number as usize) {
            Some(pad) if is_wanted(pad) => pad_number as usize,
            _ => self.pads.iter().position(is_wanted)?,
        };
        Some(FIRST_PAD_INPUT + index)
    }

    fn pad(&self, input: usize) -> &AlignerPad {
        &self.pads[input - FIRST_PAD_INPUT]
    }

    fn history_mut(&mut self, input: usize) -> &mut PadHistory {
        &mut self.pads[input - FIRST_PAD_INPUT].history
    }

    pub fn add_pad(&mut self, pad_number: u32) {
        self.synchronizer.add_input();
        self.pads.push(AlignerPad {
            number: pad_number,
            history: PadHistory::default(),
            states: StateCounts::default(),
        });
    }

    /// The inputs after this pad's move down, so [`configure`](Self::configure) has to name the
    /// leading one again before the next poll.
    pub fn remove_pad(&mut self, pad_number: u32) {
        if let Some(input) = self.input_of(pad_number) {
            self.synchronizer.remove_input(input);
            self.pads.remove(input - FIRST_PAD_INPUT);
        }
    }

    /// Forgets one pad's buffers, and that it had ended.
    pub fn clear_pad(&mut self, pad_number: u32) {
        if let Some(input) = self.input_of(pad_number) {
            self.synchronizer.clear_input(input);
            *self.history_mut(input) = PadHistory::default();
        }
    }

    /// Applies the settings from the next set on, and returns whether the rules have changed.
    ///
    /// `rate` is that of the sets in running time, if it is known.
    pub fn configure(&mut self, pairing: PairingSettings, rate: Option<Rate>) -> bool {
        let mut rules = *self.synchronizer.rules();
        rules.cadence = self.choose_cadence(pairing.lead, rate);
        rules.matching = pairing.matching;
        rules.tolerance = pairing.tolerance.map(to_time);
        // The elements do the waiting themselves, and call `timeout` when it is over.
        rules.latency = Some(Time::ZERO);
        if rules == *self.synchronizer.rules() {
            return false;
        }

        // A leading pad's next buffer may begin before the last set has ended.
        rules.start = match (self.last_set, rules.cadence) {
            (None, _) => Time::ZERO,
            (Some(last), Cadence::Lead { .. }) => last.start,
            (Some(last), _) => last.end,
        };
        self.synchronizer.set_rules(rules);
        true
    }

    fn choose_cadence(&self, lead: Option<u32>, rate: Option<Rate>) -> Cadence {
        let mut leading_input = lead.and_then(|pad_number| self.input_of(pad_number));
        // Without a rate, some pad has to lead.
        if leading_input.is_none() && rate.is_none() {
            let lowest = self.pads.iter().map(|pad| pad.number).min();
            leading_input = lowest.and_then(|pad_number| self.input_of(pad_number));
        }
        match leading_input {
            Some(input) => Cadence::Lead {
                input,
                rate: self.pad(input).history.rate().or(rate).unwrap_or_default(),
            },
            None => Cadence::Rate(rate.unwrap_or_default()),
        }
    }

    /// The rules in force, for the debug log.
    pub fn describe_rules(&self) -> String {
        let rules = self.synchronizer.rules();
        let cadence = match rules.cadence {
            Cadence::Lead { input, .. } => {
                format!("a set at each buffer of sink_{}", self.pad(input).number)
            }
            cadence => format!("{} sets a second", cadence.rate()),
        };
        let tolerance = match rules.tolerance {
            Some(tolerance) => tolerance.to_string(),
            None => "none".to_owned(),
        };
        format!("{cadence}, match {}, tolerance {tolerance}", rules.matching)
    }

    /// The usual time from one set to the next.
    pub fn interval(&self) -> Time {
        self.synchronizer.rules().cadence.rate().interval()
    }

    /// Whether the next set waits for this pad.
    pub fn needs(&self, pad_number: u32) -> bool {
        self.input_of(pad_number)
            .is_some_and(|input| self.synchronizer.needs(input))
    }

    /// Adds a buffer, and returns its index.
    pub fn push_buffer(
        &mut self,
        pad_number: u32,
        timing: BufferTiming,
        value: T,
        is_live: bool,
    ) -> u64 {
        let Some(input) = self.input_of(pad_number) else {
            return 0;
        };
        let index = self.push_sample(input, timing, Some(value));
        self.history_mut(input).buffer_count += 1;

        // Waiting costs latency when live. The next buffer cannot be the better match for a set in
        // the first half of this one, its middle included, so such a set need not wait for it.
        if is_live {
            let half = Time::from_nanos((timing.end - timing.start).as_nanos() / 2);
            self.advance(pad_number, timing.start + half + Time::NANOSECOND);
        }
        index
    }

    /// Adds a stretch in which the pad shows nothing, not even its previous buffer.
    pub fn push_gap(&mut self, pad_number: u32, timing: BufferTiming) {
        if let Some(input) = self.input_of(pad_number) {
            self.push_sample(input, timing, None);
            self.advance(pad_number, timing.end);
        }
    }

    fn push_sample(&mut self, input: usize, timing: BufferTiming, value: Option<T>) -> u64 {
        let extent = Extent {
            start: timing.start - self.origin,
            end: timing.end - self.origin,
        };
        let history = self.history_mut(input);
        history.note(extent);

        let index = history.buffer_count;
        let sample = Sample::new(index, extent.start, TimedValue { value, timing });
        self.synchronizer.push(input, sample);
        index
    }

    /// Promises that the pad has no further buffer before this running time.
    pub fn advance(&mut self, pad_number: u32, until: Time) {
        if let Some(input) = self.input_of(pad_number) {
            self.synchronizer.advance(input, until - self.origin);
        }
    }

    /// Says that the pad has no more buffers.
    pub fn finish(&mut self, pad_number: u32) {
        if let Some(input) = self.input_of(pad_number) {
            let end = self.pad(input).history.end(self.interval());
            self.synchronizer.finish(input, end);
        }
    }

    /// The running time of the set that is being decided, unless that waits for a leading pad.
    pub fn pending(&self) -> Option<Time> {
        Some(self.synchronizer.pending()? + self.origin)
    }

    /// Has the sets up to this running time made from what has arrived.
    pub fn timeout(&mut self, running_time: Time) {
        self.synchronizer.timeout(running_time - self.origin);
    }

    pub fn poll(&mut self) -> NextSet<T> {
        let set = match self.synchronizer.poll() {
            Poll::Set(set) => set,
            Poll::Waiting { .. } => return NextSet::Waiting,
            Poll::End => return NextSet::End,
        };
        let extent = Extent {
            start: set.time,
            end: self.end_of(&set),
        };
        self.last_set = Some(extent);

        let pad_slots = set.slots.into_iter().skip(FIRST_PAD_INPUT);
        let mut members = Vec::with_capacity(self.pads.len());
        for (pad, slot) in self.pads.iter().zip(pad_slots) {
            members.push(to_member(pad.number, slot));
        }
        members.sort_by_key(|member| member.pad_number);

        NextSet::Ready(AlignedSet {
            number: set.number,
            start: extent.start + self.origin,
            end: extent.end + self.origin,
            members,
        })
    }

    /// When a set stops showing, counted from the origin.
    fn end_of(&self, set: &Set<TimedValue<T>>) -> Time {
        match self.synchronizer.rules().cadence {
            // Adding a rounded interval would leave gaps and overlaps of a nanosecond.
            Cadence::Rate(rate) => rate.time_of(set.number as i64 + 1),
            Cadence::Lead { input, .. } => match set.slots[input].value() {
                Some(TimedValue { timing, .. }) if timing.end > timing.start => {
                    set.time + (timing.end - timing.start)
                }
                _ => set.time + self.interval(),
            },
            _ => set.time + self.interval(),
        }
    }

    /// Makes the latest set last until the next at `rate`, if its buffers have changed the rate.
    /// Left at its old length, it would cover buffers that should have sets of their own.
    pub fn fit_to_rate(&mut self, set: &mut AlignedSet<T>, rate: Rate) {
        let Cadence::Rate(old_rate) = self.synchronizer.rules().cadence else {
            return;
        };
        if rate == old_rate {
            return;
        }
        // The next set is the one nearest to the next buffer. A tie goes to the later one.
        let start = set.start - self.origin;
        let next_buffer = start + rate.interval() + to_time(ROUNDING_MARGIN);
        let next_number = (next_buffer.as_secs_f64() * rate.as_f64()).round();
        let end = rate.time_of(next_number as i64);
        self.last_set = Some(Extent { start, end });
        set.end = end + self.origin;
    }

    /// Adds a set to the totals, once the element has settled its members.
    pub fn count(&mut self, set: &AlignedSet<T>) {
        self.set_count += 1;
        for member in &set.members {
            if let Some(input) = self.input_of(member.pad_number) {
                self.pads[input - FIRST_PAD_INPUT].states.add(member.state);
            }
        }
    }

    /// The value of the `stats` property.
    pub fn stats(&self) -> gst::Structure {
        let mut totals = Vec::new();
        for (input, pad) in (FIRST_PAD_INPUT..).zip(&self.pads) {
            totals.push(PadTotals {
                pad_number: pad.number,
                states: pad.states,
                tally: self.synchronizer.tally(input),
            });
        }
        totals.sort_by_key(|pad| pad.pad_number);
        stats::to_structure(self.set_count, &totals)
    }
}

fn to_member<T>(pad_number: u32, slot: Slot<TimedValue<T>>) -> SetMember<T> {
    let Some(sample) = slot.sample else {
        return SetMember::missing(pad_number);
    };
    // A gap is a sample to the synchronizer, but has nothing to show.
    let Some(value) = sample.value.value else {
        return SetMember::missing(pad_number);
    };
    SetMember {
        pad_number,
        state: slot.state,
        matched: Some(MatchedBuffer {
            value,
            index: sample.index,
            timing: sample.value.timing,
            skew: slot.skew,
        }),
    }
}
