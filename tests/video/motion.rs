//! Frames in between, and grain.

use crate::common::{Workspace, in_repository, max_difference};
use crate::tools::assert_same_times;

const AS_IT_IS: &str = "-g cpu -n nearest -s 1 --codec ffv1";
const FRAME: usize = 96 * 64 * 3 / 2;

/// Makes a pan over a sample at 24 frames a second, two pixels a frame. `rest` goes on with its filters.
fn pan(space: &Workspace, sample: &str, frames: u32, rest: &str) {
    space.write("still.png", std::fs::read(in_repository(&format!("assets/{sample}.png"))).unwrap());
    let scene = format!("loop={}:1,crop=96:64:20+2*n:60,format=yuv420p", frames - 1);
    space.ffmpeg(&format!(
        "-r 24 -i still.png -f lavfi -i sine=d={} -c:v ffv1 -c:a flac -vf {scene}{rest}",
        f64::from(frames) / 24.0
    ));
}

fn frames(space: &Workspace, file: &str) -> Vec<Vec<u16>> {
    space.samples(file).chunks(FRAME).map(Vec::from).collect()
}

fn error(a: &[u16], b: &[u16]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}

/// Each of the first `count` frames is far nearer to the true one than that one's neighbour is.
#[track_caller]
fn assert_is_smooth(space: &Workspace, file: &str, count: usize) {
    let [ours, truth] = [file, "true.mkv"].map(|file| frames(space, file));
    for at in 0..count {
        assert!(error(&ours[at], &truth[at]) < error(&truth[at], &truth[at + 1]) / 3.0, "{file}, frame {at}");
    }
}

#[test]
fn dropped_repeated_and_uneven_frames_are_made_again() {
    let space = Workspace::new();
    pan(&space, "guitar", 14, " true.mkv");
    space.ffmpeg("-i true.mkv -vf framestep=2 -an -c:v ffv1 half.mkv");
    space.run(&format!("half.mkv -o out.mkv --interpolate 2x {AS_IT_IS}"));
    assert_same_times(&space.times("out.mkv", 'v'), &space.times("true.mkv", 'v'));
    assert!(frames(&space, "out.mkv").iter().step_by(2).eq(&frames(&space, "half.mkv")));
    assert_is_smooth(&space, "out.mkv", 13);

    space.ffmpeg("-i half.mkv -vf fps=24 -crf 8 twos.mkv");
    space.ffmpeg(r"-i true.mkv -vf select=lt(mod(n\,4)\,2) -fps_mode passthrough -c:v ffv1 uneven.mkv");
    for input in ["twos.mkv", "uneven.mkv"] {
        space.run(&format!("{input} -o out.mkv --interpolate 24 {AS_IT_IS}"));
        assert_is_smooth(&space, "out.mkv", 12);
    }
    space.fail(2, "half.mkv --interpolate 1.5x").says("2x");
}

#[test]
fn nothing_is_blended_across_a_cut() {
    let space = Workspace::new();
    pan(&space, "guitar", 3, " a.mkv");
    pan(&space, "circuit", 3, " b.mkv");
    space.ffmpeg("-i a.mkv -i b.mkv -filter_complex concat -an -r 24 -c:v ffv1 in.mkv");
    space.run(&format!("in.mkv -o out.mkv --interpolate 3x {AS_IT_IS}"));
    let (ours, theirs) = (frames(&space, "out.mkv"), frames(&space, "in.mkv"));
    assert!(ours.len() == 18 && ours[6..9].iter().all(|frame| *frame == theirs[2]) && ours[9] == theirs[3]);
    assert!(ours[4] != ours[3] && ours[10] != ours[9]);
}

#[test]
fn excerpts_shards_and_resumed_runs_have_the_frames_and_grain_of_an_unbroken_one() {
    let space = Workspace::new();
    pan(&space, "guitar", 30, " plain.mkv");
    pan(&space, "guitar", 30, ",tinterlace=interleave_top,setfield=tff -flags +ilme+ildct fields.mkv");
    for input in ["plain.mkv", "fields.mkv"] {
        let command = format!("{input} --interpolate 60 --grain 3 --segment-seconds 0 {AS_IT_IS}");
        space.run(&format!("{command} -o whole.mkv"));
        let whole = frames(&space, "whole.mkv");
        assert_eq!(whole.len(), 75, "{input}");

        space.run(&format!("{command} -o shared.mkv --shard 2/3"));
        space.run(&format!("{command} -o shared.mkv --shard 1/3"));
        space.run(&format!("{command} -o shared.mkv")).says("carried on");
        assert!(frames(&space, "shared.mkv") == whole, "{input}");
        for kind in ['v', 'a'] {
            assert_eq!(space.times("shared.mkv", kind), space.times("whole.mkv", kind));
        }
        space.run(&format!("{command} -o part.mkv --start 0.5 --end 1"));
        assert!(frames(&space, "part.mkv") == whole[30..60], "{input}");
    }
    space.fail(2, "plain.mkv --start 1 --end 0.5").says("after");
}

#[test]
fn sound_stays_in_step() {
    let space = Workspace::new();
    space.counting_clip(3, "in.mp4");
    for (arguments, beeps) in [("", vec![0.0, 1.0, 2.0]), ("--start 0.6", vec![0.4, 1.4])] {
        space.run(&format!("in.mp4 -o out.mkv --interpolate 60000/1001 {AS_IT_IS} {arguments}"));
        let heard = space.beeps("out.mkv");
        assert!(
            heard.len() == beeps.len() && heard.iter().zip(beeps).all(|(a, b)| (a - b).abs() < 0.03),
            "{heard:?}"
        );
    }
}

#[test]
fn grain_is_new_in_each_frame_and_the_same_on_a_rerun() {
    let space = Workspace::new();
    space.ffmpeg("-f lavfi -i color=gray:s=96x64:r=24:d=0.125 in.y4m");
    for output in ["a.y4m", "b.y4m"] {
        space.run(&format!("in.y4m -o {output} -n bicubic -s 1 --grain 4"));
    }
    let made = frames(&space, "a.y4m");
    assert!(space.read("a.y4m") == space.read("b.y4m") && error(&made[0], &made[1]) > 2.0);
    assert!(max_difference(&space.thumbnails("a.y4m"), &space.thumbnails("in.y4m")) <= 1);
}
