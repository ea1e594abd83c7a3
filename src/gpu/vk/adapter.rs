//! The devices of this machine, before any is opened.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{amd, ext, khr, msft, nv, vk};

use super::{Instance, Named, fault, text};
use crate::gpu::caps::{Caps, MatrixShape, Vendor};
use crate::{DeviceKind, Result};

#[derive(Clone)]
pub(crate) struct Adapter {
    pub(crate) instance: Arc<Instance>,
    pub(crate) raw: vk::PhysicalDevice,
    pub(crate) queue_family: u32,
    /// Nanoseconds a tick and the ticks' valid bits, where the queue has a clock.
    pub(crate) clock: Option<(f32, u32)>,
    extensions: Vec<vk::ExtensionProperties>,
    pub caps: Caps,
}

/// A device that we cannot use.
pub(crate) struct Unusable {
    pub name: String,
    pub reason: String,
}

impl Adapter {
    /// Every device with Vulkan 1.2 and a compute queue, in the loader's order.
    pub fn all(instance: &Arc<Instance>) -> Result<Vec<Self>> {
        Ok(Self::survey(instance)?.into_iter().flatten().collect())
    }

    /// The others too.
    pub fn survey(instance: &Arc<Instance>) -> Result<Vec<Result<Self, Unusable>>> {
        // SAFETY: a query on a live instance.
        match unsafe { instance.raw.enumerate_physical_devices() } {
            // What the loader says when its drivers find none of their hardware.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Ok(Vec::new()),
            devices => {
                let devices = devices.named("vkEnumeratePhysicalDevices")?.into_iter();
                devices.map(|raw| Self::describe(instance, raw)).collect()
            }
        }
    }

    pub(crate) fn offers(&self, extension: &CStr) -> bool {
        offers(&self.extensions, extension)
    }

    /// What the system would let us have now.
    pub(crate) fn memory_budget(&self) -> u64 {
        memory_budget(&self.instance, self.raw, &self.extensions)
    }

    fn describe(instance: &Arc<Instance>, raw: vk::PhysicalDevice) -> Result<Result<Self, Unusable>> {
        // SAFETY: queries on a device that this instance listed.
        let properties = unsafe { instance.raw.get_physical_device_properties(raw) };
        // SAFETY: the instance listed this device.
        let families = unsafe { instance.raw.get_physical_device_queue_family_properties(raw) };
        // SAFETY: the instance listed this device.
        let extensions = unsafe { instance.raw.enumerate_device_extension_properties(raw) };
        let extensions = extensions.named("vkEnumerateDeviceExtensionProperties")?;
        let family_with = |flags| families.iter().position(|family| family.queue_flags.contains(flags));
        let family = family_with(vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS)
            .or(family_with(vk::QueueFlags::COMPUTE));
        let unusable = |reason| Ok(Err(Unusable { name: text(properties.device_name_as_c_str()), reason }));
        let version = fault::api_version().unwrap_or(properties.api_version);
        if version < vk::API_VERSION_1_2 {
            let minor = vk::api_version_minor(version);
            return unusable(format!(
                "its driver has Vulkan 1.{minor}, and 1.2 is needed; a newer driver may have it"
            ));
        }
        let Some(family) = family else { return unusable("it has no compute queue".into()) };
        let clock_bits = families[family].timestamp_valid_bits;
        let clock = (clock_bits > 0).then_some((properties.limits.timestamp_period, clock_bits));
        let caps = read_caps(instance, raw, &properties, &extensions)?;
        Ok(Ok(Self { instance: instance.clone(), raw, queue_family: family as u32, clock, caps, extensions }))
    }
}

fn offers(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

/// Other programs, and the desktop itself, may hold much of a heap.
fn memory_budget(
    instance: &Instance,
    raw: vk::PhysicalDevice,
    extensions: &[vk::ExtensionProperties],
) -> u64 {
    let mut budgets = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
    let mut memory = vk::PhysicalDeviceMemoryProperties2::default();
    if offers(extensions, ext::memory_budget::NAME) {
        memory = memory.push_next(&mut budgets);
    }
    // SAFETY: the chain holds only structures that this device knows.
    unsafe { instance.raw.get_physical_device_memory_properties2(raw, &mut memory) };
    let memory = memory.memory_properties;
    let heaps = memory.memory_heaps_as_slice().iter().zip(budgets.heap_budget);
    let largest = heaps
        .filter(|(heap, _)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL))
        .max_by_key(|(heap, _)| heap.size);
    largest.map_or(0, |(heap, budget)| if budget > 0 { budget.min(heap.size) } else { heap.size })
}

fn read_caps(
    instance: &Instance,
    raw: vk::PhysicalDevice,
    properties: &vk::PhysicalDeviceProperties,
    extensions: &[vk::ExtensionProperties],
) -> Result<Caps> {
    let mut properties11 = vk::PhysicalDeviceVulkan11Properties::default();
    let mut properties12 = vk::PhysicalDeviceVulkan12Properties::default();
    let mut properties13 = vk::PhysicalDeviceVulkan13Properties::default();
    let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
    let mut radeon = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
    let mut features11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut features12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut features13 = vk::PhysicalDeviceVulkan13Features::default();
    let mut matrices = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default();

    let mut all_properties =
        vk::PhysicalDeviceProperties2::default().push_next(&mut properties11).push_next(&mut properties12);
    let mut all_features =
        vk::PhysicalDeviceFeatures2::default().push_next(&mut features11).push_next(&mut features12);
    if properties.api_version >= vk::API_VERSION_1_3 {
        all_properties = all_properties.push_next(&mut properties13);
        all_features = all_features.push_next(&mut features13);
    }
    if offers(extensions, nv::shader_sm_builtins::NAME) {
        all_properties = all_properties.push_next(&mut nvidia);
    }
    if offers(extensions, amd::shader_core_properties2::NAME) {
        all_properties = all_properties.push_next(&mut radeon);
    }
    if offers(extensions, khr::cooperative_matrix::NAME) {
        all_features = all_features.push_next(&mut matrices);
    }
    // SAFETY: the chains hold only structures that this device knows.
    unsafe {
        instance.raw.get_physical_device_properties2(raw, &mut all_properties);
        instance.raw.get_physical_device_features2(raw, &mut all_features);
    }

    let fp16 = features12.shader_float16 == vk::TRUE && features11.storage_buffer16_bit_access == vk::TRUE;
    let can_fix_subgroup = features13.subgroup_size_control == vk::TRUE
        && features13.compute_full_subgroups == vk::TRUE
        && properties13.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE);
    let has_matrices = fp16
        && can_fix_subgroup
        && matrices.cooperative_matrix == vk::TRUE
        && features12.vulkan_memory_model == vk::TRUE;
    let multiplies = if has_matrices { multiplies(instance, raw)? } else { Vec::new() };
    let limits = &properties.limits;
    let vk::PhysicalDeviceProperties { vendor_id, device_id, driver_version, .. } = *properties;
    let identity = (vendor_id, device_id, driver_version, properties.pipeline_cache_uuid);
    let vendor = Vendor::of_id(fault::number("vendor").map_or(properties.vendor_id, |id| id as u32));
    Ok(Caps {
        name: text(properties.device_name_as_c_str()),
        kind: match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
            vk::PhysicalDeviceType::CPU => DeviceKind::Software,
            _ => DeviceKind::Virtual,
        },
        vendor,
        is_layered: properties12.driver_id == vk::DriverId::MESA_DOZEN
            || offers(extensions, msft::layered_driver::NAME),
        compiles_in_parallel: properties12.driver_id != vk::DriverId::MOLTENVK,
        driver: format!(
            "{} {}",
            text(properties12.driver_name_as_c_str()),
            text(properties12.driver_info_as_c_str())
        ),
        identity: format!("{:016x}", crate::host::cache::hash(identity)),
        memory_bytes: memory_budget(instance, raw, extensions),
        max_buffer_bytes: properties11.max_memory_allocation_size.min(limits.max_storage_buffer_range.into()),
        max_image_side: limits.max_image_dimension2_d,
        shared_bytes: limits.max_compute_shared_memory_size,
        max_invocations: limits.max_compute_work_group_invocations,
        max_workgroup: limits.max_compute_work_group_size,
        subgroup: can_fix_subgroup
            .then(|| vendor.best_subgroup([properties13.min_subgroup_size, properties13.max_subgroup_size])),
        shuffles: properties11.subgroup_supported_operations.contains(vk::SubgroupFeatureFlags::SHUFFLE),
        fp16,
        matrix: largest(&multiplies, vk::ComponentTypeKHR::FLOAT16),
        mixed_matrix: largest(&multiplies, vk::ComponentTypeKHR::FLOAT32),
        multiprocessors: [nvidia.shader_sm_count, radeon.active_compute_unit_count]
            .into_iter()
            .find(|&count| count > 0),
        resident_invocations: Some(nvidia.shader_warps_per_sm * 32).filter(|&count| count > 0),
    })
}

/// Those of fp16 matrices whose sides the kernels can use, each with the type of its sums.
fn multiplies(
    instance: &Instance,
    raw: vk::PhysicalDevice,
) -> Result<Vec<(MatrixShape, vk::ComponentTypeKHR)>> {
    let extension = khr::cooperative_matrix::Instance::new(&instance.entry, &instance.raw);
    // SAFETY: the device offers the extension.
    let offers = unsafe { extension.get_physical_device_cooperative_matrix_properties(raw) }
        .named("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR")?;
    let usable = offers.iter().filter(|offer| {
        offer.scope == vk::ScopeKHR::SUBGROUP
            && [offer.a_type, offer.b_type] == [vk::ComponentTypeKHR::FLOAT16; 2]
            && offer.c_type == offer.result_type
            && [offer.m_size, offer.n_size, offer.k_size].iter().all(|side| [8, 16].contains(side))
    });
    Ok(usable
        .map(|offer| (MatrixShape { m: offer.m_size, n: offer.n_size, k: offer.k_size }, offer.c_type))
        .collect())
}

fn largest(
    multiplies: &[(MatrixShape, vk::ComponentTypeKHR)],
    sums: vk::ComponentTypeKHR,
) -> Option<MatrixShape> {
    let shapes = multiplies.iter().filter(|multiply| multiply.1 == sums).map(|multiply| multiply.0);
    shapes.max_by_key(|shape| shape.m * shape.n * shape.k)
}
