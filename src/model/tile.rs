//! One run of some of a graph's nodes on a part of a picture, and what of each value that takes.

use std::ops::Range;

use super::graph::{CHROMA_REACH, Graph, ValueId};
use super::op::{Op, Shrinking};
use super::shape::Shape;
use crate::image::tile::{Border, Patch};
use crate::image::{Area, Span};
use crate::{Edge, Plane, Rect, Size};

/// The picture as a graph sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Canvas {
    pub picture: Size,
    /// The picture's size once it has been continued up to the graph's period.
    size: Size,
    /// If so no value is bounded, and statistics are those of one period.
    pub wraps: bool,
}

impl Canvas {
    pub fn new(graph: &Graph, picture: Size, edge: Edge) -> Self {
        let continued = |side: u32| side.max(graph.least_side).next_multiple_of(graph.period);
        Self {
            picture,
            size: Size::new(continued(picture.width), continued(picture.height)),
            wraps: edge == Edge::Wrap,
        }
    }

    /// Returns how often the picture is shrunk to make a thumbnail, and the size of that.
    pub fn thumbnail(self) -> (u32, Size) {
        let Size { width, height } = self.size;
        let rounds = Shrinking::rounds(width.max(height));
        let shrunk = |side: u32| (side >> (2 * rounds)).max(1);
        (rounds, Size::new(shrunk(width), shrunk(height)))
    }

    pub fn area(self) -> Area {
        self.size.into()
    }

    fn bounds(self, shape: Shape) -> bool {
        shape.is_bounded && !self.wraps || shape.is_thumbnail
    }

    /// The pixels that statistics are taken over, and beyond which a bounded value is zero.
    pub fn extent(self, shape: Shape) -> Area {
        if shape.is_thumbnail {
            return self.thumbnail().1.into();
        }
        let excess = if self.wraps { 0 } else { shape.excess.into() };
        self.area().map(|span| Span::new(0, shape.scale.of(span.end) + excess))
    }

    pub fn clip(self, shape: Shape, area: Area) -> Area {
        if self.bounds(shape) { area.within(self.extent(shape)) } else { area }
    }

    /// The part of a value that belongs to `area` of the picture. Any excess goes with the picture's last pixel.
    pub fn share(self, shape: Shape, area: Area) -> Area {
        let (own, extent) = (self.area(), self.extent(shape));
        let along = |span: Span, own: Span, extent: Span| {
            let place =
                |at: i64| if self.bounds(shape) && at >= own.end { extent.end } else { shape.scale.of(at) };
            Span::new(place(span.start), place(span.end))
        };
        self.clip(shape, Area { x: along(area.x, own.x, extent.x), y: along(area.y, own.y, extent.y) })
    }

    /// An area of the picture whose share holds `area` of a value.
    pub fn cover(self, shape: Shape, area: Area) -> Area {
        let (Area { x, y }, own) = (area.scaled(shape.scale.down).divided(shape.scale.up), self.area());
        let along = |span: Span, own: Span| Span::new(span.start.min(own.end - 1), span.end.min(own.end));
        if self.bounds(shape) && !area.is_empty() {
            Area { x: along(x, own.x), y: along(y, own.y) }
        } else {
            Area { x, y }
        }
    }
}

/// A run of a graph's nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Section {
    pub start: usize,
    pub end: usize,
}

impl Section {
    pub fn whole(graph: &Graph) -> Self {
        Self { start: 0, end: graph.nodes.len() }
    }

    pub fn nodes(self) -> Range<usize> {
        self.start..self.end
    }

    /// Whether it makes the output.
    pub fn is_last(self, graph: &Graph) -> bool {
        self.end == graph.output()
    }

    /// The last one does, for chroma and alpha.
    pub fn reads_picture(self, graph: &Graph) -> bool {
        self.is_last(graph) || graph.nodes[self.nodes()].iter().any(|node| node.operands.contains(&0))
    }

    /// Returns the value of an earlier section that it permutes. It reads that where it lies, since it may need any part.
    pub fn permuted(self, graph: &Graph) -> Option<ValueId> {
        let first = &graph.nodes[self.start];
        matches!(first.op, Op::Permute(_)).then_some(first.operands[0])
    }

    /// What it makes for later sections.
    pub fn exports(self, graph: &Graph) -> impl Iterator<Item = ValueId> {
        (self.start + 1..=self.end)
            .filter(move |&value| graph.last_use(value) >= self.end && value < graph.output())
    }

    /// What it reads of earlier sections' values. The input is not among them: each section makes its own.
    pub fn imports(self, graph: &Graph) -> Vec<ValueId> {
        let operands = graph.nodes[self.nodes()].iter().flat_map(|node| node.operands.iter().copied());
        let mut values: Vec<_> = operands.filter(|value| (1..=self.start).contains(value)).collect();
        values.sort_unstable();
        values.dedup();
        values
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tile {
    pub section: Section,
    /// The area that it makes, in the picture's pixels.
    pub area: Area,
    pub canvas: Canvas,
}

impl Tile {
    /// Returns the tile that runs all of the graph on all of a picture.
    pub fn whole(graph: &Graph, picture: Size) -> Self {
        let canvas = Canvas::new(graph, picture, Edge::Clamp);
        Self { section: Section::whole(graph), area: picture.into(), canvas }
    }

    /// Returns how the picture continues beyond its edges.
    pub fn border(self, graph: &Graph) -> Border {
        if self.canvas.wraps { Border::WRAP } else { graph.border }
    }

    /// Whether alpha needs a pass of its own here. It keeps to the range of its neighbours, so it is opaque where they are.
    pub fn has_alpha_pass(self, graph: &Graph, picture: Plane) -> bool {
        let around = Patch { picture, area: self.area.grown(1), border: self.border(graph) };
        !graph.takes_alpha() && around.has_transparency()
    }

    /// Returns its share of a value. Those of different tiles never overlap.
    pub fn share(self, graph: &Graph, value: ValueId) -> Area {
        self.canvas.share(graph.shapes[value], self.area)
    }

    /// The pixels that the statistics of node `index` count here. Those that end a section grow tile by tile.
    pub fn counted(self, graph: &Graph, index: usize) -> Area {
        let source = graph.nodes[index].operands[0];
        let extent = self.canvas.extent(graph.shapes[source]);
        if index + 1 == self.section.end { self.share(graph, source).within(extent) } else { extent }
    }

    /// Returns what node `index` needs of its operand at `position` in this tile, to make `area`.
    pub fn needed(self, graph: &Graph, index: usize, position: usize, area: Area) -> Area {
        let (node, near) = (&graph.nodes[index], graph.needed(index, position, area));
        let shape = graph.shapes[node.operands[position]];
        match node.op {
            Op::Statistics(_) => self.counted(graph, index),
            _ if area.is_empty() => area,
            Op::Permute(_) if index > self.section.start => self.canvas.extent(shape),
            Op::Attention(_) if shape.is_thumbnail => self.canvas.extent(shape),
            _ if node.op.minds_edges() => self.canvas.clip(shape, near),
            _ => near,
        }
    }
}

/// What a tile takes of each value, worked out backwards from what it must deliver.
pub(crate) struct Footprint {
    pub read: Vec<Area>,
    /// What is read, less the zeros around a bounded value.
    pub computed: Vec<Area>,
}

impl Footprint {
    pub fn new(graph: &Graph, tile: Tile) -> Self {
        Self::where_nodes_need(graph, tile, |index, position, area| tile.needed(graph, index, position, area))
    }

    /// Works it out for a back end that may read more than [`Tile::needed`] says.
    pub fn where_nodes_need(graph: &Graph, tile: Tile, needed: impl Fn(usize, usize, Area) -> Area) -> Self {
        let Tile { section, area, canvas } = tile;
        let mut read = vec![Area::default(); graph.shapes.len()];
        for value in section.exports(graph).filter(|&value| !graph.is_statistics(value)) {
            read[value] = tile.share(graph, value);
        }
        if section.is_last(graph) {
            (read[0], read[graph.output()]) = (area.grown(CHROMA_REACH.into()), area.scaled(graph.scale()));
        }
        for index in section.nodes().rev() {
            let (node, own) = (&graph.nodes[index], read[index + 1]);
            let computed = canvas.clip(graph.shapes[index + 1], own);
            for (position, &operand) in node.operands.iter().enumerate() {
                let needed = match node.op {
                    // These may share their operands' memory, zeros and all.
                    Op::Concat | Op::Slice(..) => own,
                    _ => needed(index, position, computed),
                };
                read[operand] = read[operand].around(needed);
            }
        }
        let computed =
            read.iter().zip(&graph.shapes).map(|(&area, &shape)| canvas.clip(shape, area)).collect();
        Self { read, computed }
    }

    /// The most numbers that are alive at once, if a concatenation is its parts.
    pub fn peak_values(&self, graph: &Graph, section: Section) -> usize {
        let is_concat = |value: ValueId| value > 0 && graph.nodes[value - 1].op == Op::Concat;
        let values = |value: ValueId| {
            let channels = if is_concat(value) { 0 } else { graph.shapes[value].channels };
            self.computed[value].size().area().min(1 << 40) * channels as usize
        };
        let (mut is_alive, mut alive, mut peak) = (vec![false; graph.shapes.len()], 0, 1);
        let mut found: Vec<ValueId> = section.exports(graph).collect();
        for index in section.nodes().rev() {
            found.extend(graph.nodes[index].operands.iter().copied().chain([index + 1]));
            while let Some(value) = found.pop() {
                if !std::mem::replace(&mut is_alive[value], true) {
                    alive += values(value);
                    let concat = graph.nodes.get(value.wrapping_sub(1)).filter(|_| is_concat(value));
                    found.extend(concat.iter().flat_map(|node| &node.operands));
                }
            }
            peak = peak.max(alive);
            alive -= values(index + 1);
        }
        peak
    }
}

impl Graph {
    /// Returns the columns that the first pixel of a result reads, statistics aside.
    fn reach(&self) -> Span {
        let pixel = Tile::whole(self, Size::new(1, 1));
        Footprint::new(self, Tile { canvas: Canvas { wraps: true, ..pixel.canvas }, ..pixel }).read[0].x
    }

    /// Returns how far around itself a pixel of the result looks, statistics aside.
    pub fn halo(&self) -> u32 {
        let Span { start, end } = self.reach();
        // A model that crops has its picture off the centre.
        (if self.is_shift_invariant() { (-start).max(end - 1) } else { (end - start) / 2 }) as u32
    }

    /// Returns an area that, upscaled as a picture of its own, gives `area` the whole picture's pixels,
    /// statistics aside.
    pub fn surroundings(&self, area: Area) -> Area {
        // The CPU works in blocks of four pixels, whose rounding reaches up to three times as far as their filters.
        let periods = self.nodes.iter().map(|node| node.op.period());
        let (Span { start, end }, period) =
            (self.reach(), periods.chain([self.period]).fold(4, num_integer::lcm));
        let reach = (-start).max(end) * if self.is_shift_invariant() { 3 } else { 1 };
        area.grown(reach + i64::from(period)).divided(period).scaled(period)
    }
}

/// A tile as a back end is handed it.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    pub tile: Tile,
    /// The size of the largest tile in its band.
    pub usual_size: Size,
    /// Whether alpha goes through the network too. If not, the result is opaque.
    pub has_alpha_pass: bool,
    /// How far from the first picture to the second its result lies, if the graph takes two.
    pub moment: f32,
    /// Where its result belongs in the target, if its section is the last.
    pub place: Rect,
    /// Each of these values is no longer needed above its row, once this piece is done.
    pub spent: &'a [(ValueId, i64)],
}

impl Piece<'_> {
    /// Runs all of `graph` on all of an opaque picture.
    pub fn whole(graph: &Graph, size: Size) -> Self {
        let place = Rect::whole(size.scaled(graph.scale()));
        Self {
            tile: Tile::whole(graph, size),
            usual_size: size,
            has_alpha_pass: false,
            moment: 0.5,
            place,
            spent: &[],
        }
    }
}
