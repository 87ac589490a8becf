//! Matrices, ranges and HDR, from the standards' own formulas.

use syncview::Size;
use syncview::frame::{
    ColorModel, Component, Matrix, Picture, PixelFormat, Primaries, Range, Transfer, VideoFormat,
    VideoFrame,
};

use crate::harness::{Rgb, check_frame, first_frame};
use crate::support::Folder;

const SIZE: Size = Size::new(16, 16);
const COLOURS: [Rgb; 9] = [
    [0.0; 3],
    [255.0; 3],
    [128.0; 3],
    [255.0, 0.0, 0.0],
    [0.0, 255.0, 0.0],
    [0.0, 0.0, 255.0],
    [224.0, 172.0, 105.0],
    [20.0, 140.0, 200.0],
    [191.0, 0.0, 191.0],
];

/// A flat 10-bit P010 picture of BT.2020 R'G'B' from 0 to 1.
fn bt2020(transfer: Transfer, [red, green, blue]: Rgb) -> VideoFrame {
    let components = [(0, 0, 2), (1, 0, 4), (1, 2, 4)].map(|(plane, offset, step)| Component {
        plane,
        offset,
        step,
    });
    let mut format = VideoFormat::new(
        SIZE,
        PixelFormat::new(ColorModel::Yuv, &components, (1, 1), 10, 6).unwrap(),
    );
    let color = &mut format.color;
    (color.matrix, color.range, color.primaries, color.transfer) =
        (Matrix::Bt2020, Range::Limited, Primaries::Bt2020, transfer);
    let luma = 0.2627 * red + 0.678 * green + 0.0593 * blue;
    let codes = [
        64.0 + 876.0 * luma,
        512.0 + 896.0 * (blue - luma) / 1.8814,
        512.0 + 896.0 * (red - luma) / 1.4746,
    ];
    let mut picture = Picture::new(format).unwrap();
    for (at, bytes) in picture.data_mut().as_chunks_mut().0.iter_mut().enumerate() {
        *bytes = ((codes[if at < 256 { 0 } else { 1 + at % 2 }].round() as u16) << 6).to_le_bytes();
    }
    picture.into()
}

/// An SDR colour as BT.2020 light, with white at 1 (BT.2087).
fn light(sdr: Rgb) -> Rgb {
    let linear = sdr.map(|value| (value / 255.0).powf(2.4));
    let rows = [
        [0.6274, 0.3293, 0.0433],
        [0.0691, 0.9195, 0.0114],
        [0.0164, 0.0880, 0.8956],
    ];
    rows.map(|row| (0..3).map(|n| row[n] * linear[n]).sum())
}

fn pq(nits: f64) -> f64 {
    let power = (nits / 10_000.0).powf(2610.0 / 16384.0);
    ((3424.0 / 4096.0 + 2413.0 / 128.0 * power) / (1.0 + 2392.0 / 128.0 * power))
        .powf(2523.0 / 32.0)
}

/// The HLG signal that a 1000-nit display shows as this light (BT.2100).
fn hlg(nits: Rgb) -> Rgb {
    let luminance = (0.2627 * nits[0] + 0.678 * nits[1] + 0.0593 * nits[2]) / 1000.0;
    nits.map(|nits| match nits / 1000.0 * luminance.powf(-0.2 / 1.2) {
        scene if scene <= 1.0 / 12.0 => (3.0 * scene).sqrt(),
        scene => 0.17883277 * (12.0 * scene - 0.28466892).ln() + 0.55991073,
    })
}

#[test]
fn flat_colours_in_every_matrix_range_and_depth() {
    let folder = Folder::new();
    for (tag, red, blue) in [
        ("smpte170m", 0.299, 0.114),
        ("bt709", 0.2126, 0.0722),
        ("bt2020nc", 0.2627, 0.0593),
    ] {
        for (range, bits) in [("tv", 8), ("pc", 8), ("tv", 10), ("pc", 10)] {
            for colour in COLOURS {
                let luma =
                    (red * colour[0] + (1.0 - red - blue) * colour[1] + blue * colour[2]) / 255.0;
                let (cb, cr) = (
                    (colour[2] / 255.0 - luma) / (2.0 - 2.0 * blue),
                    (colour[0] / 255.0 - luma) / (2.0 - 2.0 * red),
                );
                let (unit, top) = (f64::from(1 << (bits - 8)), f64::from((1 << bits) - 1));
                let codes = match range {
                    "tv" => [16.0 + 219.0 * luma, 128.0 + 224.0 * cb, 128.0 + 224.0 * cr]
                        .map(|code| code * unit),
                    _ => [top * luma, 128.0 * unit + top * cb, 128.0 * unit + top * cr],
                };
                let sample = |code: f64| {
                    (code.round().min(top) as u16).to_le_bytes()[..if bits == 8 { 1 } else { 2 }]
                        .to_vec()
                };
                folder.write(
                    "raw",
                    [
                        sample(codes[0]).repeat(256),
                        sample(codes[1]).repeat(64),
                        sample(codes[2]).repeat(64),
                    ]
                    .concat(),
                );
                let format = if bits == 8 { "yuv420p" } else { "yuv420p10le" };
                folder.ffmpeg(&format!("-f rawvideo -pix_fmt {format} -s 16x16 -i raw -vf setparams=colorspace={tag}:range={range} -c:v ffv1 a.mkv"));
                check_frame(
                    &format!("{tag} {range} {bits} {colour:?}"),
                    &first_frame(&folder, "a.mkv"),
                    SIZE,
                    3.0,
                    |_, _| colour,
                );
            }
        }
    }
}

#[test]
fn untagged_video_is_bt709_from_1280_wide_or_577_high() {
    let matrix = |width, height| {
        VideoFormat::new(Size::new(width, height), PixelFormat::I420)
            .color
            .matrix
    };
    assert_eq!(
        [matrix(1024, 576), matrix(1280, 360), matrix(720, 578)],
        [Matrix::Bt601, Matrix::Bt709, Matrix::Bt709]
    );
}

#[test]
fn ordinary_colours_in_hdr_look_as_they_do_in_sdr() {
    for colour in [
        [20.0; 3],
        [118.0; 3],
        [185.0, 140.0, 110.0],
        [60.0, 120.0, 180.0],
        [70.0, 150.0, 60.0],
    ] {
        let nits = light(colour).map(|value| value * 203.0);
        let wide = light(colour).map(|value| value.powf(1.0 / 2.4));
        for (transfer, signal) in [
            (Transfer::Pq, nits.map(pq)),
            (Transfer::Hlg, hlg(nits)),
            (Transfer::Sdr, wide),
        ] {
            check_frame(
                &format!("{transfer:?} {colour:?}"),
                &bt2020(transfer, signal),
                SIZE,
                3.0,
                |_, _| colour,
            );
        }
    }
}

#[test]
fn highlights_roll_off_to_white_at_1000_nits() {
    for (nits, expected) in [
        (203.0, 227.0),
        (500.0, 247.0),
        (1000.0, 255.0),
        (4000.0, 255.0),
    ] {
        check_frame(
            &format!("{nits} nits"),
            &bt2020(Transfer::Pq, [pq(nits); 3]),
            SIZE,
            2.0,
            |_, _| [expected; 3],
        );
    }
    check_frame(
        "hlg white",
        &bt2020(Transfer::Hlg, [0.75; 3]),
        SIZE,
        2.0,
        |_, _| [227.0; 3],
    );
}
