//! A whole run: from settings and inputs to jobs, and through them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use super::globs::Globs;
use super::settings::{Preset, Request};
use super::template::JobTemplate;
use super::{Found, Listing};
use crate::host::lock;
use crate::{
    Control, Device, DeviceChoice, Error, ModelSet, Options, Outcome, Progress, Queue, Result, Upscaler,
};

/// A model's name and its folder, and whether a GPU is needed even if it has no network.
type ModelKey = (Option<PathBuf>, PathBuf, bool);

type Upscalers = Mutex<HashMap<ModelKey, Vec<Upscaler>>>;

/// Settings with their models and devices, ready for any inputs. Files that name the same model share it.
pub struct Batch {
    /// The settings of a file that no rule matches, and those of the whole run.
    pub request: Request,
    /// The devices, which are opened when a job first needs them.
    pub devices: Vec<Device>,
    pub(super) excluded: Globs,
    preset: Preset,
    upscalers: Arc<Upscalers>,
    /// Each is kept by the rules that it is for.
    templates: Mutex<HashMap<Vec<usize>, Arc<JobTemplate>>>,
}

/// What happens to a job, which each event names by its place in [`Listing::to_upscale`].
pub enum Event {
    /// It has come so far.
    Progress(usize, Progress),
    /// It is over.
    Finished(usize, Result<Outcome>),
}

impl Batch {
    /// Loads every model that `preset` names, so that a mistake shows before any work.
    pub fn new(preset: Preset) -> Result<Self> {
        let Request { mut devices, max_device_memory, .. } = preset.settings(None).request()?;
        devices.extend(devices.is_empty().then_some(DeviceChoice::Auto));
        let devices = Vec::from_iter(devices.into_iter().map(Device::on_demand));
        devices.iter().for_each(|device| device.limit_memory(max_device_memory.unwrap_or(u64::MAX)));
        Self::on(devices, preset)
    }

    /// Does the same on `devices`, of which there must be at least one.
    pub fn on(devices: Vec<Device>, preset: Preset) -> Result<Self> {
        Self::sharing(devices, Arc::default(), preset)
    }

    /// Does the same on the devices of this batch, with whatever models that has loaded.
    pub fn with(&self, preset: Preset) -> Result<Self> {
        Self::sharing(self.devices.clone(), self.upscalers.clone(), preset)
    }

    fn sharing(devices: Vec<Device>, upscalers: Arc<Upscalers>, preset: Preset) -> Result<Self> {
        let request = preset.settings(None).request()?;
        let excluded = Globs::new(&request.exclude).map_err(|cause| Error::Usage(cause.into()))?;
        let batch = Self { request, devices, excluded, preset, upscalers, templates: Mutex::default() };
        batch.template_under(Vec::new())?;
        (0..batch.preset.rules.len()).try_for_each(|rule| batch.template_under(vec![rule]).map(drop))?;
        Ok(batch)
    }

    pub(super) fn template(&self, found: &Found) -> Result<Arc<JobTemplate>> {
        self.template_under(self.preset.matching(&found.relative_path()))
    }

    pub(super) fn template_of_named(&self, path: &Path) -> Result<Arc<JobTemplate>> {
        self.template(&Found::named(path, None))
    }

    fn template_under(&self, rules: Vec<usize>) -> Result<Arc<JobTemplate>> {
        if let Some(known) = lock(&self.templates).get(&rules) {
            return Ok(known.clone());
        }
        let section = self.preset.under(&rules);
        let request = section.settings.request()?;
        let upscalers =
            self.upscalers(&request).map_err(|error| match (&section.model_place, error.advice()) {
                (Some(place), advice) => Error::Usage(message!("{place}: {error}").advising(advice.cloned())),
                (None, _) => error,
            })?;
        let template = JobTemplate::new(section.settings, request, upscalers);
        Ok(lock(&self.templates).entry(rules).or_insert(template).clone())
    }

    fn upscalers(&self, request: &Request) -> Result<Vec<Upscaler>> {
        let key = (request.model.clone(), request.model_folder().into(), request.job.interpolate.is_some());
        let mut known = lock(&self.upscalers);
        if !known.contains_key(&key) {
            let (variant, cpu) = (request.options.variant, [Device::on_demand(DeviceChoice::Cpu)]);
            let models = match &request.model {
                Some(name) => ModelSet::find(name, request.model_folder())?,
                None => ModelSet::built_in(if variant.is_some() { "fast" } else { "auto" })
                    .expect("it is built in"),
            };
            let options = Options { variant: variant.filter(|_| models.has_network()), ..Options::default() };
            let devices = if models.has_network() || key.2 { &self.devices[..] } else { &cpu };
            let upscalers =
                devices.iter().map(|device| Upscaler::on(device, models.clone(), options.clone()));
            known.insert(key.clone(), upscalers.collect());
        }
        let tiles = request.tiles.iter().copied().cycle().chain(std::iter::repeat(0));
        let own = |(shared, tile): (&Upscaler, u32)| {
            shared.with_options(Options { tile, ..request.options.clone() })
        };
        Ok(known[&key].iter().zip(tiles).map(own).collect())
    }

    /// Upscales what `listing` has left to do. A device's failure stops all, since the next would fail in the same way.
    pub fn run(&self, listing: &Listing, control: &Control, hear: impl FnMut(Event)) {
        listing.sweep();
        let cores = std::thread::available_parallelism().map_or(2, usize::from).max(2);
        let at_once =
            self.request.jobs.unwrap_or(cores).max(self.devices.len()).min(listing.to_upscale().count());
        let (queue, (outbox, events)) = (Queue::new(at_once), channel());
        for (index, item) in listing.to_upscale().enumerate() {
            let (to_report, to_finish, others) = (outbox.clone(), outbox.clone(), control.clone());
            let own =
                control.with_progress(move |progress| drop(to_report.send(Event::Progress(index, progress))));
            queue.add(item.job().controlled_by(own), move |outcome| {
                if outcome.as_ref().is_err_and(Error::is_of_device) {
                    others.cancel();
                }
                let _ = to_finish.send(Event::Finished(index, outcome));
            });
        }
        drop(outbox);
        events.into_iter().for_each(hear);
        // Dropping a queue cancels the jobs that it still has, and with them `control`.
        queue.wait();
    }
}
