//! Frames that stay on the device between one step of a route and the next.
//!
//! Resampling is only noted when it is asked for. It is submitted together with the network or the
//! download that needs its result, so a frame of video waits for the queue only twice.

use std::sync::{Arc, Mutex};

use super::download::Download;
use super::kernel::colour::pitch_of;
use super::kernel::{Dispatch, resize};
use super::vk::{Buffer, Commands, Descriptors, Memory};
use super::{Gpu, plan};
use crate::host::lock;
use crate::image::resample::{Axis, Resampling};
use crate::image::tile::{Border, Patch};
use crate::{Error, PixelFormat, Plane, PlaneMut, Rect, Result, Size};

const KEPT_TABLES: usize = 64;
const KEPT_BYTES: u64 = 512 << 20;

/// The buffers and tables that a GPU keeps for the next frame, because making them is slow.
#[derive(Default)]
pub(super) struct Stock {
    /// One is free when nothing else refers to it. The most recently used comes last.
    pub buffers: Vec<Arc<Buffer>>,
    tables: Vec<((Axis, usize), Arc<Buffer>, u32)>,
}

/// One resampling, with its source, its two tables and perhaps its result.
pub(super) struct Operation(Dispatch, Vec<Arc<Buffer>>);

impl Operation {
    pub fn has_result(&self) -> bool {
        self.1.len() == self.0.bindings.len()
    }
}

/// The frames of one run on a GPU, and the work on them that has yet to be submitted.
#[derive(Clone)]
pub(crate) struct DeviceFrames {
    gpu: Arc<Gpu>,
    most_bytes: u64,
    pub(super) pending: Arc<Mutex<Vec<Operation>>>,
}

/// Pixels in device memory, in rows of whole fours.
#[derive(Clone)]
pub(crate) struct DeviceFrame {
    pub buffer: Arc<Buffer>,
    pub size: Size,
    pub format: PixelFormat,
    pub(super) frames: DeviceFrames,
}

/// Pixels to read, wherever they are.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Host(Plane<'a>),
    Device(&'a DeviceFrame, Rect),
}

/// Pixels to write, wherever they are.
pub(crate) enum Target<'a> {
    Host(PlaneMut<'a>),
    Device(&'a DeviceFrame),
}

impl Source<'_> {
    pub fn size(self) -> Size {
        match self {
            Self::Host(plane) => plane.size,
            Self::Device(_, part) => part.size,
        }
    }

    pub fn format(self) -> PixelFormat {
        match self {
            Self::Host(plane) => plane.format,
            Self::Device(frame, _) => frame.format,
        }
    }

    pub fn part(self, place: Rect) -> Self {
        match self {
            Self::Host(plane) => Self::Host(plane.part(place)),
            Self::Device(frame, own) => {
                Self::Device(frame, Rect { x: own.x + place.x, y: own.y + place.y, ..place })
            }
        }
    }
}

impl Target<'_> {
    pub fn format(&self) -> PixelFormat {
        match self {
            Self::Host(plane) => plane.format,
            Self::Device(frame) => frame.format,
        }
    }
}

impl DeviceFrames {
    /// A frame may take one part in `parts` of the device's memory.
    pub fn new(gpu: &Arc<Gpu>, parts: u64) -> Self {
        let most_bytes = (gpu.device.memory_bytes() / parts).min(gpu.caps().max_buffer_bytes).min(1 << 31);
        Self { most_bytes, gpu: gpu.clone(), pending: Arc::default() }
    }

    fn frame(
        &self,
        size: Size,
        format: PixelFormat,
        memory: Memory,
        fill: impl FnOnce(&mut Buffer),
    ) -> Result<DeviceFrame> {
        let bytes = (pitch_of(size, format) * size.height as usize).next_multiple_of(16) as u64;
        if bytes > self.most_bytes || size.height > 1 << 17 {
            return Err(Error::DeviceMemory(message!("the device has no room for a frame of {size}")));
        }
        let is_free = |buffer: &Arc<Buffer>| Arc::strong_count(buffer) == 1;
        let mut stock = lock(&self.gpu.stock);
        let suits =
            |buffer: &Arc<Buffer>| is_free(buffer) && (buffer.bytes, buffer.memory) == (bytes, memory);
        let known = stock.buffers.iter().rposition(suits);
        let known = known.and_then(|index| Arc::into_inner(stock.buffers.remove(index)));
        let free = stock.buffers.iter().filter(|buffer| known.is_none() && is_free(buffer));
        let mut excess: u64 = free.map(|buffer| buffer.bytes).sum();
        stock.buffers.retain(|buffer| {
            let goes = is_free(buffer) && excess > KEPT_BYTES.min(self.gpu.device.memory_bytes() / 16);
            excess -= if goes { buffer.bytes } else { 0 };
            !goes
        });
        drop(stock);
        let mut buffer = known.map_or_else(|| Buffer::new(&self.gpu.device, bytes, memory), Ok)?;
        fill(&mut buffer);
        let buffer = lock(&self.gpu.stock).buffers.push_mut(Arc::new(buffer)).clone();
        Ok(DeviceFrame { buffer, size, format, frames: self.clone() })
    }

    /// Returns a frame that holds junk.
    pub fn blank(&self, size: Size, format: PixelFormat) -> Result<DeviceFrame> {
        self.frame(size, format, Memory::Device, |_| ())
    }

    pub fn upload(&self, picture: Plane) -> Result<DeviceFrame> {
        let patch = Patch { picture, area: picture.size.into(), border: Border::CLAMP };
        let pitch = pitch_of(picture.size, picture.format);
        self.frame(picture.size, picture.format, Memory::Upload, |buffer| {
            self.gpu.upload(patch, buffer.mapped_mut(), pitch)
        })
    }

    fn table(&self, axis: Axis, group: usize) -> Result<(Arc<Buffer>, u32)> {
        if let Some((_, buffer, taps)) =
            lock(&self.gpu.stock).tables.iter().find(|known| known.0 == (axis, group))
        {
            return Ok((buffer.clone(), *taps));
        }
        let (words, taps) = resize::table(axis, group);
        let mut buffer = Buffer::new(&self.gpu.device, 4 * words.len() as u64, Memory::Upload)?;
        buffer.mapped_mut()[..4 * words.len()].copy_from_slice(bytemuck::cast_slice(&words));
        let tables = &mut lock(&self.gpu.stock).tables;
        tables.drain(..tables.len().saturating_sub(KEPT_TABLES - 1));
        Ok((tables.push_mut(((axis, group), Arc::new(buffer), taps)).1.clone(), taps))
    }

    /// Notes a resampling of `part` of `source`. Without a `result`, it fills `place` in the next plan's input.
    pub(super) fn note(
        &self,
        (source, part): (&DeviceFrame, Rect),
        resampling: &Resampling,
        result: Option<&DeviceFrame>,
        place: Rect,
    ) -> Result<Operation> {
        let [across, down] = [0, 1].map(|axis| self.table(resampling.axes[axis], resize::GROUPS[axis]));
        let (across, down, pitch) = (across?, down?, source.size.width.next_multiple_of(4));
        let formats = [source.format, result.unwrap_or(source).format];
        let geometry = [across.1, down.1, part.y * pitch + part.x, pitch, place.y];
        let dispatch = resize::dispatch(resampling, formats, place.size, geometry);
        let buffers = [source.buffer.clone(), across.0, down.0]
            .into_iter()
            .chain(result.map(|result| result.buffer.clone()));
        Ok(Operation(dispatch, buffers.collect()))
    }

    /// Fills `result`, in its own format. A source on the host is uploaded.
    pub fn resample(&self, source: Source, resampling: &Resampling, result: &DeviceFrame) -> Result<()> {
        let source = match source {
            Source::Host(plane) => (&self.upload(plane)?, Rect::whole(plane.size)),
            Source::Device(frame, part) => (frame, part),
        };
        let operation = self.note(source, resampling, Some(result), Rect::whole(result.size))?;
        lock(&self.pending).push(operation);
        Ok(())
    }

    /// Does all that is pending, and brings each of `results` to its plane on the host.
    pub fn finish<'a>(&self, results: impl Iterator<Item = (&'a DeviceFrame, PlaneMut<'a>)>) -> Result<()> {
        let mut downloads = Vec::from_iter(results.map(|(frame, target)| Download {
            buffer: &frame.buffer,
            width: frame.size.width,
            place: Rect::whole(target.size),
            target,
        }));
        let operations = std::mem::take(&mut *lock(&self.pending));
        if operations.is_empty() && downloads.is_empty() {
            return Ok(());
        }
        self.gpu.with_workspace(plan::MOST_TILES_IN_FLIGHT, |workspace| {
            workspace.precede(&self.gpu, &operations)?;
            workspace.finish(&self.gpu, &mut downloads)
        })
    }
}

impl DeviceFrame {
    pub fn whole(&self) -> Source<'_> {
        Source::Device(self, Rect::whole(self.size))
    }

    /// Lists the copies that fill `place` from a result of `tile`: one for each row, or just one if it spans the frame.
    pub(super) fn spans(&self, tile: Size, place: Rect) -> impl Iterator<Item = [u64; 3]> {
        let [from, to] = [tile, self.size].map(|size| pitch_of(size, self.format) as u64);
        let bytes = self.format.bytes() as u64;
        let start = u64::from(place.y) * to + u64::from(place.x) * bytes;
        let rows = u64::from(place.size.height);
        let is_one_run = place.size.width == self.size.width && from == to;
        let (count, length) =
            if is_one_run { (1, rows * to) } else { (rows, u64::from(place.size.width) * bytes) };
        (0..count).map(move |row| [row * from, start + row * to, length])
    }
}

/// The commands of some operations, which a workspace submits ahead of its next work.
#[derive(Default)]
pub(super) struct Prelude {
    commands: Option<Commands>,
    descriptors: Option<Descriptors>,
    is_due: bool,
}

impl Prelude {
    pub fn record(&mut self, gpu: &Gpu, operations: &[Operation], input: Option<&Buffer>) -> Result<()> {
        self.is_due = !operations.is_empty();
        if !self.is_due {
            return Ok(());
        }
        let pipelines = gpu.pipelines.get(operations.iter().map(|operation| &operation.0.program))?;
        let bindings = operations.iter().map(|Operation(dispatch, buffers)| {
            buffers.iter().map(|buffer| &**buffer).chain(input).take(dispatch.bindings.len()).collect()
        });
        let descriptors =
            Descriptors::new(&gpu.pipelines, &Vec::from_iter(bindings), self.descriptors.take())?;
        let descriptors = self.descriptors.insert(descriptors);
        let commands = self.commands.take().map_or_else(|| Commands::new(&gpu.device), Ok)?;
        self.commands.insert(commands).record(|commands| {
            commands.barrier();
            for (index, Operation(dispatch, _)) in operations.iter().enumerate() {
                commands.dispatch(pipelines[index], descriptors, index, &dispatch.push, dispatch.groups);
                commands.barrier();
            }
        })
    }

    /// Returns the commands, once.
    pub fn take(&mut self) -> Option<&mut Commands> {
        self.commands.as_mut().filter(|_| std::mem::take(&mut self.is_due))
    }
}
