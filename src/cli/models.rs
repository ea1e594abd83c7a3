//! `vkupscale models`

use std::path::PathBuf;

use rayon::prelude::*;

use super::Console;
use super::shared::{listing_models, model_guide};
use crate::settings::Request;
use crate::{Model, ModelSet, ModelSummary, Result, catalogue};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A model's file or name, to see its layers [default: list all]
    model: Option<PathBuf>,
    /// Where to look for model files, or to download one to [default: models, and your data folder]
    #[arg(short, long)]
    model_dir: Option<PathBuf>,
    /// List the models that --get can download
    #[arg(long, conflicts_with_all = ["model", "get"])]
    catalogue: bool,
    /// Download a model of the catalogue
    #[arg(long, value_name = "ID", conflicts_with = "model")]
    get: Option<String>,
}

fn print_catalogue(console: Console) -> Result<()> {
    console.result(&catalogue::entries()?, |entries| {
        let width = entries.iter().map(|listing| listing.id.len()).fold(2, usize::max);
        let mut text = format!("{:width$}  scale  family      MB  licence       author    for\n", "id");
        for catalogue::CatalogueEntry { id, family, scale, licence, author, tags, bytes, .. } in entries {
            let (megabytes, tags) = (bytes.div_ceil(1_000_000), tags.join(", "));
            text += &format!(
                "{id:width$}  {scale:>5}  {family:9}  {megabytes:>3}  {licence:12}  {author:8}  {tags}\n"
            );
        }
        text
    })
}

pub(super) fn run(arguments: Arguments, console: Console) -> Result<()> {
    if let Some(id) = &arguments.get {
        return super::download::get(id, arguments.model_dir, console);
    }
    if arguments.catalogue {
        return print_catalogue(console);
    }
    let folder = arguments.model_dir.as_deref().unwrap_or(Request::MODEL_FOLDER.as_ref());
    let entries: Vec<ModelSummary> = match &arguments.model {
        Some(name) => {
            let set = ModelSet::find(name, folder).inspect_err(listing_models(console))?;
            set.earlier().iter().chain(set.models()).map(Model::summary).collect()
        }
        None => {
            if folder != std::path::Path::new(Request::MODEL_FOLDER) {
                Model::files_in(folder)?; // The list passes over a folder that cannot be read.
            }
            let files = Vec::from_iter(ModelSet::list(folder).into_iter().filter_map(|model| model.file));
            let loaded: Vec<_> =
                files.par_iter().map(|path| Model::load(path).map(|model| model.summary())).collect();
            let found =
                loaded.into_iter().filter_map(|entry| entry.inspect_err(|error| console.notice(error)).ok());
            Model::all_bundled().iter().map(Model::summary).chain(found).collect()
        }
    };
    console.result(&entries, |entries| {
        let width = entries.iter().map(|entry| entry.name.chars().count()).fold(5, usize::max);
        let mut text = format!("{:width$}  scale  colour  halo  parameters  multiply-adds a pixel  from\n", "model");
        for ModelSummary { name, file, scale, channels, halo, parameters, multiply_adds, layers, .. } in entries {
            let (colour, file) = (["luma", "", "RGB", "RGBA"][*channels as usize - 1], file.as_deref().unwrap_or("bundled"));
            text += &format!("{name:width$}  {scale:>5}  {colour:6}  {halo:>4}  {parameters:>10}  {multiply_adds:>21}  {file}\n");
            text.extend((1..).zip(layers).filter(|_| arguments.model.is_some()).map(|(number, layer)| format!("{number:>5}  {layer}\n")));
        }
        text.extend(arguments.model.is_none().then(|| format!("\nWhat to give -n, and what for:\n{}\n", model_guide())));
        text
    })
}
