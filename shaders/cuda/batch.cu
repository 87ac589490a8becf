// Frames to one batch: orientation, resizing, colour, padding and normalising in one pass.
//
// A thread makes one pixel of one camera, so a warp writes one unbroken run of a row. A frame's
// planes are read as the decoder left them.
//
// `src/cuda/parameters.rs` has these structures field for field. `make ptx` compiles this file.

// How to sample one component, such as Y or red. Each pair is for across and down the batch, so a
// turned frame needs no code of its own.
struct Component {
    // The first sample; null if the format has no such component.
    const unsigned char* start;
    // In bytes, to the next sample.
    unsigned step[2];
    // Output pixel n is centred on source sample scale * n + offset.
    float scale[2];
    float offset[2];
    // How far the filter reaches, in source samples.
    float radius[2];
    // The number of the last source sample.
    int last[2];
};

// How a signal stands for light. NONE is for pictures whose light needs no converting.
enum Transfer : unsigned { TRANSFER_NONE, TRANSFER_SDR, TRANSFER_PQ, TRANSFER_HLG };

struct Camera {
    Component components[3];
    // For a depth picture, output pixel n is the stored one at first + step * n, which
    // `src/render/nearest.rs` works out. Any other picture has steps of 0.
    long long nearest_first[2], nearest_step[2];
    // From stored values to R'G'B'. The fourth number of each row is added. In a batch of depth,
    // the very first number alone is used, to drop the unused bits below a value.
    float decode[3][4];
    // From the frame's primaries to those of BT.709, in linear light.
    float gamut[3][4];
    // The picture's part of the batch, which is empty if the camera is missing.
    int left, top, right, bottom;
    // The bits of a stored sample that count. All 32 do where it is a float.
    unsigned mask;
    Transfer transfer;
};

// These two are numbered as `src/cuda/parameters.rs` numbers them.
enum NumberType : unsigned { NUMBER_F32, NUMBER_F16, NUMBER_U8, NUMBER_I8, NUMBER_U16 };
enum Channels : unsigned { CHANNELS_RGB, CHANNELS_BGR, CHANNELS_GRAY, CHANNELS_DEPTH };

struct Target {
    void* numbers;
    int width, height;
    // In numbers, to the next pixel and to the next channel.
    unsigned pixel_step, channel_step;
    NumberType type;
    Channels channels;
    // The normalising of red, green and blue.
    float gain[3], offset[3];
};

static_assert(sizeof(Camera) == 296 && sizeof(Target) == 56, "the host's structures differ");

// The triangle filter, at the output pixel (x, y). Past the frame's edges, its last samples repeat.
template <typename Sample>
static __device__ float resample(const Component from, unsigned mask, float x, float y) {
    const float centre_x = from.scale[0] * x + from.offset[0];
    const float centre_y = from.scale[1] * y + from.offset[1];
    const int first_column = (int)ceilf(centre_x - from.radius[0]);
    const int last_column = (int)floorf(centre_x + from.radius[0]);
    const int first_row = (int)ceilf(centre_y - from.radius[1]);
    const int last_row = (int)floorf(centre_y + from.radius[1]);

    float sum = 0.0f, total_weight = 0.0f;
    for (int row = first_row; row <= last_row; row++) {
        const unsigned long long stored_row = min(max(row, 0), from.last[1]);
        const unsigned char* line = from.start + stored_row * from.step[1];

        float line_sum = 0.0f, line_weight = 0.0f;
        for (int column = first_column; column <= last_column; column++) {
            const unsigned long long stored_column = min(max(column, 0), from.last[0]);
            const Sample* sample = (const Sample*)(line + stored_column * from.step[0]);
            const float weight = from.radius[0] - fabsf((float)column - centre_x);
            line_sum += weight * (float)(__ldg(sample) & mask);
            line_weight += weight;
        }

        const float weight = from.radius[1] - fabsf((float)row - centre_y);
        sum += weight * line_sum;
        total_weight += weight * line_weight;
    }
    return sum / total_weight;
}

// The bits of a nearest neighbour's position that are a fraction of a pixel.
constexpr int FRACTION_BITS = 32;

// The one sample of a depth picture that stands for the output pixel (x, y).
static __device__ float nearest(const Camera& camera, int x, int y) {
    const Component& from = camera.components[0];
    const auto column = (camera.nearest_first[0] + camera.nearest_step[0] * x) >> FRACTION_BITS;
    const auto row = (camera.nearest_first[1] + camera.nearest_step[1] * y) >> FRACTION_BITS;
    const unsigned char* sample = from.start + row * from.step[1] + column * from.step[0];
    if (camera.mask > 0xffff) return __ldg((const float*)sample);
    if (camera.mask <= 0xff) return (float)__ldg(sample);
    return (float)(__ldg((const unsigned short*)sample) & camera.mask);
}

// One row of a matrix of Camera's, applied to three values.
static __device__ float weigh(const float* row, const float* values) {
    return row[0] * values[0] + row[1] * values[1] + row[2] * values[2] + row[3];
}

// Cheaper than powf. A base below zero counts as zero.
static __device__ float power(float base, float exponent) {
    return exp2f(exponent * log2f(fmaxf(base, 1e-12f)));
}

// The curves and constants from here to `to_sdr` are those of `src/render/cpu/light.rs`. Light is
// measured in SDR whites.
constexpr float WHITE_NITS = 203.0f;
// The brightest light that is told apart.
constexpr float PEAK = 1000.0f / WHITE_NITS;
// Light up to this passes unchanged.
constexpr float KNEE = 0.5f;
constexpr float SDR_GAMMA = 2.4f;

static __device__ float to_light(float signal, Transfer transfer) {
    if (transfer == TRANSFER_PQ) {
        const float root = power(signal, 1.0f / 78.84375f);
        const float ratio = (root - 0.8359375f) / (18.8515625f - 18.6875f * root);
        return power(ratio, 1.0f / 0.1593017578125f) * (10000.0f / WHITE_NITS);
    }
    if (transfer == TRANSFER_HLG) {
        const float bright = (expf((signal - 0.55991073f) / 0.17883277f) + 0.28466892f) / 12.0f;
        return signal <= 0.5f ? signal * signal / 3.0f : bright;
    }
    return power(signal, SDR_GAMMA);
}

// The gain that brings light from KNEE to PEAK down into KNEE to 1. It is one gain for all three
// channels, which keeps the hue.
static __device__ float highlight_gain(const float* rgb) {
    const float brightest = fmaxf(fmaxf(rgb[0], rgb[1]), fmaxf(rgb[2], KNEE));
    const float top = (PEAK - KNEE) / (1.0f - KNEE);
    const float over = (fminf(brightest, PEAK) - KNEE) / (1.0f - KNEE);
    return (KNEE + (1.0f - KNEE) * over * (1.0f + over / (top * top)) / (1.0f + over)) / brightest;
}

// HDR and wide-gamut R'G'B' to SDR BT.709.
static __device__ void to_sdr(float* rgb, const Camera& camera) {
    float light[3];
    for (int n = 0; n < 3; n++) light[n] = to_light(rgb[n], camera.transfer);

    // HLG stands for the light of the scene, which a display brightens by its luminance.
    const float luminance = 0.2627f * light[0] + 0.678f * light[1] + 0.0593f * light[2];
    const float display = camera.transfer == TRANSFER_HLG ? power(luminance, 0.2f) * PEAK : 1.0f;
    for (int n = 0; n < 3; n++) rgb[n] = fmaxf(weigh(camera.gamut[n], light) * display, 0.0f);

    const float gain = camera.transfer == TRANSFER_SDR ? 1.0f : highlight_gain(rgb);
    for (int n = 0; n < 3; n++) rgb[n] = power(fminf(rgb[n] * gain, 1.0f), 1.0f / SDR_GAMMA);
}

#ifdef __CUDA_ARCH__
// This spares the toolkit's headers.
static __device__ unsigned short half_bits(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
#endif

// The SDR R'G'B' of the picture's pixel (x, y), from 0 to 1.
static __device__ void read_pixel(const Camera& camera, int x, int y, float* rgb) {
    float stored[3] = {0.0f, 0.0f, 0.0f};
    const bool is_depth = camera.nearest_step[0] != 0;
    if (is_depth) stored[0] = nearest(camera, x, y);
#pragma unroll
    for (int n = 0; n < 3; n++) {
        const Component& component = camera.components[n];
        if (is_depth || !component.start) continue;
        stored[n] = camera.mask > 0xff ? resample<unsigned short>(component, camera.mask, x, y)
                                       : resample<unsigned char>(component, 0xff, x, y);
    }
    for (int n = 0; n < 3; n++) rgb[n] = fminf(fmaxf(weigh(camera.decode[n], stored), 0.0f), 1.0f);
    if (camera.transfer != TRANSFER_NONE) to_sdr(rgb, camera);
}

// The nearest integer in a range. NaN gives the lowest.
static __device__ float round_within(float value, float lowest, float highest) {
    return rintf(fminf(fmaxf(value, lowest), highest));
}

static __device__ void write_number(const Target& target, unsigned long long place, float value) {
    if (target.type == NUMBER_F32) {
        ((float*)target.numbers)[place] = value;
    } else if (target.type == NUMBER_F16) {
        ((unsigned short*)target.numbers)[place] = half_bits(value);
    } else if (target.type == NUMBER_U8) {
        ((unsigned char*)target.numbers)[place] = (unsigned char)round_within(value, 0.0f, 255.0f);
    } else if (target.type == NUMBER_I8) {
        ((signed char*)target.numbers)[place] = (signed char)round_within(value, -128.0f, 127.0f);
    } else {
        const float whole = round_within(value, 0.0f, 65535.0f);
        ((unsigned short*)target.numbers)[place] = (unsigned short)whole;
    }
}

// The grid's z counts cameras.
extern "C" __global__ void batch(const Camera* __restrict__ cameras, const Target target) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= target.width || y >= target.height) return;
    const Camera& camera = cameras[blockIdx.z];

    // Outside the picture is black padding.
    float rgb[3] = {0.0f, 0.0f, 0.0f};
    if (x >= camera.left && x < camera.right && y >= camera.top && y < camera.bottom) {
        if (target.channels == CHANNELS_DEPTH) {
            rgb[0] = nearest(camera, x - camera.left, y - camera.top) * camera.decode[0][0];
        } else {
            read_pixel(camera, x - camera.left, y - camera.top, rgb);
        }
    }

    const unsigned long long area = (unsigned long long)target.width * target.height;
    const unsigned long long pixel = (unsigned long long)(y * target.width + x);
    if (target.channels == CHANNELS_GRAY || target.channels == CHANNELS_DEPTH) {
        // The weights are those of `src/batch/rows.rs`.
        const float luma = 0.299f * rgb[0] + 0.587f * rgb[1] + 0.114f * rgb[2];
        const float value = target.channels == CHANNELS_GRAY ? luma : rgb[0];
        write_number(target, area * blockIdx.z + pixel, value * target.gain[0] + target.offset[0]);
        return;
    }

    const unsigned long long first_channel = 3 * area * blockIdx.z + pixel * target.pixel_step;
#pragma unroll
    for (int n = 0; n < 3; n++) {
        const int channel = target.channels == CHANNELS_BGR ? 2 - n : n;
        const float value = rgb[n] * target.gain[n] + target.offset[n];
        write_number(target, first_channel + channel * target.channel_step, value);
    }
}
