//! `tensors`, as NumPy reads it and against NumPy's and FFmpeg's arithmetic.

use syncview::Size;
use syncview::batch::{BatchOptions, Batcher, Fit};
use syncview::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};

use crate::support::{Folder, SYNCVIEW, tools};

/// A way to lay out a batch's numbers.
struct BatchFormat {
    options: &'static str,
    numpy_type: &'static str,
    /// What turns its pictures `x` into rows of red, green and blue from 0 to 255.
    to_rgb: &'static str,
}

const BATCH_FORMATS: [BatchFormat; 5] = [
    BatchFormat {
        options: "",
        numpy_type: "float32",
        to_rgb: "x.transpose(0, 2, 3, 1) * 255",
    },
    BatchFormat {
        options: "--order nhwc --dtype u8",
        numpy_type: "uint8",
        to_rgb: "x",
    },
    BatchFormat {
        options: "--dtype u8 --channels bgr",
        numpy_type: "uint8",
        to_rgb: "x.transpose(0, 2, 3, 1)[..., ::-1]",
    },
    BatchFormat {
        options: "--dtype f16",
        numpy_type: "float16",
        to_rgb: "x.transpose(0, 2, 3, 1) * 255",
    },
    BatchFormat {
        options: "--order nhwc --dtype f16 --channels bgr --mean 0.4,0.5,0.6 --std 0.2,0.3,0.4",
        numpy_type: "float16",
        to_rgb: "(x[..., ::-1] * [0.2, 0.3, 0.4] + [0.4, 0.5, 0.6]) * 255",
    },
];

/// Compares three 16:9 frames in batches of 192x144 with what FFmpeg's `filters` make of them.
fn assert_close_to_ffmpeg(fit: &str, filters: &str) {
    let folder = Folder::new();
    std::fs::copy(tools::source("media/left.mp4"), folder.path("a.mp4")).unwrap();
    folder.ffmpeg(&format!(
        "-i a.mp4 -frames:v 3 -sws_flags bilinear+accurate_rnd+full_chroma_int -vf {filters} \
         -pix_fmt rgb24 -f rawvideo expected"
    ));

    for format in BATCH_FORMATS {
        let BatchFormat {
            options,
            numpy_type,
            to_rgb,
        } = format;
        folder.syncview(&format!(
            "tensors a.mp4 --size 192x144 --fit {fit} --duration 3f {options} -y -o out"
        ));
        let check = format!(
            "assert out('video').dtype == np.{numpy_type}, '{options}'
             x = out('video')[:, 0].astype(float)
             expected = np.fromfile('expected', np.uint8).reshape(3, 144, 192, 3)
             error = {to_rgb} - expected
             psnr = 10 * np.log10(255 ** 2 / np.mean(error ** 2))
             assert psnr > 38, ('{options}', psnr)"
        );
        folder.numpy(&check);
    }
}

#[test]
fn letterboxed_batches_are_within_38_db_of_ffmpegs_for_every_order_and_type() {
    assert_close_to_ffmpeg("letterbox", "scale=192:108,format=rgb24,pad=192:144:0:18");
}

#[test]
fn stretched_batches_are_within_38_db_of_ffmpegs_for_every_order_and_type() {
    assert_close_to_ffmpeg("stretch", "scale=192:144");
}

#[test]
fn cropped_batches_are_within_38_db_of_ffmpegs_for_every_order_and_type() {
    assert_close_to_ffmpeg("crop", "scale=256:144,format=rgb24,crop=192:144");
}

#[test]
fn plain_bilinear_takes_only_the_four_nearest_pixels() {
    // On noise, a filter that took any other pixel would give quite another result.
    let folder = Folder::new();
    let noise = "np.random.default_rng(1).integers(0, 256, (90, 160, 3), np.uint8).tofile('noise')";
    folder.numpy(noise);
    folder.ffmpeg("-f rawvideo -pix_fmt rgb24 -s 160x90 -i noise noise.png");

    folder.syncview(
        "tensors noise.png --size 37x45 --fit stretch --resize bilinear --order nhwc -o out",
    );
    folder.numpy(
        "source = np.fromfile('noise', np.uint8).reshape(90, 160, 3) / 255
         centres = lambda old, new: (np.arange(new) + 0.5) * old / new - 0.5
         resize = lambda line, size: np.interp(centres(len(line), size), range(len(line)), line)
         shorter = np.apply_along_axis(resize, 0, source, 45)
         expected = np.apply_along_axis(resize, 1, shorter, 37)
         assert np.abs(out('video')[0, 0] - expected).max() < 0.001",
    );
}

#[test]
fn arrays_of_any_layout_are_held_interpolated_and_windowed_as_numpy_would() {
    /// 200 rows of 2x3 numbers, at uneven times in nanoseconds.
    const DATA: &str = "random = np.random.default_rng(2)
        times = np.cumsum(random.integers(2, 30, 200)) * 10 ** 6
        times -= times[0]
        rows = random.normal(0, 50, (200, 2, 3))";
    const SAVE: &str = "np.save('t.npy', times)
        np.savetxt('t.txt', times / 1e9)
        np.save('c.npy', rows)
        np.save('fortran.npy', np.asfortranarray(rows.astype('>f4')))
        np.save('integers.npy', rows[:, 0, 0].astype(np.int16))";
    const CHECK: &str = "at = out('time_ns')
        assert (at == np.round(np.arange(210) * 1e9 / 70)).all()
        assert len(open('out/sets.jsonl').readlines()) == 210
        latest = lambda at: np.searchsorted(times, at, 'right') - 1

        linear = np.apply_along_axis(lambda column: np.interp(at, times, column), 0, rows)
        assert np.allclose(out('input0'), linear, 0, 1e-9)

        window = np.maximum(latest(at)[:, None] + np.arange(-3, 1), 0)
        assert (out('input1') == rows.astype('f4')[window]).all()

        delay = 10 ** 8
        held = rows[:, 0, 0].astype(np.int16)[latest(at - delay)]
        assert (out('input2') == np.where(at >= delay, held, 0)).all()

        assert out('present').dtype == bool
        assert (out('present') == np.c_[at >= 0, at >= 0, at >= delay]).all()";

    let folder = Folder::new();
    folder.numpy(&format!("{DATA}\n{SAVE}"));
    let report = folder.report(
        "tensors c.npy fortran.npy integers.npy \
         --timestamps 0=t.npy --time-unit 0=ns --sample 0=linear \
         --timestamps 1=t.txt --sample 1=window:4 \
         --timestamps 2=t.txt --offset 2=0.1 \
         --match previous --fps 70 --duration 3 -o out",
    );
    assert!(report.starts_with("writing about"), "{report}");
    assert!(report.contains("for 210 sets"), "{report}");
    folder.numpy(&format!("{DATA}\n{CHECK}"));
}

#[test]
fn what_cannot_fit_is_refused_before_anything_is_written() {
    let folder = Folder::new();
    folder.clip(0..30, "30", "-pix_fmt yuv420p a.y4m");
    let refuses = |options: &str, status: i32, expected: &str| {
        let words = format!("tensors a.y4m {options} -o out");
        let output = folder.command(SYNCVIEW, &words).output().unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{report}");
        assert!(report.contains(expected), "{report}");
        assert_eq!(folder.names(), ["a.y4m"]);
    };

    refuses("a.y4m --size 16384x16384", 2, "past the limit");
    // 100,000 sets of 3 GB each.
    let too_much = "--size 16000x16000 --fps 100000";
    refuses(too_much, 1, "100000 sets need 279.40 TiB, but only");
    refuses(too_much, 1, "is free; choose a smaller --size, --dtype");
    refuses("--dtype u8 --mean 1,1,1", 2, "bytes cannot be normalised");
    refuses("--std 1,0,1", 2, "not 0");
}

fn white(width: u32, height: u32) -> VideoFrame {
    let format = VideoFormat::new(Size::new(width, height), PixelFormat::RGBA);
    let mut picture = Picture::new(format).unwrap();
    picture.data_mut().fill(255);
    VideoFrame::from(picture)
}

fn batcher_of_8x8(fit: Fit) -> Batcher {
    let mut options = BatchOptions::new(Size::new(8, 8));
    options.fit = fit;
    Batcher::new(options).unwrap()
}

#[test]
fn a_reused_batch_maps_back_to_the_source_and_keeps_nothing_of_the_frame_before() {
    let mut batcher = batcher_of_8x8(Fit::Letterbox);
    let mut batch = batcher.batch(2).unwrap();
    let wide = white(32, 16);
    let square = white(8, 8);
    let tall = white(20, 80);
    let first_frames = [Some(&wide), Some(&square)];
    batcher.fill(&mut batch, first_frames).unwrap();
    batcher.fill(&mut batch, [Some(&tall), None]).unwrap();

    // The tall picture covers 2x8 pixels in each of three channels, and all else is black.
    assert_eq!(batch.as_f32().unwrap().sum().round(), 2.0 * 8.0 * 3.0);
    assert_eq!(Vec::from_iter(batch.present()), [true, false]);
    // It is a tenth of its size, and begins at column 3.
    let mapping = batch.mapping(0).unwrap();
    assert_eq!(mapping.to_source([4.0, 2.0]), [10.0, 20.0]);
}

#[test]
fn a_batch_of_other_options_is_refused() {
    let mut letterboxed = batcher_of_8x8(Fit::Letterbox).batch(2).unwrap();
    let mut cropping = batcher_of_8x8(Fit::Crop);
    assert!(cropping.fill(&mut letterboxed, [None, None]).is_err());
}

#[test]
fn a_cropped_batch_maps_back_to_the_source_on_any_thread() {
    let mut batcher = batcher_of_8x8(Fit::Crop);
    let mut batch = batcher.batch(1).unwrap();
    batcher.fill(&mut batch, [Some(&white(32, 16))]).unwrap();

    // Only the middle 16 columns are kept.
    let bottom_left = std::thread::spawn(move || batch.mapping(0).unwrap().to_source([0.0, 8.0]));
    assert_eq!(bottom_left.join().unwrap(), [8.0, 16.0]);
}
