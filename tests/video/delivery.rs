//! Transparency, captions, and the sound and files that players take.

use crate::common::{Workspace, max_difference};

const QUICK: &str = "-n bicubic -s 2";

#[test]
fn transparency_is_upscaled_where_it_can_be_kept() {
    let space = Workspace::new();
    space.clip(0.2, "-vf format=yuva444p,geq=lum=p(X\\,Y):cb=128:cr=128:a=4*X -c:v ffv1 in.mkv");
    space.ffmpeg("-i in.mkv -pix_fmt yuva420p -c:v libvpx-vp9 -crf 4 in.webm");
    let alpha = |file: &str, decoder: &str| {
        space.ffmpeg(&format!(
            "{decoder} -i {file} -vf format=rgba,alphaextract,scale=16:4:flags=area -f rawvideo -"
        ))
    };
    for (input, output, decoder) in
        [("in.webm", "out.webm", "-c:v libvpx-vp9"), ("in.mkv", "out.mov", ""), ("in.mkv", "%d.png", "")]
    {
        assert!(!space.run(&format!("{input} -o {output} {QUICK}")).stderr.contains("dropped"));
        assert!(max_difference(&alpha(output, decoder), &alpha("in.mkv", "")) <= 3, "{output}");
    }
    space.run(&format!("in.webm -o out.mp4 {QUICK}")).says("transparency was dropped");
}

/// Returns MPEG-2 video in which "HI" shows as a closed caption from frame 30 to frame 60.
fn with_captions(video: &[u8]) -> Vec<u8> {
    let odd = |byte: u8| byte | u8::from(byte.count_ones().is_multiple_of(2)) << 7;
    let (mut made, mut frame) = (Vec::new(), 0);
    for (at, &byte) in video.iter().enumerate() {
        // The user data goes before each picture's first slice.
        if video[at..].starts_with(&[0, 0, 1, 1]) {
            let pair = match frame {
                27 => [0x14, 0x20],
                28 => [0x14, 0x70],
                29 => *b"HI",
                30 => [0x14, 0x2f],
                60 => [0x14, 0x2c],
                _ => [0, 0],
            };
            made.extend(b"\0\0\x01\xb2GA94\x03\x41\xff\xfc".iter().chain(&pair.map(odd)).chain(&[0xff]));
            frame += 1;
        }
        made.push(byte);
    }
    made
}

#[test]
fn closed_captions_become_a_subtitle_track() {
    let space = Workspace::new();
    space.clip(3.0, "-c:v mpeg2video plain.m2v");
    space.write("captioned.m2v", with_captions(&space.read("plain.m2v")));
    space.ffmpeg("-fflags +genpts -i captioned.m2v -c copy in.ts");
    for (arguments, output, start) in
        [("", "out.mkv", 1.0), ("", "out.mp4", 1.0), ("--start 0.5", "part.mkv", 0.5)]
    {
        space.run(&format!("in.ts -o {output} {QUICK} {arguments}"));
        let text = String::from_utf8(space.ffmpeg(&format!("-copyts -i {output} -f srt -"))).unwrap();
        let shown: f64 = text.lines().nth(1).expect(output)[6..12].replace(',', ".").parse().unwrap();
        assert!(text.contains("HI") && (shown - start).abs() < 0.08, "{output}: {text}");
    }
}

#[test]
fn sound_is_coded_copied_or_left_out_as_asked() {
    let space = Workspace::new();
    space.counting_clip(2, "-c:a ac3 in.mkv");
    for (codec, expected) in [("libopus", Some("opus")), ("copy", Some("ac3")), ("none", None)] {
        space.run(&format!("in.mkv -o out.mkv {QUICK} --audio-codec {codec}"));
        assert_eq!(space.streams("out.mkv").get(1).and_then(|sound| sound["codec_name"].as_str()), expected);
    }
    space.fail(1, &format!("in.mkv -o bad.mkv {QUICK} --audio-codec nonesuch")).says("nonesuch");
    space.fail(1, &format!("in.mkv -o bad.webm {QUICK} --audio-codec copy")).says("ac3");
}

#[test]
fn a_compatible_file_is_plain_h264_and_stereo_aac_with_its_index_first() {
    let space = Workspace::new();
    space.counting_clip(2, "-vf scale=33:31 -pix_fmt yuv444p10le -c:v ffv1 -ac 6 -c:a flac in.mkv");
    space.run("in.mkv -n bicubic -s 3 --compatible");
    let (streams, file) = (space.streams("in_x3.mp4"), space.read("in_x3.mp4"));
    let facts = [
        &streams[0]["codec_name"],
        &streams[0]["pix_fmt"],
        &streams[1]["codec_name"],
        &streams[1]["channels"],
    ];
    assert_eq!(serde_json::json!(facts), serde_json::json!(["h264", "yuv420p", "aac", 2]));
    let place = |name: &[u8]| file.windows(4).position(|own| own == name).unwrap();
    assert!(place(b"moov") < place(b"mdat"));
    space.fail(2, "in.mkv -o out.webm --compatible").says(".mp4");
}
