//! Buffers and their memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{Allocation, AllocationScheme};

use super::liveness::Liveness;
use super::{LogicalDevice, Named};
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Memory {
    Device,
    /// It lies on the device, and is bound as a uniform buffer.
    Uniform,
    /// It is mapped, for the host to read.
    Host,
    /// It is mapped, for the host to write and never read.
    Upload,
}

/// Returns a number that nothing else has had.
pub(crate) fn fresh_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

pub(crate) struct Buffer {
    pub(crate) id: u64,
    device: Arc<LogicalDevice>,
    pub(super) raw: vk::Buffer,
    allocation: Allocation,
    pub(crate) bytes: u64,
    pub(crate) memory: Memory,
    /// What it counts against the device's limit.
    reserved: u64,
    pub(super) liveness: Liveness,
}

impl Buffer {
    /// The size is rounded up, since shaders read whole words and vectors.
    pub fn new(device: &Arc<LogicalDevice>, bytes: u64, memory: Memory) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let bytes = bytes.max(1).next_multiple_of(16);
        let usage = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let location = match memory {
            Memory::Device | Memory::Uniform => MemoryLocation::GpuOnly,
            Memory::Host => MemoryLocation::GpuToCpu,
            // The device's own where the host can reach it, so that the device need not wait for the bus.
            Memory::Upload => MemoryLocation::CpuToGpu,
        };
        // SAFETY: the buffer is new, and is bound once, to memory that meets its requirements.
        unsafe {
            let raw =
                device.raw.create_buffer(&vk::BufferCreateInfo::default().size(bytes).usage(usage), None);
            let (id, raw) = (fresh_id(), raw.named("vkCreateBuffer")?);
            let (allocation, reserved, liveness) = Default::default();
            let mut buffer =
                Self { id, device: device.clone(), raw, allocation, bytes, memory, reserved, liveness };
            if memory != Memory::Host {
                device.reserve(bytes)?;
                buffer.reserved = bytes;
            }
            let requirements = device.raw.get_buffer_memory_requirements(buffer.raw);
            // Large ones would leave large gaps in shared blocks, which the limit does not see.
            let scheme = if bytes > 4 << 20 {
                AllocationScheme::DedicatedBuffer(buffer.raw)
            } else {
                AllocationScheme::GpuAllocatorManaged
            };
            buffer.allocation = device.allocate(requirements, location, true, scheme)?;
            let (memory, offset) = (buffer.allocation.memory(), buffer.allocation.offset());
            device.raw.bind_buffer_memory(buffer.raw, memory, offset).named("vkBindBufferMemory")?;
            Ok(buffer)
        }
    }

    pub fn mapped(&self) -> &[u8] {
        &self.allocation.mapped_slice().expect("a host buffer")[..self.bytes as usize]
    }

    pub fn mapped_mut(&mut self) -> &mut [u8] {
        &mut self.allocation.mapped_slice_mut().expect("a host buffer")[..self.bytes as usize]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.liveness.end();
        if self.device.is_hung() {
            return;
        }
        // SAFETY: see the module's note on waiting.
        unsafe { self.device.raw.destroy_buffer(self.raw, None) };
        self.device.free(std::mem::take(&mut self.allocation));
        self.device.unreserve(self.reserved);
    }
}
