//! Arrays as planes, with no copy.

use numpy::{PyReadonlyArray1, PyReadwriteArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use vkupscale::{Channels, Depth, PixelFormat, Plane, PlaneMut};

use crate::errors::exception;

/// The bytes from the first pixel to the last, the width, the height, and the bytes from row to row.
#[derive(FromPyObject)]
pub struct Rows<'py>(PyReadonlyArray1<'py, u8>, u32, u32, usize);

#[derive(FromPyObject)]
pub struct RowsMut<'py>(PyReadwriteArray1<'py, u8>, u32, u32, usize);

impl Rows<'_> {
    pub fn size(&self) -> [u32; 2] {
        [self.1, self.2]
    }

    pub fn plane(&self, format: PixelFormat) -> PyResult<Plane<'_>> {
        Plane::new(self.1, self.2, format, self.3, self.0.as_slice()?).map_err(exception)
    }
}

impl RowsMut<'_> {
    pub fn size(&self) -> [u32; 2] {
        [self.1, self.2]
    }

    pub fn plane(&mut self, format: PixelFormat) -> PyResult<PlaneMut<'_>> {
        PlaneMut::new(self.1, self.2, format, self.3, self.0.as_slice_mut()?).map_err(exception)
    }
}

pub fn planes<'a>([luma, blue, red]: &'a [Rows; 3], format: PixelFormat) -> PyResult<[Plane<'a>; 3]> {
    Ok([luma.plane(format)?, blue.plane(format)?, red.plane(format)?])
}

pub fn pixel_format(channels: usize, bits: u8) -> PyResult<PixelFormat> {
    let kinds = [Channels::Grey, Channels::GreyAlpha, Channels::Rgb, Channels::Rgba];
    let depths = [(8, Depth::Eight), (10, Depth::Ten), (16, Depth::Sixteen), (32, Depth::Float)];
    let found = kinds.get(channels.wrapping_sub(1)).zip(depths.iter().find(|depth| depth.0 == bits));
    let format = found.map(|(&channels, &(_, depth))| PixelFormat::new(channels, depth));
    format.ok_or_else(|| PyValueError::new_err(format!("no pixel has {channels} channels of {bits} bits")))
}
