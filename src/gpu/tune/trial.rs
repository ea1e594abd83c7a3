//! Runs one schedule on a photograph, and times each of its dispatches.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::pacer::Pacer;
use crate::gpu::kernel::colour::pitch_of;
use crate::gpu::plan::schedule::{Candidates, Schedule, TYPICAL_TILE};
use crate::gpu::plan::{self, Plan, Task};
use crate::gpu::{Network, Pace, Workspace};
use crate::host::median;
use crate::image::samples::sample_picture;
use crate::image::tile::{Patch, largest_tile};
use crate::model::graph::Graph;
use crate::model::tile::{Footprint, Tile};
use crate::{Control, DeviceKind, Error, Frame, PixelFormat, Rect, Result, Size};

const WARM_UP: Duration = Duration::from_millis(150);

/// Times are for the whole picture, as if all of it ran at one tile's pace.
pub(crate) struct Trial {
    pub network_ms: f64,
    /// The nodes that each dispatch ran, and its milliseconds.
    pub dispatches: Vec<(Range<usize>, f64)>,
    pub pixels: Vec<u8>,
}

/// Something that tries schedules. The tests have one with no device.
pub(crate) trait Runner {
    fn graph(&self) -> &Graph;
    fn candidates(&self) -> &Candidates;
    /// Compiles many schedules at once, which is quicker than one by one.
    fn prepare(&mut self, schedules: &[Schedule]) -> Result<()>;
    /// Repeats `schedule` for about `time`.
    fn run(&mut self, schedule: &Schedule, time: Duration) -> Result<Trial>;
}

pub(crate) struct Trials<'a> {
    /// Runs the first schedule that was tried.
    pacer: Option<Pacer>,
    /// This supplies the device, the model and the setup. Its own schedule is not used.
    network: &'a Network,
    task: Task,
    candidates: Candidates,
    picture: Frame,
    tiles: f64,
}

impl<'a> Trials<'a> {
    pub fn new(network: &'a Network, size: Size) -> Result<Self> {
        let (model, caps) = (&network.model, network.gpu.caps());
        network.measure_speed(Pace::Batch)?;
        let [most_work, _] = network.most_work(Pace::Batch);
        let task = |tile| Task {
            most_work,
            ..Task::new(network.setup, Tile::whole(&model.graph, tile), PixelFormat::RGB8)
        };
        let tile = largest_tile(size, |tile| {
            plan::fits(&model.graph, task(tile), caps, network.gpu.device.memory_bytes())
        })
        .ok_or_else(|| Error::Device(message!("{} is too large for this device", model.name())))?;
        let candidates = Candidates::new(&model.graph, network.setup, TYPICAL_TILE, caps)
            .map_err(|why| Error::Device(message!("{why}")))?;
        let tiles = Rect::whole(size).tiles(tile).count() as f64;
        Ok(Self { pacer: None, network, task: task(tile), candidates, picture: sample_picture(tile), tiles })
    }

    /// What the cost model expects of each step at this size.
    pub fn predictions(&self) -> Candidates {
        let (graph, caps) = (&self.network.model.graph, self.network.gpu.caps());
        let candidates = Candidates::new(graph, self.task.setup, self.picture.size(), caps);
        let mut candidates = candidates.expect("what runs at one size runs at all");
        candidates.steps.iter_mut().for_each(|option| option.1 *= self.tiles);
        candidates
    }

    fn plan(&self, schedule: &Schedule) -> Plan {
        Plan::new(&self.network.model.graph, self.task, schedule, &[], self.network.gpu.caps())
    }
}

impl Runner for Trials<'_> {
    fn graph(&self) -> &Graph {
        &self.network.model.graph
    }

    fn candidates(&self) -> &Candidates {
        &self.candidates
    }

    fn prepare(&mut self, schedules: &[Schedule]) -> Result<()> {
        let plans: Vec<Plan> = schedules.iter().map(|schedule| self.plan(schedule)).collect();
        let dispatches = plans.iter().flat_map(|plan| &plan.dispatches);
        self.network.gpu.pipelines.get(dispatches.map(|dispatch| &dispatch.program)).map(drop)
    }

    fn run(&mut self, schedule: &Schedule, time: Duration) -> Result<Trial> {
        let (plan, tile, control) = (self.plan(schedule), self.picture.size(), Control::default());
        let network =
            Network::new(&self.network.gpu, &self.network.model, self.task.setup, schedule.clone())?;
        let mut workspace = Workspace::for_measuring(&network.gpu, &plan, &network.weights)?;
        let graph = &network.model.graph;
        let area = Footprint::new(graph, self.task.tile).read[0];
        let patch = Patch { picture: self.picture.plane(), area, border: graph.border };
        patch.copy_to(workspace.input(), pitch_of(area.size(), PixelFormat::RGB8));
        let size = tile.scaled(graph.scale());
        let mut result = Frame::try_blank(size, PixelFormat::RGB8)?;
        let all = Rect::whole(size);
        workspace.run_and_download(&network.gpu, size.width, result.plane_mut(), all, &control)?;

        let needs_pacer = self.pacer.is_none() && self.network.gpu.caps().kind != DeviceKind::Software;
        let turn = self.pacer.as_ref().map(Pacer::pause);
        let warm_up = Instant::now();
        while needs_pacer && warm_up.elapsed() < WARM_UP {
            workspace.run(&control)?;
        }
        let (start, mut runs) = (Instant::now(), Vec::new());
        while runs.is_empty() || start.elapsed() < time {
            workspace.run(&control)?;
            let times = workspace
                .dispatch_ms()?
                .ok_or(Error::Device("the device has no timestamps to measure with".into()))?;
            runs.push(times[plan.network.clone()].to_vec());
        }
        drop(turn);
        if needs_pacer {
            self.pacer = Some(Pacer::start(move || {
                let _in_use = &network;
                workspace.run(&control)
            }));
        }
        let time_of = |index: usize| self.tiles * median(runs.iter().map(|run| run[index]));
        let timed =
            Vec::from_iter(plan.nodes.into_iter().enumerate().map(|(index, nodes)| (nodes, time_of(index))));
        let together = |same: &[(Range<usize>, f64)]| {
            (same[0].0.clone(), same.iter().map(|dispatch| dispatch.1).sum::<f64>())
        };
        let dispatches = Vec::from_iter(timed.chunk_by(|a, b| a.0 == b.0).map(together));
        let network_ms = dispatches.iter().map(|dispatch| dispatch.1).sum();
        Ok(Trial { network_ms, dispatches, pixels: result.into_data() })
    }
}
