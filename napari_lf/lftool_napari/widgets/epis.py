"""The part of Explore that draws the epipolar-plane images through a point."""

from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Points
from qtpy.QtCore import QRectF
from qtpy.QtGui import QImage, QPainter
from qtpy.QtWidgets import QCheckBox, QWidget

from lftool.explore import epis
from lftool_napari import layers
from lftool_napari.aid import Aid
from lftool_napari.widgets.pad import MARK
from lftool_napari.widgets.parts import Choice, form_in, heading, hint, row
from lftool_napari.work import Progress, Task, Worker

if TYPE_CHECKING:
    from lftool_napari.widgets.explore import Explore

SPANS = (32, 64, 128, 256)


class Strip(QWidget):
    """One EPI: a row for each view. Ticks above and below it show the chosen pixel."""

    TICK = 4

    def __init__(self) -> None:
        super().__init__()
        self.pixels = np.zeros((0, 0, 3), np.uint8)
        self.place = 0
        self.setFixedHeight(62)

    def fill(self, pixels: np.ndarray, place: int) -> None:
        self.pixels, self.place = np.ascontiguousarray(pixels), place
        self.update()

    def paintEvent(self, event: Any) -> None:
        if self.pixels.size:
            rows, columns, _ = self.pixels.shape
            image = QImage(self.pixels.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888)
            with QPainter(self) as painter:
                painter.fillRect(QRectF((self.place + 0.5) * self.width() / columns - 1, 0, 2, self.height()), MARK)
                painter.drawImage(QRectF(0, self.TICK, self.width(), self.height() - 2 * self.TICK), image)


def as_displayed(pixels: np.ndarray, layer: Image, channel: int) -> np.ndarray:
    """(..., C) pixels as 8-bit RGB, with the layer's contrast limits, gamma and colormap."""
    low, high = layer.contrast_limits
    values = (pixels[..., :3] if layer.rgb else pixels[..., channel]).astype(np.float32)
    values = np.nan_to_num((values - low) / (high - low)).clip(0, 1) ** layer.gamma
    if not layer.rgb:
        values = layer.colormap.map(values.ravel())[:, :3].reshape(*values.shape, 3)
    return np.rint(255 * values).astype(np.uint8)


class Epis(QWidget):
    def __init__(self, explore: "Explore") -> None:
        super().__init__()
        self.explore, self.viewer = explore, explore.viewer
        self.worker = Worker(self)
        self.position: tuple[float, ...] | None = None
        """In the world, so that it is the same place on a layer of another size."""
        self.marker = Aid(self.viewer, Points)
        self.horizontal, self.vertical = Strip(), Strip()
        self.captions = hint("Horizontal"), hint("Vertical")
        self.follow = QCheckBox("Follow the cursor")
        self.follow.setChecked(True)
        self.follow.setToolTip("Shift-click on the canvas to keep to one point.")
        self.follow.toggled.connect(self.show_marker)
        self.span = Choice()
        for span in SPANS:
            self.span.addItem(f"{span} pixels wide", span)
        self.span.addItem("whole view", None)
        self.span.setCurrentIndex(1)
        self.span.currentIndexChanged.connect(self.refresh)
        form = form_in(self)
        form.addRow(heading("Epipolar-plane images"))
        for widget in self.captions[0], self.horizontal, self.captions[1], self.vertical, row(self.follow, self.span):
            form.addRow(widget)
        form.addRow(hint("Shift-click the canvas to pin a point."))

    def showEvent(self, event: Any) -> None:
        self.viewer.cursor.events.position.connect(self.on_cursor)
        if self.on_click not in self.viewer.mouse_drag_callbacks:
            self.viewer.mouse_drag_callbacks.append(self.on_click)

    def hideEvent(self, event: Any) -> None:
        self.viewer.cursor.events.position.disconnect(self.on_cursor)
        if self.on_click in self.viewer.mouse_drag_callbacks:
            self.viewer.mouse_drag_callbacks.remove(self.on_click)
        self.follow.setChecked(True)

    def on_cursor(self, event: Any) -> None:
        if self.follow.isChecked():
            self.position = tuple(self.viewer.cursor.position[-2:])
            self.refresh()

    def on_click(self, viewer: Any, event: Any) -> None:
        if "Shift" in event.modifiers:
            self.position = tuple(event.position[-2:])
            self.follow.setChecked(False)
            self.show_marker()
            self.refresh()

    def point(self, layer: Image, size: tuple[int, int]) -> tuple[int, int]:
        if self.position is None:
            return size[0] // 2, size[1] // 2
        *_, y, x = layers.pixel_at(layer, (*self.viewer.dims.point[:-2], *self.position))
        return y, x

    def show_marker(self) -> None:
        layer = self.explore.source.layer
        if self.follow.isChecked() or not (shown := layers.shown_by(layer)):
            return self.marker.hide()
        look = {"symbol": "ring", "face_color": MARK.name(), "border_width": 0, "size": max(shown.first.size) / 40}
        point = np.array([self.point(layer, shown.first.size)])
        return self.marker.show(point, name="EPI point", **look, **layers.picture_on(layer))

    def refresh(self) -> None:
        layer = self.explore.source.layer
        if not (shown := layers.shown_by(layer)):
            for strip in self.horizontal, self.vertical:
                strip.fill(strip.pixels[:0], 0)
            return
        *before, u, v = layers.place_in(self.viewer, layer)
        time, channel = layers.frame_in(self.viewer, layer, shown), before[-1] if "c" in shown.axes else 0
        (y, x), geometry = self.point(layer, shown.first.size), self.explore.geometry_found

        def done(task: Task) -> None:
            if task.error:
                self.explore.say(error=task.error)
            elif not task.cancelled:
                for strip, epi, place in zip((self.horizontal, self.vertical), task.result, (x, y), strict=True):
                    span = min(self.span.currentData() or epi.shape[1], epi.shape[1])
                    start = int(np.clip(place - span // 2, 0, epi.shape[1] - span))
                    strip.fill(as_displayed(epi[:, start : start + span], layer, channel), place - start)
                self.captions[0].setText(f"Horizontal: x across, v down, at y = {y}")
                self.captions[1].setText(f"Vertical: y across, u down, at x = {x}")

        def work(progress: Progress) -> tuple[np.ndarray, np.ndarray]:
            return epis(shown.frame(time), (u, v), (y, x), geometry)

        if time or self.worker.task or not isinstance(shown.first.pixels, np.ndarray):
            self.worker.start(work, done)
        else:
            # From memory this takes less than the second redrawing that a thread would cause.
            (task := Task(work)).run()
            done(task)
