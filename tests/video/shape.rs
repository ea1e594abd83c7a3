//! The picture's shape on screen.

use crate::common::{Workspace, max_difference};
use crate::tools::assert_same_times;

#[test]
fn wide_pixels_and_odd_sizes_keep_their_shape() {
    let space = Workspace::new();
    for (size, aspect, format, arguments, expected) in [
        ("72:48", "32/27", "yuv420p", "-o out.mp4", (216, 144)),
        ("63:35", "1", "yuv420p", "-o out.mp4", (190, 106)),
        ("63:35", "1", "yuv420p", "-o out.mkv -s 2", (126, 70)),
        ("63:35", "8/9", "yuv420p", "-o out.y4m", (189, 105)),
        ("63:35", "1", "yuv444p", "-o out.mkv", (189, 105)),
        ("64:36", "1", "gray", "-o out.y4m -s 1.5", (96, 54)),
        ("64:36", "1", "yuv411p", "-o out.mov -s 5", (320, 180)),
    ] {
        space.clip(0.1, &format!("-vf scale={size},setsar={aspect} -pix_fmt {format} -c:v ffv1 in.mkv"));
        space.run(&format!("in.mkv {arguments}"));
        let output = arguments.split(' ').nth(1).unwrap();
        let (before, after) = (space.video("in.mkv"), space.video(output));
        assert_eq!((&after["width"], &after["height"]), (&expected.0.into(), &expected.1.into()));
        assert_eq!(after["display_aspect_ratio"], before["display_aspect_ratio"], "{size} {arguments}");
        assert!(
            max_difference(&space.thumbnails(output), &space.thumbnails("in.mkv")) <= 3,
            "{size} {arguments}"
        );
    }
}

/// Gives an MP4's first track the matrix of a turn, as a phone does.
fn turned(mut file: Vec<u8>, [cosine, sine]: [i32; 2]) -> Vec<u8> {
    let matrix = file.windows(4).rposition(|name| name == b"tkhd").unwrap() + 44;
    for (place, value) in [(0, cosine), (1, sine), (3, -sine), (4, cosine)] {
        file[matrix + 4 * place..][..4].copy_from_slice(&(value << 16).to_be_bytes());
    }
    file
}

#[test]
fn a_phone_clip_comes_out_upright_with_no_tag_to_turn_it_again() {
    let space = Workspace::new();
    space.clip(0.1, "flat.mp4");
    for (turn, width) in [([0, 1], 108), ([-1, 0], 192), ([0, -1], 108)] {
        space.write("in.mp4", turned(space.read("flat.mp4"), turn));
        assert!(max_difference(&space.thumbnails("in.mp4"), &space.thumbnails("flat.mp4")) > 30);
        for output in ["out.mp4", "out.mkv"] {
            space.run(&format!("in.mp4 -o {output}"));
            let video = space.video(output);
            assert!(video["width"] == width && video["side_data_list"].is_null(), "{video}");
            assert_eq!(video["sample_aspect_ratio"], "1:1");
            assert!(max_difference(&space.thumbnails(output), &space.thumbnails("in.mp4")) <= 3);
        }
    }
}

#[test]
fn interlaced_video_is_deinterlaced_with_a_notice_or_refused_with_the_flag() {
    let space = Workspace::new();
    space.clip(0.4, "-vf tinterlace=interleave_top,setfield=tff -flags +ilme+ildct in.mp4");
    space.run("in.mp4 -o fields.mp4").says("interlaced");
    assert_same_times(
        &space.times("fields.mp4", 'v'),
        &(0..12).map(|field| f64::from(field) / 30.0).collect::<Vec<_>>(),
    );
    assert_eq!(space.video("fields.mp4")["field_order"], "progressive");
    space.run("in.mp4 -o frames.mp4 --no-deinterlace");
    assert_eq!(space.times("frames.mp4", 'v').len(), 6);

    space.ffmpeg("-i in.mp4 in.y4m");
    space.fail(1, "in.y4m").says("--no-deinterlace");
    space.run("in.y4m --no-deinterlace");
}
