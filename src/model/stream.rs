//! Streams a picture through a deep network in sections, with the whole picture's result.
//!
//! A deep network's halo is larger than any tile, but a section's is small. So the sections follow one
//! another down the picture, each a few rows behind the one before, and only the rows between them
//! are kept. A section that ends in a barrier, such as statistics, finishes the picture before the next one starts.

use std::collections::HashMap;

use super::graph::{Graph, ValueId};
use super::tile::{Canvas, Footprint, Section, Tile};
use crate::image::{Area, Span};
use crate::{Result, Size};

/// The rows that a section advances by. More waste less on halos, and take more memory.
pub(crate) const BAND_ROWS: u32 = 192;
/// A section ends where fewest values are alive, among the places with a halo in this range.
const SECTION_HALO: [f64; 2] = [8.0, 24.0];

/// Counts the numbers for each pixel that nodes from `cut` on need of those before.
fn alive(graph: &Graph, cut: usize) -> f64 {
    let values = (1..=cut).filter(|&value| graph.last_use(value) >= cut && !graph.is_statistics(value));
    values.map(|value| graph.shapes[value].values()).sum()
}

/// Counts the most numbers that a stream keeps for each pixel of the whole picture.
pub(crate) fn kept_values(graph: &Graph) -> f64 {
    (1..graph.output()).filter(|&cut| graph.is_barrier(cut)).map(|cut| alive(graph, cut)).fold(0.0, f64::max)
}

pub(crate) fn sections(graph: &Graph) -> Vec<Section> {
    let (mut sections, mut start) = (Vec::new(), 0);
    while start < graph.output() {
        let (mut halos, mut best) = (vec![0.0; graph.shapes.len()], None::<(f64, usize)>);
        let (mut end, mut thumbnail_until) = (graph.output(), 0);
        for index in start..graph.output() {
            let halo_through = |(position, &operand): (usize, &ValueId)| {
                let own = Area::from(Size::new(1, 1));
                let beyond = graph.needed(index, position, own).x.length().saturating_sub(1);
                halos[operand] + f64::from(beyond) / 2.0 / graph.shapes[operand].scale.ratio()
            };
            let halo = graph.nodes[index].operands.iter().enumerate().map(halo_through).fold(0.0, f64::max);
            halos[index + 1] = halo;
            if let Some((_, cut)) = best.filter(|_| halo > SECTION_HALO[1]) {
                end = cut;
                break;
            }
            if graph.is_barrier(index + 1) {
                end = index + 1;
                break;
            }
            // The last two nodes may be one dispatch, and so may those around a transient value.
            let is_inside_kernel = index + 2 >= graph.output() || graph.is_transient(index + 1);
            // A thumbnail belongs to no row of the picture, so it cannot be kept in strips.
            thumbnail_until = thumbnail_until.max(if graph.shapes[index + 1].is_thumbnail {
                graph.last_use(index + 1) + 1
            } else {
                0
            });
            let may_cut = halo >= SECTION_HALO[0] && !is_inside_kernel && index + 1 >= thumbnail_until;
            if may_cut && best.is_none_or(|best| alive(graph, index + 1) <= best.0) {
                best = Some((alive(graph, index + 1), index + 1));
            }
        }
        start = sections.push_mut(Section { start, end }).end;
    }
    sections
}

/// One section's work on some rows, which are cut into tiles of at most `size`.
pub(crate) struct Band {
    pub all: Tile,
    pub size: Size,
    /// Each of these values is no longer needed above its row, once the band is done.
    pub spent: Vec<(ValueId, i64)>,
}

impl Band {
    pub fn tiles(&self) -> impl Iterator<Item = Tile> {
        let Self { all, size, .. } = *self;
        let row = move |y| all.area.x.parts(size.width).map(move |x| Tile { area: Area { x, y }, ..all });
        all.area.y.parts(size.height).flat_map(row)
    }
}

/// The order of work that makes one region of a result.
pub(crate) struct Stream {
    pub bands: Vec<Band>,
    /// The columns that each value has as it passes between sections.
    pub columns: Vec<Span>,
}

impl Stream {
    /// Takes `all` through its one section, in tiles of at most `size`.
    pub fn single(all: Tile, size: Size) -> Self {
        Self { bands: vec![Band { all, size, spent: Vec::new() }], columns: Vec::new() }
    }

    /// `tile_size` is asked once for each section, with all that the section has to do.
    pub fn new(graph: &Graph, region: Tile, mut tile_size: impl FnMut(Tile) -> Result<Size>) -> Result<Self> {
        let plan = Sections { graph, canvas: region.canvas, sections: sections(graph) };
        let goal = |end| if graph.is_barrier(end) { region.canvas.area() } else { Area::default() };
        let mut goals = Vec::from_iter(plan.sections.iter().map(|section| goal(section.end)));
        goals[plan.sections.len() - 1] = region.area;
        for index in (0..goals.len()).rev() {
            for (maker, needed) in plan.demands(index, goals[index]) {
                goals[maker] = goals[maker].around(needed);
            }
        }
        let (mut columns, mut sizes) = (vec![Span::default(); graph.shapes.len()], Vec::new());
        for (index, &goal) in goals.iter().enumerate() {
            let all = plan.tile(index, goal);
            all.section.exports(graph).for_each(|value| columns[value] = all.share(graph, value).x);
            sizes.push(if goal.is_empty() { Size::new(1, 1) } else { tile_size(all)? });
        }
        Ok(Self { bands: plan.bands(goals, &sizes), columns })
    }
}

struct Sections<'a> {
    graph: &'a Graph,
    canvas: Canvas,
    sections: Vec<Section>,
}

impl Sections<'_> {
    fn tile(&self, section: usize, area: Area) -> Tile {
        Tile { section: self.sections[section], area, canvas: self.canvas }
    }

    /// What a section reads of the feature maps of earlier ones, to do `area`.
    fn imports(&self, section: usize, area: Area) -> Vec<(ValueId, Area)> {
        let footprint = Footprint::new(self.graph, self.tile(section, area));
        let values = self.sections[section]
            .imports(self.graph)
            .into_iter()
            .filter(|&value| !self.graph.is_statistics(value));
        let needed = |value| match self.sections[section].permuted(self.graph) {
            _ if area.is_empty() => area,
            Some(permuted) if permuted == value => self.canvas.extent(self.graph.shapes[value]),
            _ => footprint.computed[value],
        };
        values.map(|value| (value, needed(value))).collect()
    }

    /// Lists the areas that earlier sections must have done before a section can do `area`.
    fn demands(&self, section: usize, area: Area) -> impl Iterator<Item = (usize, Area)> {
        let maker = |value| self.sections.partition_point(|section| section.end < value);
        let imports = self.imports(section, area).into_iter().filter(|import| !import.1.is_empty());
        imports
            .map(move |(value, needed)| (maker(value), self.canvas.cover(self.graph.shapes[value], needed)))
    }

    /// `left` is what each section has still to do.
    fn bands(&self, mut left: Vec<Area>, sizes: &[Size]) -> Vec<Band> {
        let mut bands = Vec::new();
        let mut pending: Vec<_> =
            (0..left.len()).map(|section| self.imports(section, left[section])).collect();
        let down_to = |area: Area, end: i64| Area { y: Span::new(area.y.start, end).within(area.y), ..area };
        let mut first = 0;
        for last in (0..left.len())
            .filter(|&last| self.graph.is_barrier(self.sections[last].end) || last + 1 == self.sections.len())
        {
            let rows: Vec<Span> = left[last].y.parts(BAND_ROWS).collect();
            for (round, span) in rows.iter().enumerate() {
                let mut ends = vec![if round + 1 == rows.len() { i64::MAX } else { i64::MIN / 2 }; last + 1];
                ends[last] = span.end;
                for section in (first..=last).rev() {
                    for (maker, needed) in self.demands(section, down_to(left[section], ends[section])) {
                        ends[maker] = ends[maker].max(needed.y.end);
                    }
                }
                for section in first..=last {
                    let area = down_to(left[section], ends[section]);
                    if area.is_empty() {
                        continue;
                    }
                    left[section].y.start = area.y.end;
                    pending[section] = self.imports(section, left[section]);
                    let first_needed = |value: ValueId| {
                        let uses = pending
                            .iter()
                            .flatten()
                            .filter(|import| import.0 == value && !import.1.is_empty());
                        (value, uses.map(|import| import.1.y.start).min().unwrap_or(i64::MAX))
                    };
                    let spent = pending[section].iter().map(|import| first_needed(import.0)).collect();
                    bands.push(Band { all: self.tile(section, area), size: sizes[section], spent });
                }
            }
            first = last + 1;
        }
        bands
    }
}

/// Some rows of a value that passes between sections. Statistics are one strip, with index 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Strip {
    pub for_alpha: bool,
    pub value: ValueId,
    pub index: i64,
}

impl Strip {
    const ROWS: i64 = 16;

    /// The strips that `area` of a value lies in, each with its own area.
    pub fn under(
        value: ValueId,
        for_alpha: bool,
        area: Area,
        columns: &[Span],
    ) -> impl Iterator<Item = (Self, Area)> {
        area.divided(Self::ROWS as u32).y.range().map(move |index| {
            let y = Span::new(index * Self::ROWS, (index + 1) * Self::ROWS);
            (Self { for_alpha, value, index }, Area { x: columns[value], y })
        })
    }

    /// Takes out of `strips` those that lie wholly above the rows in `spent`.
    pub fn take_spent<T>(strips: &mut HashMap<Self, T>, spent: &[(ValueId, i64)]) -> Vec<T> {
        let is_spent = |strip: &Self| {
            spent.iter().any(|&(value, row)| value == strip.value && (strip.index + 1) * Self::ROWS <= row)
        };
        strips.extract_if(|strip, _| is_spent(strip)).map(|entry| entry.1).collect()
    }
}
