//! A model compiled for one GPU: its schedule and its packed weights, for tiles of any size.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::kernel::Setup;
use super::pace::{Pace, Speed};
use super::plan::schedule::Schedule;
use super::plan::{self, Plan, Task};
use super::vk::{Named, fault};
use super::{Execution, Gpu, Source, Weights};
use crate::image::tile::largest_tile;
use crate::model::tile::Tile;
use crate::{Control, Error, Frame, Model, PixelFormat, Result, Size};

/// The tile that is allowed however slow the device is.
const FIRST_TILE_PIXELS: usize = 1024;
/// What a pixel counts as in a graph with no convolutions.
const FEWEST_MULTIPLY_ADDS: u64 = 256;

pub(crate) struct Network {
    pub gpu: Arc<Gpu>,
    pub model: Model,
    pub setup: Setup,
    pub schedule: Schedule,
    pub weights: Weights,
    /// Why it is not the variant that was tried first, if the user should know.
    pub notices: Vec<String>,
    speed: Speed,
    is_measured: AtomicBool,
}

impl Network {
    /// `schedule` must be made of this setup's candidates on this device.
    pub fn new(gpu: &Arc<Gpu>, model: &Model, setup: Setup, schedule: Schedule) -> Result<Self> {
        let weights = Weights::upload(&gpu.device, &plan::pack(&model.graph, setup, &schedule, gpu.caps()))?;
        let (notices, speed, is_measured) = Default::default();
        Ok(Self {
            gpu: gpu.clone(),
            model: model.clone(),
            setup,
            schedule,
            weights,
            notices,
            speed,
            is_measured,
        })
    }

    /// Learns the device's speed from ever larger patches, so that the first real tile can be a large one.
    pub fn measure_speed(&self, pace: Pace) -> Result<()> {
        const ENOUGH_MS: f64 = 30.0;
        if pace.ms()[0].is_infinite() || self.is_measured.load(Ordering::Relaxed) {
            return Ok(());
        }
        // The first comes twice, since some drivers finish compiling a pipeline as it first runs.
        for side in [2, 2, 8, 32, 128] {
            let patch = Frame::blank(Size::new(side, side), PixelFormat::RGB8);
            if side > 2 && !self.fits(Tile::whole(&self.model.graph, patch.size()), [patch.format(); 2], pace)
            {
                break;
            }
            match self.time(&patch, pace) {
                Err(Error::DeviceMemory(_)) => break,
                Ok(ms) if side > 2 && ms > ENOUGH_MS => break,
                outcome => outcome?,
            };
        }
        self.is_measured.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// The milliseconds that `patch` takes as one tile.
    pub(super) fn time(&self, patch: &Frame, pace: Pace) -> Result<f64> {
        let pictures = vec![Source::Host(patch.plane()); self.model.graph.inputs as usize];
        Execution::new(self, &pictures, Vec::new(), pace, &Control::default()).time()
    }

    /// Returns the multiply-adds that a submission may hold, and those that a tile may.
    pub(super) fn most_work(&self, pace: Pace) -> [u64; 2] {
        pace.ms().map(|ms| self.speed.work_within(ms / self.gpu.caution))
    }

    pub(super) fn note_speed(&self, submissions: &[u64], ms: f64) -> Result<()> {
        let ms = fault::on_submissions(submissions).named("vkQueueSubmit")?.unwrap_or(ms);
        self.speed.note(submissions.iter().sum(), ms);
        Ok(())
    }

    pub fn fits(&self, tile: Tile, [input, output]: [PixelFormat; 2], pace: Pace) -> bool {
        let task = Task { output, most_work: self.most_work(pace)[0], ..Task::new(self.setup, tile, input) };
        tile.area.size().area() <= self.gpu.most_tile_pixels()
            && plan::fits(&self.model.graph, task, self.gpu.caps(), self.gpu.device.memory_bytes())
    }

    /// Returns the largest tile of the whole graph that divides `region` evenly, fits the device, and keeps
    /// to `pace`.
    pub fn tile(&self, region: Size, formats: [PixelFormat; 2], pace: Pace) -> Option<Size> {
        let in_time = self.most_work(pace)[1] / self.model.graph.multiply_adds().max(FEWEST_MULTIPLY_ADDS);
        let most = (in_time as usize).max(FIRST_TILE_PIXELS).min(self.gpu.most_tile_pixels());
        // A small tile is mostly halo, and least so when it is square.
        let side = if region.area() > most && most < 1 << 18 { most.isqrt() as u32 } else { u32::MAX };
        largest_tile(region.min(Size::new(side, side)), |tile| {
            tile.area() <= most && self.fits(Tile::whole(&self.model.graph, tile), formats, pace)
        })
    }

    /// What the driver's compiler says of each of the network's dispatches.
    pub fn compiler_report(&self) -> Result<Vec<String>> {
        let plan = Plan::sample(&self.model.graph, self.setup, &self.schedule, self.gpu.caps());
        let programs = || plan.dispatches[plan.network.clone()].iter().map(|dispatch| &dispatch.program);
        let mut lines = Vec::new();
        for (program, pipeline) in programs().zip(self.gpu.pipelines.get(programs())?) {
            let statistics = self.gpu.pipelines.statistics(pipeline).into_iter().filter(|entry| entry.1 > 0);
            let statistics: Vec<_> = statistics.map(|(name, value)| format!("{name} {value}")).collect();
            let line = format!("{}: {}", program.shader.name, statistics.join(", "));
            if !statistics.is_empty() && !lines.contains(&line) {
                lines.push(line);
            }
        }
        Ok(lines)
    }
}
