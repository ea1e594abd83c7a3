//! One film on several machines.

use crate::common::{Workspace, max_difference};

const FLAGS: &str = "-n bicubic -s 2 --crf 4 --segment-seconds 0";

#[track_caller]
fn assert_is_like_whole(space: &Workspace, output: &str, whole: &str) {
    assert_eq!(space.times(output, 'v'), space.times(whole, 'v'));
    assert!(max_difference(&space.thumbnails(output), &space.thumbnails(whole)) <= 2);
    let packets = "-select_streams a -show_data_hash md5 -show_entries packet=pts_time,data_hash";
    let sound = |file| space.probe(&format!("{packets} {file}"));
    assert_eq!(sound(output), sound(whole));
}

#[test]
fn three_shards_give_the_frames_times_and_sound_of_one_run() {
    let space = Workspace::new();
    space.counting_clip(4, r"-vf select=mod(n\,7) -fps_mode passthrough uneven.mp4");
    space.counting_clip(4, "-c:v mpeg2video -vf setfield=tff -flags +ilme+ildct fields.ts");
    for (arguments, ending) in
        [("uneven.mp4", "mp4"), ("fields.ts", "mkv"), ("uneven.mp4 --start 1.5 --duration 2", "mkv")]
    {
        let (output, whole) = (format!("out.{ending}"), format!("whole.{ending}"));
        let frames =
            space.run(&format!("{arguments} -o {whole} {FLAGS} --json")).json()["files"][0]["frames"]
                .as_u64()
                .unwrap();
        let shares = std::thread::scope(|scope| {
            let run = |number| {
                space.run(&format!("{arguments} -o {output} {FLAGS} --shard {number}/3 --json")).json()
            };
            [3, 1, 2].map(|number| scope.spawn(move || run(number))).map(|thread| thread.join().unwrap())
        });
        assert!(
            shares.iter().all(|share| share["partial"] == 1 && share["upscaled"] == 0)
                && !space.path(&output).exists()
        );
        let shares = shares.map(|share| share["files"][0]["frames"].as_u64().unwrap());
        assert!(
            shares.iter().sum::<u64>() == frames && shares.iter().all(|&share| share > frames / 6),
            "{shares:?}"
        );
        space.run(&format!("{arguments} -o {output} {FLAGS}")).says(&format!("after the {frames} frames"));
        assert_is_like_whole(&space, &output, &whole);
        std::fs::remove_file(space.path(output)).unwrap();
    }
    assert_eq!(space.files(), ["fields.ts", "uneven.mp4", "whole.mkv", "whole.mp4"]);
}

#[test]
fn joining_makes_up_for_a_shard_that_is_missing_damaged_or_of_another_job() {
    let space = Workspace::new();
    space.counting_clip(4, "in.mkv");
    space.run(&format!("in.mkv -o whole.mkv {FLAGS}"));
    // Another machine has the film under another name.
    space.write("mounted/film.mkv", space.read("in.mkv"));
    space.run(&format!("mounted/film.mkv -o out.mkv {FLAGS} --shard 1/4")).says("25 frames");
    space.run(&format!("in.mkv -o out.mkv {FLAGS} --shard 1/4")).says("after the 25 frames");
    space.run(&format!("in.mkv -o out.mkv {FLAGS} --shard 3/4"));
    space.run(&format!("in.mkv -o out.mkv {FLAGS} --shard 4/4 --edge wrap"));
    space.write(space.files().iter().find(|name| name.contains("3of4/segment-0-")).unwrap(), "damaged");
    space
        .run(&format!("in.mkv -o out.mkv {FLAGS}"))
        .says("after the 38 frames")
        .says("shard 4/4 had another");
    assert_is_like_whole(&space, "out.mkv", "whole.mkv");
    assert!(space.files().iter().any(|name| name.contains("4of4")));
}
