//! An upscaler, for arrays and for files.

use std::path::PathBuf;

use pyo3::prelude::*;
use vkupscale::{Device, Job, JobOptions, ModelSet, Options, OutputSize, PlanarFormat, Ycbcr};

use crate::errors::exception;
use crate::interrupt::{Calls, interruptibly};
use crate::planes::{Rows, RowsMut, pixel_format};

/// The matrix as H.273 numbers it, whether the range is full, the subsampling, and the siting.
#[derive(FromPyObject)]
pub struct Coding(u8, bool, [u32; 2], [f64; 2]);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct FileOptions {
    scale: f64,
    size: Option<[u32; 2]>,
    quality: Option<u8>,
    strip: bool,
}

/// The width, the height, the frames, the model and the notices.
type Saved = (u32, u32, Option<u64>, String, Vec<String>);

#[pyclass(frozen, module = "vkupscale._native")]
pub struct Upscaler {
    upscaler: vkupscale::Upscaler,
    device: Device,
    calls: Calls,
    #[pyo3(get)]
    own_scale: u32,
}

#[pymethods]
impl Upscaler {
    #[new]
    fn new(
        py: Python,
        model: PathBuf,
        folder: PathBuf,
        device: &str,
        variant: &str,
        strength: f32,
    ) -> PyResult<Self> {
        let open = || {
            let (Ok(choice), mut options) = (device.parse(), Options::default());
            (options.variant, options.strength) =
                ((variant != "auto").then(|| variant.parse()).transpose()?, strength);
            let (models, device) = (ModelSet::find(model, folder)?, Device::open(&choice)?);
            let (own_scale, calls) = (models.default_scale(), Calls::default());
            Ok(Self { own_scale, upscaler: vkupscale::Upscaler::on(&device, models, options), device, calls })
        };
        py.detach(open).map_err(exception)
    }

    #[getter]
    fn device(&self) -> &str {
        self.device.name()
    }

    fn take_notices(&self) -> Vec<String> {
        self.device.take_notices()
    }

    fn run(&self, py: Python, input: Rows, mut output: RowsMut, channels: usize, bits: u8) -> PyResult<()> {
        let format = pixel_format(channels, bits)?;
        let shape = (input.size(), output.size(), format);
        let (input, output) = (input.plane(format)?, output.plane(format)?);
        self.calls.run(py, shape, |control| self.upscaler.run(input, output, control))
    }

    fn run_planar(
        &self,
        py: Python,
        input: [Rows; 3],
        output: [RowsMut; 3],
        bits: u8,
        coding: Coding,
    ) -> PyResult<()> {
        let (Coding(matrix, is_full_range, subsampling, siting), grey) = (coding, pixel_format(1, bits)?);
        let limited = match matrix {
            4..=6 => Ycbcr::BT601,
            9 | 10 => Ycbcr::BT2020,
            _ => Ycbcr::BT709,
        };
        let coding = if is_full_range { limited.in_full_range() } else { limited };
        let format = PlanarFormat::new(coding, subsampling, grey.depth()).sited(siting);
        let shape = (input[0].size(), output[0].size(), grey);
        let input = [input[0].plane(grey)?, input[1].plane(grey)?, input[2].plane(grey)?];
        let [mut luma, mut blue, mut red] = output;
        let output = [luma.plane(grey)?, blue.plane(grey)?, red.plane(grey)?];
        self.calls.run(py, shape, |control| self.upscaler.run_planar(format, input, output, control))
    }

    fn run_file(&self, py: Python, input: PathBuf, output: PathBuf, wanted: FileOptions) -> PyResult<Saved> {
        let mut options = JobOptions::default();
        let exactly = wanted.size.map(|[width, height]| OutputSize::Exactly(width, height));
        (options.size, options.quality, options.strip) =
            (exactly.or(Some(OutputSize::Scale(wanted.scale))), wanted.quality, wanted.strip);
        let made = interruptibly(py, |control| {
            Job::new(&self.upscaler, input, output, options)?.controlled_by(control.clone()).run()
        })?;
        Ok((made.width, made.height, made.frames, made.model, made.notices))
    }
}
