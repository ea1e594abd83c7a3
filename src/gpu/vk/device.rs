//! An open device: its one queue and its memory.

use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ash::prelude::VkResult;
use ash::{ext, khr, vk};
use gpu_allocator::vulkan::{
    Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};

use super::{Adapter, Named, fault};
use crate::gpu::caps::Caps;
use crate::host::lock;
use crate::{Error, Result};

static HAS_ANY_HUNG: AtomicBool = AtomicBool::new(false);

/// Whether this process has given up on any device.
pub fn has_any_hung() -> bool {
    HAS_ANY_HUNG.load(Ordering::SeqCst)
}

pub(crate) struct LogicalDevice {
    pub(crate) raw: ash::Device,
    pub(crate) adapter: Adapter,
    queue: Mutex<vk::Queue>,
    allocator: ManuallyDrop<Mutex<Allocator>>,
    is_hung: AtomicBool,
    is_lost: AtomicBool,
    memory_budget: AtomicU64,
    /// The most that its buffers may take, and what they do.
    memory_limit: AtomicU64,
    memory_used: AtomicU64,
}

impl LogicalDevice {
    /// Enables the features that the kernels use, and `extensions`.
    pub fn open(adapter: &Adapter, extensions: &[&CStr]) -> Result<Arc<Self>> {
        let caps = &adapter.caps;
        let optional = [
            khr::portability_subset::NAME,
            khr::pipeline_executable_properties::NAME,
            ext::memory_budget::NAME,
        ];
        let mut extensions = extensions.to_vec();
        extensions.extend(optional.into_iter().filter(|name| adapter.offers(name)));

        let mut features11 =
            vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(caps.fp16);
        let mut features12 = vk::PhysicalDeviceVulkan12Features::default()
            .shader_float16(caps.fp16)
            .vulkan_memory_model(caps.has_matrices());
        let mut features13 = vk::PhysicalDeviceVulkan13Features::default()
            .subgroup_size_control(true)
            .compute_full_subgroups(true);
        let mut matrices = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
        let mut statistics = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default()
            .pipeline_executable_info(true);
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.queue_family)
            .queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .push_next(&mut features11)
            .push_next(&mut features12);
        if caps.subgroup.is_some() {
            info = info.push_next(&mut features13);
        }
        if caps.has_matrices() {
            extensions.push(khr::cooperative_matrix::NAME);
            info = info.push_next(&mut matrices);
        }
        if adapter.offers(khr::pipeline_executable_properties::NAME) {
            info = info.push_next(&mut statistics);
        }
        let extensions: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let instance = &adapter.instance.raw;
        // SAFETY: the adapter reported each of these features.
        let raw =
            unsafe { instance.create_device(adapter.raw, &info.enabled_extension_names(&extensions), None) }
                .named("vkCreateDevice")?;

        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: raw.clone(),
            physical_device: adapter.raw,
            debug_settings: Default::default(),
            buffer_device_address: false,
            // Pinning host memory is slow, so a small picture should not have to pin much.
            allocation_sizes: AllocationSizes::new(32 << 20, 8 << 20),
        });
        // SAFETY: nothing has been made from the device.
        let allocator =
            allocator.map_err(allocation_error).inspect_err(|_| unsafe { raw.destroy_device(None) })?;
        // SAFETY: this queue was asked for above.
        let queue = unsafe { raw.get_device_queue(adapter.queue_family, 0) };
        Ok(Arc::new(Self {
            raw,
            adapter: adapter.clone(),
            queue: Mutex::new(queue),
            allocator: ManuallyDrop::new(Mutex::new(allocator)),
            is_hung: AtomicBool::new(false),
            is_lost: AtomicBool::new(false),
            memory_budget: caps.memory_bytes.into(),
            memory_limit: u64::MAX.into(),
            memory_used: 0.into(),
        }))
    }

    pub fn caps(&self) -> &Caps {
        &self.adapter.caps
    }

    pub fn limit_memory(&self, bytes: u64) {
        self.memory_limit.store(bytes, Ordering::Relaxed);
    }

    /// What plans may count on.
    pub fn memory_bytes(&self) -> u64 {
        self.memory_budget.load(Ordering::Relaxed).min(self.memory_limit.load(Ordering::Relaxed))
    }

    /// For when other programs may have taken memory, or given it back.
    pub fn review_memory(&self) {
        self.memory_budget.store(self.adapter.memory_budget(), Ordering::Relaxed);
    }

    /// Counts `bytes` against the limit, until they are handed to [`Self::unreserve`].
    pub(crate) fn reserve(&self, bytes: u64) -> Result<()> {
        let limit = self.memory_limit.load(Ordering::Relaxed);
        let add = |used: u64| used.checked_add(bytes).filter(|&total| total <= limit);
        self.memory_used.try_update(Ordering::Relaxed, Ordering::Relaxed, add).map(drop).map_err(|_| {
            Error::DeviceMemory(message!(
                "the model needs more than the {} MiB of device memory that it may use",
                limit >> 20
            ))
        })
    }

    pub(crate) fn unreserve(&self, bytes: u64) {
        self.memory_used.fetch_sub(bytes, Ordering::Relaxed);
    }

    /// Hold the result while making a pipeline. Where the driver needs it, all devices of the process take turns.
    pub fn turn_to_compile(&self) -> Option<MutexGuard<'static, ()>> {
        static TURN: Mutex<()> = Mutex::new(());
        (!self.caps().compiles_in_parallel).then(|| lock(&TURN))
    }

    /// Gives up on work that was submitted and not seen to end. It may still be running, so from now on
    /// nothing of this device's is freed, changed or submitted.
    pub(crate) fn give_up(self: &Arc<Self>) {
        self.is_hung.store(true, Ordering::SeqCst);
        HAS_ANY_HUNG.store(true, Ordering::SeqCst);
        std::mem::forget(self.clone());
    }

    pub(crate) fn is_hung(&self) -> bool {
        self.is_hung.load(Ordering::SeqCst)
    }

    /// Names a failed call as [`Named::named`] does, and remembers the loss of the device.
    pub(crate) fn watched<T>(&self, outcome: VkResult<T>, call: &str) -> Result<T> {
        self.is_lost.fetch_or(matches!(outcome, Err(vk::Result::ERROR_DEVICE_LOST)), Ordering::SeqCst);
        outcome.named(call)
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::SeqCst)
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.is_lost() || self.is_hung()
    }

    pub(crate) fn check_responding(&self) -> Result<()> {
        if self.is_hung() { Err(Error::Device("the device stopped responding".into())) } else { Ok(()) }
    }

    /// Vulkan lets only one thread use a queue at a time.
    pub(crate) fn queue(&self) -> MutexGuard<'_, vk::Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `linear` is false for images, which may not share a page with buffers.
    pub(crate) fn allocate(
        &self,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
        allocation_scheme: AllocationScheme,
    ) -> Result<Allocation> {
        fault::on_allocation(requirements.size).named("vkAllocateMemory")?;
        let request = AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        crate::host::lock(&self.allocator).allocate(&request).map_err(allocation_error)
    }

    pub(crate) fn free(&self, allocation: Allocation) {
        // It fails only for an allocation that is not its own.
        let _ = self.allocator.lock().unwrap_or_else(PoisonError::into_inner).free(allocation);
    }
}

fn allocation_error(error: AllocationError) -> Error {
    match error {
        AllocationError::OutOfMemory => Error::DeviceMemory("the device ran out of memory".into()),
        other => Error::Device(message!("cannot allocate device memory: {other}")),
    }
}

impl Drop for LogicalDevice {
    fn drop(&mut self) {
        // SAFETY: every child holds the device alive, so all are gone. The allocator goes first
        // because it frees its blocks through the device.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            self.raw.destroy_device(None);
        }
    }
}
