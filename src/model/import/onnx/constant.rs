//! Tensors whose values are known while loading: weights, and sizes.

use half::f16;

use super::proto;
use crate::model::error::ModelError::{Malformed, Unsupported};
use crate::model::error::Result;

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub dims: Vec<usize>,
    /// Integers too: those that matter here are sizes, far below 2^24.
    pub values: Vec<f32>,
    pub is_integer: bool,
}

const FLOAT: i32 = 1;
const INT32: i32 = 6;
const INT64: i32 = 7;
const FLOAT16: i32 = 10;
const DOUBLE: i32 = 11;

pub fn is_float(data_type: i64) -> bool {
    [FLOAT, FLOAT16, DOUBLE].map(i64::from).contains(&data_type)
}

impl Constant {
    pub fn decode(tensor: &proto::Tensor) -> Result<Self> {
        fn either<T: Copy, const N: usize>(
            tensor: &proto::Tensor,
            listed: &[T],
            from_bytes: impl Fn([u8; N]) -> T,
            convert: impl Fn(T) -> f32,
        ) -> Vec<f32> {
            let raw = tensor.raw.as_chunks().0.iter().map(|&bytes| from_bytes(bytes));
            listed.iter().copied().chain(raw).map(convert).collect()
        }

        let name = &tensor.name;
        if tensor.is_external {
            return Err(Unsupported(format!(
                "tensor '{name}' is kept in another file, as only initializers may be"
            )));
        }
        let half_bits = |bytes| i32::from(u16::from_le_bytes(bytes));
        let values = match tensor.data_type {
            FLOAT => either(tensor, &tensor.floats, f32::from_le_bytes, |value| value),
            INT32 => either(tensor, &tensor.int32s, i32::from_le_bytes, |value| value as f32),
            INT64 => either(tensor, &tensor.int64s, i64::from_le_bytes, |value| value as f32),
            FLOAT16 => either(tensor, &tensor.int32s, half_bits, |bits| f16::from_bits(bits as u16).into()),
            DOUBLE => either(tensor, &tensor.doubles, f64::from_le_bytes, |value| value as f32),
            other => {
                return Err(Unsupported(format!("tensor '{name}' has the unsupported data type {other}")));
            }
        };
        let dims: Vec<usize> =
            tensor.dims.iter().map(|&size| size.try_into().unwrap_or(usize::MAX)).collect();
        if dims.iter().try_fold(1usize, |count, &size| count.checked_mul(size)) != Some(values.len()) {
            return Err(Malformed(format!(
                "tensor '{name}' does not hold the number of values that it claims"
            )));
        }
        Ok(Self { dims, values, is_integer: !is_float(tensor.data_type.into()) })
    }

    pub fn integers(&self) -> impl Iterator<Item = i64> {
        self.values.iter().map(|&value| value as i64)
    }

    /// The values, if against a picture they mean one for all or one for each channel.
    pub fn per_channel(&self) -> Result<&[f32]> {
        match self.dims[..] {
            _ if self.values.len() == 1 => Ok(&self.values),
            [_, 1, 1] | [1, _, 1, 1] => Ok(&self.values),
            _ => Err(Malformed(format!(
                "a constant shaped {:?} is neither one value nor one for each channel",
                self.dims
            ))),
        }
    }
}
