//! PyTorch's weight files. They hold no graph, so each family is recognised by its keys and built here.

pub(in crate::model) mod between;
mod compact;
mod cugan;
mod dat;
mod drct;
mod esrgan;
mod hat;
mod layer;
mod mosr;
mod network;
mod omnisr;
mod plksr;
mod rcan;
mod rgt;
mod span;
mod srformer;
pub(in crate::model) mod state;
mod stripes;
mod swinir;
#[cfg(test)]
mod tests;
mod transformer;

use crate::model::error::ModelError::Unsupported;
use crate::model::error::Result;
use crate::model::graph::Graph;
use state::State;

type Loader = fn(&State) -> Result<Graph>;

/// Each family comes with keys that mark it, of which one is enough. Those with less telling keys come
/// after their relatives.
const FAMILIES: &[(&str, &[&str], Loader)] = &[
    (
        "ESRGAN",
        &["model.1.sub.0.RDB1.conv1.0.weight", "body.0.rdb1.conv1.weight", "RRDB_trunk.0.RDB1.conv1.weight"],
        esrgan::load,
    ),
    ("SPAN", &["block_1.c1_r.sk.weight", "block_1.c1_r.eval_conv.weight"], span::load),
    ("PLKSR", &["feats.1.refine.weight"], plksr::load),
    ("Real-CUGAN", &["unet1.conv1_down.weight"], cugan::load),
    ("MoSR", &["gblocks.1.fc1.weight"], mosr::load),
    ("RCAN", &["body.0.body.0.body.3.conv_du.0.weight"], rcan::load),
    ("Compact", &["body.0.weight"], compact::load),
    ("HAT", &["layers.0.residual_group.overlap_attn.qkv.weight"], hat::load),
    ("SRFormer", &["layers.0.residual_group.blocks.0.attn.kv.weight"], srformer::load),
    ("SwinIR", &[swinir::FIRST_TABLE], swinir::load),
    ("DRCT", &["layers.0.swin1.norm1.weight"], drct::load),
    ("DAT", &["layers.0.blocks.0.attn.spatial_interaction.0.weight"], dat::load),
    ("RGT", &["layers.0.blocks.0.attn.get_v.weight"], rgt::load),
    ("OmniSR", &["residual_layer.0.residual_layer.0.layer.0.fn.0.weight"], omnisr::load),
];

/// Parts of keys that mark the families that cannot be run. The first that is found names the file.
const OTHERS: &[(&str, &str)] = &[
    ("attn.cpb_mlp.", "Swin2SR"),
    ("attn_atd.", "ATD"),
    ("attn.stripe_attn.", "GRL"),
    ("m_down1.0.trans_block.", "SCUNet"),
    ("encoder_level1.0.attn.", "Restormer"),
    ("encoderlayer_0.blocks.", "Uformer"),
];

pub fn load(state: &State) -> Result<Graph> {
    let supported = Vec::from_iter(FAMILIES.iter().map(|family| family.0)).join(", ");
    if let Some((_, name)) = OTHERS.iter().find(|(mark, _)| state.keys().any(|key| key.contains(mark))) {
        return Err(Unsupported(format!("its family is {name}; those that can be run are {supported}")));
    }
    let family = FAMILIES.iter().find(|family| family.1.iter().any(|key| state.has(key)));
    let (name, _, load) = family
        .ok_or_else(|| format!("its weights are of none of the families that can be run: {supported}"))?;
    load(state)
        .and_then(|graph| state.check_all_used().map(|()| graph))
        .map_err(|cause| cause.within(format!("as a model of the family {name}")))
}
