//! Describes a model's network in figures and words.

use super::graph::Node;
use super::{Model, bundled};

/// What a model is made of.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct ModelSummary {
    /// The model's name.
    pub name: String,
    /// The file that it was read from, unless it is bundled.
    pub file: Option<String>,
    /// What it is for, if it is bundled.
    pub purpose: Option<&'static str>,
    /// How many times wider and taller it makes a picture.
    pub scale: u32,
    /// It takes 1 channel for luma, 3 for RGB, or 4 for RGBA.
    pub channels: u32,
    /// How many pixels around each one it reads.
    pub halo: u32,
    /// How many weights and biases its convolutions have.
    pub parameters: usize,
    /// How many multiply-adds each input pixel takes.
    pub multiply_adds: u64,
    /// A line for each operation, after fusing.
    pub layers: Vec<String>,
}

impl Model {
    /// Describes its network.
    pub fn summary(&self) -> ModelSummary {
        let graph = &self.graph;
        let layer = |(index, node): (usize, &Node)| {
            let (shape, operands) = (graph.shapes[index + 1], &node.operands);
            let from = if operands == &[index] { String::new() } else { format!(", from {operands:?}") };
            format!("{node}: {} channels at x{}{from}", shape.channels, shape.scale)
        };
        ModelSummary {
            name: self.name().into(),
            file: self.file.as_ref().map(|path| path.display().to_string()),
            purpose: bundled::purpose(self.name()).filter(|_| self.file.is_none()),
            scale: self.scale(),
            channels: graph.channels,
            halo: graph.halo(),
            parameters: graph.convs().map(|conv| conv.weights.len() + conv.bias.len()).sum(),
            multiply_adds: graph.multiply_adds(),
            layers: graph.nodes.iter().enumerate().map(layer).collect(),
        }
    }
}
