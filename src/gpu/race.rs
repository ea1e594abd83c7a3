//! Times the leading setups on first meeting a device, since some drivers only emulate matrices or halves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::caps::DeviceKind;
use super::compile::tested;
use super::kernel::{Element, Setup, peak};
use super::tuning::cache_name;
use super::vk::fault;
use super::{Gpu, Network, Pace, Tuning};
use crate::{Frame, Model, PixelFormat, Result, Size, Variant};

/// After this long, only one setup with matrices and one without are still timed.
const PATIENCE: Duration = Duration::from_millis(700);
/// How much faster a setup must be for each place that it climbs, since the timing is brief.
const MARGIN: f64 = 1.15;

/// Remembered for this device and driver.
pub(super) fn result(gpu: &Arc<Gpu>) -> Result<Tuning> {
    // Software Vulkan is for tests, which want the same choice every time.
    if gpu.caps().kind == DeviceKind::Software && fault::number("race").is_none() {
        return Ok(Tuning::default());
    }
    let name = cache_name("raced", (), &gpu.caps().identity);
    Tuning::stored(&name).map_or_else(|| run(gpu).inspect(|times| drop(times.store(&name))), Ok)
}

fn run(gpu: &Arc<Gpu>) -> Result<Tuning> {
    let (model, start, mut times) = (Model::bundled("fast", 3)?, Instant::now(), Tuning::default());
    if !gpu.caps().fp16 || matrices_lead_by_far(gpu) {
        return Ok(times);
    }
    let mut timed = Vec::<Setup>::new();
    let is_leading = |setup: &Setup| setup.variant.uses_matrices() || setup.variant == Variant::Blocked;
    for (place, setup) in (0..).zip(times.ranking().into_iter().filter(is_leading)) {
        let has_peer =
            timed.iter().any(|other| other.variant.uses_matrices() == setup.variant.uses_matrices());
        if has_peer && start.elapsed() > PATIENCE {
            continue;
        }
        if let Ok(network) = tested(gpu, &model, setup, &Tuning::default(), false)? {
            times.record(setup, Vec::new(), ms_a_megapixel(&network)? * MARGIN.powi(place));
            timed.push(setup);
        }
    }
    Ok(times)
}

/// Whether the matrix units are so much faster than the other arithmetic that no kernel could change the order.
/// That takes three tiny shaders to find out.
fn matrices_lead_by_far(gpu: &Gpu) -> bool {
    const LEAD: f64 = 3.0;
    let loops =
        [peak::matrix(gpu.caps()), peak::fma(Element::F16, gpu.caps()), peak::fma(Element::F32, gpu.caps())];
    let [Some(matrix), Some(half), Some(single)] = loops else { return false };
    if gpu.pipelines.get([&matrix, &half, &single].map(|own| &own.dispatch.program)).is_err() {
        return false;
    }
    let rate = |own| super::peak::tflops(gpu, own, 0.5, |once| Ok(vec![once()?])).ok().flatten();
    let [Some(matrix), Some(half), Some(single)] = [matrix, half, single].map(rate) else { return false };
    log::debug!("the device does {matrix:.0} TFLOP/s on matrices, {half:.0} in fp16 and {single:.0} in fp32");
    matrix > LEAD * half.max(single)
}

/// On as much of a frame of video as takes a moment.
fn ms_a_megapixel(network: &Network) -> Result<f64> {
    let (pace, format) = (Pace::Interactive, PixelFormat::RGB8);
    network.measure_speed(pace)?;
    let patch = Frame::blank(
        network.tile(Size::new(1280, 720), [format; 2], pace).unwrap_or(Size::new(8, 8)),
        format,
    );
    let mut best = f64::INFINITY;
    for _ in 0..3 {
        best = best.min(network.time(&patch, pace)?);
    }
    Ok(best / patch.size().area() as f64 * 1e6)
}
