//! Matrices, ranges and HDR, from the standards' own formulas.

use syncview::Size;
use syncview::frame::{
    ColorModel, Component, Matrix, Picture, PixelFormat, Primaries, Range, Transfer, VideoFormat,
    VideoFrame,
};

use crate::harness::{Rgb, check_frame, frames_of};
use crate::support::Folder;

const SIZE: Size = Size::new(16, 16);
const LUMA_SAMPLES: usize = 16 * 16;
const CHROMA_SAMPLES: usize = 8 * 8;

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

/// The nits that HDR video gives to what SDR shows as white (BT.2408).
const WHITE_NITS: f64 = 203.0;

/// A standard's weights of red and blue in luma.
#[derive(Clone, Copy)]
struct LumaWeights {
    /// FFmpeg's name for them.
    name: &'static str,
    red: f64,
    blue: f64,
}

const BT601: LumaWeights = LumaWeights {
    name: "smpte170m",
    red: 0.299,
    blue: 0.114,
};
const BT709: LumaWeights = LumaWeights {
    name: "bt709",
    red: 0.2126,
    blue: 0.0722,
};
const BT2020: LumaWeights = LumaWeights {
    name: "bt2020nc",
    red: 0.2627,
    blue: 0.0593,
};

impl LumaWeights {
    fn luma(self, [red, green, blue]: [f64; 3]) -> f64 {
        self.red * red + (1.0 - self.red - self.blue) * green + self.blue * blue
    }
}

/// One way to store colours as YUV.
#[derive(Clone, Copy)]
struct Encoding {
    weights: LumaWeights,
    range: Range,
    bits: u8,
}

impl Encoding {
    /// The stored Y, U and V of R'G'B' from 0 to 1.
    fn encode(self, signal: [f64; 3]) -> [u16; 3] {
        let [red, _, blue] = signal;
        let luma = self.weights.luma(signal);
        let cb = (blue - luma) / (2.0 - 2.0 * self.weights.blue);
        let cr = (red - luma) / (2.0 - 2.0 * self.weights.red);

        let unit = f64::from(1 << (self.bits - 8));
        let max = f64::from((1 << self.bits) - 1);
        let values = match self.range {
            Range::Limited => {
                let eight_bit = [16.0 + 219.0 * luma, 128.0 + 224.0 * cb, 128.0 + 224.0 * cr];
                eight_bit.map(|value| value * unit)
            }
            Range::Full => [max * luma, 128.0 * unit + max * cb, 128.0 * unit + max * cr],
        };
        values.map(|value| value.round().min(max) as u16)
    }

    /// The bytes of a planar 4:2:0 picture of one colour.
    fn flat_picture(self, colour: Rgb) -> Vec<u8> {
        let values = self.encode(colour.map(|value| value / 255.0));
        let sample_bytes = usize::from(self.bits.div_ceil(8));
        let counts = [LUMA_SAMPLES, CHROMA_SAMPLES, CHROMA_SAMPLES];
        let mut bytes = Vec::new();
        for (value, count) in values.into_iter().zip(counts) {
            bytes.extend(value.to_le_bytes()[..sample_bytes].repeat(count));
        }
        bytes
    }
}

/// Checks that a frame is drawn as one colour.
fn check_flat(name: &str, frame: &VideoFrame, tolerance: f64, colour: Rgb) {
    check_frame(name, frame, SIZE, tolerance, |_, _| colour);
}

/// Writes a tagged video with a frame for each of the [`COLOURS`], and checks how it is drawn.
fn check_encoding(folder: &Folder, encoding: Encoding) {
    let pictures = COLOURS.map(|colour| encoding.flat_picture(colour));
    folder.write("raw", pictures.concat());

    let matrix = encoding.weights.name;
    let range = match encoding.range {
        Range::Limited => "tv",
        Range::Full => "pc",
    };
    let format = match encoding.bits {
        8 => "yuv420p",
        _ => "yuv420p10le",
    };
    folder.ffmpeg(&format!(
        "-f rawvideo -pix_fmt {format} -s {SIZE} -i raw \
         -vf setparams=colorspace={matrix}:range={range} -c:v ffv1 a.mkv"
    ));

    let frames: Vec<_> = frames_of(folder, "a.mkv").collect();
    assert_eq!(frames.len(), COLOURS.len());
    for (frame, colour) in frames.iter().zip(COLOURS) {
        let name = format!("{matrix} {range} {format} {colour:?}");
        check_flat(&name, frame, 3.0, colour);
    }
}

/// A flat P010 frame of BT.2020 R'G'B' from 0 to 1.
fn bt2020_frame(transfer: Transfer, signal: [f64; 3]) -> VideoFrame {
    // P010 is like NV12, with ten bits at the top of each two bytes.
    const BITS: u8 = 10;
    const SHIFT: u8 = 6;
    let at = |plane, offset, step| Component {
        plane,
        offset,
        step,
    };
    let components = [at(0, 0, 2), at(1, 0, 4), at(1, 2, 4)];
    let p010 = PixelFormat::new(ColorModel::Yuv, &components, (1, 1), BITS, SHIFT).unwrap();

    let mut format = VideoFormat::new(SIZE, p010);
    format.color.matrix = Matrix::Bt2020;
    format.color.range = Range::Limited;
    format.color.primaries = Primaries::Bt2020;
    format.color.transfer = transfer;

    let encoding = Encoding {
        weights: BT2020,
        range: Range::Limited,
        bits: BITS,
    };
    let values = encoding.encode(signal);
    let [y, u, v] = values.map(|value| (value << SHIFT).to_le_bytes());
    let planes = [
        y.repeat(LUMA_SAMPLES),
        [u, v].concat().repeat(CHROMA_SAMPLES),
    ];
    let mut picture = Picture::new(format).unwrap();
    picture.data_mut().copy_from_slice(&planes.concat());
    picture.into()
}

/// An SDR colour as BT.2020 light, with white at 1 (BT.2087).
fn bt2020_light(sdr: Rgb) -> [f64; 3] {
    let [red, green, blue] = sdr.map(|value| (value / 255.0).powf(2.4));
    [
        0.6274 * red + 0.3293 * green + 0.0433 * blue,
        0.0691 * red + 0.9195 * green + 0.0114 * blue,
        0.0164 * red + 0.0880 * green + 0.8956 * blue,
    ]
}

/// The PQ signal of this light, with the constants as SMPTE ST 2084 gives them.
fn pq_signal(nits: f64) -> f64 {
    const M1: f64 = 2610.0 / 16384.0;
    const M2: f64 = 2523.0 / 32.0;
    const C1: f64 = 3424.0 / 4096.0;
    const C2: f64 = 2413.0 / 128.0;
    const C3: f64 = 2392.0 / 128.0;

    let power = (nits / 10_000.0).powf(M1);
    ((C1 + C2 * power) / (1.0 + C3 * power)).powf(M2)
}

/// The HLG signal that a 1000-nit display shows as this light (BT.2100).
fn hlg_signal(nits: [f64; 3]) -> [f64; 3] {
    const SYSTEM_GAMMA: f64 = 1.2;

    let display = nits.map(|nits| nits / 1000.0);
    let to_scene = BT2020.luma(display).powf(1.0 / SYSTEM_GAMMA - 1.0);
    display.map(|display| {
        let scene = display * to_scene;
        if scene <= 1.0 / 12.0 {
            (3.0 * scene).sqrt()
        } else {
            0.17883277 * (12.0 * scene - 0.28466892).ln() + 0.55991073
        }
    })
}

#[test]
fn flat_colours_in_every_matrix_range_and_depth() {
    let folder = Folder::new();
    for weights in [BT601, BT709, BT2020] {
        for range in [Range::Limited, Range::Full] {
            for bits in [8, 10] {
                let encoding = Encoding {
                    weights,
                    range,
                    bits,
                };
                check_encoding(&folder, encoding);
            }
        }
    }
}

#[test]
fn untagged_video_is_bt709_from_1280_wide_or_577_high() {
    let matrix = |width, height| {
        let format = VideoFormat::new(Size::new(width, height), PixelFormat::I420);
        format.color.matrix
    };
    assert_eq!(matrix(1024, 576), Matrix::Bt601);
    assert_eq!(matrix(1280, 360), Matrix::Bt709);
    assert_eq!(matrix(720, 578), Matrix::Bt709);
}

#[test]
fn ordinary_colours_in_hdr_look_as_they_do_in_sdr() {
    // These are all darker than the light at which highlights begin to be dimmed.
    let colours = [
        [20.0; 3],
        [118.0; 3],
        [185.0, 140.0, 110.0],
        [60.0, 120.0, 180.0],
        [70.0, 150.0, 60.0],
    ];
    for colour in colours {
        let light = bt2020_light(colour);
        let nits = light.map(|value| value * WHITE_NITS);
        let signals = [
            (Transfer::Pq, nits.map(pq_signal)),
            (Transfer::Hlg, hlg_signal(nits)),
            (Transfer::Sdr, light.map(|value| value.powf(1.0 / 2.4))),
        ];
        for (transfer, signal) in signals {
            let frame = bt2020_frame(transfer, signal);
            check_flat(&format!("{transfer:?} {colour:?}"), &frame, 3.0, colour);
        }
    }
}

#[test]
fn highlights_roll_off_to_white_at_1000_nits() {
    // HDR's white is dimmed to this, to leave room for what is brighter.
    const DIMMED_WHITE: f64 = 227.0;

    let greys = [
        (WHITE_NITS, DIMMED_WHITE),
        (500.0, 247.0),
        (1000.0, 255.0),
        (4000.0, 255.0),
    ];
    for (nits, grey) in greys {
        let frame = bt2020_frame(Transfer::Pq, [pq_signal(nits); 3]);
        check_flat(&format!("{nits} nits"), &frame, 2.0, [grey; 3]);
    }

    // HLG has its white at three quarters of the signal.
    let hlg_white = bt2020_frame(Transfer::Hlg, [0.75; 3]);
    check_flat("hlg white", &hlg_white, 2.0, [DIMMED_WHITE; 3]);
}
