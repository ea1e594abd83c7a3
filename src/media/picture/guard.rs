//! Protects against what a picture file claims, and against a decoder that panics on it.

use super::format::Format;
use crate::media::Cause;
use crate::{Advice, Frame, Message, PixelFormat, Size};

/// The default limit on any picture, coming in or going out.
pub(crate) const MAX_PIXELS: u64 = 2_000_000_000;

/// A fault in a decoder must not take the rest of a folder with it.
pub(super) fn guarded<T>(format: Format, decode: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
    let was_decoding = IS_DECODING.replace(true);
    let decoded = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    decoded.unwrap_or_else(|_| Err("it is damaged in a way that the decoder cannot get past".into())).map_err(
        |cause| {
            let own = cause.downcast().map_or_else(|other| explain(&*other).into(), |own: Box<Message>| *own);
            own.after(format_args!("cannot read this {format} file: ")).into()
        },
    )
}

thread_local! {
    static IS_DECODING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// A decoder's panic becomes its file's error, so its own text would only alarm.
pub fn keep_quiet_about_caught_panics() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !IS_DECODING.get() {
            usual(panic);
        }
    }));
}

/// Each decoder has its own words for a file that ends too soon.
fn explain(cause: &dyn std::error::Error) -> String {
    let text = cause.to_string();
    let signs = [
        "end of file",
        "fill whole buffer",
        "unexpected eof",
        "unexpectedeof",
        "exhausted data",
        "truncated",
    ];
    if signs.iter().any(|sign| text.to_lowercase().contains(sign)) {
        CUT_OFF.into()
    } else {
        text.trim().into()
    }
}

pub(super) const CUT_OFF: &str = "it is cut off";

pub(super) fn animated() -> Cause {
    "it is animated, and an animation must be a GIF, PNG or WebP file that is written as one of those".into()
}

pub(crate) fn check_claim(size: Size, max_pixels: u64) -> Result<(), Cause> {
    match size.area() as u64 {
        0 => Err("it has no pixels".into()),
        pixels if pixels > max_pixels => {
            Err(message!("it claims {size} pixels, over the limit of {max_pixels}")
                .advising(Advice::AllowMorePixels)
                .into())
        }
        _ => Ok(()),
    }
}

/// The system commits no memory until it is written, so a false claim within the limit is cheap too.
pub(super) fn allocate(size: Size, format: PixelFormat, max_pixels: u64) -> Result<Frame, Cause> {
    check_claim(size, max_pixels)?;
    // Decoders take as much again for themselves, and abort if they cannot have it.
    crate::host::memory::check_room(size.area().saturating_mul(3 * format.bytes()))?;
    Ok(Frame::try_blank(size, format)?)
}

/// Refuses a canvas far larger than its file, for decoders that fill it before they find out how little the
/// file holds.
pub(super) fn check_canvas(size: Size, file_bytes: usize) -> Result<(), Cause> {
    const MOST_PIXELS_A_BYTE: usize = 4096;
    const LARGEST_BLANK_CANVAS: usize = 16 << 20;
    if size.area() > file_bytes.saturating_mul(MOST_PIXELS_A_BYTE).max(LARGEST_BLANK_CANVAS) {
        return Err(format!("it claims {size} pixels, far more than it holds").into());
    }
    Ok(())
}
