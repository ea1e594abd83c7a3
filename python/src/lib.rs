//! `vkupscale._native`: the public Rust API, as plainly as Python can call it.

#![forbid(unsafe_code)]

mod batch;
mod errors;
mod interrupt;
mod planes;
mod upscaler;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;
    use vkupscale::{Device, ModelSet};

    #[pymodule_export]
    use crate::batch::Batch;
    use crate::batch::{Pairs, preset};
    use crate::errors::exception;
    #[pymodule_export]
    use crate::errors::{DeviceError, FileError};
    use crate::interrupt::interruptibly;
    use crate::planes::{Rows, pixel_format};
    #[pymodule_export]
    use crate::upscaler::Upscaler;

    type DeviceRow = (usize, String, String, bool, Vec<&'static str>);

    /// With the reasons why others cannot be used.
    #[pyfunction]
    fn devices(py: Python) -> (Vec<DeviceRow>, Vec<String>) {
        let mut notices = Vec::new();
        let devices = py.detach(|| Device::list(|notice| notices.push(notice)));
        let rows = devices.into_iter().map(|device| {
            let variants = device.variants.iter().map(|variant| variant.name()).collect();
            (device.index, device.name, device.driver, device.is_default, variants)
        });
        (rows.collect(), notices)
    }

    #[pyfunction]
    fn models(folder: PathBuf) -> Vec<(String, Option<PathBuf>, Option<&'static str>)> {
        ModelSet::list(folder).into_iter().map(|model| (model.name, model.file, model.purpose)).collect()
    }

    /// Returns each model's name with its seconds.
    #[pyfunction]
    fn compare(
        py: Python,
        input: PathBuf,
        models: Vec<PathBuf>,
        name: Option<PathBuf>,
        pairs: Pairs,
    ) -> PyResult<Vec<(String, f64)>> {
        let preset = preset(name, pairs)?;
        let (_, tiles) = interruptibly(py, |control| vkupscale::compare(&input, &models, &preset, control))?;
        Ok(tiles.into_iter().map(|tile| (tile.model, tile.time.as_secs_f64())).collect())
    }

    #[pyfunction]
    fn save_preset(new_name: PathBuf, name: Option<PathBuf>, pairs: Pairs) -> PyResult<PathBuf> {
        preset(name, pairs)?.save(new_name).map(|saved| saved.0).map_err(exception)
    }

    #[pyfunction]
    fn drawings_around(py: Python, frames: Vec<Rows>, at: usize) -> PyResult<[usize; 2]> {
        let grey = pixel_format(1, 8)?;
        let planes = frames.iter().map(|frame| frame.plane(grey)).collect::<PyResult<Vec<_>>>()?;
        Ok(py.detach(|| vkupscale::video::drawings_around(&planes, at)))
    }

    #[pyfunction]
    fn run_command_line(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| vkupscale::run_command_line(&arguments))
    }
}
