// A layer as the shaders see it: its frames, and how they are sampled.
//
// A frame's planes are bound as the decoder left them, as bytes, so that every pixel format can be
// read. `src/render/gpu/uniforms.rs` fills in the structures. Each of `compose.wgsl` and
// `window.wgsl` is compiled with `light.wgsl` and this file before it.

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
    // To the canvas's primaries, in linear light.
    gamut: mat3x4f,
    // One of the `TRANSFER_*` constants.
    transfer: u32,
}

struct Layer {
    // The second is used only for a difference.
    sources: array<Source, 2>,
    // From R'G'B' to the canvas's values, from 0 to 1.
    encode: mat3x4f,
    // The place of the layer's first output sample, from which `scale` and `offset` count.
    corner: vec2f,
    opacity: f32,
    // Negative unless the difference of the two sources is drawn.
    difference_gain: f32,
    // Unless this is zero, enlarged pixels are shown as squares.
    sharp: u32,
    // The rest is for `compose.wgsl`. This is where the plane begins in the canvas's buffer.
    start_word: u32,
    row_words: u32,
    // The samples to draw: left, top, right and bottom.
    area: vec4i,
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

// From one tap to the next, for a filter that reaches this far.
fn tap_stride(radius: vec2f) -> vec2i {
    // An even stride could meet only the light or only the dark lines of fine stripes.
    return vec2i(ceil(2.0 * radius / MAX_TAPS)) | vec2i(1);
}
