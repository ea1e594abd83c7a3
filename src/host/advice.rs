//! What to install, in the words of the system that this was built for.

pub(crate) const VULKAN: &str = if cfg!(windows) {
    "Install the newest driver from your GPU's maker"
} else if cfg!(target_os = "macos") {
    "Install it with `brew install molten-vk vulkan-loader`"
} else {
    "Install your GPU maker's driver, or libvulkan1 and mesa-vulkan-drivers"
};

/// Returns the command that installs ffmpeg on this system.
pub fn ffmpeg_install_command() -> &'static str {
    let on_linux = [
        ("/usr/bin/dnf", "sudo dnf install ffmpeg"),
        ("/usr/bin/pacman", "sudo pacman -S ffmpeg"),
        ("/usr/bin/zypper", "sudo zypper install ffmpeg"),
        ("/sbin/apk", "sudo apk add ffmpeg"),
    ];
    if cfg!(windows) {
        "winget install ffmpeg"
    } else if cfg!(target_os = "macos") {
        "brew install ffmpeg"
    } else {
        let known = on_linux.into_iter().find(|(manager, _)| std::path::Path::new(manager).exists());
        known.map_or("sudo apt install ffmpeg", |(_, command)| command)
    }
}
