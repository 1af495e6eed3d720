//! Work that must leave the thread that it is on, and panics that must not end a thread.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::thread::ScopedJoinHandle;

use anyhow::Result;
use futures::FutureExt;

/// A panic that was caught, with its message.
#[derive(Debug, thiserror::Error)]
#[error("sidelong hit a fault of its own ({0})")]
pub struct Panic(String);

impl Panic {
    fn of(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        // A message about a string quotes it from the first backtick on, and it may be a secret.
        Self(text.split(['`', '\n']).next().unwrap_or(text).trim().into())
    }
}

pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    std::panic::catch_unwind(AssertUnwindSafe(work)).map_err(Panic::of)
}

pub async fn catch_panic_in<T>(work: impl Future<Output = T>) -> Result<T, Panic> {
    AssertUnwindSafe(work).catch_unwind().await.map_err(Panic::of)
}

/// A panic on that thread goes on as one on this thread.
pub fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// How many threads are worth starting. More than eight only wait for the disk.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(8))
}

/// Runs `work` where it may block.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(|| catch_panic(work)).await??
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
        threads.into_iter().flat_map(join).collect()
    })
}
