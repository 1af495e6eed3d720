//! Work that must leave the thread that it is on.

use anyhow::Result;

/// How many threads are worth starting. More than eight only wait for the disk.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8))
}

/// Runs `work` where it may block.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Keeps the order. A few items are not worth a thread.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let run = |part: &[T]| part.iter().map(&work).collect::<Vec<_>>();
    if items.len() < 32 {
        return run(items);
    }
    std::thread::scope(|scope| {
        let parts = items.chunks(items.len().div_ceil(cores()));
        let threads: Vec<_> = parts.map(|part| scope.spawn(|| run(part))).collect();
        let done = threads.into_iter().map(|thread| thread.join());
        done.flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}
