//! The whole upscale in plain f64 loops, sharing no arithmetic with either back end.

use crate::Edge;
use crate::image::Frame;
use crate::model::graph::{Activation, Binary, Filter, Graph, Op, Shape, ShuffleOrder};

/// Features addressed by picture coordinates, which are negative in the margin.
struct Grid {
    margin: i64,
    width: i64,
    channels: usize,
    values: Vec<f64>,
}

impl Grid {
    fn new(shape: Shape, frame: &Frame, value: impl Fn(usize, i64, i64) -> f64) -> Self {
        let (margin, channels) = (i64::from(shape.margin), shape.channels as usize);
        let [width, height] = [frame.width(), frame.height()].map(|side| i64::from(side * shape.scale));
        let mut values = Vec::new();
        for y in -margin..height + margin {
            for x in -margin..width + margin {
                values.extend((0..channels).map(|channel| value(channel, x, y)));
            }
        }
        Self { margin, width: width + 2 * margin, channels, values }
    }

    fn pixel(&self, x: i64, y: i64) -> &[f64] {
        assert!((0..self.width).contains(&(x + self.margin)), "the margin is too narrow");
        &self.values[((y + self.margin) * self.width + x + self.margin) as usize * self.channels..]
            [..self.channels]
    }
}

fn activate(activation: &Activation, channel: usize, x: f64) -> f64 {
    match activation {
        Activation::Identity => x,
        Activation::Relu => x.max(0.0),
        Activation::Slopes(slopes) => x * if x < 0.0 { slopes[channel].into() } else { 1.0 },
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::Silu => x / (1.0 + (-x).exp()),
        Activation::Tanh => x.tanh(),
        Activation::Clip(low, high) => x.clamp((*low).into(), (*high).into()),
    }
}

fn apply(op: &Op, operands: &[&Grid], shape: Shape, channel: usize, x: i64, y: i64) -> f64 {
    let second = |x, y| operands.get(1).map_or(0.0, |grid| grid.pixel(x, y)[channel]);
    let first = |x, y| operands[0].pixel(x, y)[channel];
    match op {
        Op::Map(map) => activate(
            &map.activation,
            channel,
            first(x, y) * f64::from(map.gains[channel]) + f64::from(map.bias[channel]),
        ),
        Op::Binary(Binary::Add) => first(x, y) + second(x, y),
        Op::Binary(Binary::Subtract) => first(x, y) - second(x, y),
        Op::Binary(Binary::Multiply) => first(x, y) * second(x, y),
        Op::Concat => [operands[0].pixel(x, y), operands[1].pixel(x, y)].concat()[channel],
        Op::Resize(resize) => {
            let shift = if resize.is_centred { 0.5 } else { 0.0 };
            let [x, y] = [x, y].map(|position| {
                (position as f64 + shift) * f64::from(resize.down) / f64::from(resize.up) - shift
            });
            match resize.filter {
                Filter::Nearest(rounding) => {
                    first((x + f64::from(rounding)).floor() as i64, (y + f64::from(rounding)).floor() as i64)
                }
                Filter::Linear => sample(x, y, |distance| (1.0 - distance.abs()).max(0.0), first),
                Filter::Cubic(a) => sample(x, y, |distance| cubic(a.into(), distance), first),
            }
        }
        Op::Conv(conv) => {
            let (mut sum, reach) = (f64::from(conv.bias[channel]), i64::from(conv.size / 2));
            for (ky, kx) in (0..conv.size).flat_map(|ky| (0..conv.size).map(move |kx| (ky, kx))) {
                for (input, value) in
                    (0..).zip(operands[0].pixel(x + i64::from(kx) - reach, y + i64::from(ky) - reach))
                {
                    sum += value * f64::from(conv.weight(channel as u32, input, ky, kx));
                }
            }
            activate(&conv.activation, channel, sum) + second(x, y)
        }
        Op::Shuffle(shuffle) => {
            let factor = i64::from(shuffle.factor);
            let within = (y.rem_euclid(factor) * factor + x.rem_euclid(factor)) as usize;
            let from = match shuffle.order {
                ShuffleOrder::ChannelFirst => channel * (factor * factor) as usize + within,
                ShuffleOrder::PixelFirst => within * shape.channels as usize + channel,
            };
            let (x, y) = (x.div_euclid(factor), y.div_euclid(factor));
            operands[0].pixel(x, y)[from] + second(x, y)
        }
    }
}

fn network(graph: &Graph, frame: &Frame, input: impl Fn(usize, i64, i64) -> f64) -> Grid {
    let mut values = vec![Grid::new(graph.shapes[0], frame, input)];
    for (node, &shape) in graph.nodes.iter().zip(&graph.shapes[1..]) {
        let operands: Vec<&Grid> = node.operands.iter().map(|&operand| &values[operand]).collect();
        values
            .push(Grid::new(shape, frame, |channel, x, y| apply(&node.op, &operands, shape, channel, x, y)));
    }
    values.pop().unwrap()
}

/// Keys' cubic with parameter `a`.
fn cubic(a: f64, distance: f64) -> f64 {
    match distance.abs() {
        d if d < 1.0 => (a + 2.0) * d.powi(3) - (a + 3.0) * d.powi(2) + 1.0,
        d if d < 2.0 => a * (d.powi(3) - 5.0 * d.powi(2) + 8.0 * d - 4.0),
        _ => 0.0,
    }
}

/// Samples `value` at a position, with a filter that reaches no further than two pixels.
fn sample(x: f64, y: f64, filter: impl Fn(f64) -> f64, value: impl Fn(i64, i64) -> f64) -> f64 {
    let taps = |centre: f64| (-1..=2).map(move |step| centre.floor() as i64 + step);
    let weighted = taps(y)
        .flat_map(|j| taps(x).map(move |i| (i, j)))
        .map(|(i, j)| (i, j, filter(i as f64 - x) * filter(j as f64 - y)));
    weighted.filter(|tap| tap.2 != 0.0).map(|(i, j, weight)| weight * value(i, j)).sum()
}

fn luma(channels: &[f64]) -> f64 {
    if let [red, green, blue, ..] = channels {
        0.299 * red + 0.587 * green + 0.114 * blue
    } else {
        channels[0]
    }
}

pub(crate) fn upscale(graph: &Graph, frame: &Frame, edge: Edge) -> Frame {
    let (format, scale) = (frame.format(), graph.scale());
    let rgba = |x, y| {
        format
            .unpack(frame.pixel(edge.resolve(x, frame.width()), edge.resolve(y, frame.height())))
            .map(f64::from)
    };
    let colour = network(
        graph,
        frame,
        |channel, x, y| if graph.is_rgb() { rgba(x, y)[channel] } else { luma(&rgba(x, y)) },
    );
    let alpha = format.has_alpha().then(|| network(graph, frame, |_, x, y| rgba(x, y)[3]));

    let mut result = Frame::blank(frame.size().scaled(scale), format);
    let (width, scale) = (i64::from(result.width()), i64::from(scale));
    for (index, pixel) in (0..).zip(result.data_mut().chunks_exact_mut(format.bytes())) {
        let (x, y) = (index % width, index / width);
        let [from_x, from_y] = [x, y].map(|position| (position as f64 + 0.5) / scale as f64 - 0.5);
        let bicubic =
            [0, 1, 2].map(|channel| sample(from_x, from_y, |d| cubic(-0.5, d), |x, y| rgba(x, y)[channel]));
        let [red, green, blue] = match *colour.pixel(x, y) {
            [red, green, blue] if format.has_colour() => [red, green, blue],
            ref network => bicubic.map(|value| value - luma(&bicubic) + luma(network)),
        };
        let alpha = alpha.as_ref().map_or(1.0, |alpha| {
            let around = || (0..9).map(|i| rgba(x / scale + i % 3 - 1, y / scale + i / 3 - 1)[3]);
            luma(alpha.pixel(x, y)).clamp(around().fold(1.0, f64::min), around().fold(0.0, f64::max))
        });
        format.pack([red, green, blue, alpha].map(|value| value as f32), pixel);
    }
    result
}
