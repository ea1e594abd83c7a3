//! Compare, choices for single files, presets, crops and the further options. Results equal the command line's.

use image::imageops::{Nearest, crop_imm, replace, resize};
use image::{Rgb, RgbImage};

use crate::common::{Workspace, photo};
use crate::desktop::Desktop;
use crate::work::{SETTINGS, contents, ffmpeg};

fn assert_all_have_names(desktop: &Desktop) {
    let nameless = desktop.controls().into_iter().find(|control| control.name == "A control with no name");
    assert_eq!(nameless, None);
}

#[test]
fn a_model_is_chosen_in_compare_on_a_dragged_spot() {
    let (space, red) = (Workspace::new(), [220, 30, 30]);
    let mut picture = resize(&photo(130, 90), 260, 90, Nearest);
    replace(&mut picture, &RgbImage::from_pixel(30, 30, Rgb(red)), 185, 30);
    space.save("in.png", picture);
    space.run("in.png -o expected.png -n fast -g cpu");
    let expected = space.open("expected.png").into_rgb8();

    let desktop = Desktop::open(&space, "in.png -g cpu", &[]);
    desktop.find("Compare with");
    desktop.click("Compare");
    let tiles = ["natural", "quality", "restore", "photo", "art", "fast"]
        .map(|name| desktop.find(&format!("Choose {name}")));
    let area: f32 =
        tiles.iter().map(|tile| (tile.area[2] - tile.area[0]) * (tile.area[3] - tile.area[1])).sum();
    assert!(area > 0.8 * 1000.0 * 676.0, "the tiles fill the view");
    let is_red = |screen: &RgbImage, (x, y): (u32, u32)| {
        crate::common::max_difference(&screen[(x, y - 13)].0, &red) < 25
    };
    assert!(!is_red(&desktop.screenshot(), tiles[5].point(0.5)));

    // The patch's middle is 70 pixels right of the picture's, which is 210 of the result's.
    let (x, y) = tiles[1].point(0.9);
    desktop.drag((x, y), (x - 210, y));
    desktop.wait_until("the patch in every tile", |screen| {
        tiles.iter().all(|tile| is_red(screen, tile.point(0.5)))
    });
    let (x, y) = tiles[5].point(0.5);
    desktop.wait_until("fast's own pixels", |screen| {
        let part = crop_imm(&expected, 520, 65, 160, 140).to_image();
        let mut places = (0..9).map(|shift| (x - 81 + shift % 3, y - 84 + shift / 3));
        places.any(|at| crate::shows(screen, &part, at, 0..160))
    });
    desktop.wait_until("six times", |_| {
        desktop.controls().iter().filter(|control| control.name.ends_with(" ms")).count() == 6
    });
    assert_all_have_names(&desktop);
    desktop.click_each(&["Choose fast", "Upscale"]);
    desktop.find("Saved in_x3.png");
    assert_eq!(space.read("in_x3.png"), space.read("expected.png"));
    desktop.quit("q");
}

#[test]
fn files_get_choices_of_their_own() {
    let space = Workspace::new();
    (1..5).for_each(|number| space.save(format!("in/{number}.png"), photo(30 + number, 20)));
    space.run("in/1.png in/4.png -o expected -n fast -s 4 -g cpu");
    space.run("in/2.png in/3.png -o expected -n fast,quality -s 8 --denoise 0.5 --grain 10 -g cpu");

    let desktop = Desktop::open(&space, "in -n fast -g cpu", &[]);
    desktop.click_each(&["Show 2.png", "Select 3.png", "These 2 files", "8×", "More options"]);
    desktop.click_each(&["Denoise", "Grain", "Then:", "Model quality"]);
    desktop.find("Then: quality");
    assert_all_have_names(&desktop);
    desktop.click_each(&["Back", "Show 4.png"]);
    desktop.find("34 × 20  →  102 × 60");
    desktop.click_each(&["4×", "Upscale 4 files"]);
    desktop.find("4 saved");
    for (number, scale) in [(1, 4), (2, 8), (3, 8), (4, 4)] {
        assert!(
            space.read(format!("in/{number}_x{scale}.png")) == space.read(format!("expected/{number}.png")),
            "{number}"
        );
    }
    desktop.quit("q");
}

#[test]
fn presets_are_shared_with_the_command_line() {
    let space = Workspace::new();
    space.save("game/ui/icon.png", photo(20, 16));
    space.save("game/wall.png", photo(24, 16));
    space.write(
        ".cache/config/vkupscale/presets/modding.toml",
        "model = 'fast'\nscale = 2\nedge = 'wrap'\n[[rule]]\nmatch = 'ui/**'\nmodel = 'nearest'\nheight = 64\n",
    );
    space.run("game -r --preset modding -o expected -g cpu");

    let desktop = Desktop::open(&space, "game -g cpu", &[]);
    desktop.click_each(&[
        "Show wall.png",
        "More options",
        "Presets",
        "Preset:",
        "modding",
        "Upscale 2 files",
    ]);
    desktop.find("2 saved");
    assert_eq!(space.read("game/wall_x2.png"), space.read("expected/wall.png"));
    assert_eq!(space.read("game/ui/icon_h64.png"), space.read("expected/ui/icon.png"));

    desktop.click_each(&["Comics", "Save as grey", "Names"]);
    desktop.find("These are filled in");
    desktop.fill_in("Name", "{name}-{model}");
    desktop.click("Presets");
    desktop.fill_in("A new preset's name", "mine");
    desktop.find("Saved the preset mine");
    desktop.xdotool("key s");
    desktop.find("Saved wall-fast.png");
    desktop.quit("q");
    space.run("game/wall.png --preset mine -o again/ -g cpu");
    assert_eq!(space.read("again/wall-fast.png"), space.read("game/wall-fast.png"));
    assert_eq!(space.open("again/wall-fast.png").color(), image::ColorType::L8);
}

#[test]
fn a_print_is_cropped_by_dragging_and_shows_what_it_cuts_off() {
    let space = Workspace::new();
    let mut picture = resize(&photo(100, 100), 200, 100, Nearest);
    replace(&mut picture, &RgbImage::from_pixel(200, 10, Rgb([250; 3])), 0, 45);
    space.save("in.png", picture);
    space.run("in.png -o expected.png -n fast --crop 160:60:20:20 --print 15x10cm --dpi 50 --fill -g cpu");

    let desktop = Desktop::open(&space, "in.png -n fast -g cpu", &[]);
    desktop.click("Print");
    desktop.fill_in("Pixels an inch", "50");
    desktop.click_each(&["Fill it", "Crop (R)"]);
    desktop.find("Crop's width");
    let ((x, y), zoom) = (desktop.find("Picture").point(0.5), (1000.0 - 48.0) / 200.0);
    let at = |across: f32, down: f32| {
        ((x as f32 + (across - 100.0) * zoom) as u32, (y as f32 + (down - 50.0) * zoom) as u32)
    };
    desktop.drag(at(20.0, 20.0), at(180.0, 80.0));
    desktop.find("160 × 60  →  295 × 197");
    // Along the white band lie what is cropped, what the paper has no room for, and what is kept.
    let [cropped, cut_off, kept] = [10.0, 50.0, 60.0].map(|across| desktop.green_at(at(across, 50.0)));
    assert!(cropped < cut_off && cut_off < 150 && kept > 240, "{cropped} {cut_off} {kept}");
    assert_all_have_names(&desktop);
    desktop.click_each(&["Done", "Upscale"]);
    desktop.find("Saved in_");
    let made = space.files().into_iter().find(|name| name.starts_with("in_")).unwrap();
    assert_eq!(space.read(made), space.read("expected.png"));
    desktop.quit("q");
}

#[test]
fn an_excerpt_is_interpolated_in_the_preview_and_when_it_is_saved() {
    let space = Workspace::new();
    let moving =
        "color=black:s=64x48:r=5:d=4[back];color=white:s=12x48[bar];[back][bar]overlay=10*t:0:shortest=1";
    ffmpeg(&space, &format!("-f lavfi -i {moving} -f lavfi -i sine=d=4 -c:v ffv1 -c:a flac clip.mkv"));
    space.run("clip.mkv -o expected.mp4 --start 1.1 --end 2.1 --interpolate 2x --compatible -s 2 -g cpu");

    let desktop = Desktop::open(&space, "clip.mkv -s 2 -g cpu", &[]);
    desktop.click_each(&["Pause (Space)", "More options", "Rate:", "Twice as many", "Plays anywhere"]);
    desktop.find("This clip will take about");
    assert_all_have_names(&desktop);
    let edge = |screen: &RgbImage| (280..1280).find(|&x| screen[(x, 250)][1] > 128).unwrap_or(0);
    desktop.click_at("Timeline", 0.268);
    desktop.find("0:01.00 /");
    let before = edge(&desktop.screenshot());
    desktop.click("Next frame");
    desktop.find("0:01.10 /");
    // The bar moves two pixels from one of the input's frames to the next, and each is 13 of the screen's.
    desktop.wait_until("the bar half way", |screen| (7..20).contains(&edge(screen).saturating_sub(before)));
    desktop.click("Start here");
    desktop.click_at("Timeline", 0.513);
    desktop.find("0:02.00 /");
    desktop.click_each(&["End here", "Upscale the excerpt"]);
    desktop.find("Saved clip-from1.1s-for1s_x2.mp4");
    assert_eq!(contents(&space, "clip-from1.1s-for1s_x2.mp4"), contents(&space, "expected.mp4"));
    desktop.quit("q");
}

#[test]
fn animations_and_comics_have_thumbnails_and_are_stepped_through() {
    let (space, levels) = (Workspace::new(), [60, 120, 180]);
    for (number, level) in [9, 10, 11].into_iter().zip(levels) {
        space.save(format!("pages/{number}.png"), RgbImage::from_pixel(24, 16, Rgb([10, level, 10])));
    }
    space.run("pages -o book.cbz -n nearest -s 1");
    ffmpeg(&space, "-start_number 9 -i pages/%d.png -c:v libwebp_anim -lossless 1 -pix_fmt bgra moving.webp");

    let desktop = Desktop::open(&space, "moving.webp book.cbz -n nearest", &[]);
    for (name, kind) in [("moving.webp", "frame"), ("book.cbz", "page")] {
        let thumbnail = desktop.find(&format!("Show {name}")).point(0.14);
        desktop.wait_until("a green thumbnail", |screen| screen[thumbnail][1] > 2 * screen[thumbnail][2]);
        let shows = |level| {
            desktop.wait_until(&format!("{name} at {level}"), |_| desktop.green_at((800, 300)) == level)
        };
        desktop.click_each(&[&format!("Show {name}"), &format!("Next {kind}")]);
        desktop.find("2 of 3");
        shows(levels[1]);
        desktop.xdotool("key Right");
        shows(levels[2]);
    }
    desktop.quit("q");
}

#[test]
fn what_is_missing_is_told_in_plain_words() {
    let space = Workspace::new();
    space.save("in.png", photo(20, 16));
    ffmpeg(&space, "-f lavfi -i testsrc=s=32x24:d=1 clip.mkv");
    space.write(SETTINGS, r#"{"version": 1, "window": "large"}"#);
    let only_stand_ins = space.path(".cache/bin").display().to_string();
    let desktop = Desktop::open(&space, "clip.mkv in.png -g cpu", &[("PATH", &only_stand_ins)]);
    assert!(desktop.find("The settings were reset").name.ends_with("it is damaged"));
    desktop.find("Video needs ffmpeg");
    assert_eq!(desktop.find("install ffmpeg").name, vkupscale::video::ffmpeg_install_command());
    desktop.click_each(&["Show in.png", "Upscale 2 files", "Show in folder: in.png"]);
    assert!(desktop.find("file manager").name.ends_with(": no file manager was found to open it"));
    desktop.quit("q");
}
