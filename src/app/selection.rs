//! Whose choices the side panel shows: those that files share, a selection's own, or a preset's.

use std::path::Path;
use std::sync::Arc;

use super::choices::Choices;
use super::shell::App;
use super::state::Banner;
use super::worklist::{Entry, Id};
use crate::{Preset, Result};

/// Where the choices in the side panel came from.
#[derive(Default)]
pub(super) struct Source {
    /// They were these, when they were last stored or fetched.
    choices: Choices,
    /// The file whose own they are, if they are not the shared ones.
    owner: Option<Id>,
    /// The preset whose rules apply to files that are added, until the shared choices are changed.
    preset: Option<Preset>,
}

impl Source {
    pub fn is_own(&self) -> bool {
        self.owner.is_some()
    }
}

impl App {
    /// Stores any change to the side panel's choices, and then fetches those of the file on show.
    pub fn keep_choices(&mut self) {
        if self.state.choices != self.source.choices {
            match self.source.owner {
                Some(owner) => self.give(owner, Some(self.state.choices.clone())),
                None => {
                    (self.state.settings.choices, self.source.preset) = (self.state.choices.clone(), None)
                }
            }
        }
        let entry = self.feed.wanted.as_ref().and_then(|path| self.worklist.of_path(path));
        let own = entry.and_then(|entry| entry.own.as_deref());
        let choices = own.unwrap_or(&self.state.settings.choices);
        if *choices != self.source.choices || *choices != self.state.choices {
            self.source.choices = choices.clone();
            self.state.choices = choices.clone();
        }
        self.source.owner = own.and(entry).map(|entry| entry.id);
        self.state.marks = entry.map(|entry| entry.input.marks).unwrap_or_default();
    }

    fn give(&mut self, first: Id, choices: Option<Choices>) {
        let choices = choices.map(Arc::new);
        let selection =
            self.worklist.entries.iter_mut().filter(|entry| entry.is_selected || entry.id == first);
        selection.for_each(|entry| entry.own = choices.clone());
    }

    /// With `None`, the selected files follow the shared choices again.
    pub fn give_selection(&mut self, choices: Option<Choices>) {
        if let Some(shown) = self.wanted_entry().map(|entry| entry.id) {
            self.give(shown, choices);
        }
    }

    /// Applies it to the selection if that has choices of its own, and otherwise to all files.
    pub fn use_preset(&mut self, name: &str) -> Result<()> {
        let (preset, owner) = (Preset::load(name)?, self.source.owner);
        let common = self.state.choices.replaced_by(&preset.settings(None))?;
        let is_meant = |entry: &&mut Entry| owner.is_none_or(|owner| entry.is_selected || entry.id == owner);
        for entry in self.worklist.entries.iter_mut().filter(is_meant) {
            entry.own = under_rules(&preset, &common, entry)?.or(owner.map(|_| Arc::new(common.clone())));
        }
        if owner.is_none() {
            (self.state.settings.choices, self.source.preset) = (common, Some(preset));
        }
        self.state.message = Some(Banner::Done(t!("preset-used", name = name), None));
        Ok(())
    }

    /// Gives new files what the rules of the preset in use say for them.
    pub fn follow_rules(&mut self, ids: &[Id]) {
        let Some(preset) = &self.source.preset else { return };
        let common = &self.state.settings.choices;
        let outcome = ids.iter().try_for_each(|&id| match self.worklist.get_mut(id) {
            Some(entry) if entry.own.is_none() => {
                under_rules(preset, common, entry).map(|own| entry.own = own)
            }
            _ => Ok(()),
        });
        outcome.unwrap_or_else(|error| self.state.report(&error));
    }

    /// Saves the choices as they apply to the kind of file on show.
    pub fn save_preset(&mut self, name: &str) -> Result<()> {
        let preset = Preset::from(self.state.choices.settings(self.state.is_video)?);
        let text = match preset.save(Path::new(name))? {
            (_, Some(spare)) => t!("preset-saved-over", name = name, spare = super::ui::name_of(&spare)),
            (_, None) => t!("preset-saved", name = name),
        };
        self.state.message = Some(Banner::Done(text, None));
        self.list_presets_and_devices();
        Ok(())
    }
}

/// Returns the choices of `entry`, if a rule makes them differ from `common`.
fn under_rules(preset: &Preset, common: &Choices, entry: &Entry) -> Result<Option<Arc<Choices>>> {
    let own = preset.settings(Some(&entry.input.found().relative_path()));
    (own != preset.settings(None)).then(|| common.replaced_by(&own).map(Arc::new)).transpose()
}
