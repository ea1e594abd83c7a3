//! Ctrl-C, a request to end, and a hang-up.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::exit;
use crate::{Control, Error, Result, process};

pub(super) const INTERRUPTED: u8 = 130;
/// For what cannot be cancelled, such as a read from a pipe that never delivers.
const PATIENCE: Duration = Duration::from_secs(1);

static JOBS: OnceLock<Control> = OnceLock::new();
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// An interrupt cancels the jobs. With none, or if they do not end, it tidies up and ends the process.
pub(super) fn listen() {
    on_interrupt(|| {
        IS_INTERRUPTED.store(true, Ordering::Relaxed);
        if let Some(jobs) = JOBS.get() {
            jobs.cancel();
            std::thread::sleep(PATIENCE);
        }
        let _no_more_children = process::kill_all();
        let _no_more_files = process::abandon_all();
        exit::at_once(INTERRUPTED)
    });
}

pub(super) fn cancel_on_interrupt(jobs: &Control) {
    JOBS.get_or_init(|| jobs.clone());
}

pub(super) fn check_not_interrupted() -> Result<()> {
    if IS_INTERRUPTED.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
}

/// A program that has a handler of its own keeps it, and under `nohup` a hang-up stays ignored.
fn on_interrupt(handler: impl FnMut() + Send + 'static) {
    #[cfg(unix)]
    // SAFETY: no function is installed here. What was there is put back, or replaced by `ctrlc`.
    let before = unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    #[cfg_attr(not(unix), expect(unused_variables))]
    let installed = ctrlc::set_handler(handler);
    #[cfg(unix)]
    if before == libc::SIG_IGN || installed.is_err() {
        // SAFETY: as above.
        unsafe { libc::signal(libc::SIGHUP, before) };
    }
}
