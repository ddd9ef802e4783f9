"""A layer that only helps to look at another: a preview, a refocused picture or a marker."""

from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer

from lftool_napari.layers import AID


class Aid:
    """It is hidden and refilled, not removed: napari collects garbage on each removal, which stalls the window."""

    def __init__(self, viewer: Viewer, kind: type[Layer]) -> None:
        self.viewer, self.kind = viewer, kind
        self.layer: Any = None
        self.settings: dict[str, Any] = {}

    def show(self, data: np.ndarray, **settings: Any) -> None:
        """On top of all layers, without changing which are selected. What the user has set on it stays if it can."""
        layers, old, self.settings = self.viewer.layers, self.settings, settings
        selected, present = set(layers.selection), self.layer is not None and self.layer in layers
        if present and (self.layer.data.ndim, old.get("rgb")) == (data.ndim, settings.get("rgb")):
            self.layer.data = data
            for name, value in settings.items():
                if not np.array_equal(value, old[name]):
                    setattr(self.layer, name, value)
            if layers[-1] is not self.layer:
                layers.move(layers.index(self.layer), len(layers))
            if not self.layer.visible:
                self.layer.visible = True
            return
        if present:
            layers.remove(self.layer)
        self.layer = self.viewer.add_layer(self.kind(data, metadata={AID: True}, **settings))
        layers.selection = selected & set(layers)

    def hide(self) -> None:
        if self.layer is not None and self.layer.visible:
            self.layer.visible = False
