//! Times the variants, checks their pixels in the same run, and measures the device's ceilings.

pub(crate) mod chart;
pub(crate) mod explain;
mod peak;

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::gpu::kernel::{Ablation, Element, Setup};
use crate::gpu::tune::{self, trial::Trials};
use crate::gpu::{Backend, Gpu, Job, Worker, check_support};
use crate::image::samples::sample_picture;
use crate::image::{Depth, Frame, Size};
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

#[derive(Default, Serialize)]
pub(crate) struct Measurement {
    pub variant: &'static str,
    /// Empty for the variant proper.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub form: String,
    pub network_ms: f64,
    pub gpu_ms: f64,
    pub host_ms: f64,
    pub tflops: f64,
    pub share_of_peak: Option<f64>,
    pub max_error: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<tune::Outcome>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<explain::Line>,
    #[serde(skip)]
    pub compiler_report: Vec<String>,
}

impl Measurement {
    pub fn label(&self) -> String {
        format!("{} {}", self.variant, self.form).trim_end().into()
    }
}

/// What to do beyond timing each variant.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct Extras {
    /// Show each dispatch, with its settings and its predicted and measured times
    #[arg(long)]
    pub explain: bool,
    /// Also run each variant's other forms: in fp32, or without one of its ideas
    #[arg(long)]
    pub forms: bool,
    /// Try every setting first, and time the best
    #[arg(long)]
    pub search: bool,
}

/// With no `variants` named, runs all that the device can.
pub(crate) fn run(
    backend: &mut Backend,
    model: &Model,
    size: Size,
    variants: &[Variant],
    extras: Extras,
) -> Result<Report> {
    let frame = sample_picture(size);
    let job = Job { model, variant: None, edge: Edge::Clamp, tile: None };
    // Refuse before the slow part.
    for &variant in variants {
        backend.worker(&Job { variant: Some(variant), ..job }, frame.format())?;
    }
    let bench = Bench { job, expected: job.on_cpu(&frame)?, frame, extras };
    let mut report = Report {
        device: backend.name().into(),
        driver: None,
        model: model.name().into(),
        scale: model.scale(),
        width: size.width,
        height: size.height,
        peak_tflops: Peaks::default(),
        variants: Vec::new(),
    };
    let Backend::Gpu(gpu) = backend else {
        report.variants.push(bench.measure(&mut backend.worker(&job, bench.frame.format())?)?);
        return Ok(report);
    };
    (report.peak_tflops, report.driver) = (peak::measure(gpu)?, Some(gpu.caps().driver.clone()));
    let supported = Variant::all().filter(|&variant| check_support(model, variant, gpu.caps()).is_ok());
    for variant in if variants.is_empty() { supported.collect() } else { variants.to_vec() } {
        let (chosen, forms) = (gpu.choose(model, Some(variant), Depth::Eight)?, variant.kernel().ablations);
        let mut runs = vec![(chosen, &forms[0])];
        if extras.forms {
            runs.extend(forms[1..].iter().map(|form| (chosen, form)));
            let wider = Setup::all()
                .filter(|setup| setup.variant == variant && setup.element.bytes() > chosen.element.bytes());
            runs.extend(wider.map(|setup| (setup, &forms[0])));
        }
        for (setup, form) in runs {
            let row = bench.measure_form(gpu, setup, form)?;
            let peak = match setup.element {
                _ if variant.uses_matrices() => report.peak_tflops.matrix_fp16,
                Element::F16 => report.peak_tflops.fma_fp16,
                Element::F32 => report.peak_tflops.fma_fp32,
            };
            report.variants.push(Measurement { share_of_peak: peak.map(|peak| row.tflops / peak), ..row });
        }
    }
    Ok(report)
}

struct Bench<'a> {
    job: Job<'a>,
    frame: Frame,
    expected: Frame,
    extras: Extras,
}

impl Bench<'_> {
    fn measure_form(&self, gpu: &mut Gpu, setup: Setup, form: &Ablation) -> Result<Measurement> {
        let model = self.job.model;
        let usual = gpu.schedule(model, setup).map_err(Error::Device)?;
        let mut schedule =
            if form.name.is_empty() { usual.clone() } else { gpu.candidates(model, setup)?.planned(form) };
        let (mut trials, mut search, mut plan) =
            (Trials::new(gpu, model, setup, self.frame.size())?, None, Vec::new());
        if self.extras.search {
            schedule = search.insert(tune::search(&mut trials, form, None)?).schedule.clone();
        }
        if self.extras.explain {
            plan = explain::explain(&mut trials, setup, &schedule)?;
        }
        drop(trials);
        gpu.use_schedule(model, setup, schedule);
        let measurement = self.measure(&mut Worker::Gpu(gpu, setup))?;
        gpu.use_schedule(model, setup, usual);
        let form =
            format!("{} {}", &setup.to_string()[setup.variant.name().len()..], form.name).trim().into();
        Ok(Measurement { form, search, plan, ..measurement })
    }

    fn measure(&self, worker: &mut Worker) -> Result<Measurement> {
        let Self { job, frame, .. } = self;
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
            Worker::Gpu(gpu, setup) => (setup.variant.name(), gpu.compiler_report()),
            Worker::Cpu(_) => ("cpu", Vec::new()),
        };
        let tflops = flops / network_ms / 1e9;
        let max_error = result.max_difference(&self.expected);
        Ok(Measurement {
            variant,
            network_ms,
            gpu_ms,
            host_ms,
            tflops,
            max_error,
            compiler_report,
            ..Measurement::default()
        })
    }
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
