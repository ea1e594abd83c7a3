//! A picture's statistics, which never leave the device. See `shaders/moments.comp` and `summary.comp`.

use super::{Binding, Dispatch, Element, Packed, Tensor, epilogue};
use crate::gpu::program::{constants, shader};
use crate::image::Area;
use crate::model::op::{Op, Statistics};

/// How many workgroups share a block's rows.
const SHARES: u32 = 256;

pub(crate) fn partials_bytes(channels: u32) -> u64 {
    (SHARES * channels * 8).into()
}

pub(crate) fn summary_bytes(channels: u32) -> u64 {
    (channels.next_multiple_of(4) * 5 * 4).into()
}

pub(crate) fn pack(op: &Op) -> Option<Packed> {
    let numbers: Vec<&[f32]> = match op {
        Op::Statistics(Statistics::Excitation(layers)) => {
            layers.iter().flat_map(|layer| [&layer.weights[..], &layer.bias]).collect()
        }
        Op::Statistics(Statistics::GroupNorm(norm)) => vec![&norm.gains, &norm.bias],
        _ => return None,
    };
    Some(Packed::numbers(Element::F32, numbers.concat()))
}

/// Counts the area of `source`, which is a part of `extent`. The parts must come from the top left.
pub(crate) fn count(
    statistics: &Statistics,
    source: &Tensor,
    extent: Area,
    partials: Binding,
    summary: Binding,
) -> [Dispatch; 2] {
    let channels = source.shape.channels;
    let program = shader!("summary", "fp32").with(constants![CHANNELS: channels, SHARES: SHARES]);
    let program = match statistics {
        Statistics::Excitation(layers) => program.with(constants![
            HIDDEN: layers[0].outputs,
            FIRST_ACTIVATION: epilogue::code(&layers[0].activation),
            SECOND_ACTIVATION: epilogue::code(&layers[1].activation),
        ]),
        Statistics::GroupNorm(norm) => {
            program.with(constants![GROUP_CHANNELS: channels / norm.groups, EPSILON: norm.epsilon])
        }
    };
    [
        Dispatch {
            program: shader!("moments", source.element)
                .with(constants![CHANNELS: channels, BLOCK_SIZE: source.block_size]),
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
