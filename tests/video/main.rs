//! Video through the real program and the real ffmpeg.

mod colour;
#[path = "../common/mod.rs"]
mod common;
mod dvd;
mod excerpts;
#[cfg(target_os = "linux")]
mod failures;
#[cfg(target_os = "linux")]
mod hardware;
mod series;
mod shape;
mod shards;
mod sources;
mod streams;
mod tools;
