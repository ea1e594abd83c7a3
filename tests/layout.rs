//! The direction of imports, as `docs/architecture.md` states it.
//!
//! The command line and the window are compiled here as another program's modules would be, so they can
//! use nothing but the public API. Their unit tests run here too.

#![allow(dead_code, reason = "only their tests are run")]

#[cfg(feature = "viewer")]
#[path = "../src/app/mod.rs"]
mod app;
#[path = "../src/cli/mod.rs"]
mod cli;

use std::path::{Path, PathBuf};

use vkupscale::*;

/// Each folder, with those that it may use. All may use `error` and `message`.
const FOLDERS: [(&str, &str); 10] = [
    ("host", ""),
    ("image", "host"),
    ("model", "host image"),
    ("cpu", "host image model"),
    ("gpu", "host image model cpu"),
    ("upscale", "host image model cpu gpu"),
    ("bench", "host image model cpu gpu upscale"),
    ("media", "host image"),
    ("job", "host image model gpu upscale media"),
    ("display", "host image gpu upscale"),
];

/// These crates are for the command line and the window. Of the rest, only `display` may use them.
const CONFINED: [&str; 4] = ["clap", "egui", "winit", "indicatif"];

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(path)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The folder of a module, or of a name that `lib.rs` exports.
fn home<'a>(name: &'a str, lib: &'a str) -> &'a str {
    let mut exports = lib.split("pub use ").skip(1).map(|rest| rest.split(';').next().unwrap());
    let export =
        exports.find(|export| name.starts_with(char::is_uppercase) && words(export).any(|word| word == name));
    export.and_then(|export| words(export).find(|word| *word != "self")).unwrap_or(name)
}

#[test]
fn each_folder_uses_only_those_below_it() {
    let lib = std::fs::read_to_string(source("lib.rs")).unwrap();
    let mut found: Vec<_> =
        std::fs::read_dir(source("")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    found.retain(|name| FOLDERS.iter().all(|folder| name != folder.0));
    found.sort();
    assert_eq!(found, ["app", "bin", "cli", "error.rs", "lib.rs", "main.rs", "message.rs", "testing"]);

    for (folder, allowed) in FOLDERS {
        for file in
            files(&source(folder)).into_iter().filter(|file| !file.to_string_lossy().ends_with("tests.rs"))
        {
            let text = std::fs::read_to_string(&file).unwrap();
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = Vec::from_iter(lines.filter(|line| !line.trim().starts_with("//"))).join("\n");
            for rest in code.split("crate::").skip(1) {
                let names = rest
                    .strip_prefix('{')
                    .map_or_else(|| words(rest).next().unwrap(), |list| list.split('}').next().unwrap());
                for used in words(names).map(|name| home(name, &lib)) {
                    let mut known = [folder, "error", "message"].into_iter().chain(words(allowed));
                    assert!(known.any(|name| name == used), "{file:?} uses {used}");
                }
            }
            let mut strings = code.lines().flat_map(|line| line.split('"').skip(1).step_by(2));
            let names_flag = |text: &str| text.contains(" --") || text.contains("`vkupscale ");
            assert!(file.ends_with("download.rs") || !strings.any(names_flag), "{file:?} names a flag");
            for name in CONFINED {
                assert!(folder == "display" || !code.contains(&format!("{name}::")), "{file:?} uses {name}");
            }
        }
    }
}
