//! What a run says while it works, and when it is done.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::advice::worded;
use super::forecast::Forecast;
use super::{Console, exit_status};
use crate::listing::{Decision, Item, Listing, Reason};
use crate::{Device, Error, Outcome, Progress, Result};

/// Fine enough for one frame of a long video.
const STEPS_A_PICTURE: f64 = 1e9;

/// What happens to a job, which each event names by its number.
pub(super) enum Event {
    Progress(usize, Progress),
    Finished(usize, Result<Outcome>),
}

pub(super) struct Reporter<'a> {
    console: Console,
    listing: &'a Listing,
    jobs: Vec<Followed<'a>>,
    bar: ProgressBar,
    /// The device that `auto` chose, until it has been looked at.
    automatic: Option<Device>,
    forecast: Forecast,
    start: Instant,
    first_frame_at: Instant,
    /// A device's failure reaches every thread, but is told once.
    told: HashSet<String>,
}

struct Followed<'a> {
    item: &'a Item,
    share: f64,
    /// Stays `None` if it is cancelled.
    outcome: Option<Result<Outcome>>,
}

/// `docs/cli.md` defines the fields.
#[derive(Default, Serialize)]
struct Summary {
    upscaled: usize,
    partial: usize,
    skipped: usize,
    failed: usize,
    not_started: usize,
    differing: usize,
    passed_over: usize,
    files: Vec<File>,
    others: Vec<Other>,
    /// Why the run as a whole failed.
    error: Option<String>,
}

/// The JSON of a run that ended before it could report on any file.
pub(super) fn nothing_done() -> serde_json::Value {
    serde_json::json!(Summary::default())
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
    notices: Vec<String>,
    error: Option<String>,
}

impl<'a> Reporter<'a> {
    pub fn start(
        console: Console,
        listing: &'a Listing,
        automatic: Option<Device>,
        forecast: Forecast,
    ) -> Self {
        let items = &listing.items;
        let jobs: Vec<_> =
            listing.to_upscale().map(|item| Followed { item, share: 0.0, outcome: None }).collect();
        for item in items {
            match &item.decision {
                Decision::Fail(error) | Decision::Differs(error) => console.error(error),
                Decision::Skip if items.len() == 1 => console
                    .notice(format_args!("{} exists; --overwrite replaces it", item.output().display())),
                Decision::Skip | Decision::Upscale => {}
            }
        }
        // It draws only on a terminal.
        let steps = jobs.len() as u64 * STEPS_A_PICTURE as u64;
        let bar = if console.quiet { ProgressBar::hidden() } else { ProgressBar::new(steps) };
        bar.set_style(
            ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left{msg}")
                .expect("the template is valid"),
        );
        let (start, told) = (Instant::now(), HashSet::new());
        Self { console, listing, jobs, bar, automatic, forecast, start, first_frame_at: start, told }
    }

    pub fn hear(&mut self, event: Event) {
        match event {
            Event::Progress(job, Progress { share, frames, .. }) => {
                self.advance(job, share);
                if frames == 1 {
                    self.first_frame_at = Instant::now();
                } else if frames > 1 {
                    let rate = (frames - 1) as f64 / self.first_frame_at.elapsed().as_secs_f64().max(1e-3);
                    self.bar.set_message(format!(", {rate:.1} frames a second"));
                }
            }
            Event::Finished(_, Err(Error::Cancelled)) => {}
            Event::Finished(job, outcome) => {
                self.advance(job, 1.0);
                self.bar.clone().suspend(|| self.tell(self.jobs[job].item, &outcome));
                self.jobs[job].outcome = Some(outcome);
            }
        }
    }

    fn advance(&mut self, job: usize, share: f64) {
        let done = &mut self.jobs[job].share;
        self.bar.inc(((share - *done) * STEPS_A_PICTURE).round() as u64);
        *done = share.max(*done);
        let of_all = self.bar.position() as f64 / (self.jobs.len() as f64 * STEPS_A_PICTURE);
        if let Some(notice) = self.forecast.hear(self.start.elapsed(), of_all) {
            self.bar.suspend(|| self.console.notice(notice));
        }
    }

    fn tell(&mut self, item: &Item, outcome: &Result<Outcome>) {
        let (console, input, output) = (self.console, item.input.display(), item.output().display());
        match outcome {
            Err(error) if self.told.insert(error.to_string()) => console.error(error),
            Err(_) => {}
            Ok(Outcome { width, height, model, device, variant, notices, .. }) => {
                if self.automatic.take().is_some_and(|device| device.name() == "cpu") {
                    console.notice("no usable Vulkan GPU was found, so the CPU is doing the work");
                }
                notices.iter().for_each(|notice| {
                    console.notice(format_args!("{output}: {}", worded(notice, notice.advice())))
                });
                let variant = variant.map_or("fp32", |variant| variant.name());
                console.detail(format_args!(
                    "{input} -> {output} ({width}x{height}, {model}, {variant} on {device})"
                ));
            }
        }
    }

    /// Returns the exit status.
    pub fn finish(self) -> Result<u8> {
        self.bar.finish_and_clear();
        let Listing { items, passed_over, .. } = self.listing;
        let outcomes = self.jobs.into_iter().map(|job| job.outcome);
        let (mut outcomes, mut worst, mut files) = (outcomes, 0, Vec::new());
        for item in items {
            let (input, output) = (item.input.display().to_string(), item.output().display().to_string());
            let file = File { input, output, ..File::default() };
            let outcome = match &item.decision {
                Decision::Upscale => outcomes.next().flatten(),
                Decision::Fail(error) | Decision::Differs(error) => Some(Err(error.clone())),
                Decision::Skip => None,
            };
            files.push(match outcome {
                Some(Ok(Outcome {
                    width,
                    height,
                    model,
                    device,
                    variant,
                    notices,
                    frames,
                    is_partial,
                    ..
                })) => {
                    let (width, height, variant) =
                        (Some(width), Some(height), variant.map(|variant| variant.name()));
                    let status = if is_partial { "partial" } else { "upscaled" };
                    let notices = notices.iter().map(|notice| worded(notice, notice.advice())).collect();
                    let (model, device) = (Some(model), Some(device));
                    File { status, width, height, frames, model, device, variant, notices, ..file }
                }
                Some(Err(error)) => {
                    worst = worst.max(exit_status(&error));
                    File { status: "failed", error: Some(worded(&error, error.advice())), ..file }
                }
                None if matches!(item.decision, Decision::Skip) => File { status: "skipped", ..file },
                None => File { status: "not_started", ..file },
            });
        }
        let [upscaled, partial, skipped, failed, not_started] =
            ["upscaled", "partial", "skipped", "failed", "not_started"]
                .map(|status| files.iter().filter(|file| file.status == status).count());
        let differing = items.iter().filter(|item| matches!(item.decision, Decision::Differs(_))).count();
        let other = |(path, reason): &(std::path::PathBuf, Reason)| Other {
            path: path.display().to_string(),
            reason: *reason,
        };
        let others: Vec<Other> = passed_over.iter().map(other).collect();
        let summary = Summary {
            upscaled,
            partial,
            skipped,
            failed,
            not_started,
            differing,
            passed_over: others.len(),
            files,
            others,
            error: None,
        };
        for Other { path, reason } in &summary.others {
            self.console.detail(format_args!("{path} was passed over as {}", words_for(*reason)[0]));
        }
        match &summary.files[..] {
[File { output, status: "partial", frames: Some(frames), .. }] => self.console.notice(format_args!(
    "made this shard's {frames} frames of {output}; the same command without --shard joins the shards")),
            [File { output, width: Some(width), height: Some(height), model: Some(model), .. }]
                if output != "-" =>
            {
                self.console.notice(format_args!("wrote {output} ({width}x{height}, model {model})"))
            }
            [_] => {}
            _ => summary.lines().into_iter().for_each(|line| self.console.notice(line)),
        }
        if !summary.others.is_empty() {
            self.console.notice(summary.passed_over());
        }
        self.console.result(&summary, |_| String::new())?;
        Ok(worst)
    }
}

impl Summary {
    fn lines(&self) -> Vec<String> {
        let mut counts = format!("{} upscaled", self.upscaled);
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
        let failures = failures.map(|file| format!("  {}", file.input));
        self.models().into_iter().chain([counts]).chain(failures).collect()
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
        Reason::NotAPicture => ["a file that is no picture", "files that are no pictures"],
    }
}
