//! The curves that take light to HDR signals. `shaders/light.wgsl` has them too.
//!
//! A *signal* is a value as video stores it, from 0 to 1. *Light* is linear, with SDR white at 1.

use super::Transfer;

/// The nits that HDR video gives to what SDR shows as white (BT.2408).
pub(crate) const WHITE_NITS: f64 = 203.0;
/// The brightest light that is told apart. HLG is shown as on a display of this brightness.
pub(crate) const PEAK_NITS: f64 = 1000.0;
/// The exponent of an SDR display (BT.1886).
pub(crate) const SDR_GAMMA: f64 = 2.4;

/// The PQ curve, with the constants as SMPTE ST 2084 names them.
pub(crate) mod pq {
    pub const MAX_NITS: f64 = 10_000.0;
    const M1: f64 = 0.1593017578125;
    const M2: f64 = 78.84375;
    const C1: f64 = 0.8359375;
    const C2: f64 = 18.8515625;
    const C3: f64 = 18.6875;

    pub fn to_light(signal: f64) -> f64 {
        let root = signal.powf(1.0 / M2);
        let ratio = (root - C1).max(0.0) / (C2 - C3 * root);
        ratio.powf(1.0 / M1) * MAX_NITS / super::WHITE_NITS
    }

    /// The signal of this share of [`MAX_NITS`].
    pub fn to_signal(share: f64) -> f64 {
        let power = share.powf(M1);
        ((C1 + C2 * power) / (1.0 + C3 * power)).powf(M2)
    }
}

/// The HLG curve, with the constants as BT.2100 names them. *Scene light* is what the camera saw,
/// from 0 to 1.
pub(crate) mod hlg {
    const A: f64 = 0.17883277;
    const B: f64 = 0.28466892;
    const C: f64 = 0.55991073;

    pub fn to_scene_light(signal: f64) -> f64 {
        if signal <= 0.5 {
            signal * signal / 3.0
        } else {
            (((signal - C) / A).exp() + B) / 12.0
        }
    }

    pub fn to_signal(scene_light: f64) -> f64 {
        if scene_light <= 1.0 / 12.0 {
            (3.0 * scene_light).sqrt()
        } else {
            A * (12.0 * scene_light - B).ln() + C
        }
    }

    /// What takes a display's light back to the scene's. Both it and its luminance are shares of
    /// the display's peak.
    pub fn gain_to_scene(luminance: f64) -> f64 {
        luminance.max(1e-12).powf(-1.0 / 6.0)
    }
}

/// The signals of one colour of light.
pub(super) fn to_signals(light: [f64; 3], transfer: Transfer) -> [f64; 3] {
    let share_of = |nits: f64| light.map(|value| (value * WHITE_NITS / nits).clamp(0.0, 1.0));
    match transfer {
        Transfer::Sdr => share_of(WHITE_NITS).map(|share| share.powf(1.0 / SDR_GAMMA)),
        Transfer::Pq => share_of(pq::MAX_NITS).map(pq::to_signal),
        Transfer::Hlg => {
            let [red, green, blue] = share_of(PEAK_NITS);
            let gain = hlg::gain_to_scene(0.2627 * red + 0.678 * green + 0.0593 * blue);
            [red, green, blue].map(|share| hlg::to_signal((share * gain).min(1.0)))
        }
    }
}
