//! Finds the inputs that arguments stand for, and accounts for all else that a folder holds.

use std::path::{Component, Path, PathBuf};

use file_id::{FileId, get_file_id};

use crate::host::files_in;
use crate::media::numbered::Pattern;
use crate::media::{archive, dvd, output, picture, video};
use crate::{Advice, Error, Shard};

const ARCHIVE_EXTENSIONS: [&str; 9] = ["7z", "cb7", "cbr", "cbt", "cbz", "gz", "rar", "tar", "zip"];

/// Why something is no input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// It is a video, and only pictures are wanted.
    Video,
    /// It is an archive.
    Archive,
    /// It is a link to nothing.
    DanglingLink,
    /// It is a subfolder, and those are not searched.
    Subfolder,
    /// It is a link to a folder.
    LinkToFolder,
    /// It carries on a title of a DVD, whose first part stands for it.
    LaterPart,
    /// It is the result of another input.
    EarlierResult,
    /// It matches a pattern of what is to be left out.
    Excluded,
    /// It is some other file.
    NotAPicture,
}

/// A file that was named, or that lies in a named folder.
pub struct Found {
    /// The file.
    pub path: PathBuf,
    /// The folders between the one that was named and this file; `None` if it was named itself.
    pub within: Option<PathBuf>,
    /// Why it cannot be read, if that is known already.
    pub problem: Option<Error>,
    /// Why it is no input, if it is none.
    pub passed_over: Option<Reason>,
}

impl Found {
    /// Describes a file that was named.
    pub fn named(path: &Path, problem: Option<Error>) -> Self {
        Self { path: path.into(), within: None, problem, passed_over: None }
    }

    /// Returns the path that patterns are matched with: that below the named folder, or else as it was named.
    pub fn relative_path(&self) -> PathBuf {
        let name = self.path.file_name().unwrap_or_default();
        let is_plain = |part: Component| matches!(part, Component::Normal(_) | Component::CurDir);
        match &self.within {
            Some(within) => within.join(name),
            None if self.path.components().all(is_plain) => {
                self.path.strip_prefix(".").unwrap_or(&self.path).into()
            }
            None => name.into(),
        }
    }

    /// How many folders it was found in: the one that was named, and those between.
    pub fn depth(&self) -> usize {
        self.within.as_ref().map_or(0, |within| 1 + within.components().count())
    }

    /// It goes by the path below the named folder, and so holds on every machine, whatever other
    /// files come and go.
    pub fn belongs_to(&self, shard: Shard) -> bool {
        let mut checksum = crc32fast::Hasher::new();
        for part in self.within.iter().flatten().chain(self.path.file_name()) {
            checksum.update(part.as_encoded_bytes());
        }
        // A checksum's low bits alone would follow patterns in the names.
        shard.takes(u64::from(checksum.finalize()).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32)
    }
}

pub(super) struct Scanner {
    is_recursive: bool,
    takes_videos: bool,
    output_folder: Option<FileId>,
    found: Vec<Found>,
}

impl Scanner {
    pub fn find(
        arguments: &[PathBuf],
        is_recursive: bool,
        takes_videos: bool,
        output_folder: Option<&Path>,
    ) -> Vec<Found> {
        let output_folder = output_folder.and_then(|folder| get_file_id(folder).ok());
        let mut scanner = Self { is_recursive, takes_videos, output_folder, found: Vec::new() };
        arguments.iter().for_each(|path| scanner.argument(path));
        let mut found = scanner.found;
        let spelling = |found: &Found| std::path::absolute(&found.path).unwrap_or_default();
        // What was named is an input, even if its folder was named too and would pass it over.
        let named: std::collections::HashSet<_> =
            found.iter().filter(|found| found.within.is_none()).map(spelling).collect();
        let mut seen = std::collections::HashSet::new();
        found.retain(|found| {
            let path = spelling(found);
            !(found.passed_over.is_some() && named.contains(&path)) && seen.insert(path)
        });
        for found in &mut found {
            if dvd::first_part(&found.path)
                .is_some_and(|first| std::path::absolute(first).is_ok_and(|first| seen.contains(&first)))
            {
                found.passed_over = Some(Reason::LaterPart);
            }
        }
        found
    }

    fn argument(&mut self, path: &Path) {
        if let Some(pattern) = Pattern::of(path) {
            return match pattern.files() {
                Ok(files) => self.found.extend(files.iter().map(|(_, file)| Found::named(file, None))),
                Err(error) => self.found.push(Found::named(path, Some(error))),
            };
        }
        if !path.is_dir() {
            let problem = std::fs::metadata(path).err().map(|error| Error::file(path, error));
            return self.found.push(Found::named(path, problem));
        }
        let before = self.found.len();
        let titles = dvd::titles(path);
        self.found.extend(
            titles.iter().map(|title| Found { within: Some(PathBuf::new()), ..Found::named(title, None) }),
        );
        // All else on a disc is menus and tables.
        if !titles.iter().any(|title| title.parent() == Some(path)) {
            self.folder(path, Path::new(""));
        }
        if self.found[before..].iter().all(|found| found.passed_over.is_some()) {
            let wanted = if self.takes_videos { "pictures or videos" } else { "pictures" };
            let advice = (!self.is_recursive).then_some(Advice::Recurse);
            let problem = Error::file(path, message!("the folder holds no {wanted}").advising(advice));
            self.found.push(Found::named(path, Some(problem)));
        }
    }

    fn folder(&mut self, folder: &Path, within: &Path) {
        let paths = match files_in(folder, |path| !output::is_our_own(path)) {
            Ok(paths) => paths,
            Err(error) => return self.found.push(Found::named(folder, Some(error))),
        };
        for path in paths {
            let passed_over = if picture::is_picture(&path) || archive::is_comic(&path) {
                None
            } else if !path.is_dir() {
                Some(why_not(&path)).filter(|&reason| !(self.takes_videos && reason == Reason::Video))
            } else if self.output_folder.is_some() && get_file_id(&path).ok() == self.output_folder {
                continue;
            } else if !self.is_recursive {
                Some(Reason::Subfolder)
            } else if path.is_symlink() {
                Some(Reason::LinkToFolder) // It could form a loop.
            } else {
                self.folder(&path, &within.join(path.file_name().unwrap_or_default()));
                continue;
            };
            self.found.push(Found { path, within: Some(within.into()), problem: None, passed_over });
        }
    }
}

fn why_not(path: &Path) -> Reason {
    let extension = path.extension().unwrap_or_default();
    if !path.exists() {
        Reason::DanglingLink
    } else if ARCHIVE_EXTENSIONS.iter().any(|archive| extension.eq_ignore_ascii_case(archive)) {
        Reason::Archive
    } else if video::looks_like_video(path) && !picture::is_stand_in(path) {
        Reason::Video
    } else {
        Reason::NotAPicture
    }
}
