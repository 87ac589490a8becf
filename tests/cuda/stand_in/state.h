// Cards, contexts and errors, and the checks that every function of the interface begins with.

#pragma once

#include <ffnvcodec/dynlink_cuda.h>

#include <map>
#include <memory>
#include <mutex>

#include "environment.h"
#include "queue.h"

namespace {

// The values of the driver's CUresult.
enum {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    MAP_FAILED_ERROR = 205,
    UNSUPPORTED_PTX_VERSION = 222,
    INVALID_HANDLE = 400,
    NOT_FOUND = 500,
    NOT_READY = 600,
    ILLEGAL_ADDRESS = 700,
    NOT_SUPPORTED = 801,
};

// Whether a code is the fault of a running kernel, which a process cannot recover from.
bool is_sticky(int code) { return code >= ILLEGAL_ADDRESS && code != NOT_SUPPORTED; }

int unsupported(const std::string& what) {
    log_line("unsupported " + what);
    return NOT_SUPPORTED;
}

// Allocations and their rows begin at multiples of this, as on a real card.
constexpr size_t ALIGNMENT = 512;

struct Card;
struct Context;

struct Stream {
    Context* context;
    // Whether it takes turns with its context's null stream.
    bool is_blocking;
    std::shared_ptr<Queue> queue = std::make_shared<Queue>();
};

struct Context {
    explicit Context(Card* card) : card(card) {}

    Card* card;
    // It can be used only while this is above zero.
    int reference_count = 0;
    unsigned flags = 0;
    Stream null_stream{this, true};
    // All the others that it has.
    std::vector<Stream*> streams;
};

struct Card {
    explicit Card(int number) : number(number) {}

    // Its own number, whatever number CUDA_VISIBLE_DEVICES gives it as a device.
    int number;
    size_t used_bytes = 0;
    Context primary_context{this};
};

// Guards all the stand-in's state, and the kernels' `threadIdx`, `blockIdx` and `blockDim`.
std::mutex driver_mutex;
Card cards[] = {Card(0), Card(1)};
// The cards that CUDA_VISIBLE_DEVICES lists, by device number. It is empty before `cuInit`.
std::vector<Card*> visible_devices;

thread_local Context* current_context = nullptr;

int device_number_of(const Context* context) {
    int device = 0;
    while (visible_devices[device] != context->card) device++;
    return device;
}

// Counts a call, and gives the error that STAND_IN_FAIL wants of it.
int injected_error(const char* function) {
    static std::map<std::string, long> call_counts;

    const std::string wish = env_entry("STAND_IN_FAIL", std::string(function) + ":");
    if (wish.empty()) return SUCCESS;
    const long first_failing_call = stol(wish);
    if (++call_counts[function] < first_failing_call) return SUCCESS;

    const int code = stoi(wish.substr(wish.find('=') + 1));
    if (is_sticky(code)) sticky_error = code;
    return code;
}

}  // namespace

// Every function of the interface begins with one of these macros. Each holds the lock until the
// function returns, and returns an error where the driver would or a test wants one.

#define ENTER()                                            \
    const std::lock_guard<std::mutex> guard(driver_mutex); \
    if (const int code = injected_error(__func__)) return code

#define ENTER_WITH_DEVICE(device)                        \
    ENTER();                                             \
    if (visible_devices.empty()) return NOT_INITIALIZED; \
    if (device < 0 || device >= (int)visible_devices.size()) return INVALID_DEVICE

#define ENTER_WITH_CONTEXT()                                         \
    ENTER();                                                         \
    if (!current_context || current_context->reference_count == 0) { \
        log_line("no context");                                      \
        return INVALID_CONTEXT;                                      \
    }                                                                \
    if (sticky_error != SUCCESS) return sticky_error
