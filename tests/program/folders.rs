//! Many files at once, and runs that are cut short.

use crate::common::{self, Workspace, device, expect, photo};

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
    let widths = [
        "a.jpg.png",
        &format!("a.png-{:08x}.png", crc32fast::hash(b"a.png")),
        "A.bmp.png",
        "a.png-other.png",
    ]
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
    expect(1, &mut space.command("a.png a_x3.png --overwrite")).says("never replaced");
    expect(1, &mut space.command("one/b.png two/b.png -o two --overwrite")).says("never replaced");
    assert_eq!(["a_x3.png", "two/b.png"].map(|name| space.read(name)), before);
}

#[test]
fn no_spelling_of_an_input_is_ever_replaced() {
    let space = with_pictures(&["in/a.png"]);
    let original = space.read("in/a.png");
    space.run("in -o new/../in --overwrite");
    assert_eq!(space.files(), ["in/a.png", "in/a_x3.png"]);
    space.fail(1, "in/a.png -o new/../in/a.png").says("never replaced");
    std::fs::hard_link(space.path("in/a.png"), space.path("same.png")).unwrap();
    space.fail(1, "in/a.png -o same.png").says("never replaced");
    let mut command = space.process("- -o in/a.png");
    let output = command.stdin(std::fs::File::open(space.path("in/a.png")).unwrap()).output().unwrap();
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("never replaced")
    );
    assert_eq!(space.read("in/a.png"), original);
}

#[test]
fn a_name_like_a_results_is_still_an_input_and_all_else_is_counted() {
    let space = with_pictures(&["in/page.png", "in/page_h1.png", "in/sub/b.png"]);
    assert_eq!(counts(&space.run("in/page.png in/page_h1.png -o named --json")), [2, 0, 0]);
    ["in/film.mkv", "in/comic.cbr", "in/notes.txt"].iter().for_each(|name| space.write(name, "words"));
    let outcome = space.run("in -o out --json");
    outcome.says("a video").says("an archive").says("a subfolder");
    assert_eq!((counts(&outcome), &outcome.json()["passed_over"]), ([2, 0, 0], &4.into()));
    assert_eq!(counts(&space.run("in --json")), [2, 0, 0]);
}

#[test]
fn a_files_shard_does_not_depend_on_the_other_files() {
    let space = with_pictures(&["in/b.png", "in/c.png", "in/d.png", "in/e.png", "in/f.png", "in/g.png"]);
    let first = counts(&space.run("in -o out --shard 1/2 --json"))[0];
    space.save("in/a.png", photo(4, 4));
    space.run("in -o out --shard 2/2");
    assert!(
        (1..6).contains(&first)
            && "bcdefg".chars().all(|name| space.path(format!("out/{name}.png")).exists())
    );
}

#[test]
fn names_do_not_depend_on_order_or_on_a_later_rival() {
    let space = with_pictures(&["d1/a.png", "d2/a.png", "d3/a.png"]);
    space.run("d3 d2 -o out");
    assert_eq!(counts(&space.run("d1 d2 d3 -o out --json")), [1, 2, 0]);
    assert_eq!([1, 2, 3].map(|folder| space.open(format!("out/a.png-d{folder}.png")).width()), [12, 15, 18]);
}

#[test]
fn five_thousand_rivals_each_get_a_name() {
    let space = Workspace::new();
    let folders: Vec<_> = (0..5000).map(|index| format!("{index}")).collect();
    folders.iter().for_each(|folder| space.write(format!("{folder}/a.png"), ""));
    let summary = expect(1, space.command("-o out --json -q").args(&folders)).json();
    let outputs = summary["files"].as_array().unwrap().iter().map(|file| file["output"].as_str().unwrap());
    assert_eq!(outputs.collect::<std::collections::HashSet<_>>().len(), 5000);
}

#[test]
fn earlier_results_are_passed_over_wherever_the_new_ones_go() {
    let space = with_pictures(&["in/a.png"]);
    space.run("in");
    assert_eq!(counts(space.run("in -o out --json").says("an earlier result")), [1, 0, 0]);
}

#[test]
fn a_run_that_fails_as_a_whole_still_prints_json() {
    let space = with_pictures(&["a.png"]);
    let summary = space.fail(1, "a.png -n missing --json").json();
    assert!(
        summary["error"].as_str().unwrap().contains("missing") && summary["files"] == serde_json::json!([])
    );
    assert!(space.fail(1, "models missing --json").json()["error"].is_string());
}

#[test]
fn a_hung_device_is_reported_and_nothing_of_it_is_freed() {
    let space = with_pictures(&["in.png"]);
    for call in 1..=3 {
        // The validation layer would speak of anything that was freed while in use.
        let mut command = space.command(&format!("in.png -o out.png --variant packed -g {}", device()));
        command
            .env("VKUPSCALE_FAULT", format!("timeout={call}"))
            .env("VKUPSCALE_CACHE_DIR", space.path(format!(".cache/{call}")));
        expect(3, &mut command).says("stopped responding");
    }
    assert_eq!(space.files(), ["in.png"]);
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

    fn shell(space: &Workspace, script: &str) -> assert_cmd::Command {
        let mut shell = assert_cmd::Command::new("sh");
        shell.current_dir(space.path("")).args(["-c", script, env!("CARGO_BIN_EXE_vkupscale")]);
        shell
    }

    #[test]
    fn links_are_followed_or_counted_and_a_replaced_file_keeps_its_mode() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let space = with_pictures(&["in/a.png", "private.png"]);
        symlink("nowhere", space.path("in/gone.png")).and(symlink("in", space.path("alias"))).unwrap();
        space.run("in -o alias").says("a link to nothing");
        assert_eq!((space.open("in/a.png").width(), space.open("in/a_x3.png").width()), (4, 12));
        std::fs::set_permissions(space.path("private.png"), PermissionsExt::from_mode(0o640)).unwrap();
        space.run("in/a.png -o private.png");
        assert_eq!(space.path("private.png").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn a_name_that_is_too_long_is_refused_before_any_device_is_opened() {
        let name = format!("{}.png", "n".repeat(251));
        with_pictures(&[&name]).fail(1, &format!("{name} -g no-such-device")).says("too long");
    }

    #[test]
    fn escape_characters_in_names_never_reach_the_terminal() {
        let space = with_pictures(&["in/\x1b[2Jgood.png"]);
        space.write("in/\x1b]0;bad\x07.png", "not a picture");
        let outcome = expect(1, &mut space.command("in -v"));
        assert!(!outcome.says("good").says("bad").stderr.contains(['\x1b', '\x07']));
    }

    #[test]
    fn under_nohup_a_hang_up_changes_nothing() {
        let space = Workspace::new();
        space.save("in.png", image::RgbImage::new(700, 700));
        let script = r#"nohup "$0" in.png -g cpu -n fast & while [ ! -e in_x3.png ] && ! ls -A | grep -q partial; do :; done
                        kill -HUP $!; wait $!"#;
        expect(0, &mut shell(&space, script));
        assert_eq!(space.open("in_x3.png").width(), 2100);
    }

    #[test]
    fn a_picture_that_memory_cannot_hold_fails_alone() {
        let space = with_pictures(&["in/a.png", "in/z.png"]);
        space.save("in/large.png", image::RgbImage::new(4000, 3000));
        for (index, arguments) in ["-x -s 4", "-f webp -s 4", "-f bmp -s 6"].iter().enumerate() {
            let script = format!(
                r#"ulimit -v 900000; RAYON_NUM_THREADS=2 exec "$0" in -o out{index} -j 2 -g cpu --json {arguments}"#
            );
            let outcome = expect(1, &mut shell(&space, &script));
            assert_eq!(counts(outcome.says("large.png").says("memory")), [2, 0, 1], "{arguments}");
        }
    }

    #[test]
    fn after_an_interrupt_or_a_kill_the_same_command_does_only_what_is_missing() {
        for (signal, status) in [("-INT", Some(130)), ("-KILL", None)] {
            let space = with_pictures(&["in/a.png"]);
            space.save("in/b.png", image::RgbImage::new(1000, 1500));
            let mut child = space.process("in -o out -j 1 -g cpu -n fast").spawn().unwrap();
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

            assert_eq!(counts(&space.run("in -o out -j 1 -g cpu -n fast --json")), [1, 1, 0]);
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
            expect(1, &mut shell(&space, &script)).says(&output).says("File too large");
            assert_eq!((space.files(), space.read(&output)), (before, b"the old file".into()));
        }
        space.fail(1, "in.png -o /dev/full").says("No space left");
    }

    #[test]
    fn a_terminal_gets_a_progress_bar_with_the_time_left() {
        let space = with_pictures(&["in/a.png", "in/b.png"]);
        let mut script = assert_cmd::Command::new("script");
        let command = format!("'{}' in -g cpu", env!("CARGO_BIN_EXE_vkupscale"));
        script.current_dir(space.path("")).env("TERM", "xterm").args(["-qec", &command, "/dev/null"]);
        let screen = String::from_utf8_lossy(&expect(0, &mut script).stdout).into_owned();
        assert!(
            screen.contains("%, ") && screen.contains(" left") && screen.contains("2 upscaled"),
            "{screen}"
        );
    }
}
