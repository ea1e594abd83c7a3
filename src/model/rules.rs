//! What each operation states about itself: its result's shape, how far it reads, its cost and its name.
//!
//! Halos, sections, pacing and the graph's period are all derived from these.

use super::graph::Node;
use super::op::{Activation, Merge, Op, Resize, Statistics};
use super::shape::{Scale, Shape};
use crate::image::{Area, Span};

impl Op {
    /// Returns the shape of its result. The `down` of that scale is the period that the operation needs.
    pub fn shape(&self, first: Shape, last: Shape) -> Shape {
        let Shape { channels, scale, excess, .. } = first;
        let resized = |channels, up: u32, down: u32| Shape {
            channels,
            scale: scale.times(up, down),
            excess: Scale { up, down }.of(excess.into()) as i32,
            ..first
        };
        match *self {
            Self::Conv(ref conv) => Shape { channels: conv.outputs, excess: excess + conv.growth, ..first },
            Self::Shuffle(shuffle) => resized(channels / shuffle.factor.pow(2), shuffle.factor, 1),
            // A square that the source only partly covers still makes a pixel.
            Self::Unshuffle(shuffle) => Shape {
                excess: -(-excess).div_euclid(shuffle.factor as i32),
                ..resized(channels * shuffle.factor.pow(2), 1, shuffle.factor)
            },
            Self::Resize(resize) => resized(channels, resize.up, resize.down),
            Self::Sample { factor, .. } => resized(channels, factor, 1),
            Self::Binary(_) => Shape { is_bounded: first.is_bounded || last.is_bounded, ..first },
            Self::Concat => Shape { channels: channels + last.channels, ..first },
            Self::Slice(start, end) => Shape { channels: end - start, ..first },
            Self::Crop(before, after) => Shape { excess: excess - before - after, is_bounded: true, ..first },
            Self::Statistics(_) => Shape::of_picture(channels),
            Self::Map(_) | Self::Modulate | Self::Normalise(_) => first,
        }
    }

    /// Returns what it reads of the operand at `position` to make `area`. An operand `is_rescaled` if its
    /// scale is not the result's. Statistics are gathered tile by tile, so they read nothing here.
    pub fn reads(&self, position: usize, is_rescaled: bool, area: Area) -> Area {
        match (self, position) {
            (Self::Conv(conv), 0) => area
                .shifted((-conv.padding).into())
                .map(|span| Span::new(span.start, span.end + i64::from(conv.size) - 1)),
            (Self::Shuffle(shuffle), _) if is_rescaled => area.divided(shuffle.factor),
            (Self::Unshuffle(shuffle), _) => area.scaled(shuffle.factor),
            (&Self::Crop(shift, _), _) => area.shifted(shift.into()),
            (Self::Resize(resize), _) if resize.repeats_pixels() => area.divided(resize.up),
            (Self::Resize(resize), _) => {
                area.divided(resize.up).scaled(resize.down).grown(Resize::REACH.into())
            }
            (&Self::Sample { factor, .. }, 0) => area.divided(factor).grown((Self::SAMPLE_REACH + 1).into()),
            (&Self::Sample { factor, .. }, _) => area.divided(factor),
            (Self::Statistics(_), _) | (Self::Modulate, 1) => Area::default(),
            _ => area,
        }
    }

    /// Counts the multiply-adds with weights that one pixel of its result takes.
    pub fn multiply_adds(&self) -> u64 {
        if let Self::Conv(conv) = self { conv.weights.len() as u64 } else { 0 }
    }

    /// Estimates the time for one pixel of `result`, in multiply-adds. Moving a number costs several.
    pub fn cost(&self, result: Shape) -> u64 {
        self.multiply_adds().max(16 * u64::from(result.channels))
    }
}

impl std::fmt::Display for Node {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let added = |own: usize| if self.operands.len() > own { ", add" } else { "" };
        let activation = |activation: &Activation| match activation {
            Activation::Identity => "",
            Activation::Relu => ", ReLU",
            Activation::Slopes(_) => ", PReLU",
            Activation::Sigmoid => ", sigmoid",
            Activation::Silu(_) => ", SiLU",
            Activation::Mish => ", Mish",
            Activation::Gelu => ", GELU",
            Activation::Tanh => ", tanh",
            Activation::Clip(..) => ", clip",
        };
        let merge = |merge: Merge| match merge {
            Merge::None => "",
            Merge::Add => ", add",
            Merge::Multiply => ", multiply",
            Merge::Blend(_) => ", add, scale, add",
            Merge::Attention(_) => ", attention",
        };
        formatter.write_str(&match &self.op {
            Op::Conv(conv) => {
                let kind = if conv.is_depthwise { "depthwise conv" } else { "conv" };
                format!("{kind} {0}x{0}{1}{2}", conv.size, activation(&conv.activation), merge(conv.merge))
            }
            Op::Map(map) => format!("per channel{}", activation(&map.activation)),
            Op::Shuffle(_) => format!("shuffle{}", added(1)),
            Op::Modulate => format!("modulate{}", added(2)),
            Op::Binary(op) => format!("{op:?}").to_lowercase(),
            Op::Unshuffle(_) => "unshuffle".into(),
            Op::Concat => "concat".into(),
            Op::Slice(..) => "slice".into(),
            Op::Crop(..) => "crop".into(),
            Op::Resize(_) => "resize".into(),
            Op::Statistics(Statistics::Excitation(_)) => "squeeze and excitation".into(),
            Op::Statistics(Statistics::GroupNorm(_)) => "group norm".into(),
            Op::Normalise(_) => "layer norm".into(),
            Op::Sample { .. } => "DySample".into(),
        })
    }
}
