//! Loops that never leave registers, to measure what the arithmetic units can do.

use super::cost;
use super::matrix::MatrixUnit;
use super::{Binding, Dispatch, Element, shader};
use crate::gpu::caps::Caps;

const CHAINS: u32 = 8;

/// A dispatch whose one push constant is its number of rounds. It writes to buffer 1, the output.
pub(crate) struct PeakLoop {
    pub dispatch: Dispatch,
    pub result_bytes: u64,
    pub flops_per_round: f64,
}

/// Small values of both signs. Zeros would flatter the chip: it draws less power and clocks higher.
fn bindings(element: Element) -> Vec<Binding> {
    let seeds = (0..4096u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 20) as f32 / 40960.0 - 0.05);
    vec![Binding::numbers(element, seeds), Binding::Buffer(1)]
}

fn workgroups(caps: &Caps) -> u32 {
    cost::multiprocessors(caps) * 32
}

pub(crate) fn fma(element: Element, caps: &Caps) -> Option<PeakLoop> {
    const WORKGROUP: u32 = 128;
    const REPEATS: u32 = 16;
    let lanes = 4 * WORKGROUP * workgroups(caps);
    (element == Element::F32 || caps.fp16).then(|| PeakLoop {
        dispatch: Dispatch {
            shader: shader!("peak-fma", element),
            constants: vec![WORKGROUP, CHAINS, REPEATS],
            subgroup: None,
            bindings: bindings(element),
            push: vec![1],
            groups: [workgroups(caps), 1],
        },
        result_bytes: (lanes * element.bytes()).into(),
        flops_per_round: f64::from(lanes) * f64::from(2 * CHAINS * REPEATS),
    })
}

pub(crate) fn matrix(caps: &Caps) -> Option<PeakLoop> {
    const SUBGROUPS: u32 = 4;
    let unit = MatrixUnit::of(caps).ok()?;
    let sums = workgroups(caps) * SUBGROUPS * unit.shape.m * unit.shape.n;
    Some(PeakLoop {
        dispatch: Dispatch {
            shader: shader!("peak-matrix", "fp16"),
            constants: unit.constants(SUBGROUPS, &[CHAINS]),
            subgroup: Some(unit.subgroup),
            bindings: bindings(Element::F16),
            push: vec![1],
            groups: [workgroups(caps), 1],
        },
        result_bytes: (sums * 2).into(),
        flops_per_round: f64::from(sums) * f64::from(2 * CHAINS * unit.shape.k),
    })
}
