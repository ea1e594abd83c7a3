//! Operations that ride on a convolution's loads and stores, against the oracle, which runs them one by one.

use super::tests::tolerance;
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::op::{Activation, Binary, Filter, Op, Resize, Shuffle, ShuffleOrder};
use crate::testing::random_graph::{conv, finish, numbers};
use crate::testing::{Backends, noise, oracle, run};
use crate::{Edge, Model, PixelFormat, Size, Variant};

/// A U-Net with a partial filter, which ends by doubling its pixels as ESRGAN does.
fn model() -> Result<Model> {
    let (mut builder, random) =
        (Builder::with_inputs(1, 3, Padding::Zeros(0))?, &mut fastrand::Rng::with_seed(5));
    let squares = Shuffle { factor: 2, order: ShuffleOrder::ChannelFirst };
    let sums = conv(&mut builder, random, Builder::INPUT, 32, 3);
    let whole = builder.activate(sums, Activation::Slopes(numbers(random, 32, 0.5)))?;
    let part = builder.slice(whole, 0, 16)?;
    let filtered = conv(&mut builder, random, part, 16, 5);
    let skipped = builder.replace_first(whole, filtered)?;
    let small = builder.unshuffle(skipped, squares)?;
    let mixed = conv(&mut builder, random, small, 16, 1);
    let mixed = builder.activate(mixed, Activation::Mish)?;
    let wide = conv(&mut builder, random, mixed, 128, 3);
    let large = builder.shuffle(wide, squares)?;
    let joined = builder.binary(Binary::Add, large, skipped)?;
    let doubled = builder.resize(joined, 2.0, Resize::new(Filter::Nearest(0.0), false))?;
    let smooth = conv(&mut builder, random, doubled, 16, 3);
    let smooth = builder.activate(smooth, Activation::Slopes(numbers(random, 16, 0.5)))?;
    let last = conv(&mut builder, random, smooth, 3, 3);
    Ok(finish(builder, last, 600))
}

#[test]
fn shuffles_and_partial_filters_take_no_dispatch_and_match_the_oracle() {
    let (backends, model) = (Backends::open(), model().unwrap());
    assert!(model.graph.nodes.iter().all(|node| !matches!(node.op, Op::Resize(_))));
    let (caps, setup) = (crate::gpu::caps::Caps::large(), Variant::Coopmat.into());
    let candidates =
        crate::gpu::plan::schedule::Candidates::new(&model.graph, setup, Size::new(640, 360), &caps);
    let schedule = candidates.unwrap().planned(&Variant::Coopmat.kernel().ablations[0]);
    let plan = crate::gpu::plan::Plan::sample(&model.graph, setup, &schedule, &caps);
    let names = plan.dispatches[plan.network].iter().map(|dispatch| dispatch.program.shader.name);
    // One copy bounds the input.
    assert_eq!(
        names.filter(|name| name.starts_with("resample") || name.starts_with("elementwise")).count(),
        1
    );

    let frame = noise(Size::new(37, 19), PixelFormat::RGB8, 3);
    let expected = oracle::upscale(&model.graph, &frame, Edge::Clamp);
    let variants = [None, Some(Variant::Packed), Some(Variant::Blocked), Some(Variant::Coopmat)];
    for compiled in backends.all(&model) {
        let variant = compiled.gpu().map(|found| found.1);
        if variants.contains(&variant) {
            let [whole, streamed] = [None, Some(13)].map(|side| run(&compiled, &frame, Edge::Clamp, side));
            let errors = [whole.max_difference(&expected), streamed.max_difference(&whole)];
            assert!(errors[0] <= tolerance(variant) && errors[1] <= 1, "{variant:?} is {errors:?} out");
        }
    }
}
