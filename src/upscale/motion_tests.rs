//! Interpolation, noise and grain, on each back end.

use crate::gpu::Source;
use crate::image::samples::sample_picture;
use crate::testing::{Backends, device, for_cpu};
use crate::{
    Control, Device, DeviceChoice, Frame, Model, ModelSet, Moment, Options, PixelFormat, Plane, Rect, Size,
    Upscaler, Variant,
};

const SIZE: Size = Size::new(75, 50);

/// A window on a photograph, moved by `shift` pixels.
fn view(shift: u32) -> Frame {
    sample_picture(Size::new(200, 120))
        .cropped(Rect { x: 40 + shift, y: 30 + shift / 2, size: SIZE })
        .unwrap()
}

fn deviation(a: &Frame, b: &Frame) -> f32 {
    let squares = a.data().iter().zip(b.data()).map(|(&a, &b)| f32::from(a.abs_diff(b)).powi(2));
    (squares.sum::<f32>() / a.data().len() as f32).sqrt()
}

fn made(upscaler: &Upscaler, input: &Frame, moment: Moment<Plane>, scale: u32) -> Frame {
    let mut output = Frame::blank(input.size().scaled(scale), input.format());
    upscaler.run_at(input.plane(), moment, output.plane_mut(), &Control::default()).unwrap();
    output
}

fn upscaler(device: &Device, model: &str, options: Options) -> Upscaler {
    let variant = device.kind().map(|_| Variant::Packed);
    Upscaler::on(device, ModelSet::built_in(model).unwrap(), Options { variant, ..options })
}

#[test]
fn each_back_end_finds_the_motion_whole_and_in_tiles() {
    let (backends, model, frames) = (Backends::open(), Model::interpolator(SIZE), [view(0), view(8)]);
    let between = |compiled: &super::Compiled, longest_side| {
        let pictures = frames.iter().map(|frame| Source::Host(frame.plane())).collect();
        let usual = super::Pass::new(&**compiled, frames[0].plane());
        super::Pass { pictures, moment: 0.25, longest_side, ..usual }.to_frame(Rect::whole(SIZE)).unwrap()
    };
    let expected = between(&for_cpu(model), None);
    assert!(deviation(&expected, &view(2)) < deviation(&frames[0], &view(2)) / 4.0);
    assert!(between(&for_cpu(model), Some(24)).max_difference(&expected) <= 1);
    let quickest =
        backends.variants(model).into_iter().rfind(|&own| [Variant::Packed, Variant::Coopmat].contains(&own));
    let compiled = backends.compile(model, quickest.unwrap_or(Variant::Blocked).into());
    let whole = between(&compiled, None);
    assert!(deviation(&whole, &expected) < 0.5 && between(&compiled, Some(40)).max_difference(&whole) <= 2);
}

#[test]
fn the_first_frame_stands_at_its_own_time_and_across_a_cut() {
    let upscaler = upscaler(&Device::on_demand(DeviceChoice::Cpu), "nearest", Options::default());
    let (first, other) = (view(0), crate::testing::noise(SIZE, PixelFormat::RGB8, 1));
    for (next, share) in [(&view(8), 0.0), (&other, 0.5)] {
        assert!(
            made(&upscaler, &first, Moment { seed: 0, towards: Some((next.plane(), share)) }, 1) == first
        );
    }
}

#[test]
fn noise_comes_back_by_its_share_and_grain_has_its_deviation() {
    let mut noisy = Frame::blank(SIZE, PixelFormat::RGB8);
    let mut random = fastrand::Rng::with_seed(1);
    noisy.data_mut().fill_with(|| random.u8(122..135));
    let results = [Device::on_demand(DeviceChoice::Cpu), device()].map(|device| {
        let with = |model, options: Options, seed| {
            made(&upscaler(&device, model, options), &noisy, Moment { seed, towards: None }, 2)
        };
        let [clean, half, all] = [1.0, 0.5, 0.0]
            .map(|denoise| with("video", Options { denoise, tile: 32, ..Options::default() }, 0));
        let plain = with("bicubic", Options::default(), 0);
        assert!((deviation(&half, &clean) / deviation(&all, &clean) - 0.5).abs() < 0.15);
        assert!(deviation(&all, &plain) < deviation(&clean, &plain) * 0.7);

        let [first, again, second] = [(1, 0), (1, 20), (2, 0)]
            .map(|(seed, tile)| with("bicubic", Options { grain: 6.0, tile, ..Options::default() }, seed));
        assert!(
            first == again
                && (deviation(&first, &plain) - 6.0).abs() < 0.6
                && deviation(&first, &second) > 7.0
        );
        [half, first]
    });
    assert!(results[0].iter().zip(&results[1]).all(|(ours, theirs)| ours.max_difference(theirs) <= 2));
}
