//! Timing, and everything in a file besides its frames.

use crate::common::{Workspace, expect, max_difference, photo};
use crate::tools::assert_same_times;

#[test]
fn a_varying_rate_and_late_sound_keep_their_times() {
    let space = Workspace::new();
    let frames = r"-f lavfi -i color=s=64x36:r=30:d=4,geq=lum=16+N*37-200*floor(N*37/200):cb=128:cr=128,select=gte(t\,2)+not(mod(n\,3))";
    for input in ["in.mkv", "in.mp4"] {
        space.ffmpeg(&format!(
            "{frames} -itsoffset 0.3 -f lavfi -i sine=d=3.7 -fps_mode passthrough -c:a aac {input}"
        ));
        assert_eq!(space.times(input, 'v').len(), 80);
        for output in ["out.mkv", "out.mp4"] {
            space.run(&format!("{input} -o {output} -s 2 --segment-seconds 0"));
            assert_same_times(&space.times(output, 'v'), &space.times(input, 'v'));
            // Counted from the end, since containers differ in whether they show the encoder's lead-in.
            let last_sound = |file| [space.times(file, 'a').pop().unwrap()];
            assert_same_times(&last_sound(output), &last_sound(input));
            assert!(
                max_difference(&space.thumbnails(output), &space.thumbnails(input)) <= 3,
                "the same frames"
            );
        }
    }
}

#[test]
fn video_that_starts_late_stays_late_and_a_steady_rate_stays_exact() {
    let space = Workspace::new();
    space.ffmpeg("-f lavfi -i sine=d=2 -itsoffset 0.5 -f lavfi -i testsrc2=s=64x36:r=30000/1001:d=1 -fps_mode passthrough -c:a flac late.mkv");
    space.run("late.mkv --segment-seconds 0");
    assert!(space.times("late.mkv", 'v')[0] > 0.49);
    assert_same_times(&space.times("late_x3.mkv", 'v'), &space.times("late.mkv", 'v'));

    space.ffmpeg("-f lavfi -i testsrc2=s=64x36:r=30000/1001:d=1 -f lavfi -i sine=d=1 steady.ts");
    space.run("steady.ts -o out.mp4 --segment-seconds 0");
    let offset = |file| space.times(file, 'v')[0] - space.times(file, 'a')[0];
    assert!((offset("out.mp4") - offset("steady.ts")).abs() <= 0.001 && space.times("out.mp4", 'v')[0] < 0.1);
    assert_eq!(space.video("out.mp4")["r_frame_rate"], "30000/1001");
}

fn with_every_kind_of_stream() -> Workspace {
    let space = Workspace::new();
    space.write("words.srt", "1\n00:00:00,100 --> 00:00:00,800\nHello\n");
    space.write("font.ttf", "not really a font");
    space.save("cover.png", photo(8, 8));
    let chapter =
        |start, title| format!("[CHAPTER]\nTIMEBASE=1/10\nSTART={start}\nEND={}\ntitle={title}\n", start + 5);
    space.write(
        "chapters.txt",
        format!(";FFMETADATA1\ntitle=Film\n{}{}", chapter(0, "One"), chapter(5, "Two")),
    );
    space.clip(
        1.0,
        "-f lavfi -i sine=d=1 -f lavfi -i sine=f=900:d=1 -i words.srt -i chapters.txt -map 0 -map 1 -map 2 -map 3 \
         -map_metadata 4 -c:a:0 aac -c:a:1 pcm_s16le -c:s ass -disposition:a:0 0 -disposition:a:1 default \
         -metadata:s:0 language=ita -metadata:s:1 language=jpn -metadata:s:2 language=eng -metadata:s:3 language=fre \
         -attach font.ttf -metadata:s:4 mimetype=font/ttf -attach cover.png -metadata:s:5 mimetype=image/png in.mkv",
    );
    space
}

#[test]
fn matroska_keeps_every_stream_chapter_and_tag() {
    let space = with_every_kind_of_stream();
    let outcome = space.run("in.mkv -o out.mkv");
    assert!(!outcome.stderr.contains("stream"), "{}", outcome.stderr);
    let facts = |file: &str| {
        let entries =
            "stream=codec_type,extradata_hash:stream_tags=language,filename:stream_disposition=attached_pic";
        let mut report = space.probe(&format!(
            "-show_data_hash md5 -show_chapters -show_entries {entries}:format_tags=title {file}"
        ));
        report["streams"][0]["extradata_hash"].take();
        let defaults: Vec<_> =
            space.streams(file)[1..].iter().map(|stream| stream["disposition"]["default"].clone()).collect();
        (report, defaults, space.ffmpeg(&format!("-i {file} -map 0:a -map 0:s -c copy -f streamhash -")))
    };
    assert_eq!(facts("in.mkv").0["streams"].as_array().unwrap().len(), 6);
    assert_eq!(facts("out.mkv"), facts("in.mkv"));
}

#[test]
fn what_a_container_cannot_hold_is_converted_or_named() {
    let space = with_every_kind_of_stream();
    let codec = |stream: &serde_json::Value| Some(stream["codec_name"].as_str()?.to_owned());
    let codecs = |file| Vec::from_iter(space.streams(file).iter().filter_map(codec));
    let outcome = space.run("in.mkv -o out.mp4");
    outcome.says("subtitle ass) was converted to mov_text").says("stream 4 (attachment").says("left out");
    assert_eq!(codecs("out.mp4")[..2], ["h264", "aac"]);
    assert_eq!(space.streams("out.mp4")[3]["tags"]["language"], "fre");
    assert_eq!(space.probe("-show_chapters out.mp4")["chapters"][1]["tags"]["title"], "Two");

    space.run("in.mkv -o out.webm -s 2").says("converted to libopus");
    assert_eq!(codecs("out.webm"), ["vp9", "opus", "opus", "webvtt"]);
    space.run("out.mp4 -o back.mkv -s 1").says("converted to ass");
    space.run("in.mkv -o out.y4m").says("other streams were left out");
}

#[test]
fn y4m_goes_through_pipes_with_no_ffmpeg() {
    let space = Workspace::new();
    space.clip(0.2, "-vf setsar=32/27 in.y4m");
    let piped = expect(0, space.command("- -o -").env("PATH", "").write_stdin(space.read("in.y4m"))).stdout;
    assert!(piped.starts_with(b"YUV4MPEG2 W192 H108 F30:1 Ip A32:27 C420jpeg"));
    space.write("out.y4m", piped);
    assert!(max_difference(&space.thumbnails("out.y4m"), &space.thumbnails("in.y4m")) <= 2);

    space.ffmpeg("-i in.y4m -c:v ffv1 in.mkv");
    space.run("in.mkv -o lossless.mkv --codec ffv1");
    assert_eq!(space.samples("lossless.mkv"), space.samples("out.y4m"));
    expect(0, space.command("- -o piped.mp4").write_stdin(space.read("in.y4m")));
    assert_same_times(&space.times("piped.mp4", 'v'), &space.times("in.y4m", 'v'));
    expect(1, space.command("in.mkv").env("PATH", "")).says("in.mkv").says("apt install ffmpeg");
}

#[test]
fn any_file_name_stays_a_name_and_options_reach_the_encoder() {
    let space = Workspace::new();
    space.clip(0.2, "in.mkv");
    let name = "-a: 'b' #c?%d;.mkv";
    space.write(name, space.read("in.mkv"));
    let mut command = space.command("--crf 41 --ffmpeg-option preset=ultrafast");
    expect(0, command.arg(format!("--output=pipe:1 #?/{name}")).args(["--", name]));
    let settings = String::from_utf8_lossy(&space.read(format!("pipe:1 #?/{name}"))).into_owned();
    assert!(settings.contains("crf=41.0") && settings.contains("cabac=0"));
    assert_eq!(space.files().len(), 3);
}

#[test]
fn an_animated_gif_keeps_every_frame_and_its_timing() {
    use image::AnimationDecoder;
    use image::codecs::{gif, png};
    let (space, mut file) = (Workspace::new(), Vec::new());
    let original = [([200, 30, 30], 30), ([30, 200, 30], 250), ([30, 200, 30], 10), ([30, 30, 200], 1200)];
    gif::GifEncoder::new(&mut file)
        .encode_frames(original.map(|([red, green, blue], delay)| {
            let pixel = |x, _| image::Rgba([red, green, blue, if x < 4 { 0 } else { 255 }]);
            let delay = image::Delay::from_numer_denom_ms(delay, 1);
            image::Frame::from_parts(image::RgbaImage::from_fn(16, 8, pixel), 0, 0, delay)
        }))
        .unwrap();
    space.write("in.gif", file);
    assert_eq!(space.run("in.gif --json").json()["files"][0]["frames"], 4);
    space.run("in.gif -o out.png");
    let open = |name| std::io::Cursor::new(space.read(name));
    for frames in [
        gif::GifDecoder::new(open("in_x3.gif")).unwrap().into_frames(),
        png::PngDecoder::new(open("out.png")).unwrap().apng().unwrap().into_frames(),
    ] {
        let frames = frames.collect_frames().unwrap();
        assert_eq!(frames.len(), 4);
        for (frame, (colour, delay)) in frames.iter().zip(original) {
            assert_eq!(std::time::Duration::from(frame.delay()).as_millis(), delay.into());
            assert!(
                max_difference(&frame.buffer()[(40, 12)].0[..3], &colour) <= 1
                    && frame.buffer()[(2, 12)].0[3] == 0
            );
        }
    }
    space.run("in.gif -o out.mp4");
    assert_same_times(&space.times("out.mp4", 'v'), &[0.0, 0.03, 0.28, 0.29]);
    assert_eq!(space.video("out.mp4")["pix_fmt"], "yuv420p");
}

#[test]
fn an_option_that_the_encoder_lacks_is_named_and_the_users_filters_join_ours() {
    let space = Workspace::new();
    space.clip(0.4, "-vf setsar=4/3 in.mkv");
    space.run("in.mkv -o out.mkv --codec mpeg4 --crf 20").says("mpeg4 has no option crf");
    space.run("in.mkv -o out.mkv --ffmpeg-option cpu-used=3").says("no option cpu-used");
    space.run("in.mkv -o out.mkv --ffmpeg-option x264-params=nonesuch=1").says("no option nonesuch");
    assert!(!space.run("in.mkv -o out.mkv --ffmpeg-option vf=framestep=2").stderr.contains("no option"));
    assert_eq!(
        (space.times("out.mkv", 'v').len(), &space.video("out.mkv")["sample_aspect_ratio"]),
        (6, &"4:3".into())
    );
    let outcome =
        space.fail(1, "in.mkv -o av1.mkv --codec libsvtav1 --ffmpeg-option svtav1-params=tile-rows=99");
    let said = &outcome.stderr;
    assert!(said.to_lowercase().contains("tile") && !said.contains("[info]"), "{said}");
}

#[test]
fn stereo_timecode_and_a_held_last_frame_are_kept_and_lost_alpha_is_told() {
    let space = Workspace::new();
    space.clip(0.2, "-metadata:s:0 stereo_mode=left_right stereo.mkv");
    space.run("stereo.mkv -o out.mkv");
    for fact in ["side_data_list", "display_aspect_ratio"] {
        assert_eq!(space.video("out.mkv")[fact], space.video("stereo.mkv")[fact]);
    }
    assert_eq!(space.video("out.mkv")["tags"]["stereo_mode"], "left_right");
    space.run("stereo.mkv -o out.mp4");
    assert_eq!(space.probe("-show_frames out.mp4")["frames"][0]["tags"]["stereo_mode"], "left_right");

    space.clip(0.2, "-timecode 01:02:03:04 camera.mov");
    assert!(!space.run("camera.mov -o out.mov").stderr.contains("left out"));
    assert_eq!(space.video("out.mov")["tags"]["timecode"], "01:02:03:04");

    space.ffmpeg("-f lavfi -i testsrc2=s=64x36:r=10:d=0.8 -final_delay 100 held.gif");
    for output in ["held.mp4", "held.mkv"] {
        space.run(&format!("held.gif -o {output}"));
        assert!((space.duration(output) - 1.7).abs() < 0.002, "{output}: {}", space.duration(output));
    }
}
