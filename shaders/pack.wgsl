// Writes one plane of the finished picture as the bytes that the canvas holds.
//
// A shader cannot write single bytes, so each invocation writes a word of four, and rows are padded
// to whole words. `src/render/gpu/surface.rs` sets it up.

struct Plane {
    // The channel of each byte of a pixel.
    byte_order: vec4u,
    // Where the plane begins in the output.
    start_word: u32,
    row_words: u32,
    rows: u32,
    pixel_bytes: u32,
}

@group(0) @binding(0) var<uniform> plane: Plane;
// Premultiplied by their own alpha.
@group(0) @binding(1) var colors: texture_2d<f32>;
// The same texture, unless layers add their alphas.
@group(0) @binding(2) var alphas: texture_2d<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<u32>;

const WORD_BYTES = 4u;

// The index of alpha among the channels.
const ALPHA = 3u;

// Keeps a transparent pixel from dividing by zero.
const MIN_ALPHA = 1e-4;

// One channel of a pixel, with straight alpha.
fn load_channel(pixel: vec2u, channel: u32) -> f32 {
    if channel == ALPHA {
        return textureLoad(alphas, pixel, 0).a;
    }
    let color = textureLoad(colors, pixel, 0);
    return color[channel] / max(color.a, MIN_ALPHA);
}

@compute @workgroup_size(8, 8)
fn pack(@builtin(global_invocation_id) id: vec3u) {
    // The last workgroups reach past the plane.
    let word = id.x;
    let row = id.y;
    if word >= plane.row_words || row >= plane.rows {
        return;
    }

    var values: vec4f;
    for (var index = 0u; index < WORD_BYTES; index++) {
        let byte = WORD_BYTES * word + index;
        // A row's padding repeats its last pixel.
        let pixel = min(vec2u(byte / plane.pixel_bytes, row), textureDimensions(colors) - 1u);
        values[index] = load_channel(pixel, plane.byte_order[byte % plane.pixel_bytes]);
    }
    output[plane.start_word + row * plane.row_words + word] = pack4x8unorm(values);
}
