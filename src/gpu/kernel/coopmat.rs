//! Stage 8: any convolution on matrix units. `shaders/8-coopmat.comp` explains the plan.

use super::cost::{self, Arithmetic, Cost};
use super::dispatch::indices;
use super::layer::{bindings, geometry, traffic_bytes};
use super::matrix::{MatrixUnit, UNIT};
use super::settings::settings;
use super::tensor::{Tensor, UNIT_BYTES};
use super::{
    Ablation, Candidate, ConvKernel, Dispatch, Element, Layer, Packed, Packing, Reach, Settings, Unsupported,
    coopmat_wide, epilogue,
};
use crate::gpu::caps::{Caps, MatrixShape};
use crate::gpu::program::{constants, shader};
use crate::model::op::Activation;

pub(super) const KERNEL: ConvKernel = ConvKernel {
    elements: &[Element::F16],
    packing: Packing::Nc16hw16,
    reach: Reach::Layers(2),
    setting_names: Division::NAMES,
    ablations: &[
        Ablation::STANDARD,
        Ablation { name: "single layers", handicap: |layers, _| Ablation::only_if(layers == 1) },
        Ablation { name: "pairs", handicap: |layers, _| Ablation::only_if(layers == 2) },
        Ablation {
            name: Ablation::PORTABLE,
            handicap: |_, settings| Ablation::only_if(Division::from(settings).by_lanes == 0),
        },
    ],
    candidates,
    pack,
    dispatch,
    overruns,
    speed: 16,
};

settings! {
    /// The names are the shaders'. Only the wide one has the last four, and it lacks the two before.
    struct Division { slices, teams, blocks, together, rows, outputs, by_lanes, parts }
}

/// This many of a lane's 255 registers may hold weights.
const WEIGHT_REGISTERS: u32 = 144;

fn candidates(layers: &[Layer], caps: &Caps) -> Result<Vec<Candidate>, Unsupported> {
    let unit = MatrixUnit::of(caps, layers[0].sums)?;
    let all_slices = layers[0].result.stored_channels() / unit.shape.n;
    let splits: Vec<[u32; 2]> = match layers {
        // Rows of sums in the making leave no room for fp32 beside the weights.
        _ if unit.sums == Element::F32 => Vec::new(),
        [layer] if layer.unshuffled.or(layer.shuffled).is_some() => Vec::new(),
        [first, second] if are_alike(first, second) => vec![[all_slices, 1]],
        [_, _] => Vec::new(),
        _ => {
            let most = (1..=4).rfind(|&slices| all_slices.is_multiple_of(slices)).unwrap_or(1);
            vec![[most, 1], [most, 2], [most, 4], [8, 1]]
        }
    };
    let mut costs = Vec::new();
    for [slices, teams] in splits
        .into_iter()
        .filter(|&[slices, teams]| all_slices.is_multiple_of(slices) && (teams == 1 || slices * teams < 8))
    {
        for [blocks, together] in [[4, 2], [4, 1], [4, 4], [3, 3], [3, 1], [2, 2], [2, 1], [1, 1]] {
            // A second layer's last block must have another to overlap.
            if layers.len() == 1 || blocks > 1 && layers[0].conv.size <= unit.shape.m {
                let settings = Division { slices, teams, blocks, together, ..Division::default() };
                let strips = Walk::new(layers, settings, unit);
                costs.extend(
                    (strips.weight_registers() <= WEIGHT_REGISTERS).then(|| (settings, strips.cost(caps))),
                );
            }
        }
    }
    if let [layer] = layers {
        costs.extend(coopmat_wide::costs(layer, unit));
    }
    Candidate::those_that_fit(costs, &layers[0], caps)
}

/// Only the walk stores whole matrices, and only one that straddles the edge does harm.
fn overruns(layers: &[Layer], settings: Settings) -> bool {
    Division::from(settings).rows == 0
        && (layers.len() > 1 || !layers[0].result.size().width.is_multiple_of(16))
}

/// Whether the same code can run both. A costly activation would hold up the other layer at each step.
fn are_alike(first: &Layer, second: &Layer) -> bool {
    let shape = |Layer { conv, source, result, .. }: &Layer| {
        let activation = (epilogue::code(&conv.activation), epilogue::bounds(&conv.activation));
        (conv.size, source.stored_channels(), result.stored_channels(), activation)
    };
    shape(first) == shape(second)
        && matches!(first.conv.activation, Activation::Identity | Activation::Relu | Activation::Slopes(_))
}

fn pack(layers: &[Layer], settings: Settings, caps: &Caps) -> [Packed; 2] {
    let unit = MatrixUnit::of(caps, layers[0].sums).expect("a candidate has matrix units");
    let settings = Division::from(settings);
    let Walk { size, inputs, outputs, .. } = Walk::new(layers, settings, unit);
    let MatrixShape { n, k, .. } = unit.shape;
    let (mut weights, mut channels) = (Vec::new(), Vec::new());
    for layer @ &Layer { conv, fused_shuffle, .. } in layers {
        let filter = |channel| fused_shuffle.map_or(channel, |fused_shuffle| fused_shuffle.filter(channel));
        let order: Vec<_> = match settings.outputs {
            0 => indices([outputs / n, size, inputs / k, size]).collect(),
            together => indices([outputs / n / together, inputs / k, size, size, together])
                .map(|[share, depth, kx, ky, own]| [share * together + own, kx, depth, ky])
                .collect(),
        };
        for [slice, kx, depth, ky] in order {
            let input = match layer.unshuffled {
                Some(large) => depth % 4 * large.shape.channels + depth / 4 * k,
                None => depth * k,
            };
            // A filter that is cut down starts at its pixel's place in the square.
            let pixel = if size < conv.size { 4 * slice * n / outputs } else { 0 };
            let weight = |column, row| {
                conv.weight(filter(slice * n + column), input + row, ky + pixel / 2, kx + pixel % 2)
            };
            if settings.by_lanes == 1 {
                weights.extend(MatrixUnit::filters_by_lanes(weight))
            } else {
                weights.extend(unit.filters(weight))
            }
        }
        channels.extend((0..outputs).map(|channel| conv.bias(filter(channel))));
        channels.extend((0..outputs).map(|channel| epilogue::slope(&conv.activation, filter(channel)) - 1.0));
    }
    [weights, channels].map(|numbers| Packed::numbers(Element::F16, numbers))
}

fn dispatch(layers: &[Layer], settings: Settings, caps: &Caps) -> Dispatch {
    let unit = MatrixUnit::of(caps, layers[0].sums).expect("a candidate has matrix units");
    let (strips, last) = (Walk::new(layers, settings.into(), unit), &layers[layers.len() - 1]);
    let Division { slices, teams, blocks, together, rows, .. } = strips.settings;
    let mut push = geometry(layers);
    let (program, groups) = if rows > 0 {
        push.extend(coopmat_wide::stored_geometry(last));
        coopmat_wide::program(last, strips.settings, strips.size, unit, caps)
    } else {
        let (groups, rows) = strips.workgroups(caps);
        push.push(rows);
        let own = constants![LAYERS: layers.len() as u32, BLOCKS: blocks, TOGETHER: together];
        (unit.program(shader!("8-coopmat", "fp16"), strips.invocations() / unit.subgroup).with(own), groups)
    };
    let [low, high] = epilogue::bounds(&last.conv.activation);
    let program = program.with(epilogue::merge(last)).with(constants![
        FILTER_SIZE: strips.size,
        IN_UNITS: strips.inputs / UNIT,
        OUT_UNITS: strips.outputs / UNIT,
        SLICES: slices,
        TEAMS: teams,
        // The rows of a fused shuffle have a quarter of the slack, and no ring.
        SPARED_COLUMNS: if last.fused_shuffle.is_some() { 0 } else { Tensor::SPARED_COLUMNS as u32 },
        ACTIVATION: epilogue::code(&last.conv.activation),
        LOW: low,
        HIGH: high,
    ]);
    Dispatch { program, bindings: bindings(layers), push, groups }
}

/// How a dispatch divides its work. The names are the shader's.
#[derive(Clone, Copy)]
struct Walk<'a> {
    layers: &'a [Layer<'a>],
    unit: MatrixUnit,
    settings: Division,
    size: u32,
    inputs: u32,
    outputs: u32,
    span: u32,
    lag: u32,
}

impl<'a> Walk<'a> {
    fn new(
        layers: &'a [Layer],
        settings @ Division { teams, blocks, .. }: Division,
        unit: MatrixUnit,
    ) -> Self {
        let first @ Layer { source, result, .. } = &layers[0];
        let (size, inputs, outputs) =
            (coopmat_wide::filter_size(first), source.stored_channels(), result.stored_channels());
        let (span, lag) = (teams * blocks * unit.shape.m, layers.len() as u32 * size - 1);
        Self { layers, unit, settings, size, inputs, outputs, span, lag }
    }

    fn invocations(self) -> u32 {
        let Division { slices, teams, .. } = self.settings;
        self.layers.len() as u32 * slices * teams * self.unit.subgroup
    }

    fn shared_bytes(self) -> u32 {
        let MatrixShape { n, k, .. } = self.unit.shape;
        let line_units =
            (self.span + self.size - 1) * (self.layers.len() as u32 * 2 * self.inputs / UNIT + 1);
        let subgroups = self.invocations() / self.unit.subgroup;
        (line_units.max(subgroups * 2 * n * k / UNIT) + subgroups * n / UNIT) * UNIT_BYTES
    }

    fn weight_registers(self) -> u32 {
        self.unit.registers(self.size * self.size * self.inputs * self.unit.shape.n)
    }

    fn fetches(self) -> u32 {
        ((self.span + self.size - 1) * self.inputs / UNIT).div_ceil(self.invocations())
    }

    fn registers(self) -> u32 {
        let (Division { blocks, .. }, MatrixShape { m, n, .. }) = (self.settings, self.unit.shape);
        let matrices =
            (self.size + u32::from(self.layers[self.layers.len() - 1].residual.is_some())) * blocks;
        self.weight_registers() + self.unit.registers(matrices * m * n) + 8 * self.fetches() + 28
    }

    /// Returns the number of workgroups, and the rows of each.
    fn workgroups(self, caps: &Caps) -> ([u32; 2], u32) {
        let at_once =
            cost::resident_workgroups(self.invocations(), self.registers(), self.shared_bytes(), caps);
        let Division { slices, .. } = self.settings;
        let result = self.layers[self.layers.len() - 1].result.size();
        let strip = self.span - (self.layers.len() as u32 - 1) * (self.size - 1);
        let shares = self.outputs / self.unit.shape.n / slices;
        let gap = self.lag + 1;
        let length = result.width.div_ceil(strip) * (result.height + gap) - gap;
        // A walk shorter than its lag would add more work than it takes over.
        let rows = length.div_ceil((at_once * cost::multiprocessors(caps) / shares).max(1)).max(gap);
        ([shares, length.div_ceil(rows)], rows)
    }

    fn cost(self, caps: &Caps) -> Cost {
        let (Division { blocks, .. }, MatrixShape { m, n, .. }) = (self.settings, self.unit.shape);
        let (workgroups, rows) = self.workgroups(caps);
        // Loading the weights takes about two steps.
        let steps = f64::from(rows + self.lag + 2) * f64::from(self.invocations() / self.unit.subgroup);
        let filter_row = f64::from(self.size * self.inputs);
        let moved = filter_row * f64::from(2 * blocks * m)
            + f64::from(2 * self.fetches() * self.unit.subgroup * UNIT_BYTES);
        Cost {
            arithmetic: Arithmetic::Matrix,
            // A step's barrier costs about as much as sixteen multiplies.
            multiply_adds: steps * f64::from(m * n) * (filter_row * f64::from(self.size * blocks) + 256.0),
            local_bytes: steps * moved,
            invocations: self.invocations(),
            waiting: 12,
            registers: self.registers(),
            shared_bytes: self.shared_bytes(),
            workgroups,
            traffic_bytes: traffic_bytes(self.layers),
        }
    }
}
