//! Operations that exporters spell as several, recognised one step at a time.

use std::f32::consts::FRAC_1_SQRT_2;

use crate::model::builder::Builder;
use crate::model::error::ModelError::Unsupported;
use crate::model::error::Result;
use crate::model::graph::{Node, ValueId};
use crate::model::op::{Activation, Binary, Conv, Norm, Op};

const UNSUPPORTED: &str =
    "this is supported only as a part of a layer norm, a Mish, a GELU or a squeeze and excitation";

/// What has been made of `source` so far.
#[derive(Clone)]
pub(super) struct Idiom {
    pub source: ValueId,
    state: State,
}

#[derive(Clone)]
enum State {
    /// The means over the picture, and the layers that followed.
    Pooled(Vec<Conv>),
    /// Layer norm's steps. The numbers are its epsilon.
    Mean,
    Centred,
    Squared,
    Variance(f32),
    Deviation(f32),
    /// This is the first step of Mish.
    Softplus,
    MishGate,
    /// This is a step of GELU, whose gate is the normal distribution times this.
    Erf,
    GeluGate(f32),
}

/// An operation with one operand.
#[derive(Clone, Copy)]
pub(super) enum Step {
    MeanOverPixels,
    MeanOverChannels,
    Square,
    Root,
    Softplus,
    Erf,
    Add(f32),
    Multiply(f32),
}

/// The operand and the gain, if `value` is only another one scaled.
fn unscaled(builder: &Builder, value: ValueId) -> Option<(ValueId, f32)> {
    let Node { op: Op::Map(map), operands } = builder.node(value)? else { return None };
    let is_gain = map.activation == Activation::Identity
        && map.bias.iter().all(|&bias| bias == 0.0)
        && map.gains.iter().all(|&gain| gain == map.gains[0]);
    is_gain.then_some((operands[0], map.gains[0]))
}

impl Idiom {
    pub fn begin(builder: &Builder, source: ValueId, step: Step) -> Result<Self> {
        let (source, state) = match (step, unscaled(builder, source)) {
            (Step::MeanOverPixels, _) => (source, State::Pooled(Vec::new())),
            (Step::MeanOverChannels, _) => (source, State::Mean),
            (Step::Softplus, _) => (source, State::Softplus),
            (Step::Erf, Some((source, gain))) if (gain - FRAC_1_SQRT_2).abs() < 1e-3 => (source, State::Erf),
            _ => return Err(Unsupported(UNSUPPORTED.into())),
        };
        Ok(Self { source, state })
    }

    fn with(&self, state: Option<State>) -> Result<Self> {
        Ok(Self { source: self.source, state: state.ok_or(UNSUPPORTED)? })
    }

    pub fn then(&self, step: Step) -> Result<Self> {
        self.with(match (&self.state, step) {
            (State::Centred, Step::Square) => Some(State::Squared),
            (State::Squared, Step::MeanOverChannels) => Some(State::Variance(0.0)),
            (State::Variance(0.0), Step::Add(epsilon)) => Some(State::Variance(epsilon)),
            (&State::Variance(epsilon), Step::Root) => Some(State::Deviation(epsilon)),
            (State::Erf, Step::Add(1.0)) => Some(State::GeluGate(2.0)),
            (State::GeluGate(gain), Step::Multiply(factor)) => Some(State::GeluGate(gain * factor)),
            _ => None,
        })
    }

    pub fn is_pooled(&self) -> bool {
        matches!(self.state, State::Pooled(_))
    }

    /// A fully connected layer, `[output][input]`.
    pub fn then_layer(&self, weights: &[f32], bias: Vec<f32>) -> Result<Self> {
        self.with(match &self.state {
            State::Pooled(layers) if layers.len() < 2 && !bias.is_empty() => {
                let layer = Conv::new((weights.len() / bias.len()) as u32, 1, weights.into(), bias);
                Some(State::Pooled([&layers[..], &[layer]].concat()))
            }
            _ => None,
        })
    }

    pub fn then_activation(&self, activation: Activation) -> Result<Self> {
        self.with(match (self.state.clone(), activation) {
            (state, Activation::Identity) => Some(state),
            (State::Softplus, Activation::Tanh) => Some(State::MishGate),
            (
                State::Pooled(mut layers),
                activation @ (Activation::Relu | Activation::Sigmoid | Activation::Silu(_)),
            ) => {
                let last = layers.last_mut().filter(|layer| layer.activation == Activation::Identity);
                last.map(|layer| layer.activation = activation).map(|()| State::Pooled(layers))
            }
            _ => None,
        })
    }

    /// `features` less this.
    pub fn taken_from(&self, features: ValueId) -> Result<Self> {
        self.with((matches!(self.state, State::Mean) && features == self.source).then_some(State::Centred))
    }

    pub fn over(&self, divisor: &Self, builder: &mut Builder) -> Result<ValueId> {
        match (&self.state, &divisor.state) {
            (State::Centred, &State::Deviation(epsilon)) if self.source == divisor.source => builder
                .layer_norm(self.source, Norm { groups: 1, epsilon, gains: vec![1.0], bias: vec![0.0] }),
            _ => Err(Unsupported(UNSUPPORTED.into())),
        }
    }

    pub fn times(&self, features: ValueId, builder: &mut Builder) -> Result<ValueId> {
        let own_gain =
            if features == self.source { Some((features, 1.0)) } else { unscaled(builder, features) };
        match (&self.state, own_gain.filter(|scaled| scaled.0 == self.source)) {
            (State::Pooled(layers), _) => {
                builder.excite(self.source, layers.clone().try_into().map_err(|_| UNSUPPORTED)?, features)
            }
            (State::MishGate, Some((source, 1.0))) => builder.activate(source, Activation::Mish),
            (State::GeluGate(gate), Some((source, gain))) => {
                let gelu = builder.activate(source, Activation::Gelu)?;
                if gate * gain == 1.0 {
                    Ok(gelu)
                } else {
                    builder.with_constants(Binary::Multiply, gelu, &[gate * gain], false)
                }
            }
            _ => Err(Unsupported(UNSUPPORTED.into())),
        }
    }
}
