//! What was written for the first release still works. `data` holds what that release made of
//! each line of `commands.txt`, on the CPU.

#[path = "../common/mod.rs"]
mod common;

use std::path::PathBuf;

use common::{Workspace, device, in_repository, max_difference};
use vkupscale::{
    Channels, Depth, DeviceChoice, Edge, Error, Frame, Model, Options, PixelFormat, Result, Upscaler, Variant,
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

#[test]
fn its_library_is_all_there() {
    fn is_shareable<T: Send + Sync + Unpin + std::panic::UnwindSafe>() {}
    is_shareable::<(Upscaler, Model, Frame, Options, Error, DeviceChoice)>();
    let _: fn() -> std::process::ExitCode = vkupscale::run_command_line;
    let _: fn(&mut Upscaler, &Frame) -> Result<Frame> = Upscaler::upscale;
    let _: fn(&mut Upscaler, &Frame, &mut Frame) -> Result<()> = Upscaler::upscale_into;
    assert_eq!(<Edge as clap::ValueEnum>::from_str("wrap", false), Ok(Edge::Wrap));
    assert_eq!("zsplit".parse::<Variant>().unwrap().name(), "zsplit");
    assert_eq!([Depth::Eight, Depth::Sixteen, Depth::Ten].map(|depth| depth as u8), [0, 1, 2]);
    let format = PixelFormat::new(Channels::Rgb, Depth::Eight);
    assert_eq!(
        (format, format.channels(), format.depth(), format.bytes()),
        (PixelFormat::RGB8, Channels::Rgb, Depth::Eight, 3)
    );
    assert!(
        matches!(Model::load("missing.onnx"), Err(Error::File { path, .. }) if path.ends_with("missing.onnx"))
    );

    let mut options = Options::default();
    (options.device, options.variant, options.edge) = (DeviceChoice::Cpu, None, Edge::Wrap);
    (options.tile, options.average_turns) = (0, false);
    let model = Model::bundled("fast", 2).unwrap();
    assert_eq!((model.name(), model.scale()), ("fast", 2));
    let mut upscaler = Upscaler::new(model, options).unwrap();
    let pixels = |name| image::open(stored(name)).unwrap().into_rgb8().into_raw();
    let mut small = Frame::new(20, 12, format, pixels("colour.png")).unwrap();
    let large = upscaler.upscale(&small).unwrap();
    assert_eq!(
        (upscaler.device_name(), large.width(), large.height(), large.format()),
        ("cpu", 40, 24, format)
    );
    assert!(matches!(upscaler.upscale_into(&large, &mut small), Err(Error::Usage(_))));
    assert!(max_difference(&large.into_data(), &pixels("fast-2.png")) <= 1);
}
