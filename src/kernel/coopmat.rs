//! Stage 8: any convolution on matrix units. `shaders/8-coopmat.comp` explains the plan.

use super::matrix::{self, MatrixUnit, UNIT};
use super::shader::indices;
use super::{Binding, Dispatch, Element, Kernel, Layer, Method, Packing, activation, shader};
use crate::caps::{Caps, MatrixShape};

pub(super) const KERNEL: Kernel =
    Kernel { element: Element::F16, packing: Packing::Interleaved, method: Method::Layers(layer), speed: 16 };

/// Of a lane's 255, those that may hold weights, and those that may hold weights or sums.
const WEIGHT_REGISTERS: u32 = 144;
const MATRIX_REGISTERS: u32 = 192;

/// How a workgroup's subgroups divide its work. The names are the shader's.
#[derive(Clone, Copy)]
struct Split {
    teams: u32,
    blocks: u32,
}

fn layer(layer: &Layer, caps: &Caps) -> Result<Dispatch, String> {
    let Layer { conv, source, result, .. } = *layer;
    let unit = MatrixUnit::of(caps)?;
    let MatrixShape { m, n, k } = unit.shape;
    let (size, inputs, outputs) = (conv.size, source.stored_channels(), result.stored_channels());
    let registers = |halves: u32| halves.div_ceil(2 * unit.subgroup);
    let weight_registers =
        Some(registers(size * size * inputs * n)).filter(|&count| count <= WEIGHT_REGISTERS);

    let slices = (1..=4).rfind(|&count| (outputs / n).is_multiple_of(count)).unwrap_or(1);
    let fits = |&Split { teams, blocks }: &Split| {
        let span = teams * blocks * m;
        let shared_units = (span + size - 1) * (2 * inputs / UNIT + 1) + span * (2 * slices * n / UNIT + 1);
        shared_units * 16 <= caps.shared_bytes
            && slices * teams * unit.subgroup <= caps.max_invocations
            && (blocks == 1
                || weight_registers.unwrap_or(0) + registers(size * blocks * m * n) <= MATRIX_REGISTERS)
    };
    // Four subgroups give each of a multiprocessor's schedulers one.
    let splits =
        [4 / slices, 1].into_iter().flat_map(|teams| [4, 2, 1].map(|blocks| Split { teams, blocks }));
    let Split { teams, blocks } = splits
        .into_iter()
        .find(fits)
        .ok_or_else(|| format!("a layer of {} channels does not fit in shared memory", conv.inputs))?;

    let across = result.size.width.div_ceil(teams * blocks * m) * (outputs / n / slices);
    // Registers allow two workgroups on a multiprocessor when the weights fill them.
    let at_once =
        matrix::multiprocessors(caps) * if weight_registers.is_some_and(|count| count <= 72) { 4 } else { 2 };
    let rows = matrix::rows_per_workgroup(result.size.height, across, at_once, size + 1);

    let weights = indices([outputs / n, size, inputs / k, size]).flat_map(|[slice, kx, depth, ky]| {
        unit.filters(move |column, row| conv.weight(slice * n + column, depth * k + row, ky, kx))
    });
    let channels = (0..outputs)
        .map(|channel| conv.bias(channel))
        .chain((0..outputs).map(|channel| activation::slope(&conv.activation, channel)));
    let [low, high] = activation::bounds(&conv.activation).map(f32::to_bits);
    let layout =
        [size, inputs / UNIT, outputs / UNIT, slices, teams, blocks, weight_registers.is_some().into()];
    let ending = [activation::code(&conv.activation), layer.residual.is_some().into(), low, high];
    Ok(Dispatch {
        shader: shader!("8-coopmat", "fp16"),
        constants: unit.constants(slices * teams, &[&layout[..], &ending].concat()),
        subgroup: Some(unit.subgroup),
        bindings: layer
            .bindings(Binding::numbers(Element::F16, weights), Binding::numbers(Element::F16, channels)),
        push: [layer.geometry(), vec![rows]].concat(),
        groups: [across, result.size.height.div_ceil(rows)],
    })
}
