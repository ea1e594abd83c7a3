//! Stage 7: layers fused on tiles that each belong to a subgroup. `shaders/7-warp.comp` explains the plan.

use super::cost::{Arithmetic, Cost};
use super::dispatch::indices;
use super::layer::{bindings, centre_last, geometry, traffic_bytes};
use super::settings::settings;
use super::tensor::{UNIT_BYTES, cover};
use super::{
    Ablation, Candidate, ConvKernel, Dispatch, Element, Layer, Packed, Packing, Reach, Settings, Unsupported,
    epilogue,
};
use crate::gpu::caps::Caps;
use crate::gpu::program::{constants, shader};

pub(super) const KERNEL: ConvKernel = ConvKernel {
    elements: &[Element::F16],
    packing: Packing::Units,
    reach: Reach::Layers(MOST_LAYERS),
    setting_names: Tiling::NAMES,
    ablations: &[
        // Running layers one by one is `blocked`'s job, so here they fuse unless that takes twice as long.
        Ablation {
            name: "",
            handicap: |layers, settings| {
                Ablation::only_if(Tiling::from(settings).subgroups_a_tile == 1)
                    * if layers == 1 { 2.0 } else { 1.0 }
            },
        },
        Ablation {
            name: "shared only",
            handicap: |layers, settings| {
                Ablation::only_if(
                    layers > 1
                        && matches!(
                            settings.into(),
                            Tiling { percent_in_registers: 0, subgroups_a_tile: 1, .. }
                        ),
                )
            },
        },
        Ablation {
            name: "workgroup tiles",
            handicap: |_, settings| Ablation::only_if(Tiling::from(settings).subgroups_a_tile > 1),
        },
        Ablation { name: "unfused", handicap: |layers, _| Ablation::only_if(layers == 1) },
    ],
    candidates,
    pack,
    dispatch,
    overruns: |_, _| true,
    speed: 6,
};

settings! {
    struct Tiling { rows, percent_in_registers, subgroups_a_tile }
}

const MOST_LAYERS: usize = 3;
/// A unit holds this many channels.
const CHANNELS: u32 = 8;

fn candidates(layers: &[Layer], caps: &Caps) -> Result<Vec<Candidate>, Unsupported> {
    let lanes = caps.subgroup.filter(|_| caps.shuffles);
    let lanes = lanes.ok_or(Unsupported::Feature("subgroups of a fixed size with shuffles"))?;
    let kinds: &[[u32; 2]] = if layers.len() == 1 {
        &[[0, 1]]
    } else {
        &[[0, 1], [25, 1], [50, 1], [75, 1], [100, 1], [0, 2], [0, 4]]
    };
    let mut costs = Vec::new();
    for rows in [1, 2, 4, 6, 8] {
        for &[held, team] in kinds {
            let settings = Tiling { rows, percent_in_registers: held, subgroups_a_tile: team };
            costs.extend(Tile::new(layers, settings, lanes).map(|tile| (settings, tile.cost())));
        }
    }
    costs.retain(|(_, cost)| cost.registers <= 280);
    Candidate::those_that_fit(costs, &layers[0], caps)
}

fn pack(layers: &[Layer], settings: Settings, caps: &Caps) -> [Packed; 2] {
    let mut weights = Vec::new();
    for Part { layer: Layer { conv, source, result, .. }, words, .. } in
        &Tile::chosen(layers, settings, caps).parts
    {
        let order = indices([result.blocks(), source.blocks(), conv.size, conv.size, *words, CHANNELS, 2]);
        weights.extend(order.map(|[outputs, inputs, x, y, word, output, half]| {
            let input = inputs * CHANNELS + 2 * word + half;
            let [row, column] = [y, x].map(|place| centre_last(place, conv.size));
            conv.weight(outputs * CHANNELS + output, input, row, column)
        }));
    }
    [weights, layers.iter().flat_map(epilogue::table).collect()]
        .map(|numbers| Packed::numbers(Element::F16, numbers))
}

fn dispatch(layers: &[Layer], settings: Settings, caps: &Caps) -> Dispatch {
    let (tile, source) = (Tile::chosen(layers, settings, caps), &layers[0].source);
    let mut program =
        shader!("7-warp", "fp16").with(epilogue::merge(&layers[layers.len() - 1])).with(constants![
            WORKGROUP_X: tile.team * tile.lanes,
            LANES: tile.lanes,
            TEAM: tile.team,
            LAYERS: layers.len() as u32,
            IN_BLOCKS: source.blocks(),
            WORDS: source.words_in_use(),
        ]);
    for (index, &Part { layer: Layer { conv, result, .. }, rows, held, .. }) in tile.parts.iter().enumerate()
    {
        let activation = epilogue::code(&conv.activation);
        for (name, value) in
            constants![SIZE: conv.size, ACTIVATION: activation, ROWS: rows, BLOCKS: result.blocks()]
        {
            program = program.with([(&*format!("{name}{index}"), value)]);
        }
        // No layer follows the third, so the shader holds nothing of it.
        if index < 2 {
            program = program.with([(&*format!("HELD{index}"), held)]);
        }
    }
    let program = program.on_subgroups_of(tile.lanes);
    Dispatch { program, bindings: bindings(layers), push: geometry(layers), groups: tile.workgroups() }
}

/// The names here and in [`Part`] are the shader's.
struct Tile<'a> {
    layers: &'a [Layer<'a>],
    parts: Vec<Part<'a>>,
    lanes: u32,
    team: u32,
    columns: u32,
}

/// One layer's share of a tile.
struct Part<'a> {
    layer: &'a Layer<'a>,
    rows: u32,
    held: u32,
    words: u32,
}

impl<'a> Tile<'a> {
    fn chosen(layers: &'a [Layer], settings: Settings, caps: &Caps) -> Self {
        caps.subgroup.and_then(|lanes| Self::new(layers, settings.into(), lanes)).expect("a candidate fits")
    }

    /// `None` if the overlap would take up most of the lanes.
    fn new(layers: &'a [Layer], tiling: Tiling, lanes: u32) -> Option<Self> {
        let Tiling { mut rows, percent_in_registers: percent, subgroups_a_tile: team } = tiling;
        let overlap: u32 = layers[1..].iter().map(|layer| layer.conv.size - 1).sum();
        let mut parts = Vec::new();
        for (index, layer) in layers.iter().enumerate().rev() {
            let held =
                if index + 1 < layers.len() { (layer.result.blocks() * percent).div_ceil(100) } else { 0 };
            let words = if index == 0 { layer.source.words_in_use() } else { 4 };
            parts.insert(0, Part { layer, rows, held, words });
            rows += (layer.conv.size - 1).div_ceil(team);
        }
        (2 * overlap <= lanes).then(|| Self { layers, parts, lanes, team, columns: lanes - overlap })
    }

    fn workgroups(&self) -> [u32; 2] {
        let last = &self.parts[self.parts.len() - 1];
        cover(last.layer.result.size(), [self.columns, self.team * last.rows])
    }

    fn cost(&self) -> Cost {
        let invocations = self.team * self.lanes;
        let (mut multiply_adds, mut unit_moves, mut working, mut held_units, mut shared_rows) =
            (0.0, 0.0, 0, 0, 0);
        for (index, &Part { layer, rows, held, words }) in self.parts.iter().enumerate() {
            let (size, blocks) = (layer.conv.size, layer.result.blocks());
            let columns = f64::from(blocks) * f64::from(layer.source.blocks() * size);
            let loads = rows + size - 1 + size * words * 2;
            // With its address and its bounds check, a load takes as long as 14 multiply-adds.
            multiply_adds += columns * f64::from(size * rows * words * 2 * CHANNELS + 14 * loads);
            unit_moves += columns * f64::from(loads) / 2.0;
            working = working.max(rows * CHANNELS + 4 * (rows + size - 1));
            held_units += held * rows;
            shared_rows += if index + 1 < self.parts.len() { (blocks - held) * rows } else { 0 };
        }
        let needed = working + 4 * held_units + 32;
        Cost {
            arithmetic: Arithmetic::Scalar(Element::F16),
            multiply_adds: multiply_adds * f64::from(invocations),
            local_bytes: unit_moves * f64::from(invocations * UNIT_BYTES),
            invocations,
            waiting: 190,
            // The compiler takes 40 more than it needs, if it can, to load weights early.
            registers: (needed + 40).min(255).max(needed),
            shared_bytes: (shared_rows * invocations + 1) * UNIT_BYTES,
            workgroups: self.workgroups(),
            traffic_bytes: traffic_bytes(self.layers),
        }
    }
}
