"""The window of `lftool view`, which finds this through the entry point group `lftool.viewer`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from lftool import LFToolError
from lftool.io.options import ReadOptions


def show(inputs: Sequence[Path], reading: ReadOptions) -> None:
    try:
        import napari
        from qtpy.QtWidgets import QApplication
    except ImportError as error:
        if ".so" in str(error):
            raise LFToolError(f"Qt lacks a system library ({error}); install it with your package manager") from None
        raise LFToolError(
            'viewing needs the extra lftool[napari]; in the checkout, run: pip install ".[napari]"'
        ) from None
    # Without a display Qt aborts the process.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise LFToolError("there is no display to open a window on; run this on a desktop, or connect with ssh -X")
    viewer = napari.Viewer(title="lftool")
    _, tools = viewer.window.add_plugin_dock_widget("lftool", "All tools")
    # napari's first window is too small for the tools.
    screen, (_, _, width, height) = QApplication.primaryScreen().availableSize() * 0.9, viewer.window.geometry()
    viewer.window.resize(max(width, min(1280, screen.width())), max(height, min(860, screen.height())))
    tools.open(inputs, reading)
    napari.run()
