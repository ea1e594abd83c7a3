//! Supplies the picture on show: a file, a clip's frame, or the demo's.

mod demo;
mod loader;
mod neighbours;
mod player;
mod reel;
mod sound;
mod speaker;
mod treatment;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use neighbours::Neighbours;
pub(super) use player::{Player, Transport};
pub(super) use treatment::Treatment;

use crate::picture::{Format, Page};
use crate::video::{self, VideoInfo};
use crate::{Error, Image, ModelSet, Result, Size};
use demo::Demo;
use loader::{Loader, Wanted};

/// The picture on show.
#[derive(Clone)]
pub(super) struct Subject {
    /// `None` for the demo.
    pub path: Option<PathBuf>,
    pub frame: Arc<Image>,
    pub clip: Option<Arc<VideoInfo>>,
    /// Its time, if it is a clip's frame.
    pub time: i64,
    /// Its place in an animation or a comic.
    pub pages: Option<Pages>,
    /// Whether it has been cropped as the choices say.
    pub is_cut: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Pages {
    pub index: usize,
    pub count: usize,
    pub is_comic: bool,
}

/// Why the file that was asked for is not on show.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Failure {
    NoFfmpeg,
    Unreadable,
}

impl Subject {
    pub fn of(path: Option<PathBuf>, frame: Arc<Image>) -> Self {
        Self { path, frame, clip: None, time: 0, pages: None, is_cut: false }
    }

    pub fn is_texture(&self) -> bool {
        self.path.as_deref().and_then(Format::of_name) == Some(Format::Dds)
    }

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
    pub failure: Option<Failure>,
    pub player: Option<Player>,
    /// What the loader was last asked for, if a picture is wanted.
    picture: Option<Wanted>,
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
            failure: None,
            player: None,
            picture: None,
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
        (self.subject, self.wanted, self.player, self.picture) = (None, None, None, None);
        (self.demo, self.is_loading) = (Some(Demo::start(self.demo_size)), false);
    }

    pub fn show_picture(&mut self, path: &Path, treatment: Treatment) {
        (self.wanted, self.player, self.is_loading) = (Some(path.into()), None, true);
        self.load(Wanted { path: path.into(), index: 0, crop: treatment.crop });
    }

    fn load(&mut self, wanted: Wanted) {
        self.loader.load(self.picture.insert(wanted).clone());
    }

    pub fn show_clip(&mut self, path: &Path, treatment: Treatment) {
        (self.wanted, self.picture, self.is_loading) = (Some(path.into()), None, true);
        self.player = Some(Player::open(path, treatment, None, self.max_pixels, &self.context));
    }

    /// Returns the page or the frame that was last asked for, if the file has several.
    pub fn pages(&self) -> Option<Pages> {
        let pages = self.subject.as_ref().filter(|subject| subject.path == self.wanted)?.pages?;
        Some(Pages { index: self.picture.as_ref()?.index.min(pages.count - 1), ..pages })
    }

    pub fn turn_to(&mut self, index: usize) {
        if let Some((Pages { count, .. }, wanted)) = self.pages().zip(self.picture.clone()) {
            self.load(Wanted { index: index.min(count - 1), ..wanted });
        }
    }

    /// Reads the file again, where it stands, if it is being read in another way.
    pub fn treat(&mut self, treatment: Treatment) {
        if let Some(wanted) = self.picture.clone().filter(|wanted| wanted.crop != treatment.crop) {
            self.load(Wanted { crop: treatment.crop, ..wanted });
        }
        if let Some(player) = &mut self.player
            && player.treatment != treatment
            && (player.span().is_some() || self.failure.is_some() && player.path.is_file())
        {
            let from = Some(player.position);
            *player = Player::open(&player.path, treatment, from, self.max_pixels, &self.context);
        }
    }

    /// Returns whether a file has been read. While the preview `is_busy`, a moving picture's frame waits,
    /// and is dropped if another is due by then.
    pub fn advance(&mut self, is_paused: bool, is_busy: bool) -> Result<bool> {
        let (was_loading, mut has_reloaded) = (self.is_loading, false);
        while let Some((wanted, loaded)) = self.loader.loaded.take() {
            if self.picture.as_ref().is_some_and(|own| own.path == wanted.path) {
                let Page { frame, index, count, is_of_comic, .. } =
                    loaded.map_err(|error| self.give_up(error))?;
                let pages = (count > 1).then_some(Pages { index, count, is_comic: is_of_comic });
                let plain = Subject::of(Some(wanted.path), Arc::new(frame.into()));
                self.show(Subject { pages, is_cut: wanted.crop.is_some(), ..plain });
                has_reloaded = true;
            }
        }
        if let Some(player) = &mut self.player {
            let due = player.advance(is_paused).map(|()| player.due.take_if(|_| !is_busy || was_loading));
            let (path, clip, time) = (Some(player.path.clone()), player.about.clone(), player.position);
            let is_cut = player.treatment != player.treatment.uncut();
            if let Some(frame) = due.map_err(|error| self.give_up(error))?.filter(|_| clip.is_some()) {
                self.show(Subject { clip, time, is_cut, ..Subject::of(path, frame.into()) });
            }
        } else if let Some(demo) =
            self.demo.as_ref().filter(|_| !is_busy && (!is_paused || self.subject.is_none()))
        {
            self.subject = Some(Subject::of(None, demo.frame()));
        }
        Ok(has_reloaded || was_loading && !self.is_loading)
    }

    fn show(&mut self, subject: Subject) {
        (self.subject, self.demo, self.is_loading) = (Some(subject), None, false);
    }

    fn give_up(&mut self, error: Error) -> Error {
        let lacks_ffmpeg =
            self.player.as_ref().is_some_and(|player| player.about.is_none() && !video::has_ffmpeg());
        (self.is_loading, self.failure) =
            (false, Some(if lacks_ffmpeg { Failure::NoFfmpeg } else { Failure::Unreadable }));
        error
    }
}
