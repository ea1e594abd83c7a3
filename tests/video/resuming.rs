//! Segments are carried on by the job that they belong to, from whichever release, and by no other.

use std::time::{Duration, SystemTime};

use crate::common::{Workspace, expect, in_repository};
use crate::failures::{
    IN_SEGMENTS, assert_whole, caught_at_work, eventually, processes, segments, with_long_clip, zero,
};

const FOLDER: &str = ".vkupscale-segments-f965402e1d86ee6f";

fn kill(space: &Workspace, mut child: std::process::Child) {
    child.kill().and_then(|()| child.wait()).unwrap();
    eventually("its children end", || processes(space).is_empty());
}

#[test]
fn segments_are_private_and_outlast_a_renamed_folder_a_touched_input_and_another_job() {
    let space = with_long_clip();
    space.set_mode("in.mp4", 0o600);
    kill(&space, caught_at_work(&space));
    let made = segments(&space, 2);
    assert_eq!(space.mode(FOLDER), 0o700);
    assert!(space.files().iter().all(|name| space.mode(name) == 0o600), "{:?}", space.files());

    let other = space.process(&format!("{IN_SEGMENTS} --no-deinterlace")).spawn().unwrap();
    eventually("the other job has segments", || segments(&space, 2).len() == 2);
    kill(&space, other);
    assert!(space.path(&made[0]).exists());

    std::fs::create_dir(space.path("moved")).unwrap();
    for name in [FOLDER, "in.mp4"] {
        std::fs::rename(space.path(name), space.path("moved").join(name)).unwrap();
    }
    space.set_date("moved/in.mp4", SystemTime::now());
    let mut command = space.command(IN_SEGMENTS);
    expect(0, command.current_dir(space.path("moved"))).says("carried on").says("other settings");
    assert_eq!(
        (space.files(), space.mode("moved/out.mp4")),
        (["moved/in.mp4", "moved/out.mp4"].map(String::from).into(), 0o600)
    );
}

#[test]
fn segments_of_another_setting_are_not_mixed_in() {
    let space = with_long_clip();
    kill(&space, caught_at_work(&space));
    assert!(
        !space.run(&format!("{IN_SEGMENTS} --no-deinterlace")).says("not used").stderr.contains("carried on")
    );
    assert_eq!(space.files(), ["in.mp4", "out.mp4"]);
}

/// Returns a folder with the job that a release left in `releases/{name}`, and its input. Its second segment is damaged.
fn with_old_job(name: &str, folder: &str) -> Workspace {
    let (space, stored) = (Workspace::new(), in_repository("tests/video/releases"));
    space.write("in.mp4", std::fs::read(stored.join("in.mp4")).unwrap());
    space.set_date("in.mp4", SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000));
    for file in stored.join(name).read_dir().unwrap().flatten() {
        space.write(format!("{folder}/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
    zero(&space, &segments(&space, 1)[0]);
    space
}

/// Replaces the first `old` in the list of the job in `folder`.
fn edit_list(space: &Workspace, folder: &str, old: &str, new: &str) {
    let name = format!("{folder}/segments.json");
    let list = String::from_utf8(space.read(&name)).unwrap();
    assert!(list.contains(old));
    space.write(name, list.replacen(old, new, 1));
}

#[test]
fn jobs_of_earlier_releases_are_carried_on_unless_their_weights_are_gone() {
    for (name, model, words) in [
        ("c2e9b3a-fast", "auto", "carried on after the 24 frames"),
        ("273db77-fast", "auto", "carried on after the 24 frames"),
        ("273db77-quality", "quality", "carried on after the 24 frames"),
        ("c2e9b3a-quality", "quality", "not used"),
    ] {
        let space = with_old_job(name, FOLDER);
        space.run(&format!("in.mp4 -o out.mp4 -s 2 -n {model}")).says(words);
        assert_whole(&space);
    }
}

#[test]
fn a_shard_of_an_earlier_release_is_joined() {
    let folder = format!("{FOLDER}.1of2");
    let space = with_old_job("273db77-shard", &folder);
    // Shards are joined only by the ffmpeg that made them.
    let about = String::from_utf8(space.tool("ffmpeg", "-version")).unwrap();
    edit_list(&space, &folder, "ffmpeg version 5.1.9-0+deb12u1", about.split(" Copyright").next().unwrap());
    space.run("in.mp4 -o out.mp4 -s 2").says("carried on after the 24 frames");
    assert_whole(&space);
}

#[test]
fn an_earlier_releases_segments_are_not_used_if_its_frames_came_at_other_times() {
    let space = with_old_job("273db77-fast", FOLDER);
    edit_list(&space, FOLDER, "1366341", "1000000");
    space.run("in.mp4 -o out.mp4 -s 2").says("not used");
    assert_whole(&space);
}

#[test]
fn a_finished_video_is_done_only_for_the_same_settings_or_with_no_record_if_it_is_whole() {
    let space = Workspace::new();
    space.clip(2.0, "in.mkv");
    for ending in ["mkv", "mp4", "y4m"] {
        let (arguments, output) = (format!("in.mkv -s 2 -f {ending}"), format!("in_x2.{ending}"));
        space.run(&arguments);
        space.run(&arguments).says("exists");
        space.fail(1, &format!("{arguments} --crop 32:18:0:0")).says("(crop)").says("--overwrite");
        let whole = space.read(&output);
        std::fs::remove_file(space.path(&output)).unwrap();
        space.write(&output, &whole);
        space.run(&arguments).says("exists");
        space.fail(1, &format!("{arguments} --crop 32:18:0:0")).says("size asked for");
        space.write(&output, &whole[..whole.len() * 3 / 4]);
        space.fail(1, &arguments).says("cut off");
    }
}
