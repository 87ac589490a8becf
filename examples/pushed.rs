//! A sensor of your own, pushed from its own thread and interpolated at each frame's time.

use syncview::{Frame, Input, RowSender, Sampling, Session, Tensor, Time};

/// Sends ten readings a second. Dropping the sender ends the input.
fn read_thermometer(mut sender: RowSender) -> syncview::Result<()> {
    for reading in 0..60 {
        let degrees = 20.0 + reading as f64;
        sender.push(Time::from_millis(100 * reading), &[degrees])?;
    }
    Ok(())
}

fn main() -> syncview::Result<()> {
    let (thermometer, sender) = Input::pushed("thermometer", &[1]);
    // The thread starts first, since opening a session waits for two rows.
    let thread = std::thread::spawn(move || read_thermometer(sender));
    let session = Session::builder()
        .input("media/left.mp4")
        .input(thermometer.sample(Sampling::Linear))
        .open()?;

    for set in session {
        let set = set?;
        let reading = set.slots[1].value().and_then(Frame::tensor);
        println!("set {}: {:?}", set.number, reading.map(Tensor::values));
    }
    thread.join().expect("the sensor's thread does not panic")
}
