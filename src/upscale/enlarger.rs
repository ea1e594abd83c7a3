//! A device that threads share, and the steps from a picture to one of any size.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Options;
use crate::gpu::{Backend, Job, Worker};
use crate::image::bleed::bleed;
use crate::image::resample;
use crate::image::turn::{Mean, Turn};
use crate::image::{Frame, PixelFormat, Rows, Size};
use crate::{Model, Result, Variant};

/// Hears of each further share of the work that is done. The shares add up to 1.
pub(crate) type Progress<'a> = &'a dyn Fn(f64);

pub(crate) struct Enlarger {
    /// Locked for one band of rows at a time.
    backend: Mutex<Backend>,
    options: Options,
    pub device_name: String,
}

impl Enlarger {
    pub fn open(options: Options) -> Result<Self> {
        let backend = Backend::open(&options.device)?;
        Ok(Self { device_name: backend.name().into(), backend: Mutex::new(backend), options })
    }

    /// Another on the same device, which can work while this one does.
    pub fn sibling(&self) -> Result<Self> {
        let backend = Mutex::new(self.backend().sibling()?);
        Ok(Self { backend, options: self.options.clone(), device_name: self.device_name.clone() })
    }

    /// The options that change what a result looks like.
    pub fn description(&self) -> String {
        format!("{:?} {}", self.options.edge, self.options.average_turns)
    }

    fn backend(&self) -> MutexGuard<'_, Backend> {
        self.backend.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs one of [`crate::model::filters`], in fp32 whichever variant the network has.
    pub(super) fn filter(&self, model: &Model, frame: &Frame, result: &mut Frame) -> Result<()> {
        let mut backend = self.backend();
        let variant = matches!(*backend, Backend::Gpu(_)).then_some(Variant::Packed);
        let job = Job { model, variant, edge: self.options.edge, tile: None };
        job.fill(&mut backend.worker(&job, frame.format())?, frame, result).map(drop)
    }

    /// The variant that such a picture's last pass gets; `None` on the CPU.
    pub fn variant(&self, passes: &[Model], format: PixelFormat) -> Result<Option<Variant>> {
        let Some(model) = passes.last() else { return Ok(None) };
        self.with_worker(model, format, |_, worker| {
            Ok(if let Worker::Gpu(_, setup) = worker { Some(setup.variant) } else { None })
        })
    }

    fn with_worker<T>(
        &self,
        model: &Model,
        format: PixelFormat,
        work: impl FnOnce(Job, &mut Worker) -> Result<T>,
    ) -> Result<T> {
        let Options { variant, edge, tile, .. } = self.options;
        let job = Job { model, variant, edge, tile: (tile > 0).then_some(tile) };
        work(job, &mut self.backend().worker(&job, format)?)
    }

    /// Runs `passes` one after another, then resamples to `size` if they missed it. Where it can,
    /// it leaves the last pass to run as its rows are asked for, a band at a time, in `band`.
    pub fn enlarge<'a>(
        &'a self,
        mut frame: Frame,
        passes: &'a [Model],
        size: Size,
        band: &'a mut Vec<u8>,
        progress: Progress<'a>,
    ) -> Result<Box<dyn Rows + 'a>> {
        let edge = self.options.edge;
        for (index, model) in passes.iter().enumerate() {
            let (next, is_last) = (frame.size().scaled(model.scale()), index + 1 == passes.len());
            if is_last && next == size && !self.options.average_turns {
                let frame = bleed(Cow::Owned(frame), edge)?.into_owned();
                return Ok(Box::new(Bands { enlarger: self, model, frame, done: 0, band, progress }));
            }
            let mut result = Frame::try_blank(next, frame.format())?;
            // The last pass has many times the pixels of all the others.
            self.pass(model, Cow::Owned(frame), &mut result, if is_last { progress } else { &|_| () })?;
            frame = result;
        }
        if frame.size() != size {
            frame = resample::resize(&*bleed(Cow::Owned(frame), edge)?, size, edge)?;
        }
        Ok(Box::new(frame.into_rows()))
    }

    pub(super) fn pass(
        &self,
        model: &Model,
        frame: Cow<Frame>,
        result: &mut Frame,
        progress: Progress,
    ) -> Result<()> {
        let frame = bleed(frame, self.options.edge)?;
        if !self.options.average_turns {
            return self.fill(model, &frame, result, progress);
        }
        let (mut mean, mut band) = (Mean::new(result)?, Vec::new());
        for turn in Turn::all() {
            let (frame, progress) = (turn.apply(&frame)?, &|share| progress(share / 8.0));
            mean.add(turn, &mut Bands { enlarger: self, model, frame, done: 0, band: &mut band, progress })?;
        }
        mean.round();
        Ok(())
    }

    fn fill(&self, model: &Model, frame: &Frame, result: &mut Frame, progress: Progress) -> Result<()> {
        let (mut done, bytes_an_input_row) = (0, result.row_bytes() * model.scale() as usize);
        while done < frame.height() {
            let rest = &mut result.data_mut()[done as usize * bytes_an_input_row..];
            let rows = self.with_worker(model, frame.format(), |job, worker| {
                let rows = job.band_height(worker, frame, done)?;
                job.fill_rows(worker, frame, done..done + rows, rest).map(|_| rows)
            })?;
            done += rows;
            progress(f64::from(rows) / f64::from(frame.height()));
        }
        Ok(())
    }
}

/// A pass whose result is never in memory all at once.
struct Bands<'a> {
    enlarger: &'a Enlarger,
    model: &'a Model,
    frame: Frame,
    /// Input rows.
    done: u32,
    band: &'a mut Vec<u8>,
    progress: Progress<'a>,
}

impl Rows for Bands<'_> {
    fn size(&self) -> Size {
        self.frame.size().scaled(self.model.scale())
    }

    fn format(&self) -> PixelFormat {
        self.frame.format()
    }

    fn next_band(&mut self) -> Result<Option<&mut [u8]>> {
        let Self { enlarger, model, ref frame, done, .. } = *self;
        if done == frame.height() {
            return Ok(None);
        }
        let rows = enlarger
            .with_worker(model, frame.format(), |job, worker| job.band_height(worker, frame, done))?;
        // Sized while the device is free for others: fresh memory is slow to come by.
        crate::host::memory::resize(
            self.band,
            rows as usize * frame.row_bytes() * model.scale().pow(2) as usize,
        )?;
        enlarger.with_worker(model, frame.format(), |job, worker| {
            job.fill_rows(worker, frame, done..done + rows, self.band)
        })?;
        self.done += rows;
        (self.progress)(f64::from(rows) / f64::from(frame.height()));
        Ok(Some(self.band))
    }
}
