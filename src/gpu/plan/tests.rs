//! Plans for devices that no test machine has.

use super::*;
use crate::gpu::Tuning;
use crate::gpu::caps::{MatrixShape, Vendor};
use crate::image::tile::largest_tile;
use crate::model::builder::Builder;
use crate::testing::random_graph;
use crate::{Channels, Depth, DeviceKind, Model, Unsupported, Variant};

fn task(graph: &Graph, variant: Variant, tile: Size) -> Task {
    Task::new(variant.into(), Tile::whole(graph, tile), PixelFormat::RGB8)
}

fn planned(
    graph: &Graph,
    variant: Variant,
    tile: Size,
    caps: &Caps,
) -> Result<schedule::Schedule, Unsupported> {
    Ok(schedule::Candidates::new(graph, variant.into(), tile, caps)?.planned(&variant.kernel().ablations[0]))
}

fn plan_of(variant: Variant, tile: Size, caps: &Caps) -> Result<Plan, Unsupported> {
    let graph = Model::bundled("fast", 3).unwrap().graph;
    let schedule = planned(&graph, variant, tile, caps)?;
    Ok(Plan::new(&graph, task(&graph, variant, tile), &schedule, &[], caps))
}

fn plan(variant: Variant, caps: &Caps) -> Result<Plan, Unsupported> {
    plan_of(variant, Size::new(1280, 720), caps)
}

#[test]
fn fused_is_one_dispatch_that_gives_each_multiprocessor_one_workgroup() {
    let plan = plan(Variant::Fused, &Caps::large()).unwrap();
    let [fused] = &plan.dispatches[plan.network.clone()] else { panic!("{:?}", plan.network) };
    assert_eq!(fused.groups, [22, 6]);
    let layer_bytes = 1280 * 720 * 32 * 2;
    assert!(plan.buffer_bytes.iter().all(|&bytes| bytes < layer_bytes));
}

#[test]
fn coopmat_fills_every_multiprocessor_whatever_the_width() {
    for width in [640, 1280, 1311, 3840] {
        let plan = plan_of(Variant::Coopmat, Size::new(width, 720), &Caps::large()).unwrap();
        let [shares, walks] = plan.dispatches[plan.network.start + 1].groups;
        let idle = (shares * walks).next_multiple_of(132) - shares * walks;
        assert!(idle * 32 < shares * walks, "{walks} walks at a width of {width}");
    }
}

#[test]
fn each_variant_has_its_own_shader() {
    let names = Variant::all()
        .map(|variant| plan(variant, &Caps::large()).unwrap().dispatches[1].program.shader.name);
    assert_eq!(names.collect::<std::collections::HashSet<_>>().len(), Variant::all().count());
}

#[test]
fn zsplit_shrinks_only_where_the_device_demands() {
    let workgroup = |caps: &Caps| {
        let plan = plan(Variant::Zsplit, caps).unwrap();
        ["WORKGROUP_X", "WORKGROUP_Y", "WORKGROUP_Z"].map(|name| plan.dispatches[2].program.constant(name))
    };
    assert_eq!(workgroup(&Caps::large()), [16, 8, 4]);
    assert_eq!(workgroup(&Caps { fp16: true, ..Caps::minimal() }), [8, 4, 4]);
}

#[test]
fn a_refusal_says_what_the_device_lacks() {
    assert!(plan(Variant::Fp16, &Caps::minimal()).err().unwrap().to_string().contains("16-bit floats"));
    let refusal = plan(Variant::Fused, &Caps { matrix: None, mixed_matrix: None, ..Caps::large() }).err();
    assert!(refusal.unwrap().to_string().contains("matrix"));
    let cramped = Caps { shared_bytes: 32 << 10, ..Caps::large() };
    assert!(plan(Variant::Fused, &cramped).err().unwrap().to_string().contains("shared memory"));
}

#[test]
fn layers_take_turns_in_two_buffers() {
    let plan = plan(Variant::Packed, &Caps::large()).unwrap();
    assert_eq!(plan.buffer_bytes.len(), 5, "two of pixels, chroma, and two of features");
}

#[test]
fn a_tile_that_fits_has_no_buffer_past_the_limit() {
    let (graph, caps) = (Model::bundled("fast", 3).unwrap().graph, Caps::minimal());
    let fits = |tile: Size| fits(&graph, task(&graph, Variant::Naive, tile), &caps, caps.memory_bytes);
    let tile = largest_tile(Size::new(6000, 4000), fits).unwrap();
    let plan = plan_of(Variant::Naive, tile, &caps).unwrap();
    assert!(plan.buffer_bytes.iter().all(|&bytes| bytes <= caps.max_buffer_bytes));
    assert!(tile.area() > 100_000, "{tile} is needlessly small");
}

#[test]
fn all_the_tiles_in_flight_fit_in_memory_together() {
    let (graph, caps) = (Model::bundled("fast", 3).unwrap().graph, Caps::large());
    // Fused, and with the widest pixels, a tile is held back by its total and not by one tensor.
    let (setup, widest) = (Variant::Fused.into(), PixelFormat::new(Channels::Rgba, Depth::Float));
    let schedule = planned(&graph, Variant::Fused, schedule::TYPICAL_TILE, &caps).unwrap();
    let task = |tile| Task::new(setup, Tile::whole(&graph, tile), widest);
    for memory in (32..256).step_by(16).map(|mebibytes| mebibytes << 20) {
        let tile =
            largest_tile(Size::new(6000, 4000), |tile| fits(&graph, task(tile), &caps, memory)).unwrap();
        let bytes: u64 = Plan::new(&graph, task(tile), &schedule, &[], &caps).buffer_bytes.iter().sum();
        assert!(bytes * tiles_in_flight(&graph) as u64 <= memory, "{tile} in {memory} bytes");
    }
}

/// Lists real devices, each with the setup that `auto` tries first for `fast` and for deeper models.
///
/// The limits are from Mesa's source, and from what owners' copies of vulkaninfo and llama.cpp have printed.
fn real_devices() -> Vec<(Caps, [&'static str; 2])> {
    let device = |name: &str, vendor, gib: u64, shared_kib: u32, subgroups: Option<[u32; 2]>| Caps {
        name: name.into(),
        vendor,
        memory_bytes: gib << 30,
        shared_bytes: shared_kib << 10,
        subgroup: subgroups.map(|range| Vendor::best_subgroup(vendor, range)),
        matrix: None,
        mixed_matrix: None,
        multiprocessors: None,
        resident_invocations: None,
        ..Caps::large()
    };
    let with_matrices =
        |caps| Caps { matrix: Caps::large().matrix, mixed_matrix: Caps::large().matrix, ..caps };
    let geforce = |name, gib, count, resident| Caps {
        multiprocessors: Some(count),
        resident_invocations: Some(resident),
        ..device(name, Vendor::Nvidia, gib, 48, Some([32, 32]))
    };
    let radeon = |name, gib, shared_kib, least, count| Caps {
        multiprocessors: Some(count),
        max_buffer_bytes: 2 << 30,
        ..device(name, Vendor::Amd, gib, shared_kib, Some([least, 64]))
    };
    let intel = |name, gib| device(name, Vendor::Intel, gib, 32, Some([8, 32]));
    let integrated = |caps| Caps { kind: DeviceKind::Integrated, ..caps };
    let arc_matrix = Some(MatrixShape { m: 8, n: 8, k: 16 });
    vec![
        (Caps { fp16: false, ..geforce("GTX 1060", 6, 10, 2048) }, ["blocked fp32"; 2]),
        (with_matrices(geforce("RTX 3060", 12, 28, 1536)), ["fused", "coopmat"]),
        (Caps { fp16: false, ..radeon("RX 580", 4, 64, 64, 36) }, ["blocked fp32"; 2]),
        (radeon("RX 6800", 16, 64, 32, 60), ["blocked"; 2]),
        (radeon("RX 6800 under Windows", 16, 32, 32, 60), ["blocked"; 2]),
        (with_matrices(radeon("RX 7900", 20, 64, 32, 84)), ["coopmat"; 2]),
        (with_matrices(radeon("RX 7900 under Windows", 20, 32, 32, 84)), ["coopmat"; 2]),
        (Caps { mixed_matrix: arc_matrix, ..intel("Arc A750", 8) }, ["coopmat fp32 sums"; 2]),
        (integrated(intel("Iris Xe", 4)), ["blocked"; 2]),
        (integrated(device("Apple M1", Vendor::Apple, 5, 32, None)), ["blocked"; 2]),
    ]
}

/// The widest layer of ESRGAN's dense block, and RealPLKSR's largest filter.
fn wide_model() -> Model {
    let (mut builder, random) = (Builder::new(3).unwrap(), &mut fastrand::Rng::with_seed(1));
    let layers = [(192, 3), (64, 3), (16, 1), (16, 17), (3, 3)].into_iter();
    let last = layers.fold(Builder::INPUT, |tip, (outputs, size)| {
        random_graph::conv(&mut builder, random, tip, outputs, size)
    });
    random_graph::finish(builder, last, 1)
}

#[test]
fn real_devices_get_the_kernel_that_suits_them_within_their_limits() {
    let models = [Model::bundled("fast", 3).unwrap(), Model::bundled("restore", 4).unwrap(), wide_model()];
    for (caps, expected) in real_devices() {
        for (index, Model { graph, .. }) in models.iter().enumerate() {
            let suited = |setup| {
                let candidates =
                    schedule::Candidates::new(graph, setup, schedule::TYPICAL_TILE, &caps).ok()?;
                (!candidates.must_spill())
                    .then(|| (setup, candidates.planned(&setup.variant.kernel().ablations[0])))
            };
            let (setup, schedule) = Tuning::default().ranking().into_iter().find_map(suited).unwrap();
            assert_eq!(setup.to_string(), expected[index.min(1)], "model {index} on {}", caps.name);

            let most_work = 1 << 36;
            let task =
                |tile| Task { most_work, ..Task::new(setup, Tile::whole(graph, tile), PixelFormat::RGBA8) };
            let tile =
                largest_tile(Size::new(6000, 4000), |tile| fits(graph, task(tile), &caps, caps.memory_bytes))
                    .unwrap();
            let plan = Plan::new(graph, task(tile), &schedule, &[], &caps);
            let is_within = plan.buffer_bytes.iter().all(|&bytes| bytes <= caps.max_buffer_bytes)
                && plan.buffer_bytes.iter().sum::<u64>() <= caps.memory_bytes / 2
                && plan.work.iter().all(|&work| work <= most_work)
                && plan
                    .dispatches
                    .iter()
                    .all(|dispatch| dispatch.groups.iter().all(|&count| count <= 65_535));
            assert!(is_within && tile.area() > 100_000, "{tile} for model {index} on {}", caps.name);
        }
    }
}

#[test]
fn the_work_of_a_small_tile_counts_its_halo() {
    let plan = plan_of(Variant::Packed, Size::new(2, 2), &Caps::large()).unwrap();
    assert_eq!(plan.work, [8 * 8 * 1600 + 6 * 6 * 36_864 + 4 * 4 * 18_432 + 2 * 2 * 2592 + 6 * 6 * 16]);
}
