//! The ONNX operators that take a part of a feature map, put one back, or add a border.

use super::operators::{self, dims, optional, sized};
use super::proto::Node;
use super::{Features, Value, idioms};
use crate::image::tile::Border;
use crate::model::builder::Builder;
use crate::model::error::ModelError::{TooLarge, Unsupported};
use crate::model::error::Result;
use crate::model::op::Op;

/// Returns one value for each output. An operator that is not about parts is handed on.
pub fn lower(builder: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let result = match (node.operator.as_str(), operands) {
        ("Split", [Value::Features(source), rest @ ..]) => return split(builder, node, *source, rest),
        ("Slice", [Value::Features(source), rest @ ..]) => slice(builder, node, *source, rest),
        ("Pad", [Value::Features(source), rest @ ..]) => pad(builder, node, *source, rest),
        (
            "ScatterND",
            [
                whole @ (Value::Features(features) | Value::Reshaped(features, _)),
                indices,
                Value::Features(part) | Value::Reshaped(part, _),
            ],
        ) => {
            let joined = put_back(builder, *features, indices, *part)?;
            let Value::Reshaped(_, dims) = whole else { return Ok(vec![Value::Features(joined)]) };
            return Ok(vec![Value::Reshaped(joined, dims.clone())]);
        }
        // With no dimensions, it is of use to nothing but the above.
        ("Reshape", [Value::Features(part), Value::Unknown(_)]) => {
            return Ok(vec![Value::Reshaped(*part, Vec::new())]);
        }
        _ => {
            let value = idioms::lower(builder, node, operands)?;
            return Ok(vec![value.map_or_else(|| operators::lower(builder, node, operands), Ok)?]);
        }
    };
    Ok(vec![Value::Features(result?)])
}

/// Older opsets have an attribute where newer ones have an input.
fn argument(node: &Node, rest: &[Value], position: usize, name: &str) -> Result<Vec<i64>> {
    Ok(optional(rest, position)?.map_or(node.ints(name).into(), |numbers| numbers.integers().collect()))
}

fn split(builder: &mut Builder, node: &Node, source: Features, rest: &[Value]) -> Result<Vec<Value>> {
    let (channels, mut counts) = (builder.shape(source.value).channels, argument(node, rest, 0, "split")?);
    if counts.is_empty() {
        counts = vec![channels.div_ceil(node.outputs.len().max(1) as u32).into(); node.outputs.len()];
    }
    if !matches!(node.int("axis"), Some(1 | -3)) {
        return Err(Unsupported("only channels can be split".into()));
    }
    let mut start = 0i64;
    let part = |count: i64| {
        let first = start;
        start = start.saturating_add(count).min(channels.into());
        Ok(Value::Features(Features { value: builder.slice(source.value, first, start)?, ..source }))
    };
    counts.into_iter().map(part).collect()
}

fn slice(builder: &mut Builder, node: &Node, source: Features, rest: &[Value]) -> Result<Features> {
    let (starts, ends) = (argument(node, rest, 0, "starts")?, argument(node, rest, 1, "ends")?);
    let (axes, whole) = (argument(node, rest, 2, "axes")?, dims(builder, source));
    let mut kept = whole.map(|length| [0, length]);
    for (index, (&start, &end)) in starts.iter().zip(&ends).enumerate() {
        let axis = axes.get(index).map_or(index as i64, |axis| *axis).rem_euclid(4) as usize;
        kept[axis] = [start, end].map(|at| if at < 0 { at + whole[axis] } else { at }.clamp(0, whole[axis]));
    }
    if kept[0] != [0, 1] || argument(node, rest, 3, "steps")?.iter().any(|&step| step != 1) {
        return Err(Unsupported("a slice with steps, or of the batch, is not supported".into()));
    }
    let channels = builder.slice(source.value, kept[1][0], kept[1][1])?;
    let [down, across] = [2, 3].map(|axis| [kept[axis][0], whole[axis] - kept[axis][1]]);
    // PyTorch slices one axis at a time. The graph crops both with the first, and the second must agree.
    let lag = source.lag;
    let value = match (down, across, builder.node(channels)) {
        ([0, 0], [0, 0], _) => channels,
        _ if down == across && lag == 0 => builder.crop(channels, down)?,
        (sides, [0, 0], _) | ([0, 0], sides, _) if lag == 0 => builder.crop(channels, sides)?,
        (sides, [0, 0], last) | ([0, 0], sides, last)
            if sides[0] + sides[1] == lag.abs()
                && (lag > 0) == (across == [0, 0])
                && (!builder.pads_with_zeros()
                    || last.is_some_and(
                        |node| matches!(node.op, Op::Crop(shift, _) if shift == sides[0] as i32),
                    )) =>
        {
            channels
        }
        _ => return Err("it must crop the height and the width alike".into()),
    };
    let lag = lag - (down[0] + down[1]) + (across[0] + across[1]);
    Ok(Features { lag, ..sized(value, [2, 3].map(|axis| kept[axis][1] - kept[axis][0]))? })
}

fn pad(builder: &mut Builder, node: &Node, source: Features, rest: &[Value]) -> Result<Features> {
    let (pads, mut axes) = (argument(node, rest, 0, "pads")?, argument(node, rest, 2, "axes")?);
    if axes.is_empty() {
        axes = vec![0, 1, 2, 3];
    }
    if pads.len() != 2 * axes.len() || pads.iter().any(|side| !(-64..=64).contains(side)) {
        return Err(TooLarge("its padding does not match its axes, or is more than 64".into()));
    }
    let mut sides = [[0; 2]; 4];
    axes.iter().enumerate().for_each(|(index, axis)| {
        sides[axis.rem_euclid(4) as usize] = [pads[index], pads[axes.len() + index]]
    });
    let border = match node.text("mode").unwrap_or("constant") {
        "constant" => None,
        "reflect" => Some(Border::Reflect(1)),
        _ => Some(Border::CLAMP),
    };
    let fill = optional(rest, 1)?.map(|fill| fill.values[0]).or(node.float("value")).unwrap_or(0.0);
    let value = match sides {
        // The halo stands in for even padding of any kind.
        [[0, 0], [0, 0], down, across]
            if !builder.pads_with_zeros() && down[0] == down[1] && across[0] == across[1] =>
        {
            source.value
        }
        [[0, 0], [0, 0], down, across] if down == across && fill == 0.0 => {
            builder.pad(source.value, down, border)?
        }
        _ => return Err("it must pad the height and the width alike, and with no constant but zero".into()),
    };
    sized(value, [0, 1].map(|axis| source.size[axis] + sides[axis + 2][0] + sides[axis + 2][1]))
}

/// `x[:, :n] = conv(x[:, :n])`, as PLKSR has it. The older exporter's indices are a tensor of the
/// picture's size that is never worked out, so the part goes where its convolution's source came from.
fn put_back(builder: &mut Builder, whole: Features, indices: &Value, part: Features) -> Result<Features> {
    let first_channels = 0..builder.shape(part.value).channels.into();
    if matches!(indices, Value::Constant(indices) if indices.dims.last() == Some(&1) && !indices.integers().eq(first_channels))
    {
        return Err(Unsupported("only the first channels can be replaced".into()));
    }
    let source =
        builder.node(part.value).filter(|node| matches!(node.op, Op::Conv(_))).map(|node| node.operands[0]);
    let is_own = |&source: &usize| {
        builder.shape(source) == builder.shape(part.value)
            && builder
                .node(source)
                .is_some_and(|node| matches!(node.op, Op::Slice(0, _)) && node.operands == [whole.value])
    };
    source.filter(is_own).ok_or("only the first channels can be replaced, and by their own convolution")?;
    Ok(Features { value: builder.replace_first(whole.value, part.value)?, ..whole })
}
