//! Says early on that a run on the CPU will be long, while another model can still be chosen.

use std::time::Duration;

use indicatif::HumanDuration;

use crate::job::{Item, Medium};
use crate::{Device, ModelSet, Upscaler};

const LONG: Duration = Duration::from_secs(60);
/// Progress is watched for this long, so that one quick or slow tile does not decide.
const WATCH: Duration = Duration::from_secs(1);
/// A model is worth naming if it takes less than one part in this many of the work.
const LEAST_GAIN: u64 = 2;

pub(super) struct Forecast {
    devices: Vec<Device>,
    /// The quicker model, and how many times its work the chosen one takes.
    quicker: Option<(&'static str, u64)>,
    /// When progress was first seen, and its share. Loading comes before that, and is not repeated.
    first: Option<(Duration, f64)>,
    is_told: bool,
}

fn cost(models: &ModelSet) -> u64 {
    models.earlier().iter().chain([models.nearest(3.0)]).map(|model| model.graph.multiply_adds()).sum()
}

impl Forecast {
    pub fn new<'a>(upscalers: &[Upscaler], mut items: impl Iterator<Item = &'a Item>) -> Self {
        let is_video = items.all(|item| matches!(item.medium, Medium::Video(_)));
        let models = &upscalers[0].models;
        let (chosen, name) = if is_video { (models.for_video(false)[0], "video") } else { (models, "fast") };
        let gain = ModelSet::built_in(name).map_or(0, |quick| cost(chosen) / cost(&quick));
        Self {
            devices: upscalers.iter().map(|upscaler| upscaler.device.clone()).collect(),
            quicker: (gain >= LEAST_GAIN).then_some((name, gain)),
            first: None,
            is_told: false,
        }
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
            let advice = self.quicker.map(|(name, gain)| format!("; -n {name} does 1/{gain} of the work"));
            format!("on the CPU this will take about {}{}", HumanDuration(left), advice.unwrap_or_default())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DeviceChoice, Options};

    /// For a picture that takes `seconds` after five of loading.
    fn notices(model: &str, seconds: u64) -> Vec<(u64, String)> {
        let models = ModelSet::built_in(model).unwrap();
        let upscaler = Upscaler::on(&Device::on_demand(DeviceChoice::Cpu), models, Options::default());
        let picture = Item::named("a.png".as_ref(), "b.png".as_ref(), None).unwrap();
        let mut forecast = Forecast::new(&[upscaler], [&picture].into_iter());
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
