//! Settings that are stored for another day, with rules by path.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::Settings;
use crate::job::globs::Globs;
use crate::media::output::write_file;
use crate::{Error, ModelSet, Result};

const VERSION: i64 = 1;
const MOST_BYTES: u64 = 1 << 20;
/// These say what one run is to do, and would be a surprise or a danger in the next.
const NEVER_SAVED: [&str; 5] = ["output", "overwrite", "shard", "watch", "dry-run"];

/// Settings for all files, and others for those whose paths match a pattern.
#[derive(Clone, Debug, Default)]
pub struct Preset {
    pub(crate) common: Section,
    /// Each rule has its patterns. A later one wins.
    pub(crate) rules: Vec<(Vec<String>, Section)>,
    /// These win over the rules.
    overrides: Settings,
    globs: Globs,
    /// The rule that each pattern of `globs` belongs to.
    owners: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Section {
    pub settings: Settings,
    /// The file and the line that name its model.
    pub model_place: Option<String>,
}

impl From<Settings> for Preset {
    fn from(settings: Settings) -> Self {
        Self::default().overridden_by(&settings)
    }
}

impl Preset {
    fn folder() -> Option<PathBuf> {
        Some(dirs::config_dir()?.join("vkupscale").join("presets"))
    }

    /// Returns the file that `name` stands for: itself if it ends in `.toml`, and otherwise one among the user's.
    pub fn path(name: &Path) -> Result<PathBuf> {
        if name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            return Ok(name.into());
        }
        if name.file_name() != Some(name.as_os_str()) {
            return Err(Error::Usage(message!(
                "{}: a preset is a plain name, or a file that ends in .toml",
                name.display()
            )));
        }
        let folder =
            Self::folder().ok_or_else(|| Error::file(name, "this user has no folder for presets"))?;
        Ok(folder.join(name).with_added_extension("toml"))
    }

    /// Lists the names of the user's presets.
    pub fn names() -> Vec<String> {
        let is_preset = |path: &Path| path.extension().is_some_and(|extension| extension == "toml");
        let files = Self::folder().and_then(|folder| crate::host::files_in(&folder, is_preset).ok());
        files.iter().flatten().filter_map(|file| Some(file.file_stem()?.to_str()?.into())).collect()
    }

    /// Reads the preset that `name` stands for. A mistake is refused with its line.
    pub fn load(name: impl AsRef<Path>) -> Result<Self> {
        let (name, mut bytes) = (name.as_ref(), Vec::new());
        let path = Self::path(name)?;
        if path != name && !path.exists() {
            let known = Some(Self::names().join(", ")).filter(|names| !names.is_empty());
            let known =
                known.map_or("none has been saved".into(), |names| format!("the saved ones are {names}"));
            return Err(Error::file(name, format!("there is no such preset; {known}")));
        }
        let read =
            |file| std::io::Read::read_to_end(&mut std::io::Read::take(file, MOST_BYTES + 1), &mut bytes);
        if std::fs::File::open(&path).and_then(read).map_err(|error| Error::file(&path, error))? as u64
            > MOST_BYTES
        {
            return Err(Error::file(&path, "a preset may have at most 1 MiB"));
        }
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Source { path: &path, text: &text };
        match text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed) {
            Some(at) => Err(source.mistake(at..at, "it is not UTF-8; save the file with that encoding")),
            None => source.preset(),
        }
    }

    /// Returns this with `settings` winning over all that it says.
    pub fn overridden_by(mut self, settings: &Settings) -> Self {
        self.overrides = settings.over(&self.overrides);
        self
    }

    /// Lists the rules that match a path below the named folder.
    pub(crate) fn matching(&self, path: &Path) -> Vec<usize> {
        let mut rules = Vec::from_iter(self.globs.matching(path).into_iter().map(|glob| self.owners[glob]));
        rules.dedup();
        rules
    }

    pub(crate) fn under(&self, rules: &[usize]) -> Section {
        let sections = rules.iter().map(|&rule| &self.rules[rule].1);
        let last = Section { settings: self.overrides.clone(), model_place: None };
        sections.chain([&last]).fold(self.common.clone(), |lower, upper| Section {
            model_place: if upper.settings.overrule("model") {
                upper.model_place.clone()
            } else {
                lower.model_place
            },
            settings: upper.settings.over(&lower.settings),
        })
    }

    /// Returns the settings for a file at `path` below the named folder, or with `None` those under no rule.
    pub fn settings(&self, path: Option<&Path>) -> Settings {
        self.under(&path.map(|path| self.matching(path)).unwrap_or_default()).settings
    }

    fn to_text(&self) -> String {
        let table = |settings: Settings| {
            let mut settings = settings.only(|key| !NEVER_SAVED.contains(&key));
            // It must be found again from any folder.
            let request = settings.request().unwrap_or_default();
            let model = request.model.filter(|name| name.is_file() && name.extension().is_some());
            for (key, path) in [("model", model), ("model-dir", request.model_folder)] {
                path.and_then(|path| settings.set(key, std::path::absolute(path).ok()?).ok());
            }
            settings.stored()
        };
        let rule = |(patterns, rule): &(Vec<String>, Section)| {
            let patterns: toml::Value =
                if let [only] = &patterns[..] { only.as_str().into() } else { patterns.clone().into() };
            format!(
                "\n[[rule]]\nmatch = {patterns}\n{}",
                table(rule.settings.only(|key| !self.overrides.overrule(key)))
            )
        };
        format!(
            "version = {VERSION}\n{}{}",
            table(self.settings(None)),
            String::from_iter(self.rules.iter().map(rule))
        )
    }

    /// Stores it under `name`, and returns its file. If that replaces a file with rules or with anything written
    /// by hand, the old one is kept, and its new name is returned too.
    pub fn save(&self, name: impl AsRef<Path>) -> Result<(PathBuf, Option<PathBuf>)> {
        let (path, text) = (Self::path(name.as_ref())?, self.to_text());
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder).map_err(|error| Error::file(folder, error))?;
        let is_plain = |bytes: &[u8]| {
            bytes == text.as_bytes()
                || Self::load(&path)
                    .is_ok_and(|old| old.rules.is_empty() && old.to_text().as_bytes() == bytes)
        };
        let mut spares = (1..).map(|number| path.with_added_extension(format!("{number}.bak")));
        let old = std::fs::read(&path).ok().filter(|bytes| !is_plain(bytes));
        let spare = old.and_then(|_| spares.find(|spare| !spare.exists()));
        spare.iter().try_for_each(|spare| {
            std::fs::copy(&path, spare).map(drop).map_err(|error| Error::file(spare, error))
        })?;
        write_file(&path, text.as_bytes()).map(|()| (path, spare))
    }
}

/// A preset's text, while it is being read.
struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn place(&self, span: Range<usize>) -> String {
        format!(
            "{}, line {}",
            self.path.display(),
            1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count()
        )
    }

    fn mistake(&self, span: Range<usize>, cause: impl std::fmt::Display) -> Error {
        Error::Usage(message!("{}: {cause}", self.place(span)))
    }

    fn value(&self, value: &toml::Spanned<DeValue>) -> Result<toml::Value> {
        toml::Value::deserialize(ValueDeserializer::from(value.clone()))
            .map_err(|error| self.mistake(value.span(), error.message()))
    }

    fn preset(&self) -> Result<Preset> {
        let parsed = DeTable::parse(self.text)
            .map_err(|error| self.mistake(error.span().unwrap_or_default(), error.message()));
        let mut table = parsed?.into_inner();
        if let Some(version) =
            table.remove("version").filter(|own| self.value(own).ok() != Some(VERSION.into()))
        {
            return Err(
                self.mistake(version.span(), format_args!("this release reads only version {VERSION}"))
            );
        }
        let rules = table.remove("rule");
        let mut preset = Preset { common: self.section(&table, false)?, ..Preset::default() };
        let misshapen =
            |span| self.mistake(span, "a rule starts with [[rule]], and has a match such as \"ui/**\"");
        let rules =
            rules.as_ref().map(|rules| rules.get_ref().as_array().ok_or_else(|| misshapen(rules.span())));
        for rule in rules.transpose()?.into_iter().flatten() {
            let mut table = rule.get_ref().as_table().ok_or_else(|| misshapen(rule.span()))?.clone();
            let stated = table.remove("match").ok_or_else(|| misshapen(rule.span()))?;
            let patterns: Vec<String> = match self.value(&stated)? {
                toml::Value::String(only) => vec![only],
                many => many.try_into().map_err(|_| misshapen(stated.span()))?,
            };
            Globs::new(&patterns).map_err(|cause| self.mistake(stated.span(), cause))?;
            let section = self.section(&table, true)?;
            section
                .settings
                .over(&preset.common.settings)
                .request()
                .map_err(|error| self.mistake(rule.span(), error))?;
            preset.owners.extend(patterns.iter().map(|_| preset.rules.len()));
            preset.rules.push((patterns, section));
        }
        preset.globs = Globs::new(preset.rules.iter().flat_map(|rule| &rule.0))
            .map_err(|cause| Error::file(self.path, cause))?;
        Ok(preset)
    }

    fn section(&self, table: &DeTable, is_rule: bool) -> Result<Section> {
        let (mut section, mut entries) = (Section::default(), Vec::from_iter(table));
        entries.sort_by_key(|(key, _)| key.span().start);
        for (stated, value) in entries {
            let mistake = |cause: String| self.mistake(stated.span(), cause);
            let key = super::find(stated.get_ref()).map_err(|error| mistake(error.to_string()))?.0;
            if is_rule && !Settings::is_for_a_file(key) {
                return Err(mistake(format!(
                    "{key} is for the whole run, so it belongs above the first rule"
                )));
            }
            let mut value = self.value(value)?;
            if let Some(rival) = Settings::rivals(key)
                .find(|rival| value != false.into() && section.settings.get(rival).is_some())
            {
                return Err(mistake(format!("{key} cannot be used with {rival}")));
            }
            // A preset may travel in a folder with its models.
            if let ("model" | "model-dir", toml::Value::String(name)) = (key, &mut value) {
                let beside = self.path.parent().unwrap_or(self.path).join(&*name);
                let is_there = if key == "model" {
                    beside.is_file() && ModelSet::PURPOSES.iter().all(|own| own.0 != name)
                } else {
                    beside.is_dir()
                };
                beside.to_str().filter(|_| is_there).into_iter().for_each(|path| *name = path.into());
            }
            let set = section.settings.set_stored(key, &value).and_then(|()| section.settings.request());
            set.map_err(|error| mistake(format!("{key} = {value}: {error}")))?;
            if key == "model" {
                section.model_place = Some(self.place(stated.span()));
            }
        }
        Ok(section)
    }
}
