//! A result that is there already counts as done only if it is the one that was asked for.

use std::time::{Duration, SystemTime};

use crate::common::{Workspace, photo};

#[track_caller]
fn assert_skipped(space: &Workspace, arguments: &str) {
    assert_eq!(space.run(&format!("{arguments} --json")).json()["skipped"], 1, "{arguments}");
}

#[track_caller]
fn assert_left_alone(space: &Workspace, arguments: &str, output: &str, why: &str) {
    let before = space.read(output);
    let summary =
        space.fail(1, &format!("{arguments} --json")).says(output).says(why).says("--overwrite").json();
    assert_eq!([&summary["failed"], &summary["differing"], &summary["skipped"]], [1, 1, 0], "{arguments}");
    assert_eq!(space.read(output), before);
}

#[test]
fn another_input_model_or_setting_is_never_passed_off_as_done() {
    let space = Workspace::new();
    space.save("c1/a.png", photo(8, 8));
    space.save("c2/a.png", image::RgbImage::new(8, 8));
    space.run("c1 -o big");
    assert_left_alone(&space, "c2 -o big", "big/a.png", "not made from");
    for (flags, name) in
        [("-n quality", "model"), ("--strip", "strip"), ("-s 2", "size"), ("-x", "tta"), ("--dpi 9", "dpi")]
    {
        assert_left_alone(&space, &format!("c1 -o big {flags}"), "big/a.png", name);
    }
    // These change nothing in a PNG.
    assert_skipped(&space, "c1 -o big --quality 50 --crf 9 -t 32 -g cpu");
    space.run("c2 -o big --overwrite");
    assert_skipped(&space, "c2 -o big");
}

#[test]
fn inputs_are_known_by_their_content_and_results_by_theirs() {
    let space = Workspace::new();
    // It is large enough for its dates to be trusted.
    space.save("in/a.bmp", image::RgbImage::new(700, 600));
    space.run("in -o out -n nearest -s 1");
    std::fs::rename(space.path("out"), space.path("moved")).unwrap();
    let (mut bytes, again) = (space.read("in/a.bmp"), "in -o moved -n nearest -s 1");
    space.write("in/a.bmp", &bytes);
    assert_skipped(&space, again);

    space.run(&format!("{again} --overwrite"));
    let result = space.read("moved/a.bmp");
    space.write("moved/a.bmp", &result[..result.len() - 9]);
    assert_left_alone(&space, again, "moved/a.bmp", "cut short");
    space.write("moved/a.bmp", "");
    assert_eq!(space.run(&format!("{again} --json")).json()["upscaled"], 1);

    let date = space.path("in/a.bmp").metadata().unwrap().modified().unwrap();
    bytes[900_000] = 1;
    space.write("in/a.bmp", bytes);
    space.set_date("in/a.bmp", date);
    assert_left_alone(&space, again, "moved/a.bmp", "not made from");
}

#[test]
fn a_result_with_no_record_must_be_whole_of_the_right_size_and_newer() {
    for ending in ["png", "jpg", "webp", "tiff"] {
        let (space, input, output) = (Workspace::new(), format!("in/a.{ending}"), format!("out/a.{ending}"));
        space.save(&input, photo(20, 20));
        space.save(&output, photo(60, 60));
        assert_skipped(&space, "in -o out");
        assert_left_alone(&space, "in -o out -s 2", &output, "size asked for");
        space.set_date(&output, SystemTime::now() - Duration::from_secs(99));
        assert_left_alone(&space, "in -o out", &output, "older");
        let whole = space.read(&output);
        space.write(&output, &whole[..whole.len() * 3 / 4]);
        assert_left_alone(&space, "in -o out", &output, "cut off");
    }
}
