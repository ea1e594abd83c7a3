//! The models on offer: built in, in the user's folders, and in the catalogue.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::language;
use super::mailbox::Mailbox;
use crate::catalogue::{self, CatalogueEntry, download};
use crate::{Control, Error, ModelInfo, ModelSet, Result};

pub(super) struct Offer {
    /// The model's name or file, as [`ModelSet::find`] takes it.
    pub key: PathBuf,
    pub name: String,
    pub purpose: String,
    /// A file is read only when it is wanted.
    models: Option<ModelSet>,
    is_loading: bool,
}

impl Offer {
    pub fn models(&self) -> Option<&ModelSet> {
        self.models.as_ref()
    }
}

enum Letter {
    Loaded(PathBuf, Result<ModelSet>),
    Progress(String, f64),
    Downloaded(String, Result<PathBuf>),
}

pub(super) enum Download {
    Running(Control, f64),
    Failed(Error),
}

pub(super) struct ModelMenu {
    pub offers: Vec<Offer>,
    pub catalogue: Result<Vec<CatalogueEntry>>,
    /// The downloads that are running or have failed, by the catalogue's ids.
    pub downloads: HashMap<String, Download>,
    pub folder: PathBuf,
    mailbox: Mailbox<Letter>,
}

/// A file goes by its whole path, so that it is found again from anywhere.
pub(super) fn key_of(name: &Path) -> PathBuf {
    std::path::absolute(name)
        .ok()
        .filter(|path| path.is_file() && name.extension().is_some())
        .unwrap_or(name.into())
}

pub(super) fn purpose_of(listing: &CatalogueEntry) -> String {
    let says_something = |tag: &&String| !["research", "general-upscaler"].contains(&tag.as_str());
    let tags = Vec::from_iter(listing.tags.iter().filter(says_something).map(|tag| tag.replace('-', " ")));
    t!("model-for", tags = tags.join(", "))
}

impl ModelMenu {
    pub fn new(folder: &Path, context: &egui::Context) -> Self {
        let (catalogue, mailbox) = (catalogue::entries(), Mailbox::new(context));
        let mut menu =
            Self { offers: Vec::new(), catalogue, downloads: HashMap::new(), folder: folder.into(), mailbox };
        for ModelInfo { name, file, purpose, .. } in ModelSet::list(folder) {
            let offer = menu.offer(&file.map_or(name.clone().into(), |file| key_of(&file)));
            if purpose.is_some() {
                offer.models = ModelSet::built_in(&name);
                offer.purpose = language::find(&format!("purpose-{name}")).unwrap_or_default().into();
            }
        }
        menu
    }

    pub fn get(&self, key: &Path) -> Option<&Offer> {
        self.offers.iter().find(|offer| offer.key == key)
    }

    pub fn models(&self, key: &Path) -> Option<&ModelSet> {
        self.get(key)?.models()
    }

    /// Adds it if it is new.
    fn offer(&mut self, key: &Path) -> &mut Offer {
        let index = self.offers.iter().position(|offer| offer.key == key).unwrap_or_else(|| {
            let name = if key.is_absolute() { key.file_stem().unwrap_or_default() } else { key.as_os_str() };
            let listing = self.catalogue.iter().flatten().find(|listing| name == listing.id.as_str());
            let folder = key.parent().and_then(Path::file_name).map(|folder| folder.display().to_string());
            let own = folder.map_or(t!("model-own").into(), |folder| t!("model-own-from", folder = folder));
            let purpose = listing.map_or(own, purpose_of);
            let (key, name) = (key.into(), name.display().to_string());
            self.offers.push(Offer { key, name, purpose, models: None, is_loading: false });
            self.offers.len() - 1
        });
        &mut self.offers[index]
    }

    pub fn put(&mut self, key: &Path, models: ModelSet) {
        self.offer(key).models = Some(models);
    }

    /// Lets go of a model, so that its file is read again.
    pub fn forget(&mut self, key: &Path) {
        self.offer(key).models = None;
    }

    /// Loads these, and lets go of the other files, which may be large.
    pub fn keep_loaded(&mut self, keys: &[&Path]) {
        for offer in self.offers.iter_mut().filter(|offer| offer.key.is_absolute()) {
            offer.models.take_if(|_| !keys.contains(&offer.key.as_path()));
        }
        for &key in keys {
            let offer = self.offer(key);
            if offer.models.is_none() && !std::mem::replace(&mut offer.is_loading, true) {
                let (key, folder) = (key.to_owned(), self.folder.clone());
                self.mailbox.spawn(move || Letter::Loaded(key.clone(), ModelSet::find(key, folder)));
            }
        }
    }

    pub fn downloaded(&self, listing: &CatalogueEntry) -> Option<&Offer> {
        self.offers.iter().find(|offer| offer.name == listing.id)
    }

    pub fn download(&mut self, id: &str) {
        let Some(listing) = self.catalogue.iter().flatten().find(|listing| listing.id == id).cloned() else {
            return;
        };
        let (outbox, own_id) = (self.mailbox.outbox(), listing.id.clone());
        let control = Control::default()
            .with_progress(move |progress| _ = outbox.post(Letter::Progress(own_id.clone(), progress.share)));
        self.downloads.insert(id.into(), Download::Running(control.clone(), 0.0));
        let folder = catalogue::folder().unwrap_or(self.folder.clone());
        self.mailbox
            .spawn(move || Letter::Downloaded(listing.id.clone(), download(&listing, &folder, &control)));
    }

    /// Returns the next model that could not be loaded, and why. It is no longer on offer.
    pub fn receive(&mut self) -> Option<(PathBuf, Error)> {
        loop {
            match self.mailbox.take()? {
                Letter::Loaded(key, Ok(models)) => {
                    let offer = self.offer(&key);
                    (offer.models, offer.is_loading) = (Some(models), false);
                }
                Letter::Loaded(key, Err(error)) => {
                    self.offers.retain(|offer| offer.key != key);
                    return Some((key, error));
                }
                Letter::Progress(id, done) => {
                    if let Some(Download::Running(_, share)) = self.downloads.get_mut(&id) {
                        *share = done;
                    }
                }
                Letter::Downloaded(id, outcome) => {
                    self.downloads.remove(&id);
                    match outcome {
                        Ok(file) => _ = self.offer(&key_of(&file)),
                        Err(Error::Cancelled) => {}
                        Err(error) => _ = self.downloads.insert(id, Download::Failed(error)),
                    }
                }
            }
        }
    }
}

impl Drop for ModelMenu {
    fn drop(&mut self) {
        for download in self.downloads.values() {
            if let Download::Running(control, _) = download {
                control.cancel();
            }
        }
    }
}
