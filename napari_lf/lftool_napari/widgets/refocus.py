"""The part of Explore that refocuses."""

from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QWidget
from superqt import QLabeledDoubleSlider

from lftool.explore import refocus
from lftool.lightfield import to_dtype
from lftool_napari import layers
from lftool_napari.aid import Aid
from lftool_napari.widgets.parts import form_in, heading
from lftool_napari.work import Task, Worker

if TYPE_CHECKING:
    from lftool_napari.widgets.explore import Explore


def slider() -> Any:
    new: Any = QLabeledDoubleSlider(Qt.Orientation.Horizontal)  # superqt's annotations take it for one of integers.
    new.setSingleStep(0.05)
    new.setPageStep(0.25)
    return new


class Refocus(QWidget):
    def __init__(self, explore: "Explore") -> None:
        super().__init__()
        self.explore, self.viewer = explore, explore.viewer
        self.worker = Worker(self)
        self.picture = Aid(self.viewer, Image)
        self.active = QCheckBox("Show the refocused picture")
        self.disparity, self.aperture = slider(), slider()
        self.disparity.setToolTip("The disparity to focus on, in pixels a view.")
        self.aperture.setToolTip("From 0, the central view alone, to 1, all lit views.")
        self.aperture.setRange(0, 1)
        self.aperture.setValue(1)
        self.fit(np.zeros(0))
        self.disparity.valueChanged.connect(self.on_slider)
        self.aperture.valueChanged.connect(self.on_slider)
        self.active.toggled.connect(self.refresh)
        form = form_in(self)
        form.addRow(heading("Refocus"))
        form.addRow("Depth", self.disparity)
        form.addRow("Aperture", self.aperture)
        form.addRow(self.active)

    def fit(self, disparities: np.ndarray) -> None:
        """Let the depth slider run a little past the scene's nearest and furthest parts."""
        low, middle, high = np.percentile(disparities, (1, 50, 99)) if len(disparities) else (-2, 0, 2)
        spare = 0.5 + (high - low) / 4
        self.disparity.blockSignals(True)
        self.disparity.setRange(round(low - spare, 1), round(high + spare, 1))
        self.disparity.setValue(round(middle, 2))
        self.disparity.blockSignals(False)

    def on_slider(self) -> None:
        if self.active.isChecked():
            self.refresh()
        self.active.setChecked(True)

    def refresh(self) -> None:
        layer, geometry = self.explore.source.layer, self.explore.geometry_found
        if layer is None or not (self.active.isChecked() and geometry and (shown := layers.shown_by(layer))):
            self.worker.cancel()
            self.picture.hide()
            return
        self.explore.sweep.setChecked(False)
        time, depth, aperture = (
            layers.frame_in(self.viewer, layer, shown),
            self.disparity.value(),
            self.aperture.value(),
        )
        channels = slice(3) if shown.rgb else layers.place_in(self.viewer, layer)[-3] if "c" in shown.axes else 0

        def done(task: Task) -> None:
            if task.error:
                self.explore.say(error=task.error)
            elif not task.cancelled:
                settings = layers.look_of(layer) | layers.picture_on(layer)
                self.picture.show(task.result, name=f"{layer.name} refocused", rgb=shown.rgb, **settings)

        self.worker.start(
            lambda _: to_dtype(refocus(shown.frame(time), depth, aperture, geometry)[..., channels], shown.first.dtype),
            done,
        )
