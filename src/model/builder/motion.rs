//! The operations of networks that follow motion.

use super::Builder;
use crate::model::error::Result;
use crate::model::graph::ValueId;
use crate::model::op::{Filter, Op, Resize, Warp};

impl Builder {
    /// Makes `up` pixels from every `down`, bilinearly. Halving so takes the mean of each square.
    pub fn resize_linearly(&mut self, source: ValueId, up: u32, down: u32) -> Result<ValueId> {
        let source = self.bounded(source)?;
        self.push(Op::Resize(Resize { up, down, ..Resize::new(Filter::Linear, true) }), vec![source])
    }

    pub fn warp(&mut self, frames: ValueId, motion: ValueId, warp: Warp) -> Result<ValueId> {
        let frames = self.bounded(frames)?;
        let [own, other] = [frames, motion].map(|value| self.shape(value));
        if own.channels != 8 || other.channels < 5 || (own.scale, own.excess) != (other.scale, other.excess) {
            return Err("its motion does not match its frames".into());
        }
        self.push(Op::Warp(warp), vec![frames, motion])
    }
}
