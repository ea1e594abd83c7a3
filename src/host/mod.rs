//! What any part may need of the machine that it runs on.

pub(crate) mod advice;
pub(crate) mod cache;
mod cgroup;
mod control;
pub(crate) mod memory;
pub mod text;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use control::{Control, Progress};

use crate::Error;

/// What is directly in a folder and `is_wanted`, by name.
pub(crate) fn files_in(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> crate::Result<Vec<PathBuf>> {
    let listed = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut files = listed.map_err(|error| Error::file(folder, error))?;
    files.retain(|path| is_wanted(path));
    files.sort();
    Ok(files)
}

/// What a panicking thread left behind is still consistent in every use here.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread of rayon's takes up other jobs while it waits for its own. If one of those blocked on
/// what that thread holds, neither would end; so such threads never wait for their turn.
pub(crate) fn may_block() -> bool {
    rayon::current_thread_index().is_none()
}

/// Compiles `work`, which must be `#[inline(always)]`, for the CPU's widest vectors. Without the bound
/// here, a closure would be called through a shim that is not inlined, and get the narrowest.
pub(crate) fn vectorised(work: impl FnOnce()) {
    pulp::Arch::new().dispatch(work);
}

/// Returns the median, which suits timings because a busy machine skews them one way only.
pub(crate) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
