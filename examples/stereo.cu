// The kernel of stereo.rs, which finds disparities by comparing short stretches of a row.

// For each pixel of the left picture, writes to `shifts` how many pixels further left its
// surroundings are in the right picture, from 0 to `max_shift`. A thread does one pixel.
//
// `pair` holds two pictures, each of them a red, a green and a blue plane of floats.
extern "C" __global__ void disparity(const float* pair, unsigned char* shifts, int width,
                                     int height, int max_shift) {
    // The stretch that is compared reaches this many pixels to either side.
    constexpr int RADIUS = 4;
    constexpr int PLANES_PER_PICTURE = 3;

    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y;
    // The last block of a row can reach past the row's end.
    if (x >= width) return;

    // Green, the second plane, stands in for brightness.
    const int plane_size = width * height;
    const float* left_row = pair + plane_size + y * width;
    const float* right_row = left_row + PLANES_PER_PICTURE * plane_size;

    float lowest_cost = 1e30f;
    for (int shift = 0; shift <= min(max_shift, x); shift++) {
        float cost = 0.0f;
        for (int column = x - RADIUS; column <= x + RADIUS; column++) {
            // Beyond the ends of a row, its first or last pixel is repeated.
            const float left = left_row[min(max(column, 0), width - 1)];
            const float right = right_row[min(max(column - shift, 0), width - 1)];
            cost += fabsf(left - right);
        }
        if (cost < lowest_cost) {
            lowest_cost = cost;
            shifts[y * width + x] = shift;
        }
    }
}
