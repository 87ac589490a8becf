//! Spreading the reading and comparing of recordings over the cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::Result;

/// Does some work on each item, with a thread for each core.
///
/// The results are in the items' order. If any fail, the error is that of the first.
pub(super) fn map_in_parallel<T: Sync, U: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    // Items differ widely in how long they take, so each thread takes the next one that is left.
    let next_index = AtomicUsize::new(0);
    let work_until_done = || {
        let mut results = Vec::new();
        loop {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else {
                return results;
            };
            results.push((index, work(item)));
        }
    };

    let core_count = crate::cores::count();
    let mut results = thread::scope(|scope| {
        // This thread works too, so one that cannot be started costs only time.
        let mut workers = Vec::new();
        for _ in 1..core_count.min(items.len()) {
            let builder = thread::Builder::new().name("align".into());
            match builder.spawn_scoped(scope, work_until_done) {
                Ok(worker) => workers.push(worker),
                Err(error) => log::debug!("aligning on one thread fewer: {error}"),
            }
        }

        let mut results = work_until_done();
        for worker in workers {
            match worker.join() {
                Ok(more) => results.extend(more),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        results
    });

    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
