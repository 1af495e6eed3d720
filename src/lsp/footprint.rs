//! Keeps a server that runs all day small and out of the way. Elsewhere than Linux these do nothing.

use std::time::Duration;

/// With glibc's arena for each thread, one thread could not use what another has freed.
pub fn share_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks what it changes.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}

/// Syntax trees are many small blocks, whose pages glibc keeps after they are freed. Blocks.
pub fn give_memory_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena while it works.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Lets every other thread and program go before this thread, for the rest of its life.
pub fn stand_back() {
    #[cfg(target_os = "linux")]
    // SAFETY: it takes no pointer. On Linux, priority belongs to the thread.
    unsafe {
        libc::nice(19);
    }
}

/// Runs `work` with its usual share of the processor, but lets a keystroke interrupt it at once.
pub fn giving_way<T>(work: impl FnOnce() -> T) -> T {
    // From 6.12 on, Linux lets a waking thread go before one that has asked for longer turns.
    set_turn(Duration::from_millis(100));
    let result = work();
    set_turn(Duration::ZERO);
    result
}

/// Zero is the default.
#[cfg(target_os = "linux")]
fn set_turn(length: Duration) {
    // SAFETY: zeroes are a valid `sched_attr`, and the kernel is told its size.
    unsafe {
        let mut own: libc::sched_attr = std::mem::zeroed();
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut own, size_of_val(&own), 0) == 0 {
            own.sched_runtime = length.as_nanos() as u64;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const own, 0);
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn set_turn(_length: Duration) {}
