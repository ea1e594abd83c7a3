//! A plan made real: its buffers allocated, its weights uploaded and its commands recorded.

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::gpu::kernel::colour::COMPOSED_BINDING;
use crate::gpu::kernel::{Binding, Dispatch, Shader};
use crate::gpu::plan::Plan;
use crate::gpu::vk::{
    Buffer, Commands, Descriptors, LogicalDevice, Memory, Pipeline, Pipelines, Program, Timestamps,
};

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
    device: Arc<LogicalDevice>,
    compute: Commands,
    /// Made on first use, since a result that is only drawn never leaves the device.
    download: Option<(Vec<Commands>, Buffer)>,
    timestamps: Timestamps,
    /// The dispatches before which the clock is read.
    marks: Vec<usize>,
    descriptors: Descriptors,
    upload: Buffer,
    /// The plan's, then the constants.
    buffers: Vec<Buffer>,
    output_bytes: u64,
    network: Range<usize>,
    launches: Vec<Launch>,
}

/// A dispatch, less its buffers.
pub(super) struct Launch {
    pub shader: &'static str,
    pub pipeline: Pipeline,
    push: Vec<u32>,
    groups: [u32; 2],
}

impl Session {
    /// `pipelines` must outlive the session.
    pub(super) fn new(
        device: &Arc<LogicalDevice>,
        pipelines: &mut Pipelines,
        plan: &Plan,
        times_each: bool,
    ) -> Result<Self> {
        let buffers = allocate(device, plan)?;
        let mut constants = buffers[plan.buffer_bytes.len()..].iter();
        let mut resolve = |binding: &Binding| match binding {
            Binding::Buffer(index) => &buffers[*index],
            Binding::Constant(_) | Binding::Uniform(_) => {
                constants.next().expect("each constant has a buffer")
            }
        };
        let bindings: Vec<Vec<_>> =
            plan.dispatches.iter().map(|step| step.bindings.iter().map(&mut resolve).collect()).collect();
        let descriptors = Descriptors::new(pipelines, &bindings)?;
        let launch = |(step, pipeline): (&Dispatch, _)| Launch {
            shader: step.shader.name,
            pipeline,
            push: step.push.clone(),
            groups: step.groups,
        };
        let marks = match plan.dispatches.len() {
            all if times_each => (0..=all).collect(),
            all => vec![0, plan.network.start, plan.network.end, all],
        };
        let mut session = Self {
            device: device.clone(),
            compute: Commands::new(device)?,
            download: None,
            timestamps: Timestamps::new(device, marks.len())?,
            marks,
            descriptors,
            upload: Buffer::new(device, plan.buffer_bytes[Plan::INPUT], Memory::Upload)?,
            buffers,
            output_bytes: plan.buffer_bytes[Plan::OUTPUT],
            network: plan.network.clone(),
            launches: plan.dispatches.iter().zip(pipelines.get(&programs(plan))?).map(launch).collect(),
        };
        session.record()?;
        Ok(session)
    }

    fn record(&mut self) -> Result<()> {
        self.compute.record(|commands| {
            let mark = |step| {
                let due = (0..self.marks.len()).filter(|&mark| self.marks[mark] == step);
                due.for_each(|mark| commands.timestamp(&self.timestamps, mark))
            };
            commands.barrier();
            commands.copy(&self.upload, 0, &self.buffers[Plan::INPUT]);
            commands.barrier();
            mark(0);
            for (index, launch) in self.launches.iter().enumerate() {
                commands.dispatch(launch.pipeline, &self.descriptors, index, &launch.push, launch.groups);
                commands.compute_barrier();
                mark(index + 1);
            }
            commands.barrier();
        })
    }

    /// Where the next run takes its patch from.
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

    /// Runs the plan with `target` in place of [`Self::output`], which saves copying that.
    pub fn run_into(&mut self, target: &Buffer) -> Result<()> {
        let last = self.launches.len() - 1;
        self.descriptors.bind(last, COMPOSED_BINDING, target);
        let outcome = self.record().and_then(|()| self.run_in_place());
        self.descriptors.bind(last, COMPOSED_BINDING, &self.buffers[Plan::OUTPUT]);
        self.record().and(outcome)
    }

    /// Runs the plan and then `commands`, which may read [`Self::output`].
    pub fn run_then(&mut self, commands: &mut Commands) -> Result<()> {
        commands.run(Some(&mut self.compute))
    }

    pub fn output(&self) -> &Buffer {
        &self.buffers[Plan::OUTPUT]
    }

    /// How long each dispatch of the last run took, for a session that times each.
    pub fn dispatch_ms(&self) -> Result<Option<Vec<f64>>> {
        Ok(self.timestamps.read()?.map(|times| times.windows(2).map(|pair| pair[1] - pair[0]).collect()))
    }

    /// Of the last run, for any other session, if the device has a clock.
    pub fn timing(&self) -> Result<Option<Timing>> {
        Ok(self.timestamps.read()?.map(|times| Timing { network_ms: times[2] - times[1], gpu_ms: times[3] }))
    }

    pub(super) fn network_launches(&self) -> &[Launch] {
        &self.launches[self.network.clone()]
    }
}

pub(super) fn programs(plan: &Plan) -> Vec<Program> {
    let program = |&Dispatch { shader: Shader { name, spirv }, ref constants, subgroup, .. }| Program {
        name,
        spirv,
        constants: constants.clone(),
        subgroup,
    };
    plan.dispatches.iter().map(program).collect()
}

/// The plan's buffers, followed by one for each constant, filled in.
fn allocate(device: &Arc<LogicalDevice>, plan: &Plan) -> Result<Vec<Buffer>> {
    let on_device = |bytes: u64| Buffer::new(device, bytes, Memory::Device);
    let mut buffers = plan.buffer_bytes.iter().map(|&bytes| on_device(bytes)).collect::<Result<Vec<_>>>()?;
    let (mut staged, mut offsets) = (Vec::new(), Vec::new());
    for binding in plan.dispatches.iter().flat_map(|step| &step.bindings) {
        if let Binding::Constant(bytes) | Binding::Uniform(bytes) = binding {
            let memory = if let Binding::Uniform(_) = binding { Memory::Uniform } else { Memory::Device };
            buffers.push(Buffer::new(device, bytes.len() as u64, memory)?);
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
