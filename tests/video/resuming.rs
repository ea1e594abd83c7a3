//! Segments are carried on by the job that they belong to, from whichever release, and by no other.

use std::time::SystemTime;

use serde_json::json;

use crate::common::{Workspace, expect};
use crate::failures::{
    IN_SEGMENTS, assert_whole, caught_at_work, eventually, processes, segments, with_long_clip, zero,
};

const FOLDER: &str = ".vkupscale-segments-f965402e1d86ee6f";
const FAST: u64 = 14083674606522452308;
/// The first release's weights had this fingerprint, and the second release went on using it for new ones.
const QUALITY: u64 = 9509726085628090723;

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

/// How the first two releases know an input.
fn path_length_and_date(space: &Workspace) -> String {
    let about = space.path("in.mp4").metadata().unwrap();
    format!("{:?}", (Some("/renamed/since/in.mp4"), about.len(), about.modified().ok()))
}

#[test]
fn jobs_of_earlier_releases_are_carried_on_unless_their_weights_are_gone() {
    for (version, model, fingerprint, words) in [
        (1, "auto", FAST, "carried on after the 24 frames"),
        (2, "auto", FAST, "carried on after the 24 frames"),
        (2, "quality", QUALITY, "carried on after the 24 frames"),
        (1, "quality", QUALITY, "not used"),
    ] {
        let space = with_long_clip();
        leave_old_job(&space, FOLDER, version, &path_length_and_date(&space), fingerprint);
        space.run(&format!("in.mp4 -o out.mp4 -s 2 -n {model}")).says(words);
        assert_whole(&space);
    }
}

#[test]
fn a_shard_of_an_earlier_release_is_joined() {
    let space = with_long_clip();
    let about = String::from_utf8(space.tool("ffmpeg", "-version")).unwrap();
    let checksum = crc32fast::hash(&crc32fast::hash(&space.read("in.mp4")).to_le_bytes());
    let input = format!("shard 1, {}, {checksum:08x}", about.split(" Copyright").next().unwrap());
    leave_old_job(&space, &format!("{FOLDER}.1of2"), 2, &input, FAST);
    space.run("in.mp4 -o out.mp4 -s 2").says("carried on after the 24 frames");
    assert_whole(&space);
}

#[test]
fn an_earlier_releases_segments_are_not_used_if_its_frames_came_at_other_times() {
    let space = with_long_clip();
    leave_old_job(&space, FOLDER, 2, &path_length_and_date(&space), FAST);
    let name = format!("{FOLDER}/segments.json");
    let mut list: serde_json::Value = serde_json::from_slice(&space.read(&name)).unwrap();
    list["finished"][2]["times"][1] = 1_000_000.into();
    space.write(name, list.to_string());
    space.run("in.mp4 -o out.mp4 -s 2").says("not used");
    assert_whole(&space);
}

/// Three segments, of which the second is damaged, with a list as that `version` wrote it.
fn leave_old_job(space: &Workspace, folder: &str, version: u32, input: &str, fingerprint: u64) {
    space.ffmpeg("-i in.mp4 -vf scale=128:72 -fps_mode passthrough -an large.mp4");
    let times = space.times("in.mp4", 'v');
    let mut listed = Vec::new();
    for (index, times) in times.chunks(12).take(3).enumerate() {
        let file = format!("segment-{index}-1");
        space.write(format!("{folder}/{file}"), "");
        space.ffmpeg(&format!(
            "-i large.mp4 -vf trim=start_frame={}:end_frame={},setpts=PTS-STARTPTS,setparams=colorspace=smpte170m:range=tv \
             -fps_mode passthrough -enc_time_base 1:15360 -crf 18 -colorspace smpte170m -color_range tv -f mp4 {folder}/{file}",
            12 * index,
            12 * index + 12
        ));
        let bytes = space.read(format!("{folder}/{file}")).len();
        let times = [times[0], times[11]].map(|time| (time * 1e6).round() as i64);
        let crc32 = crc32fast::hash(&space.read(format!("{folder}/{file}")));
        let frames = json!({"start": 12 * index, "end": 12 * index + 12});
        listed.push(match version {
            1 => json!({"file": file, "bytes": bytes, "frames": 12, "times": times}),
            _ => json!({"file": file, "crc32": crc32, "frames": frames, "times": times}),
        });
    }
    zero(space, &format!("{folder}/segment-1-1"));
    let job = format!(
        r#"{input} [{fingerprint}] Clamp false Stream {{ size: Size {{ width: 128, height: 72 }}, layout: Layout {{ subsampling: Some([2, 2]), siting: [0.25, 0.5], depth: Eight }}, tags: Tags {{ matrix: "smpte170m", is_full_range: false, primaries: None, transfer: None, mastering: None, light_levels: None }}, pixel_aspect: [1, 1], rate: [30, 1], tick: [1, 15360] }} ["-c:v", "libx264", "-crf", "18", "-colorspace:v:0", "smpte170m", "-color_range:v:0", "tv"]"#
    );
    space.write(
        format!("{folder}/segments.json"),
        if version == 1 {
            json!({"job": job, "segments": listed})
        } else {
            json!({"version": 2, "job": job, "finished": listed})
        }
        .to_string(),
    );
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
