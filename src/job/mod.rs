//! Many files at once.
//!
//! Each thread takes a picture from decoding to encoding, and holds its device only for the moment
//! that the network needs. With several threads, all three steps overlap.

mod budget;
mod convert;
mod listing;
mod medium;
mod names;
mod relay;
mod scan;
mod size;
mod video;

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

pub(crate) use convert::{Converted, Recipe};
pub(crate) use listing::{Fate, Item, Listing, Naming};
pub(crate) use medium::Medium;
pub(crate) use scan::Reason;
pub(crate) use size::OutputSize;

use crate::media::output;
use crate::upscale::Enlarger;
use crate::{Error, Options, Result};
use budget::Budget;
use convert::Converter;

/// Each is opened when a picture first needs it, so a run with nothing to do opens none.
pub(crate) struct Devices(Vec<(Options, OnceLock<Result<Enlarger>>)>);

impl Devices {
    pub fn new(all: impl IntoIterator<Item = Options>) -> Self {
        Self(all.into_iter().map(|options| (options, OnceLock::new())).collect())
    }

    fn average_turns(&self) -> bool {
        self.0[0].0.average_turns
    }

    fn get(&self, index: usize) -> Result<&Enlarger> {
        let (options, opened) = &self.0[index % self.0.len()];
        opened.get_or_init(|| Enlarger::open(options.clone())).as_ref().map_err(Error::clone)
    }
}

pub(crate) enum Event<'a> {
    /// A further share of one picture is done.
    Progress(f64),
    /// A frame of a video was written.
    Frame,
    Finished(&'a Item, &'a Result<Converted>),
}

/// Returns each item's outcome, or `None` for those that were never started because a device failed.
pub(crate) fn run(
    items: &[&Item],
    recipe: &Recipe,
    devices: &Devices,
    threads: usize,
    report: &(dyn Fn(Event) + Sync),
) -> Vec<Option<Result<Converted>>> {
    let folders: BTreeSet<_> = items
        .iter()
        .filter(|item| item.output.path != std::path::Path::new("-"))
        .filter_map(|item| item.output.path.parent())
        .collect();
    folders.into_iter().for_each(|folder| output::sweep(&folder.join(".")));

    let outcomes: Vec<OnceLock<Result<Converted>>> = items.iter().map(|_| OnceLock::new()).collect();
    let (next, has_failed, budget) = (AtomicUsize::new(0), AtomicBool::new(false), Budget::new());
    let work = |device: usize| {
        let mut converter = Converter { recipe, devices, device, budget: &budget, band: Vec::new() };
        // Each thread starts with a picture of its own, so that every device gets some.
        let mut index = device;
        while let Some(item) = items.get(index).filter(|_| !has_failed.load(Ordering::Relaxed)) {
            let reported = std::cell::Cell::new(0.0);
            let outcome = converter.convert(item, &|event| {
                if let Event::Progress(share) = event {
                    reported.set(reported.get() + share);
                }
                report(event);
            });
            has_failed.fetch_or(outcome.as_ref().is_err_and(Error::is_of_device), Ordering::Relaxed);
            report(Event::Progress(1.0 - reported.get()));
            report(Event::Finished(item, outcomes[index].get_or_init(|| outcome)));
            index = next.fetch_add(1, Ordering::Relaxed);
        }
    };
    let threads = threads.max(devices.0.len()).min(items.len());
    next.store(threads, Ordering::Relaxed);
    std::thread::scope(|scope| (0..threads).for_each(|thread| drop(scope.spawn(move || work(thread)))));
    outcomes.into_iter().map(OnceLock::into_inner).collect()
}
