//! Stage 9: the whole four-layer network in one dispatch. `shaders/9-fused.comp` explains the plan.

use super::cost::{self, Arithmetic, Cost};
use super::dispatch::indices;
use super::layer::traffic_bytes;
use super::matrix::{MatrixUnit, UNIT};
use super::settings::settings;
use super::tensor::UNIT_BYTES;
use super::{
    Ablation, Binding, Candidate, ConvKernel, Dispatch, Element, Layer, Packed, Packing, Reach, Settings,
    Unsupported,
};
use crate::gpu::caps::{Caps, MatrixShape};
use crate::gpu::program::{constants, shader};
use crate::model::graph::Graph;
use crate::model::op::{Activation, Conv, Op};

pub(super) const KERNEL: ConvKernel = ConvKernel {
    elements: &[Element::F16],
    packing: Packing::Nchw,
    reach: Reach::Whole(check),
    setting_names: Occupancy::NAMES,
    ablations: &[Ablation::STANDARD],
    candidates,
    pack,
    dispatch,
    overruns: |_, _| true,
    speed: 20,
};

settings! {
    struct Occupancy { strips_a_multiprocessor }
}

const HALO: u32 = 5;
const TAIL_ORDER: [u32; 3] = [0, 2, 1];
const RECORD_UNITS: u32 = 41;
/// The most that the shader's `places` takes.
const PLACE_UNITS: u32 = 8;
/// The pipeline's ten steps of lag, and about two for loading the weights.
const OVERHEAD_ROWS: u32 = 12;

/// How the work is divided. The names are the shader's.
struct StripLayout {
    unit: MatrixUnit,
    span: u32,
    subgroups: u32,
    columns: u32,
}

impl StripLayout {
    fn of(caps: &Caps) -> Result<Self, Unsupported> {
        let unit = MatrixUnit::of(caps, Element::F16)?;
        let MatrixShape { m, n, k } = unit.shape;
        let span = 4 * m;
        Ok(Self { unit, span, subgroups: 2 * 64 / n, columns: span + 1 + 5u32.next_multiple_of(k / UNIT) })
    }

    fn shared_bytes(&self) -> u32 {
        ((self.span + 2) * RECORD_UNITS + 2 * self.columns + PLACE_UNITS) * UNIT_BYTES
    }

    /// Returns the number of workgroups, and the rows of each.
    fn workgroups(&self, layers: &[Layer], at_once: u32, caps: &Caps) -> ([u32; 2], u32) {
        let [width, height] = input_size(layers);
        let across = width.div_ceil(self.span - 4);
        let rows = rows_per_workgroup(height, across, at_once * cost::multiprocessors(caps));
        ([across, height.div_ceil(rows)], rows)
    }
}

/// How many rows each workgroup should walk down.
///
/// A workgroup spends [`OVERHEAD_ROWS`] before its first result, which favours long
/// walks; but workgroups run in waves of `at_once`, and a part-filled wave takes as long as any.
fn rows_per_workgroup(height: u32, across: u32, at_once: u32) -> u32 {
    let cost = |&rows: &u32| {
        u64::from((across * height.div_ceil(rows)).div_ceil(at_once)) * u64::from(rows + OVERHEAD_ROWS)
    };
    (1..=height.min(256)).map(|down| height.div_ceil(down)).min_by_key(cost).unwrap_or(height)
}

fn input_size(layers: &[Layer]) -> [u32; 2] {
    let result = &layers[3].result;
    [result.size().width, result.size().height].map(|side| side / result.shape.scale.up)
}

fn check(graph: &Graph, caps: &Caps) -> Result<(), Unsupported> {
    let strips = StripLayout::of(caps)?;
    if !is_four_layers(graph) {
        return Err(Unsupported::OtherNetwork);
    }
    let (needed, offered) = (strips.shared_bytes(), caps.shared_bytes);
    if needed > offered {
        return Err(Unsupported::SharedMemory(needed, offered));
    }
    if !(2 * strips.columns..=caps.max_invocations).contains(&(strips.subgroups * strips.unit.subgroup)) {
        return Err(Unsupported::Subgroups(strips.unit.subgroup));
    }
    Ok(())
}

fn is_four_layers(graph: &Graph) -> bool {
    let ops: Vec<&Op> = graph.nodes.iter().map(|node| &node.op).collect();
    let [Op::Conv(first), Op::Conv(second), Op::Conv(third), Op::Conv(fourth), Op::Shuffle(shuffle)] =
        ops[..]
    else {
        return false;
    };
    let layers = [first, second, third, fourth];
    let is_dense = layers.iter().all(|conv| !conv.is_depthwise);
    let is_chain = graph.nodes.iter().enumerate().all(|(index, node)| node.operands == [index]);
    let has_shape = layers.map(|conv| (conv.inputs, conv.size)) == [(1, 5), (64, 3), (64, 3), (32, 3)];
    let relu = &Activation::Relu;
    let has_activations = layers.map(|conv| &conv.activation) == [relu, relu, relu, &Activation::Identity];
    let is_plain = graph.is_shift_invariant() && is_dense && is_chain;
    is_plain && has_shape && has_activations && (2..=4).contains(&shuffle.factor)
}

fn candidates(layers: &[Layer], caps: &Caps) -> Result<Vec<Candidate>, Unsupported> {
    let strips = StripLayout::of(caps)?;
    let cost = |at_once: u32| {
        let (workgroups, rows) = strips.workgroups(layers, at_once, caps);
        let pixels = f64::from(strips.span) * f64::from(rows + OVERHEAD_ROWS);
        let cost = Cost {
            arithmetic: Arithmetic::Matrix,
            multiply_adds: pixels * layers.iter().map(|layer| layer.conv.weights.len() as f64).sum::<f64>(),
            // Six subgroups read three pixels of 128 bytes, and the other layers add a third.
            local_bytes: pixels * 3072.0,
            invocations: strips.subgroups * strips.unit.subgroup,
            waiting: 32,
            // Nearly all are matrices, which fill NVIDIA's exactly.
            registers: strips.unit.registers(255 * 64),
            shared_bytes: strips.shared_bytes(),
            workgroups,
            traffic_bytes: traffic_bytes(layers),
        };
        (Occupancy { strips_a_multiprocessor: at_once }, cost)
    };
    Candidate::those_that_fit(Vec::from([1, 2, 3].map(cost)), &layers[0], caps)
}

fn pack(layers: &[Layer], _: Settings, caps: &Caps) -> [Packed; 2] {
    let unit = MatrixUnit::of(caps, Element::F16).expect("a candidate has matrix units");
    Packer::new(unit, std::array::from_fn(|index| layers[index].conv)).pack()
}

fn dispatch(layers: &[Layer], settings: Settings, caps: &Caps) -> Dispatch {
    let strips = StripLayout::of(caps).expect("a candidate has matrix units");
    let (source, result) = (&layers[0].source, &layers[3].result);
    let (groups, rows) = strips.workgroups(layers, Occupancy::from(settings).strips_a_multiprocessor, caps);
    Dispatch {
        program: strips
            .unit
            .program(shader!("9-fused", "fp16"), strips.subgroups)
            .with(constants![SCALE: result.shape.scale.up]),
        bindings: vec![source.into(), Binding::Packed(0), Binding::Packed(1), result.into()],
        push: [
            &input_size(layers)[..],
            &source.view(result.area.divided(result.shape.scale.up).grown(HALO.into())),
            &[rows],
        ]
        .concat(),
        groups,
    }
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

    fn pack(mut self) -> [Packed; 2] {
        for slice in 0..64 / self.unit.shape.n {
            self.body(self.layers[1], slice);
            self.head(slice);
        }
        for [_half, slice] in indices([2, self.back_slices]) {
            self.body(self.layers[2], slice);
            self.tail(slice);
        }
        [self.weights, self.biases].map(|numbers| Packed::numbers(Element::F16, numbers))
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
