//! Whole jobs, done with the mouse. Each result is compared with the command line's.

use std::process::Command;

use image::{Rgb, RgbImage};

use crate::common::catalogue::{response, serve, with_catalogue};
use crate::common::{Workspace, models, photo};
use crate::desktop::{Control, Desktop, eventually, stand_in};

pub const SETTINGS: &str = ".cache/config/vkupscale/settings.json";

pub fn ffmpeg(space: &Workspace, arguments: &str) -> String {
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "error"]).args(arguments.split(' ')).current_dir(space.path(""));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn save_clip(space: &Workspace, name: &str) {
    let sources = "-f lavfi -i testsrc=s=64x48:r=10:d=10 -f lavfi -i sine=d=10";
    ffmpeg(space, &format!("{sources} -pix_fmt yuv420p -c:v ffv1 -c:a flac {name}"));
}

/// The time and checksum of each frame and each piece of sound.
pub fn contents(space: &Workspace, name: &str) -> String {
    ffmpeg(space, &format!("-i {name} -f framemd5 -"))
}

/// Until there is a file called `gate`, the window's video encoder answers only for a trial.
fn hold_up_the_encoder(space: &Workspace) {
    let path = std::env::var("PATH").unwrap();
    let wait = "touch held; while kill -0 $PPID; do sleep 0.1; done; exit 1";
    stand_in(
        space,
        "ffmpeg",
        &format!(
            "case \"$*\" in */.cache/vkupscale-*) ;; *libx264*) [ -e gate ] || {{ {wait}; }};; esac\nPATH='{path}' exec ffmpeg \"$@\""
        ),
    );
}

fn wait_for_file(space: &Workspace, name: &str) {
    eventually(|| space.path(name).exists().then_some(())).expect(name);
}

#[test]
fn a_photo_is_saved_at_the_chosen_size_format_and_place_and_those_are_remembered() {
    let space = Workspace::new();
    space.save("holiday.jpg", photo(80, 60));
    std::fs::create_dir(space.path("prints")).unwrap();
    space.run("holiday.jpg -o first.webp -s 4 --quality 85 -g cpu");
    space.run("holiday.jpg -o second.webp --print 15x10cm -n fast --quality 85 -g cpu");
    stand_in(&space, "xdg-open", "echo \"$1\" >shown.part; mv shown.part shown");

    let desktop = Desktop::open(&space, "-g cpu", &[]);
    desktop.click_each(&["Choose files…", "holiday.jpg", "Open"]);
    desktop.wait_for_title("holiday.jpg");
    desktop.click_each(&["4×", "Format:", "WebP", "Without loss"]);
    desktop.click_each(&["Place:", "Choose a folder…", "prints", "Open"]);
    desktop.find("Place: prints");
    desktop.click_each(&["Upscale", "Show in folder: holiday.jpg"]);
    assert_eq!(space.read("prints/holiday.webp"), space.read("first.webp"));
    wait_for_file(&space, "shown");
    assert_eq!(space.read("shown"), format!("{}\n", space.path("prints").display()).as_bytes());

    desktop.click_each(&["Print", "Compare", "Choose fast", "Upscale again", "Keep both"]);
    desktop.find("Saved holiday (2).webp");
    assert_eq!(space.read("prints/holiday (2).webp"), space.read("second.webp"));
    assert_eq!(space.read("prints/holiday.webp"), space.read("first.webp"));
    desktop.click("Light theme");
    desktop.find("Dark theme");
    desktop.quit("q");

    let desktop = Desktop::open(&space, "holiday.jpg -g cpu", &[]);
    desktop.find("Dark theme");
    desktop.click_each(&["Upscale", "Skip"]);
    desktop.find("1 skipped");
    assert_eq!(space.read("prints/holiday.webp"), space.read("first.webp"));
    desktop.click_each(&["Upscale again", "Replace"]);
    desktop.find("Saved holiday.webp");
    assert_eq!(space.read("prints/holiday.webp"), space.read("second.webp"));
    desktop.quit("q");
}

#[test]
fn a_folder_is_finished_but_for_its_bad_file_which_can_be_retried() {
    let (space, expected) = (Workspace::new(), Workspace::new());
    for space in [&space, &expected] {
        space.save("album/a.png", photo(30, 20));
        space.save("album/a.jpg", photo(31, 21));
        space.save("album/day 2/写真.png", photo(32, 22));
        space.save("album/bad.png", photo(33, 23));
        space.write("album/notes.txt", "sunny");
    }
    expected.run("album -r -g cpu");
    let whole = space.read("album/bad.png");
    space.write("album/bad.png", &whole[..100]);

    let desktop = Desktop::open(&space, "-g cpu", &[]);
    desktop.click_each(&["Add folder", "album", "Open"]);
    desktop.find("Added 4 files, and left out 1 other file");
    desktop.find("cannot read this PNG file");
    desktop.click("Upscale 4 files");
    desktop.find("3 saved, 1 failed");
    desktop.find("cannot read this PNG file");
    assert_eq!(space.files().len(), expected.files().len() - 1);

    space.write("album/bad.png", whole);
    desktop.click("Retry: bad.png");
    desktop.find("Saved bad_x3.png");
    assert_eq!(space.files(), expected.files());
    expected.files().iter().for_each(|name| assert!(space.read(name) == expected.read(name), "{name}"));
    desktop.quit("q");
}

#[test]
fn a_clip_s_excerpt_is_saved_with_its_sound() {
    let space = Workspace::new();
    save_clip(&space, "clip.mkv");
    space.run("clip.mkv -o expected.mkv --start 2.5 --duration 3.1 -s 2 -g cpu");

    let desktop = Desktop::open(&space, "clip.mkv -g cpu", &[]);
    desktop.click_each(&["Pause (Space)", "2×"]);
    for (share, time, mark) in [(0.259, "0:02.50 /", "Start here"), (0.554, "0:05.50 /", "End here")] {
        desktop.click_at("Timeline", share);
        desktop.find(time);
        desktop.click(mark);
    }
    desktop.find("Excerpt from 0:02.50 to 0:05.60");
    desktop.click("Upscale the excerpt");
    desktop.find("Saved clip-from2.5s-for3.1s_x2.mkv");
    assert_eq!(contents(&space, "clip-from2.5s-for3.1s_x2.mkv"), contents(&space, "expected.mkv"));
    desktop.quit("q");
}

#[test]
fn a_cancel_leaves_no_result_and_a_pause_holds_the_rest() {
    let space = Workspace::new();
    save_clip(&space, "clip.mkv");
    space.save("later.png", photo(30, 20));
    hold_up_the_encoder(&space);

    let desktop = Desktop::open(&space, "clip.mkv -g cpu", &[]);
    desktop.click_each(&["Pause (Space)", "Upscale"]);
    wait_for_file(&space, "held");
    let main_button_says = |text: &str| {
        let is_it = |control: &Control| control.name == text && !control.enabled;
        desktop.wait_until(text, |_| desktop.controls().iter().any(is_it));
    };
    main_button_says("Upscaling…");
    desktop.click("Pause the queue");
    main_button_says("Paused");
    desktop.click_each(&["Add files", "later.png", "Open"]);
    desktop.wait_for_title("later.png");
    desktop.click_each(&["Upscale", "Cancel: clip.mkv"]);
    desktop.find("Retry: clip.mkv");
    desktop.find("Cancel: later.png");
    assert!(!space.path("later_x3.png").exists());

    desktop.xdotool("key q");
    desktop.click("Keep it open");
    desktop.wait_until_gone("Keep it open");
    desktop.click("Go on");
    desktop.find("Saved later_x3.png");
    desktop.quit("q");
    let visible = space.files().into_iter().filter(|name| !name.starts_with('.'));
    assert_eq!(Vec::from_iter(visible), ["clip.mkv", "held", "later.png", "later_x3.png"]);
}

#[test]
fn after_a_kill_or_a_close_the_queue_is_offered_again_with_its_own_choices() {
    let space = Workspace::new();
    space.save("season/1.png", photo(30, 20));
    save_clip(&space, "season/2.mkv");
    space.run("season --videos -o expected -s 2 -g cpu");
    hold_up_the_encoder(&space);

    let desktop = Desktop::open(&space, "season/1.png -g cpu", &[]);
    desktop.click_each(&["2×", "Upscale"]);
    desktop.find("Saved 1_x2.png");
    desktop.click_each(&["Add files", "2.mkv", "Open", "Pause (Space)", "Upscale", "4×"]);
    let is_written = |name: &str, part: &str| {
        std::fs::read_to_string(space.path(name)).is_ok_and(|text| text.contains(part))
    };
    let queue = ".cache/config/vkupscale/queue-1.json";
    eventually(|| (is_written(queue, "2.mkv") && is_written(SETTINGS, "4.0")).then_some(())).unwrap();
    wait_for_file(&space, "held");
    drop(desktop);

    let desktop = Desktop::open(&space, "-g cpu", &[]);
    desktop.click("Finish it");
    desktop.find("Cancel: 2.mkv");
    desktop.xdotool("key q");
    desktop.click("Close now");
    desktop.wait_for_exit();

    space.write("gate", "");
    let desktop = Desktop::open(&space, "-g cpu", &[]);
    desktop.click("Finish it");
    desktop.find("Saved 2_x2.mkv");
    desktop.quit("q");
    assert_eq!(space.read("season/1_x2.png"), space.read("expected/1.png"));
    assert_eq!(contents(&space, "season/2_x2.mkv"), contents(&space, "expected/2.mkv"));
    let files = space.files();
    assert_eq!(files.iter().filter(|name| name.starts_with("season")).count(), 4, "{files:?}");
    assert!(!is_written(".cache/config/vkupscale/queue-1.json", "2.mkv"));
}

#[test]
fn of_5000_files_only_the_rows_in_sight_are_laid_out() {
    let space = Workspace::new();
    space.save("many/0000.png", photo(16, 12));
    let file = space.read("many/0000.png");
    (1..5000).for_each(|number| space.write(format!("many/{number:04}.png"), &file));
    let desktop = Desktop::open(&space, "many -g cpu", &[]);
    desktop.find("Upscale 5000 files");
    let (x, y) = desktop.find("Show 0003.png").point(0.5);
    desktop.xdotool(&format!("mousemove {x} {y} sleep 0.3 click --repeat 30 --delay 10 5"));
    desktop.wait_until_gone("Show 0003.png");
    desktop.xdotool("sleep 1 key Up");
    desktop.find("Show 4999.png");
    assert!(desktop.controls().iter().filter(|control| control.name.starts_with("Show ")).count() < 20);
    desktop.quit("q");
}

#[test]
fn damaged_settings_cost_only_themselves_and_a_result_can_be_copied_and_pasted() {
    let space = Workspace::new();
    space.write(SETTINGS, "{\"version\": 1, \"choi");
    space.save("in.png", photo(20, 16));
    space.run("in.png -o once.png -g cpu");
    space.run("once.png -o twice.png -g cpu");
    let desktop = Desktop::open(&space, "in.png -g cpu", &[]);
    desktop.find("The settings were reset");
    desktop.wait_for_title("in.png");
    desktop.click("Copy the result");
    desktop.find("Copied the result, 60 × 48");
    desktop.xdotool("key ctrl+v");
    desktop.wait_for_title("pasted-1.png");
    desktop.xdotool("key s");
    desktop.find("Saved pasted-1.png");
    assert_eq!(space.open("pasted-1.png"), space.open("twice.png"));
    desktop.quit("q");
}

#[test]
fn in_the_light_theme_a_search_in_the_window_s_own_dialog_is_legible() {
    let space = Workspace::new();
    space.write(SETTINGS, r#"{"version": 1, "theme": "light"}"#);
    space.save("white.png", RgbImage::from_pixel(20, 16, Rgb([255; 3])));
    let desktop = Desktop::open(&space, "white.png -g cpu", &[]);
    desktop.wait_for_title("white.png");
    desktop.click("Add files");
    desktop.find("Cancel");
    desktop.xdotool("type HH");
    // The search field is all that is black.
    let is_black = |pixel: &Rgb<u8>| pixel.0.iter().all(|&level| level < 8);
    desktop.wait_until("light text on black", |screen| {
        screen.rows().any(|row| {
            let inside = row.skip_while(|pixel| !is_black(pixel));
            let field = Vec::from_iter(inside.take(40));
            field.last().is_some_and(|pixel| is_black(pixel)) && field.iter().any(|pixel| pixel[1] > 180)
        })
    });
}

#[test]
fn a_model_of_the_catalogue_is_downloaded_and_used() {
    let file = models::esrgan(1);
    let url = serve(vec![response("404 Not Found", 0, b""), response("200 OK", file.len(), &file)]);
    let space = with_catalogue(&file, &url);
    let variables = [("VKUPSCALE_CATALOGUE", "catalogue.tsv"), ("NO_PROXY", "*")];
    let desktop = Desktop::open(&space, "in.png -g cpu", &variables);
    desktop.click_each(&["Compare", "Get more", "Download tiny"]);
    desktop.find("Licence CC0-1.0");
    desktop.find("nothing was saved");
    desktop.click_each(&["Download tiny", "Use tiny"]);
    desktop.wait_for_title("in.png - tiny");
    desktop.click("Upscale");
    desktop.find("Saved in_x2.png");
    space.run("in.png -o expected.png -n tiny -g cpu");
    assert_eq!(space.read("in_x2.png"), space.read("expected.png"));
    desktop.quit("q");
}
