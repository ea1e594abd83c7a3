//! Colours, their tags, and where chroma lies.

use crate::common::{Workspace, device};

const TAGS: [&str; 6] =
    ["pix_fmt", "color_space", "color_range", "color_primaries", "color_transfer", "chroma_location"];

/// Y4M of one frame, from each plane's size and a function of plane, x and y.
fn y4m(layout: &str, sizes: [(u32, u32); 3], sample: impl Fn(usize, u32, u32) -> u16) -> Vec<u8> {
    let mut file = format!("YUV4MPEG2 W{} H{} F25:1 C{layout}\nFRAME\n", sizes[0].0, sizes[0].1).into_bytes();
    for (plane, (width, height)) in sizes.into_iter().enumerate() {
        let samples = (0..width * height).map(|index| sample(plane, index % width, index / width));
        samples.for_each(|level| {
            file.extend(&level.to_le_bytes()[..if layout.ends_with("p10") { 2 } else { 1 }])
        });
    }
    file
}

/// Eight-bit codes: grey, yellow, blue, a colour beyond RGB, below black, and above white.
const BARS: [[u16; 3]; 6] =
    [[180, 128, 128], [168, 44, 136], [28, 212, 120], [60, 40, 40], [7, 128, 128], [250, 128, 128]];
const BAR_WIDTH: u32 = 40;

#[test]
fn colour_bars_keep_their_colours_and_their_tags() {
    let space = Workspace::new();
    let on_gpu = format!("-g {} --variant blocked", device());
    for (layout, steps, tags, arguments) in [
        ("420mpeg2", (2, 2), "smpte170m tv smpte170m smpte170m", "-n fast"),
        ("420mpeg2", (2, 2), "bt709 tv bt709 bt709", "-n restore"),
        ("420jpeg", (2, 2), "bt470bg pc bt470bg gamma28", "-n restore"),
        ("422", (2, 1), "bt709 pc bt709 iec61966-2-1", "-n quality"),
        ("444", (1, 1), "bt709 tv bt709 bt709", &on_gpu),
        ("420p10", (2, 2), "bt2020nc tv bt2020 smpte2084", &on_gpu),
        ("422p10", (2, 1), "bt2020nc tv bt2020 arib-std-b67", "-n restore"),
        ("444p10", (1, 1), "bt709 pc bt709 bt709", "-n fast"),
    ] {
        let (width, gain) = (6 * BAR_WIDTH, if layout.ends_with("p10") { 4 } else { 1 });
        let sizes =
            |scale: u32| [(1, 1), steps, steps].map(|step| (width * scale / step.0, 4 * scale / step.1));
        let bar =
            |plane: usize, x: u32, scale: u32| BARS[(6 * x / sizes(scale)[plane].0) as usize][plane] * gain;
        space.write("in.y4m", y4m(layout, sizes(1), |plane, x, _| bar(plane, x, 1)));
        let options =
            ["colorspace", "color_range", "color_primaries", "color_trc"].iter().zip(tags.split(' '));
        let options: String = options.map(|(name, value)| format!(" -{name} {value}")).collect();
        let labels = options.trim().replace(" -", ":").replace(' ', "=")[1..].replace("color_range", "range");
        let labels = labels.replace("gamma28", "bt470bg");
        space.ffmpeg(&format!("-i in.y4m -vf setparams={labels} -c:v ffv1 {options} in.mkv"));
        space.run(&format!("in.mkv -o out.mkv -s 2 --codec ffv1 {arguments}"));

        let (before, after) = (space.video("in.mkv"), space.video("out.mkv"));
        TAGS.iter()
            .filter(|tag| !before[tag].is_null())
            .for_each(|tag| assert_eq!(after[tag], before[tag], "{tag} of {layout}"));
        let mut samples = &space.samples("out.mkv")[..];
        for (plane, (width, height)) in sizes(2).into_iter().enumerate() {
            for x in (0..6).map(|index| (2 * index + 1) * width / 12) {
                let (level, expected) = (samples[x as usize], bar(plane, x, 2));
                assert!(
                    level.abs_diff(expected) <= 1,
                    "{layout} {arguments}: plane {plane} has {level} for {expected}"
                );
            }
            samples = &samples[(width * height) as usize..];
        }
    }
}

#[test]
fn hdr_keeps_its_mastering_display_and_light_levels() {
    let space = Workspace::new();
    space.clip(
        0.2,
        "-s 128x72 -pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084 -c:v libx265 -x265-params \
         log-level=error:master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=900,400 in.mkv",
    );
    for output in ["out.mkv", "out.mp4"] {
        space.run(&format!("in.mkv -o {output} -s 2"));
        let (before, after) = (space.video("in.mkv"), space.video(output));
        TAGS.iter().for_each(|tag| assert_eq!(after[tag], before[tag], "{tag}"));
        let side_data = after["side_data_list"].as_array().unwrap();
        let find =
            |name: &str| side_data.iter().map(|entry| &entry[name]).find(|value| !value.is_null()).unwrap();
        let terms = |name| find(name).as_str().unwrap().split('/').map(|term| term.parse::<f64>().unwrap());
        let fraction = |name| terms(name).reduce(|a, b| a / b).unwrap();
        assert_eq!(
            (&after["codec_name"], find("max_content"), find("max_average")),
            (&"hevc".into(), &900.into(), &400.into())
        );
        assert!(
            (fraction("green_y") - 0.69).abs() < 1e-4 && (fraction("max_luminance") - 1000.0).abs() < 1e-3
        );
    }
}

#[test]
fn untagged_video_is_tagged_as_players_took_it_at_its_old_size() {
    let space = Workspace::new();
    for (size, matrix) in [("720x480", "smpte170m"), ("720x576", "bt470bg"), ("1280x16", "bt709")] {
        space.ffmpeg(&format!(
            "-f lavfi -i smptebars=s={size} -frames 1 -vf setparams=colorspace=unknown -c:v mpeg4 in.avi"
        ));
        assert!(space.video("in.avi")["color_space"].is_null());
        space.run("in.avi -o out.mp4 -s 2 --ffmpeg-option preset=ultrafast");
        assert_eq!(space.video("out.mp4")["color_space"], matrix);
    }
}

#[test]
fn chroma_stays_where_its_siting_puts_it() {
    // Ramps across in Cb and down in Cr, so that a sample's level says where on the picture it lies.
    let space = Workspace::new();
    for (layout, anchors) in [("420mpeg2", [0.5, 1.0]), ("420jpeg", [1.0, 1.0]), ("420paldv", [0.5, 0.5])] {
        let level = |plane: usize, x: u32, y: u32, scale: f64| {
            32.0 + 12.0 * (f64::from(2 * [x, y][plane - 1]) + anchors[plane - 1]) / scale
        };
        let sample = |plane, x, y| if plane == 0 { 128 } else { level(plane, x, y, 1.0) as u16 };
        space.write("in.y4m", y4m(layout, [(16, 16), (8, 8), (8, 8)], sample));
        for (scale, arguments) in
            [(4.0, String::new()), (4.0, format!("-g {} --variant packed", device())), (2.5, String::new())]
        {
            space.run(&format!("in.y4m -o out.y4m -s {scale} {arguments}"));
            let (samples, side) = (space.samples("out.y4m"), (8.0 * scale) as u32);
            for (plane, at) in
                [1, 2].into_iter().flat_map(|plane| (side / 4..side * 3 / 4).map(move |at| (plane, at)))
            {
                let found = samples[((3 + plane as u32) * side * side + at * side + at) as usize];
                assert!(
                    (f64::from(found) - level(plane, at, at, scale)).abs() <= 0.51,
                    "{layout} at x{scale}"
                );
            }
        }
    }
}

#[test]
fn every_encoder_stores_the_same_colour() {
    let space = Workspace::new();
    for range in ["tv", "pc"] {
        space.ffmpeg(&format!(
            "-f lavfi -i color=0xc02f21:s=64x36:d=0.1,format=rgb24 -vf scale=out_color_matrix=bt709:out_range={range},format=yuv420p,\
             setparams=colorspace=bt709:range={range} -colorspace bt709 -color_range {range} -c:v ffv1 in.mkv"
        ));
        let expected = space.colour("in.mkv");
        for (codec, output) in [
            ("libx264", "mp4"),
            ("libx264rgb", "mkv"),
            ("png", "mov"),
            ("prores_ks", "mov"),
            ("mjpeg --ffmpeg-option color_range=pc", "mkv"),
        ] {
            space.run(&format!("in.mkv -o out.{output} --codec {codec}"));
            let found = space.colour(&format!("out.{output}"));
            assert!(
                crate::common::max_difference(&found, &expected) <= 3,
                "{range} {codec}: {found:?}, not {expected:?}"
            );
        }
    }
}
