//! A model compiled for one GPU: its schedule and its packed weights, for tiles of any size.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use rayon::prelude::*;

use super::caps::DeviceKind;
use super::kernel::Setup;
use super::kernel::colour::composed_pitch;
use super::plan::schedule::Schedule;
use super::plan::{self, Plan, Task};
use super::store::Strips;
use super::workspace::Sources;
use super::{Gpu, ResidentImage, Store, Timing, Weights, Workspace};
use crate::host::lock;
use crate::image::tile::largest_tile;
use crate::image::{PixelFormat, Rect, Size};
use crate::model::graph::ValueId;
use crate::model::tile::{Piece, Tile};
use crate::{Control, Model, Result};

/// The tile that is allowed however slow the device is.
const FIRST_TILE_PIXELS: usize = 1024;

/// How long one submission may keep others waiting.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pace {
    /// Short enough to cancel within a second.
    Batch,
    /// The window's own frames share the queue.
    Interactive,
    /// Only the device's limits count, so that a test knows its tiles.
    #[cfg(test)]
    Unlimited,
}

/// One piece's way through the device.
pub(crate) struct Run<'a> {
    pub piece: Piece<'a>,
    /// Empty unless the piece is a part of a stream.
    pub store: &'a mut Store,
    pub control: &'a Control,
}

/// A piece of a stage that is not the last, and what is spent after it.
pub(crate) type Turn<'a> = (Piece<'a>, &'a [(ValueId, i64)]);

pub(crate) struct Network {
    pub gpu: Arc<Gpu>,
    pub model: Model,
    pub setup: Setup,
    pub schedule: Schedule,
    pub weights: Weights,
    /// Of the last tile.
    pixels_a_ms: Mutex<Option<f64>>,
}

impl Network {
    /// `schedule` must be made of this setup's candidates on this device.
    pub fn new(gpu: &Arc<Gpu>, model: &Model, setup: Setup, schedule: Schedule) -> Result<Self> {
        let weights = Weights::upload(&gpu.device, &plan::pack(&model.graph, setup, &schedule, gpu.caps()))?;
        Ok(Self {
            gpu: gpu.clone(),
            model: model.clone(),
            setup,
            schedule,
            weights,
            pixels_a_ms: Mutex::default(),
        })
    }

    pub fn fits(&self, tile: Tile, [input, output]: [PixelFormat; 2]) -> bool {
        let task = Task { output, ..Task::new(self.setup, tile, input) };
        tile.area.size().area() <= lock(&self.gpu.pool).max_tile_pixels
            && plan::fits(&self.model.graph, task, self.gpu.caps(), self.gpu.device.memory_bytes())
    }

    /// For a graph that is padded once: the largest that divides `region` evenly, fits the device, and keeps to `pace`.
    pub fn tile(&self, region: Size, formats: [PixelFormat; 2], pace: Pace) -> Option<Size> {
        let (speed, caps) = (*lock(&self.pixels_a_ms), self.gpu.caps());
        // A power of four, so that the tile, and with it the recording, seldom changes.
        let within = |ms: f64| speed.map(|speed| 4f64.powf((speed * ms).log(4.0).floor()) as usize);
        let in_time = match pace {
            Pace::Batch => within(600.0).or((caps.kind != DeviceKind::Software).then_some(usize::MAX)),
            Pace::Interactive => within(40.0),
            #[cfg(test)]
            Pace::Unlimited => Some(usize::MAX),
        };
        let most = in_time.unwrap_or(0).max(FIRST_TILE_PIXELS).min(lock(&self.gpu.pool).max_tile_pixels);
        // A small tile is mostly halo, and least so when it is square.
        let side = if region.area() > most && most < 1 << 18 { most.isqrt() as u32 } else { u32::MAX };
        largest_tile(region.min(Size::new(side, side)), |tile| {
            tile.area() <= most && self.fits(Tile::whole(&self.model.graph, tile), formats)
        })
    }

    fn task(&self, piece: &Piece, output: PixelFormat) -> Task {
        // Where the picture is padded once, all tiles of a size are alike, and one recording serves them.
        let (graph, input) = (&self.model.graph, piece.picture.format);
        let tile = if graph.is_exact { piece.tile } else { Tile::whole(graph, piece.tile.area.size()) };
        Task { setup: self.setup, tile, input, output, has_alpha_pass: piece.has_alpha_pass }
    }

    fn plan(&self, task: Task, store: &Store) -> Plan {
        Plan::new(&self.model.graph, task, &self.schedule, &store.columns, self.gpu.caps())
    }

    /// Only the first of `turns` may read the picture.
    pub fn advance(&self, turns: &[Turn], store: &mut Store, control: &Control) -> Result<Option<Timing>> {
        let plans: Vec<_> = turns
            .par_iter()
            .map(|(piece, _)| self.plan(self.task(piece, piece.picture.format), store))
            .collect();
        let mut provided = Vec::new();
        for (plan, (_, spent)) in plans.into_iter().zip(turns) {
            let strips = store.provide(&self.gpu, &plan.strips)?;
            store.release(spent);
            provided.push((plan, strips));
        }
        let fill_input = |input: &mut [u8]| turns[0].0.input(&self.model.graph).copy_to(input);
        self.gpu.with_workspace(|workspace| {
            workspace.run_once(&self.gpu, &provided, &self.weights, fill_input, control)
        })
    }

    /// Gives `accept` each run of the result's rows, with the number of its first and their pitch.
    pub fn download(&self, run: Run, mut accept: impl FnMut(u32, &[u8], usize)) -> Result<Option<Timing>> {
        let (format, control) = (run.piece.picture.format, run.control);
        let pitch = composed_pitch(run.piece.tile.area.size().scaled(self.model.scale()), format);
        self.run(run, format, None, |workspace| {
            workspace.run_and_download(&self.gpu, pitch, control, |first, rows| accept(first, rows, pitch))
        })
    }

    /// Fills `place` with as much of the result as it holds.
    pub fn draw(&self, run: Run, image: &ResidentImage, place: Rect) -> Result<Option<Timing>> {
        let (result, control) = (run.piece.tile.area.size().scaled(self.model.scale()), run.control);
        if (place, result) == (Rect::whole(image.size), image.size) {
            return self.run(run, ResidentImage::FORMAT, Some(image), |workspace| workspace.run(control));
        }
        self.run(run, ResidentImage::FORMAT, None, |workspace| {
            workspace.run_and_copy(&self.gpu, &image.buffer, image.spans(result, place), control)
        })
    }

    fn run(
        &self,
        Run { piece, store, .. }: Run,
        output: PixelFormat,
        target: Option<&ResidentImage>,
        submit: impl FnOnce(&mut Workspace) -> Result<()>,
    ) -> Result<Option<Timing>> {
        let (graph, size, task) = (&self.model.graph, piece.tile.area.size(), self.task(&piece, output));
        self.gpu.with_workspace(|workspace| {
            let sources = Sources { weights: &self.weights, target, strips: &Strips::new() };
            if !workspace.select(task, sources) {
                let plan = self.plan(task, store);
                workspace.add(
                    &self.gpu,
                    task,
                    &plan,
                    Sources { strips: &store.provide(&self.gpu, &plan.strips)?, ..sources },
                )?;
            }
            piece.input(graph).copy_to(workspace.input());
            let start = Instant::now();
            submit(workspace)?;
            let timing = workspace.timing()?;
            let ms = timing.map_or(start.elapsed().as_secs_f64() * 1e3, |timing| timing.gpu_ms);
            *lock(&self.pixels_a_ms) = Some(size.area() as f64 / ms.max(1e-3));
            Ok(timing)
        })
    }

    /// What the driver's compiler says of each of the network's dispatches.
    pub fn compiler_report(&self) -> Result<Vec<String>> {
        let task =
            Task::new(self.setup, Tile::whole(&self.model.graph, Size::new(64, 64)), PixelFormat::RGB8);
        let plan = Plan::new(&self.model.graph, task, &self.schedule, &[], self.gpu.caps());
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
