//! Every variant, and the CPU, against the oracle. The validation layer is on throughout.

use std::sync::Arc;

use super::{Compiled, Pass};
use crate::gpu::kernel::{Ablation, Element, FusedShuffle, Setup};
use crate::gpu::plan::schedule::Step;
use crate::gpu::{self, Tuning};
use crate::image::resample;
use crate::image::samples::sample_picture;
use crate::model::builder::{Builder, Padding};
use crate::model::filters;
use crate::model::op::{Activation, Binary, Filter, Resize, Shuffle, ShuffleOrder};
use crate::testing::{Backends, for_cpu, noise, on_cpu, oracle, random_graph, random_transformer, run};
use crate::{Channels, Depth, Edge, Frame, Model, PixelFormat, Rect, Size, Variant, Ycbcr};

fn fast(scale: u32) -> Model {
    Model::bundled("fast", scale).unwrap()
}

/// Returns how many 8-bit levels a variant may be from the oracle.
pub(super) fn tolerance(variant: Option<Variant>) -> u16 {
    if variant.is_some_and(|variant| variant.kernel().elements[0] == Element::F16) { 2 } else { 1 }
}

fn variant_of(compiled: &Compiled) -> Option<Variant> {
    compiled.gpu().map(|found| found.1)
}

fn whole(compiled: &Compiled, frame: &Frame) -> Frame {
    run(compiled, frame, Edge::Clamp, None)
}

fn assert_all_match_oracle(backends: &Backends, model: &Model, frame: &Frame, edge: Edge) {
    let expected = oracle::upscale(&model.graph, frame, edge);
    let on_cpu = run(&for_cpu(model), frame, edge, None);
    for compiled in backends.all(model) {
        let (result, variant) = (run(&compiled, frame, edge, None), variant_of(&compiled));
        let error = result.max_difference(&expected).max(result.max_difference(&on_cpu));
        assert!(error <= tolerance(variant), "{variant:?} is {error} levels out on {frame:?} with {model:?}");
    }
}

fn assert_tiles_change_nothing(backends: &Backends, model: &Model, frame: &Frame, sides: &[u32]) {
    for compiled in backends.all(model) {
        let expected = whole(&compiled, frame);
        for &side in sides {
            let error = run(&compiled, frame, Edge::Clamp, Some(side)).max_difference(&expected);
            assert_eq!(error, 0, "{:?} in tiles of {side} with {model:?}", variant_of(&compiled));
        }
    }
}

#[test]
fn every_variant_matches_the_oracle_on_odd_sizes() {
    let backends = Backends::open();
    for (width, height) in [(1, 1), (2, 3), (1, 37), (61, 1), (29, 17), (123, 11)] {
        let size = Size::new(width, height);
        assert_all_match_oracle(&backends, &fast(3), &noise(size, PixelFormat::RGB8, 7), Edge::Clamp);
    }
    assert_all_match_oracle(&backends, &fast(3), &sample_picture(Size::new(97, 61)), Edge::Clamp);
}

#[test]
fn the_other_scales_match_the_oracle_and_run_fused() {
    let backends = Backends::open();
    for scale in [2, 4] {
        assert!(gpu::check_support(&fast(scale), Variant::Fused, &crate::gpu::caps::Caps::large()).is_ok());
        assert_all_match_oracle(&backends, &fast(scale), &sample_picture(Size::new(67, 5)), Edge::Clamp);
    }
}

#[test]
fn every_variant_matches_the_oracle_in_every_layout_of_channels() {
    let backends = Backends::open();
    for channels in [Channels::Grey, Channels::GreyAlpha, Channels::Rgba] {
        let frame = noise(Size::new(19, 9), PixelFormat::new(channels, Depth::Eight), 3);
        assert_all_match_oracle(&backends, &fast(3), &frame, Edge::Wrap);
    }
}

#[test]
fn fp32_keeps_sixteen_bits() {
    let (backends, model) = (Backends::open(), fast(3));
    for channels in [Channels::Grey, Channels::Rgb, Channels::Rgba] {
        let frame = noise(Size::new(13, 7), PixelFormat::new(channels, Depth::Sixteen), 5);
        let expected = oracle::upscale(&model.graph, &frame, Edge::Clamp);
        assert!(on_cpu(&model, &frame).max_difference(&expected) <= 1);
        for variant in [Variant::Naive, Variant::Packed, Variant::Blocked] {
            let network =
                gpu::compile(&backends.gpu, &model, Some(variant), Depth::Sixteen, &Tuning::default())
                    .unwrap();
            assert!(
                whole(&(Arc::new(network) as Compiled), &frame).max_difference(&expected) <= 1,
                "{variant}"
            );
        }
    }
}

#[test]
fn floats_are_not_rounded() {
    let (backends, model) = (Backends::open(), fast(2));
    let frame = noise(Size::new(9, 5), PixelFormat::new(Channels::Rgba, Depth::Float), 5);
    let values = |frame: Frame| bytemuck::pod_collect_to_vec::<u8, f32>(frame.data());
    let expected = values(oracle::upscale(&model.graph, &frame, Edge::Clamp));
    for compiled in [for_cpu(&model), backends.compile(&model, Variant::Packed.into())] {
        assert!(values(whole(&compiled, &frame)).iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5));
    }
}

#[test]
fn a_result_comes_down_whole_when_the_host_has_room_for_only_a_part() {
    let (backends, model) = (Backends::open(), filters::nearest(4));
    // One tile, with 58 MB of result.
    let frame = noise(Size::new(501, 600), PixelFormat::new(Channels::Rgb, Depth::Float), 5);
    let compiled = backends.compile(&model, Variant::Packed.into());
    let pass = Pass { pace: gpu::Pace::Unlimited, ..Pass::new(&*compiled, frame.plane()) };
    assert_eq!(pass.tile(frame.size(), frame.format()).unwrap(), frame.size());
    let expected = resample::resized(&frame, frame.size().scaled(4), resample::Resampler::Nearest).unwrap();
    assert!(pass.to_frame(Rect::whole(frame.size())).unwrap().data() == expected.data());
}

#[test]
fn opaque_tiles_skip_the_alpha_pass_and_still_match() {
    let (backends, model) = (Backends::open(), fast(2));
    let mut frame = noise(Size::new(24, 8), PixelFormat::RGBA8, 5);
    for (index, pixel) in frame.data_mut().chunks_mut(4).enumerate() {
        pixel[3] = if index % 24 == 8 { 90 } else { 255 };
    }
    let whole = crate::model::tile::Tile::whole(&model.graph, frame.size());
    let tiles = [0, 8, 16]
        .map(|x| crate::model::tile::Tile { area: Rect { x, y: 0, size: Size::new(8, 8) }.into(), ..whole });
    assert_eq!(tiles.map(|tile| tile.has_alpha_pass(&model.graph, frame.plane())), [true, true, false]);
    let expected = oracle::upscale(&model.graph, &frame, Edge::Clamp);
    for compiled in [for_cpu(&model), backends.compile(&model, Variant::Packed.into())] {
        assert!(run(&compiled, &frame, Edge::Clamp, Some(8)).max_difference(&expected) <= 1);
    }
}

#[test]
fn tiles_never_change_a_byte() {
    let frame = noise(Size::new(97, 61), PixelFormat::RGB8, 11);
    assert_tiles_change_nothing(&Backends::open(), &fast(3), &frame, &[16, 33]);
}

#[test]
fn a_flat_colour_stays_flat_to_the_border() {
    let (backends, model) = (Backends::open(), fast(3));
    let mut random = fastrand::Rng::with_seed(2);
    let mut colours =
        vec![[0; 3], [255; 3], [1; 3], [254; 3], [128; 3], [255, 0, 0], [0, 255, 0], [0, 0, 255]];
    colours.extend((0..24).map(|_| [random.u8(..), random.u8(..), random.u8(..)]));
    for compiled in backends.all(&model) {
        let variant = variant_of(&compiled);
        // `coopmat` adds a filter's last row after its centre, and so rounds the pixel more often.
        let allowed = u16::from(variant == Some(Variant::Coopmat));
        for colour in &colours {
            let flat = |side: u32| {
                Frame::new(side, side, PixelFormat::RGB8, colour.repeat(side.pow(2) as usize)).unwrap()
            };
            let error = whole(&compiled, &flat(2)).max_difference(&flat(2 * model.scale()));
            assert!(error <= allowed, "{variant:?} is {error} out on {colour:?}");
        }
    }
}

#[test]
fn every_bundled_model_keeps_a_flat_colour_flat() {
    let backends = Backends::open();
    let is_hardware = backends.gpu.caps().kind != crate::gpu::caps::DeviceKind::Software;
    for model in Model::all_bundled() {
        // lavapipe needs seconds for a deep model's halo alone.
        let paths = backends.all(&model).take(if is_hardware { usize::MAX } else { 1 });
        for (compiled, colour) in paths
            .flat_map(|compiled| [[0; 3], [255; 3], [200, 97, 31]].map(|colour| (compiled.clone(), colour)))
        {
            let variant = variant_of(&compiled);
            let flat = |side: u32| {
                Frame::new(side, side, PixelFormat::RGB8, colour.repeat(side.pow(2) as usize)).unwrap()
            };
            let error = whole(&compiled, &flat(2)).max_difference(&flat(2 * model.scale()));
            let allowed = u16::from(
                variant == Some(Variant::Coopmat) && ["fast", "video", "photo"].contains(&model.name()),
            );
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
        let slopes = (0..32).map(|channel| (channel + layer) as f32 / 40.0).collect();
        builder.activate(sums, Activation::Slopes(slopes)).unwrap()
    });
    let joined = builder.binary(Binary::Add, third, first).unwrap();
    let last = random_graph::conv(&mut builder, random, joined, 1, 1);
    random_graph::finish(builder, last, 200)
}

#[test]
fn every_form_and_a_sample_of_all_settings_match_the_oracle_whole_and_in_tiles() {
    let (backends, model, frame) =
        (Backends::open(), chain(), noise(Size::new(71, 11), PixelFormat::RGB8, 6));
    let expected = oracle::upscale(&model.graph, &frame, Edge::Clamp);
    let variants = backends.variants(&model);
    let samples: u64 = std::env::var("VKUPSCALE_TEST_SCHEDULES").map_or(2, |count| count.parse().unwrap());
    let has_choices =
        |setup: &Setup| setup.variant.kernel().ablations.len() > 1 && variants.contains(&setup.variant);
    for setup in Setup::all().filter(has_choices) {
        let candidates = backends.candidates(&model, setup);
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
            let compiled = backends.scheduled(&model, setup, schedule.clone());
            let [whole, tiled] = [None, Some(40)].map(|side| run(&compiled, &frame, Edge::Clamp, side));
            assert!(whole.max_difference(&expected) <= 1 && tiled == whole, "{setup} with {schedule:?}");
        }
    }
}

#[test]
fn video_levels_are_converted_as_the_oracle_does() {
    let (mut builder, random) = (Builder::new(3).unwrap(), &mut fastrand::Rng::with_seed(3));
    let last = random_graph::conv(&mut builder, random, Builder::INPUT, 3, 3);
    let (backends, model) = (Backends::open(), random_graph::finish(builder, last, 300));
    for (depth, shares, is_full_range) in
        [(Depth::Eight, [2990, 1140], true), (Depth::Ten, [2627, 593], false)]
    {
        let format = PixelFormat {
            coding: Some(Ycbcr { shares, is_full_range }),
            ..PixelFormat::new(Channels::Rgb, depth)
        };
        let mut frame = Frame::blank(Size::new(9, 5), format);
        (0..9 * 5 * 3).for_each(|index| {
            depth.set_level(frame.data_mut(), index, random.u16(..=depth.full_scale() as u16))
        });
        assert_all_match_oracle(&backends, &model, &frame, Edge::Clamp);
    }
}

#[test]
fn random_graphs_match_the_oracle_whole_and_in_tiles() {
    let backends = Backends::open();
    let frame = noise(Size::new(11, 5), PixelFormat::RGB8, 8);
    for seed in 0..std::env::var("VKUPSCALE_TEST_GRAPHS").map_or(4, |count| count.parse().unwrap()) {
        let model = random_graph::model(seed);
        assert_all_match_oracle(&backends, &model, &frame, Edge::Clamp);
        assert_tiles_change_nothing(&backends, &model, &frame, &[6]);
    }
}

#[test]
fn exact_graphs_match_the_oracle_whole_and_streamed() {
    let backends = Backends::open();
    for seed in 0..std::env::var("VKUPSCALE_TEST_GRAPHS").map_or(4, |count| count.parse().unwrap()) {
        let model = random_graph::exact_model(seed);
        let edge = [Edge::Clamp, Edge::Wrap][usize::from(seed % 5 == 3)];
        let format = [PixelFormat::RGB8, PixelFormat::RGBA8][usize::from(seed % 4 < 2)];
        let frame = noise(Size::new(13, 21), format, seed);
        let expected = oracle::upscale(&model.graph, &frame, edge);
        for compiled in backends.all(&model) {
            let [whole, streamed] = [None, Some(9)].map(|side| run(&compiled, &frame, edge, side));
            let variant = variant_of(&compiled);
            let errors = [whole.max_difference(&expected), streamed.max_difference(&whole)];
            assert!(
                errors[0] <= tolerance(variant) && errors[1] <= 1,
                "{variant:?} is {errors:?} out on seed {seed}"
            );
        }
    }
}

#[test]
fn a_tall_picture_streams_in_bands_within_little_memory_and_a_region_is_a_part_of_the_whole() {
    let frame = noise(Size::new(40, 450), PixelFormat::RGB8, 1);
    for model in [0, 3].map(random_graph::exact_model) {
        let (backends, expected) = (Backends::open(), on_cpu(&model, &frame));
        backends.gpu.device.limit_memory(8 << 20);
        for compiled in [for_cpu(&model), backends.compile(&model, Variant::Packed.into())] {
            let region = Rect { x: 7, y: 201, size: Size::new(20, 230) };
            let pass = Pass { longest_side: Some(200), ..Pass::new(&*compiled, frame.plane()) };
            let part = pass.to_frame(region).unwrap();
            assert!(
                part.max_difference(&expected.remapped(region.size, |x, y| (x + region.x, y + region.y)))
                    <= 1
            );
            assert!(pass.to_frame(Rect::whole(frame.size())).unwrap().max_difference(&expected) <= 1);
        }
    }
}

#[test]
fn a_graph_reads_each_of_its_inputs() {
    let (backends, size) = (Backends::open(), Size::new(13, 9));
    let frames = [1, 2, 3].map(|seed| noise(size, PixelFormat::RGB8, seed));
    for (padding, wanted) in [(Padding::Once, 2), (Padding::Zeros(0), 1)] {
        let build = |count, index| {
            let mut builder = Builder::with_inputs(count, 3, padding).unwrap();
            let input = builder.input(index);
            let last = random_graph::conv(&mut builder, &mut fastrand::Rng::with_seed(1), input, 3, 3);
            random_graph::finish(builder, last, 500)
        };
        let expected = oracle::upscale(&build(1, 0).graph, &frames[wanted], Edge::Clamp);
        for compiled in backends.all(&build(3, wanted)) {
            let pictures = frames.iter().map(|frame| gpu::Source::Host(frame.plane())).collect();
            let pass = Pass { pictures, longest_side: Some(8), ..Pass::new(&*compiled, frames[0].plane()) };
            assert!(pass.to_frame(Rect::whole(size)).unwrap().max_difference(&expected) <= 1);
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
    let (backends, model) = (Backends::open(), random_graph::finish(builder, last, 100));
    for channels in [Channels::Grey, Channels::Rgba] {
        let frame = noise(Size::new(70, 2), PixelFormat::new(channels, Depth::Eight), 1);
        assert_all_match_oracle(&backends, &model, &frame, Edge::Clamp);
    }
}

#[test]
fn a_shuffle_that_the_last_layer_stores_matches_the_oracle_whole_and_in_tiles() {
    let (backends, frame) = (Backends::open(), noise(Size::new(81, 3), PixelFormat::RGB8, 9));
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
        assert_all_match_oracle(&backends, &model, &frame, Edge::Clamp);
        assert_tiles_change_nothing(&backends, &model, &frame, &[16]);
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
        let Backends { gpu } = Backends::open();
        let compiled = |wanted| gpu::compile(&gpu, &model, wanted, Depth::Eight, &Tuning::default());
        [None, Some(Variant::Fp16)].map(|wanted| compiled(wanted).ok().map(|network| network.setup.element))
    };
    assert_eq!(choice(255.0), [Some(Element::F16); 2]);
    // Only white overflows here, and the check against the CPU has none.
    assert_eq!(choice(66_000.0), [Some(Element::F32), Some(Element::F16)]);
    assert_eq!(choice(1e6), [Some(Element::F32), None]);
}

#[test]
fn ten_bits_are_summed_in_fp32() {
    let Backends { gpu } = Backends::open();
    let setup = gpu::compile(&gpu, &fast(2), None, Depth::Ten, &Tuning::default()).unwrap().setup;
    let has_matrices = gpu.caps().mixed_matrix.is_some();
    assert_eq!((setup.sums, setup.variant.uses_matrices()), (Element::F32, has_matrices));
}

/// It needs no Vulkan, so it can run on other processors under an emulator.
#[test]
fn the_cpu_alone_matches_the_oracle() {
    let frame = noise(Size::new(21, 7), PixelFormat::RGBA8, 2);
    let random = (0..3).flat_map(|seed| [random_graph::model(seed), random_graph::exact_model(seed)]);
    let transformers = (0..random_transformer::KINDS).map(random_transformer::model);
    for model in [fast(3), chain()].into_iter().chain(random).chain(transformers) {
        let expected = oracle::upscale(&model.graph, &frame, Edge::Clamp);
        assert!(on_cpu(&model, &frame).max_difference(&expected) <= 1, "{model:?}");
    }
}
