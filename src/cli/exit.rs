//! Ending the process while a driver may still be at work.

use crate::process;

/// Does nothing unless a device was given up on, with work that may still be running.
pub(super) fn at_once_if_hung(status: u8) {
    if process::has_any_hung() {
        at_once(status);
    }
}

/// Skips the libraries' exit handlers, which would free what a driver's threads are using.
pub(super) fn at_once(status: u8) -> ! {
    #[cfg(unix)]
    // SAFETY: it has no preconditions.
    unsafe {
        libc::_exit(status.into())
    }
    // Windows stops the other threads before it runs any handler.
    #[cfg(not(unix))]
    std::process::exit(status.into())
}
