//! Decides what becomes of every input, before any work is done.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::book::{LoosePage, describes_comic};
use super::existing::has_size_for;
use super::medium::{FormatChoice, Medium};
use super::names::{EXCERPT_MARK, Namer, without_detours};
use super::scan::{Found, Reason, Scanner};
use super::{Job, JobOptions, OutputSize};
use crate::media::destination::{Destination, Inputs};
use crate::media::numbered::Pattern;
use crate::media::picture::{Format, is_animated_file};
use crate::media::video::Container;
use crate::media::{archive, dvd, output};
use crate::{Error, Result, Shard, Upscaler};

/// The rules by which inputs are found and their results are named.
pub struct Naming<'a> {
    /// A file or a folder for the results. Without one they lie beside their inputs.
    pub output: Option<&'a Path>,
    /// The format of results whose names give none.
    pub format: Option<FormatChoice>,
    /// The size that derived names state.
    pub target: OutputSize,
    /// The options of the jobs.
    pub options: &'a JobOptions,
    /// Whether a folder stands for its subfolders too.
    pub recursive: bool,
    /// Whether a folder stands for its videos too.
    pub videos: bool,
    /// Whether files that are there already are replaced.
    pub overwrite: bool,
    /// The share of the work that is listed.
    pub shard: Shard,
}

/// What is to become of every input.
#[derive(Default)]
pub struct Listing {
    /// The inputs, in order.
    pub items: Vec<Item>,
    /// What the folders held besides inputs.
    pub passed_over: Vec<(PathBuf, Reason)>,
    /// The share of the frames of its only video. Otherwise shards have files of their own, and this is the
    /// whole.
    pub shard: Shard,
}

/// One input, and what is to become of it.
pub struct Item {
    /// The file to upscale.
    pub input: PathBuf,
    pub(crate) output: Destination,
    /// The kind of file that it becomes.
    pub medium: Medium,
    /// Whether it is upscaled.
    pub decision: Decision,
    /// How many of the input's folders, from its own outwards, the output's folders stand for.
    pub(super) mirrored_folders: usize,
    pub(super) loose_pages: Option<Arc<[LoosePage]>>,
}

/// Whether an input is upscaled, and if not, why.
pub enum Decision {
    /// It is upscaled.
    Upscale,
    /// A file has its output's name. After [`Listing::review`], that file is known to be its result.
    Skip,
    /// A file has its output's name, and is not its result.
    Differs(Error),
    /// It cannot be upscaled.
    Fail(Error),
}

impl Item {
    fn new(input: &Path, output: Destination, medium: Medium) -> Self {
        let decision = decision_for(&output);
        Self { input: input.into(), decision, output, medium, mirrored_folders: 0, loose_pages: None }
    }

    /// `format` is for an output whose name gives none.
    pub fn named(input: &Path, output: &Path, format: Option<FormatChoice>) -> Result<Self> {
        let spared = Inputs::of(dvd::parts(input).iter().map(PathBuf::as_path));
        let is_stream = Destination::from(output).is_stream();
        let medium = Medium::named(input, output, is_stream, format)?;
        // A still picture is the first and only frame.
        let numbered = Pattern::of(output)
            .filter(|_| matches!(medium, Medium::Picture(_)))
            .map(|pattern| pattern.name(1));
        Ok(Self::new(input, Destination::sparing(numbered.as_deref().unwrap_or(output), &spared), medium))
    }

    /// Returns where its result goes.
    pub fn output(&self) -> &Path {
        &self.output.path
    }

    /// Sends its result to `path` instead.
    pub fn rename(&mut self, path: PathBuf) {
        self.output = self.output.with_path(path);
    }

    /// Whether its input is read as a video, so that the options for video apply.
    pub fn reads_video(&self) -> bool {
        matches!(self.medium, Medium::Video(_))
            || matches!(self.medium, Medium::Frames(_)) && !is_animated_file(&self.input)
    }

    /// Whether its input is a pattern such as `%04d.png`.
    pub fn reads_numbered_pictures(&self) -> bool {
        Pattern::of(&self.input).is_some()
    }
}

impl Listing {
    /// Makes sure that no result replaces any of `files`.
    pub fn spare(&mut self, files: &[PathBuf]) {
        let spared = Inputs::of(files.iter().map(PathBuf::as_path));
        self.items.iter_mut().for_each(|item| item.output = Destination::sparing(&item.output.path, &spared));
    }

    /// Lists the items that are to be upscaled.
    pub fn to_upscale(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| matches!(item.decision, Decision::Upscale))
    }

    /// Finds out which of the files that are there already are the results that `upscaler` would make.
    pub fn review(&mut self, upscaler: &Upscaler, options: &Arc<JobOptions>) {
        self.items.par_iter_mut().filter(|item| matches!(item.decision, Decision::Skip)).for_each(|item| {
            match Job::of_item(item, std::slice::from_ref(upscaler), options).check_existing() {
                Ok(()) => {}
                Err(error) if matches!(&error, Error::File { path, .. } if *path == item.output.path) => {
                    item.decision = Decision::Differs(error)
                }
                Err(error) => item.decision = Decision::Fail(error),
            }
        });
    }

    /// Deletes what killed runs left half written where these results go.
    pub fn sweep(&self) {
        let files = self.to_upscale().map(|item| item.output.path.as_path()).filter(|path| *path != "-");
        let folders: BTreeSet<_> = files.filter_map(Path::parent).collect();
        folders.into_iter().for_each(|folder| output::sweep(&folder.join(".")));
    }
}

fn names_folder(path: &Path) -> bool {
    let last = path.as_os_str().as_encoded_bytes().last();
    path.is_dir() || last.is_some_and(|&last| std::path::is_separator(last.into()))
}

fn is_empty(path: &Path) -> bool {
    std::fs::metadata(path).is_ok_and(|file| file.len() == 0)
}

impl Naming<'_> {
    /// Decides on every input. The same arguments give the same items in the same order, however many outputs
    /// exist by then.
    pub fn list(&self, arguments: &[PathBuf]) -> Result<Listing> {
        match (arguments, self.output.and_then(Pattern::of)) {
            ([only], Some(outputs)) if let Some(inputs) = Pattern::of(only) => {
                return self.numbered(&inputs, &outputs);
            }
            ([only], _) if !self.shard.is_all() && (only.is_file() || Pattern::of(only).is_some()) => {
                let whole = Naming { shard: Shard::default(), ..*self }.list(arguments)?;
                if matches!(&whole.items[..], [item] if item.medium.has_segments()) {
                    return Ok(Listing { shard: self.shard, ..whole });
                }
            }
            _ => {}
        }
        if let ([disc], Some(output)) = (arguments, self.output)
            && Container::of_name(output).is_some()
            && !names_folder(output)
            && let title @ [_] = &dvd::titles(disc)[..]
        {
            return self.list(title);
        }
        let is_one_file = matches!(arguments, [only] if !only.is_dir());
        let output =
            self.output.or((is_one_file && arguments[0] == Path::new("-")).then_some(Path::new("-")));
        let is_comic = |path: &&Path| archive::has_comic_name(path) && !names_folder(path);
        if let Some(comic) = output
            .filter(is_comic)
            .filter(|_| !arguments.iter().any(|path| archive::is_archive(path) || path == "-"))
        {
            return self.bound(arguments, comic);
        }
        // Numbered pictures are several, so a name with no ending is a folder for them.
        let is_for_series =
            |path: &Path| Pattern::of(&arguments[0]).is_some() && path != "-" && path.extension().is_none();
        if let Some(file) = output.filter(|path| is_one_file && !names_folder(path) && !is_for_series(path)) {
            let item = Item::named(&arguments[0], file, self.format)?;
            return Ok(Listing {
                items: self.shard.takes(0).then_some(item).into_iter().collect(),
                ..Listing::default()
            });
        }
        if arguments.iter().any(|path| path == "-") {
            return Err(Error::Usage(
                "standard input must be the only input, and needs a file or `-` to go to".into(),
            ));
        }
        let is_known = |path: &Path| {
            Format::of_name(path).is_some()
                || Container::of_name(path).is_some()
                || archive::has_comic_name(path)
        };
        let names_file =
            |path: &&Path| *path == "-" || path.is_file() || !names_folder(path) && is_known(path);
        if let Some(file) = output.filter(names_file) {
            return Err(Error::Usage(message!(
                "several inputs need a folder to go to, and {} names a file",
                file.display()
            )));
        }
        Ok(self.name(&self.find(arguments)))
    }

    /// Finds all that `arguments` stand for, whether it is an input or is passed over.
    pub fn find(&self, arguments: &[PathBuf]) -> Vec<Found> {
        let output = self.output.map(without_detours);
        let mut found = Scanner::find(arguments, self.recursive, self.videos, output.as_deref());
        for index in self.earlier_results(&found, &mut self.namer()) {
            found[index].passed_over = Some(Reason::EarlierResult);
        }
        found
    }

    fn medium(&self, input: &Path) -> Medium {
        match Medium::like(input, self.format) {
            Medium::Video(_) if self.options.compatible => Medium::Video(Container::Mp4),
            medium => medium,
        }
    }

    fn namer(&self) -> Namer {
        Namer::new(self.output, self.target, self.options.excerpt())
    }

    /// Binds all the pictures that `arguments` stand for into one comic.
    fn bound(&self, arguments: &[PathBuf], comic: &Path) -> Result<Listing> {
        let (mut pages, mut passed_over) = (Vec::new(), Vec::new());
        for found in (Naming { output: None, videos: false, ..*self }).find(arguments) {
            let reason = found.passed_over.or(archive::is_archive(&found.path).then_some(Reason::Archive));
            match (found.problem.clone(), reason) {
                (Some(problem), _) => return Err(problem),
                (_, Some(reason)) if !describes_comic(&found.path) => passed_over.push((found.path, reason)),
                _ => pages.push(LoosePage::from(found)),
            }
        }
        let output = Destination::sparing(comic, &Inputs::of(pages.iter().map(|page| page.path.as_path())));
        let medium = Medium::Comic(self.format.and_then(FormatChoice::picture));
        let item = Item { loose_pages: Some(pages.into()), ..Item::new(&arguments[0], output, medium) };
        let items = Vec::from_iter(self.shard.takes(0).then_some(item));
        Ok(Listing { items, passed_over, ..Listing::default() })
    }

    /// Each picture keeps its number.
    fn numbered(&self, inputs: &Pattern, outputs: &Pattern) -> Result<Listing> {
        let files = inputs.files()?;
        let spared = Inputs::of(files.iter().map(|(_, file)| file.as_path()));
        let ours = files.iter().filter(|(_, file)| Found::named(file, None).belongs_to(self.shard));
        let items = ours.map(|(number, input)| {
            let Item { input, output, medium, .. } = Item::named(input, &outputs.name(*number), self.format)?;
            Ok(self.in_a_series(&input, Destination::sparing(&output.path, &spared), medium))
        });
        Ok(Listing { items: items.collect::<Result<_>>()?, ..Listing::default() })
    }

    /// What is there already is kept, so that the same command finishes an interrupted run.
    fn in_a_series(&self, input: &Path, output: Destination, medium: Medium) -> Item {
        let is_kept =
            !self.overwrite && output.path.is_file() && !is_empty(&output.path) && !output.is_input();
        let item = Item::new(input, output, medium);
        if is_kept { Item { decision: Decision::Skip, ..item } } else { item }
    }

    /// Gives each input a derived name, in their order.
    pub fn name(&self, found: &[Found]) -> Listing {
        let is_spared =
            |found: &&Found| found.passed_over.is_none() || found.within.is_none() && self.overwrite;
        let spared = Inputs::of(found.iter().filter(is_spared).map(|found| found.path.as_path()));
        let is_ours = |found: &Found| found.belongs_to(self.shard);

        let inputs = found.iter().filter(|found| found.passed_over.is_none());
        let inputs: Vec<_> = inputs.map(|input| (input, self.medium(&input.path))).collect();
        let named = inputs.iter().zip(self.namer().names(&inputs)).filter(|((input, _), _)| is_ours(input));
        let items = named.map(|(&(input, medium), name)| {
            let output = Destination::sparing(name.as_deref().unwrap_or(Path::new("")), &spared);
            let item = self.in_a_series(&input.path, output, medium);
            let decision = match (&input.problem, name) {
                (Some(problem), _) => Decision::Fail(problem.clone()),
                (_, None) => Decision::Fail(Error::file(&input.path, "its result would have another's name")),
                _ => item.decision,
            };
            Item { decision, mirrored_folders: input.depth(), ..item }
        });
        let others = found.iter().filter(|found| is_ours(found));
        let passed_over = others.filter_map(|found| Some((found.path.clone(), found.passed_over?))).collect();
        Listing { items: items.collect(), passed_over, shard: Shard::default() }
    }

    /// Which are results of the others, such as `a_x3.png` beside an `a.jpg` of a third its size.
    fn earlier_results(&self, found: &[Found], namer: &mut Namer) -> Vec<usize> {
        let bytes = |path: &Path| path.as_os_str().as_encoded_bytes().to_vec();
        let inputs = || found.iter().enumerate().filter(|(_, found)| found.passed_over.is_none());
        let mut sources: HashMap<Vec<u8>, Vec<&Path>> = HashMap::new();
        for (_, Found { path, .. }) in inputs() {
            sources.entry(bytes(path)).or_default().push(path);
            sources.entry(bytes(&path.with_extension(""))).or_default().push(path);
        }
        let mut is_result = |input: &Found| {
            let stem = bytes(&input.path.with_extension(""));
            let (source, label) = stem.split_at(stem.iter().rposition(|&byte| byte == b'_')?);
            let target = OutputSize::of_label(str::from_utf8(&label[1..]).ok()?)?;
            // Excerpts and rivals for a name have more after their own.
            let is_end = |&end: &usize| {
                end == source.len()
                    || source[end..].starts_with(EXCERPT_MARK.as_bytes())
                    || source[end] == b'-' && source[..end].contains(&b'.')
            };
            let mut ends = (0..=source.len()).rev().filter(is_end);
            let sources = ends.find_map(|end| sources.get(&source[..end]))?;
            // Whatever lies where this run would write is taken for a result, unless it was named.
            let is_in_place = target == self.target && input.within.is_some();
            let fits = |source: &&Path| has_size_for(&input.path, source, target);
            Some(if namer.stays_in_its_folder(input) {
                is_in_place || sources.iter().any(|source| fits(source) != Some(false))
            } else {
                input.within.is_some() && sources.iter().any(|source| fits(source) == Some(true))
            })
        };
        inputs().filter(|(_, input)| is_result(input) == Some(true)).map(|(index, _)| index).collect()
    }
}

fn decision_for(output: &Destination) -> Decision {
    output
        .check()
        .map_or_else(|error| Decision::Fail(Error::file(&output.path, error)), |()| Decision::Upscale)
}
