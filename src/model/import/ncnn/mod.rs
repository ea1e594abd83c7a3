//! Reads ncnn models into the graph. The numbers here are ncnn's ids for each layer's parameters.

mod convolution;
mod file;
mod layers;

use std::collections::HashMap;
use std::rc::Rc;

use super::idiom::Idiom;
use crate::image::tile::Border;
use crate::model::builder::Builder;
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::op::{Binary, Filter, Op, Resize};
use file::Weights;

#[derive(Clone)]
enum Blob {
    Features(ValueId),
    /// There is one value for each channel, or one for all.
    Constants(Rc<[f32]>),
    Partial(Rc<Idiom>),
    /// Permuted to `[y][x][channel]`, as a layer norm needs it.
    ChannelsLast(ValueId),
}

pub fn load(param: &[u8], bin: &[u8]) -> Result<Graph> {
    let text = str::from_utf8(param).map_err(|_| "not an ncnn .param file")?;
    super::build_any_way(&[3, 1, 4], |builder| {
        let (mut blobs, mut weights, mut last) = (HashMap::new(), Weights(bin), None);
        let mut has_scale_layer = false;
        for layer in file::layers(text)? {
            let layer = layer?;
            let find = |name| {
                blobs.get(name).cloned().ok_or_else(|| format!("its input '{name}' is never made").into())
            };
            let inputs = layer.inputs.iter().map(find).collect::<Result<Vec<Blob>>>();
            let outputs = inputs
                .and_then(|inputs| layers::lower(builder, &layer, &inputs, &mut weights, last.is_some()))
                .map_err(|cause| cause.within(format!("layer '{}' ({})", layer.name, layer.kind)))?;
            if let Some(&Blob::Features(value)) = outputs.last() {
                last = Some(value);
            }
            blobs.extend(layer.outputs.iter().copied().zip(outputs.iter().cloned().cycle()));
            has_scale_layer |= layer.kind == "Scale";
        }
        let takes_means = builder.nodes().iter().any(|node| matches!(node.op, Op::Statistics(_)));
        match last {
            Some(_) if !weights.0.is_empty() => {
                Err("the .bin file holds more weights than the layers use".into())
            }
            // Means and a margin mark it. waifu2x's cunet has those too, but came from Caffe, and its
            // program repeats the border.
            Some(last) if takes_means && !has_scale_layer && builder.input(0) != Builder::INPUT => {
                as_real_cugan(builder, last)
            }
            last => last.ok_or("it has no input".into()),
        }
    })
}

/// What Real-CUGAN's own program does around the network that its files hold.
fn as_real_cugan(builder: &mut Builder, last: ValueId) -> Result<ValueId> {
    builder.set_border(Border::Reflect(1));
    if builder.shape(last).scale.up != 4 {
        return Ok(last);
    }
    let base = builder.resize(Builder::INPUT, 4.0, Resize::new(Filter::Nearest(0.0), false))?;
    builder.binary(Binary::Add, last, base)
}
