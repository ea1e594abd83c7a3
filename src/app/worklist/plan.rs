//! Works out, by the command line's rules, what each file becomes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entry::{Id, Input, Marks, SaveOptions};
use crate::app::storage::StoredPath;
use crate::listing::{Decision, Found, Item, Reason};
use crate::{Batch, Error, Result, Settings, video};

pub(super) struct Step {
    pub id: Id,
    pub item: Item,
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
    pub(super) steps: Vec<Step>,
    /// These files turned out to be results of the others.
    pub(super) passed_over: Vec<Id>,
}

/// What `paths` stand for.
#[derive(Default)]
pub(crate) struct Findings {
    pub inputs: Vec<Input>,
    pub passed_over: Vec<Reason>,
    pub problem: Option<Error>,
}

/// Leaves out what the folder for results holds, and what `settings` exclude.
pub(crate) fn find(paths: &[PathBuf], settings: Result<Settings>) -> Findings {
    let batch = settings.and_then(|settings| {
        let mut settings = settings.only(|key| {
            ["output", "exclude", "scale", "width", "fit", "print", "dpi", "fill", "height", "name"]
                .contains(&key)
        });
        // No model runs here, and this one takes no time to load.
        [("model", "bicubic"), ("recursive", "true"), ("videos", "true")]
            .into_iter()
            .try_for_each(|(key, value)| settings.set(key, value))?;
        Batch::new(settings.into())
    });
    let mut findings = Findings { problem: batch.as_ref().err().cloned(), ..Findings::default() };
    for Found { path, within, problem, passed_over } in batch.iter().flat_map(|batch| batch.find(paths)) {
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
    /// None of its results may replace one of `spared`. Its jobs share the devices and the models of `base`.
    pub(super) fn new(
        order: Arc<SaveOptions>,
        inputs: &[(Id, Input)],
        spared: &[PathBuf],
        base: &Batch,
        flags: &Settings,
    ) -> Result<Self> {
        let mut alike: BTreeMap<(bool, Marks), Vec<&(Id, Input)>> = BTreeMap::new();
        inputs.iter().for_each(|each| alike.entry((each.1.is_video, each.1.marks)).or_default().push(each));

        let (mut steps, mut passed_over) = (Vec::new(), Vec::new());
        for ((is_video, marks), inputs) in alike {
            let batch = base.with(order.settings(is_video, marks)?.over(flags).into())?;
            let found = Vec::from_iter(inputs.iter().map(|(_, input)| input.found()));
            let mut listing = if order.output.is_some() {
                batch.name_all(&[found[0].path.clone()])
            } else {
                batch.name(&found)
            }?;
            listing.sweep();
            listing.spare(spared);
            let ids = HashMap::<&Path, Id>::from_iter(inputs.iter().map(|(id, input)| (&*input.path, *id)));
            passed_over.extend(listing.passed_over.iter().filter_map(|(path, _)| ids.get(&**path)));
            for item in listing.items {
                let id = ids.get(&*item.input).copied().unwrap_or(inputs[0].0);
                let bytes = std::fs::metadata(&item.input).map_or(0, |file| file.len()).max(1);
                steps.push(Step { id, item, bytes });
            }
        }
        steps.sort_by_key(|step| step.id);
        Ok(Self { order, steps, passed_over })
    }

    /// The results that are there already.
    pub fn existing(&self) -> impl Iterator<Item = &Path> {
        self.steps.iter().filter(|step| step.would_replace()).map(|step| step.item.output())
    }
}
