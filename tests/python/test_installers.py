"""The macOS application has what the Finder reads. `.ci/install-check` installs the .deb."""

import os
import plistlib

from PIL import Image

import installers


def test_the_application_names_its_program_its_icon_and_what_it_opens(tmp_path):
    program = tmp_path / "top" / "bin" / "vkupscale-window"
    program.parent.mkdir(parents=True)
    program.touch(0o755)
    (tmp_path / "top" / "LICENSE-MIT").touch()
    contents = installers.app(tmp_path / "top", "1.2.3", tmp_path) / "Contents"
    about = plistlib.loads((contents / "Info.plist").read_bytes())
    assert os.access(contents / "MacOS" / about["CFBundleExecutable"], os.X_OK)
    assert (contents / "Resources" / "LICENSE-MIT").exists() and about["CFBundleVersion"] == "1.2.3"
    icon = Image.open(contents / "Resources" / about["CFBundleIconFile"])
    assert icon.size == (512, 512) and icon.convert("RGBA").getpixel((256, 256))[3] == 255
    assert {"jpg", "cbz", "mkv"} <= set(about["CFBundleDocumentTypes"][0]["CFBundleTypeExtensions"])
