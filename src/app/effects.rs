//! Carries out what reaches beyond the state: files, dialogs, the queue and the clipboard.

use std::path::{Path, PathBuf};

use super::action::Effect;
use super::dialogs::Question;
use super::feed::{Neighbours, Transport};
use super::model_menu::key_of;
use super::preview::RIGHT;
use super::shell::{App, Errand};
use super::state::{Banner, Panel};
use super::storage::StoredPath;
use super::ui::pixels;
use super::worklist::{self, Entry, Findings, Id, Input, SaveOptions, Status};
use crate::listing::{Medium, Reason};
use crate::video::SECOND;
use crate::{Control, Error, Model, Preview, Rect, Result, Variant};

const SKIP: i64 = 5 * SECOND;

impl App {
    pub fn carry_out(&mut self, effect: Effect) {
        if let Err(error) = self.try_to(effect) {
            self.state.report(&error);
        }
    }

    fn try_to(&mut self, effect: Effect) -> Result<()> {
        let is_meant = |id: Option<Id>| move |entry: &Entry| id.is_none_or(|id| id == entry.id);
        match effect {
            Effect::Sideways(by) if self.feed.player.is_some() => {
                self.carry_out(Effect::Transport(Transport::Skip(by as i64 * SKIP)))
            }
            Effect::Sideways(by) if let Some(pages) = self.feed.pages() => {
                self.feed.turn_to(pages.index.saturating_add_signed(by))
            }
            Effect::TurnTo(index) => self.feed.turn_to(index),
            Effect::Transport(transport) if let Some(player) = &mut self.feed.player => {
                player.apply(transport)
            }
            Effect::Transport(transport) => match (self.feed.pages(), transport) {
                (Some(_), Transport::Seek(_)) => self.feed.turn_to(0),
                (Some(_), Transport::NextFrame) => self.carry_out(Effect::Sideways(1)),
                (Some(_), Transport::PreviousFrame) => self.carry_out(Effect::Sideways(-1)),
                _ => {}
            },
            Effect::Mark(marks) => {
                // While another file is being read, the marks would belong to neither.
                let id = self.entry_on_show()?.id;
                let is_wanted = self.wanted_entry().is_some_and(|entry| entry.id == id);
                self.worklist
                    .get_mut(id)
                    .into_iter()
                    .filter(|_| is_wanted)
                    .for_each(|entry| entry.input.marks = marks);
            }
            Effect::Step(by) | Effect::Sideways(by) => self.step(by),
            Effect::Add(paths) => self.add(paths),
            Effect::Ask(question) => self.ask(question)?,
            Effect::Show(id) => {
                self.neighbours = None;
                self.show(id);
            }
            Effect::ToggleSelected(id) => {
                self.worklist.get_mut(id).into_iter().for_each(|entry| entry.is_selected ^= true)
            }
            Effect::SelectUpTo(id) => {
                let shown = self.wanted_entry().map_or(id, |entry| entry.id);
                let range = shown.min(id)..=shown.max(id);
                self.worklist
                    .entries
                    .iter_mut()
                    .for_each(|entry| entry.is_selected = range.contains(&entry.id));
            }
            Effect::KeepOwnChoices(keeps) => self.give_selection(keeps.then(|| self.state.choices.clone())),
            Effect::UsePreset(name) => self.use_preset(&name)?,
            Effect::SavePreset(name) => self.save_preset(&name)?,
            Effect::ListPresetsAndDevices => self.list_presets_and_devices(),
            Effect::UseDevice(name) => self.use_device(name),
            Effect::Remove(id) => self.remove(is_meant(id)),
            Effect::Cancel(id) => self.worklist.cancel(is_meant(id)),
            Effect::Upscale => {
                let order = self.state.order();
                self.start(Vec::from_iter(self.worklist.due(&order).map(|entry| entry.id)), order);
            }
            Effect::Retry(id) => self.start(vec![id], self.state.order()),
            Effect::Save => self.start(vec![self.entry_on_show()?.id], self.state.order()),
            Effect::PauseQueue(is_paused) => self.worklist.set_paused(is_paused),
            Effect::Answer(answer) => self.worklist.answer(answer),
            Effect::DecideOnLeftOver { resumes } => {
                self.worklist.decide_on_left_over(resumes);
                self.state.panel = resumes.then_some(Panel::Queue).or(self.state.panel);
                if let Some(first) = self.worklist.entries.first().filter(|_| self.feed.wanted.is_none()) {
                    self.show(first.id);
                }
            }
            Effect::ShowInFolder(file) => {
                let folder = file.parent().unwrap_or(&file);
                // The error would only spell out the commands that were tried.
                open::that_detached(folder).map_err(|_| Error::file(folder, t!("no-file-manager")))?;
            }
            Effect::Download(id) => self.state.menu.download(&id),
            Effect::Paste => {
                let clipboard = self.clipboard.clone();
                self.run_errand(move || Errand::Pasted(clipboard.paste()));
            }
            Effect::Copy => self.copy()?,
            Effect::CopyText(text) => self.clipboard.copy_text(text)?,
            Effect::TimeVariants => {
                self.state.panel = Some(Panel::Stages);
                let can_run = |&variant: &Variant| self.state.refusal(RIGHT, variant).is_none();
                let model = self
                    .state
                    .recipe_with(RIGHT, Some(Variant::Naive))
                    .and_then(|recipe| recipe.route.passes.first().cloned());
                let model = model.ok_or(Error::Usage(t!("race-needs-model").into()))?;
                self.preview.start_race(model, Variant::all().filter(can_run).collect())?;
            }
            Effect::ToggleFullScreen => self.wishes.toggle_full_screen ^= true,
            Effect::Quit if self.worklist.active_count() > 0 => self.state.is_closing = true,
            Effect::Quit | Effect::QuitNow => self.wishes.quit = true,
        }
        Ok(())
    }

    pub fn run_errand(&mut self, errand: impl FnOnce() -> Errand + Send + 'static) {
        self.errands_under_way += 1;
        self.errands.spawn(errand);
    }

    pub fn finish_errand(&mut self, errand: Errand) {
        match errand {
            Errand::Found(findings, neighbours) => self.take_findings(findings, neighbours),
            Errand::Listed(presets, devices) => {
                self.presets = presets;
                self.devices = devices.or(self.devices.take());
                self.use_remembered_device();
            }
            Errand::Pasted(Ok(paths)) => self.add(paths),
            Errand::Copied(Ok(size)) => {
                let text = t!("copied", size = pixels(size));
                self.state.message = Some(Banner::Done(text, None));
            }
            Errand::Pasted(Err(error)) | Errand::Copied(Err(error)) => self.state.report(&error),
        }
    }

    /// A model file is chosen, and everything else joins the queue.
    pub fn add(&mut self, paths: Vec<PathBuf>) {
        let mut inputs = Vec::new();
        for path in paths {
            if path == Path::new("-") {
                self.show_file(&path, true);
            } else if Model::is_named_as_model(&path) {
                self.state.menu.forget(&key_of(&path));
                self.state.choices.model = StoredPath(key_of(&path));
            } else {
                inputs.push(std::path::absolute(&path).unwrap_or(path));
            }
        }
        let Some(first) = inputs.first() else { return };
        if !self.clipboard.was_pasted(first) {
            self.state.settings.input_folder = first.parent().map(|folder| StoredPath(folder.into()));
        }
        let settings = self.state.settings.choices.settings(false);
        self.run_errand(move || {
            let neighbours = if let [lone] = &inputs[..] { Neighbours::of(lone) } else { None };
            Errand::Found(worklist::find(&inputs, settings), neighbours)
        });
    }

    fn take_findings(
        &mut self,
        Findings { inputs, passed_over, problem }: Findings,
        neighbours: Option<Neighbours>,
    ) {
        let ids = self.worklist.add(inputs);
        self.follow_rules(&ids);
        let earlier = passed_over.iter().filter(|&&reason| reason == Reason::EarlierResult).count();
        let added = || {
            let (count, other) = (ids.len(), passed_over.len() - earlier);
            let left_out = match (earlier, other) {
                (0, _) => t!("left-out-other", count = other),
                (_, 0) => t!("left-out-earlier", count = earlier),
                _ => t!(
                    "left-out-both",
                    earlier = t!("left-out-earlier", count = earlier),
                    other = t!("left-out-other", count = other)
                ),
            };
            Banner::Done(t!("added", count = count, others = left_out), None)
        };
        match problem {
            Some(problem) => self.state.report(&problem),
            None if !passed_over.is_empty() => self.state.message = Some(added()),
            None => {}
        }
        let Some(&first) = ids.first() else { return };
        let mut others = self.worklist.entries.iter().filter(|entry| entry.id != first);
        let is_alone = others.all(|entry| !matches!(entry.status, Status::Ready));
        self.neighbours = neighbours.filter(|_| is_alone);
        if self.worklist.entries.len() > 1 {
            self.state.panel.get_or_insert(Panel::Queue);
        }
        self.show(first);
    }

    fn show(&mut self, id: Id) {
        let Some(input) = self.worklist.get_mut(id).map(|entry| entry.input.clone()) else { return };
        self.keep_choices();
        self.worklist.entries.iter_mut().for_each(|entry| entry.is_selected = false);
        self.show_file(&input.path, input.is_video);
    }

    fn show_file(&mut self, path: &Path, is_video: bool) {
        self.keep_choices();
        (self.feed.wanted, self.state.is_video) = (Some(path.into()), is_video);
        self.keep_choices();
        if is_video {
            self.state.is_paused = false;
            self.feed.show_clip(path, self.state.treatment());
        } else {
            self.feed.show_picture(path, self.state.treatment());
        }
    }

    pub fn wanted_entry(&self) -> Option<&Entry> {
        self.worklist.of_path(self.feed.wanted.as_ref()?)
    }

    fn position_wanted(&self) -> Option<usize> {
        self.worklist.position(self.wanted_entry()?.id)
    }

    /// A lone picture gives way to its neighbour, unless it has been started.
    fn step(&mut self, by: isize) {
        if let Some(neighbours) = &mut self.neighbours {
            let input = Input::picture(neighbours.step(by));
            self.worklist.remove(|entry| matches!(entry.status, Status::Ready));
            let id = self.worklist.add(vec![input])[0];
            self.show(id);
        } else if let Some(index) = self.position_wanted() {
            let next = (index as isize + by).rem_euclid(self.worklist.entries.len() as isize);
            self.show(self.worklist.entries[next as usize].id);
        }
    }

    fn remove(&mut self, is_meant: impl Fn(&Entry) -> bool) {
        let before = self.position_wanted();
        self.worklist.remove(is_meant);
        if let Some(index) = before.filter(|_| self.position_wanted().is_none()) {
            self.neighbours = None;
            match self.worklist.entries.get(index).or(self.worklist.entries.last()) {
                Some(entry) => self.show(entry.id),
                None => self.feed.show_demo(),
            }
        }
    }

    fn entry_on_show(&self) -> Result<&Entry> {
        let path = self.state.subject.as_ref().and_then(|subject| subject.path.as_ref());
        path.and_then(|path| self.worklist.of_path(path)).ok_or(Error::Usage(t!("add-first").into()))
    }

    fn start(&mut self, ids: Vec<Id>, order: SaveOptions) {
        // A pasted picture has no lasting folder to be saved beside.
        self.worklist.start(&ids, &order, |input, choices| {
            if choices.folder.is_none() && self.clipboard.was_pasted(&input.path) {
                choices.folder = dirs::picture_dir().or_else(dirs::home_dir).map(StoredPath);
            }
        });
        self.state.message = None;
        self.state.panel.get_or_insert(Panel::Queue);
    }

    fn ask(&mut self, question: Question) -> Result<()> {
        let (settings, mut name) = (&self.state.settings, String::new());
        let folder = match question {
            Question::Files | Question::InputFolder => settings.input_folder.as_deref(),
            Question::OutputFolder | Question::OutputName => {
                settings.output_folder.as_deref().or(settings.input_folder.as_deref())
            }
        };
        if question == Question::OutputName {
            let Input { path, is_video, .. } = &self.entry_on_show()?.input;
            let medium = Medium::like(path, self.state.choices.format_for(*is_video));
            let stem = path.file_stem().unwrap_or_default();
            name = format!("{}_upscaled.{}", stem.display(), medium.extension(path).display());
        }
        self.dialogs.ask(question, folder, &name);
        Ok(())
    }

    pub fn take_answer(&mut self, question: Question, paths: Vec<PathBuf>) {
        let first = StoredPath(paths[0].clone());
        match question {
            Question::Files | Question::InputFolder => self.add(paths),
            Question::OutputFolder => {
                (self.state.choices.folder, self.state.settings.output_folder) =
                    (Some(first.clone()), Some(first));
            }
            Question::OutputName => match self.entry_on_show() {
                Ok(entry) => {
                    self.start(vec![entry.id], SaveOptions { output: Some(first), ..self.state.order() })
                }
                Err(error) => self.state.report(&error),
            },
        }
    }

    /// The whole result of the picture or the frame on show.
    fn copy(&mut self) -> Result<()> {
        let Some((subject, recipe)) = self.state.subject.clone().zip(self.state.recipe(RIGHT)) else {
            return Ok(());
        };
        let most_pixels = recipe.route.largest(subject.frame.size()).area();
        if most_pixels as u64 > self.max_pixels {
            return Err(Error::Usage(t!("copy-too-large").into()));
        }
        let upscaler = self.engine.upscaler(&recipe);
        let kept =
            self.state.target().map_or(Rect::whole(recipe.route.to), |target| target.kept(recipe.route.to));
        let clipboard = self.clipboard.clone();
        let copy = move || {
            let (image, route) = (&*subject.frame, &recipe.route);
            let whole = Preview { image, route, region: Rect::whole(route.from), is_rough: false };
            clipboard.copy(&upscaler.preview(whole, &Control::default())?.cropped(kept)?).map(|()| kept.size)
        };
        self.run_errand(move || Errand::Copied(copy()));
        Ok(())
    }
}
