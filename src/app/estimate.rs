//! How long a clip would take. A short trial tells that, since the encoder often takes longer than the model.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::lock;
use super::mailbox::Mailbox;
use crate::listing::Found;
use crate::video::SECOND;
use crate::{Batch, Control, Device, Error, Progress, Result, Settings};

/// Choices must stay the same this long before they are tried.
const SETTLING_TIME: Duration = Duration::from_millis(700);
/// An encoder needs this many frames to reach its pace.
const FRAMES: i64 = 120;
/// A trial is broken off this long after its first frame.
const PATIENCE: Duration = Duration::from_secs(5);

/// The job whose time is wanted.
#[derive(Clone, PartialEq)]
pub(super) struct Question {
    pub path: PathBuf,
    pub settings: Settings,
    /// The ends of what is saved, from the clip's start, and the length of a frame. All are in microseconds.
    pub ends: [i64; 2],
    pub frame_time: i64,
    /// Whether the preview is taking a large share of the processor, which makes a trial slow.
    pub is_crowded: bool,
}

pub(super) struct Estimate {
    pub answer: Option<Result<Duration>>,
    question: Option<Question>,
    /// When the trial is to start, if it has not.
    due: Option<Instant>,
    control: Control,
    answers: Mailbox<Result<Duration>>,
    /// They are waited for in the end, so that they delete their folders.
    trials: Vec<JoinHandle<()>>,
    context: egui::Context,
}

impl Estimate {
    pub fn new(context: &egui::Context) -> Self {
        let (control, answers) = (Control::default(), Mailbox::new(context));
        Self {
            answer: None,
            question: None,
            due: None,
            control,
            answers,
            trials: Vec::new(),
            context: context.clone(),
        }
    }

    pub fn is_asked(&self) -> bool {
        self.question.is_some()
    }

    /// Keeps the answer in step with `question`.
    pub fn ask(&mut self, question: Option<Question>, device: impl FnOnce() -> Device) {
        let is_as_good = |(old, new): (&Question, &Question)| {
            *old == Question { is_crowded: old.is_crowded && new.is_crowded, ..new.clone() }
        };
        if !self.question.as_ref().zip(question.as_ref()).map_or(self.question == question, is_as_good) {
            std::mem::take(&mut self.control).cancel();
            (self.answer, self.answers) = (None, Mailbox::new(&self.context));
            self.trials.retain(|trial| !trial.is_finished());
            (self.due, self.question) = (Some(Instant::now() + SETTLING_TIME), question);
        }
        self.answer = self.answers.take().or(self.answer.take());
        let Some((question, due)) = self.question.as_ref().zip(self.due) else { return };
        match due.checked_duration_since(Instant::now()) {
            Some(wait) => self.context.request_repaint_after(wait),
            None => {
                let (question, device, control) = (question.clone(), device(), self.control.clone());
                let outbox = self.answers.outbox();
                self.trials
                    .push(std::thread::spawn(move || _ = outbox.post(try_out(question, device, &control))));
                self.due = None;
            }
        }
    }
}

impl Drop for Estimate {
    fn drop(&mut self) {
        self.control.cancel();
        self.trials.drain(..).for_each(|trial| _ = trial.join());
    }
}

/// Saves a piece from the middle into a folder that is then deleted.
fn try_out(question: Question, device: Device, control: &Control) -> Result<Duration> {
    let Question { path, mut settings, ends: [from, to], frame_time, .. } = question;
    let folder = tempfile::TempDir::with_prefix("vkupscale-")
        .map_err(|error| Error::file(&std::env::temp_dir(), error))?;
    let (whole, seconds) = ((to - from).max(1), |time: i64| format!("{:.3}", time as f64 / SECOND as f64));
    let length = whole.min(FRAMES * frame_time).max(frame_time);
    settings.set("start", seconds(from + (whole - length).max(0) / 2))?;
    settings.set("duration", seconds(length))?;
    settings.set("output", folder.path())?;
    let listing = Batch::on(vec![device], settings.into())?.name(&[Found::named(&path, None)])?;
    let item = listing.to_upscale().next().ok_or(Error::Cancelled)?;

    let (start, reports) = (Instant::now(), Arc::new(Mutex::new(Vec::new())));
    let (heard, stop) = (reports.clone(), control.clone());
    let listen = move |Progress { share, frames, .. }| {
        let mut heard = lock(&heard);
        heard.extend((frames > 0).then(|| (start.elapsed(), share)));
        if let [first, .., last] = heard[..]
            && last.0 - first.0 > PATIENCE
            && last.1 > first.1
        {
            stop.cancel();
        }
    };
    match item.job().controlled_by(control.with_progress(listen)).run() {
        Ok(_) if length >= whole => return Ok(start.elapsed()),
        Ok(_) => lock(&reports).push((start.elapsed(), 1.0)),
        Err(Error::Cancelled) => {}
        Err(error) => return Err(error),
    }
    let [first, .., last] = lock(&reports)[..] else { return Err(Error::Cancelled) };
    let rest = (last.0 - first.0).as_secs_f64() / (last.1 - first.1) * whole as f64 / length as f64;
    Duration::try_from_secs_f64(rest).map(|rest| first.0 + rest).map_err(|_| Error::Cancelled)
}
