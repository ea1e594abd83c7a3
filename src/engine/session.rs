//! A plan made real: its buffers allocated, its weights uploaded and its commands recorded.

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::kernel::Binding;
use crate::plan::Plan;
use crate::vk::{Buffer, Commands, Descriptors, Device, Memory, Pipeline, Pipelines, Timestamps};

/// A result comes down in parts of about this size.
const DOWNLOAD_BYTES: usize = 6 << 20;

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

pub(crate) struct Session {
    device: Arc<Device>,
    compute: Commands,
    /// Made on first use, since a result that is only drawn never leaves the device.
    download: Option<(Vec<Commands>, Buffer)>,
    timestamps: Timestamps,
    _descriptors: Descriptors,
    upload: Buffer,
    /// The plan's, then the constants.
    buffers: Vec<Buffer>,
    output_bytes: u64,
    network: Range<usize>,
    pipelines: Vec<(&'static str, Pipeline)>,
}

impl Session {
    /// `pipelines` must outlive the session.
    pub(super) fn new(device: &Arc<Device>, pipelines: &mut Pipelines, plan: &Plan) -> Result<Self> {
        let buffers = allocate(device, plan)?;
        let mut constants = buffers[plan.buffer_bytes.len()..].iter();
        let mut resolve = |binding: &Binding| match binding {
            Binding::Buffer(index) => &buffers[*index],
            Binding::Constant(_) => constants.next().expect("each constant has a buffer"),
        };
        let bindings: Vec<Vec<_>> =
            plan.dispatches.iter().map(|step| step.bindings.iter().map(&mut resolve).collect()).collect();
        let descriptors = Descriptors::new(pipelines, &bindings)?;
        let mut built = Vec::new();
        for step in &plan.dispatches {
            built.push((
                step.shader.name,
                pipelines.get(step.shader.name, step.shader.spirv, &step.constants, step.subgroup)?,
            ));
        }
        pipelines.save();

        let upload = Buffer::new(device, plan.buffer_bytes[Plan::INPUT], Memory::Host)?;
        let marks = [0, plan.network.start, plan.network.end, plan.dispatches.len()];
        let timestamps = Timestamps::new(device, marks.len())?;
        let mut compute = Commands::new(device)?;
        compute.record(|commands| {
            let mark = |step| {
                (0..marks.len())
                    .filter(|&mark| marks[mark] == step)
                    .for_each(|mark| commands.timestamp(&timestamps, mark))
            };
            commands.barrier();
            commands.copy(&upload, 0, &buffers[Plan::INPUT]);
            commands.barrier();
            mark(0);
            for (index, step) in plan.dispatches.iter().enumerate() {
                commands.dispatch(built[index].1, &descriptors, index, &step.push, step.groups);
                commands.compute_barrier();
                mark(index + 1);
            }
            commands.barrier();
        })?;
        Ok(Self {
            device: device.clone(),
            compute,
            download: None,
            timestamps,
            _descriptors: descriptors,
            upload,
            buffers,
            output_bytes: plan.buffer_bytes[Plan::OUTPUT],
            network: plan.network.clone(),
            pipelines: built,
        })
    }

    /// Where the next run takes its window from.
    pub fn input(&mut self) -> &mut [u8] {
        self.upload.mapped_mut()
    }

    /// Runs the plan and brings its output, rows of `pitch` bytes, to the host. `accept` gets each
    /// run of rows, with the number of its first, while the next is still on the bus.
    pub fn run(&mut self, pitch: usize, mut accept: impl FnMut(usize, &[u8])) -> Result<()> {
        let (total, part_bytes) = (self.output_bytes as usize, DOWNLOAD_BYTES.next_multiple_of(pitch));
        let span = |part: usize| part * part_bytes..total.min((part + 1) * part_bytes);
        let (parts, buffer) = match &mut self.download {
            Some(download) => download,
            empty => {
                let buffer = Buffer::new(&self.device, self.output_bytes, Memory::Host)?;
                let record = |Range { start, end }: Range<usize>| {
                    let mut commands = Commands::new(&self.device)?;
                    commands.record(|commands| {
                        commands.copy_spans(
                            &self.buffers[Plan::OUTPUT],
                            &buffer,
                            [[start, start, end - start].map(|n| n as u64)],
                        );
                        commands.barrier();
                    })?;
                    Ok(commands)
                };
                empty.insert((
                    (0..total.div_ceil(part_bytes)).map(span).map(record).collect::<Result<_>>()?,
                    buffer,
                ))
            }
        };
        Commands::run_in_turn(Some(&mut self.compute), parts, |part| {
            accept(span(part).start / pitch, &buffer.mapped()[span(part)])
        })
    }

    /// Runs the plan and leaves its output on the device.
    pub fn run_in_place(&mut self) -> Result<()> {
        self.compute.run(None)
    }

    /// Runs the plan and then `commands`, which may read [`Self::output`].
    pub fn run_then(&mut self, commands: &mut Commands) -> Result<()> {
        commands.run(Some(&mut self.compute))
    }

    pub fn output(&self) -> &Buffer {
        &self.buffers[Plan::OUTPUT]
    }

    /// Of the last run, if the device has a clock.
    pub fn timing(&self) -> Result<Option<Timing>> {
        Ok(self.timestamps.read()?.map(|times| Timing { network_ms: times[2] - times[1], gpu_ms: times[3] }))
    }

    /// The network's pipelines, each with its shader's name.
    pub(super) fn network_pipelines(&self) -> &[(&'static str, Pipeline)] {
        &self.pipelines[self.network.clone()]
    }
}

/// The plan's buffers, followed by one for each constant, filled in.
fn allocate(device: &Arc<Device>, plan: &Plan) -> Result<Vec<Buffer>> {
    let on_device = |bytes: u64| Buffer::new(device, bytes, Memory::Device);
    let mut buffers = plan.buffer_bytes.iter().map(|&bytes| on_device(bytes)).collect::<Result<Vec<_>>>()?;
    let (mut staged, mut offsets) = (Vec::new(), Vec::new());
    for binding in plan.dispatches.iter().flat_map(|step| &step.bindings) {
        if let Binding::Constant(bytes) = binding {
            buffers.push(on_device(bytes.len() as u64)?);
            offsets.push(staged.len() as u64);
            staged.extend_from_slice(bytes);
            staged.resize(staged.len().next_multiple_of(16), 0);
        }
    }
    let mut staging = Buffer::new(device, staged.len() as u64, Memory::Host)?;
    staging.mapped_mut()[..staged.len()].copy_from_slice(&staged);
    let mut upload = Commands::new(device)?;
    upload.record(|commands| {
        // Memory that another session has just given up may be handed out again.
        commands.barrier();
        let constants = &buffers[plan.buffer_bytes.len()..];
        offsets.iter().zip(constants).for_each(|(&offset, buffer)| commands.copy(&staging, offset, buffer));
    })?;
    upload.run(None)?;
    Ok(buffers)
}
