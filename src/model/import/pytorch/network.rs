//! PyTorch's modules, built from their names in a state dictionary.

use super::state::State;
use crate::model::builder::{Builder, Padding};
use crate::model::error::ModelError::{self, Malformed};
use crate::model::error::Result;
use crate::model::graph::ValueId;
use crate::model::import::convolution::Convolution;
use crate::model::op::{Activation, Binary, Conv, Filter, Norm, Resize, Shuffle, ShuffleOrder};

pub type Built = Result<ValueId>;

pub struct Network<'a> {
    pub builder: Builder,
    pub state: &'a State,
}

/// The factor of a shuffle from `many` channels to `few`.
pub fn shuffle_factor(many: usize, few: usize) -> Result<u32> {
    let factor = (many / few.max(1)).isqrt();
    if factor > 0 && factor * factor * few == many {
        Ok(factor as u32)
    } else {
        Err(Malformed(format!("{many} channels are not squares of {few}")))
    }
}

pub fn leaky(slope: f32) -> Activation {
    Activation::Slopes(vec![slope])
}

impl<'a> Network<'a> {
    pub fn new(state: &'a State, channels: usize, padding: Padding) -> Result<Self> {
        Ok(Self { builder: Builder::with_inputs(1, channels as u32, padding)?, state })
    }

    pub fn channels(&self, value: ValueId) -> usize {
        self.builder.shape(value).channels as usize
    }

    /// The filter `name`, padded to keep the size. It has as many groups as its weights imply.
    pub fn filter(&self, name: &str, source: ValueId) -> Result<Convolution<'a>> {
        let [outputs, inputs, height, width] = self.state.filter_dims(name)?.map(|length| length as i64);
        let bias = Some(format!("{name}.bias")).filter(|key| self.state.has(key));
        Ok(Convolution {
            weights: self.state.values(&format!("{name}.weight"))?,
            inputs_first: false,
            bias: bias.map(|key| self.state.values(&key)).transpose()?,
            outputs,
            groups: if inputs == 1 { self.channels(source) as i64 } else { 1 },
            size: [height, width],
            dilation: [1, 1],
            stride: [1, 1],
            padding: [[height / 2; 2], [width / 2; 2]],
        })
    }

    pub fn apply(&mut self, name: &str, filter: &Convolution, source: ValueId) -> Built {
        let apply = if filter.inputs_first { Convolution::upsample } else { Convolution::convolve };
        let result = apply(filter, &mut self.builder, source);
        result.map_err(|cause| cause.within(format!("layer '{name}'")))
    }

    pub fn conv(&mut self, name: &str, source: ValueId) -> Built {
        self.apply(name, &self.filter(name, source)?, source)
    }

    pub fn activated(&mut self, name: &str, source: ValueId, activation: Activation) -> Built {
        let sums = self.conv(name, source)?;
        self.builder.activate(sums, activation)
    }

    pub fn add(&mut self, first: ValueId, second: ValueId) -> Built {
        self.builder.binary(Binary::Add, first, second)
    }

    pub fn shuffle(&mut self, source: ValueId, factor: u32) -> Built {
        self.builder.shuffle(source, Shuffle { factor, order: ShuffleOrder::ChannelFirst })
    }

    pub fn unshuffle(&mut self, source: ValueId, factor: u32) -> Built {
        if factor == 1 {
            Ok(source)
        } else {
            self.builder.unshuffle(source, Shuffle { factor, order: ShuffleOrder::ChannelFirst })
        }
    }

    /// Shuffles `squares` into as many channels as the picture has.
    pub fn shuffle_to_picture(&mut self, squares: ValueId) -> Built {
        self.shuffle(squares, shuffle_factor(self.channels(squares), self.channels(self.builder.input(0)))?)
    }

    pub fn nearest(&mut self, source: ValueId, factor: u32) -> Built {
        self.builder.resize(source, factor as f32, Resize::new(Filter::Nearest(0.0), false))
    }

    /// Adds `picture`, with each pixel repeated up to the size of `large`.
    pub fn add_enlarged(&mut self, large: ValueId, picture: ValueId) -> Built {
        let base = self.nearest(picture, self.builder.shape(large).scale.up)?;
        self.add(large, base)
    }

    pub fn norm(&self, name: &str, groups: u32, epsilon: f32) -> Result<Norm> {
        let numbers = |kind| self.state.values(&format!("{name}.{kind}")).map(Vec::from);
        Ok(Norm { groups, epsilon, gains: numbers("weight")?, bias: numbers("bias")? })
    }

    pub fn layer_norm(&mut self, name: &str, source: ValueId) -> Built {
        self.builder.layer_norm(source, self.norm(name, 1, 1e-6)?)
    }

    /// Squeeze and excitation, with the two layers of these names.
    pub fn excite(&mut self, names: [String; 2], source: ValueId) -> Built {
        let layer = |name: &str, activation| {
            let ([outputs, inputs, ..], filter) = (self.state.filter_dims(name)?, self.filter(name, source)?);
            let bias = filter.bias.map_or(vec![0.0; outputs], Vec::from);
            Ok::<_, ModelError>(Conv {
                activation,
                ..Conv::new(inputs as u32, 1, filter.weights.into(), bias)
            })
        };
        let layers = [layer(&names[0], Activation::Relu)?, layer(&names[1], Activation::Sigmoid)?];
        self.builder.excite(source, layers, source)
    }

    pub fn dysample(&mut self, name: &str, source: ValueId, factor: u32) -> Built {
        let learnt = self.conv(&format!("{name}.offset"), source)?;
        let scope = self.activated(&format!("{name}.scope"), source, Activation::Sigmoid)?;
        let scoped = self.builder.binary(Binary::Multiply, learnt, scope)?;
        let offsets = self.builder.affine(scoped, &[0.5], self.state.values(&format!("{name}.init_pos"))?)?;
        let groups = self.channels(offsets) as u32 / (2 * factor * factor);
        let large = self.builder.sample(source, offsets, factor, groups)?;
        let end = format!("{name}.end_conv");
        if self.state.has_layer(&end) { self.conv(&end, large) } else { Ok(large) }
    }
}
