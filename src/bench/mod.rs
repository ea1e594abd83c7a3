//! Times the variants, checks their pixels in the same run, and measures the device's ceilings.

pub(crate) mod chart;
mod peak;

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::engine::{Backend, Job, Worker, check_support};
use crate::frame::{Frame, Size};
use crate::kernel::Element;
use crate::sample::sample_picture;
use crate::{Edge, Error, Model, Result, Variant};
use peak::Peaks;

/// `docs/cli.md` defines the fields.
#[derive(Serialize)]
pub(crate) struct Report {
    pub device: String,
    pub driver: Option<String>,
    pub model: String,
    pub scale: u32,
    pub width: u32,
    pub height: u32,
    pub peak_tflops: Peaks,
    pub variants: Vec<Measurement>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Measurement {
    pub variant: &'static str,
    pub network_ms: f64,
    pub gpu_ms: f64,
    pub host_ms: f64,
    pub tflops: f64,
    pub share_of_peak: Option<f64>,
    pub max_error: u16,
    #[serde(skip)]
    pub compiler_report: Vec<String>,
}

/// With no `variants` named, runs all that the device can.
pub(crate) fn run(backend: &mut Backend, model: &Model, size: Size, variants: &[Variant]) -> Result<Report> {
    let frame = sample_picture(size);
    let job = Job { model, variant: None, edge: Edge::Clamp, tile: None };
    let variants: Vec<Option<Variant>> = match (variants, &backend) {
        ([], Backend::Cpu(_)) => vec![None],
        ([], Backend::Gpu(gpu)) => Variant::all()
            .filter(|&variant| check_support(model, variant, gpu.caps()).is_ok())
            .map(Some)
            .collect(),
        (named, _) => named.iter().copied().map(Some).collect(),
    };
    // Refuse before the slow part.
    for &variant in &variants {
        backend.worker(&Job { variant, ..job }, frame.format())?;
    }
    let expected = job.on_cpu(&frame)?;
    let (peak_tflops, driver) = match backend {
        Backend::Gpu(gpu) => (peak::measure(gpu)?, Some(gpu.caps().driver.clone())),
        Backend::Cpu(_) => (Peaks::default(), None),
    };

    let mut measurements = Vec::new();
    for variant in variants {
        let job = Job { variant, ..job };
        let (measurement, result) = measure(&job, &mut backend.worker(&job, frame.format())?, &frame)?;
        let peak = variant.and_then(|variant| match variant.kernel().element {
            _ if variant.uses_matrices() => peak_tflops.matrix_fp16,
            Element::F16 => peak_tflops.fma_fp16,
            Element::F32 => peak_tflops.fma_fp32,
        });
        let share_of_peak = peak.map(|peak| measurement.tflops / peak);
        measurements.push(Measurement {
            share_of_peak,
            max_error: result.max_difference(&expected),
            ..measurement
        });
    }
    Ok(Report {
        device: backend.name().into(),
        driver,
        model: model.name().into(),
        scale: model.scale(),
        width: size.width,
        height: size.height,
        peak_tflops,
        variants: measurements,
    })
}

/// Times a job and returns its last result, unchecked.
pub(crate) fn measure(job: &Job, worker: &mut Worker, frame: &Frame) -> Result<(Measurement, Frame)> {
    let mut result = job.to_frame(worker, frame)?;
    let samples = sample(|| {
        let start = Instant::now();
        let timing = job.fill(worker, frame, &mut result)?;
        let host_ms = start.elapsed().as_secs_f64() * 1e3;
        match (timing, &worker) {
            (Some(timing), _) => Ok([timing.network_ms, timing.gpu_ms, host_ms]),
            (None, Worker::Cpu(_)) => Ok([host_ms; 3]),
            (None, Worker::Gpu(..)) => {
                Err(Error::Device("the device has no timestamps to measure with".into()))
            }
        }
    })?;
    let [network_ms, gpu_ms, host_ms] =
        [0, 1, 2].map(|field| median(samples.iter().map(|sample| sample[field])));
    let flops = 2.0 * job.model.graph.multiply_adds() as f64 * frame.size().area() as f64;
    let (variant, compiler_report) = match worker {
        Worker::Gpu(gpu, variant) => (variant.name(), gpu.compiler_report()),
        Worker::Cpu(_) => ("cpu", Vec::new()),
    };
    let tflops = flops / network_ms / 1e9;
    Ok((
        Measurement {
            variant,
            network_ms,
            gpu_ms,
            host_ms,
            tflops,
            share_of_peak: None,
            max_error: 0,
            compiler_report,
        },
        result,
    ))
}

/// Runs `once` while the clocks come up to speed, then keeps half a second's worth of results.
fn sample<T>(mut once: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
    let mut repeat = |time: Duration, at_least: usize| {
        let (start, mut results) = (Instant::now(), Vec::new());
        while start.elapsed() < time || results.len() < at_least {
            results.push(once()?);
        }
        Ok(results)
    };
    repeat(Duration::from_millis(150), 1)?;
    repeat(Duration::from_millis(500), 3)
}

pub(crate) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
