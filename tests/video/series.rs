//! Folders of episodes, and numbered frames.

use crate::common::{Workspace, max_difference, photo};

#[test]
fn a_season_is_done_and_carried_on_like_a_folder_of_pictures() {
    let space = Workspace::new();
    space.save("in/cover.png", photo(8, 8));
    space.write("in/extras/._e1.mkv", "attributes");
    ["in/e1.mkv", "in/e2.avi", "in/extras/e1.mkv"].iter().for_each(|name| space.clip(0.2, name));
    space.run("in -o out --keep-dates").says("--videos takes them");
    space.write("in/e3.mkv", &space.read("in/e1.mkv")[..100]);
    let arguments = "in -r -o out --videos -f mp4 --keep-dates";
    crate::common::expect(1, &mut space.command(arguments))
        .says("3 upscaled, 1 skipped as already there, 1 failed");
    space.clip(0.2, "in/e3.mkv");
    space.run(arguments).says("1 upscaled, 4 skipped as already there");
    for name in ["e1", "e2", "e3", "extras/e1"] {
        assert_eq!(
            (space.size(&format!("out/{name}.mp4")), space.times(&format!("out/{name}.mp4"), 'v').len()),
            ("192x108".into(), 6)
        );
    }
    let date = |name| space.path(name).metadata().unwrap().modified().unwrap();
    assert_eq!(date("out/e2.mp4"), date("in/e2.avi"));

    // Results beside their inputs are not taken for episodes.
    space.run("in/extras --videos --duration 0.1");
    space.run("in/extras --videos");
    space.run("in/extras --videos").says("2 earlier results");
}

#[test]
fn frames_go_out_and_come_back_in_their_order_and_colours() {
    let space = Workspace::new();
    space.clip(0.4, "-vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv444p -crf 0 in.mkv");
    space.run("in.mkv -o f/%d.png -n nearest -s 2").says("--fps 30/1");
    assert_eq!(space.files().len(), 13);
    let theirs = space.ffmpeg(
        "-i in.mkv -vf scale=128:72:flags=neighbor+accurate_rnd+full_chroma_int,format=rgb24 -f rawvideo -",
    );
    let ours = Vec::from_iter((1..=12).flat_map(|number| space.open(format!("f/{number}.png")).into_bytes()));
    assert!(max_difference(&ours, &theirs) <= 1);

    space.run("f/%d.png -o out.mp4 --fps 29.97 -n bicubic --crf 4");
    assert_eq!(
        (space.size("out.mp4"), &space.video("out.mp4")["r_frame_rate"]),
        ("384x216".into(), &"30000/1001".into())
    );
    assert!(max_difference(&space.thumbnails("out.mp4"), &space.thumbnails("in.mkv")) <= 3);
    assert!(max_difference(&space.colour("out.mp4"), &space.colour("in.mkv")) <= 4);

    space
        .run("in.mkv -o f/%d.png -n nearest -s 2 --duration 0.1")
        .says("f/4.png and any after it are not from this run");
    std::fs::remove_file(space.path("f/5.png")).unwrap();
    space.run("f/%d.png -o gap.mkv -n nearest").says("jump from 4 to 6").says("--fps");
    assert_eq!(space.times("gap.mkv", 'v').len(), 11);
    space.save("f/5.png", photo(8, 8));
    space.fail(1, "f/%d.png -o odd.mkv -n nearest").says("f/5.png: it is 8x8");
    space.fail(1, "f/%04d.png -o none.mkv").says("f/0001.png");
}

#[test]
fn frames_become_frames_as_pictures_do() {
    let space = Workspace::new();
    (7..10).for_each(|number| space.save(format!("in/a{number:03}.png"), photo(number, 8)));
    space.run("in/a%03d.png -o out/%d.png").says("3 upscaled");
    space.run("in/a008.png -o 100%done.png");
    assert_eq!(space.read("out/8.png"), space.read("100%done.png"));
    space.run("in/a%03d.png -o out/%d.png").says("3 skipped");
    space.run("in/a%03d.png -o plain").says("3 upscaled");
    assert_eq!(space.read("plain/a008.png"), space.read("out/8.png"));
    space.fail(1, "in/a%03d.png -o in/a%03d.png").says("never replaced");
}

#[test]
fn the_default_model_is_the_same_whatever_the_codec() {
    let space = Workspace::new();
    for arguments in ["lossy.mkv", "-c:v ffv1 whole.mkv", "raw.y4m"] {
        space.clip(0.1, arguments);
        let input = arguments.rsplit(' ').next().unwrap();
        space.run(&format!("{input} -o auto.y4m -g cpu")).says("model video)");
        space.run(&format!("{input} -o named.y4m -n video -g cpu"));
        assert_eq!(space.read("auto.y4m"), space.read("named.y4m"));
    }
}
