//! Which device does the upscaling.

use super::Config;
use crate::{Device, DeviceChoice, DeviceKind, ModelSet, Options, Upscaler, Variant};

#[derive(Clone)]
pub(super) struct Engine {
    /// The one that draws the window.
    pub window: Device,
    /// The chosen GPU with its name, if that cannot draw the window. Previews from it cross the host.
    pub other_gpu: Option<(Device, String)>,
    choice: DeviceChoice,
    max_memory: u64,
}

impl Engine {
    pub fn new(window: &Device, other_gpu: Option<String>, config: &Config) -> Self {
        let (choice, max_memory) = (config.device.clone(), config.max_device_memory);
        window.limit_memory(max_memory);
        let other_gpu = other_gpu.map(|name| (Device::on_demand(choice.clone()), name));
        other_gpu.iter().for_each(|(device, _)| device.limit_memory(max_memory));
        Self { window: window.clone(), other_gpu, choice, max_memory }
    }

    /// A driver that only imitates a GPU is slower than the CPU back end, but that has no variants.
    pub fn uses_cpu(&self, variant: Option<Variant>) -> bool {
        let has_no_gpu = self.other_gpu.is_none() && self.choice == DeviceChoice::Auto && self.is_software();
        variant.is_none() && (has_no_gpu || self.choice == DeviceChoice::Cpu)
    }

    pub fn is_software(&self) -> bool {
        self.window.kind() == Some(DeviceKind::Software)
    }

    /// Returns the device that upscales the preview, and the variant that it uses.
    pub fn preview_device(&self, variant: Option<Variant>) -> (Device, Option<Variant>) {
        match &self.other_gpu {
            _ if self.uses_cpu(variant) => (Device::on_demand(DeviceChoice::Cpu), None),
            Some((device, _)) => (device.clone(), variant),
            // A CPU only emulates half precision and matrices, so there the plain kernel is quickest.
            None => (self.window.clone(), variant.or(self.is_software().then_some(Variant::Packed))),
        }
    }

    /// The name of the device that upscales the preview.
    pub fn device_name(&self, variant: Option<Variant>) -> &str {
        match &self.other_gpu {
            Some((_, name)) => name,
            None if self.uses_cpu(variant) => "The CPU",
            None => self.window.name(),
        }
    }

    /// It is opened apart from the window's, so that it can be reopened if it is lost, and gives its memory
    /// back when the work is done.
    pub fn device(&self, variant: Option<Variant>) -> Device {
        let is_this_one = variant.is_some()
            && self.other_gpu.is_none()
            && matches!(self.choice, DeviceChoice::Auto | DeviceChoice::Cpu);
        let own = DeviceChoice::Name(self.window.name().into());
        let device = Device::on_demand(if is_this_one { own } else { self.choice.clone() });
        device.limit_memory(self.max_memory);
        device
    }

    /// Makes the upscaler that the command line would make of these choices.
    pub fn upscaler(&self, models: ModelSet, variant: Option<Variant>, strength: f32) -> Upscaler {
        let has_network = models.has_network();
        let device = if has_network { self.device(variant) } else { Device::on_demand(DeviceChoice::Cpu) };
        let mut options = Options::default();
        (options.variant, options.strength) = (variant.filter(|_| has_network), strength);
        Upscaler::on(&device, models, options)
    }
}
