"""The napari widgets in a real window, timed from an action until the window has been drawn anew."""

import os
from collections.abc import Callable, Iterator
from time import perf_counter

os.environ["NAPARI_CONFIG"] = ""

import napari
import numpy as np
from inputs import Input
from lftool_napari import layers
from lftool_napari.shown import Shown
from lftool_napari.work import Worker
from measure import Row
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QApplication

import lftool


class Window:
    def __init__(self, field: lftool.LightField) -> None:
        self.field, self.viewer = field, napari.Viewer()
        self.viewer.window.resize(1280, 860)
        self.layer = layers.add(self.viewer, layers.new_layer(Shown([field]), "field"))
        dock, self.tools = self.viewer.window.add_plugin_dock_widget("lftool", "All tools")
        self.workers = self.tools.findChildren(Worker)
        self.frames = 0
        dock.window().findChild(QOpenGLWidget).frameSwapped.connect(self.count_frame)
        self.heart = QTimer(interval=20)  # It wakes `wait`.
        self.heart.start()

    def count_frame(self) -> None:
        self.frames += 1

    def wait(self, until: Callable[[], bool]) -> None:
        while not until():
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def pause(self, seconds: float) -> None:
        end = perf_counter() + seconds
        self.wait(lambda: perf_counter() > end)

    def time(self, action: Callable[..., object], *given: object) -> float:
        """Seconds until the work that `action` starts is done and the window has been drawn anew."""
        self.pause(0.05)
        start = perf_counter()
        action(*given)
        self.wait(lambda: not any(worker.task for worker in self.workers))
        frames = self.frames
        self.tools.update()
        self.wait(lambda: self.frames > frames)
        return perf_counter() - start

    def turn_to(self, panel) -> None:
        self.time(self.tools.setCurrentWidget, panel.parent().parent())


def looking(given: Input) -> Iterator[Row]:
    """Medians."""

    def row(what: str, seconds: list[float]) -> Row:
        return Row(f"{what}, napari", str(given), float(np.median(seconds)))

    window = Window(given.field)
    panel, viewer, random = window.tools.explore, window.viewer, np.random.default_rng(0)
    window.turn_to(panel)
    yield row("change of view", [window.time(panel.pad.picked.emit, i % 9, i // 9) for i in range(15)])
    points = [(4, 4, *random.uniform(0, min(given.size), 2)) for _ in range(15)]
    yield row("change of EPI", [window.time(setattr, viewer.cursor, "position", point) for point in points])
    yield row("refocus", [window.time(panel.refocus.disparity.setValue, d) for d in np.linspace(-0.93, 0.97, 7)])

    window.turn_to(panel := window.tools.denoise)
    camera = getattr(viewer, "scene", viewer).camera
    while np.prod([len(span) for span in layers.visible_region(viewer, window.layer, given.size)]) > 135**2:
        camera.zoom *= 1.04
        viewer.screenshot(flash=False)
    yield row("preview of 18,000 pixels", [window.time(panel.preview_button.click) for _ in range(3)])
    seconds = []
    for delay in 0.2, 1.5, 2.3:
        panel.run_button.click()
        window.pause(delay)
        seconds.append(window.time(panel.cancel_button.click) + 0.05)
    yield row("cancel", seconds)
    viewer.close()


def running(given: Input, method: str, api: Row) -> Row:
    window = Window(given.field)
    window.turn_to(panel := window.tools.sr if given.scale > 1 else window.tools.denoise)
    panel.method.setCurrentText(method)
    if given.scale > 1:
        panel.scale.setCurrentIndex(panel.scale.findData(given.scale))
    seconds = window.time(panel.run_button.click)
    result = layers.shown_by(window.viewer.layers[-1]).first
    assert result.history[-1]["method"] == method, panel.error.text()
    window.viewer.close()
    return Row(f"{api.work}, napari", str(given), seconds, None, given.score(result), "the API", api.seconds / seconds)
