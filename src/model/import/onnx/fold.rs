//! The arithmetic on shapes that exporters leave in a model, done while loading.

use super::constant::Constant;
use super::proto::Node;
use crate::model::error::ModelError::Unsupported;
use crate::model::error::Result;

/// Shapes are short lists. The bound keeps a file from growing a long one out of nothing.
const LONGEST: usize = 1024;

fn list(values: Vec<f32>, is_integer: bool) -> Constant {
    Constant { dims: vec![values.len()], values, is_integer }
}

pub fn integers(values: impl IntoIterator<Item = i64>) -> Constant {
    list(values.into_iter().map(|value| value as f32).collect(), true)
}

/// A Constant node's value.
pub fn literal(node: &Node) -> Result<Constant> {
    let attribute = node.attributes.first().ok_or("it has no value")?;
    match (attribute.name.as_str(), &attribute.tensor) {
        ("value", Some(tensor)) => Constant::decode(tensor),
        ("value_float", _) => Ok(list(vec![attribute.float], false)),
        ("value_floats", _) => Ok(list(attribute.floats.clone(), false)),
        ("value_int", _) => Ok(integers([attribute.int])),
        ("value_ints", _) => Ok(integers(attribute.ints.iter().copied())),
        (other, _) => Err(Unsupported(format!("a constant given as {other} is not supported"))),
    }
}

/// `None` if this is not an operation that shapes need.
pub fn fold(node: &Node, operands: &[&Constant]) -> Option<Constant> {
    if operands.iter().map(|operand| operand.values.len()).sum::<usize>() > LONGEST {
        return None;
    }
    let first = *operands.first()?;
    let (length, is_integer) = (first.values.len() as i64, first.is_integer);
    let argument = |position: usize, name: &str| match operands.get(position) {
        Some(operand) => operand.integers().collect(),
        None => node.ints(name).to_vec(),
    };
    let from_end = |index: i64| if index < 0 { index.saturating_add(length) } else { index };
    let each = |change: fn(f32) -> f32| {
        Some(Constant { values: first.values.iter().copied().map(change).collect(), ..first.clone() })
    };
    let pairwise = |combine: fn(f32, f32) -> f32| {
        let second = operands.get(1).filter(|second| !second.values.is_empty() && length > 0)?;
        let longer = if second.values.len() > first.values.len() { second } else { first };
        let pairs = first.values.iter().cycle().zip(second.values.iter().cycle()).take(longer.values.len());
        let values =
            pairs.map(|(&a, &b)| if is_integer { combine(a, b).trunc() } else { combine(a, b) }).collect();
        let can_pair = first.dims == second.dims || length == 1 || second.values.len() == 1;
        can_pair.then(|| Constant { dims: longer.dims.clone(), values, is_integer })
    };
    match node.operator.as_str() {
        "Add" => pairwise(|a, b| a + b),
        "Sub" => pairwise(|a, b| a - b),
        "Mul" => pairwise(|a, b| a * b),
        "Div" => pairwise(|a, b| a / b),
        "Mod" if node.int("fmod") == Some(1) => pairwise(|a, b| a % b),
        "Mod" => pairwise(|a, b| a - b * (a / b).floor()),
        "Neg" => each(|value| -value),
        "Floor" => each(f32::floor),
        "Ceil" => each(f32::ceil),
        "ConstantOfShape" => {
            let fill =
                node.attribute("value").and_then(|value| Constant::decode(value.tensor.as_ref()?).ok())?;
            let [count @ 0.0..=1024.0] = first.values[..] else { return None };
            Some(list(vec![*fill.values.first()?; count as usize], fill.is_integer))
        }
        // PyTorch's exporter turns its order of paddings into ONNX's with this, and the reversal below.
        "Transpose" if first.dims.len() == 2 && node.ints("perm") != [0, 1] => {
            let [rows, columns] = [first.dims[0], first.dims[1]];
            let values = (0..first.values.len())
                .map(|index| first.values[index % rows * columns + index / rows])
                .collect();
            Some(Constant { dims: vec![columns, rows], values, is_integer })
        }
        "Slice"
            if length > 0
                && !first.dims.is_empty()
                && [argument(1, "starts"), argument(3, "axes"), argument(4, "steps")]
                    == [[-1], [0], [-1]]
                && *argument(2, "ends").first()? < -length =>
        {
            let values =
                first.values.rchunks(first.values.len() / first.dims[0]).flatten().copied().collect();
            Some(Constant { values, ..first.clone() })
        }
        "Cast" => Some(Constant { is_integer: true, ..each(f32::trunc)? }),
        "Concat" => {
            Some(list(operands.iter().flat_map(|operand| operand.values.clone()).collect(), is_integer))
        }
        "Squeeze" => Some(list(first.values.clone(), is_integer)),
        "Unsqueeze" => {
            let (mut dims, mut axes) = (first.dims.clone(), argument(1, "axes"));
            let rank = Some(dims.len() + axes.len()).filter(|&rank| rank <= 8)? as i64;
            axes.iter_mut().for_each(|axis| *axis = axis.rem_euclid(rank));
            axes.sort_unstable();
            axes.into_iter().for_each(|axis| dims.insert(dims.len().min(axis as usize), 1));
            Some(Constant { dims, ..first.clone() })
        }
        "Reshape" => {
            let known =
                argument(1, "shape").into_iter().filter(|&size| size > 0).fold(1i64, i64::saturating_mul);
            let size = |size| usize::try_from(if size == -1 { length / known } else { size }).ok();
            let dims: Vec<usize> = argument(1, "shape").into_iter().map(size).collect::<Option<_>>()?;
            (dims.iter().try_fold(1usize, |count, &size| count.checked_mul(size))? == first.values.len())
                .then(|| Constant { dims, ..first.clone() })
        }
        "Gather" if first.dims.len() == 1 => {
            let picked = operands
                .get(1)?
                .integers()
                .map(|index| first.values.get(usize::try_from(from_end(index)).ok()?).copied());
            Some(list(picked.collect::<Option<_>>()?, is_integer))
        }
        "Slice" if first.dims.len() == 1 && argument(4, "steps").iter().all(|&step| step == 1) => {
            let bound =
                |position, name| Some(from_end(*argument(position, name).first()?).clamp(0, length) as usize);
            Some(list(first.values.get(bound(1, "starts")?..bound(2, "ends")?)?.into(), is_integer))
        }
        _ => None,
    }
}
