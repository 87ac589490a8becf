"""Holds the source to the table in docs/architecture.md: each place may use only what its row names."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# What is restricted besides the library's own modules, and how its use shows.
FOREIGN = {
    "FFmpeg": r"\bffmpeg_next\b",
    "wgpu": r"\bwgpu::",
    "cudarc": r"\bcudarc::",
    "ort": r"\bort::",
    "threads": r"\bthread::|\bcrossbeam_channel\b|\bMutex\b|\bCondvar\b",
    "clocks": r"\b(Instant|SystemTime)\b",
    "unsafe": r"\bunsafe\b",
}
# Packages that must not be among another's dependencies.
APART = {"syncview": "gstreamer-sys", "gst-plugin-syncview": "ffmpeg-sys-next"}


def rules() -> tuple[dict[Path, set[str]], set[str]]:
    """What each place may use, and what all may."""
    allowed: dict[Path, set[str]] = {}
    page = (ROOT / "docs/architecture.md").read_text()
    for places, uses in re.findall(r"^\| (`(?:src|plugins)/.*?) \|.*\|(.*)\|$", page.split("\n## ")[0], re.M):
        for place in re.findall(r"`(.*?)`", places):
            allowed[ROOT / place] = set(re.findall(r"\w+", uses))
    return allowed, set(re.findall(r"`(\w+)`", page.split("Any place may use ")[1].split(".")[0]))


def code(path: Path) -> str:
    """A file without its comments and its unit tests."""
    return re.sub(r"//.*", "", re.split(r"#\[cfg\(test\)\]\nmod tests \{", path.read_text())[0])


def homes() -> dict[str, str]:
    """The module behind each name at the library's root."""
    root = code(ROOT / "src/lib.rs")
    found = {name: name for name in re.findall(r"\bmod (\w+);", root)}
    for module, names in re.findall(r"(\w+)::(\{.*?\}|\w+)", root, re.S):
        found.update(dict.fromkeys(re.findall(r"\w+", names), module))
    return found


def used(path: Path, home: dict[str, str]) -> set[str]:
    text = code(path)
    names = {name for name, sign in FOREIGN.items() if re.search(sign, text)}
    if path.is_relative_to(ROOT / "src/bin") or not path.is_relative_to(ROOT / "src"):
        # The compiler keeps other crates to the public API.
        return names
    parts = path.relative_to(ROOT / "src").with_suffix("").parts
    to_root = "super::" * (len(parts) - (parts[-1] == "mod"))
    for tree in re.findall(rf"\b(?:crate::|{to_root})(\{{[^;]*\}}|\w+)", text):
        names |= {home[name] for name in re.findall(r"(?<!::)\b\w+", tree) if name in home}
    return names - {parts[0]}


def main() -> None:
    (allowed, common), home = rules(), homes()
    faults = [f"{place}: is in the table, but not there" for place in allowed if not place.exists()]
    spare = {place: set(names) for place, names in allowed.items()}
    for path in sorted([*ROOT.glob("src/**/*.rs"), *ROOT.glob("plugins/*/src/**/*.rs")]):
        place = next((place for place in [path, *path.parents] if place in allowed), None)
        if path.name == "tests.rs" or path == ROOT / "src/lib.rs":
            continue
        if place is None:
            faults.append(f"{path}: has no place in the table")
            continue
        names = used(path, home)
        spare[place] -= names
        faults += [f"{path}: may not use {name}" for name in sorted(names - allowed[place] - common)]
    faults += [f"{place}: is said to use {name}, but does not" for place in spare for name in sorted(spare[place])]
    for package, banned in APART.items():
        tree = subprocess.check_output(
            ["cargo", "tree", "--locked", "-e", "normal", "-p", package], cwd=ROOT, text=True
        )
        faults += [f"{package}: may not depend on {banned}"] * (f" {banned} v" in tree)
    if faults:
        sys.exit("\n".join([*faults, "The rules are the table in docs/architecture.md."]).replace(f"{ROOT}/", ""))


if __name__ == "__main__":
    main()
