//! Frames on a device, as the library gives and takes them.

use cudarc::driver::CudaContext;
use syncview::batch::{BatchOptions, Batcher, DataType};
use syncview::cuda::{Device, DeviceBatcher};
use syncview::frame::{DevicePlane, Picture, PixelFormat, VideoFormat, VideoFrame};
use syncview::{ErrorKind, Input, Session, SessionBuilder, Size, metrics};

use crate::clips::{FRAMES, HEIGHT, WIDTH, make_clip};
use crate::driver::{DESCRIPTION_BYTES, Traffic, assert_close, driver_log, with_driver};
use crate::support::Folder;

fn folder_with_clip() -> Folder {
    let folder = Folder::new();
    make_clip(&folder, "a", "testsrc2", "yuv420p");
    folder
}

fn on_nvdec(folder: &Folder) -> SessionBuilder {
    let input = Input::new(folder.path("a.mp4")).hwaccel("cuda".parse().unwrap());
    Session::builder().input(input)
}

fn frames_of(builder: SessionBuilder) -> impl Iterator<Item = VideoFrame> {
    let sets = builder.open().unwrap();
    sets.map(|set| {
        set.unwrap().slots[0]
            .value()
            .unwrap()
            .video()
            .unwrap()
            .clone()
    })
}

/// The samples of frames that are in host memory, without the padding between rows.
fn samples_of(frames: &[VideoFrame]) -> Vec<u8> {
    let mut samples = Vec::new();
    for frame in frames {
        let format = frame.format();
        for (index, plane) in frame.planes().enumerate() {
            let (row_bytes, rows) = format.pixels.plane_shape(index, format.size);
            for row in plane.data.chunks(plane.stride).take(rows) {
                samples.extend(&row[..row_bytes]);
            }
        }
    }
    samples
}

fn samples_from_ffmpeg(folder: &Folder) -> Vec<u8> {
    let samples = folder.ffmpeg("-i a.y4m -pix_fmt nv12 -f rawvideo -");
    assert_eq!(samples.len(), FRAMES * WIDTH * HEIGHT * 3 / 2);
    samples
}

#[test]
fn a_caller_who_has_not_asked_gets_frames_in_host_memory() {
    with_driver(&[], || {
        let folder = folder_with_clip();
        let workload = on_nvdec(&folder).open().unwrap().workload();
        assert!(!workload.frames_on_device);

        let frames: Vec<_> = frames_of(on_nvdec(&folder)).collect();
        assert!(frames.iter().all(|frame| frame.device().is_none()));
        assert!(samples_of(&frames) == samples_from_ffmpeg(&folder));
    });
}

#[test]
fn frames_on_a_device_can_all_be_held_and_outlive_their_session() {
    with_driver(&[], || {
        let folder = folder_with_clip();
        let builder = on_nvdec(&folder).device(1).device_frames(true);
        // That is more frames than the decoder has surfaces.
        let frames: Vec<_> = frames_of(builder).collect();
        assert_eq!(Traffic::in_log(&driver_log()), Traffic::default());
        for frame in &frames {
            assert_eq!(frame.device(), Some(1));
            assert_eq!(frame.device_planes().unwrap().len(), 2);
            assert_eq!(frame.planes().count(), 0);
        }

        let fetch = || Vec::from_iter(frames.iter().map(|frame| frame.to_host().unwrap()));
        assert!(samples_of(&fetch()) == samples_from_ffmpeg(&folder));
        // Each crosses the bus only once.
        driver_log();
        fetch();
        assert_eq!(driver_log(), [""; 0]);
    });
}

#[test]
fn a_session_that_has_been_dropped_holds_nothing_on_its_device() {
    with_driver(&[], || {
        let folder = folder_with_clip();
        let context = CudaContext::new(0).unwrap();
        for sets_taken in [0, 3, FRAMES] {
            let builder = on_nvdec(&folder).device_frames(true);
            assert_eq!(frames_of(builder).take(sets_taken).count(), sets_taken);
            // A decoder that was still closing now could crash a process that exits.
            let (free, total) = context.mem_get_info().unwrap();
            assert_eq!(free, total);
        }
    });
}

#[test]
fn a_frame_is_kept_until_the_kernel_has_read_it() {
    with_driver(&[], || {
        let folder = folder_with_clip();
        let mut options = BatchOptions::new(Size::new(40, 30));
        options.data_type = DataType::U8;
        let mut batcher = DeviceBatcher::new(&Device::open(0).unwrap(), options).unwrap();

        // The first kernel is left waiting while the decoder goes through all its memory.
        let mut frames = frames_of(on_nvdec(&folder).device_frames(true));
        let mut batch = batcher.batch(1).unwrap();
        batcher.fill(&mut batch, [frames.next().as_ref()]).unwrap();
        assert_eq!(frames.count(), FRAMES - 1);
        let expected = Traffic {
            to_device: DESCRIPTION_BYTES,
            to_host: 0,
        };
        assert_eq!(Traffic::in_log(&driver_log()), expected);

        let mut on_cpu = Batcher::new(options).unwrap();
        let [mut found, mut wanted] = [(); 2].map(|()| on_cpu.batch(1).unwrap());
        batch.download(&mut found).unwrap();
        let first = frames_of(Session::builder().input(folder.path("a.mp4"))).next();
        on_cpu.fill(&mut wanted, [first.as_ref()]).unwrap();
        assert_close(found.bytes(), wanted.bytes());
    });
}

#[test]
fn work_on_the_cpu_takes_a_frame_that_is_on_a_device() {
    with_driver(&[], || {
        // With odd sides, chroma has a last row and column that only half cover pixels.
        let format = VideoFormat::new(Size::new(7, 5), PixelFormat::NV12);
        let mut picture = Picture::new(format).unwrap();
        for (byte, value) in picture.data_mut().iter_mut().zip(100..) {
            *byte = value;
        }
        let samples = picture.data().to_vec();
        let on_host = VideoFrame::from(picture);
        let device = Device::open(0).unwrap();
        let upload = || device.upload(&on_host).unwrap();

        assert_eq!(samples_of(&[upload().to_host().unwrap()]), samples);
        let corner = upload().pixel_at([1.0, 1.0]);
        assert_eq!(corner.values, [Some(134), Some(157), Some(158), None]);
        let score = metrics::score(&upload(), &on_host).unwrap();
        assert!(score.psnr().is_infinite());
    });
}

#[test]
fn planes_that_do_not_fit_their_format_are_refused() {
    with_driver(&[], || {
        let device = Device::open(0).unwrap();
        let format = VideoFormat::new(Size::new(8, 4), PixelFormat::NV12);
        let frame = device
            .upload(&Picture::new(format).unwrap().into())
            .unwrap();
        let &[luma, chroma] = frame.device_planes().unwrap() else {
            panic!("NV12 has two planes");
        };
        // SAFETY: what is not refused is the memory of `frame`, which is its owner.
        let wrap = |planes: &[_]| unsafe { device.wrap_frame(format, planes, frame.clone()) };

        assert_eq!(wrap(&[luma, chroma]).unwrap().device(), Some(0));
        let narrow = DevicePlane {
            stride: 7,
            ..chroma
        };
        let null = DevicePlane {
            address: 0,
            ..chroma
        };
        for planes in [&[luma][..], &[luma, narrow], &[luma, null]] {
            assert_eq!(wrap(planes).unwrap_err().kind(), ErrorKind::Usage);
        }
    });
}
