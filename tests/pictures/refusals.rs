//! What cannot be done is refused by name, and leaves nothing behind.

use std::io::Cursor;

use image::{Frame, Rgba, RgbaImage};

use crate::EXTENSIONS;
use crate::common::{NO_DRIVER, Workspace, expect, photo};

fn riff_chunk(name: &[u8], contents: &[u8]) -> Vec<u8> {
    [name, &(contents.len() as u32).to_le_bytes(), contents, &[0][..contents.len() % 2]].concat()
}

#[test]
fn more_than_one_frame_is_never_silently_the_first() {
    let space = Workspace::new();
    let frames = [0, 255].map(|red| RgbaImage::from_pixel(4, 4, Rgba([red, 0, 0, 255])));

    let mut gif = Vec::new();
    image::codecs::gif::GifEncoder::new(&mut gif).encode_frames(frames.clone().map(Frame::new)).unwrap();

    let mut apng = Vec::new();
    let mut encoder = png::Encoder::new(&mut apng, 4, 4);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    frames.iter().for_each(|frame| writer.write_image_data(frame).unwrap());
    writer.finish().unwrap();

    space.save("still.webp", frames[0].clone());
    let frame = riff_chunk(
        b"ANMF",
        &[&[0, 0, 0, 0, 0, 0, 3, 0, 0, 3, 0, 0, 50, 0, 0, 0], &space.read("still.webp")[12..]].concat(),
    );
    let header =
        [riff_chunk(b"VP8X", &[2, 0, 0, 0, 3, 0, 0, 3, 0, 0]), riff_chunk(b"ANIM", &[0; 6])].concat();
    let webp = riff_chunk(b"RIFF", &[b"WEBP", &header[..], &frame, &frame].concat());

    let mut pages = Cursor::new(Vec::new());
    let mut encoder = tiff::encoder::TiffEncoder::new(&mut pages).unwrap();
    frames
        .iter()
        .for_each(|frame| encoder.write_image::<tiff::encoder::colortype::RGBA8>(4, 4, frame).unwrap());

    for (name, file, cause) in [
        ("a.png", apng, "animated"),
        ("a.webp", webp, "animated"),
        ("a.gif", gif, "animated"),
        ("a.tif", pages.into_inner(), "pages"),
    ] {
        space.write(name, file);
        space.fail(1, &format!("{name} -o a.jpg")).says(name).says(cause);
    }
}

#[test]
fn a_result_too_large_for_its_format_is_refused_before_a_device_is_opened() {
    let space = Workspace::new();
    space.save("wide.png", image::GrayImage::new(5462, 1));
    expect(1, space.command("wide.png -o out.webp -g 0").envs(NO_DRIVER)).says("out.webp").says("16383");
    space.fail(1, "wide.png -o out.jpg -s 12").says("65500");
    space.fail(2, "wide.png -o out.jxl").says(".png");
}

#[test]
fn a_cut_off_or_empty_file_is_refused_in_every_format() {
    let space = Workspace::new();
    space.write("empty.png", []);
    space.fail(1, "empty.png").says("empty.png: the file is empty");
    for extension in EXTENSIONS.into_iter().chain(["gif"]) {
        let name = format!("in.{extension}");
        space.save(&name, photo(64, 64));
        let whole = space.read(&name);
        for length in [24, whole.len() / 2, whole.len() * 9 / 10] {
            space.write(&name, &whole[..length]);
            space.fail(1, &name).says(&name).says("cut off");
        }
    }
}

#[test]
fn a_jpeg_with_a_hole_in_it_is_not_filled_with_grey() {
    let space = Workspace::new();
    space.save("in.jpg", photo(128, 128));
    let whole = space.read("in.jpg");
    space.write("in.jpg", [&whole[..whole.len() / 2], &[0xff, 0xd9]].concat());
    space.fail(1, "in.jpg").says("in.jpg");
}

#[test]
fn an_absurd_size_is_refused_and_the_limit_can_be_moved() {
    let space = Workspace::new();
    let mut file = Vec::new();
    drop(png::Encoder::new(&mut file, 1 << 31, 1 << 31).write_header().unwrap());
    space.write("huge.png", file);
    space.fail(1, "huge.png").says("2147483648x2147483648").says("limit of 2000000000").says("--max-pixels");

    space.save("hollow.gif", photo(8, 8));
    let mut file = space.read("hollow.gif");
    file[6..10].copy_from_slice([40_000u16.to_le_bytes(); 2].as_flattened());
    space.write("hollow.gif", file);
    space.fail(1, "hollow.gif").says("far more than it holds");

    space.save("small.png", photo(10, 10));
    space.fail(1, "small.png --max-pixels 99").says("it claims 10x10");
    space.fail(1, "small.png --max-pixels 899").says("a result of 30x30");
    space.fail(1, "small.png -s 1e30 -o out.png").says("out.png: the result would be");
    space.run("small.png --max-pixels 900");
}

#[test]
fn damaged_files_never_cause_a_panic() {
    let space = Workspace::new();
    let mut random = fastrand::Rng::with_seed(9);
    for extension in EXTENSIONS.into_iter().chain(["gif"]) {
        space.save(format!("whole.{extension}"), photo(12, 9));
        for index in 0..60 {
            let mut file = space.read(format!("whole.{extension}"));
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..file.len());
                file[at] = random.u8(..);
            }
            space.write(format!("damaged/{extension}{index}.{extension}"), file);
        }
    }
    let summary = expect(1, &mut space.command("damaged -o out --max-pixels 20000 --json")).json();
    assert_eq!(summary["upscaled"].as_u64().unwrap() + summary["failed"].as_u64().unwrap(), 420);
}
