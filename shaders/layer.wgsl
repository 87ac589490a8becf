// Draws one layer onto one grid of the canvas, with premultiplied alpha.
//
// A frame's planes are bound as the decoder left them, as bytes, so one shader reads every pixel
// format. `light.wgsl` is put before this file, and `src/render/gpu/uniforms.rs` fills in its
// structures.

// Where one of Y, U, V or R, G, B, or alpha, lies in a frame, and how it is resampled.
struct Component {
    // The byte at which the first sample begins.
    start: u32,
    // The bits of a sample. Zero if the component is absent or not needed.
    mask: u32,
    // The bytes to the next sample along the canvas's x, and along its y.
    step: vec2u,
    // Output sample n is centred on source sample scale * n + offset.
    scale: vec2f,
    offset: vec2f,
    // The index of the last source sample along each axis.
    last: vec2i,
    // Takes a stored colour to 8-bit units, or a stored alpha to 0..1.
    unit: f32,
}

// One frame. A matrix has a column for each output: three weights, then a constant.
struct Source {
    components: array<Component, 4>,
    // From sample values to R'G'B'.
    decode: mat3x4f,
    // To BT.709 primaries, in linear light.
    gamut: mat3x4f,
    // One of the `TRANSFER_*` constants.
    transfer: u32,
}

struct Layer {
    // The second is used only for a difference.
    sources: array<Source, 2>,
    // From R'G'B' to the canvas's values, from 0 to 1.
    encode: mat3x4f,
    // The first output sample's place in the texture.
    corner: vec2f,
    opacity: f32,
    // Negative unless the difference of the two sources is drawn.
    difference_gain: f32,
    // Unless this is zero, enlarged pixels are shown as squares.
    sharp: u32,
}

@group(0) @binding(0) var<uniform> layer: Layer;
@group(1) @binding(0) var<storage, read> first_frame: array<u32>;
@group(2) @binding(0) var<storage, read> second_frame: array<u32>;

// Indices into `Layer.sources`.
const FIRST = 0u;
const SECOND = 1u;

// The index of alpha in `Source.components`.
const ALPHA = 3u;

// Beyond this many taps along an axis, the filter steps over some, since software drivers cut
// longer loops short.
const MAX_TAPS = 80.0;

// A tap that is this near to the filter's edge would have no weight, and is left out.
const EDGE_TOLERANCE = 1e-3;

fn load_word(source: u32, index: u32) -> u32 {
    if source == FIRST {
        return first_frame[index];
    }
    return second_frame[index];
}

// The sample that begins at a byte. It is aligned to its size, so it lies within one word.
fn load_sample(source: u32, byte: u32, mask: u32) -> f32 {
    let word = load_word(source, byte >> 2u);
    let shift = 8u * (byte & 3u);
    return f32((word >> shift) & mask);
}

// One component of an output sample: the source samples around it, which are its "taps", weighted
// by a triangle.
fn resample(source: u32, index: u32, output: vec2f) -> f32 {
    let component = layer.sources[source].components[index];
    if component.mask == 0u {
        return 0.0;
    }

    // A triangle that is centred on a sample takes only that one, which makes enlarging sharp.
    let shrink = abs(component.scale);
    let exact_centre = component.scale * output + component.offset;
    let takes_nearest = (shrink < vec2f(1.0)) & vec2(layer.sharp != 0u);
    let centre = select(exact_centre, floor(exact_centre + 0.5), takes_nearest);

    // The triangle widens when shrinking, so that every source sample counts.
    let radius = max(shrink, vec2f(1.0));
    let first_tap = vec2i(ceil(centre - radius + EDGE_TOLERANCE));
    let last_tap = vec2i(floor(centre + radius - EDGE_TOLERANCE));
    // An even stride could meet only the light or only the dark lines of fine stripes.
    let stride = vec2i(ceil(2.0 * radius / MAX_TAPS)) | vec2i(1);

    // Clamping the taps repeats the picture's edges.
    var sum = 0.0;
    var total_weight = 0.0;
    for (var y = first_tap.y; y <= last_tap.y; y += stride.y) {
        let row_start = component.start + u32(clamp(y, 0, component.last.y)) * component.step.y;
        let row_weight = radius.y - abs(f32(y) - centre.y);
        for (var x = first_tap.x; x <= last_tap.x; x += stride.x) {
            let byte = row_start + u32(clamp(x, 0, component.last.x)) * component.step.x;
            let weight = row_weight * (radius.x - abs(f32(x) - centre.x));
            sum += weight * load_sample(source, byte, component.mask);
            total_weight += weight;
        }
    }
    return sum / total_weight * component.unit;
}

// A source's colour at an output sample, as SDR BT.709 R'G'B'.
fn color(source: u32, output: vec2f) -> vec3f {
    let values = vec3f(
        resample(source, 0u, output),
        resample(source, 1u, output),
        resample(source, 2u, output),
    );
    let signal = vec4f(values, 1.0) * layer.sources[source].decode;

    // SDR video may lie a little outside 0..1. That is kept, so it reaches a YUV canvas unchanged.
    let transfer = layer.sources[source].transfer;
    if transfer == TRANSFER_NONE {
        return signal;
    }
    return to_sdr(saturate(signal), transfer, layer.sources[source].gamut);
}

// One triangle over the whole texture, with its corners at (-1, -1), (3, -1) and (-1, 3). The
// scissor cuts the layer out of it.
@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    let x = f32(index & 1u) * 4.0 - 1.0;
    let y = f32(index >> 1u) * 4.0 - 1.0;
    return vec4f(x, y, 0.0, 1.0);
}

@fragment
fn fragment(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let output = floor(position.xy) - layer.corner;

    var rgb = color(FIRST, output);
    if layer.difference_gain >= 0.0 {
        let difference = abs(saturate(rgb) - saturate(color(SECOND, output)));
        rgb = saturate(difference * layer.difference_gain);
    }

    var alpha = layer.opacity;
    if layer.sources[FIRST].components[ALPHA].mask != 0u {
        alpha *= resample(FIRST, ALPHA, output);
    }

    let values = saturate(vec4f(rgb, 1.0) * layer.encode);
    return vec4f(values * alpha, alpha);
}
