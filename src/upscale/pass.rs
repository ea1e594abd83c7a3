//! One pass of a model over a picture: the tile loop, for both back ends and for the window.

use super::Compiled;
use crate::gpu::{self, Pace, ResidentImage, Run, Timing};
use crate::image::{Frame, PixelFormat, Plane, PlaneMut, Rect, Size};
use crate::model::tile::{Canvas, Piece, Stage, Tile};
use crate::{Control, Edge, Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    pub compiled: &'a Compiled,
    pub picture: Plane<'a>,
    pub edge: Edge,
    /// The longest side that a tile may have. The device's limits may demand less.
    pub longest_side: Option<u32>,
    pub pace: Pace,
}

/// Where finished tiles go.
pub(crate) enum Output<'a, 'b> {
    Host(&'a mut PlaneMut<'b>),
    /// For a GPU only.
    Resident(&'a ResidentImage),
}

impl Output<'_, '_> {
    /// From the CPU, in rows without gaps.
    pub(super) fn paste(&mut self, tiles: &[(Rect, &[u8])]) {
        let Self::Host(result) = self else { unreachable!("only a GPU has resident images") };
        result.paste_all(tiles);
    }

    /// With as much of the result of `run` as `place` holds.
    pub(super) fn fill(&mut self, network: &gpu::Network, run: Run, place: Rect) -> Result<Option<Timing>> {
        match self {
            Self::Resident(image) => network.draw(run, image, place),
            Self::Host(result) => network.download(run, |skipped, rows, pitch| {
                if let Some(height @ 1..) = place.size.height.checked_sub(skipped) {
                    result.paste(
                        Rect { y: place.y + skipped, size: Size { height, ..place.size }, ..place },
                        rows,
                        pitch,
                    );
                }
            }),
        }
    }
}

impl<'a> Pass<'a> {
    pub fn new(compiled: &'a Compiled, picture: Plane<'a>) -> Self {
        Self { compiled, picture, edge: Edge::Clamp, longest_side: None, pace: Pace::Batch }
    }

    pub(super) fn formats(&self, is_resident: bool) -> [PixelFormat; 2] {
        [self.picture.format, if is_resident { ResidentImage::FORMAT } else { self.picture.format }]
    }

    pub(super) fn within_limit(&self, size: Size) -> Size {
        self.longest_side.map_or(size, |side| size.min(Size::new(side, side)))
    }

    pub(super) fn too_large(&self) -> Error {
        Error::Device(format!(
            "{} is too large for this device, or for the memory that it may use",
            self.compiled.model().name()
        ))
    }

    /// All of the graph on `region`.
    pub(super) fn piece(&self, region: Rect) -> Piece<'a> {
        let graph = &self.compiled.model().graph;
        let canvas = Canvas::new(graph, self.picture.size, self.edge);
        Piece::new(graph, self.picture, Tile { stage: Stage::whole(graph), area: region.into(), canvas })
    }

    /// The part that is worth asking for at once. It changes with the device's speed and its free memory.
    pub fn tile(&self, region: Size, is_resident: bool) -> Result<Size> {
        let tile = match self.compiled {
            _ if !self.compiled.model().graph.is_shift_invariant() => Some(region),
            Compiled::Cpu(network, _) => network.tile(self.within_limit(region)),
            Compiled::Gpu(network) => {
                network.measure_speed(self.pace)?;
                network.tile(self.within_limit(region), self.formats(is_resident), self.pace)
            }
        };
        tile.ok_or_else(|| self.too_large())
    }

    /// Upscales `region` into `output`. Returns the device's time, if it has a clock.
    pub fn run(&self, region: Rect, mut output: Output, control: &Control) -> Result<Option<Timing>> {
        if !self.compiled.model().graph.is_shift_invariant() {
            return self.stream(region, &mut output, control);
        }
        let (mut total, mut rows_done) = (None, 0);
        'bands: while rows_done < region.size.height {
            let tile = self.tile(region.size, matches!(output, Output::Resident(_)))?;
            // The CPU works on many tiles at once, and a GPU on one.
            let (height, at_once) = match self.compiled {
                Compiled::Cpu(network, _) => (u32::MAX, network.tiles_at_once(tile)),
                Compiled::Gpu(_) => (tile.height, 1),
            };
            let size = Size::new(region.size.width, height.min(region.size.height - rows_done));
            let mut pixels_done = Size::new(size.width, rows_done).area();
            for tiles in Vec::from_iter(Rect { x: region.x, y: region.y + rows_done, size }.tiles(tile))
                .chunks(at_once)
            {
                control.checkpoint()?;
                match (self.run_tiles(tiles, tile, region, &mut output, control), self.compiled) {
                    (Err(Error::DeviceMemory(_)), Compiled::Gpu(network))
                        if network.gpu.make_do_with_less(tile) =>
                    {
                        continue 'bands;
                    }
                    (outcome, _) => Timing::add_to(&mut total, outcome?),
                }
                pixels_done += tiles.iter().map(|tile| tile.size.area()).sum::<usize>();
                control.report(pixels_done as f64 / region.size.area() as f64);
            }
            rows_done += size.height;
            self.note_success();
        }
        Ok(total)
    }

    pub(super) fn note_success(&self) {
        if let Compiled::Gpu(network) = self.compiled {
            network.gpu.note_success();
        }
    }

    fn run_tiles(
        &self,
        tiles: &[Rect],
        full: Size,
        region: Rect,
        output: &mut Output,
        control: &Control,
    ) -> Result<Option<Timing>> {
        match self.compiled {
            Compiled::Cpu(network, _) => {
                let pieces = Vec::from_iter(tiles.iter().map(|&tile| self.piece(tile)));
                let places = pieces.iter().map(|piece| self.place(piece, region));
                network
                    .run(&pieces, control, |results| output.paste(&Vec::from_iter(places.zip(results))))
                    .map(|()| None)
            }
            Compiled::Gpu(network) => {
                // Every tile runs at full size, so that one recording serves them all.
                let piece = self.piece(Rect { size: full, ..tiles[0] });
                output.fill(
                    network,
                    Run { piece, store: &mut gpu::Store::default(), control, pace: self.pace },
                    self.place(&piece, region),
                )
            }
        }
    }

    /// Where a piece's result belongs among those of `region`.
    pub(super) fn place(&self, piece: &Piece, region: Rect) -> Rect {
        let area = piece.tile.area.within(region.into());
        let [x, y] = area.corner().map(|at| at as u32);
        Rect { x: x - region.x, y: y - region.y, size: area.size() }.scaled(self.compiled.model().scale())
    }

    /// `result` must have the picture's format, and its size times the model's scale.
    pub fn fill(&self, result: &mut PlaneMut, control: &Control) -> Result<Option<Timing>> {
        self.run(Rect::whole(self.picture.size), Output::Host(result), control)
    }

    pub fn to_frame(self) -> Result<Frame> {
        self.region_to_frame(Rect::whole(self.picture.size))
    }

    pub fn region_to_frame(self, region: Rect) -> Result<Frame> {
        let mut result =
            Frame::try_blank(region.size.scaled(self.compiled.model().scale()), self.picture.format)?;
        self.run(region, Output::Host(&mut result.plane_mut()), &Control::default()).map(|_| result)
    }
}
