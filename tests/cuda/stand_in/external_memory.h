// Importing the memory of Mesa's software Vulkan, whose opaque descriptors are files in memory.

#pragma once

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "memory.h"

namespace {

// How such a file begins. See Mesa's `src/util/os_memory_fd.c`.
struct MesaHeader {
    size_t file_bytes;
    size_t data_offset;
};

struct ExternalMemory {
    Context* context;
    int descriptor;
    size_t data_offset;
    size_t bytes;
};

bool read_header(int descriptor, MesaHeader* header) {
    struct stat file;
    if (fstat(descriptor, &file) != 0) return false;
    if (pread(descriptor, header, sizeof *header, 0) != sizeof *header) return false;
    return header->file_bytes == (size_t)file.st_size && header->data_offset < header->file_bytes;
}

}  // namespace

extern "C" {

// The descriptor is the driver's from now on, unless this fails.
int cuImportExternalMemory(ExternalMemory** memory, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC* asked) {
    ENTER_WITH_CONTEXT();
    if (asked->type != CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD) return unsupported("handle type");
    MesaHeader header;
    if (!read_header(asked->handle.fd, &header)) return INVALID_VALUE;
    const size_t data_bytes = header.file_bytes - header.data_offset;
    if (asked->size == 0 || asked->size > data_bytes) return INVALID_VALUE;

    log_line("import", asked->size);
    *memory =
        new ExternalMemory{current_context, asked->handle.fd, header.data_offset, asked->size};
    return SUCCESS;
}

// The buffer lasts until `cuMemFree`.
int cuExternalMemoryGetMappedBuffer(char** start, ExternalMemory* memory,
                                    const CUDA_EXTERNAL_MEMORY_BUFFER_DESC* asked) {
    ENTER_WITH_CONTEXT();
    if (memory->context != current_context) return INVALID_HANDLE;
    if (asked->flags != 0 || asked->size == 0) return INVALID_VALUE;
    if (asked->offset + asked->size > memory->bytes) return INVALID_VALUE;

    const size_t offset = memory->data_offset + asked->offset;
    const size_t length = offset + asked->size;
    void* file = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, memory->descriptor, 0);
    if (file == MAP_FAILED) return MAP_FAILED_ERROR;
    *start = (char*)file + offset;
    add_allocation(current_context, *start, asked->size, [file, length] { munmap(file, length); });
    return SUCCESS;
}

int cuDestroyExternalMemory(ExternalMemory* memory) {
    ENTER_WITH_CONTEXT();
    if (memory->context != current_context) return INVALID_HANDLE;
    // This fails if the caller has closed what was no longer its own.
    const bool was_open = close(memory->descriptor) == 0;
    delete memory;
    return was_open ? SUCCESS : INVALID_HANDLE;
}

}  // extern "C"
