//! Stage 8 for layers whose weights fit in no registers. `shaders/8-coopmat-wide.comp` explains the plan.

use super::coopmat::Division;
use super::cost::{Arithmetic, Cost};
use super::layer::traffic_bytes;
use super::matrix::MatrixUnit;
use super::tensor::cover;
use super::{Element, Layer};
use crate::gpu::caps::{Caps, MatrixShape};
use crate::gpu::program::{Program, constants, shader};

/// Rows and matrices of outputs. The smaller ones are for GPUs with fewer registers.
const SUMS: [[u32; 2]; 9] = [[16, 2], [8, 3], [8, 2], [16, 1], [8, 1], [4, 4], [4, 3], [4, 2], [4, 1]];

/// The rows that pass through shared memory together.
const BATCH: u32 = 4;

pub(super) fn costs(layer: &Layer, unit: MatrixUnit) -> Vec<(Division, Cost)> {
    let mut costs = Vec::new();
    for [rows, outputs] in SUMS {
        for [slices, teams] in [[1, 4], [2, 2]] {
            if layer.result.stored_channels().is_multiple_of(slices * outputs * unit.shape.n) {
                for by_lanes in 0..=unit.has_known_lanes.into() {
                    let settings = Division { slices, teams, rows, outputs, by_lanes, ..Division::default() };
                    costs.push((settings, cost(layer, settings, unit)));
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
    unit: MatrixUnit,
    caps: &Caps,
) -> (Program, [u32; 2]) {
    let shader = match unit.sums {
        Element::F16 => shader!("8-coopmat-wide", "fp16"),
        Element::F32 => shader!("8-coopmat-wide", "mixed"),
    };
    let program = unit.program(shader, settings.slices * settings.teams).with(constants![
        ROWS: settings.rows,
        OUTPUTS: settings.outputs,
        BY_LANES: settings.by_lanes,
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
    settings @ Division { slices, teams, rows, outputs, .. }: Division,
    unit: MatrixUnit,
) -> Cost {
    /// How much more a load from the caches costs than one from shared memory: by the driver, and by lanes.
    const CACHE_PRICE: [f64; 2] = [2.5, 1.5];
    let (MatrixShape { m, n, k }, size, subgroups) = (unit.shape, layer.conv.size, slices * teams);
    let (columns, sums) = (f64::from(size * layer.source.stored_channels()), rows * outputs * m * n);
    Cost {
        arithmetic: Arithmetic::Matrix,
        // Starting and storing a sum cost about as much as 140 products.
        multiply_adds: f64::from(subgroups * sums) * (columns * f64::from(size) + 140.0),
        local_bytes: CACHE_PRICE[settings.by_lanes as usize]
            * columns
            * f64::from(2 * subgroups * ((rows + size - 1) * m + size * outputs * n)),
        invocations: subgroups * unit.subgroup,
        waiting: 80,
        // Compilers load ahead by about two fifths of the sums.
        registers: unit.sum_registers(sums * 7 / 5) + unit.registers(size * outputs * k * n) + 48,
        shared_bytes: (1 - settings.by_lanes) * subgroups * BATCH * m * n * unit.sums.bytes(),
        workgroups: workgroups(layer, settings, unit),
        traffic_bytes: traffic_bytes(std::slice::from_ref(layer)),
    }
}
