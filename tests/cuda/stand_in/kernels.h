// Modules and launches. The kernels' own source is compiled as C++.

#pragma once

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>

#include "memory.h"
#include "streams.h"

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

#include "../../../examples/stereo.cu"
#include "../../../shaders/cuda/batch.cu"

namespace {

// The limits of a launch on a real device.
constexpr unsigned MAX_GRID_Y_OR_Z = 65535;
constexpr unsigned MAX_THREADS_PER_BLOCK = 1024;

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

// ---- Faults ----

// The FAULT that STAND_IN_FAULTS gives a batch of these cameras, or an empty string.
std::string requested_fault(const Camera* cameras) {
    const unsigned char* first_sample = cameras[0].components[0].start;
    // A camera without a picture has no samples.
    if (!first_sample) return "";
    return env_entry("STAND_IN_FAULTS", std::to_string(*first_sample) + "=");
}

// The error code that a FAULT names. It is SUCCESS for `crash`, `stall` and an empty string.
int error_code_of(const std::string& fault) { return atoi(fault.c_str()); }

// Whether each component of a camera lies in one of a context's allocations.
bool owns_samples(const Context* context, const Camera& camera) {
    const size_t sample_bytes = camera.mask > 0xff ? 2 : 1;
    for (const Component& component : camera.components) {
        if (!component.start) continue;
        const size_t across = (size_t)component.last[0] * component.step[0];
        const size_t down = (size_t)component.last[1] * component.step[1];
        if (!owns(context, component.start, across + down + sample_bytes)) return false;
    }
    return true;
}

bool owns_cameras(const Context* context, const Camera* cameras, size_t count) {
    if (!owns(context, cameras, count * sizeof(Camera))) return false;
    const auto is_owned = [context](const Camera& camera) { return owns_samples(context, camera); };
    return std::all_of(cameras, cameras + count, is_owned);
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
        if (const int error = run_all(launch.stream)) return error;
        const int code = error_code_of(requested_fault(cameras));
        if (code != SUCCESS && !is_sticky(code)) return code;
    }

    const Context* context = current_context;
    return enqueue(launch.stream, [=] {
        // As on a device, memory of another context is noticed only when the kernel runs.
        const size_t camera_count = launch.grid.z;
        if (!owns_cameras(context, cameras, camera_count) || !owns(context, target.numbers, 1)) {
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

extern "C" {

int cuModuleLoadData(Module** module, const char* ptx) {
    ENTER_WITH_CONTEXT();
    if (getenv("STAND_IN_OLD")) return UNSUPPORTED_PTX_VERSION;
    *module = new Module{current_context, ptx, {}};
    return SUCCESS;
}

int cuModuleUnload(Module* module) {
    ENTER_WITH_CONTEXT();
    delete module;
    return SUCCESS;
}

int cuModuleGetFunction(Function** function, Module* module, const char* name) {
    ENTER_WITH_CONTEXT();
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
    ENTER_WITH_CONTEXT();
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
