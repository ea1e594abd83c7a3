//! `vkupscale models --get`: the only code that touches the network.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::Console;
use crate::media::output::{self, Output};
use crate::model::catalogue::{self, Listing};
use crate::model::folders;
use crate::{Error, Result};

/// It comes with Windows, macOS and nearly every Linux, and knows their certificates and proxies.
/// A TLS library of our own would need a C compiler to build.
const CURL: &str = "curl";
/// It follows redirections, and gives up after half a minute of silence.
const CURL_FLAGS: &str = "--disable --silent --show-error --fail --location --globoff --proto =https,http \
    --connect-timeout 30 --speed-time 30 --speed-limit 1 --url";

#[derive(Serialize)]
struct Download {
    #[serde(flatten)]
    listing: Listing,
    file: String,
}

pub(super) fn get(id: &str, folder: Option<PathBuf>, console: Console) -> Result<()> {
    let listing = catalogue::listings()?.into_iter().find(|listing| listing.id.eq_ignore_ascii_case(id));
    let listing = listing.ok_or_else(|| {
        Error::Usage(format!("the catalogue has no model {id}; see `vkupscale models --catalogue`"))
    })?;
    let folder = folder
        .or_else(folders::own)
        .ok_or(Error::Usage("there is no data folder; name one with -m".into()))?;
    let (path, Listing { id, author, licence, bytes, url, .. }) = (listing.path(&folder), &listing);
    console.notice(format_args!(
        "{id} is by {author}, under the licence {licence}: {:.1} MB from {url}",
        *bytes as f64 / 1e6
    ));

    match std::fs::File::open(&path) {
        Ok(file) => copy_verified(&listing, file, io::sink()).map_err(|_| {
            Error::file(&path, "it exists already, and is not the catalogue's file; move it away first")
        })?,
        Err(_) => download(&listing, &folder, console)?,
    }
    let download = Download { file: path.display().to_string(), listing };
    console.result(&download, |Download { listing, file }| {
        format!("{file} is ready; use it with -n {}\n", listing.id)
    })
}

fn download(listing: &Listing, folder: &Path, console: Console) -> Result<()> {
    let path = listing.path(folder);
    let locally = |error| Error::file(&path, error);
    std::fs::create_dir_all(folder).map_err(locally)?;
    output::sweep(folder);
    let mut file = Output::create(&path.as_path().into()).map_err(locally)?;

    let bar = if console.quiet { ProgressBar::hidden() } else { ProgressBar::new(listing.bytes) };
    bar.set_style(
        ProgressStyle::with_template("{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left")
            .expect("the template is valid"),
    );
    let outcome = fetch(listing, &bar, &mut file);
    bar.finish_and_clear();
    file.check().map_err(locally)?;
    outcome.map_err(|error| Error::file(Path::new(&listing.url), format!("{error}; nothing was saved")))?;
    file.commit().map_err(locally)
}

fn fetch(listing: &Listing, bar: &ProgressBar, target: impl Write) -> io::Result<()> {
    let mut command = Command::new(CURL);
    command.args(CURL_FLAGS.split(' ')).arg(&listing.url).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut curl =
        command.spawn().map_err(|error| io::Error::other(format!("downloading needs {CURL}: {error}")))?;
    let copied = copy_verified(listing, bar.wrap_read(curl.stdout.take().expect("it is piped")), target);
    let ending = curl.wait_with_output()?;
    // Past the stated length, it only complains that we stopped reading.
    if !ending.status.success() && bar.position() <= listing.bytes {
        return Err(io::Error::other(String::from_utf8_lossy(&ending.stderr).trim()));
    }
    copied
}

fn copy_verified(listing: &Listing, source: impl Read, mut target: impl Write) -> io::Result<()> {
    let mut bytes = Vec::new();
    source.take(listing.bytes.saturating_add(1)).read_to_end(&mut bytes)?;
    let checksum: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    if checksum != listing.sha256 {
        return Err(io::Error::other("its checksum is not the catalogue's"));
    }
    target.write_all(&bytes)
}
