//! The whole upscale in plain f64 loops, on the graph before any fusing. It shares no arithmetic and
//! no packing with either back end.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

mod attention;

use crate::image::tile::Border;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::{Activation, Binary, Conv, Filter, Norm, Op, Shuffle, ShuffleOrder, Statistics};
use crate::{Depth, Edge, Frame, PixelFormat, Ycbcr};

type Pixel = Rc<[f64]>;

/// Works out each pixel of each value when it is first asked for, and so knows nothing of tiles or halos.
struct Network<'a> {
    graph: &'a Graph,
    picture: [i64; 2],
    /// The picture's size, rounded up.
    canvas: [i64; 2],
    wraps: bool,
    input: &'a dyn Fn(usize, i64, i64) -> f64,
    known: RefCell<HashMap<(ValueId, i64, i64), Pixel>>,
}

fn activate(activation: &Activation, channel: usize, x: f64) -> f64 {
    match activation {
        Activation::Identity => x,
        Activation::Relu => x.max(0.0),
        Activation::Slopes(slopes) => x * if x < 0.0 { slopes[channel].into() } else { 1.0 },
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::Silu(_) => x / (1.0 + (-x).exp()),
        Activation::Mish => x * x.exp().ln_1p().tanh(),
        // The normal density, integrated by the midpoint rule.
        Activation::Gelu => {
            let density = |step: i32| (-(x * (f64::from(step) + 0.5) / 200.0).powi(2) / 2.0).exp();
            x * (0.5 + (0..200).map(density).sum::<f64>() * x / 200.0 / std::f64::consts::TAU.sqrt())
        }
        Activation::Tanh => x.tanh(),
        Activation::Clip(low, high) => x.clamp((*low).into(), (*high).into()),
    }
}

/// `taps` are the pixels under the filter, row by row.
fn convolve(conv: &Conv, taps: &[Pixel]) -> Vec<f64> {
    let filters = conv.weights.chunks(conv.weights.len() / conv.bias.len()).zip(&conv.bias).enumerate();
    let sum = |channel: usize, filter: &[f32]| -> f64 {
        let input = |(input, weights): (usize, &[f32])| -> f64 {
            let input = if conv.is_depthwise { channel } else { input };
            weights.iter().zip(taps).map(|(&weight, tap)| f64::from(weight) * tap[input]).sum()
        };
        filter.chunks(taps.len()).enumerate().map(input).sum()
    };
    let sums = filters.map(|(channel, (filter, &bias))| (channel, sum(channel, filter) + f64::from(bias)));
    sums.map(|(channel, sum)| activate(&conv.activation, channel, sum)).collect()
}

/// The gains, and then the biases, that normalise groups of channels over `pixels`.
fn normalising(norm: &Norm, pixels: &[Pixel]) -> Vec<f64> {
    let width = norm.gains.len() / norm.groups as usize;
    let channel = |channel: usize| {
        let values = || pixels.iter().flat_map(move |pixel| &pixel[channel / width * width..][..width]);
        let mean = values().sum::<f64>() / values().count() as f64;
        let variance = values().map(|value| (value - mean).powi(2)).sum::<f64>() / values().count() as f64;
        let gain = f64::from(norm.gains[channel]) / (variance + f64::from(norm.epsilon)).sqrt();
        (gain, f64::from(norm.bias[channel]) - mean * gain)
    };
    let (gains, bias): (Vec<_>, Vec<_>) = (0..norm.gains.len()).map(channel).unzip();
    [gains, bias].concat()
}

/// Which of the many channels is `channel` of the pixel `within` a square.
fn shuffled(shuffle: Shuffle, channels: usize, channel: usize, within: usize) -> usize {
    match shuffle.order {
        ShuffleOrder::ChannelFirst => channel * shuffle.factor.pow(2) as usize + within,
        ShuffleOrder::PixelFirst => within * channels + channel,
    }
}

impl Network<'_> {
    fn size(&self, value: ValueId) -> [i64; 2] {
        let shape = self.graph.shapes[value];
        if shape.is_thumbnail {
            return self.canvas.map(|side| (side / 4i64.pow(self.rounds())).max(1));
        }
        self.canvas.map(|side| {
            side * i64::from(shape.scale.up) / i64::from(shape.scale.down)
                + if self.wraps { 0 } else { shape.excess.into() }
        })
    }

    fn nearest_inside(&self, value: ValueId, x: i64, y: i64) -> [i64; 2] {
        let [width, height] = self.size(value);
        let shape = self.graph.shapes[value];
        if shape.is_bounded && !self.wraps || shape.is_thumbnail {
            [x.clamp(0, width - 1), y.clamp(0, height - 1)]
        } else {
            [x, y]
        }
    }

    fn clamped(&self, value: ValueId, x: i64, y: i64) -> Pixel {
        let [x, y] = self.nearest_inside(value, x, y);
        self.pixel(value, x, y)
    }

    fn pixel(&self, value: ValueId, x: i64, y: i64) -> Pixel {
        if let Some(pixel) = self.known.borrow().get(&(value, x, y)) {
            return pixel.clone();
        }
        let channels = 0..self.graph.shapes[value].channels as usize;
        let pixel: Pixel = match value {
            0 => channels.map(|channel| (self.input)(channel, x, y)).collect(),
            _ if self.nearest_inside(value, x, y) != [x, y] => channels.map(|_| 0.0).collect(),
            _ => self.compute(value, x, y).into(),
        };
        self.known.borrow_mut().insert((value, x, y), pixel.clone());
        pixel
    }

    fn compute(&self, value: ValueId, x: i64, y: i64) -> Vec<f64> {
        let (node, channels) = (&self.graph.nodes[value - 1], self.graph.shapes[value].channels as usize);
        let (source, here) = (node.operands[0], |position: usize| self.pixel(node.operands[position], x, y));
        let each = |channel: &dyn Fn(usize) -> f64| (0..channels).map(channel).collect();
        let modulated = |numbers: &[f64]| {
            each(&|channel| here(0)[channel] * numbers[channel] + numbers[channels + channel])
        };
        let linear = |distance: f64| (1.0 - distance.abs()).max(0.0);
        match &node.op {
            Op::Map(map) => each(&|channel| {
                let [gain, bias] = [map.gains[channel], map.bias[channel]].map(f64::from);
                activate(&map.activation, channel, here(0)[channel] * gain + bias)
            }),
            Op::Binary(Binary::Add) => each(&|channel| here(0)[channel] + here(1)[channel]),
            Op::Binary(Binary::Subtract) => each(&|channel| here(0)[channel] - here(1)[channel]),
            Op::Binary(Binary::Multiply) => each(&|channel| here(0)[channel] * here(1)[channel]),
            Op::Concat => [here(0), here(1)].concat(),
            &Op::Slice(first, _) => here(0)[first as usize..][..channels].into(),
            &Op::Crop(shift, _) => self.pixel(source, x + i64::from(shift), y + i64::from(shift)).to_vec(),
            Op::Resize(resize) => {
                let shift = if resize.is_centred { 0.5 } else { 0.0 };
                let [x, y] = [x, y]
                    .map(|at| (at as f64 + shift) * f64::from(resize.down) / f64::from(resize.up) - shift);
                each(&|channel| {
                    let first = |x, y| self.clamped(source, x, y)[channel];
                    match resize.filter {
                        Filter::Nearest(rounding) => first(
                            (x + f64::from(rounding)).floor() as i64,
                            (y + f64::from(rounding)).floor() as i64,
                        ),
                        Filter::Linear => sample(x, y, linear, first),
                        Filter::Cubic(a) => sample(x, y, |distance| cubic(a.into(), distance), first),
                    }
                })
            }
            Op::Conv(conv) => {
                let (size, padding) = (i64::from(conv.size), i64::from(conv.padding));
                let tap = |tap| self.pixel(source, x + tap % size - padding, y + tap / size - padding);
                convolve(conv, &Vec::from_iter((0..size * size).map(tap)))
            }
            Op::Shuffle(shuffle) => {
                let factor = i64::from(shuffle.factor);
                let within = (y.rem_euclid(factor) * factor + x.rem_euclid(factor)) as usize;
                let square = self.pixel(source, x.div_euclid(factor), y.div_euclid(factor));
                each(&|channel| square[shuffled(*shuffle, channels, channel, within)])
            }
            Op::Unshuffle(shuffle) => {
                let (factor, mut pixel) = (i64::from(shuffle.factor), vec![0.0; channels]);
                for within in 0..factor * factor {
                    let from = self.pixel(source, x * factor + within % factor, y * factor + within / factor);
                    (0..from.len()).for_each(|channel| {
                        pixel[shuffled(*shuffle, from.len(), channel, within as usize)] = from[channel]
                    });
                }
                pixel
            }
            Op::Statistics(Statistics::Affinities(mix)) => self.channel_weights(mix, source, [x, y]),
            Op::Statistics(statistics) => {
                let [width, height] = self.size(source);
                let all = Vec::from_iter(
                    (0..width * height).map(|index| self.pixel(source, index % width, index / width)),
                );
                match statistics {
                    Statistics::GroupNorm(norm) => normalising(norm, &all),
                    Statistics::Excitation(layers) => {
                        let means: Vec<f64> = each(&|channel| {
                            all.iter().map(|pixel| pixel[channel]).sum::<f64>() / all.len() as f64
                        });
                        [
                            layers.iter().fold(means, |inputs, layer| convolve(layer, &[inputs.into()])),
                            vec![0.0; channels],
                        ]
                        .concat()
                    }
                    _ => unreachable!("what reads the others works them out"),
                }
            }
            Op::Attention(attention) => self.attend(attention, &node.operands, [x, y]),
            Op::Mix(mix) => self.mix(mix, &node.operands, [x, y]),
            Op::Thumbnail => self.shrunk(source, self.rounds(), [x, y]),
            &Op::Permute(permutation) => self.permuted(permutation, source, [x, y]),
            &Op::MaxPool(pooling) => self.pooled(pooling, source, [x, y]),
            &Op::Stretch(pooling) => {
                let [x, y] = self.among_squares(pooling, value, [x, y]);
                each(&|channel| sample(x, y, linear, |x, y| self.pixel(source, x, y)[channel]))
            }
            Op::Blank => each(&|channel| {
                here(0)[channel] * f64::from(self.wraps || x < self.picture[0] && y < self.picture[1])
            }),
            Op::Warp(warp) => {
                let (moment, motion) = (here(0)[7], here(1));
                let read = |channel: usize| {
                    let time = [-moment, 1.0 - moment][channel / 4] / f64::from(warp.shrink);
                    let [x, y] =
                        [(x, 0), (y, 1)].map(|(at, axis)| at as f64 + time * motion[channel / 4 * 2 + axis]);
                    match warp.blends {
                        true => sample(
                            x,
                            y,
                            |distance| cubic(-0.75, distance),
                            |x, y| self.clamped(source, x, y)[channel],
                        ),
                        false => sample(x, y, linear, |x, y| self.pixel(source, x, y)[channel]),
                    }
                };
                let share = activate(&Activation::Sigmoid, 0, motion[4] + (moment / (1.0 - moment)).ln());
                each(&|channel| {
                    if warp.blends {
                        (1.0 - share) * read(channel) + share * read(4 + channel)
                    } else {
                        read(channel)
                    }
                })
            }
            Op::Modulate => modulated(&self.pixel(node.operands[1], 0, 0)),
            Op::Normalise(norm) => modulated(&normalising(norm, &[here(0)])),
            &Op::Sample { factor, groups } => {
                let ([x, y], within) = (
                    [x, y].map(|at| at.div_euclid(factor.into())),
                    [x, y].map(|at| at.rem_euclid(factor.into()) as u32),
                );
                let offsets = self.pixel(node.operands[1], x, y);
                each(&|channel| {
                    let group = channel as u32 * groups / channels as u32;
                    let offset = |axis: u32| {
                        offsets
                            [(((axis * groups + group) * factor + within[1]) * factor + within[0]) as usize]
                    };
                    sample(x as f64 + offset(0), y as f64 + offset(1), linear, |x, y| {
                        self.clamped(source, x, y)[channel]
                    })
                })
            }
        }
    }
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
    let [red, blue] = coding.shares.map(|share| f64::from(share) / 1e4);
    let step = (white(depth) + 1.0) / 256.0 / white(depth);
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
    let border = if edge == Edge::Wrap { Border::WRAP } else { graph.border };
    let rgba = |x, y| {
        to_rgba(format, frame.pixel(border.resolve(x, frame.width()), border.resolve(y, frame.height())))
    };
    let picture = [frame.width(), frame.height()];
    let canvas = picture.map(|side| side.max(graph.least_side).next_multiple_of(graph.period).into());
    let picture = picture.map(i64::from);
    let network = |input| Network {
        graph,
        picture,
        canvas,
        wraps: edge == Edge::Wrap,
        input,
        known: RefCell::default(),
    };
    let colour_input =
        |channel: usize, x, y| if graph.is_rgb() { rgba(x, y)[channel] } else { luma(&rgba(x, y)) };
    let alpha_input = |_, x, y| rgba(x, y)[3];
    let (colour, alpha) = (network(&colour_input), network(&alpha_input));

    let mut result = Frame::blank(frame.size().scaled(scale), format);
    let (width, scale) = (i64::from(result.width()), i64::from(scale));
    for (index, pixel) in (0..).zip(result.data_mut().chunks_exact_mut(format.bytes())) {
        let (x, y) = (index % width, index / width);
        let [from_x, from_y] = [x, y].map(|position| (position as f64 + 0.5) / scale as f64 - 0.5);
        let bicubic =
            [0, 1, 2].map(|channel| sample(from_x, from_y, |d| cubic(-0.5, d), |x, y| rgba(x, y)[channel]));
        let made = colour.pixel(graph.output(), x, y);
        let [red, green, blue] = match *made {
            [red, green, blue, ..] if format.has_colour() => [red, green, blue],
            ref network => bicubic.map(|value| value - luma(&bicubic) + luma(network)),
        };
        let alpha = made.get(3).copied().or((!format.has_alpha()).then_some(1.0)).unwrap_or_else(|| {
            let around = || (0..9).map(|i| rgba(x / scale + i % 3 - 1, y / scale + i / 3 - 1)[3]);
            let (low, high) = (around().fold(1.0, f64::min), around().fold(0.0, f64::max));
            let made = luma(&alpha.pixel(graph.output(), x, y)).clamp(low, high);
            if high - low <= 0.25 {
                return made;
            }
            let bilinear = sample(from_x, from_y, |d| (1.0 - d.abs()).max(0.0), |x, y| rgba(x, y)[3]);
            let (middle, fringe) = ((low + high) / 2.0, (high - low - 0.85).max(0.0));
            let ramp =
                |from: f64, to: f64| low + (high - low) * ((bilinear - from) / (to - from)).clamp(0.0, 1.0);
            made.clamp(ramp(middle, high - fringe), ramp(low + fringe, middle))
        });
        pixel.copy_from_slice(&to_bytes(format, [red, green, blue, alpha]));
    }
    result
}
