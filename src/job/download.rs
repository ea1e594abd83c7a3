//! Fetches a model of the catalogue: the only code that touches the network.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};

use sha2::{Digest, Sha256};

use crate::media::output::{self, Output};
use crate::media::tool;
use crate::model::catalogue::CatalogueEntry;
use crate::{Control, Error, Result};

/// It comes with Windows, macOS and nearly every Linux, and knows their certificates.
/// A TLS library of our own would need a C compiler to build.
const CURL: &str = "curl";
/// It follows redirections, and gives up after half a minute of silence.
const CURL_FLAGS: &str = "--disable --silent --show-error --fail --location --globoff --proto =https,http \
    --connect-timeout 30 --speed-time 30 --speed-limit 1 --url";
const PIECE_BYTES: u64 = 1 << 16;

/// Returns the file's path. One that is in `folder` already is only verified.
pub fn download(listing: &CatalogueEntry, folder: &Path, control: &Control) -> Result<PathBuf> {
    let path = listing.path(folder);
    let locally = |error| Error::file(&path, error);
    if let Ok(file) = std::fs::File::open(&path) {
        let mut bytes = Vec::new();
        file.take(listing.bytes.saturating_add(1)).read_to_end(&mut bytes).map_err(locally)?;
        let cause = "it exists already, and is not the catalogue's file; move it away first";
        return verify(listing, &bytes).map_err(|_| Error::file(&path, cause)).map(|()| path);
    }
    std::fs::create_dir_all(folder).map_err(locally)?;
    output::sweep(folder);
    let mut file = Output::create(&path.as_path().into()).map_err(locally)?;
    let fetched = fetch(listing, control).and_then(|bytes| verify(listing, &bytes).map(|()| bytes));
    control.check()?;
    let bytes = fetched
        .map_err(|error| Error::file(Path::new(&listing.url), format!("{error}; nothing was saved")))?;
    let _ = file.write_all(&bytes); // Reported by `commit`.
    file.commit().map_err(locally).map(|()| path)
}

/// Reads up to one byte more than the catalogue states, so that a longer file is noticed.
fn fetch(listing: &CatalogueEntry, control: &Control) -> io::Result<Vec<u8>> {
    let mut command = Command::new(CURL);
    command.args(CURL_FLAGS.split(' ')).arg(&listing.url).stdout(Stdio::piped()).stderr(Stdio::piped());
    tool::hide_console(&mut command);
    #[cfg(any(windows, target_os = "macos"))]
    command.envs(system_proxies(&listing.url));
    let mut curl =
        command.spawn().map_err(|error| io::Error::other(format!("downloading needs {CURL}: {error}")))?;
    let mut source = curl.stdout.take().expect("it is piped").take(listing.bytes.saturating_add(1));

    // A silent server must not delay a cancel, so another thread waits for it.
    let ((outbox, pieces), mut bytes) = (channel(), Vec::new());
    std::thread::spawn(move || {
        let mut piece = Vec::new();
        while (&mut source).take(PIECE_BYTES).read_to_end(&mut piece).is_ok_and(|count| count > 0) {
            let _ = outbox.send(std::mem::take(&mut piece));
        }
    });
    loop {
        match pieces.recv_timeout(Control::GLANCE) {
            _ if control.is_cancelled() => break curl.kill()?,
            Ok(piece) => bytes.extend(piece),
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        }
        control.report(bytes.len() as f64 / listing.bytes as f64);
    }
    let ending = curl.wait_with_output()?;
    // Past the stated length, it only complains that we stopped reading.
    if !ending.status.success() && bytes.len() as u64 <= listing.bytes {
        return Err(io::Error::other(String::from_utf8_lossy(&ending.stderr).trim()));
    }
    Ok(bytes)
}

/// The proxies in the system's settings, as the variables that curl reads. The user's own variables win.
#[cfg(any(windows, target_os = "macos"))]
fn system_proxies(url: &str) -> Vec<(String, String)> {
    let is_set =
        |name: &str| [name.into(), name.to_uppercase()].iter().any(|name| std::env::var_os(name).is_some());
    let settings = proxy_cfg::get_proxy_config().ok().flatten();
    let Some(settings) =
        settings.filter(|settings| settings.use_proxy_for_address(url) && !is_set("all_proxy"))
    else {
        return Vec::new();
    };
    let variable = |scheme: &str| {
        let proxy = settings.proxies.get(scheme).or(settings.proxies.get("*"))?;
        Some((format!("{scheme}_proxy"), proxy.clone())).filter(|(name, _)| !is_set(name))
    };
    ["http", "https"].into_iter().filter_map(variable).collect()
}

fn verify(listing: &CatalogueEntry, bytes: &[u8]) -> io::Result<()> {
    if hex::encode(Sha256::digest(bytes)) == listing.sha256 {
        Ok(())
    } else {
        Err(io::Error::other("its checksum is not the catalogue's"))
    }
}
