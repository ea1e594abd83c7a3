//! Whole runs, by their settings.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use vkupscale::listing::{Decision, Event, Item, Listing};
use vkupscale::{Control, Error, Preset, Result, Settings, Watch};

use crate::errors::exception;
use crate::interrupt::interruptibly;

/// Keys with their values. A list repeats its key.
pub type Pairs = Vec<(String, OsString)>;

pub fn settings(pairs: Pairs) -> PyResult<Settings> {
    let mut settings = Settings::default();
    for (key, value) in pairs {
        let key = key.replace('_', "-");
        if let Some(rival) =
            Settings::rivals(&key).find(|rival| value != "false" && settings.get(rival).is_some())
        {
            return Err(PyValueError::new_err(format!("{key} cannot be used with {rival}")));
        }
        settings.set(&key, value).map_err(|error| PyValueError::new_err(format!("{key}: {error}")))?;
    }
    Ok(settings)
}

pub fn preset(name: Option<PathBuf>, pairs: Pairs) -> PyResult<Preset> {
    Ok(name
        .map(Preset::load)
        .transpose()
        .map_err(exception)?
        .unwrap_or_default()
        .overridden_by(&settings(pairs)?))
}

/// What became of a file. The fields are those of `vkupscale.Outcome`.
#[derive(Default, IntoPyObject)]
pub struct Outcome {
    input: PathBuf,
    output: PathBuf,
    status: &'static str,
    width: Option<u32>,
    height: Option<u32>,
    frames: Option<u64>,
    model: Option<String>,
    seconds: Option<f64>,
    estimated_seconds: Option<f64>,
    notices: Vec<String>,
    error: Option<String>,
}

impl Outcome {
    fn of(item: &Item) -> Self {
        let own = Self { input: item.input.clone(), output: item.output().into(), ..Self::default() };
        match &item.decision {
            Decision::Upscale => Self { status: "planned", ..own },
            Decision::Skip => Self { status: "skipped", ..own },
            Decision::Fail(error) | Decision::Differs(error) => {
                Self { status: "failed", error: Some(error.to_string()), ..own }
            }
        }
    }

    fn fail(&mut self, error: &Error) {
        (self.status, self.error) = ("failed", Some(error.to_string()));
    }
}

#[pyclass(frozen, module = "vkupscale._native")]
pub struct Batch {
    batch: vkupscale::Batch,
    inputs: Vec<PathBuf>,
    watch: Option<Mutex<Watch>>,
}

impl Batch {
    fn work(&self, listing: &Listing, control: &Control) -> Result<Vec<Outcome>> {
        let (mut outcomes, mut fault) = (Vec::from_iter(listing.items.iter().map(Outcome::of)), None);
        let mut due = Vec::from_iter(outcomes.iter_mut().filter(|outcome| outcome.status == "planned"));
        if self.batch.request.dry_run {
            for (own, item) in due.into_iter().zip(listing.to_upscale()) {
                match control.check().map(|()| item.job().predict(false))? {
                    Ok(made) => {
                        (own.width, own.height, own.model) =
                            (Some(made.size.width), Some(made.size.height), Some(made.model))
                    }
                    Err(error) => own.fail(&error),
                }
            }
            return Ok(outcomes);
        }
        self.batch.run(listing, control, |event| match event {
            Event::Progress(..) => {}
            Event::Finished(_, Err(error)) if error.is_of_device() => fault = Some(error),
            Event::Finished(index, Err(error)) => due[index].fail(&error),
            Event::Finished(index, Ok(made)) => {
                let own = &mut *due[index];
                own.status = if made.is_partial { "partial" } else { "upscaled" };
                (own.width, own.height, own.frames, own.model) =
                    (Some(made.width), Some(made.height), made.frames, Some(made.model));
                (own.seconds, own.estimated_seconds) =
                    (Some(made.time.as_secs_f64()), made.time_for_whole.map(|time| time.as_secs_f64()));
                own.notices = made.notices.iter().map(ToString::to_string).collect();
            }
        });
        fault.map_or(Ok(outcomes), Err)
    }
}

#[pymethods]
impl Batch {
    #[new]
    fn new(py: Python, inputs: Vec<PathBuf>, name: Option<PathBuf>, pairs: Pairs) -> PyResult<Self> {
        let preset = preset(name, pairs)?;
        let open = || {
            let batch = vkupscale::Batch::new(preset)?;
            let watch = batch.request.watch.then(|| Watch::new(&batch, &inputs)).transpose()?.map(Mutex::new);
            Ok(Self { batch, inputs, watch })
        };
        py.detach(open).map_err(exception)
    }

    /// Does all the inputs, or else the next that arrive.
    fn run(&self, py: Python) -> PyResult<Vec<Outcome>> {
        interruptibly(py, |control| {
            let listing = match &self.watch {
                Some(watch) => watch.lock().expect("waiting does not panic").wait(&self.batch, control),
                None => self.batch.list(&self.inputs),
            };
            self.work(&listing?, control)
        })
    }
}
