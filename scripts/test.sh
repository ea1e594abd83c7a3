#!/usr/bin/env bash
# Installs what the tests lack, then runs them. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
    libvulkan1 mesa-vulkan-drivers vulkan-validationlayers            # Vulkan on the CPU, and its checker
    xvfb xdotool weston libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1 # displays for the window
    fonts-wqy-microhei # for names in Chinese, Japanese and Korean
    pulseaudio pulseaudio-utils # to record the window's sound
    at-spi2-core dbus-daemon gir1.2-atspi-2.0 python3-gi # to work it as a screen reader does
    curl # for `models --get`
    fish # to try its completion
    parallel # for the recipe in docs/cli.md
    ffmpeg libtiff-tools # to make test files
)

source scripts/apt.sh
apt_packages "${packages[@]}"

cargo test --release --locked "$@"
