//! A model's packed numbers in device memory.

use std::collections::HashMap;
use std::sync::Arc;

use super::kernel::Packed;
use super::vk::{Buffer, Commands, LogicalDevice, Memory, fresh_id};
use crate::Result;

pub(crate) struct Weights {
    pub(super) id: u64,
    /// By the first node of the dispatch that reads them.
    pub(super) buffers: HashMap<usize, Vec<Buffer>>,
}

impl Weights {
    pub fn upload(device: &Arc<LogicalDevice>, packed: &[(usize, Vec<Packed>)]) -> Result<Self> {
        let all = || packed.iter().flat_map(|(_, packed)| packed);
        let total: usize = all().map(|packed| packed.bytes.len()).sum();
        let mut staging = Buffer::new(device, total as u64, Memory::Host)?;
        let mut buffers = HashMap::new();
        for (node, packed) in packed {
            let memory = |packed: &Packed| if packed.is_uniform { Memory::Uniform } else { Memory::Device };
            let own =
                packed.iter().map(|packed| Buffer::new(device, packed.bytes.len() as u64, memory(packed)));
            buffers.insert(*node, own.collect::<Result<Vec<_>>>()?);
        }
        let mut upload = Commands::new(device)?;
        upload.record(|commands| {
            // Memory that has just been given up may be handed out again.
            commands.barrier();
            let mut offset = 0;
            for (Packed { bytes, .. }, buffer) in
                all().zip(packed.iter().flat_map(|(node, _)| &buffers[node]))
            {
                staging.mapped_mut()[offset..][..bytes.len()].copy_from_slice(bytes);
                commands.copy_spans(&staging, buffer, [[offset as u64, 0, bytes.len() as u64]]);
                offset += bytes.len();
            }
        })?;
        upload.run()?;
        Ok(Self { id: fresh_id(), buffers })
    }
}
