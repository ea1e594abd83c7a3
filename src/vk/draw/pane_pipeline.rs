//! The pipeline of `shaders/pane.frag`.

use std::sync::Arc;

use ash::vk;

use super::{Image, Scene};
use crate::Result;
use crate::frame::Size;
use crate::vk::pipeline::ShaderModule;
use crate::vk::{Device, Named, Recorder};

const VERTEX_SHADER: &[u8] = include_bytes!("../../../shaders/spirv/cover.fp32.spv");
const FRAGMENT_SHADER: &[u8] = include_bytes!("../../../shaders/spirv/pane.fp32.spv");
const IMAGES: u32 = 3;
const PLACEMENT_WORDS: usize = 15;
const SAMPLED: vk::DescriptorType = vk::DescriptorType::COMBINED_IMAGE_SAMPLER;
const FRAGMENT: vk::ShaderStageFlags = vk::ShaderStageFlags::FRAGMENT;
/// In points.
const CHECKER_SIZE: f32 = 8.0;

pub(super) struct PanePipeline {
    device: Arc<Device>,
    handles: Handles,
}

#[derive(Default)]
struct Handles {
    sampler: vk::Sampler,
    set_layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

impl PanePipeline {
    pub fn new(device: &Arc<Device>, pass: vk::RenderPass, is_srgb: bool) -> Result<Self> {
        let mut this = Self { device: device.clone(), handles: Handles::default() };
        let (raw, handles) = (&device.raw, &mut this.handles);
        let (linear, clamp) = (vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE);
        let sampler = vk::SamplerCreateInfo::default()
            .mag_filter(linear)
            .min_filter(linear)
            .address_mode_u(clamp)
            .address_mode_v(clamp);
        let binding = vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(SAMPLED)
            .descriptor_count(1)
            .stage_flags(FRAGMENT);
        let bindings: Vec<_> = (0..IMAGES).map(|index| binding.binding(index)).collect();
        let sizes = [vk::DescriptorPoolSize { ty: SAMPLED, descriptor_count: IMAGES }];
        let push = [vk::PushConstantRange::default().stage_flags(FRAGMENT).size(4 * PLACEMENT_WORDS as u32)];
        // SAFETY: plain creation on a live device.
        unsafe {
            handles.sampler = raw.create_sampler(&sampler, None).named("vkCreateSampler")?;
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            handles.set_layout =
                raw.create_descriptor_set_layout(&info, None).named("vkCreateDescriptorSetLayout")?;
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            handles.pool = raw.create_descriptor_pool(&info, None).named("vkCreateDescriptorPool")?;
            let sets = [handles.set_layout];
            let info =
                vk::DescriptorSetAllocateInfo::default().descriptor_pool(handles.pool).set_layouts(&sets);
            handles.set = raw.allocate_descriptor_sets(&info).named("vkAllocateDescriptorSets")?[0];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&push);
            handles.layout = raw.create_pipeline_layout(&info, None).named("vkCreatePipelineLayout")?;
        }
        handles.pipeline = build(device, handles.layout, pass, is_srgb)?;
        Ok(this)
    }

    /// The last frame must have finished, since this rewrites the descriptors.
    pub fn draw(&self, commands: &Recorder, target: Size, scene: &Scene, pixels_per_point: f32) {
        let (device, buffer, handles) = (commands.device, commands.raw, &self.handles);
        let [left, right] = scene.sides.map(|side| side.map_or(scene.overview, |side| side.0));
        let window = egui::Rect::from_min_size(
            egui::Pos2::ZERO,
            egui::vec2(target.width as f32, target.height as f32),
        );
        let viewport = vk::Viewport::default().width(window.width()).height(window.height()).max_depth(1.0);
        // SAFETY: the buffer is recording inside a pass, and the scene's images outlive the frame.
        unsafe {
            for (binding, image) in (0..).zip([scene.overview, left, right]) {
                let info = [vk::DescriptorImageInfo {
                    sampler: handles.sampler,
                    image_view: image.view,
                    image_layout: Image::RESTING,
                }];
                let write = vk::WriteDescriptorSet::default().dst_set(handles.set).dst_binding(binding);
                device.update_descriptor_sets(&[write.descriptor_type(SAMPLED).image_info(&info)], &[]);
            }
            device.cmd_bind_pipeline(buffer, vk::PipelineBindPoint::GRAPHICS, handles.pipeline);
            device.cmd_bind_descriptor_sets(
                buffer,
                vk::PipelineBindPoint::GRAPHICS,
                handles.layout,
                0,
                &[handles.set],
                &[],
            );
            device.cmd_set_viewport(buffer, 0, &[viewport]);
        }

        let regions = scene
            .sides
            .map(|side| side.map_or([0; 4], |(_, part)| [part.x, part.y, part.size.width, part.size.height]));
        let sizes =
            regions.as_flattened().iter().chain([&scene.picture_size.width, &scene.picture_size.height]);
        for pane in scene.panes.iter().filter(|pane| pane.clip.intersect(window).is_positive()) {
            let floats = sizes.clone().map(|&size| size as f32).chain([
                pane.origin.x,
                pane.origin.y,
                scene.zoom,
                CHECKER_SIZE * pixels_per_point,
            ]);
            let placement: Vec<u32> = floats.map(f32::to_bits).chain([pane.content as u32]).collect();
            let clip = pane.clip.intersect(window);
            let offset = vk::Offset2D { x: clip.min.x as i32, y: clip.min.y as i32 };
            let extent = vk::Extent2D { width: clip.width() as u32, height: clip.height() as u32 };
            // SAFETY: as above.
            unsafe {
                device.cmd_set_scissor(buffer, 0, &[vk::Rect2D { offset, extent }]);
                device.cmd_push_constants(
                    buffer,
                    handles.layout,
                    FRAGMENT,
                    0,
                    bytemuck::cast_slice(&placement),
                );
                device.cmd_draw(buffer, 3, 1, 0, 0);
            }
        }
    }
}

fn build(
    device: &Device,
    layout: vk::PipelineLayout,
    pass: vk::RenderPass,
    is_srgb: bool,
) -> Result<vk::Pipeline> {
    let (vertex, fragment) =
        (ShaderModule::new(device, VERTEX_SHADER)?, ShaderModule::new(device, FRAGMENT_SHADER)?);
    let (entries, value) =
        ([vk::SpecializationMapEntry::default().size(4)], u32::from(is_srgb).to_ne_bytes());
    let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&value);
    let stages = [
        vertex.stage(vk::ShaderStageFlags::VERTEX),
        fragment.stage(FRAGMENT).specialization_info(&constants),
    ];
    let no_vertices = vk::PipelineVertexInputStateCreateInfo::default();
    let triangles =
        vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples =
        vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let opaque =
        [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&opaque);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&no_vertices)
        .input_assembly_state(&triangles)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&samples)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(layout)
        .render_pass(pass);
    // SAFETY: the shaders match the layout and the pass.
    let built = unsafe { device.raw.create_graphics_pipelines(Default::default(), &[info], None) };
    Ok(built.map_err(|(_, status)| status).named("vkCreateGraphicsPipelines")?[0])
}

impl Drop for PanePipeline {
    fn drop(&mut self) {
        let (device, handles) = (&self.device.raw, &self.handles);
        // SAFETY: see the note on waiting in `vk`. Null handles, from a failed `new`, are ignored.
        unsafe {
            device.destroy_pipeline(handles.pipeline, None);
            device.destroy_pipeline_layout(handles.layout, None);
            device.destroy_descriptor_pool(handles.pool, None);
            device.destroy_descriptor_set_layout(handles.set_layout, None);
            device.destroy_sampler(handles.sampler, None);
        }
    }
}
