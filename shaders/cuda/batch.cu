// Frames to one batch: orientation, resizing, colour, padding and normalising in one pass.
//
// A thread makes one pixel of one camera, so a warp writes one unbroken run of a row. A frame's planes are read as the
// decoder left them. `src/cuda/layout.rs` has these structures field for field; `make ptx` compiles this file.

struct Component {
    // The first sample; null if the format has no such component.
    const unsigned char* start;
    // In bytes, to the next sample across and down the batch.
    unsigned step[2];
    // Output pixel n is centred on source sample scale * n + offset.
    float scale[2];
    float offset[2];
    float radius[2];
    int last[2];
};

enum Transfer : unsigned { TRANSFER_NONE, TRANSFER_SDR, TRANSFER_PQ, TRANSFER_HLG };

struct Camera {
    Component components[3];
    // From stored values to R'G'B'.
    float decode[3][4];
    float gamut[3][4];
    // The picture's part of the batch, which is empty if the camera is missing.
    int left, top, right, bottom;
    // The bits of a stored sample that count.
    unsigned mask;
    Transfer transfer;
};

struct Target {
    void* numbers;
    int width, height;
    // In numbers, to the next pixel and to the next channel.
    unsigned pixel_step, channel_step;
    // 4 and 2 are floats, and 1 is bytes.
    unsigned number_bytes;
    unsigned blue_first;
    // For red, green and blue.
    float gain[3], offset[3];
};

static_assert(sizeof(Camera) == 264 && sizeof(Target) == 56, "the host's structures have these sizes");

static __device__ float clamped(float value, float low, float high) { return fminf(fmaxf(value, low), high); }

// The triangle filter. Edges repeat.
template <typename Sample>
static __device__ float resample(const Component from, unsigned mask, float x, float y) {
    const float across = from.scale[0] * x + from.offset[0], down = from.scale[1] * y + from.offset[1];
    const int first_column = (int)ceilf(across - from.radius[0]), last_column = (int)floorf(across + from.radius[0]);
    const int first_row = (int)ceilf(down - from.radius[1]), last_row = (int)floorf(down + from.radius[1]);
    float sum = 0.0f, total = 0.0f;
    for (int row = first_row; row <= last_row; row++) {
        const unsigned char* line = from.start + (unsigned long long)min(max(row, 0), from.last[1]) * from.step[1];
        float line_sum = 0.0f, line_total = 0.0f;
        for (int column = first_column; column <= last_column; column++) {
            const unsigned char* at = line + (unsigned long long)min(max(column, 0), from.last[0]) * from.step[0];
            const float weight = from.radius[0] - fabsf((float)column - across);
            line_sum += weight * (float)(__ldg((const Sample*)at) & mask);
            line_total += weight;
        }
        const float weight = from.radius[1] - fabsf((float)row - down);
        sum += weight * line_sum;
        total += weight * line_total;
    }
    return sum / total;
}

static __device__ float weigh(const float* row, const float* values) {
    return row[0] * values[0] + row[1] * values[1] + row[2] * values[2] + row[3];
}

static __device__ float power(float base, float exponent) { return exp2f(exponent * log2f(fmaxf(base, 1e-12f))); }

// HDR and wide-gamut R'G'B' to SDR BT.709, with the curves and constants of `src/render/cpu/light.rs`.
static __device__ void to_sdr(float* rgb, const Camera& camera) {
    const float white = 203.0f, peak = 1000.0f / white, knee = 0.5f;
    float light[3];
    for (int n = 0; n < 3; n++) {
        if (camera.transfer == TRANSFER_PQ) {
            const float root = power(rgb[n], 1.0f / 78.84375f);
            const float ratio = (root - 0.8359375f) / (18.8515625f - 18.6875f * root);
            light[n] = power(ratio, 1.0f / 0.1593017578125f) * (10000.0f / white);
        } else if (camera.transfer == TRANSFER_HLG) {
            const float bright = (expf((rgb[n] - 0.55991073f) / 0.17883277f) + 0.28466892f) / 12.0f;
            light[n] = rgb[n] <= 0.5f ? rgb[n] * rgb[n] / 3.0f : bright;
        } else {
            light[n] = power(rgb[n], 2.4f);
        }
    }
    const float luminance = 0.2627f * light[0] + 0.678f * light[1] + 0.0593f * light[2];
    const float display = camera.transfer == TRANSFER_HLG ? power(luminance, 0.2f) * peak : 1.0f;
    for (int n = 0; n < 3; n++) rgb[n] = fmaxf(weigh(camera.gamut[n], light) * display, 0.0f);

    float gain = 1.0f;
    if (camera.transfer != TRANSFER_SDR) {
        const float brightest = fmaxf(fmaxf(rgb[0], rgb[1]), fmaxf(rgb[2], knee));
        const float top = (peak - knee) / (1.0f - knee), over = (fminf(brightest, peak) - knee) / (1.0f - knee);
        gain = (knee + (1.0f - knee) * over * (1.0f + over / (top * top)) / (1.0f + over)) / brightest;
    }
    for (int n = 0; n < 3; n++) rgb[n] = power(fminf(rgb[n] * gain, 1.0f), 1.0f / 2.4f);
}

#ifdef __CUDA_ARCH__
// This spares the toolkit's headers.
static __device__ unsigned short half_bits(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
#endif

// The grid's z counts cameras.
extern "C" __global__ void batch(const Camera* __restrict__ cameras, const Target target) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= target.width || y >= target.height) return;
    const Camera& camera = cameras[blockIdx.z];

    float rgb[3] = {0.0f, 0.0f, 0.0f};
    if (x >= camera.left && x < camera.right && y >= camera.top && y < camera.bottom) {
        const float across = (float)(x - camera.left), down = (float)(y - camera.top);
        float stored[3] = {0.0f, 0.0f, 0.0f};
#pragma unroll
        for (int n = 0; n < 3; n++) {
            if (!camera.components[n].start) continue;
            stored[n] = camera.mask > 0xff ? resample<unsigned short>(camera.components[n], camera.mask, across, down)
                                           : resample<unsigned char>(camera.components[n], 0xff, across, down);
        }
        for (int n = 0; n < 3; n++) rgb[n] = clamped(weigh(camera.decode[n], stored), 0.0f, 1.0f);
        if (camera.transfer != TRANSFER_NONE) to_sdr(rgb, camera);
    }

    const unsigned long long area = (unsigned long long)target.width * target.height;
    const unsigned long long pixel = 3 * area * blockIdx.z + (unsigned long long)(y * target.width + x) * target.pixel_step;
#pragma unroll
    for (int n = 0; n < 3; n++) {
        const unsigned long long at = pixel + (target.blue_first ? 2 - n : n) * target.channel_step;
        const float value = rgb[n] * target.gain[n] + target.offset[n];
        if (target.number_bytes == 4) {
            ((float*)target.numbers)[at] = value;
        } else if (target.number_bytes == 2) {
            ((unsigned short*)target.numbers)[at] = half_bits(value);
        } else {
            ((unsigned char*)target.numbers)[at] = (unsigned char)rintf(value);
        }
    }
}
