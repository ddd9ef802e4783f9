"""The Explore widget."""

from itertools import cycle
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari import Viewer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QPushButton

from lftool.analysis.geometry import Geometry, measure_geometry
from lftool.explore import sweep
from lftool_napari import layers
from lftool_napari.shown import Shown
from lftool_napari.widgets.epis import Epis
from lftool_napari.widgets.pad import Pad
from lftool_napari.widgets.panel import Panel
from lftool_napari.widgets.parts import LayerChoice, heading, hint, row
from lftool_napari.widgets.refocus import Refocus
from lftool_napari.work import Task, watched

LIT, DARK = (110, 140, 175), (20, 22, 26)
SWEEP_MS = 70


class Explore(Panel):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.geometries: WeakKeyDictionary[Shown, Geometry] = WeakKeyDictionary()
        self.place: tuple[int, ...] = ()
        self.source = LayerChoice(self.viewer)
        self.pad, self.about = Pad(150), hint()
        self.pad.setToolTip("Drag to move through the views: u down, v across. Dark cells do not show the scene.")
        self.sweep = QPushButton("Play a sweep")
        self.sweep.setCheckable(True)
        self.frames = QTimer(self)
        self.frames.setInterval(SWEEP_MS)
        self.path = cycle([(0, 0)])
        self.epis, self.refocus = Epis(self), Refocus(self)
        self.form.addRow("Light field", self.source)
        for widget in row(heading("Views"), self.sweep), self.pad, self.about, self.epis, self.refocus:
            self.form.addRow(widget)

        self.source.changed.connect(self.on_source)
        self.source.activated.connect(self.source.reveal)
        self.pad.picked.connect(self.pick)
        self.sweep.toggled.connect(self.play)
        self.frames.timeout.connect(lambda: layers.go_to(self.viewer, self.source.layer, next(self.path)))

    @property
    def geometry_found(self) -> Geometry | None:
        shown = layers.shown_by(self.source.layer)
        return self.geometries.get(shown) if shown else None

    def showEvent(self, event: Any) -> None:
        self.viewer.dims.events.point.connect(self.on_sliders)
        self.measure()

    def hideEvent(self, event: Any) -> None:
        self.viewer.dims.events.point.disconnect(self.on_sliders)
        self.sweep.setChecked(False)
        self.refocus.active.setChecked(False)

    def on_source(self) -> None:
        self.sweep.setChecked(False)
        self.refocus.active.setChecked(False)
        if self.isVisible():
            self.measure()

    def measure(self) -> None:
        self.worker.cancel()
        self.say()
        self.show_geometry()
        if not (shown := layers.shown_by(self.source.layer)) or self.geometry_found:
            return

        def done(task: Task) -> None:
            if task.error:
                self.say(error=task.error)
            elif not task.cancelled:
                self.geometries[shown] = task.result
                self.show_geometry()

        self.worker.start(lambda progress: measure_geometry(watched(shown.first, progress)), done)

    def show_geometry(self) -> None:
        shown, geometry = layers.shown_by(self.source.layer), self.geometry_found
        lit = np.ones(shown.first.grid if shown else (0, 0), bool)
        if geometry:
            lit[geometry.index[..., 0], geometry.index[..., 1]] = geometry.lit
            self.refocus.fit(geometry.disparities)
        self.pad.fill(np.where(lit[..., None], LIT, DARK))
        self.sweep.setEnabled(bool(geometry))
        self.refocus.setEnabled(bool(geometry))
        self.place = ()
        self.on_sliders()

    def on_sliders(self, event: Any = None) -> None:
        layer, geometry = self.source.layer, self.geometry_found
        shown = layers.shown_by(layer)
        if not shown or layer not in self.viewer.layers:
            self.about.setText("No light field is open.")
        elif (place := layers.place_in(self.viewer, layer)) != self.place:
            if place[-2:] != self.place[-2:]:
                self.refocus.active.setChecked(False)
            self.refocus.refresh()
            self.place = place
            self.pad.mark((place[-2], place[-1]))
            about = "u = {}, v = {} of {}x{} views".format(*place[-2:], *shown.first.grid)
            if geometry:
                about += ", all lit" if geometry.lit.all() else f", {geometry.lit.sum()} lit"
                about += f"; their order is {geometry.order}" * (geometry.order != "as-is")
            self.about.setText(about)
        self.epis.refresh()

    def pick(self, u: int, v: int) -> None:
        self.sweep.setChecked(False)
        self.refocus.active.setChecked(False)
        layers.go_to(self.viewer, self.source.layer, (u, v))

    def play(self, playing: bool) -> None:
        self.sweep.setText("Stop the sweep" if playing else "Play a sweep")
        if playing and (shown := layers.shown_by(self.source.layer)):
            self.path = cycle(sweep(shown.first, self.geometry_found))
            self.frames.start()
        else:
            self.frames.stop()
