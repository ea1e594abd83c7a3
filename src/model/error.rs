//! Why a model cannot be built.

pub(crate) type Result<T, E = ModelError> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum ModelError {
    /// The file contradicts itself or its format.
    #[error("{0}")]
    Malformed(String),
    /// The network may be sound, but has something that the engine lacks.
    #[error("{0}")]
    Unsupported(String),
    /// The network passes one of the stated limits.
    #[error("{0}")]
    TooLarge(String),
    /// A layer was made for other channels, so the input may have been guessed wrongly.
    #[error("its {weights} weights do not fit {inputs} inputs and {outputs} outputs")]
    Misfit { weights: usize, inputs: u32, outputs: u32 },
    #[error("it cannot be padded once")]
    NeedsZeroPadding,
    /// The fault lies in the layer or the family that the text names.
    #[error("{0}: {1}")]
    Within(String, Box<ModelError>),
}

impl ModelError {
    pub fn within(self, place: impl ToString) -> Self {
        Self::Within(place.to_string(), self.into())
    }

    pub fn is_misfit(&self) -> bool {
        matches!(self, Self::Misfit { .. }) || matches!(self, Self::Within(_, cause) if cause.is_misfit())
    }
}

impl From<String> for ModelError {
    fn from(why: String) -> Self {
        Self::Malformed(why)
    }
}

impl From<&str> for ModelError {
    fn from(why: &str) -> Self {
        Self::Malformed(why.into())
    }
}
