//! Normal maps, keys, palettes and DDS.

use image::{Rgb, RgbImage, Rgba, RgbaImage};

use crate::common::samples::{KEY, PALETTE, indexed, length_error, normal_map, sprite, sprite_indices};
use crate::common::{Workspace, photo};

/// Returns a texture's format and its levels.
fn texture(file: &[u8]) -> (dds::Format, Vec<RgbImage>) {
    let (mut decoder, mut levels) = (dds::Decoder::new(std::io::Cursor::new(file)).unwrap(), Vec::new());
    while let Some(size) = decoder.surface_info().map(|next| next.size()) {
        let level = levels.push_mut(RgbImage::new(size.width, size.height));
        decoder.read_surface(dds::ImageViewMut::new(level, size, dds::ColorFormat::RGB_U8).unwrap()).unwrap();
    }
    (decoder.format(), levels)
}

#[test]
fn a_normal_map_keeps_unit_length_in_every_mipmap_and_from_two_channels() {
    let space = Workspace::new();
    space.save("in.png", normal_map());
    space.run("in.png -o plain.png -n fast -g cpu");
    assert!(length_error(&space.open("plain.png").into_rgb8()) > 0.05);
    space.run("in.png -o out.png -n fast -g cpu --texture normal");
    assert!(length_error(&space.open("out.png").into_rgb8()) < 0.01);
    space.run("in.png -o out.dds -n fast -g cpu --texture normal");
    assert!(texture(&space.read("out.dds")).1.iter().all(|level| length_error(level) < 0.01));

    space.run("in.png -o two.dds -n nearest -s 1 --dds bc5");
    space.run("two.dds -o three.png -n fast -g cpu --texture normal");
    let three = space.open("three.png").into_rgb8();
    assert!(length_error(&three) < 0.01 && three.pixels().all(|pixel| pixel[2] >= 127));
    space.save("grey.png", image::GrayImage::new(8, 8));
    space.fail(1, "grey.png --texture normal -n fast -g cpu").says("grey.png").says("axis");
}

#[test]
fn a_key_stays_exact_and_leaves_no_fringe() {
    let space = Workspace::new();
    space.write("in.png", sprite());
    space.run("in.png -o out.bmp -n quality -s 4 -g cpu --key #FF00FF");
    let (made, source) = (space.open("out.bmp").into_rgb8(), sprite_indices());
    for (x, y, &Rgb(colour @ [red, green, blue])) in made.enumerate_pixels() {
        let near = [(0, 0), (4, 0), (0, 4), (4, 4)].map(|(dx, dy)| {
            let [x, y] = [x + dx, y + dy].map(|at| (at.saturating_sub(2) / 4).min(23) as usize);
            source[y * 24 + x] == 0
        });
        assert!(near.contains(&(colour == KEY)), "{x} {y}");
        assert!(colour == KEY || red.min(blue).saturating_sub(green) < 90, "{colour:?} at {x} {y}");
    }
    space.run("in.png -o out.jpg -n bicubic --key f0f").says("key colour");
    space.fail(2, "in.png --key pink").says("#ff00ff");
}

#[test]
fn a_palette_is_kept_whole_in_each_format_that_has_one() {
    let space = Workspace::new();
    space.write("in.png", sprite());
    let flags = "-n fast -s 4 -g cpu --keep-palette --key ff00ff";
    space.run(&format!("in.png -o out.png {flags}"));
    let (palette, indices) = indexed(&space.read("out.png"));
    assert_eq!(palette, PALETTE.concat());
    assert_eq!(Vec::from_iter(std::collections::BTreeSet::from_iter(&indices)), [&0, &1, &2, &3, &5]);
    for ending in ["bmp", "tga", "gif"] {
        space.run(&format!("in.png -o own.{ending} -n nearest -s 1"));
        assert!(!space.run(&format!("own.{ending} {flags}")).stderr.contains("rounded"));
        assert_eq!(space.open(format!("own_x4.{ending}")).into_rgb8(), space.open("out.png").into_rgb8());
        space.run(&format!("own_x4.{ending} -o back.png -n nearest -s 1"));
        let back = indexed(&space.read("back.png"));
        assert!(back.0.starts_with(&palette) && back.1 == indices, "{ending}");
    }
    space.run(&format!("in.png -o out.webp {flags}")).says("not indexed");
}

#[test]
fn alpha_of_one_bit_stays_so_and_soft_alpha_stays_soft() {
    let space = Workspace::new();
    for (inside, flag, is_hard) in
        [(255, "--keep-palette", true), (255, "--key 00ff00", true), (200, "--key 00ff00", false)]
    {
        let disc = |x: u32, y: u32| {
            Rgba([90, 40, 200, if sprite_indices()[(y * 24 + x) as usize] == 0 { 0 } else { inside }])
        };
        space.save("in.png", RgbaImage::from_fn(24, 24, disc));
        space.run(&format!("in.png -o out.png -n fast -g cpu {flag}"));
        let levels = std::collections::BTreeSet::from_iter(
            space.open("out.png").into_rgba8().pixels().map(|pixel| pixel[3]),
        );
        assert_eq!(Vec::from_iter(levels) == [0, 255], is_hard, "{flag}");
    }
}

#[test]
fn a_dds_gets_four_times_its_size_and_the_kind_that_is_named() {
    use dds::Format::*;
    let space = Workspace::new();
    space.save("in.png", photo(8, 4));
    let kinds = [
        ("bc1", BC1_UNORM),
        ("bc3", BC3_UNORM),
        ("bc4", BC4_UNORM),
        ("bc5", BC5_UNORM),
        ("rgba", B8G8R8A8_UNORM),
        ("bc7", BC7_UNORM),
    ];
    for (name, kind) in kinds {
        space.run(&format!("in.png -n fast -g cpu --dds {name} --overwrite"));
        let (format, levels) = texture(&space.read("in_x4.dds"));
        assert_eq!((format, levels[0].dimensions(), levels.len()), (kind, (32, 16), 6));
    }
    space.run("in_x4.dds -n bicubic");
    assert_eq!(texture(&space.read("in_x4_x4.dds")).0, BC7_UNORM);
    space.run("in.png -o out.png -n bicubic --dds bc1").says("--dds does nothing");
}
