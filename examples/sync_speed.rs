//! Times the synchronizer alone, on one core. Each input has 30 jittered samples a second, and is
//! fed as the synchronizer asks for it.

use std::hint::black_box;
use std::time::Instant;

use syncview::sync::{Cadence, Poll, Rules, Sample, Synchronizer};
use syncview::{Rate, Time};

const SAMPLES: u32 = 10_000_000;

/// A sample's time, up to 5 ms late in a pattern that differs between inputs.
fn jittered_time(input: usize, number: u64) -> Time {
    let jitter_nanos = (number * 7 + input as u64 * 13) % 50 * 100_000;
    Time::from_nanos((number * 33_333_333 + jitter_nanos) as i64)
}

fn nanos_a_sample(inputs: usize, cadence: Cadence) -> f64 {
    let mut sync = Synchronizer::new(inputs, Rules::new(cadence));
    let mut next_numbers = vec![0; inputs];
    let mut pushed = 0;

    let began = Instant::now();
    while pushed < SAMPLES {
        if let Poll::Waiting { input, .. } = black_box(sync.poll()) {
            let number = next_numbers[input];
            sync.push(
                input,
                Sample::new(number, jittered_time(input, number), pushed),
            );
            next_numbers[input] += 1;
            pushed += 1;
        }
    }
    began.elapsed().as_secs_f64() * 1e9 / f64::from(SAMPLES)
}

fn main() -> syncview::Result<()> {
    let rate = Rate::new(30, 1)?;
    println!("\n| Inputs | At a rate, ns a sample | Led | Unique |\n| --: | --: | --: | --: |");
    for inputs in [2, 4, 16, 64] {
        let at_rate = nanos_a_sample(inputs, Cadence::Rate(rate));
        let led = nanos_a_sample(inputs, Cadence::Lead { input: 0, rate });
        let unique = nanos_a_sample(inputs, Cadence::Unique { rate });
        println!("| {inputs} | {at_rate:.0} | {led:.0} | {unique:.0} |");
    }
    Ok(())
}
