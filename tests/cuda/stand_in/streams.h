// Streams and events.

#pragma once

#include <algorithm>

#include "state.h"

namespace {

struct Event {
    Context* context;
    Mark mark;
};

// The stream that a caller's handle names, or null if that is of another context.
Stream* stream_of(Stream* handle) {
    // Null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD.
    constexpr uintptr_t LAST_DEFAULT_HANDLE = 2;
    if ((uintptr_t)handle <= LAST_DEFAULT_HANDLE) return &current_context->null_stream;
    return handle->context == current_context ? handle : nullptr;
}

void enqueue_wait(Stream* stream, const Mark& mark) {
    if (!mark.is_reached()) stream->queue->push([mark] { mark.reach(); });
}

// The null stream waits for what the blocking streams have been given so far, and they for it.
void take_turn(Stream* stream) {
    Stream* null_stream = &stream->context->null_stream;
    if (stream != null_stream) {
        if (stream->is_blocking) enqueue_wait(stream, end_of(null_stream->queue));
        return;
    }
    for (const Stream* other : stream->context->streams) {
        if (other->is_blocking) enqueue_wait(stream, end_of(other->queue));
    }
}

int enqueue(Stream* handle, Task task) {
    Stream* stream = stream_of(handle);
    if (!stream) return INVALID_HANDLE;
    take_turn(stream);
    stream->queue->push(std::move(task));
    return SUCCESS;
}

int run_all(Stream* handle) {
    Stream* stream = stream_of(handle);
    if (!stream) return INVALID_HANDLE;
    take_turn(stream);
    return end_of(stream->queue).reach();
}

int destroy_stream(Stream* stream) {
    std::vector<Stream*>& streams = current_context->streams;
    const auto found = std::find(streams.begin(), streams.end(), stream);
    if (found == streams.end()) return INVALID_HANDLE;

    const int result = run_all(stream);
    streams.erase(found);
    delete stream;
    return result;
}

// Work is never ready when first asked about, and always when asked again.
int query(const Mark& mark) {
    if (mark.is_reached()) return SUCCESS;
    mark.reach();
    return NOT_READY;
}

}  // namespace

extern "C" {

int cuStreamCreate(Stream** stream, unsigned flags) {
    ENTER_WITH_CONTEXT();
    const bool is_blocking = !(flags & CU_STREAM_NON_BLOCKING);
    *stream = new Stream{current_context, is_blocking};
    current_context->streams.push_back(*stream);
    return SUCCESS;
}

int cuStreamSynchronize(Stream* stream) {
    ENTER_WITH_CONTEXT();
    log_line("cost: stall");
    return run_all(stream);
}

int cuStreamQuery(Stream* handle) {
    ENTER_WITH_CONTEXT();
    const Stream* stream = stream_of(handle);
    return stream ? query(end_of(stream->queue)) : INVALID_HANDLE;
}

int cuStreamDestroy_v2(Stream* stream) {
    ENTER_WITH_CONTEXT();
    return destroy_stream(stream);
}

int cuStreamDestroy(Stream* stream) {
    ENTER_WITH_CONTEXT();
    return destroy_stream(stream);
}

int cuStreamWaitEvent(Stream* stream, Event* event, unsigned /*flags*/) {
    ENTER_WITH_CONTEXT();
    // The wait is for the event as it is now, even if it is later recorded again or destroyed.
    return enqueue(stream, [mark = event->mark] { mark.reach(); });
}

int cuEventCreate(Event** event, unsigned /*flags*/) {
    ENTER_WITH_CONTEXT();
    *event = new Event{current_context, {}};
    return SUCCESS;
}

int cuEventRecord(Event* event, Stream* handle) {
    ENTER_WITH_CONTEXT();
    Stream* stream = stream_of(handle);
    if (!stream || event->context != stream->context) return INVALID_HANDLE;
    take_turn(stream);
    event->mark = end_of(stream->queue);
    return SUCCESS;
}

int cuEventSynchronize(Event* event) {
    ENTER_WITH_CONTEXT();
    log_line("cost: wait");
    return event->mark.reach();
}

int cuEventQuery(Event* event) {
    ENTER_WITH_CONTEXT();
    return query(event->mark);
}

int cuEventDestroy_v2(Event* event) {
    ENTER_WITH_CONTEXT();
    delete event;
    return SUCCESS;
}

}  // extern "C"
