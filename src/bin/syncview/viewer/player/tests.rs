//! The player in simulated time, over sets that the real synchronizer made.

use std::collections::BTreeSet;
use std::ops::Range;

use syncview::sync::{Cadence, Poll, Rules, Sample, Synchronizer};
use syncview::{Rate, Result};

use super::*;

/// There are ten sets a second, so set `n` is at `n` tenths of a second.
const INTERVAL_MS: i64 = 100;
const UNLIMITED: usize = usize::MAX;

fn ms(millis: i64) -> Time {
    Time::from_millis(millis)
}

/// A feed whose speed the test controls.
struct SimulatedFeed {
    sets: Vec<Set<()>>,
    next_index: usize,
    /// The answer to the latest request, until it has been taken.
    found: Option<NextSet<()>>,
    requests: Vec<SetQuery>,
    /// How many more sets it hands over before it seems to be busy decoding.
    budget: usize,
}

fn ready_or_end(set: Option<Set<()>>) -> NextSet<()> {
    set.map_or(NextSet::End, NextSet::Ready)
}

impl SeekableSets<()> for SimulatedFeed {
    fn cadence(&self) -> Cadence {
        Cadence::Rate(Rate::new(10, 1).unwrap())
    }

    fn start(&self) -> Time {
        Time::ZERO
    }

    fn seek(&mut self, time: Time) -> Result<()> {
        self.next_index = self.sets.partition_point(|set| set.time < time);
        Ok(())
    }

    fn next_set(&mut self) -> Result<Option<Set<()>>> {
        let set = self.sets.get(self.next_index).cloned();
        self.next_index += 1;
        Ok(set)
    }
}

impl SetFeed<()> for SimulatedFeed {
    fn request(&mut self, target: SetQuery) {
        self.found = Some(ready_or_end(target.find(self).unwrap()));
        self.requests.push(target);
    }

    fn take(&mut self) -> NextSet<()> {
        if self.budget == 0 {
            return NextSet::Pending;
        }
        self.budget -= 1;

        match self.found.take() {
            Some(found) => found,
            None => ready_or_end(self.next_set().unwrap()),
        }
    }
}

type SimulatedPlayer = Player<(), SimulatedFeed>;

/// A player of one input with frames at these times. It has started at wall time 0.
fn player_of(frame_times_ms: impl IntoIterator<Item = i64>) -> SimulatedPlayer {
    let mut feed = SimulatedFeed {
        sets: Vec::new(),
        next_index: 0,
        found: None,
        requests: Vec::new(),
        budget: UNLIMITED,
    };

    let mut synchronizer = Synchronizer::new(1, Rules::new(feed.cadence()));
    let mut end_ms = 0;
    for (index, time_ms) in (0..).zip(frame_times_ms) {
        synchronizer.push(0, Sample::new(index, ms(time_ms), ()));
        end_ms = time_ms + INTERVAL_MS;
    }
    synchronizer.finish(0, ms(end_ms));
    while let Poll::Set(set) = synchronizer.poll() {
        feed.sets.push(set);
    }

    let mut player = Player::new(feed, ms(INTERVAL_MS));
    set_at(&mut player, 0);
    player
}

/// A player with a new frame in every set.
fn steady_player(frame_count: i64) -> SimulatedPlayer {
    player_of((0..frame_count).map(|frame| frame * INTERVAL_MS))
}

/// Draws the set on show at a wall time, and returns its number.
fn set_at(player: &mut SimulatedPlayer, wall_ms: i64) -> u64 {
    player.tick(ms(wall_ms));
    player.mark_drawn();
    player.shown().unwrap().number
}

/// The sets on show at each tenth of a second in a range of wall time.
fn sets_during(player: &mut SimulatedPlayer, tenths: Range<i64>) -> Vec<u64> {
    tenths.map(|tenth| set_at(player, 100 * tenth)).collect()
}

/// The set on show after each of five steps.
fn five_steps(player: &mut SimulatedPlayer, direction: Direction) -> Vec<u64> {
    let mut sets = Vec::new();
    for _ in 0..5 {
        player.step(direction);
        sets.push(set_at(player, 0));
    }
    sets
}

/// Checks, at every millisecond in a range of wall time, that the set on show is the one that
/// belongs to the moment of the sound.
#[track_caller]
fn assert_sound_matches_picture(player: &mut SimulatedPlayer, wall_ms: Range<i64>) {
    for now in wall_ms.map(ms) {
        player.tick(now);
        let heard = player.sound_anchor().unwrap().position_at(now);
        let shown = player.shown().unwrap().time;
        assert!(
            (shown..shown + ms(INTERVAL_MS)).contains(&heard),
            "at {now}, the sound is at {heard} and the picture at {shown}"
        );
    }
}

#[test]
fn each_set_comes_on_time_and_the_last_one_stays() {
    let mut player = steady_player(3);
    assert_eq!(player.tick(ms(40)), Some(ms(100) + Time::NANOSECOND));
    assert_eq!(set_at(&mut player, 99), 0);
    assert_eq!(sets_during(&mut player, 1..6), [1, 2, 2, 2, 2]);
    assert!(!player.is_playing());
    assert_eq!(player.dropped(), 0);

    // Playing from the end starts again.
    player.play_or_pause();
    assert_eq!(sets_during(&mut player, 6..8), [0, 1]);
}

#[test]
fn a_paused_player_asks_for_no_wake_up_and_resumes_where_it_was() {
    let mut player = steady_player(50);
    sets_during(&mut player, 1..4);
    player.play_or_pause();
    assert_eq!(player.tick(ms(9000)), None);
    assert_eq!(player.sound_anchor(), None);

    player.play_or_pause();
    assert_eq!(sets_during(&mut player, 100..103), [3, 4, 5]);
    let resumed = PlaybackAnchor {
        wall: ms(10_000),
        position: ms(300),
    };
    assert_eq!(player.sound_anchor(), Some(resumed));
}

#[test]
fn sound_matches_the_picture_after_seeks_steps_and_changes_of_speed() {
    let mut player = steady_player(600);
    assert_sound_matches_picture(&mut player, 0..1234);

    // This seek takes the feed half a second, during which there is no sound.
    player.feed.budget = 0;
    player.seek(ms(20_050));
    player.tick(ms(1500));
    assert_eq!(player.sound_anchor(), None);
    player.feed.budget = UNLIMITED;
    assert_eq!(set_at(&mut player, 1734), 200);
    assert_sound_matches_picture(&mut player, 1734..3000);

    player.step(Direction::Forward);
    player.step(Direction::Forward);
    player.tick(ms(3000));
    player.play_or_pause();
    assert_sound_matches_picture(&mut player, 4321..5000);

    player.change_speed(SpeedChange::Double, ms(5000));
    player.tick(ms(5555));
    player.change_speed(SpeedChange::Reset, ms(5555));
    assert_sound_matches_picture(&mut player, 5555..7000);
}

#[test]
fn steps_visit_each_frame_once_across_long_holds_in_both_directions() {
    let mut player = player_of([0, 100, 3000, 3100, 3700]);
    let forwards = five_steps(&mut player, Direction::Forward);
    assert_eq!(forwards, [1, 30, 31, 37, 37]);
    let backwards = five_steps(&mut player, Direction::Back);
    assert_eq!(backwards, [31, 30, 1, 0, 0]);
}

#[test]
fn steps_taken_during_a_seek_all_count() {
    let mut player = steady_player(50);
    player.feed.budget = 0;
    player.seek(ms(2050));
    for _ in 0..3 {
        player.step(Direction::Back);
    }
    assert_eq!(set_at(&mut player, 0), 0);

    player.feed.budget = UNLIMITED;
    assert_eq!(set_at(&mut player, 0), 20 - 3);
}

#[test]
fn scrubbing_keeps_only_the_latest_seek_waiting() {
    let mut player = steady_player(50);
    player.pause();
    player.feed.budget = 0;
    player.feed.requests.clear();
    for time_ms in (100..=4000).step_by(100) {
        player.seek(ms(time_ms));
        player.tick(Time::ZERO);
    }

    player.feed.budget = UNLIMITED;
    assert_eq!(set_at(&mut player, 0), 40);
    assert_eq!(
        player.feed.requests,
        [SetQuery::At(ms(100)), SetQuery::At(ms(4000))]
    );
}

#[test]
fn a_seek_past_the_end_shows_the_last_set() {
    let mut player = steady_player(50);
    player.seek(ms(3_600_000));
    assert_eq!(set_at(&mut player, 0), 49);
}

#[test]
fn speed_runs_from_an_eighth_to_eight_and_silences_the_sound() {
    let mut player = steady_player(200);
    for _ in 0..9 {
        player.change_speed(SpeedChange::Double, Time::ZERO);
    }
    assert_eq!(sets_during(&mut player, 1..3), [8, 16]);
    assert_eq!(player.sound_anchor(), None);

    // At an eighth of the speed, a set lasts 800 ms.
    for _ in 0..9 {
        player.change_speed(SpeedChange::Halve, ms(200));
    }
    assert_eq!(set_at(&mut player, 999), 16);
    assert_eq!(set_at(&mut player, 1000), 17);
}

#[test]
fn loops_repeat_the_whole_or_the_marked_sets() {
    let mut player = steady_player(4);
    player.loops_all = true;
    assert_eq!(sets_during(&mut player, 1..7), [1, 2, 3, 0, 1, 2]);

    // The ends are marked in reverse: set 2, and then set 1.
    player.mark_loop();
    player.seek(ms(100));
    player.mark_loop();
    assert_eq!(sets_during(&mut player, 7..12), [1, 2, 1, 2, 1]);

    // A third mark clears the loop.
    player.mark_loop();
    assert_eq!(sets_during(&mut player, 12..14), [2, 3]);
}

#[test]
fn a_slow_window_drops_whole_sets_and_counts_them() {
    let mut player = steady_player(50);
    assert_eq!(set_at(&mut player, 350), 3);
    assert_eq!(set_at(&mut player, 700), 7);
    // They are sets 1, 2, 4, 5 and 6.
    assert_eq!(player.dropped(), 5);
}

#[test]
fn sets_that_come_on_time_but_are_never_drawn_count_as_dropped() {
    let mut player = steady_player(4);
    player.loops_all = true;

    // The window is hidden during sets 1, 2 and 3, and then set 0 of the next round.
    for tenth in 1..=4 {
        player.tick(ms(100 * tenth));
    }
    assert_eq!(set_at(&mut player, 500), 1);
    assert_eq!(player.dropped(), 4);
}

#[test]
fn sets_that_are_stepped_or_scrubbed_past_do_not_count_as_dropped() {
    let mut player = steady_player(50);
    player.seek(ms(1000));
    player.seek(ms(2000));
    assert_eq!(set_at(&mut player, 0), 20);

    for _ in 0..3 {
        player.step(Direction::Forward);
    }
    assert_eq!(set_at(&mut player, 0), 23);
    assert_eq!(player.dropped(), 0);
}

#[test]
fn a_slow_decoder_is_skipped_ahead_and_every_set_is_accounted_for() {
    let mut player = steady_player(600);
    let mut seen = BTreeSet::from([0]);
    for tenth in 1..=300 {
        // The feed makes a set in every third tenth of a second.
        player.feed.budget = usize::from(tenth % 3 == 0);
        seen.insert(set_at(&mut player, 100 * tenth));
    }

    // Without skipping it would get to set 100, and at full speed to set 300.
    let reached = *seen.last().unwrap();
    assert!(reached > 230, "playing only got to set {reached}");
    assert_eq!(seen.len() as u64 + player.dropped(), reached + 1);
}

#[test]
fn live_sets_are_shown_as_they_come_whatever_their_times() {
    let mut player = steady_player(50);
    player.is_live = true;

    // Set 1 is waiting already. Two more come at once, long before their times.
    player.feed.budget = 2;
    assert_eq!(set_at(&mut player, 1), 3);
    assert_eq!(player.dropped(), 2);

    // Nothing is due by the clock, however long the camera takes.
    assert_eq!(player.tick(ms(9000)), None);
    player.feed.budget = 1;
    assert_eq!(set_at(&mut player, 9000), 4);
}
