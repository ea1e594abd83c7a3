//! `vkupscale devices`

use serde::Serialize;

use super::Console;
use crate::gpu::caps::DeviceKind;
use crate::gpu::check_support;
use crate::gpu::vk::{Adapter, Instance, Unusable};
use crate::{DeviceChoice, Model, Result, Variant};

#[derive(Serialize)]
struct Entry {
    index: usize,
    name: String,
    kind: DeviceKind,
    driver: String,
    /// Whether `--device auto` picks it.
    default: bool,
    variants: Vec<&'static str>,
    unsupported: Vec<Refusal>,
}

#[derive(Serialize)]
struct Refusal {
    variant: &'static str,
    reason: String,
}

pub(super) fn run(console: Console) -> Result<()> {
    let survey = Instance::new(&[]).and_then(|instance| Adapter::survey(&instance));
    let mut adapters = Vec::new();
    for device in survey.inspect_err(|error| console.notice(error)).unwrap_or_default() {
        match device {
            Ok(adapter) => adapters.push(adapter),
            Err(Unusable { name, reason }) => console.notice(format_args!("{name} cannot be used: {reason}")),
        }
    }
    let all_caps: Vec<_> = adapters.iter().map(|adapter| &adapter.caps).collect();
    let default = DeviceChoice::Auto
        .position(&all_caps)
        .ok()
        .filter(|&index| all_caps[index].kind != DeviceKind::Software);
    let model = Model::bundled("fast", 3)?;

    let mut entries = Vec::new();
    for (index, caps) in all_caps.into_iter().enumerate() {
        let (mut variants, mut unsupported) = (Vec::new(), Vec::new());
        for variant in Variant::all() {
            match check_support(&model, variant, caps) {
                Ok(()) => variants.push(variant.name()),
                Err(reason) => unsupported.push(Refusal { variant: variant.name(), reason }),
            }
        }
        let (name, driver) = (caps.name.clone(), caps.driver.clone());
        entries.push(Entry {
            index,
            name,
            kind: caps.kind,
            driver,
            default: default == Some(index),
            variants,
            unsupported,
        });
    }
    console.result(&entries, |entries| {
        let mark = |is_default| if is_default { "  [default]" } else { "" };
        let mut text = String::new();
        for Entry { index, name, kind, driver, default, variants, unsupported } in entries {
            let kind = format!("{kind:?}").to_lowercase();
            text += &format!(
                "{index:<4} {name} ({kind}, {driver}){}\n     runs {}\n",
                mark(*default),
                variants.join(", ")
            );
            text.extend(
                unsupported
                    .iter()
                    .map(|refusal| format!("     not {}: {}\n", refusal.variant, refusal.reason)),
            );
        }
        text + &format!(
            "cpu  {} threads, no Vulkan needed{}\n",
            rayon::current_num_threads(),
            mark(default.is_none())
        )
    })
}
