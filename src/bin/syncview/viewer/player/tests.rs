//! The transport in simulated time, over sets that the real synchronizer made.

use std::collections::VecDeque;

use syncview::sync::{Cadence, Poll, Rules, Sample, Synchronizer};
use syncview::{Rate, Result};

use super::*;

fn ms(millis: i64) -> Time {
    Time::from_millis(millis)
}

/// Ten sets a second. It delivers only as many sets as it has been given credit for.
struct Simulated {
    all: Vec<Set<()>>,
    place: usize,
    found: VecDeque<Option<Set<()>>>,
    requests: Vec<Target>,
    credit: usize,
}

impl Sets<()> for Simulated {
    fn cadence(&self) -> Cadence {
        Cadence::Rate(Rate::new(10, 1).unwrap())
    }

    fn start(&self) -> Time {
        Time::ZERO
    }

    fn seek(&mut self, time: Time) -> Result<()> {
        self.place = self.all.partition_point(|set| set.time < time);
        Ok(())
    }

    fn next(&mut self) -> Result<Option<Set<()>>> {
        self.place += 1;
        Ok(self.all.get(self.place - 1).cloned())
    }
}

impl Feed<()> for Simulated {
    fn request(&mut self, target: Target) {
        self.found = [target.find(self).unwrap()].into();
        self.requests.push(target);
    }

    fn take(&mut self) -> Option<Option<Set<()>>> {
        self.credit = self.credit.checked_sub(1)?;
        Some(
            self.found
                .pop_front()
                .unwrap_or_else(|| Sets::next(self).unwrap()),
        )
    }
}

type Test = Player<(), Simulated>;

/// A player of one input with frames at these milliseconds, started at wall time 0.
fn player(frames: impl IntoIterator<Item = i64>) -> Test {
    let mut feed = Simulated {
        all: Vec::new(),
        place: 0,
        found: VecDeque::new(),
        requests: Vec::new(),
        credit: usize::MAX,
    };
    let (mut sync, mut end) = (Synchronizer::new(1, Rules::new(feed.cadence())), 0);
    for (index, millis) in (0..).zip(frames) {
        sync.push(0, Sample::new(index, ms(millis), ()));
        end = millis + 100;
    }
    sync.finish(0, ms(end));
    while let Poll::Set(set) = sync.poll() {
        feed.all.push(set);
    }
    let mut player = Player::new(feed, ms(100));
    player.tick(Time::ZERO);
    player
}

fn steady(frames: i64) -> Test {
    player((0..frames).map(|n| n * 100))
}

fn set_at(player: &mut Test, wall: i64) -> u64 {
    player.tick(ms(wall));
    player.shown().unwrap().number
}

/// The sets shown at every tenth of a second in a range of wall time.
fn watch(player: &mut Test, tenths: std::ops::Range<i64>) -> Vec<u64> {
    tenths.map(|tenth| set_at(player, 100 * tenth)).collect()
}

#[test]
fn each_set_comes_on_time_and_the_last_one_stays() {
    let mut player = steady(3);
    assert_eq!(player.tick(ms(40)), Some(ms(100) + Time::NANOSECOND));
    assert_eq!(set_at(&mut player, 99), 0);
    assert_eq!(watch(&mut player, 1..6), [1, 2, 2, 2, 2]);
    assert_eq!((player.is_playing(), player.dropped()), (false, 0));
    player.toggle();
    assert_eq!(watch(&mut player, 6..8), [0, 1]);
}

#[test]
fn a_paused_player_asks_for_no_wake_up_and_resumes_where_it_was() {
    let mut player = steady(50);
    watch(&mut player, 1..4);
    player.toggle();
    assert_eq!((player.tick(ms(9000)), player.sound_anchor()), (None, None));
    player.toggle();
    assert_eq!(watch(&mut player, 100..103), [3, 4, 5]);
    assert_eq!(
        player.sound_anchor(),
        Some(Anchor {
            wall: ms(10_000),
            position: ms(300)
        })
    );
}

#[test]
fn steps_visit_each_frame_once_across_long_holds_in_both_directions() {
    let mut player = player([0, 100, 3000, 3100, 3700]);
    let mut walk = |forward: bool| {
        let step = |_| {
            player.step(forward);
            set_at(&mut player, 0)
        };
        (0..5).map(step).collect::<Vec<_>>()
    };
    assert_eq!(walk(true), [1, 30, 31, 37, 37]);
    assert_eq!(walk(false), [31, 30, 1, 0, 0]);
}

#[test]
fn steps_taken_during_a_seek_all_count() {
    let mut player = steady(50);
    player.feed.credit = 0;
    player.seek(ms(2050));
    (0..3).for_each(|_| player.step(false));
    assert_eq!(set_at(&mut player, 0), 0);
    player.feed.credit = usize::MAX;
    assert_eq!(set_at(&mut player, 0), 17);
}

#[test]
fn scrubbing_keeps_only_the_latest_seek_waiting() {
    let mut player = steady(50);
    player.pause();
    player.feed.credit = 0;
    player.feed.requests.clear();
    for millis in (100..=4000).step_by(100) {
        player.seek(ms(millis));
        player.tick(Time::ZERO);
    }
    player.feed.credit = usize::MAX;
    assert_eq!(set_at(&mut player, 0), 40);
    assert_eq!(
        player.feed.requests,
        [Target::At(ms(100)), Target::At(ms(4000))]
    );
}

#[test]
fn a_seek_past_the_end_shows_the_last_set() {
    let mut player = steady(50);
    player.seek(ms(3_600_000));
    assert_eq!(set_at(&mut player, 0), 49);
}

#[test]
fn speed_runs_from_an_eighth_to_eight_and_silences_the_sound() {
    let mut player = steady(200);
    player.change_speed(9, Time::ZERO);
    assert_eq!(
        (watch(&mut player, 1..3), player.sound_anchor()),
        (vec![8, 16], None)
    );
    player.change_speed(-9, ms(200));
    assert_eq!(
        [set_at(&mut player, 999), set_at(&mut player, 1000)],
        [16, 17]
    );
}

#[test]
fn loops_repeat_the_whole_or_the_marked_sets() {
    let mut player = steady(4);
    player.looping = true;
    assert_eq!(watch(&mut player, 1..7), [1, 2, 3, 0, 1, 2]);
    player.mark();
    player.seek(ms(100));
    player.mark();
    assert_eq!(watch(&mut player, 7..12), [1, 2, 1, 2, 1]);
    player.mark();
    assert_eq!(watch(&mut player, 12..14), [2, 3]);
}

#[test]
fn a_slow_window_drops_whole_sets_and_counts_them() {
    let mut player = steady(50);
    assert_eq!([set_at(&mut player, 350), set_at(&mut player, 700)], [3, 7]);
    assert_eq!(player.dropped(), 5);
}

#[test]
fn a_slow_decoder_is_skipped_ahead_and_every_set_is_accounted_for() {
    let mut player = steady(600);
    let mut seen = std::collections::BTreeSet::from([0]);
    for tenth in 1..=300 {
        player.feed.credit = usize::from(tenth % 3 == 0);
        seen.insert(set_at(&mut player, 100 * tenth));
    }
    let reached = *seen.last().unwrap();
    assert!(
        reached > 230,
        "a third of real time got only to set {reached}"
    );
    assert_eq!(seen.len() as u64 + player.dropped(), reached + 1);
}
