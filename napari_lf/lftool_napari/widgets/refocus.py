"""The part of Explore that refocuses."""

from typing import TYPE_CHECKING

import numpy as np
from napari.layers import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QWidget
from superqt import QLabeledDoubleSlider

from lftool.explore import refocus
from lftool.lightfield import to_dtype
from lftool_napari import layers
from lftool_napari.widgets.parts import form_in, heading
from lftool_napari.work import Task, Worker

if TYPE_CHECKING:
    from lftool_napari.widgets.explore import Explore


class Refocus(QWidget):
    def __init__(self, explore: "Explore") -> None:
        super().__init__()
        self.explore, self.viewer = explore, explore.viewer
        self.worker = Worker(self)
        self.picture: Image | None = None
        self.active = QCheckBox("Show the refocused picture")
        self.depth, self.aperture = (QLabeledDoubleSlider(Qt.Orientation.Horizontal) for _ in range(2))
        self.depth.setToolTip("The disparity to focus on, in pixels a view.")
        self.aperture.setToolTip("From 0, the central view alone, to 1, all lit views.")
        self.aperture.setRange(0, 1)
        self.aperture.setValue(1)
        self.fit(np.zeros(0))
        for slider in self.depth, self.aperture:
            slider.setSingleStep(0.05)
            slider.setPageStep(0.25)
            slider.valueChanged.connect(self.on_slider)
        self.active.toggled.connect(self.refresh)
        form = form_in(self)
        form.addRow(heading("Refocus"))
        form.addRow("Depth", self.depth)
        form.addRow("Aperture", self.aperture)
        form.addRow(self.active)

    def fit(self, disparities: np.ndarray) -> None:
        """Let the depth slider run a little past the scene's nearest and furthest parts."""
        low, middle, high = np.percentile(disparities, (1, 50, 99)) if len(disparities) else (-2, 0, 2)
        spare = 0.5 + (high - low) / 4
        self.depth.blockSignals(True)
        self.depth.setRange(round(low - spare, 1), round(high + spare, 1))
        self.depth.setValue(round(middle, 2))
        self.depth.blockSignals(False)

    def clear(self) -> None:
        self.active.setChecked(False)
        layers.discard(self.viewer, self.picture)
        self.picture = None

    def on_slider(self) -> None:
        if self.active.isChecked():
            self.refresh()
        self.active.setChecked(True)

    def refresh(self) -> None:
        layer, geometry = self.explore.source.layer, self.explore.geometry_found
        if not (self.active.isChecked() and geometry and (shown := layers.shown_by(layer))):
            self.worker.cancel()
            if self.picture is not None:
                self.picture.visible = False
            return
        self.explore.sweep.setChecked(False)
        time, depth, aperture = layers.frame_in(self.viewer, layer, shown), self.depth.value(), self.aperture.value()
        channels = slice(3) if shown.rgb else layers.place_in(self.viewer, layer)[-3] if "c" in shown.axes else 0

        def done(task: Task) -> None:
            if task.error:
                self.explore.say(error=task.error)
            elif not task.cancelled:
                self.show_picture(layer, task.result)

        self.worker.start(
            lambda _: to_dtype(refocus(shown.frame(time), depth, aperture, geometry)[..., channels], shown.first.dtype),
            done,
        )

    def show_picture(self, source: Image, pixels: np.ndarray) -> None:
        if self.picture is None or self.picture not in self.viewer.layers:
            settings = layers.look_of(source) | layers.picture_on(source)
            new = Image(pixels, name=f"{source.name} refocused", rgb=source.rgb, **settings)
            self.picture = layers.add_aid(self.viewer, new)
        else:
            self.picture.data = pixels
            if not self.picture.visible:
                layers.bring_to_sight(self.viewer, self.picture)
