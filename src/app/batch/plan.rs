//! Works out, by the command line's rules, what each file becomes.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::entry::{Id, Input, Marks, SaveOptions};
use crate::app::storage::StoredPath;
use crate::listing::{Decision, Found, Item, Listing, Naming, Reason};
use crate::{Error, JobOptions, ModelSet, OutputSize, Result, video};

pub(super) struct Step {
    pub id: Id,
    pub item: Item,
    pub options: Arc<JobOptions>,
    pub bytes: u64,
}

impl Step {
    pub fn would_replace(&self) -> bool {
        matches!(self.item.decision, Decision::Skip)
    }

    /// Takes the first of `NAME (2).EXT` and so on that is neither a file's nor `taken`.
    pub fn rename(&mut self, taken: &HashSet<PathBuf>) {
        let path = self.item.output();
        let numbered = (2..).map(|number| {
            let mut name = path.file_stem().unwrap_or_default().to_owned();
            name.push(format!(" ({number})."));
            name.push(path.extension().unwrap_or_default());
            path.with_file_name(name)
        });
        let mut free = numbered.filter(|name| name.symlink_metadata().is_err() && !taken.contains(name));
        let name = free.next().expect("there is no end of them");
        self.item.rename(name);
    }
}

pub(crate) struct Plan {
    pub(super) order: Arc<SaveOptions>,
    pub(super) models: ModelSet,
    pub(super) steps: Vec<Step>,
}

fn naming<'a>(output: Option<&'a Path>, options: &'a JobOptions) -> Naming<'a> {
    let (target, shard) = (options.size.unwrap_or(OutputSize::Scale(1.0)), Default::default());
    Naming { output, format: None, target, options, recursive: true, videos: true, overwrite: false, shard }
}

/// What `paths` stand for.
#[derive(Default)]
pub(crate) struct Findings {
    pub inputs: Vec<Input>,
    pub passed_over: Vec<Reason>,
    pub problem: Option<Error>,
}

/// Leaves out what `output`, the folder for results, holds.
pub(crate) fn find(paths: &[PathBuf], output: Option<&Path>, options: &JobOptions) -> Findings {
    let mut findings = Findings::default();
    for Found { path, within, problem, passed_over } in naming(output, options).find(paths) {
        // What was picked by hand is wanted, even if it is an earlier result.
        match (problem, passed_over.filter(|_| within.is_some())) {
            (Some(problem), _) => findings.problem = Some(problem),
            (_, Some(reason)) => findings.passed_over.push(reason),
            _ => findings.inputs.push(Input {
                within: within.map(StoredPath),
                is_video: video::is_video(&path),
                ..Input::picture(&path)
            }),
        }
    }
    findings
}

impl Plan {
    /// None of its results may replace one of `spared`.
    pub(super) fn new(
        order: Arc<SaveOptions>,
        models: ModelSet,
        inputs: &[(Id, Input)],
        spared: &[PathBuf],
        max_pixels: u64,
    ) -> Result<Self> {
        let SaveOptions { choices, strip, keep_dates, output, .. } = &*order;
        let mut alike: BTreeMap<(bool, Marks), Vec<&(Id, Input)>> = BTreeMap::new();
        inputs.iter().for_each(|each| alike.entry((each.1.is_video, each.1.marks)).or_default().push(each));

        let mut steps = Vec::new();
        for ((is_video, Marks { start, end }), inputs) in alike {
            let mut options = choices.job_options(&models);
            (options.strip, options.keep_dates, options.max_pixels) = (*strip, *keep_dates, max_pixels);
            options.start = start.map(Duration::from_millis);
            options.duration = end.map(|end| Duration::from_millis(end.saturating_sub(start.unwrap_or(0))));
            let options = Arc::new(options);
            let format = choices.format_for(is_video);
            let found = Vec::from_iter(inputs.iter().map(|(_, input)| Found {
                within: input.within.as_deref().map(PathBuf::from),
                ..Found::named(&input.path, None)
            }));
            let mut listing = match output {
                Some(name) => {
                    Listing { items: vec![Item::named(&found[0].path, name, format)?], ..Listing::default() }
                }
                None => Naming { format, ..naming(choices.folder.as_deref(), &options) }.name(&found),
            };
            listing.sweep();
            listing.spare(spared);
            for (item, &(id, _)) in listing.items.into_iter().zip(inputs) {
                let bytes = std::fs::metadata(&item.input).map_or(0, |file| file.len()).max(1);
                steps.push(Step { id, item, options: options.clone(), bytes });
            }
        }
        steps.sort_by_key(|step| step.id);
        Ok(Self { order, models, steps })
    }

    /// The results that are there already.
    pub fn existing(&self) -> impl Iterator<Item = &Path> {
        self.steps.iter().filter(|step| step.would_replace()).map(|step| step.item.output())
    }
}
