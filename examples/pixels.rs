//! Upscales a part of a buffer into a part of another, with no copies: `cargo run --example pixels`.

use vkupscale::{
    Control, Device, DeviceChoice, ModelSet, Options, PixelFormat, Plane, PlaneMut, Result, Upscaler,
};

fn main() -> Result<()> {
    let device = Device::open(&DeviceChoice::Auto)?;
    let upscaler = Upscaler::on(&device, ModelSet::find("fast", "models")?, Options::default());

    // The top left 100×60 pixels of a 256×256 picture, to the top left 250×150 of a 512×512 one.
    let source: Vec<u8> =
        (0..256 * 256).flat_map(|index: u32| [index as u8, (index / 256) as u8, 128]).collect();
    let mut target = vec![0; 512 * 512 * 3];
    let input = Plane::new(100, 60, PixelFormat::RGB8, 256 * 3, &source)?;
    let output = PlaneMut::new(250, 150, PixelFormat::RGB8, 512 * 3, &mut target)?;
    upscaler.run(input, output, &Control::default())?;

    println!("on {}, the first pixel became {:?}", device.name(), &target[..3]);
    Ok(())
}
