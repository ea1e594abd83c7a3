//! Depthwise convolutions, for every variant. See `shaders/depthwise.comp`.

use std::ops::Range;

use super::dispatch::indices;
use super::layer::{bindings, geometry};
use super::{
    Dispatch, Element, FusedShuffle, Kernel, Packed, Packing, Settings, Site, epilogue, one_node_if,
};
use crate::gpu::caps::Caps;
use crate::gpu::program::{constants, shader};
use crate::model::graph::Graph;
use crate::model::op::Op;

/// An invocation makes this many rows.
const ROWS: u32 = 4;

pub(super) struct Depthwise;

impl Kernel for Depthwise {
    fn takes(&self, graph: &Graph, first: usize) -> Range<usize> {
        // Only a dense kernel can store the last layer as the shuffled picture.
        let shuffles =
            first + 2 == graph.output() && FusedShuffle::ending(graph, Packing::Nc16hw16).is_some();
        one_node_if(matches!(&graph.nodes[first].op, Op::Conv(conv) if conv.is_depthwise) && !shuffles, first)
    }

    fn pack(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Packed> {
        let (layer, conv) = (&site.layers[0], site.layers[0].conv);
        let taps = indices([conv.size, conv.size, layer.result.stored_channels().next_multiple_of(4)]);
        let weights = taps.map(|[kx, ky, channel]| conv.weight(channel, channel, ky, kx));
        vec![Packed::numbers(Element::F32, weights), epilogue::channels(layer)]
    }

    fn dispatch(&self, site: &Site, _: Settings, _: &Caps) -> Vec<Dispatch> {
        let (layer, result) = (&site.layers[0], site.result);
        let program = shader!("depthwise", result.element).with(epilogue::merge(layer)).with(constants![
            FILTER_SIZE: layer.conv.size,
            CHANNELS: result.stored_channels(),
            BLOCK_SIZE: result.block_size,
            ACTIVATION: epilogue::code(&layer.conv.activation),
            ROWS: ROWS,
        ]);
        let (size, block) = (result.size(), result.block_size.max(4));
        let across = (size.width * block / 4).div_ceil(128) * result.shape.channels.div_ceil(block);
        let groups = [across, size.height.div_ceil(ROWS)];
        vec![Dispatch { program, bindings: bindings(&site.layers), push: geometry(&site.layers), groups }]
    }
}

#[cfg(test)]
mod tests {
    use crate::model::builder::{Builder, Padding};
    use crate::model::op::{Activation, Binary, Conv};
    use crate::testing::{Backends, noise, oracle, random_graph, run};
    use crate::{Edge, PixelFormat, Size};

    #[test]
    fn every_variant_and_the_cpu_take_it_and_match_the_oracle_whole_and_in_tiles() {
        let (backends, frame) = (Backends::open(), noise(Size::new(37, 10), PixelFormat::RGB8, 1));
        for (channels, size, padding) in [(21, 7, Padding::Zeros(0)), (8, 3, Padding::Once)] {
            let mut builder = Builder::with_inputs(1, 3, padding).unwrap();
            let random = &mut fastrand::Rng::with_seed(1);
            let wide = random_graph::conv(&mut builder, random, Builder::INPUT, channels, 1);
            let mut numbers = |count| Vec::from_iter((0..count).map(|_| (random.f32() - 0.5) / size as f32));
            let filter = Conv::new(channels, size, numbers(channels * size * size), numbers(channels));
            let sums = builder.conv(wide, Conv { is_depthwise: true, ..filter }).unwrap();
            let activated = builder.activate(sums, Activation::Slopes(numbers(channels))).unwrap();
            let joined = builder.binary(Binary::Add, activated, wide).unwrap();
            let last = random_graph::conv(&mut builder, random, joined, 3, 1);
            let model = random_graph::finish(builder, last, 600 + u64::from(size));

            for variant in backends.variants(&model) {
                let planned =
                    backends.candidates(&model, variant.into()).planned(&variant.kernel().ablations[0]);
                let is_depthwise = |node: usize| model.graph.nodes[node].to_string().starts_with("depthwise");
                let steps =
                    Vec::from_iter(planned.iter().filter(|step| step.nodes.clone().any(is_depthwise)));
                assert!(matches!(steps[..], [step] if !step.is_own()) || size == 3, "{variant}: {steps:?}");
            }
            let expected = oracle::upscale(&model.graph, &frame, Edge::Clamp);
            for (compiled, side) in
                backends.all(&model).flat_map(|compiled| [(compiled.clone(), None), (compiled, Some(9))])
            {
                let error = run(&compiled, &frame, Edge::Clamp, side).max_difference(&expected);
                assert!(
                    error <= 1,
                    "{:?} is {error} out at size {size}",
                    compiled.gpu().map(|found| found.1)
                );
            }
        }
    }
}
