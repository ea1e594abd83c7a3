//! Compute pipelines, their cache on disk, and their descriptors.

use std::collections::HashMap;
use std::sync::Arc;

use ash::{khr, vk};
use rayon::prelude::*;

use super::{Buffer, LogicalDevice, Memory, Named, lavapipe, text};
use crate::Result;
use crate::host::cache::CacheEntry;

/// Every kernel has the same interface: this many storage buffers, then a uniform one, and these push constants.
const BINDINGS: u32 = 6;
const PUSH_BYTES: u32 = 128;

/// Lives as long as the [`Pipelines`] that made it.
#[derive(Clone, Copy)]
pub(crate) struct Pipeline {
    pub(crate) raw: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
}

/// All that makes one pipeline differ from another.
#[derive(Clone)]
pub(crate) struct Program {
    pub name: &'static str,
    pub spirv: &'static [u8],
    /// Specialization constants, by id.
    pub constants: Vec<u32>,
    pub subgroup: Option<u32>,
}

type Key = (&'static str, Vec<u32>, Option<u32>);

impl Program {
    fn key(&self) -> Key {
        (self.name, self.constants.clone(), self.subgroup)
    }
}

pub(crate) struct Pipelines {
    device: Arc<LogicalDevice>,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    cache: vk::PipelineCache,
    stored: CacheEntry,
    stored_bytes: usize,
    built: HashMap<Key, vk::Pipeline>,
}

impl Pipelines {
    pub fn new(device: &Arc<LogicalDevice>) -> Result<Self> {
        let stored = CacheEntry::named(&format!(
            "pipelines-{}-{}",
            device.caps().identity,
            env!("SHADER_FINGERPRINT")
        ));
        let contents = stored.load().unwrap_or_default();
        let mut pipelines = Self {
            device: device.clone(),
            set_layout: Default::default(),
            layout: Default::default(),
            cache: Default::default(),
            stored,
            stored_bytes: contents.len(),
            built: HashMap::new(),
        };
        let stage = vk::ShaderStageFlags::COMPUTE;
        let binding = vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
            .descriptor_count(1)
            .stage_flags(stage);
        let mut bindings: Vec<_> = (0..BINDINGS).map(|index| binding.binding(index)).collect();
        bindings.push(binding.binding(BINDINGS).descriptor_type(vk::DescriptorType::UNIFORM_BUFFER));
        let push = [vk::PushConstantRange::default().stage_flags(stage).size(PUSH_BYTES)];
        // SAFETY: the cache's contents passed their checksum, and came from this driver.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            pipelines.set_layout =
                device.raw.create_descriptor_set_layout(&info, None).named("vkCreateDescriptorSetLayout")?;
            let sets = [pipelines.set_layout];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&push);
            pipelines.layout =
                device.raw.create_pipeline_layout(&info, None).named("vkCreatePipelineLayout")?;
            let info = vk::PipelineCacheCreateInfo::default().initial_data(&contents);
            pipelines.cache = device.raw.create_pipeline_cache(&info, None).named("vkCreatePipelineCache")?;
        }
        Ok(pipelines)
    }

    /// A pipeline for each program. New ones are compiled side by side.
    pub fn get(&mut self, programs: &[Program]) -> Result<Vec<Pipeline>> {
        let new: HashMap<Key, &Program> = programs
            .iter()
            .map(|program| (program.key(), program))
            .filter(|(key, _)| !self.built.contains_key(key))
            .collect();
        let outcomes: Vec<_> =
            new.into_par_iter().map(|(key, program)| Ok((key, self.build(program)?))).collect();
        self.built.extend(outcomes.iter().flatten().cloned());
        outcomes.into_iter().try_for_each(|outcome: Result<_>| outcome.map(drop))?;
        Ok(programs
            .iter()
            .map(|program| Pipeline { raw: self.built[&program.key()], layout: self.layout })
            .collect())
    }

    fn build(&self, &Program { spirv, ref constants, subgroup, .. }: &Program) -> Result<vk::Pipeline> {
        let module = ShaderModule::new(&self.device, spirv)?;
        let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: id * 4, size: 4 };
        let entries: Vec<_> = (0..constants.len() as u32).map(entry).collect();
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(constants));
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        let mut stage = module.stage(vk::ShaderStageFlags::COMPUTE).specialization_info(&specialization);
        if let Some(size) = subgroup {
            required.required_subgroup_size = size;
            stage = stage
                .flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS)
                .push_next(&mut required);
        }
        let mut info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        if self.has_statistics() {
            info = info.flags(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR);
        }
        // SAFETY: the planner chose the shader and its constants within the device's limits.
        let built = unsafe { self.device.raw.create_compute_pipelines(self.cache, &[info], None) };
        Ok(built.map_err(|(_, status)| status).named("vkCreateComputePipelines")?[0])
    }

    /// Writes the cache to disk, if it has learnt anything.
    pub fn save(&mut self) {
        // SAFETY: the cache is alive.
        let contents = unsafe { self.device.raw.get_pipeline_cache_data(self.cache) }.unwrap_or_default();
        if contents.len() > self.stored_bytes {
            self.stored.save(&contents);
            self.stored_bytes = contents.len();
        }
    }

    fn has_statistics(&self) -> bool {
        self.device.adapter.offers(khr::pipeline_executable_properties::NAME)
    }

    /// What the driver's compiler says of a pipeline, such as its registers and spills.
    pub fn statistics(&self, pipeline: Pipeline) -> Vec<(String, u32)> {
        if !self.has_statistics() {
            return Vec::new();
        }
        let extension = khr::pipeline_executable_properties::Device::new(
            &self.device.adapter.instance.raw,
            &self.device.raw,
        );
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.raw);
        // SAFETY: the pipeline captured statistics, and each value is read in its stated format.
        unsafe {
            let all = extension.get_pipeline_executable_statistics(&info).unwrap_or_default();
            let counts =
                all.iter().filter(|entry| entry.format == vk::PipelineExecutableStatisticFormatKHR::UINT64);
            // NVIDIA leaves junk in the upper half of some counts.
            counts.map(|entry| (text(entry.name_as_c_str()), entry.value.u64 as u32)).collect()
        }
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        if self.device.is_hung() {
            return;
        }
        let device = &self.device.raw;
        // SAFETY: see the module's note on waiting. Null handles, from a failed `new`, are ignored.
        unsafe {
            self.built.values().for_each(|&pipeline| device.destroy_pipeline(pipeline, None));
            device.destroy_pipeline_cache(self.cache, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

struct ShaderModule<'a>(&'a LogicalDevice, vk::ShaderModule);

impl<'a> ShaderModule<'a> {
    pub fn new(device: &'a LogicalDevice, spirv: &[u8]) -> Result<Self> {
        let words = spirv.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let words = lavapipe::adapt(words, device.caps());
        // SAFETY: the code is our own compiled SPIR-V.
        let module = unsafe {
            device.raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)
        };
        Ok(Self(device, module.named("vkCreateShaderModule")?))
    }

    pub fn stage(&self, stage: vk::ShaderStageFlags) -> vk::PipelineShaderStageCreateInfo<'_> {
        vk::PipelineShaderStageCreateInfo::default().stage(stage).module(self.1).name(c"main")
    }
}

impl Drop for ShaderModule<'_> {
    fn drop(&mut self) {
        // SAFETY: a pipeline does not need its module once it is built.
        unsafe { self.0.raw.destroy_shader_module(self.1, None) };
    }
}

/// One descriptor set for each of a list of dispatches.
pub(crate) struct Descriptors {
    device: Arc<LogicalDevice>,
    pool: vk::DescriptorPool,
    pub(crate) sets: Vec<vk::DescriptorSet>,
}

impl Descriptors {
    /// The buffers must outlive every use of the sets.
    pub fn new(pipelines: &Pipelines, bindings: &[Vec<&Buffer>]) -> Result<Self> {
        let device = &pipelines.device;
        let (kind, count) = (vk::DescriptorType::STORAGE_BUFFER, bindings.len() as u32);
        let sizes = [
            vk::DescriptorPoolSize { ty: kind, descriptor_count: count * BINDINGS },
            vk::DescriptorPoolSize { ty: vk::DescriptorType::UNIFORM_BUFFER, descriptor_count: count },
        ];
        // SAFETY: the pool is sized for these sets.
        unsafe {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(count).pool_sizes(&sizes);
            let pool = device.raw.create_descriptor_pool(&info, None).named("vkCreateDescriptorPool")?;
            let mut descriptors = Self { device: device.clone(), pool, sets: Vec::new() };
            let layouts = vec![pipelines.set_layout; bindings.len()];
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            descriptors.sets =
                device.raw.allocate_descriptor_sets(&info).named("vkAllocateDescriptorSets")?;
            for (set, buffers) in bindings.iter().enumerate() {
                (0..).zip(buffers).for_each(|(binding, buffer)| descriptors.bind(set, binding, buffer));
            }
            Ok(descriptors)
        }
    }

    /// Commands that use the set must be recorded afresh before they run again.
    pub fn bind(&mut self, set: usize, binding: u32, buffer: &Buffer) {
        if self.device.is_hung() {
            return;
        }
        let (binding, kind) = match buffer.memory {
            Memory::Uniform => (BINDINGS, vk::DescriptorType::UNIFORM_BUFFER),
            _ => (binding, vk::DescriptorType::STORAGE_BUFFER),
        };
        let whole = [vk::DescriptorBufferInfo { buffer: buffer.raw, offset: 0, range: buffer.bytes }];
        let write = vk::WriteDescriptorSet::default().dst_set(self.sets[set]).dst_binding(binding);
        // SAFETY: see the module's note on waiting.
        unsafe {
            self.device.raw.update_descriptor_sets(&[write.descriptor_type(kind).buffer_info(&whole)], &[])
        };
    }
}

impl Drop for Descriptors {
    fn drop(&mut self) {
        if self.device.is_hung() {
            return;
        }
        // SAFETY: see the module's note on waiting.
        unsafe { self.device.raw.destroy_descriptor_pool(self.pool, None) };
    }
}
