//! Video as discs, broadcasts and old programs store it.

use crate::common::Workspace;

fn join(space: &Workspace, pieces: [&str; 2], whole: &str) {
    space.write(whole, pieces.map(|piece| space.read(piece)).concat());
}

#[test]
fn a_clock_that_starts_again_runs_on_with_its_sound() {
    let space = Workspace::new();
    space.clip(2.0, "-f lavfi -i sine=d=2:r=48000 -c:a mp2 part.vob");
    join(&space, ["part.vob"; 2], "joined.vob");
    space.run("joined.vob -o out.mkv -s 2");
    let (frames, sound) = (space.times("out.mkv", 'v'), space.times("out.mkv", 'a'));
    assert_eq!(frames.len(), 120);
    let lengths = [&frames, &sound].map(|times| times[times.len() - 1] - times[0]);
    assert!(
        lengths.iter().all(|length| (3.9..4.1).contains(length)) && (lengths[0] - lengths[1]).abs() < 0.05,
        "{lengths:?}"
    );
}

#[test]
fn each_frame_is_deinterlaced_by_its_own_flag() {
    let space = Workspace::new();
    space.clip(1.0, "-q:v 1 whole.m2v");
    // The two fields of each frame are a dark and a light moment.
    space.ffmpeg(r"-f lavfi -i color=s=64x36:r=60:d=1,geq=lum=40+160*mod(N\,2):cb=128:cr=128,interlace=lowpass=off -flags +ildct -q:v 1 woven.m2v");
    join(&space, ["whole.m2v", "woven.m2v"], "later.m2v");
    space.ffmpeg("-fflags +genpts -i later.m2v -c copy later.ts");
    space.run("later.ts -o out.mkv -s 2").says("some frames are interlaced");
    // Some versions of ffmpeg lose a frame where two streams meet.
    let (times, whole) = (space.times("out.mkv", 'v'), space.thumbnails("later.ts").len() / 16 - 30);
    assert!(
        times.len() == whole + 60 && times[..whole].windows(2).all(|pair| pair[1] - pair[0] > 0.03),
        "{times:?}"
    );

    join(&space, ["woven.m2v", "whole.m2v"], "earlier.m2v");
    space.ffmpeg("-fflags +genpts -i earlier.m2v -c copy earlier.ts");
    space.run("earlier.ts -o out.mkv -s 2");
    assert_eq!(space.times("out.mkv", 'v').len(), 2 * (space.thumbnails("earlier.ts").len() / 16 - 30) + 30);
}

#[test]
fn a_change_of_shape_is_told_and_gets_bars_where_ffmpeg_reveals_it() {
    let space = Workspace::new();
    for (name, aspect) in [("wide", "16:9"), ("narrow", "4:3")] {
        space.ffmpeg(&format!("-f lavfi -i color=white:s=64x48:r=25:d=0.4 -aspect {aspect} {name}.m2v"));
    }
    join(&space, ["wide.m2v", "narrow.m2v"], "in.m2v");
    let has_bars = space.run("in.m2v -o out.mkv -s 2").says("shape changes").stderr.contains("black bars");
    assert_eq!(space.video("out.mkv")["display_aspect_ratio"], "16:9");
    // Half of each outer quarter is a bar.
    let means = space.thumbnails("out.mkv");
    let last = &means[means.len() - 16..];
    assert!(means[0] > 250 && last[1] > 250 && (120..135).contains(&last[0]) == has_bars, "{means:?}");
}

#[test]
fn both_sides_named_for_a_dvd_keep_its_shape() {
    let space = Workspace::new();
    space.ffmpeg("-f lavfi -i testsrc2=s=72x48:d=0.1 -aspect 16:9 dvd.mkv");
    space.run("dvd.mkv -o out.mkv --width 160 --height 90");
    assert_eq!(space.video("out.mkv")["display_aspect_ratio"], "16:9");
}

#[test]
fn a_containers_crop_is_taken_as_ffmpeg_takes_it() {
    let space = Workspace::new();
    space.clip(0.2, "-vf setsar=1 -metadata:s:0 title=12345678 -write_crc32 0 in.mkv");
    // The track's name gives its eleven bytes to the Video element, for a crop of 8 rows and 4 columns.
    let mut file = space.read("in.mkv");
    let find = |file: &[u8], bytes: &[u8]| memchr::memmem::find(file, bytes).unwrap();
    let name = find(&file, b"\x53\x6e\x8812345678");
    file.drain(name..name + 11);
    let width = find(&file, b"\xb0\x81\x40\xba\x81\x24");
    file[width - 1] += 11;
    file.splice(width..width, *b"\x54\xaa\x81\x08\x54\xdd\x84\0\0\0\x04");
    space.write("crop.mkv", file);
    space.ffmpeg("-i crop.mkv -frames:v 1 seen.png");
    space.run("crop.mkv -o out.mkv -s 2");
    let (seen, result) = (space.open("seen.png"), space.video("out.mkv"));
    assert_eq!(
        (&result["width"], &result["height"]),
        (&(2 * seen.width()).into(), &(2 * seen.height()).into())
    );
}

#[test]
fn any_container_cut_in_half_fails_and_a_whole_one_with_longer_sound_does_not() {
    let space = Workspace::new();
    for (name, codecs) in [("avi", "-c:v mjpeg"), ("flv", "-ar 22050"), ("wmv", "-q:v 1"), ("rm", "-s 64x48")]
    {
        space.clip(2.0, &format!("-f lavfi -i sine=d=3 {codecs} whole.{name}"));
        space.run(&format!("whole.{name} -o whole.mkv -s 1"));
        let whole = space.read(format!("whole.{name}"));
        space.write(format!("cut.{name}"), &whole[..whole.len() / 2]);
        crate::common::expect(1, &mut space.command(&format!("cut.{name} -o {name}.mkv -s 1")))
            .says("--ignore-damage");
        assert!(!space.path(format!("{name}.mkv")).exists());
        space.run(&format!("cut.{name} -o {name}.mkv -s 1 --ignore-damage"));
    }
}

#[test]
fn ffprobe_says_what_is_a_video() {
    let space = Workspace::new();
    for (name, format) in [("raw.264", "h264"), ("camcorder.tod", "vob"), ("nameless", "flv")] {
        space.clip(0.2, &format!("-f {format} {name}"));
        space.run(&format!("{name} -o out.mkv"));
        assert_eq!(space.times("out.mkv", 'v').len(), 6);
    }
    space.write("notes.txt", "Words, which ffmpeg would show as a film.\n".repeat(99));
    space.fail(1, "notes.txt").says("not a PNG");
}

#[test]
fn a_recording_may_start_between_key_frames() {
    let space = Workspace::new();
    space.clip(2.0, "-c:v libx264 -g 30 -sc_threshold 0 whole.ts");
    let whole = space.read("whole.ts");
    space.write("late.ts", &whole[whole.len() / 4 / 188 * 188..]);
    space.run("late.ts -o out.mkv").says("between key frames");
    assert_eq!(space.times("out.mkv", 'v').len(), 30);
}

#[test]
fn ignored_damage_in_the_sound_does_not_stop_the_join() {
    let space = Workspace::new();
    space.clip(2.0, "-f lavfi -i sine=d=2 -c:a aac -bsf:a noise=amount=20 in.mkv");
    space.run("in.mkv -o out.webm -s 1 --ignore-damage");
    assert_eq!(space.times("out.webm", 'v').len(), 60);
}
