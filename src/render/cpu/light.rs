//! The floating-point colour path: tone mapping, gamut conversion and differences.
//!
//! `shaders/light.wgsl` and `shaders/cuda/batch.cu` convert light in the same way, and have to be
//! kept in step with this file. A *signal* is a value as video stores it, from 0 to 1. *Light* is
//! linear, with SDR white at 1.

use std::sync::LazyLock;

use super::fixed::{MAX_DEEP_SAMPLE, SAMPLE_STEP};
use crate::frame::Transfer;
use crate::frame::affine::{Affine, Light};
use crate::frame::hdr::{PEAK_NITS, SDR_GAMMA, WHITE_NITS, hlg, pq};
use crate::simd::{kernel, whole};

/// Rows of R', G' and B' from 0 to 1.
pub(super) type RgbRows = [Vec<f32>; 3];

/// The brightest light that is told apart.
const PEAK: f32 = PEAK_NITS as f32 / WHITE_NITS as f32;
/// Light up to this passes unchanged.
const KNEE: f32 = 0.5;

/// The weights of red, green and blue in BT.2020 luminance, as a row of a matrix.
const BT2020_LUMINANCE: [f32; 4] = [0.2627, 0.678, 0.0593, 0.0];

const TABLE_LENGTH: usize = 4096;

/// A function from 0..=1, as a table, since powers and logarithms are too slow for every pixel.
struct Curve(Box<[f32; TABLE_LENGTH]>);

impl Curve {
    fn new(function: fn(f64) -> f64) -> Self {
        let entry = |index: usize| function(index as f64 / (TABLE_LENGTH - 1) as f64) as f32;
        Self(Box::new(std::array::from_fn(entry)))
    }

    #[inline(always)]
    fn at(&self, x: f32) -> f32 {
        // The remainder changes nothing, but saves the bounds check.
        self.0[whole(x * (TABLE_LENGTH - 1) as f32) as usize % TABLE_LENGTH]
    }

    #[inline(always)]
    fn apply(&self, rgb: &mut RgbRows) {
        for row in rgb {
            row.iter_mut().for_each(|value| *value = self.at(*value));
        }
    }
}

static SDR_TO_LIGHT: LazyLock<Curve> =
    LazyLock::new(|| Curve::new(|signal| signal.powf(SDR_GAMMA)));
static PQ_TO_LIGHT: LazyLock<Curve> = LazyLock::new(|| Curve::new(pq::to_light));
static HLG_TO_SCENE: LazyLock<Curve> = LazyLock::new(|| Curve::new(hlg::to_scene_light));

// These two are steep near zero, where a table's steps would show. So they are looked up by the
// square root of their argument, and their exponents are doubled to match.
static HLG_GAIN_BY_ROOT: LazyLock<Curve> = LazyLock::new(|| Curve::new(hlg_gain_by_root));
static SDR_SIGNAL_BY_ROOT: LazyLock<Curve> =
    LazyLock::new(|| Curve::new(|root| root.powf(2.0 / SDR_GAMMA)));
static HLG_SIGNAL_BY_ROOT: LazyLock<Curve> =
    LazyLock::new(|| Curve::new(|root| hlg::to_signal(root * root)));

// These are steeper still, and are looked up by the fourth root.
static PQ_SIGNAL_BY_FOURTH_ROOT: LazyLock<Curve> =
    LazyLock::new(|| Curve::new(|root| pq::to_signal(root.powi(4))));
static SCENE_GAIN_BY_FOURTH_ROOT: LazyLock<Curve> =
    LazyLock::new(|| Curve::new(|root| hlg::gain_to_scene(root.powi(4))));

/// What takes HLG's scene light to the display's: luminance to the power of 0.2, times the peak.
fn hlg_gain_by_root(root_of_luminance: f64) -> f64 {
    root_of_luminance.powf(0.4) * PEAK_NITS / WHITE_NITS
}

/// The same map as one that takes values in 8-bit units, for samples.
pub(super) fn decoding_matrix(map: Affine) -> [[f32; 4]; 3] {
    let to_8_bit_units = Affine::gain(f64::from(SAMPLE_STEP).recip());
    to_8_bit_units.then(map).single()
}

/// Applies one row of an [`Affine`].
#[inline(always)]
fn dot(row: [f32; 4], first: f32, second: f32, third: f32) -> f32 {
    row[0] * first + row[1] * second + row[2] * third + row[3]
}

/// The gain that fits everything from the knee to the peak between the knee and 1.
///
/// This is Reinhard's extended curve, applied to the part of the light that is above the knee.
#[inline(always)]
fn roll_off(brightest: f32) -> f32 {
    // Both are measured from the knee, with white at 1.
    let peak = (PEAK - KNEE) / (1.0 - KNEE);
    let excess = (brightest.clamp(KNEE, PEAK) - KNEE) / (1.0 - KNEE);

    let compressed = (1.0 - KNEE) * excess * (1.0 + excess / (peak * peak)) / (1.0 + excess);
    (KNEE + compressed) / brightest.max(KNEE)
}

/// Takes light to the signals of an HDR canvas, with other primaries by way of `gamut`.
#[inline(always)]
fn to_hdr(rgb: &mut RgbRows, gamut: [[f32; 4]; 3], target: Transfer) {
    let is_pq = target == Transfer::Pq;
    let max_nits = if is_pq { pq::MAX_NITS } else { PEAK_NITS };
    let white = (WHITE_NITS / max_nits) as f32;
    let scene_gain: &Curve = &SCENE_GAIN_BY_FOURTH_ROOT;

    let [red, green, blue] = rgb;
    for ((red, green), blue) in red.iter_mut().zip(green.iter_mut()).zip(blue.iter_mut()) {
        let shares = gamut.map(|row| (dot(row, *red, *green, *blue) * white).clamp(0.0, 1.0));
        // The roots are for the tables that follow.
        [*red, *green, *blue] = if is_pq {
            shares.map(|share| share.sqrt().sqrt())
        } else {
            let luminance = dot(BT2020_LUMINANCE, shares[0], shares[1], shares[2]).min(1.0);
            let gain = scene_gain.at(luminance.sqrt().sqrt());
            shares.map(|share| (share * gain).min(1.0).sqrt())
        };
    }

    if is_pq {
        PQ_SIGNAL_BY_FOURTH_ROOT.apply(rgb);
    } else {
        HLG_SIGNAL_BY_ROOT.apply(rgb);
    }
}

kernel! {
    /// Takes rows of samples to R'G'B', by a [`decoding_matrix`].
    pub(super) fn decode(samples: [&[u16]; 3], matrix: &[[f32; 4]; 3], rgb: &mut RgbRows) {
        let [first, second, third] = samples;
        for (&matrix_row, out) in matrix.iter().zip(rgb) {
            let pixels = out.iter_mut().zip(first).zip(second).zip(third);
            for (((out, &first), &second), &third) in pixels {
                *out = dot(matrix_row, first.into(), second.into(), third.into()).clamp(0.0, 1.0);
            }
        }
    }

    /// Takes R'G'B' to the samples of one channel. `map` gives values in 8-bit units.
    pub(super) fn encode(rgb: &RgbRows, map: Affine, channel: usize, out: &mut [u16]) {
        let [red, green, blue] = rgb;
        let matrix_row = map.then(Affine::gain(SAMPLE_STEP.into())).single()[channel];
        for (((out, &red), &green), &blue) in out.iter_mut().zip(red).zip(green).zip(blue) {
            *out = whole(dot(matrix_row, red, green, blue).clamp(0.0, MAX_DEEP_SAMPLE.into()));
        }
    }

    /// Replaces `rgb` by its absolute difference from `other`, times `gain`.
    pub(super) fn subtract(rgb: &mut RgbRows, other: &RgbRows, gain: f32) {
        for (row, other_row) in rgb.iter_mut().zip(other) {
            for (value, other) in row.iter_mut().zip(other_row) {
                *value = ((*value - other).abs() * gain).min(1.0);
            }
        }
    }

    /// Takes R'G'B' to another transfer or other primaries.
    pub(super) fn convert(rgb: &mut RgbRows, light: Light) {
        let to_light: &Curve = match light.transfer {
            Transfer::Sdr => &SDR_TO_LIGHT,
            Transfer::Pq => &PQ_TO_LIGHT,
            Transfer::Hlg => &HLG_TO_SCENE,
        };
        to_light.apply(rgb);

        // HLG gives the light of the scene, which a display shows with more contrast.
        let [red, green, blue] = rgb;
        if light.transfer == Transfer::Hlg {
            let gain_by_root: &Curve = &HLG_GAIN_BY_ROOT;
            for ((red, green), blue) in red.iter_mut().zip(green.iter_mut()).zip(blue.iter_mut()) {
                let luminance = dot(BT2020_LUMINANCE, *red, *green, *blue).min(1.0);
                let gain = gain_by_root.at(luminance.sqrt());
                *red *= gain;
                *green *= gain;
                *blue *= gain;
            }
        }

        let gamut = light.gamut.single();
        if light.target != Transfer::Sdr {
            return to_hdr(rgb, gamut, light.target);
        }

        // Change the primaries, and dim the highlights. One gain for all three keeps the hue.
        let is_hdr = light.transfer != Transfer::Sdr;
        for ((red, green), blue) in red.iter_mut().zip(green.iter_mut()).zip(blue.iter_mut()) {
            let shown = gamut.map(|row| dot(row, *red, *green, *blue).max(0.0));
            let brightest = shown[0].max(shown[1]).max(shown[2]);
            let gain = if is_hdr { roll_off(brightest) } else { 1.0 };
            // The square root is for the table that follows.
            [*red, *green, *blue] = shown.map(|value| (value * gain).min(1.0).sqrt());
        }

        SDR_SIGNAL_BY_ROOT.apply(rgb);
    }
}
