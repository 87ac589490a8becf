//! The floating-point colour path: tone mapping, gamut conversion and differences. `shaders/light.wgsl` is its twin.

use std::sync::LazyLock;

use super::kernels::{FULL, UNIT};
use crate::frame::Transfer;
use crate::frame::affine::{Affine, Light};
use crate::simd::{kernel, whole};

/// Rows of R', G' and B' from 0 to 1.
pub(super) type Rgb = [Vec<f32>; 3];

/// The nits that HDR video gives to what SDR shows as white.
const WHITE: f64 = 203.0;
/// The brightest light told apart, with white at 1.
const PEAK: f32 = 1000.0 / WHITE as f32;
/// Light up to this passes unchanged.
const KNEE: f32 = 0.5;
const STEPS: usize = 4096;

/// A function from 0..=1, tabulated.
struct Curve(Box<[f32; STEPS]>);

impl Curve {
    fn new(function: fn(f64) -> f64) -> Self {
        Self(Box::new(std::array::from_fn(|n| {
            function(n as f64 / (STEPS - 1) as f64) as f32
        })))
    }

    #[inline(always)]
    fn at(&self, x: f32) -> f32 {
        self.0[whole(x * (STEPS - 1) as f32) as usize % STEPS]
    }
}

static SDR: LazyLock<Curve> = LazyLock::new(|| Curve::new(|signal| signal.powf(2.4)));
static PQ: LazyLock<Curve> = LazyLock::new(|| {
    Curve::new(|signal| {
        let power = signal.powf(1.0 / 78.84375);
        ((power - 0.8359375).max(0.0) / (18.8515625 - 18.6875 * power)).powf(1.0 / 0.1593017578125)
            * 10_000.0
            / WHITE
    })
});
static HLG: LazyLock<Curve> = LazyLock::new(|| {
    Curve::new(|signal| match signal <= 0.5 {
        true => signal * signal / 3.0,
        false => (((signal - 0.55991073) / 0.17883277).exp() + 0.28466892) / 12.0,
    })
});
// These two are steep near zero, so they are looked up by square root.
static HLG_GAIN: LazyLock<Curve> =
    LazyLock::new(|| Curve::new(|root| root.powf(0.4) * 1000.0 / WHITE));
static SIGNAL: LazyLock<Curve> = LazyLock::new(|| Curve::new(|root| root.powf(2.0 / 2.4)));

#[inline(always)]
fn dot(row: [f32; 4], a: f32, b: f32, c: f32) -> f32 {
    row[0] * a + row[1] * b + row[2] * c + row[3]
}

kernel! {
    pub(super) fn decode([a, b, c]: [&[u16]; 3], map: Affine, rgb: &mut Rgb) {
        for (row, out) in Affine::gain(f64::from(UNIT.recip())).then(map).single().into_iter().zip(rgb) {
            for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
                *out = dot(row, a.into(), b.into(), c.into()).clamp(0.0, 1.0);
            }
        }
    }

    pub(super) fn encode([red, green, blue]: &Rgb, map: Affine, channel: usize, out: &mut [u16]) {
        let row = map.then(Affine::gain(UNIT.into())).single()[channel];
        for (((out, &red), &green), &blue) in out.iter_mut().zip(red).zip(green).zip(blue) {
            *out = whole(dot(row, red, green, blue).clamp(0.0, FULL.into()));
        }
    }

    pub(super) fn subtract(rgb: &mut Rgb, other: &Rgb, gain: f32) {
        for (row, other) in rgb.iter_mut().zip(other) {
            row.iter_mut().zip(other).for_each(|(value, other)| *value = ((*value - other).abs() * gain).min(1.0));
        }
    }

    /// Takes R'G'B' to SDR BT.709.
    pub(super) fn to_sdr(rgb: &mut Rgb, light: Light) {
        let linear: &Curve = match light.transfer {
            Transfer::Sdr => &SDR,
            Transfer::Pq => &PQ,
            Transfer::Hlg => &HLG,
        };
        for row in rgb.iter_mut() {
            row.iter_mut().for_each(|value| *value = linear.at(*value));
        }
        let [red, green, blue] = rgb;
        if light.transfer == Transfer::Hlg {
            let curve: &Curve = &HLG_GAIN;
            for ((red, green), blue) in red.iter_mut().zip(green.iter_mut()).zip(blue.iter_mut()) {
                let gain = curve.at(dot([0.2627, 0.678, 0.0593, 0.0], *red, *green, *blue).min(1.0).sqrt());
                (*red, *green, *blue) = (*red * gain, *green * gain, *blue * gain);
            }
        }
        let (gamut, hdr) = (light.gamut.single(), light.transfer != Transfer::Sdr);
        for ((red, green), blue) in red.iter_mut().zip(green.iter_mut()).zip(blue.iter_mut()) {
            let [r, g, b] = gamut.map(|row| dot(row, *red, *green, *blue).max(0.0));
            let gain = if hdr { roll_off(r.max(g).max(b)) } else { 1.0 };
            [*red, *green, *blue] = [r, g, b].map(|value| (value * gain).min(1.0).sqrt());
        }
        let signal: &Curve = &SIGNAL;
        for row in rgb.iter_mut() {
            row.iter_mut().for_each(|value| *value = signal.at(*value));
        }
    }
}

/// The gain that fits everything from the knee to the peak between the knee and 1.
#[inline(always)]
fn roll_off(brightest: f32) -> f32 {
    let top = (PEAK - KNEE) / (1.0 - KNEE);
    let over = (brightest.clamp(KNEE, PEAK) - KNEE) / (1.0 - KNEE);
    (KNEE + (1.0 - KNEE) * over * (1.0 + over / (top * top)) / (1.0 + over)) / brightest.max(KNEE)
}
