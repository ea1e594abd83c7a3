//! Chooses a variant, and trusts it only after it has compiled and matched the CPU on this device and driver.

use std::sync::Arc;

use super::caps::Caps;
use super::kernel::{Ablation, Element, Setup, Unsupported};
use super::plan::Plan;
use super::plan::schedule::{Candidates, Schedule, Step, TYPICAL_TILE};
use super::self_test::{PATCH, TOLERANCE, error_on_test_patch, suits_half_precision};
use super::tuning::cache_name;
use super::{Gpu, Network, Tuning, race};
use crate::host::cache::CacheEntry;
use crate::host::lock;
use crate::{Depth, Error, Model, Result, Variant};

/// Why a setup was passed over.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{0}")]
    Unsupported(Unsupported),
    #[error("it would spill registers")]
    Spills,
    /// It should have worked, so the user is told.
    #[error("{0}")]
    Failed(String),
}

/// Why `variant` cannot run `model` within these limits, if it cannot. Touches no device.
pub(crate) fn check_support(model: &Model, variant: Variant, caps: &Caps) -> Result<(), Unsupported> {
    let setups = Setup::all().filter(|setup| setup.variant == variant);
    let checks = setups.map(|setup| Candidates::new(&model.graph, setup, PATCH, caps).map(drop));
    checks.reduce(Result::or).expect("a variant has a precision")
}

/// Compiles `model` with the variant `wanted` and never another, or for `None` with the fastest that passes.
pub(crate) fn compile(
    gpu: &Arc<Gpu>,
    model: &Model,
    wanted: Option<Variant>,
    depth: Depth,
    tuning: &Tuning,
) -> Result<Network> {
    let usual = if wanted.is_none() { race::result(gpu)? } else { Tuning::default() };
    let mut setups = tuning.reordered(usual.ranking());
    // `packed` runs wherever `naive` does.
    setups.retain(|setup| wanted.map_or(setup.variant != Variant::Naive, |variant| setup.variant == variant));
    // Half precision has eleven bits: too few to store 16-bit pictures, or to sum 10-bit ones.
    let is_wide = |setup: &Setup| setup.element == Element::F32;
    if setups.len() > 1
        && setups.iter().any(is_wide)
        && (matches!(depth, Depth::Sixteen | Depth::Float) || !suits_half_precision(model)?)
    {
        setups.retain(is_wide);
    }
    setups.sort_by_key(|setup| depth != Depth::Eight && setup.sums == Element::F16);

    let cannot = |setup: Setup, why| {
        format!("the variant {} cannot run {} on {}: {why}", setup.variant, model.name(), gpu.caps().name)
    };
    let (mut lack, mut failures, mut spilling) = (String::new(), Vec::new(), None);
    for setup in setups {
        match tested(gpu, model, setup, tuning, wanted.is_some())?
            .inspect_err(|why| log::debug!("{setup} is passed over: {why}"))
        {
            Ok(mut network) => {
                log::debug!("{} x{} runs as {setup} on {}", model.name(), model.scale(), gpu.caps().name);
                let notice = |failure| format!("{failure}; {setup} was used");
                network.notices.extend(failures.first().map(notice));
                return Ok(network);
            }
            Err(Refusal::Unsupported(why)) => lack = cannot(setup, why.to_string()),
            Err(Refusal::Failed(why)) => failures.push(cannot(setup, why)),
            Err(Refusal::Spills) => spilling = spilling.or(Some(setup.variant)),
        }
    }
    match (failures.into_iter().next(), spilling) {
        (None, Some(variant)) => compile(gpu, model, Some(variant), depth, tuning),
        (failure, _) => Err(Error::Device(failure.unwrap_or(lack).into())),
    }
}

/// With the tuned schedule if there is one, or else the planner's. The outer error is a failure of
/// the device; the inner one a verdict on the setup.
pub(super) fn tested(
    gpu: &Arc<Gpu>,
    model: &Model,
    setup: Setup,
    tuning: &Tuning,
    may_spill: bool,
) -> Result<Result<Network, Refusal>> {
    let mut candidates = match Candidates::new(&model.graph, setup, TYPICAL_TILE, gpu.caps()) {
        Ok(candidates) => candidates,
        Err(why) => return Ok(Err(Refusal::Unsupported(why))),
    };
    let tuned = tuning.schedule(setup).filter(|tuned| candidates.allow(tuned)).cloned();
    let mut attempt = |form: &Ablation, tuned: Option<Schedule>| {
        let may_spill = may_spill || tuned.is_some();
        if !may_spill && candidates.must_spill() {
            return Ok(Err(Refusal::Spills));
        }
        let compile = |schedule: &Schedule| spilled_steps(gpu, model, setup, schedule);
        let schedule = match tuned {
            Some(tuned) => compile(&tuned).map(|_| tuned),
            None => candidates.planned_by_trial(form, compile),
        };
        match schedule {
            Ok(_) if !may_spill && candidates.must_spill() => Ok(Err(Refusal::Spills)),
            Ok(schedule) => checked(gpu, model, setup, schedule),
            Err(error) => Ok(Err(Refusal::Failed(format!("the driver cannot compile it ({error})")))),
        }
    };
    let ablations = setup.variant.kernel().ablations;
    let first = attempt(&ablations[0], tuned)?;
    match ablations.iter().find(|ablation| ablation.name == Ablation::PORTABLE) {
        Some(portable) if matches!(first, Err(Refusal::Failed(_))) => attempt(portable, None),
        _ => Ok(first),
    }
}

/// Compiles the pipelines of a sample plan side by side, and returns the steps that have spilled.
fn spilled_steps(gpu: &Gpu, model: &Model, setup: Setup, schedule: &Schedule) -> Result<Vec<Step>> {
    let plan = Plan::sample(&model.graph, setup, schedule, gpu.caps());
    let pipelines = gpu.pipelines.get(plan.dispatches.iter().map(|dispatch| &dispatch.program))?;
    let spilled = plan
        .nodes
        .iter()
        .zip(&pipelines[plan.network])
        .filter(|&(_, &pipeline)| gpu.pipelines.has_spilled(pipeline));
    Ok(spilled.filter_map(|(nodes, _)| schedule.iter().find(|step| step.nodes == *nodes)).cloned().collect())
}

fn checked(
    gpu: &Arc<Gpu>,
    model: &Model,
    setup: Setup,
    schedule: Schedule,
) -> Result<Result<Network, Refusal>> {
    let name = cache_name("checked", model.fingerprint, (&gpu.caps().identity, setup.to_string(), &schedule));
    if let Some(why) = lock(&gpu.failures).get(&name) {
        return Ok(Err(Refusal::Failed(why.clone())));
    }
    let (network, passed) = (Network::new(gpu, model, setup, schedule)?, CacheEntry::named(&name));
    if passed.load().is_none() {
        let error = error_on_test_patch(&network)?;
        if error > TOLERANCE {
            let why = format!("its result is {error} levels away from the CPU's");
            return Ok(Err(Refusal::Failed(lock(&gpu.failures).entry(name).or_insert(why).clone())));
        }
        passed.save(&[]);
    }
    Ok(Ok(network))
}
