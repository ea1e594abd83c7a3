//! What a run says while it works, and when it is done.

use std::collections::HashSet;
use std::sync::{Mutex, Once, PoisonError};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::{Console, exit_status};
use crate::Result;
use crate::batch::{Converted, Event, Fate, Item};

/// Fine enough for one frame of a long video.
const STEPS_A_PICTURE: f64 = 1e9;

pub(super) struct Reporter {
    console: Console,
    bar: ProgressBar,
    /// Whether nobody asked for the CPU, so that using it is news.
    is_automatic: bool,
    cpu_notice: Once,
    /// When the first frame of video was written, and how many have been since.
    frames: Mutex<Option<(Instant, u32)>>,
    /// A device's failure reaches every thread, but is told once.
    told: Mutex<HashSet<String>>,
}

/// `docs/cli.md` defines the fields.
#[derive(Serialize)]
struct Summary {
    upscaled: usize,
    skipped: usize,
    failed: usize,
    not_started: usize,
    files: Vec<File>,
}

#[derive(Default, Serialize)]
struct File {
    input: String,
    output: String,
    status: &'static str,
    width: Option<u32>,
    height: Option<u32>,
    frames: Option<u64>,
    device: Option<String>,
    variant: Option<&'static str>,
    notices: Vec<String>,
    error: Option<String>,
}

impl Reporter {
    pub fn start(console: Console, items: &[Item], pictures: usize, is_automatic: bool) -> Self {
        for item in items {
            match &item.fate {
                Fate::Fail(error) => console.error(error),
                Fate::Skip if items.len() == 1 => {
                    console.notice(format_args!("{} exists; --overwrite replaces it", item.output.display()))
                }
                Fate::Skip | Fate::Upscale => {}
            }
        }
        // It draws only on a terminal.
        let bar = if console.quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(pictures as u64 * STEPS_A_PICTURE as u64)
        };
        bar.set_style(
            ProgressStyle::with_template("{wide_bar} {percent:>3}%, {eta} left{msg}")
                .expect("the template is valid"),
        );
        Self {
            console,
            bar,
            is_automatic,
            cpu_notice: Once::new(),
            frames: Mutex::default(),
            told: Mutex::default(),
        }
    }

    pub fn hear(&self, event: Event) {
        let console = self.console;
        match event {
            Event::Progress(share) => self.bar.inc((share * STEPS_A_PICTURE).round() as u64),
            Event::Frame => {
                let mut frames = self.frames.lock().unwrap_or_else(PoisonError::into_inner);
                let (start, count) = frames.map_or((Instant::now(), 0), |(start, count)| (start, count + 1));
                *frames = Some((start, count));
                self.bar.set_message(format!(
                    ", {:.1} frames a second",
                    f64::from(count) / start.elapsed().as_secs_f64().max(1e-3)
                ));
            }
            Event::Finished(_, Err(error)) => {
                if self.told.lock().unwrap_or_else(PoisonError::into_inner).insert(error.to_string()) {
                    self.bar.suspend(|| console.error(error));
                }
            }
            Event::Finished(item, Ok(Converted { size, device, variant, notices, .. })) => {
                self.bar.suspend(|| {
                    if self.is_automatic && device == "cpu" {
                        self.cpu_notice.call_once(|| {
                            console.notice("no Vulkan GPU was found, so the CPU is doing the work")
                        });
                    }
                    let (output, variant) =
                        (item.output.display(), variant.map_or("fp32", |variant| variant.name()));
                    notices.iter().for_each(|notice| console.notice(format_args!("{output}: {notice}")));
                    console.detail(format_args!(
                        "{} -> {output} ({size}, {variant} on {device})",
                        item.input.display()
                    ));
                })
            }
        }
    }

    /// `outcomes` are those of the items that were to be upscaled. Returns the exit status.
    pub fn finish(self, items: &[Item], outcomes: Vec<Option<Result<Converted>>>) -> Result<u8> {
        self.bar.finish_and_clear();
        let (mut outcomes, mut worst, mut files) = (outcomes.into_iter(), 0, Vec::new());
        for item in items {
            let file = File {
                input: item.input.display().to_string(),
                output: item.output.display().to_string(),
                ..File::default()
            };
            let outcome = match &item.fate {
                Fate::Upscale => outcomes.next().flatten(),
                Fate::Fail(error) => Some(Err(error.clone())),
                Fate::Skip => None,
            };
            files.push(match outcome {
                Some(Ok(Converted { size, device, variant, notices, frames })) => {
                    let (width, height, variant) =
                        (Some(size.width), Some(size.height), variant.map(|variant| variant.name()));
                    File {
                        status: "upscaled",
                        width,
                        height,
                        frames,
                        device: Some(device),
                        variant,
                        notices,
                        ..file
                    }
                }
                Some(Err(error)) => {
                    worst = worst.max(exit_status(&error));
                    File { status: "failed", error: Some(error.to_string()), ..file }
                }
                None => File {
                    status: if matches!(item.fate, Fate::Skip) { "skipped" } else { "not_started" },
                    ..file
                },
            });
        }
        let [upscaled, skipped, failed, not_started] = ["upscaled", "skipped", "failed", "not_started"]
            .map(|status| files.iter().filter(|file| file.status == status).count());
        let summary = Summary { upscaled, skipped, failed, not_started, files };
        match &summary.files[..] {
            [File { status: "upscaled", output, .. }] if output != "-" => {
                self.console.notice(format_args!("wrote {output}"))
            }
            [_] => {}
            _ => self.console.notice(summary.text()),
        }
        self.console.result(&summary, |_| String::new())?;
        Ok(worst)
    }
}

impl Summary {
    fn text(&self) -> String {
        let mut text = format!("{} upscaled", self.upscaled);
        for (count, what) in [
            (self.skipped, "skipped as already there"),
            (self.not_started, "not started"),
            (self.failed, "failed:"),
        ] {
            if count > 0 {
                text += &format!(", {count} {what}");
            }
        }
        text.extend(
            self.files.iter().filter(|file| file.error.is_some()).map(|file| format!("\n  {}", file.input)),
        );
        text
    }
}
