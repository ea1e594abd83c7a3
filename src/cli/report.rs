//! What a run says while it works.

use std::collections::HashSet;
use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::Console;
use super::advice::worded;
use super::forecast::Forecast;
use super::summary::{Summary, spoken};
use crate::listing::{Decision, Event, Item, Listing};
use crate::{Device, Error, Outcome, Progress, Result};

/// Fine enough for one frame of a long video.
const STEPS_A_PICTURE: f64 = 1e9;
/// Without a terminal, lines of progress come this far apart: at first, and in a run of hours.
const LINE_GAPS: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(300)];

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
    /// How long after the start the next line of progress is due. A terminal has the bar instead.
    next_line: Option<Duration>,
    /// A device's failure reaches every thread, but is told once.
    told: HashSet<String>,
}

struct Followed<'a> {
    item: &'a Item,
    share: f64,
    /// Stays `None` if it is cancelled.
    outcome: Option<Result<Outcome>>,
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
        let next_line = (!stderr().is_terminal()).then_some(LINE_GAPS[0]);
        Self {
            console,
            listing,
            jobs,
            bar,
            automatic,
            forecast,
            start,
            first_frame_at: start,
            next_line,
            told,
        }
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
        let elapsed = self.start.elapsed();
        if let Some(due) = self.next_line.as_mut().filter(|due| **due <= elapsed && of_all < 1.0) {
            *due = elapsed + (elapsed / 10).clamp(LINE_GAPS[0], LINE_GAPS[1]);
            let left = Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - of_all) / of_all);
            let left = left.map(|left| format!(", about {} left", spoken(left))).unwrap_or_default();
            self.console.notice(format_args!(
                "{:.0}% after {}{left}{}",
                (100.0 * of_all).floor(),
                spoken(elapsed),
                self.bar.message()
            ));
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

    pub fn finish(self) -> Summary {
        self.bar.finish_and_clear();
        Summary::of_run(self.listing, self.jobs.into_iter().map(|job| job.outcome))
    }
}
