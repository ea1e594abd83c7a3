//! Waits for files to arrive in folders.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::names::without_detours;
use super::{Batch, Decision, Listing};
use crate::media::{archive, dvd};
use crate::{Control, Error, Result};

/// A file that has not changed for this long is taken to be whole.
const SETTLING_TIME: Duration = Duration::from_secs(2);
/// The folders are looked at again and again, since network drives tell of no changes.
const SHORTEST_REST: Duration = Duration::from_millis(400);
/// A huge tree is looked at less often, so that looking takes at most one part in this many of the time.
const REST_FOR_WORK: u32 = 20;

/// A file's length and date.
type Stamp = (u64, Option<SystemTime>);

/// The folders that a [`Batch`] is watching.
pub struct Watch {
    folders: Vec<PathBuf>,
    /// Each file, with the time since which it has been as it is. That is `None` once it has been dealt with.
    files: HashMap<PathBuf, (Stamp, Option<Instant>)>,
    /// The input of each result that was begun here, by the result's whole path.
    results: HashMap<PathBuf, PathBuf>,
}

fn whole(path: &Path) -> PathBuf {
    std::path::absolute(without_detours(path)).unwrap_or_default()
}

fn look(folder: &Path, is_recursive: bool, stamps: &mut HashMap<PathBuf, Stamp>) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            is_recursive.then(|| look(&entry.path(), true, stamps));
        } else if let Ok(about) = std::fs::metadata(entry.path()) {
            stamps.insert(entry.path(), (about.len(), about.modified().ok()));
        }
    }
}

impl Watch {
    /// Fails unless `folders` are folders, and their results go to one or stay beside them.
    pub fn new(batch: &Batch, folders: &[PathBuf]) -> Result<Self> {
        if let Some(other) = folders.iter().find(|folder| !folder.is_dir()) {
            return Err(Error::Usage(message!("{}: only a folder can be watched", other.display())));
        }
        if batch
            .request
            .output
            .as_ref()
            .is_some_and(|output| archive::has_comic_name(output) && !output.is_dir())
        {
            return Err(Error::Usage("what arrives cannot be bound into one comic".into()));
        }
        batch.name_all(folders)?;
        Ok(Self { folders: folders.into(), files: HashMap::new(), results: HashMap::new() })
    }

    /// Waits until some inputs are new or changed and have stopped growing, and lists them.
    pub fn wait(&mut self, batch: &Batch, control: &Control) -> Result<Listing> {
        loop {
            let start = Instant::now();
            let settled = self.newly_settled(batch.request.recursive);
            let rest = (start.elapsed() * REST_FOR_WORK).max(SHORTEST_REST);
            let listing = if settled.is_empty() { Listing::default() } else { self.list(batch, &settled)? };
            if !listing.items.is_empty() {
                return Ok(listing);
            }
            while start.elapsed() < rest {
                control.check()?;
                std::thread::sleep(5 * Control::GLANCE);
            }
        }
    }

    fn newly_settled(&mut self, is_recursive: bool) -> HashSet<PathBuf> {
        let (mut stamps, now, mut settled) = (HashMap::new(), Instant::now(), HashSet::new());
        self.folders.iter().for_each(|folder| look(folder, is_recursive, &mut stamps));
        self.files.retain(|path, (stamp, _)| stamps.get(path) == Some(stamp));
        // A copy often starts as an empty file.
        for (path, stamp) in stamps.into_iter().filter(|(_, stamp)| stamp.0 > 0) {
            let since = &mut self.files.entry(path.clone()).or_insert((stamp, Some(now))).1;
            if since.take_if(|since| now - *since >= SETTLING_TIME).is_some()
                && !self.results.contains_key(&whole(&path))
            {
                settled.insert(path);
            }
        }
        settled
    }

    fn list(&mut self, batch: &Batch, settled: &HashSet<PathBuf>) -> Result<Listing> {
        let mut listing = Listing { items: batch.name_all(&self.folders)?.items, ..Listing::default() };
        listing.items.retain(|item| {
            let parts = dvd::parts(&item.input);
            let is_still = |part: &PathBuf| self.files.get(part).is_some_and(|file| file.1.is_none());
            parts.iter().any(|part| settled.contains(part)) && parts.iter().all(is_still)
        });
        listing.review();
        for item in &mut listing.items {
            let result = whole(item.output());
            // A copy that stalled may have been taken for whole, so a result that was made here follows its input.
            if matches!(item.decision, Decision::Differs(_))
                && self.results.get(&result) == Some(&item.input)
                && item.job().is_untouched()
            {
                item.decision = Decision::Upscale;
            }
            if matches!(item.decision, Decision::Upscale | Decision::Skip) {
                self.results.insert(result, item.input.clone());
            }
        }
        Ok(listing)
    }
}
