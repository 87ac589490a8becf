// Writes one plane of the finished picture as the bytes that the canvas holds, four an invocation.

struct Plane {
    // The channel of each byte of a pixel.
    order: vec4u,
    // In words.
    start: u32,
    stride: u32,
    rows: u32,
    // The bytes of a pixel.
    step: u32,
}

@group(0) @binding(0) var<uniform> plane: Plane;
// Premultiplied.
@group(0) @binding(1) var colors: texture_2d<f32>;
// The same texture, unless layers add their alphas.
@group(0) @binding(2) var alphas: texture_2d<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<u32>;

@compute @workgroup_size(8, 8)
fn pack(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= plane.stride || id.y >= plane.rows {
        return;
    }
    var bytes: vec4f;
    for (var n = 0u; n < 4u; n++) {
        let byte = 4u * id.x + n;
        let at = min(vec2u(byte / plane.step, id.y), textureDimensions(colors) - 1u);
        let channel = plane.order[byte % plane.step];
        if channel == 3u {
            bytes[n] = textureLoad(alphas, at, 0).a;
        } else {
            let color = textureLoad(colors, at, 0);
            bytes[n] = color[channel] / max(color.a, 1e-4);
        }
    }
    output[plane.start + id.y * plane.stride + id.x] = pack4x8unorm(bytes);
}
