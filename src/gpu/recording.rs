//! A plan's commands, ready to be submitted again and again.

use super::Gpu;
use super::plan::Plan;
use super::vk::{Buffer, Commands, Descriptors, Timestamps};
use crate::Result;

/// Times on the device's clock.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Timing {
    /// The time from the model's input to its shuffled output.
    pub network_ms: f64,
    /// The time from pixels to pixels, both in device memory.
    pub gpu_ms: f64,
}

impl Timing {
    /// `total` stays `None` on a device with no clock.
    pub fn add_to(total: &mut Option<Self>, part: Option<Self>) {
        if let Some(part) = part {
            let total = total.get_or_insert_default();
            total.network_ms += part.network_ms;
            total.gpu_ms += part.gpu_ms;
        }
    }
}

pub(super) struct Recording {
    /// The commands of each of the plan's submissions.
    pub parts: Vec<Commands>,
    pub timestamps: Timestamps,
    descriptors: Descriptors,
    /// The multiply-adds of each submission.
    pub work: Vec<u64>,
}

/// What a recording that is no longer needed leaves for the next, because drivers make these slowly.
#[derive(Default)]
pub(super) struct Spare {
    commands: Vec<Commands>,
    timestamps: Vec<Timestamps>,
    descriptors: Vec<Descriptors>,
}

impl Spare {
    pub fn commands(&mut self, gpu: &Gpu) -> Result<Commands> {
        self.commands.pop().map_or_else(|| Commands::new(&gpu.device), Ok)
    }

    /// Takes out what one recording needs, as far as it has that.
    pub fn split_off(&mut self) -> Self {
        let Self { commands, timestamps, descriptors } = self;
        Self {
            commands: Vec::from_iter(commands.pop()),
            timestamps: Vec::from_iter(timestamps.pop()),
            descriptors: Vec::from_iter(descriptors.pop()),
        }
    }

    pub fn take_back(&mut self, recording: Recording) {
        self.commands.extend(recording.parts);
        self.timestamps.push(recording.timestamps);
        self.descriptors.push(recording.descriptors);
    }
}

impl Recording {
    /// It starts by copying `upload` to `input`. The clock is read before each dispatch in `marks`,
    /// which must be as many as in any recording that `spare` has from.
    pub fn new(
        gpu: &Gpu,
        plan: &Plan,
        bindings: &[Vec<&Buffer>],
        [upload, input]: [&Buffer; 2],
        marks: &[usize],
        spare: &mut Spare,
    ) -> Result<Self> {
        let pipelines = gpu.pipelines.get(plan.dispatches.iter().map(|dispatch| &dispatch.program))?;
        let descriptors = Descriptors::new(&gpu.pipelines, bindings, spare.descriptors.pop())?;
        let timestamps =
            spare.timestamps.pop().map_or_else(|| Timestamps::new(&gpu.device, marks.len()), Ok)?;
        let (mut marks, mut parts) = (marks.iter().enumerate().peekable(), Vec::new());
        for &[start, end] in [&[0], &plan.breaks[..], &[plan.dispatches.len()]].concat().array_windows() {
            parts.push_mut(spare.commands(gpu)?).record(|commands| {
                let mut mark = |due: usize| {
                    while let Some((index, _)) = marks.next_if(|mark| *mark.1 == due) {
                        commands.timestamp(&timestamps, index);
                    }
                };
                if start == 0 && plan.uploads {
                    // Whatever used `input` last ended with a barrier, or was waited for.
                    let bytes = plan.buffer_bytes[Plan::INPUT].max(1).next_multiple_of(16);
                    commands.copy_spans(upload, input, [[0, 0, bytes]]);
                    commands.barrier();
                }
                mark(0);
                for (index, dispatch) in plan.dispatches.iter().enumerate().take(end).skip(start) {
                    commands.dispatch(pipelines[index], &descriptors, index, &dispatch.push, dispatch.groups);
                    if index + 1 < plan.dispatches.len() && plan.unawaited.binary_search(&index).is_err() {
                        commands.compute_barrier();
                    }
                    mark(index + 1);
                }
                if end == plan.dispatches.len() {
                    commands.barrier();
                }
            })?;
        }
        Ok(Self { parts, timestamps, descriptors, work: plan.work.clone() })
    }

    /// Returns the times of its last run, if the device has a clock. Its marks must be the network's ends and
    /// its own.
    pub fn timing(&self) -> Result<Option<Timing>> {
        Ok(self.timestamps.read()?.map(|times| Timing { network_ms: times[2] - times[1], gpu_ms: times[3] }))
    }
}
