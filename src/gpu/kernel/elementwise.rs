//! The operations between convolutions, which every layer-by-layer variant shares.

use super::tensor::{Tensor, cover};
use super::{Binding, Dispatch, Element, epilogue, shader};
use crate::image::Size;
use crate::model::graph::{Activation, Binary, Op, Shuffle};

/// `base` is added to every pixel of its square.
pub(crate) fn shuffle(shuffle: Shuffle, source: &Tensor, base: Option<&Tensor>, result: &Tensor) -> Dispatch {
    let (factor, channels, margin) = (shuffle.factor, result.shape.channels, result.shape.margin);
    let (channel_step, pixel_step) = shuffle.steps(channels);
    let views = [source, base.unwrap_or(source)].map(|tensor| tensor.view(margin.div_ceil(factor)));
    let skipped = margin.next_multiple_of(factor) - margin;
    let layout = [result.stored_channels(), source.block_size, result.block_size];
    Dispatch {
        shader: shader!("shuffle", result.element),
        constants: [
            &[factor, channels][..],
            &layout,
            &[channel_step, pixel_step, base.map_or(0, |base| base.block_size)],
        ]
        .concat(),
        subgroup: None,
        bindings: vec![source.into(), base.unwrap_or(source).into(), result.into()],
        push: [result.geometry(&views), vec![skipped]].concat(),
        groups: cover(Size { height: result.size.height + skipped, ..result.size }, [32, 4 * factor]),
    }
}

/// Any operation of `shaders/elementwise.comp`.
pub(crate) fn elementwise(op: &Op, first: &Tensor, second: Option<&Tensor>, result: &Tensor) -> Dispatch {
    const WORKGROUP: u32 = 128;
    const ELEMENTS_AN_INVOCATION: u32 = 4;
    let (second, margin) = (second.unwrap_or(first), result.shape.margin);
    let unused = || Binding::numbers(Element::F32, [0.0; 5]);
    let (mut channels, mut phases, mut activation, mut up, mut down) =
        (unused(), unused(), &Activation::Identity, 1, 1);
    let operation = match op {
        Op::Map(map) => {
            (channels, activation) = (
                epilogue::channels(&map.gains, &map.bias, &map.activation, result.shape.channels),
                &map.activation,
            );
            0
        }
        Op::Binary(Binary::Add) => 1,
        Op::Binary(Binary::Subtract) => 2,
        Op::Binary(Binary::Multiply) => 3,
        Op::Concat => 4,
        Op::Resize(resize) => {
            let numbers =
                resize.phases().flat_map(|(first, weights)| [first as f32].into_iter().chain(weights));
            (phases, up, down) = (Binding::numbers(Element::F32, numbers), resize.up, resize.down);
            5
        }
        Op::Conv(_) | Op::Shuffle(_) => unreachable!("these have shaders of their own"),
    };
    let layout = [
        result.shape.channels,
        result.blocks(),
        result.block_size,
        first.shape.channels,
        first.block_size,
        second.block_size,
    ];
    let views = [first, second].map(|tensor| tensor.view(op.margin_needed(0, margin)));
    Dispatch {
        shader: shader!("elementwise", result.element),
        constants: [&[operation][..], &layout, &[epilogue::code(activation), up, down]].concat(),
        subgroup: None,
        bindings: vec![first.into(), second.into(), channels, phases, result.into()],
        push: [result.geometry(&views), vec![margin.next_multiple_of(up) - margin]].concat(),
        groups: [
            (result.size.width * result.block_size).div_ceil(WORKGROUP * ELEMENTS_AN_INVOCATION).min(65_535),
            result.size.height,
        ],
    }
}
