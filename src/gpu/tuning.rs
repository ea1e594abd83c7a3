//! How fast the setups have been found to be on one device and driver.

use std::hash::Hash;

use serde::{Deserialize, Serialize};

use crate::Model;
use crate::gpu::caps::Caps;
use crate::gpu::kernel::Setup;
use crate::gpu::plan::schedule::Schedule;
use crate::host::cache::{CacheEntry, hash};

/// The best schedule of each setup that was tuned.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tuning(Vec<Entry>);

#[derive(Serialize, Deserialize)]
struct Entry {
    setup: String,
    schedule: Schedule,
    ms_a_megapixel: f64,
}

/// A name that changes with the release, a model's fingerprint and `more`.
pub(super) fn cache_name(kind: &str, model: impl Hash, more: impl Hash) -> String {
    let release = (env!("CARGO_PKG_VERSION"), env!("SHADER_FINGERPRINT"));
    format!("{kind}-{:016x}", hash((release, model, more)))
}

impl Tuning {
    /// What `vkupscale tune` found. Empty if that is missing, stale or damaged.
    pub fn load(model: &Model, caps: &Caps) -> Self {
        Self::stored(&cache_name("tuned", model.fingerprint, &caps.identity)).unwrap_or_default()
    }

    pub fn save(&self, model: &Model, caps: &Caps) -> crate::Result<()> {
        self.store(&cache_name("tuned", model.fingerprint, &caps.identity))
    }

    pub(super) fn stored(name: &str) -> Option<Self> {
        serde_json::from_slice(&CacheEntry::named(name).load()?).ok()
    }

    pub(super) fn store(&self, name: &str) -> crate::Result<()> {
        CacheEntry::named(name).try_save(serde_json::json!(self).to_string().as_bytes())
    }

    pub fn record(&mut self, setup: Setup, schedule: Schedule, ms_a_megapixel: f64) {
        self.0.retain(|entry| entry.setup != setup.to_string());
        self.0.push(Entry { setup: setup.to_string(), schedule, ms_a_megapixel });
    }

    fn entry(&self, setup: Setup) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.setup == setup.to_string())
    }

    pub(super) fn schedule(&self, setup: Setup) -> Option<&Schedule> {
        self.entry(setup).map(|entry| &entry.schedule)
    }

    /// Every setup, the fastest first.
    pub fn ranking(&self) -> Vec<Setup> {
        let mut setups: Vec<Setup> = Setup::all().collect();
        setups.sort_by_key(|setup| std::cmp::Reverse(setup.speed()));
        self.reordered(setups)
    }

    /// Those that were measured trade places by their times.
    pub(super) fn reordered(&self, mut setups: Vec<Setup>) -> Vec<Setup> {
        let mut measured: Vec<_> =
            setups.iter().filter_map(|&setup| Some((setup, self.entry(setup)?.ms_a_megapixel))).collect();
        measured.sort_by(|a, b| a.1.total_cmp(&b.1));
        let places = setups.iter_mut().filter(|setup| self.entry(**setup).is_some());
        places.zip(measured).for_each(|(place, (setup, _))| *place = setup);
        setups
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Variant::*;

    #[test]
    fn measurements_reorder_only_what_was_measured() {
        let first_five =
            |tuning: &Tuning| tuning.ranking()[..5].iter().map(|setup| setup.variant).collect::<Vec<_>>();
        let mut tuning = Tuning::default();
        tuning.record(Warp.into(), Vec::new(), 1.0);
        assert_eq!(first_five(&tuning), [Fused, Coopmat, Coopmat, Blocked, Warp]);
        tuning.record(Coopmat.into(), Vec::new(), 2.0);
        assert_eq!(first_five(&tuning), [Fused, Warp, Coopmat, Blocked, Coopmat]);
    }
}
