//! Real-CUGAN: two U-Nets of unpadded layers, on a picture with a mirrored margin.

use super::network::{Built, Network, leaky};
use super::state::State;
use crate::image::tile::Border;
use crate::model::builder::{Builder, Padding};
use crate::model::error::Result;
use crate::model::graph::{Graph, ValueId};
use crate::model::import::convolution::Convolution;

const SLOPE: f32 = 0.1;
/// The gain and the bias with which "Pro" models see the picture.
const PRO: [f32; 2] = [0.7, 0.15];

pub fn load(state: &State) -> Result<Graph> {
    let (inputs, has_final) = (state.filter_dims("unet1.conv1.conv.0")?[1], state.has_layer("conv_final"));
    let is_fast = has_final && state.filter_dims("conv_final")?[0] == inputs;
    let is_triple = state.filter_dims("unet1.conv_bottom")?[2] == 5;
    let (margin, unshuffle) = match (is_fast, has_final, is_triple) {
        (true, ..) => (38, 2),
        (_, true, _) => (19, 1),
        (.., true) => (14, 1),
        _ => (18, 1),
    };
    let mut cugan = Cugan(Network::new(state, inputs / (unshuffle * unshuffle) as usize, Padding::Zeros(0))?);
    let (builder, [gain, bias]) = (&mut cugan.0.builder, PRO);
    let picture =
        if state.has("pro") { builder.affine(Builder::INPUT, &[gain], &[bias])? } else { Builder::INPUT };
    let padded = builder.pad(picture, [margin; 2], Some(Border::Reflect(if is_fast { 4 } else { 1 })))?;
    let squares = cugan.0.unshuffle(padded, unshuffle)?;

    let rough = cugan.first_unet(squares, if is_triple { [3, 2] } else { [2, 3] })?;
    let detail = cugan.second_unet(rough)?;
    let mut tip = cugan.rejoin(rough, detail)?;
    if has_final {
        tip = cugan.unpadded("conv_final", tip, 1)?;
        tip = cugan.0.builder.crop(tip, [1, 1])?;
        tip = cugan.0.shuffle(tip, 2)?;
        tip = cugan.0.add_enlarged(tip, picture)?;
    }
    if state.has("pro") {
        tip = cugan.0.builder.affine(tip, &[gain.recip()], &[-bias / gain])?;
    }
    cugan.0.builder.finish(tip)
}

struct Cugan<'a>(Network<'a>);

impl Cugan<'_> {
    fn first_unet(&mut self, source: ValueId, last: [i64; 2]) -> Built {
        let top = self.pair("unet1.conv1", source)?;
        let mut tip = self.activated("unet1.conv1_down", top, 2)?;
        tip = self.pair("unet1.conv2", tip)?;
        tip = self.up_to("unet1.conv2_up", tip, top)?;
        tip = self.activated("unet1.conv3", tip, 1)?;
        self.transposed("unet1.conv_bottom", tip, last)
    }

    fn second_unet(&mut self, source: ValueId) -> Built {
        let top = self.pair("unet2.conv1", source)?;
        let mut tip = self.activated("unet2.conv1_down", top, 2)?;
        let middle = self.pair("unet2.conv2", tip)?;
        tip = self.activated("unet2.conv2_down", middle, 2)?;
        tip = self.pair("unet2.conv3", tip)?;
        tip = self.up_to("unet2.conv3_up", tip, middle)?;
        tip = self.pair("unet2.conv4", tip)?;
        tip = self.up_to("unet2.conv4_up", tip, top)?;
        tip = self.activated("unet2.conv5", tip, 1)?;
        self.unpadded("unet2.conv_bottom", tip, 1)
    }

    fn unpadded(&mut self, name: &str, source: ValueId, stride: i64) -> Built {
        let filter =
            Convolution { stride: [stride; 2], padding: [[0; 2]; 2], ..self.0.filter(name, source)? };
        self.0.apply(name, &filter, source)
    }

    fn activated(&mut self, name: &str, source: ValueId, stride: i64) -> Built {
        let sums = self.unpadded(name, source, stride)?;
        self.0.builder.activate(sums, leaky(SLOPE))
    }

    fn transposed(&mut self, name: &str, source: ValueId, [stride, padding]: [i64; 2]) -> Built {
        let (outputs, plain) = (self.0.state.filter_dims(name)?[1] as i64, self.0.filter(name, source)?);
        let (stride, padding) = ([stride; 2], [[padding; 2]; 2]);
        let filter = Convolution { inputs_first: true, outputs, groups: 1, stride, padding, ..plain };
        self.0.apply(name, &filter, source)
    }

    /// Two layers, and below the top level a squeeze and excitation.
    fn pair(&mut self, name: &str, source: ValueId) -> Built {
        let first = self.activated(&format!("{name}.conv.0"), source, 1)?;
        let second = self.activated(&format!("{name}.conv.2"), first, 1)?;
        let names = [1, 2].map(|layer| format!("{name}.seblock.conv{layer}"));
        if self.0.state.has_layer(&names[0]) { self.0.excite(names, second) } else { Ok(second) }
    }

    /// Doubles `source`, and adds what was left at that level on the way down.
    fn up_to(&mut self, name: &str, source: ValueId, skipped: ValueId) -> Built {
        let sums = self.transposed(name, source, [2, 0])?;
        let large = self.0.builder.activate(sums, leaky(SLOPE))?;
        self.rejoin(skipped, large)
    }

    fn rejoin(&mut self, skipped: ValueId, smaller: ValueId) -> Built {
        let [more, less] = [skipped, smaller].map(|value| i64::from(self.0.builder.shape(value).excess));
        let middle = self.0.builder.crop(skipped, [(more - less) / 2; 2])?;
        self.0.add(middle, smaller)
    }
}
