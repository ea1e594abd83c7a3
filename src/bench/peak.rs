//! The most arithmetic that the device can do, measured rather than taken from a data sheet.

use serde::Serialize;

use crate::Result;
use crate::gpu::kernel::Element;
use crate::gpu::kernel::peak::{self, PeakLoop};
use crate::gpu::plan::Plan;
use crate::gpu::{Gpu, Weights, Workspace};
use crate::host::median;

/// The most arithmetic that a device was seen to do, in TFLOP/s.
#[derive(Default, Serialize)]
pub struct Peaks {
    /// The ceiling of multiply-adds in fp32.
    pub fma_fp32: Option<f64>,
    /// The ceiling of multiply-adds in fp16.
    pub fma_fp16: Option<f64>,
    /// The ceiling of the matrix units.
    pub matrix_fp16: Option<f64>,
}

pub(super) fn measure(gpu: &Gpu) -> Result<Peaks> {
    let caps = gpu.caps().clone();
    let tflops = |peak: Option<PeakLoop>| peak.map_or(Ok(None), |peak| time(gpu, peak));
    let [fma_fp32, fma_fp16] = [Element::F32, Element::F16].map(|element| tflops(peak::fma(element, &caps)));
    Ok(Peaks { fma_fp32: fma_fp32?, fma_fp16: fma_fp16?, matrix_fp16: tflops(peak::matrix(&caps))? })
}

/// Lengthens the loop until starting it no longer counts.
fn time(gpu: &Gpu, peak: PeakLoop) -> Result<Option<f64>> {
    const LONG_ENOUGH_MS: f64 = 3.0;
    let (buffer_bytes, dispatches) = (vec![16, peak.result_bytes], vec![peak.dispatch]);
    let mut plan = Plan { buffer_bytes, dispatches, network: 0..1, nodes: vec![0..1; 1], ..Plan::default() };
    let weights = Weights::upload(&gpu.device, &[(0, vec![peak.seeds])])?;
    let mut rounds = 16;
    loop {
        plan.dispatches[0].push = vec![rounds];
        let mut workspace = Workspace::for_measuring(gpu, &plan, &weights)?;
        let mut once = || workspace.run(&Default::default()).and_then(|()| workspace.dispatch_ms());
        once()?;
        let Some(times) = once()? else { return Ok(None) };
        if times[0] >= LONG_ENOUGH_MS || rounds >= 1 << 14 {
            let times = super::sample(once)?.into_iter().flatten().map(|times| times[0]);
            return Ok(Some(peak.flops_per_round * f64::from(rounds) / median(times) / 1e9));
        }
        rounds *= 2;
    }
}
