// Work that runs only when something waits for it.

#pragma once

#include <deque>
#include <functional>
#include <memory>

namespace {

// The fault that a kernel has met, or zero. After one, no more work runs.
int sticky_error = 0;

using Task = std::function<void()>;

// A stream's work. Events share it, since they can outlive their stream.
class Queue {
  public:
    void push(Task task) { pending.push_back({std::move(task), /*is_eager=*/false}); }

    // Queues a task that runs as soon as those before it have, though nothing waits for it.
    void push_eager(Task task) {
        pending.push_back({std::move(task), /*is_eager=*/true});
        run_until(0);
    }

    size_t submitted_count() const { return finished_count + pending.size(); }

    bool has_finished(size_t task_count) const { return finished_count >= task_count; }

    // Runs tasks until this many have finished since the queue was made.
    void run_until(size_t task_count) {
        while (!pending.empty() && (!has_finished(task_count) || pending.front().is_eager)) {
            const Task task = std::move(pending.front().task);
            pending.pop_front();
            finished_count++;
            if (!sticky_error) task();
        }
    }

  private:
    struct Entry {
        Task task;
        bool is_eager;
    };

    std::deque<Entry> pending;
    size_t finished_count = 0;
};

// A place in a queue. One that has no queue has been reached from the start.
struct Mark {
    std::shared_ptr<Queue> queue;
    size_t task_count = 0;

    bool is_reached() const { return !queue || queue->has_finished(task_count); }

    // Runs the work before it, and gives the fault that any work has met.
    int reach() const {
        if (queue) queue->run_until(task_count);
        return sticky_error;
    }
};

Mark end_of(const std::shared_ptr<Queue>& queue) { return {queue, queue->submitted_count()}; }

}  // namespace
