//! Images to draw frames into.

use std::sync::Arc;

use ash::vk::{self, ImageLayout as Layout};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;

use crate::gpu::vk::{Buffer, LogicalDevice, Named, Recorder};
use crate::{Result, Size};

const COLOUR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const ALL_OF_IT: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: COLOUR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// Eight-bit RGBA.
pub(crate) struct Offscreen {
    device: Arc<LogicalDevice>,
    raw: vk::Image,
    allocation: Allocation,
    view: vk::ImageView,
    pub size: Size,
}

pub(super) fn extent(size: Size) -> vk::Extent2D {
    vk::Extent2D { width: size.width, height: size.height }
}

pub(super) fn create_view(
    device: &LogicalDevice,
    image: vk::Image,
    format: vk::Format,
) -> Result<vk::ImageView> {
    let info = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(vk::ImageViewType::TYPE_2D)
        .format(format)
        .subresource_range(ALL_OF_IT);
    // SAFETY: the image is alive and has this format.
    unsafe { device.raw.create_image_view(&info, None) }.named("vkCreateImageView")
}

impl Offscreen {
    pub(super) const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

    pub fn new(device: &Arc<LogicalDevice>, size: Size) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(Self::FORMAT)
            .extent(extent(size).into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::COLOR_ATTACHMENT | Usage::TRANSFER_DST | Usage::TRANSFER_SRC);
        // SAFETY: the image is new, and is bound once, to memory that meets its requirements.
        let mut image = unsafe {
            let raw = device.raw.create_image(&info, None).named("vkCreateImage")?;
            let (allocation, view) = Default::default();
            let mut image = Self { device: device.clone(), raw, allocation, view, size };
            let needs = device.raw.get_image_memory_requirements(raw);
            let scheme = gpu_allocator::vulkan::AllocationScheme::GpuAllocatorManaged;
            image.allocation = device.allocate(needs, MemoryLocation::GpuOnly, false, scheme)?;
            device
                .raw
                .bind_image_memory(raw, image.allocation.memory(), image.allocation.offset())
                .named("vkBindImageMemory")?;
            image
        };
        image.view = create_view(device, image.raw, Self::FORMAT)?;
        Ok(image)
    }

    /// Records a copy of the last frame into `buffer`.
    pub fn read(&self, commands: &Recorder, buffer: &Buffer) {
        let region = whole_region(self.size, buffer);
        // SAFETY: the buffer is recording, and a drawn frame is left in this layout.
        unsafe {
            let (layout, buffer) = (Layout::TRANSFER_SRC_OPTIMAL, commands.buffer(buffer));
            commands.device.cmd_copy_image_to_buffer(commands.raw, self.raw, layout, buffer, &[region])
        };
    }

    pub fn target(&self) -> RenderTarget {
        RenderTarget { image: self.raw, view: self.view, size: self.size }
    }
}

/// An image of the window's, or an [`Offscreen`].
#[derive(Clone, Copy)]
pub(crate) struct RenderTarget {
    pub(super) image: vk::Image,
    pub(super) view: vk::ImageView,
    pub size: Size,
}

impl RenderTarget {
    /// Records replacing all of the image with `buffer`'s rows, which leaves it a copy's destination.
    pub(super) fn fill(self, commands: &Recorder, buffer: &Buffer) {
        let (all, layout) = (vk::PipelineStageFlags::ALL_COMMANDS, Layout::TRANSFER_DST_OPTIMAL);
        let barrier = vk::ImageMemoryBarrier::default()
            .image(self.image)
            .subresource_range(ALL_OF_IT)
            .new_layout(layout)
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE);
        // SAFETY: the buffer is recording, and the region was checked.
        unsafe {
            let flags = Default::default();
            commands.device.cmd_pipeline_barrier(commands.raw, all, all, flags, &[], &[], &[barrier]);
            let (regions, buffer) = ([whole_region(self.size, buffer)], commands.buffer(buffer));
            commands.device.cmd_copy_buffer_to_image(commands.raw, buffer, self.image, layout, &regions);
        }
    }
}

fn whole_region(size: Size, buffer: &Buffer) -> vk::BufferImageCopy {
    assert!(size.area() as u64 * 4 <= buffer.bytes);
    let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOUR).layer_count(1);
    vk::BufferImageCopy::default().image_subresource(layers).image_extent(extent(size).into())
}

impl Drop for Offscreen {
    fn drop(&mut self) {
        if self.device.is_hung() {
            return;
        }
        // SAFETY: see the note on waiting in `vk`.
        unsafe {
            self.device.raw.destroy_image_view(self.view, None);
            self.device.raw.destroy_image(self.raw, None);
        }
        self.device.free(std::mem::take(&mut self.allocation));
    }
}
