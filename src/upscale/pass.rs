//! One pass of a model over a picture: the tile loop, for both back ends and for the window.

use super::Compiled;
use crate::gpu::{Pace, ResidentImage, Timing};
use crate::image::tile::Patch;
use crate::image::{Frame, Plane, PlaneMut, Rect, Size};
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

impl<'a> Pass<'a> {
    pub fn new(compiled: &'a Compiled, picture: Plane<'a>) -> Self {
        Self { compiled, picture, edge: Edge::Clamp, longest_side: None, pace: Pace::Batch }
    }

    /// The tile for now. It may grow once the device's speed is known, or shrink if memory runs out.
    pub fn tile(&self, region: Size, is_resident: bool) -> Result<Size> {
        let limit = self.longest_side.map_or(region, |side| region.min(Size::new(side, side)));
        let formats =
            [self.picture.format, if is_resident { ResidentImage::FORMAT } else { self.picture.format }];
        let tile = match self.compiled {
            Compiled::Cpu(network, _) => network.tile(limit),
            Compiled::Gpu(network) => network.tile(limit, formats, self.pace),
        };
        tile.ok_or_else(|| {
            Error::Device(format!("{} is too large for this device", self.compiled.model().name()))
        })
    }

    /// Upscales `region` into `output`. Returns the device's time, if it has a clock.
    pub fn run(&self, region: Rect, mut output: Output, control: &Control) -> Result<Option<Timing>> {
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
                    (outcome, _) => {
                        outcome?.into_iter().for_each(|timing| *total.get_or_insert_default() += timing)
                    }
                }
                pixels_done += tiles.iter().map(|tile| tile.size.area()).sum::<usize>();
                control.report(pixels_done as f64 / region.size.area() as f64);
            }
            rows_done += size.height;
        }
        Ok(total)
    }

    fn run_tiles(
        &self,
        tiles: &[Rect],
        full: Size,
        region: Rect,
        output: &mut Output,
        control: &Control,
    ) -> Result<Option<Timing>> {
        let (model, Self { picture, edge, .. }) = (self.compiled.model(), *self);
        let patch = |tile| Patch { picture, tile, halo: model.graph.halo(), edge };
        let place_of =
            |tile: Rect| Rect { x: tile.x - region.x, y: tile.y - region.y, ..tile }.scaled(model.scale());
        // A GPU runs every tile at full size, so that one recording serves them all.
        let (first, place) = (patch(Rect { size: full, ..tiles[0] }), place_of(tiles[0]));
        match (self.compiled, output) {
            (Compiled::Cpu(network, _), Output::Host(result)) => {
                network.run(
                    &Vec::from_iter(tiles.iter().copied().map(patch)),
                    control,
                    |patch, pixels| {
                        let place = place_of(patch.tile);
                        result.paste(place, pixels, place.size.width as usize * picture.format.bytes());
                    },
                )?;
                Ok(None)
            }
            (Compiled::Gpu(network), Output::Host(result)) => {
                network.download(&first, |skipped, rows, pitch| {
                    if let Some(height @ 1..) = place.size.height.checked_sub(skipped) {
                        result.paste(
                            Rect { y: place.y + skipped, size: Size { height, ..place.size }, ..place },
                            rows,
                            pitch,
                        );
                    }
                })
            }
            (Compiled::Gpu(network), Output::Resident(image)) => network.draw(&first, image, place),
            (Compiled::Cpu(..), Output::Resident(_)) => unreachable!("only a GPU has resident images"),
        }
    }

    /// `result` must have the picture's format, and its size times the model's scale.
    pub fn fill(&self, result: &mut PlaneMut, control: &Control) -> Result<Option<Timing>> {
        self.run(Rect::whole(self.picture.size), Output::Host(result), control)
    }

    pub fn to_frame(self) -> Result<Frame> {
        let mut result =
            Frame::try_blank(self.picture.size.scaled(self.compiled.model().scale()), self.picture.format)?;
        self.fill(&mut result.plane_mut(), &Control::default()).map(|_| result)
    }
}
