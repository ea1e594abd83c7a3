//! `vkupscale models`

use std::path::PathBuf;

use serde::Serialize;

use super::Console;
use super::shared::DEFAULT_MODEL_FOLDER;
use crate::model::ModelSet;
use crate::model::graph::Graph;
use crate::{Model, Result};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A model's file or name, to see its layers [default: list all]
    model: Option<PathBuf>,
    /// Where to look for model files
    #[arg(short, long, default_value = DEFAULT_MODEL_FOLDER)]
    model_dir: PathBuf,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    /// `None` for a bundled model.
    file: Option<String>,
    scale: u32,
    channels: u32,
    halo: u32,
    parameters: usize,
    /// For each input pixel.
    multiply_adds: u64,
    layers: Vec<String>,
}

impl Entry {
    fn new(model: &Model) -> Self {
        let graph: &Graph = &model.graph;
        let layer = |(index, node): (usize, &crate::model::graph::Node)| {
            let (shape, operands) = (graph.shapes[index + 1], &node.operands);
            let from = if operands == &[index] { String::new() } else { format!(", from {operands:?}") };
            format!("{node}: {} channels at x{}{from}", shape.channels, shape.scale)
        };
        Self {
            name: model.name().into(),
            file: model.file.as_ref().map(|path| path.display().to_string()),
            scale: model.scale(),
            channels: graph.shapes[0].channels,
            halo: graph.halo(),
            parameters: graph.convs().map(|(conv, _)| conv.weights.len() + conv.bias.len()).sum(),
            multiply_adds: graph.multiply_adds(),
            layers: graph.nodes.iter().enumerate().map(layer).collect(),
        }
    }
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<()> {
    let entries: Vec<Entry> = match &arguments.model {
        Some(name) => ModelSet::find(name, &arguments.model_dir)?.models().iter().map(Entry::new).collect(),
        None => {
            let is_optional = arguments.model_dir == std::path::Path::new(DEFAULT_MODEL_FOLDER);
            let files = Model::files_in(&arguments.model_dir)
                .or_else(|error| if is_optional { Ok(Vec::new()) } else { Err(error) })?;
            let found = files
                .iter()
                .filter_map(|path| Model::load(path).inspect_err(|error| console.notice(error)).ok());
            Model::bundled_where(|_| true).chain(found).map(|model| Entry::new(&model)).collect()
        }
    };
    console.result(&entries, |entries| {
        let width = entries.iter().map(|entry| entry.name.chars().count()).fold(5, usize::max);
        let mut text = format!("{:width$}  scale  colour  halo  parameters  multiply-adds a pixel  from\n", "model");
        for Entry { name, file, scale, channels, halo, parameters, multiply_adds, layers } in entries {
            let (colour, file) = (if *channels == 3 { "RGB" } else { "luma" }, file.as_deref().unwrap_or("bundled"));
            text += &format!("{name:width$}  {scale:>5}  {colour:6}  {halo:>4}  {parameters:>10}  {multiply_adds:>21}  {file}\n");
            text.extend((1..).zip(layers).filter(|_| arguments.model.is_some()).map(|(number, layer)| format!("{number:>5}  {layer}\n")));
        }
        text
    })
}
