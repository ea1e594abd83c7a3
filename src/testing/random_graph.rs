//! Seeded networks that use every operation, with values that stay near 0..1.

use fastrand::Rng;

use crate::Model;
use crate::image::tile::Border;
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::graph::ValueId;
use crate::model::op::{Activation, Binary, Conv, Filter, Norm, Resize, Shuffle, ShuffleOrder};

pub(crate) fn numbers(random: &mut Rng, count: u32, size: f32) -> Vec<f32> {
    (0..count).map(|_| (2.0 * random.f32() - 1.0) * size).collect()
}

pub(super) fn layer(random: &mut Rng, inputs: u32, outputs: u32, size: u32) -> Conv {
    let weights = numbers(random, outputs * inputs * size * size, 1.5 / (inputs as f32).sqrt() / size as f32);
    Conv::new(inputs, size, weights, numbers(random, outputs, 0.2))
}

pub(crate) fn conv(
    builder: &mut Builder,
    random: &mut Rng,
    source: ValueId,
    outputs: u32,
    size: u32,
) -> ValueId {
    builder.conv(source, layer(random, builder.shape(source).channels, outputs, size)).unwrap()
}

/// Centres a result on grey, so that clamping hides little of it.
pub(crate) fn finish(mut builder: Builder, last: ValueId, seed: u64) -> Model {
    let faint = builder.with_constants(Binary::Multiply, last, &[0.3], false).unwrap();
    let output = builder.with_constants(Binary::Add, faint, &[0.5], false).unwrap();
    Model::from_graph("random", builder.finish(output).unwrap(), seed)
}

pub(crate) fn model(seed: u64) -> Model {
    let random = &mut Rng::with_seed(seed);
    let colours = [1, 3][random.usize(..2)];
    let mut builder = Builder::new(colours).unwrap();
    let mut tip = Builder::INPUT;
    // Each seed starts at another place in the list, so a few seeds reach everything.
    for step in 4 * seed..4 * seed + 4 {
        let (shape, before) = (builder.shape(tip), tip);
        let (outputs, size) = (random.u32(1..22), [1, 3][random.usize(..2)]);
        let order = [ShuffleOrder::ChannelFirst, ShuffleOrder::PixelFirst][random.usize(..2)];
        let activation = match step % 7 {
            0 => Activation::Relu,
            1 => Activation::Slopes(numbers(random, shape.channels, 0.5)),
            2 => Activation::Sigmoid,
            3 => Activation::Silu(1.0),
            4 => Activation::Tanh,
            5 => Activation::Clip(-0.2, 0.4),
            _ => Activation::Identity,
        };
        let twin = conv(&mut builder, random, tip, shape.channels, size);
        let twin = builder.activate(twin, activation.clone()).unwrap();
        let filter = [Filter::Nearest(0.0), Filter::Linear, Filter::Cubic(-0.75)][(step / 8 % 3) as usize];
        tip = match step % 8 {
            0 => Ok(conv(&mut builder, random, twin, outputs, 3)),
            1 => builder.binary(Binary::Add, before, twin),
            2 => {
                let squares = conv(&mut builder, random, twin, 4 * shape.channels, 1);
                let large = builder.shuffle(squares, Shuffle { factor: 2, order }).unwrap();
                let base =
                    builder.resize(before, 2.0, Resize::new(filter, filter != Filter::Nearest(0.0))).unwrap();
                builder.binary(Binary::Add, large, base)
            }
            3 => builder.concat(&[before, twin, before]),
            4 => builder.binary(Binary::Subtract, twin, before),
            5 => {
                let gate = builder.activate(before, activation).unwrap();
                builder.binary(Binary::Multiply, gate, twin)
            }
            6 => {
                let large = builder.resize(twin, 4.0, Resize::new(filter, random.bool())).unwrap();
                builder.resize(large, 0.75, Resize::new(Filter::Cubic(-0.5), true))
            }
            _ => builder.with_constants(Binary::Subtract, twin, &numbers(random, shape.channels, 0.5), true),
        }
        .unwrap();
    }
    let last = conv(&mut builder, random, tip, colours, 3);
    finish(builder, last, seed)
}

/// Makes a network with its own runtime's borders, and the operations of the large families. Four seeds reach
/// them all.
pub(crate) fn exact_model(seed: u64) -> Model {
    let random = &mut Rng::with_seed(seed);
    let colours = [3, 4, 1][seed as usize % 3];
    let mut builder = Builder::with_inputs(1, colours, Padding::Zeros(0)).unwrap();
    let padded = builder.pad(Builder::INPUT, [2, 2], Some(Border::Reflect(1))).unwrap();
    // Whole blocks share memory, and others are copied.
    let width = if random.u8(..3) == 0 { 12 } else { 16 };
    let first = conv(&mut builder, random, padded, width, 3);
    let tip = (3 * seed..3 * seed + 3)
        .try_fold(first, |tip, step| exact_block(&mut builder, random, tip, step))
        .unwrap();
    let joined = builder.binary(Binary::Add, tip, first).unwrap();
    let unpadded = Conv { padding: 0, growth: -2, ..layer(random, width, colours, 3) };
    let smaller = builder.conv(joined, unpadded).unwrap();
    finish(builder, smaller, seed + 1000)
}

/// Keeps the shape of `source`.
fn exact_block(builder: &mut Builder, random: &mut Rng, source: ValueId, step: u64) -> Result<ValueId> {
    let width = builder.shape(source).channels;
    let norm = |random: &mut Rng, groups| Norm {
        groups,
        epsilon: 1e-2,
        gains: numbers(random, width, 0.7),
        bias: numbers(random, width, 0.2),
    };
    let shuffle = Shuffle {
        factor: 2,
        order: [ShuffleOrder::ChannelFirst, ShuffleOrder::PixelFirst][random.usize(..2)],
    };
    let twin = conv(builder, random, source, width, 3);
    let residual = match step % 12 {
        0 => {
            let joined = (0..3).try_fold(source, |joined, _| {
                let grown = conv(builder, random, joined, 16, 3);
                builder.concat(&[joined, grown])
            })?;
            let last = conv(builder, random, joined, width, 3);
            let inner = builder.binary(Binary::Add, last, twin)?;
            builder.affine(inner, &[0.4], &[0.0])?
        }
        1 => builder.group_norm(twin, norm(random, 4))?,
        2 => {
            let (part, rest) = (builder.slice(twin, 0, 8)?, builder.slice(twin, 8, width.into())?);
            let large = conv(builder, random, part, 8, 11);
            builder.concat(&[large, rest])?
        }
        3 => {
            let layers = [(width, 3, Activation::Relu), (3, width, Activation::Sigmoid)];
            let layer =
                |(inputs, outputs, activation)| Conv { activation, ..layer(random, inputs, outputs, 1) };
            builder.excite(twin, layers.map(layer), twin)?
        }
        4 => {
            let squares = builder.unshuffle(twin, shuffle)?;
            let mixed = conv(builder, random, squares, 4 * width, 3);
            let large = builder.shuffle(mixed, shuffle)?;
            builder.activate(large, Activation::Slopes(numbers(random, width, 0.5)))?
        }
        5 => {
            let normal = builder.layer_norm(twin, norm(random, 1))?;
            builder.activate(normal, Activation::Gelu)?
        }
        6 => {
            let gate = builder.activate(twin, Activation::Sigmoid)?;
            let sum = builder.binary(Binary::Add, twin, source)?;
            let attention = builder.affine(gate, &[1.0], &[-0.5])?;
            builder.binary(Binary::Multiply, sum, attention)?
        }
        7 => {
            let offsets = conv(builder, random, twin, 2 * 4 * 4, 1);
            let large = builder.sample(source, offsets, 2, 4)?;
            builder.resize(large, 0.5, Resize::new(Filter::Cubic(-0.75), true))?
        }
        8 => {
            let gate = builder.activate(twin, Activation::Mish)?;
            builder.binary(Binary::Multiply, gate, source)?
        }
        9 => {
            let larger = builder.pad(twin, [3, 1], None)?;
            let mixed = conv(builder, random, larger, width, 3);
            builder.crop(mixed, [1, 3])?
        }
        10 => {
            let large = builder.resize(twin, 2.0, Resize::new(Filter::Nearest(0.0), false))?;
            let few = conv(builder, random, large, width / 4, 3);
            builder.unshuffle(few, shuffle)?
        }
        _ => (0..3).fold(twin, |tip, _| conv(builder, random, tip, width, 7)),
    };
    builder.binary(Binary::Add, residual, source)
}
