//! Every variant, and the CPU, against the oracle. The validation layer is on throughout.

use super::{Job, Worker};
use crate::gpu::kernel::{Ablation, Element, FusedShuffle, Setup};
use crate::gpu::plan::schedule::Step;
use crate::image::samples::sample_picture;
use crate::image::ycbcr::Ycbcr;
use crate::image::{Channels, Depth, Frame, PixelFormat, Size};
use crate::model::builder::Builder;
use crate::model::graph::{Activation, Binary, Filter, Resize, Shuffle, ShuffleOrder};
use crate::testing::{Backends, job, noise, oracle, random_graph};
use crate::{Edge, Model, Variant};

fn fast(scale: u32) -> Model {
    Model::bundled("fast", scale).unwrap()
}

/// In 8-bit levels.
fn tolerance(variant: Option<Variant>) -> u16 {
    if variant.is_some_and(|variant| variant.kernel().elements[0] == Element::F16) { 2 } else { 1 }
}

fn assert_all_match_oracle(backends: &mut Backends, model: &Model, frame: &Frame, edge: Edge) {
    let expected = oracle::upscale(&model.graph, frame, edge);
    let on_cpu = backends.run(Job { edge, ..job(model, None) }, frame);
    for variant in backends.paths(model) {
        let result = backends.run(Job { edge, ..job(model, variant) }, frame);
        let error = result.max_difference(&expected).max(result.max_difference(&on_cpu));
        assert!(error <= tolerance(variant), "{variant:?} is {error} levels out on {frame:?} with {model:?}");
    }
}

#[test]
fn every_variant_matches_the_oracle_on_odd_sizes() {
    let mut backends = Backends::open();
    for (width, height) in [(1, 1), (2, 3), (1, 37), (61, 1), (29, 17), (123, 11)] {
        let size = Size::new(width, height);
        assert_all_match_oracle(&mut backends, &fast(3), &noise(size, PixelFormat::RGB8, 7), Edge::Clamp);
    }
    assert_all_match_oracle(&mut backends, &fast(3), &sample_picture(Size::new(97, 61)), Edge::Clamp);
}

#[test]
fn the_other_scales_match_the_oracle_and_run_fused() {
    let mut backends = Backends::open();
    for scale in [2, 4] {
        assert!(super::check_support(&fast(scale), Variant::Fused, &crate::gpu::caps::Caps::large()).is_ok());
        assert_all_match_oracle(&mut backends, &fast(scale), &sample_picture(Size::new(67, 5)), Edge::Clamp);
    }
}

#[test]
fn every_variant_matches_the_oracle_in_every_layout_of_channels() {
    let mut backends = Backends::open();
    for channels in [Channels::Grey, Channels::GreyAlpha, Channels::Rgba] {
        let frame = noise(Size::new(19, 9), PixelFormat::new(channels, Depth::Eight), 3);
        assert_all_match_oracle(&mut backends, &fast(3), &frame, Edge::Wrap);
    }
}

#[test]
fn fp32_keeps_sixteen_bits() {
    let (mut backends, model) = (Backends::open(), fast(3));
    for channels in [Channels::Grey, Channels::Rgb, Channels::Rgba] {
        let frame = noise(Size::new(13, 7), PixelFormat::new(channels, Depth::Sixteen), 5);
        let expected = oracle::upscale(&model.graph, &frame, Edge::Clamp);
        for variant in [None, Some(Variant::Naive), Some(Variant::Packed)] {
            assert!(backends.run(job(&model, variant), &frame).max_difference(&expected) <= 1, "{variant:?}");
        }
        let blocked = backends.gpu().choose(&model, Some(Variant::Blocked), Depth::Sixteen).unwrap();
        let result = job(&model, None).to_frame(&mut Worker::Gpu(backends.gpu(), blocked), &frame).unwrap();
        assert!(result.max_difference(&expected) <= 1);
    }
}

#[test]
fn tiles_never_change_a_byte() {
    let (mut backends, model) = (Backends::open(), fast(3));
    let frame = noise(Size::new(97, 61), PixelFormat::RGB8, 11);
    for variant in backends.paths(&model) {
        let whole = backends.run(job(&model, variant), &frame);
        for side in [16, 33] {
            let tiled = backends.run(Job { tile: Some(side), ..job(&model, variant) }, &frame);
            assert_eq!(tiled.max_difference(&whole), 0, "{variant:?} in tiles of {side}");
        }
    }
}

#[test]
fn a_result_that_comes_down_in_parts_is_whole() {
    let (mut backends, model) = (Backends::open(), crate::model::filters::bicubic(4));
    let frame = noise(Size::new(501, 703), PixelFormat::RGB8, 1);
    let expected = backends.run(job(&model, None), &frame);
    for tile in [None, Some(480)] {
        assert!(
            backends
                .run(Job { tile, ..job(&model, Some(Variant::Packed)) }, &frame)
                .max_difference(&expected)
                <= 1
        );
    }
}

#[test]
fn a_flat_colour_stays_flat_to_the_border() {
    let (mut backends, model) = (Backends::open(), fast(3));
    let mut random = fastrand::Rng::with_seed(2);
    let mut colours =
        vec![[0; 3], [255; 3], [1; 3], [254; 3], [128; 3], [255, 0, 0], [0, 255, 0], [0, 0, 255]];
    colours.extend((0..24).map(|_| [random.u8(..), random.u8(..), random.u8(..)]));
    for variant in backends.paths(&model) {
        // `coopmat` adds a filter's last row after its centre, and so rounds the pixel more often.
        let allowed = u16::from(variant == Some(Variant::Coopmat));
        for colour in &colours {
            let flat = |side: u32| {
                Frame::new(side, side, PixelFormat::RGB8, colour.repeat(side.pow(2) as usize)).unwrap()
            };
            let error = backends.run(job(&model, variant), &flat(2)).max_difference(&flat(2 * model.scale()));
            assert!(error <= allowed, "{variant:?} is {error} out on {colour:?}");
        }
    }
}

#[test]
fn every_bundled_model_keeps_a_flat_colour_flat() {
    let mut backends = Backends::open();
    let is_hardware = backends.gpu().caps().kind != crate::gpu::caps::DeviceKind::Software;
    for model in Model::bundled_where(|_| true) {
        // lavapipe needs seconds for a deep model's halo alone.
        let paths = if is_hardware { backends.paths(&model) } else { vec![None] };
        for (variant, colour) in paths
            .into_iter()
            .flat_map(|variant| [[0; 3], [255; 3], [200, 97, 31]].map(|colour| (variant, colour)))
        {
            let flat = |side: u32| {
                Frame::new(side, side, PixelFormat::RGB8, colour.repeat(side.pow(2) as usize)).unwrap()
            };
            let error = backends.run(job(&model, variant), &flat(2)).max_difference(&flat(2 * model.scale()));
            let allowed = u16::from(variant == Some(Variant::Coopmat) && model.name() == "fast");
            assert!(error <= allowed, "{variant:?} is {error} out on {colour:?} with {model:?}");
        }
    }
}

/// Three layers that every kernel can fuse, the last with a residual, between one that takes luma
/// and one that gives it.
fn chain() -> Model {
    let (mut builder, random) = (Builder::new(1).unwrap(), &mut fastrand::Rng::with_seed(4));
    let first = random_graph::conv(&mut builder, random, Builder::INPUT, 32, 5);
    let third = (0..3).fold(first, |tip, layer| {
        let sums = random_graph::conv(&mut builder, random, tip, 32, 3);
        builder
            .activate(
                sums,
                Activation::Slopes((0..32).map(|channel| (channel + layer) as f32 / 40.0).collect()),
            )
            .unwrap()
    });
    let joined = builder.binary(Binary::Add, third, first).unwrap();
    let last = random_graph::conv(&mut builder, random, joined, 1, 1);
    random_graph::finish(builder, last, 200)
}

#[test]
fn every_form_and_a_sample_of_all_settings_match_the_oracle_whole_and_in_tiles() {
    let (mut backends, model, frame) =
        (Backends::open(), chain(), noise(Size::new(71, 11), PixelFormat::RGB8, 6));
    let (expected, variants) = (oracle::upscale(&model.graph, &frame, Edge::Clamp), backends.paths(&model));
    let samples: u64 = std::env::var("VKUPSCALE_TEST_SCHEDULES").map_or(2, |count| count.parse().unwrap());
    let has_choices =
        |setup: &Setup| setup.variant.kernel().ablations.len() > 1 && variants.contains(&Some(setup.variant));
    for setup in Setup::all().filter(has_choices) {
        let candidates = backends.gpu().candidates(&model, setup).unwrap();
        let mut schedules: Vec<_> =
            setup.variant.kernel().ablations.iter().map(|form: &Ablation| candidates.planned(form)).collect();
        // Random prices, which in every other sample favour the longest steps.
        schedules.extend((0..samples).filter_map(|seed| {
            let luck = |step: &Step| (crate::host::cache::hash((seed, step)) % 100) as f64;
            candidates.cheapest(|step, _| {
                Some(luck(step) - 200.0 * (seed % 2) as f64 * step.nodes.len().pow(2) as f64)
            })
        }));
        for schedule in schedules {
            backends.gpu().use_schedule(&model, setup, schedule.clone());
            let [whole, tiled] = [None, Some(40)].map(|tile| {
                Job { tile, ..job(&model, None) }
                    .to_frame(&mut Worker::Gpu(backends.gpu(), setup), &frame)
                    .unwrap()
            });
            assert!(whole.max_difference(&expected) <= 1 && tiled == whole, "{setup} with {schedule:?}");
        }
    }
}

#[test]
fn video_levels_are_converted_as_the_oracle_does() {
    let (mut builder, random) = (Builder::new(3).unwrap(), &mut fastrand::Rng::with_seed(3));
    let last = random_graph::conv(&mut builder, random, Builder::INPUT, 3, 3);
    let (mut backends, model) = (Backends::open(), random_graph::finish(builder, last, 300));
    for (depth, shares, is_full_range) in
        [(Depth::Eight, [2990, 1140], true), (Depth::Ten, [2627, 593], false)]
    {
        let format = PixelFormat {
            coding: Some(Ycbcr { shares, is_full_range }),
            ..PixelFormat::new(Channels::Rgb, depth)
        };
        let mut frame = Frame::blank(Size::new(9, 5), format);
        (0..9 * 5 * 3)
            .for_each(|index| depth.set_level(frame.data_mut(), index, random.u16(..=depth.white())));
        assert_all_match_oracle(&mut backends, &model, &frame, Edge::Clamp);
    }
}

#[test]
fn random_graphs_match_the_oracle_whole_and_in_tiles() {
    let mut backends = Backends::open();
    let frame = noise(Size::new(11, 5), PixelFormat::RGB8, 8);
    for seed in 0..std::env::var("VKUPSCALE_TEST_GRAPHS").map_or(4, |count| count.parse().unwrap()) {
        let model = random_graph::model(seed);
        assert_all_match_oracle(&mut backends, &model, &frame, Edge::Clamp);
        for variant in backends.paths(&model) {
            let [whole, tiled] =
                [None, Some(6)].map(|tile| backends.run(Job { tile, ..job(&model, variant) }, &frame));
            assert_eq!(tiled.max_difference(&whole), 0, "{variant:?} on graph {seed}");
        }
    }
}

#[test]
fn wide_layers_and_large_filters_match_the_oracle() {
    let (mut builder, random) = (Builder::new(3).unwrap(), &mut fastrand::Rng::with_seed(1));
    let layers = [(70, 1), (17, 3), (2, 9), (3, 7)].into_iter();
    let last = layers.fold(Builder::INPUT, |tip, (outputs, size)| {
        random_graph::conv(&mut builder, random, tip, outputs, size)
    });
    let (mut backends, model) = (Backends::open(), random_graph::finish(builder, last, 100));
    for channels in [Channels::Grey, Channels::Rgba] {
        assert_all_match_oracle(
            &mut backends,
            &model,
            &noise(Size::new(70, 2), PixelFormat::new(channels, Depth::Eight), 1),
            Edge::Clamp,
        );
    }
}

#[test]
fn a_shuffle_that_the_last_layer_stores_matches_the_oracle_whole_and_in_tiles() {
    let (mut backends, frame) = (Backends::open(), noise(Size::new(81, 3), PixelFormat::RGB8, 9));
    for (seed, order, adds_input) in
        [(400, ShuffleOrder::ChannelFirst, true), (401, ShuffleOrder::PixelFirst, false)]
    {
        let (mut builder, random) = (Builder::new(3).unwrap(), &mut fastrand::Rng::with_seed(seed));
        let sums = random_graph::conv(&mut builder, random, Builder::INPUT, 48, 3);
        let slopes = Activation::Slopes((0..48).map(|channel| channel as f32 / -60.0).collect());
        let activated = builder.activate(sums, slopes).unwrap();
        let mut picture = builder.shuffle(activated, Shuffle { factor: 4, order }).unwrap();
        if adds_input {
            let base = builder.resize(Builder::INPUT, 4.0, Resize::new(Filter::Nearest(0.0), false)).unwrap();
            picture = builder.binary(Binary::Add, picture, base).unwrap();
        }
        let model = Model::from_graph("squares", builder.finish(picture).unwrap(), seed);
        let fused_shuffle = FusedShuffle::ending(&model.graph, Variant::Coopmat.kernel().packing);
        assert_eq!(fused_shuffle.map(|fused_shuffle| fused_shuffle.adds_input), Some(adds_input));
        assert_all_match_oracle(&mut backends, &model, &frame, Edge::Clamp);
        for variant in backends.paths(&model) {
            let [whole, tiled] =
                [None, Some(16)].map(|tile| backends.run(Job { tile, ..job(&model, variant) }, &frame));
            assert_eq!(tiled.max_difference(&whole), 0, "{variant:?}");
        }
    }
}

#[test]
fn auto_leaves_half_precision_to_models_that_fit_it() {
    let choice = |gain: f32| {
        let mut builder = Builder::new(1).unwrap();
        let large = builder.with_constants(Binary::Multiply, Builder::INPUT, &[gain], false).unwrap();
        let positive = builder.activate(large, Activation::Relu).unwrap();
        let output = builder.with_constants(Binary::Multiply, positive, &[1.0 / gain], false).unwrap();
        let model = Model::from_graph("scaled", builder.finish(output).unwrap(), gain as u64);
        let Ok(super::Backend::Gpu(mut gpu)) = super::Backend::open(&crate::testing::device_choice()) else {
            panic!("no test device")
        };
        [None, Some(Variant::Fp16)]
            .map(|wanted| gpu.choose(&model, wanted, Depth::Eight).ok().map(|setup| setup.element))
    };
    assert_eq!(choice(255.0), [Some(Element::F16); 2]);
    // Only white overflows here, and the check against the CPU has none.
    assert_eq!(choice(66_000.0), [Some(Element::F32), Some(Element::F16)]);
    assert_eq!(choice(1e6), [Some(Element::F32), None]);
}
