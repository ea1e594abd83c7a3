//! Recording work, running it, and timing it.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use super::liveness::{Liveness, Watch};
use super::{Buffer, Descriptors, LogicalDevice, Named, Pipeline, check_validation, fault};
use crate::{Control, DeviceKind, Error, Result};

/// Submissions are sized to take under a second, so a GPU that is silent this long has hung.
const PATIENCE: Duration = Duration::from_secs(60);

/// A command buffer that can be run again and again.
pub(crate) struct Commands {
    device: Arc<LogicalDevice>,
    pub(crate) pool: vk::CommandPool,
    raw: vk::CommandBuffer,
    finished: vk::Fence,
    /// Watches on the objects that the commands name. It is `None` until a recording is complete.
    needs: Option<Vec<Watch>>,
}

impl Commands {
    pub fn new(device: &Arc<LogicalDevice>) -> Result<Self> {
        let (pool, raw, finished) = Default::default();
        let mut commands = Self { device: device.clone(), pool, raw, finished, needs: None };
        // SAFETY: plain creation on a live device.
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.adapter.queue_family);
            commands.pool = device.raw.create_command_pool(&info, None).named("vkCreateCommandPool")?;
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(commands.pool).command_buffer_count(1);
            commands.raw = device.raw.allocate_command_buffers(&info).named("vkAllocateCommandBuffers")?[0];
            commands.finished = device.raw.create_fence(&Default::default(), None).named("vkCreateFence")?;
        }
        Ok(commands)
    }

    /// Replaces what was recorded.
    pub fn record(&mut self, write: impl FnOnce(&Recorder)) -> Result<()> {
        self.device.check_responding()?;
        self.needs = None;
        let device = &self.device.raw;
        let recorder = Recorder { device, raw: self.raw, needs: RefCell::default() };
        // SAFETY: `run` waited, so the buffer is not in use.
        unsafe {
            device.reset_command_pool(self.pool, Default::default()).named("vkResetCommandPool")?;
            device.begin_command_buffer(self.raw, &Default::default()).named("vkBeginCommandBuffer")?;
            write(&recorder);
            device.end_command_buffer(self.raw).named("vkEndCommandBuffer")?;
        }
        let mut needs = recorder.needs.into_inner();
        needs.sort_unstable_by_key(Watch::as_ptr);
        needs.dedup_by_key(|watch| watch.as_ptr());
        self.needs = Some(needs);
        Ok(())
    }

    /// Keeps every object that the commands name from being freed, for as long as the result is held.
    fn hold(&self) -> Result<Vec<Arc<()>>> {
        let held = self.needs.as_ref().and_then(|needs| needs.iter().map(Watch::upgrade).collect());
        held.ok_or_else(|| {
            Error::Device("commands were run unrecorded, or after their buffers were freed".into())
        })
    }

    /// Submits it and waits for it.
    pub fn run(&mut self) -> Result<()> {
        self.run_after(Vec::new())
    }

    /// Submits `first` and then this as one batch, and waits for them.
    pub fn run_after(&mut self, first: Vec<&mut Self>) -> Result<()> {
        Self::run_in_turn(first, std::slice::from_mut(self), |_| ())
    }

    /// Submits `first` and all of `parts`, and calls `finished` with each part's index as it ends.
    pub fn run_in_turn(
        mut first: Vec<&mut Self>,
        parts: &mut [Self],
        mut finished: impl FnMut(usize),
    ) -> Result<()> {
        let all = parts.iter().chain(first.iter().map(|first| &**first));
        let _held = all.map(Self::hold).collect::<Result<Vec<_>>>()?;
        let mut submitted = 0;
        let outcome = parts
            .iter()
            .try_for_each(|part| part.submit(&std::mem::take(&mut first)).inspect(|()| submitted += 1));
        // Unwinding frees buffers, so a panic waits until the device has finished with them.
        let mut told = Ok(());
        for (index, part) in parts[..submitted].iter().enumerate() {
            part.wait()?;
            told = told.and_then(|()| catch_unwind(AssertUnwindSafe(|| finished(index))));
        }
        told.unwrap_or_else(|panic| resume_unwind(panic));
        outcome.and_then(|()| check_validation())
    }

    /// Runs `parts` one after another, with the next one queued, until `control` is cancelled.
    pub fn run_until_cancelled<'a>(
        parts: impl IntoIterator<Item = &'a mut Self>,
        control: &Control,
    ) -> Result<()> {
        let parts = Vec::from_iter(parts);
        let _held = parts.iter().map(|part| part.hold()).collect::<Result<Vec<_>>>()?;
        let (mut running, mut outcome) = (None::<&Self>, Ok(()));
        for part in parts.into_iter().take_while(|_| !control.is_cancelled()) {
            outcome = part.submit(&[]);
            if outcome.is_err() {
                break;
            }
            running.replace(part).map_or(Ok(()), Self::wait)?;
        }
        running.map_or(Ok(()), Self::wait).and(outcome)
    }

    fn submit(&self, first: &[&mut Self]) -> Result<()> {
        self.device.check_responding()?;

        let buffers: Vec<_> = first.iter().map(|first| first.raw).chain([self.raw]).collect();
        let batch = vk::SubmitInfo::default().command_buffers(&buffers);
        let submitted = fault::on_call("device-lost", vk::Result::ERROR_DEVICE_LOST).and_then(|()| {
            // SAFETY: the caller borrows the buffers, and holds what they name, until it has waited.
            unsafe { self.device.raw.queue_submit(*self.device.queue(), &[batch], self.finished) }
        });
        self.device.watched(submitted, "vkQueueSubmit")
    }

    fn wait(&self) -> Result<()> {
        let device = &self.device;
        let patience =
            if device.caps().kind == DeviceKind::Software { u64::MAX } else { PATIENCE.as_nanos() as u64 };
        // SAFETY: the fence was submitted, and is reset only once it has signalled.
        unsafe {
            let waited = fault::on_call("timeout", vk::Result::TIMEOUT)
                .and_then(|()| device.raw.wait_for_fences(&[self.finished], true, patience));
            // A lost device has stopped for good. Any other may still be at work.
            if waited.is_err_and(|status| status != vk::Result::ERROR_DEVICE_LOST) {
                device.give_up();
            }
            device.check_responding().and(device.watched(waited, "vkWaitForFences"))?;
            device.raw.reset_fences(&[self.finished]).named("vkResetFences")
        }
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        if self.device.is_hung() {
            return;
        }
        // SAFETY: see the module's note on waiting.
        unsafe {
            self.device.raw.destroy_fence(self.finished, None);
            self.device.raw.destroy_command_pool(self.pool, None);
        }
    }
}

/// A command buffer while it is being recorded.
pub(crate) struct Recorder<'a> {
    pub(crate) device: &'a ash::Device,
    pub(crate) raw: vk::CommandBuffer,
    needs: RefCell<Vec<Watch>>,
}

impl Recorder<'_> {
    /// The handle of a buffer that a command is about to name.
    pub fn buffer(&self, buffer: &Buffer) -> vk::Buffer {
        self.needs.borrow_mut().push(buffer.liveness.watch());
        buffer.raw
    }

    /// Makes all earlier work on the queue visible to all later work, and to the host.
    pub fn barrier(&self) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let later = Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ;
        self.order((Stage::ALL_COMMANDS, Access::MEMORY_WRITE), (Stage::ALL_COMMANDS | Stage::HOST, later));
    }

    /// Makes earlier dispatches' work visible to later ones. Each layer needs all of the one before, so
    /// barriers on single buffers would gain nothing.
    pub fn compute_barrier(&self) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let later = Access::SHADER_READ | Access::SHADER_WRITE;
        self.order((Stage::COMPUTE_SHADER, Access::SHADER_WRITE), (Stage::COMPUTE_SHADER, later));
    }

    fn order(
        &self,
        before: (vk::PipelineStageFlags, vk::AccessFlags),
        after: (vk::PipelineStageFlags, vk::AccessFlags),
    ) {
        let barriers = [vk::MemoryBarrier::default().src_access_mask(before.1).dst_access_mask(after.1)];
        // SAFETY: the buffer is recording.
        unsafe {
            let flags = Default::default();
            self.device.cmd_pipeline_barrier(self.raw, before.0, after.0, flags, &barriers, &[], &[])
        };
    }

    /// Each span is an offset in `source`, an offset in `target` and a length.
    pub fn copy_spans(&self, source: &Buffer, target: &Buffer, spans: impl IntoIterator<Item = [u64; 3]>) {
        let region = |[src_offset, dst_offset, size]: [u64; 3]| {
            assert!(src_offset + size <= source.bytes && dst_offset + size <= target.bytes);
            vk::BufferCopy { src_offset, dst_offset, size }
        };
        let regions: Vec<_> = spans.into_iter().map(region).collect();
        // SAFETY: the buffer is recording, and the regions were checked.
        unsafe { self.device.cmd_copy_buffer(self.raw, self.buffer(source), self.buffer(target), &regions) };
    }

    pub fn dispatch(
        &self,
        pipeline: Pipeline,
        descriptors: &Descriptors,
        set: usize,
        push: &[u32],
        [x, y]: [u32; 2],
    ) {
        let (point, stage) = (vk::PipelineBindPoint::COMPUTE, vk::ShaderStageFlags::COMPUTE);
        let mut needs = self.needs.borrow_mut();
        // Hundreds of dispatches share their descriptors, which need to be noted only once.
        if !descriptors.needs.last().is_some_and(|sets| needs.iter().rev().any(|known| known.ptr_eq(sets))) {
            needs.extend_from_slice(&descriptors.needs);
        }
        // SAFETY: the buffer is recording, and the planner sized the set's buffers for this dispatch.
        unsafe {
            self.device.cmd_bind_pipeline(self.raw, point, pipeline.raw);
            let sets = [descriptors.sets[set]];
            self.device.cmd_bind_descriptor_sets(self.raw, point, pipeline.layout, 0, &sets, &[]);
            self.device.cmd_push_constants(self.raw, pipeline.layout, stage, 0, bytemuck::cast_slice(push));
            self.device.cmd_dispatch(self.raw, x, y, 1);
        }
    }

    /// Notes the time at which all earlier work has finished.
    pub fn timestamp(&self, timestamps: &Timestamps, index: usize) {
        let Some(pool) = timestamps.pool else { return };
        assert!(index < timestamps.count);
        self.needs.borrow_mut().push(timestamps.liveness.watch());
        // SAFETY: the buffer is recording, and the query is reset before it is written.
        unsafe {
            if index == 0 {
                self.device.cmd_reset_query_pool(self.raw, pool, 0, timestamps.count as u32);
            }
            let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
            self.device.cmd_write_timestamp(self.raw, stage, pool, index as u32);
        }
    }
}

/// Readings of the device's own clock. Record all of them, in order.
pub(crate) struct Timestamps {
    device: Arc<LogicalDevice>,
    pool: Option<vk::QueryPool>,
    count: usize,
    liveness: Liveness,
}

impl Timestamps {
    pub fn new(device: &Arc<LogicalDevice>, count: usize) -> Result<Self> {
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(count as u32);
        // SAFETY: plain creation on a live device.
        let pool = device.adapter.clock.map(|_| unsafe { device.raw.create_query_pool(&info, None) });
        let pool = pool.transpose().named("vkCreateQueryPool")?;
        Ok(Self { device: device.clone(), pool, count, liveness: Liveness::default() })
    }

    /// Milliseconds from the first timestamp to each, after a run; `None` if there is no clock.
    pub fn read(&self) -> Result<Option<Vec<f64>>> {
        let Some((pool, (tick_ns, bits))) = self.pool.zip(self.device.adapter.clock) else { return Ok(None) };
        let mut ticks = vec![0u64; self.count];
        // SAFETY: the slice has room for every query.
        let read = unsafe {
            self.device.raw.get_query_pool_results(pool, 0, &mut ticks, vk::QueryResultFlags::TYPE_64)
        };
        self.device.watched(read, "vkGetQueryPoolResults")?;
        let elapsed = |tick: &u64| (tick.wrapping_sub(ticks[0]) & u64::MAX >> (64 - bits)) as f64;
        Ok(Some(ticks.iter().map(|tick| elapsed(tick) * f64::from(tick_ns) / 1e6).collect()))
    }
}

impl Drop for Timestamps {
    fn drop(&mut self) {
        self.liveness.end();
        if self.device.is_hung() {
            return;
        }
        // SAFETY: see the module's note on waiting.
        unsafe { self.device.raw.destroy_query_pool(self.pool.unwrap_or_default(), None) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::vk::Memory;

    #[test]
    fn commands_that_are_unrecorded_or_name_a_freed_buffer_are_refused() {
        let device = &crate::testing::Backends::open().gpu.device.clone();
        let [source, target] = [(); 2].map(|()| Buffer::new(device, 16, Memory::Host).unwrap());
        let mut commands = Commands::new(device).unwrap();
        assert!(commands.run().is_err());
        commands.record(|commands| commands.copy_spans(&source, &target, [[0, 0, 16]])).unwrap();
        commands.run().unwrap();
        drop(source);
        assert!(commands.run().is_err());
    }
}
