//! Times, rates and clock maps, against values worked out by hand.

use super::*;

#[test]
fn times_parse_exactly() {
    for (text, nanos) in [
        ("1.5", 1_500_000_000),
        ("1.5s", 1_500_000_000),
        ("+.5", 500_000_000),
        ("-200ms", -200_000_000),
        ("40us", 40_000),
        ("00:01:02.5", 62_500_000_000),
        ("-1:02", -62_000_000_000),
        ("1403715273.262142976", 1_403_715_273_262_142_976),
    ] {
        assert_eq!(text.parse(), Ok(Time(nanos)), "{text}");
    }
    assert_eq!("-12f".parse(), Ok(Length::Frames(-12)));
}

#[test]
fn nonsense_times_are_refused() {
    for text in [
        "",
        ".",
        "s",
        "1e3",
        "--1",
        "1:2:3:4",
        "1:75",
        "1.5:00",
        "nan",
        "99999999999999999999",
        "1.5f",
        "½",
    ] {
        assert!(text.parse::<Length>().is_err(), "{text}");
    }
}

#[test]
fn rates_parse_to_lowest_terms() {
    for (text, shown) in [
        ("30", "30"),
        ("12.5", "25/2"),
        ("60/2", "30"),
        ("29.97", "30000/1001"),
        ("0.01", "1/100"),
    ] {
        assert_eq!(text.parse::<Rate>().unwrap().to_string(), shown);
    }
    for text in [
        "0",
        "-1",
        "1/0",
        "0/0",
        "1000000",
        "fast",
        "0.00000000000001",
    ] {
        assert!(text.parse::<Rate>().is_err(), "{text}");
    }
}

#[test]
fn a_year_of_frames_gathers_no_error() {
    // 30,000 frames take exactly 1001 seconds, and a year is about this many times that.
    let periods = 31_536;
    let rate = Rate::new(30_000, 1001).unwrap();
    assert_eq!(
        rate.time_of(30_000 * periods),
        Time::from_millis(1_001_000 * periods)
    );

    for frame in [-7, 0, 1, 2, 30_000 * periods + 1] {
        let time = rate.time_of(frame);
        assert_eq!(rate.first_from(time), frame);
        assert_eq!(rate.first_from(time + Time::NANOSECOND), frame + 1);
    }
}

#[test]
fn drift_stretches_before_the_offset_is_added() {
    // 100 ppm of ten seconds is one millisecond.
    let map = ClockMap::new(Time::from_millis(500), 100.0).unwrap();
    assert_eq!(
        map.place(Time::from_millis(10_000)),
        Time::from_millis(10_501)
    );
}

#[test]
fn elapsed_is_the_last_moment_placed_at_or_before() {
    let drifts = [0.0, 37.5, -200.0, -900_000.0, 9_000_000.0];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let drift = rng.choice(drifts).unwrap();
        let map = ClockMap::new(Time(rng.i64(-1 << 40..1 << 40)), drift).unwrap();
        let place = Time(rng.i64(0..1 << 46));

        let elapsed = map.elapsed(place);
        let just_after = elapsed + Time::NANOSECOND;
        assert!(map.place(elapsed) <= place, "{map:?} {place:?}");
        assert!(map.place(just_after) > place, "{map:?} {place:?}");
    }
}

#[test]
fn times_show_as_a_clock() {
    assert_eq!(Time::from_millis(62_500).to_string(), "01:02.500");
    assert_eq!(Time::from_millis(-3_600_001).to_string(), "-1:00:00.001");
}
