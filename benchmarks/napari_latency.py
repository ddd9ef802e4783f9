"""How quickly the napari widgets answer on a rendered 9x9x434x625 8-bit RGB field with noise of σ 20.

python benchmarks/napari_latency.py [explore] [denoise] [sr]
xvfb-run -s "-screen 0 1600x1000x24" python benchmarks/napari_latency.py     (with no display)
"""

import os
import sys
from collections.abc import Callable
from time import perf_counter

os.environ["NAPARI_CONFIG"] = ""

import napari
import numpy as np
import psutil
from lftool_napari import layers
from lftool_napari.shown import Shown
from lftool_napari.work import Worker
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QApplication

import lftool
from lftool.lightfield import to_dtype
from lftool.render import render_scene


def noisy_field() -> lftool.LightField:
    quarter, random = render_scene((9, 9), (217, 313)).pixels * 255, np.random.default_rng(0)
    pixels = np.empty((9, 9, 434, 625, 3), np.uint8)
    for view in np.ndindex(9, 9):
        clean = np.tile(quarter[view], (2, 2, 1))[:, :625]
        pixels[view] = to_dtype(clean + 20 * random.standard_normal(clean.shape, np.float32), pixels.dtype)
    return lftool.LightField.of(pixels)


class Window:
    def __init__(self, field: lftool.LightField) -> None:
        self.field, self.viewer = field, napari.Viewer()
        self.viewer.window.resize(1280, 860)
        self.layer = layers.add(self.viewer, layers.new_layer(Shown([field]), "field"))
        dock, self.tools = self.viewer.window.add_plugin_dock_widget("lftool", "All tools")
        self.workers = self.tools.findChildren(Worker)
        self.frames, self.beats = 0, [perf_counter()]
        dock.window().findChild(QOpenGLWidget).frameSwapped.connect(self.count_frame)
        self.heart = QTimer(interval=20, timeout=lambda: self.beats.append(perf_counter()))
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
        self.beats = [start]
        action(*given)
        self.wait(lambda: not any(worker.task for worker in self.workers))
        frames = self.frames
        self.tools.update()
        self.wait(lambda: self.frames > frames)
        self.beats.append(perf_counter())
        return self.beats[-1] - start

    @property
    def freeze(self) -> float:
        """The longest that the window did not answer during the last `time`, to within 20 ms."""
        return float(np.diff(self.beats).max())

    def turn_to(self, panel) -> None:
        self.time(self.tools.setCurrentWidget, panel.parent().parent())


def report(what: str, seconds: list[float]) -> None:
    print(f"{what:34} median {1000 * np.median(seconds):6.0f} ms   worst {1000 * max(seconds):6.0f} ms", flush=True)


def explore(window: Window) -> None:
    panel, viewer, random = window.tools.explore, window.viewer, np.random.default_rng(0)
    window.turn_to(panel)
    report("change of view", [window.time(panel.pad.picked.emit, i % 9, i // 9) for i in range(30)])
    points = [(4, 4, *random.uniform(0, 430, 2)) for _ in range(30)]
    report("change of EPI", [window.time(setattr, viewer.cursor, "position", point) for point in points])
    report("first refocus, which adds a layer", [window.time(panel.refocus.disparity.setValue, 1.1)])
    report("refocus", [window.time(panel.refocus.disparity.setValue, depth) for depth in np.linspace(-0.93, 0.97, 15)])

    panel = window.tools.denoise
    window.turn_to(panel)
    camera = getattr(viewer, "scene", viewer).camera
    while np.prod([len(span) for span in layers.visible_region(viewer, window.layer, (434, 625))]) > 135**2:
        camera.zoom *= 1.04
        viewer.screenshot(flash=False)
    report("denoise preview", [window.time(panel.preview_button.click) for _ in range(3)])
    print("   ", panel.message.text().splitlines()[0])
    viewer.reset_view()

    before, seconds = psutil.Process().memory_info().rss, []
    for delay in 0.2, 1.5, 2.3, 3.1:
        panel.run_button.click()
        window.pause(delay)
        during = psutil.Process().memory_info().rss
        seconds.append(window.time(panel.cancel_button.click) + 0.05)
    report("cancel", seconds)
    after = psutil.Process().memory_info().rss
    print(f"    memory before, during and after: {before >> 20}, {during >> 20} and {after >> 20} MB")


def run(window: Window, panel, call: Callable[[], lftool.LightField]) -> None:
    window.turn_to(panel)
    window.time(panel.preview_button.click)  # Loads the network, for both sides.
    start = perf_counter()
    expected = call()
    api = perf_counter() - start
    widget = window.time(panel.run_button.click)
    window.pause(0.3)  # Whatever follows a new layer counts as a freeze too.
    result = window.viewer.layers.pop().metadata["lftool"].first
    worst = max(np.abs(result.pixels[view] - expected.pixels[view]).max() for view in np.ndindex(9, 9))
    print(f"{panel.task}: API {api:.1f} s, widget {widget:.1f} s, ratio {widget / api:.2f}; ", end="")
    print(f"longest freeze {1000 * window.freeze:.0f} ms; largest difference {worst:g}", flush=True)


def main() -> None:
    window, parts = Window(noisy_field()), sys.argv[1:] or ["explore", "denoise", "sr"]
    window.time(window.tools.update)
    print(f"opening the tools: longest freeze {1000 * window.freeze:.0f} ms")
    if "explore" in parts:
        explore(window)
    if "denoise" in parts:
        run(window, window.tools.denoise, lambda: lftool.denoise(window.field))
    if "sr" in parts:
        small = window.field.replace(pixels=window.field.pixels[:, :, :108, :156].copy())
        layers.add(window.viewer, layers.new_layer(Shown([small]), "small"))
        for _ in range(3):
            run(window, window.tools.sr, lambda: lftool.sr(small, 4))
    window.viewer.close()


if __name__ == "__main__":
    main()
