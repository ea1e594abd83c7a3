//! What to install, in the words of the system that this was built for.

pub(crate) const VULKAN: &str = if cfg!(windows) {
    "Install the newest driver from your GPU's maker"
} else if cfg!(target_os = "macos") {
    "Install it with `brew install molten-vk vulkan-loader`"
} else {
    "Install your GPU maker's driver, or libvulkan1 and mesa-vulkan-drivers"
};

pub(crate) const FFMPEG: &str = if cfg!(windows) {
    "`winget install ffmpeg`"
} else if cfg!(target_os = "macos") {
    "`brew install ffmpeg`"
} else {
    "`apt install ffmpeg`, or your distribution's like"
};
