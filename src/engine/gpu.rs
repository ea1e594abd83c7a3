//! An open GPU, with the sessions that were last used on it.

use std::collections::HashMap;
use std::sync::Arc;

use super::Session;
use crate::caps::Caps;
use crate::frame::Size;
use crate::model::graph::Graph;
use crate::plan::{self, Plan, Task};
use crate::vk::{Device, Pipelines};
use crate::{Error, Model, Result, Variant};

/// Enough for two sides of a comparison, or for portrait and landscape in one folder.
const KEPT_SESSIONS: usize = 3;

pub(crate) struct Gpu {
    /// The most recently used comes last. Declared first, because they use the pipelines.
    sessions: Vec<((u64, Task), Session)>,
    pipelines: Pipelines,
    device: Arc<Device>,
    /// Lowered each time that memory runs out.
    max_tile_pixels: usize,
    /// What [`Gpu::approve`] found, by model and variant.
    pub(super) verdicts: HashMap<(u64, Variant), Result<(), String>>,
    /// By model, whether fp16 has the range for it.
    pub(super) half_ranges: HashMap<u64, bool>,
}

impl Gpu {
    pub fn new(device: Arc<Device>) -> Result<Self> {
        Ok(Self {
            sessions: Vec::new(),
            pipelines: Pipelines::new(&device)?,
            device,
            max_tile_pixels: usize::MAX,
            verdicts: HashMap::new(),
            half_ranges: HashMap::new(),
        })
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

    pub fn session(&mut self, model: &Model, task: Task) -> Result<&mut Session> {
        let key = (model.fingerprint, task);
        let entry = match self.sessions.iter().position(|entry| entry.0 == key) {
            Some(index) => self.sessions.remove(index),
            None => {
                let plan = Plan::new(&model.graph, task, self.caps())
                    .map_err(|why| self.refusal(model, task.variant, &why))?;
                self.sessions.drain(..self.sessions.len().saturating_sub(KEPT_SESSIONS - 1));
                (key, self.start(&plan)?)
            }
        };
        Ok(&mut self.sessions.push_mut(entry).1)
    }

    /// A session that is not kept. Drop it before this `Gpu`.
    pub fn start(&mut self, plan: &Plan) -> Result<Session> {
        Session::new(&self.device, &mut self.pipelines, plan)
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
        let pipelines = self.sessions.last().map_or(&[][..], |entry| entry.1.network_pipelines());
        let line = |&(name, pipeline)| {
            let statistics = self.pipelines.statistics(pipeline).into_iter().filter(|entry| entry.1 > 0);
            let statistics: Vec<_> = statistics.map(|(name, value)| format!("{name} {value}")).collect();
            (!statistics.is_empty()).then(|| format!("{name}: {}", statistics.join(", ")))
        };
        let mut lines: Vec<String> = pipelines.iter().filter_map(line).collect();
        lines.dedup();
        lines
    }
}
