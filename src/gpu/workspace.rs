//! The memory that tiles pass through, and the commands that were last recorded for it.
//!
//! Buffers only grow, so a picture of a new size costs a new recording and nothing more.

use rayon::prelude::*;

use super::download::{Download, Downloader};
use super::frames::{Operation, Prelude};
use super::kernel::Binding;
use super::plan::{Plan, Task};
use super::recording::{Recording, Spare, Timing};
use super::store::StripBuffers;
use super::vk::{Buffer, Commands, Memory};
use super::{Gpu, Weights};
use crate::{Control, PlaneMut, Rect, Result};

/// This many recordings serve the planes of a video, or the layers that the window's two sides take turns
/// with.
const KEPT_RECORDINGS: usize = 8;

#[derive(Default)]
pub(crate) struct Workspace {
    /// The most recently used comes last. One without a key is never used again.
    recordings: Vec<(Option<Key>, Recording)>,
    spare: Spare,
    /// The buffers that the plan's dispatches read and write.
    buffers: Vec<Option<Buffer>>,
    upload: Option<Buffer>,
    prelude: Prelude,
    downloader: Downloader,
}

/// The ids of the weights and of any image that is written directly, and the task.
type Key = (u64, Option<u64>, Task);

/// What a plan binds besides the workspace's own buffers.
#[derive(Clone, Copy)]
pub(super) struct Bound<'a> {
    pub weights: &'a Weights,
    /// Takes the place of the output.
    pub target: Option<&'a Buffer>,
    pub strips: &'a StripBuffers,
}

/// Returns whether it made a new buffer. One that has had to grow may well have to again, so it gets
/// some room, unless memory is scarce.
pub(super) fn grow(buffer: &mut Option<Buffer>, gpu: &Gpu, bytes: u64, memory: Memory) -> Result<bool> {
    if buffer.as_ref().is_some_and(|buffer| buffer.bytes >= bytes) {
        return Ok(false);
    }
    let most = gpu.caps().max_buffer_bytes.min(gpu.device.memory_bytes() / 64) & !15;
    let roomy = buffer.take().map_or(0, |_| (bytes / 2 * 3).min(most));
    *buffer = Some(Buffer::new(&gpu.device, bytes.max(roomy), memory)?);
    Ok(true)
}

/// A recording that binds strips gets no cache key, because strips are freed after each band.
fn key(task: Task, Bound { weights, target, strips }: Bound) -> Option<Key> {
    strips.is_empty().then_some((weights.id, target.map(|target| target.id), task))
}

/// Where the clock is read for a [`Timing`].
fn marks(plan: &Plan) -> [usize; 4] {
    [0, plan.network.start, plan.network.end, plan.dispatches.len()]
}

fn made(buffer: &Option<Buffer>) -> &Buffer {
    buffer.as_ref().expect("it was made for the plan")
}

fn current(recordings: &mut [(Option<Key>, Recording)]) -> &mut Recording {
    &mut recordings.last_mut().expect("a task was selected").1
}

/// Runs all but the plan's last submission. Returns what is left, so that what follows can be submitted with it.
fn start<'a>(
    prelude: &'a mut Prelude,
    recordings: &'a mut [(Option<Key>, Recording)],
    control: &Control,
) -> Result<Vec<&'a mut Commands>> {
    let parts = &mut current(recordings).parts;
    let (has_several, mut parts) = (parts.len() > 1, Vec::from_iter(prelude.take().into_iter().chain(parts)));
    if has_several {
        Commands::run_until_cancelled(parts.drain(..parts.len() - 1), control)?;
    }
    control.check().map(|()| parts)
}

impl Workspace {
    /// Makes `task` the one that runs, if it is still recorded.
    pub(super) fn select(&mut self, task: Task, bound: Bound) -> bool {
        let index = self.recordings.iter().position(|entry| entry.0 == key(task, bound));
        index.map(|index| self.recordings[index..].rotate_left(1)).is_some()
    }

    /// Makes `plan`, which is of `task`, the one that runs.
    pub(super) fn add(&mut self, gpu: &Gpu, task: Task, plan: &Plan, bound: Bound) -> Result<()> {
        let is_full = self.recordings.len() >= KEPT_RECORDINGS;
        let old = self
            .recordings
            .pop_if(|entry| entry.0.is_none())
            .or_else(|| is_full.then(|| self.recordings.remove(0)));
        old.into_iter().for_each(|entry| self.spare.take_back(entry.1));
        self.make_room(gpu, plan)?;
        let mut spare = self.spare.split_off();
        self.recordings.push((key(task, bound), self.record(gpu, plan, bound, &marks(plan), &mut spare)?));
        Ok(())
    }

    /// Makes a workspace that runs `plan` and times each dispatch.
    pub fn for_measuring(gpu: &Gpu, plan: &Plan, weights: &Weights) -> Result<Self> {
        let mut workspace = Self::default();
        let bound = Bound { weights, target: None, strips: &StripBuffers::new() };
        workspace.make_room(gpu, plan)?;
        let marks = Vec::from_iter(0..=plan.dispatches.len());
        let recording = workspace.record(gpu, plan, bound, &marks, &mut Spare::default())?;
        workspace.recordings.push((None, recording));
        Ok(workspace)
    }

    /// Runs plans that make no output, one after another. They are recorded side by side, since each
    /// is used once and that takes a good part of its time. Only one of them may have an input.
    pub(super) fn run_once(
        &mut self,
        gpu: &Gpu,
        plans: &[(Plan, StripBuffers)],
        weights: &Weights,
        load: impl FnOnce(&mut Self) -> Result<()>,
        control: &Control,
    ) -> Result<Option<Timing>> {
        plans.iter().try_for_each(|(plan, _)| self.make_room(gpu, plan))?;
        load(self)?;
        let spares = Vec::from_iter(plans.iter().map(|_| self.spare.split_off()));
        let record = |((plan, strips), mut spare): (&(Plan, StripBuffers), Spare)| {
            self.record(gpu, plan, Bound { weights, target: None, strips }, &marks(plan), &mut spare)
        };
        let mut recordings = plans.par_iter().zip(spares).map(record).collect::<Result<Vec<_>>>()?;
        let parts = recordings.iter_mut().flat_map(|recording| &mut recording.parts);
        Commands::run_until_cancelled(self.prelude.take().into_iter().chain(parts), control)?;
        control.check()?;
        let mut total = None;
        for recording in recordings {
            Timing::add_to(&mut total, recording.timing()?);
            self.spare.take_back(recording);
        }
        Ok(total)
    }

    fn make_room(&mut self, gpu: &Gpu, plan: &Plan) -> Result<()> {
        self.buffers.resize_with(self.buffers.len().max(plan.buffer_bytes.len()), || None);
        let mut has_grown = grow(&mut self.upload, gpu, plan.buffer_bytes[Plan::INPUT], Memory::Upload)?;
        for (buffer, &bytes) in self.buffers.iter_mut().zip(&plan.buffer_bytes) {
            has_grown |= grow(buffer, gpu, bytes, Memory::Device)?;
        }
        if has_grown {
            self.recordings.drain(..).for_each(|entry| self.spare.take_back(entry.1));
        }
        Ok(())
    }

    fn record(
        &self,
        gpu: &Gpu,
        plan: &Plan,
        bound: Bound,
        marks: &[usize],
        spare: &mut Spare,
    ) -> Result<Recording> {
        let Bound { weights, target, strips } = bound;
        let resolve = |dispatch: usize, binding: Binding| match (binding, target) {
            (Binding::Buffer(Plan::OUTPUT), Some(target)) => target,
            (Binding::Buffer(index), _) => made(&self.buffers[index]),
            (Binding::Packed(index), _) => {
                &weights.buffers[&plan.nodes[dispatch - plan.network.start].start][index]
            }
            (Binding::Strip(strip), _) => &*strips[&strip],
            (Binding::Scratch(_), _) => unreachable!("the plan gives it a buffer"),
        };
        let dispatches = plan.dispatches.iter().enumerate();
        let bindings: Vec<Vec<_>> = dispatches
            .map(|(index, dispatch)| {
                dispatch.bindings.iter().map(|&binding| resolve(index, binding)).collect()
            })
            .collect();
        let input = [made(&self.upload), made(&self.buffers[Plan::INPUT])];
        Recording::new(gpu, plan, &bindings, input, marks, spare)
    }

    /// Where the next run takes its patch from.
    pub fn input(&mut self) -> &mut [u8] {
        self.upload.as_mut().expect("a task was selected").mapped_mut()
    }

    /// Has `operations` run before the next plan. One that names no result writes the plan's input.
    pub(super) fn precede(&mut self, gpu: &Gpu, operations: &[Operation]) -> Result<()> {
        self.prelude.record(gpu, operations, self.buffers.first().and_then(Option::as_ref))
    }

    /// Runs the plan and leaves its output on the device.
    pub fn run(&mut self, control: &Control) -> Result<()> {
        let mut end = start(&mut self.prelude, &mut self.recordings, control)?;
        end.pop().expect("a plan has a submission").run_after(end)
    }

    /// Runs the plan, and brings its output, which is `width` pixels wide, to `place` in `target`.
    pub fn run_and_download(
        &mut self,
        gpu: &Gpu,
        width: u32,
        mut target: PlaneMut,
        place: Rect,
        control: &Control,
    ) -> Result<()> {
        let end = start(&mut self.prelude, &mut self.recordings, control)?;
        let download =
            Download { buffer: made(&self.buffers[Plan::OUTPUT]), width, target: target.reborrow(), place };
        self.downloader.run(gpu, end, &mut [download])
    }

    /// Runs the plan, and copies `spans` of its output to `target`.
    pub(super) fn run_and_copy(
        &mut self,
        gpu: &Gpu,
        target: &Buffer,
        spans: impl Iterator<Item = [u64; 3]>,
        control: &Control,
    ) -> Result<()> {
        let mut copy = self.spare.commands(gpu)?;
        copy.record(|commands| {
            commands.copy_spans(made(&self.buffers[Plan::OUTPUT]), target, spans);
            commands.barrier();
        })?;
        copy.run_after(start(&mut self.prelude, &mut self.recordings, control)?)
    }

    /// Runs what is to precede a plan, with no plan, and then makes `downloads`.
    pub(super) fn finish(&mut self, gpu: &Gpu, downloads: &mut [Download]) -> Result<()> {
        match self.prelude.take() {
            prelude if !downloads.is_empty() => self.downloader.run(gpu, Vec::from_iter(prelude), downloads),
            prelude => prelude.map_or(Ok(()), Commands::run),
        }
    }

    /// How long each dispatch of the last run took, in a workspace for measuring.
    pub fn dispatch_ms(&mut self) -> Result<Option<Vec<f64>>> {
        let times = current(&mut self.recordings).timestamps.read()?;
        Ok(times.map(|times| times.windows(2).map(|pair| pair[1] - pair[0]).collect()))
    }

    /// Returns the multiply-adds of each submission of the selected task.
    pub(super) fn work(&mut self) -> &[u64] {
        &current(&mut self.recordings).work
    }

    /// Returns the times of the selected task's last run, if the device has a clock.
    pub(super) fn timing(&mut self) -> Result<Option<Timing>> {
        current(&mut self.recordings).timing()
    }
}
