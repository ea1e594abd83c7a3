//! Pictures in device memory that can be sampled or drawn to.

use std::sync::Arc;

use ash::vk::{self, ImageLayout as Layout};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;

use crate::Result;
use crate::frame::Size;
use crate::tile::Rect;
use crate::vk::{Buffer, Commands, Device, Named, Recorder};

const COLOUR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const ALL_OF_IT: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: COLOUR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// Eight-bit RGBA.
pub(crate) struct Image {
    device: Arc<Device>,
    raw: vk::Image,
    allocation: Allocation,
    pub(super) view: vk::ImageView,
    pub size: Size,
}

pub(super) fn extent(size: Size) -> vk::Extent2D {
    vk::Extent2D { width: size.width, height: size.height }
}

pub(super) fn create_view(device: &Device, image: vk::Image, format: vk::Format) -> Result<vk::ImageView> {
    let info = vk::ImageViewCreateInfo::default()
        .image(image)
        .view_type(vk::ImageViewType::TYPE_2D)
        .format(format)
        .subresource_range(ALL_OF_IT);
    // SAFETY: the image is alive and has this format.
    unsafe { device.raw.create_image_view(&info, None) }.named("vkCreateImageView")
}

impl Image {
    pub(super) const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
    /// Its layout between submissions.
    pub(super) const RESTING: Layout = Layout::SHADER_READ_ONLY_OPTIMAL;

    /// It starts out clear.
    pub fn new(device: &Arc<Device>, size: Size) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(Self::FORMAT)
            .extent(extent(size).into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::SAMPLED | Usage::COLOR_ATTACHMENT | Usage::TRANSFER_DST | Usage::TRANSFER_SRC);
        // SAFETY: the image is new, and is bound once, to memory that meets its requirements.
        let mut image = unsafe {
            let raw = device.raw.create_image(&info, None).named("vkCreateImage")?;
            let mut image = Self {
                device: device.clone(),
                raw,
                allocation: Default::default(),
                view: Default::default(),
                size,
            };
            image.allocation = device.allocate(
                device.raw.get_image_memory_requirements(raw),
                MemoryLocation::GpuOnly,
                false,
            )?;
            device
                .raw
                .bind_image_memory(raw, image.allocation.memory(), image.allocation.offset())
                .named("vkBindImageMemory")?;
            image
        };
        image.view = create_view(device, image.raw, Self::FORMAT)?;
        let mut commands = Commands::new(device)?;
        commands.record(|commands| image.initialise(commands))?;
        commands.run(None)?;
        Ok(image)
    }

    fn initialise(&self, commands: &Recorder) {
        self.change_layout(commands, Layout::UNDEFINED, Layout::TRANSFER_DST_OPTIMAL);
        // SAFETY: the buffer is recording, and the image is in this layout.
        unsafe {
            commands.device.cmd_clear_color_image(
                commands.raw,
                self.raw,
                Layout::TRANSFER_DST_OPTIMAL,
                &Default::default(),
                &[ALL_OF_IT],
            )
        };
        self.change_layout(commands, Layout::TRANSFER_DST_OPTIMAL, Self::RESTING);
    }

    /// Records a copy into `place` from rows of RGBA that lie `pitch` bytes apart.
    pub fn fill(&self, commands: &Recorder, place: Rect, source: &Buffer, pitch: usize) {
        let (region, layout) = (self.region(place, source, pitch), Layout::TRANSFER_DST_OPTIMAL);
        self.change_layout(commands, Self::RESTING, layout);
        // SAFETY: the buffer is recording, and the region was checked.
        unsafe {
            commands.device.cmd_copy_buffer_to_image(commands.raw, source.raw, self.raw, layout, &[region])
        };
        self.change_layout(commands, layout, Self::RESTING);
    }

    /// Records a copy of the whole image into `target`.
    pub fn read(&self, commands: &Recorder, target: &Buffer) {
        let region = self.region(Rect::whole(self.size), target, self.size.width as usize * 4);
        self.change_layout(commands, Self::RESTING, Layout::TRANSFER_SRC_OPTIMAL);
        // SAFETY: as in `fill`.
        unsafe {
            commands.device.cmd_copy_image_to_buffer(
                commands.raw,
                self.raw,
                Layout::TRANSFER_SRC_OPTIMAL,
                target.raw,
                &[region],
            )
        };
        self.change_layout(commands, Layout::TRANSFER_SRC_OPTIMAL, Self::RESTING);
    }

    fn change_layout(&self, commands: &Recorder, from: Layout, to: Layout) {
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let barrier = vk::ImageMemoryBarrier::default()
            .image(self.raw)
            .subresource_range(ALL_OF_IT)
            .old_layout(from)
            .new_layout(to)
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        // SAFETY: the buffer is recording, and the image is in the layout `from`.
        unsafe {
            commands.device.cmd_pipeline_barrier(
                commands.raw,
                all,
                all,
                Default::default(),
                &[],
                &[],
                &[barrier],
            )
        };
    }

    fn region(&self, place: Rect, buffer: &Buffer, pitch: usize) -> vk::BufferImageCopy {
        assert!(
            Rect::whole(self.size).contains(place)
                && pitch as u64 * u64::from(place.size.height) <= buffer.bytes
        );
        vk::BufferImageCopy::default()
            .buffer_row_length(pitch as u32 / 4)
            .image_subresource(vk::ImageSubresourceLayers::default().aspect_mask(COLOUR).layer_count(1))
            .image_offset(vk::Offset3D { x: place.x as i32, y: place.y as i32, z: 0 })
            .image_extent(extent(place.size).into())
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: see the note on waiting in `vk`.
        unsafe {
            self.device.raw.destroy_image_view(self.view, None);
            self.device.raw.destroy_image(self.raw, None);
        }
        self.device.free(std::mem::take(&mut self.allocation));
    }
}
