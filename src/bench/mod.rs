//! Times the variants, checks their pixels in the same run, and measures the device's ceilings.

pub mod chart;
mod explain;
mod peak;
mod reference;

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::gpu::kernel::{Ablation, Element, Setup};
use crate::gpu::plan::schedule::{Candidates, TYPICAL_TILE};
use crate::gpu::tune;
use crate::gpu::tune::trial::Trials;
pub use crate::gpu::tune::{SearchOutcome, TuningReport, TuningRow};
use crate::gpu::{Network, Target, Tuning, check_support, compile};
use crate::host::median;
pub use crate::image::metrics::Score;
use crate::image::metrics::{can_score, score};
use crate::image::resample::{Resampler, resized};
use crate::image::samples::sample_picture;
use crate::upscale::{Backend, Pass};
use crate::{Advice, Depth, Device, Error, Frame, Model, Rect, Result, Size, Upscaler, Variant, cpu};
pub use explain::Line;
pub use peak::Peaks;
use reference::Reference;

/// `docs/cli.md` defines the fields.
#[derive(Serialize)]
pub struct Report {
    /// The device's name.
    pub device: String,
    /// The driver's name and version, unless the CPU was timed.
    pub driver: Option<String>,
    /// The model's name.
    pub model: String,
    /// The model's scale.
    pub scale: u32,
    /// The input's width.
    pub width: u32,
    /// The input's height.
    pub height: u32,
    /// The device's ceilings.
    pub peak_tflops: Peaks,
    /// A measurement of each variant and form.
    pub variants: Vec<Measurement>,
}

/// One variant's times and accuracy.
#[derive(Default, Serialize)]
pub struct Measurement {
    /// The variant's name, or `cpu`.
    pub variant: &'static str,
    /// The name of the ablation or the precision, which is empty for the variant proper.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub form: String,
    /// The milliseconds from the network's input to its output.
    pub network_ms: f64,
    /// The milliseconds from pixels to pixels on the device.
    pub gpu_ms: f64,
    /// The milliseconds from pixels to pixels in host memory.
    pub host_ms: f64,
    /// The network's speed in TFLOP/s.
    pub tflops: f64,
    /// That speed as a share of the device's ceiling.
    pub share_of_peak: Option<f64>,
    /// The most levels by which a pixel differs from the CPU's.
    pub max_error: u16,
    /// What a search of the settings found, if one was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub search: Option<SearchOutcome>,
    /// Each step with its times, if that was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<Line>,
    /// What the driver's compiler says of each dispatch.
    #[serde(skip)]
    pub compiler_report: Vec<String>,
}

impl Measurement {
    /// Returns the variant's name with its form.
    pub fn label(&self) -> String {
        format!("{} {}", self.variant, self.form).trim_end().into()
    }
}

/// What to do beyond timing each variant.
#[derive(Clone, Copy)]
pub struct Extras {
    /// Whether to time each dispatch.
    pub explain: bool,
    /// Whether to time each variant's other forms.
    pub ablations: bool,
    /// Whether to try every setting first.
    pub search: bool,
}

/// With no `variants` named, runs all that the device can.
pub fn run(
    device: &Device,
    model: &Model,
    size: Size,
    variants: &[Variant],
    extras: Extras,
) -> Result<Report> {
    let frame = sample_picture(size);
    // Refuse before the slow part.
    for &variant in variants {
        device.compile(model, Some(variant), Depth::Eight)?;
    }
    let on_cpu = cpu::Network::new(model);
    let bench = Bench { model, reference: Reference::new(&on_cpu, &frame)?, frame, extras };
    let mut report = Report {
        device: device.name().into(),
        driver: None,
        model: model.name().into(),
        scale: model.scale(),
        width: size.width,
        height: size.height,
        peak_tflops: Peaks::default(),
        variants: Vec::new(),
    };
    let Some(gpu) = device.gpu()? else {
        report.variants.push(bench.measure(&on_cpu)?);
        return Ok(report);
    };
    (report.peak_tflops, report.driver) = (peak::measure(gpu)?, Some(gpu.caps().driver.clone()));
    let supported = Variant::all().filter(|&variant| check_support(model, variant, gpu.caps()).is_ok());
    for variant in if variants.is_empty() { supported.collect() } else { variants.to_vec() } {
        let usual = compile(gpu, model, Some(variant), Depth::Eight, &Tuning::load(model, gpu.caps()))?;
        let (chosen, ablations) = (usual.setup, variant.kernel().ablations);
        let mut runs = vec![(chosen, &ablations[0])];
        if extras.ablations {
            runs.extend(ablations[1..].iter().map(|ablation| (chosen, ablation)));
            let wider = Setup::all()
                .filter(|setup| setup.variant == variant && setup.sums.bytes() > chosen.sums.bytes())
                .filter(|&setup| Candidates::new(&model.graph, setup, TYPICAL_TILE, gpu.caps()).is_ok());
            runs.extend(wider.map(|setup| (setup, &ablations[0])));
        }
        for (setup, ablation) in runs {
            let row = bench.measure_ablation(&usual, setup, ablation)?;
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
    model: &'a Model,
    frame: Frame,
    reference: Reference,
    extras: Extras,
}

impl Bench<'_> {
    fn measure_ablation(&self, usual: &Network, setup: Setup, ablation: &Ablation) -> Result<Measurement> {
        let Network { gpu, model, .. } = usual;
        let mut schedule = if ablation.name.is_empty() && setup == usual.setup {
            usual.schedule.clone()
        } else {
            Candidates::new(&model.graph, setup, TYPICAL_TILE, gpu.caps())
                .map_err(|why| Error::Device(message!("{why}")))?
                .planned(ablation)
        };
        let network = Network::new(gpu, model, setup, schedule.clone())?;
        let (mut trials, mut search, mut plan) =
            (Trials::new(&network, self.frame.size())?, None, Vec::new());
        if self.extras.search {
            schedule = search.insert(tune::search(&mut trials, ablation, None)?).schedule.clone();
        }
        if self.extras.explain {
            plan = explain::explain(&mut trials, setup, &schedule)?;
        }
        drop(trials);
        let network = Network::new(gpu, model, setup, schedule)?;
        let (measurement, compiler_report) = (self.measure(&network)?, network.compiler_report()?);
        let form =
            format!("{} {}", &setup.to_string()[setup.variant.name().len()..], ablation.name).trim().into();
        Ok(Measurement { form, search, plan, compiler_report, ..measurement })
    }

    fn measure(&self, backend: &dyn Backend) -> Result<Measurement> {
        let (frame, pass) = (&self.frame, Pass::new(backend, self.frame.plane()));
        let whole = Rect::whole(frame.size());
        let mut result = pass.to_frame(whole)?;
        let samples = sample(|| {
            let start = Instant::now();
            let timing = pass.run(whole, &mut Target::Host(result.plane_mut()), &Default::default())?;
            let host_ms = start.elapsed().as_secs_f64() * 1e3;
            match (timing, backend.gpu()) {
                (Some(timing), _) => Ok([timing.network_ms, timing.gpu_ms, host_ms]),
                (None, None) => Ok([host_ms; 3]),
                (None, Some(_)) => Err(Error::Device("the device has no timestamps to measure with".into())),
            }
        })?;
        let [network_ms, gpu_ms, host_ms] =
            [0, 1, 2].map(|field| median(samples.iter().map(|sample| sample[field])));
        let flops = 2.0 * self.model.graph.multiply_adds() as f64 * frame.size().area() as f64;
        let variant = backend.gpu().map_or("cpu", |(_, variant)| variant.name());
        let tflops = flops / network_ms / 1e9;
        let max_error = self.reference.max_error(backend, &result)?;
        Ok(Measurement { variant, network_ms, gpu_ms, host_ms, tflops, max_error, ..Measurement::default() })
    }
}

/// Shrinks `picture` by the upscaler's scale, and scores how well bicubic and the upscaler bring it back.
/// Returns `None` if it is too small for that.
pub fn restore(upscaler: &Upscaler, picture: &Frame) -> Result<Option<[Score; 2]>> {
    let scale = upscaler.models.default_scale();
    let size = Size::new(picture.width() / scale, picture.height() / scale);
    if !can_score(size.scaled(scale), scale) {
        return Ok(None);
    }
    let truth = picture.cropped(Rect::whole(size.scaled(scale)))?;
    let small = resized(&truth, size, Resampler::Bicubic)?;
    let results = [resized(&small, truth.size(), Resampler::Bicubic)?, upscaler.upscale(&small)?];
    Ok(Some(results.map(|result| score(&truth, &result, scale))))
}

/// Finds the fastest settings of `variants`, or of all, for `model` on a GPU, and stores them in the cache.
/// No trial starts after `patience` has passed.
pub fn tune(
    device: &Device,
    model: &Model,
    size: Size,
    variants: &[Variant],
    patience: Duration,
) -> Result<TuningReport> {
    let lack = message!("only a Vulkan device has settings to tune").advising(Advice::ListDevices);
    tune::run(device.gpu()?.ok_or(Error::Device(lack))?, model, size, variants, patience)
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
