//! One pass of a model over a picture: the tile loop, for every graph, back end and caller.

use super::Backend;
use crate::gpu::{Pace, Source, Target, Timing};
use crate::host::memory;
use crate::image::{Area, Span};
use crate::model::stream::{BAND_ROWS, Band, Stream, kept_values};
use crate::model::tile::{Canvas, Piece, Section, Tile};
use crate::{Control, Edge, Error, Frame, PixelFormat, Plane, Rect, Result, Size};

/// Smaller tiles of a section would be nearly all halo, and their list would outgrow the picture.
const SMALLEST_SIDE: u32 = 4;

pub(crate) struct Pass<'a> {
    pub backend: &'a dyn Backend,
    /// There is one for each of the graph's inputs.
    pub pictures: Vec<Source<'a>>,
    /// How far from the first picture to the second the result lies, if there are two.
    pub moment: f32,
    pub edge: Edge,
    /// The longest side that a tile may have. The device's limits may demand less.
    pub longest_side: Option<u32>,
    pub pace: Pace,
}

impl<'a> Pass<'a> {
    pub fn new(backend: &'a dyn Backend, picture: Plane<'a>) -> Self {
        let pictures = vec![Source::Host(picture); backend.model().graph.inputs as usize];
        Self { backend, pictures, moment: 0.5, edge: Edge::Clamp, longest_side: None, pace: Pace::Batch }
    }

    /// Upscales `region` into all of `target`. Returns the device's time, if it has a clock.
    pub fn run(&self, region: Rect, target: &mut Target, control: &Control) -> Result<Option<Timing>> {
        let (whole, gpu, mut total) = (Area::from(region), self.backend.gpu().map(|found| found.0), None);
        let share = |row: i64| (row - whole.y.start) as f64 / f64::from(region.size.height);
        let mut left = whole;
        while !left.is_empty() {
            let (stream, end) = self.next_stream(region.size, left, target.format())?;
            let largest = stream.bands.iter().map(|band| band.size).max_by_key(|size| size.area());
            match self.follow(stream, whole, target, &control.part(share(left.y.start), share(end))) {
                Err(Error::DeviceMemory(_))
                    if gpu.zip(largest).is_some_and(|(gpu, tile)| gpu.make_do_with_less(tile)) =>
                {
                    continue;
                }
                outcome => Timing::add_to(&mut total, outcome?),
            }
            gpu.inspect(|gpu| gpu.note_success());
            left.y.start = end;
        }
        Ok(total)
    }

    pub fn to_frame(&self, region: Rect) -> Result<Frame> {
        let size = region.size.scaled(self.backend.model().scale());
        let mut result = Frame::try_blank(size, self.pictures[0].format())?;
        self.run(region, &mut Target::Host(result.plane_mut()), &Control::default()).map(|_| result)
    }

    /// Returns the part of `region` that is worth asking for at once. It changes with the device's speed
    /// and its free memory.
    pub fn tile(&self, region: Size, output: PixelFormat) -> Result<Size> {
        if !self.backend.model().graph.is_shift_invariant() {
            return Ok(region);
        }
        self.backend.tile(self, self.within_limit(region), output)?.ok_or_else(|| self.too_large())
    }

    fn within_limit(&self, size: Size) -> Size {
        self.longest_side.map_or(size, |side| size.min(Size::new(side, side)))
    }

    fn too_large(&self) -> Error {
        let name = self.backend.model().name();
        Error::Device(message!("{name} is too large for this device, or for the memory that it may use"))
    }

    /// Plans the next rows of what is `left` of a region. Also returns the row where they end.
    fn next_stream(&self, region: Size, left: Area, output: PixelFormat) -> Result<(Stream, i64)> {
        let graph = &self.backend.model().graph;
        let canvas = Canvas::new(graph, self.pictures[0].size(), self.edge);
        let mut all = Tile { section: Section::whole(graph), area: left, canvas };
        let stream = if graph.is_shift_invariant() {
            let size = self.tile(region, output)?;
            let one = Tile { area: size.into(), ..all };
            // Planning a band at a time follows the device's speed, but would leave too few tiles to share out.
            if !self.backend.takes_too(one, 1, one) {
                all.area.y.end = left.y.end.min(left.y.start + i64::from(size.height));
            }
            Stream::single(all, size)
        } else if self.within_limit(region) == region && self.backend.fits(self, all, output)? {
            Stream::single(all, region)
        } else {
            // Strips come a few at a time, so without this the memory would run out only after much of the work.
            memory::check_room(
                self.backend.host_bytes(kept_values(graph) * canvas.area().size().area() as f64),
            )?;
            Stream::new(graph, all, |section| self.section_tile(section, output))?
        };
        Ok((stream, all.area.y.end))
    }

    /// Returns the largest tile that fits, for a section that has `all` to do.
    fn section_tile(&self, all: Tile, output: PixelFormat) -> Result<Size> {
        let Size { width, height } = self.within_limit(all.area.size().min(Size::new(u32::MAX, BAND_ROWS)));
        let mut size = Size::new(width.max(SMALLEST_SIDE), height.max(SMALLEST_SIDE));
        // A tile in the middle has all of its halo, and the last has the excess.
        let fits = |size: Size, halves: i64| {
            let along = |all: Span, length: u32| {
                let start = all.start + i64::from(all.length().saturating_sub(length)) * halves / 2;
                Span::new(start, start + i64::from(length)).within(all)
            };
            let area = Area { x: along(all.area.x, size.width), y: along(all.area.y, size.height) };
            self.backend.fits(self, Tile { area, ..all }, output)
        };
        while !(fits(size, 1)? && fits(size, 2)?) {
            let longer = if size.width > size.height { &mut size.width } else { &mut size.height };
            *longer -= longer.div_ceil(8);
            if *longer < SMALLEST_SIDE {
                return Err(self.too_large());
            }
        }
        Ok(size)
    }

    fn has_alpha_pass(&self, tile: Tile) -> bool {
        // A picture with alpha is never on the device, since only the host can look for transparency.
        matches!(self.pictures[0], Source::Host(picture) if tile.has_alpha_pass(&self.backend.model().graph, picture))
    }

    /// Runs `stream`, which makes a part of `region`.
    fn follow(
        &self,
        stream: Stream,
        region: Area,
        target: &mut Target,
        control: &Control,
    ) -> Result<Option<Timing>> {
        let graph = &self.backend.model().graph;
        // Sections and statistics need alpha's pass over all of the picture, or over none of it.
        let everywhere = Tile { area: self.pictures[0].size().into(), ..stream.bands[0].all };
        let has_alpha_pass = (!graph.is_shift_invariant()).then(|| self.has_alpha_pass(everywhere));
        let end = |area: Area| (area.x.end, area.y.end);
        let pieces = stream.bands.iter().flat_map(|band @ Band { all, size, spent }| {
            band.tiles().map(move |tile| Piece {
                tile,
                usual_size: *size,
                has_alpha_pass: has_alpha_pass.unwrap_or_else(|| self.has_alpha_pass(tile)),
                moment: self.moment,
                place: tile.area.within(region).relative_to(region).scaled(graph.scale()).rect(),
                spent: if end(tile.area) == end(all.area) { spent } else { &[] },
            })
        });
        let work = |tile: Tile| tile.area.size().area() as f64 * tile.section.nodes().len() as f64;
        let all_work: f64 = stream.bands.iter().map(|band| work(band.all)).sum();
        let mut run = self.backend.start(self, stream.columns, control);
        let (mut pieces, mut done, mut total) = (pieces.peekable(), 0.0, None);
        while let Some(first) = pieces.next() {
            control.checkpoint()?;
            let mut together = vec![first];
            while let Some(next) =
                pieces.next_if(|next| self.backend.takes_too(first.tile, together.len(), next.tile))
            {
                together.push(next);
            }
            Timing::add_to(&mut total, run(&together, target)?);
            done += together.iter().map(|piece| work(piece.tile)).sum::<f64>();
            control.report(done / all_work);
        }
        Ok(total)
    }
}
