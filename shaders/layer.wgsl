// Draws one layer onto one grid of the canvas, with premultiplied alpha. Follows light.wgsl.
//
// A frame's planes are bound as the decoder left them, as bytes, so one shader reads every pixel format.

struct Component {
    // In bytes: the first sample, then the steps to the next one across and down the canvas.
    start: u32,
    // Zero if the component is absent or not needed.
    mask: u32,
    step: vec2u,
    // Output sample n is centred on source sample scale * n + offset.
    scale: vec2f,
    offset: vec2f,
    last: vec2i,
    // Takes a stored value to 8-bit units.
    unit: f32,
}

struct Source {
    components: array<Component, 4>,
    // From sample values to R'G'B'.
    decode: mat3x4f,
    gamut: mat3x4f,
    transfer: u32,
}

struct Layer {
    sources: array<Source, 2>,
    // From R'G'B' to the canvas's values.
    encode: mat3x4f,
    corner: vec2f,
    opacity: f32,
    // Negative unless the difference of the two sources is drawn.
    gain: f32,
    sharp: u32,
}

@group(0) @binding(0) var<uniform> layer: Layer;
@group(1) @binding(0) var<storage, read> first: array<u32>;
@group(2) @binding(0) var<storage, read> second: array<u32>;

// Beyond this many taps an axis, the filter steps over some. Software drivers cut longer loops short.
const MOST_TAPS = 80.0;

fn word(source: u32, index: u32) -> u32 {
    if source == 0u {
        return first[index];
    }
    return second[index];
}

// The triangle filter, widened when shrinking. Edges repeat.
fn resample(source: u32, index: u32, at: vec2f) -> f32 {
    let component = layer.sources[source].components[index];
    if component.mask == 0u {
        return 0.0;
    }
    let shrink = abs(component.scale);
    let exact = component.scale * at + component.offset;
    let centre = select(exact, floor(exact + 0.5), (shrink < vec2f(1.0)) & vec2(layer.sharp != 0u));
    let radius = max(shrink, vec2f(1.0));
    let begin = vec2i(ceil(centre - radius + 1e-3));
    let end = vec2i(floor(centre + radius - 1e-3));
    // An odd stride meets both phases of fine stripes.
    let stride = vec2i(ceil(2.0 * radius / MOST_TAPS)) | vec2i(1);

    var sum = 0.0;
    var total = 0.0;
    for (var y = begin.y; y <= end.y; y += stride.y) {
        let row = component.start + u32(clamp(y, 0, component.last.y)) * component.step.y;
        let row_weight = radius.y - abs(f32(y) - centre.y);
        for (var x = begin.x; x <= end.x; x += stride.x) {
            let byte = row + u32(clamp(x, 0, component.last.x)) * component.step.x;
            let weight = row_weight * (radius.x - abs(f32(x) - centre.x));
            sum += weight * f32((word(source, byte >> 2u) >> (8u * (byte & 3u))) & component.mask);
            total += weight;
        }
    }
    return sum / total * component.unit;
}

// SDR video may come out a little past 0..1, so that it reaches a YUV canvas unchanged.
fn color(source: u32, at: vec2f) -> vec3f {
    let values = vec4f(resample(source, 0u, at), resample(source, 1u, at), resample(source, 2u, at), 1.0);
    let signal = values * layer.sources[source].decode;
    if layer.sources[source].transfer == TRANSFER_NONE {
        return signal;
    }
    return to_sdr(saturate(signal), layer.sources[source].transfer, layer.sources[source].gamut);
}

// One triangle over the whole target; the scissor cuts out the layer.
@vertex
fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    return vec4f(f32(index & 1u) * 4.0 - 1.0, f32(index >> 1u) * 4.0 - 1.0, 0.0, 1.0);
}

@fragment
fn fragment(@builtin(position) position: vec4f) -> @location(0) vec4f {
    let at = floor(position.xy) - layer.corner;
    var rgb = color(0u, at);
    if layer.gain >= 0.0 {
        rgb = saturate(abs(saturate(rgb) - saturate(color(1u, at))) * layer.gain);
    }
    var alpha = layer.opacity;
    if layer.sources[0].components[3].mask != 0u {
        alpha *= resample(0u, 3u, at);
    }
    return vec4f(saturate(vec4f(rgb, 1.0) * layer.encode) * alpha, alpha);
}
