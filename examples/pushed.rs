//! A sensor of your own, pushed from its own thread and interpolated at each frame's time.

use syncview::{Input, Sampling, Session, Time};

fn main() -> syncview::Result<()> {
    let (sensor, mut sender) = Input::pushed("thermometer", &[1]);
    // Dropping the sender ends the input.
    let thread = std::thread::spawn(move || {
        (0..60).try_for_each(|n| sender.push(Time::from_millis(100 * n), &[20.0 + n as f64]))
    });
    for set in Session::builder()
        .input("media/left.mp4")
        .input(sensor.sample(Sampling::Linear))
        .open()?
    {
        let set = set?;
        println!(
            "set {}: {:?}",
            set.number,
            set.slots[1]
                .value()
                .and_then(|frame| frame.tensor())
                .map(|tensor| tensor.values())
        );
    }
    thread.join().expect("the sensor's thread does not panic")
}
