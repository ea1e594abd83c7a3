//! Makes a result a band of rows at a time, so that an encoder can take it without it being whole in memory.

use super::{Compiled, Upscaler};
use crate::gpu::{Source, Target};
use crate::host::memory;
use crate::image::Rows;
use crate::image::bleed::bleed;
use crate::{Alpha, Control, Frame, Model, PixelFormat, PlaneMut, Rect, Result, Route, Size};

impl Upscaler {
    /// Follows `route`, but where it can, it leaves the last pass to run in `band` as its rows are asked for.
    pub(crate) fn rows<'a>(
        &'a self,
        route: &Route,
        mut frame: Frame,
        band: &'a mut Vec<u8>,
        control: &Control,
    ) -> Result<Box<dyn Rows + 'a>> {
        let is_plain = !self.options.average_turns
            && self.options.is_plain()
            && self.options.alpha == Alpha::Transparency;
        let Some((last, earlier)) =
            route.passes.split_last().filter(|_| is_plain && route.from.scaled(route.scale()) == route.to)
        else {
            return Ok(Box::new(self.follow(route, &frame, control)?.into_rows()));
        };
        if !earlier.is_empty() {
            let to = route.from.scaled(route.scale() / last.scale());
            let route = Route { passes: earlier.into(), to, ..route.clone() };
            frame = self.follow(&route, &frame, &control.silent())?;
        }
        let frame = bleed(frame.plane(), self.options.edge)?.unwrap_or(frame);
        Ok(Box::new(Bands::new(self, last, frame, band, control.clone())))
    }
}

/// A pass whose result is never in memory all at once.
pub(super) struct Bands<'a> {
    upscaler: &'a Upscaler,
    model: Model,
    frame: Frame,
    /// How many of the input's rows are done.
    done: u32,
    band: &'a mut Vec<u8>,
    control: Control,
}

impl Rows for Bands<'_> {
    fn size(&self) -> Size {
        self.frame.size().scaled(self.model.scale())
    }

    fn format(&self) -> PixelFormat {
        self.frame.format()
    }

    fn next_band(&mut self) -> Result<Option<&mut [u8]>> {
        if self.done == self.frame.height() {
            return self.control.check().map(|()| None);
        }
        let (upscaler, model) = (self.upscaler, self.model.clone());
        self.done +=
            upscaler.with_compiled(&model, self.format().depth, |compiled| self.fill_band(compiled))?;
        Ok(Some(self.band))
    }
}

impl<'a> Bands<'a> {
    pub fn new(
        upscaler: &'a Upscaler,
        model: &Model,
        frame: Frame,
        band: &'a mut Vec<u8>,
        control: Control,
    ) -> Self {
        Self { upscaler, model: model.clone(), frame, done: 0, band, control }
    }

    /// Returns how many input rows it took.
    fn fill_band(&mut self, compiled: &Compiled) -> Result<u32> {
        let (Size { width, height }, format, top) = (self.frame.size(), self.format(), self.done);
        let pass = self.upscaler.pass(&**compiled, Source::Host(self.frame.plane()));
        let rows = pass.tile(self.frame.size(), format)?.height.min(height - top);
        let region = Rect { x: 0, y: top, size: Size::new(width, rows) };
        let large = region.size.scaled(self.model.scale());
        memory::resize(self.band, large.area() * format.bytes())?;
        let stride = large.width as usize * format.bytes();
        let band = PlaneMut::new(large.width, large.height, format, stride, self.band)?;
        let [start, end] = [top, top + rows].map(|rows| f64::from(rows) / f64::from(height));
        pass.run(region, &mut Target::Host(band), &self.control.part(start, end)).map(|_| rows)
    }
}
