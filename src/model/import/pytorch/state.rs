//! A state dictionary: tensors by name, from a `.pth` or a `.safetensors` file. Nothing in either is executed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;

use half::{bf16, f16};
use pytorch_reader::{DType, PickleValue, PytorchReader};
use safetensors::{Dtype, SafeTensors};

use crate::model::builder::MAX_WEIGHTS;
use crate::model::error::ModelError::{Malformed, TooLarge};
use crate::model::error::Result;

/// What training programs keep the weights under, the most wanted first.
const WRAPPERS: [&str; 11] = [
    "model_state_dict.",
    "state_dict.",
    "params_ema.",
    "params-ema.",
    "params.",
    "model.",
    "net.",
    "generator.",
    "module.",
    "netG.",
    "net_g.",
];

/// Keys that change a network by being there, whatever their values.
const MARKS: [&str; 2] = ["pro", "no_norm"];

/// Parts of the keys of tables that follow from a window's size. They can outweigh the network, so only their shapes are read.
const DERIVED: [&str; 2] = ["attn_mask", "relative_position_index"];

fn is_derived(key: &str) -> bool {
    DERIVED.iter().any(|part| key.contains(part))
}

pub struct Tensor {
    pub dims: Vec<usize>,
    pub values: Vec<f32>,
}

/// Each tensor with whether it has been asked for.
pub struct State(BTreeMap<String, (Tensor, Cell<bool>)>);

impl FromIterator<(String, Tensor)> for State {
    fn from_iter<I: IntoIterator<Item = (String, Tensor)>>(tensors: I) -> Self {
        Self(tensors.into_iter().map(|(key, tensor)| (key, (tensor, Cell::new(false)))).collect())
    }
}

/// Returns the entries under the wrappers, by their own names.
fn unwrapped<T>(mut entries: Vec<(String, T)>) -> Vec<(String, T)> {
    // ESRGAN's own layers are `model.0`, `model.1` and so on.
    let wraps = |wrapper: &str, key: &str| {
        key.strip_prefix(wrapper).is_some_and(|rest| rest.starts_with(char::is_alphabetic))
    };
    for _ in 0..WRAPPERS.len() {
        let Some(wrapper) =
            WRAPPERS.iter().find(|wrapper| entries.iter().any(|entry| wraps(wrapper, &entry.0)))
        else {
            break;
        };
        entries = entries
            .into_iter()
            .filter_map(|(key, tensor)| Some((key.strip_prefix(wrapper)?.into(), tensor)))
            .collect();
    }
    entries
}

/// The whole keys of the [`MARKS`] in `value`. They may be plain numbers, which the reader of tensors leaves out.
fn marks(key: String, value: &PickleValue) -> Vec<String> {
    match value {
        PickleValue::Dict(entries) => {
            let below = |name: &String| if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
            entries.iter().flat_map(|(name, value)| marks(below(name), value)).collect()
        }
        _ if key.rsplit('.').next().is_some_and(|name| MARKS.contains(&name)) => vec![key],
        _ => Vec::new(),
    }
}

/// Tensors of integers are counters or marks, whose values no family reads.
fn decode(dims: &[usize], kind: Option<DType>, bytes: &[u8]) -> Tensor {
    fn all<const N: usize>(bytes: &[u8], value: fn([u8; N]) -> f32) -> Vec<f32> {
        bytes.as_chunks().0.iter().copied().map(value).collect()
    }
    let values = match kind {
        Some(DType::F32) => all(bytes, f32::from_le_bytes),
        Some(DType::F16) => all(bytes, |bytes| f16::from_le_bytes(bytes).into()),
        Some(DType::BF16) => all(bytes, |bytes| bf16::from_le_bytes(bytes).into()),
        Some(DType::F64) => all(bytes, |bytes| f64::from_le_bytes(bytes) as f32),
        _ => Vec::new(),
    };
    Tensor { dims: dims.into(), values }
}

impl State {
    pub fn from_pickle(path: &Path) -> Result<Self> {
        let damaged =
            |error: &dyn std::error::Error| format!("not a PyTorch file, or a damaged one: {error}");
        let tensors = PytorchReader::new(path).map_err(|error| damaged(&error))?.into_tensors();
        let mut entries = Vec::from_iter(tensors.into_iter().map(|(key, tensor)| (key, Some(tensor))));
        let pickle = PytorchReader::read_pickle_data(path, None).map_err(|error| damaged(&error))?;
        entries.extend(marks(String::new(), &pickle).into_iter().map(|key| (key, None)));
        let entries = unwrapped(entries);
        // Tensors may share their storage or repeat it, so the file's size does not bound theirs.
        let sizes = entries
            .iter()
            .filter(|entry| !is_derived(&entry.0))
            .flat_map(|entry| &entry.1)
            .map(|tensor| tensor.num_elements());
        if sizes.fold(0, usize::saturating_add) > MAX_WEIGHTS {
            return Err(TooLarge(format!("the model has more than {MAX_WEIGHTS} weights")));
        }
        let read = |(key, tensor): (String, Option<pytorch_reader::Tensor>)| {
            let Some(tensor) = tensor else { return Ok((key, decode(&[], None, &[]))) };
            if is_derived(&key) {
                return Ok((key, decode(tensor.shape(), None, &[])));
            }
            let bytes = tensor.read().map_err(|error| damaged(&error))?;
            Ok((key, decode(tensor.shape(), Some(tensor.dtype()), &bytes)))
        };
        entries.into_iter().map(read).collect()
    }

    pub fn from_safetensors(bytes: &[u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes)
            .map_err(|error| format!("not a safetensors file, or a damaged one: {error}"))?;
        let kinds = [
            (Dtype::F32, DType::F32),
            (Dtype::F16, DType::F16),
            (Dtype::BF16, DType::BF16),
            (Dtype::F64, DType::F64),
        ];
        let tensors = unwrapped(file.tensors()).into_iter().map(|(key, view)| {
            let kind =
                kinds.iter().find(|kind| kind.0 == view.dtype() && !is_derived(&key)).map(|kind| kind.1);
            (key, decode(view.shape(), kind, view.data()))
        });
        Ok(tensors.collect())
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Whether there is a module of this name with weights.
    pub fn has_layer(&self, name: &str) -> bool {
        self.has(&format!("{name}.weight"))
    }

    /// Whether any key lies under this name.
    pub fn has_module(&self, name: &str) -> bool {
        let start = format!("{name}.");
        self.0.range(start.clone()..).next().is_some_and(|entry| entry.0.starts_with(&start))
    }

    /// How many of the layers named by 0, 1 and so on there are.
    pub fn count(&self, name: impl Fn(usize) -> String) -> usize {
        (0..).take_while(|&index| self.has_layer(&name(index))).count()
    }

    pub fn tensor(&self, key: &str) -> Result<&Tensor> {
        let (tensor, is_used) = self.0.get(key).ok_or_else(|| format!("it has no tensor '{key}'"))?;
        is_used.set(true);
        if tensor.values.is_empty() {
            Err(Malformed(format!("'{key}' holds no floating-point numbers")))
        } else {
            Ok(tensor)
        }
    }

    pub fn values(&self, key: &str) -> Result<&[f32]> {
        self.tensor(key).map(|tensor| &tensor.values[..])
    }

    /// Returns the dimensions of a tensor that must have `N` of them.
    pub fn dims<const N: usize>(&self, key: &str) -> Result<[u32; N]> {
        let (tensor, _) = self.0.get(key).ok_or_else(|| format!("it has no tensor '{key}'"))?;
        let dims: [usize; N] =
            tensor.dims[..].try_into().map_err(|_| format!("'{key}' does not have {N} dimensions"))?;
        Ok(dims.map(|length| length.min(1 << 24) as u32))
    }

    /// Returns the numbers of a tensor that must have so many.
    pub fn counted(&self, key: &str, count: u32) -> Result<&[f32]> {
        match self.values(key)? {
            values if values.len() == count as usize => Ok(values),
            values => Err(Malformed(format!("'{key}' has {} numbers, not {count}", values.len()))),
        }
    }

    /// A convolution's outputs, inputs, height and width.
    pub fn filter_dims(&self, name: &str) -> Result<[usize; 4]> {
        self.tensor(&format!("{name}.weight"))?.dims[..]
            .try_into()
            .map_err(|_| format!("'{name}' is not a 2D filter").into())
    }

    /// Counts the keys that contain `part` as used.
    pub fn pass_over(&self, part: &str) {
        self.0.iter().filter(|entry| entry.0.contains(part)).for_each(|(_, entry)| entry.1.set(true));
    }

    /// A layer that was left out would make a relative of the family give a wrong picture.
    pub fn check_all_used(&self) -> Result<()> {
        match self.0.iter().find(|(key, entry)| key.ends_with(".weight") && !entry.1.get()) {
            Some((key, _)) => Err(Malformed(format!("the family has no place for '{key}'"))),
            None => Ok(()),
        }
    }
}
