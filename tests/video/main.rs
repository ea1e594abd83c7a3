//! Video through the real program and the real ffmpeg.

mod colour;
#[path = "../common/mod.rs"]
mod common;
#[cfg(target_os = "linux")]
mod failures;
mod shape;
mod sources;
mod streams;
mod tools;
