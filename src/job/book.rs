//! What a comic is made from: the entries of another comic, or loose pictures.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Found;
use crate::media::archive::{self, Archive, Header};
use crate::media::picture::{self, Format, Picture};
use crate::{Advice, Error, Result};

/// This much of a file tells its format.
const START_BYTES: u64 = 64;
/// The endings of pictures that comic readers may show, and that we do not read.
const UNREADABLE: [&str; 11] = ["j2k", "jp2", "jpx", "pam", "pbm", "pcx", "pdf", "pgm", "pnm", "ppm", "svg"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Page,
    UnreadablePage,
    Other,
}

/// Whether it is the file in which readers look for a comic's title and authors.
pub(super) fn describes_comic(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("ComicInfo.xml"))
}

/// A file that is to be bound into a comic.
pub(crate) struct LoosePage {
    pub path: PathBuf,
    /// Its name in the comic, which is its path below the folder that was named.
    name: String,
    depth: usize,
}

impl From<Found> for LoosePage {
    fn from(found: Found) -> Self {
        let parts = found.within.iter().flatten().chain(found.path.file_name());
        let name = Vec::from_iter(parts.map(|part| part.to_string_lossy())).join("/");
        Self { name, depth: found.depth(), path: found.path }
    }
}

impl LoosePage {
    /// Its folders, from its own up to the one that was named.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.path.ancestors().skip(1).take(self.depth)
    }

    fn header(&self) -> Result<Header> {
        let modified = std::fs::metadata(&self.path).and_then(|file| file.modified());
        Ok(Header::new(&self.name, modified.map_err(|error| Error::file(&self.path, error))?))
    }
}

enum Source<'a> {
    Archive(Archive),
    Loose(&'a [LoosePage]),
}

/// It has at least one page.
pub(super) struct Book<'a> {
    pub headers: Vec<Header>,
    pub kinds: Vec<Kind>,
    pub comment: Vec<u8>,
    source: Source<'a>,
}

/// The last part of an entry's name.
fn file_name(header: &Header) -> PathBuf {
    String::from_utf8_lossy(&header.name).rsplit(['/', '\\']).next().unwrap_or_default().into()
}

/// An entry that is only named as a picture is a page too, and so fails as a damaged one.
fn kind_of(header: &Header, start: &[u8]) -> Kind {
    let name = file_name(header);
    let is_named_unreadable =
        name.extension().is_some_and(|own| UNREADABLE.iter().any(|other| own.eq_ignore_ascii_case(other)));
    // TGA has no signature, and other data could pass for it.
    let is_readable = Format::of_content(start).is_some_and(|format| format != Format::Tga);
    let is_unreadable =
        start.starts_with(b"\0\0\0\x0cjP  ") || matches!(start, [b'P', b'1'..=b'7', b'\n' | b' ', ..]);
    if picture::is_stand_in(&name) {
        Kind::Other
    } else if !is_readable && (is_unreadable || is_named_unreadable) {
        Kind::UnreadablePage
    } else if is_readable || Format::of_name(&name).is_some() {
        Kind::Page
    } else {
        Kind::Other
    }
}

impl<'a> Book<'a> {
    pub fn open(comic: &Path) -> Result<Self> {
        let archive = Archive::open(comic)?;
        // An entry that cannot be read fails when its turn comes.
        let kinds = archive
            .entries
            .iter()
            .map(|entry| kind_of(&entry.header, &archive.start_of(entry, START_BYTES).unwrap_or_default()));
        let (kinds, comment) = (kinds.collect(), archive.comment()?);
        let headers = archive.entries.iter().map(|entry| entry.header.clone()).collect();
        Self { headers, kinds, comment, source: Source::Archive(archive) }.with_pages(comic)
    }

    /// `name` is for errors.
    pub fn bind(name: &Path, pages: &'a [LoosePage]) -> Result<Self> {
        if pages.len() > archive::MOST_ENTRIES {
            return Err(Error::file(
                name,
                format!("a comic may have at most {} pages", archive::MOST_ENTRIES),
            ));
        }
        let headers = pages.iter().map(LoosePage::header).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        if let Some((page, _)) = pages.iter().zip(&headers).find(|(_, header)| !seen.insert(&header.name)) {
            let cause = message!("another page has its name, so name the folder that holds both");
            return Err(Error::file(&page.path, cause.advising(Advice::Recurse)));
        }
        let kind = |page: &LoosePage| if describes_comic(&page.path) { Kind::Other } else { Kind::Page };
        let kinds = pages.iter().map(kind).collect();
        Self { headers, kinds, comment: Vec::new(), source: Source::Loose(pages) }.with_pages(name)
    }

    fn with_pages(self, name: &Path) -> Result<Self> {
        if self.pages().next().is_some() {
            Ok(self)
        } else {
            Err(Error::file(name, "it holds no pictures that can be read"))
        }
    }

    pub fn pages(&self) -> impl Iterator<Item = usize> {
        (0..self.kinds.len()).filter(|&index| self.kinds[index] == Kind::Page)
    }

    /// Lists the pages as readers sort them: by name, in any case, and with numbers by their value.
    pub fn reading_order(&self) -> Vec<usize> {
        let mut pages =
            Vec::from_iter((0..self.kinds.len()).filter(|&index| self.kinds[index] != Kind::Other));
        pages.sort_by_cached_key(|&index| {
            let name = self.headers[index].name.to_ascii_lowercase();
            let runs = name.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
            let number = |run: &[u8]| str::from_utf8(run).ok()?.parse::<u128>().ok();
            Vec::from_iter(runs.map(|run| number(run).map_or((run[0], 0), |number| (b'0', number))))
        });
        pages
    }

    /// Decodes a page, or the first frame of an animated one.
    pub fn picture(&self, index: usize, max_pixels: u64) -> Result<Picture> {
        picture::decode_first(&self.name_of(index), &self.read(index)?, max_pixels)
    }

    /// Lists, in their order, the pages that can be decoded. There is at least one.
    pub fn readable_pages(&self) -> Vec<usize> {
        self.reading_order().into_iter().filter(|&index| self.kinds[index] == Kind::Page).collect()
    }

    pub fn first_page(&self, max_pixels: u64) -> Result<Picture> {
        self.picture(self.readable_pages()[0], max_pixels)
    }

    /// Returns whatever can be read of a damaged entry.
    pub fn salvage(&self, index: usize) -> Option<Vec<u8>> {
        match &self.source {
            Source::Archive(archive) => archive.salvage(&archive.entries[index]),
            Source::Loose(_) => self.read(index).ok(),
        }
    }

    pub fn is_description(&self, index: usize) -> bool {
        describes_comic(&file_name(&self.headers[index]))
    }

    /// Returns the name that messages give an entry.
    pub fn name_of(&self, index: usize) -> PathBuf {
        match &self.source {
            Source::Archive(archive) => archive.name_of(&archive.entries[index]),
            Source::Loose(pages) => pages[index].path.clone(),
        }
    }

    pub fn read(&self, index: usize) -> Result<Vec<u8>> {
        match &self.source {
            Source::Archive(archive) => archive.unpack(&archive.entries[index]),
            Source::Loose(pages) => {
                std::fs::read(&pages[index].path).map_err(|error| Error::file(&pages[index].path, error))
            }
        }
    }
}

/// Gives the pages that change their format names that no other entry has.
pub(super) struct Names {
    taken: HashSet<Vec<u8>>,
    /// How many new names have been tried for each old one, so that none is tried twice.
    tries: HashMap<Vec<u8>, usize>,
}

impl Names {
    pub fn of(headers: &[Header]) -> Self {
        Self { taken: headers.iter().map(|header| header.name.clone()).collect(), tries: HashMap::new() }
    }

    /// Makes `1.png` into `1.1.png` or `1.2.png`, which sort where it did.
    pub fn name_half(&mut self, header: &mut Header, half: usize) {
        let name = file_name(header);
        let ending = Format::of_name(&name)
            .and(name.extension())
            .map_or(String::new(), |own| format!(".{}", own.display()));
        header.replace_ending(ending.len(), &format!(".{half}{ending}"));
        while !self.taken.insert(header.name.clone()) {
            header.replace_ending(ending.len(), &format!("_{ending}"));
        }
    }

    /// `1.png` becomes `1.jpg`, or else `1.png.jpg`, and then `1.png.2.jpg` and so on.
    pub fn rename(&mut self, header: &mut Header, format: Format) {
        let (name, extension) = (file_name(header), format.extension());
        if Format::of_name(&name) == Some(format) {
            return;
        }
        let old_ending = Format::of_name(&name).and(name.extension()).map_or(0, |own| own.len() + 1);
        let tries = self.tries.entry(header.name.clone()).or_default();
        loop {
            let mut renamed = header.clone();
            match std::mem::replace(tries, *tries + 1) {
                0 => renamed.replace_ending(old_ending, &format!(".{extension}")),
                1 => renamed.replace_ending(0, &format!(".{extension}")),
                number => renamed.replace_ending(0, &format!(".{number}.{extension}")),
            }
            if self.taken.insert(renamed.name.clone()) {
                return *header = renamed;
            }
        }
    }
}
