// R'G'B' to another transfer or other primaries.
//
// `src/render/cpu/light.rs` and `shaders/cuda/batch.cu` convert light in the same way, and have to
// be kept in step with this file. A "signal" is a value as video stores it, from 0 to 1. "Light" is
// linear, with SDR white at 1.

// The picture has the canvas's light already, and is not converted.
const TRANSFER_NONE = 0u;
// The picture is SDR.
const TRANSFER_SDR = 1u;
const TRANSFER_PQ = 2u;
const TRANSFER_HLG = 3u;

// The nits that HDR video gives to what SDR shows as white (BT.2408).
const WHITE_NITS = 203.0;
// The brightest light that is told apart. HLG is shown as on a display of this brightness.
const PEAK = 1000.0 / WHITE_NITS;
// Light up to this passes unchanged.
const KNEE = 0.5;

// The exponent of an SDR display (BT.1886).
const SDR_GAMMA = 2.4;

// The constants of the PQ curve, as SMPTE ST 2084 names them.
const PQ_M1 = 0.1593017578125;
const PQ_M2 = 78.84375;
const PQ_C1 = 0.8359375;
const PQ_C2 = 18.8515625;
const PQ_C3 = 18.6875;
const PQ_MAX_NITS = 10000.0;

// The constants of the HLG curve, as BT.2100 names them.
const HLG_A = 0.17883277;
const HLG_B = 0.28466892;
const HLG_C = 0.55991073;

// The weights of red, green and blue in BT.2020 luminance.
const BT2020_LUMINANCE = vec3f(0.2627, 0.678, 0.0593);

// `pow` is undefined at zero and below, so the base is kept just above that.
fn power(base: vec3f, exponent: f32) -> vec3f {
    return pow(max(base, vec3f(1e-12)), vec3f(exponent));
}

fn pq_to_light(signal: vec3f) -> vec3f {
    let root = power(signal, 1.0 / PQ_M2);
    let ratio = (root - PQ_C1) / (PQ_C2 - PQ_C3 * root);
    return power(ratio, 1.0 / PQ_M1) * PQ_MAX_NITS / WHITE_NITS;
}

fn hlg_to_light(signal: vec3f) -> vec3f {
    // The curve has two parts, and gives the light that the camera saw.
    let dark = signal * signal / 3.0;
    let bright = (exp((signal - HLG_C) / HLG_A) + HLG_B) / 12.0;
    let scene = select(bright, dark, signal <= vec3f(0.5));

    // A display shows that with more contrast.
    let luminance = dot(scene, BT2020_LUMINANCE);
    return scene * power(vec3f(luminance), 0.2) * PEAK;
}

fn to_light(signal: vec3f, transfer: u32) -> vec3f {
    if transfer == TRANSFER_PQ {
        return pq_to_light(signal);
    }
    if transfer == TRANSFER_HLG {
        return hlg_to_light(signal);
    }
    return power(signal, SDR_GAMMA);
}

// The gain that fits everything from the knee to the peak between the knee and 1.
//
// This is Reinhard's extended curve, applied to the part of the light that is above the knee.
fn roll_off(brightest: f32) -> f32 {
    // Both are measured from the knee, with white at 1.
    let peak = (PEAK - KNEE) / (1.0 - KNEE);
    let excess = (clamp(brightest, KNEE, PEAK) - KNEE) / (1.0 - KNEE);

    let compressed = (1.0 - KNEE) * excess * (1.0 + excess / (peak * peak)) / (1.0 + excess);
    return (KNEE + compressed) / max(brightest, KNEE);
}

fn to_sdr(signal: vec3f, transfer: u32, gamut: mat3x4f) -> vec3f {
    // A colour that BT.709 cannot show comes out below zero, and is clipped.
    var light = max(vec4f(to_light(signal, transfer), 0.0) * gamut, vec3f(0.0));

    // Dim the highlights. One gain for all three keeps the hue.
    if transfer != TRANSFER_SDR {
        light *= roll_off(max(light.r, max(light.g, light.b)));
    }
    return power(min(light, vec3f(1.0)), 1.0 / SDR_GAMMA);
}

fn light_to_pq(light: vec3f) -> vec3f {
    let raised = power(saturate(light * WHITE_NITS / PQ_MAX_NITS), PQ_M1);
    return power((PQ_C1 + PQ_C2 * raised) / (1.0 + PQ_C3 * raised), PQ_M2);
}

fn light_to_hlg(light: vec3f) -> vec3f {
    // Take out the contrast that a display adds.
    let shown = saturate(light / PEAK);
    let luminance = dot(shown, BT2020_LUMINANCE);
    let scene = saturate(shown * power(vec3f(luminance), -1.0 / 6.0));

    let dark = sqrt(3.0 * scene);
    let bright = HLG_A * log(max(12.0 * scene - HLG_B, vec3f(1e-6))) + HLG_C;
    return select(bright, dark, scene <= vec3f(1.0 / 12.0));
}

// Light keeps its brightness, so SDR white becomes the reference white.
fn to_hdr(signal: vec3f, transfer: u32, gamut: mat3x4f, canvas_transfer: u32) -> vec3f {
    let light = vec4f(to_light(signal, transfer), 0.0) * gamut;
    if canvas_transfer == TRANSFER_PQ {
        return light_to_pq(light);
    }
    return light_to_hlg(light);
}
