//! Ctrl-C, a request to end, and a hang-up.

/// A program that has a handler of its own keeps it, and under `nohup` a hang-up stays ignored.
pub(super) fn on_interrupt(handler: impl FnMut() + Send + 'static) {
    #[cfg(unix)]
    // SAFETY: no function is installed here. What was there is put back, or replaced by `ctrlc`.
    let before = unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    let installed = ctrlc::set_handler(handler);
    #[cfg(unix)]
    if before == libc::SIG_IGN || installed.is_err() {
        // SAFETY: as above.
        unsafe { libc::signal(libc::SIGHUP, before) };
    }
}
