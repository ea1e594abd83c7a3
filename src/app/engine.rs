//! Which device does the upscaling.

use std::sync::Arc;

use super::Config;
use crate::gpu::caps::{Caps, DeviceKind};
use crate::gpu::vk::LogicalDevice;
use crate::{Device, DeviceChoice, ModelSet, Options, Upscaler, Variant};

#[derive(Clone)]
pub(super) struct Engine {
    /// The one that draws the window.
    pub window: Arc<LogicalDevice>,
    /// The chosen GPU with its name, if that cannot draw the window. Previews from it cross the host.
    pub other_gpu: Option<(Device, String)>,
    choice: DeviceChoice,
    max_memory: u64,
}

impl Engine {
    pub fn new(window: &Arc<LogicalDevice>, other_gpu: Option<String>, config: &Config) -> Self {
        let (choice, max_memory) = (config.device.clone(), config.max_device_memory);
        window.limit_memory(max_memory);
        let other_gpu = other_gpu.map(|name| (Device::on_demand(choice.clone()), name));
        other_gpu.iter().for_each(|(device, _)| device.limit_memory(max_memory));
        Self { window: window.clone(), other_gpu, choice, max_memory }
    }

    #[cfg(test)]
    pub fn for_tests(device: &Device) -> Self {
        let window = device.gpu().unwrap().unwrap().device.clone();
        Self {
            choice: DeviceChoice::Name(window.caps().name.clone()),
            window,
            other_gpu: None,
            max_memory: u64::MAX,
        }
    }

    pub fn caps(&self) -> &Caps {
        self.window.caps()
    }

    /// A driver that only imitates a GPU is slower than the CPU back end, but that has no variants.
    pub fn uses_cpu(&self, variant: Option<Variant>) -> bool {
        let has_no_gpu = self.other_gpu.is_none()
            && self.choice == DeviceChoice::Auto
            && self.caps().kind == DeviceKind::Software;
        variant.is_none() && (has_no_gpu || self.choice == DeviceChoice::Cpu)
    }

    /// The name of the device that upscales the preview.
    pub fn device_name(&self, variant: Option<Variant>) -> &str {
        match &self.other_gpu {
            Some((_, name)) => name,
            None if self.uses_cpu(variant) => "The CPU",
            None => &self.caps().name,
        }
    }

    /// It is opened apart from the window's, so that it can be reopened if it is lost, and gives its memory
    /// back when the work is done.
    pub fn device(&self, variant: Option<Variant>) -> Device {
        let is_this_one = variant.is_some()
            && self.other_gpu.is_none()
            && matches!(self.choice, DeviceChoice::Auto | DeviceChoice::Cpu);
        let device = Device::on_demand(if is_this_one {
            DeviceChoice::Name(self.caps().name.clone())
        } else {
            self.choice.clone()
        });
        device.limit_memory(self.max_memory);
        device
    }

    /// As the command line would make it.
    pub fn upscaler(&self, models: ModelSet, variant: Option<Variant>, strength: f32) -> Upscaler {
        let has_network = models.has_network();
        let variant = variant.filter(|_| has_network);
        let device = if has_network { self.device(variant) } else { Device::on_demand(DeviceChoice::Cpu) };
        Upscaler::on(&device, models, Options { variant, strength, ..Options::default() })
    }
}
