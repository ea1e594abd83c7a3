//! Files as scanners, phones and editors write them.

use std::process::Command;

use image::{GrayImage, Luma, RgbImage};

use crate::common::{Workspace, max_difference, photo};

const SIZE: [u16; 2] = [40, 24];
const BITS: u16 = 258;
const PHOTOMETRIC: u16 = 262;
const SAMPLES: u16 = 277;

/// An uncompressed TIFF of one strip, whose tags are all shorts.
fn tiff(own: &[(u16, &[u16])], pixels: &[u8]) -> Vec<u8> {
    let usual =
        [(256, &SIZE[..1]), (257, &SIZE[1..]), (273, &[8]), (278, &SIZE[1..]), (279, &[pixels.len() as u16])];
    let (mut tags, mut body, mut directory) = ([&usual, own].concat(), pixels.to_vec(), Vec::new());
    tags.sort();
    for (tag, values) in &tags {
        let mut bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        if bytes.len() > 4 {
            let offset = (8 + body.len() as u32).to_le_bytes();
            body.extend(std::mem::replace(&mut bytes, offset.into()));
        }
        bytes.resize(4, 0);
        directory
            .extend([&tag.to_le_bytes()[..], &[3, 0], &(values.len() as u32).to_le_bytes(), &bytes].concat());
    }
    let start = (8 + body.len() as u32).to_le_bytes();
    [&b"II*\0"[..], &start, &body, &(tags.len() as u16).to_le_bytes(), &directory, &[0; 4]].concat()
}

impl Workspace {
    /// Insists that `name` gives what `plain.png` gives.
    #[track_caller]
    fn assert_like_plain(&self, name: &str, tolerance: u8) {
        // A smaller size runs no network, which would magnify a lossy decoder's rounding.
        let width = self.open("plain.png").width() - 1;
        let result = |input: &str| {
            self.run(&format!("{input} -o result.png --width {width}"));
            self.open("result.png").into_rgba8()
        };
        let (found, expected) = (result(name), result("plain.png"));
        assert!(
            found.dimensions() == expected.dimensions() && max_difference(&found, &expected) <= tolerance,
            "{name}"
        );
    }

    #[track_caller]
    fn assert_forms_like_plain(&self, file: Vec<u8>, forms: &[&str], tolerance: u8) {
        self.write("source.tif", file);
        self.assert_like_plain("source.tif", 0);
        for form in forms {
            let name = format!("form{}.tif", form.replace(' ', ""));
            let mut tiffcp = Command::new("tiffcp");
            tiffcp.current_dir(self.path("")).args(form.split(' ')).args(["source.tif", &name]);
            assert!(tiffcp.status().expect("libtiff's tools are installed").success());
            self.assert_like_plain(&name, tolerance);
        }
    }
}

fn grey(level: impl Fn(u32, u32) -> u32) -> GrayImage {
    GrayImage::from_fn(40, 24, |x, y| Luma([level(x, y) as u8]))
}

#[test]
fn colour_tiffs_in_every_arrangement() {
    let (space, picture) = (Workspace::new(), photo(40, 24));
    space.save("plain.png", picture.clone());
    let file = tiff(&[(BITS, &[8; 3]), (PHOTOMETRIC, &[2]), (SAMPLES, &[3])], &picture);
    let forms = [
        "-f lsb2msb",
        "-f lsb2msb -c lzw:2",
        "-t -w 16 -l 16 -p separate -c lzw",
        "-B -c zip",
        "-8 -c packbits -r 5",
    ];
    space.assert_forms_like_plain(file, &forms, 0);

    let smooth = RgbImage::from_fn(40, 24, |x, y| image::Rgb([200 - x as u8, 60 + y as u8, 30]));
    space.save("plain.png", smooth.clone());
    let file = tiff(&[(BITS, &[8; 3]), (PHOTOMETRIC, &[2]), (SAMPLES, &[3])], &smooth);
    space.assert_forms_like_plain(file, &["-c jpeg:100 -r 16", "-c jpeg:r:100 -r 16"], 3);
}

#[test]
fn faxes_small_greys_palettes_and_spare_samples() {
    let space = Workspace::new();
    let page = grey(|x, y| if (x / 3 + y / 5) % 3 == 0 { 0 } else { 255 });
    space.save("plain.png", page.clone());
    let bits: Vec<u8> = page
        .chunks(8)
        .map(|run| run.iter().fold(0, |byte, &level| byte << 1 | u8::from(level == 0)))
        .collect();
    let forms = ["-c g3", "-c g3:2d:fill", "-c g4", "-c g4 -f lsb2msb"];
    space.assert_forms_like_plain(tiff(&[(BITS, &[1]), (PHOTOMETRIC, &[0])], &bits), &forms, 0);

    let steps = grey(|x, y| (x + y) % 16 * 17);
    space.save("plain.png", steps.clone());
    let nibbles: Vec<u8> = steps.chunks(2).map(|pair| pair[0] & 0xf0 | pair[1] & 0x0f).collect();
    space.assert_forms_like_plain(tiff(&[(BITS, &[4]), (PHOTOMETRIC, &[1])], &nibbles), &["-c lzw"], 0);
    let with_spare: Vec<u8> = steps.iter().flat_map(|&level| [level, 77]).collect();
    let tags = [(BITS, &[8, 8][..]), (PHOTOMETRIC, &[1]), (SAMPLES, &[2]), (338, &[0])];
    space.assert_forms_like_plain(tiff(&tags, &with_spare), &[], 0);

    let colour = |index: u8| [index, 255 - index, index / 2];
    space.save("plain.png", RgbImage::from_fn(40, 24, |x, y| image::Rgb(colour(steps[(x, y)].0[0]))));
    let map: Vec<u16> = (0..768).map(|entry| u16::from(colour(entry as u8)[entry / 256]) * 257).collect();
    let file = tiff(&[(BITS, &[8]), (PHOTOMETRIC, &[3]), (320, &map)], &steps);
    space.assert_forms_like_plain(file, &["-c lzw"], 0);
}

#[test]
fn camera_raw_and_rare_tiffs_are_refused_in_plain_words() {
    let (space, pixels) = (Workspace::new(), grey(|x, _| x));
    space.write("raw.dng", tiff(&[(BITS, &[8]), (PHOTOMETRIC, &[1]), (50_706, &[1, 4])], &pixels));
    space.fail(1, "raw.dng -o out.png").says("camera raw");
    space.write("rare.tif", tiff(&[(BITS, &[8]), (PHOTOMETRIC, &[1]), (259, &[32_809])], &pixels));
    space.fail(1, "rare.tif").says("save it again");
}

#[test]
fn a_tga_with_no_alpha_bits_is_opaque_and_our_runs_end_with_their_rows() {
    let (space, picture) = (Workspace::new(), photo(40, 24));
    space.save("plain.png", picture.clone());
    let header = [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 40, 0, 24, 0, 32, 0x20];
    let pixels = picture.pixels().flat_map(|&image::Rgb([red, green, blue])| [blue, green, red, 0]);
    space.write("in.tga", header.into_iter().chain(pixels).collect::<Vec<_>>());
    space.assert_like_plain("in.tga", 0);

    space.save("flat.png", RgbImage::new(10, 10));
    space.run("flat.png -o flat.tga");
    assert_eq!(space.read("flat.tga")[18..], [0x80 + 29, 0, 0, 0].repeat(30));
}

#[test]
fn a_jpeg_is_turned_by_xmp_or_its_first_exif_and_a_motion_photo_is_told() {
    let space = Workspace::new();
    space.save("bare.jpg", photo(40, 24));
    let (bare, turned) = (space.read("bare.jpg"), space.open("bare.jpg").rotate90());
    let with = |blocks: &[&[u8]]| {
        let segment =
            |block: &&[u8]| [&[0xff, 0xe1], &(block.len() as u16 + 2).to_be_bytes(), *block].concat();
        [&bare[..2], &blocks.iter().flat_map(segment).collect::<Vec<_>>(), &bare[2..]].concat()
    };
    let exif = |tag: [u8; 2]| {
        [&b"Exif\0\0II*\0\x08\0\0\0\x01\0"[..], &tag, &[3, 0, 1, 0, 0, 0, 6, 0, 0, 0, 0, 0, 0, 0]].concat()
    };
    let xmp = b"http://ns.adobe.com/xap/1.0/\0<rdf:RDF><rdf:Description tiff:Orientation=\"6\"/></rdf:RDF>";
    space.save("plain.png", turned);
    space.write("xmp.jpg", with(&[xmp]));
    space.write("two.jpg", with(&[&exif([0x12, 1]), &exif([0x13, 2])]));
    ["xmp.jpg", "two.jpg"].iter().for_each(|name| space.assert_like_plain(name, 3));

    space.write("motion.jpg", [&bare, &b"\0\0\0\x18ftypmp42\0\0\0\0isommp42\0\0\0\x08mdat"[..]].concat());
    space.run("motion.jpg").says("motion photo");
}
