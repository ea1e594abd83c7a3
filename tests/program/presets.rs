//! Presets, their rules, and the completion of their names.

use serde_json::json;

use crate::common::{Workspace, photo};

const RULES: &str = "model = \"bicubic\"\nscale = 2\nrecursive = true\n\n[[rule]]\nmatch = \"ui/**\"\nmodel = \"nearest\"\n\n\
                     [[rule]]\nmatch = \"*-größe.png\"\nwidth = 50\nformat = \"jpg\"\n";

fn with_tree() -> Workspace {
    let space = Workspace::new();
    ["in/a.png", "in/ui/b.png", "in/ui/c-größe.png"]
        .into_iter()
        .for_each(|name| space.save(name, photo(10, 8)));
    space
}

fn planned(space: &Workspace, arguments: &str) -> Vec<serde_json::Value> {
    let report = space.run(&format!("in -o out --dry-run --json {arguments}")).json();
    report["files"].as_array().unwrap().iter().map(|file| file["settings"].clone()).collect()
}

#[test]
fn later_rules_win_over_earlier_ones_and_flags_over_all() {
    let space = with_tree();
    space.write("my.toml", RULES);
    let expected = [
        json!({"model": "bicubic", "scale": 2}),
        json!({"model": "nearest", "scale": 2}),
        json!({"model": "nearest", "width": 50, "format": "jpg"}),
    ];
    assert_eq!(planned(&space, "--preset my.toml"), expected);
    assert_eq!(
        planned(&space, "--preset my.toml -s 9 -s 4 -n fast")[2],
        json!({"model": "fast", "scale": 4, "format": "jpg"})
    );
    space.run("in -o out --preset my.toml").says("bicubic for 1, nearest for 2");
    assert_eq!(space.open("out/ui/c-größe.jpg").width(), 50);
    space.run("in -o out --preset my.toml").says("3 skipped");
}

#[test]
fn a_preset_as_notepad_saves_it_works() {
    let (space, text) =
        (with_tree(), format!("\u{feff}{}", RULES.replace('\n', "\r\n").replace("\"ui/**\"", r"'UI\**'")));
    space.write("clean.toml", RULES);
    let wide = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    for file in [text.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        space.write("saved.TOML", file);
        assert_eq!(planned(&space, "--preset saved.TOML"), planned(&space, "--preset clean.toml"));
    }
    space.write("ansi.toml", Vec::from_iter(RULES.chars().map(|letter| letter as u8)));
    space.fail(2, "in --preset ansi.toml").says("ansi.toml, line 10").says("UTF-8");
}

#[test]
fn a_mistake_is_refused_with_its_line_before_any_work() {
    let space = with_tree();
    for (right, wrong, line, words) in [
        ("scale = 2", "scael = 2", 2, "no setting called scael"),
        ("scale = 2", "scale = 0", 2, "from 1 up"),
        ("scale = 2", "scale = [2]", 2, "one value"),
        ("scale = 2", "version = 2", 2, "version 1"),
        ("recursive = true", "recursive = \"yes\"", 3, "true or false"),
        ("recursive = true", "width = 9", 3, "cannot be used with scale"),
        ("\"nearest\"", "“nearest”", 7, ""),
        ("nearest", "naerest", 7, "no such file"),
        ("match = \"ui/**\"", "", 5, "has a match"),
        ("ui/**", "ui/[", 6, "unclosed"),
        ("width = 50", "overwrite = true", 11, "whole run"),
    ] {
        space.write("my.toml", RULES.replace(right, wrong));
        space.fail(2, "in -o out --preset my.toml").says(&format!("my.toml, line {line}:")).says(words);
    }
    space.fail(1, "in --preset nonesuch").says("no such preset");
}

#[test]
fn a_saved_preset_gives_the_same_settings_and_replaces_nothing_written_by_hand() {
    let space = with_tree();
    let flags = "-r -n nearest --print 15x10cm --fill --key #f0f --exclude b.* --exclude z --denoise 0,5 --ffmpeg-option a=b";
    space.run(&format!("--save-preset prints {flags} --overwrite -o elsewhere"));
    let stored = String::from_utf8(space.read(".cache/config/vkupscale/presets/prints.toml")).unwrap();
    assert!(
        stored.starts_with("version = 1\n") && !stored.contains("overwrite") && !stored.contains("elsewhere"),
        "{stored}"
    );
    assert_eq!(planned(&space, "--preset prints"), planned(&space, flags));

    space.write("my.toml", RULES);
    let expected = planned(&space, "--preset my.toml -s 4");
    space.run("--preset my.toml -s 4 --save-preset my.toml").says("my.toml.1.bak");
    assert_eq!((planned(&space, "--preset my.toml"), space.read("my.toml.1.bak")), (expected, RULES.into()));
}

#[cfg(unix)]
#[test]
fn completion_offers_the_models_and_presets_that_there_are_now() {
    let space = Workspace::new();
    space.write("script", space.run("completions bash").stdout);
    space.run("--save-preset nightly -n nearest");
    ["models/night.pth", "models/n$(touch hacked).pth"].into_iter().for_each(|name| space.write(name, ""));
    for (flag, expected) in [("-n", "natural nearest night\n"), ("--preset", "nightly\n")] {
        let script = format!(
            "source ./script; COMP_WORDS=(vkupscale {flag} n); COMP_CWORD=2; _vkupscale vkupscale n {flag}; echo \"${{COMPREPLY[*]}}\""
        );
        let output = space.shell("bash", &script).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
    }
    let output =
        space.shell("fish", "vkupscale completions fish | source; complete -C 'vkupscale -n n'").output();
    assert!(output.expect("fish is installed").stdout.starts_with(b"natural\nnearest\nnight\n"));
    assert!(!space.path("hacked").exists());
}
