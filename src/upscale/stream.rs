//! A pass of an exact graph: in one piece if that fits, and otherwise streamed through its stages.

use super::{Compiled, Output, Pass};
use crate::gpu::{self, Run, Timing, Turn};
use crate::image::{Area, Rect, Size, Span};
use crate::model::stream::{BAND_ROWS, Band, Stream, Tiles};
use crate::model::tile::{Piece, Tile};
use crate::{Control, Error, Result, cpu};

/// Smaller tiles would be nearly all halo, and their list would outgrow the picture.
const SMALLEST_SIDE: u32 = 4;

/// How many tiles a GPU is handed together.
const TURNS_AT_ONCE: usize = 24;

impl Pass<'_> {
    pub(super) fn stream(
        &self,
        region: Rect,
        output: &mut Output,
        control: &Control,
    ) -> Result<Option<Timing>> {
        if let Compiled::Gpu(network) = self.compiled {
            network.measure_speed(self.pace)?;
        }
        // Statistics need alpha's pass over all of the picture, or over none of it.
        let mut piece = self.piece(Rect::whole(self.picture.size));
        piece.tile.area = region.into();
        loop {
            let stream = self.order_of_work(piece.tile, matches!(output, Output::Resident(_)))?;
            let largest = stream.bands.iter().map(|band| band.tiles.size).max_by_key(|size| size.area());
            match (self.run_stream(stream, piece, region, output, control), self.compiled, largest) {
                (Err(Error::DeviceMemory(_)), Compiled::Gpu(network), Some(tile))
                    if network.gpu.make_do_with_less(tile) => {}
                (outcome, ..) => return outcome.inspect(|_| self.note_success()),
            }
        }
    }

    fn order_of_work(&self, region: Tile, is_resident: bool) -> Result<Stream> {
        let fits = |tile: Tile| match self.compiled {
            Compiled::Cpu(network, _) => network.fits(tile),
            Compiled::Gpu(network) => network.fits(tile, self.formats(is_resident), self.pace),
        };
        let size = region.area.size();
        if self.within_limit(size) == size && fits(region) {
            return Ok(Stream {
                bands: vec![Band { tiles: Tiles { all: region, size }, spent: Vec::new() }],
                columns: Vec::new(),
            });
        }
        Stream::new(&self.compiled.model().graph, region, |all| {
            let Size { width, height } =
                self.within_limit(all.area.size().min(Size::new(u32::MAX, BAND_ROWS)));
            let mut size = Size::new(width.max(SMALLEST_SIDE), height.max(SMALLEST_SIDE));
            // A tile in the middle has all of its halo, and the last has the excess.
            let placed = |size: Size, halves: i64| {
                let along = |all: Span, length: u32| {
                    let start = all.start + i64::from(all.length().saturating_sub(length)) * halves / 2;
                    Span::new(start, start + i64::from(length)).within(all)
                };
                Tile {
                    area: Area { x: along(all.area.x, size.width), y: along(all.area.y, size.height) },
                    ..all
                }
            };
            while !(fits(placed(size, 1)) && fits(placed(size, 2))) {
                let longer = if size.width > size.height { &mut size.width } else { &mut size.height };
                *longer -= longer.div_ceil(8);
                if *longer < SMALLEST_SIDE {
                    return Err(self.too_large());
                }
            }
            Ok(size)
        })
    }

    fn run_stream(
        &self,
        stream: Stream,
        whole: Piece,
        region: Rect,
        output: &mut Output,
        control: &Control,
    ) -> Result<Option<Timing>> {
        let work = |tile: Tile| tile.area.size().area() as f64 * tile.stage.nodes().len() as f64;
        let (all_work, mut work_done) =
            (stream.bands.iter().map(|band| work(band.tiles.all)).sum::<f64>(), 0.0);
        let (mut on_cpu, mut on_gpu) =
            (cpu::Store::new(stream.columns.clone()), gpu::Store::new(stream.columns));
        let (graph, mut total) = (&self.compiled.model().graph, None);
        let mut turns = stream.bands.iter().flat_map(|band| turns_of(band, whole)).peekable();
        while let Some(first @ (piece, spent)) = turns.next() {
            control.checkpoint()?;
            let mut together = vec![first];
            let timing = match self.compiled {
                Compiled::Cpu(network, _) => {
                    network.run_stage(&piece, &mut on_cpu, control, |pixels| {
                        output.paste(&[(self.place(&piece, region), pixels)])
                    })?;
                    on_cpu.release(spent);
                    None
                }
                Compiled::Gpu(network) if piece.tile.stage.is_last(graph) => {
                    let timing = output.fill(
                        network,
                        Run { piece, store: &mut on_gpu, control, pace: self.pace },
                        self.place(&piece, region),
                    )?;
                    on_gpu.release(spent);
                    timing
                }
                Compiled::Gpu(network) => {
                    let is_inner = |turn: &Turn| !turn.0.tile.stage.reads_picture(graph);
                    together.extend(std::iter::from_fn(|| turns.next_if(is_inner)).take(TURNS_AT_ONCE - 1));
                    network.advance(&together, &mut on_gpu, self.pace, control)?
                }
            };
            Timing::add_to(&mut total, timing);
            work_done += together.iter().map(|turn| work(turn.0.tile)).sum::<f64>();
            control.report(work_done / all_work);
        }
        Ok(total)
    }
}

fn turns_of<'a>(band: &'a Band, whole: Piece<'a>) -> impl Iterator<Item = Turn<'a>> {
    let end = |area: Area| (area.x.end, area.y.end);
    band.tiles.iter().map(move |tile| {
        (
            Piece { tile, ..whole },
            if end(tile.area) == end(band.tiles.all.area) { &band.spent[..] } else { &[] },
        )
    })
}
