//! Which device does the upscaling.

use super::Config;
use super::preview::Recipe;
use crate::{Device, DeviceChoice, DeviceKind, Image, Layer, Rect, Result, Upscaler, Variant};

/// Every device can hold a layer this large.
const OVERVIEW_SIDE: u32 = 4096;

#[derive(Clone)]
pub(super) struct Engine {
    /// The one that draws the window.
    pub window: Device,
    /// The chosen GPU with its name, if that cannot draw the window. Previews from it cross the host.
    pub other_gpu: Option<(Device, String)>,
    pub choice: DeviceChoice,
    max_memory: u64,
}

impl Engine {
    pub fn new(window: &Device, other_gpu: Option<String>, config: &Config) -> Self {
        let (choice, max_memory) = (config.device.clone(), config.max_device_memory);
        window.limit_memory(max_memory);
        let own = Self { window: window.clone(), other_gpu: None, choice, max_memory };
        Self { other_gpu: other_gpu.map(|name| (own.device(None), name)), ..own }
    }

    /// Returns the same with `choice` doing the upscaling. `name` is that of its GPU, if it is one.
    pub fn choosing(&self, choice: DeviceChoice, name: Option<&str>) -> Self {
        let other =
            name.filter(|&name| name != self.window.name() || matches!(choice, DeviceChoice::Index(_)));
        let own = Self { other_gpu: None, choice, ..self.clone() };
        Self { other_gpu: other.map(|name| (own.device(None), name.into())), ..own }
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

    /// Puts a picture as it is on the window's device, shrunk if it is huge.
    pub fn overview(&self, picture: &Image) -> Result<Layer> {
        let factor = picture.size().width.max(picture.size().height).div_ceil(OVERVIEW_SIDE);
        self.window.layer(&picture.overview(factor)?, Rect::whole(picture.size()))
    }

    /// The name of the device that upscales the preview.
    pub fn device_name(&self, variant: Option<Variant>) -> &str {
        match &self.other_gpu {
            Some((_, name)) => name,
            None if self.uses_cpu(variant) => t!("device-cpu"),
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

    /// Makes the upscaler that the command line would make of `recipe`.
    pub fn upscaler(&self, recipe: &Recipe) -> Upscaler {
        Upscaler::on(
            &self.device(recipe.variant),
            recipe.route.models.clone(),
            recipe.finish.with_variant(recipe.variant),
        )
    }
}
