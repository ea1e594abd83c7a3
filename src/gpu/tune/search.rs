//! The planner's search with measured prices in place of predicted ones.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;

use super::trial::{Runner, Trial};
use crate::Result;
use crate::gpu::kernel::{Ablation, Settings};
use crate::gpu::plan::schedule::{Schedule, Step};
use crate::gpu::self_test::TOLERANCE;
use crate::model::graph::Graph;
use crate::model::op::Op;

const GLANCE: Duration = Duration::from_millis(8);
const CAREFUL_LOOK: Duration = Duration::from_millis(120);

/// What a search of one kernel's settings found.
#[derive(Serialize)]
pub struct SearchOutcome {
    /// The milliseconds that the planner's own choice takes.
    pub planned_ms: f64,
    /// The milliseconds that the best settings take.
    pub best_ms: f64,
    /// How many settings there are to try.
    pub candidates: usize,
    /// How many were tried.
    pub tried: usize,
    /// How many of the tried settings gave wrong pixels.
    pub rejected: usize,
    #[serde(skip)]
    pub(crate) schedule: Schedule,
}

/// Steps with one key differ only in their weights and margins, so one measurement serves them all.
type Key = (Vec<String>, usize, Settings);

fn key(graph: &Graph, step: &Step) -> Key {
    let describe = |index: usize| {
        let (node, shape) = (&graph.nodes[index], graph.shapes[index + 1]);
        let inputs = if let Op::Conv(conv) = &node.op { conv.inputs } else { 0 };
        format!("{node} from {inputs} to {} at {}", shape.channels, shape.scale)
    };
    (step.nodes.clone().map(describe).collect(), step.kernel, step.settings)
}

/// Tries every candidate of `form`, the most promising first, until `deadline`.
///
/// Dispatches run one after another, so their times add up: once each kind of step is measured,
/// the cheapest path through them is the best of all the schedules that they can make.
pub(crate) fn search(
    runner: &mut impl Runner,
    form: &Ablation,
    deadline: Option<Instant>,
) -> Result<SearchOutcome> {
    let options = runner.candidates();
    let keys: HashMap<Step, Key> =
        options.steps.iter().map(|(step, _)| (step.clone(), key(runner.graph(), step))).collect();
    let planned = options.planned(form);
    let candidates = candidates(runner, form, &keys);
    let baseline = runner.run(&planned, CAREFUL_LOOK)?;

    let mut prices: HashMap<&Key, f64> = HashMap::new();
    let mut note = |schedule: &Schedule, trial: &Trial, only: Option<&Key>| {
        let mut times: HashMap<&Key, Vec<f64>> = HashMap::new();
        for step in schedule.iter().filter(|step| only.is_none_or(|only| *only == keys[*step])) {
            let own = trial.dispatches.iter().filter(|dispatch| dispatch.0 == step.nodes);
            times.entry(&keys[step]).or_default().extend(own.map(|dispatch| dispatch.1));
        }
        let mean = |times: Vec<f64>| times.iter().sum::<f64>() / times.len().max(1) as f64;
        prices.extend(times.into_iter().map(|(key, times)| (key, mean(times))));
    };
    note(&planned, &baseline, None);
    let (mut tried, mut rejected) = (0, 0);
    let has_time = || deadline.is_none_or(|deadline| Instant::now() < deadline);
    for batch in candidates.chunks(rayon::current_num_threads()).take_while(|_| has_time()) {
        runner.prepare(&batch.iter().map(|candidate| candidate.1.clone()).collect::<Vec<_>>())?;
        for (key, schedule) in batch.iter().take_while(|_| has_time()) {
            let trial = runner.run(schedule, GLANCE)?;
            tried += 1;
            if looks_the_same(&trial, &baseline) {
                note(schedule, &trial, Some(key));
            } else {
                rejected += 1;
            }
        }
    }

    let price = |step: &Step, _| Some(prices.get(&keys[step])? * step.handicap(form));
    let found = runner.candidates().cheapest(price).expect("the planned steps have prices");
    let (planned_ms, count) = (baseline.network_ms, candidates.len());
    let mut outcome = SearchOutcome {
        planned_ms,
        best_ms: planned_ms,
        candidates: count,
        tried,
        rejected,
        schedule: planned,
    };
    if found != outcome.schedule {
        // A glance can be lucky, so the winner has to win again.
        let trial = runner.run(&found, CAREFUL_LOOK)?;
        if trial.network_ms < outcome.best_ms && looks_the_same(&trial, &baseline) {
            (outcome.best_ms, outcome.schedule) = (trial.network_ms, found);
        }
    }
    Ok(outcome)
}

/// For each key, the best schedule by prediction that uses it wherever it can.
fn candidates(runner: &impl Runner, form: &Ablation, keys: &HashMap<Step, Key>) -> Vec<(Key, Schedule)> {
    let options = runner.candidates();
    let predictions: HashMap<&Step, f64> = options.steps.iter().map(|(step, ms)| (step, *ms)).collect();
    let mut candidates: Vec<(f64, Key, Schedule)> = Vec::new();
    for (step, _) in
        options.steps.iter().filter(|(step, _)| step.is_own() && step.handicap(form) < Ablation::OUTSIDE)
    {
        let wanted = &keys[step];
        if candidates.iter().all(|known| known.1 != *wanted) {
            let price =
                |step: &Step, ms| Some(if keys[step] == *wanted { -1e12 } else { ms * step.handicap(form) });
            let schedule = options.cheapest(price).expect("every node has an option of its own");
            let price = schedule.iter().map(|step| predictions[step] * step.handicap(form)).sum();
            candidates.push((price, wanted.clone(), schedule));
        }
    }
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    candidates.into_iter().map(|(_, key, schedule)| (key, schedule)).collect()
}

fn looks_the_same(trial: &Trial, baseline: &Trial) -> bool {
    let chunks = trial.pixels.par_chunks(1 << 16).zip(baseline.pixels.par_chunks(1 << 16));
    let differences = chunks.map(|(ours, theirs)| ours.iter().zip(theirs).map(|(a, b)| a.abs_diff(*b)).max());
    differences.max().flatten().is_some_and(|most| u16::from(most) <= TOLERANCE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::caps::Caps;
    use crate::gpu::kernel::per_pixel::Workgroup;
    use crate::gpu::plan::schedule::{Candidates, TYPICAL_TILE};
    use crate::{Model, Variant};

    /// A device on which a deeper Z split is always faster, and the deepest is broken.
    struct Pretence(Model, Candidates);

    impl Runner for Pretence {
        fn graph(&self) -> &Graph {
            &self.0.graph
        }

        fn candidates(&self) -> &Candidates {
            &self.1
        }

        fn prepare(&mut self, _: &[Schedule]) -> Result<()> {
            Ok(())
        }

        fn run(&mut self, schedule: &Schedule, _: Duration) -> Result<Trial> {
            let time = |Workgroup { x, z, .. }| f64::from(64 / z + x / 8);
            let own = schedule.iter().filter(|step| step.is_own());
            let dispatches = Vec::from_iter(own.map(|step| (step.nodes.clone(), time(step.settings.into()))));
            let is_broken = schedule.iter().any(|step| Workgroup::from(step.settings).z == 8);
            let network_ms = dispatches.iter().map(|dispatch| dispatch.1).sum();
            Ok(Trial { network_ms, dispatches, pixels: vec![7, if is_broken { 0 } else { 99 }] })
        }
    }

    fn searched(deadline: Option<Instant>) -> SearchOutcome {
        let model = Model::bundled("fast", 3).unwrap();
        let options =
            Candidates::new(&model.graph, Variant::Zsplit.into(), TYPICAL_TILE, &Caps::large()).unwrap();
        search(&mut Pretence(model, options), &Ablation::STANDARD, deadline).unwrap()
    }

    #[test]
    fn the_fastest_with_the_right_pixels_wins() {
        let outcome = searched(None);
        let best = Workgroup { x: 8, y: 8, z: 4 }.into();
        assert!(outcome.schedule[..4].iter().all(|step| step.settings == best), "{:?}", outcome.schedule);
        assert_eq!((outcome.planned_ms, outcome.best_ms), (72.0, 68.0));
        assert_eq!((outcome.rejected, outcome.tried), (8, outcome.candidates));
    }

    #[test]
    fn with_no_time_the_planners_choice_stands() {
        let outcome = searched(Some(Instant::now()));
        assert_eq!((outcome.tried, outcome.best_ms), (0, outcome.planned_ms));
    }
}
