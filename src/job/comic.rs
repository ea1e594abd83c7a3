//! A job whose input is a comic archive: its pages are upscaled, and all else is copied.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::Cursor;
use std::path::{Path, PathBuf};

use super::budget::Budget;
use super::{Job, Outcome};
use crate::media::archive::{Archive, Entry};
use crate::media::output::Sink;
use crate::media::picture::{self, Format, Picture};
use crate::{Error, Result};

const NO_PAGES: &str = "the archive holds no pictures";

struct Page {
    file: Vec<u8>,
    format: Format,
    /// Whether `format` is not the one that it had.
    is_converted: bool,
    outcome: Outcome,
}

/// Readers go by the name too.
fn is_page(entry: &Entry) -> bool {
    let name = String::from_utf8_lossy(&entry.name);
    let own = name.rsplit(['/', '\\']).next().unwrap_or_default();
    // macOS keeps a file's attributes in a twin whose name starts with "._".
    !own.starts_with("._") && Format::of_name(Path::new(own)).is_some()
}

/// By its name, as readers sort them.
pub(crate) fn first_page(comic: &Path, max_pixels: u64) -> Result<Picture> {
    let archive = Archive::open(comic)?;
    let page = archive.entries.iter().filter(|entry| is_page(entry)).min_by_key(|entry| &entry.name);
    let page = page.ok_or_else(|| Error::file(comic, NO_PAGES))?;
    picture::decode(&archive.unpack(page)?, max_pixels)
        .map_err(|cause| Error::file(&archive.name_of(page), cause))
}

/// With `format`'s extension in place of its own, or after it where that name is `taken`.
fn renamed(name: &[u8], format: Format, taken: &mut HashSet<Vec<u8>>) -> Vec<u8> {
    let ending = format!(".{}", format.extension());
    let stem = &name[..name.iter().rposition(|&byte| byte == b'.').unwrap_or(name.len())];
    let longer = (1..).map(|times| [name, ending.repeat(times).as_bytes()].concat());
    let mut names = [[stem, ending.as_bytes()].concat()].into_iter().chain(longer);
    names.find(|new| new == name || taken.insert(new.clone())).expect("there is no end of them")
}

impl Job {
    /// With no `format`, each page keeps its own.
    pub(super) fn comic(&self, format: Option<Format>, budget: &Budget) -> Result<Outcome> {
        let archive = Archive::open(&self.input)?;
        if !archive.entries.iter().any(is_page) {
            return Err(Error::file(&self.input, NO_PAGES));
        }
        let mut taken = archive.entries.iter().map(|entry| entry.name.clone()).collect();
        let (mut outcomes, mut done) = (Vec::new(), 0.0);
        let at_once = std::thread::available_parallelism().map_or(2, usize::from);
        let batches = archive.entries.chunks(at_once).flat_map(|entries| {
            let pages = std::thread::scope(|scope| {
                let start = |entry| {
                    is_page(entry).then(|| scope.spawn(|| self.page(&archive, entry, format, budget)))
                };
                let threads = Vec::from_iter(entries.iter().map(start));
                Vec::from_iter(
                    threads.into_iter().map(|thread| Some(thread?.join().expect("a page does not panic"))),
                )
            });
            entries.iter().zip(pages)
        });
        let entries = batches.map(|(entry, page)| {
            done += 1.0;
            self.control.report(done / archive.entries.len() as f64);
            self.control.checkpoint()?;
            let mut entry = entry.clone();
            let Some(page) = page.transpose()? else {
                return archive.unpack(&entry).map(|file| (entry, file));
            };
            if page.is_converted {
                entry.name = renamed(&entry.name, page.format, &mut taken);
            }
            outcomes.push(page.outcome);
            Ok((entry, page.file))
        });
        Sink::File(&self.output).fill(|output| archive.rewrite(entries, output))?;
        Ok(summed_up(outcomes))
    }

    fn page(
        &self,
        archive: &Archive,
        entry: &Entry,
        wanted: Option<Format>,
        budget: &Budget,
    ) -> Result<Page> {
        let (bytes, mut file) = (archive.unpack(entry)?, Vec::new());
        let name: PathBuf = archive.name_of(entry);
        let job = Self {
            input: name.clone(),
            output: name.as_path().into(),
            control: self.control.silent(),
            ..self.clone()
        };
        let (own, sink) = (Format::of_content(&bytes), Sink::Memory(&name, &mut file));
        let (format, outcome) = match own {
            // A still GIF goes this way too, so that it keeps its name.
            Some(own)
                if own == Format::Gif && wanted.is_none()
                    || picture::is_animated(own, Cursor::new(&bytes)) =>
            {
                let format = wanted.filter(|format| format.holds_animation()).unwrap_or(own);
                (format, job.animation(&bytes, format, budget, sink))
            }
            _ => {
                let format = wanted.or(own).filter(|format| format.is_writable()).unwrap_or(Format::Png);
                let share = job.claim(budget, own.zip(picture::size_stated_in(&bytes)), format)?;
                let picture = picture::decode(&bytes, self.options.max_pixels)
                    .map_err(|cause| Error::file(&name, cause))?;
                (format, job.picture(picture, format, share, &mut Vec::new(), sink))
            }
        };
        Ok(Page { file, format, is_converted: own != Some(format), outcome: outcome? })
    }
}

/// The size is the first page's.
fn summed_up(pages: Vec<Outcome>) -> Outcome {
    let mut counts = BTreeMap::new();
    pages.iter().flat_map(|page| &page.notices).for_each(|notice| *counts.entry(notice).or_insert(0) += 1);
    let notices =
        counts.into_iter().map(|(notice, count)| format!("for {count} of its pages, {notice}")).collect();
    let models = BTreeSet::from_iter(pages.iter().map(|page| page.model.as_str()));
    Outcome {
        frames: Some(pages.len() as u64),
        model: Vec::from_iter(models).join(" and "),
        notices,
        ..pages[0].clone()
    }
}
