//! What stages 1 to 5 share: an invocation for each pixel. Mirrors `shaders/include/layer.glsl`.

use super::cost::{Arithmetic, Cost};
use super::layer::{bindings, geometry, traffic_bytes};
use super::settings::settings;
use super::tensor::cover;
use super::{Candidate, Dispatch, Layer, Packed, Settings, Unsupported, epilogue};
use crate::gpu::caps::Caps;
use crate::gpu::program::{Shader, constants};

settings! {
    struct Workgroup { x, y, z }
}

/// The first is the hand-picked one.
pub(super) const FLAT_WORKGROUPS: &[[u32; 3]] = &[[8, 8, 1], [16, 8, 1], [32, 4, 1], [32, 8, 1], [16, 16, 1]];

/// Each of `workgroups`, halved until it fits. These variants are scheduled by hand, so all get the
/// first one's prediction: that of loading `bytes_a_multiply_add`.
pub(super) fn candidates(
    layers: &[Layer],
    workgroups: &[[u32; 3]],
    preloads: bool,
    bytes_a_multiply_add: f64,
    caps: &Caps,
) -> Result<Vec<Candidate>, Unsupported> {
    let Layer { conv, source, result, .. } = &layers[0];
    let pixel_bytes = if preloads { source.stored_channels() * source.element.bytes() } else { 0 };
    let fit = |&[mut x, mut y, z]: &[u32; 3]| {
        while (x + conv.size - 1) * (y + conv.size - 1) * pixel_bytes > caps.shared_bytes
            || x * y * z > caps.max_invocations
            || x > caps.max_workgroup[0]
            || y > caps.max_workgroup[1]
        {
            match (x, y) {
                (1, 1) => return None,
                _ if x > y => x /= 2,
                _ => y /= 2,
            }
        }
        Some(Settings::from(Workgroup { x, y, z }))
    };
    let channel_pairs = f64::from(source.stored_channels()) * f64::from(result.stored_channels());
    let multiply_adds = 64.0 * channel_pairs * f64::from(conv.size * conv.size);
    let cost = Cost {
        arithmetic: Arithmetic::Scalar(source.element),
        multiply_adds,
        local_bytes: multiply_adds * bytes_a_multiply_add,
        invocations: 64,
        waiting: 64,
        registers: 32,
        shared_bytes: 0,
        workgroups: cover(result.size(), [8, 8]),
        traffic_bytes: traffic_bytes(layers),
    };
    let mut candidates = Vec::new();
    for settings in workgroups.iter().filter_map(fit) {
        if candidates.iter().all(|known: &Candidate| known.settings != settings) {
            candidates.push(Candidate { settings, predicted_ms: cost.ms(caps), register_pressure: 0.0 });
        }
    }
    if candidates.is_empty() { Err(Unsupported::TooWide(conv.inputs)) } else { Ok(candidates) }
}

pub(super) fn pack(layer: &Layer, weights: Packed) -> [Packed; 2] {
    [weights, epilogue::channels(layer)]
}

pub(super) fn dispatch(layers: &[Layer], shader: Shader, settings: Settings, caps: &Caps) -> Dispatch {
    let (layer @ Layer { conv, source, result, .. }, Workgroup { x, y, z }) = (&layers[0], settings.into());
    Dispatch {
        program: shader.with(epilogue::merge(layer)).with(constants![
            WORKGROUP_X: x,
            WORKGROUP_Y: y,
            WORKGROUP_Z: z,
            FILTER_SIZE: conv.size,
            IN_BLOCKS: source.blocks(),
            OUT_BLOCKS: result.blocks(),
            ACTIVATION: epilogue::code(&conv.activation),
            // Unrolling would only make a large filter slow to compile.
            UNROLLS_TAPS: conv.size <= 5 && caps.suits_unrolling(),
        ]),
        bindings: bindings(layers),
        push: geometry(layers),
        groups: cover(result.size(), [x, y]),
    }
}

/// Describes a dispatch of a shader that includes `preload.glsl`.
pub(super) fn preloading(layers: &[Layer], shader: Shader, settings: Settings, caps: &Caps) -> Dispatch {
    let (plain, Workgroup { x, y, .. }) = (dispatch(layers, shader, settings, caps), settings.into());
    Dispatch { program: plain.program.with(constants![COLUMNS: x, ROWS: y]), ..plain }
}
