#!/usr/bin/env bash
# Installs what the tests lack, then runs them. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
    libvulkan1 mesa-vulkan-drivers vulkan-validationlayers            # Vulkan on the CPU, and its checker
    xvfb xdotool weston libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1 # displays for the window
    curl # for `models --get`
    parallel # for the recipe in docs/cli.md
    ffmpeg libtiff-tools # to make test files
)

if command -v dpkg-query >/dev/null; then
    missing=()
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
    done
    if ((${#missing[@]})); then
        as_root=(env DEBIAN_FRONTEND=noninteractive)
        ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
    fi
else
    echo "This is not Debian or Ubuntu. The tests need your system's equivalents of: ${packages[*]}" >&2
fi

cargo test --release --locked "$@"
