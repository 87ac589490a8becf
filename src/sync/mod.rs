//! The synchronizer: decides which samples belong together, from their times alone.
//!
//! Each *input* is a stream of [`Sample`]s in time order, such as a camera's frames or a sensor's
//! readings. The synchronizer turns them into [`Set`]s. A set has a time, and a [`Slot`] for each
//! input with the sample that stands for that input at that time.
//!
//! ```
//! use syncview::sync::{Cadence, Poll, Rules, Sample, Synchronizer};
//! use syncview::{Rate, Time};
//!
//! let mut sync = Synchronizer::new(2, Rules::new(Cadence::Rate(Rate::new(10, 1)?)));
//! for (input, millis, name) in [(0, 0, "a0"), (0, 100, "a1"), (1, 2, "b0"), (1, 99, "b1")] {
//!     sync.push(input, Sample::new(0, Time::from_millis(millis), name));
//! }
//! let Poll::Set(set) = sync.poll() else { unreachable!() };
//! assert_eq!([set.slots[0].value(), set.slots[1].value()], [Some(&"a0"), Some(&"b0")]);
//! # Ok::<(), syncview::Error>(())
//! ```
//!
//! # Which sets are made
//!
//! The [`Rules`] answer three questions. The [`Cadence`] says when there is a set, the [`Match`]
//! rule says which sample of each input goes into it, and the [`Span`] says where on the timeline
//! sets begin and end.
//!
//! Take a set every 100 ms, the default rules, and an input with samples `a` at 70 ms, `b` at
//! 205 ms and `c` at 390 ms, which ends at 460 ms while another input goes on:
//!
//! | Set at | Takes | [`State`] | Why |
//! | --: | --- | --- | --- |
//! | 0 | nothing | missing | `a` is more than half a set interval ahead |
//! | 100 | `a` | fresh | It is the latest sample so far |
//! | 200 | `b` | fresh | It is only 5 ms ahead, which is closer than `a` |
//! | 300 | `b` | held | `c` is closer, but more than half a set interval ahead |
//! | 400 | `c` | fresh | It is the latest sample so far |
//! | 500 | `c` | ended | The input is over, and its last sample stands in |
//!
//! # When a set is ready
//!
//! A set is handed out once nothing that may still arrive could change it. For each input, one of
//! these has to hold:
//!
//! - A sample later than the set has been [pushed](Synchronizer::push). Samples come in order, so
//!   none that follows can be a better match.
//! - The input has [promised](Synchronizer::advance) that its next sample is too late to matter.
//!   Such a promise is called a *watermark*.
//! - The input has [finished](Synchronizer::finish).
//!
//! So the sets are the same for every order in which the inputs' samples arrive. The one exception
//! is for live inputs, which cannot be waited for without end: where the rules have a
//! [latency](Rules::latency), a [timeout](Synchronizer::timeout) makes the set from what is there.
//!
//! # Driving it
//!
//! The synchronizer has no clock, thread or lock, and knows nothing of what the samples carry. Its
//! driver calls [`poll`](Synchronizer::poll) in a loop, and whenever the answer is
//! [`Poll::Waiting`], gives the input that it names its next sample, a watermark or its end.

mod queue;
mod rules;
mod set;
mod synchronizer;
#[cfg(test)]
mod tests;
mod unique;

pub use rules::{Cadence, Match, Rules, Span};
pub use set::{Sample, Set, Slot, State, Tally};
pub use synchronizer::{Poll, Synchronizer};
