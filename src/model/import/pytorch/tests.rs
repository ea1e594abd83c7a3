//! Small state dictionaries of each family, and their files, damaged at random.

use fastrand::Rng;

use super::load;
use super::state::{State, Tensor};
use crate::model::import::tests::fuzz;

type Entries = Vec<(String, Vec<usize>)>;

/// `layers` has a name and its weights' dimensions in each part. `{a,b}` in a name stands for both.
fn entries(layers: &str) -> Entries {
    let mut entries = Vec::new();
    let mut pending: Vec<String> = layers.split(';').map(String::from).collect();
    while let Some(layer) = pending.pop() {
        if let Some((before, (choices, after))) =
            layer.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            pending.extend(choices.split(',').map(|choice| format!("{before}{choice}{after}")));
            continue;
        }
        let mut words = layer.split_whitespace();
        let (name, dims) = (words.next().unwrap(), Vec::from_iter(words.map(|word| word.parse().unwrap())));
        if name.ends_with("init_pos") {
            entries.push((name.into(), dims));
        } else {
            let outputs = dims[usize::from(name.ends_with("1.conv_bottom"))];
            entries.extend([(format!("{name}.bias"), vec![outputs]), (format!("{name}.weight"), dims)]);
        }
    }
    entries
}

const FAMILIES: [&str; 7] = [
    "body.0 2 3 3 3; body.1 2; body.2 12 2 3 3",
    "conv_first 2 12 3 3; conv_{body,hr,up1,up2} 2 2 3 3; conv_last 3 2 3 3; body.0.rdb{1,2,3}.conv1 2 2 3 3;
     body.0.rdb{1,2,3}.conv2 2 4 3 3; body.0.rdb{1,2,3}.conv3 2 6 3 3; body.0.rdb{1,2,3}.conv4 2 8 3 3;
     body.0.rdb{1,2,3}.conv5 2 10 3 3",
    "conv_1.{sk,conv.0,conv.2} 3 3 1 1; conv_1.conv.1 3 3 3 3; conv_2.eval_conv 3 3 3 3;
     block_{1,2,3,4,5,6}.c{1,2,3}_r.eval_conv 3 3 3 3; conv_cat 3 12 1 1; upsampler.0 12 3 3 3",
    "feats.0 4 3 3 3; feats.1.{channel_mixer.0,channel_mixer.2,attn.f.0,refine} 4 4 3 3; feats.1.lk.conv 1 1 11 11;
     feats.1.{norm,layer_norm} 4; feats.3 12 4 3 3; to_img.{offset,scope} 32 12 1 1; to_img.init_pos 1 32 1 1;
     to_img.end_conv 3 12 1 1",
    "gblocks.0 2 3 3 3; gblocks.1.norm 2; gblocks.1.fc1 6 2 3 3; gblocks.1.conv 2 1 7 7; gblocks.1.fc2 2 3 3 3;
     gblocks.{2,4,6} 2 2 3 3; shortcut.{block.0,conv11} 2 3 3 3; shortcut.block.2 2 2 3 3; upsampler.in_to_k 96 2 3 3",
    "{sub,add}_mean 3 3 1 1; head.0 2 3 3 3; body.0.body.0.body.{0,2} 2 2 3 3; body.0.body.0.body.3.conv_du.{0,2} 2 2 1 1;
     body.{1,0.body.1} 2 2 3 3; tail.0.0 8 2 3 3; tail.1 3 2 3 3",
    "unet1.conv{1,2}.conv.{0,2} 3 3 3 3; unet2.conv{1,2,3,4}.conv.{0,2} 3 3 3 3; unet1.conv2.seblock.conv{1,2} 3 3 1 1;
     unet1.conv{1_down,2_up} 3 3 2 2; unet2.conv{1_down,2_down,3_up,4_up} 3 3 2 2; unet1.conv_bottom 3 3 4 4;
     unet{1.conv3,2.conv5,2.conv_bottom} 3 3 3 3",
];

fn state(entries: Entries) -> State {
    entries
        .into_iter()
        .map(|(key, dims)| (key, Tensor { values: vec![0.01; dims.iter().product()], dims }))
        .collect()
}

#[test]
fn each_family_is_recognised_and_a_relative_is_refused() {
    for layers in FAMILIES {
        assert_eq!(load(&state(entries(layers))).map(|graph| graph.scale()).ok(), Some(2), "{layers}");
        let cause = load(&state(entries(&format!("{layers}; extra 2 2 3 3")))).unwrap_err();
        assert!(cause.to_string().contains("no place for 'extra.weight'"), "{cause}");
    }
    assert!(load(&state(entries("other 2 2 3 3"))).unwrap_err().to_string().contains("none of the families"));
}

#[test]
fn damaged_state_dictionaries_never_panic() {
    let families = FAMILIES.map(entries);
    let loaded = fuzz(|random| {
        let mut entries = random.choice(&families).unwrap().clone();
        for _ in 0..random.usize(1..3) {
            let index = random.usize(..entries.len());
            let size = random.choice([0, 1, 2, 3, 4, 5, 8, 9, 16, 27, 48, 70]).unwrap();
            match random.usize(..5) {
                0 => drop(entries.remove(index)),
                1 => drop(entries[index].1.pop()),
                2 => entries[index].1.iter_mut().skip(2).for_each(|side| *side = size),
                _ => random.choice(&mut entries[index].1).into_iter().for_each(|side| *side = size),
            }
        }
        load(&state(entries))
    });
    assert!(loaded > 50, "the damage is too heavy to reach the later checks");
}

/// PyTorch's older container: a few pickles, and then each tensor's storage.
fn pickled(entries: &Entries) -> Vec<u8> {
    let text = |text: &str| [b"X", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat();
    let tuple = |numbers: &[usize]| {
        [&b"("[..], &Vec::from_iter(numbers.iter().flat_map(|&number| [b'K', number as u8])), b"t"].concat()
    };
    let mut file =
        b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\x02M\xe9\x03.\x80\x02}".to_vec();
    file.extend([&text("little_endian")[..], b"\x88s.\x80\x02}("].concat());
    let (mut keys, mut storages) = (b"u.\x80\x02](".to_vec(), b"e.".to_vec());
    for (key, dims) in entries {
        let (count, name) = (dims.iter().product::<usize>(), text(key));
        let strides = Vec::from_iter((1..=dims.len()).map(|axis| dims[axis..].iter().product()));
        let storage =
            [&text("storage")[..], b"ctorch\nFloatStorage\n", &name, &text("cpu"), &[b'K', count as u8]]
                .concat();
        let arguments =
            [&b"(("[..], &storage, b"NtQK\0", &tuple(dims), &tuple(&strides), b"\x89}tR"].concat();
        file.extend([&name[..], b"ctorch._utils\n_rebuild_tensor_v2\n", &arguments].concat());
        keys.extend(name);
        storages.extend([&(count as u64).to_le_bytes()[..], &0.01f32.to_le_bytes().repeat(count)].concat());
    }
    [file, keys, storages].concat()
}

fn damaged(file: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut file =
        file[..if random.u8(..8) == 0 { random.usize(1..file.len()) } else { file.len() }].to_vec();
    (0..random.usize(1..4)).for_each(|_| *random.choice(&mut file).unwrap() = random.u8(..));
    file
}

#[test]
fn damaged_files_never_panic() {
    let (entries, folder) = (entries(FAMILIES[0]), tempfile::tempdir().unwrap());
    let (pickle, path) = (pickled(&entries), folder.path().join("model.pth"));
    let pickles = fuzz(|random| {
        std::fs::write(&path, damaged(&pickle, random)).unwrap();
        load(&State::from_pickle(&path)?)
    });
    let zeros = [0; 1024];
    let views = entries.iter().map(|(key, dims)| {
        let bytes = &zeros[..2 * dims.iter().product::<usize>()];
        (key, safetensors::tensor::TensorView::new(safetensors::Dtype::F16, dims.clone(), bytes).unwrap())
    });
    let file = safetensors::serialize(views, None).unwrap();
    let others = fuzz(|random| load(&State::from_safetensors(&damaged(&file, random))?));
    assert!(pickles > 50 && others > 50, "the damage is too heavy to reach the later checks");
}
