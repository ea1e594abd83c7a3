//! What a device can do, as plain data, so that planning needs no device.

/// The kinds of Vulkan device, with the preferred first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A virtual machine's GPU.
    Virtual,
    /// Vulkan emulated on the CPU, which our own CPU back end outruns.
    Software,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Vendor {
    Nvidia,
    Amd,
    Intel,
    Apple,
    Other,
}

impl Vendor {
    pub fn of_id(id: u32) -> Self {
        match id {
            0x10de => Self::Nvidia,
            0x1002 => Self::Amd,
            0x8086 => Self::Intel,
            0x106b => Self::Apple,
            _ => Self::Other,
        }
    }

    /// Picks among the subgroup sizes on offer. Intel's registers belong to the subgroup, so a small one has
    /// the most for each lane.
    pub fn best_subgroup(self, [least, most]: [u32; 2]) -> u32 {
        if self == Self::Intel { least.max(8) } else { most.min(32).max(least) }
    }
}

/// A multiply of `m` pixels by the weights from `k` channels to `n`, both in fp16.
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
    pub vendor: Vendor,
    /// Whether its driver only translates to another API, as Windows's for Direct3D 12 does.
    pub is_layered: bool,
    /// Whether pipelines may be made on several threads at once. MoltenVK's translator is not safe for that.
    pub compiles_in_parallel: bool,
    pub driver: String,
    /// Changes with the device and with the driver's version. Safe in a file name.
    pub identity: String,
    /// What the system would let us have when it was listed.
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
    /// The shape of its fp16 matrices that sum in fp16.
    pub matrix: Option<MatrixShape>,
    /// The shape of its fp16 matrices that sum in fp32.
    pub mixed_matrix: Option<MatrixShape>,
    /// Only NVIDIA and AMD say how many multiprocessors there are.
    pub multiprocessors: Option<u32>,
    /// How many a multiprocessor holds at once. Known on NVIDIA only.
    pub resident_invocations: Option<u32>,
}

impl Caps {
    /// Whether one buffer can hold a layer of `size`, and leave room for the few others that a window has.
    pub fn can_show(&self, size: crate::Size) -> bool {
        size.area() as u64 <= (self.memory_bytes / 32).min(self.max_buffer_bytes).min(160 << 20) / 4
    }

    pub fn has_matrices(&self) -> bool {
        self.matrix.or(self.mixed_matrix).is_some()
    }

    /// The 32-bit registers that an invocation can have before it spills.
    pub fn registers(&self) -> u32 {
        match self.vendor {
            _ if self.kind == DeviceKind::Software => 32,
            Vendor::Nvidia | Vendor::Amd => 255,
            Vendor::Intel | Vendor::Apple | Vendor::Other => 128,
        }
    }

    /// Given an unrolled filter, AMD's compiler loads further ahead than it has registers for, and a CPU's is slow.
    pub fn suits_unrolling(&self) -> bool {
        self.vendor != Vendor::Amd && self.kind != DeviceKind::Software
    }

    /// `auto` takes the device with the least.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.kind == DeviceKind::Software, self.is_layered, self.kind)
    }
}

#[cfg(test)]
impl Caps {
    /// The least that Vulkan promises.
    pub fn minimal() -> Self {
        Self {
            name: "Minimal".into(),
            kind: DeviceKind::Integrated,
            vendor: Vendor::Other,
            is_layered: false,
            compiles_in_parallel: true,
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
            mixed_matrix: None,
            multiprocessors: None,
            resident_invocations: None,
        }
    }

    /// The limits of a large NVIDIA card.
    pub fn large() -> Self {
        Self {
            name: "Large".into(),
            kind: DeviceKind::Discrete,
            vendor: Vendor::Nvidia,
            memory_bytes: 80 << 30,
            max_buffer_bytes: u32::MAX.into(),
            shared_bytes: 48 << 10,
            max_invocations: 1024,
            max_workgroup: [1024, 1024, 64],
            subgroup: Some(32),
            shuffles: true,
            fp16: true,
            matrix: Some(MatrixShape { m: 16, n: 16, k: 16 }),
            mixed_matrix: Some(MatrixShape { m: 16, n: 16, k: 16 }),
            multiprocessors: Some(132),
            resident_invocations: Some(2048),
            ..Self::minimal()
        }
    }
}
