//! A job whose result is a comic archive: its pages are upscaled, and all else is copied.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Read, Seek, Write};
use std::path::Path;

use super::book::{Book, Kind, Names};
use super::budget::Budget;
use super::comic_info::{self, Page};
use super::{Job, Outcome};
use crate::media::Cause;
use crate::media::archive::{self, Header, Packed};
use crate::media::output::Sink;
use crate::media::picture::{self, Format, Picture};
use crate::{Advice, Error, Message, PixelFormat, Result, Size};

/// What an entry of the old comic has become.
#[derive(Default)]
struct Finished {
    /// A double page may become two files, and an entry that cannot be read at all becomes none.
    files: Vec<File>,
    /// What was wrong with it.
    damage: Option<Message>,
}

struct File {
    content: Vec<u8>,
    /// A page's format, if that is not the one that it had.
    converted_to: Option<Format>,
    /// `None` for what was copied.
    outcome: Option<Outcome>,
}

/// A file of the new comic, with its header and its figures.
type Named = (Header, Page, Vec<u8>);

impl File {
    fn copy(content: Vec<u8>) -> Self {
        Self { content, converted_to: None, outcome: None }
    }
}

pub(crate) fn first_page(comic: &Path, max_pixels: u64) -> Result<Picture> {
    Book::open(comic)?.first_page(max_pixels)
}

pub(super) fn is_whole(comic: &Path) -> bool {
    Book::open(comic).is_ok_and(|book| (0..book.headers.len()).all(|index| book.read(index).is_ok()))
}

impl Job {
    /// With no `format`, each page keeps its own.
    pub(super) fn comic(&self, format: Option<Format>, budget: &Budget) -> Result<Outcome> {
        let book = match &self.loose_pages {
            Some(pages) => Book::bind(&self.input, pages)?,
            None => Book::open(&self.input)?,
        };
        let (count, mut names, mut outcomes) = (book.headers.len(), Names::of(&book.headers), Vec::new());
        let at_once = std::thread::available_parallelism().map_or(2, usize::from);
        let batches = (0..count).step_by(at_once).flat_map(|first| {
            std::thread::scope(|scope| {
                let (book, indices) = (&book, first..count.min(first + at_once));
                let threads = Vec::from_iter(
                    indices.map(|index| scope.spawn(move || self.entry(book, index, format, budget))),
                );
                Vec::from_iter(
                    threads.into_iter().map(|thread| thread.join().expect("a page does not panic")),
                )
            })
        });
        let mut notices = Vec::new();
        let entries = batches.zip(0..).map(|(finished, index)| {
            self.control.report((index + 1) as f64 / count as f64);
            let Finished { files, damage } = self.control.checkpoint().and(finished)?;
            notices.extend(damage);
            let is_split = files.len() > 1;
            let named = files.into_iter().zip(1..).map(|(File { content, converted_to, outcome }, half)| {
                let mut header = book.headers[index].clone();
                is_split.then(|| names.name_half(&mut header, half));
                converted_to.into_iter().for_each(|format| names.rename(&mut header, format));
                let size = outcome.as_ref().map(|made| Size::new(made.width, made.height));
                outcomes.extend(outcome);
                (header, Page { size, bytes: content.len() }, content)
            });
            let named = Vec::from_iter(named);
            if index + 1 == count && outcomes.is_empty() {
                return Err(Error::file(&self.input, "none of its pages can be read"));
            }
            Ok(named)
        });
        let mut is_described = true;
        Sink::File(&self.output).fill(|output| {
            if (0..count).any(|index| book.is_description(index)) {
                return self.write_described(&book, entries, output).map(|is_true| is_described = is_true);
            }
            let pack = |(header, _, content): Named| Ok(Packed::new(header, content));
            let packed = entries.flat_map(|named| {
                named.map_or_else(|error| vec![Err(error)], |named| named.into_iter().map(pack).collect())
            });
            archive::write(packed, &book.comment, output)
        })?;
        notices.extend(
            (!is_described).then(|| {
                "its ComicInfo.xml is not well formed, so the sizes there were not corrected".into()
            }),
        );
        notices.extend((0..count).filter(|&index| book.kinds[index] == Kind::UnreadablePage).map(|index| {
            let name = String::from_utf8_lossy(&book.headers[index].name);
            message!("{name} is in a format that is not read, so it was copied at its old size")
        }));
        let mut outcome = summed_up(outcomes);
        outcome.notices.extend(notices);
        Ok(outcome)
    }

    /// The description often comes first, and needs the length of every page. So all wait in a file with no name.
    /// Returns whether it could be corrected.
    fn write_described(
        &self,
        book: &Book,
        entries: impl Iterator<Item = Result<Vec<Named>>>,
        output: &mut dyn Write,
    ) -> Result<bool, Cause> {
        let folder = self
            .output
            .target()?
            .parent()
            .filter(|_| !self.output.is_stream())
            .map_or_else(std::env::temp_dir, Into::into);
        let (mut waiting, mut listed, mut is_true) = (tempfile::tempfile_in(folder)?, Vec::new(), true);
        for named in entries {
            let put_by =
                |(header, page, content): Named| waiting.write_all(&content).map(|()| (header, page));
            listed.push(named?.into_iter().map(put_by).collect::<Result<Vec<_>, _>>()?);
        }
        waiting.rewind()?;
        let pages = Vec::from_iter(
            book.reading_order().into_iter().map(|index| listed[index].iter().map(|new| new.1).collect()),
        );
        let all = listed
            .into_iter()
            .enumerate()
            .flat_map(|(index, named)| named.into_iter().map(move |own| (index, own)));
        let packed = all.map(|(index, (header, page))| {
            let mut content = vec![0; page.bytes];
            waiting.read_exact(&mut content).map_err(|error| Error::file(&self.output.path, error))?;
            let corrected = book.is_description(index).then(|| comic_info::corrected(&content, &pages));
            is_true &= corrected != Some(None);
            self.control.check().map(|()| Packed::new(header, corrected.flatten().unwrap_or(content)))
        });
        archive::write(packed, &book.comment, output).map(|()| is_true)
    }

    fn entry(&self, book: &Book, index: usize, wanted: Option<Format>, budget: &Budget) -> Result<Finished> {
        let (name, mut is_sound) = (book.name_of(index), false);
        let job = Self {
            input: name.clone(),
            output: name.as_path().into(),
            control: self.control.silent(),
            ..self.clone()
        };
        let made = book.read(index).and_then(|bytes| match book.kinds[index] {
            Kind::Page => job.page(&bytes, wanted, budget, &mut is_sound),
            _ => Ok(vec![File::copy(bytes)]),
        });
        match made {
            Err(Error::File { cause, .. }) if !is_sound && cause.advice().is_none() => {
                if !self.options.ignore_damage {
                    return Err(Error::file(&name, cause.advising(Advice::IgnoreDamage)));
                }
                let (own, content) =
                    (String::from_utf8_lossy(&book.headers[index].name), book.salvage(index));
                let fate = if content.is_some() { "copied as it is" } else { "left out" };
                Ok(Finished {
                    files: Vec::from_iter(content.map(File::copy)),
                    damage: Some(message!("{own} was {fate}: {cause}")),
                })
            }
            made => made.map(|files| Finished { files, damage: None }),
        }
    }

    /// `is_sound` is set once the page has been decoded, so that a later failure is not taken for damage.
    fn page(
        &self,
        bytes: &[u8],
        wanted: Option<Format>,
        budget: &Budget,
        is_sound: &mut bool,
    ) -> Result<Vec<File>> {
        let (own, stated, name) = (Format::of_content(bytes), picture::size_stated_in(bytes), &self.input);
        let is_animated = own.is_some_and(|own| picture::is_animated(own, Cursor::new(bytes)));
        let wanted = wanted.filter(|format| !is_animated || format.holds_animation());
        let usual = wanted.or(own).filter(|format| format.is_writable()).unwrap_or(Format::Png);
        let finish = |format: Format, content: Vec<u8>, mut outcome: Outcome| {
            outcome.notices.extend(
                (format != usual)
                    .then(|| message!("{usual} cannot hold so large a picture, so it became {format}")),
            );
            File {
                content,
                converted_to: Some(format).filter(|_| own != Some(format)),
                outcome: Some(outcome),
            }
        };
        let with_room =
            |pixels| stated.map_or(usual, |size| self.format_with_room(usual, size, pixels, false));
        if is_animated {
            let (format, mut content) = (with_room(PixelFormat::RGBA8), Vec::new());
            let outcome = self.animation(bytes, format, budget, Sink::Memory(name, &mut content))?;
            return Ok(vec![finish(format, content, outcome)]);
        }
        let claim = || self.claim(budget, own.zip(stated), with_room(PixelFormat::RGB8));
        let mut share = Some(claim()?);
        let page =
            picture::decode(bytes, self.options.max_pixels).map_err(|cause| Error::file(name, cause))?;
        *is_sound = true;
        let make = |half: Picture| {
            let format = self.format_with_room(usual, half.frame.size(), half.frame.format(), half.is_lossy);
            let (share, mut content) = (share.take().map_or_else(claim, Ok)?, Vec::new());
            let outcome =
                self.picture(half, format, share, &mut Vec::new(), Sink::Memory(name, &mut content))?;
            Ok(finish(format, content, outcome))
        };
        self.halves(page)?.into_iter().map(make).collect()
    }

    /// `usual`, or another format if that cannot hold the result of a page of size `from`. Webtoons are that tall.
    fn format_with_room(&self, usual: Format, from: Size, pixels: PixelFormat, is_lossy: bool) -> Format {
        let jpeg = (is_lossy && !pixels.has_alpha()).then_some(Format::Jpeg);
        let has_room = |format: &Format| format.check_size(self.target.size(from), pixels).is_ok();
        [usual].into_iter().chain(jpeg).find(has_room).unwrap_or(Format::Png)
    }
}

/// Joins the pages' outcomes into one, which has the first page's size.
fn summed_up(pages: Vec<Outcome>) -> Outcome {
    let mut counts = BTreeMap::new();
    pages
        .iter()
        .flat_map(|page| &page.notices)
        .for_each(|notice| counts.entry(&**notice).or_insert((notice, 0)).1 += 1);
    let notices = counts
        .into_values()
        .map(|(notice, count)| notice.clone().after(format_args!("for {count} of its pages, ")))
        .collect();
    let models = BTreeSet::from_iter(pages.iter().map(|page| page.model.as_str()));
    let model = Vec::from_iter(models).join(" and ");
    Outcome { frames: Some(pages.len() as u64), model, notices, ..pages[0].clone() }
}
