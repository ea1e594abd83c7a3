//! A transformer's layers as they are read, to be cut up and sorted before they join the graph.

use super::state::State;
use crate::model::attention::HEAD_STEP;
use crate::model::builder::MAX_CHANNELS;
use crate::model::error::ModelError::{Malformed, TooLarge};
use crate::model::error::Result;
use crate::model::op::{Activation, Conv};

/// For each of a value's channels in the graph, its number in the file, or `None` if it only fills up.
#[derive(Clone)]
pub struct Channels(pub Vec<Option<u32>>);

impl Channels {
    pub fn all(count: u32) -> Self {
        Self((0..count).map(Some).collect())
    }

    /// Divides `count` channels among `heads`, and starts each head on a whole matrix.
    pub fn in_heads(count: u32, heads: u32) -> Result<Self> {
        let width = count.checked_div(heads).filter(|&width| width > 0 && width * heads == count);
        let width = width.ok_or_else(|| format!("its {heads} heads do not divide {count} channels"))?;
        let head = |head| {
            (0..width.next_multiple_of(HEAD_STEP)).map(move |own| (own < width).then_some(head * width + own))
        };
        Ok(Self((0..heads).flat_map(head).collect()))
    }

    /// Takes the same channels of each of `parts`, which follow one another in the file.
    pub fn of_parts(&self, parts: std::ops::Range<u32>) -> Self {
        let count = self.real();
        Self(parts.flat_map(|part| self.0.iter().map(move |own| own.map(|own| part * count + own))).collect())
    }

    pub fn stored(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn real(&self) -> u32 {
        self.0.iter().flatten().count() as u32
    }

    /// Sorts runs of `length` numbers, of which `values` has one for each real channel.
    pub fn pick(&self, values: &[f32], length: usize) -> Vec<f32> {
        let mut picked = vec![0.0; self.0.len() * length];
        for (run, own) in picked.chunks_exact_mut(length).zip(&self.0) {
            own.inspect(|&own| run.copy_from_slice(&values[own as usize * length..][..length]));
        }
        picked
    }
}

/// A linear layer or a square filter, whose numbers match its channels.
#[derive(Clone)]
pub struct Layer(pub Conv);

impl Layer {
    /// Reads the layer `name`, which must take so many `inputs`, and make so many `outputs` if that is known.
    pub fn read(state: &State, name: &str, inputs: u32, outputs: Option<u32>) -> Result<Self> {
        let tensor = state.tensor(&format!("{name}.weight"))?;
        let (own_outputs, own_inputs, size) = match tensor.dims[..] {
            [outputs, inputs] => (outputs, inputs, 1),
            [outputs, inputs, size @ (1 | 3 | 5 | 7), across] if across == size => (outputs, inputs, size),
            _ => {
                return Err(Malformed(format!(
                    "'{name}' is neither a linear layer nor a small square filter"
                )));
            }
        };
        if own_outputs.max(own_inputs) > MAX_CHANNELS as usize {
            return Err(TooLarge(format!("'{name}' has more than {MAX_CHANNELS} channels")));
        }
        let (own_outputs, own_inputs) = (own_outputs as u32, own_inputs as u32);
        let is_depthwise = (own_inputs, own_outputs) == (1, inputs) && size > 1;
        if own_inputs != inputs && !is_depthwise || outputs.is_some_and(|outputs| outputs != own_outputs) {
            return Err(Malformed(format!("'{name}' does not match the channels around it")));
        }
        let key = format!("{name}.bias");
        let bias = if state.has(&key) {
            state.counted(&key, own_outputs)?.into()
        } else {
            vec![0.0; own_outputs as usize]
        };
        Ok(Self(Conv { is_depthwise, ..Conv::new(inputs, size as u32, tensor.values.clone(), bias) }))
    }

    /// Reads the layer `name` for a source and a result whose channels lie as given.
    pub fn between(state: &State, name: &str, inputs: &Channels, outputs: &Channels) -> Result<Self> {
        Ok(Self::read(state, name, inputs.real(), Some(outputs.real()))?.reading(inputs).making(outputs))
    }

    pub fn outputs(&self) -> u32 {
        self.0.outputs
    }

    /// Sorts its inputs. A depthwise filter's follow its outputs.
    pub fn reading(self, inputs: &Channels) -> Self {
        let (Self(conv), taps) = (&self, self.0.size.pow(2) as usize);
        if conv.is_depthwise {
            return self;
        }
        let filters = conv.weights.chunks_exact(conv.inputs as usize * taps);
        let weights = filters.flat_map(|filter| inputs.pick(filter, taps)).collect();
        Self(Conv { inputs: inputs.stored(), weights, ..self.0 })
    }

    /// Sorts its outputs, or keeps only some.
    pub fn making(&self, outputs: &Channels) -> Self {
        let Self(conv) = self;
        let weights = outputs.pick(&conv.weights, conv.weights.len() / conv.bias.len());
        let inputs = if conv.is_depthwise { outputs.stored() } else { conv.inputs };
        Self(Conv {
            is_depthwise: conv.is_depthwise,
            ..Conv::new(inputs, conv.size, weights, outputs.pick(&conv.bias, 1))
        })
    }

    /// Multiplies its first `count` outputs by `gain`.
    pub fn scaled(mut self, count: u32, gain: f32) -> Self {
        let Conv { weights, bias, .. } = &mut self.0;
        let length = weights.len() / bias.len() * count as usize;
        weights[..length].iter_mut().chain(&mut bias[..count as usize]).for_each(|value| *value *= gain);
        self
    }

    /// Folds in the batch norm `name`, which follows it.
    pub fn with_batch_norm(mut self, state: &State, name: &str) -> Result<Self> {
        let Conv { weights, bias, outputs, .. } = &mut self.0;
        let numbers = |kind| state.counted(&format!("{name}.{kind}"), *outputs);
        let (gains, shifts, means, variances) =
            (numbers("weight")?, numbers("bias")?, numbers("running_mean")?, numbers("running_var")?);
        let length = weights.len() / bias.len();
        for (channel, filter) in weights.chunks_exact_mut(length).enumerate() {
            let gain = gains[channel] / (variances[channel] + 1e-5).sqrt();
            filter.iter_mut().for_each(|weight| *weight *= gain);
            bias[channel] = (bias[channel] - means[channel]) * gain + shifts[channel];
        }
        Ok(self)
    }

    /// Returns it as a layer of a squeeze and excitation.
    pub fn then(self, activation: Activation) -> Conv {
        Conv { activation, ..self.0 }
    }
}
