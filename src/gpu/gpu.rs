//! An open GPU, with the sessions that were last used on it.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Session, Tuning, session};
use crate::gpu::caps::Caps;
use crate::gpu::kernel::Setup;
use crate::gpu::plan::schedule::{Candidates, Schedule, TYPICAL_TILE};
use crate::gpu::plan::{self, Plan, Task};
use crate::gpu::vk::{LogicalDevice, Pipelines};
use crate::image::{Depth, Size};
use crate::model::graph::Graph;
use crate::{Error, Model, Result, Variant};

/// Enough for two sides of a comparison, or for portrait and landscape in one folder.
const KEPT_SESSIONS: usize = 3;

pub(crate) struct Gpu {
    /// The most recently used comes last. Declared first, because they use the pipelines.
    sessions: Vec<((u64, Task), Session)>,
    pipelines: Pipelines,
    pub(super) device: Arc<LogicalDevice>,
    /// Lowered each time that memory runs out.
    max_tile_pixels: usize,
    /// What [`Gpu::choose`] answered. This and the next two go by a model's fingerprint.
    pub(super) choices: HashMap<(u64, Option<Variant>, Depth), Setup>,
    tunings: HashMap<u64, Tuning>,
    schedules: HashMap<(u64, Setup), Schedule>,
}

impl Gpu {
    pub fn new(device: Arc<LogicalDevice>) -> Result<Self> {
        Ok(Self {
            sessions: Vec::new(),
            pipelines: Pipelines::new(&device)?,
            device,
            max_tile_pixels: usize::MAX,
            choices: HashMap::new(),
            tunings: HashMap::new(),
            schedules: HashMap::new(),
        })
    }

    #[cfg(all(test, feature = "viewer"))]
    pub fn device(&self) -> &Arc<LogicalDevice> {
        &self.device
    }

    pub fn caps(&self) -> &Caps {
        self.device.caps()
    }

    pub fn fits(&self, graph: &Graph, task: Task) -> bool {
        task.tile.area() <= self.max_tile_pixels && plan::fits(graph, task, self.caps())
    }

    /// After running out of memory on `tile`: frees all that it can, and keeps to smaller tiles.
    pub fn make_do_with_less(&mut self, tile: Size) {
        self.sessions.clear();
        self.max_tile_pixels = tile.area() / 2;
    }

    pub(super) fn tuning(&mut self, model: &Model) -> &Tuning {
        self.tunings.entry(model.fingerprint).or_insert_with(|| Tuning::load(model, self.device.caps()))
    }

    /// In place of what is stored.
    pub fn use_tuning(&mut self, model: &Model, tuning: Tuning) {
        self.sessions.clear();
        self.choices.clear();
        self.schedules.clear();
        self.tunings.insert(model.fingerprint, tuning);
    }

    pub fn candidates(&self, model: &Model, setup: Setup) -> Result<Candidates> {
        Candidates::new(&model.graph, setup, TYPICAL_TILE, self.caps())
            .map_err(|why| self.refusal(model, setup.variant, &why))
    }

    /// The tuned one if there is any, or else the planner's; or why there is none.
    pub fn schedule(&mut self, model: &Model, setup: Setup) -> Result<Schedule, String> {
        if !self.schedules.contains_key(&(model.fingerprint, setup)) {
            let candidates = Candidates::new(&model.graph, setup, TYPICAL_TILE, self.caps())?;
            let tuned = self.tuning(model).schedule(setup).filter(|tuned| candidates.allow(tuned)).cloned();
            self.use_schedule(
                model,
                setup,
                tuned.unwrap_or_else(|| candidates.planned(&setup.variant.kernel().ablations[0])),
            );
        }
        Ok(self.schedules[&(model.fingerprint, setup)].clone())
    }

    /// `schedule` must be made of [`Self::candidates`].
    pub fn use_schedule(&mut self, model: &Model, setup: Setup, schedule: Schedule) {
        self.sessions
            .retain(|((fingerprint, task), _)| (*fingerprint, task.setup) != (model.fingerprint, setup));
        self.schedules.insert((model.fingerprint, setup), schedule);
    }

    pub fn session(&mut self, model: &Model, task: Task) -> Result<&mut Session> {
        let key = (model.fingerprint, task);
        let entry = match self.sessions.iter().position(|entry| entry.0 == key) {
            Some(index) => self.sessions.remove(index),
            None => {
                let schedule = self
                    .schedule(model, task.setup)
                    .map_err(|why| self.refusal(model, task.setup.variant, &why))?;
                let plan = Plan::new(&model.graph, task, &schedule, self.caps());
                self.sessions.drain(..self.sessions.len().saturating_sub(KEPT_SESSIONS - 1));
                let session = Session::new(&self.device, &mut self.pipelines, &plan, false)?;
                self.pipelines.save();
                (key, session)
            }
        };
        Ok(&mut self.sessions.push_mut(entry).1)
    }

    /// A session that times each dispatch, and is not kept. Drop it before this `Gpu`.
    pub fn start(&mut self, plan: &Plan) -> Result<Session> {
        Session::new(&self.device, &mut self.pipelines, plan, true)
    }

    /// Builds the pipelines of many plans at once, ahead of [`Self::start`].
    pub fn compile(&mut self, plans: &[Plan]) -> Result<()> {
        self.pipelines.get(&plans.iter().flat_map(session::programs).collect::<Vec<_>>()).map(drop)
    }

    pub(super) fn refusal(&self, model: &Model, variant: Variant, why: &str) -> Error {
        Error::Device(format!(
            "the variant {variant} cannot run {} on {}: {why}",
            model.name(),
            self.caps().name
        ))
    }

    /// What the driver's compiler says of the last session's network, a line for each dispatch.
    pub fn compiler_report(&self) -> Vec<String> {
        let pipelines = self.sessions.last().map_or(&[][..], |entry| entry.1.network_launches());
        let line = |&session::Launch { shader: name, pipeline, .. }| {
            let statistics = self.pipelines.statistics(pipeline).into_iter().filter(|entry| entry.1 > 0);
            let statistics: Vec<_> = statistics.map(|(name, value)| format!("{name} {value}")).collect();
            (!statistics.is_empty()).then(|| format!("{name}: {}", statistics.join(", ")))
        };
        let mut lines: Vec<String> = pipelines.iter().filter_map(line).collect();
        lines.dedup();
        lines
    }
}
