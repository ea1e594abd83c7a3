//! The real window, on a virtual display. Here it shows and compares; in `work` and `options` it saves.
#![cfg(all(feature = "viewer", target_os = "linux"))]

mod access;
#[path = "../common/mod.rs"]
mod common;
mod desktop;
mod options;
mod sound;
mod work;

use std::ops::Range;
use std::process::{Command, Stdio};
use std::time::Duration;

use common::{Workspace, device, expect, photo};
use desktop::{Desktop, Process, eventually};
use image::{Rgb, RgbImage, Rgba, RgbaImage};

const BACKGROUND: Rgb<u8> = Rgb([18; 3]);
const PROBLEM: Rgb<u8> = Rgb([0x8c, 0x22, 0x28]);

/// Whether `columns` of `picture`, with its corner at `at`, are on the screen to within one level.
fn shows(screen: &RgbImage, picture: &RgbImage, at: (u32, u32), columns: Range<u32>) -> bool {
    let mut pixels = picture.enumerate_pixels().filter(|(x, ..)| columns.contains(x));
    pixels.all(|(x, y, pixel)| common::max_difference(&pixel.0, &screen.get_pixel(at.0 + x, at.1 + y).0) <= 1)
}

/// Where `picture` lies, in the middle of the room that the panels leave.
fn find(desktop: &Desktop, what: &str, picture: &RgbImage, columns: Range<u32>) -> (u32, u32) {
    desktop.wait_for(what, |screen| {
        let (x, y) = desktop.find("Picture").point(0.5);
        let (x, y) = (x - picture.width() / 2, y - picture.height() / 2);
        [(x, y), (x, y - 1)].into_iter().find(|&at| shows(screen, picture, at, columns.clone()))
    })
}

fn wait_for_picture(desktop: &Desktop) {
    desktop.find("Compare with");
}

fn count(screen: &RgbImage, colour: Rgb<u8>) -> usize {
    screen.pixels().filter(|pixel| **pixel == colour).count()
}

fn flat(colour: [u8; 3]) -> RgbImage {
    RgbImage::from_pixel(24, 16, Rgb(colour))
}

#[test]
fn a_large_model_shows_what_the_command_line_makes() {
    let space = Workspace::new();
    space.save("in.png", photo(120, 90));
    space.write("model.safetensors", common::models::esrgan(1));
    space.run("in.png -o expected.png -n model.safetensors -g cpu");
    let expected = space.open("expected.png").into_rgb8();
    let desktop = Desktop::open(&space, "in.png -n model.safetensors --variant packed", &[]);
    desktop.wait_for_title("in.png");
    wait_for_picture(&desktop);
    desktop.xdotool("key z");
    find(&desktop, "the right side at 1:1", &expected, 140..240);
    desktop.find("Variant packed");
}

#[test]
fn on_the_cpu_any_size_and_strength_shows_what_will_be_saved() {
    let space = Workspace::new();
    space.save("in.jpg", photo(120, 90));
    space.run("in.jpg -o expected.png -s 2.5 --strength 0 -g cpu");
    space.run("in.jpg -o full.png -s 2.5 -g cpu");
    let desktop = Desktop::open(&space, "in.jpg -s 2.5 -g cpu", &[]);
    desktop.find("120 × 90  →  300 × 225");
    desktop.click("1:1");
    find(&desktop, "the full effect", &space.open("full.png").into_rgb8(), 170..300);
    let (left, y) = desktop.find("100%").point(0.0);
    desktop.drag((left - 20, y), (left - 200, y));
    find(&desktop, "no effect", &space.open("expected.png").into_rgb8(), 170..300);
    desktop.quit("q");
}

#[test]
fn a_clip_has_its_true_shape() {
    let space = Workspace::new();
    space.write(
        "wide.y4m",
        [&b"YUV4MPEG2 W24 H16 F10:1 A2:1 Cmono XCOLORRANGE=FULL\nFRAME\n"[..], &[99; 24 * 16]].concat(),
    );
    let desktop = Desktop::open(&space, "wide.y4m", &[]);
    let [left, _, right, _] = desktop.find("Picture").area;
    desktop.wait_until("a picture three times as wide as high", |screen| {
        let height = (0..720).filter(|&y| screen.get_pixel(1200, y).0 == [99; 3]).count();
        height.abs_diff((right - left) as usize / 3) <= 1
    });
    desktop.click_each(&["More options", "Square pixels", "Back"]);
    desktop.find("24 × 16  →  144 × 48");
}

#[test]
fn a_whole_visit_shows_and_saves_what_the_command_line_makes() {
    let space = Workspace::new();
    space.save("in.png", photo(80, 60));
    space.run(&format!("in.png -o expected.png --variant zsplit -g {}", device()));
    let expected = space.open("expected.png").into_rgb8();
    let desktop = Desktop::open(&space, "in.png", &[]);
    desktop.wait_for_title("in.png");
    wait_for_picture(&desktop);

    desktop.xdotool("key 5 z");
    desktop.wait_for_title("zsplit");
    let at = find(&desktop, "the right side at 1:1", &expected, 140..240);
    assert!(!shows(&desktop.screenshot(), &expected, at, 0..100), "the left side is bicubic");

    let middle = at.0 + 120;
    desktop.drag((middle, 200), (340, 200));
    desktop.wait_until("all of the network's result", |screen| shows(screen, &expected, at, 0..240));

    desktop.xdotool(&format!("mousemove {middle} {} click --repeat 8 4", at.1 + 90));
    desktop.wait_until("large crisp pixels", |screen| {
        let row: Vec<_> = (middle - 300..middle + 300).map(|x| *screen.get_pixel(x, at.1 + 90)).collect();
        let is_from_result = |pixel: &Rgb<u8>| expected.pixels().any(|made| made == pixel);
        row.iter().all(is_from_result) && row.windows(2).filter(|pair| pair[0] == pair[1]).count() > 300
    });

    desktop.xdotool("sleep 1 key f z windowsize WINDOW 1000 600");
    desktop.wait_until("a smaller window", |_| desktop.find("Picture").area[2] == 1000.0);
    find(&desktop, "the picture in its middle", &expected, 0..240);

    desktop.xdotool("key s");
    eventually(|| space.path("in_x3.png").exists().then_some(())).expect("the picture is saved");
    assert_eq!(space.read("in_x3.png"), space.read("expected.png"));

    let rests = || {
        let before = desktop.ticks();
        std::thread::sleep(Duration::from_secs(1));
        desktop.ticks() == before
    };
    eventually(|| rests().then_some(())).expect("a picture at rest uses no processor time");
    desktop.xdotool("key e sleep 1");
    assert!(!rests(), "run every frame keeps it working");
    desktop.quit("q");
}

#[test]
fn a_folder_is_stepped_through_reloaded_and_survives_a_bad_file() {
    let space = Workspace::new();
    let [red, green] = [[200, 40, 40], [30, 180, 90]];
    space.save("pictures/a.png", flat(red));
    space.write("pictures/b.png", "not a picture");
    space.save("pictures/c.png", RgbaImage::from_pixel(24, 16, Rgba([9, 9, 9, 0])));
    let profile = Some(common::display_p3().into());
    space.write(
        "pictures/d.png",
        common::png_with(&flat(common::P3_COLOUR), |info| info.icc_profile = profile),
    );
    let desktop = Desktop::open(&space, "pictures", &[]);
    let fills = |screen: &RgbImage, colour| count(screen, Rgb(colour)) > 300_000;
    desktop.wait_until("the first picture", |screen| fills(screen, red));

    space.save("pictures/a.png", flat(green));
    desktop.wait_until("the changed file", |screen| fills(screen, green));
    desktop.xdotool("key Right");
    desktop.wait_until("a message over the last picture", |screen| {
        count(screen, PROBLEM) > 2000 && fills(screen, green)
    });
    desktop.find("b.png cannot be shown");
    desktop.xdotool("key Right");
    desktop.wait_until_gone("cannot be shown");
    desktop.wait_until("a checkerboard", |screen| {
        [153, 204].iter().all(|&grey| count(screen, Rgb([grey; 3])) > 150_000)
    });
    desktop.xdotool("key Right");
    desktop.wait_until("Display P3 converted to sRGB", |screen| {
        common::max_difference(&screen.get_pixel(900, 400).0, &common::P3_IN_SRGB) <= 1
    });
    desktop.xdotool("key Right c");
    desktop.wait_until("two whole pictures side by side", |screen| {
        [(290, 380), (1000, 380)].iter().all(|&(x, y)| screen.get_pixel(x, y).0 == green)
            && *screen.get_pixel(900, 150) == BACKGROUND
    });
    desktop.xdotool("key c");
    desktop.wait_until("no difference", |screen| fills(screen, [0; 3]));
    desktop.quit("Escape");
}

#[test]
fn another_gpu_draws_where_the_chosen_one_cannot() {
    let space = Workspace::new();
    space.save("in.png", flat([200, 40, 90]));
    // The loader takes one driver that is listed twice for two devices.
    let listed = std::fs::read_dir("/usr/share/vulkan/icd.d").unwrap().map(|entry| entry.unwrap().path());
    let lavapipe = listed.into_iter().find(|path| path.to_string_lossy().contains("lvp_icd")).unwrap();
    let drivers = ["one.json", "two.json"].map(|name| {
        space.write(name, std::fs::read(&lavapipe).unwrap());
        space.path(name).display().to_string()
    });
    let variables = [("VK_DRIVER_FILES", &*drivers.join(":")), ("VKUPSCALE_FAULT", "cannot-present=1")];
    let desktop = Desktop::open(&space, "in.png -g 0 --variant packed", &variables);
    desktop.wait_until("the picture", |screen| count(screen, Rgb([200, 40, 90])) > 1000);
    desktop.quit("q");
}

#[test]
fn the_demo_keeps_moving_through_a_lost_surface_and_being_hidden() {
    let space = Workspace::new();
    let desktop = Desktop::open(&space, "-n fast", &[("VKUPSCALE_FAULT", "out-of-date=2,surface-lost=4")]);
    let row = |screen: &RgbImage| (700..1200).map(|x| *screen.get_pixel(x, 150)).collect::<Vec<_>>();
    let wait_for_movement = || {
        let before = row(&desktop.screenshot());
        desktop.wait_until("movement", |screen| row(screen) != before);
    };
    (0..3).for_each(|_| wait_for_movement());
    desktop.xdotool("windowunmap --sync WINDOW sleep 0.5 windowmap --sync WINDOW windowfocus --sync WINDOW");
    (0..2).for_each(|_| wait_for_movement());
    desktop.quit("q");
}

#[test]
fn the_window_answers_while_a_slow_variant_works_on_a_large_picture() {
    let space = Workspace::new();
    let blue = [40, 90, 200];
    space.save("large.png", RgbImage::from_pixel(5000, 3000, Rgb(blue)));
    let desktop = Desktop::open(&space, "large.png --variant naive", &[]);
    desktop.wait_until("the overview", |screen| count(screen, Rgb(blue)) > 250_000);
    // On lavapipe, `naive` needs minutes for what this brings into sight.
    desktop.xdotool("key z minus minus minus minus minus minus minus minus sleep 1 key question");
    desktop.wait_until("the keys", |screen| screen.get_pixel(720, 235).0 != blue);
    desktop.quit("q");
}

/// Twenty seconds at ten frames a second, in which frame N is a flat grey of level 20 + N.
fn save_counting_clip(space: &Workspace) {
    let frames = (0..200).flat_map(|index| [&b"FRAME\n"[..], &[20 + index; 24 * 16]].concat());
    space.write(
        "clip.y4m",
        b"YUV4MPEG2 W24 H16 F10:1 Cmono XCOLORRANGE=FULL\n".iter().copied().chain(frames).collect::<Vec<_>>(),
    );
}

fn frame_number(screen: &RgbImage) -> i32 {
    i32::from(screen.get_pixel(900, 300).0[0]) - 20
}

#[test]
fn a_clip_plays_pauses_seeks_steps_and_loops() {
    let space = Workspace::new();
    save_counting_clip(&space);
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args("-v error -i clip.y4m -f lavfi -i sine=d=20 -c:v ffv1 -g 30 -c:a flac clip.mkv".split(' '));
    assert!(ffmpeg.current_dir(space.path("")).status().expect("ffmpeg is installed").success());

    let desktop = Desktop::open(&space, "clip.mkv -n fast", &[]);
    let shows_frame =
        |number: i32| desktop.wait_until(&format!("frame {number}"), |screen| frame_number(screen) == number);
    desktop.wait_until("playing", |screen| (10..150).contains(&frame_number(screen)));
    desktop.xdotool("key space Home");
    shows_frame(0);
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(frame_number(&desktop.screenshot()), 0);
    for (keys, number) in
        [("Right", 50), ("Right", 100), ("period", 101), ("Left", 51), ("comma", 50), ("comma", 49)]
    {
        desktop.xdotool(&format!("key {keys}"));
        shows_frame(number);
    }

    let start = std::time::Instant::now();
    desktop.xdotool("key space");
    let reached = desktop
        .wait_for("two seconds on", |screen| Some(frame_number(screen)).filter(|&number| number >= 69));
    assert!(
        f64::from(reached - 49) <= 10.0 * start.elapsed().as_secs_f64(),
        "it never runs ahead of the clock"
    );
    let timeline = desktop.find("Timeline");
    desktop.drag(timeline.point(0.9), timeline.point(0.93));
    desktop.wait_until("the end, by the slider", |screen| frame_number(screen) > 180);
    desktop.wait_until("the start again", |screen| frame_number(screen) < 50);
    desktop.xdotool("key l Right Right Right Right");
    shows_frame(199);
    desktop.quit("q");
}

#[test]
fn a_seek_between_an_mpeg_stream_s_key_frames_lands_on_its_frame() {
    let space = Workspace::new();
    save_counting_clip(&space);
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg
        .args("-v error -i clip.y4m -c:v mpeg2video -pix_fmt yuv420p -q:v 1 -g 40 -r 10 clip.ts".split(' '));
    assert!(ffmpeg.current_dir(space.path("")).status().unwrap().success());
    let desktop = Desktop::open(&space, "clip.ts -n bicubic", &[]);
    desktop.find("Timeline");
    desktop.xdotool("key space Home");
    desktop.find("0:00.00 /");
    desktop.xdotool("key Right");
    desktop.wait_until("frame 50", |screen| frame_number(screen).abs_diff(50) <= 2);
    desktop.quit("q");
}

#[test]
fn y4m_on_standard_input_plays_to_its_end() {
    let space = Workspace::new();
    save_counting_clip(&space);
    space.write("stdin", &space.read("clip.y4m")[..47 + 30 * 390]);
    let desktop = Desktop::open(&space, "-", &[]);
    desktop.wait_until("the last frame", |screen| frame_number(screen) == 29);
    assert_eq!(count(&desktop.screenshot(), PROBLEM), 0);
    desktop.quit("q");
}

#[test]
fn it_opens_on_wayland() {
    let space = Workspace::new();
    let mut weston = Command::new("weston");
    weston
        .args(["--backend=headless-backend.so", "--use-pixman", "--socket=test"])
        .env("XDG_RUNTIME_DIR", space.path(""));
    let _compositor = Process(weston.stderr(Stdio::null()).spawn().expect("weston is installed"));
    eventually(|| space.path("test").exists().then_some(())).expect("weston starts");

    // lavapipe takes seconds over a frame of any network.
    let mut command = space.process(&format!("view -n bicubic -g {}", device()));
    command.env_remove("DISPLAY").env("WAYLAND_DISPLAY", space.path("test")).env("WAYLAND_DEBUG", "client");
    let mut viewer =
        Process(command.stderr(std::fs::File::create(space.path("log")).unwrap()).spawn().unwrap());
    let log = || String::from_utf8_lossy(&space.read("log")).into_owned();
    let shown = eventually(|| {
        assert!(viewer.0.try_wait().unwrap().is_none(), "{}", log());
        (log().contains("set_title(\"demo") && log().matches(".attach(wl_buffer").count() > 25).then_some(())
    });
    assert!(shown.is_some() && !log().contains("validation:"), "{}", log());
}

#[test]
fn with_no_display_or_no_driver_it_says_what_to_install() {
    let space = Workspace::new();
    expect(3, space.command("view").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY")).says("install xvfb");
    let desktop = Desktop::open(&space, "", &[]);
    let mut command = space.command("view");
    command.env("DISPLAY", &desktop.display).env_remove("WAYLAND_DISPLAY").envs(common::NO_DRIVER);
    expect(3, &mut command).says("mesa-vulkan-drivers");
}

#[test]
fn the_benchmark_draws_the_same_frames_off_screen() {
    let space = Workspace::new();
    let command = "view --benchmark 240x130 -n bicubic -s 4 --screenshot last.png --json";
    let pace = space.run(&format!("{command} -g {}", device())).json();
    assert!(pace["frames"].as_u64().unwrap() >= 2);
    let last = space.open("last.png").into_rgb8();
    assert_eq!(last.dimensions(), (960, 520));
    // Between the panels, the picture lies under a strip of background.
    let row: std::collections::HashSet<_> = (500..680).map(|x| last[(x, 310)]).collect();
    assert!(last[(600, 120)] == BACKGROUND && row.len() > 20);
    assert!(!space.path(".cache/config").exists());
}
