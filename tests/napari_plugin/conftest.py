"""A real napari window, on a display of its own where there is none.

These tests skip where napari, Qt or a display is missing, unless LFTOOL_REQUIRE_ALL is set: then they fail.
"""

import gc
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import lftool
from lftool import registry
from lftool.lightfield import to_dtype
from lftool.quality.degrade import degrade
from lftool.render import render_scene

os.environ["NAPARI_CONFIG"] = ""  # Neither read nor change the user's settings.


def lacking(reason):
    (pytest.fail if os.environ.get("LFTOOL_REQUIRE_ALL") else pytest.skip)(reason)


def start_display():
    if not shutil.which("Xvfb"):
        lacking("there is no display, and no Xvfb to make one")
    # It ends by itself when this process has. Stopping it any sooner would make Qt end the process.
    words = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-terminate", "2"]
    server = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    if not (number := server.stdout.readline().strip()):
        lacking("Xvfb did not start")
    os.environ["DISPLAY"] = f":{number}"
    return server


@pytest.fixture(scope="session")
def window():
    """One viewer for all tests, since a new one takes a second."""
    try:
        import napari
        import qtpy.QtWidgets  # noqa: F401
    except ImportError as error:
        lacking(f'{error}; install "lftool[napari]"')
    headless = sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    _server = start_display() if headless else None
    viewer = napari.Viewer()
    viewer.window.resize(1100, 800)
    yield viewer
    viewer.close()


class User:
    """Opens widgets through the manifest, and waits for them as a person would."""

    def __init__(self, viewer):
        self.viewer, self.widgets = viewer, []

    def widget(self, name):
        self.widgets.append(self.viewer.window.add_plugin_dock_widget("lftool", name, tabify=True)[1])
        self.settle()
        return self.widgets[-1]

    def wait(self, until, seconds=120):
        from qtpy.QtCore import QEventLoop, QTimer

        deadline = time.monotonic() + seconds
        while True:
            loop = QEventLoop()
            QTimer.singleShot(10, loop.quit)
            loop.exec()
            if until():
                return
            assert time.monotonic() < deadline, "waited in vain"

    def settle(self):
        from lftool_napari.work import Worker

        self.wait(lambda: not any(worker.task for each in self.widgets for worker in each.findChildren(Worker)))

    def click(self, button):
        assert button.isEnabled()
        button.click()
        self.settle()

    def open(self, path):
        return self.viewer.open(path, plugin="lftool")[-1]

    def zoom(self, centre, factor):
        camera = getattr(self.viewer, "scene", self.viewer).camera
        camera.center, camera.zoom = centre, camera.zoom * factor
        self.viewer.screenshot(flash=False)


@pytest.fixture
def viewer(window):
    gc.freeze()  # napari collects garbage for each layer that goes, which would take most of the tests' time.
    yield window
    window.layers.clear()
    gc.unfreeze()


@pytest.fixture
def user(viewer, monkeypatch):
    """An exception in a slot, which Qt would only print, fails the test."""
    escaped, user = [], User(viewer)
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: escaped.append(error))
    yield user
    user.settle()
    viewer.layers.clear()
    user.settle()
    for widget in user.widgets:
        viewer.window.remove_dock_widget(widget)
    user.widgets.clear()
    user.settle()
    if escaped:
        raise escaped[0]


@pytest.fixture(scope="session")
def clean():
    return render_scene((5, 5), (40, 48), seed=3)


@pytest.fixture(scope="session")
def noisy(clean):
    """8-bit RGB with noise of σ 20."""
    return lftool.LightField.of(to_dtype(np.asarray(degrade(clean, sigma=20)) * 255, np.dtype(np.uint8)))


@pytest.fixture
def folder(noisy, tmp_path):
    lftool.write(noisy, tmp_path / "my scene")
    return tmp_path / "my scene"


@pytest.fixture
def register(monkeypatch):
    """Adds a denoiser, as another package's plugin would."""

    def add(name, load, **declared):
        method = lftool.Method(name, "denoise", "For a test", load, **declared)
        monkeypatch.setitem(registry.installed().methods, ("denoise", name), method)

    return add
