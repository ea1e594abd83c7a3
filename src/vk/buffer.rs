//! Buffers and their memory.

use std::sync::Arc;

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;

use super::{Device, Named};
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Memory {
    Device,
    /// Mapped, for transfers either way.
    Host,
}

pub(crate) struct Buffer {
    device: Arc<Device>,
    pub(super) raw: vk::Buffer,
    allocation: Allocation,
    pub(super) bytes: u64,
}

impl Buffer {
    /// The size is rounded up, since shaders read whole words and vectors.
    pub fn new(device: &Arc<Device>, bytes: u64, memory: Memory) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        let bytes = bytes.max(1).next_multiple_of(16);
        let usage = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        // Uploads use cached host memory too: the alternative is a window onto the device's own,
        // which is small and slow for the CPU to write to in pieces.
        let location =
            if memory == Memory::Host { MemoryLocation::GpuToCpu } else { MemoryLocation::GpuOnly };
        // SAFETY: the buffer is new, and is bound once, to memory that meets its requirements.
        unsafe {
            let raw =
                device.raw.create_buffer(&vk::BufferCreateInfo::default().size(bytes).usage(usage), None);
            let mut buffer = Self {
                device: device.clone(),
                raw: raw.named("vkCreateBuffer")?,
                allocation: Allocation::default(),
                bytes,
            };
            buffer.allocation =
                device.allocate(device.raw.get_buffer_memory_requirements(buffer.raw), location, true)?;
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
        // SAFETY: see the module's note on waiting.
        unsafe { self.device.raw.destroy_buffer(self.raw, None) };
        self.device.free(std::mem::take(&mut self.allocation));
    }
}
