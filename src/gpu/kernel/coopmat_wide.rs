//! Stage 8 for layers whose weights fit in no registers. `shaders/8-coopmat-wide.comp` explains the plan.

use super::coopmat::Division;
use super::cost::{Arithmetic, Cost};
use super::layer::traffic_bytes;
use super::matrix::MatrixUnit;
use super::tensor::cover;
use super::{Element, Layer};
use crate::gpu::caps::{Caps, MatrixShape};
use crate::gpu::program::{Program, constants, shader};

/// Rows and matrices of outputs. With any more, too few subgroups fit on a multiprocessor to hide their loads.
const SUMS: [[u32; 2]; 7] = [[8, 2], [16, 1], [8, 1], [4, 4], [4, 3], [4, 2], [4, 1]];

/// Only a layer with so few pixels may gain from sharing its inputs out among subgroups.
const TINY_LAYER: usize = 4096;

/// The rows that pass through shared memory together.
const BATCH: u32 = 4;

/// Returns the taps along a side of the filter. Before a shuffle, each pixel of a square may use only the
/// two of three that are nearest to it.
pub(super) fn filter_size(&Layer { conv, shuffled, .. }: &Layer) -> u32 {
    let uses_own_corner = |(pixel, weights): (usize, &[f32])| {
        let (row, column) = (2 - pixel / 2 * 2, 2 - pixel % 2 * 2);
        weights
            .chunks_exact(9)
            .all(|taps| (0..3).all(|along| taps[3 * row + along] == 0.0 && taps[3 * along + column] == 0.0))
    };
    let is_cut_down = shuffled.is_some()
        && conv.size == 3
        && conv.weights.chunks_exact(conv.weights.len() / 4).enumerate().all(uses_own_corner);
    conv.size - u32::from(is_cut_down)
}

/// Returns the push constants that only this shader has.
pub(super) fn stored_geometry(layer: &Layer) -> [u32; 4] {
    let (stored, size) = (layer.stored(), layer.stored().size());
    let [x, y] = stored.area.corner().map(|at| at.rem_euclid(2) as u32);
    [size.width, size.height, x, y]
}

pub(super) fn costs(layer: &Layer, unit: MatrixUnit) -> Vec<(Division, Cost)> {
    let (mut costs, size) = (Vec::new(), filter_size(layer));
    // Sixteen rows of an unshuffled source would reach past its slack.
    for [rows, outputs] in SUMS.into_iter().filter(|sums| sums[0] <= 8 || layer.unshuffled.is_none()) {
        let may_share_out = rows == 4 && outputs <= 2 && layer.result.size().area() <= TINY_LAYER;
        let has_enough_inputs = |parts: u32| parts * unit.shape.k <= layer.source.stored_channels();
        let divisions = [[1, 4, 1], [2, 2, 1], [1, 1, 4], [1, 1, 8]].into_iter();
        for [slices, teams, parts] in
            divisions.filter(|own| own[2] == 1 || may_share_out && has_enough_inputs(own[2]))
        {
            let share = outputs * unit.shape.n;
            if layer.result.stored_channels().is_multiple_of(slices * share)
                && layer.stored().stored_channels().is_multiple_of(share)
            {
                for by_lanes in 0..=unit.has_known_lanes.into() {
                    let settings =
                        Division { slices, teams, rows, outputs, by_lanes, parts, ..Division::default() };
                    costs.push((settings, cost(layer, settings, size, unit)));
                }
            }
        }
    }
    costs
}

/// With the constants that only this shader has, and its workgroups.
pub(super) fn program(
    layer: &Layer,
    settings: Division,
    size: u32,
    unit: MatrixUnit,
    caps: &Caps,
) -> (Program, [u32; 2]) {
    let shader = match unit.sums {
        Element::F16 => shader!("8-coopmat-wide", "fp16"),
        Element::F32 => shader!("8-coopmat-wide", "mixed"),
    };
    let program = unit.program(shader, settings.slices * settings.teams * settings.parts).with(constants![
        PARTS: settings.parts,
        ROWS: settings.rows,
        OUTPUTS: settings.outputs,
        BY_LANES: settings.by_lanes,
        UNSHUFFLES: layer.unshuffled.is_some(),
        SHUFFLES: layer.shuffled.is_some(),
        SHIFTS_FILTERS: size < layer.conv.size,
        // Unrolling would only make a large filter slow to compile.
        UNROLLS_COLUMNS: layer.conv.size <= 3 && caps.suits_unrolling(),
    ]);
    (program, workgroups(layer, settings, unit))
}

fn workgroups(
    layer: &Layer,
    Division { slices, teams, rows, outputs, .. }: Division,
    unit: MatrixUnit,
) -> [u32; 2] {
    let [across, down] = cover(layer.result.size(), [teams * unit.shape.m, rows]);
    [across * (layer.result.stored_channels() / unit.shape.n / outputs / slices), down]
}

fn cost(
    layer: &Layer,
    settings @ Division { slices, teams, rows, outputs, parts, .. }: Division,
    size: u32,
    unit: MatrixUnit,
) -> Cost {
    /// How much more a load from the caches costs than one from shared memory: by the driver, and by lanes.
    const CACHE_PRICE: [f64; 2] = [2.5, 1.5];
    let (MatrixShape { m, n, k }, subgroups) = (unit.shape, slices * teams);
    let (columns, sums) = (f64::from(size * layer.source.stored_channels()), rows * outputs * m * n);
    Cost {
        arithmetic: Arithmetic::Matrix,
        // Starting and storing a sum cost about as much as 140 products.
        multiply_adds: f64::from(subgroups * sums)
            * (columns * f64::from(size) + 140.0 * f64::from(parts).sqrt()),
        local_bytes: CACHE_PRICE[settings.by_lanes as usize]
            * columns
            * f64::from(2 * subgroups * ((rows + size - 1) * m + size * outputs * n)),
        invocations: parts * subgroups * unit.subgroup,
        waiting: 80,
        // Compilers load ahead by about two fifths of the sums.
        registers: unit.sum_registers(sums * 7 / 5) + unit.registers(size * outputs * k * n) + 48,
        shared_bytes: ((1 - settings.by_lanes) * subgroups * BATCH * m * n + (parts - 1) * sums)
            * unit.sums.bytes(),
        workgroups: workgroups(layer, settings, unit),
        traffic_bytes: traffic_bytes(std::slice::from_ref(layer)),
    }
}
