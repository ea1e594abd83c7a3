//! An upscaler, for arrays and for files.

use std::path::PathBuf;

use pyo3::prelude::*;
use vkupscale::{Device, Job, ModelSet, Moment, Options, PlanarFormat, Ycbcr};

use crate::batch::{Pairs, settings};
use crate::errors::exception;
use crate::interrupt::{Calls, interruptibly};
use crate::planes::{Rows, RowsMut, pixel_format, planes};

/// The matrix as H.273 numbers it, whether the range is full, the subsampling, and the siting.
#[derive(FromPyObject)]
pub struct Coding(u8, bool, [u32; 2], [f64; 2]);

/// The width, the height, the frames, the model, the seconds and the notices.
type Saved = (u32, u32, Option<u64>, String, f64, Vec<String>);

/// The seed for grain, and any next frame with the share of the way to it.
type When<T> = (u64, Option<(T, f32)>);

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
        amounts: [f32; 3],
    ) -> PyResult<Self> {
        let open = || {
            let (Ok(choice), mut options) = (device.parse(), Options::default());
            options.variant = (variant != "auto").then(|| variant.parse()).transpose()?;
            [options.strength, options.denoise, options.grain] = amounts;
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

    fn run(
        &self,
        py: Python,
        input: Rows,
        mut output: RowsMut,
        pixels: (usize, u8),
        when: When<Rows>,
    ) -> PyResult<()> {
        let format = pixel_format(pixels.0, pixels.1)?;
        let shape = (input.size(), output.size(), format);
        let (input, output) = (input.plane(format)?, output.plane(format)?);
        let towards =
            when.1.as_ref().map(|(next, share)| next.plane(format).map(|next| (next, *share))).transpose()?;
        let moment = Moment { seed: when.0, towards };
        self.calls.run(py, shape, |control| self.upscaler.run_at(input, moment, output, control))
    }

    fn run_planar(
        &self,
        py: Python,
        input: [Rows; 3],
        output: [RowsMut; 3],
        bits: u8,
        coding: Coding,
        when: When<[Rows; 3]>,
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
        let input = planes(&input, grey)?;
        let towards =
            when.1.as_ref().map(|(next, share)| planes(next, grey).map(|next| (next, *share))).transpose()?;
        let moment = Moment { seed: when.0, towards };
        let [mut luma, mut blue, mut red] = output;
        let output = [luma.plane(grey)?, blue.plane(grey)?, red.plane(grey)?];
        self.calls
            .run(py, shape, |control| self.upscaler.run_planar_at(format, input, moment, output, control))
    }

    fn run_file(&self, py: Python, input: PathBuf, output: PathBuf, stated: Pairs) -> PyResult<Saved> {
        let (request, mut options) =
            (settings(stated)?.request().map_err(exception)?, self.upscaler.options().clone());
        (options.edge, options.alpha, options.average_turns) =
            (request.options.edge, request.options.alpha, request.options.average_turns);
        let upscaler = self.upscaler.with_options(options);
        let made = interruptibly(py, |control| {
            Job::new(&upscaler, input, output, request.job)?.controlled_by(control.clone()).run()
        })?;
        let notices = made.notices.iter().map(ToString::to_string).collect();
        Ok((made.width, made.height, made.frames, made.model, made.time.as_secs_f64(), notices))
    }
}
