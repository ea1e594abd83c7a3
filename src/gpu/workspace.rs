//! The memory that tiles pass through, and the commands that were last recorded for it.
//!
//! Buffers only grow, so a picture of a new size costs a new recording and nothing more.

use std::ops::Range;

use super::kernel::Binding;
use super::plan::{Plan, Task};
use super::vk::{Buffer, Commands, Descriptors, Memory, Timestamps};
use super::{Gpu, ResidentImage, Weights};
use crate::Result;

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
    /// The most recently used comes last.
    recordings: Vec<(Key, Recording)>,
    /// The plan's.
    buffers: Vec<Option<Buffer>>,
    upload: Option<Buffer>,
    /// Made on first use, since a result that is only drawn never leaves the device.
    download: Option<Buffer>,
}

/// The ids of the weights and of any image that is written directly, and the task.
type Key = (u64, Option<u64>, Option<Task>);

/// A plan's commands.
struct Recording {
    compute: Commands,
    /// Each brings down a part of the result.
    downloads: Vec<Commands>,
    timestamps: Timestamps,
    _descriptors: Descriptors,
    output_bytes: usize,
}

/// Returns whether it made a new buffer. One that has had to grow may well have to again, so it gets some room.
fn grow(buffer: &mut Option<Buffer>, gpu: &Gpu, bytes: u64, memory: Memory) -> Result<bool> {
    if buffer.as_ref().is_some_and(|buffer| buffer.bytes >= bytes) {
        return Ok(false);
    }
    let roomy = buffer.take().map_or(0, |old| (old.bytes / 2 * 3).min(gpu.caps().max_buffer_bytes & !15));
    *buffer = Some(Buffer::new(&gpu.device, bytes.max(roomy), memory)?);
    Ok(true)
}

fn made(buffer: &Option<Buffer>) -> &Buffer {
    buffer.as_ref().expect("it was made for the plan")
}

impl Workspace {
    /// Makes `task` the one that runs, writing to `target` if there is one. `weights` and `target`
    /// must outlive its runs.
    pub(super) fn select(
        &mut self,
        gpu: &Gpu,
        weights: &Weights,
        task: Task,
        target: Option<&ResidentImage>,
        plan: impl FnOnce() -> Plan,
    ) -> Result<()> {
        let key = (weights.id, target.map(|target| target.id), Some(task));
        let recording = match self.recordings.iter().position(|entry| entry.0 == key) {
            Some(index) => self.recordings.remove(index).1,
            None => {
                let plan = plan();
                self.record(
                    gpu,
                    &plan,
                    weights,
                    target,
                    &[0, plan.network.start, plan.network.end, plan.dispatches.len()],
                )?
            }
        };
        self.recordings.drain(..self.recordings.len().saturating_sub(KEPT_RECORDINGS - 1));
        self.recordings.push((key, recording));
        Ok(())
    }

    /// One that runs `plan` and times each dispatch. `weights` must outlive its runs.
    pub fn for_measuring(gpu: &Gpu, plan: &Plan, weights: &Weights) -> Result<Self> {
        let mut workspace = Self::default();
        let recording =
            workspace.record(gpu, plan, weights, None, &Vec::from_iter(0..=plan.dispatches.len()))?;
        workspace.recordings.push(((weights.id, None, None), recording));
        Ok(workspace)
    }

    /// The clock is read before each dispatch in `marks`.
    fn record(
        &mut self,
        gpu: &Gpu,
        plan: &Plan,
        weights: &Weights,
        target: Option<&ResidentImage>,
        marks: &[usize],
    ) -> Result<Recording> {
        self.buffers.resize_with(self.buffers.len().max(plan.buffer_bytes.len()), || None);
        let input_bytes = plan.buffer_bytes[Plan::INPUT];
        let mut has_grown = grow(&mut self.upload, gpu, input_bytes, Memory::Upload)?;
        for (buffer, &bytes) in self.buffers.iter_mut().zip(&plan.buffer_bytes) {
            has_grown |= grow(buffer, gpu, bytes, Memory::Device)?;
        }
        if has_grown {
            self.recordings.clear();
        }
        let resolve = |dispatch: usize, binding: Binding| match (binding, target) {
            (Binding::Buffer(Plan::OUTPUT), Some(target)) => &target.buffer,
            (Binding::Buffer(index), _) => made(&self.buffers[index]),
            (Binding::Packed(index), _) => {
                &weights.buffers[&plan.nodes[dispatch - plan.network.start].start][index]
            }
        };
        let dispatches = || plan.dispatches.iter().enumerate();
        let bindings: Vec<Vec<_>> = dispatches()
            .map(|(index, dispatch)| {
                dispatch.bindings.iter().map(|&binding| resolve(index, binding)).collect()
            })
            .collect();
        let pipelines = gpu.pipelines.get(plan.dispatches.iter().map(|dispatch| &dispatch.program))?;
        let descriptors = Descriptors::new(&gpu.pipelines, &bindings)?;
        let (mut compute, timestamps) =
            (Commands::new(&gpu.device)?, Timestamps::new(&gpu.device, marks.len())?);
        compute.record(|commands| {
            let mut marks = marks.iter().enumerate().peekable();
            let mut mark = |due: usize| {
                while let Some((index, _)) = marks.next_if(|mark| *mark.1 == due) {
                    commands.timestamp(&timestamps, index);
                }
            };
            commands.barrier();
            commands.copy_spans(
                made(&self.upload),
                made(&self.buffers[Plan::INPUT]),
                [[0, 0, input_bytes.next_multiple_of(16)]],
            );
            commands.barrier();
            mark(0);
            for ((index, dispatch), pipeline) in dispatches().zip(pipelines) {
                commands.dispatch(pipeline, &descriptors, index, &dispatch.push, dispatch.groups);
                commands.compute_barrier();
                mark(index + 1);
            }
            commands.barrier();
        })?;
        let output_bytes = plan.buffer_bytes[Plan::OUTPUT] as usize;
        Ok(Recording { compute, downloads: Vec::new(), timestamps, _descriptors: descriptors, output_bytes })
    }

    fn current(&mut self) -> &mut Recording {
        &mut self.recordings.last_mut().expect("a task was selected").1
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
        mut accept: impl FnMut(u32, &[u8]),
    ) -> Result<()> {
        let (total, part_bytes) = (self.current().output_bytes, DOWNLOAD_BYTES.next_multiple_of(pitch));
        if grow(&mut self.download, gpu, total as u64, Memory::Host)? {
            self.recordings.iter_mut().for_each(|(_, recording)| recording.downloads.clear());
        }
        let span = |part: usize| part * part_bytes..total.min((part + 1) * part_bytes);
        let (output, download) = (made(&self.buffers[Plan::OUTPUT]), made(&self.download));
        let (_, Recording { compute, downloads, .. }) =
            self.recordings.last_mut().expect("a task was selected");
        for Range { start, end } in (downloads.len()..total.div_ceil(part_bytes)).map(span) {
            downloads.push_mut(Commands::new(&gpu.device)?).record(|commands| {
                commands.copy_spans(
                    output,
                    download,
                    [[start, start, end - start].map(|bytes| bytes as u64)],
                );
                commands.barrier();
            })?;
        }
        Commands::run_in_turn(Some(compute), downloads, |part| {
            accept((span(part).start / pitch) as u32, &download.mapped()[span(part)])
        })
    }

    /// Runs the plan and leaves its output on the device.
    pub fn run(&mut self) -> Result<()> {
        self.current().compute.run(None)
    }

    /// Runs the plan, and copies `spans` of its output to `target`.
    pub(super) fn run_and_copy(
        &mut self,
        gpu: &Gpu,
        target: &Buffer,
        spans: impl Iterator<Item = [u64; 3]>,
    ) -> Result<()> {
        let mut copy = Commands::new(&gpu.device)?;
        copy.record(|commands| commands.copy_spans(made(&self.buffers[Plan::OUTPUT]), target, spans))?;
        copy.run(Some(&mut self.current().compute))
    }

    /// How long each dispatch of the last run took, in a workspace for measuring.
    pub fn dispatch_ms(&mut self) -> Result<Option<Vec<f64>>> {
        let times = self.current().timestamps.read()?;
        Ok(times.map(|times| times.windows(2).map(|pair| pair[1] - pair[0]).collect()))
    }

    /// Of the last run of a task, if the device has a clock.
    pub(super) fn timing(&mut self) -> Result<Option<Timing>> {
        Ok(self
            .current()
            .timestamps
            .read()?
            .map(|times| Timing { network_ms: times[2] - times[1], gpu_ms: times[3] }))
    }
}
