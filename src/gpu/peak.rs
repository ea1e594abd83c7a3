//! Times the loops that show the most arithmetic that a device can do.

use super::kernel::peak::PeakLoop;
use super::plan::Plan;
use super::{Gpu, Weights, Workspace};
use crate::Result;
use crate::host::median;

/// Returns the loop's TFLOP/s, if the device has a clock. The loop is lengthened until it takes `least_ms`, so
/// that starting it no longer counts. `sample` then gathers as many of its times as it wants.
pub(crate) fn tflops(
    gpu: &Gpu,
    peak: PeakLoop,
    least_ms: f64,
    sample: impl FnOnce(&mut dyn FnMut() -> Result<Option<f64>>) -> Result<Vec<Option<f64>>>,
) -> Result<Option<f64>> {
    let (buffer_bytes, dispatches) = (vec![16, peak.result_bytes], vec![peak.dispatch]);
    let mut plan = Plan { buffer_bytes, dispatches, network: 0..1, nodes: vec![0..1; 1], ..Plan::default() };
    let weights = Weights::upload(&gpu.device, &[(0, vec![peak.seeds])])?;
    let mut rounds = 16;
    loop {
        plan.dispatches[0].push = vec![rounds];
        let mut workspace = Workspace::for_measuring(gpu, &plan, &weights)?;
        let mut once = || {
            workspace.run(&Default::default())?;
            Ok(workspace.dispatch_ms()?.map(|times| times[0]))
        };
        once()?;
        let Some(ms) = once()? else { return Ok(None) };
        if ms >= least_ms || rounds >= 1 << 14 {
            let times = sample(&mut once)?.into_iter().flatten();
            return Ok(Some(peak.flops_per_round * f64::from(rounds) / median(times) / 1e9));
        }
        rounds *= 4;
    }
}
