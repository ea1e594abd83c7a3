//! The operations between convolutions, which every layer-by-layer variant shares.

use super::tensor::{Tensor, cover};
use super::{Binding, Dispatch, Element, Packed, epilogue};
use crate::gpu::program::{constants, shader};
use crate::image::Size;
use crate::model::graph::{Activation, Binary, Op, Shuffle};

/// `base` is added to every pixel of its square.
pub(crate) fn shuffle(shuffle: Shuffle, source: &Tensor, base: Option<&Tensor>, result: &Tensor) -> Dispatch {
    let (factor, channels, margin) = (shuffle.factor, result.shape.channels, result.shape.margin);
    let (channel_step, pixel_step) = shuffle.steps(channels);
    let views = [source, base.unwrap_or(source)].map(|tensor| tensor.view(margin.div_ceil(factor)));
    let skipped = margin.next_multiple_of(factor) - margin;
    Dispatch {
        program: shader!("shuffle", result.element).with(constants![
            FACTOR: factor,
            CHANNELS: channels,
            STORED_CHANNELS: result.stored_channels(),
            SOURCE_BLOCK_SIZE: source.block_size,
            RESULT_BLOCK_SIZE: result.block_size,
            CHANNEL_STEP: channel_step,
            PIXEL_STEP: pixel_step,
            BASE_BLOCK_SIZE: base.map_or(0, |base| base.block_size),
        ]),
        bindings: vec![source.into(), base.unwrap_or(source).into(), result.into()],
        push: [result.geometry(&views), vec![skipped]].concat(),
        groups: cover(Size { height: result.size.height + skipped, ..result.size }, [32, 4 * factor]),
    }
}

/// The numbers for each channel, and for each phase of a resize.
pub(crate) fn pack(op: &Op, result: &Tensor) -> [Packed; 2] {
    let mut packed = [(); 2].map(|()| Packed::numbers(Element::F32, [0.0; 5]));
    match op {
        Op::Map(map) => {
            packed[0] = epilogue::channels(&map.gains, &map.bias, &map.activation, result.shape.channels)
        }
        Op::Resize(resize) => {
            let numbers =
                resize.phases().flat_map(|(first, weights)| [first as f32].into_iter().chain(weights));
            packed[1] = Packed::numbers(Element::F32, numbers);
        }
        _ => {}
    }
    packed
}

/// Any operation of `shaders/elementwise.comp`.
pub(crate) fn elementwise(op: &Op, first: &Tensor, second: Option<&Tensor>, result: &Tensor) -> Dispatch {
    const WORKGROUP: u32 = 128;
    const ELEMENTS_AN_INVOCATION: u32 = 4;
    let (second, margin) = (second.unwrap_or(first), result.shape.margin);
    let operation: u32 = match op {
        Op::Map(_) => 0,
        Op::Binary(Binary::Add) => 1,
        Op::Binary(Binary::Subtract) => 2,
        Op::Binary(Binary::Multiply) => 3,
        Op::Concat => 4,
        Op::Resize(_) => 5,
        Op::Conv(_) | Op::Shuffle(_) => unreachable!("these have shaders of their own"),
    };
    let activation = if let Op::Map(map) = op { &map.activation } else { &Activation::Identity };
    let (up, down) = if let Op::Resize(resize) = op { (resize.up, resize.down) } else { (1, 1) };
    let views = [first, second].map(|tensor| tensor.view(op.margin_needed(0, margin)));
    Dispatch {
        program: shader!("elementwise", result.element).with(constants![
            OPERATION: operation,
            CHANNELS: result.shape.channels,
            BLOCKS: result.blocks(),
            BLOCK_SIZE: result.block_size,
            FIRST_CHANNELS: first.shape.channels,
            FIRST_BLOCK_SIZE: first.block_size,
            SECOND_BLOCK_SIZE: second.block_size,
            ACTIVATION: epilogue::code(activation),
            UP: up,
            DOWN: down,
        ]),
        bindings: vec![first.into(), second.into(), Binding::Packed(0), Binding::Packed(1), result.into()],
        push: [result.geometry(&views), vec![margin.next_multiple_of(up) - margin]].concat(),
        groups: [
            (result.size.width * result.block_size).div_ceil(WORKGROUP * ELEMENTS_AN_INVOCATION).min(65_535),
            result.size.height,
        ],
    }
}
