//! Drivers that fail, and devices that are old or slow.

use crate::common::{Outcome, Workspace, device, expect, max_difference, photo};

fn with_photo() -> Workspace {
    let space = Workspace::new();
    space.save("in.png", photo(40, 32));
    space.run("in.png -o cpu.png -n fast -g cpu");
    space
}

#[track_caller]
fn run_with(space: &Workspace, fault: &str, status: i32, arguments: &str) -> Outcome {
    expect(
        status,
        space.command(&format!("{arguments} -n fast -g {}", device())).env("VKUPSCALE_FAULT", fault),
    )
}

#[track_caller]
fn assert_is_right(space: &Workspace, output: &str) {
    assert!(max_difference(space.open("cpu.png").as_bytes(), space.open(output).as_bytes()) <= 2);
}

#[test]
fn auto_goes_on_to_the_next_variant_and_in_the_end_to_the_cpu() {
    let space = with_photo();
    for (stage, variant, notice) in [(3, Some("packed"), "packed was used"), (1, None, "the CPU was used")] {
        let outcome = run_with(&space, &format!("broken-from-stage={stage}"), 0, "in.png -o out.png --json");
        let file = &outcome.says("the driver cannot compile it").says(notice).json()["files"][0];
        assert_eq!((file["variant"].as_str(), file["device"] == "cpu"), (variant, variant.is_none()));
        assert_is_right(&space, "out.png");
    }
    run_with(&space, "broken-from-stage=3", 3, "in.png -o named.png --variant fp16").says("cannot compile");
}

#[test]
fn a_video_falls_back_with_its_chroma() {
    let space = Workspace::new();
    space.write("in.y4m", [&b"YUV4MPEG2 W8 H8 F25:1 C420jpeg\nFRAME\n"[..], &photo(8, 4)].concat());
    space.run("in.y4m -o cpu.y4m -n fast -g cpu");
    run_with(&space, "broken-from-stage=1", 0, "in.y4m -o out.y4m").says("the CPU was used");
    assert_eq!(space.read("out.y4m"), space.read("cpu.y4m"));
}

#[test]
fn a_device_that_is_lost_at_any_point_is_opened_again() {
    let space = with_photo();
    // The weights, the first timing, the self-test, and a tile of each kind of output.
    for (call, output) in [(1, "a.png"), (3, "b.png"), (7, "c.png"), (16, "d.png"), (16, "e.bmp")] {
        let (fault, command) =
            (format!("device-lost={call}"), format!("in.png -o {output} -t 8 --variant packed"));
        run_with(&space, &fault, 0, &command).says("the device was lost").says("opened again");
        assert_is_right(&space, output);
    }
}

#[test]
fn a_second_loss_ends_the_run_with_no_output_for_that_picture() {
    let space = Workspace::new();
    ["in/a.png", "in/b.png", "in/c.png"].iter().for_each(|name| space.save(name, photo(64, 64)));
    // A picture has 64 tiles, so both losses come within the second.
    run_with(&space, "device-lost=80,device-lost=100", 3, "in -o out -j 1 -t 8 --variant packed")
        .says("the device was lost")
        .says("1 upscaled, 1 not started, 1 failed:\n  in/b.png");
    assert_eq!(space.files()[3..], ["out/a.png"]);
}

/// The fault fails any submission that would take over half a second at its speed.
#[test]
fn a_very_slow_device_gets_only_short_submissions() {
    let space = Workspace::new();
    space.save("in.png", photo(90, 60));
    space.run("in.png -o cpu.png -n fast -g cpu");
    // The picture takes 1.6 seconds at this speed.
    run_with(&space, "multiply-adds-a-ms=200000", 0, "in.png -o out.png --variant packed");
    assert_is_right(&space, "out.png");
    run_with(&space, "multiply-adds-a-ms=100", 3, "in.png -o out.png --variant packed").says("TIMEOUT");
}

#[test]
fn a_device_that_is_too_old_is_listed_with_the_reason() {
    let outcome = expect(0, Workspace::new().command("devices").env("VKUPSCALE_FAULT", "vulkan-minor=1"));
    outcome.says("cannot be used: its driver has Vulkan 1.1, and 1.2 is needed");
    assert!(outcome.stdout.starts_with(b"cpu"));
}

#[test]
fn the_leading_variants_are_timed_once_and_the_fastest_is_used() {
    let space = with_photo();
    let choice = || {
        let mut report = run_with(&space, "race=1", 0, "in.png -o out.png --json").json();
        report["files"][0]["variant"].take()
    };
    let first = choice();
    let entries = std::fs::read_dir(space.path(".cache")).unwrap().map(|entry| entry.unwrap().path());
    let stored = entries.into_iter().find(|path| path.to_string_lossy().contains("raced-")).unwrap();
    let before = space.read(&stored);
    let times: Vec<serde_json::Value> = serde_json::from_slice(&before[..before.len() - 8]).unwrap();
    let time = |entry: &serde_json::Value| entry["ms_a_megapixel"].as_f64().unwrap();
    let fastest = times.iter().min_by(|a, b| time(a).total_cmp(&time(b))).unwrap();
    assert!(fastest["setup"].as_str().unwrap().starts_with(first.as_str().unwrap()), "{first} of {times:?}");
    assert_eq!((choice(), space.read(&stored)), (first, before));
    assert_is_right(&space, "out.png");
}

#[test]
fn what_is_planned_for_a_radeon_gives_the_same_pixels() {
    let space = with_photo();
    run_with(&space, &format!("vendor={}", 0x1002), 0, "in.png -o out.png");
    assert_is_right(&space, "out.png");
}
