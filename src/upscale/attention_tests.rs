//! Every kernel of the transformers against the oracle.

use crate::gpu::kernel::Element;
use crate::testing::{Backends, for_cpu, noise, on_cpu, oracle, random_transformer, run};
use crate::upscale::Compiled;
use crate::{
    Device, DeviceChoice, Edge, Image, Model, ModelSet, OutputSize, PixelFormat, Preview, Rect, Size,
    Upscaler, Variant,
};

/// Lists one back end for each layout of channels and each kernel of attention.
fn each_kernel(backends: &Backends, model: &Model) -> Vec<Compiled> {
    let variants = backends.variants(model);
    let wanted = [Variant::Naive, Variant::Packed, Variant::Blocked, Variant::Coopmat];
    let on_gpu = wanted.into_iter().filter(|variant| variants.contains(variant));
    let mut all = Vec::from_iter(on_gpu.map(|variant| backends.compile(model, variant.into())));
    if variants.contains(&Variant::Coopmat) {
        let setup = Variant::Coopmat.into();
        let candidates = backends.candidates(model, setup);
        let by_lanes = candidates
            .cheapest(|step, ms| Some(if candidates.assumes_lanes(step) { 1e-9 } else { ms }))
            .unwrap();
        assert!(by_lanes.iter().any(|step| candidates.assumes_lanes(step)));
        all.push(backends.scheduled(model, setup, by_lanes));
    }
    all.into_iter().chain([for_cpu(model)]).collect()
}

#[test]
fn transformers_match_the_oracle_whole_and_streamed() {
    let (backends, frame) = (Backends::open(), noise(Size::new(37, 34), PixelFormat::RGB8, 5));
    for kind in 0..random_transformer::KINDS {
        let model = random_transformer::model(kind);
        let expected = [Edge::Clamp, Edge::Wrap].map(|edge| oracle::upscale(&model.graph, &frame, edge));
        for (index, compiled) in each_kernel(&backends, &model).iter().enumerate() {
            let variant = compiled.gpu().map(|found| found.1);
            let tolerance =
                if variant.is_some_and(|own| own.kernel().elements[0] == Element::F16) { 2 } else { 1 };
            let [whole, streamed] = [None, Some(21)].map(|side| run(compiled, &frame, Edge::Clamp, side));
            let wrapped = run(compiled, &frame, Edge::Wrap, Some(30));
            // In half precision any difference would grow, so there only a thumbnail may round otherwise in tiles.
            let in_tiles = u16::from(tolerance == 1 || kind == 3);
            let errors = [
                whole.max_difference(&expected[0]),
                wrapped.max_difference(&expected[1]),
                streamed.max_difference(&whole),
            ];
            assert!(
                errors[0].max(errors[1]) <= tolerance && errors[2] <= in_tiles,
                "{variant:?} ({index}) is {errors:?} out on kind {kind}"
            );
        }
    }
}

#[test]
fn long_pictures_and_single_pixels_match_the_oracle() {
    let backends = Backends::open();
    for (kind, size) in [
        (3, Size::new(8, 1100)),
        (2, Size::new(12, 404)),
        (0, Size::new(1, 1)),
        (2, Size::new(1, 1)),
        (3, Size::new(1, 1)),
    ] {
        let (model, frame) = (random_transformer::model(kind), noise(size, PixelFormat::RGBA8, 6));
        let expected = oracle::upscale(&model.graph, &frame, Edge::Clamp);
        let on_gpu = run(&backends.compile(&model, Variant::Packed.into()), &frame, Edge::Clamp, Some(300));
        for result in [on_gpu, on_cpu(&model, &frame)] {
            assert!(result.max_difference(&expected) <= 1, "kind {kind} at {size}");
        }
    }
}

#[test]
fn a_preview_has_the_windows_and_the_statistics_of_the_whole_picture() {
    let (cpu, frame) = (Device::on_demand(DeviceChoice::Cpu), noise(Size::new(90, 83), PixelFormat::RGB8, 7));
    let (image, region) = (Image::from(frame.clone()), Rect { x: 45, y: 39, size: Size::new(9, 7) });
    for model in [random_transformer::LOCAL, 0, 2].map(random_transformer::model) {
        let route = &ModelSet::from(model.clone()).route(frame.size(), OutputSize::Scale(1.0));
        let preview = Preview { image: &image, route, region, is_rough: false };
        let shown = Upscaler::on(&cpu, model.clone(), Default::default())
            .preview(preview, &Default::default())
            .unwrap();
        let expected = on_cpu(&model, &frame).cropped(region).unwrap();
        assert!(shown.max_difference(&expected.converted(shown.format()).unwrap()) <= 1, "{model:?}");
    }
}
