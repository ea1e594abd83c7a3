//! Attention in the registers of matrix units. `shaders/attention-lanes.comp` explains the plan.

use std::collections::HashMap;
use std::ops::Range;

use super::attention::{Portable, attention_of, in_windows, predicted_ms};
use super::dispatch::indices;
use super::lanes::Lanes;
use super::settings::settings;
use super::{Candidate, Dispatch, Element, Kernel, Packed, Settings, Site, Unsupported};
use crate::gpu::caps::Caps;
use crate::gpu::program::{constants, shader};
use crate::model::graph::Graph;

settings! {
    /// The names are the shader's.
    struct Blocking { blocks, chunk, subgroups }
}

pub(super) struct AttentionByLanes;

impl Kernel for AttentionByLanes {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        Portable.takes(graph, first)
    }

    fn assumes_lanes(&self) -> bool {
        true
    }

    fn candidates(&self, site: &Site, caps: &Caps) -> Result<Vec<Candidate>, Unsupported> {
        let attention = attention_of(site);
        let queries: u32 = attention.grid().size.iter().product();
        // These were the fastest on an H200. Wider heads leave registers for fewer queries, and past these for none.
        let best = match attention.key_width.max(attention.value_width) {
            ..=32 if queries > 64 => Some(Blocking { blocks: 2, chunk: 4, subgroups: 4 }),
            ..=32 => Some(Blocking { blocks: 1, chunk: 4, subgroups: 4 }),
            33..=80 if queries > 64 => Some(Blocking { blocks: 2, chunk: 2, subgroups: 4 }),
            33..=128 => Some(Blocking { blocks: 1, chunk: 2, subgroups: if queries > 64 { 8 } else { 4 } }),
            _ => None,
        };
        let candidate = |(lanes, own): (Lanes, Blocking)| Candidate {
            settings: own.into(),
            predicted_ms: predicted_ms(site, 2.0, caps) * lanes.slowness(),
            register_pressure: 0.0,
        };
        Ok(Vec::from_iter(Lanes::of(site, caps).zip(best).map(candidate)))
    }

    /// Packs the matrices of biases that differ, and then the number of each matrix among them.
    fn pack(&self, site: &Site, settings: Settings, _: &Caps) -> Vec<Packed> {
        let (attention, Blocking { blocks, chunk, subgroups }) = (attention_of(site), settings.into());
        let windows = attention.grid();
        let place =
            |number: u32, [width, height]: [u32; 2]| [number % width, (number / width).min(height - 1)];
        let matrices = |sides: [u32; 2], step: u32| (sides[0] * sides[1]).div_ceil(16 * step) * step;
        let (mut known, mut biases, mut numbers) = (HashMap::new(), Vec::new(), Vec::new());
        for [queries, keys] in
            indices([matrices(windows.size, blocks * subgroups), matrices(windows.keys(), chunk)])
        {
            let places = Vec::from_iter(indices([8, 4, 2, 2, 2]).map(|[row, lane, lower, right, odd]| {
                let (query, key) = (16 * queries + row + 8 * lower, 16 * keys + 2 * lane + 8 * right + odd);
                windows.bias_index(place(query, windows.size), place(key, windows.keys()))
            }));
            let count = known.len() as u32;
            let number = known.entry(places).or_insert_with_key(|places| {
                let heads = attention.bias.chunks((attention.bias.len() / attention.heads as usize).max(1));
                biases.extend(heads.flat_map(|head| places.iter().map(|&place| head[place])));
                count
            });
            numbers.extend(number.to_le_bytes());
        }
        // A buffer may not be empty.
        vec![
            Packed::numbers(Element::F16, biases.into_iter().chain([0.0; 8])),
            Packed { bytes: numbers, is_uniform: false },
        ]
    }

    fn dispatch(&self, site: &Site, settings: Settings, caps: &Caps) -> Vec<Dispatch> {
        let Blocking { blocks, chunk, subgroups } = settings.into();
        let builds = [shader!("attention-lanes", "fp16"), shader!("attention-lanes", "emulated")];
        let program = Lanes::of(site, caps).expect("a candidate knows them").program(builds, subgroups);
        let parts = attention_of(site).grid().size.iter().product::<u32>().div_ceil(16 * blocks * subgroups);
        vec![in_windows(site, program.with(constants![BLOCKS: blocks, CHUNK: chunk]), 2, parts)]
    }
}
