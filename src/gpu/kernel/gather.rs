//! The operations whose pixels depend on the size of the whole picture. See `shaders/gather.comp` and `shrink.comp`.

use std::ops::Range;

use super::dispatch::indices;
use super::positions::boxed;
use super::{Binding, Dispatch, Element, Kernel, Packed, Settings, Site, one_node_if};
use crate::gpu::caps::Caps;
use crate::gpu::program::{constants, shader};
use crate::image::Area;
use crate::model::graph::Graph;
use crate::model::op::{Op, Permutation, Statistics};

pub(super) struct Gather;

/// Rows that lie `step` apart.
struct Rows {
    first: i64,
    step: i64,
    count: i64,
}

/// Covers `rows`, which rise, with few runs.
fn runs(rows: impl Iterator<Item = i64>) -> Vec<Rows> {
    let mut runs: Vec<Rows> = Vec::new();
    for row in rows {
        match runs.last_mut() {
            Some(run) if run.count == 1 => (run.step, run.count) = (row - run.first, 2),
            Some(run) if run.first + run.step * run.count == row => run.count += 1,
            _ => runs.push(Rows { first: row, step: 1, count: 1 }),
        }
    }
    runs
}

impl Kernel for Gather {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        let op = &graph.nodes[first].op;
        one_node_if(
            matches!(op, Op::Permute(_) | Op::MaxPool(_) | Op::Stretch(_) | Op::Blank | Op::Thumbnail),
            first,
        )
    }

    fn pack(&self, _: &Site, _: Settings, _: &Caps) -> Vec<Packed> {
        Vec::new()
    }

    /// A permutation may be given only some rows of its source, and then makes only what comes from those.
    fn dispatch(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Dispatch> {
        let (source, result, canvas) = (site.operands[0], site.result, site.canvas);
        let [source_size, size] = [source, result].map(|tensor| canvas.extent(tensor.shape).size());
        let (operation, sides): (u32, _) = match site.op {
            Op::Permute(Permutation::Interleave(_)) => (0, size),
            Op::Permute(Permutation::Deinterleave(_)) => (1, size),
            Op::Permute(Permutation::Roll) => (2, size),
            Op::MaxPool(_) => (3, source_size),
            Op::Stretch(_) => (4, size),
            Op::Blank => (5, canvas.picture),
            _ => (6, size),
        };
        let own: &[_] = match *site.op {
            Op::Permute(Permutation::Interleave(parts) | Permutation::Deinterleave(parts)) => {
                &constants![PARTS: parts]
            }
            Op::MaxPool(own) | Op::Stretch(own) => {
                &constants![TAPS: own.taps, SPACING: own.spacing, STRIDE: own.stride, SPAN: own.span]
            }
            _ => &[],
        };
        let has_source = |&row: &i64| match site.op {
            Op::Permute(permutation) => source.area.y.range().contains(&permutation.source(row, size.height)),
            _ => true,
        };
        let dispatch = |Rows { first, step, count }| {
            let program = result.program(shader!("gather", result.element)).with(own.iter().copied());
            let place = [
                result.area.x.start as u32,
                first as u32,
                result.size().width,
                step as u32,
                canvas.wraps.into(),
            ];
            Dispatch {
                program: program.with(constants![OPERATION: operation, CHANNELS: result.shape.channels]),
                bindings: vec![source.buffer, result.buffer],
                push: [
                    &boxed(source.area)[..],
                    &[sides.width, sides.height],
                    &place,
                    &source.placed(),
                    &result.placed(),
                ]
                .concat(),
                groups: [(result.size().width * result.block_quads()).div_ceil(128), count as u32],
            }
        };
        runs(result.area.y.range().filter(has_source)).into_iter().map(dispatch).collect()
    }
}

pub(super) struct Shrink;

impl Kernel for Shrink {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        one_node_if(matches!(graph.nodes[first].op, Op::Statistics(Statistics::Thumbnail(_))), first)
    }

    fn pack(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Packed> {
        let Op::Statistics(Statistics::Thumbnail(shrinking)) = site.op else {
            unreachable!("it takes no others")
        };
        let numbers =
            indices([18, site.operands[0].stored_channels().next_multiple_of(4)]).map(|[entry, channel]| {
                match (shrinking.weights.chunks_exact(16).nth(channel as usize), entry) {
                    (None, _) => 0.0,
                    (Some(filter), 16) => filter.iter().sum(),
                    (Some(_), 17) => shrinking.bias[channel as usize],
                    (Some(filter), tap) => filter[tap as usize],
                }
            });
        vec![Packed::numbers(Element::F32, numbers)]
    }

    fn dispatch(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Dispatch> {
        let (source, (rounds, size)) = (site.operands[0], site.canvas.thumbnail());
        let cells = site.needed[0].divided(4u32.pow(rounds)).within(Area::from(size)).size();
        let dispatch = Dispatch {
            program: source
                .program(shader!("shrink", source.element))
                .with(constants![CHANNELS: source.shape.channels]),
            bindings: vec![source.buffer, Binding::Packed(0), site.result.buffer],
            push: [&boxed(site.needed[0])[..], &[rounds, size.width], &source.placed()].concat(),
            groups: [cells.width * source.shape.channels.div_ceil(4 * source.block_quads()), cells.height],
        };
        Vec::from_iter((cells.area() > 0).then_some(dispatch))
    }
}
