//! Adds the operations of transformers to a graph.

use super::{Builder, check_finite};
use crate::model::attention::{Attention, ChannelAttention, Groups, HEAD_STEP, Windows};
use crate::model::error::ModelError::TooLarge;
use crate::model::error::Result;
use crate::model::graph::ValueId;
use crate::model::op::{Op, Permutation, Pooling, Shrinking, Statistics};

const MAX_HEAD_WIDTH: u32 = 256;
const MAX_WINDOW_SIDE: u32 = 64;
const MAX_WINDOW_PIXELS: u32 = 1024;

/// Returns the channels of each of so many heads.
fn head_width(channels: u32, heads: u32) -> Result<u32> {
    match channels.checked_div(heads).filter(|width| width * heads == channels && width % HEAD_STEP == 0) {
        Some(width @ ..=MAX_HEAD_WIDTH) => Ok(width),
        Some(_) => Err(TooLarge(format!("its heads have more than {MAX_HEAD_WIDTH} channels"))),
        None => Err("its heads do not divide its channels".into()),
    }
}

impl Windows {
    pub fn check(self) -> Result<()> {
        let is_small = |sides: [u32; 2]| sides.iter().all(|side| (1..=MAX_WINDOW_SIDE).contains(side));
        if !is_small(self.size) || !is_small(self.keys()) || self.size[0] * self.size[1] > MAX_WINDOW_PIXELS {
            return Err(TooLarge(format!(
                "its windows must have 1 to {MAX_WINDOW_PIXELS} pixels, and sides of at most {MAX_WINDOW_SIDE}"
            )));
        }
        Ok(())
    }
}

impl Builder {
    /// Continues a smaller picture up to this side.
    pub fn set_least_side(&mut self, side: u32) {
        self.graph.least_side = side;
    }

    /// The operands are the queries, the keys and the values.
    pub fn attend(
        &mut self,
        operands: [ValueId; 3],
        heads: u32,
        windows: Option<Windows>,
        bias: Vec<f32>,
    ) -> Result<ValueId> {
        let operands =
            operands.into_iter().map(|operand| self.bounded(operand)).collect::<Result<Vec<_>>>()?;
        let [queries, keys, values] = [0, 1, 2].map(|position| self.shape(operands[position]));
        windows.map_or(Ok(()), Windows::check).and(check_finite(&bias))?;
        let (key_width, value_width) =
            (head_width(queries.channels, heads)?, head_width(values.channels, heads)?);
        let biases = windows.map_or(0, |windows| heads * windows.distances().iter().product::<u32>());
        if keys.channels != queries.channels || !(bias.is_empty() || bias.len() == biases as usize) {
            return Err("its keys or its position biases do not match its queries".into());
        }
        self.push(Op::Attention(Attention { heads, key_width, value_width, windows, bias }), operands)
    }

    /// Gathers what attention between channels needs. `pairs` holds the queries and then the keys.
    pub fn affinities(&mut self, pairs: ValueId, attention: &ChannelAttention) -> Result<ValueId> {
        check_finite(&attention.temperatures)?;
        if head_width(self.shape(pairs).channels, 2 * attention.heads())? != attention.width {
            return Err("its heads do not match its channels".into());
        }
        let pairs = self.bounded(pairs)?;
        match attention.groups {
            Groups::Windows(_) => Ok(pairs),
            Groups::Phases(_) => {
                self.push(Op::Statistics(Statistics::Affinities(attention.clone())), vec![pairs])
            }
        }
    }

    pub fn mix(
        &mut self,
        values: ValueId,
        affinities: ValueId,
        attention: ChannelAttention,
    ) -> Result<ValueId> {
        if self.shape(values).channels != attention.heads() * attention.width {
            return Err("its heads do not match its channels".into());
        }
        let values = self.bounded(values)?;
        self.push(Op::Mix(attention), vec![values, affinities])
    }

    pub fn thumbnail(&mut self, source: ValueId, shrinking: Shrinking) -> Result<ValueId> {
        check_finite(&shrinking.weights).and(check_finite(&shrinking.bias))?;
        let channels = self.shape(source).channels as usize;
        if [shrinking.weights.len(), shrinking.bias.len()] != [16 * channels, channels] {
            return Err("it must shrink each channel by a filter of 4x4".into());
        }
        let source = self.bounded(source)?;
        let summary = self.push(Op::Statistics(Statistics::Thumbnail(shrinking)), vec![source])?;
        self.push(Op::Thumbnail, vec![summary])
    }

    pub fn permute(&mut self, source: ValueId, permutation: Permutation) -> Result<ValueId> {
        if let Permutation::Interleave(parts) = permutation {
            self.round_up_to(parts);
        }
        let source = self.bounded(source)?;
        self.push(Op::Permute(permutation), vec![source])
    }

    pub fn max_pool(&mut self, source: ValueId, pooling: Pooling) -> Result<ValueId> {
        self.set_least_side(self.graph.least_side.max(pooling.span));
        let source = self.bounded(source)?;
        self.push(Op::MaxPool(pooling), vec![source])
    }

    pub fn stretch(&mut self, source: ValueId, pooling: Pooling) -> Result<ValueId> {
        self.push(Op::Stretch(pooling), vec![source])
    }

    pub fn blank(&mut self, source: ValueId) -> Result<ValueId> {
        self.push(Op::Blank, vec![source])
    }
}
