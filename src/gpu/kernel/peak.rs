//! Loops that never leave registers, to measure what the arithmetic units can do.

use super::matrix::MatrixUnit;
use super::{Binding, Dispatch, Element, Packed, cost};
use crate::gpu::caps::Caps;
use crate::gpu::program::{constants, shader};

const CHAINS: u32 = 8;
const BINDINGS: [Binding; 2] = [Binding::Packed(0), Binding::Buffer(1)];

/// A dispatch whose one push constant is its number of rounds. It writes to buffer 1, the output.
pub(crate) struct PeakLoop {
    pub dispatch: Dispatch,
    pub seeds: Packed,
    pub result_bytes: u64,
    pub flops_per_round: f64,
}

/// Small values of both signs. Zeros would flatter the chip: it draws less power and clocks higher.
fn seeds(element: Element) -> Packed {
    let seeds = (0..4096u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 20) as f32 / 40960.0 - 0.05);
    Packed::numbers(element, seeds)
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
            program: shader!("peak-fma", element)
                .with(constants![WORKGROUP_X: WORKGROUP, CHAINS: CHAINS, REPEATS: REPEATS]),
            bindings: BINDINGS.into(),
            push: vec![1],
            groups: [workgroups(caps), 1],
        },
        seeds: seeds(element),
        result_bytes: (lanes * element.bytes()).into(),
        flops_per_round: f64::from(lanes) * f64::from(2 * CHAINS * REPEATS),
    })
}

pub(crate) fn matrix(caps: &Caps) -> Option<PeakLoop> {
    const SUBGROUPS: u32 = 4;
    let unit = MatrixUnit::of(caps, Element::F16).ok()?;
    let sums = workgroups(caps) * SUBGROUPS * unit.shape.m * unit.shape.n;
    Some(PeakLoop {
        dispatch: Dispatch {
            program: unit.program(shader!("peak-matrix", "fp16"), SUBGROUPS).with(constants![CHAINS: CHAINS]),
            bindings: BINDINGS.into(),
            push: vec![1],
            groups: [workgroups(caps), 1],
        },
        seeds: seeds(Element::F16),
        result_bytes: (sums * 2).into(),
        flops_per_round: f64::from(sums) * f64::from(2 * CHAINS * unit.shape.k),
    })
}
