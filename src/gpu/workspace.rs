//! The memory that tiles pass through, and the commands that were last recorded for it.
//!
//! Buffers only grow, so a picture of a new size costs a new recording and nothing more.

use rayon::prelude::*;

use super::kernel::Binding;
use super::plan::{Plan, Task};
use super::recording::{Recording, Spare, Timing};
use super::store::Strips;
use super::vk::{Buffer, Commands, Memory};
use super::{Gpu, ResidentImage, Weights};
use crate::{Control, Result};

/// A result comes down in equal parts of about this size.
const DOWNLOAD_BYTES: usize = 6 << 20;
/// The host has room for so many parts. Later ones take the place of earlier ones.
const PARTS_AT_ONCE: usize = 8;
/// Enough for the planes of a video, or for the images that the window's two sides take turns with.
const KEPT_RECORDINGS: usize = 8;

#[derive(Default)]
pub(crate) struct Workspace {
    /// The most recently used comes last. One without a key is never used again.
    recordings: Vec<(Option<Key>, Recording)>,
    spare: Spare,
    /// The plan's.
    buffers: Vec<Option<Buffer>>,
    upload: Option<Buffer>,
    /// Made on first use, since a result that is only drawn never leaves the device.
    download: Option<Buffer>,
}

/// The ids of the weights and of any image that is written directly, and the task.
type Key = (u64, Option<u64>, Task);

/// What a plan binds besides the workspace's own buffers.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub weights: &'a Weights,
    /// Takes the place of the output.
    pub target: Option<&'a ResidentImage>,
    pub strips: &'a Strips,
}

/// Returns whether it made a new buffer. One that has had to grow may well have to again, so it gets
/// some room, unless memory is scarce.
fn grow(buffer: &mut Option<Buffer>, gpu: &Gpu, bytes: u64, memory: Memory) -> Result<bool> {
    if buffer.as_ref().is_some_and(|buffer| buffer.bytes >= bytes) {
        return Ok(false);
    }
    let most = gpu.caps().max_buffer_bytes.min(gpu.device.memory_bytes() / 64) & !15;
    let roomy = buffer.take().map_or(0, |_| (bytes / 2 * 3).min(most));
    *buffer = Some(Buffer::new(&gpu.device, bytes.max(roomy), memory)?);
    Ok(true)
}

/// Strips come and go, so what binds any has none.
fn key(task: Task, Sources { weights, target, strips }: Sources) -> Option<Key> {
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

impl Workspace {
    /// Makes `task` the one that runs, if it is still recorded.
    pub(super) fn select(&mut self, task: Task, sources: Sources) -> bool {
        let index = self.recordings.iter().position(|entry| entry.0 == key(task, sources));
        index.map(|index| self.recordings[index..].rotate_left(1)).is_some()
    }

    /// Makes `plan`, which is of `task`, the one that runs.
    pub(super) fn add(&mut self, gpu: &Gpu, task: Task, plan: &Plan, sources: Sources) -> Result<()> {
        let is_full = self.recordings.len() >= KEPT_RECORDINGS;
        let old = self
            .recordings
            .pop_if(|entry| entry.0.is_none())
            .or_else(|| is_full.then(|| self.recordings.remove(0)));
        old.into_iter().for_each(|entry| self.spare.take_back(entry.1));
        self.make_room(gpu, plan)?;
        let mut spare = self.spare.split_off();
        self.recordings
            .push((key(task, sources), self.record(gpu, plan, sources, &marks(plan), &mut spare)?));
        Ok(())
    }

    /// One that runs `plan` and times each dispatch.
    pub fn for_measuring(gpu: &Gpu, plan: &Plan, weights: &Weights) -> Result<Self> {
        let (mut workspace, sources) =
            (Self::default(), Sources { weights, target: None, strips: &Strips::new() });
        workspace.make_room(gpu, plan)?;
        let recording = workspace.record(
            gpu,
            plan,
            sources,
            &Vec::from_iter(0..=plan.dispatches.len()),
            &mut Spare::default(),
        )?;
        workspace.recordings.push((None, recording));
        Ok(workspace)
    }

    /// Runs plans that make no output, one after another. They are recorded side by side, since each
    /// is used once and that takes a good part of its time. Only one of them may have an input.
    pub(super) fn run_once(
        &mut self,
        gpu: &Gpu,
        plans: &[(Plan, Strips)],
        weights: &Weights,
        fill_input: impl FnOnce(&mut [u8]),
        control: &Control,
    ) -> Result<Option<Timing>> {
        plans.iter().try_for_each(|(plan, _)| self.make_room(gpu, plan))?;
        fill_input(self.input());
        let spares = Vec::from_iter(plans.iter().map(|_| self.spare.split_off()));
        let record = |((plan, strips), mut spare): (&(Plan, Strips), Spare)| {
            self.record(gpu, plan, Sources { weights, target: None, strips }, &marks(plan), &mut spare)
        };
        let mut recordings = plans.par_iter().zip(spares).map(record).collect::<Result<Vec<_>>>()?;
        Recording::run_all(&mut recordings, control)?;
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
        sources: Sources,
        marks: &[usize],
        spare: &mut Spare,
    ) -> Result<Recording> {
        let Sources { weights, target, strips } = sources;
        let resolve = |dispatch: usize, binding: Binding| match (binding, target) {
            (Binding::Buffer(Plan::OUTPUT), Some(target)) => &target.buffer,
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
        Recording::new(
            gpu,
            plan,
            &bindings,
            [made(&self.upload), made(&self.buffers[Plan::INPUT])],
            marks,
            spare,
        )
    }

    /// Where the next run takes its patch from.
    pub fn input(&mut self) -> &mut [u8] {
        self.upload.as_mut().expect("a task was selected").mapped_mut()
    }

    /// Runs the plan and brings its output, rows of `pitch` bytes, to the host. `accept` gets each
    /// run of rows, with the number of its first, while the next is still on the bus.
    pub fn run_and_download(
        &mut self,
        gpu: &Gpu,
        pitch: usize,
        control: &Control,
        mut accept: impl FnMut(u32, &[u8]),
    ) -> Result<()> {
        let total = current(&mut self.recordings).output_bytes;
        let part_count = ((total + DOWNLOAD_BYTES / 2) / DOWNLOAD_BYTES).max(1);
        let part_bytes = total.div_ceil(part_count).next_multiple_of(pitch);
        if grow(&mut self.download, gpu, total.min(PARTS_AT_ONCE * part_bytes) as u64, Memory::Host)? {
            self.recordings.iter_mut().for_each(|(_, recording)| recording.downloads.clear());
        }
        // A part's offsets in the output and on the host, and its length.
        let span = |part: usize| {
            [part * part_bytes, part % PARTS_AT_ONCE * part_bytes, part_bytes.min(total - part * part_bytes)]
        };
        let (output, download) = (made(&self.buffers[Plan::OUTPUT]), made(&self.download));
        let (last, downloads) = current(&mut self.recordings).run_up_to_last(control)?;
        for part in downloads.len()..total.div_ceil(part_bytes) {
            downloads.push_mut(self.spare.commands(gpu)?).record(|commands| {
                commands.copy_spans(output, download, [span(part).map(|bytes| bytes as u64)]);
                commands.barrier();
            })?;
        }
        let mut last = Some(last);
        for (round, parts) in downloads.chunks_mut(PARTS_AT_ONCE).enumerate() {
            Commands::run_in_turn(last.take(), parts, |part| {
                let [start, on_host, length] = span(round * PARTS_AT_ONCE + part);
                accept((start / pitch) as u32, &download.mapped()[on_host..][..length])
            })?;
        }
        Ok(())
    }

    /// Runs the plan and leaves its output on the device.
    pub fn run(&mut self, control: &Control) -> Result<()> {
        current(&mut self.recordings).run_up_to_last(control)?.0.run(None)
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
        copy.record(|commands| commands.copy_spans(made(&self.buffers[Plan::OUTPUT]), target, spans))?;
        copy.run(Some(current(&mut self.recordings).run_up_to_last(control)?.0))
    }

    /// How long each dispatch of the last run took, in a workspace for measuring.
    pub fn dispatch_ms(&mut self) -> Result<Option<Vec<f64>>> {
        let times = current(&mut self.recordings).timestamps.read()?;
        Ok(times.map(|times| times.windows(2).map(|pair| pair[1] - pair[0]).collect()))
    }

    /// Of each submission of the task that runs.
    pub(super) fn work(&mut self) -> &[u64] {
        &current(&mut self.recordings).work
    }

    /// Of the last run of a task, if the device has a clock.
    pub(super) fn timing(&mut self) -> Result<Option<Timing>> {
        current(&mut self.recordings).timing()
    }
}
