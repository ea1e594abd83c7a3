//! Formats, transparency, depth, edges and sizes.

use std::collections::HashSet;

use image::{ColorType, DynamicImage, ImageBuffer, Luma, Rgb, RgbImage, Rgba, RgbaImage, imageops};

use crate::EXTENSIONS;
use crate::common::{Workspace, device, expect, max_difference, photo, png_of};

/// How much of a pixel a disc covers.
fn disc(x: u32, y: u32) -> u8 {
    ((10.5 - (x as f32 - 15.7).hypot(y as f32 - 16.2)).clamp(0.0, 1.0) * 255.0).round() as u8
}

/// Software Vulkan takes minutes over the default model, and any other shows what a GPU does around the network.
fn quickly_on_gpu() -> String {
    format!("{} -n fast", device())
}

fn red_disc_over_transparent_green() -> RgbaImage {
    RgbaImage::from_fn(32, 32, |x, y| {
        if disc(x, y) > 0 { Rgba([255, 0, 0, disc(x, y)]) } else { Rgba([0, 255, 0, 0]) }
    })
}

#[test]
fn every_format_is_read_by_content_whatever_its_name() {
    let space = Workspace::new();
    let picture = RgbImage::from_fn(21, 10, |x, y| Rgb([12 * x as u8, 25 * y as u8, 90]));
    space.save("plain.png", picture.clone());
    space.run("plain.png -o expected.png -n fast");
    let expected = space.open("expected.png").into_rgb8();
    for extension in EXTENSIONS.into_iter().chain(["gif"]) {
        space.save(format!("in.{extension}"), picture.clone());
        space.write("disguised.JPEG", space.read(format!("in.{extension}")));
        space.run("disguised.JPEG -o out.PNG -n fast");
        let tolerance = if extension == "jpg" { 12 } else { 0 };
        assert!(max_difference(space.open("out.PNG").as_bytes(), &expected) <= tolerance, "{extension}");
    }
    for extension in EXTENSIONS {
        space.run(&format!("plain.png -f {extension} -n fast"));
        let tolerance = if extension == "jpg" { 12 } else { 0 };
        assert!(
            max_difference(space.open(format!("plain_x3.{extension}")).as_bytes(), &expected) <= tolerance,
            "{extension}"
        );
    }
}

#[test]
fn transparency_leaves_no_fringe_and_its_edge_is_as_sharp_as_colour() {
    let space = Workspace::new();
    space.save("disc.png", red_disc_over_transparent_green());
    space.save("grey.png", ImageBuffer::from_fn(32, 32, |x, y| Luma([disc(x, y)])));
    for (scale, device) in [(3.0, "cpu"), (3.0, &quickly_on_gpu()), (2.5, "cpu"), (9.0, "cpu")] {
        space.run(&format!("disc.png grey.png -o out --overwrite -s {scale} -g {device}"));
        let result = space.open("out/disc.png").into_rgba8();
        let grey = space.open("out/grey.png").into_luma8();
        for (x, y, &Rgba([red, green, blue, alpha])) in result.enumerate_pixels() {
            let is_red = red >= 254 && green <= 1 && blue <= 1;
            assert!(alpha == 0 || is_red, "{:?} at {x},{y}", [red, green, blue, alpha]);
            match ((x as f32 + 0.5) / scale - 16.2).hypot((y as f32 + 0.5) / scale - 16.7) {
                ..7.0 => assert_eq!(alpha, 255),
                13.0.. => assert_eq!(alpha, 0),
                _ => {}
            }
        }
        let is_edge = |level: &u8| (25..230).contains(level);
        let alpha_edge = result.pixels().map(|pixel| pixel[3]).filter(is_edge).count();
        assert!(alpha_edge * 100 <= grey.iter().copied().filter(is_edge).count() * 102);
    }
}

/// How many separate patches the pixels that pass `is_in` form.
fn patches(picture: &RgbaImage, is_in: impl Fn(u8) -> bool) -> usize {
    let passing = picture.enumerate_pixels().filter(|(.., pixel)| is_in(pixel[3]));
    let mut left: HashSet<_> = passing.map(|(x, y, _)| (x as i32, y as i32)).collect();
    let mut count = 0;
    while let Some(&seed) = left.iter().next() {
        let mut front = vec![seed];
        while let Some((x, y)) = front.pop() {
            front.extend((0..9).map(|i| (x + i % 3 - 1, y + i / 3 - 1)).filter(|near| left.remove(near)));
        }
        count += 1;
    }
    count
}

#[test]
fn a_hard_edged_sprite_grows_no_specks_or_holes() {
    let space = Workspace::new();
    let is_solid = |x: u32, y: u32| match x {
        ..32 => disc(x, y) > 127 && x + 2 * y < 60,
        _ => x > y + 30 && 7 * x + 2 * y > 270 && x + 7 * y > 70 && 3 * x + y < 190,
    };
    space
        .save("in.png", RgbaImage::from_fn(64, 32, |x, y| Rgba([255, 0, 0, 255 * u8::from(is_solid(x, y))])));
    let on_cpu = ["fast", "quality", "restore", "photo", "art", "video"].map(|model| (model, "cpu".into()));
    for (model, device) in on_cpu.into_iter().chain([("fast", device())]) {
        for scale in 2..=4 {
            space.run(&format!("in.png -o out.png --overwrite -n {model} -s {scale} -g {device}"));
            let result = space.open("out.png").into_rgba8();
            let found = [patches(&result, |alpha| alpha > 24), patches(&result, |alpha| alpha < 231)];
            assert_eq!(found, [2, 1], "{model} at {scale} on {device}");
        }
    }
}

#[test]
fn transparency_survives_every_format_but_jpeg_which_is_flattened_on_white() {
    let space = Workspace::new();
    space.save("disc.png", red_disc_over_transparent_green());
    space.run("disc.png -o expected.png");
    for extension in ["webp", "tiff", "bmp", "tga"] {
        space.run(&format!("disc.png -o out.{extension}"));
        assert_eq!(space.open(format!("out.{extension}")), space.open("expected.png"), "{extension}");
    }
    space.run("disc.png -o out.jpg").says("flattened on white");
    let result = space.open("out.jpg").into_rgb8();
    assert!(
        max_difference(&[result[(2, 2)].0, result[(48, 48)].0].concat(), &[255, 255, 255, 255, 0, 0]) <= 1
    );
}

#[test]
fn a_sixteen_bit_ramp_keeps_its_levels() {
    let space = Workspace::new();
    space.save("ramp.png", ImageBuffer::from_fn(1024, 2, |x, _| Luma([30_000 + x as u16])));
    for (name, device) in [("out.png", &*quickly_on_gpu()), ("out.tiff", "cpu")] {
        space.run(&format!("ramp.png -o {name} -g {device}"));
        let DynamicImage::ImageLuma16(result) = space.open(name) else { panic!("{name} is not 16-bit grey") };
        assert!(result.iter().collect::<HashSet<_>>().len() > 1000);
        assert!(result.enumerate_pixels().all(|(x, _, pixel)| pixel[0].abs_diff(30_000 + x as u16 / 3) <= 2));
    }
    space.run("ramp.png -o out.jpg").says("the 16 were rounded");
}

#[test]
fn grey_stays_grey() {
    let space = Workspace::new();
    let picture = DynamicImage::from(red_disc_over_transparent_green());
    space.save("grey.png", picture.to_luma8());
    space.save("alpha.png", picture.to_luma_alpha8());
    for extension in ["png", "jpg", "tiff", "tga"] {
        space.run(&format!("grey.png -o out.{extension}"));
        assert_eq!(space.open(format!("out.{extension}")).color(), ColorType::L8);
    }
    space.run("alpha.png -o alpha.tiff -n fast");
    space.run("alpha.png -s 9 -o direct.png -n fast");
    space.run("alpha.tiff -o through.png -n fast");
    assert_eq!(space.open("direct.png").color(), ColorType::La8);
    assert_eq!(space.open("through.png"), space.open("direct.png"));
}

#[test]
fn palettes_trns_one_bit_and_interlacing_come_out_as_their_plain_forms_do() {
    let space = Workspace::new();
    let header = |colour, depth| {
        let mut info = png::Info::with_size(8, 2);
        (info.color_type, info.bit_depth) = (colour, depth);
        info
    };
    let mut palette = header(png::ColorType::Indexed, png::BitDepth::Four);
    (palette.palette, palette.trns) =
        (Some(vec![255, 0, 0, 0, 99, 0, 9, 9, 200].into()), Some(vec![255, 0].into()));
    let mut keyed = header(png::ColorType::Grayscale, png::BitDepth::Eight);
    keyed.trns = Some(vec![0, 7].into());
    // Of Adam7's passes, a 1x2 picture has only the first and the last: its two rows, in order.
    let mut interlaced = png::Info::with_size(1, 2);
    interlaced.interlaced = true;
    for (file, colour) in [
        (png_of(palette, &[0x01, 0x22, 0x10, 0x02, 0x22, 0x00, 0x11, 0x20]), ColorType::Rgba8),
        (png_of(keyed, &[[7, 7, 200, 90]; 4].concat()), ColorType::La8),
        (png_of(header(png::ColorType::Grayscale, png::BitDepth::One), &[0xa7, 0x3c]), ColorType::L8),
        (png_of(interlaced, &[0, 200]), ColorType::L8),
    ] {
        space.write("in.png", file);
        space.save("plain.png", space.open("in.png"));
        space.run("in.png plain.png --overwrite");
        assert_eq!(space.open("in_x3.png").color(), colour);
        assert_eq!(space.open("in_x3.png"), space.open("plain_x3.png"));
    }
}

#[test]
fn a_flat_colour_is_the_same_to_the_border_at_any_scale() {
    let space = Workspace::new();
    for colour in [[0, 0, 0], [255, 255, 255], [13, 200, 97]] {
        space.save("flat.png", RgbImage::from_pixel(5, 4, Rgb(colour)));
        for scale in ["-s 3", "-s 2", "-s 4", "-s 1.5", "-s 9", "-x"] {
            space.run(&format!("flat.png -o out.png {scale}"));
            assert!(
                space.open("out.png").into_rgb8().pixels().all(|pixel| pixel.0 == colour),
                "{colour:?} with {scale}"
            );
        }
    }
}

#[test]
fn a_wrapped_texture_is_a_piece_of_its_own_repetition() {
    let space = Workspace::new();
    let texture = photo(20, 16);
    space.save("one.png", texture.clone());
    // The middle one of eleven by thirteen is further from the borders than the default model sees.
    space.save("many.png", RgbImage::from_fn(220, 208, |x, y| texture[(x % 20, y % 16)]));
    for (model, scale) in [("auto", 3.0), ("fast", 3.0), ("fast", 2.5)] {
        space.run(&format!("one.png -o one_large.png --edge wrap -s {scale} -n {model}"));
        space.run(&format!("many.png -o many_large.png -s {scale} -n {model}"));
        let (width, height) = ((20.0 * scale) as u32, (16.0 * scale) as u32);
        let middle = space.open("many_large.png").crop_imm(5 * width, 6 * height, width, height);
        assert!(max_difference(space.open("one_large.png").as_bytes(), middle.as_bytes()) <= 1);
    }
}

#[test]
fn any_scale_gives_the_exact_size_and_the_same_picture() {
    let space = Workspace::new();
    let picture = photo(41, 30);
    space.save("in.png", picture.clone());
    for (flags, name, size) in [
        ("-s 1", "x1", (41, 30)),
        ("-s 1.5", "x1.5", (62, 45)),
        ("-s 2.5", "x2.5", (103, 75)),
        ("-s 9", "x9", (369, 270)),
        ("--width 1000", "w1000", (1000, 732)),
        ("--height 100", "h100", (137, 100)),
        ("--width 90 --height 90", "w90h90", (90, 90)),
    ] {
        space.run(&format!("in.png {flags} -n fast"));
        let result = space.open(format!("in_{name}.png")).into_rgb8();
        assert_eq!(result.dimensions(), size);
        let back = imageops::resize(&result, 41, 30, imageops::CatmullRom);
        let error: u32 = back.iter().zip(picture.iter()).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
        assert!(error < 2 * 41 * 30 * 3, "{flags} is {error} out in all");
    }
    space.fail(2, "in.png -s 0.5").says("from 1 up");
}

#[test]
fn tiles_do_not_change_the_file() {
    let space = Workspace::new();
    let mut random = fastrand::Rng::with_seed(3);
    space.save("noise.png", RgbaImage::from_fn(97, 61, |_, _| Rgba(random.u32(..).to_le_bytes())));
    for extension in ["png", "jpg"] {
        let files =
            [0, 16, 33].map(|tile| space.run(&format!("noise.png -o - -f {extension} -t {tile}")).stdout);
        assert!(files[0] == files[1] && files[0] == files[2]);
    }
}

#[test]
fn averaging_the_eight_turns_makes_turning_irrelevant() {
    let space = Workspace::new();
    space.save("a.png", photo(24, 17));
    space.save("b.png", imageops::rotate90(&photo(24, 17)));
    let difference = |flag: &str| {
        space.run(&format!("a.png b.png --overwrite {flag}"));
        max_difference(space.open("a_x3.png").rotate90().as_bytes(), space.open("b_x3.png").as_bytes())
    };
    assert_eq!(difference("-x"), 0);
    assert!(difference("") > 1);
}

#[test]
fn jpeg_quality_trades_size_for_accuracy() {
    let space = Workspace::new();
    space.save("in.png", photo(43, 29));
    space.run("in.png -o exact.png");
    let [low, usual, best] = [1, 92, 100].map(|quality| {
        space.run(&format!("in.png -o out.jpg --quality {quality}"));
        (
            space.read("out.jpg").len(),
            max_difference(space.open("out.jpg").as_bytes(), space.open("exact.png").as_bytes()),
        )
    });
    assert!(
        low.0 < usual.0 && usual.0 < best.0 && low.1 > usual.1 && best.1 <= 5,
        "{low:?} {usual:?} {best:?}"
    );
}

#[test]
fn pipes_carry_pictures_both_ways() {
    let space = Workspace::new();
    space.save("in.jpg", photo(9, 7));
    space.run("in.jpg -o expected.png");
    assert_eq!(
        expect(0, space.command("- -o - -f png").write_stdin(space.read("in.jpg"))).stdout,
        space.read("expected.png")
    );
}
