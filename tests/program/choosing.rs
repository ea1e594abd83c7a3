//! Which model a file gets, and how much of it.

use crate::common::{self, Workspace, max_difference, photo};
use image::{Rgba, RgbaImage};

fn models(outcome: &common::Outcome) -> Vec<String> {
    let files = outcome.json()["files"].as_array().unwrap().clone();
    files.iter().map(|file| file["model"].as_str().unwrap().into()).collect()
}

#[test]
fn the_default_goes_by_how_a_picture_was_compressed_and_says_so() {
    let space = Workspace::new();
    for name in ["a.jpg", "b.png", "c.webp"] {
        space.save(format!("in/{name}"), photo(20, 12));
    }
    space.write("in/d.png", space.read("in/a.jpg"));
    let outcome = space.run("in -o out --json");
    assert_eq!(models(&outcome), ["photo", "fast", "fast", "photo"]);
    outcome.says("model fast for 2, photo for 2");

    space.run("in/a.jpg").says("wrote in/a_x3.jpg (60x36, model photo)");
    space.run("in/a.jpg -o named.jpg -n photo -s 3");
    assert_eq!(space.read("in/a_x3.jpg"), space.read("named.jpg"));
    space.run(&format!("in/a.jpg -o named.jpg --variant packed -g {}", common::device())).says("model fast");
}

#[test]
fn the_default_fails_on_no_size_that_fast_can_make() {
    let space = Workspace::new();
    space.save("a.jpg", photo(20, 12));
    space.fail(1, "a.jpg -n photo -s 3 --max-pixels 2160");
    space.run("a.jpg --max-pixels 2160").says("(60x36, model fast)");
}

#[test]
fn nearest_repeats_pixels_and_keeps_the_hidden_ones() {
    let space = Workspace::new();
    let sprite =
        RgbaImage::from_fn(5, 4, |x, y| Rgba([50 * x as u8, 80 * y as u8, 7, 255 * ((x + y) % 2) as u8]));
    space.save("a.png", sprite.clone());
    for scale in [1, 3, 7] {
        space.run(&format!("a.png -o b.png -n nearest -s {scale}")).says("model nearest");
        let expected = RgbaImage::from_fn(5 * scale, 4 * scale, |x, y| sprite[(x / scale, y / scale)]);
        assert_eq!(space.open("b.png").into_rgba8(), expected);
    }
}

#[test]
fn strength_runs_from_bicubic_to_the_model() {
    let space = Workspace::new();
    space.save("a.png", photo(24, 16));
    for size in ["-s 2", "-s 2.5", "-s 6"] {
        let result = |flags: &str| {
            space.run(&format!("a.png -o b.png {size} {flags}"));
            space.open("b.png").into_rgb8().into_raw()
        };
        let (plain, full) = (result("-n bicubic"), result(""));
        assert!(max_difference(&plain, &full) > 8);
        assert_eq!(result("--strength 0"), plain);
        assert_eq!(result("--strength 1"), full);
        let mix =
            |(&plain, &full): (&u8, &u8)| (0.75 * f32::from(plain) + 0.25 * f32::from(full)).round() as u8;
        assert!(
            max_difference(&result("--strength 0.25"), &Vec::from_iter(plain.iter().zip(&full).map(mix)))
                <= 1
        );
    }
    space.fail(2, "a.png --strength 1.5").says("from 0 to 1");
}

#[test]
fn bicubic_is_catmull_rom() {
    let space = Workspace::new();
    space.save("a.png", photo(24, 16));
    space.run("a.png -o b.png -n bicubic -s 5");
    let theirs = image::imageops::resize(&photo(24, 16), 120, 80, image::imageops::CatmullRom);
    // The two extend the border differently.
    let inside = |picture: image::DynamicImage| picture.crop_imm(10, 10, 100, 60).into_rgb8().into_raw();
    assert!(max_difference(&inside(space.open("b.png")), &inside(theirs.into())) <= 1);
}

#[test]
fn a_file_in_the_model_folder_keeps_a_name_that_was_built_in_later() {
    let space = Workspace::new();
    space.save("a.png", photo(8, 8));
    for name in ["video", "auto", "nearest"] {
        space.write(
            format!("models/{name}.onnx"),
            std::fs::read(common::in_repository("weights/fast-x2.onnx")).unwrap(),
        );
        space.run(&format!("a.png -o b.png -n {name}")).says(&format!("(16x16, model {name})"));
    }
    space.run("a.png -o b.png").says("(24x24, model fast)");
}

#[test]
fn help_the_list_and_a_wrong_name_say_what_each_model_is_for() {
    let space = Workspace::new();
    let [help, list] = ["--help", "models"].map(|line| String::from_utf8(space.run(line).stdout).unwrap());
    assert!(help.find("Examples:").unwrap() < help.find("Usage:").unwrap());
    for text in [help, list, space.fail(1, "a.png -n phot").stderr] {
        assert!(text.contains("nearest  pixel art") && text.contains("video    compressed video"), "{text}");
    }
}
