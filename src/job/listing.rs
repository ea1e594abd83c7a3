//! What is to become of every input.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::Job;
use super::book::LoosePage;
use super::medium::Medium;
use super::scan::Reason;
use super::settings::Settings;
use super::template::JobTemplate;
use crate::media::destination::{Destination, Inputs};
use crate::media::numbered::Pattern;
use crate::media::picture::is_animated_file;
use crate::media::readers::Readers;
use crate::media::{dvd, output};
use crate::{Control, Error, JobOptions, ModelSet, OutputSize, Result, Shard};

/// What is to become of every input.
#[derive(Default)]
pub struct Listing {
    /// The inputs, in order.
    pub items: Vec<Item>,
    /// What the folders held besides inputs.
    pub passed_over: Vec<(PathBuf, Reason)>,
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
    pub(super) template: Arc<JobTemplate>,
    pub(super) target: OutputSize,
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
    pub(super) fn new(input: &Path, output: Destination, medium: Medium, template: Arc<JobTemplate>) -> Self {
        let (decision, target) = (decision_for(&output), template.target(input, medium));
        Self {
            input: input.into(),
            decision,
            output,
            medium,
            mirrored_folders: 0,
            loose_pages: None,
            template,
            target,
        }
    }

    pub(super) fn named(input: &Path, output: &Path, template: Arc<JobTemplate>) -> Result<Self> {
        let spared = Inputs::of(dvd::parts(input).iter().map(PathBuf::as_path));
        let is_stream = Destination::from(output).is_stream();
        let medium = Medium::named(input, output, is_stream, template.format)?;
        // A still picture is the first and only frame.
        let numbered = Pattern::of(output)
            .filter(|_| matches!(medium, Medium::Picture(_)))
            .map(|pattern| pattern.name(1));
        Ok(Self::new(
            input,
            Destination::sparing(numbered.as_deref().unwrap_or(output), &spared),
            medium,
            template,
        ))
    }

    /// Makes it only a share of a video's frames.
    pub(super) fn share_out(&mut self, shard: Shard) {
        Arc::make_mut(&mut Arc::make_mut(&mut self.template).options).shard = shard;
    }

    /// Returns its job. A picture takes the least busy of the devices, and a video takes all.
    pub fn job(&self) -> Job {
        let Self { input, medium, target, template, .. } = self;
        let (input, mut output, options) = (input.clone(), self.output.clone(), template.options.clone());
        output.mirrored = input.ancestors().skip(1).take(self.mirrored_folders).map(Readers::of).collect();
        if options.keep_dates {
            output.modified = std::fs::metadata(&input).and_then(|file| file.modified()).ok();
        }
        Job {
            upscalers: template.upscalers.clone(),
            input,
            output,
            medium: *medium,
            target: *target,
            has_custom_name: template.name.is_some(),
            loose_pages: self.loose_pages.clone(),
            options,
            control: Control::default(),
        }
    }

    /// Returns the settings that a file can have of its own, with the model and the scale even if they are defaults.
    pub fn settings(&self) -> Settings {
        let mut settings = self.template.settings.only(Settings::is_for_a_file);
        if settings.get("model").is_none() {
            let models = self.models();
            let _ =
                settings.set("model", if models.is_automatic { "auto" } else { models.models()[0].name() });
        }
        if let OutputSize::Scale(scale) = self.target {
            let _ = settings.set("scale", scale.to_string());
        }
        settings
    }

    /// Returns the models that upscale it.
    pub fn models(&self) -> &ModelSet {
        &self.template.upscalers[0].models
    }

    /// Returns the options of its job.
    pub fn options(&self) -> &JobOptions {
        &self.template.options
    }

    /// Returns the format that was asked for it.
    pub fn format(&self) -> Option<super::FormatChoice> {
        self.template.format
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

    /// Finds out which of the files that are there already are the results that would be made.
    pub fn review(&mut self) {
        self.items.par_iter_mut().filter(|item| matches!(item.decision, Decision::Skip)).for_each(|item| {
            match item.job().check_existing() {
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

fn decision_for(output: &Destination) -> Decision {
    output
        .check()
        .map_or_else(|error| Decision::Fail(Error::file(&output.path, error)), |()| Decision::Upscale)
}
