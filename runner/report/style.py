"""How every figure looks and is saved: for a paper's column, as a PNG and a PDF."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from .lettering import font_families

# Okabe and Ito's palette, which colour-blind readers can tell apart, with grey for its yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
COLUMN_WIDTH = 3.25  # Inches.
PIXELS = 1100  # A PNG's width, whatever the figure's.

_STYLE: dict[str, Any] = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 8,
    "font.size": 8,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    "legend.columnspacing": 1.2,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
    "text.parse_math": False,  # A $ in a user's value is a dollar sign.
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
}


@dataclass(frozen=True)
class SavedFigure:
    png: Path
    pdf: Path
    description: str


@contextlib.contextmanager
def paper_style(texts: Iterable[str]) -> Iterator[None]:
    """Draw and save in here. `texts` are the user's, which may need further fonts."""
    with matplotlib.style.context(["default", _STYLE, {"font.family": font_families(texts)}]):
        yield


def save_figure(figure: Figure, folder: Path, stem: str, description: str) -> SavedFigure:
    png, pdf = folder / f"{stem}.png", folder / f"{stem}.pdf"
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)  # Or each file would work out the layout again.
    figure.savefig(png, dpi=PIXELS / figure.get_figwidth())
    figure.savefig(pdf, metadata={"CreationDate": None})
    return SavedFigure(png, pdf, description)


def file_stems(names: Iterable[str]) -> list[str]:
    """One for each name, all different, which any file system and LaTeX take."""
    stems: list[str] = []
    for name in names:
        stem = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:60] or "unnamed"
        stems.append(f"{stem}_{len(stems) + 1}" if stem in stems else stem)
    return stems
