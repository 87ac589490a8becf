//! The library's objects: threads, devices, memory and faults.

use syncview::batch::{BatchOptions, Batcher, DataType};
use syncview::cuda::{Device, DeviceBatch, DeviceBatcher};
use syncview::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::{ErrorKind, Result, Size};

use crate::driver::{driver_log, with_driver};

/// The lines that the driver has logged since the last call, without those about costs.
fn calls() -> Vec<String> {
    let mut requests = driver_log();
    requests.retain(|line| !line.starts_with("cost"));
    requests
}

/// A grey frame of 1000 bytes.
fn flat(level: u8) -> VideoFrame {
    let mut picture = Picture::new(VideoFormat::new(Size::new(40, 25), PixelFormat::GRAY)).unwrap();
    picture.data_mut().fill(level);
    picture.into()
}

fn options() -> BatchOptions {
    let mut options = BatchOptions::new(Size::new(8, 5));
    options.data_type = DataType::U8;
    options
}

/// Each camera's one level.
fn levels(batch: &DeviceBatch) -> Result<Vec<u8>> {
    let mut host = Batcher::new(options())?.batch(batch.shape()[0])?;
    batch.download(&mut host)?;
    let mut levels = Vec::new();
    for camera in host.bytes().chunks(3 * 8 * 5) {
        assert!(camera.iter().all(|&level| level == camera[0]));
        levels.push(camera[0]);
    }
    Ok(levels)
}

/// Does the work on a new thread.
fn elsewhere<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join().unwrap())
}

#[test]
fn every_object_works_from_a_thread_that_has_never_touched_cuda() {
    with_driver(&[("STAND_IN_MEMORY", "2000")], || {
        let device = elsewhere(|| Device::open(1)).unwrap();
        // There is room for one round at a time, so each round shows that the one before was freed.
        for level in [10, 20, 30] {
            let mut batcher = elsewhere(|| DeviceBatcher::new(&device, options())).unwrap();
            let mut batch = elsewhere(|| batcher.batch(2)).unwrap();
            elsewhere(|| batcher.fill(&mut batch, [None, Some(&flat(level))])).unwrap();
            elsewhere(|| device.synchronize()).unwrap();
            assert_eq!(elsewhere(|| levels(&batch)).unwrap(), [0, level]);
            elsewhere(move || drop(batcher));
            elsewhere(move || drop(batch));
        }
        elsewhere(move || drop(device));
    });
}

#[test]
fn a_set_takes_one_launch_and_uploads_only_its_new_frames_from_pinned_memory() {
    with_driver(&[], || {
        let mut batcher = DeviceBatcher::new(&Device::open(0).unwrap(), options()).unwrap();
        let [a, b, c, d] = [10, 20, 30, 40].map(flat);
        let sets = [
            [Some(&a), Some(&b)],
            [Some(&a), Some(&c)],
            [None, Some(&c)],
            [Some(&a), Some(&d)],
            [Some(&b), Some(&a)],
        ];
        assert_eq!(calls(), ["load", "open 0"]);
        let mut batches = Vec::new();
        for (frames, new_frames) in sets.into_iter().zip([2, 1, 0, 1, 2]) {
            let mut batch = batcher.batch(2).unwrap();
            batcher.fill(&mut batch, frames).unwrap();
            // After the new frames come the descriptions of two cameras, of 296 bytes each.
            let mut expected = vec!["upload 1000"; new_frames];
            expected.extend(["upload 592", "launch batch"]);
            assert_eq!(calls(), expected);
            batches.push(batch);
        }
        let seen: Vec<_> = batches.iter().map(|batch| levels(batch).unwrap()).collect();
        assert_eq!(seen, [[10, 20], [10, 30], [0, 30], [10, 40], [20, 10]]);
    });
}

#[test]
fn a_batch_of_another_device_is_refused_before_any_launch() {
    with_driver(&[], || {
        let [mut first, mut second] =
            [0, 1].map(|n| DeviceBatcher::new(&Device::open(n).unwrap(), options()).unwrap());
        let mut batch = second.batch(1).unwrap();
        let error = first.fill(&mut batch, [Some(&flat(9))]).unwrap_err();
        assert_eq!(
            error.kind(),
            ErrorKind::WrongDevice {
                wanted: 0,
                found: 1
            }
        );
        let message = error.to_string();
        assert!(message.contains("device 0 (Stand-in A)"), "{message}");
        assert!(message.contains("device 1 (Stand-in B)"), "{message}");
        assert_eq!(calls(), ["load", "open 0", "open 1"]);

        // Two devices can take turns on one thread.
        let mut own = first.batch(1).unwrap();
        second.fill(&mut batch, [Some(&flat(9))]).unwrap();
        first.fill(&mut own, [Some(&flat(7))]).unwrap();
        assert_eq!([levels(&batch).unwrap(), levels(&own).unwrap()], [[9], [7]]);
        assert_eq!(
            first.fill(&mut own, [None, None]).unwrap_err().kind(),
            ErrorKind::Usage
        );
    });
}

#[test]
fn out_of_memory_says_what_was_asked_and_what_was_there_and_can_be_got_over() {
    with_driver(&[("STAND_IN_MEMORY", "4194304")], || {
        let device = Device::open(0).unwrap();
        let error = DeviceBatcher::new(&device, BatchOptions::new(Size::new(1024, 512)))
            .unwrap()
            .batch(2)
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert!(
            error
                .to_string()
                .contains("[2, 3, 512, 1024] needs 12.0 MiB, but it has 4.0 MiB of 4.0 MiB free"),
            "{error}"
        );

        let mut batcher = DeviceBatcher::new(&device, options()).unwrap();
        let mut batch = batcher.batch(2).unwrap();
        let small = flat(5);
        let huge = Picture::new(VideoFormat::new(Size::new(4096, 2048), PixelFormat::GRAY))
            .unwrap()
            .into();
        let error = batcher
            .fill(&mut batch, [Some(&small), Some(&huge)])
            .unwrap_err();
        assert!(
            error.kind() == ErrorKind::OutOfMemory
                && error.to_string().contains("a frame needs 8.0 MiB"),
            "{error}"
        );
        batcher
            .fill(&mut batch, [Some(&small), Some(&flat(6))])
            .unwrap();
        assert_eq!(levels(&batch).unwrap(), [5, 6]);
    });
}

#[test]
fn a_refused_launch_passes_and_a_sticky_fault_has_its_own_kind() {
    // The launch for level 1 is refused, and that for level 3 meets an illegal address.
    with_driver(&[("STAND_IN_FAULTS", "1=1,3=700")], || {
        let mut batcher = DeviceBatcher::new(&Device::open(0).unwrap(), options()).unwrap();
        let mut batch = batcher.batch(1).unwrap();
        let mut run = |level| {
            batcher
                .fill(&mut batch, [Some(&flat(level))])
                .and_then(|()| levels(&batch))
        };
        assert_eq!(run(1).unwrap_err().kind(), ErrorKind::Gpu);
        assert_eq!(run(2), Ok(vec![2]));
        for error in [
            run(3).unwrap_err(),
            run(4).unwrap_err(),
            Device::open(0).unwrap_err(),
        ] {
            assert!(
                error.kind() == ErrorKind::DeviceFault
                    && error.to_string().contains("only a new process recovers")
            );
        }
    });
}
