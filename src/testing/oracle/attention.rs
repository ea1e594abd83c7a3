//! What the operations of transformers mean, one pixel at a time.

use super::Network;
use crate::model::attention::{Attention, ChannelAttention, Groups};
use crate::model::graph::ValueId;
use crate::model::op::{Op, Permutation, Pooling, Statistics};

type Place = [i64; 2];

fn grid([width, height]: Place) -> impl Iterator<Item = Place> + Clone {
    (0..width * height).map(move |index| [index % width, index / width])
}

fn softmax(scores: Vec<f64>) -> Vec<f64> {
    let highest = scores.iter().copied().fold(f64::MIN, f64::max);
    let total: f64 = scores.iter().map(|score| (score - highest).exp()).sum();
    scores.iter().map(|score| (score - highest).exp() / total).collect()
}

impl Network<'_> {
    /// Lists the keys that a pixel attends to, each with its place among a head's biases.
    fn keys(&self, attention: &Attention, keys: ValueId, at: Place) -> Vec<(Place, usize)> {
        let Some(windows) = attention.windows else {
            return grid(self.size(keys)).map(|key| (key, 0)).collect();
        };
        let [step, overlap, padded_to] =
            [windows.key_step, windows.overlap, windows.padded_to].map(i64::from);
        let [size, shift] = [windows.size, windows.shift].map(|pair| pair.map(i64::from));
        let within = [0, 1].map(|axis| (at[axis] - shift[axis]).rem_euclid(size[axis]));
        let count = size.map(|side| side / step + 2 * overlap);
        let key = |own: Place| {
            let place = [0, 1].map(|axis| {
                ((at[axis] - within[axis]) as f64 / step as f64).ceil() as i64 - overlap + own[axis]
            });
            let distance = [0, 1].map(|axis| own[axis] - within[axis] / step + size[axis] / step - 1);
            (place, (distance[1] * (size[0] / step + count[0] - 1) + distance[0]) as usize)
        };
        let limit = self.size(keys).map(|side| (side + padded_to - 1) / padded_to * padded_to);
        let is_seen = |place: Place| {
            self.wraps || overlap > 0 || (0..2).all(|axis| (0..limit[axis]).contains(&place[axis]))
        };
        grid(count).map(key).filter(|key| is_seen(key.0)).collect()
    }

    pub(super) fn attend(&self, attention: &Attention, operands: &[ValueId], at: Place) -> Vec<f64> {
        let [heads, key_width, value_width] =
            [attention.heads, attention.key_width, attention.value_width].map(|count| count as usize);
        let (query, places) = (self.pixel(operands[0], at[0], at[1]), self.keys(attention, operands[1], at));
        let [keys, values] = [1, 2].map(|position| {
            Vec::from_iter(places.iter().map(|&([x, y], _)| self.pixel(operands[position], x, y)))
        });
        let mut result = Vec::new();
        for head in 0..heads {
            let score = |(key, (_, distance)): (&super::Pixel, &(Place, usize))| {
                let bias = attention
                    .bias
                    .get(head * attention.bias.len() / heads + distance)
                    .copied()
                    .unwrap_or(0.0);
                (head * key_width..(head + 1) * key_width)
                    .map(|channel| query[channel] * key[channel])
                    .sum::<f64>()
                    + f64::from(bias)
            };
            let shares = softmax(keys.iter().zip(&places).map(score).collect());
            let mean = |channel: usize| {
                values.iter().zip(&shares).map(|(value, share)| value[channel] * share).sum::<f64>()
            };
            result.extend((head * value_width..(head + 1) * value_width).map(mean));
        }
        result
    }

    /// Returns the weights of the group that starts at `start`, as `[head][output][input]` over the real channels.
    pub(super) fn channel_weights(&self, mix: &ChannelAttention, pairs: ValueId, start: Place) -> Vec<f64> {
        let places: Vec<Place> = match mix.groups {
            Groups::Windows(side) => {
                grid([side.into(); 2]).map(|[x, y]| [start[0] + x, start[1] + y]).collect()
            }
            Groups::Phases(side) => {
                grid(self.size(pairs)).filter(|place| place.map(|at| at % i64::from(side)) == start).collect()
            }
        };
        let pixels = Vec::from_iter(places.iter().map(|&[x, y]| self.pixel(pairs, x, y)));
        let product =
            |a: u32, b: u32| pixels.iter().map(|pixel| pixel[a as usize] * pixel[b as usize]).sum::<f64>();
        let cosine =
            |a, b| product(a, b) / (product(a, a).sqrt().max(1e-12) * product(b, b).sqrt().max(1e-12));
        let row = |head: u32, output: u32| {
            let (first_key, temperature) =
                ((mix.heads() + head) * mix.width, f64::from(mix.temperatures[head as usize]));
            softmax(
                (0..mix.used)
                    .map(|input| temperature * cosine(head * mix.width + output, first_key + input))
                    .collect(),
            )
        };
        (0..mix.heads() * mix.used).flat_map(|index| row(index / mix.used, index % mix.used)).collect()
    }

    pub(super) fn mix(&self, mix: &ChannelAttention, operands: &[ValueId], at: Place) -> Vec<f64> {
        let weights: super::Pixel = match mix.groups {
            Groups::Windows(side) => {
                self.channel_weights(mix, operands[1], at.map(|at| at - at.rem_euclid(side.into()))).into()
            }
            Groups::Phases(side) => {
                self.pixel(operands[1], at[0].rem_euclid(side.into()), at[1].rem_euclid(side.into()))
            }
        };
        let (values, width, used) =
            (self.pixel(operands[0], at[0], at[1]), mix.width as usize, mix.used as usize);
        let channel = |channel: usize| {
            let (head, output) = (channel / width, channel % width);
            let term = |input| weights[(head * used + output) * used + input] * values[head * width + input];
            if output < used { (0..used).map(term).sum() } else { 0.0 }
        };
        (0..values.len()).map(channel).collect()
    }

    /// Returns how often a thumbnail is shrunk: until it is under 64 pixels, and at least twice.
    pub(super) fn rounds(&self) -> u32 {
        (2..).find(|&rounds| self.canvas.iter().all(|side| side / 4i64.pow(rounds) < 64)).unwrap()
    }

    /// Returns a pixel of the picture that the statistics `summary` shrink, after so many `rounds`.
    pub(super) fn shrunk(&self, summary: ValueId, rounds: u32, at: Place) -> Vec<f64> {
        let node = &self.graph.nodes[summary - 1];
        let Op::Statistics(Statistics::Thumbnail(shrinking)) = &node.op else { unreachable!() };
        if rounds == 0 {
            let is_inside = (0..2).all(|axis| at[axis] < self.canvas[axis]);
            return self
                .pixel(node.operands[0], at[0], at[1])
                .iter()
                .map(|value| value * f64::from(is_inside))
                .collect();
        }
        let taps = Vec::from_iter(
            grid([4; 2]).map(|[x, y]| self.shrunk(summary, rounds - 1, [4 * at[0] + x, 4 * at[1] + y])),
        );
        let sum = |channel: usize| {
            (0..16)
                .map(|tap| f64::from(shrinking.weights[16 * channel + tap]) * taps[tap][channel])
                .sum::<f64>()
        };
        shrinking.bias.iter().enumerate().map(|(channel, &bias)| sum(channel) + f64::from(bias)).collect()
    }

    pub(super) fn permuted(&self, permutation: Permutation, source: ValueId, at: Place) -> Vec<f64> {
        let [x, y] = [0, 1].map(|axis| {
            let length = self.size(source)[axis];
            let target = |from: i64| match permutation {
                Permutation::Roll => (from + 1) % length,
                Permutation::Interleave(parts) => {
                    from % (length / i64::from(parts)) * i64::from(parts) + from / (length / i64::from(parts))
                }
                Permutation::Deinterleave(parts) => {
                    from % i64::from(parts) * (length / i64::from(parts)) + from / i64::from(parts)
                }
            };
            (0..length).find(|&from| target(from) == at[axis].rem_euclid(length)).unwrap()
        });
        self.pixel(source, x, y).to_vec()
    }

    pub(super) fn pooled(&self, pooling: Pooling, source: ValueId, at: Place) -> Vec<f64> {
        let [taps, spacing, stride, span] =
            [pooling.taps, pooling.spacing, pooling.stride, pooling.span].map(i64::from);
        let fits = self.wraps || (0..2).all(|axis| at[axis] * stride + span <= self.size(source)[axis]);
        let pixels =
            Vec::from_iter(grid([taps; 2]).map(|[x, y]| {
                self.pixel(source, at[0] * stride + x * spacing, at[1] * stride + y * spacing)
            }));
        let largest = |channel: usize| pixels.iter().map(|pixel| pixel[channel]).fold(f64::MIN, f64::max);
        (0..pixels[0].len()).map(|channel| if fits { largest(channel) } else { 0.0 }).collect()
    }

    /// Returns where a pixel of `value` lies among the squares that were pooled from a value of its size.
    pub(super) fn among_squares(&self, pooling: Pooling, value: ValueId, at: Place) -> [f64; 2] {
        let [stride, span] = [pooling.stride, pooling.span].map(i64::from);
        [0, 1].map(|axis| {
            let (length, at) = (self.size(value)[axis], at[axis] as f64);
            let count = (0..length).filter(|square| square * stride + span <= length).count() as f64;
            let centred = ((at + 0.5) / length as f64 * count - 0.5).clamp(0.0, count - 1.0);
            if self.wraps { (at - (span / 2) as f64) / stride as f64 } else { centred }
        })
    }
}
