//! Recording work, running it, and timing it.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use super::{Buffer, Descriptors, LogicalDevice, Named, Pipeline, check_validation, fault};
use crate::Result;
use crate::gpu::caps::DeviceKind;

/// Submissions are sized to take under a second, so a GPU that is silent this long has hung.
const PATIENCE: Duration = Duration::from_secs(60);

/// A command buffer that can be run again and again.
pub(crate) struct Commands {
    device: Arc<LogicalDevice>,
    pub(crate) pool: vk::CommandPool,
    raw: vk::CommandBuffer,
    finished: vk::Fence,
}

impl Commands {
    pub fn new(device: &Arc<LogicalDevice>) -> Result<Self> {
        let mut commands = Self {
            device: device.clone(),
            pool: Default::default(),
            raw: Default::default(),
            finished: Default::default(),
        };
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

    /// Replaces what was recorded. All that `write` names must outlive every run.
    pub fn record(&mut self, write: impl FnOnce(&Recorder)) -> Result<()> {
        self.device.check_responding()?;
        let device = &self.device.raw;
        // SAFETY: `run` waited, so the buffer is not in use.
        unsafe {
            device.reset_command_pool(self.pool, Default::default()).named("vkResetCommandPool")?;
            device.begin_command_buffer(self.raw, &Default::default()).named("vkBeginCommandBuffer")?;
            write(&Recorder { device, raw: self.raw });
            device.end_command_buffer(self.raw).named("vkEndCommandBuffer")
        }
    }

    /// Submits `first` and then this as one batch, and waits for them.
    pub fn run(&mut self, first: Option<&mut Self>) -> Result<()> {
        Self::run_in_turn(first, std::slice::from_mut(self), |_| ())
    }

    /// Submits `first` and all of `parts`, and calls `finished` with each part's index as it ends.
    pub fn run_in_turn(
        mut first: Option<&mut Self>,
        parts: &mut [Self],
        mut finished: impl FnMut(usize),
    ) -> Result<()> {
        let mut submitted = 0;
        let outcome = parts
            .iter()
            .try_for_each(|part| part.submit(first.take().as_deref()).inspect(|()| submitted += 1));
        for (index, part) in parts[..submitted].iter().enumerate() {
            part.wait()?;
            finished(index);
        }
        outcome.and_then(|()| check_validation())
    }

    /// Runs `parts` one after another, with the next one queued, for as long as `goes_on`.
    pub fn run_while<'a>(
        parts: impl IntoIterator<Item = &'a mut Self>,
        goes_on: impl Fn() -> bool,
    ) -> Result<()> {
        let (mut running, mut outcome) = (None::<&Self>, Ok(()));
        for part in parts.into_iter().take_while(|_| goes_on()) {
            outcome = part.submit(None);
            if outcome.is_err() {
                break;
            }
            running.replace(part).map_or(Ok(()), Self::wait)?;
        }
        running.map_or(Ok(()), Self::wait).and(outcome)
    }

    fn submit(&self, first: Option<&Self>) -> Result<()> {
        self.device.check_responding()?;

        let buffers: Vec<_> = first.map(|first| first.raw).into_iter().chain([self.raw]).collect();
        let batch = vk::SubmitInfo::default().command_buffers(&buffers);
        let submitted = fault::on_call("device-lost", vk::Result::ERROR_DEVICE_LOST).and_then(|()| {
            // SAFETY: the buffers are recorded, and the caller borrows them until it has waited.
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
}

impl Recorder<'_> {
    /// Makes all earlier work on the queue visible to all later work, and to the host.
    pub fn barrier(&self) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let later = Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ;
        self.order((Stage::ALL_COMMANDS, Access::MEMORY_WRITE), (Stage::ALL_COMMANDS | Stage::HOST, later));
    }

    /// The same between dispatches only. Each layer needs all of the one before, so barriers on
    /// single buffers would gain nothing.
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
            self.device.cmd_pipeline_barrier(
                self.raw,
                before.0,
                after.0,
                Default::default(),
                &barriers,
                &[],
                &[],
            )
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
        unsafe { self.device.cmd_copy_buffer(self.raw, source.raw, target.raw, &regions) };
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
        // SAFETY: the buffer is recording, and the planner sized the set's buffers for this dispatch.
        unsafe {
            self.device.cmd_bind_pipeline(self.raw, point, pipeline.raw);
            self.device.cmd_bind_descriptor_sets(
                self.raw,
                point,
                pipeline.layout,
                0,
                &[descriptors.sets[set]],
                &[],
            );
            self.device.cmd_push_constants(self.raw, pipeline.layout, stage, 0, bytemuck::cast_slice(push));
            self.device.cmd_dispatch(self.raw, x, y, 1);
        }
    }

    /// Notes the time at which all earlier work has finished.
    pub fn timestamp(&self, timestamps: &Timestamps, index: usize) {
        let Some(pool) = timestamps.pool else { return };
        assert!(index < timestamps.count);
        // SAFETY: the buffer is recording, and the query is reset before it is written.
        unsafe {
            if index == 0 {
                self.device.cmd_reset_query_pool(self.raw, pool, 0, timestamps.count as u32);
            }
            self.device.cmd_write_timestamp(
                self.raw,
                vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                pool,
                index as u32,
            );
        }
    }
}

/// Readings of the device's own clock. Record all of them, in order.
pub(crate) struct Timestamps {
    device: Arc<LogicalDevice>,
    pool: Option<vk::QueryPool>,
    count: usize,
}

impl Timestamps {
    pub fn new(device: &Arc<LogicalDevice>, count: usize) -> Result<Self> {
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(count as u32);
        // SAFETY: plain creation on a live device.
        let pool = device.adapter.clock.map(|_| unsafe { device.raw.create_query_pool(&info, None) });
        Ok(Self { device: device.clone(), pool: pool.transpose().named("vkCreateQueryPool")?, count })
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
        if self.device.is_hung() {
            return;
        }
        // SAFETY: see the module's note on waiting.
        unsafe { self.device.raw.destroy_query_pool(self.pool.unwrap_or_default(), None) };
    }
}
