//! Sets in which no sample is used twice, as ROS's ApproximateTime finds them with no age penalty.
//!
//! A *group* is one sample of each input, and its *spread* is the time from its earliest member to
//! its latest. The search looks for the group with the least spread:
//!
//! 1. The first unused samples of all inputs are the first group. Its latest member is the *pivot*.
//!    The set must not begin after the pivot, or samples that could make a set would be lost.
//! 2. The only way to tighten a group is to replace its earliest member by that input's next
//!    sample. This is done again and again, and the tightest group so far is the *candidate*.
//! 3. The candidate is the set once the pivot itself would be replaced, or once the group reaches
//!    so far past the pivot that no later one can be tighter.
//!
//! Say that one input has samples at 0, 9 and 20 ms, and another at 10 ms, which is the pivot. The
//! first group is 0 and 10. Then come 9 and 10, which is tighter, and 20 and 10, which is not. The
//! pivot is the earliest member of that one, so the set is 9 and 10.
//!
//! The search stops where an input has no next sample yet, and goes on when that has been pushed.

use super::queue::SampleQueue;
use crate::Time;

/// The search for the next set.
///
/// The candidate's members are always the first samples of the queues, since earlier samples are
/// dropped whenever a tighter group is found.
#[derive(Debug, Default)]
pub(super) struct GroupSearch {
    /// For each queue, the index of its member in the group that is being looked at.
    cursors: Vec<usize>,
    candidate: Option<CandidateGroup>,
    /// The input that was last needed. The next one needed is usually not before it.
    last_needed: usize,
}

pub(super) enum SearchResult {
    /// The queues' first samples are a set, whose latest member is at this time.
    Found(Time),
    /// The search cannot go on without another sample of this input, or its end.
    Needs(usize),
    /// There are no more sets.
    End,
}

/// A sample in a group. Those at the same time are ordered by their inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct GroupMember {
    time: Time,
    input: usize,
}

#[derive(Debug, Clone, Copy)]
struct CandidateGroup {
    /// The times of its earliest and latest members.
    start: Time,
    end: Time,
    pivot: GroupMember,
}

impl GroupSearch {
    /// Whether the group that is being looked at lacks a member that may yet come from `input`.
    pub fn needs<T>(&self, input: usize, queue: &SampleQueue<T>) -> bool {
        let cursor = self.cursors.get(input).copied().unwrap_or(0);
        !queue.has_ended() && queue.time_at(cursor).is_none()
    }

    /// Searches as far as the samples in `queues` allow. `tolerance` is the most that a set may
    /// spread.
    pub fn run<T>(
        &mut self,
        queues: &mut [SampleQueue<T>],
        tolerance: Option<Time>,
    ) -> SearchResult {
        self.cursors.resize(queues.len(), 0);

        // After a set every input needs a sample. Going on from the last one that was asked for
        // saves looking at all of them for each.
        let is_needed = |input: &usize| self.needs(*input, &queues[*input]);
        if let Some(input) = (self.last_needed..queues.len()).find(is_needed) {
            self.last_needed = input;
            return SearchResult::Needs(input);
        }
        self.last_needed = 0;
        if queues.is_empty() {
            return SearchResult::End;
        }

        loop {
            let mut earliest = GroupMember {
                time: Time::MAX,
                input: 0,
            };
            let mut latest = GroupMember {
                time: -Time::MAX,
                input: 0,
            };
            for (input, queue) in queues.iter().enumerate() {
                let member = match queue.time_at(self.cursors[input]) {
                    Some(time) => GroupMember { time, input },
                    // No later group can have a member of an input that has run out.
                    None if queue.has_ended() => return self.conclude(),
                    None => return SearchResult::Needs(input),
                };
                earliest = earliest.min(member);
                latest = latest.max(member);
            }
            let spread = latest.time - earliest.time;

            // Without a candidate, the group is the queues' first samples. If those are too far
            // apart, the earliest has no partner. Samples before 0 are in no set either.
            let is_too_wide =
                self.candidate.is_none() && tolerance.is_some_and(|limit| spread > limit);
            if is_too_wide || earliest.time < Time::ZERO {
                queues[earliest.input].drop_first();
                continue;
            }

            let candidate = self.candidate.get_or_insert(CandidateGroup {
                start: earliest.time,
                end: latest.time,
                pivot: latest,
            });
            if spread < candidate.end - candidate.start {
                candidate.start = earliest.time;
                candidate.end = latest.time;
                drop_before_cursors(queues, &mut self.cursors);
            }
            self.cursors[earliest.input] += 1;

            // Any later group reaches at least from the pivot to this group's latest member.
            let later_cannot_be_tighter =
                latest.time - candidate.end >= candidate.pivot.time - candidate.start;
            if earliest.input == candidate.pivot.input || later_cannot_be_tighter {
                return self.conclude();
            }
        }
    }

    /// Makes the candidate the set, and gets ready for the next search.
    fn conclude(&mut self) -> SearchResult {
        self.cursors.fill(0);
        match self.candidate.take() {
            Some(candidate) => SearchResult::Found(candidate.end),
            None => SearchResult::End,
        }
    }
}

/// Brings the samples at the cursors to the front of their queues.
fn drop_before_cursors<T>(queues: &mut [SampleQueue<T>], cursors: &mut [usize]) {
    for (queue, cursor) in queues.iter_mut().zip(cursors) {
        for _ in 0..*cursor {
            queue.drop_first();
        }
        *cursor = 0;
    }
}
