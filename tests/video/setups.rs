//! ffmpeg as package managers install it.

use std::time::Duration;

use crate::common::{Workspace, expect};

/// Runs the program with `script` in the place of ffmpeg. The script finds the real one on its PATH.
fn with_ffmpeg(space: &Workspace, script: &str, arguments: &str) -> assert_cmd::Command {
    let path = std::env::var("PATH").unwrap();
    space.write("bin/ffmpeg", format!("#!/bin/sh\nexport PATH='{path}'\n{script}\n"));
    space.set_mode("bin/ffmpeg", 0o755);
    let mut command = space.command(arguments);
    command.env("PATH", format!("{}:{path}", space.path("bin").display())).timeout(Duration::from_secs(120));
    command
}

#[test]
fn an_excerpt_ends_though_a_launcher_starts_the_real_ffmpeg() {
    let space = Workspace::new();
    space.clip(30.0, "in.mkv");
    expect(0, &mut with_ffmpeg(&space, "ffmpeg \"$@\"\nexit $?", "in.mkv -o out.mkv --duration 0.2"));
    assert_eq!(space.times("out.mkv", 'v').len(), 6);
    crate::failures::eventually("no child is left", || crate::failures::processes(&space).is_empty());
}

#[test]
fn an_old_ffmpeg_is_named_by_its_version() {
    let space = Workspace::new();
    space.clip(0.2, "in.mkv");
    let script = r#"case "$*" in
        *-version*) echo "ffmpeg version 4.4.2-0ubuntu0.22.04.1 Copyright" ;;
        *fps_mode*) echo "Unrecognized option 'fps_mode'." >&2; exit 1 ;;
        *) exec ffmpeg "$@" ;;
    esac"#;
    for output in ["out.mkv", "out.y4m"] {
        let outcome = expect(1, &mut with_ffmpeg(&space, script, &format!("in.mkv -o {output}")));
        assert!(!outcome.says("5.1 or newer").says("4.4.2").stderr.contains("fps_mode"));
    }
}
