// Draws one layer straight into one plane of the canvas's own bytes.
//
// An invocation makes a *group*: four samples side by side. That is a whole number of words in
// every plane, and a shader cannot write less than a word. Here a `vec4f` nearly always holds one
// value for each sample of the group.
//
// The `override`s are fixed when a pipeline is compiled, so each pipeline holds only the code that
// its layers need. `src/render/gpu/variant.rs` chooses them.

// The bytes of one of the plane's pixels: 1, 2, 4 or 8.
override PIXEL_BYTES: u32;
// The channel of each of a pixel's samples, in two bits each, from the lowest.
override SAMPLE_ORDER: u32;
// The bits of a sample's value, from 8 to 16, and the unused bits below them.
override VALUE_BITS: u32;
override VALUE_SHIFT: u32;
// The `SAMPLE_*` of each component, in two bits each: the first source's four, then the second's.
override SAMPLERS: u32;
override FIRST_TRANSFER: u32;
override SECOND_TRANSFER: u32;
override CANVAS_TRANSFER: u32;
override IS_DIFFERENCE: bool;
// Whether the plane's channels are just the frame's components, so that no matrix is needed.
override KEEPS_VALUES: bool;
// One of the `BLEND_*` constants.
override BLEND: u32;
// Whether the area begins or ends inside a group, whose other samples must then be kept.
override SPLITS_GROUPS: bool;

override STORED_BITS: u32 = 8u * ((VALUE_BITS + 7u) / 8u);
override PIXEL_SAMPLES: u32 = 8u * PIXEL_BYTES / STORED_BITS;
// The value of full alpha.
override MAX_VALUE: u32 = (1u << VALUE_BITS) - 1u;
// The value of a colour of 1, which is an 8-bit 255. With more bits, a colour can be a little more.
override COLOR_ONE: f32 = f32(255u << (VALUE_BITS - 8u));

const SAMPLE_NOTHING = 0u;
const SAMPLE_BY_COPYING = 1u;
const SAMPLE_BY_WORDS = 2u;
const SAMPLE_ONE_BY_ONE = 3u;

const BLEND_REPLACE = 0u;
const BLEND_OVER = 1u;
const BLEND_ADD_ALPHA = 2u;

const GROUP_SAMPLES = 4;
const PLACES_IN_GROUP = vec4i(0, 1, 2, 3);
const BYTE_SHIFTS = vec4u(0, 8, 16, 24);

@group(3) @binding(0) var<storage, read_write> canvas: array<u32>;

// Where a group's triangle filters lie in one component, in its samples.
struct Filters {
    centres_x: vec4f,
    centre_y: f32,
    radius: vec2f,
}

fn filters_of(component: Component, output: vec2f) -> Filters {
    let shrink = abs(component.scale);
    var filters = Filters(
        component.scale.x * (output.x + vec4f(PLACES_IN_GROUP)) + component.offset.x,
        component.scale.y * output.y + component.offset.y,
        // The triangle widens when shrinking, so that every source sample counts.
        max(shrink, vec2f(1.0)),
    );

    // A triangle that is centred on a sample takes only that one, which makes enlarging sharp.
    let takes_nearest = (shrink < vec2f(1.0)) & vec2(layer.sharp != 0u);
    filters.centres_x = select(filters.centres_x, floor(filters.centres_x + 0.5), takes_nearest.x);
    filters.centre_y = select(filters.centre_y, floor(filters.centre_y + 0.5), takes_nearest.y);
    return filters;
}

// The byte at which a row of a component begins. Clamping repeats the picture's edges.
fn row_start(component: Component, y: i32) -> u32 {
    return component.start + u32(clamp(y, 0, component.last.y)) * component.step.y;
}

// The bytes from the start of a row to four samples in it.
fn column_offsets(component: Component, x: vec4i) -> vec4u {
    return vec4u(clamp(x, vec4i(0), vec4i(component.last.x))) * component.step.x;
}

// For samples of one byte that lie side by side, and are drawn at their own size.
fn sample_by_copying(source: u32, component: Component, output: vec2f) -> vec4f {
    let place = vec2i(round(output + component.offset));
    // A group can begin before the picture does, so this can be negative.
    let byte = i32(row_start(component, place.y)) + place.x;
    let low_word = load_word(source, u32(max(byte >> 2u, 0)));
    let high_word = load_word(source, u32(byte + 3) >> 2u);

    // The second shift is in two steps, since it may have to be by all 32 bits.
    let shift = 8u * u32(byte & 3);
    let bytes = (low_word >> shift) | (high_word << (31u - shift) << 1u);
    return vec4f((vec4u(bytes) >> BYTE_SHIFTS) & vec4u(0xffu));
}

// For rows that begin on a word and run across the canvas.
//
// Loads are what costs, and neighbouring samples share most of their taps. So each word under the
// group is loaded once for each row. Its columns are summed downwards, and only then shared out.
fn sample_by_words(source: u32, component: Component, output: vec2f) -> vec4f {
    let filters = filters_of(component, output);
    let centres = filters.centres_x;
    let reach = filters.radius - EDGE_TOLERANCE;
    // In a mirrored picture the group's first sample is on the right.
    let first_x = i32(ceil(min(centres[0], centres[3]) - reach.x));
    let last_x = i32(floor(max(centres[0], centres[3]) + reach.x));
    let first_y = i32(ceil(filters.centre_y - reach.y));
    let last_y = i32(floor(filters.centre_y + reach.y));

    // A step of 1, 2 or 4 bytes gives 4, 2 or 1.
    let samples_a_word = 4 >> (component.step.x >> 1u);
    let is_in_word = PLACES_IN_GROUP < vec4i(samples_a_word);
    let first_word_x = first_x & -samples_a_word;

    var sums = vec4f(0.0);
    var total_weights = vec4f(0.0);
    var total_row_weight = 0.0;
    for (var word_x = first_word_x; word_x <= last_x; word_x += samples_a_word) {
        let columns = word_x + PLACES_IN_GROUP;
        let offsets = column_offsets(component, columns);
        let shifts = 8u * ((component.start + offsets) & vec4u(3u));

        var column_sums = vec4f(0.0);
        total_row_weight = 0.0;
        for (var y = first_y; y <= last_y; y++) {
            let word = load_word(source, (row_start(component, y) + offsets[0]) >> 2u);
            let row_weight = filters.radius.y - abs(f32(y) - filters.centre_y);
            let samples = (vec4u(word) >> shifts) & vec4u(component.mask);
            column_sums += row_weight * vec4f(vec4i(samples));
            total_row_weight += row_weight;
        }

        // Each of the word's columns has a weight for each of the group's samples.
        let radii = select(vec4f(0.0), vec4f(filters.radius.x), is_in_word);
        let x = vec4f(columns);
        let weights = mat4x4f(
            max(radii[0] - abs(x[0] - centres), vec4f(0.0)),
            max(radii[1] - abs(x[1] - centres), vec4f(0.0)),
            max(radii[2] - abs(x[2] - centres), vec4f(0.0)),
            max(radii[3] - abs(x[3] - centres), vec4f(0.0)),
        );
        sums += weights * column_sums;
        total_weights += weights * vec4f(1.0);
    }
    return sums / (total_weights * total_row_weight);
}

// For any component at all, such as that of a picture on its side.
fn sample_one_by_one(source: u32, component: Component, output: vec2f) -> vec4f {
    let filters = filters_of(component, output);
    let reach = filters.radius - EDGE_TOLERANCE;
    let first_x = vec4i(ceil(filters.centres_x - reach.x));
    let first_y = i32(ceil(filters.centre_y - reach.y));
    let last_y = i32(floor(filters.centre_y + reach.y));
    // The four take their taps in step, so each gets as many as any can need.
    let taps_across = i32(ceil(2.0 * reach.x));
    let stride = tap_stride(filters.radius);

    var sums = vec4f(0.0);
    var total_weights = vec4f(0.0);
    for (var y = first_y; y <= last_y; y += stride.y) {
        let row = row_start(component, y);
        let row_weight = filters.radius.y - abs(f32(y) - filters.centre_y);
        for (var tap = 0; tap < taps_across; tap += stride.x) {
            let x = first_x + tap;
            let bytes = row + column_offsets(component, x);
            let samples = vec4f(
                load_sample(source, bytes[0], component.mask),
                load_sample(source, bytes[1], component.mask),
                load_sample(source, bytes[2], component.mask),
                load_sample(source, bytes[3], component.mask),
            );
            let distances = abs(vec4f(x) - filters.centres_x);
            let weights = row_weight * max(filters.radius.x - distances, vec4f(0.0));
            sums += weights * samples;
            total_weights += weights;
        }
    }
    return sums / total_weights;
}

fn sampler_of(source: u32, index: u32) -> u32 {
    return (SAMPLERS >> (8u * source + 2u * index)) & 3u;
}

// One component of the group whose first sample is at `output`.
fn sample_component(source: u32, index: u32, output: vec2f) -> vec4f {
    let how = sampler_of(source, index);
    if how == SAMPLE_NOTHING {
        return vec4f(0.0);
    }
    let component = layer.sources[source].components[index];
    if how == SAMPLE_BY_COPYING {
        return sample_by_copying(source, component, output) * component.unit;
    }
    if how == SAMPLE_BY_WORDS {
        return sample_by_words(source, component, output) * component.unit;
    }
    return sample_one_by_one(source, component, output) * component.unit;
}

// Applies one of the layer's matrices to a group, which has a column for each of three values.
fn transform(group: mat3x4f, matrix: mat3x4f) -> mat3x4f {
    return mat3x4f(
        group * matrix[0].xyz + matrix[0].w,
        group * matrix[1].xyz + matrix[1].w,
        group * matrix[2].xyz + matrix[2].w,
    );
}

// A source's three components, in 8-bit units.
fn source_values(source: u32, output: vec2f) -> mat3x4f {
    return mat3x4f(
        sample_component(source, 0u, output),
        sample_component(source, 1u, output),
        sample_component(source, 2u, output),
    );
}

fn to_canvas_light(signal: vec3f, transfer: u32, gamut: mat3x4f) -> vec3f {
    if CANVAS_TRANSFER == TRANSFER_SDR {
        return to_sdr(signal, transfer, gamut);
    }
    return to_hdr(signal, transfer, gamut, CANVAS_TRANSFER);
}

// A source's colours, as R'G'B' with the canvas's transfer and primaries.
fn source_colors(source: u32, transfer: u32, output: vec2f) -> mat3x4f {
    let signals = transform(source_values(source, output), layer.sources[source].decode);

    // SDR video may lie a little outside 0..1. That is kept, so it reaches a YUV canvas unchanged.
    if transfer == TRANSFER_NONE {
        return signals;
    }
    let pixels = transpose(signals);
    let gamut = layer.sources[source].gamut;
    return transpose(mat4x3f(
        to_canvas_light(saturate(pixels[0]), transfer, gamut),
        to_canvas_light(saturate(pixels[1]), transfer, gamut),
        to_canvas_light(saturate(pixels[2]), transfer, gamut),
        to_canvas_light(saturate(pixels[3]), transfer, gamut),
    ));
}

fn difference(first: vec4f, second: vec4f) -> vec4f {
    return saturate(abs(saturate(first) - saturate(second)) * layer.difference_gain);
}

// The layer's colours in the canvas's values, from about 0 to 1.
fn layer_values(output: vec2f) -> mat3x4f {
    if KEEPS_VALUES {
        return source_values(FIRST, output) * (1.0 / 255.0);
    }
    var rgb = source_colors(FIRST, FIRST_TRANSFER, output);
    if IS_DIFFERENCE {
        let other = source_colors(SECOND, SECOND_TRANSFER, output);
        rgb = mat3x4f(
            difference(rgb[0], other[0]),
            difference(rgb[1], other[1]),
            difference(rgb[2], other[2]),
        );
    }
    return transform(rgb, layer.encode);
}

// The layer's group, with a column for each channel and alpha last.
fn layer_channels(output: vec2f) -> mat4x4f {
    var alpha = vec4f(layer.opacity);
    if sampler_of(FIRST, ALPHA) != SAMPLE_NOTHING {
        alpha *= sample_component(FIRST, ALPHA, output);
    }
    let values = layer_values(output);
    let lowest = vec4f(0.0);
    let highest = vec4f(f32(MAX_VALUE) / COLOR_ONE);
    return mat4x4f(
        clamp(values[0], lowest, highest),
        clamp(values[1], lowest, highest),
        clamp(values[2], lowest, highest),
        saturate(alpha),
    );
}

// The four pixels of a group, each in a number of its own. Only one of eight bytes has a high word.
struct Pixels {
    low: vec4u,
    high: vec4u,
}

fn channel_of(sample: u32) -> u32 {
    return (SAMPLE_ORDER >> (2u * sample)) & 3u;
}

// The value that stands for 1 in one of a pixel's samples.
fn value_of_one(sample: u32) -> f32 {
    return select(COLOR_ONE, f32(MAX_VALUE), channel_of(sample) == ALPHA);
}

// The bit of its word at which a sample's value begins.
fn first_bit(sample: u32) -> vec4u {
    return vec4u((STORED_BITS * sample) % 32u + VALUE_SHIFT);
}

// One sample of each pixel, from about 0 to 1.
fn stored_sample(pixels: Pixels, sample: u32) -> vec4f {
    let words = select(pixels.low, pixels.high, STORED_BITS * sample >= 32u);
    let values = (words >> first_bit(sample)) & vec4u(MAX_VALUE);
    return vec4f(vec4i(values)) / value_of_one(sample);
}

// The alphas of the canvas's pixels. Only pixels of four samples have one.
fn stored_alphas(pixels: Pixels) -> vec4f {
    if PIXEL_SAMPLES < 4u {
        return vec4f(1.0);
    }
    // Alpha is the one sample whose two bits are both set.
    let alpha_bit = firstTrailingBit(SAMPLE_ORDER & (SAMPLE_ORDER >> 1u) & 0x55u);
    return stored_sample(pixels, alpha_bit / 2u);
}

// One sample of each pixel once the layer has been blended over `under`, shifted into its place.
fn blended_sample(channels: mat4x4f, under: Pixels, sample: u32) -> vec4u {
    if sample >= PIXEL_SAMPLES {
        return vec4u(0u);
    }
    let channel = channel_of(sample);
    var values = channels[channel];

    if BLEND != BLEND_REPLACE {
        let alpha = channels[ALPHA];
        let under_alpha = stored_alphas(under);
        let combined = alpha + under_alpha * (1.0 - alpha);
        if channel != ALPHA {
            // Alpha is straight. Where both are transparent, this must not divide by zero.
            let share = alpha / max(combined, vec4f(1e-6));
            values = mix(stored_sample(under, sample), values, share);
        } else if BLEND == BLEND_ADD_ALPHA {
            values = min(alpha + under_alpha, vec4f(1.0));
        } else {
            values = combined;
        }
    }
    return vec4u(vec4i(values * value_of_one(sample) + 0.5)) << first_bit(sample);
}

fn blended_pixels(channels: mat4x4f, under: Pixels) -> Pixels {
    let front = blended_sample(channels, under, 0u) | blended_sample(channels, under, 1u);
    let back = blended_sample(channels, under, 2u) | blended_sample(channels, under, 3u);
    if PIXEL_BYTES == 8u {
        return Pixels(front, back);
    }
    return Pixels(front | back, vec4u(0u));
}

// The words of the canvas that begin at `word` and are `step` apart.
fn load_words(word: u32, step: u32) -> vec4u {
    let words = word + step * vec4u(PLACES_IN_GROUP);
    return vec4u(canvas[words[0]], canvas[words[1]], canvas[words[2]], canvas[words[3]]);
}

fn store_words(word: u32, step: u32, values: vec4u) {
    canvas[word] = values[0];
    canvas[word + step] = values[1];
    canvas[word + 2u * step] = values[2];
    canvas[word + 3u * step] = values[3];
}

// The four pixels that begin at a word of the canvas.
fn load_pixels(word: u32) -> Pixels {
    var pixels = Pixels();
    if PIXEL_BYTES == 1u {
        pixels.low = (vec4u(canvas[word]) >> BYTE_SHIFTS) & vec4u(0xffu);
    } else if PIXEL_BYTES == 2u {
        let pairs = vec2u(canvas[word], canvas[word + 1u]);
        pixels.low = (pairs.xxyy >> vec4u(0u, 16u, 0u, 16u)) & vec4u(0xffffu);
    } else if PIXEL_BYTES == 4u {
        pixels.low = load_words(word, 1u);
    } else {
        pixels = Pixels(load_words(word, 2u), load_words(word + 1u, 2u));
    }
    return pixels;
}

fn store_pixels(word: u32, pixels: Pixels) {
    let low = pixels.low;
    if PIXEL_BYTES == 1u {
        let bytes = low << BYTE_SHIFTS;
        canvas[word] = bytes[0] | bytes[1] | bytes[2] | bytes[3];
    } else if PIXEL_BYTES == 2u {
        canvas[word] = low[0] | (low[1] << 16u);
        canvas[word + 1u] = low[2] | (low[3] << 16u);
    } else if PIXEL_BYTES == 4u {
        store_words(word, 1u, low);
    } else {
        store_words(word, 2u, low);
        store_words(word + 1u, 2u, pixels.high);
    }
}

// `WORKGROUP` in `src/render/gpu/compose.rs` has the same size.
@compute @workgroup_size(32, 4)
fn compose(@builtin(global_invocation_id) id: vec3u) {
    let area = layer.area;
    let group = area.x / GROUP_SAMPLES + i32(id.x);
    let x = group * GROUP_SAMPLES;
    let y = area.y + i32(id.y);
    // The last workgroups reach past the area.
    if x >= area.z || y >= area.w {
        return;
    }

    let word = layer.start_word + u32(y) * layer.row_words + u32(group) * PIXEL_BYTES;
    var under = Pixels();
    if SPLITS_GROUPS || BLEND != BLEND_REPLACE {
        under = load_pixels(word);
    }

    let channels = layer_channels(vec2f(vec2i(x, y)) - layer.corner);
    var pixels = blended_pixels(channels, under);
    if SPLITS_GROUPS {
        let columns = x + PLACES_IN_GROUP;
        let is_inside = (columns >= vec4i(area.x)) & (columns < vec4i(area.z));
        pixels.low = select(under.low, pixels.low, is_inside);
        pixels.high = select(under.high, pixels.high, is_inside);
    }
    store_pixels(word, pixels);
}
