//! The synchronizer alone, on one core: inputs of 30 jittered samples a second, fed as it asks for them.

use std::hint::black_box;
use std::time::Instant;

use syncview::sync::{Cadence, Poll, Rules, Sample, Synchronizer};
use syncview::{Rate, Time};

const SAMPLES: u32 = 10_000_000;

fn nanos_a_sample(inputs: usize, cadence: Cadence) -> f64 {
    let (mut sync, mut counts, mut pushed) = (
        Synchronizer::new(inputs, Rules::new(cadence)),
        vec![0; inputs],
        0,
    );
    let began = Instant::now();
    while pushed < SAMPLES {
        let Poll::Waiting { input, .. } = black_box(sync.poll()) else {
            continue;
        };
        let jitter = (counts[input] * 7 + input as u64 * 13) % 50 * 100_000;
        sync.push(
            input,
            Sample::new(
                counts[input],
                Time::from_nanos((counts[input] * 33_333_333 + jitter) as i64),
                pushed,
            ),
        );
        (counts[input], pushed) = (counts[input] + 1, pushed + 1);
    }
    began.elapsed().as_secs_f64() * 1e9 / f64::from(SAMPLES)
}

fn main() -> syncview::Result<()> {
    let rate = Rate::new(30, 1)?;
    println!("\n| Inputs | At a rate, ns a sample | Led | Unique |\n| --: | --: | --: | --: |");
    for inputs in [2, 4, 16, 64] {
        let cadences = [
            Cadence::Rate(rate),
            Cadence::Lead { input: 0, rate },
            Cadence::Unique { rate },
        ];
        let [rate, lead, unique] = cadences.map(|cadence| nanos_a_sample(inputs, cadence));
        println!("| {inputs} | {rate:.0} | {lead:.0} | {unique:.0} |");
    }
    Ok(())
}
