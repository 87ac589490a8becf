// HDR and wide-gamut R'G'B' to SDR BT.709. `src/render/cpu/light.rs` is this file's twin.

const TRANSFER_NONE = 0u;
const TRANSFER_SDR = 1u;
const TRANSFER_PQ = 2u;
const TRANSFER_HLG = 3u;

// The nits that HDR video gives to what SDR shows as white.
const WHITE = 203.0;
// The brightest light told apart, with white at 1.
const PEAK = 1000.0 / WHITE;
// Light up to this passes unchanged.
const KNEE = 0.5;

// pow() is undefined at zero.
fn power(base: vec3f, exponent: f32) -> vec3f {
    return pow(max(base, vec3f(1e-12)), vec3f(exponent));
}

fn linear_light(signal: vec3f, transfer: u32) -> vec3f {
    if transfer == TRANSFER_PQ {
        let root = power(signal, 1.0 / 78.84375);
        return power((root - 0.8359375) / (18.8515625 - 18.6875 * root), 1.0 / 0.1593017578125) * 10000.0 / WHITE;
    }
    if transfer == TRANSFER_HLG {
        let bright = (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12.0;
        let scene = select(bright, signal * signal / 3.0, signal <= vec3f(0.5));
        return scene * power(vec3f(dot(scene, vec3f(0.2627, 0.678, 0.0593))), 0.2) * PEAK;
    }
    return power(signal, 2.4);
}

// The gain that fits everything from the knee to the peak between the knee and 1.
fn roll_off(brightest: f32) -> f32 {
    let top = (PEAK - KNEE) / (1.0 - KNEE);
    let over = (clamp(brightest, KNEE, PEAK) - KNEE) / (1.0 - KNEE);
    return (KNEE + (1.0 - KNEE) * over * (1.0 + over / (top * top)) / (1.0 + over)) / max(brightest, KNEE);
}

fn to_sdr(signal: vec3f, transfer: u32, gamut: mat3x4f) -> vec3f {
    var light = max(vec4f(linear_light(signal, transfer), 0.0) * gamut, vec3f(0.0));
    if transfer != TRANSFER_SDR {
        light *= roll_off(max(light.r, max(light.g, light.b)));
    }
    return power(min(light, vec3f(1.0)), 1.0 / 2.4);
}
