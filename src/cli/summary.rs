//! What a run says when it is done.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;

use super::advice::worded;
use super::{Console, exit_status};
use crate::listing::{Decision, Item, Listing, Reason};
use crate::text::printable;
use crate::{Error, Outcome, Result, Settings};

/// `docs/cli.md` defines the fields.
#[derive(Default, Serialize)]
pub(super) struct Summary {
    upscaled: usize,
    partial: usize,
    planned: usize,
    skipped: usize,
    failed: usize,
    not_started: usize,
    differing: usize,
    passed_over: usize,
    seconds: f64,
    files: Vec<File>,
    others: Vec<Other>,
    /// Why the run as a whole failed.
    error: Option<String>,
    #[serde(skip)]
    is_plan: bool,
}

/// What a folder held besides its inputs.
#[derive(Serialize)]
struct Other {
    path: String,
    reason: Reason,
}

#[derive(Default, Serialize)]
struct File {
    input: String,
    output: String,
    status: &'static str,
    width: Option<u32>,
    height: Option<u32>,
    frames: Option<u64>,
    model: Option<String>,
    device: Option<String>,
    variant: Option<&'static str>,
    seconds: Option<f64>,
    estimated_seconds: Option<f64>,
    settings: Settings,
    notices: Vec<String>,
    error: Option<String>,
    #[serde(skip)]
    exit_status: u8,
}

impl File {
    /// Describes an item that has not been started.
    fn of(item: &Item) -> Self {
        let (input, output) = (item.input.display().to_string(), item.output().display().to_string());
        let file = Self { input, output, settings: item.settings(), ..Self::default() };
        match &item.decision {
            Decision::Upscale => Self { status: "not_started", ..file },
            Decision::Skip => Self { status: "skipped", ..file },
            Decision::Fail(error) | Decision::Differs(error) => file.failed(error),
        }
    }

    fn failed(self, error: &Error) -> Self {
        Self {
            status: "failed",
            error: Some(worded(error, error.advice())),
            exit_status: exit_status(error),
            ..self
        }
    }

    fn made(self, outcome: Outcome) -> Self {
        Self {
            status: if outcome.is_partial { "partial" } else { "upscaled" },
            width: Some(outcome.width),
            height: Some(outcome.height),
            frames: outcome.frames,
            model: Some(outcome.model),
            device: Some(outcome.device),
            variant: outcome.variant.map(|variant| variant.name()),
            seconds: Some(outcome.time.as_secs_f64()),
            estimated_seconds: outcome.time_for_whole.map(|time| time.as_secs_f64()),
            notices: outcome.notices.iter().map(|notice| worded(notice, notice.advice())).collect(),
            ..self
        }
    }

    fn size_and_model(&self) -> Option<String> {
        Some(format!("{}x{}, model {}", self.width?, self.height?, self.model.as_ref()?))
    }
}

/// Returns a length of time as people say it.
pub(super) fn spoken(time: Duration) -> String {
    match time.as_secs() {
        ..10 => format!("{:.1} s", time.as_secs_f64()),
        seconds @ ..90 => format!("{seconds} s"),
        seconds @ ..3570 => format!("{} min", (seconds + 30) / 60),
        seconds => format!("{} h {} min", (seconds + 30) / 3600, (seconds + 30) / 60 % 60),
    }
}

impl Summary {
    /// There is an outcome for each item that was to be upscaled, which is `None` if it was cancelled.
    pub fn of_run(listing: &Listing, mut outcomes: impl Iterator<Item = Option<Result<Outcome>>>) -> Self {
        let file = |item: &Item| match matches!(item.decision, Decision::Upscale)
            .then(|| outcomes.next()?)
            .flatten()
        {
            Some(Ok(outcome)) => File::of(item).made(outcome),
            Some(Err(error)) => File::of(item).failed(&error),
            None => File::of(item),
        };
        Self::new(listing, listing.items.iter().map(file).collect())
    }

    /// Describes what would be made, and tells of what would fail.
    pub fn of_plan(listing: &Listing, console: Console) -> Self {
        let file = |item: &Item| match (&item.decision, File::of(item)) {
            (Decision::Upscale, file) => match item.job().predict(false) {
                Ok(made) => File {
                    status: "planned",
                    width: Some(made.size.width),
                    height: Some(made.size.height),
                    model: Some(made.model),
                    ..file
                },
                Err(error) => file.failed(&error),
            },
            (_, file) => file,
        };
        let files: Vec<File> = listing.items.par_iter().map(file).collect();
        files
            .iter()
            .flat_map(|file| &file.error)
            .for_each(|error| console.error(&Error::Usage(error.as_str().into())));
        Self { is_plan: true, ..Self::new(listing, files) }
    }

    fn new(Listing { items, passed_over }: &Listing, files: Vec<File>) -> Self {
        let count = |status| files.iter().filter(|file| file.status == status).count();
        Self {
            upscaled: count("upscaled"),
            partial: count("partial"),
            planned: count("planned"),
            skipped: count("skipped"),
            failed: count("failed"),
            not_started: count("not_started"),
            differing: items.iter().filter(|item| matches!(item.decision, Decision::Differs(_))).count(),
            passed_over: passed_over.len(),
            others: passed_over
                .iter()
                .map(|(path, reason)| Other { path: path.display().to_string(), reason: *reason })
                .collect(),
            files,
            ..Self::default()
        }
    }

    /// Returns the exit status.
    pub fn tell(mut self, console: Console, start: Instant) -> Result<u8> {
        self.seconds = start.elapsed().as_secs_f64();
        for Other { path, reason } in &self.others {
            console.detail(format_args!("{path} was passed over as {}", words_for(*reason)[0]));
        }
        console.result(&self, Self::plan)?;
        let estimates =
            self.files.iter().filter_map(|file| Duration::try_from_secs_f64(file.estimated_seconds?).ok());
        let whole = estimates
            .reduce(Duration::saturating_add)
            .map(|whole| format!("; the whole would take about {}", spoken(whole)));
        let time = format!("in {}{}", spoken(start.elapsed()), whole.unwrap_or_default());
        match &self.files[..] {
            _ if self.is_plan => self.lines(format!("{} would be upscaled", self.planned)).into_iter().for_each(|line| console.notice(line)),
            [File { output, status: "partial", frames: Some(frames), .. }] => console.notice(format_args!(
                "made this shard's {frames} frames of {output} {time}; the same command without --shard joins the shards"
            )),
            [file] => {
                let made = file.size_and_model().filter(|_| file.output != "-");
                made.inspect(|made| console.notice(format_args!("wrote {} ({made}) {time}", file.output)));
            }
            _ => {
                let mut lines = self.lines(format!("{} upscaled", self.upscaled));
                lines.push(format!("finished {time}"));
                lines.into_iter().for_each(|line| console.notice(line));
            }
        }
        if !self.others.is_empty() {
            console.notice(self.passed_over());
        }
        Ok(self.files.iter().map(|file| file.exit_status).max().unwrap_or(0))
    }

    fn plan(&self) -> String {
        let line = |file: &File| {
            let fate = file.size_and_model().or((file.status == "skipped").then(|| "there already".into()))?;
            Some(printable(&format!("{} -> {} ({fate})", file.input, file.output)) + "\n")
        };
        self.files.iter().filter(|_| self.is_plan).filter_map(line).collect()
    }

    fn lines(&self, mut counts: String) -> Vec<String> {
        for (count, what) in [
            (self.skipped, "skipped as already there"),
            (self.not_started, "not started"),
            (self.failed, "failed:"),
        ] {
            if count > 0 {
                counts += &format!(", {count} {what}");
            }
        }
        let failures = self.files.iter().filter(|file| file.error.is_some());
        self.models()
            .into_iter()
            .chain([counts])
            .chain(failures.map(|file| format!("  {}", file.input)))
            .collect()
    }

    fn models(&self) -> Option<String> {
        let mut counts = BTreeMap::new();
        self.files
            .iter()
            .flat_map(|file| &file.model)
            .for_each(|model| *counts.entry(model).or_insert(0) += 1);
        let parts = Vec::from_iter(counts.into_iter().map(|(model, count)| format!("{model} for {count}")));
        (!parts.is_empty()).then(|| format!("model {}", parts.join(", ")))
    }

    fn passed_over(&self) -> String {
        let mut counts = BTreeMap::new();
        self.others.iter().for_each(|other| *counts.entry(other.reason).or_insert(0) += 1);
        let parts = counts.into_iter().map(|(reason, count)| match words_for(reason) {
            [one, _] if count == 1 => one.into(),
            [_, many] => format!("{count} {many}"),
        });
        format!("passed over: {}", parts.collect::<Vec<_>>().join(", "))
    }
}

/// Returns the words for one such file, and for several.
fn words_for(reason: Reason) -> [&'static str; 2] {
    match reason {
        Reason::Video => ["a video (--videos takes it)", "videos (--videos takes them)"],
        Reason::Archive => ["an archive", "archives"],
        Reason::DanglingLink => ["a link to nothing", "links to nothing"],
        Reason::Subfolder => ["a subfolder (-r looks in it)", "subfolders (-r looks in them)"],
        Reason::LinkToFolder => ["a link to a folder", "links to folders"],
        Reason::LaterPart => ["a later part of a title", "later parts of titles"],
        Reason::EarlierResult => ["an earlier result", "earlier results"],
        Reason::Excluded => ["an excluded file", "excluded files"],
        Reason::NotAPicture => ["a file that is no picture", "files that are no pictures"],
    }
}
