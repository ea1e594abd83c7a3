//! The devices on offer, and changing to another.

use super::comparison::Comparison;
use super::preview::Preview;
use super::shell::{App, Errand};
use crate::{Device, DeviceChoice, DeviceKind, Preset};

pub(super) struct DeviceOffer {
    /// The command line takes it for this device.
    pub key: String,
    pub name: String,
}

/// A name still holds when devices are added, but cannot tell two cards of one kind apart.
fn offers() -> Vec<DeviceOffer> {
    let devices = Device::list(drop);
    let is_ambiguous = |name: &str| devices.iter().filter(|other| other.name.contains(name)).count() > 1;
    let gpus =
        devices.iter().filter(|device| device.kind != DeviceKind::Software).map(|device| DeviceOffer {
            key: if is_ambiguous(&device.name) { device.index.to_string() } else { device.name.clone() },
            name: device.name.clone(),
        });
    gpus.chain([DeviceOffer { key: "cpu".into(), name: t!("device-cpu").into() }]).collect()
}

impl App {
    pub fn list_presets_and_devices(&mut self) {
        let wants_devices = self.devices.is_none();
        self.run_errand(move || Errand::Listed(Preset::names(), wants_devices.then(offers)));
    }

    /// The command line wins over what was remembered, and a device that has gone is forgotten.
    pub fn use_remembered_device(&mut self) {
        if self.engine.choice == DeviceChoice::Auto && self.state.settings.device.is_some() {
            self.use_device(self.state.settings.device.clone());
        }
    }

    /// Work that has been started stays on its device.
    pub fn use_device(&mut self, key: Option<String>) {
        let offer = self.devices.iter().flatten().find(|offer| Some(&offer.key) == key.as_ref());
        let choice = offer.and_then(|offer| offer.key.parse().ok()).unwrap_or_default();
        let gpu = offer.filter(|_| choice != DeviceChoice::Cpu).map(|offer| offer.name.as_str());
        self.state.settings.device = offer.map(|offer| offer.key.clone());
        self.engine = self.engine.choosing(choice, gpu);
        (self.worklist.engine, self.state.has_gpu) = (self.engine.clone(), !self.engine.uses_cpu(None));
        self.preview = Preview::new(&self.engine, &self.context);
        self.comparison = Comparison::start(&self.engine, &self.state.menu.folder, &self.context);
        self.estimate.ask(None, || self.engine.device(None));
    }
}
