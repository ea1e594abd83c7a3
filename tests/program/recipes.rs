//! The recipes of `docs/recipes.md`, run as they are written there.

use std::process::Stdio;
use std::time::{Duration, Instant};

use image::{Rgb, RgbImage, imageops};

use crate::common::samples::{
    KEY, PALETTE, indexed, length_error, normal_map, png_bytes, sprite, unzipped, zipped,
};
use crate::common::{NO_DRIVER, Workspace, in_repository, photo};

/// Returns the block in `language` under `heading`.
fn block(heading: &str, language: &str) -> String {
    let text = std::fs::read_to_string(in_repository("docs/recipes.md")).unwrap();
    let after =
        text.split(&format!("## {heading}\n")).nth(1).unwrap().split(&format!("```{language}\n")).nth(1);
    after.unwrap().split("```").next().unwrap().into()
}

fn follow(space: &Workspace, heading: &str) -> String {
    let output = space.shell("sh", &block(heading, "sh")).envs(NO_DRIVER).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn choosing_a_model() {
    let space = Workspace::new();
    space.save("scan.jpg", photo(140, 100));
    assert!(follow(&space, "Choosing a model").contains("photo: "));
    assert!(space.open("sheet.png").into_rgb8().len() > 3 * 3 * 384 * 256);
}

#[test]
fn family_prints() {
    let (space, mut scan) = (Workspace::new(), RgbImage::from_pixel(70, 90, Rgb([252; 3])));
    imageops::replace(&mut scan, &photo(60, 75), 6, 8);
    space.save("scans/1974/beach.tiff", scan.clone());
    space.save("scans/1974/beach-back.tiff", scan);
    let date = std::time::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    space.set_date("scans/1974/beach.tiff", date);
    assert!(follow(&space, "Family prints").contains("cropped to 60:75:6:8"));
    assert_eq!(space.open("prints/1974/beach.jpg").into_rgb8().dimensions(), (1181, 1772));
    assert_eq!(
        (space.path("prints/1974/beach.jpg").metadata().unwrap().modified().unwrap(), space.files().len()),
        (date, 3)
    );
}

#[test]
fn a_games_textures() {
    let (space, heading) = (Workspace::new(), "A game's textures");
    space.write("game.toml", block(heading, "toml"));
    space.save("textures/walls/brick.tga", photo(16, 16));
    space.save("textures/walls/brick_n.png", normal_map());
    space.save("textures/ui/button.png", photo(8, 8));
    space.write("textures/sprites/imp.png", sprite());
    follow(&space, heading);
    space.run("textures/walls/brick.tga -o wrapped.tga -n quality -s 4 --edge wrap -g cpu");
    assert_eq!(space.read("mod/walls/brick.tga"), space.read("wrapped.tga"));
    assert!(length_error(&space.open("mod/walls/brick_n.png").into_rgb8()) < 0.01);
    assert_eq!(
        space.open("mod/ui/button.png").into_rgb8(),
        imageops::resize(&photo(8, 8), 32, 32, imageops::Nearest)
    );
    assert_eq!(indexed(&space.read("mod/sprites/imp.png")).0, PALETTE.concat());
    assert!(
        space.open("mod/sprites/imp.png").into_rgb8().rows().take(8).flatten().all(|pixel| pixel.0 == KEY)
    );
}

#[test]
fn comics_for_an_e_reader() {
    let space = Workspace::new();
    let spread = png_bytes(imageops::resize(&photo(90, 60), 632, 420, imageops::Triangle));
    space.write("manga/1.cbz", zipped(&[("01.png", &spread), ("02.png", &spread[..500])]));
    assert!(follow(&space, "Comics for an e-reader").contains("02.png was copied"));
    let entries = unzipped(&space.read("reader/1.cbz"));
    assert_eq!(Vec::from_iter(entries.iter().map(|entry| &entry.0)), ["01.1.jpg", "01.2.jpg", "02.png"]);
    let page = image::load_from_memory(&entries[0].1).unwrap();
    assert_eq!((page.width(), page.height(), page.color()), (1264, 1680, image::ColorType::L8));
}

/// A program that is watching, and does not outlive its test.
struct Watching(std::process::Child);

impl Watching {
    fn start(space: &Workspace, line: &str) -> Self {
        let said = std::fs::File::create(space.path("said")).unwrap();
        let own = Self(
            space
                .shell("sh", &format!("exec {line}"))
                .envs(NO_DRIVER)
                .stdin(Stdio::null())
                .stderr(said)
                .spawn()
                .unwrap(),
        );
        wait_until(|| said_by(space).contains("watching"));
        own
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn said_by(space: &Workspace) -> String {
    String::from_utf8(space.read("said")).unwrap()
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed().as_secs() < 120);
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_drop_folder() {
    let (space, file) = (Workspace::new(), png_bytes(photo(20, 16)));
    std::fs::create_dir(space.path("inbox")).unwrap();
    let _watching = Watching::start(&space, &block("A drop folder", "sh"));
    space.write("inbox/bad.png", &file[..100]);
    wait_until(|| said_by(&space).contains("bad.png"));
    for tenths in 1..=10 {
        space.write("inbox/slow.png", &file[..file.len() * tenths / 10]);
        std::thread::sleep(Duration::from_millis(300));
    }
    let log = || {
        serde_json::Deserializer::from_slice(&space.read("log.json"))
            .into_iter()
            .flatten()
            .collect::<Vec<serde_json::Value>>()
    };
    wait_until(|| log().iter().any(|arrivals| arrivals["upscaled"] == 1));
    assert_eq!((log().len(), &log()[0]["failed"], space.open("done/slow.png").width()), (2, &1.into(), 40));

    space.save("inbox/slow.png", photo(24, 16));
    space.write("inbox/bad.png", &file);
    wait_until(|| space.path("done/bad.png").exists() && space.open("done/slow.png").width() == 48);
}

#[test]
fn a_watch_never_takes_its_own_results_even_after_their_inputs_are_gone() {
    let space = Workspace::new();
    for name in ["a", "b"] {
        space.save(format!("in/{name}.png"), photo(8, 8));
        let _watching = Watching::start(&space, "vkupscale in --watch -n nearest");
        wait_until(|| space.path(format!("in/{name}_x3.png")).exists());
        std::fs::remove_file(space.path(format!("in/{name}.png"))).unwrap();
        space.save(format!("in/{name}-later.png"), photo(8, 8));
        wait_until(|| space.path(format!("in/{name}-later_x3.png")).exists());
    }
    assert_eq!(space.files().iter().filter(|name| name.ends_with(".png")).count(), 6, "{:?}", space.files());
    space.fail(2, "nowhere --watch").says("only a folder");
}
