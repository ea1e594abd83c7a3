//! The Vulkan devices that there are.

use crate::gpu::check_support;
use crate::gpu::vk::{Adapter, Instance, Unusable};
use crate::{Device, DeviceChoice, DeviceKind, Model, Unsupported, Variant};

/// A Vulkan device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its number, as [`DeviceChoice::Index`] takes it.
    pub index: usize,
    /// Its name, as its driver gives it.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// Whether [`DeviceChoice::Auto`] picks it. If it picks none, it takes the CPU.
    pub is_default: bool,
    /// The variants that can run the model `fast` on it.
    pub variants: Vec<Variant>,
    /// The others, each with the reason why it cannot.
    pub refusals: Vec<(Variant, Unsupported)>,
    /// What kind of device it is.
    pub kind: DeviceKind,
}

impl Device {
    /// Every Vulkan device that can be used. `notice` hears why any other cannot, or why there is none.
    pub fn list(mut notice: impl FnMut(String)) -> Vec<DeviceInfo> {
        let survey = Instance::new(&[]).and_then(|instance| Adapter::survey(&instance));
        let mut adapters = Vec::new();
        for device in survey.inspect_err(|error| notice(error.to_string())).unwrap_or_default() {
            match device {
                Ok(adapter) => adapters.push(adapter),
                Err(Unusable { name, reason }) => notice(format!("{name} cannot be used: {reason}")),
            }
        }
        let all_caps = Vec::from_iter(adapters.iter().map(|adapter| &adapter.caps));
        let best = DeviceChoice::Auto.position(&all_caps).ok();
        let model = Model::bundled("fast", 3).expect("the bundled models load");
        let infos = all_caps.into_iter().enumerate().map(|(index, caps)| {
            let (mut variants, mut refusals) = (Vec::new(), Vec::new());
            for variant in Variant::all() {
                match check_support(&model, variant, caps) {
                    Ok(()) => variants.push(variant),
                    Err(reason) => refusals.push((variant, reason)),
                }
            }
            let (name, driver, kind) = (caps.name.clone(), caps.driver.clone(), caps.kind);
            let is_default = best == Some(index) && kind != DeviceKind::Software;
            DeviceInfo { index, name, driver, is_default, variants, refusals, kind }
        });
        infos.collect()
    }
}
