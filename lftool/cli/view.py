import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from lftool.errors import LFToolError
from lftool.io.detect import format_to_read
from lftool.io.lazy import reading as naming_the_file
from lftool.io.options import ReadOptions


def command(
    reading: ReadOptions,
    inputs: Annotated[
        list[Path] | None, typer.Argument(help="Light-field files, or folders of views.", show_default=False)
    ] = None,
) -> None:
    """Open light fields in napari, with the tools to explore, restore and compare them.

    Example: lftool view scene.h5
    """
    for path in inputs or ():
        with naming_the_file(path):
            format_to_read(path)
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
    tools.open(inputs or [], reading)
    napari.run()
