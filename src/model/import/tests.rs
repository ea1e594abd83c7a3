//! The loaders on files made here: sound ones, absurd ones, and ones damaged at random.

use fastrand::Rng;
use prost::Message;

use super::ncnn;
use super::onnx::{self, proto};
use crate::gpu::caps::Caps;
use crate::gpu::check_support;
use crate::model::error::Result;
use crate::model::graph::Graph;
use crate::model::op::Op;
use crate::testing::{noise, on_cpu};
use crate::{Model, PixelFormat, Size, Variant};

const PARAM: &str = "7767517
13 15
Input in 0 1 a
Split fork 1 2 a b c
MemoryData mean 0 1 m 0=1 1=1 2=3
BinaryOp centre 2 1 b m d 0=1
Convolution first 1 1 d e 0=4 1=3 4=1 5=1 6=108 9=2 -23310=1,0.1
PReLU bend 1 1 e f 0=4
Split again 1 2 f g h
Concat join 2 1 g h i
Deconvolution up 1 1 i j 0=12 1=4 3=2 4=1 6=1536
PixelShuffle shuffle 1 1 j k 0=2
Interp base 1 1 c l 0=3 1=4.0 2=4.0
Eltwise sum 2 1 k l n 0=1 -23301=2,0.5,1.0
Clip clip 1 1 n out 0=0.0 1=1.0
";

fn bin() -> Vec<u8> {
    let floats = |count: usize| 0.01f32.to_le_bytes().repeat(count);
    [floats(3), vec![0; 4], floats(108 + 4 + 4), vec![0x47, 0x6b, 0x30, 0x01], [0, 0x20].repeat(1536)]
        .concat()
}

fn tensor(name: &str, dims: &[i64], values: &[f32]) -> proto::Tensor {
    let count = dims.iter().product::<i64>() as usize;
    let floats = values.iter().copied().cycle().take(count).collect();
    proto::Tensor { name: name.into(), dims: dims.into(), data_type: 1, floats, ..Default::default() }
}

/// `line` is the operator, the inputs and the output. An attribute of one value is both an int and a list.
fn node(line: &str, attributes: &[(&str, &[i64])]) -> proto::Node {
    let mut words: Vec<String> = line.split(' ').map(|word| word.replace('_', "")).collect();
    let attribute = |&(name, ints): &(&str, &[i64])| proto::Attribute {
        name: name.into(),
        int: ints[0],
        ints: ints.into(),
        ..Default::default()
    };
    let (operator, output) = (words.remove(0), words.pop().unwrap());
    let attributes = attributes.iter().map(attribute).collect();
    proto::Node { operator, inputs: words, name: output.clone(), outputs: vec![output], attributes }
}

fn onnx_graph() -> proto::Graph {
    let end = |name: &str| vec![proto::ValueInfo { name: name.into(), kind: None }];
    let nodes = vec![
        node("Conv in w b sums", &[("pads", &[1; 4]), ("dilations", &[1; 2]), ("group", &[1])]),
        node("Sigmoid sums gate", &[]),
        node("Mul sums gate silu", &[]),
        node("Shape silu shape", &[]),
        node("Slice shape two four size", &[]),
        node("Concat lead size split", &[("axis", &[0])]),
        node("Reshape silu split squares", &[]),
        node("Transpose squares turned", &[("perm", &[0, 1, 4, 2, 5, 3])]),
        node("Reshape turned joined large", &[]),
        node("Resize in _ scales base", &[]),
        node("Add large base sum", &[]),
        node(
            "ConvTranspose sum up out",
            &[("strides", &[2; 2]), ("pads", &[1; 4]), ("output_padding", &[1; 2])],
        ),
    ];
    let initializers = vec![
        tensor("w", &[4, 1, 3, 3], &[0.1]),
        tensor("b", &[4], &[0.1]),
        tensor("two", &[1], &[2.0]),
        tensor("four", &[1], &[4.0]),
        tensor("lead", &[4], &[-1.0, 1.0, 2.0, 2.0]),
        tensor("scales", &[4], &[1.0, 1.0, 2.0, 2.0]),
        tensor("joined", &[4], &[1.0, 1.0, 1440.0, -1.0]),
        tensor("up", &[1, 1, 3, 3], &[0.2]),
    ];
    proto::Graph { nodes, initializers, inputs: end("in"), outputs: end("out") }
}

fn encoded(graph: proto::Graph) -> Vec<u8> {
    proto::Model { graph: Some(graph) }.encode_to_vec()
}

#[test]
fn scale_halo_and_fusions_are_derived() {
    let graph = onnx::load(&encoded(onnx_graph())).unwrap();
    let layers: Vec<String> = graph.nodes.iter().map(ToString::to_string).collect();
    assert_eq!(layers, ["conv 3x3, SiLU", "shuffle, add", "conv 3x3", "shuffle"]);
    assert_eq!((graph.scale(), graph.halo(), graph.channels), (4, 2, 1));

    let graph = ncnn::load(PARAM.replace('\n', "\r\n").as_bytes(), &bin()).unwrap();
    assert_eq!((graph.scale(), graph.channels), (4, 3));
    assert!(matches!(graph.nodes.last().unwrap().op, Op::Map(_)));
}

#[test]
fn a_refusal_names_the_node_and_the_cause() {
    let onnx_says = |change: fn(&mut proto::Graph), words: &str| {
        let mut graph = onnx_graph();
        change(&mut graph);
        let cause = onnx::load(&encoded(graph)).unwrap_err();
        assert!(cause.to_string().contains(words), "{cause}");
    };
    onnx_says(
        |graph| graph.nodes[1].operator = "Softmax".into(),
        "node 'gate' (Softmax): this operator is not supported",
    );
    onnx_says(|graph| graph.initializers[0].dims = vec![1 << 40; 4], "'w' does not hold the number");
    onnx_says(|graph| graph.initializers[1].floats[2] = f32::NAN, "NaN");
    onnx_says(|graph| graph.initializers[5].floats[2..].fill(1e9), "node 'base' (Resize)");
    onnx_says(|graph| graph.nodes[0].inputs[0] = "out".into(), "'out' is never made");
    onnx_says(|graph| graph.nodes = vec![proto::Node::default(); 300_000], "far more than");

    let ncnn_says = |from: &str, to: &str, bin: &[u8], words: &str| {
        let cause = ncnn::load(PARAM.replace(from, to).as_bytes(), bin).unwrap_err();
        assert!(cause.to_string().contains(words), "{cause}");
    };
    ncnn_says("PReLU", "Gemm", &bin(), "layer 'bend' (Gemm): this layer is not supported");
    ncnn_says("6=108", "6=2000000000", &bin(), "ends before its weights");
    ncnn_says("13 15", "99999999999 15", &bin(), "number of layers");
    ncnn_says("", "", &bin()[..2000], "layer 'up' (Deconvolution): the .bin file ends");
    ncnn_says("", "", &[bin(), vec![0; 4]].concat(), "more weights");
}

pub(super) const AWKWARD: [i64; 16] =
    [0, 1, -1, 2, 3, 4, 9, 16, 64, -233, 1024, 65_536, 1 << 31, -(1 << 31), i64::MAX, i64::MIN];

/// Whatever loads must also plan and run. Returns how many did load.
pub(super) fn fuzz(mut load: impl FnMut(&mut Rng) -> Result<Graph>) -> usize {
    let rounds = std::env::var("VKUPSCALE_FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    let frame = noise(Size::new(2, 1), PixelFormat::RGB8, 0);
    let survivors = (0..rounds)
        .filter_map(|seed| Some(Model::from_graph("fuzzed", load(&mut Rng::with_seed(seed)).ok()?, seed)));
    let run = |model: &Model| {
        Variant::all().for_each(|variant| _ = check_support(model, variant, &Caps::large()));
        assert_eq!(on_cpu(model, &frame).width(), 2 * model.scale());
    };
    survivors.inspect(run).count()
}

#[test]
fn damaged_onnx_files_never_panic() {
    let operators = "Conv ConvTranspose Add Sub Div Concat Reshape Resize Pad Clip PRelu Gather Unsqueeze Squeeze Cast DepthToSpace Constant Floor Slice Split Mod Tile Expand Transpose SpaceToDepth GlobalAveragePool ReduceMean Softplus Erf Pow Mish InstanceNormalization GroupNormalization ScatterND ConstantOfShape";
    let loaded = fuzz(|random| {
        let mut graph = onnx_graph();
        for _ in 0..random.usize(1..4) {
            let number = random.choice(AWKWARD).unwrap();
            let name = random.choice(&graph.nodes).unwrap().inputs[0].clone();
            let node = random.choice(&mut graph.nodes).unwrap();
            let tensor = random.choice(&mut graph.initializers).unwrap();
            match random.usize(..7) {
                0 => node.operator = random.choice(operators.split(' ').collect::<Vec<_>>()).unwrap().into(),
                1 => {
                    *random.choice(&mut node.inputs).unwrap() =
                        if random.bool() { name } else { tensor.name.clone() }
                }
                2 => node.inputs.push(tensor.name.clone()),
                3 => random
                    .choice(&mut node.attributes)
                    .into_iter()
                    .for_each(|attribute| (attribute.int, attribute.ints[0]) = (number, number)),
                4 => random.choice(&mut tensor.floats).into_iter().for_each(|value| *value = number as f32),
                5 => random.shuffle(&mut tensor.dims),
                _ => (tensor.dims, tensor.floats) = (vec![0, number, 3, 3], Vec::new()),
            }
        }
        let mut bytes = encoded(graph);
        if random.u8(..4) == 0 {
            *random.choice(&mut bytes).unwrap() = random.u8(..);
        }
        onnx::load(&bytes)
    });
    assert!(loaded > 50, "the damage is too heavy to reach the later checks");
}

/// Strides, pooling, norms, slices and crops. Its weights are all alike, so they need no order.
const LARGE_PARAM: &str = "7767517
19 24
Input in 0 1 a
Padding mirror 1 1 a b 0=2 1=2 2=2 3=2 4=2
Convolution first 1 1 b c 0=4 1=3 4=1 6=108 9=5
Split fork 1 2 c d e
Convolution down 1 1 d f 0=4 1=2 3=2 6=64
Split again 1 2 f g h
Pooling mean 1 1 g i 0=1 4=1
InnerProduct squeeze 1 1 i j 0=2 2=8 9=1
InnerProduct excite 1 1 j k 0=4 2=8 9=4
BinaryOp weigh 2 1 h k l 0=2
Deconvolution up 1 1 l m 0=4 1=2 3=2 6=64
GroupNorm norm 1 1 m n 0=2 1=4 2=0.01 3=0
Slice halves 1 2 n o p -23300=2,1,-233
CopyTo put 2 1 e o q -23309=1,0 -23311=1,0
Concat join 2 1 q p r
Reorg squares 1 1 r s 0=2
PixelShuffle back 1 1 s t 0=2
Crop inner 1 1 t u -23309=2,2,2 -23310=2,-2,-2 -23311=2,-2,-1
Crop three 1 1 u out -23309=1,2 -23310=1,5 -23311=1,0
";

#[test]
fn damaged_ncnn_files_never_panic() {
    let filters = |count: usize| [vec![0; 4], 0.01f32.to_le_bytes().repeat(count)].concat();
    fuzz_ncnn(PARAM, &bin());
    fuzz_ncnn(LARGE_PARAM, &[108, 64, 8, 8, 64].map(filters).concat());
}

fn fuzz_ncnn(param: &str, bin: &[u8]) {
    let loaded = fuzz(|random| {
        let mut lines: Vec<Vec<String>> =
            param.lines().map(|line| line.split(' ').map(String::from).collect()).collect();
        for _ in 0..random.usize(1..4) {
            let (number, other) = (random.choice(AWKWARD).unwrap(), random.choice(&lines).unwrap().clone());
            let (line, key) = (random.choice(&mut lines).unwrap(), random.i32(0..22));
            let at = random.usize(..line.len());
            match random.usize(..4) {
                0 => line[at] = other.get(at).cloned().unwrap_or(number.to_string()),
                1 => line.push(format!("{key}={number}")),
                2 => line.push(format!(
                    "{}={number}{}",
                    -23_300 - key,
                    format!(",{number}").repeat(random.usize(..3))
                )),
                _ => line.push(format!("{key}={}", random.choice(["nan", "inf", "0.5", "1e-30"]).unwrap())),
            }
        }
        ncnn::load(lines.iter().map(|line| line.join(" ") + "\n").collect::<String>().as_bytes(), bin)
    });
    assert!(loaded > 50, "the damage is too heavy to reach the later checks");
}
