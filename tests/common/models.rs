//! Model files with seeded weights.

use safetensors::Dtype;
use safetensors::tensor::TensorView;

/// A narrow ESRGAN of one block that doubles a picture `doublings` times, as a `.safetensors` file.
pub fn esrgan(doublings: usize) -> Vec<u8> {
    const WIDTH: usize = 8;
    let mut layers = vec![("conv_first".to_owned(), WIDTH, 3), ("conv_last".into(), 3, WIDTH)];
    let plain = ["conv_body".to_owned(), "conv_hr".into()]
        .into_iter()
        .chain((1..=doublings).map(|index| format!("conv_up{index}")));
    layers.extend(plain.map(|name| (name, WIDTH, WIDTH)));
    layers.extend((0..15).map(|index| {
        (format!("body.0.rdb{}.conv{}", index / 5 + 1, index % 5 + 1), WIDTH, WIDTH * (index % 5 + 1))
    }));

    let (mut random, mut tensors) = (fastrand::Rng::with_seed(1), Vec::new());
    for (name, outputs, inputs) in layers {
        // The last layer is weak, so that no level is clipped.
        let gain = if outputs == 3 { 0.3 } else { 1.0 };
        let weights = (0..outputs * inputs * 9).map(|_| gain * (random.f32() - 0.5) / (inputs as f32).sqrt());
        tensors.push((format!("{name}.weight"), vec![outputs, inputs, 3, 3], Vec::from_iter(weights)));
        let bias = vec![if outputs == 3 { 0.5 } else { 0.0 }; outputs];
        tensors.push((format!("{name}.bias"), vec![outputs], bias));
    }
    let views = tensors.iter().map(|(name, dims, values)| {
        (name, TensorView::new(Dtype::F32, dims.clone(), bytemuck::cast_slice(values)).unwrap())
    });
    safetensors::serialize(views, None).unwrap()
}
