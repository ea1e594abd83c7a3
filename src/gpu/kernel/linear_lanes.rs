//! A layer norm and up to two linear layers in one dispatch. `shaders/linear-lanes.comp` explains the plan.

use std::ops::Range;

use super::dispatch::indices;
use super::lanes::Lanes;
use super::matrix::MatrixUnit;
use super::positions::folded;
use super::settings::settings;
use super::{
    Binding, Candidate, Dispatch, Element, Kernel, Layer, Packed, Settings, Site, Unsupported, cost, epilogue,
};
use crate::gpu::caps::Caps;
use crate::gpu::program::{constants, shader};
use crate::model::graph::Graph;
use crate::model::op::{Activation, Conv, Norm, Op};

/// So many matrices of weights may be in shared memory at once.
const MOST_IN_BATCH: u32 = 64;
/// So many matrices of a row's tokens and sums may be in registers.
const MOST_IN_REGISTERS: u32 = 40;

settings! {
    /// The names are the shader's.
    struct Blocking { blocks, subgroups, together }
}

pub(super) struct LinearByLanes;

fn norm_of<'a>(site: &Site<'a>) -> Option<&'a Norm> {
    if let Op::Normalise(norm) = site.op { Some(norm) } else { None }
}

/// Returns how many matrices of outputs each layer has.
fn outputs(site: &Site) -> [u32; 2] {
    [0, 1].map(|index| site.layers.get(index).map_or(0, |layer| layer.conv.outputs.div_ceil(16)))
}

/// Returns the slope that its activations share, if the shader has them all.
fn slope(layers: &[Layer]) -> Option<f32> {
    let mut slopes = Vec::new();
    for layer in layers {
        match &layer.conv.activation {
            Activation::Identity | Activation::Sigmoid | Activation::Gelu => {}
            Activation::Slopes(own) => slopes.extend(own),
            _ => return None,
        }
    }
    let first = slopes.first().copied().unwrap_or(0.0);
    slopes.iter().all(|&slope| slope == first).then_some(first)
}

/// Returns a linear layer that does the work of the norm's gains and biases too.
fn after(norm: &Norm, conv: &Conv) -> Conv {
    let mut folded = conv.clone();
    for (weights, bias) in folded.weights.chunks_exact_mut(norm.gains.len()).zip(&mut folded.bias) {
        *bias += weights.iter().zip(&norm.bias).map(|(weight, bias)| weight * bias).sum::<f32>();
        weights.iter_mut().zip(&norm.gains).for_each(|(weight, gain)| *weight *= gain);
    }
    folded
}

impl Kernel for LinearByLanes {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        let is_norm = matches!(graph.nodes[first].op, Op::Normalise(_));
        // Between convolutions, a linear layer is too small a part to be worth a pipeline of its own.
        if !(is_norm || graph.nodes[first].is_linear()) || !graph.has_attention() {
            return 0..0;
        }
        let more = (first + 1..first + 2 + usize::from(is_norm))
            .take_while(|&value| graph.joins_linear_layers(value));
        // The last two nodes may be a dispatch of another kernel.
        first + 1..(first + 2 + more.count()).min(graph.output() - 1)
    }

    fn assumes_lanes(&self) -> bool {
        true
    }

    fn candidates(&self, site: &Site, caps: &Caps) -> Result<Vec<Candidate>, Unsupported> {
        let suits =
            slope(&site.layers).is_some() && site.layers.iter().all(|layer| layer.sums == Element::F16);
        let (depth, [first, second]) = (site.operands[0].blocks(), outputs(site));
        // These were the fastest on an H200. Two rows of an MLP's tokens and sums would spill.
        let [blocks, subgroups, together] = match site.layers.len() {
            0 => [1, 4, 1],
            1 => [if depth <= 20 { 2 } else { 1 }, 4, 2],
            _ => [1, 8, 4],
        };
        let widest = depth.max(second);
        let best =
            Blocking { blocks, subgroups, together: together.min(first).min(MOST_IN_BATCH / widest).max(1) };
        let fits = widest <= 32 && depth + second <= MOST_IN_REGISTERS;
        let candidate = |lanes: Lanes| {
            let multiply_adds = f64::from(256 * first * (depth + second)) * site.result.size().area() as f64;
            // With few rows, the loads of the weights take longer than the multiplies.
            let busy_ms = cost::matrix_ms(multiply_adds * (1.0 + 0.5 / f64::from(blocks)), caps);
            let merged = site.layers.iter().flat_map(|layer| [layer.residual, layer.outer]).flatten();
            let bytes =
                merged.chain([site.operands[0], site.result]).map(|tensor| tensor.bytes() as f64).sum();
            let predicted_ms = busy_ms.hypot(cost::traffic_ms(bytes, caps)) * lanes.slowness();
            Candidate { settings: best.into(), predicted_ms, register_pressure: 0.0 }
        };
        Ok(Vec::from_iter(Lanes::of(site, caps).filter(|_| suits && fits).map(candidate)))
    }

    fn pack(&self, site: &Site, settings: Settings, _: &Caps) -> Vec<Packed> {
        let (depth, [first_outputs, second_outputs]) = (site.operands[0].blocks(), outputs(site));
        let Blocking { together, subgroups, .. } = settings.into();
        let padded = |values: &[f32], matrices: u32| {
            Vec::from_iter(values.iter().copied().chain(std::iter::repeat(0.0)).take(16 * matrices as usize))
        };
        let first = match (norm_of(site), site.layers.first()) {
            (Some(norm), Some(layer)) => &after(norm, layer.conv),
            (None, Some(layer)) => layer.conv,
            (norm, None) => {
                let numbers = norm
                    .iter()
                    .flat_map(|norm| [padded(&norm.gains, depth), padded(&norm.bias, depth)])
                    .flatten();
                return vec![Packed::numbers(Element::F16, [0.0; 8]), Packed::numbers(Element::F16, numbers)];
            }
        };
        let (second, mut weights) = (site.layers.get(1).map_or(first, |layer| layer.conv), Vec::new());
        let mut add = |conv: &Conv, outputs: u32, inputs: u32| {
            weights.extend(MatrixUnit::filters_by_lanes(|output, input| {
                conv.weight(16 * outputs + output, 16 * inputs + input, 0, 0)
            }))
        };
        for start in (0..first_outputs).step_by(together as usize) {
            indices([depth, together]).for_each(|[inputs, own]| add(first, start + own, inputs));
            indices([together, second_outputs]).for_each(|[own, outputs]| add(second, outputs, start + own));
        }
        // The last turn fetches a batch that is never used.
        weights.resize(weights.len() + 256 * (together * depth + subgroups) as usize, 0.0);
        let biases = [
            padded(&first.bias, first_outputs.next_multiple_of(together)),
            padded(&second.bias, second_outputs),
        ];
        vec![Packed::numbers(Element::F16, weights), Packed::numbers(Element::F16, biases.concat())]
    }

    fn dispatch(&self, site: &Site, settings: Settings, caps: &Caps) -> Vec<Dispatch> {
        let (Blocking { blocks, subgroups, together }, [first, second]) = (settings.into(), outputs(site));
        let (source, result, last) = (site.operands[0], site.result, site.layers.last());
        let builds = [shader!("linear-lanes", "fp16"), shader!("linear-lanes", "emulated")];
        let program = Lanes::of(site, caps).expect("a candidate knows them").program(builds, subgroups);
        let activation =
            |index: usize| site.layers.get(index).map_or(0, |layer| epilogue::code(&layer.conv.activation));
        let program = program.with(last.into_iter().flat_map(epilogue::merge)).with(constants![
            BLOCKS: blocks,
            LAYERS: site.layers.len() as u32,
            INPUTS: source.shape.channels,
            FIRST_OUTPUTS: first,
            SECOND_OUTPUTS: second.max(1),
            FIRST_ACTIVATION: activation(0),
            SECOND_ACTIVATION: activation(1),
            NEGATIVE_SLOPE: slope(&site.layers).unwrap_or_default(),
            NORMALISES: norm_of(site).is_some(),
            EPSILON: norm_of(site).map_or(0.0, |norm| norm.epsilon),
            TOGETHER: together,
        ]);
        let merged = last.map_or([None; 2], |layer| [layer.residual, layer.outer]);
        let [residual, outer] = merged.map(|tensor| tensor.unwrap_or(source));
        let views = [source, residual, outer, result].map(|tensor| tensor.view(result.area));
        let tasks =
            u64::from(result.size().width.div_ceil(16)) * u64::from(result.size().height.div_ceil(blocks));
        vec![Dispatch {
            program,
            bindings: vec![
                source.buffer,
                Binding::Packed(0),
                Binding::Packed(1),
                residual.buffer,
                result.buffer,
                outer.buffer,
            ],
            push: result.geometry(&[views.as_flattened()]),
            groups: folded(tasks.div_ceil(subgroups.into())),
        }]
    }
}
