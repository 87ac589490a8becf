// For each pixel of the left picture, how many pixels to the left its surroundings are in the right one.

// `pair` is two cameras of three planes of floats.
extern "C" __global__ void disparity(const float* pair, unsigned char* shifts, int width, int height, int most) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
    if (x >= width) return;
    const int reach = 4, green = width * height;
    const float *left = pair + green + y * width, *right = left + 3 * green;
    float least = 1e30f;
    for (int shift = 0; shift <= min(most, x); shift++) {
        float cost = 0.0f;
        for (int near = x - reach; near <= x + reach; near++) {
            cost += fabsf(left[min(max(near, 0), width - 1)] - right[min(max(near - shift, 0), width - 1)]);
        }
        if (cost < least) {
            least = cost;
            shifts[y * width + x] = shift;
        }
    }
}
