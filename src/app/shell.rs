//! One frame of the viewer, from input to pixels. The window and the off-screen benchmark share it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use super::demo::Demo;
use super::library::{Loader, Playlist};
use super::player::{Player, Transport};
use super::scene::Screen;
use super::stage::Stage;
use super::state::{Action, Effect, Message, Offer, RIGHT, SKIP, Source, State};
use super::{Config, SaveRequest, ui};
use crate::app::draw::{Interface, Painter, RenderTarget};
use crate::gpu::vk::LogicalDevice;
use crate::image::{Frame, Size};
use crate::media::video;
use crate::{Model, Result};

/// What a dialog or a save reports from its own thread.
enum Errand {
    Open(Vec<PathBuf>),
    SaveAs(PathBuf),
    Finished(Message),
}

/// What a frame asks of the window around it.
#[derive(Default)]
pub(super) struct Wishes {
    pub quit: bool,
    pub toggle_full_screen: bool,
    pub platform: egui::PlatformOutput,
}

pub(super) struct App {
    pub stage: Stage,
    pub state: State,
    context: egui::Context,
    config: Config,
    device: Arc<LogicalDevice>,
    screen: Screen,
    interface: Interface,
    loader: Loader,
    playlist: Playlist,
    is_loading: bool,
    /// The file on show and its pixels; no file means the demo.
    picture: Option<(Option<PathBuf>, Arc<Frame>)>,
    demo: Option<Demo>,
    player: Option<Player>,
    errands: (Sender<Errand>, Receiver<Errand>),
    saves: Vec<JoinHandle<()>>,
}

impl App {
    /// `context` is asked to repaint whenever background work finishes.
    pub fn new(
        config: Config,
        context: &egui::Context,
        device: &Arc<LogicalDevice>,
        painter: Painter,
        demo_size: Size,
    ) -> Result<Self> {
        ui::set_style(context);
        let waker = || {
            let context = context.clone();
            move || context.request_repaint()
        };
        let offers = config.models.iter().map(|model| Offer::new(model.clone(), device.caps())).collect();
        let mut app = Self {
            stage: Stage::new(device, waker())?,
            state: State::new(offers, None),
            context: context.clone(),
            device: device.clone(),
            screen: Screen::new(device, painter)?,
            interface: Interface { primitives: Vec::new(), pixels_per_point: 1.0 },
            loader: Loader::start(config.max_pixels, waker()),
            playlist: Playlist::default(),
            is_loading: false,
            picture: None,
            demo: config.inputs.is_empty().then(|| Demo::start(demo_size)),
            player: None,
            errands: channel(),
            saves: Vec::new(),
            config,
        };
        app.state.apply(Action::UseVariant(app.config.variant));
        app.open(&app.config.inputs.clone());
        Ok(app)
    }

    pub fn title(&self) -> String {
        let name = match &self.picture {
            Some((Some(path), _)) => path.file_name().unwrap_or_default().to_string_lossy(),
            Some((None, _)) => "demo".into(),
            None => return "vkupscale".into(),
        };
        format!("{name} - {} - vkupscale", self.state.label(self.state.sides[RIGHT]))
    }

    /// Takes in input and finished work, and lays out the controls.
    pub fn update(&mut self, input: egui::RawInput) -> Result<Wishes> {
        self.receive();
        self.advance_demo();
        self.advance_clip();
        let mut actions: Vec<Action> = input.events.iter().filter_map(Action::of_event).collect();
        if !input.dropped_files.is_empty() {
            actions.push(Action::Outside(Effect::Open(
                input.dropped_files.iter().map(|file| file.path().into()).collect(),
            )));
        }
        let status = ui::Status {
            stage: &self.stage,
            device: &self.device.caps().name,
            player: self.player.as_ref(),
            is_live: self.is_live(),
            is_working: self.is_loading || self.saves.iter().any(|save| !save.is_finished()),
        };
        let mut output =
            self.context.run_ui(input, |ui| ui::show(ui, &mut self.state, &status, &mut actions));
        self.screen.painter.update_textures(&mut output.textures_delta)?;
        let pixels_per_point = output.pixels_per_point;
        self.interface = Interface {
            primitives: self.context.tessellate(output.shapes, pixels_per_point),
            pixels_per_point,
        };

        let mut wishes = Wishes { platform: output.platform_output, ..Wishes::default() };
        if !actions.is_empty() {
            self.context.request_repaint(); // The controls were laid out before these took effect.
        }
        for action in actions {
            if let Some(effect) = self.state.apply(action) {
                self.carry_out(effect, &mut wishes);
            }
        }
        if let Some((path, frame)) = &self.picture {
            self.stage.show(frame, path.is_none() || self.player.is_some(), &self.state);
        }
        Ok(wishes)
    }

    pub fn draw(&mut self, target: RenderTarget) -> Result<()> {
        self.screen.draw(target, &self.stage.scene(), &self.state.view, &self.interface)
    }

    fn is_live(&self) -> bool {
        self.state.runs_every_frame
            || self.demo.is_some() && !self.state.is_paused
            || self.player.as_ref().is_some_and(Player::is_playing)
    }

    fn receive(&mut self) {
        let is_live = self.is_live();
        self.stage.receive(&mut self.state, is_live);
        if let Some(size) = self.stage.picture_size() {
            self.state.view.show(size);
        }
        for (path, loaded) in self.loader.loaded.try_iter().filter(|_| self.player.is_none()) {
            self.is_loading &= self.playlist.current() != Some(&path);
            self.state.message = loaded.as_ref().err().map(|error| Message::Problem(error.to_string()));
            if let Ok(frame) = loaded {
                (self.picture, self.demo, self.stage.race) =
                    (Some((Some(path), Arc::new(frame))), None, None);
            }
        }
        while let Ok(errand) = self.errands.1.try_recv() {
            match errand {
                Errand::Open(paths) => self.open(&paths),
                Errand::SaveAs(path) => self.save(Some(path)),
                Errand::Finished(message) => self.state.message = Some(message),
            }
        }
    }

    /// Starts the next frame at once, so that it is upscaled while this one is drawn.
    fn advance_demo(&mut self) {
        if let Some(demo) = &self.demo
            && self.stage.busy_for().is_none()
            && (!self.state.is_paused || self.picture.is_none())
        {
            let frame = demo.frame();
            self.stage.show(&frame, true, &self.state);
            self.picture = Some((None, frame));
        }
    }

    /// A frame waits until the one before is upscaled, and is dropped if another is due by then.
    fn advance_clip(&mut self) {
        let Some(player) = &mut self.player else { return };
        let is_busy = self.stage.busy_for().is_some();
        match player
            .advance(self.state.is_paused)
            .and_then(|()| if is_busy { Ok(None) } else { player.take_frame() })
        {
            Ok(None) => {}
            Ok(Some(frame)) => {
                (self.picture, self.demo, self.is_loading) =
                    (Some((Some(player.path.clone()), Arc::new(frame))), None, false)
            }
            Err(error) => {
                (self.state.message, self.is_loading) = (Some(Message::Problem(error.to_string())), false)
            }
        }
    }

    fn carry_out(&mut self, effect: Effect, wishes: &mut Wishes) {
        match effect {
            Effect::Sideways(by) if self.player.is_some() => {
                self.carry_out(Effect::Transport(Transport::Skip(by as i64 * SKIP)), wishes)
            }
            Effect::Transport(transport) => self.player.iter_mut().for_each(|player| player.apply(transport)),
            Effect::Step(by) | Effect::Sideways(by) => {
                self.playlist.step(by);
                self.load_current();
            }
            Effect::Open(paths) => self.open(&paths),
            Effect::AskOpen => {
                let dialog =
                    rfd::AsyncFileDialog::new().set_title("Open pictures, clips or models").pick_files();
                self.run_errand(|| {
                    Some(Errand::Open(
                        pollster::block_on(dialog)?.iter().map(|file| file.path().into()).collect(),
                    ))
                });
            }
            Effect::Save => self.save(None),
            Effect::AskSave => {
                let dialog = rfd::AsyncFileDialog::new().set_file_name("upscaled.png").save_file();
                self.run_errand(|| Some(Errand::SaveAs(pollster::block_on(dialog)?.path().into())));
            }
            Effect::TimeVariants => self.stage.start_race(&mut self.state),
            Effect::ToggleFullScreen => wishes.toggle_full_screen ^= true,
            Effect::Quit => wishes.quit = true,
        }
    }

    fn run_errand(&self, errand: impl FnOnce() -> Option<Errand> + Send + 'static) -> JoinHandle<()> {
        let (outbox, context) = (self.errands.0.clone(), self.context.clone());
        std::thread::spawn(move || {
            let _ = errand().map(|errand| outbox.send(errand));
            context.request_repaint();
        })
    }

    /// Model files join the menus; everything else becomes the new playlist.
    fn open(&mut self, paths: &[PathBuf]) {
        let (models, pictures): (Vec<_>, Vec<_>) =
            paths.iter().cloned().partition(|path| Model::is_named_as_model(path));
        let mut opened = models.iter().try_for_each(|path| self.add_model(path));
        if !pictures.is_empty() {
            opened = opened.and(Playlist::new(&pictures).map(|playlist| {
                self.playlist = playlist;
                self.load_current();
            }));
        }
        if let Err(error) = opened {
            self.state.message = Some(Message::Problem(error.to_string()));
        }
    }

    fn add_model(&mut self, path: &Path) -> Result<()> {
        self.state.models.push(Offer::new(Model::load(path)?, self.device.caps()));
        self.state.apply(Action::Choose(RIGHT, Source::Model(self.state.models.len() - 1, None)));
        Ok(())
    }

    fn load_current(&mut self) {
        let (Some(path), context) = (self.playlist.current(), self.context.clone()) else { return };
        // Looking into standard input could keep the window waiting.
        if path == "-" || video::is_video(path) {
            self.player = Some(Player::open(path, self.config.max_pixels, move || context.request_repaint()));
            (self.state.message, self.state.is_paused) = (None, false);
        } else {
            self.player = None;
            self.loader.load(path);
        }
        self.is_loading = true;
    }

    fn save(&mut self, output: Option<PathBuf>) {
        if self.player.is_some() {
            self.state.message =
                Some(Message::Problem("To save a clip, run: vkupscale CLIP -o OUTPUT".into()));
            return;
        }
        let Some((Some(input), _)) = self.picture.clone() else {
            self.state.message = Some(Message::Problem("Open a picture to save".into()));
            return;
        };
        let (model, variant) = self.state.to_save();
        let device_name = self.device.caps().name.clone();
        let (save, request) =
            (self.config.save.clone(), SaveRequest { input, output, model, variant, device_name });
        self.saves.push(self.run_errand(move || {
            Some(Errand::Finished(match save(request) {
                Ok(path) => Message::Done(format!("Saved {}", path.display())),
                Err(error) => Message::Problem(error.to_string()),
            }))
        }));
    }
}

impl Drop for App {
    /// Quitting does not abandon a save.
    fn drop(&mut self) {
        self.saves.drain(..).for_each(|save| drop(save.join()));
    }
}
