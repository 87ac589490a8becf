//! A camera and an IMU as a model takes them: each frame as a tensor, with the last eight readings.

use syncview::batch::{BatchOptions, Batcher};
use syncview::{Input, Sampling, Session, Size};

fn main() -> syncview::Result<()> {
    let imu = Input::new("media/imu.csv").sample(Sampling::Window(8));
    let mut batcher = Batcher::new(BatchOptions::new(Size::new(224, 224)))?;
    let mut batch = batcher.batch(1)?;
    for set in Session::builder()
        .input("media/left.mp4")
        .input(imu)
        .complete(true)
        .open()?
    {
        let set = set?;
        batcher.fill(
            &mut batch,
            [set.slots[0].value().and_then(|frame| frame.video())],
        )?;
        if let Some((pixels, readings)) = batch
            .as_f32()
            .zip(set.slots[1].value().and_then(|frame| frame.tensor()))
        {
            println!(
                "{}: pixels {:?}, readings {:?}",
                set.time,
                pixels.shape(),
                readings.view().shape()
            );
        }
    }
    Ok(())
}
