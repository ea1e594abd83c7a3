"""Turns a release's folder into a Debian package or a macOS application. `release.py` calls these."""

import io
import plistlib
import shutil
import struct
import tarfile
import tempfile
from pathlib import Path

ASSETS = Path(__file__).parents[1] / "assets"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
CONTROL = """\
Package: vkupscale
Version: {version}
Architecture: {architecture}
Maintainer: The vkupscale project
Installed-Size: {kilobytes}
Depends: libc6 (>= 2.28), libgcc-s1, libvulkan1
Recommends: mesa-vulkan-drivers | vulkan-icd, ffmpeg, curl,
 libxkbcommon-x11-0, libxcursor1, libxi6, libx11-xcb1
Section: graphics
Priority: optional
Description: neural upscaler for pictures and video
 It makes pictures, comics and video larger, on a Vulkan GPU or on the CPU,
 from the command line or in a window.
"""
# These are offered under "Open with", by their endings.
ENDINGS = "png jpg jpeg webp avif jxl heic tif tiff bmp gif tga dds cbz mp4 m4v mov mkv webm avi mpg vob y4m"
# The Finder's own PATH leaves out the folders in which ffmpeg is installed.
PATH = "/opt/homebrew/bin:/usr/local/bin:/opt/local/bin:/usr/bin:/bin"


def tar(folder: Path) -> bytes:
    def owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "root", "root"
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        return member

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6, format=tarfile.GNU_FORMAT) as archive:
        archive.add(folder, ".", filter=owned_by_root)
    return packed.getvalue()


def deb(top: Path, version: str, target: str, out: Path) -> Path:
    """A package is an `ar` archive of three files, so no Debian tool is needed to make one."""
    architecture = ARCHITECTURES[target.split("-")[0]]
    with tempfile.TemporaryDirectory() as scratch:
        data, control = Path(scratch, "data"), Path(scratch, "control")
        for folder in ("bin", "share"):
            shutil.copytree(top / folder, data / "usr" / folder)
        shutil.copytree(top, data / "usr/share/doc/vkupscale", ignore=shutil.ignore_patterns("bin", "share"))
        kilobytes = sum(path.stat().st_size for path in data.rglob("*")) // 1024
        control.mkdir()
        text = CONTROL.format(version=version, architecture=architecture, kilobytes=kilobytes)
        (control / "control").write_text(text, "utf-8")
        members = {"debian-binary": b"2.0\n", "control.tar.gz": tar(control), "data.tar.gz": tar(data)}
    package = out / f"vkupscale_{version}_{architecture}.deb"
    with package.open("wb") as file:
        file.write(b"!<arch>\n")
        for name, contents in members.items():
            header = f"{name:16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(contents):<10}`\n"
            file.writelines([header.encode(), contents, b"\n" * (len(contents) % 2)])
    return package


def icns() -> bytes:
    def chunk(kind: bytes, contents: bytes) -> bytes:
        return kind + struct.pack(">I", 8 + len(contents)) + contents

    sizes = {b"ic07": "icon.png", b"ic09": "icon-512.png"}
    return chunk(b"icns", b"".join(chunk(kind, (ASSETS / name).read_bytes()) for kind, name in sizes.items()))


def app(top: Path, version: str, out: Path) -> Path:
    contents = out / "vkupscale.app" / "Contents"
    shutil.copytree(top / "bin", contents / "MacOS")
    shutil.copytree(top, contents / "Resources", ignore=shutil.ignore_patterns("bin"))
    (contents / "Resources" / "vkupscale.icns").write_bytes(icns())
    # As an alternative, it never becomes the program that a double click opens.
    role = {"CFBundleTypeRole": "Viewer", "LSHandlerRank": "Alternate"}
    about = {
        "CFBundleName": "vkupscale",
        "CFBundleIdentifier": "org.vkupscale.window",
        "CFBundlePackageType": "APPL",
        "CFBundleExecutable": "vkupscale-window",
        "CFBundleIconFile": "vkupscale.icns",
        "CFBundleVersion": version,
        "CFBundleShortVersionString": version,
        "CFBundleLocalizations": ["en", "zh-Hans"],
        "CFBundleDocumentTypes": [
            {"CFBundleTypeName": "Picture or video", "CFBundleTypeExtensions": ENDINGS.split(), **role},
            {"CFBundleTypeName": "Folder", "LSItemContentTypes": ["public.folder"], **role},
        ],
        "LSEnvironment": {"PATH": PATH},
        "NSHighResolutionCapable": True,
    }
    (contents / "Info.plist").write_bytes(plistlib.dumps(about))
    return contents.parent
