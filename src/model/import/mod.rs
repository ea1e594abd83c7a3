//! Other programs' model files, read into graphs.

mod convolution;
mod idiom;
pub(super) mod ncnn;
pub(super) mod onnx;
pub(super) mod pytorch;
#[cfg(test)]
mod tests;

use super::builder::{Builder, Padding};
use super::graph::{Graph, ValueId};
use super::op::Op;
use crate::model::error::{ModelError, Result};

/// Why an attempt to build failed, and how far it got.
type Failure = (usize, ModelError);

/// Builds a graph from a format that lists operations, and leaves open how the picture is padded and perhaps
/// its `channels`. Each way is tried; if none works, the error is from the attempt that got furthest.
fn build_any_way(channels: &[u32], mut build: impl FnMut(&mut Builder) -> Result<ValueId>) -> Result<Graph> {
    let mut attempt = |channels, padding| -> Result<(Builder, ValueId), Failure> {
        let mut builder = Builder::with_inputs(1, channels, padding).map_err(|cause| (0, cause))?;
        match build(&mut builder) {
            Ok(output) => Ok((builder, output)),
            Err(cause) => Err((2 * builder.nodes().len() + usize::from(!cause.is_misfit()), cause)),
        }
    };
    let finish =
        |(builder, output): (Builder, ValueId)| builder.finish(output).map_err(|cause| (usize::MAX, cause));
    let mut furthest: Option<Failure> = None;
    for &channels in channels {
        let once = match attempt(channels, Padding::Once).and_then(finish) {
            Ok(graph) if !has_dense_blocks(&graph) => return Ok(graph),
            other => other,
        };
        let exact = attempt(channels, Padding::Zeros(0)).and_then(|(builder, output)| {
            match builder.missing_margin(output) {
                0 => Ok((builder, output)),
                margin => attempt(channels, Padding::Zeros(margin)),
            }
        });
        match exact.and_then(finish).or_else(|failure| once.map_err(|_| failure)) {
            Ok(graph) => return Ok(graph),
            Err(failure) => furthest = furthest.filter(|known| known.0 >= failure.0).or(Some(failure)),
        }
    }
    Err(furthest.expect("there is a number of channels to try").1)
}

/// ESRGAN's mark: layers that each read what the one before read, and what it made.
fn has_dense_blocks(graph: &Graph) -> bool {
    let maker = |value: ValueId| value.checked_sub(1).map(|index| &graph.nodes[index]);
    let concats = graph.nodes.iter().filter(|node| node.op == Op::Concat);
    let grown = concats.filter(|node| {
        maker(node.operands[0]).is_some_and(|joined| joined.op == Op::Concat)
            && maker(node.operands[1]).is_some_and(|layer| layer.operands[0] == node.operands[0])
    });
    grown.count() >= 3
}
