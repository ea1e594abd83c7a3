//! `vkupscale models --get`

use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::Console;
use crate::catalogue::{self, CatalogueEntry, download};
use crate::{Control, Error, Result};

#[derive(Serialize)]
struct Download {
    #[serde(flatten)]
    listing: CatalogueEntry,
    file: String,
}

pub(super) fn get(id: &str, folder: Option<PathBuf>, console: Console) -> Result<()> {
    let listing = catalogue::entries()?.into_iter().find(|listing| listing.id.eq_ignore_ascii_case(id));
    let listing = listing.ok_or_else(|| {
        Error::Usage(format!("the catalogue has no model {id}; see `vkupscale models --catalogue`").into())
    })?;
    let folder = folder
        .or_else(catalogue::folder)
        .ok_or(Error::Usage("there is no data folder; name one with -m".into()))?;
    let CatalogueEntry { id, author, licence, bytes, url, .. } = &listing;
    console.notice(format_args!(
        "{id} is by {author}, under the licence {licence}: {:.1} MB from {url}",
        *bytes as f64 / 1e6
    ));

    let bar = if console.quiet { ProgressBar::hidden() } else { ProgressBar::new(*bytes) };
    bar.set_style(
        ProgressStyle::with_template("{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left")
            .expect("the template is valid"),
    );
    let (shown, total) = (bar.clone(), *bytes as f64);
    let control =
        Control::default().with_progress(move |progress| shown.set_position((progress.share * total) as u64));
    let path = download(&listing, &folder, &control);
    bar.finish_and_clear();
    console.result(&Download { file: path?.display().to_string(), listing }, |Download { listing, file }| {
        format!("{file} is ready; use it with -n {}\n", listing.id)
    })
}
