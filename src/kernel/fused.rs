//! Stage 9: the whole four-layer network in one dispatch. `shaders/9-fused.comp` explains the plan.

use super::matrix::{self, MatrixUnit, UNIT};
use super::shader::indices;
use super::{Binding, Dispatch, Element, Kernel, Method, Packing, Tensor, shader};
use crate::caps::{Caps, MatrixShape};
use crate::model::graph::{Activation, Conv, Graph, Op};

pub(super) const KERNEL: Kernel =
    Kernel { element: Element::F16, packing: Packing::Planes, method: Method::Whole(network), speed: 20 };

const HALO: u32 = 5;
const TAIL_ORDER: [u32; 3] = [0, 2, 1];
const RECORD_UNITS: u32 = 41;
/// The pipeline's nine steps of lag, and about two for loading the weights.
const OVERHEAD_ROWS: u32 = 11;

fn network(graph: &Graph, source: &Tensor, result: &Tensor, caps: &Caps) -> Result<Dispatch, String> {
    let unit = MatrixUnit::of(caps)?;
    let layers = four_layers(graph).ok_or("it runs only the four-layer luma network, at scales 2 to 4")?;
    let MatrixShape { m, n, k } = unit.shape;
    let (span, subgroups) = (4 * m, 2 * 64 / n);
    let columns = span + 1 + 5u32.next_multiple_of(k / UNIT);
    let shared_bytes = ((span + 2) * RECORD_UNITS + 2 * columns) * 16;
    if shared_bytes > caps.shared_bytes {
        return Err(format!(
            "it needs {shared_bytes} bytes of shared memory, and the device has {}",
            caps.shared_bytes
        ));
    }
    if !(2 * columns..=caps.max_invocations).contains(&(subgroups * unit.subgroup)) {
        return Err(format!("it cannot be laid out on subgroups of {}", unit.subgroup));
    }

    let (width, height) = (result.size.width / graph.scale(), result.size.height / graph.scale());
    let across = width.div_ceil(span - 4);
    let rows = matrix::rows_per_workgroup(height, across, matrix::multiprocessors(caps), OVERHEAD_ROWS);
    let (weights, biases) = Packer::new(unit, layers).pack();
    Ok(Dispatch {
        shader: shader!("9-fused", "fp16"),
        constants: unit.constants(subgroups, &[graph.scale()]),
        subgroup: Some(unit.subgroup),
        bindings: vec![source.into(), weights, biases, result.into()],
        push: [&[width, height][..], &source.view(HALO), &[rows]].concat(),
        groups: [across, height.div_ceil(rows)],
    })
}

fn four_layers(graph: &Graph) -> Option<[&Conv; 4]> {
    let ops: Vec<&Op> = graph.nodes.iter().map(|node| &node.op).collect();
    let [Op::Conv(first), Op::Conv(second), Op::Conv(third), Op::Conv(fourth), Op::Shuffle(shuffle)] =
        ops[..]
    else {
        return None;
    };
    let layers = [first, second, third, fourth];
    let is_chain = graph.nodes.iter().enumerate().all(|(index, node)| node.operands == [index]);
    let has_shape = layers.map(|conv| (conv.inputs, conv.size)) == [(1, 5), (64, 3), (64, 3), (32, 3)];
    let relu = &Activation::Relu;
    let has_activations = layers.map(|conv| &conv.activation) == [relu, relu, relu, &Activation::Identity];
    (is_chain && has_shape && has_activations && (2..=4).contains(&shuffle.factor)).then_some(layers)
}

/// Lays out each subgroup's matrices in the order that it loads them.
struct Packer<'a> {
    unit: MatrixUnit,
    layers: [&'a Conv; 4],
    back_slices: u32,
    tail_outputs: u32,
    tail_groups: u32,
    weights: Vec<f32>,
    biases: Vec<f32>,
}

impl<'a> Packer<'a> {
    fn new(unit: MatrixUnit, layers: [&'a Conv; 4]) -> Self {
        let (back_slices, tail_outputs) = (32 / unit.shape.n, unit.shape.n / 3);
        let tail_groups = layers[3].outputs.div_ceil(back_slices * tail_outputs);
        Self { unit, layers, back_slices, tail_outputs, tail_groups, weights: Vec::new(), biases: Vec::new() }
    }

    fn pack(mut self) -> (Binding, Binding) {
        for slice in 0..64 / self.unit.shape.n {
            self.body(self.layers[1], slice);
            self.head(slice);
        }
        for [_half, slice] in indices([2, self.back_slices]) {
            self.body(self.layers[2], slice);
            self.tail(slice);
        }
        (Binding::numbers(Element::F16, self.weights), Binding::numbers(Element::F16, self.biases))
    }

    fn body(&mut self, conv: &Conv, slice: u32) {
        let MatrixShape { n, k, .. } = self.unit.shape;
        for [ky, kx, depth] in indices([3, 3, 64 / k]) {
            self.weights.extend(
                self.unit.filters(|column, row| conv.weight(slice * n + column, depth * k + row, ky, kx)),
            );
        }
        self.biases.extend((0..n).map(|column| conv.bias(slice * n + column)));
    }

    /// Takes as much room as a tail, since both kinds of subgroup load the same registers.
    fn head(&mut self, slice: u32) {
        let MatrixShape { n, k, .. } = self.unit.shape;
        let conv = self.layers[0];
        for matrix in 0..self.tail_groups * 3 * 32 / k {
            self.weights.extend(self.unit.filters(|column, row| {
                let (output, tap) = (slice * n + column, matrix * k + row);
                match (tap / UNIT, tap % UNIT) {
                    (kx @ 0..5, ky @ 0..5) => conv.weight(output, 0, ky, kx),
                    (4, 5) => conv.bias(output),
                    _ => 0.0,
                }
            }));
        }
        self.biases.extend((0..self.tail_groups * n).map(|_| 0.0));
    }

    fn tail(&mut self, slice: u32) {
        let MatrixShape { n, k, .. } = self.unit.shape;
        let (conv, outputs) = (self.layers[3], self.tail_outputs);
        for group in 0..self.tail_groups {
            let first = (group * self.back_slices + slice) * outputs;
            let channel = |column: u32| (first + column % outputs).min(conv.outputs - 1);
            for [turn, depth] in indices([3, 32 / k]) {
                let kx = TAIL_ORDER[turn as usize];
                self.weights.extend(self.unit.filters(|column, row| match column / outputs {
                    ky @ 0..3 => conv.weight(channel(column), depth * k + row, ky, kx),
                    _ => 0.0,
                }));
            }
            self.biases
                .extend((0..n).map(|column| if column < outputs { conv.bias(channel(column)) } else { 0.0 }));
        }
    }
}
