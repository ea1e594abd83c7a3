//! The window's frame loop with no window, and so with no display to hold it back.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::Config;
use super::settings::Settings;
use super::shell::App;
use super::state::{Banner, Panel};
use crate::display::Screen;
use crate::{Error, Frame, Result, Size};

const WARM_UP: Duration = Duration::from_secs(1);
const MEASURED: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub(crate) struct FrameRate {
    pub device: String,
    pub width: u32,
    pub height: u32,
    pub frames: u64,
    pub frames_per_second: f64,
}

/// Plays the demo at `size` into a target of the upscaled size. Every frame counted was made,
/// uploaded, upscaled for both sides and drawn with its controls. Also returns the last of them.
pub(crate) fn measure(config: Config, size: Size) -> Result<(FrameRate, Frame)> {
    let own_scale = config.model.as_ref().map_or(3, |(_, models)| models.default_scale());
    let scale = config.scale.map_or(own_scale, |scale| scale.ceil() as u32);
    let (target, context) = (size.scaled(scale), egui::Context::default());
    let screen = Screen::offscreen(&config.device, target)?;
    let mut app = App::new(&config, Settings::default(), &context, screen, size);
    (app.invites, app.state.panel) = (false, Some(Panel::Stages));
    let screen =
        egui::Rect::from_min_size(egui::Pos2::ZERO, egui::vec2(target.width as f32, target.height as f32));

    let opened = Instant::now();
    let mut play = |time: Duration| {
        let (start, first) = (Instant::now(), app.preview.frames_finished);
        while start.elapsed() < time || app.preview.frames_finished < first + 2 {
            app.preview.wait();
            let time = Some(opened.elapsed().as_secs_f64());
            app.update(egui::RawInput { screen_rect: Some(screen), time, ..Default::default() })?;
            app.draw(target)?;
            if let Some(Banner::Problem(problem)) = &app.state.message {
                return Err(Error::Device(problem.as_str().into()));
            }
        }
        Ok((app.preview.frames_finished - first, start.elapsed()))
    };
    play(WARM_UP)?;
    let (frames, time) = play(MEASURED)?;

    let (device, frames_per_second) = (app.screen.device.name().into(), frames as f64 / time.as_secs_f64());
    Ok((
        FrameRate { device, width: size.width, height: size.height, frames, frames_per_second },
        app.screen.read()?,
    ))
}
