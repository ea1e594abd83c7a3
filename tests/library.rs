//! The public API, as another program uses it.

mod common;

use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use common::{Workspace, max_difference, photo};
use rayon::prelude::*;
use vkupscale::{
    Channels, Control, Depth, Device, DeviceChoice, Error, Frame, Job, JobOptions, ModelSet, Options,
    OutputSize, PixelFormat, PlanarFormat, Plane, PlaneMut, Queue, Upscaler, Variant, Ycbcr,
};

/// On the CPU and on the test device.
fn upscalers(tile: u32) -> [Upscaler; 2] {
    [(DeviceChoice::Cpu, None), (DeviceChoice::Name(common::device()), Some(Variant::Packed))].map(
        |(choice, variant)| {
            let mut options = Options::default();
            (options.variant, options.tile) = (variant, tile);
            Upscaler::on(&Device::open(&choice).unwrap(), ModelSet::find("fast", "").unwrap(), options)
        },
    )
}

fn frame(width: u32, height: u32) -> Frame {
    Frame::new(width, height, PixelFormat::RGB8, photo(width, height).into_raw()).unwrap()
}

fn blank(width: u32, height: u32, format: PixelFormat) -> Frame {
    Frame::new(width, height, format, vec![0; (width * height) as usize * format.bytes()]).unwrap()
}

/// One that cancels itself at the first progress, and the shares that it heard.
fn impatient() -> (Control, Arc<Mutex<Vec<f64>>>) {
    let (control, heard) = (Control::default(), Arc::new(Mutex::new(Vec::new())));
    let (own, list) = (control.clone(), heard.clone());
    let listener = move |progress: vkupscale::Progress| {
        list.lock().unwrap().push(progress.share);
        own.cancel();
    };
    (control.with_progress(listener), heard)
}

#[test]
fn strided_planes_of_any_size_give_the_command_lines_pixels() {
    let space = Workspace::new();
    space.save("in.png", photo(20, 10));
    let source = photo(31, 10);
    for (width, height) in [(40, 20), (50, 33), (9, 7)] {
        space.run(&format!("in.png -o out.png --width {width} --height {height} -n fast -g cpu"));
        for upscaler in upscalers(0) {
            let (stride, row) = (3 * width as usize + 5, 3 * width as usize);
            let mut pixels = vec![77; stride * height as usize];
            let output = PlaneMut::new(width, height, PixelFormat::RGB8, stride, &mut pixels).unwrap();
            upscaler
                .run(Plane::new(20, 10, PixelFormat::RGB8, 93, &source).unwrap(), output, &Control::default())
                .unwrap();
            let rows: Vec<u8> = pixels.chunks(stride).flat_map(|line| line[..row].to_vec()).collect();
            assert!(max_difference(&rows, &space.open("out.png").into_rgb8()) <= 1);
            assert!(pixels.chunks(stride).all(|line| line[row..] == [77; 5]), "the gaps are left alone");
        }
    }
    assert!(matches!(Plane::new(20, 10, PixelFormat::RGB8, 59, &source), Err(Error::Usage(_))));
    assert!(matches!(Plane::new(20, 11, PixelFormat::RGB8, 93, &source), Err(Error::Usage(_))));
}

#[test]
fn floats_agree_with_bytes_through_turns_and_a_resample() {
    let (small, format) = (frame(12, 9), PixelFormat::new(Channels::Rgb, Depth::Float));
    let floats = small.data().iter().flat_map(|&level| (f32::from(level) / 255.0).to_le_bytes()).collect();
    let mut options = Options::default();
    options.average_turns = true;
    let device = Device::open(&DeviceChoice::Cpu).unwrap();
    let upscaler = Upscaler::on(&device, ModelSet::find("fast", "").unwrap(), options);
    let [bytes, floats] = [small, Frame::new(12, 9, format, floats).unwrap()].map(|input| {
        let mut output = blank(30, 20, input.format());
        upscaler
            .run(input.plane(), output.plane_mut(), &Control::default())
            .map(|()| output.into_data())
            .unwrap()
    });
    let rounded: Vec<u8> =
        floats.as_chunks().0.iter().map(|&value| (f32::from_le_bytes(value) * 255.0).round() as u8).collect();
    assert!(max_difference(&rounded, &bytes) <= 1);
}

#[test]
fn planes_of_video_give_the_command_lines_frame() {
    let (space, grey) = (Workspace::new(), PixelFormat::new(Channels::Grey, Depth::Eight));
    let samples = photo(16, 4).into_raw();
    space.write("in.y4m", [b"YUV4MPEG2 W16 H8 C420mpeg2\nFRAME\n", &samples[..]].concat());
    space.run("in.y4m -o out.y4m -s 2 -n fast -g cpu");
    let input = [(0, 16), (128, 8), (160, 8)]
        .map(|(start, width)| Plane::new(width, width / 2, grey, width as usize, &samples[start..]).unwrap());
    let (format, file) = (PlanarFormat::new(Ycbcr::BT601, [2, 2], Depth::Eight), space.read("out.y4m"));
    for upscaler in upscalers(0) {
        let run = |widths: [u32; 3]| {
            let mut output = widths.map(|width| blank(width, width / 2, grey));
            let planes = output.each_mut().map(Frame::plane_mut);
            upscaler.run_planar(format, input, planes, &Control::default())?;
            Ok::<_, Error>(output.map(Frame::into_data).concat())
        };
        assert!(max_difference(&run([32, 16, 16]).unwrap(), &file[file.len() - 768..]) <= 1);
        assert!(matches!(run([32, 32, 32]), Err(Error::Usage(_))));
    }
}

#[test]
fn threads_share_one_upscaler_on_pictures_of_many_sizes() {
    let [alone, shared] = upscalers(0);
    let expected: Vec<_> = (4..20)
        .map(|side| frame(side, 23 - side))
        .map(|small| (alone.upscale(&small).unwrap(), small))
        .collect();
    expected.par_iter().for_each(|(expected, small)| {
        assert!(max_difference(shared.upscale(small).unwrap().data(), expected.data()) <= 1);
    });
}

#[test]
fn cancelling_stops_at_the_next_tile_and_leaves_no_file_and_a_usable_device() {
    let space = Workspace::new();
    space.save("in.png", photo(120, 120));
    let frames = [&b"FRAME\n"[..], &[9; 64]].concat().repeat(500);
    space.write("in.y4m", [&b"YUV4MPEG2 W8 H8 Cmono\n"[..], &frames].concat());
    for upscaler in upscalers(8) {
        for (input, output) in
            [("in.png", "out.png"), ("in.png", "out.jpg"), ("in.y4m", "out.y4m"), ("in.y4m", "out.mkv")]
        {
            let (control, heard) = impatient();
            let job =
                Job::new(&upscaler, space.path(input), space.path(output), JobOptions::default()).unwrap();
            assert!(matches!(job.controlled_by(control).run(), Err(Error::Cancelled)), "{output}");
            assert!(heard.lock().unwrap().iter().all(|&share| share < 0.1));
            assert_eq!(space.files(), ["in.png", "in.y4m"]);
        }
        assert_eq!(upscaler.upscale(&frame(9, 9)).unwrap().width(), 27);
    }
}

#[test]
fn a_queue_is_paused_resumed_and_cancelled_and_reports_every_job() {
    let (space, [upscaler, _]) = (Workspace::new(), upscalers(16));
    space.save("in.png", photo(40, 40));
    let (queue, (outbox, outcomes), (to_hear, shares)) = (Queue::new(2), channel(), channel());
    let add = |input: &str, output: &str| {
        let (mut options, outbox, to_hear) = (JobOptions::default(), outbox.clone(), to_hear.clone());
        options.size = Some(OutputSize::Width(100));
        let control = Control::default().with_progress(move |progress| to_hear.send(progress.share).unwrap());
        let job = Job::new(&upscaler, space.path(input), space.path(output), options).unwrap();
        queue.add(job.controlled_by(control), move |outcome| outbox.send(outcome).unwrap());
    };
    queue.set_paused(true);
    ["a.png", "b.png", "c.png"].iter().for_each(|output| add("in.png", output));
    assert!(outcomes.recv_timeout(std::time::Duration::from_millis(200)).is_err());
    queue.cancel();
    queue.wait();
    assert_eq!(outcomes.try_iter().filter(|outcome| matches!(outcome, Err(Error::Cancelled))).count(), 3);

    add("in.png", "d.jpg");
    add("missing.png", "e.png");
    queue.set_paused(false);
    queue.wait();
    let mut widths: Vec<_> =
        outcomes.try_iter().map(|outcome| outcome.ok().map(|outcome| outcome.width)).collect();
    widths.sort();
    assert_eq!(
        (widths, space.files()),
        (vec![None, Some(100)], vec!["d.jpg".to_owned(), "in.png".to_owned()])
    );
    let shares: Vec<f64> = shares.try_iter().collect();
    assert!(shares.len() > 1 && shares.is_sorted() && shares.last() == Some(&1.0), "{shares:?}");
    assert!(Job::new(&upscaler, space.path("in.png"), space.path("in.png"), JobOptions::default()).is_err());
}
