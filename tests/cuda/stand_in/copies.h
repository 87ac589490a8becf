// Copies of every kind. All go through `enqueue_copy`, which logs their bytes.

#pragma once

#include <cstring>

#include "memory.h"
#include "streams.h"

namespace {

// Where a copy reads or writes.
struct Place {
    char* start;
    size_t pitch;
    bool is_on_host;
};

Place on_host(const void* start) { return {(char*)start, 0, true}; }
Place on_device(const void* start) { return {(char*)start, 0, false}; }

struct Copy {
    Place to;
    Place from;
    size_t row_bytes;
    size_t rows = 1;

    // From a place's first byte to its last.
    size_t span(const Place& place) const { return (rows - 1) * place.pitch + row_bytes; }

    bool is_pageable(const Place& place) const {
        return place.is_on_host && !owns(PINNED_HOST, place.start, span(place));
    }

    bool can_reach(const Place& place) const {
        if (rows > 1 && place.pitch < row_bytes) return false;
        if (!place.is_on_host) return owns(current_context, place.start, span(place));
        // What begins in the driver's own memory must be pinned, all the way to its end.
        return place.start && (!allocation_at(place.start, 1) || !is_pageable(place));
    }

    void log() const {
        const size_t bytes = row_bytes * rows;
        if (from.is_on_host && to.is_on_host) return;
        if (from.is_on_host) return log_line(is_pageable(from) ? "pageable" : "upload", bytes);
        log_line(to.is_on_host ? "cost: read" : "cost: copy", bytes);
    }

    void run() const {
        for (size_t row = 0; row < rows; row++) {
            memcpy(to.start + row * to.pitch, from.start + row * from.pitch, row_bytes);
        }
    }
};

int enqueue_copy(Stream* stream, const Copy& copy) {
    if (copy.row_bytes == 0 || copy.rows == 0) return SUCCESS;
    copy.log();
    if (!copy.can_reach(copy.to) || !copy.can_reach(copy.from)) return INVALID_VALUE;

    const SharedAllocation target = allocation_at(copy.to.start, 1);
    const SharedAllocation source = allocation_at(copy.from.start, 1);
    const int result = enqueue(stream, [copy, target, source] { copy.run(); });
    if (result != SUCCESS) return result;

    // Host memory that is not pinned is copied before the call returns, as the driver does.
    const bool is_pageable = copy.is_pageable(copy.to) || copy.is_pageable(copy.from);
    return is_pageable ? run_all(stream) : SUCCESS;
}

// A copy that names no stream. Even that is only queued, if it stays on the device.
int copy_on_null_stream(const Copy& copy) {
    const int result = enqueue_copy(nullptr, copy);
    if (result != SUCCESS) return result;
    return copy.to.is_on_host || copy.from.is_on_host ? run_all(nullptr) : SUCCESS;
}

Place place_in_2d(CUmemorytype type, const void* host, CUdeviceptr device, size_t pitch,
                  size_t x_bytes, size_t y) {
    constexpr int CU_MEMORYTYPE_UNIFIED = 4;
    Place place = type == CU_MEMORYTYPE_HOST ? on_host(host) : on_device((void*)device);
    if ((int)type == CU_MEMORYTYPE_UNIFIED) {
        const SharedAllocation allocation = allocation_at(place.start, 1);
        place.is_on_host = !allocation || allocation->owner == PINNED_HOST;
    }
    place.start += y * pitch + x_bytes;
    place.pitch = pitch;
    return place;
}

Copy copy_in_2d(const CUDA_MEMCPY2D& asked) {
    const Place to = place_in_2d(asked.dstMemoryType, asked.dstHost, asked.dstDevice,
                                 asked.dstPitch, asked.dstXInBytes, asked.dstY);
    const Place from = place_in_2d(asked.srcMemoryType, asked.srcHost, asked.srcDevice,
                                   asked.srcPitch, asked.srcXInBytes, asked.srcY);
    return {to, from, asked.WidthInBytes, asked.Height};
}

}  // namespace

extern "C" {

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    ENTER_WITH_CONTEXT();
    return enqueue_copy(stream, {on_device(to), on_host(from), bytes});
}

int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    ENTER_WITH_CONTEXT();
    return enqueue_copy(stream, {on_host(to), on_device(from), bytes});
}

int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    ENTER_WITH_CONTEXT();
    return enqueue_copy(stream, {on_device(to), on_device(from), bytes});
}

int cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* asked, Stream* stream) {
    ENTER_WITH_CONTEXT();
    return enqueue_copy(stream, copy_in_2d(*asked));
}

int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes) {
    ENTER_WITH_CONTEXT();
    return copy_on_null_stream({on_device(to), on_host(from), bytes});
}

int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) {
    ENTER_WITH_CONTEXT();
    return copy_on_null_stream({on_host(to), on_device(from), bytes});
}

int cuMemcpyDtoD_v2(void* to, const void* from, size_t bytes) {
    ENTER_WITH_CONTEXT();
    return copy_on_null_stream({on_device(to), on_device(from), bytes});
}

int cuMemcpy2D_v2(const CUDA_MEMCPY2D* asked) {
    ENTER_WITH_CONTEXT();
    return copy_on_null_stream(copy_in_2d(*asked));
}

int cuMemsetD8Async(void* to, unsigned char value, size_t bytes, Stream* stream) {
    ENTER_WITH_CONTEXT();
    if (!owns(current_context, to, bytes)) return INVALID_VALUE;
    const SharedAllocation target = allocation_at(to, bytes);
    return enqueue(stream, [to, value, bytes, target] { memset(to, value, bytes); });
}

}  // extern "C"
