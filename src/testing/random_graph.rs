//! Seeded networks that use every operation, with values that stay near 0..1.

use fastrand::Rng;

use crate::Model;
use crate::model::builder::Builder;
use crate::model::graph::{Activation, Binary, Conv, Filter, Resize, Shuffle, ShuffleOrder, ValueId};

fn numbers(random: &mut Rng, count: u32, size: f32) -> Vec<f32> {
    (0..count).map(|_| (2.0 * random.f32() - 1.0) * size).collect()
}

pub(crate) fn conv(
    builder: &mut Builder,
    random: &mut Rng,
    source: ValueId,
    outputs: u32,
    size: u32,
) -> ValueId {
    let inputs = builder.shape(source).channels;
    let weights = numbers(random, outputs * inputs * size * size, 1.5 / (inputs as f32).sqrt() / size as f32);
    builder
        .conv(
            source,
            Conv {
                inputs,
                outputs,
                size,
                weights,
                bias: numbers(random, outputs, 0.2),
                activation: Activation::Identity,
            },
        )
        .unwrap()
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
            3 => Activation::Silu,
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
