//! Networks, and the files they come from.

pub(crate) mod builder;
mod family;
pub(crate) mod filters;
pub(crate) mod graph;
mod onnx;

use std::path::Path;
use std::sync::Arc;

use crate::{Error, Result, store};
pub(crate) use family::Family;
use graph::Graph;

/// Name, scale and file. They are ordinary ONNX files, so any other runtime can check us.
const BUNDLED: &[(&str, u32, &[u8])] = &[("fast", 3, include_bytes!("../../weights/fast-x3.onnx"))];

/// A network that makes pictures larger. Clones share their weights.
#[derive(Clone)]
pub struct Model {
    name: String,
    pub(crate) graph: Arc<Graph>,
    /// Tells models apart in caches.
    pub(crate) fingerprint: u64,
}

impl Model {
    /// One of the models inside the program, such as `"fast"` at scale 3.
    pub fn bundled(name: &str, scale: u32) -> Result<Self> {
        let found = BUNDLED.iter().find(|entry| (entry.0, entry.1) == (name, scale));
        let (_, _, bytes) = found.ok_or_else(|| {
            Error::Usage(format!("no bundled model is called {name} and has scale {scale}"))
        })?;
        Self::from_onnx(Path::new(name), bytes)
    }

    pub(crate) fn bundled_where(has_name: impl Fn(&str) -> bool) -> impl Iterator<Item = Self> {
        BUNDLED
            .iter()
            .filter(move |entry| has_name(entry.0))
            .map(|&(name, scale, _)| Self::bundled(name, scale).expect("the bundled models load"))
    }

    pub(crate) fn is_named_as_model(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("onnx"))
    }

    /// Reads an ONNX file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_onnx(path, &std::fs::read(path).map_err(|error| Error::file(path, error))?)
    }

    fn from_onnx(path: &Path, bytes: &[u8]) -> Result<Self> {
        let graph = onnx::load(bytes).map_err(|cause| Error::file(path, cause))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok(Self::from_graph(&name, graph, store::hash(bytes)))
    }

    pub(crate) fn from_graph(name: &str, graph: Graph, fingerprint: u64) -> Self {
        Self { name: name.into(), graph: Arc::new(graph), fingerprint }
    }

    /// A bundled model's name, or a file's without its extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many times wider and taller one pass makes a picture.
    pub fn scale(&self) -> u32 {
        self.graph.scale()
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Model({} x{})", self.name, self.scale())
    }
}
