//! Sizes as people think of them.

use crate::common::{Workspace, expect, photo};

#[test]
fn a_box_a_sheet_and_a_percentage_give_their_sizes() {
    let space = Workspace::new();
    space.save("wide.png", photo(30, 20));
    space.save("tall.png", photo(20, 30));
    for (flags, wide, tall, dpi) in [
        ("-s 4x", (120, 80), (80, 120), None),
        ("-s 2,5", (75, 50), (50, 75), None),
        ("-s 200%", (60, 40), (40, 60), None),
        ("--fit 192x108", (162, 108), (72, 108), None),
        ("--fit 15x15", (15, 10), (10, 15), None),
        ("--print 6x4in --dpi 20", (120, 80), (80, 120), Some(20)),
        ("--print 1,5x1cm", (177, 118), (118, 177), Some(300)),
        ("--print 10x20mm --strip", (177, 118), (118, 177), Some(300)),
        ("--dpi 600", (90, 60), (60, 90), Some(600)),
    ] {
        for (input, size) in [("wide.png", wide), ("tall.png", tall)] {
            space.run(&format!("{input} -o out.png {flags}"));
            let reader = png::Decoder::new(std::io::Cursor::new(space.read("out.png"))).read_info().unwrap();
            let stated =
                reader.info().pixel_dims.map(|density| (f64::from(density.xppu) * 0.0254).round() as u32);
            assert_eq!((reader.info().size(), stated), (size, dpi), "{input} {flags}");
        }
    }
    space.fail(2, "wide.png --print 15x10").says("its unit");
    space.fail(2, "wide.png --print 1,200x800mm").says("1200 or 1.2");
    space.fail(2, "wide.png --fit 10x10 -s 2").says("cannot be used with");
}

#[test]
fn results_that_were_fitted_are_known_as_results() {
    let space = Workspace::new();
    space.save("in/a.png", photo(30, 20));
    space.run("in --fit 60x60").says("in/a_fit60x60.png");
    space.run("in --print 1x1cm").says("an earlier result");
    space.run("in").says("2 earlier results");
}

#[test]
fn a_second_name_that_does_not_exist_suggests_the_flag() {
    let space = Workspace::new();
    space.save("in.png", photo(8, 8));
    expect(1, &mut space.command("in.png out.png")).says("-o out.png");
}

#[test]
fn dates_are_kept_only_on_request() {
    let space = Workspace::new();
    let then = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    space.save("in.png", photo(8, 8));
    space.set_date("in.png", then);
    for (flag, is_kept) in [("--keep-dates", true), ("", false)] {
        space.run(&format!("in.png -o out.png {flag}"));
        assert_eq!(space.path("out.png").metadata().unwrap().modified().unwrap() == then, is_kept);
    }
}
