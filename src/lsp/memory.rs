//! Syntax trees are many small blocks, which glibc would keep long after they are freed.

/// With an arena for each thread, one thread could not use what another has freed.
pub fn share_between_threads() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks what it changes.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}

/// Gives free pages back to the system. Blocks.
pub fn give_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and locks each arena while it works.
    unsafe {
        libc::malloc_trim(0);
    }
}
