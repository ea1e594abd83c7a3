//! What was written for the first release still works. `data` holds what that release made of
//! each line of `commands.txt`, on the CPU.

#[path = "../common/mod.rs"]
mod common;

use std::path::PathBuf;

use common::{Workspace, device, in_repository, max_difference};
use vkupscale::{
    Device, DeviceChoice, Error, Frame, Job, JobOptions, Model, ModelSet, Options, OutputSize, PixelFormat,
    Result, Upscaler,
};

fn stored(name: &str) -> PathBuf {
    in_repository("tests/release/data").join(name)
}

#[test]
fn its_command_lines_give_the_same_pixels() {
    let space = Workspace::new();
    for name in ["colour.png", "clear.png", "deep.png", "clip.y4m"] {
        space.write(name, std::fs::read(stored(name)).unwrap());
    }
    let samples = |path: PathBuf| match image::open(&path) {
        Ok(picture) => picture.into_rgba16().iter().map(|&level| (level / 257) as u8).collect(),
        Err(_) => std::fs::read(path).unwrap(),
    };
    for line in std::fs::read_to_string(stored("commands.txt")).unwrap().lines() {
        let output = line.split(' ').skip_while(|word| *word != "-o").nth(1).unwrap();
        let on_gpu = format!("-g {} --variant packed", device());
        // lavapipe needs too long for the deep models.
        for on in ["-g cpu", &on_gpu].iter().take(if line.contains("restore") || line.contains("quality") {
            1
        } else {
            2
        }) {
            // This is the changelog's step for keeping the old default.
            let model = if line.contains("-n ") { "" } else { "-n fast" };
            space.run(&format!("{line} {model} {on}"));
            let [ours, released]: [Vec<u8>; 2] = [space.path(output), stored(output)].map(samples);
            if line.contains("quality") {
                // Its weights have been retrained. Bicubic is 9 levels away on average.
                let apart: usize = ours.iter().zip(&released).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
                assert!(ours.len() == released.len() && apart < 3 * ours.len(), "{line} {on}");
            } else {
                assert!(max_difference(&ours, &released) <= 1, "{line} {on}");
            }
        }
    }
}

/// This is what the release's `docs/library.md` shows. Its examples are still those in `examples/`.
#[test]
fn its_library_does_what_its_docs_show() -> Result<()> {
    let space = Workspace::new();
    let device = Device::open(&DeviceChoice::Cpu)?;
    device.limit_memory(1 << 30);
    let mut wrapping = Options::default();
    wrapping.edge = vkupscale::Edge::Wrap;
    let upscaler = Upscaler::on(&device, ModelSet::find("fast", "models")?, wrapping.clone());
    let mut options = JobOptions::default();
    options.size = Some(OutputSize::Scale(2.0));
    Job::new(&upscaler, stored("colour.png"), space.path("large.png"), options)?.run()?;
    let pixels = |path| image::open(path).unwrap().into_rgb8().into_raw();
    assert!(max_difference(&pixels(space.path("large.png")), &pixels(stored("fast-2.png"))) <= 1);

    let small = Frame::new(20, 12, PixelFormat::RGB8, pixels(stored("colour.png")))?;
    #[allow(unused_mut, reason = "the release needed it")]
    let mut upscaler = Upscaler::on(&device, Model::bundled("fast", 2)?, wrapping);
    assert!(max_difference(upscaler.upscale(&small)?.data(), &pixels(stored("fast-2.png"))) <= 1);
    assert!(matches!(Model::load("missing.onnx"), Err(Error::File { .. })));
    Ok(())
}
