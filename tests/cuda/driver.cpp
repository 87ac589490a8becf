// A stand-in for NVIDIA's driver, for tests alone. It runs the real kernels' source as C++, a thread at a time.
//
// It is as strict as the driver about contexts and handles, and as lazy as the driver may be: queued work runs only when
// something waits for it. So a missing wait, or memory reused too early, gives wrong numbers. Device memory is from
// malloc, so valgrind sees overruns. It shows nothing of warps or speed.
//
//   STAND_IN_LOG     a file to which loading, opening, uploading and launching each add a line
//   STAND_IN_MEMORY  each device's bytes
//   STAND_IN_OLD     if set, no PTX loads
//   STAND_IN_FAULTS  LEVEL=FAULT,... for a batch whose first camera begins with that sample value. A FAULT is one of the
//                    driver's error codes, `crash` or `stall`. Codes from 700 on come late, and stick.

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

struct Index {
    unsigned x, y, z;
};
static Index threadIdx, blockIdx, blockDim;
using std::max;
using std::min;
#define __global__
#define __device__
#define __ldg(address) (*(address))

static unsigned short half_bits(float value) {
    const _Float16 half = value;
    unsigned short bits;
    memcpy(&bits, &half, 2);
    return bits;
}

#include "../../examples/stereo.cu"
#include "../../shaders/cuda/batch.cu"

namespace {

enum { SUCCESS, INVALID_VALUE, OUT_OF_MEMORY, NOT_INITIALIZED, NO_DEVICE = 100, INVALID_DEVICE, INVALID_CONTEXT = 201 };
enum { UNSUPPORTED_PTX_VERSION = 222, INVALID_HANDLE = 400, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700 };

struct Context {
    int card;
    size_t used;
};

struct Queue {
    std::deque<std::function<void()>> work;
    size_t done = 0;
};

struct Stream {
    Context* context;
    std::shared_ptr<Queue> queue;
};

// The place in a queue that it was last recorded at.
struct Event {
    Context* context;
    std::shared_ptr<Queue> queue;
    size_t place;
};

struct Function {
    Context* context;
    std::string name;
};

struct Module {
    Context* context;
    std::string ptx;
    std::deque<Function> functions;
};

struct Allocation {
    // Null for the host's pinned memory.
    Context* context;
    size_t bytes;
};

std::mutex lock;
Context cards[] = {{0, 0}, {1, 0}};
std::vector<Context*> visible;
std::map<char*, Allocation> allocations;
int sticky = SUCCESS;
thread_local Context* current = nullptr;

void note(const std::string& line) {
    FILE* log = getenv("STAND_IN_LOG") ? fopen(getenv("STAND_IN_LOG"), "a") : nullptr;
    if (!log) return;
    fprintf(log, "%s\n", line.c_str());
    fclose(log);
}

__attribute__((constructor)) void loaded() { note("load"); }

std::vector<std::string> entries(const char* variable, const char* otherwise) {
    std::stringstream text(getenv(variable) ? getenv(variable) : otherwise);
    std::vector<std::string> found;
    for (std::string entry; getline(text, entry, ',');) found.push_back(entry);
    return found;
}

size_t capacity() { return stoull(entries("STAND_IN_MEMORY", "1073741824")[0]); }

// Whether a range is inside one allocation of a context.
bool owns(Context* context, const void* start, size_t bytes) {
    auto after = allocations.upper_bound((char*)start);
    if (after == allocations.begin()) return false;
    const auto& [base, allocation] = *--after;
    return allocation.context == context && (char*)start + bytes <= base + allocation.bytes;
}

int run_to(const std::shared_ptr<Queue>& queue, size_t place) {
    for (; queue && queue->done < place; queue->done++) {
        const auto work = std::move(queue->work.front());
        queue->work.pop_front();
        if (!sticky) work();
    }
    return sticky;
}

size_t end_of(const Stream* stream) { return stream->queue->done + stream->queue->work.size(); }

int enqueue(Stream* stream, std::function<void()> work) {
    if (!stream || stream->context != current) return INVALID_HANDLE;
    stream->queue->work.push_back(std::move(work));
    return SUCCESS;
}

// Memory that is not pinned is copied at once, as the driver does.
int copy(void* to, const void* from, size_t bytes, const void* host, Stream* stream) {
    if (const int error = enqueue(stream, [=] { memcpy(to, from, bytes); })) return error;
    return !host || owns(nullptr, host, bytes) ? SUCCESS : run_to(stream->queue, end_of(stream));
}

int allocate(char** start, size_t bytes, Context* context) {
    if (!bytes) return INVALID_VALUE;
    if (context && context->used + bytes > capacity()) return OUT_OF_MEMORY;
    if (context) context->used += bytes;
    allocations[*start = (char*)malloc(bytes)] = {context, bytes};
    return SUCCESS;
}

int release(char* start, Context* context) {
    const auto found = allocations.find(start);
    if (found == allocations.end() || found->second.context != context) return INVALID_VALUE;
    if (context) context->used -= found->second.bytes;
    allocations.erase(found);
    free(start);
    return SUCCESS;
}

// The fault that is asked for at a batch, or an empty string.
std::string fault_at(const Camera* cameras) {
    const unsigned char* first = cameras[0].components[0].start;
    for (const auto& entry : entries("STAND_IN_FAULTS", "")) {
        if (first && stoi(entry) == *first) return entry.substr(entry.find('=') + 1);
    }
    return "";
}

void each_thread(Index grid, Index block, const std::function<void()>& kernel) {
    blockDim = block;
    for (unsigned long n = 0; n < (unsigned long)grid.x * grid.y * grid.z; n++) {
        blockIdx = {unsigned(n % grid.x), unsigned(n / grid.x % grid.y), unsigned(n / grid.x / grid.y)};
        for (unsigned m = 0; m < block.x * block.y * block.z; m++) {
            threadIdx = {m % block.x, m / block.x % block.y, m / block.x / block.y};
            kernel();
        }
    }
}

template <typename T>
T parameter(void** parameters, int n) {
    return *(T*)parameters[n];
}

int launch_batch(Index grid, Index block, Stream* stream, void** parameters) {
    const auto cameras = parameter<const Camera*>(parameters, 0);
    const auto target = parameter<Target>(parameters, 1);
    if (getenv("STAND_IN_FAULTS")) {
        // A launch that is refused is refused now, so its uploads have to have happened.
        if (run_to(stream->queue, end_of(stream))) return sticky;
        const int code = atoi(fault_at(cameras).c_str());
        if (code > 0 && code < ILLEGAL_ADDRESS) return code;
    }
    return enqueue(stream, [=, context = current] {
        if (!owns(context, cameras, grid.z * sizeof(Camera)) || !owns(context, target.numbers, 1)) {
            sticky = ILLEGAL_ADDRESS;
            return;
        }
        const std::string fault = fault_at(cameras);
        if (fault == "crash") raise(SIGKILL);
        while (fault == "stall") pause();
        if (!(sticky = atoi(fault.c_str()))) each_thread(grid, block, [&] { batch(cameras, target); });
    });
}

}  // namespace

#define LOCKED const std::lock_guard<std::mutex> guard(lock)
#define OF_DEVICE(device) \
    LOCKED;               \
    if (device < 0 || device >= (int)visible.size()) return visible.empty() ? NOT_INITIALIZED : INVALID_DEVICE
#define IN_CONTEXT                        \
    LOCKED;                               \
    if (!current) {                       \
        note("no context");               \
        return INVALID_CONTEXT;           \
    }                                     \
    if (sticky) return sticky

extern "C" {

int cuInit(unsigned) {
    LOCKED;
    visible.clear();
    for (const auto& card : entries("CUDA_VISIBLE_DEVICES", "0,1")) {
        if (card != "0" && card != "1") break;
        visible.push_back(&cards[stoi(card)]);
    }
    return visible.empty() ? NO_DEVICE : SUCCESS;
}

int cuGetErrorString(int code, const char** text) {
    static const std::map<int, const char*> texts = {
        {OUT_OF_MEMORY, "out of memory"}, {ILLEGAL_ADDRESS, "an illegal memory access was encountered"}};
    *text = texts.count(code) ? texts.at(code) : "stand-in error";
    return SUCCESS;
}

int cuDeviceGetCount(int* count) { OF_DEVICE(0); *count = visible.size(); return SUCCESS; }
int cuDeviceGet(int* device, int ordinal) { OF_DEVICE(ordinal); *device = ordinal; return SUCCESS; }
int cuDeviceGetAttribute(int* value, int, int device) { OF_DEVICE(device); *value = 0; return SUCCESS; }

int cuDeviceGetName(char* name, int length, int device) {
    OF_DEVICE(device);
    snprintf(name, length, "Stand-in %c", 'A' + visible[device]->card);
    return SUCCESS;
}

int cuDevicePrimaryCtxRetain(Context** context, int device) {
    OF_DEVICE(device);
    *context = visible[device];
    note("open " + std::to_string(visible[device]->card));
    return SUCCESS;
}

int cuDevicePrimaryCtxRelease_v2(int device) { OF_DEVICE(device); return SUCCESS; }
int cuCtxGetCurrent(Context** context) { *context = current; return SUCCESS; }
int cuCtxSetCurrent(Context* context) { current = context; return SUCCESS; }
int cuCtxSynchronize() { IN_CONTEXT; note("cost: stall"); return SUCCESS; }

int cuStreamCreate(Stream** stream, unsigned) {
    IN_CONTEXT;
    *stream = new Stream{current, std::make_shared<Queue>()};
    return SUCCESS;
}

int cuStreamSynchronize(Stream* stream) { IN_CONTEXT; note("cost: stall"); return run_to(stream->queue, end_of(stream)); }
int cuStreamDestroy_v2(Stream* stream) { IN_CONTEXT; run_to(stream->queue, end_of(stream)); delete stream; return sticky; }

int cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
    IN_CONTEXT;
    return enqueue(stream, [seen = *event] { run_to(seen.queue, seen.place); });
}

int cuEventCreate(Event** event, unsigned) { IN_CONTEXT; *event = new Event{current, nullptr, 0}; return SUCCESS; }
int cuEventSynchronize(Event* event) { IN_CONTEXT; note("cost: wait"); return run_to(event->queue, event->place); }
int cuEventDestroy_v2(Event* event) { IN_CONTEXT; delete event; return SUCCESS; }

int cuEventRecord(Event* event, Stream* stream) {
    IN_CONTEXT;
    if (event->context != stream->context) return INVALID_HANDLE;
    *event = {event->context, stream->queue, end_of(stream)};
    return SUCCESS;
}

int cuMemAlloc_v2(char** start, size_t bytes) { IN_CONTEXT; note("cost: allocation"); return allocate(start, bytes, current); }
int cuMemFree_v2(char* start) { IN_CONTEXT; return release(start, current); }
int cuMemHostAlloc(char** start, size_t bytes, unsigned) { IN_CONTEXT; note("cost: allocation"); return allocate(start, bytes, nullptr); }
int cuMemFreeHost(char* start) { IN_CONTEXT; return release(start, nullptr); }
int cuMemGetInfo_v2(size_t* room, size_t* all) { IN_CONTEXT; *room = (*all = capacity()) - current->used; return SUCCESS; }

int cuMemsetD8Async(void* to, unsigned char value, size_t bytes, Stream* stream) {
    IN_CONTEXT;
    return owns(current, to, bytes) ? enqueue(stream, [=] { memset(to, value, bytes); }) : INVALID_VALUE;
}

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    IN_CONTEXT;
    note((owns(nullptr, from, bytes) ? "upload " : "pageable ") + std::to_string(bytes));
    return owns(current, to, bytes) ? copy(to, from, bytes, from, stream) : INVALID_VALUE;
}

int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    IN_CONTEXT;
    note("cost: read " + std::to_string(bytes));
    return owns(current, from, bytes) ? copy(to, from, bytes, to, stream) : INVALID_VALUE;
}

int cuMemcpyDtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    IN_CONTEXT;
    return owns(current, to, bytes) && owns(current, from, bytes) ? copy(to, from, bytes, nullptr, stream) : INVALID_VALUE;
}

int cuModuleLoadData(Module** module, const char* ptx) {
    IN_CONTEXT;
    if (getenv("STAND_IN_OLD")) return UNSUPPORTED_PTX_VERSION;
    *module = new Module{current, ptx, {}};
    return SUCCESS;
}

int cuModuleUnload(Module* module) { IN_CONTEXT; delete module; return SUCCESS; }

int cuModuleGetFunction(Function** function, Module* module, const char* name) {
    IN_CONTEXT;
    if (module->ptx.find(".entry " + std::string(name) + "(") == std::string::npos) return NOT_FOUND;
    *function = &module->functions.emplace_back(Function{module->context, name});
    return SUCCESS;
}

int cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned, Stream* stream, void** parameters, void**) {
    IN_CONTEXT;
    const Index grid{grid_x, grid_y, grid_z}, block{block_x, block_y, block_z};
    if (!grid.x || !grid.y || !grid.z || max(grid.y, grid.z) > 65535) return INVALID_VALUE;
    if (block.x * block.y * block.z > 1024) return INVALID_VALUE;
    if (function->context != current) return INVALID_HANDLE;
    note("launch " + function->name);
    if (function->name == "batch") return launch_batch(grid, block, stream, parameters);
    const auto kernel = std::bind(disparity, parameter<const float*>(parameters, 0), parameter<unsigned char*>(parameters, 1),
                                  parameter<int>(parameters, 2), parameter<int>(parameters, 3), parameter<int>(parameters, 4));
    return enqueue(stream, [=] { each_thread(grid, block, kernel); });
}
}
