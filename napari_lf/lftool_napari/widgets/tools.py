"""All the widgets as tabs of one."""

from collections.abc import Sequence
from pathlib import Path

from napari import Viewer
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QFrame, QScrollArea, QSizePolicy, QTabWidget

from lftool.io.options import ReadOptions
from lftool_napari.widgets.compare import Compare
from lftool_napari.widgets.explore import Explore
from lftool_napari.widgets.files import Files
from lftool_napari.widgets.restore import Denoise, SuperResolve


class AllTools(QTabWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.files, self.explore, self.compare = Files(napari_viewer), Explore(napari_viewer), Compare(napari_viewer)
        self.denoise, self.sr = Denoise(napari_viewer), SuperResolve(napari_viewer)
        titles = "Files", "Explore", "Denoise", "Super-resolve", "Compare"
        for title, panel in zip(titles, (self.files, self.explore, self.denoise, self.sr, self.compare), strict=True):
            page = QScrollArea()
            page.setWidget(panel)
            page.setWidgetResizable(True)
            page.setFrameShape(QFrame.Shape.NoFrame)
            self.addTab(page, title)
        self.setUsesScrollButtons(False)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.files.opened.connect(self.show_opened, Qt.ConnectionType.QueuedConnection)
        self.setCurrentIndex(int(self.explore.source.layer is not None))

    def show_opened(self) -> None:
        self.setCurrentIndex(1)
        self.explore.say(self.files.message.text())  # It tells what was assumed of the file.

    def sizeHint(self) -> QSize:
        return QSize(390, 720)

    def open(self, paths: Sequence[Path], options: ReadOptions) -> None:
        """What `lftool view` calls."""
        self.files.reading.set(options)
        if paths:
            self.files.open(paths, options)
