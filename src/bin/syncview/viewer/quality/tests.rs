use syncview::Time;

use super::{CurvePoint, QualityCurve};

fn time_of(frame: u64) -> Time {
    Time::from_millis(40 * frame as i64)
}

/// Points at 25 a second, with the PSNR that `psnr_of` gives each frame.
fn points(frames: std::ops::Range<u64>, psnr_of: impl Fn(u64) -> f32) -> Vec<CurvePoint> {
    let point = |frame| CurvePoint {
        time: time_of(frame),
        frame,
        psnr: psnr_of(frame),
        ssim: 0.5,
    };
    frames.map(point).collect()
}

/// A curve of 300 frames.
fn curve(psnr_of: impl Fn(u64) -> f32) -> QualityCurve {
    let mut curve = QualityCurve::default();
    curve.extend(points(0..300, psnr_of));
    curve
}

fn worst_frames(mut curve: QualityCurve) -> Vec<u64> {
    std::iter::from_fn(|| Some(curve.next_worst()?.frame)).collect()
}

#[test]
fn a_dip_counts_once_however_wide_or_ragged() {
    let dips = curve(|frame| match frame {
        // A slow slide down and up again, whose flanks are worse than the last dip.
        20..=80 => 20.0 + frame.abs_diff(50) as f32 / 2.0,
        // Every third frame is good, as between an encoder's B frames.
        150 => 24.0,
        120..=180 if frame % 3 != 1 => 25.0,
        250 => 33.0,
        _ => 40.0,
    });
    assert_eq!(worst_frames(dips), [50, 150, 250]);
}

#[test]
fn shallow_dips_of_a_good_encode_are_told_apart() {
    let dips = curve(|frame| match frame {
        0 => 44.7,
        100 => 44.5,
        299 => 44.6,
        _ => 45.0,
    });
    assert_eq!(worst_frames(dips), [100, 299, 0]);
}

#[test]
fn identical_frames_are_never_among_the_worst() {
    assert_eq!(QualityCurve::default().next_worst(), None);
    let mut identical = curve(|_| f32::INFINITY);
    assert_eq!(identical.axis(), None);
    assert_eq!(identical.next_worst(), None);

    let one_differs = curve(|frame| if frame == 7 { 60.5 } else { f32::INFINITY });
    assert_eq!(one_differs.axis(), Some(60.0..64.0));
    assert_eq!(worst_frames(one_differs), [7]);
}

#[test]
fn going_back_retraces_the_way_while_the_curve_grows() {
    let psnr_of = |frame| match frame {
        10 => 30.0,
        50 => 32.0,
        150 => 20.0,
        _ => 40.0,
    };
    let frame = |point: Option<CurvePoint>| point.map(|point| point.frame);
    let mut curve = QualityCurve::default();
    curve.extend(points(0..100, psnr_of));
    assert_eq!(curve.previous_worst(), None);
    assert_eq!(frame(curve.next_worst()), Some(10));

    curve.extend(points(100..200, psnr_of));
    assert_eq!(frame(curve.next_worst()), Some(150));
    assert_eq!(frame(curve.next_worst()), Some(50));
    assert_eq!(curve.next_worst(), None);
    for expected in [150, 10, 10] {
        assert_eq!(frame(curve.previous_worst()), Some(expected));
    }
    assert_eq!(frame(curve.next_worst()), Some(150));
}

#[test]
fn a_single_bad_frame_survives_thinning_and_is_found_under_the_pointer() {
    let curve = curve(|frame| if frame == 123 { 20.0 } else { 40.0 });
    let thinned = curve.thinned(Time::ZERO..time_of(300), 3);
    let frames: Vec<_> = thinned.iter().map(|point| point.frame).collect();
    assert_eq!(frames, [0, 123, 200]);

    let frame_within = |times| curve.worst_within(times).map(|point| point.frame);
    assert_eq!(frame_within(time_of(100)..time_of(200)), Some(123));
    let within_a_frame = time_of(5) + Time::from_millis(10)..time_of(5) + Time::from_millis(20);
    assert_eq!(frame_within(within_a_frame), Some(5));
    assert_eq!(frame_within(time_of(400)..time_of(500)), None);
}
