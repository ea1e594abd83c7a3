//! Where models are looked for, besides the folder that the user names.

use std::path::PathBuf;

/// Returns the folder that downloads go to.
pub fn own() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("vkupscale").join("models"))
}

/// Lists the folder for downloads, and then those of Upscayl's installers.
pub(crate) fn all() -> impl Iterator<Item = PathBuf> {
    const FLATPAK: &str = "flatpak/app/org.upscayl.Upscayl/current/active/files/upscayl/resources/models";
    let system = |path: &str| Some(PathBuf::from(path));
    let upscayl = if cfg!(windows) {
        let roots = [
            std::env::var_os("ProgramFiles").map(PathBuf::from),
            dirs::data_local_dir().map(|local| local.join("Programs")),
        ];
        roots.map(|root| Some(root?.join(r"Upscayl\resources\models"))).into()
    } else if cfg!(target_os = "macos") {
        vec![system("/Applications/Upscayl.app/Contents/Resources/models")]
    } else {
        vec![
            system("/opt/Upscayl/resources/models"),
            system("/snap/upscayl/current/resources/models"),
            system("/var/lib").map(|root| root.join(FLATPAK)),
            dirs::data_dir().map(|root| root.join(FLATPAK)),
        ]
    };
    own().into_iter().chain(upscayl.into_iter().flatten())
}
