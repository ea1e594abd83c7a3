//! Crops, filled sizes, grey, and a comic's double pages.

use image::{Rgb, RgbImage, imageops};

use crate::common::samples::{png_bytes, unzipped, zipped};
use crate::common::{Workspace, photo, png_with};

#[test]
fn a_crop_is_the_upscaled_part_and_auto_finds_black_and_white_margins() {
    let space = Workspace::new();
    let inner = RgbImage::from_fn(20, 12, |x, y| Rgb([60 + 5 * x as u8, 90, 60 + 9 * y as u8]));
    space.save("inner.png", inner.clone());
    space.run("inner.png -o expected.png -n fast -g cpu");
    for (level, crop) in [(3, "auto"), (250, "auto"), (128, "20:12:5:3")] {
        let mut framed = RgbImage::from_pixel(31, 19, Rgb([level; 3]));
        imageops::replace(&mut framed, &inner, 5, 3);
        space.save("in.png", framed);
        space.run(&format!("in.png -o out.png -n fast -g cpu --crop {crop}"));
        assert_eq!(space.open("out.png"), space.open("expected.png"));
    }
    space.fail(1, "in.png --crop 20:12:12:0").says("in.png").says("inside its 31x19");
}

#[test]
fn a_filled_size_is_the_middle_of_the_enlargement_either_way_round() {
    let space = Workspace::new();
    space.save("in.png", photo(20, 40));
    space.run("in.png -o whole.png -n fast -g cpu -s 3");
    for (size, x, y, width, height) in [
        ("--fit 60x30", 0, 45, 60, 30),
        ("--print 3x2in --dpi 30", 0, 15, 60, 90),
        ("--fit 30x120", 15, 0, 30, 120),
    ] {
        space
            .run(&format!("in.png -o out.png -n fast -g cpu {size} --fill"))
            .says(&format!("({width}x{height},"));
        assert_eq!(space.open("out.png"), space.open("whole.png").crop_imm(x, y, width, height));
    }
    space.fail(2, "in.png --fill").says("--fit");
}

#[test]
fn faces_move_with_a_crop_and_nothing_of_what_was_cut_off_stays() {
    let face = |name: &str, x: f32| {
        format!("<r:li m:Name='{name}'><m:Area a:x='{x}' a:y='0.5' a:w='0.1' a:h='0.2'/></r:li>")
    };
    let packet = format!(
        "<r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns:a='http://ns.adobe.com/xmp/sType/Area#' \
         xmlns:m='http://www.metadataworkinggroup.com/schemas/regions/' xmlns:g='http://ns.adobe.com/xap/1.0/g/img/'>\
         <r:Bag>{}{}</r:Bag><g:image>SMALLCOPY</g:image></r:RDF>",
        face("Left", 0.2),
        face("Right", 0.7)
    );
    let mut exif = exif::experimental::Writer::new();
    let artist = exif::Field {
        tag: exif::Tag::Artist,
        ifd_num: exif::In::PRIMARY,
        value: exif::Value::Ascii(vec!["Painter".into()]),
    };
    let mut block = std::io::Cursor::new(Vec::new());
    exif.push_field(&artist);
    exif.set_jpeg(b"SMALLCOPY", exif::In::THUMBNAIL);
    exif.write(&mut block, true).unwrap();
    let space = Workspace::new();
    let file = png_with(&photo(40, 20), |info| {
        info.utf8_text.push(png::text_metadata::ITXtChunk::new("XML:com.adobe.xmp", packet));
        info.exif_metadata = Some(block.into_inner().into());
    });
    space.write("in.png", file);
    space.run("in.png -o out.jpg -n bicubic --crop 20:20:20:0");
    let made = String::from_utf8_lossy(&space.read("out.jpg")).into_owned();
    assert!(made.contains("a:x='0.4' a:y='0.5' a:w='0.2'") && made.contains("Painter"), "{made}");
    assert!(!made.contains("Left") && !made.contains("SMALLCOPY"));
}

const INFO: &str = r#"<?xml version="1.0"?>
<ComicInfo><Title>Ä &amp; B</Title><PageCount>3</PageCount><Pages>
  <Page Image="0" ImageSize="1" ImageWidth="20" ImageHeight="30" Type="FrontCover"/>
  <Page Image="1" DoublePage="true" ImageWidth="40" ImageHeight="30"/>
  <Page Image="2" ImageWidth="21" ImageHeight="30"/>
</Pages></ComicInfo>"#;

#[test]
fn double_pages_are_split_or_turned_and_the_description_stays_true() {
    let space = Workspace::new();
    let [cover, spread, last] = [20, 40, 21].map(|width| png_bytes(photo(width, 30)));
    let wide: Vec<u8> =
        "\u{feff}".encode_utf16().chain(INFO.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let [left, right] = [0, 20].map(|x| imageops::crop_imm(&photo(40, 30), x, 0, 20, 30).to_image());
    for (how, info, halves) in [
        ("split", INFO.as_bytes(), vec![&left, &right]),
        ("split-rtl", &wide, vec![&right, &left]),
        ("rotate", INFO.as_bytes(), vec![&imageops::rotate90(&photo(40, 30))]),
    ] {
        space.write(
            "in.cbz",
            zipped(&[("ComicInfo.xml", info), ("p1.png", &cover), ("p9.png", &spread), ("p10.png", &last)]),
        );
        space.run(&format!("in.cbz -o out.cbz -n nearest -s 2 --spreads {how}"));
        let entries = unzipped(&space.read("out.cbz"));
        let (text, mut count) = (encoding_rs::UTF_8.decode(&entries[0].1).0, 0);
        for (entry, half) in entries[2..].iter().zip(&halves) {
            let (width, height) = (2 * half.width(), 2 * half.height());
            assert_eq!(
                image::load_from_memory(&entry.1).unwrap().into_rgb8(),
                imageops::resize(*half, width, height, imageops::Nearest)
            );
            count += 1;
            assert!(
                text.contains(&format!(
                    r#"Image="{count}" DoublePage="false" ImageWidth="{width}" ImageHeight="{height}""#
                )),
                "{text}"
            );
        }
        assert_eq!(
            (&*entries[2].0, &entries[0].1[..2]),
            (if count == 2 { "p9.1.png" } else { "p9.png" }, &info[..2])
        );
        for part in [
            format!("<Title>Ä &amp; B</Title><PageCount>{}<", count + 2),
            format!(r#"ImageSize="{}" ImageWidth="40" ImageHeight="60" Type"#, entries[1].1.len()),
            format!(r#"Image="{}" ImageWidth="42""#, count + 1),
        ] {
            assert!(text.contains(&part), "{part} in {text}");
        }
    }
}

#[test]
fn a_bad_page_stops_a_book_unless_it_is_to_be_copied() {
    let (space, page) = (Workspace::new(), png_bytes(photo(20, 30)));
    space.write("in.cbz", zipped(&[("1.png", &page[..200]), ("2.png", &page)]));
    space.fail(1, "in.cbz -n bicubic").says("1.png").says("--ignore-damage");
    space.run("in.cbz -n bicubic --ignore-damage --grey").says("1.png was copied");
    let entries = unzipped(&space.read("in_x3.cbz"));
    assert_eq!(
        (&entries[0].1[..], image::load_from_memory(&entries[1].1).unwrap().color()),
        (&page[..200], image::ColorType::L8)
    );
    space.write("bad.cbz", zipped(&[("1.png", &page[..200])]));
    space.fail(1, "bad.cbz -n bicubic --ignore-damage").says("none of its pages");
}

#[test]
fn grey_is_each_colours_luma() {
    let space = Workspace::new();
    space.save(
        "in.png",
        RgbImage::from_fn(3, 1, |x, _| Rgb([0, 1, 2].map(|channel| 255 * u8::from(channel == x)))),
    );
    space.run("in.png -o out.png -n nearest -s 1 --grey");
    assert_eq!(space.open("out.png").as_bytes(), [76, 150, 29]);
}
