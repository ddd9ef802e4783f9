"""Small controls that several widgets share."""

import weakref
from collections.abc import Callable
from typing import Any

from napari import Viewer
from napari.layers import Image, Layer
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QComboBox, QFormLayout, QHBoxLayout, QLabel, QPushButton, QSizePolicy, QWidget

from lftool_napari.layers import bring_to_sight, shown_by


def text(words: str = "", style: str = "") -> QLabel:
    """Wrapped plain text that never widens its widget."""
    label = QLabel(words)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    label.setStyleSheet(style)
    label.setMinimumWidth(1)
    return label


def hint(words: str = "") -> QLabel:
    return text(words, "color: #8c929c")


def heading(words: str) -> QLabel:
    return text(words, "font-weight: bold; padding-top: 8px")


def button(words: str, action: Callable[[], Any], tip: str = "") -> QPushButton:
    new = QPushButton(words)
    new.setToolTip(tip)
    new.clicked.connect(lambda: action())
    return new


def row(*widgets: QWidget) -> QWidget:
    new = QWidget()
    layout = QHBoxLayout(new)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return new


def form_in(widget: QWidget) -> QFormLayout:
    form = QFormLayout(widget)
    form.setContentsMargins(0, 0, 0, 0)
    form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return form


class Choice(QComboBox):
    """A drop-down list whose longest entry does not set the widget's width."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)


class LayerChoice(Choice):
    """One of the viewer's light fields, or of the layers that `offers` accepts."""

    changed = Signal()

    def __init__(
        self, viewer: Viewer, offers: Callable[[Layer], Any] = shown_by, follows: bool = True, nothing: str = ""
    ) -> None:
        """It `follows` the selection in the layer list. With words for `nothing`, it starts on that entry."""
        super().__init__()
        self.viewer, self.offers, self.follows, self.nothing = viewer, offers, follows, nothing
        self.layers: list[Image | None] = []
        self.layer: Image | None = None
        self.selected: Callable[[], Layer | None] = lambda: None
        self.setPlaceholderText("none is open")
        self.currentIndexChanged.connect(lambda index: self.choose(self.layers[index]))
        events = viewer.layers.events
        # Every event of a layer in the list comes through `events` too.
        events.connect(self.on_layers)
        viewer.layers.selection.events.active.connect(self.on_selection)
        self.destroyed.connect(lambda: events.disconnect(self.on_layers))
        self.destroyed.connect(lambda: viewer.layers.selection.events.active.disconnect(self.on_selection))
        self.refill()
        self.on_selection()

    def on_layers(self, event: Any) -> None:
        if event.type in ("inserted", "removed", "reordered", "name", "data"):
            self.refill()
        if event.type == "data" and self.layer is not None and self.layer in event.sources:
            self.changed.emit()

    def on_selection(self, event: Any = None) -> None:
        active = self.viewer.layers.selection.active
        # Adding a preview selects the same layer once more, which is no wish to change.
        if (
            active is not None
            and active is not self.selected()
            and active in self.viewer.layers
            and self.offers(active)
        ):
            self.selected = weakref.ref(active)
            if self.follows:
                self.refill(active)

    def reveal(self) -> None:
        """Select the chosen layer in the layer list, and uncover it on the canvas."""
        self.viewer.layers.selection.active = self.layer
        bring_to_sight(self.viewer, self.layer)

    def refill(self, wanted: Image | None = None) -> None:
        self.layers = [None] * bool(self.nothing) + [each for each in reversed(self.viewer.layers) if self.offers(each)]
        self.blockSignals(True)
        self.clear()
        self.addItems([self.nothing if each is None else each.name for each in self.layers])
        self.blockSignals(False)
        wanted = self.layer if wanted is None else wanted
        self.choose(wanted if wanted in self.layers else next(iter(self.layers), None))

    def choose(self, layer: Image | None) -> None:
        self.blockSignals(True)
        self.setCurrentIndex(self.layers.index(layer) if layer in self.layers else -1)
        self.blockSignals(False)
        if layer is not self.layer:
            self.layer = layer
            self.changed.emit()
