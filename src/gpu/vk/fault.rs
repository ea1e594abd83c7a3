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

fn all(name: &str) -> impl Iterator<Item = &'static Fault> {
    static FAULTS: LazyLock<Vec<Fault>> = LazyLock::new(|| {
        let parse = |pair: &str| {
            let (name, number) = pair.split_once('=')?;
            Some(Fault { name: name.into(), number: number.parse().ok()?, calls: AtomicU64::new(0) })
        };
        std::env::var("VKUPSCALE_FAULT").unwrap_or_default().split(',').filter_map(parse).collect()
    });
    FAULTS.iter().filter(move |fault| fault.name == name)
}

pub(crate) fn number(name: &str) -> Option<u64> {
    all(name).next().map(|fault| fault.number)
}

/// Fails with `status` on each call whose number a fault gives, counting from 1.
pub(crate) fn on_call(name: &str, status: vk::Result) -> VkResult<()> {
    let due = all(name).filter(|fault| fault.calls.fetch_add(1, Ordering::Relaxed) + 1 == fault.number);
    if due.count() > 0 { Err(status) } else { Ok(()) }
}

/// Fails for any allocation of more bytes than the fault gives.
pub(crate) fn on_allocation(bytes: u64) -> VkResult<()> {
    if number("memory").is_some_and(|most| bytes > most) {
        Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)
    } else {
        Ok(())
    }
}

/// Fails for the shaders of the stage that the fault gives, and of those after it.
pub(super) fn on_pipeline(shader: &str) -> VkResult<()> {
    let stage = shader.split('-').next().and_then(|stage| stage.parse::<u64>().ok());
    if number("broken-from-stage").zip(stage).is_some_and(|(first, stage)| stage >= first) {
        Err(vk::Result::ERROR_UNKNOWN)
    } else {
        Ok(())
    }
}

pub(super) fn api_version() -> Option<u32> {
    number("vulkan-minor").map(|minor| vk::make_api_version(0, 1, minor as u32, 0))
}

/// The milliseconds that submissions of so much work take at the speed that the fault gives. It fails if
/// one takes over half a second, as a strict watchdog would.
pub(crate) fn on_submissions(work: &[u64]) -> VkResult<Option<f64>> {
    let Some(speed) = number("multiply-adds-a-ms") else { return Ok(None) };
    let ms = |&work: &u64| work as f64 / speed as f64;
    if work.iter().any(|work| ms(work) > 500.0) {
        Err(vk::Result::TIMEOUT)
    } else {
        Ok(Some(work.iter().map(ms).sum()))
    }
}
