//! Compute pipelines, their cache on disk, and their descriptors.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ash::{khr, vk};
use rayon::prelude::*;

use super::liveness::{Liveness, Watch};
use super::{Buffer, LogicalDevice, Memory, Named, fault, lavapipe, text};
use crate::Result;
use crate::gpu::program::Program;
use crate::host::cache::CacheEntry;
use crate::host::lock;

/// Every kernel has the same interface: this many storage buffers, then a uniform one, and these push constants.
const BINDINGS: u32 = 6;
const PUSH_BYTES: u32 = 128;

/// Lives as long as the [`Pipelines`] that made it.
#[derive(Clone, Copy)]
pub(crate) struct Pipeline {
    pub(crate) raw: vk::Pipeline,
    pub(crate) layout: vk::PipelineLayout,
}

/// Past this, the cache on disk takes longer to read than it saves, and is begun afresh.
const MOST_CACHE_BYTES: usize = 64 << 20;

type Key = (&'static str, Vec<[u32; 2]>, Option<u32>);

fn key(program: &Program) -> Key {
    (program.shader.name, program.constants.clone(), program.subgroup)
}

pub(crate) struct Pipelines {
    device: Arc<LogicalDevice>,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    cache: vk::PipelineCache,
    stored: CacheEntry,
    stored_bytes: AtomicUsize,
    built: Mutex<HashMap<Key, vk::Pipeline>>,
    liveness: Liveness,
}

impl Pipelines {
    pub fn new(device: &Arc<LogicalDevice>) -> Result<Self> {
        let name = format!("pipelines-{}-{}", device.caps().identity, env!("SHADER_FINGERPRINT"));
        let stored = CacheEntry::named(&name);
        let contents =
            stored.load().filter(|contents| contents.len() <= MOST_CACHE_BYTES).unwrap_or_default();
        let (set_layout, layout, cache, built, liveness) = Default::default();
        let stored_bytes = contents.len().into();
        let mut pipelines =
            Self { device: device.clone(), set_layout, layout, cache, stored, stored_bytes, built, liveness };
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
    pub fn get<'a>(&self, programs: impl IntoIterator<Item = &'a Program>) -> Result<Vec<Pipeline>> {
        let keyed: Vec<_> = programs.into_iter().map(|program| (key(program), program)).collect();
        let is_new = |entry: &&(Key, _)| !lock(&self.built).contains_key(&entry.0);
        let new: HashMap<&Key, &Program> =
            keyed.iter().filter(is_new).map(|(key, program)| (key, *program)).collect();
        if !new.is_empty() {
            new.into_par_iter().try_for_each(|(key, program)| self.add(key, program))?;
            self.save();
        }
        let built = lock(&self.built);
        Ok(keyed.iter().map(|(key, _)| Pipeline { raw: built[key], layout: self.layout }).collect())
    }

    fn add(&self, key: &Key, program: &Program) -> Result<()> {
        let pipeline = self.build(program)?;
        if *lock(&self.built).entry(key.clone()).or_insert(pipeline) != pipeline {
            // SAFETY: another thread built the same first, so this one was never used.
            unsafe { self.device.raw.destroy_pipeline(pipeline, None) };
        }
        Ok(())
    }

    fn build(&self, &Program { ref shader, ref constants, subgroup }: &Program) -> Result<vk::Pipeline> {
        fault::on_pipeline(shader.name).named("vkCreateComputePipelines")?;
        let _turn = self.device.turn_to_compile();
        let module = ShaderModule::new(&self.device, shader.spirv)?;
        let entry = |(index, &[id, _]): (u32, &[u32; 2])| vk::SpecializationMapEntry {
            constant_id: id,
            offset: 8 * index + 4,
            size: 4,
        };
        let entries: Vec<_> = (0..).zip(constants).map(entry).collect();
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
    fn save(&self) {
        let _turn = self.device.turn_to_compile();
        // SAFETY: the cache is alive.
        let contents = unsafe { self.device.raw.get_pipeline_cache_data(self.cache) }.unwrap_or_default();
        if self.stored_bytes.fetch_max(contents.len(), Ordering::Relaxed) < contents.len() {
            self.stored.save(&contents);
        }
    }

    fn has_statistics(&self) -> bool {
        self.device.adapter.offers(khr::pipeline_executable_properties::NAME)
    }

    /// Whether the driver says that a pipeline keeps registers in memory. NVIDIA's has no count of that alone.
    pub fn has_spilled(&self, pipeline: Pipeline) -> bool {
        // Mesa's for AMD, AMD's own, and Mesa's for Intel.
        const SIGNS: [&str; 3] = ["Spilled VGPRs", "scratchMemUsageInBytes", "Spill Count"];
        let is_sign = |name: &str| SIGNS.iter().any(|sign| sign.eq_ignore_ascii_case(name));
        self.statistics(pipeline).iter().any(|(name, count)| *count > 0 && is_sign(name))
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
        self.liveness.end();
        if self.device.is_hung() {
            return;
        }
        let device = &self.device.raw;
        // SAFETY: see the module's note on waiting. Null handles, from a failed `new`, are ignored.
        unsafe {
            lock(&self.built).values().for_each(|&pipeline| device.destroy_pipeline(pipeline, None));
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
    liveness: Liveness,
    /// Watches on each buffer in the sets, on the pipelines that take them, and last on the sets themselves.
    pub(super) needs: Vec<Watch>,
}

impl Descriptors {
    /// `old` ones are written over if they are enough.
    pub fn new(pipelines: &Pipelines, bindings: &[Vec<&Buffer>], old: Option<Self>) -> Result<Self> {
        let old = old.filter(|old| old.sets.len() >= bindings.len());
        let mut descriptors =
            old.map_or_else(|| Self::allocate(pipelines, bindings.len().next_power_of_two() as u32), Ok)?;
        descriptors.liveness.end();
        let bound = bindings.iter().flatten().map(|buffer| &buffer.liveness);
        descriptors.needs =
            bound.chain([&pipelines.liveness, &descriptors.liveness]).map(Liveness::watch).collect();
        for (set, buffers) in bindings.iter().enumerate() {
            descriptors.bind(set, buffers);
        }
        Ok(descriptors)
    }

    fn allocate(pipelines: &Pipelines, count: u32) -> Result<Self> {
        let device = &pipelines.device;
        let sizes = [
            vk::DescriptorPoolSize {
                ty: vk::DescriptorType::STORAGE_BUFFER,
                descriptor_count: count * BINDINGS,
            },
            vk::DescriptorPoolSize { ty: vk::DescriptorType::UNIFORM_BUFFER, descriptor_count: count },
        ];
        // SAFETY: the pool is sized for these sets.
        unsafe {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(count).pool_sizes(&sizes);
            let pool = device.raw.create_descriptor_pool(&info, None).named("vkCreateDescriptorPool")?;
            let (sets, liveness, needs) = Default::default();
            let mut descriptors = Self { device: device.clone(), pool, sets, liveness, needs };
            let layouts = vec![pipelines.set_layout; count as usize];
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            descriptors.sets =
                device.raw.allocate_descriptor_sets(&info).named("vkAllocateDescriptorSets")?;
            Ok(descriptors)
        }
    }

    /// Bindings that the shader leaves unused get the first buffer, because lavapipe follows even stale ones.
    fn bind(&mut self, set: usize, buffers: &[&Buffer]) {
        let info = |buffer: &Buffer, range| vk::DescriptorBufferInfo { buffer: buffer.raw, offset: 0, range };
        let mut infos = [info(buffers[0], 16); BINDINGS as usize + 1];
        for (binding, buffer) in buffers.iter().enumerate() {
            infos[if buffer.memory == Memory::Uniform { BINDINGS as usize } else { binding }] =
                info(buffer, buffer.bytes);
        }
        let writes: [_; BINDINGS as usize + 1] = std::array::from_fn(|binding| {
            let kind = if binding < BINDINGS as usize {
                vk::DescriptorType::STORAGE_BUFFER
            } else {
                vk::DescriptorType::UNIFORM_BUFFER
            };
            let write = vk::WriteDescriptorSet::default().dst_set(self.sets[set]).dst_binding(binding as u32);
            write.descriptor_type(kind).buffer_info(&infos[binding..=binding])
        });
        // SAFETY: no work that uses the set is under way.
        unsafe { self.device.raw.update_descriptor_sets(&writes, &[]) };
    }
}

impl Drop for Descriptors {
    fn drop(&mut self) {
        self.liveness.end();
        if self.device.is_hung() {
            return;
        }
        // SAFETY: see the module's note on waiting.
        unsafe { self.device.raw.destroy_descriptor_pool(self.pool, None) };
    }
}
