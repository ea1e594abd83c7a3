//! Says early on that a run on the CPU will be long, while another model can still be chosen.

use std::time::Duration;

use indicatif::HumanDuration;

use crate::listing::{Listing, Medium};
use crate::{Device, ModelSet};

const LONG: Duration = Duration::from_secs(60);
/// Progress is watched for this long, so that one quick or slow tile does not decide.
const WATCH: Duration = Duration::from_secs(1);
/// A model is worth naming if it takes less than one part in this many of the work.
const LEAST_GAIN: u64 = 2;

pub(super) struct Forecast {
    devices: Vec<Device>,
    /// These are the first file's.
    models: Option<ModelSet>,
    is_video: bool,
    /// When progress was first seen, and its share. Loading comes before that, and is not repeated.
    first: Option<(Duration, f64)>,
    is_told: bool,
}

fn cost(models: &ModelSet) -> u64 {
    models.earlier().iter().chain([models.nearest(3.0)]).map(|model| model.summary().multiply_adds).sum()
}

impl Forecast {
    pub fn new(devices: &[Device], listing: &Listing) -> Self {
        let is_video = listing.to_upscale().all(|item| matches!(item.medium, Medium::Video(_)));
        let models = listing.to_upscale().next().map(|item| item.models().clone());
        Self { devices: devices.into(), models, is_video, first: None, is_told: false }
    }

    fn quicker_model(&self) -> Option<String> {
        let models = self.models.as_ref()?;
        let (chosen, name) =
            if self.is_video { (models.for_video(false)[0], "video") } else { (models, "fast") };
        let gain = cost(chosen) / cost(&ModelSet::built_in(name)?);
        (gain >= LEAST_GAIN).then(|| format!("; -n {name} does 1/{gain} of the work"))
    }

    /// Hears that `share` of the run was done after `elapsed`, and gives at most one notice.
    pub fn hear(&mut self, elapsed: Duration, share: f64) -> Option<String> {
        if self.is_told || share == 0.0 {
            return None;
        }
        let (then, share_then) = *self.first.get_or_insert((elapsed, share));
        let watched = elapsed - then;
        if watched < WATCH || share <= share_then {
            return None;
        }
        let left =
            Duration::try_from_secs_f64(watched.as_secs_f64() * (1.0 - share) / (share - share_then)).ok()?;
        self.is_told = left > LONG;
        (self.is_told && self.devices.iter().all(|device| device.name() == "cpu")).then(|| {
            let advice = self.quicker_model();
            format!("on the CPU this will take about {}{}", HumanDuration(left), advice.unwrap_or_default())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DeviceChoice;

    /// Returns the notices for a picture that takes `seconds` after five of loading.
    fn notices(model: &str, seconds: u64) -> Vec<(u64, String)> {
        let (devices, models) = (vec![Device::on_demand(DeviceChoice::Cpu)], ModelSet::built_in(model));
        let mut forecast = Forecast { devices, models, is_video: false, first: None, is_told: false };
        let hear = |at| Some((at, forecast.hear(Duration::from_secs(5 + at), at as f64 / seconds as f64)?));
        (0..=seconds).filter_map(hear).collect()
    }

    #[test]
    fn only_a_long_run_is_told_of_and_only_once() {
        assert_eq!(notices("auto", 58), []);
        let told = "on the CPU this will take about 5 minutes";
        assert_eq!(notices("auto", 300), [(2, format!("{told}; -n fast does 1/17 of the work"))]);
        assert_eq!(notices("fast", 300), [(2, told.into())]);
    }
}
