//! What passes between the sections of one picture. It stays on the device while there is room.

use std::collections::HashMap;
use std::sync::Arc;

use super::Gpu;
use super::vk::{Buffer, Memory};
use crate::image::Span;
use crate::model::graph::ValueId;
use crate::model::stream::Strip;
use crate::{Error, Result};

pub(super) type StripBuffers = HashMap<Strip, Arc<Buffer>>;

#[derive(Default)]
pub(crate) struct Store {
    pub(super) columns: Vec<Span>,
    strips: StripBuffers,
    /// Released strips are kept, because the next band needs as many of the same size.
    spare: Vec<Arc<Buffer>>,
}

impl Store {
    pub fn new(columns: Vec<Span>) -> Self {
        Self { columns, ..Self::default() }
    }

    /// Makes those of `strips` that are new. What it returns keeps them alive for work that has yet to run.
    pub(super) fn provide(&mut self, gpu: &Gpu, strips: &[(Strip, u64)]) -> Result<StripBuffers> {
        let provide = |&(strip, bytes): &(Strip, u64)| {
            let buffer = self.strips.get(&strip).cloned().map_or_else(|| self.buffer(gpu, bytes), Ok)?;
            self.strips.insert(strip, buffer.clone());
            Ok((strip, buffer))
        };
        strips.iter().map(provide).collect()
    }

    fn buffer(&mut self, gpu: &Gpu, bytes: u64) -> Result<Arc<Buffer>> {
        let suitable = (0..self.spare.len())
            .filter(|&index| (bytes..=bytes + bytes / 8).contains(&self.spare[index].bytes));
        if let Some(index) = suitable.min_by_key(|&index| self.spare[index].memory != Memory::Device) {
            return Ok(self.spare.swap_remove(index));
        }
        let has_room = |store: &Self| {
            let on_device =
                store.strips.values().chain(&store.spare).filter(|buffer| buffer.memory == Memory::Device);
            on_device.map(|buffer| buffer.bytes).sum::<u64>() + bytes <= gpu.device.memory_bytes() / 2
        };
        while !has_room(self) && self.spare.pop().is_some() {}
        match has_room(self).then(|| Buffer::new(&gpu.device, bytes, Memory::Device)) {
            None | Some(Err(Error::DeviceMemory(_))) => Buffer::new(&gpu.device, bytes, Memory::Host),
            Some(made) => made,
        }
        .map(Arc::new)
    }

    pub fn release(&mut self, spent: &[(ValueId, i64)]) {
        self.spare.extend(Strip::take_spent(&mut self.strips, spent));
    }
}
