//! The operations between convolutions that take each pixel from other places.

use std::ops::Range;

use super::elementwise::Operands;
use super::tensor::{Tensor, cover};
use super::{Binding, Dispatch, Element, Kernel, Packed, Settings, Site, one_node_if};
use crate::Size;
use crate::gpu::caps::Caps;
use crate::gpu::program::{constants, shader};
use crate::model::fusion::WIDE_SHUFFLE;
use crate::model::graph::Graph;
use crate::model::op::{Filter, Op, Resize, Shuffle, Warp};

pub(super) struct Resample;

impl Kernel for Resample {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        let op = &graph.nodes[first].op;
        one_node_if(
            matches!(op, Op::Shuffle(_) | Op::Unshuffle(_) | Op::Resize(_) | Op::Sample { .. } | Op::Warp(_)),
            first,
        )
    }

    fn overruns(&self, _: &Site, _: Settings) -> bool {
        false
    }

    fn pack(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Packed> {
        let Op::Resize(resize) = site.op else { return Vec::new() };
        let phases = resize.phases().flat_map(|(first, weights)| [first as f32].into_iter().chain(weights));
        vec![Packed::numbers(Element::F32, phases)]
    }

    fn dispatch(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Dispatch> {
        vec![resample(site.op, site.operands[0], site.operands.get(1).copied(), site.result)]
    }
}

fn resample(op: &Op, first: Tensor, second: Option<Tensor>, result: Tensor) -> Dispatch {
    let (operation, up, down, (channel_step, pixel_step)) = match *op {
        Op::Shuffle(shuffle) => (0, shuffle.factor, 1, shuffle.steps(result.shape.channels)),
        Op::Resize(resize) if resize.repeats_pixels() => (0, resize.up, 1, (1, 0)),
        Op::Unshuffle(shuffle) => (1, 1, shuffle.factor, shuffle.steps(first.shape.channels)),
        Op::Resize(resize) => (2, resize.up, resize.down, (1, 0)),
        Op::Sample { factor, .. } => (3, factor, 1, (1, 0)),
        Op::Warp(warp) => (4 + u32::from(warp.blends), 1, 1, (1, 0)),
        _ => unreachable!("the others have shaders of their own"),
    };
    let periods = result.area.divided(up).scaled(down);
    let skipped = result.area.corner().map(|at| at.rem_euclid(up.into()) as u32);
    let second_is_large = second.is_some_and(|second| second.shape.scale != first.shape.scale);
    let second = second.map(|second| second.over(if second_is_large { result.area } else { periods }));
    let operands = Operands { first: first.over(periods), second, result };
    let (groups, reach) = match *op {
        Op::Shuffle(shuffle)
            if result.block_size == 1 && result.shape.channels < WIDE_SHUFFLE && !second_is_large =>
        {
            return narrow_shuffle(shuffle, operands, skipped);
        }
        Op::Sample { groups, .. } => (groups, Op::SAMPLE_REACH),
        Op::Warp(warp) => (1, warp.reach()),
        _ => (1, Resize::REACH),
    };
    let program = operands.program(shader!("resample", result.element), operation).with(constants![
        UP: up,
        DOWN: down,
        CHANNEL_STEP: channel_step,
        PIXEL_STEP: pixel_step,
        SECOND_IS_LARGE: second_is_large,
        MOVES_QUADS: channel_step == 1 && pixel_step.is_multiple_of(4),
        GROUPS: groups,
        REACH: reach as f32,
        IS_CUBIC: matches!(op, Op::Resize(Resize { filter: Filter::Cubic(_) | Filter::Nearest(_), .. }) | Op::Warp(Warp { blends: true, .. })),
        MOTION_GAIN: if let Op::Warp(warp) = op { (warp.shrink as f32).recip() } else { 1.0 },
    ]);
    operands.dispatch(program, matches!(op, Op::Resize(_)).then_some(Binding::Packed(0)), skipped, first.area)
}

fn narrow_shuffle(
    shuffle: Shuffle,
    Operands { first, second: base, result }: Operands,
    skipped: [u32; 2],
) -> Dispatch {
    let (channel_step, pixel_step) = shuffle.steps(result.shape.channels);
    let tensors = [first, base.unwrap_or(first), result];
    Dispatch {
        program: shader!("shuffle", result.element).with(constants![
            FACTOR: shuffle.factor,
            CHANNELS: result.shape.channels,
            SOURCE_BLOCK_SIZE: first.block_size,
            CHANNEL_STEP: channel_step,
            PIXEL_STEP: pixel_step,
            BASE_BLOCK_SIZE: base.map_or(0, |base| base.block_size),
        ]),
        bindings: tensors.map(|tensor| tensor.buffer).into(),
        push: result.geometry(&[&skipped, tensors.map(|tensor| tensor.view(tensor.area)).as_flattened()]),
        groups: cover(
            Size { height: result.size().height + skipped[1], ..result.size() },
            [32, 4 * shuffle.factor],
        ),
    }
}
