//! Schemas and messages that are damaged, or made to take for ever.

use super::*;

/// Does all that a reader would. Any of it may fail, but nothing may panic.
fn read(schema: &Schema, payload: &[u8], original: &[u8]) -> Result<()> {
    let message_type = MessageType::new(schema)?;
    _ = message_type.stamp(payload);
    _ = message_type.picture(&Bytes::copy_from_slice(payload));
    for first in [original, payload] {
        let columns = message_type.columns(&[first])?;
        let row = columns.row(payload, Time::ZERO)?;
        assert_eq!([row.values.len()], columns.info().shape[..]);
    }
    Ok(())
}

fn mutate(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = bytes.len().min(start + random.usize(..12));
        match random.u8(..6) {
            0 => bytes.truncate(start),
            1 => _ = bytes.drain(start..end),
            2 => bytes[start..end].fill(random.choice([0, 0xff, b'9']).unwrap()),
            3 => {
                let piece = bytes[start..end].to_vec();
                let place = random.usize(..=bytes.len());
                bytes.splice(place..place, piece);
            }
            _ if start < end => bytes[start] ^= 1 << random.u8(..8),
            _ => {}
        }
    }
}

fn fuzz(rounds: u64) {
    let mut samples = pictures::samples();
    for topic in ["ros", "protobuf", "json"].into_iter().flat_map(topics) {
        samples.extend(topic.payloads().into_iter().map(|it| (topic.schema(), it)));
    }
    let mut accepted = 0;
    for seed in 0..rounds {
        let mut random = fastrand::Rng::with_seed(seed);
        let (schema, original) = random.choice(&samples).unwrap();
        let mut schema = schema.clone();
        let mut payload = original.clone();
        match random.u8(..3) {
            0 => mutate(&mut schema.data, &mut random),
            _ => mutate(&mut payload, &mut random),
        }
        let outcome = std::panic::catch_unwind(|| read(&schema, &payload, original));
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}")).is_ok());
    }
    // Otherwise the damage would be too slight or too great to show much.
    assert!(
        (rounds / 10..rounds * 9 / 10).contains(&accepted),
        "{accepted}"
    );
}

#[test]
fn damage_causes_no_panic() {
    fuzz(2000);
}

#[test]
fn a_ros_message_that_is_cut_short_is_an_error() {
    for topic in topics("ros") {
        let columns = MessageType::new(&topic.schema())
            .unwrap()
            .columns(&[])
            .unwrap();
        let payload = &topic.payloads()[0];
        for length in 0..payload.len() {
            assert!(columns.row(&payload[..length], Time::ZERO).is_err());
        }
    }
}

#[test]
fn endless_messages_are_refused() {
    let doubling = (0..40).map(|level| format!("T{level} a\nT{level} b\nMSG: demo/T{level}\n"));
    for (message_type, payload, words) in [
        (ros1("All inner"), vec![], "nested too deeply"),
        (ros1("All[] inner"), vec![1; 4000], "nested too deeply"),
        (json("Demo"), vec![b'['; 100_000], "nested too deeply"),
        (
            ros1("E[] none\nMSG: demo/E"),
            vec![0xff; 4],
            "more parts than bytes",
        ),
        (ros1("float64[] many"), vec![0xff; 4], "ends too early"),
        (
            ros1(&String::from_iter(doubling)),
            vec![],
            "more than 65536 fields",
        ),
    ] {
        let columns = message_type.columns(&[&payload]);
        let error = columns
            .and_then(|it| it.row(&payload, Time::ZERO))
            .unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}

mod slow {
    #[test]
    fn much_damage_causes_no_panic() {
        super::fuzz(100_000);
    }
}
