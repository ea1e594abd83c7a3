//! A model compiled for one GPU: its schedule and its packed weights, for tiles of any size.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use rayon::prelude::*;

use super::kernel::Setup;
use super::kernel::colour::composed_pitch;
use super::pace::{Pace, Speed};
use super::plan::schedule::Schedule;
use super::plan::{self, Plan, Task};
use super::store::Strips;
use super::vk::{Named, fault};
use super::workspace::Sources;
use super::{Gpu, ResidentImage, Store, Timing, Weights, Workspace};
use crate::image::tile::largest_tile;
use crate::image::{Frame, PixelFormat, Rect, Size};
use crate::model::graph::ValueId;
use crate::model::tile::{Piece, Tile};
use crate::{Control, Error, Model, Result};

/// The tile that is allowed however slow the device is.
const FIRST_TILE_PIXELS: usize = 1024;
/// What a pixel counts as in a graph with no convolutions.
const FEWEST_MULTIPLY_ADDS: u64 = 256;

/// One piece's way through the device.
pub(crate) struct Run<'a> {
    pub piece: Piece<'a>,
    /// Empty unless the piece is a part of a stream.
    pub store: &'a mut Store,
    pub control: &'a Control,
    pub pace: Pace,
}

/// A piece of a stage that is not the last, and what is spent after it.
pub(crate) type Turn<'a> = (Piece<'a>, &'a [(ValueId, i64)]);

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
        Ok(Self {
            gpu: gpu.clone(),
            model: model.clone(),
            setup,
            schedule,
            weights,
            notices: Vec::new(),
            speed: Speed::default(),
            is_measured: false.into(),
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
        let (graph, control, start) = (&self.model.graph, &Control::default(), Instant::now());
        let piece = Piece::new(graph, patch.plane(), Tile::whole(graph, patch.size()));
        let run = Run { piece, store: &mut Store::default(), control, pace };
        let timing = self.run(run, patch.format(), None, |workspace| workspace.run(control))?;
        Ok(elapsed_ms(timing, start))
    }

    /// For a submission, and for a tile.
    pub(super) fn most_work(&self, pace: Pace) -> [u64; 2] {
        pace.ms().map(|ms| self.speed.work_within(ms / self.gpu.caution))
    }

    fn note_speed(&self, submissions: &[u64], ms: f64) -> Result<()> {
        let ms = fault::on_submissions(submissions).named("vkQueueSubmit")?.unwrap_or(ms);
        self.speed.note(submissions.iter().sum(), ms);
        Ok(())
    }

    pub fn fits(&self, tile: Tile, [input, output]: [PixelFormat; 2], pace: Pace) -> bool {
        let task = Task { output, most_work: self.most_work(pace)[0], ..Task::new(self.setup, tile, input) };
        tile.area.size().area() <= self.gpu.most_tile_pixels()
            && plan::fits(&self.model.graph, task, self.gpu.caps(), self.gpu.device.memory_bytes())
    }

    /// For a graph that is padded once: the largest that divides `region` evenly, fits the device, and keeps to `pace`.
    pub fn tile(&self, region: Size, formats: [PixelFormat; 2], pace: Pace) -> Option<Size> {
        let in_time = self.most_work(pace)[1] / self.model.graph.multiply_adds().max(FEWEST_MULTIPLY_ADDS);
        let most = (in_time as usize).max(FIRST_TILE_PIXELS).min(self.gpu.most_tile_pixels());
        // A small tile is mostly halo, and least so when it is square.
        let side = if region.area() > most && most < 1 << 18 { most.isqrt() as u32 } else { u32::MAX };
        largest_tile(region.min(Size::new(side, side)), |tile| {
            tile.area() <= most && self.fits(Tile::whole(&self.model.graph, tile), formats, pace)
        })
    }

    fn task(&self, piece: &Piece, output: PixelFormat, pace: Pace) -> Task {
        // Where the picture is padded once, all tiles of a size are alike, and one recording serves them.
        let (graph, input) = (&self.model.graph, piece.picture.format);
        let tile =
            if !graph.is_shift_invariant() { piece.tile } else { Tile::whole(graph, piece.tile.area.size()) };
        Task {
            setup: self.setup,
            tile,
            input,
            output,
            has_alpha_pass: piece.has_alpha_pass,
            most_work: self.most_work(pace)[0],
        }
    }

    fn plan(&self, task: Task, store: &Store) -> Plan {
        Plan::new(&self.model.graph, task, &self.schedule, &store.columns, self.gpu.caps())
    }

    /// Only the first of `turns` may read the picture.
    pub fn advance(
        &self,
        turns: &[Turn],
        store: &mut Store,
        pace: Pace,
        control: &Control,
    ) -> Result<Option<Timing>> {
        let plans: Vec<_> = turns
            .par_iter()
            .map(|(piece, _)| self.plan(self.task(piece, piece.picture.format, pace), store))
            .collect();
        let mut provided = Vec::new();
        for (plan, (_, spent)) in plans.into_iter().zip(turns) {
            let strips = store.provide(&self.gpu, &plan.strips)?;
            store.release(spent);
            provided.push((plan, strips));
        }
        let fill_input = |input: &mut [u8]| self.gpu.upload(turns[0].0.input(&self.model.graph), input);
        self.gpu.with_workspace(&self.model.graph, |workspace| {
            let (work, start) =
                (Vec::from_iter(provided.iter().flat_map(|(plan, _)| plan.work.clone())), Instant::now());
            let timing = workspace.run_once(&self.gpu, &provided, &self.weights, fill_input, control)?;
            self.note_speed(&work, elapsed_ms(timing, start)).map(|()| timing)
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
        Run { piece, store, pace, .. }: Run,
        output: PixelFormat,
        target: Option<&ResidentImage>,
        submit: impl FnOnce(&mut Workspace) -> Result<()>,
    ) -> Result<Option<Timing>> {
        let (graph, task) = (&self.model.graph, self.task(&piece, output, pace));
        self.gpu.with_workspace(graph, |workspace| {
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
            self.gpu.upload(piece.input(graph), workspace.input());
            let start = Instant::now();
            submit(workspace)?;
            let timing = workspace.timing()?;
            self.note_speed(workspace.work(), elapsed_ms(timing, start)).map(|()| timing)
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

/// By the device's clock, if it has one.
fn elapsed_ms(timing: Option<Timing>, start: Instant) -> f64 {
    timing.map_or(start.elapsed().as_secs_f64() * 1e3, |timing| timing.gpu_ms)
}
