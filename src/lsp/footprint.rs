//! Keeps a server that runs all day small and out of the way. Elsewhere than Linux these do nothing.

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
