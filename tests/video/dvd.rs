//! Telecine, unflagged fields, black bars and wide pixels.

use crate::common::{Workspace, max_difference};
use crate::tools::assert_same_times;

const AS_IT_IS: &str = "-n bicubic -s 1 --crf 4";
const DVD: &str = "-c:v mpeg2video -q:v 2 -flags +ilme+ildct";

/// Quick enough that a frame woven from two moments is far from both.
fn pan(space: &Workspace, rate: &str, arguments: &str) {
    let scene = format!("color=s=160x96:r={rate}:d=2,geq=lum=128+90*sin(X/9+N*0.9)*cos(Y/30):cb=128:cr=128");
    space.ffmpeg(&format!("-f lavfi -i {scene} {arguments}"));
}

fn mean_errors(space: &Workspace, ours: &str, theirs: &str) -> Vec<f64> {
    let (ours, theirs, frame) = (space.samples(ours), space.samples(theirs), 160 * 96 * 3 / 2);
    assert_eq!(ours.len() / frame, theirs.len() / frame);
    let error = |(a, b): (&[u16], &[u16])| {
        a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / frame as f64
    };
    ours.chunks(frame).zip(theirs.chunks(frame)).map(error).collect()
}

#[test]
fn telecine_is_noticed_and_undone() {
    let space = Workspace::new();
    pan(&space, "24000/1001", "film.y4m");
    space.ffmpeg(&format!("-i film.y4m -f lavfi -i sine=d=2 -vf telecine,setfield=tff {DVD} in.vob"));
    assert_eq!(space.thumbnails("in.vob").len() / 16, 60);
    space.run(&format!("in.vob -o out.mkv {AS_IT_IS}")).says("--deinterlace film");
    for output in ["out.mkv", "out.mp4"] {
        let outcome = space.run(&format!("in.vob -o {output} --deinterlace film {AS_IT_IS}"));
        assert!(!outcome.stderr.contains("telecine"));
        let times = space.times(output, 'v');
        assert_same_times(
            &Vec::from_iter(times.iter().map(|time| time - times[0])),
            &space.times("film.y4m", 'v'),
        );
        assert!(times[0] < 0.04);
        let errors = mean_errors(&space, output, "film.y4m");
        assert!(errors.iter().all(|&error| error < 1.5), "{errors:?}");
    }
}

#[test]
fn fields_that_are_not_flagged_come_apart_in_their_own_order() {
    let space = Workspace::new();
    pan(&space, "60000/1001", "true.y4m");
    for (order, input) in [("top", "in.mkv"), ("bottom", "in.mkv"), ("bottom", "in.y4m")] {
        space.ffmpeg(&format!("-i true.y4m -vf tinterlace=interleave_{order},setfield=prog {input}"));
        assert!(!space.run(&format!("{input} -o out.mkv {AS_IT_IS}")).stderr.contains("telecine"));
        assert_eq!(space.times("out.mkv", 'v').len(), 60);
        space.run(&format!("{input} -o out.mkv --deinterlace fields {AS_IT_IS}"));
        let errors = mean_errors(&space, "out.mkv", "true.y4m");
        assert!(errors[1..119].iter().all(|&error| error < 4.0), "{order} {errors:?}");
    }
}

#[test]
fn black_bars_are_found_beyond_a_dark_opening_and_cut_off() {
    let space = Workspace::new();
    space.clip(3.0, "-vf lutyuv=y=60+val/2,fade=in:st=1:d=1 -crf 4 inner.mkv");
    space.ffmpeg("-i inner.mkv -vf pad=80:60:4:10 -crf 4 in.mkv");
    space.run(&format!("in.mkv -o auto.mkv --crop auto {AS_IT_IS}")).says("cropped to 64:36:4:10");
    space.run(&format!("in.mkv -o named.mkv --crop 64:36:4:10 {AS_IT_IS}"));
    assert_eq!(space.samples("auto.mkv"), space.samples("named.mkv"));
    space.ffmpeg("-i in.mkv -vf crop=64:36:4:10 theirs.y4m");
    space.run("in.mkv -o ours.y4m --crop 64:36:5:11 -n nearest -s 1").says("cropped to 64:36:4:10");
    assert_eq!(space.samples("ours.y4m"), space.samples("theirs.y4m"));
    space.run("inner.mkv -o all.mkv --crop auto -n bicubic").says("no black bars");
    space.fail(1, "in.mkv --crop 64:36:20:0").says("in.mkv").says("inside its 80x60");
    space.fail(2, "in.mkv --crop 64x36").says("W:H:X:Y");
}

#[test]
fn square_pixels_and_a_box_keep_the_shape_on_screen() {
    let space = Workspace::new();
    for (aspect, arguments, size) in [
        ("32/27", "--square-pixels", "256x144"),
        ("8/9", "--square-pixels", "192x144"),
        ("32/27", "--square-pixels --height 108", "192x108"),
        ("32/27", "--fit 192x192", "192x108"),
        ("8/9", "--fit 192x108", "144x108"),
        ("1", "--fit 101x101", "100x66"),
    ] {
        space.clip(0.1, &format!("-vf scale=72:48,setsar={aspect} in.mkv"));
        space.run(&format!("in.mkv -o out.mp4 -n fast {arguments}"));
        assert_eq!(
            (space.size("out.mp4"), &space.video("out.mp4")["sample_aspect_ratio"]),
            (size.into(), &"1:1".into())
        );
        assert!(max_difference(&space.thumbnails("out.mp4"), &space.thumbnails("in.mkv")) <= 3);
    }
}

#[test]
fn a_title_is_read_whole_from_its_parts_and_an_encrypted_one_is_refused() {
    let space = Workspace::new();
    space.counting_clip(4, "-c:v mpeg2video -q:v 2 -c:a ac3 -f dvd whole.vob");
    let mut title = space.read("whole.vob");
    for (part, number) in title.chunks((title.len() / 3).next_multiple_of(2048) + 2048).zip(1..) {
        space.write(format!("disc/VIDEO_TS/VTS_01_{number}.VOB"), part);
    }
    space.write("disc/VIDEO_TS/VTS_01_0.VOB", &title);
    space.run(&format!("whole.vob -o whole.mkv {AS_IT_IS}"));
    for input in ["disc/VIDEO_TS/VTS_01_1.VOB", "disc/VIDEO_TS", "disc"] {
        space.run(&format!("{input} -o out.mkv {AS_IT_IS}"));
        assert!(space.samples("out.mkv") == space.samples("whole.mkv"), "{input}");
        assert_eq!(space.beeps("out.mkv"), space.beeps("whole.mkv"));
    }
    space.write("disc/VIDEO_TS/VTS_02_1.VOB", &title);
    assert_eq!(space.run(&format!("disc/VIDEO_TS -o titles {AS_IT_IS} --json")).json()["upscaled"], 2);

    title.chunks_mut(2048).filter(|sector| sector[17] == 0xe0).for_each(|sector| sector[20] |= 0x10);
    space.write("VTS_03_1.VOB", title);
    space.fail(1, "VTS_03_1.VOB").says("VTS_03_1.VOB").says("encrypted");
}
