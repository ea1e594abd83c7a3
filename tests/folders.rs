//! Many files at once, and runs that are cut short.

mod common;

use common::{Workspace, device, expect, photo};

fn with_pictures(names: &[&str]) -> Workspace {
    let space = Workspace::new();
    (4..).zip(names).for_each(|(width, name)| space.save(name, photo(width, 4)));
    space
}

fn counts(outcome: &common::Outcome) -> [u64; 3] {
    ["upscaled", "skipped", "failed"].map(|field| outcome.json()[field].as_u64().unwrap())
}

#[test]
fn a_tree_is_mirrored_past_clutter_and_a_bad_file() {
    let space = with_pictures(&["in/a.jpg", "in/deep/er/b.PNG", "in/z.gif"]);
    space.write("in/no extension", space.read("in/a.jpg"));
    for name in ["in/Thumbs.db", "in/._a.jpg", "in/notes.txt", "in/broken.png"] {
        space.write(name, "not a picture");
    }
    let outcome = expect(1, &mut space.command("in -r -o out --json"));
    outcome.says("4 upscaled, 1 failed:\n  in/broken.png");
    let outputs: Vec<_> = space.files().into_iter().filter(|name| name.starts_with("out/")).collect();
    assert_eq!(outputs, ["out/a.jpg", "out/deep/er/b.PNG", "out/no extension.jpg", "out/z.png"]);
    assert_eq!(counts(&expect(1, &mut space.command("in -o flat --json"))), [3, 0, 1]);
    space.fail(1, "in/deep").says("-r looks in its subfolders");
    space.fail(2, "in -o all.png").says("need a folder");
}

#[test]
fn rivals_for_one_name_each_get_their_own() {
    let space = with_pictures(&["a.jpg", "a.png", "A.bmp", "other/a.png"]);
    space.run("a.jpg a.png A.bmp other/a.png ./a.jpg -o out -f png");
    let widths = ["a.jpg.png", "a.png.png", "A.bmp.png", "a.png-2.png"]
        .map(|name| space.open(format!("out/{name}")).width());
    assert_eq!(widths, [12, 15, 18, 21]);
    assert_eq!(space.files().len(), 8);
}

#[test]
fn a_second_run_finds_nothing_to_do() {
    for (arguments, again) in [
        ("in -r", ""),
        ("in -r -f png", ""),
        ("in -r -o in/large", ""),
        ("in -r -o in", ""),
        ("in/a.png in/a.jpg in/sub/b.png", "in/a_x3.png"),
    ] {
        let space = with_pictures(&["in/a.png", "in/a.jpg", "in/sub/b.png"]);
        assert_eq!(counts(&space.run(&format!("{arguments} --json"))), [3, 0, 0], "{arguments}");
        assert_eq!(counts(&space.run(&format!("{arguments} {again} --json"))), [0, 3, 0], "{arguments}");
        assert_eq!(counts(&space.run(&format!("{arguments} --overwrite --json"))), [3, 0, 0], "{arguments}");
        assert_eq!(space.files().len(), 6);
    }
}

#[test]
fn no_input_is_replaced_even_with_overwrite() {
    let space = with_pictures(&["a.png", "a_x3.png", "one/b.png", "two/b.png"]);
    let before = ["a_x3.png", "two/b.png"].map(|name| space.read(name));
    space.fail(1, "a.png a_x3.png --overwrite").says("never replaced");
    expect(1, &mut space.command("one/b.png two/b.png -o two --overwrite")).says("never replaced");
    assert_eq!(["a_x3.png", "two/b.png"].map(|name| space.read(name)), before);
}

#[test]
fn shards_cover_a_job_once_under_gnu_parallel() {
    let space = with_pictures(&["in/a.png", "in/b.png", "in/c.png", "in/d/e.png", "in/f.png"]);
    let mut parallel = assert_cmd::Command::new("parallel");
    parallel
        .current_dir(space.path(""))
        .env("HOME", space.path(".cache"))
        .arg(env!("CARGO_BIN_EXE_vkupscale"));
    let log = expect(0, parallel.args("in -r -v --overwrite --shard {}/3 ::: 1 2 3".split(' '))).stderr;
    assert_eq!((log.matches(" -> ").count(), space.files().len()), (5, 10));
    space.fail(2, "in --shard 0/3").says("I from 1 to N");
}

#[test]
fn several_devices_share_a_folder() {
    let space = with_pictures(&["in/a.png", "in/b.png", "in/c.png"]);
    let summary = space.run(&format!("-i in -o out -g -1,{} -t 0,32 -j 1:2,2:2 --json", device())).json();
    assert_eq!((&summary["upscaled"], &summary["files"][0]["device"]), (&3.into(), &"cpu".into()));
    assert!(summary["files"][1]["device"].as_str().unwrap().to_lowercase().contains(&device()));
}

#[test]
fn running_out_of_device_memory_only_makes_the_tiles_smaller() {
    let space = Workspace::new();
    space.save("in.png", photo(70, 50));
    let command =
        |output: &str| space.command(&format!("in.png -o {output} --variant packed -g {}", device()));
    expect(0, &mut command("whole.png"));
    // The whole picture's first layer takes 1.1 MB.
    expect(0, command("tiled.png").env("VKUPSCALE_FAULT", "memory=400000"));
    assert_eq!(space.read("tiled.png"), space.read("whole.png"));
    expect(3, command("none.png").env("VKUPSCALE_FAULT", "memory=1000")).says("ran out of memory");
    assert_eq!(space.files(), ["in.png", "tiled.png", "whole.png"]);
}

#[test]
fn a_lost_device_ends_the_run_with_no_output_for_that_picture() {
    let space = Workspace::new();
    ["in/a.png", "in/b.png", "in/c.png"].iter().for_each(|name| space.save(name, photo(8, 32)));
    // Two submissions check the variant and one uploads weights; then each picture is four tiles.
    let mut command = space.command(&format!("in -o out -j 1 -t 8 --json --variant packed -g {}", device()));
    let outcome = expect(3, command.env("VKUPSCALE_FAULT", "device-lost=10"));
    outcome.says("the device was lost").says("1 upscaled, 1 not started, 1 failed:\n  in/b.png");
    assert_eq!(space.files()[3..], ["out/a.png"]);
}

#[test]
fn completions_name_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = String::from_utf8(Workspace::new().run(&format!("completions {shell}")).stdout).unwrap();
        assert!(script.contains("shard") && script.contains("zsplit"));
    }
}

#[cfg(target_os = "linux")]
mod on_linux {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::process::Command;
    use std::time::Duration;

    use super::*;

    #[test]
    fn any_name_works() {
        let space = with_pictures(&["in/写真 é.png"]);
        space.write(OsStr::from_bytes(b"in/caf\xe9.png"), space.read("in/写真 é.png"));
        assert_eq!(counts(&space.run("in --json")), [2, 0, 0]);
        assert_eq!(space.read(OsStr::from_bytes(b"in/caf\xe9_x3.png")), space.read("in/写真 é_x3.png"));
        assert_eq!(counts(&space.run("in --json")), [0, 2, 0]);
    }

    #[test]
    fn after_an_interrupt_or_a_kill_the_same_command_does_only_what_is_missing() {
        for (signal, status) in [("-INT", Some(130)), ("-KILL", None)] {
            let space = with_pictures(&["in/a.png"]);
            space.save("in/b.png", image::RgbImage::new(1000, 1500));
            let mut child = space.process("in -o out -j 1 -g cpu").spawn().unwrap();
            let is_half_way = || {
                space.path("out/a.png").exists()
                    && space.files().iter().any(|name| name.ends_with(".partial"))
            };
            while !is_half_way() && child.try_wait().unwrap().is_none() {
                std::thread::sleep(Duration::from_millis(5));
            }
            Command::new("sh").arg("-c").arg(format!("kill {signal} {}", child.id())).status().unwrap();
            assert_eq!(child.wait().unwrap().code(), status);
            assert!(!space.path("out/b.png").exists());
            assert!(status.is_none() || space.files().len() == 3, "an interrupt tidies up");

            assert_eq!(counts(&space.run("in -o out -j 1 -g cpu --json")), [1, 1, 0]);
            assert_eq!(space.files()[2..], ["out/a.png", "out/b.png"]);
        }
    }

    #[test]
    fn a_full_disk_leaves_the_old_file_and_no_new_one() {
        let space = Workspace::new();
        space.save("in.png", photo(120, 120));
        for extension in ["png", "jpg", "webp", "tiff", "bmp", "tga"] {
            let output = format!("out.{extension}");
            space.write(&output, "the old file");
            let before = space.files();
            // A limit on file size fails a write just as a full disk does.
            let script = format!("trap '' XFSZ; ulimit -f 8; exec \"$0\" in.png -g cpu -o {output}");
            let mut shell = assert_cmd::Command::new("sh");
            expect(
                1,
                shell.current_dir(space.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_vkupscale")]),
            )
            .says(&output)
            .says("File too large");
            assert_eq!((space.files(), space.read(&output)), (before, b"the old file".into()));
        }
        space.fail(1, "in.png -o /dev/full").says("No space left");
    }

    #[test]
    fn a_terminal_gets_a_progress_bar_with_the_time_left() {
        let space = with_pictures(&["in/a.png", "in/b.png"]);
        let mut script = assert_cmd::Command::new("script");
        script.current_dir(space.path("")).env("TERM", "xterm").args([
            "-qec",
            &format!("'{}' in -g cpu", env!("CARGO_BIN_EXE_vkupscale")),
            "/dev/null",
        ]);
        let screen = String::from_utf8_lossy(&expect(0, &mut script).stdout).into_owned();
        assert!(
            screen.contains("%, ") && screen.contains(" left") && screen.contains("2 upscaled"),
            "{screen}"
        );
    }
}
