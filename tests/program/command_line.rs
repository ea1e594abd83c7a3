//! One picture through the real program, and the commands around it.

use crate::common::{self, NO_DRIVER, Workspace, device, expect, max_difference, photo};

fn with_photo() -> Workspace {
    let space = Workspace::new();
    space.save("in.png", photo(31, 17));
    space
}

#[test]
fn png_and_jpeg_of_any_size_come_out_three_times_larger() {
    let space = Workspace::new();
    for (name, width, height) in [("a.png", 1, 1), ("b.jpg", 1, 1), ("c.jpg", 33, 18), ("d.png", 2, 77)] {
        space.save(name, photo(width, height));
        space.run(name);
        let result = space.open(name.replace('.', "_x3."));
        assert_eq!((result.width(), result.height()), (3 * width, 3 * height));
    }
}

#[test]
fn with_no_vulkan_the_cpu_does_the_work_and_says_so() {
    let space = with_photo();
    expect(0, space.command("in.png -o cpu.png").envs(NO_DRIVER)).says("the CPU is doing the work");
    space.run(&format!("in.png -o gpu.png -g {}", device()));
    assert!(max_difference(space.open("cpu.png").as_bytes(), space.open("gpu.png").as_bytes()) <= 2);
    expect(3, space.command("in.png -o out.png -g 0").envs(NO_DRIVER)).says("no Vulkan driver");
    assert!(expect(0, space.command("devices").envs(NO_DRIVER)).stdout.starts_with(b"cpu"));
}

#[test]
fn a_bad_input_is_named_with_its_cause() {
    let space = with_photo();
    space.save("whole.jpg", photo(64, 64));
    space.write("cut.jpg", &space.read("whole.jpg")[..900]);
    space.write("cut.png", &space.read("in.png")[..300]);
    space.write("notes.png", "not a picture at all");
    space.write("bad.onnx", "not a model");
    space.fail(1, "missing.png").says("missing.png").says("No such file");
    space.fail(1, "cut.jpg").says("cut.jpg").says("cut off");
    space.fail(1, "cut.png").says("cut.png");
    space.fail(1, "notes.png").says("notes.png").says("not a");
    space.fail(1, "in.png -n bad.onnx").says("bad.onnx").says("not an ONNX model");
}

#[test]
fn an_input_is_never_replaced() {
    let space = with_photo();
    let before = space.read("in.png");
    space.fail(1, "in.png -o ./in.png").says("never replaced");
    assert_eq!(space.read("in.png"), before);
}

#[test]
fn wrong_usage_and_impossible_requests_have_their_own_statuses() {
    let space = with_photo();
    space.fail(2, "in.png --variant quickest").says("zsplit");
    space.fail(2, "bench --size 0x5").says("WIDTHxHEIGHT");
    space.fail(3, "in.png -g cpu --variant fused").says("needs a Vulkan device");
    space.fail(3, "in.png -g no-such-gpu").says("no-such-gpu");
}

#[test]
fn each_variant_runs_or_is_refused_just_as_devices_says() {
    let space = with_photo();
    space.run("in.png -o cpu.png -n fast -g cpu");
    let devices = space.run("devices --json").json();
    let is_ours =
        |entry: &&serde_json::Value| entry["name"].as_str().unwrap().to_lowercase().contains(&device());
    let entry = devices.as_array().unwrap().iter().find(is_ours).unwrap();
    let variants = entry["variants"].as_array().unwrap();
    let command = |variant: &serde_json::Value| {
        format!("in.png -o out.png -n fast -v -g {} --variant {}", entry["index"], variant.as_str().unwrap())
    };
    for refusal in entry["unsupported"].as_array().unwrap() {
        space.fail(3, &command(&refusal["variant"])).says(refusal["reason"].as_str().unwrap());
    }
    assert!(variants.len() >= 7);
    for variant in variants {
        space.run(&command(variant)).says(variant.as_str().unwrap());
        assert!(max_difference(space.open("cpu.png").as_bytes(), space.open("out.png").as_bytes()) <= 2);
    }
    let fastest = if variants.contains(&"fused".into()) { "fused" } else { "blocked" };
    space.run(&command(&"auto".into())).says(fastest);
}

#[test]
fn pipelines_are_cached_and_a_damaged_cache_is_made_again() {
    let space = with_photo();
    let command = format!("in.png -o out.png --variant naive -g {}", device());
    space.run(&command);
    let first = space.read("out.png");
    let entries: Vec<_> =
        std::fs::read_dir(space.path(".cache")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(entries.iter().any(|path| path.to_string_lossy().contains("pipelines-")));
    entries.iter().for_each(|path| space.write(path, [7; 100]));
    space.run(&command);
    assert_eq!(space.read("out.png"), first);
    assert!(entries.iter().all(|path| space.read(path) != [7; 100]));
}

#[test]
fn bench_reports_times_errors_and_a_chart() {
    let space = Workspace::new();
    let arguments = "--size 48x20 --variant naive,packed --json --chart chart.svg --peer a<b=2.5";
    let report = space.run(&format!("bench -g {} {arguments}", device())).json();
    assert_eq!(
        (&report["model"], &report["width"], &report["height"]),
        (&"fast".into(), &48.into(), &20.into())
    );
    assert!(report["peak_tflops"]["fma_fp16"].as_f64().unwrap() > 0.0);
    for (index, name) in ["naive", "packed"].into_iter().enumerate() {
        let row = &report["variants"][index];
        let [network, gpu, tflops, error] =
            ["network_ms", "gpu_ms", "tflops", "max_error"].map(|field| row[field].as_f64().unwrap());
        assert_eq!(row["variant"], name);
        assert!(0.0 < network && network <= gpu && error <= 1.0, "{row}");
        assert!((tflops * network * 1e9 / (48.0 * 20.0) - 2.0 * 59_488.0).abs() < 1.0);
    }
    let chart = String::from_utf8(space.read("chart.svg")).unwrap();
    assert!(chart.contains(">packed<") && chart.contains(">a&lt;b<") && chart.contains("400 (2.500 ms)"));
}

#[test]
fn bench_explains_each_form_of_a_plan() {
    let space = Workspace::new();
    let report = space
        .run(&format!("bench -g {} --size 20x6 --variant warp --forms --explain --json", device()))
        .json();
    let rows = report["variants"].as_array().unwrap();
    let forms: Vec<_> = rows.iter().map(|row| row["form"].as_str()).collect();
    assert_eq!(forms, [None, Some("shared only"), Some("workgroup tiles"), Some("unfused")]);
    let plan = |row: usize| rows[row]["plan"].as_array().unwrap().iter();
    let ends = |row| Vec::from_iter(plan(row).map(|line| line["last_layer"].as_u64().unwrap()));
    assert_eq!((ends(2), ends(3)), (vec![2, 4, 5], vec![1, 2, 3, 4, 5]));
    let first = &rows[0]["plan"][0];
    assert!(first["predicted_ms"].as_f64() > Some(0.0) && first["measured_ms"].as_f64() > Some(0.0));
    assert!(rows.iter().all(|row| row["max_error"].as_u64().unwrap() <= 2));
}

#[test]
fn what_tune_finds_is_used_until_it_is_damaged() {
    let space = with_photo();
    let subject = format!("-g {} --size 8x4 --variant naive --json", device());
    let settings = || {
        let report = space.run(&format!("bench --explain {subject}")).json();
        let plan = report["variants"][0]["plan"].as_array().unwrap();
        Vec::from_iter(plan.iter().map(|line| line["settings"].clone()))
    };
    let untuned = settings();
    let row = space.run(&format!("tune --seconds 600 {subject}")).json()["variants"][0].take();
    assert!(
        row["tried"] == row["candidates"] && row["tried"].as_u64() > Some(10) && row["rejected"] == 0,
        "{row}"
    );
    assert_eq!(settings() != untuned, row["best_ms"] != row["planned_ms"]);

    let entries = std::fs::read_dir(space.path(".cache")).unwrap().map(|entry| entry.unwrap().path());
    let stored = entries.into_iter().find(|path| path.to_string_lossy().contains("tuned-")).unwrap();
    space.write(&stored, &space.read(&stored)[..40]);
    assert_eq!(settings(), untuned);
    space.fail(3, "tune -g cpu").says("Vulkan device");
    let unwritable = space.path("in.png/cache");
    expect(1, space.command(&format!("tune --seconds 0 {subject}")).env("VKUPSCALE_CACHE_DIR", unwritable))
        .says("in.png/cache");
}

#[test]
fn flags_that_do_nothing_are_told() {
    let space = Workspace::new();
    space.save("in.png", photo(8, 8));
    space.run("in.png -o a.png -m restore").says("-m restore names no folder");
    space.run("in.png -o b.png --quality 50").says("--quality does nothing");
    space.run("in.png -o c.png -f jpg").says("-f does nothing");
    assert!(!space.run("in.png -f jpg --quality 50").stderr.contains("nothing"));
}

/// An ncnn model of convolutions, each with its outputs and its size, that ends in a shuffle by 4.
fn save_ncnn(space: &Workspace, name: &str, layers: &[(u32, u32)]) {
    let count = layers.len() + 2;
    let (mut param, mut bin, mut inputs) =
        (format!("7767517\n{count} {count}\nInput in 0 1 t0\n"), Vec::new(), 1);
    for (index, &(outputs, size)) in layers.iter().enumerate() {
        let (weights, next) = (inputs * outputs * size * size, index + 1);
        param += &format!(
            "Convolution c{index} 1 1 t{index} t{next} 0={outputs} 1={size} 4={} 6={weights}\n",
            size / 2
        );
        bin.extend(vec![0; 4 + 4 * weights as usize]);
        inputs = outputs;
    }
    space.write(format!("{name}.param"), param + &format!("PixelShuffle up 1 1 t{} out 0=4\n", layers.len()));
    space.write(format!("{name}.bin"), bin);
}

#[test]
fn one_model_in_two_formats_keeps_its_own_scale() {
    let space = Workspace::new();
    space.save("in.png", photo(8, 8));
    space.write("models/foo.onnx", std::fs::read(common::in_repository("weights/fast-x4.onnx")).unwrap());
    save_ncnn(&space, "models/foo", &[(16, 1)]);
    space.run("in.png -n foo -o out.png");
    assert_eq!(space.open("out.png").width(), 32);
}

#[test]
fn a_small_file_that_asks_for_vast_memory_is_refused() {
    let space = Workspace::new();
    space.save("in.png", photo(16, 16));
    // Its layers do not pad, so the picture needs a margin of 252.
    save_ncnn(&space, "vast", &[&[(1024, 1), (1, 1)], &[(1, 9); 63][..], &[(16, 1)]].concat());
    space.write("vast.param", String::from_utf8(space.read("vast.param")).unwrap().replace(" 4=4", ""));
    space.fail(1, "in.png -n vast.param -g cpu").says("vast.param").says("MiB for one pixel");
}
