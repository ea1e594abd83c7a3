//! `--start` and `--duration`.

use crate::common::{Workspace, max_difference};
use crate::tools::assert_same_times;

const QUICKLY: &str = "-n bicubic -s 2 --crf 4";

/// `output` must be the 50 frames of `input` from `first` on, with the beeps of the whole seconds among them.
#[track_caller]
fn assert_is_excerpt(space: &Workspace, input: &str, output: &str, first: usize) {
    let times = space.times(output, 'v');
    assert!(times[0] < 0.01, "{input} {output} {times:?}");
    assert_same_times(
        &Vec::from_iter(times.iter().map(|time| time - times[0])),
        &Vec::from_iter((0..50).map(|frame| f64::from(frame) / 25.0)),
    );
    assert!(
        max_difference(&space.thumbnails(output), &space.thumbnails(input)[16 * first..][..16 * 50]) <= 3,
        "{input} {output}"
    );
    let (beeps, due) = (space.beeps(output), (25 - first % 25) as f64 / 25.0);
    assert!(beeps.len() == 2 && (beeps[0] - due).abs() < 0.03, "{input} {output}: {beeps:?}, not {due}");
    assert!((space.duration(output) - 2.0).abs() < 0.1, "{input} {output}");
}

#[test]
fn an_excerpt_has_its_own_frames_and_sound_in_every_container() {
    let space = Workspace::new();
    for (input, options, output) in [
        ("in.mp4", "-g 100", "out.mp4"),
        ("in.mkv", "-g 60 -x264-params open-gop=1:scenecut=0 -c:a flac", "out.mkv"),
        ("in.ts", "-c:v libx264 -g 150 -sc_threshold 0", "out.mkv"),
        ("in.vob", "-c:v mpeg2video -q:v 2 -bf 2 -c:a ac3", "out.mp4"),
        ("in.avi", "-q:v 2 -c:a pcm_s16le", "out.webm"),
    ] {
        space.counting_clip(42, &format!("{options} {input}"));
        let start_of =
            |part: &serde_json::Value| part["start_time"].as_str().unwrap().parse::<f64>().unwrap();
        let lead = start_of(&space.video(input))
            - start_of(&space.probe(&format!("-show_format {input}"))["format"]);
        for first in [10, 935] {
            let start = lead + first as f64 / 25.0 - 0.01;
            space.run(&format!(
                "{input} -o {output} --start {start} --duration 2 --segment-seconds 0 {QUICKLY}"
            ));
            assert_is_excerpt(&space, input, output, first);
        }
    }
}

#[test]
fn an_excerpt_is_found_after_a_clock_that_starts_again() {
    let space = Workspace::new();
    // Frames so small that one packet holds a second of them would hide where the clock starts again.
    space.counting_clip(
        4,
        "-c:v mpeg2video -b:v 1M -minrate 1M -maxrate 1M -bufsize 200k -qmax 2 -c:a ac3 part.vob",
    );
    space.write("in.vob", space.read("part.vob").repeat(2));
    space.run(&format!("in.vob -o whole.mkv {QUICKLY}"));
    assert!((space.duration("whole.mkv") - 8.0).abs() < 0.1);
    let start = space.times("whole.mkv", 'v')[135] - 0.01;
    for output in ["out.mkv", "out.mp4"] {
        space.run(&format!("in.vob -o {output} --start {start} --duration 2 {QUICKLY}"));
        assert_is_excerpt(&space, "in.vob", output, 135);
    }
}

#[test]
fn what_comes_before_an_excerpt_is_not_decoded_and_damage_within_it_is_told() {
    let space = Workspace::new();
    space.clip(20.0, "-g 30 in.mp4");
    let packets = space.probe("-show_packets in.mp4");
    let place: usize = packets["packets"][60]["pos"].as_str().unwrap().parse().unwrap();
    let mut file = space.read("in.mp4");
    file[place..][..64].fill(0xff);
    space.write("in.mp4", file);
    space.fail(1, "in.mp4 -n bicubic --start 1 --duration 3").says("--ignore-damage");
    space.run("in.mp4 -n bicubic --start 0:15 --duration 1").says("wrote in-from15s-for1s_x3.mp4");
    assert_eq!(space.times("in-from15s-for1s_x3.mp4", 'v').len(), 30);
    space.fail(1, "in.mp4 -n bicubic --start 1:00").says("in.mp4: it ends before");
    space.run("in.mp4 -n bicubic --start 19 -o end.y4m");
    space.run("end.y4m -n bicubic -s 1 --start 0.5 -o half.mkv");
    assert_eq!(space.times("half.mkv", 'v').len(), 15);
    assert_eq!(space.times("half.mkv", 'v')[0], 0.0);
}

#[test]
fn subtitles_and_chapters_are_cut_and_moved_with_it() {
    let space = Workspace::new();
    let lines = [
        ("01,000", "02,000", "Early"),
        ("33,000", "36,500", "Across"),
        ("37,000", "37,500", "Within"),
        ("37,600", "39,500", "Over"),
        ("39,600", "39,900", "Late"),
    ];
    let cue = |(number, (from, to, words))| format!("{number}\n00:00:{from} --> 00:00:{to}\n{words}\n\n");
    space.write("words.srt", String::from_iter((1..).zip(lines).map(cue)));
    let chapter =
        |start, end| format!("[CHAPTER]\nTIMEBASE=1/1\nSTART={start}\nEND={end}\ntitle=At {start}\n");
    space.write(
        "chapters.txt",
        [";FFMETADATA1\n".into(), chapter(0, 10), chapter(10, 37), chapter(37, 40)].concat(),
    );
    space.counting_clip(
        40,
        "-i words.srt -i chapters.txt -map 0 -map 1 -map 2 -map_chapters 3 -c:a flac -c:s srt in.mkv",
    );
    for output in ["out.mkv", "out.mp4"] {
        space.run(&format!("in.mkv -o {output} --start 36 --duration 2 {QUICKLY}"));
        let text = String::from_utf8(space.ffmpeg(&format!("-i {output} -f srt -"))).unwrap();
        let times = [
            "00:00:00,000 --> 00:00:00,500",
            "00:00:01,000 --> 00:00:01,500",
            "00:00:01,600 --> 00:00:02,000",
        ];
        assert_eq!(
            Vec::from_iter(text.lines().filter(|line| line.contains("-->"))),
            times,
            "{output}: {text}"
        );
        assert!(["Across", "Within", "Over"].iter().all(|words| text.contains(words)));
        let chapters = &space.probe(&format!("-show_chapters {output}"))["chapters"];
        assert_eq!(
            (&chapters[1]["tags"]["title"], &chapters[1]["start_time"]),
            (&"At 37".into(), &"1.000000".into())
        );
        assert_eq!(space.times(output, 'v')[0], 0.0);
    }
}

#[test]
fn a_slide_that_stands_at_the_start_is_part_of_it() {
    let space = Workspace::new();
    space.counting_clip(8, r"-vf select=lt(n\,25)+gte(n\,125) -fps_mode passthrough -an in.mkv");
    space.run(&format!("in.mkv -o out.mkv --start 4 --duration 1.06 {QUICKLY}"));
    assert_same_times(&space.times("out.mkv", 'v'), &[0.0, 1.0, 1.04]);
    assert!(max_difference(&space.thumbnails("out.mkv"), &space.thumbnails("in.mkv")[16 * 24..16 * 27]) <= 3);
}

#[test]
fn an_excerpt_tells_the_time_of_the_whole_and_a_frame_can_be_compared_or_filled() {
    let space = Workspace::new();
    space.counting_clip(8, "in.mkv");
    let report = space
        .run("in.mkv -o out.mkv -n bicubic --duration 1 --json")
        .says("the whole would take about")
        .json();
    assert!(report["files"][0]["estimated_seconds"].as_f64() > Some(0.0));
    assert!(
        space.run("in.mkv -o out.mkv -n bicubic --json").json()["files"][0]["estimated_seconds"].is_null()
    );

    let report = space.run("compare in.mkv --start 2.02 -n nearest -n bicubic --json").json();
    let [x, y] = ["x", "y"].map(|field| report["models"][1][field].as_u64().unwrap() as u32);
    let shown = space.open("in_compare.png").into_rgb8()[(x + 9, y + 9)][0];
    assert!(shown.abs_diff(space.thumbnails("in.mkv")[50 * 16]) <= 2);

    space.clip(0.1, "-crf 0 wide.mkv");
    space.run("wide.mkv -o filled.y4m -n nearest --fit 72x72 --fill");
    space.run("wide.mkv -o cropped.y4m -n nearest -s 2 --crop 36:36:14:0");
    assert!(space.samples("filled.y4m") == space.samples("cropped.y4m"));
}
