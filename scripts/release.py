"""Builds the archive that people download, and a .deb or a macOS .app, with the licences of all in them.

Example: python3 scripts/release.py x86_64-unknown-linux-gnu x86_64-pc-windows-gnu
Each target needs `rustup target add` and a linker; for Windows under Debian, gcc-mingw-w64-x86-64-win32.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import installers

ROOT = Path(__file__).parents[1]
PROGRAMS = ["vkupscale", "vkupscale-window"]
DOCUMENTS = [
    "README.md",
    "CHANGELOG.md",
    "LICENSE-MIT",
    "LICENSE-APACHE",
    "weights/README.md",
    "assets/README.md",
]
# As they lie below a prefix such as ~/.local.
DESKTOP_FILES = {
    "assets/vkupscale.desktop": "share/applications/vkupscale.desktop",
    "assets/icon.svg": "share/icons/hicolor/scalable/apps/vkupscale.svg",
}
LICENCE_NAME = re.compile(
    r"(?i)(un)?licen[cs]e|copying|copyright|notice|patents|[ou]fl\.txt|hack-regular\.txt"
)


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=ROOT, encoding="utf-8")


def licences(packages: list[dict[str, Any]], target: str) -> str:
    """Crates that share a text are listed together above it."""
    tree = cargo(
        "tree", "--package=vkupscale", "--edges=normal,no-proc-macro", "--prefix=none", "--target", target
    )
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}
    crates: dict[str, list[str]] = {}
    for package in packages:
        if (package["name"], "v" + package["version"]) not in linked:
            continue
        folder = Path(package["manifest_path"]).parent
        files = [
            path for path in sorted(folder.rglob("*")) if path.is_file() and LICENCE_NAME.match(path.name)
        ]
        texts = [path.read_text("utf-8", "replace").strip() for path in files if path.suffix != ".rs"]
        home = package["repository"] or "https://crates.io/crates/" + package["name"]
        title = f"{package['name']} {package['version']} ({package['license']}), {home}"
        for text in texts or [
            "These crates carry no licence file. Their terms are the standard ones named above."
        ]:
            crates.setdefault(text, []).append(title)
    return "".join("\n".join(["=" * 80, *titles, "", text, "", ""]) for text, titles in crates.items())


def release(target: str, profile: str, built: Path | None, out: Path) -> list[Path]:
    about = json.loads(cargo("metadata", "--format-version=1", "--filter-platform", target))
    version = next(package["version"] for package in about["packages"] if package["name"] == "vkupscale")
    name, is_windows = f"vkupscale-{version}-{target}", "windows" in target
    if built is None:
        cargo("build", "--bins", "--profile", profile, "--target", target)
        built = Path(about["target_directory"], target, profile)

    files = {ROOT / document: document for document in DOCUMENTS}
    for program in PROGRAMS:
        files |= (
            {built / f"{program}.exe": f"{program}.exe"}
            if is_windows
            else {built / program: f"bin/{program}"}
        )
    if "linux" in target:
        files |= {ROOT / source: place for source, place in DESKTOP_FILES.items()}
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch, name)
        shutil.copytree(ROOT / "docs", top / "docs")
        for source, place in files.items():
            (top / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, top / place)
        (top / "THIRD-PARTY-LICENCES.txt").write_text(licences(about["packages"], target), "utf-8")
        made = [Path(shutil.make_archive(str(out / name), "zip" if is_windows else "gztar", scratch, name))]
        if "linux" in target:
            made.append(installers.deb(top, version, target, out))
        if "apple" in target:
            bundle = installers.app(top, version, Path(scratch))
            made.append(Path(shutil.make_archive(str(out / f"{name}.app"), "zip", scratch, bundle.name)))
        return made


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--profile", default="release", help="cargo's; default: release")
    parser.add_argument("--out", type=Path, default=ROOT / "target" / "dist", help="default: target/dist")
    parser.add_argument("--built", type=Path, help="a folder with the programs, to use them as they are")
    arguments = parser.parse_args()
    for target in arguments.targets:
        print(*release(target, arguments.profile, arguments.built, arguments.out.resolve()), sep="\n")


if __name__ == "__main__":
    main()
