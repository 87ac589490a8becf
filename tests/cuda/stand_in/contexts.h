// Making contexts, ending them, and choosing a thread's own.

#pragma once

#include <deque>

#include "memory.h"
#include "state.h"

namespace {

// Those that are not primary. They stay here when destroyed, so that a late use is refused.
std::deque<Context> created_contexts;

// The contexts that pushes have covered on this thread.
thread_local std::vector<Context*> covered_contexts;

void push_context(Context* context) {
    covered_contexts.push_back(current_context);
    current_context = context;
}

void pop_context() {
    current_context = nullptr;
    if (covered_contexts.empty()) return;
    current_context = covered_contexts.back();
    covered_contexts.pop_back();
}

int release_primary_context(int device) {
    Context& context = visible_devices[device]->primary_context;
    if (context.reference_count == 0) return INVALID_CONTEXT;
    context.reference_count--;
    return SUCCESS;
}

}  // namespace

extern "C" {

int cuDevicePrimaryCtxRetain(Context** context, int device) {
    ENTER_WITH_DEVICE(device);
    Card* card = visible_devices[device];
    card->primary_context.reference_count++;
    *context = &card->primary_context;
    log_line("open", card->number);
    return SUCCESS;
}

int cuDevicePrimaryCtxRelease(int device) {
    ENTER_WITH_DEVICE(device);
    return release_primary_context(device);
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    ENTER_WITH_DEVICE(device);
    return release_primary_context(device);
}

int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
    ENTER_WITH_DEVICE(device);
    const Context& context = visible_devices[device]->primary_context;
    *flags = context.flags;
    *is_active = context.reference_count > 0;
    return SUCCESS;
}

int cuDevicePrimaryCtxSetFlags(int device, unsigned flags) {
    ENTER_WITH_DEVICE(device);
    visible_devices[device]->primary_context.flags = flags;
    return SUCCESS;
}

int cuCtxCreate_v2(Context** context, unsigned flags, int device) {
    ENTER_WITH_DEVICE(device);
    Context& created = created_contexts.emplace_back(visible_devices[device]);
    created.reference_count = 1;
    created.flags = flags;
    log_line("new context", created.card->number);
    push_context(&created);
    *context = &created;
    return SUCCESS;
}

int cuCtxDestroy_v2(Context* context) {
    ENTER();
    if (!context || context->reference_count == 0) return INVALID_CONTEXT;
    if (context == &context->card->primary_context) return INVALID_CONTEXT;
    context->reference_count = 0;
    deallocate_all(context);
    if (context == current_context) pop_context();
    return SUCCESS;
}

int cuCtxGetCurrent(Context** context) {
    ENTER();
    *context = current_context;
    return SUCCESS;
}

int cuCtxSetCurrent(Context* context) {
    ENTER();
    current_context = context;
    return SUCCESS;
}

int cuCtxPushCurrent_v2(Context* context) {
    ENTER();
    if (!context || context->reference_count == 0) {
        log_line("no context");
        return INVALID_CONTEXT;
    }
    push_context(context);
    return SUCCESS;
}

int cuCtxPopCurrent_v2(Context** context) {
    ENTER();
    if (!current_context) return INVALID_CONTEXT;
    if (context) *context = current_context;
    pop_context();
    return SUCCESS;
}

int cuCtxGetDevice(int* device) {
    ENTER_WITH_CONTEXT();
    *device = device_number_of(current_context);
    return SUCCESS;
}

int cuCtxSynchronize() {
    ENTER_WITH_CONTEXT();
    log_line("cost: stall");
    for (const Stream* stream : current_context->streams) end_of(stream->queue).reach();
    return end_of(current_context->null_stream.queue).reach();
}

}  // extern "C"
