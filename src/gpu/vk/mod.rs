//! Owned Vulkan objects. Each keeps its parent alive and frees itself when dropped.
//!
//! Nearly every call here is `unsafe` for one reason: Vulkan trusts that handles are alive, belong
//! to the device they are used with, and are not in use by the GPU when freed. Ownership gives the
//! first two. The third holds because [`Commands::run`] refuses to run if an object that it names
//! is gone, keeps the others from being freed, and waits for its work before it returns. If
//! that wait fails, the device counts as hung, and its objects are leaked instead of freed.

mod adapter;
mod buffer;
mod commands;
mod device;
pub(crate) mod fault;
mod instance;
mod lavapipe;
mod liveness;
mod pipeline;

pub(crate) use adapter::{Adapter, Unusable};
pub(crate) use buffer::{Buffer, Memory, fresh_id};
pub(crate) use commands::{Commands, Recorder, Timestamps};
pub(crate) use device::LogicalDevice;
pub use device::has_any_hung;
pub(crate) use instance::Instance;
pub use instance::check_validation;
pub(crate) use pipeline::{Descriptors, Pipeline, Pipelines};

use ash::vk;

use crate::{Error, Result};

/// Turns a Vulkan status into an error that names the call.
pub(crate) trait Named<T> {
    fn named(self, call: &str) -> Result<T>;
}

impl<T> Named<T> for ash::prelude::VkResult<T> {
    fn named(self, call: &str) -> Result<T> {
        self.map_err(|status| match status {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
                Error::DeviceMemory(message!("the device ran out of memory in {call}"))
            }
            vk::Result::ERROR_DEVICE_LOST => {
                Error::Device(message!("the device was lost in {call}: its driver crashed or was reset"))
            }
            _ => Error::Device(message!("{call} failed with {status:?}")),
        })
    }
}

fn text(name: Result<&std::ffi::CStr, std::ffi::FromBytesUntilNulError>) -> String {
    name.map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}
