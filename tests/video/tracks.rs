//! What a video holds besides its frames: nothing that was cut away comes back, and nothing else is lost.

use crate::common::{Workspace, max_difference};

const AS_IT_IS: &str = "-n bicubic -s 2";

fn find(file: &[u8], bytes: &[u8]) -> usize {
    memchr::memmem::rfind(file, bytes).unwrap()
}

/// Adds a box to the end of the H.264 sample description of an MP4 whose index comes last.
fn with_box(space: &Workspace, name: &str, kind: &[u8; 4], contents: &[u8]) {
    let (mut file, added) = (space.read(name), boxed(kind, contents));
    let length = |file: &[u8], at: usize| u32::from_be_bytes(*file[at..].first_chunk().unwrap());
    let entry = find(&file, b"avc1") - 4;
    let end = entry + length(&file, entry) as usize;
    for outer in [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"] {
        let at = find(&file, outer) - 4;
        let longer = length(&file, at) + added.len() as u32;
        file[at..at + 4].copy_from_slice(&longer.to_be_bytes());
    }
    file.splice(end..end, added);
    space.write(name, file);
}

fn boxed(kind: &[u8; 4], contents: &[u8]) -> Vec<u8> {
    [&(8 + contents.len() as u32).to_be_bytes(), kind, contents].concat()
}

fn report(space: &Workspace, file: &str) -> String {
    space.probe(&format!("-show_streams -show_format {file}")).to_string()
}

#[test]
fn every_video_track_is_cut_cropped_and_upscaled() {
    let space = Workspace::new();
    space.counting_clip(40, "-filter_complex [0]split[a][b];[b]negate,scale=64:64[c];[0]trim=end=2[d] -map [a] -map [c] -map [d] -map 1 in.mkv");
    for output in ["out.mkv", "out.mp4"] {
        let arguments = format!("in.mkv -o {output} --start 35 --duration 1 --crop 16:8:0:0 {AS_IT_IS}");
        space.run(&format!("{arguments} --shard 2/2"));
        space.run(&arguments).says("stream 2 (video h264) was left out").says("in video 2, carried on");
        let streams = space.probe(&format!("-count_packets -show_streams -select_streams v {output}"));
        let found = streams["streams"].as_array().unwrap().iter();
        let found = found.map(|own| format!("{}x{} {}", own["width"], own["height"], own["nb_read_packets"]));
        assert_eq!(Vec::from_iter(found), [r#"32x16 "25""#, r#"64x32 "25""#]);
        space.ffmpeg(&format!("-i {output} -map 0:v:1 -vf negate second.y4m"));
        assert!(max_difference(&space.thumbnails("second.y4m"), &space.thumbnails(output)) <= 6);
        assert!(space.duration(output) < 1.1);
    }
}

#[test]
fn sound_that_an_edit_list_trimmed_stays_out() {
    let space = Workspace::new();
    space.ffmpeg(
        r"-f lavfi -i color=s=32x32:d=3 -f lavfi -i aevalsrc=sin(5000*t)*lt(t\,1):d=3 -g 999 whole.mp4",
    );
    space.ffmpeg("-ss 1.6 -i whole.mp4 -c copy in.mp4");
    for output in ["out.mkv", "out.mp4", "out.webm"] {
        space.run(&format!("in.mp4 -o {output} {AS_IT_IS}"));
        let options = if output.ends_with("mp4") { "-ignore_editlist 1" } else { "" };
        let sound = space.ffmpeg(&format!("{options} -i {output} -map 0:a -f s8 -"));
        assert!(sound.iter().all(|&level| (level as i8).unsigned_abs() < 3), "{output}");
        assert!((space.duration(output) - 1.4).abs() < 0.05, "{output}");
    }
}

#[test]
fn a_cameras_place_date_and_telemetry_are_kept_unless_stripped() {
    let space = Workspace::new();
    let tags = "-metadata com.apple.quicktime.location.ISO6709=+10.5000-030.0000/ -metadata creation_time=2020-01-02T03:04:05Z \
                -metadata com.apple.quicktime.make=Maker -metadata:s:v handler_name=Maker -metadata:s:s:1 language=deu";
    space.write("flight.srt", "1\n00:00:00,000 --> 00:00:01,000\n[latitude: 10.5000]\n");
    space.write("words.srt", "1\n00:00:00,000 --> 00:00:01,000\nHallo\n");
    space.clip(1.0, &format!("-i flight.srt -i words.srt -i words.srt -map 0 -map 1 -map 2 -map 3 -c:s mov_text {tags} -movflags use_metadata_tags in.mp4"));
    // The last track becomes GoPro's kind of data.
    let mut file = space.read("in.mp4");
    for (old, new) in [(b"tx3g", b"gpmd"), (b"sbtl", b"meta")] {
        let at = find(&file, old);
        file[at..at + 4].copy_from_slice(new);
    }
    space.write("in.mp4", file);
    for output in ["out.mp4", "out.mov"] {
        space.run(&format!("in.mp4 -o {output} {AS_IT_IS}"));
        let found = report(&space, output);
        assert!(
            ["ISO6709\":\"+10.5000", "2020-01-02", "Maker", "gpmd"].iter().all(|words| found.contains(words)),
            "{found}"
        );
    }
    for output in ["out.mp4", "out.mkv"] {
        space.run(&format!("in.mp4 -o {output} --strip {AS_IT_IS}"));
        let (found, file) = (report(&space, output), space.read(output));
        let holds = |words: &str| memchr::memmem::find(&file, words.as_bytes()).is_some();
        assert!(!["10.5000", "Maker", "gpmd"].into_iter().any(holds));
        assert!(
            !found.contains("2020") && found.contains("deu") && space.streams(output).len() == 2,
            "{found}"
        );
    }
}

#[test]
fn a_spheres_projection_is_kept() {
    let space = Workspace::new();
    space.clip(0.2, "in.mp4");
    let numbers = |values: &[u32]| Vec::from_iter(values.iter().flat_map(|value| value.to_be_bytes()));
    // Half of a sphere, turned by 90 degrees.
    let projection = [
        boxed(b"prhd", &numbers(&[0, 90 << 16, 0, 0])),
        boxed(b"equi", &numbers(&[0, 0, 0, 1 << 30, 1 << 30])),
    ];
    let spherical = [boxed(b"svhd", &[0; 5]), boxed(b"proj", &projection.concat())].concat();
    with_box(&space, "in.mp4", b"sv3d", &spherical);
    for (input, output, bound) in [("in.mp4", "out.mkv", 64), ("out.mkv", "out.mp4", 128)] {
        space.run(&format!("{input} -o {output} {AS_IT_IS}"));
        let found = &space.video(output)["side_data_list"][0];
        assert!(found["projection"] == "tiled equirectangular" && found["yaw"] == 90, "{found}");
        assert!(found["bound_left"].as_u64().unwrap().abs_diff(bound) <= 1, "{found}");
    }
    space.run(&format!("in.mp4 -o out.mkv --crop 32:32:0:0 {AS_IT_IS}")).says("projection was left out");
}

#[test]
fn dolby_vision_is_refused_unless_its_base_layer_stands_alone() {
    for (profile, compatibility) in [(5, 0), (8, 1)] {
        let space = Workspace::new();
        space.clip(0.2, "in.mp4");
        let mut configuration = [0; 24];
        configuration[..5].copy_from_slice(&[1, 0, profile << 1, 0b1101, compatibility << 4]);
        with_box(&space, "in.mp4", b"dvcC", &configuration);
        match profile {
            5 => space.fail(1, "in.mp4").says("Dolby Vision profile 5"),
            _ => space.run("in.mp4").says("Dolby Vision data was left out"),
        };
    }
}

#[test]
fn the_loss_of_hdr10_plus_is_told() {
    let space = Workspace::new();
    space.clip(0.2, "-c:v libx265 -x265-params log-level=error -pix_fmt yuv420p10le plain.hevc");
    // A message of ST 2094-40 with one window, put before the first frame's slice.
    let mut data = vec![
        0xb5, 0, 0x3c, 0, 1, 4, 1, 0x40, 0x01, 0x0c, 0x81, 0x11, 0x11, 0x11, 0x11, 0x11, 0x11, 0x11, 0x11, 0,
        0x01, 0, 0x80,
    ];
    data.splice(..0, [0, 0, 1, 39 << 1, 1, 4, data.len() as u8 - 1]);
    let mut file = space.read("plain.hevc");
    let slice = file
        .windows(4)
        .position(|unit| unit[..3] == [0, 0, 1] && (19..=21).contains(&(unit[3] >> 1)))
        .unwrap();
    file.splice(slice..slice, data);
    space.write("in.hevc", file);
    space.run(&format!("in.hevc -o out.y4m {AS_IT_IS}")).says("HDR10+");
}

/// A white block of 32×8 at (8, 32), shown for a second, in a pack of an MPEG program stream.
fn subtitle_pack(seconds: f64) -> Vec<u8> {
    let mut picture = vec![0, 42, 0, 12];
    picture.extend([0, 1, 0, 1, 0, 1, 0, 1]);
    picture.extend([
        0, 0, 0, 36, 1, 3, 0x32, 0x10, 4, 0xff, 0xf0, 5, 0, 0x80, 39, 2, 0, 39, 6, 0, 4, 0, 4, 0xff,
    ]);
    picture.extend([0, 88, 0, 36, 2, 0xff]);
    let time = (seconds * 90_000.0) as u64;
    let time = [
        0x21 | (time >> 29) as u8 & 0x0e,
        (time >> 22) as u8,
        (time >> 14) as u8 | 1,
        (time >> 7) as u8,
        (time << 1) as u8 | 1,
    ];
    [&[0, 0, 1, 0xbd, 0, 9 + picture.len() as u8, 0x81, 0x80, 5][..], &time, &[0x20], &picture].concat()
}

#[test]
fn a_discs_subtitles_keep_their_time_and_their_canvas_however_late_they_start() {
    let space = Workspace::new();
    space.ffmpeg("-f lavfi -i color=s=64x48:r=25:d=12,noise=alls=40:allf=t -q:v 2 plain.vob");
    let (plain, start) = (
        space.read("plain.vob"),
        space.video("plain.vob")["start_time"].as_str().unwrap().parse::<f64>().unwrap(),
    );
    for (seconds, flags, due) in [(1.0, "", 1.0), (11.0, "", 11.0), (11.0, "--start 10.6", 0.4)] {
        let (before, after) = plain.split_at((plain.len() as f64 * seconds / 12.0) as usize / 2048 * 2048);
        space.write("in.vob", [before, &subtitle_pack(start + seconds), after].concat());
        space.run(&format!("in.vob -o out.mkv {AS_IT_IS} {flags}"));
        let found = space.probe("-select_streams s -show_streams -show_packets out.mkv");
        assert_eq!([&found["streams"][0]["width"], &found["streams"][0]["height"]], [64, 48], "{found}");
        let time: f64 = found["packets"][0]["pts_time"].as_str().unwrap().parse().unwrap();
        assert!((time - space.times("out.mkv", 'v')[0] - due).abs() < 0.01, "{time}");
    }
}

#[test]
fn sound_that_few_players_take_in_mp4_is_converted() {
    let space = Workspace::new();
    for (codec, output, stored) in [
        ("libvorbis", "out.mp4", "aac"),
        ("pcm_s16le", "out.mp4", "aac"),
        ("pcm_s16le", "out.mov", "pcm_s16le"),
        ("ac3", "out.mp4", "ac3"),
    ] {
        space.clip(0.3, &format!("-f lavfi -i sine=d=0.3 -c:a {codec} in.mkv"));
        space.run(&format!("in.mkv -o {output} {AS_IT_IS}"));
        assert_eq!(space.streams(output)[1]["codec_name"], stored);
    }
}

#[test]
fn options_that_the_video_encoder_would_ignore_are_refused() {
    let space = Workspace::new();
    space.clip(0.2, "in.mkv");
    for name in ["c:a", "b:a", "acodec", "metadata", "brand"] {
        space.fail(2, &format!("in.mkv -o out.mp4 --ffmpeg-option {name}=aac")).says(name);
    }
    space.run("in.mkv -o out.mp4 --ffmpeg-option movflags=+faststart --ffmpeg-option g:v=3");
}

#[test]
fn documents_that_hold_jpegs_are_refused_by_name() {
    let space = Workspace::new();
    space.save("page.jpg", crate::common::photo(32, 32));
    for (name, start, kind) in [
        ("scan.pdf", &b"%PDF-1.4\n"[..], "PDF"),
        ("book.epub", b"PK\x03\x04 mimetypeapplication/epub+zip", "EPUB"),
    ] {
        space.write(name, [start, &space.read("page.jpg").repeat(3)].concat());
        space.fail(1, name).says(kind);
        space.fail(1, &format!("{name} -o out.mkv")).says(kind);
    }
}
