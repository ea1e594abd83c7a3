//! Decides what becomes of every input, before any work is done.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::book::{LoosePage, describes_comic};
use super::earlier::earlier_results;
use super::medium::{FormatChoice, Medium};
use super::names::{Namer, Naming, without_detours};
use super::scan::{Found, Reason, Scanner};
use super::{Batch, Decision, Item, Listing};
use crate::media::destination::{Destination, Inputs};
use crate::media::numbered::Pattern;
use crate::media::picture::Format;
use crate::media::video::Container;
use crate::media::{archive, dvd};
use crate::{Error, Result, Shard};

fn names_folder(path: &Path) -> bool {
    let last = path.as_os_str().as_encoded_bytes().last();
    path.is_dir() || last.is_some_and(|&last| std::path::is_separator(last.into()))
}

fn is_empty(path: &Path) -> bool {
    std::fs::metadata(path).is_ok_and(|file| file.len() == 0)
}

impl Batch {
    /// Decides on every input. The same arguments give the same items in the same order, however many outputs
    /// exist by then.
    pub fn list(&self, arguments: &[PathBuf]) -> Result<Listing> {
        let mut listing = self.name_all(arguments)?;
        listing.review();
        Ok(listing)
    }

    /// Does the same, but does not look into the files that are there already.
    pub fn name_all(&self, arguments: &[PathBuf]) -> Result<Listing> {
        let shard = self.request.shard;
        match (arguments, self.request.output.as_deref().and_then(Pattern::of)) {
            ([], _) => return Err(Error::Usage("there is no input".into())),
            ([only], Some(outputs)) if let Some(inputs) = Pattern::of(only) => {
                return self.numbered(&inputs, &outputs);
            }
            ([only], _) if !shard.is_all() && (only.is_file() || Pattern::of(only).is_some()) => {
                let mut whole = self.name_share(arguments, Shard::default())?;
                if let [item] = &mut whole.items[..]
                    && item.medium.has_segments()
                {
                    item.share_out(shard);
                    return Ok(whole);
                }
            }
            _ => {}
        }
        self.name_share(arguments, shard)
    }

    fn name_share(&self, arguments: &[PathBuf], shard: Shard) -> Result<Listing> {
        if let ([disc], Some(output)) = (arguments, self.request.output.as_deref())
            && Container::of_name(output).is_some()
            && !names_folder(output)
            && let title @ [_] = &dvd::titles(disc)[..]
        {
            return self.name_all(title);
        }
        let is_one_file = matches!(arguments, [only] if !only.is_dir());
        let output = self
            .request
            .output
            .as_deref()
            .or((is_one_file && arguments[0] == Path::new("-")).then_some(Path::new("-")));
        let is_comic = |path: &&Path| archive::has_comic_name(path) && !names_folder(path);
        if let Some(comic) = output
            .filter(is_comic)
            .filter(|_| !arguments.iter().any(|path| archive::is_archive(path) || path == "-"))
        {
            return self.bound(arguments, comic, shard);
        }
        // Numbered pictures are several, so a name with no ending is a folder for them.
        let is_for_series =
            |path: &Path| Pattern::of(&arguments[0]).is_some() && path != "-" && path.extension().is_none();
        if let Some(file) = output.filter(|path| is_one_file && !names_folder(path) && !is_for_series(path)) {
            let item = Item::named(&arguments[0], file, self.template_of_named(&arguments[0])?)?;
            return Ok(Listing {
                items: shard.takes(0).then_some(item).into_iter().collect(),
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
        self.name_found(&self.find(arguments), shard)
    }

    /// Finds all that `arguments` stand for, whether it is an input or is passed over.
    pub fn find(&self, arguments: &[PathBuf]) -> Vec<Found> {
        self.find_for(arguments, self.request.output.as_deref(), self.request.videos)
    }

    fn find_for(&self, arguments: &[PathBuf], output: Option<&Path>, takes_videos: bool) -> Vec<Found> {
        let folder = output.map(without_detours);
        let mut found = Scanner::find(arguments, self.request.recursive, takes_videos, folder.as_deref());
        for index in earlier_results(self, &found, &mut Namer::new(output)) {
            found[index].passed_over = Some(Reason::EarlierResult);
        }
        for found in
            found.iter_mut().filter(|found| !self.excluded.matching(&found.relative_path()).is_empty())
        {
            (found.passed_over, found.problem) = (Some(Reason::Excluded), None);
        }
        found
    }

    /// Binds all the pictures that `arguments` stand for into one comic.
    fn bound(&self, arguments: &[PathBuf], comic: &Path, shard: Shard) -> Result<Listing> {
        let (mut pages, mut passed_over) = (Vec::new(), Vec::new());
        for found in self.find_for(arguments, None, false) {
            let reason = found.passed_over.or(archive::is_archive(&found.path).then_some(Reason::Archive));
            match (found.problem.clone(), reason) {
                (Some(problem), _) => return Err(problem),
                (_, Some(reason)) if reason == Reason::Excluded || !describes_comic(&found.path) => {
                    passed_over.push((found.path, reason))
                }
                _ => pages.push(LoosePage::from(found)),
            }
        }
        let output = Destination::sparing(comic, &Inputs::of(pages.iter().map(|page| page.path.as_path())));
        let template = self.template_of_named(comic)?;
        let medium = Medium::Comic(template.format.and_then(FormatChoice::picture));
        let item =
            Item { loose_pages: Some(pages.into()), ..Item::new(&arguments[0], output, medium, template) };
        let items = Vec::from_iter(shard.takes(0).then_some(item));
        Ok(Listing { items, passed_over })
    }

    /// Each picture keeps its number.
    fn numbered(&self, inputs: &Pattern, outputs: &Pattern) -> Result<Listing> {
        let files = inputs.files()?;
        let spared = Inputs::of(files.iter().map(|(_, file)| file.as_path()));
        let found = files.iter().map(|(number, file)| (number, Found::named(file, None)));
        let is_ours = |found: &Found| {
            found.belongs_to(self.request.shard) && self.excluded.matching(&found.relative_path()).is_empty()
        };
        let items = found.filter(|(_, found)| is_ours(found)).map(|(number, found)| {
            let item = Item::named(&found.path, &outputs.name(*number), self.template(&found)?)?;
            let output = Destination::sparing(&item.output.path, &spared);
            Ok(self.in_a_series(Item::new(&item.input, output, item.medium, item.template)))
        });
        Ok(Listing { items: items.collect::<Result<_>>()?, ..Listing::default() })
    }

    /// What is there already is kept, so that the same command finishes an interrupted run.
    fn in_a_series(&self, item: Item) -> Item {
        let output = &item.output;
        let is_kept =
            !self.request.overwrite && output.path.is_file() && !is_empty(&output.path) && !output.is_input();
        if is_kept { Item { decision: Decision::Skip, ..item } } else { item }
    }

    /// Gives each input a derived name, in their order.
    pub fn name(&self, found: &[Found]) -> Result<Listing> {
        self.name_found(found, Shard::default())
    }

    fn name_found(&self, found: &[Found], shard: Shard) -> Result<Listing> {
        let is_spared = |found: &&Found| {
            matches!(found.passed_over, None | Some(Reason::Excluded))
                || found.within.is_none() && self.request.overwrite
        };
        let inputs = found.iter().filter(|found| found.passed_over.is_none());
        let inputs = inputs.map(|input| Ok((input, self.template(input)?))).collect::<Result<Vec<_>>>()?;
        let namings: Vec<_> =
            inputs.into_par_iter().map(|(input, template)| Naming::new(input, template)).collect();
        let names = Namer::new(self.request.output.as_deref()).names(&namings);

        // A copy of an earlier result has no record, and is known only by having the name that one would get.
        let taken = HashSet::<&Path>::from_iter(namings.iter().zip(&names).filter_map(|(own, name)| {
            name.as_deref().filter(|name| own.template.name.is_some() && *name != own.input.path)
        }));
        let is_result =
            |found: &Found| found.within.is_some() && !self.request.overwrite && taken.contains(&*found.path);
        let spared = Inputs::of(
            found.iter().filter(is_spared).filter(|own| !is_result(own)).map(|found| found.path.as_path()),
        );

        let named = namings
            .iter()
            .zip(&names)
            .filter(|(own, _)| own.input.belongs_to(shard) && !is_result(own.input));
        let items = named.map(|(Naming { input, medium, template, problem, .. }, name)| {
            let output = Destination::sparing(name.as_deref().unwrap_or(Path::new("")), &spared);
            let item = self.in_a_series(Item::new(&input.path, output, *medium, template.clone()));
            let decision = match (input.problem.as_ref().or(problem.as_ref()), name) {
                (Some(problem), _) => Decision::Fail(problem.clone()),
                (_, None) => Decision::Fail(Error::file(&input.path, "its result would have another's name")),
                _ => item.decision,
            };
            Item { decision, mirrored_folders: input.depth(), ..item }
        });
        let other = |found: &Found| {
            Some((
                found.path.clone(),
                found.passed_over.or(is_result(found).then_some(Reason::EarlierResult))?,
            ))
        };
        let passed_over = found.iter().filter(|found| found.belongs_to(shard)).filter_map(other).collect();
        Ok(Listing { items: items.collect(), passed_over })
    }
}
