//! Failures on demand, so that tests can reach the code that handles them.
//!
//! `VKUPSCALE_FAULT` holds `NAME=NUMBER` pairs with commas between; `docs/architecture.md` lists them.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::prelude::VkResult;
use ash::vk;

struct Fault {
    name: String,
    number: u64,
    calls: AtomicU64,
}

fn find(name: &str) -> Option<&'static Fault> {
    static FAULTS: LazyLock<Vec<Fault>> = LazyLock::new(|| {
        let parse = |pair: &str| {
            let (name, number) = pair.split_once('=')?;
            Some(Fault { name: name.into(), number: number.parse().ok()?, calls: AtomicU64::new(0) })
        };
        std::env::var("VKUPSCALE_FAULT").unwrap_or_default().split(',').filter_map(parse).collect()
    });
    FAULTS.iter().find(|fault| fault.name == name)
}

/// Fails with `status` on the call whose number the fault gives, counting from 1.
pub(crate) fn on_call(name: &str, status: vk::Result) -> VkResult<()> {
    match find(name) {
        Some(fault) if fault.calls.fetch_add(1, Ordering::Relaxed) + 1 == fault.number => Err(status),
        _ => Ok(()),
    }
}

/// Fails for any allocation of more bytes than the fault gives.
pub(crate) fn on_allocation(bytes: u64) -> VkResult<()> {
    if find("memory").is_some_and(|fault| bytes > fault.number) {
        Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
    } else {
        Ok(())
    }
}
