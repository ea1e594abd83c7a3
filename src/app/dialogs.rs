//! Asks for files and folders: in the system's dialog, or in one inside the window where there is none.

use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::time::{Duration, Instant};

use egui_file_dialog::{DialogState, FileDialog, FileDialogLabels};
use rfd::{AsyncFileDialog, FileHandle};

use super::mailbox::Mailbox;

const MAY_HAVE_NONE: bool = !cfg!(any(windows, target_os = "macos"));
/// A dialog that cannot be opened answers as one that was cancelled, but sooner than a person could.
const TOO_SOON: Duration = Duration::from_millis(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Question {
    Files,
    InputFolder,
    OutputFolder,
    OutputName,
}

#[derive(Clone)]
struct Request {
    question: Question,
    folder: PathBuf,
    name: String,
}

impl Request {
    fn title(&self) -> &'static str {
        match self.question {
            Question::Files => t!("dialog-files"),
            Question::InputFolder => t!("dialog-folder"),
            Question::OutputFolder => t!("dialog-place"),
            Question::OutputName => t!("dialog-name"),
        }
    }
}

pub(super) struct Dialogs {
    open: Option<Request>,
    inside: Option<FileDialog>,
    system_has_none: bool,
    /// What was picked, and how soon.
    answers: Mailbox<(Vec<PathBuf>, Duration)>,
}

impl Dialogs {
    pub fn new(context: &egui::Context) -> Self {
        Self { open: None, inside: None, system_has_none: false, answers: Mailbox::new(context) }
    }

    pub fn covers_window(&self) -> bool {
        self.inside.is_some()
    }

    /// It starts in `folder`, and suggests `name` for a new file.
    pub fn ask(&mut self, question: Question, folder: Option<&Path>, name: &str) {
        if self.open.is_some() {
            return;
        }
        let folder = folder.filter(|folder| folder.is_dir()).map(PathBuf::from);
        let folder = folder.or_else(dirs::picture_dir).or_else(dirs::home_dir).unwrap_or_default();
        let request = self.open.insert(Request { question, folder, name: name.into() }).clone();
        if self.system_has_none { self.ask_inside(request) } else { self.ask_system(&request) }
    }

    fn ask_system(&self, request: &Request) {
        let dialog = AsyncFileDialog::new().set_title(request.title()).set_directory(&request.folder);
        fn many(one: impl Future<Output = Option<FileHandle>> + Send + 'static) -> Picking {
            Box::pin(async { Some(vec![one.await?]) })
        }
        type Picking = Pin<Box<dyn Future<Output = Option<Vec<FileHandle>>> + Send>>;
        // macOS wants it made on this thread.
        let (start, picking): (_, Picking) = (
            Instant::now(),
            match request.question {
                Question::Files => Box::pin(dialog.pick_files()),
                Question::InputFolder | Question::OutputFolder => many(dialog.pick_folder()),
                Question::OutputName => many(dialog.set_file_name(&request.name).save_file()),
            },
        );
        self.answers.spawn(move || {
            let files = pollster::block_on(picking).unwrap_or_default();
            (files.iter().map(|file| file.path().into()).collect(), start.elapsed())
        });
    }

    fn ask_inside(&mut self, request: Request) {
        let mut dialog = FileDialog::new()
            .labels(labels())
            .title(request.title())
            .initial_directory(request.folder)
            .default_file_name(&request.name)
            .default_size([720.0, 420.0])
            .anchor(egui::Align2::CENTER_CENTER, [0.0, 0.0])
            .show_devices(false);
        match request.question {
            Question::Files => dialog.pick_multiple(),
            Question::InputFolder | Question::OutputFolder => dialog.pick_directory(),
            Question::OutputName => dialog.save_file(),
        }
        self.inside = Some(dialog);
    }

    /// Call it within a frame. Returns an answer, with at least one path.
    pub fn show(&mut self, context: &egui::Context) -> Option<(Question, Vec<PathBuf>)> {
        let paths = match &mut self.inside {
            Some(dialog) => match show_in_dark(dialog, context) {
                DialogState::Open => return None,
                DialogState::Picked(path) => vec![path],
                DialogState::PickedMultiple(paths) => paths,
                DialogState::Closed | DialogState::Cancelled => Vec::new(),
            },
            None => match self.answers.take()? {
                (paths, time) if paths.is_empty() && time < TOO_SOON && MAY_HAVE_NONE => {
                    self.system_has_none = true;
                    self.ask_inside(self.open.clone()?);
                    context.request_repaint();
                    return None;
                }
                (paths, _) => paths,
            },
        };
        self.inside = None;
        Some((self.open.take()?.question, paths)).filter(|answer| !answer.1.is_empty())
    }
}

/// Its search and path fields are black in any theme, which would hide the light theme's text.
fn show_in_dark(dialog: &mut FileDialog, context: &egui::Context) -> DialogState {
    let style = context.global_style();
    context.set_global_style(context.style_of(egui::Theme::Dark));
    let state = dialog.update(context).state().clone();
    context.set_global_style(style);
    state
}

fn labels() -> FileDialogLabels {
    FileDialogLabels {
        cancel: t!("cancel").into(),
        overwrite: t!("dialog.overwrite").into(),
        reload: t!("dialog.reload").into(),
        working_directory: t!("dialog.working-directory").into(),
        select_all: t!("dialog.select-all").into(),
        show_hidden: t!("dialog.show-hidden").into(),
        show_system_files: t!("dialog.show-system-files").into(),
        heading_pinned: t!("dialog.pinned").into(),
        heading_places: t!("dialog.places").into(),
        home_dir: t!("dialog.home").into(),
        desktop_dir: t!("dialog.desktop").into(),
        documents_dir: t!("dialog.documents").into(),
        downloads_dir: t!("dialog.downloads").into(),
        audio_dir: t!("dialog.audio").into(),
        pictures_dir: t!("dialog.pictures").into(),
        videos_dir: t!("dialog.videos").into(),
        pin_folder: t!("dialog.pin-folder").into(),
        unpin_folder: t!("dialog.unpin-folder").into(),
        rename_pinned_folder: t!("dialog.rename-pinned-folder").into(),
        selected_directory: t!("dialog.selected-directory").into(),
        selected_file: t!("dialog.selected-file").into(),
        selected_items: t!("dialog.selected-items").into(),
        file_name: t!("dialog.file-name").into(),
        open_button: t!("dialog.open").into(),
        save_button: t!("dialog.save").into(),
        cancel_button: t!("cancel").into(),
        overwrite_file_modal_text: t!("dialog.exists").into(),
        err_empty_folder_name: t!("dialog.empty-folder-name").into(),
        err_empty_file_name: t!("dialog.empty-file-name").into(),
        err_directory_exists: t!("dialog.directory-exists").into(),
        err_file_exists: t!("dialog.file-exists").into(),
        ..FileDialogLabels::default()
    }
}
