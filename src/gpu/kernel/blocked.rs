//! Stage 6: a block of sums in each invocation's registers. `shaders/6-blocked.comp` explains the
//! plan, and `shaders/6-blocked-luma.comp` its case of one input channel.

use super::cost::{Arithmetic, Cost};
use super::dispatch::{UNIFORM_BYTES, indices};
use super::layer::{bindings, centre_last, geometry, traffic_bytes};
use super::settings::settings;
use super::tensor::{UNIT_BYTES, cover};
use super::{
    Ablation, Candidate, ConvKernel, Dispatch, Element, Layer, Packed, Packing, Reach, Settings, Unsupported,
    blocked_winograd, epilogue,
};
use crate::DeviceKind;
use crate::gpu::caps::{Caps, Vendor};
use crate::gpu::program::{constants, shader};
use crate::model::op::{Activation, Conv};

pub(super) const KERNEL: ConvKernel = ConvKernel {
    elements: &[Element::F16, Element::F32],
    packing: Packing::Units,
    reach: Reach::Layers(1),
    setting_names: Blocking::NAMES,
    ablations: &[
        Ablation {
            name: "",
            handicap: |_, settings| Ablation::only_if(Blocking::from(settings).matched == 1),
        },
        Ablation {
            name: "unmatched",
            handicap: |_, settings| Ablation::only_if(Blocking::from(settings).matched == 0),
        },
        Ablation {
            name: "direct",
            handicap: |_, settings| {
                Ablation::only_if(matches!(settings.into(), Blocking { matched: 1, winograd: 0, .. }))
            },
        },
    ],
    candidates,
    pack,
    dispatch,
    overruns: |_, _| false,
    speed: 8,
};

settings! {
    /// The settings of `blocked`, under the names that its shader gives them.
    struct Blocking { invocations, pixels, filters, staged, matched, winograd }
}

/// A tile has this many rows.
const ROWS: u32 = 8;
/// [`Cost::waiting`] as it was fitted to this kernel. Its Winograd form loads in the same way.
pub(super) const WAITING: u32 = 52;

fn candidates(layers: &[Layer], caps: &Caps) -> Result<Vec<Candidate>, Unsupported> {
    let layer = &layers[0];
    let mut costs = blocked_winograd::costs(layer);
    for matched in [1, 0] {
        if is_luma(layer) {
            for invocations in [64, 128, 32] {
                costs.push((
                    Blocking { invocations, pixels: 2, matched, ..Blocking::default() },
                    luma_cost(layer, invocations),
                ));
            }
            continue;
        }
        for invocations in [256, 128, 64, 16] {
            for [pixels, filters, staged] in [[8, 8, 1], [8, 8, 2], [4, 8, 1], [4, 16, 1]] {
                let settings = Blocking { invocations, pixels, filters, staged, matched, winograd: 0 };
                // The smallest workgroup is only for filters that fit in no other.
                if layer.source.blocks().is_multiple_of(staged)
                    && (invocations > 16 || [pixels, filters] == [4, 8])
                {
                    costs.push((settings, Tiling::new(layer, settings).cost(layer)));
                }
            }
        }
    }
    Candidate::those_that_fit(costs, layer, caps)
}

fn pack(layers: &[Layer], settings: Settings, _: &Caps) -> [Packed; 2] {
    let layer @ Layer { conv, source, result, .. } = &layers[0];
    let (size, unit, epilogues) =
        (conv.size, source.block_size, Packed::numbers(source.element, epilogue::table(layer)));
    if is_luma(layer) {
        let weights = indices([result.blocks(), size, size, unit]).map(|[block, x, y, filter]| {
            conv.weight(block * unit + filter, 0, centre_last(y, size), centre_last(x, size))
        });
        return [Packed::uniform(source.element, weights), epilogues];
    }
    if Blocking::from(settings).winograd == 1 {
        return [blocked_winograd::Tiling::new(layer, settings.into()).weights(), epilogues];
    }
    let Tiling { settings: Blocking { filters, .. }, slices, shares, .. } =
        Tiling::new(layer, settings.into());
    let (words, halves) = (source.words_in_use(), unit / 4);
    let weights = indices([shares, source.blocks(), size, words, size, filters / 4, slices, 4, halves]).map(
        |[share, block, ky, word, turn, quartet, slice, filter, half]| {
            let output = (share * slices + slice) * filters + 4 * quartet + filter;
            conv.weight(output, block * unit + word * halves + half, ky, centre_last(turn, size))
        },
    );
    [Packed::numbers(source.element, weights), epilogues]
}

fn dispatch(layers: &[Layer], settings: Settings, caps: &Caps) -> Dispatch {
    let layer @ Layer { conv, source, result, .. } = &layers[0];
    let settings @ Blocking { invocations, pixels, filters, staged, matched, winograd } = settings.into();
    let (direct, mut push) =
        (constants![FILTER_SIZE: conv.size, MATCHED: matched, ROWS: ROWS], geometry(layers));
    let (program, groups) = if is_luma(layer) {
        (
            shader!("6-blocked-luma", source.element).with(direct),
            cover(result.size(), [2 * invocations, ROWS]),
        )
    } else if winograd == 1 {
        let tiling = blocked_winograd::Tiling::new(layer, settings);
        push.push(tiling.skipped);
        (tiling.program(), tiling.workgroups())
    } else {
        let tiling = Tiling::new(layer, settings);
        let own = constants![
            IN_BLOCKS: source.blocks(),
            WORDS: source.words_in_use(),
            PIXELS: pixels,
            FILTERS: filters,
            SLICES: tiling.slices,
            STAGED: staged,
            STAGES_FILTERS: stages_filters(layer),
            // Unrolling would only make a large filter, or any filter on a CPU, slow to compile.
            UNROLLS_ROWS: conv.size <= 3 && caps.kind != DeviceKind::Software,
        ];
        (shader!("6-blocked", source.element).with(direct).with(own), tiling.workgroups(layer))
    };
    let program = program.with(epilogue::merge(layer)).with(constants![
        WORKGROUP_X: invocations,
        INVOCATIONS: invocations,
        OUT_BLOCKS: result.blocks(),
        ACTIVATION: activation(conv, caps),
    ]);
    Dispatch { program, bindings: bindings(layers), push, groups }
}

/// With no activation at all, Mesa's compiler for AMD needs twice the registers. Slopes of 1 do the same.
fn activation(conv: &Conv, caps: &Caps) -> u32 {
    match conv.activation {
        Activation::Identity if caps.vendor == Vendor::Amd => {
            epilogue::code(&Activation::Slopes(Default::default()))
        }
        ref own => epilogue::code(own),
    }
}

/// Larger ones would leave no shared memory for the pixels.
fn stages_filters(layer: &Layer) -> bool {
    layer.conv.size <= 9
}

fn is_luma(Layer { conv, result, .. }: &Layer) -> bool {
    conv.inputs == 1
        && conv.size <= 9
        && result.blocks() * conv.size * conv.size * UNIT_BYTES <= UNIFORM_BYTES
}

fn luma_cost(layer @ Layer { conv, source, result, .. }: &Layer, invocations: u32) -> Cost {
    let pixels = f64::from(2 * invocations * ROWS);
    // Finishing and storing a sum costs about as much as 24 taps.
    let taps = f64::from(conv.size * conv.size + 24);
    Cost {
        arithmetic: Arithmetic::Scalar(source.element),
        multiply_adds: pixels * taps * f64::from(result.stored_channels()),
        local_bytes: f64::from(invocations * (ROWS + conv.size) * 16 * UNIT_BYTES),
        invocations,
        waiting: 64,
        registers: conv.size * (conv.size + 1) + 32,
        shared_bytes: 4 * (invocations + conv.size) * source.element.bytes(),
        workgroups: cover(result.size(), [2 * invocations, ROWS]),
        traffic_bytes: traffic_bytes(std::slice::from_ref(layer)),
    }
}

/// The general case's division of work. The names are the shader's.
#[derive(Clone, Copy)]
struct Tiling {
    settings: Blocking,
    slices: u32,
    shares: u32,
    columns: u32,
}

impl Tiling {
    fn new(layer: &Layer, settings @ Blocking { invocations, pixels, filters, .. }: Blocking) -> Self {
        let needed = layer.result.stored_channels().div_ceil(filters);
        let most = (invocations / ROWS / 2).clamp(1, 64 / filters);
        let waste = |slices: &u32| needed.next_multiple_of(*slices) * 8 / needed;
        let slices = [8, 4, 2, 1].into_iter().filter(|&slices| slices <= most).min_by_key(waste).unwrap_or(1);
        let columns = invocations / slices / ROWS * pixels;
        Self { settings, slices, shares: needed.div_ceil(slices), columns }
    }

    fn workgroups(self, layer: &Layer) -> [u32; 2] {
        let [across, down] = cover(layer.result.size(), [self.columns, ROWS]);
        [across * self.shares, down]
    }

    fn cost(self, layer @ Layer { conv, source, .. }: &Layer) -> Cost {
        let (Blocking { invocations, pixels, filters, staged, .. }, size) = (self.settings, conv.size);
        let (tile_width, tile_height) = (self.columns + size - 1, ROWS + size - 1);
        let tile_units = (tile_width.div_ceil(4) | 1) * tile_height * source.words_in_use();
        let filter_units = u32::from(stages_filters(layer)) * size * size * source.words_in_use() * filters
            / 4
            * self.slices;
        let fetches = staged * (tile_width * tile_height).div_ceil(invocations)
            + (staged * filter_units).div_ceil(invocations);
        let channels = source.blocks() * source.words_in_use() * source.block_size / 4;
        // Several invocations read each unit at once, which halves its price.
        let unit_moves = size * (pixels + size - 1 + size * filters) / 2 + 2 * fetches / staged;
        Cost {
            arithmetic: Arithmetic::Scalar(source.element),
            // Stores cost more the further apart lanes write. A run of multiplies keeps one operand, and
            // the first of each run waits for it.
            multiply_adds: f64::from(invocations * (pixels + 1) * filters)
                * f64::from(channels * size * size + 6 * pixels),
            local_bytes: f64::from(invocations * unit_moves * UNIT_BYTES) * f64::from(source.blocks()),
            invocations,
            waiting: WAITING,
            registers: pixels * filters + 2 * (pixels + size - 1) + 5 * fetches + 24,
            shared_bytes: staged * (tile_units + filter_units) * UNIT_BYTES + UNIT_BYTES,
            workgroups: self.workgroups(layer),
            traffic_bytes: traffic_bytes(std::slice::from_ref(layer)),
        }
    }
}
