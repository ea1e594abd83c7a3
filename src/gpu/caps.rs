//! What a device can do, as plain data, so that planning needs no device.

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DeviceKind {
    Discrete,
    Integrated,
    Virtual,
    /// Vulkan emulated on the CPU, which our own CPU back end outruns.
    Software,
}

/// A multiply of `m` pixels by the weights from `k` channels to `n`, all in fp16.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct MatrixShape {
    pub m: u32,
    pub n: u32,
    pub k: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Caps {
    pub name: String,
    pub kind: DeviceKind,
    pub driver: String,
    /// Changes with the device and with the driver's version. Safe in a file name.
    pub identity: String,
    pub memory_bytes: u64,
    pub max_buffer_bytes: u64,
    pub max_image_side: u32,
    pub shared_bytes: u32,
    pub max_invocations: u32,
    pub max_workgroup: [u32; 3],
    /// The subgroup size that a pipeline can insist on, where it can.
    pub subgroup: Option<u32>,
    /// Whether the lanes of a subgroup can read each other's registers.
    pub shuffles: bool,
    pub fp16: bool,
    pub matrix: Option<MatrixShape>,
    /// How many times over a matrix takes its size in registers: twice on a Radeon.
    pub matrix_copies: u32,
    /// Whether matrices should lie among the lanes as on NVIDIA's. Vulkan promises nothing, so the self-test decides.
    pub has_known_lanes: bool,
    /// Known on NVIDIA and AMD only.
    pub multiprocessors: Option<u32>,
    /// How many a multiprocessor holds at once. Known on NVIDIA only.
    pub resident_invocations: Option<u32>,
}

#[cfg(test)]
impl Caps {
    /// The least that Vulkan promises.
    pub fn minimal() -> Self {
        Self {
            name: "Minimal".into(),
            kind: DeviceKind::Integrated,
            driver: String::new(),
            identity: String::new(),
            memory_bytes: 1 << 30,
            max_buffer_bytes: 1 << 27,
            max_image_side: 4096,
            shared_bytes: 16 << 10,
            max_invocations: 128,
            max_workgroup: [128, 128, 64],
            subgroup: None,
            shuffles: false,
            fp16: false,
            matrix: None,
            matrix_copies: 1,
            has_known_lanes: false,
            multiprocessors: None,
            resident_invocations: None,
        }
    }

    /// The limits of a large NVIDIA card.
    pub fn large() -> Self {
        Self {
            name: "Large".into(),
            kind: DeviceKind::Discrete,
            memory_bytes: 80 << 30,
            max_buffer_bytes: u32::MAX.into(),
            shared_bytes: 48 << 10,
            max_invocations: 1024,
            max_workgroup: [1024, 1024, 64],
            subgroup: Some(32),
            shuffles: true,
            fp16: true,
            matrix: Some(MatrixShape { m: 16, n: 16, k: 16 }),
            has_known_lanes: true,
            multiprocessors: Some(132),
            resident_invocations: Some(2048),
            ..Self::minimal()
        }
    }
}
