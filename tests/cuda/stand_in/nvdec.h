// NVDEC, for callers that parse the stream themselves, as FFmpeg does. `pcm.h` says which streams.

#pragma once

#include "copies.h"
#include "pcm.h"

// It needs the types that the files above bring in.
#include <ffnvcodec/dynlink_cuviddec.h>

namespace {

// The limits of a real decoder, except that those refuse the smallest sizes too.
constexpr unsigned MAX_DECODED_SIDE = 4096;
constexpr unsigned MAX_DECODE_SURFACES = 32;
constexpr unsigned MAX_OUTPUT_SURFACES = 64;

// What is in a surface's padding, and in all of it once it has been unmapped.
constexpr int SPOILED_BYTE = 0xa5;

// Device memory that a decoded picture is mapped to.
struct Surface {
    SharedAllocation memory;
    bool is_mapped = false;
    // That of the stream on which it was last filled.
    std::shared_ptr<Queue> queue = nullptr;
};

struct Decoder {
    Context* context;
    CUVIDDECODECREATEINFO settings;
    // By picture index. An entry is null until a picture has been decoded to it.
    std::vector<std::shared_ptr<const Picture>> pictures;
    // These are allocated as they are needed.
    std::vector<Surface> surfaces = {};
};

bool can_decode(cudaVideoCodec codec, cudaVideoChromaFormat chroma, unsigned bit_depth) {
    const bool is_known_codec = codec == cudaVideoCodec_H264 || codec == cudaVideoCodec_HEVC;
    const bool is_known_depth = bit_depth == 8 || bit_depth == 10;
    return is_known_codec && is_known_depth && chroma == cudaVideoChromaFormat_420;
}

int check_settings(const CUVIDDECODECREATEINFO& asked) {
    const unsigned bit_depth = asked.bitDepthMinus8 + 8;
    if (!can_decode(asked.CodecType, asked.ChromaFormat, bit_depth)) return NOT_SUPPORTED;
    if (std::max(asked.ulWidth, asked.ulHeight) > MAX_DECODED_SIDE) return NOT_SUPPORTED;
    if (asked.ulNumDecodeSurfaces > MAX_DECODE_SURFACES) return INVALID_VALUE;
    if (asked.ulNumOutputSurfaces > MAX_OUTPUT_SURFACES) return INVALID_VALUE;

    const auto format = bit_depth == 8 ? cudaVideoSurfaceFormat_NV12 : cudaVideoSurfaceFormat_P016;
    if (asked.OutputFormat != format) return unsupported("change of depth in the decoder");
    if (asked.ulTargetWidth != asked.ulWidth || asked.ulTargetHeight != asked.ulHeight) {
        return unsupported("scaling in the decoder");
    }
    return SUCCESS;
}

// Finds a surface that is not mapped, or adds one if the decoder may have more.
int find_free_surface(Decoder& decoder, size_t bytes, Surface** found) {
    for (Surface& surface : decoder.surfaces) {
        *found = &surface;
        if (!surface.is_mapped) return SUCCESS;
    }
    if (decoder.surfaces.size() == decoder.settings.ulNumOutputSurfaces) return MAP_FAILED_ERROR;

    char* start;
    if (const int error = allocate(decoder.context, &start, bytes)) return error;
    memset(start, SPOILED_BYTE, bytes);
    decoder.surfaces.push_back({allocation_at(start, bytes)});
    *found = &decoder.surfaces.back();
    return SUCCESS;
}

}  // namespace

extern "C" {

int cuvidGetDecoderCaps(CUVIDDECODECAPS* caps) {
    ENTER_WITH_CONTEXT();
    const unsigned bit_depth = caps->nBitDepthMinus8 + 8;
    caps->bIsSupported = can_decode(caps->eCodecType, caps->eChromaFormat, bit_depth);
    caps->nNumNVDECs = 1;
    caps->nOutputFormatMask = 1 << cudaVideoSurfaceFormat_NV12 | 1 << cudaVideoSurfaceFormat_P016;
    caps->nMinWidth = caps->nMinHeight = BLOCK_SIDE;
    caps->nMaxWidth = caps->nMaxHeight = MAX_DECODED_SIDE;
    caps->nMaxMBCount = MAX_DECODED_SIDE * MAX_DECODED_SIDE / (BLOCK_SIDE * BLOCK_SIDE);
    return SUCCESS;
}

int cuvidCreateDecoder(Decoder** decoder, const CUVIDDECODECREATEINFO* asked) {
    ENTER_WITH_CONTEXT();
    if (const int error = check_settings(*asked)) return error;
    *decoder = new Decoder{current_context, *asked, {}};
    (*decoder)->pictures.resize(asked->ulNumDecodeSurfaces);
    return SUCCESS;
}

int cuvidDestroyDecoder(Decoder* decoder) {
    ENTER_WITH_CONTEXT();
    if (decoder->context != current_context) return INVALID_HANDLE;
    for (const Surface& surface : decoder->surfaces) {
        deallocate(decoder->context, surface.memory->start);
    }
    delete decoder;
    return SUCCESS;
}

int cuvidDecodePicture(Decoder* decoder, const CUVIDPICPARAMS* asked) {
    ENTER_WITH_CONTEXT();
    if (decoder->context != current_context) return INVALID_HANDLE;
    if ((size_t)asked->CurrPicIdx >= decoder->pictures.size()) return INVALID_VALUE;

    const CUVIDDECODECREATEINFO& settings = decoder->settings;
    Picture picture{settings.ulWidth, settings.ulHeight, (unsigned)settings.bitDepthMinus8 + 8};
    const std::vector<uint8_t> slice = unescape(asked->pBitstreamData, asked->nBitstreamDataLen);
    const size_t trailer_bytes = settings.CodecType == cudaVideoCodec_H264 ? 1 : 2;
    if (!decode_pcm(slice, trailer_bytes, picture)) return unsupported("compressed picture");

    log_line("decode", decoder->context->card->number);
    decoder->pictures[asked->CurrPicIdx] = std::make_shared<Picture>(std::move(picture));
    return SUCCESS;
}

// The surface is filled on `output_stream`, so only later work on that stream may read it at once.
int cuvidMapVideoFrame64(Decoder* decoder, int index, char** start, unsigned* pitch,
                         const CUVIDPROCPARAMS* asked) {
    ENTER_WITH_CONTEXT();
    Stream* stream = stream_of((Stream*)asked->output_stream);
    if (!stream || decoder->context != current_context) return INVALID_HANDLE;
    if ((size_t)index >= decoder->pictures.size()) return INVALID_VALUE;
    const std::shared_ptr<const Picture> picture = decoder->pictures[index];
    if (!picture) return INVALID_VALUE;

    *pitch = pitch_for(picture->row_bytes());
    Surface* surface;
    if (const int error = find_free_surface(*decoder, *pitch * picture->rows(), &surface)) {
        return error;
    }
    // The spoiling after its last use must not fall on this one.
    if (surface->queue && surface->queue != stream->queue) {
        enqueue_wait(stream, end_of(surface->queue));
    }
    surface->is_mapped = true;
    surface->queue = stream->queue;
    *start = surface->memory->start;

    const Place to{*start, *pitch, /*is_on_host=*/false};
    const Place from{(char*)picture->bytes.data(), picture->row_bytes(), /*is_on_host=*/false};
    const Copy fill{to, from, picture->row_bytes(), picture->rows()};
    return enqueue(stream, [fill, picture, memory = surface->memory] { fill.run(); });
}

// Work that is already on the surface's stream may still read it, as FFmpeg's own copy does. Any
// other reader finds it spoiled.
int cuvidUnmapVideoFrame64(Decoder* decoder, char* start) {
    ENTER_WITH_CONTEXT();
    if (decoder->context != current_context) return INVALID_HANDLE;
    for (Surface& surface : decoder->surfaces) {
        const SharedAllocation memory = surface.memory;
        if (!surface.is_mapped || memory->start != start) continue;
        surface.is_mapped = false;
        surface.queue->push_eager([memory] { memset(memory->start, SPOILED_BYTE, memory->bytes); });
        return SUCCESS;
    }
    return INVALID_VALUE;
}

}  // extern "C"
