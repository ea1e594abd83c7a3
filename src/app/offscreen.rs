//! The window's frame loop with no window, and so with no display to hold it back.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::Config;
use super::engine::Engine;
use super::settings::Settings;
use super::shell::App;
use super::state::{Message, Panel};
use crate::app::draw::{Image, Painter};
use crate::gpu::vk::{Adapter, Buffer, Commands, Instance, LogicalDevice, Memory};
use crate::image::{Frame, PixelFormat, Size};
use crate::{Error, Result};

const WARM_UP: Duration = Duration::from_secs(1);
const MEASURED: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub(crate) struct Pace {
    pub device: String,
    pub width: u32,
    pub height: u32,
    pub frames: u64,
    pub frames_per_second: f64,
}

/// Plays the demo at `size` into a target of the upscaled size. Every frame counted was made,
/// uploaded, upscaled for both sides and drawn with its controls. Also returns the last of them.
pub(crate) fn measure(config: Config, size: Size) -> Result<(Pace, Frame)> {
    let adapter = config.device.pick(Adapter::all(&Instance::new(&[])?)?)?;
    let device = LogicalDevice::open(&adapter, &[])?;
    let own_scale = config.model.as_ref().map_or(3, |(_, models)| models.default_scale());
    let scale = config.scale.map_or(own_scale, |scale| scale.ceil() as u32);
    if !super::preview::can_hold(size.scaled(scale), device.caps())
        || size.width.max(size.height).saturating_mul(scale) > device.caps().max_image_side
    {
        return Err(Error::Device(format!("{size} is too large to show on {}", device.caps().name)));
    }
    let target = Image::new(&device, size.scaled(scale))?;
    let context = egui::Context::default();
    let mut app = App::new(
        &config,
        Settings::default(),
        &context,
        Engine::new(&device, None, &config),
        Painter::new(&device, None)?,
        size,
    )?;
    (app.invites, app.state.panel) = (false, Some(Panel::Stages));
    let screen = egui::Rect::from_min_size(
        egui::Pos2::ZERO,
        egui::vec2(target.size.width as f32, target.size.height as f32),
    );

    let opened = Instant::now();
    let mut play = |time: Duration| {
        let (start, first) = (Instant::now(), app.preview.frames_finished);
        while start.elapsed() < time || app.preview.frames_finished < first + 2 {
            app.preview.wait();
            app.update(egui::RawInput {
                screen_rect: Some(screen),
                time: Some(opened.elapsed().as_secs_f64()),
                ..Default::default()
            })?;
            app.draw(target.target())?;
            if let Some(Message::Problem(problem)) = &app.state.message {
                return Err(Error::Device(problem.clone()));
            }
        }
        Ok((app.preview.frames_finished - first, start.elapsed()))
    };
    play(WARM_UP)?;
    let (frames, time) = play(MEASURED)?;

    let bytes = target.size.area() * 4;
    let (pixels, mut commands) = (Buffer::new(&device, bytes as u64, Memory::Host)?, Commands::new(&device)?);
    commands.record(|commands| {
        commands.barrier();
        target.read(commands, &pixels);
        commands.barrier();
    })?;
    commands.run(None)?;
    let last = Frame::new(
        target.size.width,
        target.size.height,
        PixelFormat::RGBA8,
        pixels.mapped()[..bytes].into(),
    )?;
    let frames_per_second = frames as f64 / time.as_secs_f64();
    Ok((
        Pace { device: adapter.caps.name, width: size.width, height: size.height, frames, frames_per_second },
        last,
    ))
}
