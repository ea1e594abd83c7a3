//! Attention between channels. See `shaders/affinities.comp` and `mix.comp`.

use std::ops::Range;

use super::positions::{boxed, folded};
use super::{Binding, Dispatch, Element, Kernel, Packed, Settings, Site, Tensor, one_node_if};
use crate::gpu::caps::Caps;
use crate::gpu::program::{Program, constants, shader};
use crate::image::Area;
use crate::model::attention::{ChannelAttention, Groups};
use crate::model::graph::Graph;
use crate::model::op::{Op, Statistics};
use crate::model::stream::BAND_ROWS;

/// The shader's steps.
const PRODUCTS: u32 = 0;
const TOTALS: u32 = 1;
const WEIGHTS: u32 = 2;

/// Counts the pairs of a quad of queries and a quad of keys.
fn cells(attention: &ChannelAttention) -> u64 {
    (attention.heads() * (attention.width / 4).pow(2)).into()
}

/// Returns among how many invocations a group's rows are shared. None may have two rows in one band, or tiles
/// would change the order of its sums.
fn shares(attention: &ChannelAttention) -> u32 {
    match attention.groups {
        Groups::Windows(_) => 0,
        Groups::Phases(side) => BAND_ROWS.div_ceil(side),
    }
}

/// Returns the bytes of the weights, the totals and the shares for so many groups.
pub(super) fn summary_bytes(attention: &ChannelAttention, groups: usize) -> u64 {
    groups as u64 * cells(attention) * u64::from(4 + 6 * (1 + shares(attention))) * 16
}

/// Returns the groups' side, and whether they are windows.
pub(super) fn side_of(attention: &ChannelAttention) -> (u32, bool) {
    match attention.groups {
        Groups::Windows(side) => (side, true),
        Groups::Phases(side) => (side, false),
    }
}

fn with_shape(program: Program, attention: &ChannelAttention) -> Program {
    let (side, in_windows) = side_of(attention);
    program.with(
        constants![HEADS: attention.heads(), WIDTH: attention.width, SIDE: side, IN_WINDOWS: in_windows],
    )
}

/// Returns the groups that `area` meets, each as one pixel.
fn groups_in(attention: &ChannelAttention, area: Area) -> crate::Size {
    let (side, in_windows) = side_of(attention);
    if in_windows { area.divided(side).size() } else { crate::Size::new(side, side) }
}

/// Counts the area of `pairs` into `summary`. If that reaches the end of `extent`, it leaves the weights there.
fn weigh(attention: &ChannelAttention, pairs: Tensor, extent: Area, summary: Binding) -> Vec<Dispatch> {
    let ((side, in_windows), groups) = (side_of(attention), groups_in(attention, pairs.area));
    let shares = shares(attention).min(extent.y.length() / side).max(1);
    let (all_cells, counts) =
        (groups.area() as u64 * cells(attention), [groups.width, groups.area() as u32, shares]);
    let dispatch = |step: u32, invocations: u64| Dispatch {
        program: with_shape(pairs.program(shader!("affinities", pairs.element)), attention)
            .with(constants![STEP: step, USED: attention.used]),
        bindings: vec![pairs.buffer, Binding::Packed(0), summary],
        push: [&boxed(pairs.area)[..], &counts, &pairs.placed()].concat(),
        groups: folded(invocations.div_ceil(64)),
    };
    let mut dispatches = vec![dispatch(PRODUCTS, all_cells * u64::from(shares))];
    if [pairs.area.x.end, pairs.area.y.end] == [extent.x.end, extent.y.end] {
        dispatches.extend((!in_windows).then(|| dispatch(TOTALS, all_cells * 6)));
        dispatches
            .push(dispatch(WEIGHTS, groups.area() as u64 * u64::from(attention.heads() * attention.width)));
    }
    dispatches
}

fn mix(attention: &ChannelAttention, values: Tensor, weights: Binding, result: Tensor) -> Dispatch {
    let (side, in_windows) = side_of(attention);
    let (rows, spacing) = if in_windows { (num_integer::gcd(side, 4), 1) } else { (4, side) };
    let around = result.area.divided(side).scaled(side);
    let origin = around.corner().map(|at| at as u32);
    let across = (result.size().width * result.block_quads()).div_ceil(128);
    Dispatch {
        program: with_shape(result.program(shader!("mix", result.element)), attention)
            .with(constants![ROWS: rows]),
        bindings: vec![values.buffer, weights, result.buffer],
        push: [
            &boxed(result.area)[..],
            &origin,
            &[groups_in(attention, around).width],
            &values.placed(),
            &result.placed(),
        ]
        .concat(),
        groups: [
            across * result.shape.channels / (4 * result.block_quads()),
            around.size().height.div_ceil(rows * spacing) * spacing,
        ],
    }
}

pub(super) struct Mix;

fn attention_of(op: &Op) -> Option<&ChannelAttention> {
    if let Op::Mix(attention) | Op::Statistics(Statistics::Affinities(attention)) = op {
        Some(attention)
    } else {
        None
    }
}

impl Kernel for Mix {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        one_node_if(attention_of(&graph.nodes[first].op).is_some(), first)
    }

    fn pack(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Packed> {
        Vec::from_iter(
            attention_of(site.op).map(|own| Packed::numbers(Element::F32, own.temperatures.clone())),
        )
    }

    fn dispatch(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Dispatch> {
        let (attention, first) =
            (attention_of(site.op).expect("it takes no others"), site.operands[0].over(site.needed[0]));
        match (site.op, attention.groups) {
            _ if first.area.is_empty() => Vec::new(),
            (Op::Mix(_), Groups::Phases(_)) => {
                vec![mix(attention, first, site.operands[1].buffer, site.result)]
            }
            (Op::Mix(_), Groups::Windows(_)) => {
                let pairs = site.operands[1].over(site.needed[1]);
                let summary =
                    Binding::Scratch(summary_bytes(attention, groups_in(attention, pairs.area).area()));
                weigh(attention, pairs, pairs.area, summary)
                    .into_iter()
                    .chain([mix(attention, first, summary, site.result)])
                    .collect()
            }
            _ => weigh(attention, first, site.canvas.extent(first.shape), site.result.buffer),
        }
    }
}
