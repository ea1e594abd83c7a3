//! Work that leaves the interpreter free, and that Ctrl-C can stop.

use std::sync::Mutex;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use vkupscale::{Control, PixelFormat};

use crate::errors::exception;

/// How often a long call looks for Ctrl-C.
const GLANCE: Duration = Duration::from_millis(50);

/// Python's signal handlers run only when the calling thread lets them, so another does the work.
pub fn interruptibly<T: Send>(
    py: Python,
    work: impl FnOnce(&Control) -> vkupscale::Result<T> + Send,
) -> PyResult<T> {
    let control = &Control::default();
    py.detach(|| {
        std::thread::scope(|scope| {
            let (is_working, ending) = channel::<()>();
            let worker = scope.spawn(move || {
                let _held = is_working;
                work(control)
            });
            while ending.recv_timeout(GLANCE) == Err(RecvTimeoutError::Timeout) {
                // While the interpreter shuts down, nobody is left to want the result.
                let signals = Python::try_attach(|py| py.check_signals());
                signals
                    .unwrap_or(Err(exception(vkupscale::Error::Cancelled)))
                    .inspect_err(|_| control.cancel())?;
            }
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map_err(exception)
        })
    })
}

/// The sizes of an input and its result, and their format.
pub type Shape = ([u32; 2], [u32; 2], PixelFormat);

/// Spares a run of quick calls the second thread, whose start and end would be much of their time.
#[derive(Default)]
pub struct Calls {
    /// The last call's, if that took less than a glance.
    quick: Mutex<Option<Shape>>,
}

impl Calls {
    pub fn run(
        &self,
        py: Python,
        shape: Shape,
        work: impl FnOnce(&Control) -> vkupscale::Result<()> + Send,
    ) -> PyResult<()> {
        let quick = || self.quick.lock().expect("nothing panics while it is held");
        let (is_quick, start) = (*quick() == Some(shape), Instant::now());
        let outcome = if is_quick {
            py.detach(|| work(&Control::default())).map_err(exception)
        } else {
            interruptibly(py, work)
        };
        *quick() = (outcome.is_ok() && start.elapsed() < GLANCE).then_some(shape);
        outcome
    }
}
