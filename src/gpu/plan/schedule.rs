//! The planner: which kernel runs which nodes, and with what settings.
//!
//! Every way to run a stretch of nodes is an option with a price, and a schedule is the cheapest
//! path through them. The prices are predictions here, and measurements in `tune`.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::layout::TensorLayout;
use crate::gpu::caps::{Caps, Vendor};
use crate::gpu::kernel::{Ablation, Element, Kernel, Settings, Setup};
use crate::model::graph::Graph;
use crate::model::tile::Tile;
use crate::{DeviceKind, Size, Unsupported};

/// Schedules are made for this size and used for all, so that tiles of any size run the same code.
pub(crate) const TYPICAL_TILE: Size = Size::new(1280, 720);

/// One kernel's work on a run of nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Step {
    pub nodes: Range<usize>,
    /// The kernel's place among those of the variant.
    pub kernel: usize,
    pub settings: Settings,
}

impl Step {
    /// Whether it runs the variant's own kernel, which is the only one with settings and ablations.
    pub fn is_own(&self) -> bool {
        self.kernel == 0
    }

    pub(super) fn kernel(&self, setup: Setup) -> &'static dyn Kernel {
        setup.variant.kernels().nth(self.kernel).expect("the step was planned for this variant")
    }

    pub fn handicap(&self, form: &Ablation) -> f64 {
        if self.is_own() { (form.handicap)(self.nodes.len(), self.settings) } else { 1.0 }
    }
}

/// Steps that cover each node once, in order.
pub(crate) type Schedule = Vec<Step>;

/// All the steps that a kernel could take on a device, in the order of their first nodes.
pub(crate) struct Candidates {
    /// Each step comes with its predicted milliseconds.
    pub steps: Vec<(Step, f64)>,
    setup: Setup,
    node_count: usize,
    /// The steps that are expected to spill registers.
    crowded: HashSet<Step>,
    /// The steps that have been seen to spill, or are so far over that they need no trying.
    spilling: HashSet<Step>,
}

impl Candidates {
    /// Fails with the reason why this setup cannot run this graph on this device.
    pub fn new(graph: &Graph, setup: Setup, tile: Size, caps: &Caps) -> Result<Self, Unsupported> {
        if setup.element == Element::F16 && !caps.fp16 {
            return Err(Unsupported::Feature("16-bit floats"));
        }
        let layout = TensorLayout::new(graph, setup, Tile::whole(graph, tile));
        let (mut steps, mut crowded, mut spilling) = (Vec::new(), HashSet::new(), HashSet::new());
        // A CPU spills cheaply, and on NVIDIA's GPUs the predicted times are fitted to what spilling costs.
        let heeds_registers = caps.vendor != Vendor::Nvidia && caps.kind != DeviceKind::Software;
        for first in 0..graph.nodes.len() {
            let (known, mut refusal) = (steps.len(), None);
            for (index, kernel) in setup.variant.kernels().enumerate() {
                for end in kernel.takes(graph, first) {
                    let offered = kernel.candidates(&layout.site(first..end), caps);
                    for candidate in
                        offered.inspect_err(|why| _ = refusal.get_or_insert(*why)).unwrap_or_default()
                    {
                        let step = Step { nodes: first..end, kernel: index, settings: candidate.settings };
                        let is_over = |share: f64| heeds_registers && candidate.register_pressure > share;
                        crowded.extend(is_over(1.0).then(|| step.clone()));
                        spilling.extend(is_over(2.0).then(|| step.clone()));
                        steps.push((step, candidate.predicted_ms));
                    }
                }
            }
            refusal.filter(|_| steps.len() == known).map_or(Ok(()), Err)?;
        }
        Ok(Self { steps, setup, node_count: graph.nodes.len(), crowded, spilling })
    }

    /// The cheapest by prediction that keeps to `form`, and within the registers, wherever it can.
    pub fn planned(&self, form: &Ablation) -> Schedule {
        let handicap = |step: &Step| {
            step.handicap(form)
                * Ablation::only_if(form.name != Ablation::PORTABLE || !self.assumes_lanes(step))
                * Ablation::only_if(!self.crowded.contains(step))
                * Ablation::only_if(!self.spilling.contains(step)).powi(2)
        };
        self.cheapest(|step, predicted_ms| Some(predicted_ms * handicap(step)))
            .expect("every node has an option of its own")
    }

    pub fn assumes_lanes(&self, step: &Step) -> bool {
        step.kernel(self.setup).assumes_lanes()
    }

    pub fn must_spill(&self) -> bool {
        self.cheapest(|step, _| (!self.spilling.contains(step)).then_some(0.0)).is_none()
    }

    /// Plans again and again without the steps that `compile` finds to have spilled.
    pub fn planned_by_trial(
        &mut self,
        form: &Ablation,
        mut compile: impl FnMut(&Schedule) -> crate::Result<Vec<Step>>,
    ) -> crate::Result<Schedule> {
        loop {
            let (schedule, known) = (self.planned(form), self.spilling.len());
            self.spilling.extend(compile(&schedule)?);
            if self.spilling.len() == known {
                return Ok(schedule);
            }
        }
    }

    /// Whether `schedule` is one of those that these candidates make.
    pub fn allow(&self, schedule: &[Step]) -> bool {
        self.cheapest(|step, _| schedule.contains(step).then_some(0.0)).is_some_and(|made| made == schedule)
    }

    /// `price` gets each step and its prediction, and may rule it out. Of equals the first wins.
    pub fn cheapest(&self, price: impl Fn(&Step, f64) -> Option<f64>) -> Option<Schedule> {
        // For each node, the least that the rest of the graph costs from there, and its first step.
        let mut best: Vec<Option<(f64, Option<&Step>)>> = vec![None; self.node_count];
        best.push(Some((0.0, None)));
        let mut steps = self.steps.iter().rev().peekable();
        for node in (0..self.node_count).rev() {
            while let Some((step, predicted_ms)) = steps.next_if(|option| option.0.nodes.start == node) {
                let total =
                    price(step, *predicted_ms).zip(best[step.nodes.end]).map(|(own, rest)| own + rest.0);
                if let Some(total) = total.filter(|&total| best[node].is_none_or(|known| total <= known.0)) {
                    best[node] = Some((total, Some(step)));
                }
            }
        }
        let after = |step: &&Step| best[step.nodes.end]?.1;
        Some(std::iter::successors(best[0]?.1, after).cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Model, Variant};

    fn candidates(variant: Variant, caps: &Caps) -> Candidates {
        Candidates::new(&Model::bundled("fast", 3).unwrap().graph, variant.into(), TYPICAL_TILE, caps)
            .unwrap()
    }

    #[test]
    fn the_path_is_as_cheap_as_any_that_brute_force_finds() {
        fn brute_force(steps: &[(Step, f64)], node: usize) -> f64 {
            let onwards = steps.iter().filter(|(step, _)| step.nodes.start == node);
            let totals = onwards.map(|(step, price)| price + brute_force(steps, step.nodes.end));
            totals.reduce(f64::min).unwrap_or(if node == 5 { 0.0 } else { f64::INFINITY })
        }
        for seed in 0..20 {
            let mut candidates = candidates(Variant::Warp, &Caps::large());
            let mut random = fastrand::Rng::with_seed(seed);
            candidates
                .steps
                .retain(|(step, _)| !step.is_own() || step.settings.describe(&["rows"]) == "rows 2");
            candidates
                .steps
                .iter_mut()
                .for_each(|(step, price)| *price = (random.u32(1..99) as usize * step.nodes.len()) as f64);
            let schedule = candidates.cheapest(|_, price| Some(price)).unwrap();
            let chosen = candidates.steps.iter().filter(|(step, _)| schedule.contains(step));
            assert_eq!(chosen.map(|option| option.1).sum::<f64>(), brute_force(&candidates.steps, 0));
            assert!(schedule.iter().flat_map(|step| step.nodes.clone()).eq(0..5));
        }
    }

    #[test]
    fn a_schedule_with_a_gap_or_a_stranger_is_not_allowed() {
        let candidates = candidates(Variant::Blocked, &Caps::large());
        let mut schedule = candidates.planned(&Ablation::STANDARD);
        assert!(candidates.allow(&schedule) && !candidates.allow(&schedule[1..]));
        schedule[2].settings = Settings::default();
        assert!(!candidates.allow(&schedule));
    }

    #[test]
    fn steps_that_spill_are_planned_around_while_there_are_others() {
        let radeon = Caps { vendor: Vendor::Amd, ..Caps::large() };
        let mut candidates = candidates(Variant::Blocked, &radeon);
        let first = candidates.planned(&Ablation::STANDARD);
        let is_first = |schedule: &Schedule| {
            Ok(schedule.iter().filter(|step| step.is_own() && first.contains(step)).cloned().collect())
        };
        let second = candidates.planned_by_trial(&Ablation::STANDARD, is_first).unwrap();
        assert!(
            candidates.allow(&second) && second.iter().all(|step| !step.is_own() || !first.contains(step))
        );
        assert!(!candidates.must_spill());
        let last = candidates.planned_by_trial(&Ablation::STANDARD, |schedule| Ok(schedule.clone())).unwrap();
        assert!(candidates.allow(&last) && candidates.must_spill());
    }

    #[test]
    fn warp_can_fuse_on_subgroups_of_every_size() {
        for subgroup in [8, 16, 32, 64] {
            let candidates = candidates(Variant::Warp, &Caps { subgroup: Some(subgroup), ..Caps::large() });
            for form in &Variant::Warp.kernel().ablations[..3] {
                let joins_layers = candidates.planned(form).iter().any(|step| step.nodes.len() > 1);
                assert!(joins_layers, "{} on {subgroup}", form.name);
            }
        }
    }
}
