// Draws one layer onto a texture, with premultiplied alpha.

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
    let stride = tap_stride(radius);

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
