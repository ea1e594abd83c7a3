//! Networks, and the files they come from.

pub(crate) mod attention;
pub(crate) mod builder;
pub(crate) mod bundled;
pub(crate) mod catalogue;
pub(crate) mod error;
pub(crate) mod filters;
mod find;
pub(crate) mod folders;
pub(crate) mod fusion;
pub(crate) mod graph;
mod import;
pub(crate) mod op;
mod range;
mod route;
mod rules;
mod set;
pub(crate) mod shape;
pub(crate) mod stream;
mod summary;
pub(crate) mod tile;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::host::cache::hash;
use crate::host::files_in;
use crate::{Error, Result};
pub use find::ModelInfo;
use graph::Graph;
use import::pytorch;
use import::pytorch::state::State;
use import::{ncnn, onnx};
pub use route::Route;
pub use set::ModelSet;
pub use summary::ModelSummary;

const MAX_FILE_BYTES: u64 = 1 << 30;
/// PyTorch's pickles have these extensions.
const PICKLE_EXTENSIONS: [&str; 3] = ["pth", "pt", "ckpt"];

/// A network that makes pictures larger. Clones share their weights.
#[derive(Clone)]
pub struct Model {
    name: String,
    /// `None` for a bundled model.
    pub(crate) file: Option<PathBuf>,
    pub(crate) graph: Arc<Graph>,
    /// Tells models apart in caches.
    pub(crate) fingerprint: u64,
}

impl Model {
    /// Whether `path` has a model file's extension.
    pub fn is_named_as_model(path: &Path) -> bool {
        ["onnx", "param", "safetensors"]
            .iter()
            .chain(&PICKLE_EXTENSIONS)
            .any(|extension| has_extension(path, extension))
    }

    /// The model files in a folder, by name.
    pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
        files_in(folder, Self::is_named_as_model)
    }

    /// Reads a `.pth`, `.safetensors` or ONNX file, or an ncnn `.param` file with its `.bin` beside it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (graph, fingerprint) = if has_extension(path, "param") || has_extension(path, "bin") {
            let (param, bin) = (read(&path.with_extension("param"))?, read(&path.with_extension("bin"))?);
            (ncnn::load(&param, &bin), hash((param, bin)))
        } else {
            let bytes = read(path)?;
            let mut fingerprint = hash(&bytes);
            let graph = if PICKLE_EXTENSIONS.iter().any(|extension| has_extension(path, extension)) {
                State::from_pickle(path).and_then(|state| pytorch::load(&state))
            } else if has_extension(path, "safetensors") {
                State::from_safetensors(&bytes).and_then(|state| pytorch::load(&state))
            } else {
                let beside = onnx::External::Folder(path.parent().unwrap_or(path));
                onnx::load_from(&bytes, beside).map(|(graph, with_external)| {
                    fingerprint = with_external;
                    graph
                })
            };
            (graph, fingerprint)
        };
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Self {
            file: Some(path.into()),
            ..Self::from_graph(&name, graph.map_err(|cause| Error::file(path, cause))?, fingerprint)
        })
    }

    pub(crate) fn from_graph(name: &str, graph: Graph, fingerprint: u64) -> Self {
        Self { name: name.into(), file: None, graph: Arc::new(graph), fingerprint }
    }

    /// A bundled model's name, or a file's without its extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the file that it was read from, unless it is bundled.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Returns a hash of its file, which tells models apart in caches.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// How many times wider and taller one pass makes a picture.
    pub fn scale(&self) -> u32 {
        self.graph.scale()
    }
}

impl PartialEq for Model {
    /// Two models are equal if they have the same weights.
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Model({} x{})", self.name, self.scale())
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let (file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
        // A pipe's length is not known in advance.
        if file.metadata()?.len() > MAX_FILE_BYTES
            || file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
        {
            return Err(std::io::Error::other("a model file may be at most 1 GiB"));
        }
        Ok(bytes)
    };
    read().map_err(|error| Error::file(path, error))
}
