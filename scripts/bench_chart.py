"""Draws the benchmark's CPU times as an SVG bar chart.

Each job is a section, with a row for each contender and a column of bars for each number of inputs.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    """What one run of a command used."""

    cpu_seconds: float
    wall_seconds: float
    peak_mebibytes: float


# By the number of inputs, then by the contender's name. The first contender is the baseline: decoding alone.
Results = dict[int, dict[str, Cost]]

# Lengths are in pixels.
LEFT_MARGIN = 10
BOTTOM_MARGIN = 6
TITLE_HEIGHT = 30
NAMES_WIDTH = 190
COLUMN_WIDTH = 175
HEADING_HEIGHT = 22
ROW_HEIGHT = 19
SECTION_GAP = 8
MAX_BAR_LENGTH = 120
HALF_BAR_HEIGHT = 7
# How far the top of a bar is above the line that its row's text stands on.
BAR_ASCENT = 11
ARROW_LENGTH = 7
LABEL_GAP = 4

# A bar is cut off at this many times the baseline, and then ends in an arrow.
MAX_RATIO = 4

BLUE = "#1f6fd0"
GREY = "#b5bac1"
ORANGE = "#e08a2c"


def colour(contender: str) -> str:
    if contender.startswith("sync"):
        return BLUE
    if contender.startswith("Decoding"):
        return GREY
    return ORANGE


def contenders(results: Results) -> list[str]:
    """The contenders' names, which are the same for every number of inputs."""
    first_column = next(iter(results.values()))
    return list(first_column)


def draw_bar(contender: str, ratio: float, x: int, y: int) -> list[str]:
    """A bar that starts at `x`, and its label, in the row whose text stands on `y`."""
    length = MAX_BAR_LENGTH * min(ratio, MAX_RATIO) / MAX_RATIO
    arrow_length = ARROW_LENGTH if ratio > MAX_RATIO else 0
    top_edge = f"M{x} {y - BAR_ASCENT}h{length:.1f}"
    right_end = f"l{arrow_length} {HALF_BAR_HEIGHT}l{-arrow_length} {HALF_BAR_HEIGHT}"
    bottom_edge = f"H{x}z"

    label = f"{ratio:.2f}" if ratio < 10 else f"{ratio:.1f}"
    label_x = x + length + arrow_length + LABEL_GAP
    return [
        f'<path d="{top_edge}{right_end}{bottom_edge}" fill="{colour(contender)}"/>',
        f'<text x="{label_x:.1f}" y="{y}">{label}</text>',
    ]


def draw_section(title: str, results: Results, heading_y: int) -> list[str]:
    names = contenders(results)
    row_y = {name: heading_y + ROW_HEIGHT * row for row, name in enumerate(names, start=1)}

    elements = [f'<text x="{LEFT_MARGIN}" y="{heading_y}" font-weight="bold">{title}</text>']
    for name in names:
        elements.append(f'<text x="{LEFT_MARGIN}" y="{row_y[name]}">{name}</text>')

    for column, (input_count, costs) in enumerate(results.items()):
        x = NAMES_WIDTH + COLUMN_WIDTH * column
        elements.append(f'<text x="{x}" y="{heading_y}" font-weight="bold">{input_count} inputs</text>')
        baseline = costs[names[0]]
        for name in names:
            ratio = costs[name].cpu_seconds / baseline.cpu_seconds
            elements += draw_bar(name, ratio, x, row_y[name])
    return elements


def draw_chart(jobs: dict[str, Results]) -> str:
    """The text of an SVG file. `jobs` is keyed by each section's title."""
    elements = [
        f'<text x="{LEFT_MARGIN}" y="22" font-size="14">CPU time, as a multiple of FFmpeg decoding alone</text>'
    ]
    y = TITLE_HEIGHT
    for title, results in jobs.items():
        y += HEADING_HEIGHT
        elements += draw_section(title, results, y)
        y += ROW_HEIGHT * len(contenders(results)) + SECTION_GAP

    column_count = max(len(results) for results in jobs.values())
    size = f'width="{NAMES_WIDTH + COLUMN_WIDTH * column_count}" height="{y + BOTTOM_MARGIN}"'
    opening_tag = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    background = f'<rect {size} fill="white"/>'
    return "\n".join([opening_tag, background, *elements, "</svg>\n"])
