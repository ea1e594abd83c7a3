//! Supplies the picture on show: a file, a clip's frame, or the demo's.

mod demo;
mod loader;
mod neighbours;
mod player;
mod reel;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use neighbours::Neighbours;
pub(super) use player::{Player, Transport};
pub(super) use reel::Treatment;

use crate::video::VideoInfo;
use crate::{Error, Image, ModelSet, Result, Size};
use demo::Demo;
use loader::Loader;

/// The picture on show.
#[derive(Clone)]
pub(super) struct Subject {
    /// `None` for the demo.
    pub path: Option<PathBuf>,
    pub frame: Arc<Image>,
    pub clip: Option<Arc<VideoInfo>>,
}

impl Subject {
    /// What a job on it would make of `models`.
    pub fn suited<'a>(&self, models: &'a ModelSet, has_gpu: bool) -> &'a ModelSet {
        if self.clip.is_some() { models.for_video(has_gpu)[0] } else { models }
    }

    pub fn is_moving(&self) -> bool {
        self.path.is_none() || self.clip.is_some()
    }

    /// A pixel's width over its height.
    pub fn pixel_aspect(&self) -> f32 {
        let ratio = self.clip.as_ref().map_or([1, 1], |clip| clip.pixel_aspect);
        let [wide, high] = ratio.map(|part| part.max(1) as f32);
        wide / high
    }
}

pub(super) struct Feed {
    /// It stays until another has been read.
    pub subject: Option<Subject>,
    /// The file that was last asked for.
    pub wanted: Option<PathBuf>,
    pub is_loading: bool,
    pub has_failed: bool,
    pub player: Option<Player>,
    demo: Option<Demo>,
    demo_size: Size,
    loader: Loader,
    max_pixels: u64,
    context: egui::Context,
}

impl Feed {
    pub fn new(demo_size: Size, max_pixels: u64, context: &egui::Context) -> Self {
        Self {
            subject: None,
            wanted: None,
            is_loading: false,
            has_failed: false,
            player: None,
            demo: None,
            demo_size,
            loader: Loader::start(max_pixels, context),
            max_pixels,
            context: context.clone(),
        }
    }

    pub fn is_demo(&self) -> bool {
        self.demo.is_some()
    }

    /// The file that was asked for, if it could not be read and so is not what is on show.
    pub fn unreadable(&self) -> Option<&Path> {
        let shown = self.subject.as_ref().and_then(|subject| subject.path.as_deref());
        self.wanted.as_deref().filter(|&wanted| !self.is_loading && shown != Some(wanted))
    }

    pub fn show_demo(&mut self) {
        (self.subject, self.wanted, self.player, self.is_loading) = (None, None, None, false);
        self.demo = Some(Demo::start(self.demo_size));
    }

    pub fn show_picture(&mut self, path: &Path) {
        (self.wanted, self.player, self.is_loading) = (Some(path.into()), None, true);
        self.loader.load(path);
    }

    pub fn show_clip(&mut self, path: &Path, treatment: Treatment) {
        (self.wanted, self.is_loading) = (Some(path.into()), true);
        self.player = Some(Player::open(path, treatment, None, self.max_pixels, &self.context));
    }

    /// Opens the clip again, where it stands, if it is being read in another way.
    pub fn treat_clip(&mut self, treatment: Treatment) {
        if let Some(player) = &mut self.player
            && player.treatment != treatment
            && player.about.as_ref().is_some_and(|about| about.span.is_some())
        {
            let from = Some(player.position);
            *player = Player::open(&player.path, treatment, from, self.max_pixels, &self.context);
        }
    }

    /// Returns whether a file has been read. While the preview `is_busy`, a moving picture's frame waits,
    /// and is dropped if another is due by then.
    pub fn advance(&mut self, is_paused: bool, is_busy: bool) -> Result<bool> {
        let (was_loading, mut has_reloaded) = (self.is_loading, false);
        while let Some((path, loaded)) = self.loader.loaded.take() {
            if self.player.is_none() && self.wanted.as_ref() == Some(&path) {
                let frame = loaded.map_err(|error| self.give_up(error))?;
                self.show(Subject { path: Some(path), frame: Arc::new(frame.into()), clip: None });
                has_reloaded = true;
            }
        }
        if let Some(player) = &mut self.player {
            let due = player.advance(is_paused).map(|()| player.due.take_if(|_| !is_busy));
            let (path, clip) = (Some(player.path.clone()), player.about.clone());
            if let Some(frame) = due.map_err(|error| self.give_up(error))?.filter(|_| clip.is_some()) {
                self.show(Subject { path, frame: frame.into(), clip });
            }
        } else if let Some(demo) =
            self.demo.as_ref().filter(|_| !is_busy && (!is_paused || self.subject.is_none()))
        {
            self.subject = Some(Subject { path: None, frame: demo.frame(), clip: None });
        }
        Ok(has_reloaded || was_loading && !self.is_loading)
    }

    fn show(&mut self, subject: Subject) {
        (self.subject, self.demo, self.is_loading) = (Some(subject), None, false);
    }

    fn give_up(&mut self, error: Error) -> Error {
        (self.is_loading, self.has_failed) = (false, true);
        error
    }
}
