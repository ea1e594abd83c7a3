//! A variant's own kernel, which runs convolutions. The rest of its kernels are shared with the others.

use std::ops::Range;

use super::{Candidate, Dispatch, Element, Kernel, Layer, Packed, Packing, Settings, Site, Unsupported};
use crate::gpu::caps::Caps;
use crate::model::graph::Graph;
use crate::model::op::Op;

pub(crate) struct ConvKernel {
    /// The types that it can store, with the fastest first.
    pub elements: &'static [Element],
    pub packing: Packing,
    pub reach: Reach,
    pub setting_names: &'static [&'static str],
    /// The first is the kernel proper. The others show what one of its ideas is worth.
    pub ablations: &'static [Ablation],
    /// Lists the ways to run these layers in one dispatch on this device.
    pub candidates: fn(&[Layer], &Caps) -> Result<Vec<Candidate>, Unsupported>,
    /// Packs the weights and the epilogue's numbers for a candidate's settings.
    pub pack: fn(&[Layer], Settings, &Caps) -> [Packed; 2],
    pub dispatch: fn(&[Layer], Settings, &Caps) -> Dispatch,
    /// Whether a dispatch may write junk just past the right edge of its result.
    pub overruns: fn(&[Layer], Settings) -> bool,
    /// Roughly how many times faster than `naive` it is.
    pub(super) speed: u32,
}

/// How much of a graph one dispatch can run.
pub(crate) enum Reach {
    /// It runs up to this many convolutions in a chain.
    Layers(usize),
    /// It runs the whole graph, unless the function says why not.
    Whole(fn(&Graph, &Caps) -> Result<(), Unsupported>),
}

/// A kernel held to some of its candidates, to show what an idea is worth.
pub(crate) struct Ablation {
    pub name: &'static str,
    /// What the planner multiplies a dispatch's time by, given its number of layers and its settings.
    pub handicap: fn(usize, Settings) -> f64,
}

impl Ablation {
    pub const STANDARD: Self = Self { name: "", handicap: |_, _| 1.0 };
    /// The name of one that counts on nothing but what Vulkan promises, where the kernel proper does.
    pub const PORTABLE: &str = "portable";
    /// The handicap that makes a candidate a last resort.
    pub const OUTSIDE: f64 = 1e6;

    pub fn only_if(is_inside: bool) -> f64 {
        if is_inside { 1.0 } else { Self::OUTSIDE }
    }
}

impl Kernel for ConvKernel {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        let joins_shuffles = self.packing == Packing::Nc16hw16;
        match (&self.reach, &graph.nodes[first].op) {
            (Reach::Whole(_), _) if first == 0 => graph.output()..graph.output() + 1,
            (Reach::Layers(_), Op::Unshuffle(_))
                if joins_shuffles && graph.is_unshuffled_source(first + 1) =>
            {
                first + 2..first + 3
            }
            (Reach::Layers(_), _) if joins_shuffles && graph.is_shuffled_result(first + 1) => {
                first + 1..first + 3
            }
            (Reach::Layers(most), Op::Conv(_)) => {
                let more = (first + 1..first + most).take_while(|&node| continues_chain(graph, node));
                first + 1..first + 2 + more.count()
            }
            _ => 0..0,
        }
    }

    fn candidates(&self, site: &Site, caps: &Caps) -> Result<Vec<Candidate>, Unsupported> {
        if let Reach::Whole(check) = self.reach {
            check(site.graph, caps)?;
        }
        (self.candidates)(&site.layers, caps)
    }

    fn overruns(&self, site: &Site, settings: Settings) -> bool {
        (self.overruns)(&site.layers, settings)
    }

    fn pack(&self, site: &Site, settings: Settings, caps: &Caps) -> Vec<Packed> {
        (self.pack)(&site.layers, settings, caps).into()
    }

    fn dispatch(&self, site: &Site, settings: Settings, caps: &Caps) -> Vec<Dispatch> {
        vec![(self.dispatch)(&site.layers, settings, caps)]
    }
}

/// Whether `node` convolves what the one before it made, and nothing else needs that in memory.
fn continues_chain(graph: &Graph, node: usize) -> bool {
    let Some([before, own]) = graph.nodes.get(node - 1..=node) else { return false };
    // In any other graph a section may end between them, or zeros may surround the first result.
    let follows =
        own.operands[0] == node && !own.operands[1..].contains(&node) && graph.last_use(node) == node;
    graph.is_shift_invariant() && matches!(own.op, Op::Conv(_)) && before.operands.len() == 1 && follows
}
