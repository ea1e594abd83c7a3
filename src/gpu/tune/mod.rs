//! Finds a device's fastest settings by trying them.

mod pacer;
mod search;
pub(crate) mod trial;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

pub use search::SearchOutcome;
pub(crate) use search::search;

use crate::gpu::compile::{compile, tested};
use crate::gpu::kernel::Setup;
use crate::gpu::{Gpu, Tuning};
use crate::{Depth, Model, Result, Size, Variant};
use trial::Trials;

/// `docs/cli.md` defines the fields.
#[derive(Serialize)]
pub struct TuningReport {
    /// The device's name.
    pub device: String,
    /// The model's name.
    pub model: String,
    /// The model's scale.
    pub scale: u32,
    /// The input's width.
    pub width: u32,
    /// The input's height.
    pub height: u32,
    /// How long the tuning took.
    pub seconds: f64,
    /// The setup that would be picked without tuning.
    pub untuned_choice: String,
    /// The setup that is picked from now on.
    pub tuned_choice: String,
    /// A row for each setup that was tuned.
    pub variants: Vec<TuningRow>,
}

/// What tuning found for one setup.
#[derive(Serialize)]
pub struct TuningRow {
    /// The setup's name.
    pub variant: String,
    /// What the search found.
    #[serde(flatten)]
    pub outcome: SearchOutcome,
}

/// Tunes `variants`, or all, from the fastest down until `deadline`, and stores what it found.
pub(crate) fn run(
    gpu: &Arc<Gpu>,
    model: &Model,
    size: Size,
    variants: &[Variant],
    patience: Duration,
) -> Result<TuningReport> {
    let start = Instant::now();
    let mut tuning = Tuning::load(model, gpu.caps());
    let untuned = Tuning::default();
    for &variant in variants {
        compile(gpu, model, Some(variant), Depth::Eight, &untuned)?;
    }
    let untuned_choice = compile(gpu, model, None, Depth::Eight, &untuned)?.setup;
    let is_wanted = |setup: &Setup| variants.is_empty() || variants.contains(&setup.variant);
    let setups: Vec<Setup> = untuned.ranking().into_iter().filter(is_wanted).collect();

    let mut rows = Vec::new();
    for (index, &setup) in setups.iter().enumerate() {
        let left = patience.saturating_sub(start.elapsed());
        if left.is_zero() && !rows.is_empty() {
            break;
        }
        let Ok(network) = tested(gpu, model, setup, &untuned, true)? else { continue };
        // The faster kernels come first, and are worth more of the time.
        let deadline = Instant::now() + left / (setups.len() - index).min(3) as u32;
        let mut trials = Trials::new(&network, size)?;
        let outcome = search(&mut trials, &setup.variant.kernel().ablations[0], Some(deadline))?;
        tuning.record(setup, outcome.schedule.clone(), outcome.best_ms / size.area() as f64 * 1e6);
        rows.push(TuningRow { variant: setup.to_string(), outcome });
    }
    tuning.save(model, gpu.caps())?;

    Ok(TuningReport {
        tuned_choice: compile(gpu, model, None, Depth::Eight, &tuning)?.setup.to_string(),
        untuned_choice: untuned_choice.to_string(),
        device: gpu.caps().name.clone(),
        model: model.name().into(),
        scale: model.scale(),
        width: size.width,
        height: size.height,
        seconds: start.elapsed().as_secs_f64(),
        variants: rows,
    })
}
