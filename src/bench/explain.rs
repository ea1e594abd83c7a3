//! A schedule, dispatch by dispatch, with what the planner expected beside what happened.

use std::time::Duration;

use serde::Serialize;

use crate::Result;
use crate::gpu::kernel::Setup;
use crate::gpu::plan::schedule::Schedule;
use crate::gpu::tune::trial::{Runner, Trials};

/// One step of a schedule, with its predicted and its measured time.
#[derive(Clone, Serialize)]
pub struct Line {
    /// The first layer that it runs, counted from 1 as in [`crate::ModelSummary::layers`].
    pub first_layer: usize,
    /// The last layer that it runs.
    pub last_layer: usize,
    /// The kernel's settings, or the operation if it has none.
    pub settings: String,
    /// The milliseconds that the planner expected.
    pub predicted_ms: Option<f64>,
    /// The milliseconds that it took.
    pub measured_ms: f64,
}

pub(super) fn explain(trials: &mut Trials, setup: Setup, schedule: &Schedule) -> Result<Vec<Line>> {
    let (trial, predictions) = (trials.run(schedule, Duration::from_millis(100))?, trials.predictions());
    let line = |(nodes, measured_ms): (std::ops::Range<usize>, f64)| {
        let step = schedule.iter().find(|step| step.nodes == nodes);
        let settings =
            step.filter(|step| step.is_own()).map_or(trials.graph().nodes[nodes.start].to_string(), |step| {
                step.settings.describe(setup.variant.kernel().setting_names)
            });
        let predicted_ms =
            predictions.steps.iter().find(|option| Some(&option.0) == step).map(|option| option.1);
        Line { first_layer: nodes.start + 1, last_layer: nodes.end, settings, predicted_ms, measured_ms }
    };
    Ok(trial.dispatches.into_iter().map(line).collect())
}
