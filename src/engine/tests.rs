//! Every variant, and the CPU, against the oracle. The validation layer is on throughout.

use super::Job;
use crate::frame::{Channels, Depth, Frame, PixelFormat, Size};
use crate::kernel::Element;
use crate::model::builder::Builder;
use crate::model::graph::{Activation, Binary};
use crate::sample::sample_picture;
use crate::testing::{Backends, job, noise, oracle, random_graph};
use crate::{Edge, Model, Variant};

fn fast(scale: u32) -> Model {
    Model::bundled("fast", scale).unwrap()
}

/// In 8-bit levels.
fn tolerance(variant: Option<Variant>) -> u16 {
    if variant.is_some_and(|variant| variant.kernel().element == Element::F16) { 2 } else { 1 }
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
        [None, Some(Variant::Fp16)].map(|wanted| {
            gpu.choose(&model, wanted, Depth::Eight).ok().map(|variant| variant.kernel().element)
        })
    };
    assert_eq!(choice(255.0), [Some(Element::F16); 2]);
    // Only white overflows here, and the check against the CPU has none.
    assert_eq!(choice(66_000.0), [Some(Element::F32), Some(Element::F16)]);
    assert_eq!(choice(1e6), [Some(Element::F32), None]);
}
