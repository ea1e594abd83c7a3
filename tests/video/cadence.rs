//! Every distinct frame comes through, at its own size and with all of its picture.

use crate::common::{Workspace, max_difference};

const AS_IT_IS: &str = "-n bicubic -s 1";

/// The first sample of each frame of a counting clip, with repeats left out.
fn distinct(space: &Workspace, file: &str) -> Vec<u8> {
    let mut levels = Vec::from_iter(space.thumbnails(file).into_iter().step_by(16));
    levels.dedup_by(|a, b| a.abs_diff(*b) < 9);
    levels
}

#[test]
fn y4m_gets_a_rate_with_room_for_every_frame() {
    let space = Workspace::new();
    for input in ["in.mp4", "in.mkv"] {
        space.counting_clip(
            4,
            &format!(r"-an -vf select=lt(n\,20)+not(mod(n\,14)) -fps_mode passthrough {input}"),
        );
        space.run(&format!("{input} -o out.y4m {AS_IT_IS}"));
        assert_eq!(distinct(&space, "out.y4m").len(), 26);
        assert!(max_difference(&distinct(&space, "out.y4m"), &distinct(&space, input)) <= 1);
        assert_eq!(space.times("out.y4m", 'v').len(), 99);
    }
}

#[test]
fn undoing_telecine_drops_only_repeats() {
    let space = Workspace::new();
    let source = |rate: &str, seconds: u32, level: &str| {
        format!("-f lavfi -i color=s=64x48:r={rate}:d={seconds},geq=lum={level}:cb=128:cr=128")
    };
    let (quick, slow) = (r"20+mod(N*37\,199)", "100+N/2");
    for (level, output) in [(quick, "out.mkv"), (slow, "out.mkv"), (quick, "out.y4m")] {
        space.ffmpeg(&format!("{} -crf 1 video.mkv", source("30000/1001", 2, level)));
        space.run(&format!("video.mkv -o {output} --deinterlace film {AS_IT_IS}"));
        assert_eq!(space.times(output, 'v').len(), 60, "{level}");
    }
    // Six seconds of film, and then one that was made on video.
    let (film, video) = (source("24000/1001", 6, quick), source("30000/1001", 1, r"30+mod(N*53\,190)"));
    space.ffmpeg(&format!("{film} {video} -filter_complex [0]telecine,setfield=tff[f];[f][1]concat -r 30000/1001 -crf 1 mixed.mkv"));
    space.run(&format!("mixed.mkv -o out.mkv --deinterlace film {AS_IT_IS}"));
    assert_eq!((space.times("out.mkv", 'v').len(), distinct(&space, "out.mkv").len()), (144 + 30, 144 + 30));
}

#[test]
fn frames_that_grow_are_scaled_from_their_own_size() {
    let space = Workspace::new();
    for (name, size) in [("small", "16x12"), ("large", "64x48")] {
        space.ffmpeg(&format!(r"-f lavfi -i color=s={size}:d=0.2,geq=lum=40+160*mod(X\,2):cb=128:cr=128 -c:v libvpx-vp9 -lossless 1 {name}.webm"));
    }
    space.write("list", "file small.webm\nfile large.webm\n");
    space.ffmpeg("-f concat -i list -c copy in.webm");
    for flags in ["-s 4", "-s 2", "--height 48"] {
        space.run(&format!("in.webm -o out.y4m -n nearest {flags}")).says("grow");
        let (ours, large) = (space.samples("out.y4m"), space.samples("large.webm"));
        assert!(ours.len() == 2 * large.len() && ours.ends_with(&large), "{flags}");
        assert_eq!(ours[..8], [40, 40, 40, 40, 200, 200, 200, 200]);
    }
}

#[test]
fn a_short_scene_with_no_bars_keeps_them_from_being_cut() {
    let space = Workspace::new();
    let scene = r"color=s=32x48:r=25:d=12,geq=lum=if(between(Y\,8\,39)+between(N\,100\,102)*gte(Y\,4)\,180\,16):cb=128:cr=128";
    space.ffmpeg(&format!("-f lavfi -i {scene} -crf 1 in.mkv"));
    space.run(&format!("in.mkv -o out.mkv --crop auto --duration 0.2 {AS_IT_IS}")).says("32:44:0:4");
}

#[test]
fn a_chain_that_ends_in_nearest_repeats_pixels() {
    let space = Workspace::new();
    space.clip(0.1, "-pix_fmt yuv444p in.y4m");
    space.run("in.y4m -o small.y4m -n restore -s 2");
    space.run("in.y4m -o large.y4m -n restore,nearest -s 6");
    space.run("small.y4m -o expected.y4m -n nearest -s 3");
    assert!(space.samples("large.y4m") == space.samples("expected.y4m"));
}

#[test]
fn an_excerpt_of_an_old_x264_stream_is_decoded_as_its_first_frame_says() {
    let space = Workspace::new();
    space.clip(4.0, "-g 30 -pix_fmt yuv444p in.mp4");
    let mut file = space.read("in.mp4");
    let build = memchr::memmem::find(&file, b"x264 - core ").unwrap() + 12;
    file[build..build + 3].copy_from_slice(b"142");
    space.write("in.mp4", file);
    // A new encoder's frames are wrong for that old decoder, which shows that it was used after the seek.
    space.fail(1, "in.mp4 -o out.y4m --start 3 --duration 0.5").says("--ignore-damage");
}
