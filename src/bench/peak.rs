//! The most arithmetic that the device can do, measured rather than taken from a data sheet.

use serde::Serialize;

use crate::Result;
use crate::gpu::kernel::Element;
use crate::gpu::kernel::peak::{self, PeakLoop};
use crate::gpu::{self, Gpu};

/// The most arithmetic that a device was seen to do, in TFLOP/s.
#[derive(Default, Serialize)]
pub struct Peaks {
    /// The ceiling of multiply-adds in fp32.
    pub fma_fp32: Option<f64>,
    /// The ceiling of multiply-adds in fp16.
    pub fma_fp16: Option<f64>,
    /// The ceiling of the matrix units.
    pub matrix_fp16: Option<f64>,
}

pub(super) fn measure(gpu: &Gpu) -> Result<Peaks> {
    let caps = gpu.caps().clone();
    let tflops = |peak: Option<PeakLoop>| {
        peak.map_or(Ok(None), |peak| gpu::peak::tflops(gpu, peak, 2.0, |once| super::sample(once)))
    };
    let [fma_fp32, fma_fp16] = [Element::F32, Element::F16].map(|element| tflops(peak::fma(element, &caps)));
    Ok(Peaks { fma_fp32: fma_fp32?, fma_fp16: fma_fp16?, matrix_fp16: tflops(peak::matrix(&caps))? })
}
