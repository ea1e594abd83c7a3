//! Finding, downloading and chaining models, and large ones within little memory.

use crate::common::catalogue::{response, serve, with_catalogue};
use crate::common::models::esrgan;
use crate::common::{Outcome, Workspace, device, expect, max_difference, photo};
use image::{Rgba, RgbaImage};

fn listed(space: &Workspace, status: i32, arguments: &str) -> Outcome {
    expect(status, space.command(arguments).env("VKUPSCALE_CATALOGUE", "catalogue.tsv").env("NO_PROXY", "*"))
}

#[test]
fn a_model_is_downloaded_once_and_then_found_by_its_id() {
    let file = esrgan(1);
    let url = serve(vec![
        response("302 Found\r\nLocation: /elsewhere", 0, &[]),
        response("200 OK", file.len(), &file),
    ]);
    let space = with_catalogue(&file, &url);
    listed(&space, 1, "in.png -n tiny").says("models --get tiny");
    for _ in 0..2 {
        listed(&space, 0, "models --get tiny").says("the tests").says("CC0-1.0");
    }
    assert_eq!(space.read("data/vkupscale/models/tiny.safetensors"), file);
    space.run("in.png -n tiny -g cpu -o out.png");
    assert_eq!(space.open("out.png").width(), 18);
    assert!(
        space.run("models --json").json().as_array().unwrap().iter().any(|model| model["name"] == "tiny")
    );

    space.write("data/vkupscale/models/tiny.safetensors", "the user's own");
    listed(&space, 1, "models --get tiny").says("exists already");
    assert_eq!(space.read("data/vkupscale/models/tiny.safetensors"), b"the user's own");
}

#[test]
fn a_download_that_goes_wrong_leaves_nothing() {
    let file = esrgan(1);
    let (changed, longer) = ([&file[1..], &[0]].concat(), [&file[..], &[0]].concat());
    let faults = [
        (response("404 Not Found", 0, &[]), "404"),
        (response("200 OK", file.len(), &file[..1000]), "nothing was saved"),
        (response("200 OK", changed.len(), &changed), "checksum"),
        (response("200 OK", longer.len(), &longer), "checksum"),
    ];
    let url = serve(faults.iter().map(|fault| fault.0.clone()).collect());
    let space = with_catalogue(&file, &url);
    for (_, cause) in faults {
        listed(&space, 1, "models --get tiny").says(&url).says(cause);
        assert_eq!(space.files(), ["catalogue.tsv", "in.png"]);
    }
    listed(&space, 2, "models --get other").says("--catalogue");
}

#[test]
fn the_built_in_catalogue_is_complete() {
    let listings = Workspace::new().run("models --catalogue --json").json();
    assert!(listings.as_array().unwrap().len() > 10);
    for listing in listings.as_array().unwrap() {
        let text = |key: &str| listing[key].as_str().unwrap();
        assert!(
            text("url").starts_with("https://") && text("sha256").len() == 64 && !text("licence").is_empty()
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn upscayls_models_are_found() {
    let space = Workspace::new();
    let folder = "data/flatpak/app/org.upscayl.Upscayl/current/active/files/upscayl/resources/models";
    space.write(format!("{folder}/theirs.safetensors"), esrgan(2));
    assert_eq!(space.run("models theirs --json").json()[0]["scale"], 4);
}

#[test]
fn a_chain_is_one_model_after_another_and_a_cleaner_keeps_the_size() {
    let space = Workspace::new();
    space.save("in.png", photo(21, 15));
    space.write("models/clean.safetensors", esrgan(0));
    space.write("a,b.safetensors", esrgan(1));
    space.run("in.png -n clean -g cpu");
    assert_eq!(space.open("in_x1.png").width(), 21);
    space.run("in_x1.png -n fast -s 2 -g cpu -o steps.png");
    space.run("in.png -n models/clean.safetensors,fast -s 2 -g cpu -o chain.png");
    assert_eq!(space.read("chain.png"), space.read("steps.png"));
    for (models, scale) in [("clean,fast", 3), ("fast,clean", 2), ("clean,clean", 1), ("a,b.safetensors", 2)]
    {
        space.run(&format!("in.png -n {models} -g cpu -o out.png"));
        assert_eq!(space.open("out.png").width(), 21 * scale, "{models}");
    }
    space.fail(1, "in.png -n clean,absent").says("absent: no such file");
    space.fail(2, "bench -n clean,fast").says("not a chain");
}

#[test]
fn a_limit_on_device_memory_changes_nothing_until_it_is_too_small() {
    let (space, picture) = (Workspace::new(), photo(120, 90));
    let pixel =
        |x, y| Rgba([picture[(x, y)][0], picture[(x, y)][1], picture[(x, y)][2], (x + 2 * y).min(255) as u8]);
    space.save("in.png", RgbaImage::from_fn(120, 90, pixel));
    space.write("model.safetensors", esrgan(1));
    let command = format!("in.png -n model.safetensors --variant packed -g {}", device());
    space.run("in.png -n model.safetensors -g cpu -o whole.png");
    space.run(&format!("{command} -o limited.png --max-device-memory 6M"));
    assert!(max_difference(space.open("whole.png").as_bytes(), space.open("limited.png").as_bytes()) <= 1);
    space.fail(3, &format!("{command} --max-device-memory 0.1M")).says("memory that it may use");
    space.fail(2, &format!("{command} --max-device-memory 2")).says("such as 2G");
}

#[test]
fn a_frame_of_video_comes_out_as_the_picture_does() {
    let (space, frame) = (Workspace::new(), image::DynamicImage::from(photo(24, 16)).into_luma8());
    let header = b"YUV4MPEG2 W24 H16 F1:1 C444 XCOLORRANGE=FULL\nFRAME\n".as_slice();
    space.write("in.y4m", [header, frame.as_raw(), &[128; 2 * 24 * 16]].concat());
    space.save("in.png", image::DynamicImage::from(frame).into_rgb8());
    space.write("model.safetensors", esrgan(1));
    space.run("in.png -n model.safetensors -g cpu -o out.png");
    space.run(&format!("in.y4m -n model.safetensors -o out.y4m -t 10 --variant packed -g {}", device()));
    let clip = space.read("out.y4m");
    let luma = |pixel: &image::Rgb<u8>| {
        (0.299 * f32::from(pixel[0]) + 0.587 * f32::from(pixel[1]) + 0.114 * f32::from(pixel[2])).round()
            as u8
    };
    let expected = Vec::from_iter(space.open("out.png").into_rgb8().pixels().map(luma));
    assert!(max_difference(&clip[clip.len() - 3 * 48 * 32..][..48 * 32], &expected) <= 1);
}
