//! Small pictures for the queue's rows. Only those in sight are made, and only so many are kept.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use egui::{ColorImage, TextureHandle, TextureOptions};

use super::feed::Treatment;
use super::mailbox::Mailbox;
use super::worklist::Input;
use crate::picture::read_for_display;
use crate::video::VideoReader;
use crate::{Error, Frame, Rect, Result, Size};

/// A thumbnail has at least this many pixels a side.
const SIDE: u32 = 80;
/// The number of thumbnails that are kept, which is far more than a screen has rows.
const KEPT: usize = 200;

pub(super) struct Thumbnails {
    /// The oldest first. `None` for a file that cannot be read.
    kept: VecDeque<(PathBuf, Option<TextureHandle>)>,
    made: Mailbox<(PathBuf, Result<Frame>)>,
    /// Thumbnails are made one at a time, so that scrolling leaves no backlog.
    is_busy: bool,
    max_pixels: u64,
    context: egui::Context,
}

pub(super) fn texture(context: &egui::Context, rgba: &Frame) -> TextureHandle {
    let image =
        ColorImage::from_rgba_unmultiplied([rgba.width() as usize, rgba.height() as usize], rgba.data());
    context.load_texture("picture", image, TextureOptions::LINEAR)
}

impl Thumbnails {
    pub fn new(max_pixels: u64, context: &egui::Context) -> Self {
        let made = Mailbox::new(context);
        Self { kept: VecDeque::new(), made, is_busy: false, max_pixels, context: context.clone() }
    }

    /// Tries the unreadable files again, since they may have been mended.
    pub fn forget_failures(&mut self) {
        self.kept.retain(|kept| kept.1.is_some());
    }

    pub fn get(&mut self, input: &Input) -> Option<&TextureHandle> {
        if let Some((path, frame)) = self.made.take() {
            self.kept.drain(..self.kept.len().saturating_sub(KEPT - 1));
            self.kept.push_back((path, frame.ok().map(|frame| texture(&self.context, &frame))));
            self.is_busy = false;
            self.context.request_repaint(); // Its row may have been drawn already.
        }
        let known = self.kept.iter().find(|kept| kept.0.as_os_str() == input.path.as_os_str());
        if known.is_none() && !std::mem::replace(&mut self.is_busy, true) {
            let (Input { path, is_video, .. }, max_pixels) = (input.clone(), self.max_pixels);
            self.made.spawn(move || (path.0.clone(), make(&path, is_video, max_pixels)));
        }
        known?.1.as_ref()
    }
}

/// A square from the middle.
fn make(path: &Path, is_video: bool, max_pixels: u64) -> Result<Frame> {
    if !path.is_file() {
        return Err(Error::file(path, "a pipe can be read only once"));
    }
    let image = if is_video {
        VideoReader::open(path, &Treatment::default().options(max_pixels))?.frame_at(None)?
    } else {
        read_for_display(path, 0, max_pixels)?.frame.into()
    };
    let small = image.overview(image.size().width.min(image.size().height) / SIDE)?;
    let (whole, side) = (Rect::whole(small.size()), small.width().min(small.height()));
    small.cropped(whole.part_about(whole.centre(), Size::new(side, side)))
}
