//! The Vulkan back end. `kernel` and `plan` describe work as data, `vk` owns the API's objects, and
//! a [`Network`] runs its plans in the [`Gpu`]'s workspaces.

pub(crate) mod caps;
mod choice;
pub(crate) mod kernel;
mod network;
pub(crate) mod plan;
pub(crate) mod program;
mod recording;
mod resident;
mod self_test;
mod store;
pub(crate) mod tune;
mod tuning;
#[allow(unsafe_code)]
pub(crate) mod vk;
mod weights;
mod workspace;

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

pub use choice::DeviceChoice;
pub(crate) use network::{Network, Pace, Run, Turn};
pub(crate) use recording::Timing;
pub(crate) use resident::ResidentImage;
pub(crate) use self_test::{check_support, compile};
pub(crate) use store::Store;
pub(crate) use tuning::Tuning;
pub(crate) use weights::Weights;
pub(crate) use workspace::Workspace;

use crate::Result;
use crate::host::{lock, may_block};
use crate::image::Size;
use caps::Caps;
use vk::{LogicalDevice, Pipelines};

/// While the device has one tile, the host copies another in and a third out.
pub(crate) const TILES_IN_FLIGHT: usize = 3;
/// In pixels. Below this a tile is mostly halo, and a smaller one would save nothing.
const SMALLEST_TILE: usize = 64;

/// An open GPU, with all that its networks share.
pub(crate) struct Gpu {
    pub device: Arc<LogicalDevice>,
    pub pipelines: Pipelines,
    pool: Mutex<Pool>,
    returned: Condvar,
    /// Why each self-test that failed did so, by its name in the cache.
    failures: Mutex<HashMap<String, String>>,
}

struct Pool {
    idle: Vec<Workspace>,
    lent: usize,
    /// This and the next are lowered when memory runs out.
    most_lent: usize,
    max_tile_pixels: usize,
}

impl Gpu {
    pub fn new(device: Arc<LogicalDevice>) -> Result<Arc<Self>> {
        let pool =
            Pool { idle: Vec::new(), lent: 0, most_lent: TILES_IN_FLIGHT, max_tile_pixels: usize::MAX };
        Ok(Arc::new(Self {
            pipelines: Pipelines::new(&device)?,
            device,
            pool: Mutex::new(pool),
            returned: Condvar::new(),
            failures: Mutex::default(),
        }))
    }

    pub fn caps(&self) -> &Caps {
        self.device.caps()
    }

    /// Waits until one is free. One that fails is not used again.
    fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        let must_wait = |pool: &mut Pool| pool.lent >= pool.most_lent && may_block();
        let mut pool =
            self.returned.wait_while(lock(&self.pool), must_wait).unwrap_or_else(PoisonError::into_inner);
        pool.lent += 1;
        let mut workspace = pool.idle.pop().unwrap_or_default();
        drop(pool);
        let outcome = work(&mut workspace);
        let mut pool = lock(&self.pool);
        pool.lent -= 1;
        if outcome.is_ok() && pool.idle.len() + pool.lent < pool.most_lent {
            pool.idle.push(workspace);
        }
        self.returned.notify_one();
        outcome
    }

    /// After running out of memory on `tile`: keeps to one tile at a time, and then to smaller
    /// ones. Returns whether that is worth another try.
    pub fn make_do_with_less(&self, tile: Size) -> bool {
        let mut pool = lock(&self.pool);
        pool.idle.clear();
        if std::mem::replace(&mut pool.most_lent, 1) > 1 {
            return true;
        }
        pool.max_tile_pixels = pool.max_tile_pixels.min(tile.area() / 2).max(SMALLEST_TILE);
        tile.area() > SMALLEST_TILE
    }
}
