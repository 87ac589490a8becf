//! `tensors`, as NumPy reads it and against NumPy's and FFmpeg's arithmetic.

use syncview::Size;
use syncview::batch::{BatchOptions, Batcher, Fit};
use syncview::frame::{Picture, PixelFormat, VideoFormat, VideoFrame};

use crate::support::{Folder, SYNCVIEW};

/// Runs statements that may use `np`, and `out(name)` to load a file of the output.
fn numpy(folder: &Folder, statements: &str) {
    let lines: Vec<_> = statements.lines().map(str::trim).collect();
    folder.write(
        "check.py",
        format!(
            "import numpy as np\nout = lambda name: np.load(f'out/{{name}}.npy')\n{}",
            lines.join("\n")
        ),
    );
    folder.run("/usr/bin/python3", "check.py");
}

#[test]
fn batches_are_within_38_db_of_ffmpegs_for_every_fit_order_and_type() {
    let folder = Folder::new();
    std::fs::copy(
        concat!(env!("CARGO_MANIFEST_DIR"), "/media/left.mp4"),
        folder.path("a.mp4"),
    )
    .unwrap();
    for (fit, graph) in [
        ("letterbox", "192:108,format=rgb24,pad=192:144:0:18"),
        ("stretch", "192:144"),
        ("crop", "256:144,format=rgb24,crop=192:144"),
    ] {
        folder.ffmpeg(&format!("-i a.mp4 -frames:v 3 -sws_flags bilinear+accurate_rnd+full_chroma_int -vf scale={graph} -pix_fmt rgb24 -f rawvideo expected"));
        for (options, undo) in [
            (
                "",
                "x.transpose(0, 2, 3, 1) * 255; assert x.dtype == np.float32",
            ),
            ("--order nhwc --dtype u8", "x; assert x.dtype == np.uint8"),
            (
                "--dtype u8 --channels bgr",
                "x.transpose(0, 2, 3, 1)[..., ::-1]",
            ),
            (
                "--dtype f16",
                "x.transpose(0, 2, 3, 1).astype(float) * 255; assert x.dtype == np.float16",
            ),
            (
                "--order nhwc --dtype f16 --channels bgr --mean 0.4,0.5,0.6 --std 0.2,0.3,0.4",
                "(x[..., ::-1] * [0.2, 0.3, 0.4] + [0.4, 0.5, 0.6]) * 255",
            ),
        ] {
            folder.syncview(&format!(
                "tensors a.mp4 --size 192x144 --fit {fit} --duration 3f {options} -y -o out"
            ));
            numpy(
                &folder,
                &format!(
                    "x = out('video')[:, 0]; got = {undo}
                 error = got.astype(float) - np.fromfile('expected', np.uint8).reshape(3, 144, 192, 3)
                 psnr = 10 * np.log10(255 ** 2 / np.mean(error ** 2)); assert psnr > 38, ('{fit} {options}', psnr)"
                ),
            );
        }
    }
}

#[test]
fn plain_bilinear_takes_only_the_four_nearest_pixels() {
    let folder = Folder::new();
    numpy(
        &folder,
        "np.random.default_rng(1).integers(0, 256, (90, 160, 3), np.uint8).tofile('noise')",
    );
    folder.ffmpeg("-f rawvideo -pix_fmt rgb24 -s 160x90 -i noise noise.png");
    folder.syncview(
        "tensors noise.png --size 37x45 --fit stretch --resize bilinear --order nhwc -o out",
    );
    numpy(&folder, "source = np.fromfile('noise', np.uint8).reshape(90, 160, 3) / 255
        resize = lambda size: lambda line: np.interp((np.arange(size) + 0.5) * len(line) / size - 0.5, np.arange(len(line)), line)
        expected = np.apply_along_axis(resize(37), 1, np.apply_along_axis(resize(45), 0, source))
        assert np.abs(out('video')[0, 0] - expected).max() < 0.001");
}

#[test]
fn arrays_of_any_layout_are_held_interpolated_and_windowed_as_numpy_would() {
    let folder = Folder::new();
    let data = "rng = np.random.default_rng(2); t = np.cumsum(rng.integers(2, 30, 200)) * 10 ** 6; t -= t[0]; x = rng.normal(0, 50, (200, 2, 3))";
    numpy(&folder, &format!(
        "{data}
         np.save('t.npy', t); np.savetxt('t.txt', t / 1e9); np.save('c.npy', x); np.save('f.npy', np.asfortranarray(x.astype('>f4')))
         np.save('i.npy', x[:, 0, 0].astype(np.int16))"
    ));
    let times = "--timestamps 0=t.npy --time-unit 0=ns --timestamps 1=t.txt --timestamps 2=t.txt --offset 2=0.1";
    let report = folder.report(&format!("tensors c.npy f.npy i.npy {times} --sample 0=linear --sample 1=window:4 --match previous --fps 70 --duration 3 -o out"));
    assert!(
        report.starts_with("writing about") && report.contains("for 210 sets"),
        "{report}"
    );
    numpy(&folder, &format!(
        "{data}
         at = out('time_ns'); row = lambda at: np.searchsorted(t, at, 'right') - 1
         assert (at == np.round(np.arange(210) * 1e9 / 70)).all() and len(open('out/sets.jsonl').readlines()) == 210
         assert np.allclose(out('input0'), np.apply_along_axis(lambda column: np.interp(at, t, column), 0, x), 0, 1e-9)
         assert (out('input1') == x.astype('f4')[np.maximum(row(at)[:, None] + np.arange(-3, 1), 0)]).all()
         begun = at >= 10 ** 8; assert out('present').dtype == bool and (out('present') == np.c_[at >= 0, at >= 0, begun]).all()
         assert (out('input2') == np.where(begun, x[:, 0, 0].astype(np.int16)[row(at - 10 ** 8)], 0)).all()"
    ));
}

#[test]
fn what_cannot_fit_is_refused_before_anything_is_written() {
    let folder = Folder::new();
    folder.clip(0..30, "30", "-pix_fmt yuv420p a.y4m");
    for (options, status, expected) in [
        ("a.y4m --size 16384x16384", 2, "past the limit"),
        ("--size 16000x16000 --fps 100000", 1, "is free"),
        (
            "--dtype u8 --mean 0.5,0.5,0.5",
            2,
            "bytes cannot be normalised",
        ),
        ("--std 1,0,1", 2, "not 0"),
    ] {
        let output = folder
            .command(SYNCVIEW, &format!("tensors a.y4m {options} -o out"))
            .output()
            .unwrap();
        assert!(
            output.status.code() == Some(status)
                && String::from_utf8_lossy(&output.stderr).contains(expected),
            "{output:?}"
        );
        assert_eq!(folder.names(), ["a.y4m"]);
    }
}

#[test]
fn a_reused_batch_maps_back_to_the_source_and_keeps_nothing_of_the_frame_before() {
    let white = |width, height| {
        let mut picture = Picture::new(VideoFormat::new(
            Size::new(width, height),
            PixelFormat::RGBA,
        ))
        .unwrap();
        picture.data_mut().fill(255);
        VideoFrame::from(picture)
    };
    let mut options = BatchOptions::new(Size::new(8, 8));
    let mut batcher = Batcher::new(options).unwrap();
    let mut batch = batcher.batch(2).unwrap();
    batcher
        .fill(&mut batch, [Some(&white(32, 16)), Some(&white(8, 8))])
        .unwrap();
    batcher
        .fill(&mut batch, [Some(&white(20, 80)), None])
        .unwrap();
    assert_eq!(
        (
            batch.as_f32().unwrap().sum().round(),
            batch.present().collect::<Vec<_>>()
        ),
        (3.0 * 2.0 * 8.0, vec![true, false])
    );
    assert_eq!(
        batch.mapping(0).unwrap().to_source([4.0, 2.0]),
        [10.0, 20.0]
    );

    options.fit = Fit::Crop;
    let mut batcher = Batcher::new(options).unwrap();
    assert!(batcher.fill(&mut batch, [None, None]).is_err());
    let mut batch = batcher.batch(1).unwrap();
    batcher.fill(&mut batch, [Some(&white(32, 16))]).unwrap();
    assert_eq!(
        std::thread::spawn(move || batch.mapping(0).unwrap().to_source([0.0, 8.0]))
            .join()
            .unwrap(),
        [8.0, 16.0]
    );
}
