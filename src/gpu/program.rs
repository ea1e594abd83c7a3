//! The committed SPIR-V, and the constants that make a pipeline of it.

pub(crate) struct Shader {
    pub name: &'static str,
    pub spirv: &'static [u8],
    pub constant_ids: &'static [(&'static str, u32)],
}

/// `shader!("shuffle", "fp16")` is one build of `shaders/shuffle.comp`; given an `Element`
/// instead, it picks between the two.
macro_rules! shader {
    ($name:literal, $build:literal) => {
        $crate::gpu::program::Shader {
            name: concat!($name, ".", $build),
            spirv: include_bytes!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/shaders/spirv/",
                $name,
                ".",
                $build,
                ".spv"
            )),
            constant_ids: include!(concat!(env!("OUT_DIR"), "/", $name, ".rs")),
        }
    };
    ($name:literal, $element:expr) => {
        match $element {
            $crate::gpu::kernel::Element::F32 => shader!($name, "fp32"),
            $crate::gpu::kernel::Element::F16 => shader!($name, "fp16"),
        }
    };
}
pub(crate) use shader;

/// Specialization constants under their names in the GLSL. A workgroup's size is `WORKGROUP_X` and so on.
macro_rules! constants {
    ($($name:ident: $value:expr),* $(,)?) => {
        [$((stringify!($name), $crate::gpu::program::Word::bits($value))),*]
    };
}
pub(crate) use constants;

pub(crate) trait Word {
    fn bits(self) -> u32;
}

impl Word for u32 {
    fn bits(self) -> u32 {
        self
    }
}

impl Word for bool {
    fn bits(self) -> u32 {
        self.into()
    }
}

impl Word for f32 {
    fn bits(self) -> u32 {
        self.to_bits()
    }
}

/// All that makes one pipeline differ from another.
pub(crate) struct Program {
    pub shader: Shader,
    /// Ids and values.
    pub constants: Vec<[u32; 2]>,
    /// For kernels that count on full subgroups of one size.
    pub subgroup: Option<u32>,
}

impl Shader {
    pub fn with<'a>(self, constants: impl IntoIterator<Item = (&'a str, u32)>) -> Program {
        Program { shader: self, constants: Vec::new(), subgroup: None }.with(constants)
    }

    fn id(&self, name: &str) -> u32 {
        let entry = self.constant_ids.iter().find(|entry| entry.0 == name);
        entry.unwrap_or_else(|| panic!("{} has no constant {name}", self.name)).1
    }
}

impl Program {
    pub fn with<'a>(mut self, constants: impl IntoIterator<Item = (&'a str, u32)>) -> Self {
        self.constants.extend(constants.into_iter().map(|(name, value)| [self.shader.id(name), value]));
        self
    }

    pub fn on_subgroups_of(self, lanes: u32) -> Self {
        Self { subgroup: Some(lanes), ..self }
    }

    #[cfg(test)]
    pub fn constant(&self, name: &str) -> u32 {
        self.constants.iter().find(|[id, _]| *id == self.shader.id(name)).unwrap()[1]
    }
}
