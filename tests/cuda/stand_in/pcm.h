// "Decoding" the pictures of `tests/python/pcm_h264.py` and `pcm_hevc.py`.
//
// Such a picture is one slice, in which every block of 16x16 pixels holds its samples as they are:
// luma, then Cb, then Cr. Two bytes of syntax come before each block. So the blocks can be found by
// counting back from the slice's end, and no header needs parsing.

#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

namespace {

// A picture in the layout of NV12 or P016, with no padding.
struct Picture {
    size_t width;
    size_t height;
    unsigned bit_depth;
    std::vector<uint8_t> bytes = {};

    size_t sample_bytes() const { return bit_depth > 8 ? 2 : 1; }
    size_t row_bytes() const { return width * sample_bytes(); }
    // Those of luma, and then those of chroma.
    size_t rows() const { return height * 3 / 2; }

    void set(size_t column, size_t row, unsigned value) {
        uint8_t* sample = &bytes[row * row_bytes() + column * sample_bytes()];
        if (bit_depth == 8) {
            *sample = value;
            return;
        }
        const uint16_t in_high_bits = value << (16 - bit_depth);
        memcpy(sample, &in_high_bits, sizeof in_high_bits);
    }
};

constexpr size_t BLOCK_SIDE = 16;
constexpr size_t SAMPLES_PER_BLOCK = BLOCK_SIDE * BLOCK_SIDE * 3 / 2;
constexpr size_t BYTES_BETWEEN_BLOCKS = 2;
// The start code and the headers are never longer.
constexpr size_t MAX_HEADER_BYTES = 16;

class SampleReader {
  public:
    SampleReader(const uint8_t* start, unsigned bit_depth) : next(start), bit_depth(bit_depth) {}

    unsigned read() {
        for (; held_bits < bit_depth; held_bits += 8) held = held << 8 | *next++;
        held_bits -= bit_depth;
        return held >> held_bits & ((1u << bit_depth) - 1);
    }

  private:
    const uint8_t* next;
    unsigned bit_depth;
    unsigned held = 0;
    unsigned held_bits = 0;
};

// Takes out the 3 that follows each two zeros, and any zeros at the end.
std::vector<uint8_t> unescape(const uint8_t* escaped, size_t length) {
    while (length > 0 && escaped[length - 1] == 0) length--;
    std::vector<uint8_t> bytes;
    bytes.reserve(length);
    int zeros = 0;
    for (size_t index = 0; index < length; index++) {
        const uint8_t byte = escaped[index];
        if (zeros < 2 || byte != 3) bytes.push_back(byte);
        zeros = byte == 0 ? zeros + 1 : 0;
    }
    return bytes;
}

void read_block(const uint8_t* block, size_t left, size_t top, Picture& picture) {
    SampleReader samples(block, picture.bit_depth);
    for (size_t y = 0; y < BLOCK_SIDE; y++) {
        for (size_t x = 0; x < BLOCK_SIDE; x++) picture.set(left + x, top + y, samples.read());
    }
    const size_t chroma_top = picture.height + top / 2;
    for (size_t component = 0; component < 2; component++) {
        for (size_t y = 0; y < BLOCK_SIDE / 2; y++) {
            for (size_t x = component; x < BLOCK_SIDE; x += 2) {
                picture.set(left + x, chroma_top + y, samples.read());
            }
        }
    }
}

// Fills in a picture's bytes, unless the slice is of another kind. `trailer_bytes` follow its last
// block.
bool decode_pcm(const std::vector<uint8_t>& slice, size_t trailer_bytes, Picture& picture) {
    if (picture.width % BLOCK_SIDE != 0 || picture.height % BLOCK_SIDE != 0) return false;
    const size_t columns = picture.width / BLOCK_SIDE;
    const size_t block_count = columns * (picture.height / BLOCK_SIDE);
    const size_t step = SAMPLES_PER_BLOCK * picture.bit_depth / 8 + BYTES_BETWEEN_BLOCKS;
    const size_t body_bytes = block_count * step - BYTES_BETWEEN_BLOCKS + trailer_bytes;
    if (slice.size() < body_bytes || slice.size() > body_bytes + MAX_HEADER_BYTES) return false;

    picture.bytes.resize(picture.row_bytes() * picture.rows());
    const uint8_t* body = &slice[slice.size() - body_bytes];
    for (size_t block = 0; block < block_count; block++) {
        const size_t left = block % columns * BLOCK_SIDE;
        const size_t top = block / columns * BLOCK_SIDE;
        read_block(body + block * step, left, top, picture);
    }
    return true;
}

}  // namespace
