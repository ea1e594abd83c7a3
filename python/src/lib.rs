//! `vkupscale._native`: the public Rust API, as plainly as Python can call it.

#![forbid(unsafe_code)]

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
    use crate::errors::{DeviceError, FileError};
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

    #[pyfunction]
    fn run_command_line(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| vkupscale::run_command_line(&arguments))
    }
}
