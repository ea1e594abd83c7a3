//! PyTorch's weight files. They hold no graph, so each family is recognised by its keys and built here.

mod compact;
mod cugan;
mod esrgan;
mod mosr;
mod network;
mod plksr;
mod rcan;
mod span;
pub(in crate::model) mod state;
#[cfg(test)]
mod tests;

use crate::model::error::ModelError::Unsupported;
use crate::model::error::Result;
use crate::model::graph::Graph;
use state::State;

type Loader = fn(&State) -> Result<Graph>;

/// Each family comes with keys that mark it, of which one is enough. Compact's are the least telling, so it
/// comes last.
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
];

/// Parts of keys that mark families built on attention. The first that is found names the file.
const TRANSFORMERS: &[(&str, &str)] = &[
    ("relative_position_index_OCA", "HAT"),
    ("overlap_attn.", "HAT"),
    (".swin1.", "DRCT"),
    ("attn.cpb_mlp.", "Swin2SR"),
    ("attn_atd.", "ATD"),
    ("attn.spatial_interaction.", "DAT"),
    ("attn.attns.0.", "RGT"),
    ("attn.aligned_relative_position_index", "SRFormer"),
    ("attn.stripe_attn.", "GRL"),
    ("residual_layer.0.residual_layer.", "OmniSR"),
    ("m_down1.0.trans_block.", "SCUNet"),
    ("encoder_level1.0.attn.", "Restormer"),
    ("encoderlayer_0.blocks.", "Uformer"),
    ("residual_group.blocks.", "SwinIR"),
];

pub fn load(state: &State) -> Result<Graph> {
    let supported = Vec::from_iter(FAMILIES.iter().map(|family| family.0)).join(", ");
    if let Some((_, name)) = TRANSFORMERS.iter().find(|(mark, _)| state.keys().any(|key| key.contains(mark)))
    {
        return Err(Unsupported(format!(
            "it is a {name} model, a transformer; those that can be run are {supported}"
        )));
    }
    let family = FAMILIES.iter().find(|family| family.1.iter().any(|key| state.has(key)));
    let (name, _, load) = family
        .ok_or_else(|| format!("its weights are of none of the families that can be run: {supported}"))?;
    load(state)
        .and_then(|graph| state.check_all_used().map(|()| graph))
        .map_err(|cause| cause.within(format!("as a model of the family {name}")))
}
