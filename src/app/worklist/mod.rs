//! The files that have been added, and the work of saving them.

mod checker;
mod entry;
mod journal;
mod plan;
mod tally;

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub(super) use entry::{Entry, Health, Id, Input, Marks, SaveOptions, Status};
pub(super) use journal::Journal;
pub(super) use plan::{Findings, Plan, find};
pub(super) use tally::Tally;

use super::Config;
use super::choices::Choices;
use super::engine::Engine;
use super::mailbox::Mailbox;
use super::storage::{self, Writer};
use crate::app::lock;
use crate::listing::Decision;
use crate::{Batch, Control, Error, Outcome, Queue, Result};
use checker::Checker;
use entry::QueuedJob;

/// What to do about results that are there already.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Answer {
    Replace,
    KeepBoth,
    Skip,
    Cancel,
}

enum Letter {
    Planned(Arc<SaveOptions>, Result<Plan>),
    Finished(Id, Arc<SaveOptions>, PathBuf, Result<Outcome>),
}

pub(super) struct Worklist {
    pub entries: Vec<Entry>,
    /// Plans that wait for an [`Answer`].
    pub questions: VecDeque<Plan>,
    /// What an earlier window left unfinished, until the user has decided on it.
    pub left_over: Journal,
    pub tally: Option<Tally>,
    pub is_paused: bool,
    next_id: Id,
    has_changed: bool,
    queue: Queue,
    journal: Option<(Writer, File)>,
    mailbox: Mailbox<Letter>,
    checker: Checker,
    pub engine: Engine,
    /// The settings that only the command line gives.
    pub flags: crate::Settings,
    overwrites: bool,
}

impl Worklist {
    pub fn new(config: &Config, engine: &Engine, context: &egui::Context) -> Self {
        let mut flags = crate::Settings::default();
        let _ = flags
            .set("max-pixels", config.options.max_pixels.to_string())
            .and(flags.set("model-dir", &config.model_folder));
        Self {
            entries: Vec::new(),
            questions: VecDeque::new(),
            left_over: Journal::default(),
            tally: None,
            is_paused: false,
            next_id: 0,
            has_changed: false,
            queue: Queue::new(std::thread::available_parallelism().map_or(2, usize::from).max(2)),
            journal: None,
            mailbox: Mailbox::new(context),
            checker: Checker::start(&flags, context),
            engine: engine.clone(),
            flags,
            overwrites: config.overwrite,
        }
    }

    /// Starts noting unfinished work in `folder`.
    pub fn open_journal(&mut self, folder: &Path, context: &egui::Context) -> Result<()> {
        let Some((path, lock)) = journal::claim(folder) else { return Ok(()) };
        self.journal = Some((Writer::new(path.clone(), context), lock));
        self.left_over = storage::read(&path).inspect_err(|_| self.has_changed = true)?;
        Ok(())
    }

    pub fn position(&self, id: Id) -> Option<usize> {
        self.entries.binary_search_by_key(&id, |entry| entry.id).ok()
    }

    pub fn of_path(&self, path: &Path) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.input.path.as_os_str() == path.as_os_str())
    }

    pub fn get_mut(&mut self, id: Id) -> Option<&mut Entry> {
        self.position(id).map(|index| &mut self.entries[index])
    }

    /// A file that is there already keeps its entry.
    pub fn add(&mut self, inputs: Vec<Input>) -> Vec<Id> {
        let mut known: std::collections::HashMap<_, _> =
            self.entries.iter().map(|entry| (entry.input.path.0.clone(), entry.id)).collect();
        let add = |input: Input| {
            *known.entry(input.path.0.clone()).or_insert_with(|| {
                self.next_id += 1;
                let (id, wish) = (self.next_id, Arc::new(()));
                self.checker.check(id, &input, Arc::downgrade(&wish));
                let (status, health) = (Status::Ready, Health::Unknown(wish));
                self.entries
                    .push_mut(Entry {
                        id,
                        input,
                        status,
                        started: None,
                        own: None,
                        is_selected: false,
                        health,
                    })
                    .id
            })
        };
        inputs.into_iter().map(add).collect()
    }

    /// Checks a broken file again, now that it can be shown.
    pub fn check_again(&mut self, path: &Path) {
        let is_meant =
            |entry: &&mut Entry| matches!(entry.health, Health::Broken(_)) && *entry.input.path == *path;
        if let Some(entry) = self.entries.iter_mut().find(is_meant) {
            let wish = Arc::new(());
            self.checker.check(entry.id, &entry.input, Arc::downgrade(&wish));
            entry.health = Health::Unknown(wish);
        }
    }

    /// Leaves those that are being worked on.
    pub fn remove(&mut self, is_meant: impl Fn(&Entry) -> bool) {
        self.entries.retain(|entry| entry.is_active() || !is_meant(entry));
    }

    /// What the Upscale button starts: the files that are new, or else all that `order` would change.
    pub fn due(&self, order: &SaveOptions) -> impl Iterator<Item = &Entry> {
        let is_new = |entry: &Entry| matches!(entry.status, Status::Ready);
        let has_new = self.entries.iter().any(is_new);
        self.entries.iter().filter(move |entry| if has_new { is_new(entry) } else { entry.is_left_to(order) })
    }

    /// Starts these files with `shared`, or with their own choices. `adjust` has the last word on each.
    pub fn start(&mut self, ids: &[Id], shared: &SaveOptions, adjust: impl Fn(&Input, &mut Choices)) {
        let mut orders: Vec<(Arc<SaveOptions>, Vec<_>)> = Vec::new();
        for &id in ids {
            let Some(entry) = self.get_mut(id).filter(|entry| !entry.is_active()) else { continue };
            let mut choices = entry.own.as_deref().unwrap_or(&shared.choices).clone();
            adjust(&entry.input, &mut choices);
            let index = orders.iter().rposition(|known| known.0.choices == choices).unwrap_or_else(|| {
                orders.push((Arc::new(SaveOptions { choices, ..shared.clone() }), Vec::new()));
                orders.len() - 1
            });
            (entry.status, entry.health) = (Status::Planned, Health::Sound);
            entry.started = Some((orders[index].0.clone(), entry.input.marks));
            orders[index].1.push((id, entry.input.clone()));
        }
        if orders.is_empty() {
            return;
        }
        self.has_changed = true;
        self.tally.get_or_insert_default();
        let spared = Vec::from_iter(self.entries.iter().map(|entry| entry.input.path.0.clone()));
        let device = self.engine.device(shared.variant.as_ref().and_then(|name| name.parse().ok()));
        let (flags, outbox) = (self.flags.clone(), self.mailbox.outbox());
        std::thread::spawn(move || {
            let mut plain = crate::Settings::default();
            let base = plain.set("model", "bicubic").and_then(|()| Batch::on(vec![device], plain.into()));
            for (order, inputs) in orders {
                let plan = base
                    .as_ref()
                    .map_err(Error::clone)
                    .and_then(|base| Plan::new(order.clone(), &inputs, &spared, base, &flags));
                outbox.post(Letter::Planned(order, plan));
            }
        });
    }

    /// Starts what was left over, or else forgets it.
    pub fn decide_on_left_over(&mut self, resumes: bool) {
        self.has_changed = true;
        for unfinished in std::mem::take(&mut self.left_over.orders).into_iter().filter(|_| resumes) {
            let ids = self.add(unfinished.inputs.clone());
            for (&id, input) in ids.iter().zip(unfinished.inputs) {
                self.get_mut(id).into_iter().for_each(|entry| entry.input = input.clone());
            }
            self.start(&ids, &unfinished.order, |_, choices| *choices = unfinished.order.choices.clone());
        }
    }

    pub fn answer(&mut self, answer: Answer) {
        self.questions.pop_front().into_iter().for_each(|plan| self.launch(plan, answer));
    }

    fn launch(&mut self, Plan { order, steps, passed_over }: Plan, answer: Answer) {
        for id in passed_over {
            if let Some(index) = self.position(id).filter(|&index| self.entries[index].is_active()) {
                self.settle(index, Status::Skipped(self.entries[index].input.path.0.clone()));
            }
        }
        let output_of = |entry: &Entry| {
            if let Status::Queued(run) = &entry.status { Some(run.output.clone()) } else { None }
        };
        let mut taken: HashSet<_> = self.entries.iter().filter_map(output_of).collect();
        for mut step in steps {
            let is_waiting =
                |entry: &Entry| entry.belongs_to(&order) && matches!(entry.status, Status::Planned);
            let Some(index) = self.position(step.id).filter(|&index| is_waiting(&self.entries[index])) else {
                continue;
            };
            let status = match (&step.item.decision, answer) {
                (_, Answer::Cancel) => Status::Ready,
                (Decision::Fail(error), _) => Status::Failed(error.clone()),
                (Decision::Skip, Answer::Skip) => Status::Skipped(step.item.output().into()),
                _ => {
                    let path = step.item.output();
                    // One that has appeared since the question was put is not covered by the answer.
                    let may_replace =
                        order.output.is_some() || step.would_replace() && answer == Answer::Replace;
                    if taken.contains(path)
                        || !may_replace && path.metadata().is_ok_and(|file| file.len() > 0)
                    {
                        step.rename(&taken);
                    }
                    taken.insert(step.item.output().to_owned());
                    Status::Queued(self.enqueue(&step, &order))
                }
            };
            self.settle(index, status);
        }
        self.set_paused(self.is_paused);
    }

    fn enqueue(&self, step: &plan::Step, order: &Arc<SaveOptions>) -> QueuedJob {
        let (share_done, output) = (Arc::new(Mutex::new(None)), step.item.output().to_owned());
        let heard = share_done.clone();
        let control = Control::default().with_progress(move |progress| *lock(&heard) = Some(progress.share));
        let (outbox, id, order, path) = (self.mailbox.outbox(), step.id, order.clone(), output.clone());
        self.queue.add(step.item.job().controlled_by(control.clone()), move |outcome| {
            outbox.post(Letter::Finished(id, order, path, outcome));
        });
        QueuedJob { output, control, share_done, bytes: step.bytes }
    }

    fn settle(&mut self, index: usize, status: Status) {
        let entry = &mut self.entries[index];
        if let Some(tally) = &mut self.tally {
            match (&entry.status, &status) {
                (before, Status::Saved(path, _)) => {
                    tally.bytes_done += if let Status::Queued(run) = before { run.bytes } else { 0 };
                    (tally.saved, tally.last_result) = (tally.saved + 1, Some(path.clone()));
                }
                (_, Status::Skipped(_)) => tally.skipped += 1,
                (_, Status::Failed(_)) => tally.failed += 1,
                _ => {}
            }
        }
        (entry.status, self.has_changed) = (status, true);
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        self.queue.set_paused(is_paused);
        self.tally.iter_mut().for_each(|tally| tally.set_working(!is_paused));
    }

    pub fn cancel(&mut self, is_meant: impl Fn(&Entry) -> bool) {
        for entry in self.entries.iter_mut().filter(|entry| entry.is_active() && is_meant(entry)) {
            if let Status::Queued(run) = std::mem::replace(&mut entry.status, Status::Cancelled) {
                run.control.cancel();
            }
            self.has_changed = true;
        }
    }

    pub fn active_count(&self) -> usize {
        self.entries.iter().filter(|entry| entry.is_active()).count()
    }

    /// Returns how much is done of the work since the queue was last idle.
    pub fn share_done(&self) -> f64 {
        let finished = self.tally.as_ref().map_or(0, |tally| tally.bytes_done) as f64;
        let (done, all) =
            self.entries.iter().fold((finished, finished), |(done, all), entry| match &entry.status {
                Status::Queued(run) => {
                    (done + run.bytes as f64 * entry.share_done().unwrap_or(0.0), all + run.bytes as f64)
                }
                _ => (done, all),
            });
        done / all.max(1.0)
    }

    /// Takes in what has been done, and returns the tally if that is over.
    pub fn receive(&mut self) -> Option<Tally> {
        while let Some((id, verdict)) = self.checker.verdicts.take() {
            if let Some(entry) = self.get_mut(id).filter(|entry| matches!(entry.health, Health::Unknown(_))) {
                entry.health = verdict.map_or_else(Health::Broken, |()| Health::Sound);
            }
        }
        while let Some(letter) = self.mailbox.take() {
            match letter {
                Letter::Planned(_, Ok(plan)) if self.overwrites => self.launch(plan, Answer::Replace),
                Letter::Planned(_, Ok(plan)) if plan.existing().next().is_none() => {
                    self.launch(plan, Answer::KeepBoth)
                }
                Letter::Planned(_, Ok(plan)) => self.questions.push_back(plan),
                Letter::Planned(order, Err(error)) => {
                    for index in 0..self.entries.len() {
                        if self.entries[index].belongs_to(&order) && self.entries[index].is_active() {
                            self.settle(index, Status::Failed(error.clone()));
                        }
                    }
                }
                Letter::Finished(id, order, path, outcome) => {
                    let Some(index) =
                        self.position(id).filter(|&index| self.entries[index].belongs_to(&order))
                    else {
                        continue;
                    };
                    self.settle(
                        index,
                        match outcome {
                            Ok(outcome) => Status::Saved(path, outcome),
                            Err(Error::Cancelled) => Status::Cancelled,
                            Err(error) => Status::Failed(error),
                        },
                    );
                }
            }
        }
        let ended = self.tally.take_if(|_| !self.entries.iter().any(Entry::is_active))?;
        self.questions.clear();
        self.set_paused(false);
        Some(ended)
    }

    /// Returns the first failure to do so.
    pub fn keep_journal(&mut self) -> Option<Error> {
        if self.has_changed && self.journal.as_ref()?.0.is_ready() {
            self.write_journal();
        }
        self.journal.as_ref()?.0.failures.take()
    }

    fn write_journal(&mut self) {
        if let Some((writer, _)) = &mut self.journal {
            let mut journal = Journal::of(&self.entries);
            journal.orders.extend(self.left_over.orders.iter().cloned());
            writer.write(&journal);
        }
        self.has_changed = false;
    }
}

impl Drop for Worklist {
    /// The queue then cancels its jobs, which the journal keeps as unfinished.
    fn drop(&mut self) {
        if self.has_changed {
            self.write_journal();
        }
    }
}
