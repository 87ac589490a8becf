//! Seeded properties of the parser, and a fuzzer. `tests/files` has whole files.

use fastrand::Rng;

use super::layout::Layout;
use super::payload::chunks;
use super::timing::{Batch, spacings};
use crate::Time;
use crate::input::table::Row;

#[path = "../../../tests/support/gpmf_items.rs"]
mod items;

use items::{device, item, shorts, stream, text};

/// Every row of every stream that can be read. Checks that each is as its layout describes.
fn rows(payload: &[u8]) -> Vec<Row> {
    let mut rows = Vec::new();
    for chunk in chunks(payload).iter().flatten() {
        let Some(layout) = Layout::of(chunk) else {
            continue;
        };
        for (moment, sample) in chunk.samples() {
            let row = layout.row(Time::ZERO, sample);
            assert!(moment < chunk.moment_count());
            assert_eq!(row.values.len(), layout.columns.len());
            assert_eq!(row.labels.len(), layout.labels.len());
            rows.push(row);
        }
    }
    rows
}

/// A stream of random structures, and their scaled values.
fn random_stream(rng: &mut Rng) -> (Vec<u8>, Vec<Vec<f64>>) {
    let pick_type = |_| char::from(b"bBsSlLjJfdqQ"[rng.usize(..12)]);
    let mut types: String = (0..8).map(pick_type).collect();
    types.truncate(rng.usize(1..=8));
    let scales: Vec<i16> = types.chars().map(|_| rng.i16(1..1000)).collect();

    let mut body = Vec::new();
    let mut expected = vec![Vec::new(); rng.usize(1..20)];
    for row in &mut expected {
        for (code, &scale) in types.chars().zip(&scales) {
            let lowest = if "BSLJ".contains(code) { 0 } else { i8::MIN };
            let value = rng.i8(lowest..);
            let wide = i64::from(value);
            match code {
                'b' | 'B' => body.extend(value.to_be_bytes()),
                's' | 'S' => body.extend(i16::from(value).to_be_bytes()),
                'l' | 'L' => body.extend(i32::from(value).to_be_bytes()),
                'j' | 'J' => body.extend(wide.to_be_bytes()),
                'f' => body.extend(f32::from(value).to_be_bytes()),
                'd' => body.extend(f64::from(value).to_be_bytes()),
                'q' => body.extend((i32::from(value) << 16).to_be_bytes()),
                _ => body.extend((wide << 32).to_be_bytes()),
            }
            row.push(f64::from(value) / f64::from(scale));
        }
    }
    let bytes = stream(&[
        text("TYPE", &types),
        shorts("SCAL", 1, &scales),
        item("DEMO", b'?', body.len() / expected.len(), &body),
    ]);
    (bytes, expected)
}

#[test]
fn structures_of_any_types_come_back_scaled() {
    for seed in 0..300 {
        let (bytes, expected) = random_stream(&mut Rng::with_seed(seed));
        let rows = rows(&device(1, &[bytes]));
        let values = Vec::from_iter(rows.into_iter().map(|row| row.values));
        assert_eq!(values, expected, "seed {seed}");
    }
}

#[test]
fn stated_sizes_and_depths_are_not_believed() {
    for types in ["f[4000000000]", "f[18446744073709551615]", "f[", "ff", ""] {
        let samples = [text("TYPE", types), item("DEMO", b'?', 4, &[0; 8])];
        assert_eq!(rows(&device(1, &[stream(&samples)])), [], "{types}");
    }

    let mut nested = shorts("DEMO", 1, &[1]);
    for _ in 0..5000 {
        nested = stream(&[nested]);
    }
    assert_eq!(rows(&device(1, &[nested])), []);
}

#[test]
fn samples_are_in_order_whatever_is_stamped_and_counted() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let batch = |payload: usize| Batch {
            payload,
            start_secs: payload as f64,
            length_secs: rng.f64() * 2.0,
            count: rng.usize(1..50),
            total: rng.bool().then(|| rng.f64() * 300.0),
            stamp_secs: Some(payload as f64 + rng.f64() * 1.2),
        };
        let batches: Vec<Batch> = (0..6).map(batch).collect();

        let mut times = Vec::new();
        for (spacing, batch) in spacings(&batches, Some(0.0)).iter().zip(&batches) {
            times.extend((0..batch.count).map(|sample| spacing.time_of(sample)));
        }
        assert!(times.is_sorted(), "seed {seed}");
    }
}

/// Parses payloads with random changes. Some must survive those, or the deeper code is not reached.
fn fuzz(rounds: u64) {
    let gyro = stream(&[
        text("ORIN", "YxZ"),
        text("ORIO", "ZXY"),
        shorts("MTRX", 9, &[0, 0, 1, 0, -1, 0, 1, 0, 0]),
        shorts("GYRO", 3, &[1, 2, 3, 4, 5, 6]),
    ]);
    let face = item("FACE", b'?', 12, &[7; 24]);
    let faces = stream(&[text("TYPE", "c[4]Fs[2]"), face.clone(), face]);
    let mut survivors = 0;
    for seed in 0..rounds {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = device(1, &[gyro.clone(), faces.clone(), random_stream(&mut rng).0]);
        for _ in 0..rng.usize(1..6) {
            let at = rng.usize(..bytes.len());
            match rng.u8(..16) {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, rng.u8(..)),
                2..8 => bytes[at] = b"\0\x01\xffc?[]9GUsf"[rng.usize(..12)],
                8..12 => bytes[at] ^= 1 << rng.u8(..8),
                _ => bytes[at] = rng.u8(..),
            }
        }
        survivors += u64::from(!rows(&bytes).is_empty());
    }
    assert!((rounds / 10..rounds).contains(&survivors), "{survivors}");
}

#[test]
fn damaged_payloads_give_whole_rows_or_none() {
    fuzz(2000);
}

mod slow {
    #[test]
    fn many_damaged_payloads_give_whole_rows_or_none() {
        super::fuzz(500_000);
    }
}
