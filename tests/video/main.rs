//! Video through the real program and the real ffmpeg.

mod cadence;
mod colour;
#[path = "../common/mod.rs"]
mod common;
mod delivery;
mod dvd;
mod excerpts;
#[cfg(target_os = "linux")]
mod failures;
#[cfg(target_os = "linux")]
mod hardware;
mod motion;
#[cfg(target_os = "linux")]
mod resuming;
mod series;
#[cfg(target_os = "linux")]
mod setups;
mod shape;
mod shards;
mod sources;
mod streams;
mod tools;
mod tracks;
