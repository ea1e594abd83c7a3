//! Errors as exceptions.

use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};
use vkupscale::{Advice, Error};

create_exception!(
    vkupscale,
    FileError,
    PyOSError,
    "A picture or a model cannot be read, or a result cannot be written."
);
create_exception!(vkupscale, DeviceError, PyRuntimeError, "The device failed, or cannot do what was asked.");

pub fn exception(error: Error) -> PyErr {
    let text = match error.advice() {
        Some(Advice::Download(name)) => format!("{error}; `vkupscale models --get {name}` does that"),
        Some(Advice::ListModels) => format!("{error}; see vkupscale.models()"),
        Some(Advice::ListDevices) => format!("{error}; see vkupscale.devices()"),
        _ => error.to_string(),
    };
    match error {
        Error::File { .. } => FileError::new_err(text),
        Error::Usage(_) => PyValueError::new_err(text),
        Error::DeviceMemory(_) | Error::HostMemory(_) => PyMemoryError::new_err(text),
        _ => DeviceError::new_err(text),
    }
}
