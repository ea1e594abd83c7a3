//! Predicts how long a dispatch takes, so that the planner can choose without running anything.
//!
//! Vulkan reports neither clocks nor bandwidth, so the rates are those of a typical NVIDIA
//! multiprocessor. They need only rank settings; `vkupscale tune` replaces them with measurements.

use crate::DeviceKind;
use crate::gpu::caps::{Caps, Vendor};

const CYCLES_A_MILLISECOND: f64 = 1.755e6;
const REGISTER_FILE: u32 = 65_536;
const MOST_REGISTERS: u32 = 255;
const MOST_WORKGROUPS: u32 = 32;
/// This many bytes move between registers and shared memory, the nearest cache or other lanes.
const LOCAL_BYTES_A_CYCLE: f64 = 128.0;
/// The matrix units of a multiprocessor do this many multiply-adds in a cycle.
const MATRIX_RATE: f64 = 1420.0;
const LAUNCH_MS: f64 = 0.003;

/// What does the multiplying.
#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    Scalar(super::Element),
    Matrix,
}

/// What a dispatch asks of the device. All but the last two fields are for one workgroup.
pub(super) struct Cost {
    pub arithmetic: Arithmetic,
    /// Recomputed overlap and padding included.
    pub multiply_adds: f64,
    pub local_bytes: f64,
    pub invocations: u32,
    /// With this many invocations on a multiprocessor, half of its time goes in waiting for loads.
    pub waiting: u32,
    /// The registers that each invocation needs.
    pub registers: u32,
    pub shared_bytes: u32,
    pub workgroups: [u32; 2],
    /// The bytes that go to and from device memory.
    pub traffic_bytes: f64,
}

impl Cost {
    /// Above 1, it is expected to spill.
    pub fn register_pressure(&self, caps: &Caps) -> f64 {
        // AMD's compiler spills well before our count reaches all of its registers.
        let share = match (caps.vendor, self.arithmetic) {
            (Vendor::Amd, Arithmetic::Matrix) => 0.625,
            (Vendor::Amd, Arithmetic::Scalar(_)) => 0.75,
            _ => 1.0,
        };
        f64::from(self.registers) / (share * f64::from(caps.registers()))
    }

    pub fn ms(&self, caps: &Caps) -> f64 {
        let rate = match self.arithmetic {
            Arithmetic::Scalar(element) => 512.0 / f64::from(element.bytes()),
            Arithmetic::Matrix => MATRIX_RATE,
        };
        let cycles = (self.multiply_adds / rate).hypot(self.local_bytes / LOCAL_BYTES_A_CYCLE);
        let resident = resident_workgroups(self.invocations, self.registers, self.shared_bytes, caps);
        let occupancy_factor = 1.0 + f64::from(self.waiting) / f64::from(resident * self.invocations);
        // Each of four schedulers has its own matrix unit, and one with fewer subgroups is partly idle.
        let subgroups = (resident * self.invocations).div_ceil(32);
        let is_matrix = matches!(self.arithmetic, Arithmetic::Matrix);
        let imbalance = f64::from(subgroups.next_multiple_of(4)) / f64::from(subgroups);
        let balance_factor = if is_matrix { imbalance.powf(0.8) } else { 1.0 };
        let spill_factor = self.register_pressure(caps).max(1.0).powi(4);
        let workgroups = u64::from(self.workgroups[0]) * u64::from(self.workgroups[1]);
        let turns = workgroups.div_ceil(multiprocessors(caps).into()) as f64;
        let busy_ms =
            turns * cycles * occupancy_factor * balance_factor * spill_factor / CYCLES_A_MILLISECOND;

        LAUNCH_MS + (busy_ms.powi(3) + traffic_ms(self.traffic_bytes, caps).powi(3)).cbrt()
    }
}

/// Predicts how long so many multiply-adds keep the matrix units busy.
pub(super) fn matrix_ms(multiply_adds: f64, caps: &Caps) -> f64 {
    multiply_adds / MATRIX_RATE / f64::from(multiprocessors(caps)) / CYCLES_A_MILLISECOND
}

/// Predicts how long it takes to move `bytes` to or from device memory.
pub(super) fn traffic_ms(bytes: f64, caps: &Caps) -> f64 {
    let bytes_a_cycle = if is_data_centre(caps) { 12.0 } else { 5.0 } * f64::from(multiprocessors(caps));
    bytes / bytes_a_cycle / CYCLES_A_MILLISECOND
}

/// How many workgroups a multiprocessor holds at once.
pub(super) fn resident_workgroups(invocations: u32, registers: u32, shared_bytes: u32, caps: &Caps) -> u32 {
    // Each of four schedulers has a quarter of the registers, and hands them out to 32 lanes at a time.
    let by_registers =
        REGISTER_FILE / (128 * registers.min(MOST_REGISTERS).next_multiple_of(8)) * 128 / invocations;
    // Under Vulkan, workgroups get no more shared memory between them than one may have.
    let by_shared_memory = caps.shared_bytes / shared_bytes.max(1);
    let by_invocations = caps.resident_invocations.unwrap_or(1024) / invocations;
    by_registers.min(by_shared_memory).min(by_invocations).clamp(1, MOST_WORKGROUPS)
}

/// A guess, where the driver does not say. Too high a guess costs less than too low a one.
pub(super) fn multiprocessors(caps: &Caps) -> u32 {
    caps.multiprocessors.unwrap_or(if caps.kind == DeviceKind::Software { 4 } else { 64 })
}

/// Such chips hold more invocations, and come with faster memory.
fn is_data_centre(caps: &Caps) -> bool {
    caps.resident_invocations >= Some(2048)
}
