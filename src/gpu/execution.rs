//! Takes the tiles of one pass through a network on a GPU.

use std::time::Instant;

use rayon::prelude::*;

use super::kernel::colour::pitch_of;
use super::plan::{Plan, Task, tiles_in_flight};
use super::store::{Store, StripBuffers};
use super::vk::Buffer;
use super::workspace::Bound;
use super::{Network, Pace, Source, Target, Timing, Workspace};
use crate::host::lock;
use crate::image::Span;
use crate::image::resample::Resampling;
use crate::image::tile::Patch;
use crate::model::tile::{Footprint, Piece, Tile};
use crate::{Control, PixelFormat, Rect, Result};

pub(crate) struct Execution<'a> {
    network: &'a Network,
    pictures: &'a [Source<'a>],
    store: Store,
    pace: Pace,
    control: &'a Control,
}

impl<'a> Execution<'a> {
    /// `columns` are those of the stream, if it has several sections.
    pub fn new(
        network: &'a Network,
        pictures: &'a [Source<'a>],
        columns: Vec<Span>,
        pace: Pace,
        control: &'a Control,
    ) -> Self {
        Self { network, pictures, store: Store::new(columns), pace, control }
    }

    /// Runs one piece of the last section, or several of earlier sections of which only the first reads the picture.
    pub fn run(&mut self, pieces: &[Piece], target: &mut Target) -> Result<Option<Timing>> {
        let (Network { gpu, model, .. }, control, mut piece) = (self.network, self.control, pieces[0]);
        if !piece.tile.section.is_last(&model.graph) {
            return self.advance(pieces);
        }
        if model.graph.is_shift_invariant() {
            // Every tile runs at full size, so that one recording serves them all.
            piece.tile.area = Rect { size: piece.usual_size, ..piece.tile.area.rect() }.into();
        }
        let result = piece.tile.area.size().scaled(model.scale());
        match target {
            Target::Host(plane) => self.submit(&piece, plane.format, None, |workspace| {
                workspace.run_and_download(gpu, result.width, plane.reborrow(), piece.place, control)
            }),
            Target::Device(frame) if (piece.place, result) == (Rect::whole(frame.size), frame.size) => {
                self.submit(&piece, frame.format, Some(&frame.buffer), |workspace| workspace.run(control))
            }
            Target::Device(frame) => self.submit(&piece, frame.format, None, |workspace| {
                workspace.run_and_copy(gpu, &frame.buffer, frame.spans(result, piece.place), control)
            }),
        }
    }

    /// Returns the milliseconds that the pictures take as one tile.
    pub(super) fn time(mut self) -> Result<f64> {
        let (picture, control, start) = (self.pictures[0], self.control, Instant::now());
        let piece = Piece::whole(&self.network.model.graph, picture.size());
        Ok(elapsed_ms(
            self.submit(&piece, picture.format(), None, |workspace| workspace.run(control))?,
            start,
        ))
    }

    fn task(&self, &Piece { tile, has_alpha_pass, moment, .. }: &Piece, output: PixelFormat) -> Task {
        let graph = &self.network.model.graph;
        let tile = if graph.is_shift_invariant() { Tile::whole(graph, tile.area.size()) } else { tile };
        let (input, uploads) = (self.pictures[0].format(), matches!(self.pictures[0], Source::Host(_)));
        let [most_work, _] = self.network.most_work(self.pace);
        Task {
            setup: self.network.setup,
            tile,
            input,
            output,
            has_alpha_pass,
            moment_bits: moment.to_bits(),
            most_work,
            uploads,
        }
    }

    fn plan(&self, task: Task) -> Plan {
        let Network { gpu, model, schedule, .. } = self.network;
        Plan::new(&model.graph, task, schedule, &self.store.columns, gpu.caps())
    }

    /// Puts each picture's patch for `tile` where the workspace's next plan reads it.
    fn load(&self, tile: Tile, workspace: &mut Workspace) -> Result<()> {
        let Network { gpu, model, .. } = self.network;
        let (area, border) = (Footprint::new(&model.graph, tile).read[0], tile.border(&model.graph));
        let mut gathers = Vec::new();
        for (index, &picture) in (0..).zip(self.pictures).filter(|_| !area.is_empty()) {
            let place = Rect { x: 0, y: index * area.y.length(), size: area.size() };
            let pitch = pitch_of(area.size(), picture.format());
            match picture {
                Source::Host(picture) => gpu.upload(
                    Patch { picture, area, border },
                    &mut workspace.input()[place.y as usize * pitch..],
                    pitch,
                ),
                Source::Device(frame, part) => {
                    let gather = Resampling::copy(part.size, border).making(area);
                    gathers.push(frame.frames.note((frame, part), &gather, None, place)?);
                }
            }
        }
        let Source::Device(frame, _) = self.pictures[0] else { return Ok(()) };
        // What is pending stays so until it has run, since running out of memory calls for another try.
        let mut pending = lock(&frame.frames.pending);
        pending.retain(|operation| operation.has_result());
        pending.extend(gathers);
        workspace.precede(gpu, &pending)
    }

    /// Notes that all that [`Self::load`] recorded has run.
    fn forget_pending(&self) {
        if let Source::Device(frame, _) = self.pictures[0] {
            lock(&frame.frames.pending).clear();
        }
    }

    fn advance(&mut self, pieces: &[Piece]) -> Result<Option<Timing>> {
        let network @ Network { gpu, model, weights, .. } = self.network;
        let plans: Vec<_> =
            pieces.par_iter().map(|piece| self.plan(self.task(piece, self.pictures[0].format()))).collect();
        let mut provided = Vec::new();
        for (plan, piece) in plans.into_iter().zip(pieces) {
            let strips = self.store.provide(gpu, &plan.strips)?;
            self.store.release(piece.spent);
            provided.push((plan, strips));
        }
        gpu.with_workspace(tiles_in_flight(&model.graph), |workspace| {
            let work = Vec::from_iter(provided.iter().flat_map(|(plan, _)| plan.work.clone()));
            let start = Instant::now();
            let load = |workspace: &mut Workspace| self.load(pieces[0].tile, workspace);
            let timing = workspace.run_once(gpu, &provided, weights, load, self.control)?;
            self.forget_pending();
            network.note_speed(&work, elapsed_ms(timing, start)).map(|()| timing)
        })
    }

    fn submit(
        &mut self,
        piece: &Piece,
        output: PixelFormat,
        target: Option<&Buffer>,
        run: impl FnOnce(&mut Workspace) -> Result<()>,
    ) -> Result<Option<Timing>> {
        let (network @ Network { gpu, model, weights, .. }, task) = (self.network, self.task(piece, output));
        gpu.with_workspace(tiles_in_flight(&model.graph), |workspace| {
            let bound = Bound { weights, target, strips: &StripBuffers::new() };
            if !workspace.select(task, bound) {
                let plan = self.plan(task);
                let strips = &self.store.provide(gpu, &plan.strips)?;
                workspace.add(gpu, task, &plan, Bound { strips, ..bound })?;
            }
            self.load(piece.tile, workspace)?;
            let start = Instant::now();
            run(workspace)?;
            self.forget_pending();
            self.store.release(piece.spent);
            let timing = workspace.timing()?;
            network.note_speed(workspace.work(), elapsed_ms(timing, start)).map(|()| timing)
        })
    }
}

/// Reads the device's clock if it has one, and otherwise the host's.
fn elapsed_ms(timing: Option<Timing>, start: Instant) -> f64 {
    timing.map_or(start.elapsed().as_secs_f64() * 1e3, |timing| timing.gpu_ms)
}
