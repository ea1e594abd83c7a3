//! What each operation states about itself: its result's shape, how far it reads, its cost and its name.
//!
//! Halos, sections, pacing and the graph's period are all derived from these.

use super::attention::{Attention, Groups};
use super::graph::Node;
use super::op::{Activation, Merge, Op, Permutation, Resize, Statistics};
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
            Self::Warp(warp) => Shape { channels: if warp.blends { 3 } else { channels }, ..first },
            Self::Binary(_) => Shape { is_bounded: first.is_bounded || last.is_bounded, ..first },
            Self::Concat => Shape { channels: channels + last.channels, ..first },
            Self::Slice(start, end) => Shape { channels: end - start, ..first },
            Self::Crop(before, after) => Shape { excess: excess - before - after, is_bounded: true, ..first },
            Self::Statistics(_) => Shape::of_picture(channels),
            Self::Attention(_) => Shape { channels: last.channels, ..first },
            Self::Thumbnail => Shape { is_bounded: true, is_thumbnail: true, ..first },
            Self::MaxPool(pooling) => resized(channels, 1, pooling.stride),
            Self::Stretch(pooling) => resized(channels, pooling.stride, 1),
            Self::Map(_)
            | Self::Modulate
            | Self::Normalise(_)
            | Self::Mix(_)
            | Self::Permute(_)
            | Self::Blank => first,
        }
    }

    /// Returns what it reads of the operand at `position` to make `area`. An operand `is_rescaled` if its
    /// scale is not the result's. What depends on the picture's size is left to [`super::tile::Tile::needed`].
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
            (Self::Warp(warp), 0) => area.grown((warp.reach() + 2).into()),
            (Self::Attention(attention), 1..) => {
                attention.windows.map_or(Area::default(), |windows| windows.keys_for(area))
            }
            (Self::Mix(mix), 1) => match mix.groups {
                Groups::Windows(side) => area.divided(side).scaled(side),
                Groups::Phases(_) => Area::default(),
            },
            (Self::MaxPool(pooling), _) => {
                let more = i64::from((pooling.taps - 1) * pooling.spacing + 1) - i64::from(pooling.stride);
                area.scaled(pooling.stride).map(|span| Span::new(span.start, span.end + more))
            }
            // The squares end short of the picture's edge, so a pixel's own lag behind it by up to their span.
            (Self::Stretch(pooling), _) => {
                let lag = i64::from(pooling.span.div_ceil(pooling.stride));
                area.divided(pooling.stride).map(|span| Span::new(span.start - lag - 1, span.end + 1))
            }
            (Self::Statistics(_) | Self::Thumbnail | Self::Permute(_), _) | (Self::Modulate, 1) => {
                Area::default()
            }
            _ => area,
        }
    }

    /// Whether it must be given nothing beyond its operands' bounds, because it treats their edges in its own way.
    pub fn minds_edges(&self) -> bool {
        matches!(
            self,
            Self::Resize(_) | Self::Sample { .. } | Self::Warp(_) | Self::Attention(_) | Self::Stretch(_)
        )
    }

    /// Returns the distance after which it treats pixels alike again, at its result's scale.
    pub fn period(&self) -> u32 {
        match self {
            Self::Attention(Attention { windows: Some(windows), .. }) => {
                num_integer::lcm(windows.size[0], windows.size[1])
            }
            Self::Mix(mix) => match mix.groups {
                Groups::Windows(side) | Groups::Phases(side) => side,
            },
            _ => 1,
        }
    }

    /// Counts the multiply-adds that one pixel of its result takes, where a thumbnail has so many pixels.
    pub fn multiply_adds(&self, thumbnail: u32) -> u64 {
        match self {
            Self::Conv(conv) => conv.weights.len() as u64,
            Self::Attention(Attention { heads, key_width, value_width, windows, .. }) => {
                let keys = windows.map_or(thumbnail, |windows| windows.keys().iter().product());
                u64::from(keys) * u64::from(heads * (key_width + value_width))
            }
            // This includes the products of the queries and the keys.
            Self::Mix(mix) => (2 * mix.heads() * mix.width * mix.width).into(),
            _ => 0,
        }
    }

    /// Estimates the time for one pixel of `result`, in a convolution's multiply-adds. Moving a number costs several.
    pub fn cost(&self, result: Shape, thumbnail: u32) -> u64 {
        let price = if matches!(self, Self::Attention(_) | Self::Mix(_)) { 3 } else { 1 };
        (price * self.multiply_adds(thumbnail)).max(16 * u64::from(result.channels))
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
            Op::Map(map) => format!("per channel{}{}", activation(&map.activation), added(1)),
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
            Op::Warp(warp) => if warp.blends { "warp and blend" } else { "warp" }.into(),
            Op::Attention(Attention { heads, windows: Some(windows), .. }) => {
                let ([width, height], shifted) =
                    (windows.size, if windows.shift == [0; 2] { "" } else { "shifted " });
                format!("attention of {heads} heads in {shifted}windows of {width}x{height}")
            }
            Op::Attention(Attention { heads, .. }) => format!("attention of {heads} heads to a thumbnail"),
            Op::Mix(mix) => format!("attention of {} heads between channels", mix.heads()),
            Op::Statistics(Statistics::Affinities(_)) => "affinities of channels".into(),
            Op::Statistics(Statistics::Thumbnail(_)) => "shrink".into(),
            Op::Thumbnail => "thumbnail".into(),
            Op::Permute(Permutation::Interleave(_)) => "interleave".into(),
            Op::Permute(Permutation::Deinterleave(_)) => "deinterleave".into(),
            Op::Permute(Permutation::Roll) => "roll".into(),
            Op::MaxPool(_) => "max pool".into(),
            Op::Stretch(_) => "stretch".into(),
            Op::Blank => "blank".into(),
        })
    }
}
