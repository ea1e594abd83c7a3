//! `vkupscale devices`

use serde::Serialize;

use super::Console;
use crate::{Device, DeviceInfo, DeviceKind, Result};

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

impl From<DeviceInfo> for Entry {
    fn from(
        DeviceInfo { index, name, driver, is_default, variants, refusals, kind, .. }: DeviceInfo,
    ) -> Self {
        let variants = variants.into_iter().map(|variant| variant.name()).collect();
        let unsupported = refusals
            .into_iter()
            .map(|(variant, reason)| Refusal { variant: variant.name(), reason: reason.to_string() });
        Self { index, name, kind, driver, default: is_default, variants, unsupported: unsupported.collect() }
    }
}

pub(super) fn run(console: Console) -> Result<()> {
    let entries = Vec::from_iter(Device::list(|notice| console.notice(notice)).into_iter().map(Entry::from));
    console.result(&entries, |entries| {
        let mark = |is_default| if is_default { "  [default]" } else { "" };
        let mut text = String::new();
        for Entry { index, name, kind, driver, default, variants, unsupported } in entries {
            let kind = format!("{kind:?}").to_lowercase();
            let (mark, variants) = (mark(*default), variants.join(", "));
            text += &format!("{index:<4} {name} ({kind}, {driver}){mark}\n     runs {variants}\n");
            for refusal in unsupported {
                text += &format!("     not {}: {}\n", refusal.variant, refusal.reason);
            }
        }
        let (threads, mark) =
            (rayon::current_num_threads(), mark(entries.iter().all(|entry| !entry.default)));
        text + &format!("cpu  {threads} threads, no Vulkan needed{mark}\n")
    })
}
