//! Every way to stop early gives its reason, leaves no output and no child, and loses no finished work.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::{Workspace, expect, max_difference};

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "never: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The ids and command lines of live processes that work in this test's folder.
pub fn processes(space: &Workspace) -> Vec<(String, String)> {
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    let ours = entries.filter(|entry| {
        std::fs::read_link(entry.path().join("cwd")).is_ok_and(|folder| folder.starts_with(space.path("")))
    });
    let line = |entry: &std::fs::DirEntry| std::fs::read(entry.path().join("cmdline")).unwrap_or_default();
    ours.map(|entry| {
        (entry.file_name().to_string_lossy().into(), String::from_utf8_lossy(&line(&entry)).into())
    })
    .collect()
}

fn signal(name: &str, id: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {id}")]).status().unwrap().success());
}

/// Long enough to be caught at work.
pub fn with_long_clip() -> Workspace {
    let space = Workspace::new();
    space.clip(20.0, r"-f lavfi -i sine=d=20 -vf select=mod(n\,7) -fps_mode passthrough in.mp4");
    space
}

fn start(space: &Workspace, arguments: &str) -> Child {
    space.process(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn ends_alone(space: &Workspace, child: Child, status: i32, words: &str) {
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(status) && stderr.contains(words), "{}: {stderr}", output.status);
    assert_eq!(processes(space), []);
    assert!(!space.path("out.mp4").exists());
}

#[test]
fn a_killed_job_carries_on_to_the_same_frames_and_times() {
    let space = with_long_clip();
    for (output, alone) in [("out.mp4", "alone.mp4"), ("out.mkv", "alone.mkv")] {
        space.run(&format!("in.mp4 -o {alone} -s 2"));
        let arguments = format!("in.mp4 -o {output} -s 2 --segment-seconds 0");
        let mut child = start(&space, &arguments);
        eventually("half is done", || space.files().iter().any(|name| name.contains("segment-21-")));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(!space.path(output).exists());

        space.run(&arguments).says("carried on after");
        assert_eq!(space.times(output, 'v').len(), 514);
        assert_eq!(
            (space.times(output, 'v'), space.times(output, 'a')),
            (space.times(alone, 'v'), space.times(alone, 'a'))
        );
        assert!(max_difference(&space.thumbnails(output), &space.thumbnails(alone)) <= 3);
    }
    assert_eq!(space.files(), ["alone.mkv", "alone.mp4", "in.mp4", "out.mkv", "out.mp4"]);
}

#[test]
fn an_interrupted_job_is_not_mixed_with_a_different_one() {
    let space = with_long_clip();
    let child = start(&space, "in.mp4 -o out.mp4 --segment-seconds 0");
    eventually("a segment is done", || space.files().iter().any(|name| name.ends_with(".json")));
    expect(1, &mut space.command("in.mp4 -o out.mp4")).says("another vkupscale");
    signal("TERM", &child.id().to_string());
    ends_alone(&space, child, 130, "");
    assert!(!space.run("in.mp4 -o out.mp4 -s 2").stderr.contains("carried on"));
    assert_eq!(space.times("out.mp4", 'v').len(), 514);
}

#[test]
fn a_cut_off_or_senseless_file_gives_the_reason() {
    let space = Workspace::new();
    for (name, reason) in
        [("mkv", "File ended prematurely"), ("mp4", "moov atom not found"), ("y4m", "cut off in frame")]
    {
        space.clip(2.0, &format!("-g 2 whole.{name}"));
        let whole = space.read(format!("whole.{name}"));
        space.write(format!("cut.{name}"), &whole[..whole.len() / 2]);
        space.fail(1, &format!("cut.{name} -o out.mkv")).says(&format!("cut.{name}")).says(reason);
    }
    let whole = space.read("whole.mp4");
    space.write("cut-index.mp4", &whole[..whole.windows(4).position(|name| name == b"moov").unwrap() + 60]);
    space.fail(1, "cut-index.mp4").says("cut off");
    space.write("huge.y4m", "YUV4MPEG2 W2000000000 H2000000000\nFRAME\n");
    space.write("slow.y4m", "YUV4MPEG2 W2 H2 F1:4000000000\nFRAME\n123456");
    space.fail(1, "slow.y4m").says("makes no sense");
    space.write("empty.y4m", "YUV4MPEG2 W2 H2\n");
    space.ffmpeg("-f lavfi -i sine=d=1 sound.mkv");
    space.fail(1, "huge.y4m").says("--max-pixels");
    space.fail(1, "empty.y4m").says("no frames");
    space.fail(1, "sound.mkv").says("no video");
    space.fail(1, "missing.mkv -o out.mkv").says("No such file");
    space.fail(1, "whole.mkv --codec nonesuch").says("Unknown encoder 'nonesuch'");
    space.fail(2, "whole.mkv -o out.png").says(".mkv, .mp4");
    space.fail(1, "whole.mkv -o whole.mkv").says("never replaced");
    space.run("cut.mkv -o out.mkv --ignore-damage");
    assert!((10..60).contains(&space.times("out.mkv", 'v').len()));
    assert_eq!(processes(&space), []);
}

#[test]
fn either_ffmpeg_dying_fails_the_job() {
    let space = with_long_clip();
    for (role, file) in [("pipe:1", "in.mp4"), ("pipe:0", "out.mp4")] {
        let child = start(&space, "in.mp4 -o out.mp4");
        let find = |role| processes(&space).into_iter().find(|process| process.1.contains(role));
        eventually("both run", || find("pipe:0").and(find("pipe:1")).is_some());
        signal("KILL", &find(role).unwrap().0);
        ends_alone(&space, child, 1, &format!("{file}: ffmpeg ended with signal"));
    }
}

#[test]
fn a_full_disk_or_a_closed_pipe_fails_the_job() {
    let space = with_long_clip();
    ends_alone(&space, start(&space, "in.mp4 -o /dev/full"), 1, "No space left");
    let mut child = start(&space, "in.mp4 -o -");
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    ends_alone(&space, child, 1, "Broken pipe");

    // The real ffmpeg, with the output of one of its jobs sent to a disk that is always full.
    let path = std::env::var("PATH").unwrap();
    for job in ["pipe:0", "concat"] {
        let script = format!(
            "#!/bin/bash\nexport PATH='{path}'\n[[ $* == *{job}* ]] && exec ffmpeg \"${{@:1:$#-1}}\" /dev/full\nexec ffmpeg \"$@\"\n"
        );
        space.write("bin/ffmpeg", script);
        std::fs::set_permissions(space.path("bin/ffmpeg"), PermissionsExt::from_mode(0o755)).unwrap();
        let mut command = space.process("in.mp4 -o out.mp4 -s 2");
        command.env("PATH", format!("{}:{path}", space.path("bin").display())).stderr(Stdio::piped());
        ends_alone(&space, command.spawn().unwrap(), 1, "No space left");
    }
    space.run("in.mp4 -o out.mp4 -s 2").says("carried on after the 514 frames");
}

pub fn segments(space: &Workspace, number: u32) -> Vec<String> {
    space.files().into_iter().filter(|name| name.contains(&format!("segment-{number}-"))).collect()
}

pub const IN_SEGMENTS: &str = "in.mp4 -o out.mp4 -s 2 --segment-seconds 0";

/// Starts the job, and holds it still once it has finished a few segments.
pub fn caught_at_work(space: &Workspace) -> Child {
    let child = start(space, IN_SEGMENTS);
    eventually("some segments are done", || !segments(space, 5).is_empty());
    signal("STOP", &child.id().to_string());
    child
}

fn let_go(child: Child) -> (Option<i32>, String) {
    signal("CONT", &child.id().to_string());
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into())
}

#[track_caller]
pub fn assert_whole(space: &Workspace) {
    crate::tools::assert_same_times(&space.times("out.mp4", 'v'), &space.times("in.mp4", 'v'));
    assert!(max_difference(&space.thumbnails("out.mp4"), &space.thumbnails("in.mp4")) <= 4);
}

pub fn zero(space: &Workspace, file: &str) {
    space.write(file, vec![0; space.read(file).len()]);
}

#[test]
fn segments_that_are_damaged_during_the_run_are_made_again() {
    let space = with_long_clip();
    let child = caught_at_work(&space);
    zero(&space, &segments(&space, 1)[0]);
    std::fs::remove_file(space.path(&segments(&space, 3)[0])).unwrap();
    let (status, stderr) = let_go(child);
    assert!(status == Some(0) && stderr.contains("24 finished frames were damaged"), "{stderr}");
    assert_whole(&space);
}

#[test]
fn an_input_that_is_replaced_during_the_run_fails_it() {
    let space = with_long_clip();
    space.clip(1.0, "other.mp4");
    let child = caught_at_work(&space);
    std::fs::rename(space.path("other.mp4"), space.path("in.mp4")).unwrap();
    let (status, stderr) = let_go(child);
    assert!(status == Some(1) && stderr.contains("replaced") && !space.path("out.mp4").exists(), "{stderr}");
}

#[test]
fn a_mistyped_codec_costs_no_segments() {
    let space = with_long_clip();
    let mut child = caught_at_work(&space);
    child.kill().and_then(|()| child.wait()).unwrap();
    eventually("its children end", || processes(&space).is_empty());
    space.fail(1, &format!("{IN_SEGMENTS} --codec libx246")).says("libx246");
    space.run(IN_SEGMENTS).says("carried on");
}

#[test]
fn a_failed_write_ends_the_run_though_its_pipe_has_stalled() {
    use std::io::Write;
    let space = Workspace::new();
    let mut command = space.process("- -o - -g cpu,cpu");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    input.write_all(b"YUV4MPEG2 W2 H2 Cmono\n").unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 9]).unwrap();
    input.write_all(b"FRAME\n1234").unwrap();
    eventually("it ends", || child.try_wait().unwrap().is_some());
    ends_alone(&space, child, 1, "Broken pipe");
}
