//! A picture's statistics, which never leave the device. See `shaders/moments.comp` and `summary.comp`.

use std::ops::Range;

use super::{Binding, Dispatch, Element, Kernel, Packed, Settings, Site, Tensor, epilogue, mix, one_node_if};
use crate::gpu::caps::Caps;
use crate::gpu::program::{constants, shader};
use crate::image::Area;
use crate::model::graph::Graph;
use crate::model::op::{Op, Shrinking, Statistics};

/// How many workgroups share a block's rows.
const SHARES: u32 = 256;

/// Returns the bytes that the statistics `op` keeps of so many channels.
pub(crate) fn summary_bytes(op: &Op, channels: u32) -> u64 {
    match op {
        Op::Statistics(Statistics::Affinities(attention)) => {
            mix::summary_bytes(attention, mix::side_of(attention).0.pow(2) as usize)
        }
        Op::Statistics(Statistics::Thumbnail(_)) => {
            (Shrinking::MOST_PIXELS.pow(2) * channels.next_multiple_of(16) * 4).into()
        }
        _ => (channels.next_multiple_of(4) * 5 * 4).into(),
    }
}

pub(super) struct Summary;

impl Kernel for Summary {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        one_node_if(
            matches!(
                graph.nodes[first].op,
                Op::Statistics(Statistics::Excitation(_) | Statistics::GroupNorm(_))
            ),
            first,
        )
    }

    fn pack(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Packed> {
        let numbers: Vec<&[f32]> = match site.op {
            Op::Statistics(Statistics::Excitation(layers)) => {
                layers.iter().flat_map(|layer| [&layer.weights[..], &layer.bias]).collect()
            }
            Op::Statistics(Statistics::GroupNorm(norm)) => vec![&norm.gains, &norm.bias],
            _ => Vec::new(),
        };
        vec![Packed::numbers(Element::F32, numbers.concat())]
    }

    fn dispatch(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Dispatch> {
        match (site.op, site.operands[0].over(site.needed[0])) {
            (Op::Statistics(statistics), counted) if !counted.area.is_empty() => {
                count(statistics, &counted, site.canvas.extent(counted.shape), site.result.buffer).into()
            }
            _ => Vec::new(),
        }
    }
}

/// Counts the area of `source`, which is a part of `extent`. The parts must come from the top left.
fn count(statistics: &Statistics, source: &Tensor, extent: Area, summary: Binding) -> [Dispatch; 2] {
    let channels = source.shape.channels;
    let partials = Binding::Scratch((SHARES * channels * 8).into());
    let is_fixed = source.element == Element::F16 && matches!(statistics, Statistics::Excitation(_));
    let program =
        shader!("summary", "fp32").with(constants![CHANNELS: channels, SHARES: SHARES, IS_FIXED: is_fixed]);
    let program = match statistics {
        Statistics::Excitation(layers) => program.with(constants![
            HIDDEN: layers[0].outputs,
            FIRST_ACTIVATION: epilogue::code(&layers[0].activation),
            SECOND_ACTIVATION: epilogue::code(&layers[1].activation),
        ]),
        Statistics::GroupNorm(norm) => {
            program.with(constants![GROUP_CHANNELS: channels / norm.groups, EPSILON: norm.epsilon])
        }
        _ => unreachable!("the others have kernels of their own"),
    };
    [
        Dispatch {
            program: shader!("moments", source.element)
                .with(constants![CHANNELS: channels, BLOCK_SIZE: source.block_size, IS_FIXED: is_fixed]),
            bindings: vec![source.buffer, partials],
            push: source.geometry(&[&source.view(source.area)]),
            groups: [SHARES, source.blocks()],
        },
        Dispatch {
            program,
            bindings: vec![partials, Binding::Packed(0), summary],
            push: vec![
                (extent.size().area() as f32).to_bits(),
                (source.area.corner() == extent.corner()).into(),
            ],
            groups: [1, 1],
        },
    ]
}
