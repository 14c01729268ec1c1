//! glibc keeps freed memory, in an arena for each thread; parsing a fleet would stay resident for ever.

pub fn limit_arenas() {
    // SAFETY: it only sets a limit, and no other thread exists yet.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 2);
    }
}

/// Gives freed memory back now and then, whoever freed it.
pub async fn trim_regularly() {
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
        // SAFETY: it takes the allocator's own locks, and touches only free chunks.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
