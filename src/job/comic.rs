//! A job whose result is a comic archive: its pages are upscaled, and all else is copied.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;
use std::path::Path;

use super::book::{Book, Kind, Names};
use super::budget::Budget;
use super::{Job, Outcome};
use crate::media::archive::{self, Packed};
use crate::media::output::Sink;
use crate::media::picture::{self, Format, Picture};
use crate::{Error, PixelFormat, Result, Size};

/// An entry of the new comic.
struct Finished {
    entry: Packed,
    /// A page's format, if that is not the one that it had.
    converted_to: Option<Format>,
    /// `None` for what was copied.
    outcome: Option<Outcome>,
}

/// The first by its name, as readers sort them.
pub(crate) fn first_page(comic: &Path, max_pixels: u64) -> Result<Picture> {
    let book = Book::open(comic)?;
    let page = book.pages().min_by_key(|&index| &book.headers[index].name).expect("a book has a page");
    picture::decode(&book.read(page)?, max_pixels).map_err(|cause| Error::file(&book.name_of(page), cause))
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
        let entries = batches.zip(1..).map(|(finished, done)| {
            self.control.report(f64::from(done) / count as f64);
            let Finished { mut entry, converted_to, outcome } = self.control.checkpoint().and(finished)?;
            converted_to.into_iter().for_each(|format| names.rename(&mut entry.header, format));
            outcomes.extend(outcome);
            Ok(entry)
        });
        Sink::File(&self.output).fill(|output| archive::write(entries, &book.comment, output))?;
        let mut outcome = summed_up(outcomes);
        outcome.notices.extend((0..count).filter(|&index| book.kinds[index] == Kind::UnreadablePage).map(
            |index| {
                let name = String::from_utf8_lossy(&book.headers[index].name);
                message!("{name} is in a format that is not read, so it was copied at its old size")
            },
        ));
        Ok(outcome)
    }

    fn entry(&self, book: &Book, index: usize, wanted: Option<Format>, budget: &Budget) -> Result<Finished> {
        let (header, bytes, name) = (book.headers[index].clone(), book.read(index)?, book.name_of(index));
        if book.kinds[index] != Kind::Page {
            return Ok(Finished { entry: Packed::new(header, bytes), converted_to: None, outcome: None });
        }
        let control = self.control.silent();
        let job = Self { input: name.clone(), output: name.as_path().into(), control, ..self.clone() };
        let (own, stated, mut file) =
            (Format::of_content(&bytes), picture::size_stated_in(&bytes), Vec::new());
        let is_animated = own.is_some_and(|own| picture::is_animated(own, Cursor::new(&bytes)));
        let wanted = wanted.filter(|format| !is_animated || format.holds_animation());
        let usual = wanted.or(own).filter(|format| format.is_writable()).unwrap_or(Format::Png);
        let sink = Sink::Memory(&name, &mut file);
        let (format, outcome) = if is_animated {
            let format =
                stated.map_or(usual, |size| self.format_with_room(usual, size, PixelFormat::RGBA8, false));
            (format, job.animation(&bytes, format, budget, sink))
        } else {
            let roomiest =
                stated.map_or(usual, |size| self.format_with_room(usual, size, PixelFormat::RGB8, false));
            let share = job.claim(budget, own.zip(stated), roomiest)?;
            let picture = picture::decode(&bytes, self.options.max_pixels)
                .map_err(|cause| Error::file(&name, cause))?;
            let format =
                self.format_with_room(usual, picture.frame.size(), picture.frame.format(), picture.is_lossy);
            (format, job.picture(picture, format, share, &mut Vec::new(), sink))
        };
        let mut outcome = outcome?;
        outcome.notices.extend(
            (format != usual)
                .then(|| message!("{usual} cannot hold so large a picture, so it became {format}")),
        );
        let converted_to = Some(format).filter(|_| own != Some(format));
        Ok(Finished { entry: Packed::new(header, file), converted_to, outcome: Some(outcome) })
    }

    /// `usual`, or another format if that cannot hold the result of a page of size `from`. Webtoons are that tall.
    fn format_with_room(&self, usual: Format, from: Size, pixels: PixelFormat, is_lossy: bool) -> Format {
        let jpeg = (is_lossy && !pixels.has_alpha()).then_some(Format::Jpeg);
        let has_room = |format: &Format| format.check_size(self.output_size().size(from), pixels).is_ok();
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
