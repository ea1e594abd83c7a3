//! Which device does the work.

use crate::gpu::caps::Caps;
use crate::gpu::vk::{Adapter, Instance};
use crate::{Advice, DeviceKind, Error, Result};

/// The device to run on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// A discrete GPU, else an integrated one, else the CPU.
    #[default]
    Auto,
    /// No Vulkan at all.
    Cpu,
    /// The device has this number in [`crate::Device::list`].
    Index(usize),
    /// The device has this in its name, in either case.
    Name(String),
}

impl std::str::FromStr for DeviceChoice {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.to_lowercase().as_str() {
            "auto" => Self::Auto,
            "cpu" | "-1" => Self::Cpu,
            _ => text.parse().map_or_else(|_| Self::Name(text.into()), Self::Index),
        })
    }
}

impl DeviceChoice {
    /// The Vulkan device meant, or `None` for the CPU.
    pub(crate) fn adapter(&self) -> Result<Option<Adapter>> {
        if *self == Self::Cpu {
            return Ok(None);
        }
        let adapters = Instance::new(&[]).and_then(|instance| Adapter::all(&instance));
        if *self == Self::Auto {
            let best = adapters.and_then(|adapters| self.pick(adapters)).ok();
            return Ok(best.filter(|adapter| adapter.caps.kind != DeviceKind::Software));
        }
        self.pick(adapters?).map(Some)
    }

    /// Here `Auto` accepts software Vulkan if there is nothing better, and `Cpu` accepts nothing else.
    pub(crate) fn pick(&self, mut adapters: Vec<Adapter>) -> Result<Adapter> {
        let caps: Vec<&Caps> = adapters.iter().map(|adapter| &adapter.caps).collect();
        Ok(adapters.swap_remove(self.position(&caps)?))
    }

    pub(crate) fn position(&self, devices: &[&Caps]) -> Result<usize> {
        let is_meant = |&index: &usize| match self {
            Self::Auto => true,
            Self::Cpu => devices[index].kind == DeviceKind::Software,
            // "4090" is more likely part of a name than a position.
            Self::Index(number) if *number >= 100 => devices[index].name.contains(&number.to_string()),
            Self::Index(number) => index == *number,
            Self::Name(part) => devices[index].name.to_lowercase().contains(&part.to_lowercase()),
        };
        (0..devices.len()).filter(is_meant).min_by_key(|&index| devices[index].rank()).ok_or_else(|| {
            Error::Device(match self {
                Self::Auto | Self::Cpu => "no suitable Vulkan 1.2 device was found".into(),
                Self::Index(number) => message!("there is no device {number}").advising(Advice::ListDevices),
                Self::Name(part) => {
                    message!("no device has '{part}' in its name").advising(Advice::ListDevices)
                }
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn discrete_comes_before_integrated_before_software() {
        let device = |name: &str, kind| Caps { name: name.into(), kind, ..Caps::minimal() };
        let software = device("llvmpipe", DeviceKind::Software);
        let integrated = device("Intel UHD", DeviceKind::Integrated);
        let discrete = device("GeForce RTX 4090", DeviceKind::Discrete);
        let all = [&software, &integrated, &discrete];
        let position = |text: &str, devices| text.parse::<DeviceChoice>().unwrap().position(devices).ok();
        assert_eq!(position("auto", &all[..]), Some(2));
        assert_eq!(position("auto", &all[..2]), Some(1));
        assert_eq!(position("0", &all[..]), Some(0));
        assert_eq!(position("intel", &all[..]), Some(1));
        assert_eq!(position("4090", &all[..]), Some(2));
        assert_eq!(position("3", &all[..]), None);
        let layered = Caps { is_layered: true, ..discrete.clone() };
        let all = [&software, &layered, &integrated];
        assert_eq!((position("auto", &all[..]), position("auto", &all[..2])), (Some(2), Some(1)));
    }
}
