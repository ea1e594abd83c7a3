//! One frame of the application, from input to pixels. The window and the off-screen benchmark share it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::action::{Action, Effect};
use super::clipboard::Clipboard;
use super::comparison::Comparison;
use super::devices::DeviceOffer;
use super::dialogs::Dialogs;
use super::engine::Engine;
use super::estimate::{Estimate, Question};
use super::feed::{Failure, Feed, Neighbours, Player};
use super::mailbox::Mailbox;
use super::preview::{LEFT, Preview, RIGHT};
use super::selection::Source;
use super::settings::Settings;
use super::state::{Banner, State};
use super::storage::{self, Writer};
use super::thumbnails::Thumbnails;
use super::worklist::{Findings, Tally, Worklist};
use super::{Config, ui};
use crate::display::{Interface, Screen};
use crate::{Result, Size, Variant};

/// A demo that nobody watches should not keep a GPU busy.
const DEMO_TIME: Duration = Duration::from_secs(60);

/// What other threads bring back.
pub(super) enum Errand {
    /// Files were found, and a lone picture comes with its neighbours.
    Found(Findings, Option<Neighbours>),
    /// These are the names of the presets, and the devices if they were asked for.
    Listed(Vec<String>, Option<Vec<DeviceOffer>>),
    Pasted(Result<Vec<PathBuf>>),
    Copied(Result<Size>),
}

/// What a frame asks of the window around it.
#[derive(Default)]
pub(super) struct Wishes {
    pub quit: bool,
    pub toggle_full_screen: bool,
    pub platform: egui::PlatformOutput,
}

pub(super) struct App {
    pub state: State,
    pub preview: Preview,
    pub feed: Feed,
    pub worklist: Worklist,
    pub neighbours: Option<Neighbours>,
    pub dialogs: Dialogs,
    pub clipboard: Clipboard,
    pub errands: Mailbox<Errand>,
    pub errands_under_way: usize,
    pub engine: Engine,
    pub max_pixels: u64,
    pub wishes: Wishes,
    /// Whether an empty window invites a drop.
    pub invites: bool,
    pub source: Source,
    pub presets: Vec<String>,
    pub devices: Option<Vec<DeviceOffer>>,
    pub comparison: Comparison,
    pub estimate: Estimate,
    /// The time of the clip's frame that the next drawing is the first to show.
    fresh_frame: Option<i64>,
    thumbnails: Thumbnails,
    look: ui::Look,
    /// The writer of the settings, and the settings that it last wrote.
    memory: Option<(Writer, Settings)>,
    last_input: Instant,
    pub context: egui::Context,
    pub screen: Screen,
    interface: Interface,
}

impl App {
    /// `context` is asked to repaint whenever background work finishes.
    pub fn new(
        config: &Config,
        settings: Settings,
        context: &egui::Context,
        screen: Screen,
        demo_size: Size,
    ) -> Self {
        let max_pixels = config.options.max_pixels;
        let engine = Engine::new(&screen.device, screen.other_gpu.clone(), config);
        let mut state = State::new(config, settings, &engine.window, context);
        state.has_gpu = !engine.uses_cpu(None);
        let mut app = Self {
            comparison: Comparison::start(&engine, &config.model_folder, context),
            state,
            preview: Preview::new(&engine, context),
            feed: Feed::new(demo_size, max_pixels, context),
            worklist: Worklist::new(config, &engine, context),
            neighbours: None,
            dialogs: Dialogs::new(context),
            clipboard: Clipboard::default(),
            errands: Mailbox::new(context),
            errands_under_way: 0,
            screen,
            engine,
            max_pixels,
            wishes: Wishes::default(),
            invites: true,
            source: Source::default(),
            presets: Vec::new(),
            devices: None,
            estimate: Estimate::new(context),
            fresh_frame: None,
            thumbnails: Thumbnails::new(max_pixels, context),
            look: ui::Look::new(context),
            memory: None,
            last_input: Instant::now(),
            context: context.clone(),
            interface: Interface { pixels_per_point: 1.0, ..Interface::default() },
        };
        app.keep_choices();
        if app.state.settings.device.is_some() {
            app.list_presets_and_devices();
        }
        app.add(config.inputs.clone());
        app
    }

    /// Starts keeping the settings and any unfinished work on disk.
    pub fn remember(&mut self) {
        self.memory =
            Settings::path().map(|path| (Writer::new(path, &self.context), self.state.settings.clone()));
        if let Some(Err(error)) =
            storage::folder().map(|folder| self.worklist.open_journal(&folder, &self.context))
        {
            self.state.message = Some(Banner::Problem(t!("queue-lost", cause = error.to_string())));
        }
    }

    pub fn title(&self) -> String {
        let (Some(subject), Some(recipe)) = (&self.state.subject, self.state.recipe(RIGHT)) else {
            return "vkupscale".into();
        };
        let name = subject.path.as_deref().map_or(t!("demo").into(), ui::name_of);
        let variant = recipe.variant.map(Variant::name).map_or(String::new(), |name| format!(" · {name}"));
        format!("{name} - {}{variant} - vkupscale", recipe.route.name())
    }

    /// Takes in input and finished work, and lays out the controls.
    pub fn update(&mut self, input: egui::RawInput) -> Result<Wishes> {
        if !input.events.is_empty() {
            self.last_input = Instant::now();
        }
        self.receive();
        self.advance();
        let mut actions = self.actions_of(&input);
        let look = |state: &State| {
            (state.choices.clone(), state.reference.clone(), state.shows_catalogue, state.shows_options)
        };
        let before = look(&self.state);
        self.lay_out(input, &mut actions)?;
        if !actions.is_empty() || before != look(&self.state) {
            self.context.request_repaint(); // The controls were laid out before these took effect.
        }
        self.keep_choices();
        for action in actions {
            self.state.apply(action).into_iter().for_each(|effect| self.carry_out(effect));
            self.keep_choices();
        }
        self.state.settle();
        self.feed.treat(self.state.treatment());
        self.ask_for_preview(self.state.runs_every_frame);
        self.ask_for_estimate();
        self.keep_on_disk();
        Ok(std::mem::take(&mut self.wishes))
    }

    /// Keeps the queue going while nothing is drawn. Returns whether to quit.
    pub fn update_unseen(&mut self) -> bool {
        self.receive_from_worklist();
        self.keep_on_disk();
        self.wishes.quit
    }

    /// Returns whether the frame was lost, so that another is needed.
    pub fn draw(&mut self, size: Size) -> Result<bool> {
        let scenes = match self.state.tile_corners[..] {
            [] => vec![self.preview.scene(&self.state.view)],
            _ => self.comparison.scenes(&self.state),
        };
        let is_lost = self.screen.show(size, &scenes, &self.interface)?;
        if let Some((player, time)) = self.feed.player.as_mut().zip(self.fresh_frame.take()) {
            player.note_shown(time);
        }
        Ok(is_lost)
    }

    fn actions_of(&self, input: &egui::RawInput) -> Vec<Action> {
        let context = &self.context;
        let is_taken = context.text_edit_focused()
            || context.any_popup_open()
            || self.dialogs.covers_window()
            || ui::has_modal(&self.state, &self.worklist);
        let has_focus = context.memory(|memory| memory.focused().is_some());
        let keys =
            input.events.iter().filter(|_| !is_taken).filter_map(|event| Action::of_event(event, has_focus));
        let dropped = Vec::from_iter(input.dropped_files.iter().map(|file| file.path().into()));
        keys.chain((!dropped.is_empty()).then(|| Effect::Add(dropped).into())).collect()
    }

    fn lay_out(&mut self, input: egui::RawInput, actions: &mut Vec<Action>) -> Result<()> {
        self.look.use_theme(self.state.settings.theme);
        let status = ui::Status {
            preview: &self.preview,
            feed: &self.feed,
            worklist: &self.worklist,
            comparison: &self.comparison,
            estimate: &self.estimate,
            presets: &self.presets,
            devices: self.devices.as_deref().unwrap_or_default(),
            has_own_choices: self.source.is_own(),
            engine: &self.engine,
            look: &self.look,
            max_pixels: self.max_pixels,
            is_live: self.is_live(),
            is_working: self.feed.is_loading || self.errands_under_way > 0,
            invites: self.invites && self.feed.is_demo() && self.worklist.entries.is_empty(),
        };
        let mut answer = None;
        let mut output = self.context.run_ui(input, |ui| {
            ui::show(ui, &mut self.state, &status, &mut self.thumbnails, actions);
            answer = answer.take().or(self.dialogs.show(ui.ctx()));
        });
        self.look.fonts.cover(&output.shapes);
        self.screen.update_textures(&mut output.textures_delta)?;
        let pixels_per_point = output.pixels_per_point;
        let primitives = self.context.tessellate(output.shapes, pixels_per_point);
        let (background, panel_colour) = self.look.backgrounds();
        self.interface = Interface { primitives, pixels_per_point, background, panel_colour };
        self.wishes.platform = output.platform_output;
        if let Some((question, paths)) = answer {
            self.take_answer(question, paths);
            self.context.request_repaint();
        }
        Ok(())
    }

    fn is_paused(&self) -> bool {
        // The CPU would need all of its cores to move the demo jerkily.
        let is_on_cpu = !self.state.has_gpu && self.state.variants == [None; 2];
        let demo_rests =
            self.invites && self.feed.is_demo() && (is_on_cpu || self.last_input.elapsed() > DEMO_TIME);
        self.state.is_paused || self.state.tool.is_some() || self.state.shows_catalogue || demo_rests
    }

    fn is_live(&self) -> bool {
        self.state.runs_every_frame
            || self.feed.is_demo() && !self.is_paused()
            || self.feed.player.as_ref().is_some_and(Player::is_playing)
    }

    fn receive(&mut self) {
        let finished = self.preview.frames_finished;
        if let Err(error) = self.preview.receive(self.is_live()) {
            self.state.report(&error);
        }
        if self.preview.frames_finished > finished {
            self.fresh_frame = self.state.subject.as_ref().map(|subject| subject.time);
        }
        while let Some(errand) = self.errands.take() {
            self.errands_under_way -= 1;
            self.finish_errand(errand);
        }
        self.receive_from_worklist();
        self.keep_choices();
        self.comparison.receive();
    }

    fn receive_from_worklist(&mut self) {
        if let Some(tally) = self.worklist.receive() {
            // A failure must not go unseen.
            self.wishes.quit |= std::mem::take(&mut self.state.is_closing) && tally.failed == 0;
            self.state.message = summary(tally);
            self.thumbnails.forget_failures();
            self.context.request_repaint();
        }
    }

    /// Starts a moving picture's next frame at once, so that it is upscaled while this one is drawn.
    fn advance(&mut self) {
        if self.feed.wanted.is_none() && !self.feed.is_demo() && self.errands_under_way == 0 {
            self.feed.show_demo();
        }
        self.state.is_video = self.feed.player.is_some();
        self.feed.player.iter().for_each(|player| player.sound.set_volume(self.state.settings.volume));
        match self.feed.advance(self.is_paused(), self.preview.is_busy()) {
            Ok(true) => {
                self.preview.race = None;
                let had_failed = self.feed.failure.take().is_some();
                self.state.message.take_if(|_| had_failed);
                self.feed.wanted.iter().for_each(|path| self.worklist.check_again(path));
            }
            Ok(false) => {}
            // The notice in the middle says what to do.
            Err(_) if self.feed.failure == Some(Failure::NoFfmpeg) => {}
            Err(error) => self.state.report(&error),
        }
        self.state.subject = self.feed.subject.clone();
        if let Some(subject) = &self.state.subject
            && (self.preview.picture_size() == Some(subject.frame.size()) || self.state.compared().is_some())
        {
            self.state.view.show(subject.frame.size(), subject.pixel_aspect());
        }
        self.state.settle();
        if self.state.subject.as_ref().is_some_and(|subject| subject.is_moving()) {
            self.ask_for_preview(false);
        }
    }

    fn ask_for_preview(&mut self, again: bool) {
        let state = &self.state;
        if let Some(keys) = state.compared() {
            // The view is not a tile's until the tiles have been laid out.
            (!state.tile_corners.is_empty()).then(|| self.comparison.show(state, keys));
        } else if let Some(subject) = &state.subject {
            self.comparison.close();
            self.preview.show(subject, [LEFT, RIGHT].map(|side| state.recipe(side)), &state.view, again);
        }
    }

    /// Only a clip that is waiting to be started gets an estimate, and only while nothing else is being saved.
    fn ask_for_estimate(&mut self) {
        let question = || {
            let (player, order) = (self.feed.player.as_ref()?, self.state.order());
            let entry = self
                .wanted_entry()
                .filter(|entry| entry.is_left_to(&order) && self.worklist.tally.is_none())?;
            let [start, end] = player.span().filter(|_| self.state.tool.is_none())?;
            let job = &self.state.request().job;
            let [from, length] =
                [job.start, job.duration].map(|time| time.map(|time| time.as_micros() as i64));
            let from = from.unwrap_or(0);
            Some(Question {
                path: entry.input.path.0.clone(),
                settings: self.state.job_settings().ok()?.over(&self.worklist.flags),
                ends: [
                    from,
                    length.map_or(end - start, |length| from.saturating_add(length).min(end - start)),
                ],
                frame_time: player.about.as_ref()?.frame_time,
                is_crowded: !self.state.has_gpu && !self.state.is_paused,
            })
        };
        let question = question();
        self.estimate.ask(question, || self.engine.device(self.state.variants[RIGHT]));
    }

    fn keep_on_disk(&mut self) {
        let mut failure = self.worklist.keep_journal();
        if let Some((writer, written)) = &mut self.memory {
            if *written != self.state.settings && writer.is_ready() {
                *written = self.state.settings.clone();
                writer.write(written);
            }
            failure = failure.or(writer.failures.take());
        }
        if let Some(error) = failure {
            self.state.message = Some(Banner::Problem(t!("not-remembered", cause = error.to_string())));
        }
    }
}

impl Drop for App {
    fn drop(&mut self) {
        if let Some((writer, _)) = self.memory.as_mut().filter(|memory| memory.1 != self.state.settings) {
            writer.write(&self.state.settings);
        }
    }
}

fn summary(Tally { saved, skipped, failed, last_result, .. }: Tally) -> Option<Banner> {
    let parts = [
        (saved, t!("tally-saved", count = saved)),
        (skipped, t!("tally-skipped", count = skipped)),
        (failed, t!("tally-failed", count = failed)),
    ];
    let text =
        Vec::from_iter(parts.into_iter().filter(|part| part.0 > 0).map(|part| part.1)).join(t!("comma"));
    Some(match (saved, skipped, failed, last_result) {
        (0, 0, 0, _) => return None,
        (1, 0, 0, Some(file)) => Banner::Done(t!("saved", name = ui::name_of(&file)), Some(file)),
        (_, _, 0, file) => Banner::Done(text, file),
        _ => Banner::Problem(t!("tally-with-failures", tally = text)),
    })
}
