//! Trying before the batch: sheets, names, dry runs and exclusions.

use crate::common::{Workspace, photo};

#[test]
fn a_sheet_holds_each_models_result_under_a_label() {
    let space = Workspace::new();
    space.save("in.png", photo(40, 30));
    let report = space
        .run("compare in.png -n nearest -n fast -n art --crop 20:16:4:2 -o sheet.png -g cpu --json")
        .json();
    let (sheet, tiles) = (space.open("sheet.png"), report["models"].as_array().unwrap());
    assert_eq!(tiles.len(), 3);
    for tile in tiles {
        let [x, y, width, height] =
            ["x", "y", "width", "height"].map(|field| tile[field].as_u64().unwrap() as u32);
        space.run(&format!(
            "in.png -o own.png -n {} -s 4 --crop 20:16:4:2 -g cpu",
            tile["model"].as_str().unwrap()
        ));
        assert_eq!(sheet.crop_imm(x, y, width, height), space.open("own.png"));
        let label = sheet.crop_imm(x, y - 24, 160, 20).into_luma8();
        assert!(
            label.iter().filter(|&&level| level > 150).count() > 60 && tile["seconds"].as_f64() > Some(0.0)
        );
    }
    space.fail(1, "compare in.png -n nearest -o in.png").says("never replaced");
    space.fail(1, "compare in.png -n nearest -n nonesuch").says("nonesuch");
}

#[test]
fn named_results_lie_side_by_side_and_are_never_taken_for_inputs() {
    let space = Workspace::new();
    space.save("in/a.png", photo(10, 8));
    for model in ["nearest", "bicubic", "nearest"] {
        space.run(&format!(
            "in -n {model} --width 25 --name {{name}}-{{model}}-{{scale}}-{{width}}x{{height}}"
        ));
    }
    space.run("in -n nearest").says("2 earlier results");
    assert_eq!(
        space.files(),
        ["in/a-bicubic-2.5-25x20.png", "in/a-nearest-2.5-25x20.png", "in/a.png", "in/a_x3.png"]
    );
    space.fail(1, "in/a.png -n nearest --name {name} --overwrite").says("never replaced");
    space.fail(2, "in --name {nmae}").says("{name}");
    space.fail(2, "in --name ../{name}").says("no folder");
}

#[test]
fn a_dry_run_writes_nothing_and_foretells_the_real_one() {
    let space = Workspace::new();
    for name in ["a.png", "b.jpg", "raw/c.png", "d-old.PNG", "deep/e.tiff"] {
        space.save(format!("in/{name}"), photo(12, 8));
    }
    let (arguments, before) = (
        "in -r -o out -n fast -g cpu --crop 9:8:1:0 --fit 30x20 --fill --exclude raw --exclude *-old.png",
        space.files(),
    );
    let lines = String::from_utf8(
        space.run(&format!("{arguments} --dry-run --save-preset x.toml")).says("2 excluded").stdout.clone(),
    )
    .unwrap();
    assert!(lines.lines().count() == 3 && lines.contains("a.png (30x20, model fast)"), "{lines}");
    let planned = space.run(&format!("{arguments} --dry-run --json")).json();
    assert!(space.files() == before && !space.path("out").exists());

    let made = space.run(&format!("{arguments} --json")).says("finished in ").json();
    assert!(made["upscaled"] == 3 && planned["planned"] == 3 && made["seconds"].as_f64() > Some(0.0));
    for (planned, made) in planned["files"].as_array().unwrap().iter().zip(made["files"].as_array().unwrap())
    {
        assert!(
            ["input", "output", "width", "height", "model", "settings"]
                .iter()
                .all(|field| planned[field] == made[field])
        );
        assert!(made["seconds"].as_f64() > Some(0.0));
    }
}

#[test]
fn without_a_terminal_a_long_job_tells_how_far_it_is() {
    use std::io::Write;
    use std::process::Stdio;
    let space = Workspace::new();
    let mut child = space
        .process("- -o out.y4m -n nearest")
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(b"YUV4MPEG2 W2 H2 F25:1 Cmono\n").unwrap();
    for _ in 0..14 {
        pipe.write_all(b"FRAME\n1234").unwrap();
        std::thread::sleep(std::time::Duration::from_millis(500));
    }
    drop(pipe);
    let said = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(said.contains("% after ") && said.contains("frames a second"), "{said}");
}
