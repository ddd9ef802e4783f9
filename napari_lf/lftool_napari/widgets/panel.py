"""What every widget has: a form, one job at a time with progress and Cancel, and a place for messages."""

import re
import time
from collections.abc import Callable
from typing import Any

from napari import Viewer
from napari.layers import Image
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from lftool import LFToolError
from lftool_napari.layers import shown_by
from lftool_napari.shown import Shown
from lftool_napari.widgets.parts import LayerChoice, button, form_in, row, text
from lftool_napari.work import Progress, Task, Worker

LABELS = {"sigma": "Noise σ", "dtype": "Pixel type", "out_layout": "Layout", "view_format": "View files"}
"""The options whose controls are not simply named after them."""


def label_of(option: str) -> str:
    return LABELS.get(option, option.replace("_", " ").capitalize())


def in_words(message: str) -> str:
    """A message of lftool's, with the names of the controls in place of the command line's flags."""
    return re.sub(r"(?<!\S)--([a-z][a-z-]*)", lambda flag: f"“{label_of(flag[1].replace('-', '_'))}”", message)


class Panel(QWidget):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        # napari's proxy wraps each layer anew on every access, so that no two would be the same.
        self.viewer: Viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.worker = Worker(self)
        self.controls = QWidget()
        self.form = form_in(self.controls)
        self.bar = QProgressBar()
        self.cancel_button = button("Cancel", self.cancel)
        self.busy = row(self.bar, self.cancel_button)
        self.message, self.error = text(), text(style="color: #e8655a")
        self.clock = QTimer(self)
        self.clock.setInterval(500)  # Each redrawing takes a core from the work, where OpenGL is emulated.
        self.clock.timeout.connect(self.show_progress)
        self.doing, self.started = "", 0.0
        self.column = QVBoxLayout(self)
        for widget in self.controls, self.busy, self.error, self.message:
            self.column.addWidget(widget)
        self.column.addStretch(1)
        self.setMinimumWidth(330)
        self.busy.hide()
        self.say()

    def say(self, message: str = "", error: str = "") -> None:
        for label, words in (self.message, message), (self.error, error and f"Error: {error}"):
            label.setText(in_words(words))
            label.setVisible(bool(words))

    def guarded(self, action: Callable[[], None]) -> Callable[[], None]:
        """`action`, showing a wrong setting's message instead of raising it."""

        def run() -> None:
            try:
                action()
            except LFToolError as error:
                self.say(error=str(error))

        return run

    def field_in(self, choice: LayerChoice) -> tuple[Image, Shown]:
        if choice.layer is None or not (shown := shown_by(choice.layer)):
            raise LFToolError("no light field is chosen; open one under Plugins > lftool > Open and save")
        return choice.layer, shown

    def start(self, doing: str, work: Callable[[Progress], Any], finish: Callable[[Any], str | None]) -> None:
        """Run `work` in the background and hand its result to `finish`, which may return a message."""
        if self.worker.task:
            return

        def done(task: Task) -> None:
            self.set_busy(False)
            if task.cancelled:
                self.say("Cancelled.")
            elif task.error:
                self.say(error=task.error)
            else:
                self.guarded(lambda: self.say("\n".join(filter(None, [finish(task.result), *task.notes]))))()

        self.doing, self.started = doing, time.perf_counter()
        self.worker.start(work, done)
        self.say()
        self.set_busy(True)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def set_busy(self, busy: bool) -> None:
        self.controls.setEnabled(not busy)
        self.busy.setVisible(busy)
        self.cancel_button.setEnabled(True)
        if busy:
            self.show_progress()
            self.clock.start()
        else:
            self.clock.stop()

    def show_progress(self) -> None:
        if task := self.worker.task:
            left = self.seconds * (1 / task.share - 1) if task.share > 0.05 and self.seconds > 2 else None
            estimate = "" if left is None else f", {left:.0f} s left" if left < 100 else f", {left / 60:.0f} min left"
            self.bar.setFormat("Stopping" if task.cancelled else f"{self.doing}: %p%{estimate}")
            self.bar.setValue(round(100 * task.share))

    def cancel(self) -> None:
        self.worker.cancel()
        self.cancel_button.setEnabled(False)
        self.show_progress()
