//! The whole upscale in plain f64 loops, on the graph before any fusing. It shares no arithmetic and
//! no packing with either back end.

use crate::model::graph::{Activation, Binary, Filter, Graph, Op, Shape, ShuffleOrder};
use crate::{Depth, Edge, Frame, PixelFormat, Ycbcr};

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
                    sum += value
                        * f64::from(
                            conv.weights[(((channel as u32 * conv.inputs + input) * conv.size + ky)
                                * conv.size
                                + kx) as usize],
                        );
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

fn white(depth: Depth) -> f64 {
    match depth {
        Depth::Eight => 255.0,
        Depth::Ten => 1023.0,
        Depth::Sixteen => 65535.0,
        Depth::Float => 1.0,
    }
}

/// Red's and blue's shares; black and the span of luma; grey and the span of chroma.
fn codes(coding: Ycbcr, depth: Depth) -> [f64; 6] {
    let ([red, blue], step) =
        (coding.shares.map(|share| f64::from(share) / 1e4), (white(depth) + 1.0) / 256.0 / white(depth));
    let [black, luma, chroma] =
        if coding.is_full_range { [0.0, 1.0, 1.0] } else { [16.0 * step, 219.0 * step, 224.0 * step] };
    [red, blue, black, luma, 128.0 * step, chroma]
}

fn to_rgba(format: PixelFormat, pixel: &[u8]) -> [f64; 4] {
    let number = |bytes: &[u8]| match *bytes {
        [a, b, c, d] => f64::from(f32::from_le_bytes([a, b, c, d])),
        [low, high] => f64::from(low) + 256.0 * f64::from(high),
        _ => f64::from(bytes[0]),
    };
    let samples: Vec<f64> =
        pixel.chunks(format.depth.bytes()).map(|bytes| number(bytes) / white(format.depth)).collect();
    match (&samples[..], format.coding) {
        (&[y, cb, cr], Some(coding)) => {
            let [kr, kb, black, luma_span, grey, chroma_span] = codes(coding, format.depth);
            let y = (y - black) / luma_span;
            let [red, blue] = [(cr, kr), (cb, kb)]
                .map(|(code, share)| y + (code - grey) / chroma_span * 2.0 * (1.0 - share));
            [red, (y - kr * red - kb * blue) / (1.0 - kr - kb), blue, 1.0]
        }
        (&[red, green, blue, ref alpha @ ..], _) => [red, green, blue, *alpha.first().unwrap_or(&1.0)],
        (grey, _) => [grey[0], grey[0], grey[0], *grey.get(1).unwrap_or(&1.0)],
    }
}

fn to_bytes(format: PixelFormat, [red, green, blue, alpha]: [f64; 4]) -> Vec<u8> {
    let mut samples = match format.coding.map(|coding| codes(coding, format.depth)) {
        Some([kr, kb, black, luma_span, grey, chroma_span]) => {
            let y = kr * red + (1.0 - kr - kb) * green + kb * blue;
            let chroma = |own: f64, share: f64| grey + chroma_span * (own - y) / (2.0 * (1.0 - share));
            vec![black + luma_span * y, chroma(blue, kb), chroma(red, kr)]
        }
        None if format.has_colour() => vec![red, green, blue],
        None => vec![red],
    };
    samples.extend(format.has_alpha().then_some(alpha));
    let bytes = |value: f64| match format.depth {
        Depth::Float => (value as f32).to_le_bytes().to_vec(),
        depth => ((value * white(depth)).round() as u16).to_le_bytes()[..depth.bytes()].to_vec(),
    };
    samples.into_iter().flat_map(|value| bytes(value.clamp(0.0, 1.0))).collect()
}

pub(crate) fn upscale(graph: &Graph, frame: &Frame, edge: Edge) -> Frame {
    let graph = graph.unfused.as_deref().expect("tests keep it");
    let (format, scale) = (frame.format(), graph.scale());
    let rgba =
        |x, y| to_rgba(format, frame.pixel(edge.resolve(x, frame.width()), edge.resolve(y, frame.height())));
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
        pixel.copy_from_slice(&to_bytes(format, [red, green, blue, alpha]));
    }
    result
}
