//! The Vulkan back end. `kernel` and `plan` describe work as data, `vk` owns the API's objects, and
//! a [`Network`] runs its plans in the [`Gpu`]'s workspaces.

pub(crate) mod caps;
mod choice;
mod compile;
pub(crate) mod kernel;
mod network;
mod pace;
pub(crate) mod plan;
pub(crate) mod program;
mod race;
mod recording;
mod resident;
mod self_test;
mod store;
mod thrift;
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
pub(crate) use network::{Network, Run, Turn};
pub(crate) use pace::Pace;
pub(crate) use recording::Timing;
pub(crate) use resident::ResidentImage;
pub(crate) use store::Store;
pub(crate) use tuning::Tuning;
pub(crate) use weights::Weights;
pub(crate) use workspace::Workspace;

use crate::Result;
use crate::host::{lock, may_block};
use crate::image::Size;
use crate::image::tile::Patch;
use crate::model::graph::Graph;
use caps::Caps;
use thrift::Thrift;
use vk::{LogicalDevice, Pipelines};

/// An open GPU, with all that its networks share.
pub(crate) struct Gpu {
    pub device: Arc<LogicalDevice>,
    pub pipelines: Pipelines,
    pool: Mutex<Pool>,
    returned: Condvar,
    /// Held while pixels cross to the device.
    bus: Mutex<()>,
    /// Why each self-test that failed did so, by its name in the cache.
    failures: Mutex<HashMap<String, String>>,
    /// What a submission's usual length is divided by.
    caution: f64,
}

struct Pool {
    idle: Vec<Workspace>,
    lent: usize,
    thrift: Thrift,
}

impl Gpu {
    /// A device that `was_lost` may have met a watchdog, so it gets smaller submissions.
    pub fn new(device: Arc<LogicalDevice>, was_lost: bool) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            pipelines: Pipelines::new(&device)?,
            device,
            pool: Mutex::new(Pool { idle: Vec::new(), lent: 0, thrift: Thrift::new() }),
            returned: Condvar::new(),
            bus: Mutex::default(),
            failures: Mutex::default(),
            caution: if was_lost { 16.0 } else { 1.0 },
        }))
    }

    pub fn caps(&self) -> &Caps {
        self.device.caps()
    }

    /// Waits until one is free. One that fails is not used again.
    fn with_workspace<T>(&self, graph: &Graph, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        let most = plan::tiles_in_flight(graph);
        let must_wait = |pool: &mut Pool| pool.lent >= most.min(pool.thrift.tiles_at_once) && may_block();
        let mut pool =
            self.returned.wait_while(lock(&self.pool), must_wait).unwrap_or_else(PoisonError::into_inner);
        pool.lent += 1;
        let mut workspace = pool.idle.pop().unwrap_or_default();
        drop(pool);
        // A panic must give the workspace back too, or later pictures would wait for it for ever.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut workspace)));
        let mut pool = lock(&self.pool);
        pool.lent -= 1;
        if matches!(outcome, Ok(Ok(_))) && pool.idle.len() + pool.lent < pool.thrift.tiles_at_once {
            pool.idle.push(workspace);
        }
        drop(pool);
        self.returned.notify_one();
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    /// One at a time. Side by side they would all arrive last, and the device would wait that long to begin.
    fn upload(&self, patch: Patch, input: &mut [u8]) {
        let _turn = may_block().then(|| lock(&self.bus));
        patch.copy_to(input);
    }

    /// After running out of memory on `tile`. Returns whether another try is worth it.
    pub fn make_do_with_less(&self, tile: Size) -> bool {
        let mut pool = lock(&self.pool);
        pool.idle.clear();
        self.device.review_memory();
        pool.thrift.note_failure(tile.area())
    }

    /// After a band or a picture for which there was memory enough.
    pub fn note_success(&self) {
        if lock(&self.pool).thrift.note_success() {
            self.device.review_memory();
            self.returned.notify_all();
        }
    }

    fn most_tile_pixels(&self) -> usize {
        lock(&self.pool).thrift.tile_pixels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_gives_its_workspace_back() {
        let (gpu, model) = (crate::testing::Backends::open().gpu, crate::model::filters::identity());
        let panicking = || gpu.with_workspace(&model.graph, |_| -> Result<()> { panic!("on purpose") });
        assert!(catch_unwind(AssertUnwindSafe(panicking)).is_err());
        assert_eq!(lock(&gpu.pool).lent, 0);
    }
}
