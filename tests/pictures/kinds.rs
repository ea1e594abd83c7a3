//! Pictures that are more than rows of sRGB pixels: HDR, palettes, faxes and marked faces.

use image::RgbImage;
use png::{BitDepth, ColorType};

use crate::common::{Workspace, expect, photo, png_of, png_with};

#[test]
fn hdr_is_tone_mapped_where_the_format_cannot_state_it() {
    let space = Workspace::new();
    // Black, a mid grey, paper white and a highlight.
    for (transfer_function, levels) in [(16, [0, 97, 148, 192]), (18, [0, 97, 191, 250])] {
        let codes = crate::common::code_points(9, transfer_function);
        let picture = RgbImage::from_fn(64, 16, |x, _| [levels[x as usize / 16]; 3].into());
        space.write("in.png", png_with(&picture, |info| info.coding_independent_code_points = Some(codes)));
        space.run("in.png -o in.avif -n nearest -s 1 --quality 100");
        for (input, output) in [("in.png", "out.bmp"), ("in.avif", "out.jpg"), ("in.png", "out.tiff")] {
            space.run(&format!("{input} -o {output} -n nearest -s 1")).says("tone-mapped");
            let result = space.open(output).into_luma8();
            let [black, grey, paper, highlight] = [8, 24, 40, 56].map(|x| result.get_pixel(x, 8)[0]);
            assert!(
                black < 3 && (90..115).contains(&grey) && paper >= 200 && highlight > paper + 10,
                "{grey} {paper} {highlight}"
            );
        }
    }
}

#[test]
fn a_profile_that_we_make_has_the_tags_that_icc_demands() {
    let space = Workspace::new();
    let codes = crate::common::code_points(12, 13);
    space.write("p3.png", png_with(&photo(8, 8), |info| info.coding_independent_code_points = Some(codes)));
    space.write(
        "linear.png",
        png_with(&photo(8, 8), |info| info.source_gamma = Some(png::ScaledFloat::new(1.0))),
    );
    for input in ["p3.png", "linear.png"] {
        space.run(&format!("{input} -o out.jpg"));
        let icc = crate::metadata::profile_of(&space.read("out.jpg")).unwrap();
        let profile = moxcms::ColorProfile::new_from_slice(&icc).unwrap();
        assert!(profile.description.is_some() && profile.copyright.is_some());
        assert!((profile.media_white_point.unwrap().z - 0.8249).abs() < 1e-4);
        // From D65 to D50, blue loses about a quarter.
        assert!((profile.chromatic_adaptation.unwrap().v[2][2] - 0.752).abs() < 0.002);
    }
}

fn indexed(palette: &[u8], alphas: Option<&[u8]>) -> Vec<u8> {
    let mut info = png::Info::with_size(8, 8);
    (info.color_type, info.bit_depth, info.palette) =
        (ColorType::Indexed, BitDepth::Two, Some(palette.into()));
    info.trns = alphas.map(Into::into);
    png_of(info, &[0b00_01_10_11; 16])
}

#[test]
fn a_grey_palette_gives_a_grey_result() {
    let space = Workspace::new();
    space.write("in.png", indexed(&[0, 90, 170, 255].map(|level| [level; 3]).concat(), None));
    for ending in ["gif", "bmp"] {
        space.run(&format!("in.png -o in.{ending} -n nearest -s 1"));
    }
    for input in ["in.png", "in.gif", "in.bmp"] {
        space.run(&format!("{input} -o out.png -n art"));
        assert_eq!(space.open("out.png").color(), image::ColorType::L8, "{input}");
    }
}

#[test]
fn nearest_keeps_a_sprites_palette_and_its_numbers() {
    let space = Workspace::new();
    // Two entries have one colour.
    let (palette, alphas) = ([255, 0, 255, 9, 99, 199, 9, 99, 199, 1, 2, 3], [0]);
    space.write("in.png", indexed(&palette, Some(&alphas)));
    space.write("opaque.png", indexed(&palette, None));
    space.run("opaque.png -o opaque.bmp -n nearest -s 1");
    for (input, alphas) in [("in.png", Some(&alphas[..])), ("opaque.bmp", None)] {
        space.run(&format!("{input} -o out.png -n nearest -s 2"));
        let mut reader = png::Decoder::new(std::io::Cursor::new(space.read("out.png"))).read_info().unwrap();
        assert_eq!(
            (reader.info().palette.as_deref(), reader.info().trns.as_deref()),
            (Some(&palette[..]), alphas)
        );
        assert_eq!(reader.next_row().unwrap().unwrap().data()[..8], [0, 0, 1, 1, 2, 2, 3, 3]);
    }
}

#[test]
fn pixels_that_are_not_square_become_so_where_their_shape_would_be_lost() {
    let space = Workspace::new();
    // One inch each way.
    let density = png::PixelDimensions { xppu: 1969, yppu: 984, unit: png::Unit::Meter };
    space.write("fax.png", png_with(&photo(50, 25), |info| info.pixel_dims = Some(density)));
    for (flags, size) in [
        ("--print 1x1in", (300, 300)),
        ("--fit 80x60", (60, 60)),
        ("-s 2 --strip", (100, 100)),
        ("-s 2", (100, 50)),
    ] {
        space.run(&format!("fax.png -o out.png {flags}"));
        assert_eq!(space.open("out.png").into_rgb8().dimensions(), size, "{flags}");
    }
}

#[test]
fn faces_turn_with_the_picture() {
    let space = Workspace::new();
    let packet = r#"<x xmlns:tiff="http://ns.adobe.com/tiff/1.0/" xmlns:rs="http://www.metadataworkinggroup.com/schemas/regions/"
        xmlns:a="http://ns.adobe.com/xmp/sType/Area#" xmlns:d="http://ns.adobe.com/xap/1.0/sType/Dimensions#"
        xmlns:mp="http://ns.microsoft.com/photo/1.2/t/Region#" tiff:Orientation="6"><rs:AppliedToDimensions d:w="16" d:h="12"/>
        <rs:Area a:x="0.25" a:y="0.25" a:w="0.125" a:h="0.25"/><rs:Area><a:x>0.1</a:x><a:y>0.2</a:y></rs:Area>
        <mp:Rectangle>0.1, 0.2, 0.3, 0.4</mp:Rectangle></x>"#;
    let text = png::text_metadata::ITXtChunk::new("XML:com.adobe.xmp", packet);
    space.write("in.png", png_with(&photo(16, 12), |info| info.utf8_text.push(text)));
    space.run("in.png -o out.jpg");
    let result = String::from_utf8_lossy(&space.read("out.jpg")).into_owned();
    for words in [
        r#"d:w="36" d:h="48""#,
        r#"a:x="0.75" a:y="0.25" a:w="0.25" a:h="0.125""#,
        "<a:x>0.8</a:x><a:y>0.1<",
        ">0.4, 0.1, 0.4, 0.3<",
    ] {
        assert!(result.contains(words), "{words}");
    }
}

#[test]
fn a_jpeg_needs_no_end_mark_and_may_be_coded_arithmetically() {
    use libjpeg_turbo_rs::{PixelFormat, Subsampling};
    let (space, picture) = (Workspace::new(), photo(48, 32));
    let result = |file: &[u8]| {
        space.write("in.jpg", file);
        space.run("in.jpg -o out.png -n nearest -s 1");
        space.open("out.png").into_rgb8()
    };
    let [baseline, progressive, arithmetic] = [
        libjpeg_turbo_rs::compress,
        libjpeg_turbo_rs::compress_progressive,
        libjpeg_turbo_rs::compress_arithmetic,
    ]
    .map(|compress| compress(&picture, 48, 32, PixelFormat::Rgb, 90, Subsampling::S444).unwrap());
    for file in [&baseline, &progressive] {
        assert_eq!(result(&file[..file.len() - 2]), result(file));
    }
    assert!(crate::common::max_difference(&result(&arithmetic), &result(&baseline)) <= 3);
    let last_scan = memchr::memmem::rfind(&progressive, &[0xff, 0xda]).unwrap();
    for cut in
        [&progressive[..last_scan], &baseline[..baseline.len() - 9], &arithmetic[..arithmetic.len() - 9]]
    {
        space.write("in.jpg", cut);
        space.fail(1, "in.jpg").says("cut off");
    }
}

#[test]
fn avif_grids_may_share_their_tiles_and_give_each_its_alpha() {
    use gamut_isobmff::{Item, ItemReference, PropertyKind};
    let space = Workspace::new();
    let noisy = |x: u32, y: u32| {
        image::Rgba([(x * y * 37 % 251) as u8, (x * 4) as u8, 99, if x < 32 { 255 } else { 0 }])
    };
    space.save("tile.png", image::RgbaImage::from_fn(64, 64, noisy));
    space.run("tile.png -o tile.avif -n nearest -s 1 --alpha separate");
    let mut file = gamut_isobmff::read(&space.read("tile.avif")).unwrap();
    let (colour, alpha) = (file.items[0].clone(), file.items[1].clone());
    let refer = |kind: &[u8; 4], to_item_ids| vec![ItemReference { reference_type: *kind, to_item_ids }];
    let (payload, references) = (vec![0, 0, 0, 3, 1, 0, 0, 64], refer(b"dimg", vec![2, 3, 4, 5]));
    let mut grid = Item { item_type: *b"grid", payload, references, ..colour.clone() };
    grid.properties.retain(|property| matches!(property.kind, PropertyKind::ImageSpatialExtents { .. }));
    grid.properties[0].kind = PropertyKind::ImageSpatialExtents { width: 256, height: 64 };
    file.items = vec![grid];
    let alpha_of = |id| Item { id: id + 4, references: refer(b"auxl", vec![id]), ..alpha.clone() };
    file.items.extend((2..6).map(alpha_of));
    file.items.extend((2..6).map(|id| Item { id, ..colour.clone() }));
    let mut bytes = gamut_isobmff::write(&file).unwrap();
    // The last three tiles are pointed at the first one's bytes, and their own are cut off.
    let (length, first) = (colour.payload.len(), bytes.len() - 4 * colour.payload.len());
    for tile in 1..4 {
        let extent = [first + tile * length, length].map(|number| (number as u32).to_be_bytes()).concat();
        let at = memchr::memmem::find(&bytes, &extent).unwrap();
        bytes[at..at + 4].copy_from_slice(&(first as u32).to_be_bytes());
    }
    bytes.truncate(first + length);
    let data = memchr::memmem::find(&bytes, b"mdat").unwrap() - 4;
    bytes[data..data + 4].copy_from_slice(&((first + length - data) as u32).to_be_bytes());
    space.write("grid.avif", bytes);
    space.run("grid.avif tile.avif -o out/ -f png -n nearest -s 1");
    let [grid, tile] = ["out/grid.png", "out/tile.png"].map(|name| space.open(name).into_rgba8());
    assert!(
        grid.width() == 256
            && grid.enumerate_pixels().all(|(x, y, pixel)| pixel == tile.get_pixel(x % 64, y))
    );
    assert!(grid.get_pixel(250, 9)[3] < 3);
}

#[test]
fn an_avifs_matrix_may_follow_from_its_primaries() {
    let space = Workspace::new();
    space.save("in.png", photo(16, 16));
    space.run("in.png -o in.avif -n nearest -s 1");
    let mut file = space.read("in.avif");
    let matrix = memchr::memmem::find(&file, b"nclx").unwrap() + 9;
    // The primaries are BT.709's, so its matrix, which is number 1, must follow.
    let [stated, derived] = [1, 12].map(|code| {
        file[matrix] = code;
        space.write("in.avif", &file);
        space.run("in.avif -o out.png -n nearest -s 1");
        space.open("out.png")
    });
    assert_eq!(stated, derived);
}

#[test]
fn standard_input_takes_one_picture_and_a_still_gets_a_number() {
    let space = Workspace::new();
    for name in ["in.png", "in.jpg", "in.webp", "in.bmp"] {
        space.save(name, photo(8, 8));
        expect(1, space.command("- -o out.png").write_stdin(space.read(name).repeat(2)))
            .says("several pictures");
    }
    space.run("in.png -o frames/%04d.png");
    assert_eq!(space.open("frames/0001.png").width(), 24);
}
