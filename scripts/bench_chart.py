"""The benchmark's CPU times as bars."""

from typing import NamedTuple


class Figures(NamedTuple):
    cpu: float
    wall: float
    mebibytes: float


# By the number of inputs, then by contender. The first contender is the floor.
Results = dict[int, dict[str, Figures]]

NAMES, PANEL, BAR, ROW = 190, 175, 120, 19
# Bars stop at this many times the floor.
LONGEST = 4


def colour(name: str) -> str:
    return "#1f6fd0" if name.startswith("sync") else "#b5bac1" if name.startswith("Decoding") else "#e08a2c"


def chart(jobs: dict[str, Results]) -> str:
    parts, y = ['<text x="10" y="22" font-size="14">CPU time, as a multiple of FFmpeg decoding alone</text>'], 30
    for title, results in jobs.items():
        y += 22
        parts.append(f'<text x="10" y="{y}" font-weight="bold">{title}</text>')
        names = list(next(iter(results.values())))
        parts += [f'<text x="10" y="{y + ROW * row}">{name}</text>' for row, name in enumerate(names, 1)]
        for panel, (count, column) in enumerate(results.items()):
            x = NAMES + PANEL * panel
            parts.append(f'<text x="{x}" y="{y}" font-weight="bold">{count} inputs</text>')
            for row, name in enumerate(names, 1):
                ratio, line = column[name].cpu / column[names[0]].cpu, y + ROW * row
                length, tip = BAR * min(ratio, LONGEST) / LONGEST, 7 * (ratio > LONGEST)
                outline = f"M{x} {line - 11}h{length:.1f}l{tip} 7l{-tip} 7H{x}z"
                parts.append(f'<path d="{outline}" fill="{colour(name)}"/>')
                parts.append(f'<text x="{x + length + tip + 4:.1f}" y="{line}">{ratio:.{1 + (ratio < 10)}f}</text>')
        y += ROW * len(names) + 8
    size = f'width="{NAMES + PANEL * max(map(len, jobs.values()))}" height="{y + 6}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
