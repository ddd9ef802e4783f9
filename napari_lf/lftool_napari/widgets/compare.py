"""The Compare widget."""

from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image
from napari.utils.colormaps import AVAILABLE_COLORMAPS
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QWidget

from lftool import LFToolError
from lftool.io.lazy import Frames
from lftool.quality.difference import difference
from lftool.quality.metrics import Scores, evaluate
from lftool_napari import layers
from lftool_napari.shown import Shown
from lftool_napari.widgets.pad import Pad
from lftool_napari.widgets.panel import Panel
from lftool_napari.widgets.parts import LayerChoice, button, heading, hint, row, text
from lftool_napari.work import Progress, watched

FIGURES = {"psnr": ("PSNR", "{:.2f} dB"), "psnr_min": ("Worst view", "{:.2f} dB"), "ssim": ("SSIM", "{:.4f}")}
FIGURES["epi_ssim"] = "EPI SSIM", "{:.4f}"


class ScoreSheet(QWidget):
    """Two columns of scores, each above its heat map."""

    def __init__(self) -> None:
        super().__init__()
        self.cells = [{key: text() for key in FIGURES} for _ in "AB"]
        self.maps, self.ranges, self.conventions = (Pad(150), Pad(150)), (hint(), hint()), hint()
        for caption in self.ranges:
            caption.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        table = QWidget()
        grid, outer = QGridLayout(table), QGridLayout(self)
        for column, (letter, cells) in enumerate(zip("AB", self.cells, strict=True)):
            grid.addWidget(heading(letter), 0, column + 1)
            for line, cell in enumerate(cells.values(), 1):
                grid.addWidget(cell, line, column + 1)
            outer.setColumnStretch(column, 1)
            outer.addWidget(self.maps[column], 2, column)
            outer.addWidget(self.ranges[column], 3, column)
        for line, (title, _) in enumerate(FIGURES.values(), 1):
            grid.addWidget(text(title), line, 0)
        outer.addWidget(table, 0, 0, 1, 2)
        outer.addWidget(heading("PSNR of each view (yellow is best)"), 1, 0, 1, 2)
        outer.addWidget(self.conventions, 4, 0, 1, 2)
        for layout in grid, outer:
            layout.setContentsMargins(0, 0, 0, 0)

    def fill(self, both: list[Scores | str | None]) -> None:
        """Each is the scores, or the reason why there are none, or None for no layer."""
        for letter, scores, cells, pad, caption in zip("AB", both, self.cells, self.maps, self.ranges, strict=True):
            figures = scores.figures() if isinstance(scores, Scores) else {}
            for key, (_, pattern) in FIGURES.items():
                value = figures.get(key)
                cells[key].setText("-" if value is None else "identical" if np.isinf(value) else pattern.format(value))
            if not isinstance(scores, Scores):
                pad.fill(np.zeros((0, 0, 3)))
                caption.setText(f"{letter}: {scores}" if scores else "")
                continue
            psnr, finite = scores.view_psnr, scores.view_psnr[np.isfinite(scores.view_psnr)]
            low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
            # At least a decibel, so that views which score alike look alike.
            shares = (0.5 + (psnr - (low + high) / 2) / max(high - low, 1)).clip(0, 1)
            colours = AVAILABLE_COLORMAPS["viridis"].map(shares.ravel())[:, :3].reshape(*psnr.shape, 3)
            pad.fill((255 * colours).astype(np.uint8), np.char.mod("%.1f", psnr))
            caption.setText(f"{letter}: {low:.1f} to {high:.1f} dB" if finite.size else f"{letter}: identical")
            self.conventions.setText(f"Scored on {scores.conventions}.")


class Compare(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.a = LayerChoice(self.viewer, follows=False)
        self.b, self.reference = (LayerChoice(self.viewer, follows=False, nothing="choose a layer") for _ in range(2))
        self.flip_button = button("Flip between A and B", self.guarded(self.flip), "Press the space bar to go on.")
        self.difference_button = button(
            "Add A minus B", self.guarded(self.subtract), "A new layer, in which middle grey means no difference."
        )
        self.score_button = button("Score A and B", self.guarded(self.score))
        self.sheet = ScoreSheet()
        self.sheet.hide()
        form = self.form
        form.addRow("Layer A", self.a)
        form.addRow("Layer B", self.b)
        form.addRow(row(self.flip_button, self.difference_button))
        form.addRow(heading("Scores"))
        form.addRow("Reference", self.reference)
        form.addRow(self.score_button)
        form.addRow(self.sheet)
        for choice in self.a, self.b, self.reference:
            choice.changed.connect(self.sheet.hide)
        for pad in self.sheet.maps:
            pad.setToolTip("Click to go to a view.")
            pad.picked.connect(lambda u, v: layers.go_to(self.viewer, self.reference.layer, (u, v)))

    def showEvent(self, event: Any) -> None:
        """Start on the selected result and the layer that it was made from."""
        result = self.viewer.layers.selection.active
        if result is not None and result in self.a.layers and "source" in result.metadata:
            self.a.choose(result)
            self.b.choose(next((b for b in self.b.layers[1:] if b and b.name == result.metadata["source"]), None))

    def pair(self) -> tuple[Image, Image]:
        if self.a.layer is None or self.b.layer is None or self.a.layer is self.b.layer:
            raise LFToolError("choose two different light fields as A and B")
        return self.a.layer, self.b.layer

    def flip(self) -> None:
        a, b = self.pair()
        top = next(
            (layer for layer in reversed(self.viewer.layers) if layer.visible and isinstance(layer, Image)), None
        )
        wanted, other = (b, a) if top == a else (a, b)
        layers.bring_to_sight(self.viewer, wanted)
        other.visible = False
        self.say(f"Showing {'A' if wanted is a else 'B'}: {wanted.name}")

    def subtract(self) -> None:
        a, b = self.pair()
        first, second = self.field_in(self.a)[1], self.field_in(self.b)[1]
        if (counts := (len(first.frames), len(second.frames)))[0] != counts[1]:
            raise LFToolError("A has {} frames and B has {}".format(*counts))
        if abs(np.log2(first.first.size[1] / second.first.size[1])) > 0.5:
            raise LFToolError("A and B differ in size; enlarge the smaller with the method bicubic, and take that")

        def work(progress: Progress) -> tuple[Shown, float]:
            shown = Shown(Frames(counts[0], lambda time: difference(first.frame(time), second.frame(time))))
            view = np.abs(shown.first.pixels[shown.first.centre])
            return shown, float(np.percentile(np.nan_to_num(view), 99.5)) or shown.first.white / 255

        def finish(result: tuple[Shown, float]) -> str:
            shown, limit = result
            look = {"contrast_limits": (-limit, limit), "gamma": 1, "colormap": "gray"}
            layers.add(self.viewer, layers.layer_data(shown, f"{a.name} - {b.name}", **layers.lying_on(a) | look))
            return f"The difference is shown from {-limit:.3g} (black) to {limit:.3g} (white)."

        self.start("Subtracting", work, finish)

    def score(self) -> None:
        if self.reference.layer is None:
            raise LFToolError("choose the reference to score against")
        layer, reference = self.field_in(self.reference)
        results = [layers.shown_by(choice.layer) for choice in (self.a, self.b)]
        time = layers.frame_in(self.viewer, layer, reference)

        def scores(number: int, progress: Progress) -> Scores | str | None:
            if not (shown := results[number]):
                return None
            if time >= len(shown.frames):
                return f"it has no frame {time}"
            try:
                field = watched(shown.frame(time), lambda share: progress((number + share) / 2), passes=3)
                return evaluate(field, reference.frame(time))
            except LFToolError as error:
                return str(error)

        def finish(both: list[Scores | str | None]) -> str:
            if not any(isinstance(each, Scores) for each in both):
                raise LFToolError(str(both[0] or both[1] or "choose a light field as A"))
            self.sheet.fill(both)
            self.sheet.show()
            return f"These are the scores of frame {time}." * (len(reference.frames) > 1)

        self.start("Scoring", lambda progress: [scores(number, progress) for number in (0, 1)], finish)
