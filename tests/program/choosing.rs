//! Which model a file gets, and how much of it.

use crate::common::{self, Workspace, max_difference, photo};
use image::{DynamicImage, Rgb, RgbImage, Rgba, RgbaImage};

fn models(outcome: &common::Outcome) -> Vec<String> {
    let files = outcome.json()["files"].as_array().unwrap().clone();
    files.iter().map(|file| file["model"].as_str().unwrap().into()).collect()
}

#[test]
fn the_same_pixels_give_the_same_result_from_any_container() {
    let space = Workspace::new();
    space.save("in/a.jpg", photo(20, 12));
    space.run("in/a.jpg -o in/b.png -n nearest -s 1");
    space.save("in/c.webp", space.open("in/b.png"));
    let outcome = space.run("in -o out -f png --json");
    assert_eq!(models(&outcome), ["natural"; 3]);
    space.run("in/b.png -o named.png -n natural");
    ["a", "b", "c"]
        .iter()
        .for_each(|name| assert!(space.open(format!("out/{name}.png")) == space.open("named.png")));

    space.run("in/a.jpg").says("wrote in/a_x3.jpg (60x36, model natural)");
    space.run("in/a.jpg -s 6").says("(120x72, model natural,fast)");
    for model in ["", "-n auto"] {
        space
            .run(&format!("in/a.jpg -o named.jpg {model} --variant packed -g {}", common::device()))
            .says("model fast");
    }
}

#[test]
fn a_video_gets_steady_on_a_gpu_and_the_quick_model_on_the_cpu() {
    let space = Workspace::new();
    space.write("in.y4m", [&b"YUV4MPEG2 W8 H8 F25:1 C420jpeg\nFRAME\n"[..], &photo(8, 4)].concat());
    space
        .run("in.y4m -o cpu.y4m -g cpu")
        .says("on the CPU the model is video; -n steady")
        .says("model video)");
    space.run("in.y4m -o named.y4m -g cpu -n steady");
    space.run(&format!("in.y4m -o gpu.y4m -g {}", common::device())).says("model steady)");
    assert!(max_difference(&space.read("gpu.y4m"), &space.read("named.y4m")) <= 2);
}

#[test]
fn the_default_fails_on_no_size_that_fast_can_make() {
    let space = Workspace::new();
    space.save("a.jpg", photo(20, 12));
    space.fail(1, "a.jpg -n natural -s 6 --max-pixels 8640");
    space.run("a.jpg -s 6 --max-pixels 8640").says("(120x72, model fast)");
}

#[test]
fn the_defaults_leave_flat_colours_flat_and_grey_grey() {
    let space = Workspace::new();
    space.save("flat.png", RgbImage::from_pixel(21, 18, Rgb([200, 90, 31])));
    space.save("grey.png", DynamicImage::from(photo(30, 21)).grayscale().into_rgb8());
    for flags in ["-n natural -s 2", "-n natural -s 3", "-n natural -s 4", "-n steady -s 2", "-n steady -s 4"]
    {
        space.run(&format!("flat.png grey.png -o out --overwrite {flags}"));
        assert!(
            space.open("out/flat.png").into_rgb8().pixels().all(|pixel| pixel.0 == [200, 90, 31]),
            "{flags}"
        );
        assert!(
            space.open("out/grey.png").into_rgb8().pixels().all(|pixel| pixel.0 == [pixel[0]; 3]),
            "{flags}"
        );
    }
}

#[test]
fn the_defaults_tiles_leave_no_seams() {
    let space = Workspace::new();
    space.save("a.png", photo(131, 70));
    space.run("a.png -o whole.png -s 2");
    space.run("a.png -o tiled.png -s 2 -t 48");
    assert!(max_difference(space.open("whole.png").as_bytes(), space.open("tiled.png").as_bytes()) <= 1);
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
    space.run("a.png -o b.png").says("(24x24, model natural)");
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
