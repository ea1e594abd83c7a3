//! Orientation, colour profiles, density and EXIF.

use std::io::Cursor;

use exif::{Field, In, Tag, Value};
use image::{DynamicImage, ImageDecoder, Luma, Rgb, RgbImage, imageops};

use crate::common::{P3_COLOUR, P3_IN_SRGB, Workspace, display_p3, max_difference, photo, png_with};

fn exif_block(orientation: u16, is_little_endian: bool) -> Vec<u8> {
    let resolution = || Value::Rational(vec![(300, 1).into()]);
    let fields = [
        (Tag::Make, Value::Ascii(vec![b"Pinhole".into()])),
        (Tag::Orientation, Value::Short(vec![orientation])),
        (Tag::XResolution, resolution()),
        (Tag::YResolution, resolution()),
        (Tag::PixelXDimension, Value::Short(vec![1])),
        (Tag::PixelYDimension, Value::Long(vec![1])),
        (Tag::GPSLatitudeRef, Value::Ascii(vec![b"N".into()])),
    ]
    .map(|(tag, value)| Field { tag, ifd_num: In::PRIMARY, value });
    let (mut writer, mut block) = (exif::experimental::Writer::new(), Cursor::new(Vec::new()));
    fields.iter().for_each(|field| writer.push_field(field));
    writer.write(&mut block, is_little_endian).unwrap();
    block.into_inner()
}

fn exif_of(file: &[u8]) -> impl Fn(Tag) -> Option<String> + use<> {
    let exif = exif::Reader::new().read_from_container(&mut Cursor::new(file)).ok();
    move |tag| Some(exif.as_ref()?.get_field(tag, In::PRIMARY)?.display_value().to_string())
}

pub fn profile_of(file: &[u8]) -> Option<Vec<u8>> {
    if file.starts_with(b"II") {
        return tiff::decoder::Decoder::new(Cursor::new(file))
            .unwrap()
            .get_tag_u8_vec(tiff::tags::Tag::IccProfile)
            .ok();
    }
    let reader = image::ImageReader::new(Cursor::new(file)).with_guessed_format().unwrap();
    reader.into_decoder().unwrap().icc_profile().unwrap()
}

fn png_info(file: &[u8]) -> png::Info<'static> {
    png::Decoder::new(Cursor::new(file)).read_info().unwrap().info().clone()
}

fn centre(space: &Workspace, name: &str) -> [u8; 3] {
    space.open(name).into_rgb8().get_pixel(12, 12).0
}

#[test]
fn a_letter_f_comes_out_upright_from_every_orientation() {
    let space = Workspace::new();
    let is_ink = |x, y| (x < 8 || y < 8 || (16..24).contains(&y) && x < 16) as u8;
    let upright = DynamicImage::from(image::ImageBuffer::from_fn(24, 40, |x, y| Luma([255 * is_ink(x, y)])))
        .into_rgb8();
    let mirrored = imageops::flip_horizontal(&upright);
    // How a camera would have stored it, for orientations 1 to 8.
    let stored = [
        upright.clone(),
        mirrored.clone(),
        imageops::rotate180(&upright),
        imageops::flip_vertical(&upright),
        imageops::rotate270(&mirrored),
        imageops::rotate270(&upright),
        imageops::rotate90(&mirrored),
        imageops::rotate90(&upright),
    ];
    space.save("upright.png", upright);
    space.run("upright.png -o expected.png -n fast");
    for (orientation, picture) in (1..).zip(stored) {
        let mut file = Vec::new();
        let mut encoder = jpeg_encoder::Encoder::new(&mut file, 100);
        encoder.add_exif_metadata(&exif_block(orientation, orientation % 2 == 0)).unwrap();
        encoder
            .encode(&picture, picture.width() as u16, picture.height() as u16, jpeg_encoder::ColorType::Rgb)
            .unwrap();
        space.write("in.jpg", file);
        space.run("in.jpg -o out.png -n fast");
        assert_eq!(space.open("out.png").width(), 72);
        assert!(
            max_difference(space.open("out.png").as_bytes(), space.open("expected.png").as_bytes()) <= 2,
            "{orientation}"
        );
        assert_eq!(
            exif_of(&space.read("out.png"))(Tag::Orientation).unwrap(),
            "row 0 at top and column 0 at left"
        );
    }
}

#[test]
fn exif_is_kept_with_its_sizes_corrected_unless_stripped() {
    let space = Workspace::new();
    space.write(
        "in.png",
        png_with(&photo(20, 10), |info| info.exif_metadata = Some(exif_block(6, false).into())),
    );
    for extension in ["png", "jpg", "webp", "tiff"] {
        space.run(&format!("in.png -o once.{extension}"));
        space.run(&format!("once.{extension} -s 1 -o twice.{extension}"));
        for name in ["once", "twice"] {
            let exif = exif_of(&space.read(format!("{name}.{extension}")));
            let found = [
                Tag::Make,
                Tag::GPSLatitudeRef,
                Tag::PixelXDimension,
                Tag::PixelYDimension,
                Tag::XResolution,
            ]
            .map(|tag| exif(tag).unwrap_or_default());
            assert_eq!(found, ["\"Pinhole\"", "N", "30", "60", "900"], "{name}.{extension}");
        }
        space.run(&format!("in.png --strip -o bare.{extension}"));
        assert_eq!(exif_of(&space.read(format!("bare.{extension}")))(Tag::Make), None);
        assert_eq!(space.open(format!("bare.{extension}")).width(), 30);
    }
    space.run("in.png -o out.bmp").says("no room for the EXIF");
}

#[test]
fn a_profile_is_kept_byte_for_byte_or_its_colours_are_converted() {
    let space = Workspace::new();
    let flat = RgbImage::from_pixel(8, 8, Rgb(P3_COLOUR));
    space.write("in.png", png_with(&flat, |info| info.icc_profile = Some(display_p3().into())));
    for extension in ["png", "jpg", "webp", "tiff"] {
        space.run(&format!("in.png -o once.{extension}"));
        space.run(&format!("once.{extension} -o twice.png"));
        for name in [&format!("once.{extension}"), "twice.png"] {
            assert_eq!(profile_of(&space.read(name)), Some(display_p3()), "{name}");
            assert!(max_difference(&centre(&space, name), &P3_COLOUR) <= 1);
        }
    }
    for (name, flag) in [("out.bmp", ""), ("out.tga", ""), ("bare.png", "--strip")] {
        space.run(&format!("in.png -o {name} {flag}")).says("converted to sRGB");
        assert!(max_difference(&centre(&space, name), &P3_IN_SRGB) <= 1, "{:?}", centre(&space, name));
    }
    assert_eq!(profile_of(&space.read("bare.png")), None);
}

#[test]
fn png_gamma_and_cicp_are_kept_or_honoured() {
    let space = Workspace::new();
    let linear = Some(png::ScaledFloat::new(1.0));
    space.write(
        "linear.png",
        png_with(&RgbImage::from_pixel(8, 8, Rgb([55; 3])), |info| info.source_gamma = linear),
    );
    let codes = crate::common::code_points(12, 13);
    let flat = RgbImage::from_pixel(8, 8, Rgb(P3_COLOUR));
    space.write("p3.png", png_with(&flat, |info| info.coding_independent_code_points = Some(codes)));
    space.run("linear.png p3.png -o kept/");
    assert_eq!(png_info(&space.read("kept/linear.png")).gama_chunk, linear);
    assert_eq!(png_info(&space.read("kept/p3.png")).coding_independent_code_points, Some(codes));

    // A JPEG gets a profile that says the same.
    space.run("linear.png p3.png -o jpeg/ -f jpg");
    for source in ["linear.png p3.png", "jpeg"] {
        space.run(&format!("{source} -o srgb/ -f bmp --overwrite"));
        assert!(max_difference(&centre(&space, "srgb/linear.bmp"), &[128; 3]) <= 1);
        assert!(max_difference(&centre(&space, "srgb/p3.bmp"), &P3_IN_SRGB) <= 2);
    }
}

#[test]
fn the_print_size_holds_through_every_format_that_has_one() {
    let space = Workspace::new();
    let dots = |per_inch: f64| (per_inch / 0.0254).round() as u32;
    let density = png::PixelDimensions { xppu: dots(300.0), yppu: dots(150.0), unit: png::Unit::Meter };
    space.write("in.png", png_with(&photo(8, 8), |info| info.pixel_dims = Some(density)));
    for extension in ["png", "jpg", "webp", "tiff", "bmp"] {
        space.run(&format!("in.png -o large.{extension}"));
        space.run(&format!("large.{extension} -s 1 -o back.png"));
        let back = png_info(&space.read("back.png")).pixel_dims.unwrap();
        assert_eq!((back.xppu, back.yppu), (dots(900.0), dots(450.0)), "{extension}");
    }
    assert_eq!(space.read("large.jpg")[13..18], [1, 0x03, 0x84, 0x01, 0xc2], "JFIF's inches, 900 and 450");
}

#[test]
fn cmyk_and_ycck_come_out_as_rgb_without_their_profile() {
    let space = Workspace::new();
    let mut profile = vec![0; 200];
    profile[16..20].copy_from_slice(b"CMYK");
    for colour in [jpeg_encoder::ColorType::Cmyk, jpeg_encoder::ColorType::CmykAsYcck] {
        for (inks, rgb) in [([255, 0, 0, 0], [0, 255, 255]), ([0, 128, 255, 51], [204, 102, 0])] {
            let mut file = Vec::new();
            let mut encoder = jpeg_encoder::Encoder::new(&mut file, 100);
            encoder.add_icc_profile(&profile).unwrap();
            encoder.encode(&inks.repeat(64), 8, 8, colour).unwrap();
            space.write("in.jpg", file);
            space.run("in.jpg -o out.png");
            let found = centre(&space, "out.png");
            assert!(max_difference(&found, &rgb) <= 2, "{colour:?}: {found:?}");
            assert_eq!(profile_of(&space.read("out.png")), None);
        }
    }
}
