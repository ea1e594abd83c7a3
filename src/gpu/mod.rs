//! The Vulkan back end. `kernel` and `plan` describe work as data, `vk` owns the API's objects, and
//! a [`Network`] runs its plans in the [`Gpu`]'s workspaces.

mod backoff;
pub(crate) mod caps;
mod choice;
mod compile;
mod download;
mod execution;
mod frames;
pub(crate) mod kernel;
mod network;
mod pace;
pub(crate) mod peak;
pub(crate) mod plan;
pub(crate) mod program;
mod race;
mod recording;
mod self_test;
mod store;
pub(crate) mod tune;
mod tuning;
#[allow(unsafe_code)]
pub(crate) mod vk;
mod weights;
mod workspace;

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

pub use choice::DeviceChoice;
pub(crate) use compile::{check_support, compile};
pub(crate) use execution::Execution;
pub(crate) use frames::{DeviceFrame, DeviceFrames, Source, Target};
pub(crate) use network::Network;
pub(crate) use pace::Pace;
pub(crate) use recording::Timing;
pub(crate) use tuning::Tuning;
pub(crate) use weights::Weights;
pub(crate) use workspace::Workspace;

use crate::host::{lock, may_block};
use crate::image::tile::Patch;
use crate::{Result, Size};
use backoff::Backoff;
use caps::Caps;
use vk::{LogicalDevice, Pipelines};

/// An open GPU, with all that its networks share.
pub(crate) struct Gpu {
    pub device: Arc<LogicalDevice>,
    pub pipelines: Pipelines,
    pool: Mutex<Pool>,
    stock: Mutex<frames::Stock>,
    returned: Condvar,
    /// This lock is held while pixels cross to the device.
    bus: Mutex<()>,
    /// Why each self-test that failed did so, by its name in the cache.
    failures: Mutex<HashMap<String, String>>,
    /// What a submission's usual length is divided by.
    caution: f64,
    /// Tests count the pixels that come down here.
    #[cfg(test)]
    pub pixels_downloaded: std::sync::atomic::AtomicUsize,
}

struct Pool {
    idle: Vec<Workspace>,
    lent: usize,
    backoff: Backoff,
}

impl Gpu {
    /// A device that `was_lost` may have met a watchdog, so it gets smaller submissions.
    pub fn new(device: Arc<LogicalDevice>, was_lost: bool) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            pipelines: Pipelines::new(&device)?,
            device,
            pool: Mutex::new(Pool { idle: Vec::new(), lent: 0, backoff: Backoff::new() }),
            returned: Condvar::new(),
            stock: Mutex::default(),
            bus: Mutex::default(),
            failures: Mutex::default(),
            #[cfg(test)]
            pixels_downloaded: 0.into(),
            caution: if was_lost { 16.0 } else { 1.0 },
        }))
    }

    pub fn caps(&self) -> &Caps {
        self.device.caps()
    }

    /// Lends a workspace as soon as fewer than `most` are lent. One that fails is not used again.
    fn with_workspace<T>(&self, most: usize, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        let must_wait = |pool: &mut Pool| pool.lent >= most.min(pool.backoff.tiles_at_once) && may_block();
        let mut pool =
            self.returned.wait_while(lock(&self.pool), must_wait).unwrap_or_else(PoisonError::into_inner);
        pool.lent += 1;
        let mut workspace = pool.idle.pop().unwrap_or_default();
        drop(pool);
        // A panic must give the workspace back too, or later pictures would wait for it for ever.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut workspace)));
        let mut pool = lock(&self.pool);
        pool.lent -= 1;
        if matches!(outcome, Ok(Ok(_))) && pool.idle.len() + pool.lent < pool.backoff.tiles_at_once {
            pool.idle.push(workspace);
        }
        drop(pool);
        self.returned.notify_one();
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// Uploads one patch at a time. Side by side they would all arrive last, and the device would wait that
    /// long to begin.
    fn upload(&self, patch: Patch, input: &mut [u8], pitch: usize) {
        let _turn = may_block().then(|| lock(&self.bus));
        patch.copy_to(input, pitch);
    }

    /// Uses less memory after running out of it on `tile`. Returns whether another try is worth it.
    pub fn make_do_with_less(&self, tile: Size) -> bool {
        log::debug!("the device ran out of memory on a tile of {tile}");
        let mut pool = lock(&self.pool);
        pool.idle.clear();
        lock(&self.stock).buffers.clear();
        self.device.review_memory();
        pool.backoff.note_failure(tile.area())
    }

    /// After a band or a picture for which there was memory enough.
    pub fn note_success(&self) {
        if lock(&self.pool).backoff.note_success() {
            self.device.review_memory();
            self.returned.notify_all();
        }
    }

    fn most_tile_pixels(&self) -> usize {
        lock(&self.pool).backoff.tile_pixels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_gives_its_workspace_back() {
        let gpu = crate::testing::Backends::open().gpu;
        let panicking = || gpu.with_workspace(1, |_| -> Result<()> { panic!("on purpose") });
        assert!(catch_unwind(AssertUnwindSafe(panicking)).is_err());
        assert_eq!(lock(&gpu.pool).lent, 0);
    }
}
