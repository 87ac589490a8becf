// A stand-in for NVIDIA's driver, for tests alone. It runs the real kernels' source as C++, one
// thread at a time.
//
// It is as strict as the driver about contexts and handles, and as lazy as the driver may be:
// queued work runs only when something waits for it. So a missing wait, or memory that is reused
// too early, gives wrong numbers. Device memory comes from malloc, so valgrind sees overruns. It
// shows nothing about warps or speed.
//
// Tests control it with these environment variables:
//
//   STAND_IN_LOG     A file that gets a line when the library loads, and for each device opened,
//                    upload, launch, call without a context and costly call ("cost: ...").
//   STAND_IN_MEMORY  How many bytes each device has.
//   STAND_IN_OLD     If set, no PTX loads, as with a driver that is too old.
//   STAND_IN_FAULTS  LEVEL=FAULT,... A batch meets FAULT if the first sample of its first camera
//                    is LEVEL. A FAULT is `crash`, `stall` or one of the driver's error codes. A
//                    code below 700 refuses the launch. One from 700 on is reported only once the
//                    kernel has run, and then by every later call that needs a context.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

// ---- What the kernels need from CUDA's dialect of C++ ----

struct Dim3 {
    unsigned x, y, z;
};
static Dim3 threadIdx, blockIdx, blockDim;
using std::max;
using std::min;
#define __global__
#define __device__
#define __ldg(address) (*(address))

// The bits of the nearest 16-bit float. On a device, batch.cu has its own version of this.
static unsigned short half_bits(float value) {
    const _Float16 half = value;
    unsigned short bits;
    memcpy(&bits, &half, sizeof bits);
    return bits;
}

#include "../../examples/stereo.cu"
#include "../../shaders/cuda/batch.cu"

namespace {

// ---- The driver's objects and state ----

// The values of the driver's CUresult.
enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    UNSUPPORTED_PTX_VERSION = 222,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
};

// Codes from this one on are faults of a running kernel, which a process cannot recover from.
constexpr int FIRST_STICKY_ERROR = ILLEGAL_ADDRESS;

// The limits of a launch on a real device.
constexpr unsigned MAX_GRID_Y_OR_Z = 65535;
constexpr unsigned MAX_THREADS_PER_BLOCK = 1024;

// A card's primary context, which is the only one that it has here.
struct Context {
    // The card's own number, whatever number CUDA_VISIBLE_DEVICES gives it as a device.
    int card;
    size_t used_bytes;
};

using Task = std::function<void()>;

// A stream's work. Events share it, since they can outlive their stream.
struct Queue {
    std::deque<Task> pending;
    size_t finished_count = 0;

    size_t submitted_count() const { return finished_count + pending.size(); }
};

struct Stream {
    Context* context;
    std::shared_ptr<Queue> queue;
};

struct Event {
    Context* context;
    // Null until the event is first recorded.
    std::shared_ptr<Queue> queue;
    // The event has happened once this many of the queue's tasks have finished.
    size_t task_count;
};

struct Function {
    Context* context;
    std::string name;
};

struct Module {
    Context* context;
    std::string ptx;
    // Callers hold pointers to these, and a deque does not move its elements as it grows.
    std::deque<Function> functions;
};

// Pinned memory belongs to the host rather than to a context.
constexpr Context* PINNED_HOST = nullptr;

struct Allocation {
    // A context, or PINNED_HOST.
    Context* owner;
    size_t bytes;
};

// Guards all the state below, and the kernels' `threadIdx`, `blockIdx` and `blockDim`.
std::mutex driver_mutex;
Context cards[] = {{0, 0}, {1, 0}};
// The cards that CUDA_VISIBLE_DEVICES lists, by device number. It is empty before `cuInit`.
std::vector<Context*> visible_devices;
// By the address of the first byte.
std::map<char*, Allocation> allocations;
// The fault that a kernel has met, if any.
int sticky_error = SUCCESS;

thread_local Context* current_context = nullptr;

// ---- The environment ----

void log_line(const std::string& line) {
    const char* path = getenv("STAND_IN_LOG");
    if (!path) return;
    FILE* file = fopen(path, "a");
    if (!file) return;
    fprintf(file, "%s\n", line.c_str());
    fclose(file);
}

__attribute__((constructor)) void log_load() { log_line("load"); }

// The comma-separated entries of an environment variable, or of `fallback` if it is not set.
std::vector<std::string> env_list(const char* variable, const char* fallback) {
    const char* value = getenv(variable);
    std::stringstream text(value ? value : fallback);

    std::vector<std::string> entries;
    std::string entry;
    while (getline(text, entry, ',')) entries.push_back(entry);
    return entries;
}

size_t device_capacity_bytes() {
    constexpr const char* ONE_GIBIBYTE = "1073741824";
    return stoull(env_list("STAND_IN_MEMORY", ONE_GIBIBYTE).front());
}

// The FAULT that STAND_IN_FAULTS gives a batch of these cameras, or an empty string.
std::string requested_fault(const Camera* cameras) {
    const unsigned char* first_sample = cameras[0].components[0].start;
    // A camera without a picture has no samples.
    if (!first_sample) return "";

    for (const std::string& entry : env_list("STAND_IN_FAULTS", "")) {
        const int level = stoi(entry);
        if (level == *first_sample) return entry.substr(entry.find('=') + 1);
    }
    return "";
}

// The error code that a FAULT names. It is SUCCESS for `crash`, `stall` and an empty string.
int error_code_of(const std::string& fault) { return atoi(fault.c_str()); }

// ---- Queued work ----

// Runs a queue until `task_count` of its tasks have finished. After a fault, tasks are dropped.
int run_until(const std::shared_ptr<Queue>& queue, size_t task_count) {
    while (queue && queue->finished_count < task_count) {
        const Task task = std::move(queue->pending.front());
        queue->pending.pop_front();
        if (sticky_error == SUCCESS) task();
        queue->finished_count++;
    }
    return sticky_error;
}

int run_all(const Stream* stream) {
    return run_until(stream->queue, stream->queue->submitted_count());
}

int enqueue(Stream* stream, Task task) {
    if (!stream || stream->context != current_context) return INVALID_HANDLE;
    stream->queue->pending.push_back(std::move(task));
    return SUCCESS;
}

// ---- Memory ----

// Whether a range lies inside one allocation of `owner`.
bool owns(const Context* owner, const void* start, size_t bytes) {
    char* first_byte = (char*)start;

    // Only the last allocation that starts at or before the range can hold it.
    const auto next = allocations.upper_bound(first_byte);
    if (next == allocations.begin()) return false;
    const auto& [base, allocation] = *std::prev(next);

    return allocation.owner == owner && first_byte + bytes <= base + allocation.bytes;
}

int allocate(Context* owner, char** start, size_t bytes) {
    if (bytes == 0) return INVALID_VALUE;
    if (owner != PINNED_HOST) {
        if (owner->used_bytes + bytes > device_capacity_bytes()) return OUT_OF_MEMORY;
        owner->used_bytes += bytes;
    }
    // The driver's allocations are aligned so, and the stand-in for ONNX Runtime requires it.
    constexpr size_t ALIGNMENT = 256;
    if (posix_memalign((void**)start, ALIGNMENT, bytes) != 0) return OUT_OF_MEMORY;
    allocations[*start] = {owner, bytes};
    return SUCCESS;
}

int deallocate(Context* owner, char* start) {
    const auto found = allocations.find(start);
    if (found == allocations.end()) return INVALID_VALUE;
    const Allocation allocation = found->second;
    if (allocation.owner != owner) return INVALID_VALUE;

    if (owner != PINNED_HOST) owner->used_bytes -= allocation.bytes;
    allocations.erase(found);
    free(start);
    return SUCCESS;
}

// Queues a copy. `host` is whichever of `to` and `from` is on the host, or null if neither is.
int enqueue_copy(Stream* stream, void* to, const void* from, size_t bytes, const void* host) {
    const int result = enqueue(stream, [=] { memcpy(to, from, bytes); });
    if (result != SUCCESS) return result;

    // Host memory that is not pinned is copied before the call returns, as the driver does.
    const bool is_pageable = host && !owns(PINNED_HOST, host, bytes);
    return is_pageable ? run_all(stream) : SUCCESS;
}

// ---- Kernels ----

// Calls `visit` with every index inside `size`. The x of the index changes fastest.
template <typename Visitor>
void for_each_index(Dim3 size, const Visitor& visit) {
    for (unsigned z = 0; z < size.z; z++) {
        for (unsigned y = 0; y < size.y; y++) {
            for (unsigned x = 0; x < size.x; x++) visit(Dim3{x, y, z});
        }
    }
}

struct Launch {
    Dim3 grid;
    Dim3 block;
    Stream* stream;
    // Pointers to the kernel's arguments, which are valid only during `cuLaunchKernel`.
    void** arguments;

    template <typename T>
    T argument(int position) const {
        return *(T*)arguments[position];
    }
};

// Calls `kernel` once for each thread of each block.
void run_kernel(const Launch& launch, const Task& kernel) {
    blockDim = launch.block;
    for_each_index(launch.grid, [&](Dim3 block_index) {
        blockIdx = block_index;
        for_each_index(launch.block, [&](Dim3 thread_index) {
            threadIdx = thread_index;
            kernel();
        });
    });
}

int launch_batch(const Launch& launch) {
    const auto cameras = launch.argument<const Camera*>(0);
    const auto target = launch.argument<Target>(1);

    if (getenv("STAND_IN_FAULTS")) {
        // Whether to refuse the launch depends on the pictures, so their uploads must run first.
        if (run_all(launch.stream) != SUCCESS) return sticky_error;
        const int code = error_code_of(requested_fault(cameras));
        if (code > SUCCESS && code < FIRST_STICKY_ERROR) return code;
    }

    const Context* context = current_context;
    return enqueue(launch.stream, [=] {
        // As on a device, memory of another context is noticed only when the kernel runs.
        const size_t camera_count = launch.grid.z;
        const bool owns_cameras = owns(context, cameras, camera_count * sizeof(Camera));
        const bool owns_target = owns(context, target.numbers, 1);
        if (!owns_cameras || !owns_target) {
            sticky_error = ILLEGAL_ADDRESS;
            return;
        }

        const std::string fault = requested_fault(cameras);
        if (fault == "crash") raise(SIGKILL);
        while (fault == "stall") pause();
        sticky_error = error_code_of(fault);
        if (sticky_error != SUCCESS) return;

        run_kernel(launch, [&] { batch(cameras, target); });
    });
}

int launch_disparity(const Launch& launch) {
    const auto pair = launch.argument<const float*>(0);
    const auto shifts = launch.argument<unsigned char*>(1);
    const auto width = launch.argument<int>(2);
    const auto height = launch.argument<int>(3);
    const auto max_shift = launch.argument<int>(4);

    return enqueue(launch.stream, [=] {
        run_kernel(launch, [&] { disparity(pair, shifts, width, height, max_shift); });
    });
}

}  // namespace

// ---- The driver's interface ----
//
// Every function that uses the shared state begins with one of these macros. Each holds the lock
// until the function returns, and the last two return an error where the driver would.

#define LOCK() const std::lock_guard<std::mutex> guard(driver_mutex)

#define LOCK_AND_CHECK_DEVICE(device)                    \
    LOCK();                                              \
    if (visible_devices.empty()) return NOT_INITIALIZED; \
    if (device < 0 || device >= (int)visible_devices.size()) return INVALID_DEVICE

#define LOCK_AND_CHECK_CONTEXT() \
    LOCK();                      \
    if (!current_context) {      \
        log_line("no context");  \
        return INVALID_CONTEXT;  \
    }                            \
    if (sticky_error != SUCCESS) return sticky_error

extern "C" {

int cuInit(unsigned /*flags*/) {
    LOCK();
    visible_devices.clear();
    for (const std::string& card : env_list("CUDA_VISIBLE_DEVICES", "0,1")) {
        // The driver ignores the rest of the list after an entry that names no card.
        if (card != "0" && card != "1") break;
        visible_devices.push_back(&cards[stoi(card)]);
    }
    return visible_devices.empty() ? NO_DEVICE : SUCCESS;
}

int cuGetErrorString(int code, const char** text) {
    switch (code) {
        case OUT_OF_MEMORY:
            *text = "out of memory";
            break;
        case ILLEGAL_ADDRESS:
            *text = "an illegal memory access was encountered";
            break;
        default:
            *text = "stand-in error";
    }
    return SUCCESS;
}

// ---- Devices and contexts ----

int cuDeviceGetCount(int* count) {
    // Device 0 exists whenever `cuInit` has succeeded.
    LOCK_AND_CHECK_DEVICE(0);
    *count = visible_devices.size();
    return SUCCESS;
}

int cuDeviceGet(int* device, int ordinal) {
    LOCK_AND_CHECK_DEVICE(ordinal);
    *device = ordinal;
    return SUCCESS;
}

int cuDeviceGetAttribute(int* value, int /*attribute*/, int device) {
    LOCK_AND_CHECK_DEVICE(device);
    *value = 0;
    return SUCCESS;
}

int cuDeviceGetName(char* name, int length, int device) {
    LOCK_AND_CHECK_DEVICE(device);
    snprintf(name, length, "Stand-in %c", 'A' + visible_devices[device]->card);
    return SUCCESS;
}

int cuDevicePrimaryCtxRetain(Context** context, int device) {
    LOCK_AND_CHECK_DEVICE(device);
    *context = visible_devices[device];
    log_line("open " + std::to_string(visible_devices[device]->card));
    return SUCCESS;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    LOCK_AND_CHECK_DEVICE(device);
    return SUCCESS;
}

int cuCtxGetCurrent(Context** context) {
    *context = current_context;
    return SUCCESS;
}

int cuCtxSetCurrent(Context* context) {
    current_context = context;
    return SUCCESS;
}

int cuCtxSynchronize() {
    LOCK_AND_CHECK_CONTEXT();
    log_line("cost: stall");
    return SUCCESS;
}

// ---- Streams and events ----

int cuStreamCreate(Stream** stream, unsigned /*flags*/) {
    LOCK_AND_CHECK_CONTEXT();
    *stream = new Stream{current_context, std::make_shared<Queue>()};
    return SUCCESS;
}

int cuStreamSynchronize(Stream* stream) {
    LOCK_AND_CHECK_CONTEXT();
    log_line("cost: stall");
    return run_all(stream);
}

int cuStreamDestroy_v2(Stream* stream) {
    LOCK_AND_CHECK_CONTEXT();
    const int result = run_all(stream);
    delete stream;
    return result;
}

int cuStreamWaitEvent(Stream* stream, Event* event, unsigned /*flags*/) {
    LOCK_AND_CHECK_CONTEXT();
    // The wait is for the event as it is now, even if it is later recorded again or destroyed.
    const Event awaited = *event;
    return enqueue(stream, [awaited] { run_until(awaited.queue, awaited.task_count); });
}

int cuEventCreate(Event** event, unsigned /*flags*/) {
    LOCK_AND_CHECK_CONTEXT();
    *event = new Event{current_context, nullptr, 0};
    return SUCCESS;
}

int cuEventRecord(Event* event, Stream* stream) {
    LOCK_AND_CHECK_CONTEXT();
    if (event->context != stream->context) return INVALID_HANDLE;
    event->queue = stream->queue;
    event->task_count = stream->queue->submitted_count();
    return SUCCESS;
}

int cuEventSynchronize(Event* event) {
    LOCK_AND_CHECK_CONTEXT();
    log_line("cost: wait");
    return run_until(event->queue, event->task_count);
}

int cuEventDestroy_v2(Event* event) {
    LOCK_AND_CHECK_CONTEXT();
    delete event;
    return SUCCESS;
}

// ---- Allocations and copies ----

int cuMemAlloc_v2(char** start, size_t bytes) {
    LOCK_AND_CHECK_CONTEXT();
    log_line("cost: allocation");
    return allocate(current_context, start, bytes);
}

int cuMemFree_v2(char* start) {
    LOCK_AND_CHECK_CONTEXT();
    return deallocate(current_context, start);
}

int cuMemHostAlloc(char** start, size_t bytes, unsigned /*flags*/) {
    LOCK_AND_CHECK_CONTEXT();
    log_line("cost: allocation");
    return allocate(PINNED_HOST, start, bytes);
}

int cuMemFreeHost(char* start) {
    LOCK_AND_CHECK_CONTEXT();
    return deallocate(PINNED_HOST, start);
}

int cuMemGetInfo_v2(size_t* free_bytes, size_t* total_bytes) {
    LOCK_AND_CHECK_CONTEXT();
    *total_bytes = device_capacity_bytes();
    *free_bytes = *total_bytes - current_context->used_bytes;
    return SUCCESS;
}

int cuMemsetD8Async(void* to, unsigned char value, size_t bytes, Stream* stream) {
    LOCK_AND_CHECK_CONTEXT();
    if (!owns(current_context, to, bytes)) return INVALID_VALUE;
    return enqueue(stream, [=] { memset(to, value, bytes); });
}

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    LOCK_AND_CHECK_CONTEXT();
    const bool is_pinned = owns(PINNED_HOST, from, bytes);
    log_line((is_pinned ? "upload " : "pageable ") + std::to_string(bytes));
    if (!owns(current_context, to, bytes)) return INVALID_VALUE;
    return enqueue_copy(stream, to, from, bytes, /*host=*/from);
}

int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    LOCK_AND_CHECK_CONTEXT();
    log_line("cost: read " + std::to_string(bytes));
    if (!owns(current_context, from, bytes)) return INVALID_VALUE;
    return enqueue_copy(stream, to, from, bytes, /*host=*/to);
}

int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    LOCK_AND_CHECK_CONTEXT();
    if (!owns(current_context, to, bytes)) return INVALID_VALUE;
    if (!owns(current_context, from, bytes)) return INVALID_VALUE;
    return enqueue_copy(stream, to, from, bytes, /*host=*/nullptr);
}

// ---- Modules and launches ----

int cuModuleLoadData(Module** module, const char* ptx) {
    LOCK_AND_CHECK_CONTEXT();
    if (getenv("STAND_IN_OLD")) return UNSUPPORTED_PTX_VERSION;
    *module = new Module{current_context, ptx, {}};
    return SUCCESS;
}

int cuModuleUnload(Module* module) {
    LOCK_AND_CHECK_CONTEXT();
    delete module;
    return SUCCESS;
}

int cuModuleGetFunction(Function** function, Module* module, const char* name) {
    LOCK_AND_CHECK_CONTEXT();
    // The PTX is never run, but it must declare the kernel.
    const std::string declaration = ".entry " + std::string(name) + "(";
    if (module->ptx.find(declaration) == std::string::npos) return NOT_FOUND;

    module->functions.push_back(Function{module->context, name});
    *function = &module->functions.back();
    return SUCCESS;
}

int cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned /*shared_bytes*/,
                   Stream* stream, void** arguments, void** /*extra*/) {
    LOCK_AND_CHECK_CONTEXT();
    if (grid_x == 0 || grid_y == 0 || grid_z == 0) return INVALID_VALUE;
    if (grid_y > MAX_GRID_Y_OR_Z || grid_z > MAX_GRID_Y_OR_Z) return INVALID_VALUE;
    if (block_x * block_y * block_z > MAX_THREADS_PER_BLOCK) return INVALID_VALUE;
    if (function->context != current_context) return INVALID_HANDLE;

    log_line("launch " + function->name);
    const Dim3 grid{grid_x, grid_y, grid_z};
    const Dim3 block{block_x, block_y, block_z};
    const Launch launch{grid, block, stream, arguments};
    return function->name == "batch" ? launch_batch(launch) : launch_disparity(launch);
}

}  // extern "C"
