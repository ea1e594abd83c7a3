//! Host memory that may not be there. Running out must fail one file, not end the process.

use super::cgroup;
use crate::{Error, Result};

/// Asking a control group takes a system call or two, which a video's many small frames should not pay.
const FEWEST_BYTES_TO_ASK: usize = 8 << 20;

fn check_limit(bytes: usize) -> Result<()> {
    let is_over = bytes >= FEWEST_BYTES_TO_ASK && cgroup::room().is_some_and(|room| bytes as u64 > room);
    if is_over { Err(shortage(bytes)) } else { Ok(()) }
}

/// Allocates zeros for a size that a file or a user chose. The system commits none of it until it is written.
pub(crate) fn zeroed<T: bytemuck::Zeroable>(length: usize) -> Result<Vec<T>> {
    let bytes = length.saturating_mul(size_of::<T>());
    check_limit(bytes)?;
    bytemuck::allocation::try_zeroed_vec(length).map_err(|()| shortage(bytes))
}

/// Asks for `bytes` and gives them back, ahead of a library that would abort without them.
pub(crate) fn check_room(bytes: usize) -> Result<()> {
    check_limit(bytes)?;
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(bytes).map_err(|_| shortage(bytes))?;
    std::hint::black_box(trial);
    Ok(())
}

pub(crate) fn shortage(bytes: usize) -> Error {
    Error::HostMemory(message!(
        "it does not fit in memory: a further {} MB were refused",
        bytes.div_ceil(1_000_000)
    ))
}

/// What `values` held may be lost.
pub(crate) fn resize<T: bytemuck::Zeroable + Copy>(values: &mut Vec<T>, length: usize) -> Result<()> {
    if length > values.capacity() {
        drop(std::mem::take(values));
        *values = zeroed(length)?;
    }
    values.resize(length, T::zeroed());
    Ok(())
}
