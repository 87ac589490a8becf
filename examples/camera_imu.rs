//! A camera and an IMU as a model takes them: each frame as a tensor, with the last eight readings.

use syncview::batch::{BatchOptions, Batcher};
use syncview::{Frame, Input, Sampling, Session, Size};

fn main() -> syncview::Result<()> {
    let session = Session::builder()
        .input("media/left.mp4")
        .input(Input::new("media/imu.csv").sample(Sampling::Window(8)))
        .complete(true)
        .open()?;
    let mut batcher = Batcher::new(BatchOptions::new(Size::new(224, 224)))?;
    let mut batch = batcher.batch(1)?;

    for set in session {
        let set = set?;
        let picture = set.slots[0].value().and_then(Frame::video);
        batcher.fill(&mut batch, [picture])?;
        let pixels = batch.as_f32().expect("batches are floats by default");

        let imu = set.slots[1].value().and_then(Frame::tensor);
        let readings = imu.expect("a complete set has every input").view();
        println!(
            "{}: pixels {:?}, readings {:?}",
            set.time,
            pixels.shape(),
            readings.shape()
        );
    }
    Ok(())
}
