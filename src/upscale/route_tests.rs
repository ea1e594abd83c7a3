//! Whole routes: frames on the device against frames on the host, and a part against the whole.

use std::sync::atomic::Ordering::Relaxed;

use super::{Options, Preview, Upscaler};
use crate::testing::{device, noise, random_graph};
use crate::{
    Channels, Control, Depth, Device, DeviceChoice, Frame, Image, ModelSet, OutputSize, PixelFormat,
    PlanarFormat, Rect, Size, Variant, Ycbcr,
};

fn image(format: PixelFormat, subsampling: Option<[u32; 2]>) -> Image {
    let size = Size::new(45, 38);
    let planar = subsampling.map(|steps| PlanarFormat::new(Ycbcr::BT709, steps, format.depth));
    let sizes = planar
        .map_or(vec![size], |planar| planar.layout.grids(size).iter().map(|grid| grid.size()).collect());
    Image {
        planes: sizes.into_iter().zip(1..).map(|(size, seed)| noise(size, format, seed)).collect(),
        planar,
        seed: 0,
        towards: None,
    }
}

/// Each is an image, its models, a scale and a strength.
fn cases() -> Vec<(Image, ModelSet, f64, f32)> {
    let [fast, nearest, bicubic] =
        ["fast", "nearest", "bicubic"].map(|name| ModelSet::built_in(name).unwrap());
    // The first takes a mean of RGB, and the second has strides.
    let [mean, strided] = [0, 9].map(|seed| ModelSet::from(random_graph::exact_model(seed)));
    let [grey, deep] = [Depth::Eight, Depth::Sixteen].map(|depth| PixelFormat::new(Channels::Grey, depth));
    vec![
        (image(grey, Some([2, 2])), fast.clone(), 2.0, 1.0),
        (image(grey, Some([2, 2])), mean.clone().then(bicubic.clone()), 1.7, 0.6),
        (image(deep, Some([2, 1])), strided.then(nearest.clone()), 3.0, 1.0),
        (image(grey, Some([1, 1])), nearest, 2.5, 0.5),
        (image(PixelFormat::RGB8, None), bicubic.clone(), 0.4, 1.0),
        (image(PixelFormat::RGBA8, None), fast.clone(), 1.5, 0.9),
        (image(PixelFormat::RGB8, None), ModelSet::from(bicubic.models()[0].clone()).then(mean), 2.0, 1.0),
    ]
}

fn upscaler(device: &Device, models: &ModelSet, strength: f32) -> Upscaler {
    let variant = device.kind().map(|_| Variant::Packed);
    Upscaler::on(device, models.clone(), Options { variant, strength, tile: 32, ..Options::default() })
}

fn result(upscaler: &Upscaler, image: &Image, scale: f64) -> Image {
    let route = upscaler.models.route(image.size(), OutputSize::Scale(scale));
    let blank = || Ok(vec![Frame::blank(route.to, image.planes[0].format())]);
    let mut planes = image.planar.map_or_else(blank, |planar| planar.layout.blank(route.to)).unwrap();
    let (input, planar) =
        (Vec::from_iter(image.planes.iter().map(Frame::plane)), image.planar.map(|planar| [planar; 2]));
    let output = &mut Vec::from_iter(planes.iter_mut().map(Frame::plane_mut));
    upscaler.run_planes(&route, planar, &input, &Default::default(), output, &Control::default()).unwrap();
    Image { planes, towards: None, ..*image }
}

#[test]
fn frames_on_the_device_give_the_hosts_pixels_and_cross_the_bus_once() {
    let (gpu, cpu) = (device(), Device::on_demand(DeviceChoice::Cpu));
    for (image, models, scale, strength) in cases() {
        let [ours, expected] =
            [&gpu, &cpu].map(|device| result(&upscaler(device, &models, strength), &image, scale));
        let allowed = if models.has_network() { 2 } else { 0 };
        let errors =
            Vec::from_iter(ours.planes.iter().zip(&expected.planes).map(|(a, b)| a.max_difference(b)));
        assert!(errors.iter().all(|&error| error <= allowed), "{errors:?} with {models:?}");

        let upscaler = upscaler(&gpu, &models, strength);
        let downloaded = &gpu.gpu().unwrap().unwrap().pixels_downloaded;
        downloaded.store(0, Relaxed);
        let pixels: usize =
            result(&upscaler, &image, scale).planes.iter().map(|plane| plane.size().area()).sum();
        assert!(downloaded.load(Relaxed) == pixels || image.planes[0].format().has_alpha(), "{models:?}");
    }
}

#[test]
fn a_preview_is_a_part_of_the_whole_result() {
    let (gpu, cpu) = (device(), Device::on_demand(DeviceChoice::Cpu));
    for (image, models, scale, strength) in cases() {
        let route = &models.route(image.size(), OutputSize::Scale(scale));
        let region = Rect { x: 29, y: 3, size: Size::new(13, 20) };
        let upscaler = |device| upscaler(device, &models, strength);
        let whole = result(&upscaler(&cpu), &image, scale).overview(1).unwrap();
        for device in [&cpu, &gpu] {
            let preview = Preview { image: &image, route, region, is_rough: false };
            let layer = upscaler(device).draw(preview, &gpu, &Control::default()).unwrap();
            let mut shown = Frame::blank(layer.pixels.size, PixelFormat::RGBA8);
            crate::gpu::DeviceFrames::new(gpu.gpu().unwrap().unwrap(), 1)
                .finish([(&layer.pixels, shown.plane_mut())].into_iter())
                .unwrap();
            let x = (layer.place[0] * route.to.width as f32 / 45.0).round() as u32;
            let y = (layer.place[1] * route.to.height as f32 / 38.0).round() as u32;
            // Chroma is spread over the outermost pixels without its neighbours beyond the part.
            let rim = if image.planar.is_some() { 3 } else { 0 };
            let inner = Size::new(shown.width() - 2 * rim, shown.height() - 2 * rim);
            let [ours, expected] = [(&shown, 0, 0), (&whole, x, y)]
                .map(|(frame, x, y)| frame.remapped(inner, |i, j| (x + rim + i, y + rim + j)));
            let allowed = if device.kind().is_some() { 4 } else { 0 };
            let difference = ours.max_difference(&expected);
            assert!(difference <= allowed, "{difference} on {} with {models:?}", device.name());
        }
    }
}
