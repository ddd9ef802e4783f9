"""Follows the walk-through in napari.md and saves its pictures.

python docs/napari_screenshots.py [FOLDER]
xvfb-run -s "-screen 0 1600x1000x24" python docs/napari_screenshots.py     (with no display)
"""

import os
import sys
from pathlib import Path

os.environ["NAPARI_CONFIG"] = ""  # Neither read nor change the user's settings.

import napari
from lftool_napari.work import Worker
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QWidget

FOLDER = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "images"


def settle(tools: QWidget) -> None:
    idle = 0
    while idle < 2:
        loop = QEventLoop()
        QTimer.singleShot(300, loop.quit)
        loop.exec()
        idle = 0 if any(worker.task for worker in tools.findChildren(Worker)) else idle + 1


def main() -> None:
    viewer = napari.Viewer(title="lftool")
    _, tools = viewer.window.add_plugin_dock_widget("lftool", "All tools")
    viewer.window.resize(1280, 860)

    def shoot(name: str) -> None:
        settle(tools)
        viewer.status = ""
        picture = Image.fromarray(viewer.window.screenshot(flash=False)).convert("RGB")
        picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=400).save(FOLDER / f"napari-{name}.png", optimize=True)

    def turn_to(panel: QWidget, layer: str = "") -> None:
        tools.setCurrentWidget(panel.parent().parent())
        if layer:
            panel.source.choose(viewer.layers[layer])
            panel.source.activated.emit(0)
        settle(tools)

    settle(tools)
    tools.files.demo_button.click()
    settle(tools)
    turn_to(tools.files)
    shoot("open")

    turn_to(tools.explore, "demo")
    viewer.cursor.position = (2, 2, 100, 150)
    tools.explore.refocus.disparity.setValue(1.7)
    shoot("explore")

    turn_to(tools.denoise, "demo_noisy")
    camera = getattr(viewer, "scene", viewer).camera
    camera.zoom *= 3
    settle(tools)
    tools.denoise.preview_button.click()
    settle(tools)
    camera.zoom /= 1.6
    shoot("preview")
    tools.denoise.run_button.click()
    settle(tools)

    turn_to(tools.compare)
    tools.compare.reference.choose(viewer.layers["demo"])
    tools.compare.score_button.click()
    shoot("compare")

    turn_to(tools.sr, "demo_small")
    viewer.reset_view()
    tools.sr.run_button.click()
    shoot("sr")
    viewer.close()


if __name__ == "__main__":
    main()
