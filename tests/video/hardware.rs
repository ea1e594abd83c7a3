//! Encoders on graphics cards. None is run: ffmpeg is only watched, and asked for its listings.

use std::os::unix::fs::PermissionsExt;

use crate::common::{Workspace, expect};

/// What ffmpeg is asked for when `flags` are given. It refuses, as if it lacked the card.
fn request(space: &Workspace, flags: &str) -> String {
    space.write(
        "bin/ffmpeg",
        "#!/bin/sh\necho \"$@\" >> asked\necho 'No capable devices found' >&2\nexit 1\n",
    );
    std::fs::set_permissions(space.path("bin/ffmpeg"), PermissionsExt::from_mode(0o755)).unwrap();
    space.write("asked", "");
    let path = format!("{}:{}", space.path("bin").display(), std::env::var("PATH").unwrap());
    expect(1, space.command(&format!("in.y4m -o out.mp4 {flags}")).env("PATH", path))
        .says("graphics card")
        .says("No capable devices");
    String::from_utf8(space.read("asked")).unwrap()
}

#[test]
fn crf_becomes_options_that_ffmpeg_lists_for_each_encoder() {
    let space = Workspace::new();
    space.clip(0.1, "in.y4m");
    let listing = |topic: &str| String::from_utf8(space.tool("ffmpeg", &format!("-h {topic}"))).unwrap();
    let full = listing("full");
    let general = full.split("AVCodecContext AVOptions").nth(1).unwrap().split("\n\n").next().unwrap();
    let mut listed = 0;
    for (codec, options) in [
        ("h264_nvenc", "-rc vbr -cq 24 -b:v 0"),
        ("hevc_nvenc", "-rc vbr -cq 24 -b:v 0"),
        ("av1_nvenc", "-rc vbr -cq 24 -b:v 0"),
        ("h264_qsv", "-global_quality:v 24"),
        ("hevc_qsv", "-global_quality:v 24"),
        ("h264_vaapi", "-rc_mode CQP -global_quality:v 24"),
        ("vp9_vaapi", "-rc_mode CQP -global_quality:v 120"),
        ("h264_amf", "-rc cqp -qp_i 24 -qp_p 24 -qp_b 24"),
        ("hevc_amf", "-rc cqp -qp_i 24 -qp_p 24"),
        ("av1_amf", "-rc cqp -qp_i 120 -qp_p 120"),
        ("hevc_videotoolbox", "-q:v 52"),
    ] {
        let asked = request(&space, &format!("--codec {codec} --crf 24"));
        assert!(asked.contains(options) && !asked.contains("-crf"), "{asked}");
        assert_eq!(
            asked.contains("format=nv12,hwupload") && asked.contains("-init_hw_device vaapi"),
            codec.ends_with("vaapi")
        );
        // Each build of ffmpeg has only some of them.
        let own = listing(&format!("encoder={codec}"));
        if own.contains("AVOptions") {
            listed += 1;
            for word in options.split(' ').filter(|word| word.parse::<u32>().is_err()) {
                let entry = format!(" {} ", word.trim_end_matches(":v"));
                assert!(own.contains(&entry) || general.contains(&entry), "{codec} has no {word}");
            }
        }
    }
    assert!(listed >= 2);
    assert!(request(&space, "--codec h264_nvenc").contains("-cq 20"));
    assert!(!request(&space, "--codec h264_nvenc --ffmpeg-option b:v=5M").contains("-cq"));
}
