//! Small seeded networks that between them use every operation of the transformers.

use fastrand::Rng;

use super::random_graph::{conv, finish, layer, numbers};
use crate::Model;
use crate::model::attention::{ChannelAttention, Groups, Windows};
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::graph::ValueId;
use crate::model::op::{
    Activation, Binary, Conv, Norm, Permutation, Pooling, Shrinking, Shuffle, ShuffleOrder,
};

pub(crate) const KINDS: u64 = 4;
/// This further kind sees only what is near.
pub(crate) const LOCAL: u64 = KINDS;
/// The trunk fills neither its last block nor its last quad.
const TRUNK: u32 = 22;

struct Maker(Builder, Rng);

pub(crate) fn model(kind: u64) -> Model {
    let mut maker = Maker(Builder::with_inputs(1, 3, Padding::Zeros(0)).unwrap(), Rng::with_seed(kind));
    let last = maker.body(kind).unwrap();
    let Maker(mut builder, mut random) = maker;
    let last = conv(&mut builder, &mut random, last, 3, 3);
    finish(builder, last, 2000 + kind)
}

impl Maker {
    fn body(&mut self, kind: u64) -> Result<ValueId> {
        let picture = self.0.blank(Builder::INPUT)?;
        let mut tip = conv(&mut self.0, &mut self.1, picture, TRUNK, 3);
        match kind {
            0 => {
                tip = self.in_windows(
                    tip,
                    [2, 16, 16],
                    Windows { padded_to: 16, ..Windows::new([16, 8], true) },
                )?;
                tip = self.mlp(tip, 40)?;
                let layers = [(TRUNK, 3), (3, TRUNK)].map(|(inputs, outputs)| Conv {
                    activation: Activation::Sigmoid,
                    ..layer(&mut self.1, inputs, outputs, 1)
                });
                tip = self.0.excite(tip, layers, tip)?;
                self.between_channels(tip, 32, Groups::Phases(1))
            }
            1 => {
                self.0.round_up_to(6);
                tip =
                    self.in_windows(tip, [1, 48, 48], Windows { overlap: 1, ..Windows::new([3, 3], false) })?;
                self.in_windows(tip, [1, 32, 32], Windows { key_step: 2, ..Windows::new([6, 6], true) })
            }
            2 => {
                tip = self.between_channels(tip, 16, Groups::Windows(4))?;
                tip = self.0.permute(tip, Permutation::Interleave(4))?;
                tip = self.in_windows(tip, [1, 16, 16], Windows::new([4, 4], false))?;
                tip = self.0.permute(tip, Permutation::Deinterleave(4))?;
                self.between_channels(tip, 16, Groups::Phases(4))
            }
            LOCAL => [[8, 2], [2, 8]]
                .into_iter()
                .try_fold(tip, |tip, size| self.in_windows(tip, [1, 16, 16], Windows::new(size, true))),
            _ => {
                let pooling = Pooling { taps: 3, spacing: 2, stride: 3, span: 7 };
                let coarse = self.0.max_pool(tip, pooling)?;
                let coarse = self.0.stretch(coarse, pooling)?;
                tip = self.0.binary(Binary::Subtract, tip, coarse)?;
                tip = self.by_thumbnail(tip)?;
                self.mlp(tip, 9)
            }
        }
    }

    fn normalised(&mut self, source: ValueId) -> Result<ValueId> {
        let gains = numbers(&mut self.1, TRUNK, 0.3).iter().map(|gain| gain + 1.0).collect();
        self.0.layer_norm(
            source,
            Norm { groups: 1, epsilon: 1e-2, gains, bias: numbers(&mut self.1, TRUNK, 0.2) },
        )
    }

    fn linear(&mut self, source: ValueId, outputs: u32) -> Result<ValueId> {
        let inputs = self.0.shape(source).channels;
        self.0.conv(source, layer(&mut self.1, inputs, outputs, 1))
    }

    fn projected(&mut self, source: ValueId, outputs: u32) -> Result<ValueId> {
        let normal = self.normalised(source)?;
        self.linear(normal, outputs)
    }

    fn rejoined(&mut self, source: ValueId, trunk: ValueId) -> Result<ValueId> {
        let change = self.linear(source, TRUNK)?;
        self.0.binary(Binary::Add, change, trunk)
    }

    fn mlp(&mut self, source: ValueId, width: u32) -> Result<ValueId> {
        let wide = self.projected(source, width)?;
        let hidden = self.0.activate(wide, Activation::Gelu)?;
        self.rejoined(hidden, source)
    }

    fn in_windows(
        &mut self,
        source: ValueId,
        [heads, key_width, value_width]: [u32; 3],
        windows: Windows,
    ) -> Result<ValueId> {
        let (normal, widths) =
            (self.normalised(source)?, [key_width, value_width].map(|width| heads * width));
        let (queries, mut others) = (self.linear(normal, widths[0])?, normal);
        if windows.key_step == 2 {
            others = self.0.permute(others, Permutation::Roll)?;
            others = self.0.unshuffle(others, Shuffle { factor: 2, order: ShuffleOrder::PixelFirst })?;
        }
        let both = self.linear(others, widths[0] + widths[1])?;
        let keys = self.0.slice(both, 0, widths[0].into())?;
        let values = self.0.slice(both, widths[0].into(), (widths[0] + widths[1]).into())?;
        let bias = numbers(&mut self.1, heads * windows.distances().iter().product::<u32>(), 4.0);
        let attended = self.0.attend([queries, keys, values], heads, Some(windows), bias)?;
        self.rejoined(attended, source)
    }

    fn between_channels(&mut self, source: ValueId, width: u32, groups: Groups) -> Result<ValueId> {
        let attention = ChannelAttention { temperatures: vec![6.0, -3.0], width, used: width - 3, groups };
        let pairs = self.projected(source, 4 * width)?;
        let affinities = self.0.affinities(pairs, &attention)?;
        let values = self.projected(source, 2 * width)?;
        let mixed = self.0.mix(values, affinities, attention)?;
        self.rejoined(mixed, source)
    }

    fn by_thumbnail(&mut self, source: ValueId) -> Result<ValueId> {
        let shrinking = Shrinking {
            weights: numbers(&mut self.1, 16 * TRUNK, 0.6),
            bias: numbers(&mut self.1, TRUNK, 0.2),
        };
        let small = self.0.thumbnail(source, shrinking)?;
        let small = conv(&mut self.0, &mut self.1, small, TRUNK, 3);
        let operands = [self.projected(source, 32)?, self.projected(small, 32)?, self.projected(small, 64)?];
        let attended = self.0.attend(operands, 2, None, Vec::new())?;
        self.rejoined(attended, source)
    }
}
