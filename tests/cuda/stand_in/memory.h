// Device memory and pinned memory.

#pragma once

#include "state.h"

namespace {

// Pinned memory belongs to the host rather than to a context.
constexpr Context* PINNED_HOST = nullptr;

struct Allocation {
    // A context, or PINNED_HOST.
    Context* owner;
    char* start;
    size_t bytes;
    // Gives the memory back to the system.
    Task release;
    bool is_freed = false;

    // What a program never frees is left for valgrind to find.
    ~Allocation() {
        if (is_freed) release();
    }
};

// The driver finishes queued copies before it frees their memory. Here they keep it instead, so
// that freeing runs no work.
using SharedAllocation = std::shared_ptr<Allocation>;

// By the address of the first byte.
std::map<char*, SharedAllocation> allocations;

size_t device_capacity_bytes() {
    constexpr const char* ONE_GIBIBYTE = "1073741824";
    return stoull(env_list("STAND_IN_MEMORY", ONE_GIBIBYTE).front());
}

size_t pitch_for(size_t row_bytes) { return (row_bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

// The allocation that holds all of a range, or null.
SharedAllocation allocation_at(const void* start, size_t bytes) {
    char* first_byte = (char*)start;

    // Only the last allocation that starts at or before the range can hold it.
    const auto next = allocations.upper_bound(first_byte);
    if (next == allocations.begin()) return nullptr;
    const SharedAllocation& allocation = std::prev(next)->second;

    const bool is_inside = first_byte + bytes <= allocation->start + allocation->bytes;
    return is_inside ? allocation : nullptr;
}

// Whether a range lies inside one allocation of `owner`.
bool owns(const Context* owner, const void* start, size_t bytes) {
    const SharedAllocation allocation = allocation_at(start, bytes);
    return allocation && allocation->owner == owner;
}

void add_allocation(Context* owner, char* start, size_t bytes, Task release) {
    if (owner != PINNED_HOST) owner->card->used_bytes += bytes;
    allocations[start] = SharedAllocation(new Allocation{owner, start, bytes, std::move(release)});
}

int allocate(Context* owner, char** start, size_t bytes) {
    if (bytes == 0) return INVALID_VALUE;
    if (owner != PINNED_HOST && owner->card->used_bytes + bytes > device_capacity_bytes()) {
        return OUT_OF_MEMORY;
    }
    void* memory;
    if (posix_memalign(&memory, ALIGNMENT, bytes) != 0) return OUT_OF_MEMORY;
    *start = (char*)memory;
    add_allocation(owner, *start, bytes, [memory] { free(memory); });
    return SUCCESS;
}

int deallocate(Context* owner, char* start) {
    const auto found = allocations.find(start);
    if (found == allocations.end()) return INVALID_VALUE;
    Allocation& allocation = *found->second;
    if (allocation.owner != owner) return INVALID_VALUE;

    if (owner != PINNED_HOST) owner->card->used_bytes -= allocation.bytes;
    allocation.is_freed = true;
    allocations.erase(found);
    return SUCCESS;
}

void deallocate_all(Context* owner) {
    std::vector<char*> starts;
    for (const auto& [start, allocation] : allocations) {
        if (allocation->owner == owner) starts.push_back(start);
    }
    for (char* start : starts) deallocate(owner, start);
}

// The values of the driver's CUpointer_attribute.
enum {
    POINTER_CONTEXT = 1,
    POINTER_MEMORY_TYPE = 2,
    POINTER_DEVICE_POINTER = 3,
    POINTER_DEVICE_ORDINAL = 9,
    POINTER_RANGE_START = 11,
    POINTER_RANGE_SIZE = 12,
};

template <typename T>
int answer(void* place, T value) {
    *(T*)place = value;
    return SUCCESS;
}

}  // namespace

extern "C" {

int cuMemAlloc_v2(char** start, size_t bytes) {
    ENTER_WITH_CONTEXT();
    log_line("cost: allocation");
    return allocate(current_context, start, bytes);
}

int cuMemAllocPitch_v2(char** start, size_t* pitch, size_t row_bytes, size_t rows,
                       unsigned element_bytes) {
    ENTER_WITH_CONTEXT();
    if (element_bytes != 4 && element_bytes != 8 && element_bytes != 16) return INVALID_VALUE;
    log_line("cost: allocation");
    *pitch = pitch_for(row_bytes);
    return allocate(current_context, start, *pitch * rows);
}

int cuMemFree_v2(char* start) {
    ENTER_WITH_CONTEXT();
    return deallocate(current_context, start);
}

int cuMemHostAlloc(char** start, size_t bytes, unsigned /*flags*/) {
    ENTER_WITH_CONTEXT();
    log_line("cost: allocation");
    return allocate(PINNED_HOST, start, bytes);
}

int cuMemAllocHost_v2(char** start, size_t bytes) {
    ENTER_WITH_CONTEXT();
    log_line("cost: allocation");
    return allocate(PINNED_HOST, start, bytes);
}

int cuMemFreeHost(char* start) {
    ENTER_WITH_CONTEXT();
    return deallocate(PINNED_HOST, start);
}

int cuMemGetInfo_v2(size_t* free_bytes, size_t* total_bytes) {
    ENTER_WITH_CONTEXT();
    *total_bytes = device_capacity_bytes();
    *free_bytes = *total_bytes - std::min(current_context->card->used_bytes, *total_bytes);
    return SUCCESS;
}

int cuPointerGetAttribute(void* value, int attribute, char* pointer) {
    ENTER();
    const SharedAllocation allocation = allocation_at(pointer, 1);
    if (!allocation) return INVALID_VALUE;
    Context* owner = allocation->owner;
    const bool is_on_host = owner == PINNED_HOST;

    switch (attribute) {
        case POINTER_CONTEXT:
            return answer(value, owner);
        case POINTER_MEMORY_TYPE:
            return answer(value, is_on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
        case POINTER_DEVICE_POINTER:
            return answer(value, pointer);
        case POINTER_DEVICE_ORDINAL:
            return answer(value, is_on_host ? 0 : device_number_of(owner));
        case POINTER_RANGE_START:
            return answer(value, allocation->start);
        case POINTER_RANGE_SIZE:
            return answer(value, allocation->bytes);
        default:
            return unsupported("pointer attribute " + std::to_string(attribute));
    }
}

}  // extern "C"
