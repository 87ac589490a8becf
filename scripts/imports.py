"""Holds the source to the table in docs/architecture.md: each place may use only what its row names."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = ROOT / "src"
# What is restricted besides the library's own modules, and the pattern by which its use shows.
FOREIGN = {
    "FFmpeg": r"\bffmpeg_next\b",
    "wgpu": r"\bwgpu::",
    "cudarc": r"\bcudarc::",
    "ort": r"\bort::",
    "threads": r"\bthread::|\bcrossbeam_channel\b|\bMutex\b|\bCondvar\b",
    "clocks": r"\b(Instant|SystemTime)\b",
    "unsafe": r"\bunsafe\b",
}
# For each package, one that must not be among its dependencies.
BANNED_DEPENDENCIES = {"syncview": "gstreamer-sys", "gst-plugin-syncview": "ffmpeg-sys-next"}


@dataclass
class Rules:
    by_place: dict[Path, set[str]]
    for_all: set[str]


def read_rules() -> Rules:
    page = (ROOT / "docs/architecture.md").read_text()
    # A row has its places in the first cell, and what they may use in the last.
    rows = re.findall(r"^\| (`(?:src|plugins)/.*?) \|.*\|(.*)\|$", page, re.MULTILINE)
    by_place = {}
    for places, uses in rows:
        for place in re.findall(r"`(.*?)`", places):
            by_place[ROOT / place] = set(re.findall(r"\w+", uses))

    sentence = page.split("Any place may use ")[1].split(".")[0]
    return Rules(by_place, for_all=set(re.findall(r"`(\w+)`", sentence)))


def code_of(path: Path) -> str:
    """A file without its comments and its unit tests."""
    before_tests = re.split(r"#\[cfg\(test\)\]\nmod tests \{", path.read_text())[0]
    return re.sub(r"//.*", "", before_tests)


def modules_by_name() -> dict[str, str]:
    """The module behind each name at the library's root: its own, or the one that it is exported from."""
    root = code_of(LIBRARY / "lib.rs")
    modules = {name: name for name in re.findall(r"\bmod (\w+);", root)}
    for module, exported in re.findall(r"(\w+)(?:::\w+)*::(\{.*?\}|\w+)", root, re.DOTALL):
        for name in re.findall(r"\w+", exported):
            modules[name] = module
    return modules


def used_by(path: Path, modules: dict[str, str]) -> set[str]:
    """The restricted things that a file uses."""
    code = code_of(path)
    used = {name for name, pattern in FOREIGN.items() if re.search(pattern, code)}
    if path.is_relative_to(LIBRARY / "bin") or not path.is_relative_to(LIBRARY):
        # The compiler keeps other crates to the public API.
        return used

    # The root is reached by `crate::`, or by as many `super::` as the module is deep.
    module_path = [part for part in path.relative_to(LIBRARY).with_suffix("").parts if part != "mod"]
    by_supers = "super::" * len(module_path)
    for imported in re.findall(rf"\b(?:crate::|{by_supers})(\{{[^;]*\}}|\w+)", code):
        first_names = re.findall(r"(?<!::)\b\w+", imported)
        used |= {modules[name] for name in first_names if name in modules}
    return used - {module_path[0]}


def source_files() -> list[Path]:
    """All but the library's root and the unit tests."""
    files = [*LIBRARY.glob("**/*.rs"), *ROOT.glob("plugins/*/src/**/*.rs")]
    return sorted(
        path
        for path in files
        if path != LIBRARY / "lib.rs" and "tests" not in path.relative_to(ROOT).with_suffix("").parts
    )


def import_faults(rules: Rules) -> list[str]:
    faults = [f"{place}: is in the table, but not there" for place in rules.by_place if not place.exists()]
    modules = modules_by_name()
    unused = {place: set(names) for place, names in rules.by_place.items()}
    for path in source_files():
        # The innermost place that holds a file is the one that counts.
        place = next((place for place in [path, *path.parents] if place in rules.by_place), None)
        if place is None:
            faults.append(f"{path}: has no place in the table")
            continue
        used = used_by(path, modules)
        unused[place] -= used
        for name in sorted(used - rules.by_place[place] - rules.for_all):
            faults.append(f"{path}: may not use {name}")

    for place, names in unused.items():
        faults += [f"{place}: is said to use {name}, but does not" for name in sorted(names)]
    return faults


def dependency_faults() -> list[str]:
    faults = []
    for package, banned in BANNED_DEPENDENCIES.items():
        command = ["cargo", "tree", "--locked", "--edges", "normal", "--package", package]
        tree = subprocess.check_output(command, cwd=ROOT, text=True)
        if f" {banned} v" in tree:
            faults.append(f"{package}: may not depend on {banned}")
    return faults


def main() -> None:
    faults = import_faults(read_rules()) + dependency_faults()
    if faults:
        report = "\n".join([*faults, "The rules are the table in docs/architecture.md."])
        sys.exit(report.replace(f"{ROOT}/", ""))


if __name__ == "__main__":
    main()
