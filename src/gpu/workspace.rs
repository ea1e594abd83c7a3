//! The memory that tiles pass through, and the commands that were last recorded for it.
//!
//! Buffers only grow, so a picture of a new size costs a new recording and nothing more.

use std::ops::Range;

use super::kernel::Binding;
use super::plan::{Plan, Task};
use super::recording::{Recording, Spare};
use super::vk::{Buffer, Commands, Memory};
use super::{Gpu, ResidentImage, Store, Weights};
use crate::{Control, Result};

/// A result comes down in parts of about this size.
const DOWNLOAD_BYTES: usize = 6 << 20;
/// Enough for the planes of a video, or for the images that the window's two sides take turns with.
const KEPT_RECORDINGS: usize = 8;

/// Times on the device's clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Timing {
    /// From the model's input to its shuffled output.
    pub network_ms: f64,
    /// From pixels to pixels, both in device memory.
    pub gpu_ms: f64,
}

impl std::ops::AddAssign for Timing {
    fn add_assign(&mut self, other: Self) {
        self.network_ms += other.network_ms;
        self.gpu_ms += other.gpu_ms;
    }
}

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

/// What a plan binds besides the workspace's own buffers. All must outlive its runs.
pub(crate) struct Sources<'a> {
    pub weights: &'a Weights,
    /// Takes the place of the output.
    pub target: Option<&'a ResidentImage>,
    pub store: &'a mut Store,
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

fn made(buffer: &Option<Buffer>) -> &Buffer {
    buffer.as_ref().expect("it was made for the plan")
}

fn current(recordings: &mut [(Option<Key>, Recording)]) -> &mut Recording {
    &mut recordings.last_mut().expect("a task was selected").1
}

impl Workspace {
    /// Makes `task` the one that runs.
    pub(super) fn select(
        &mut self,
        gpu: &Gpu,
        task: Task,
        sources: Sources,
        plan: impl FnOnce(&Store) -> Plan,
    ) -> Result<()> {
        let key = (sources.weights.id, sources.target.map(|target| target.id), task);
        if let Some(index) = self.recordings.iter().position(|entry| entry.0 == Some(key)) {
            self.recordings[index..].rotate_left(1);
            return Ok(());
        }
        let is_full = self.recordings.len() >= KEPT_RECORDINGS;
        let old = self
            .recordings
            .pop_if(|entry| entry.0.is_none())
            .or_else(|| is_full.then(|| self.recordings.remove(0)));
        old.into_iter().for_each(|entry| self.spare.take_back(entry.1));
        let (key, plan) = (sources.store.columns.is_empty().then_some(key), plan(sources.store));
        self.record(
            gpu,
            &plan,
            sources,
            &[0, plan.network.start, plan.network.end, plan.dispatches.len()],
            key,
        )
    }

    /// One that runs `plan` and times each dispatch. `weights` must outlive its runs.
    pub fn for_measuring(gpu: &Gpu, plan: &Plan, weights: &Weights) -> Result<Self> {
        let (mut workspace, sources) =
            (Self::default(), Sources { weights, target: None, store: &mut Store::default() });
        workspace.record(gpu, plan, sources, &Vec::from_iter(0..=plan.dispatches.len()), None)?;
        Ok(workspace)
    }

    fn record(
        &mut self,
        gpu: &Gpu,
        plan: &Plan,
        sources: Sources,
        marks: &[usize],
        key: Option<Key>,
    ) -> Result<()> {
        self.buffers.resize_with(self.buffers.len().max(plan.buffer_bytes.len()), || None);
        let mut has_grown = grow(&mut self.upload, gpu, plan.buffer_bytes[Plan::INPUT], Memory::Upload)?;
        for (buffer, &bytes) in self.buffers.iter_mut().zip(&plan.buffer_bytes) {
            has_grown |= grow(buffer, gpu, bytes, Memory::Device)?;
        }
        if has_grown {
            self.recordings.drain(..).for_each(|entry| self.spare.take_back(entry.1));
        }
        let Sources { weights, target, store } = sources;
        store.provide(gpu, &plan.strips)?;
        let resolve = |dispatch: usize, binding: Binding| match (binding, target) {
            (Binding::Buffer(Plan::OUTPUT), Some(target)) => &target.buffer,
            (Binding::Buffer(index), _) => made(&self.buffers[index]),
            (Binding::Packed(index), _) => {
                &weights.buffers[&plan.nodes[dispatch - plan.network.start].start][index]
            }
            (Binding::Strip(strip), _) => &store.strips[&strip],
        };
        let dispatches = plan.dispatches.iter().enumerate();
        let bindings: Vec<Vec<_>> = dispatches
            .map(|(index, dispatch)| {
                dispatch.bindings.iter().map(|&binding| resolve(index, binding)).collect()
            })
            .collect();
        let ends = [made(&self.upload), made(&self.buffers[Plan::INPUT])];
        self.recordings.push((key, Recording::new(gpu, plan, &bindings, ends, marks, &mut self.spare)?));
        Ok(())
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
        let (total, part_bytes) =
            (current(&mut self.recordings).output_bytes, DOWNLOAD_BYTES.next_multiple_of(pitch));
        if grow(&mut self.download, gpu, total as u64, Memory::Host)? {
            self.recordings.iter_mut().for_each(|(_, recording)| recording.downloads.clear());
        }
        let span = |part: usize| part * part_bytes..total.min((part + 1) * part_bytes);
        let (output, download) = (made(&self.buffers[Plan::OUTPUT]), made(&self.download));
        let (last, downloads) = current(&mut self.recordings).run_up_to_last(control)?;
        for Range { start, end } in (downloads.len()..total.div_ceil(part_bytes)).map(span) {
            downloads.push_mut(self.spare.commands(gpu)?).record(|commands| {
                commands.copy_spans(
                    output,
                    download,
                    [[start, start, end - start].map(|bytes| bytes as u64)],
                );
                commands.barrier();
            })?;
        }
        Commands::run_in_turn(Some(last), downloads, |part| {
            accept((span(part).start / pitch) as u32, &download.mapped()[span(part)])
        })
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

    /// Of the last run of a task, if the device has a clock.
    pub(super) fn timing(&mut self) -> Result<Option<Timing>> {
        let times = current(&mut self.recordings).timestamps.read()?;
        Ok(times.map(|times| Timing { network_ms: times[2] - times[1], gpu_ms: times[3] }))
    }
}
