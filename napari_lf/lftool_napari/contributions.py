"""The reader, the writer and the sample data that napari's own menus use."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
import npe2

import lftool
from lftool.io.options import ReadOptions
from lftool_napari import layers, sources
from lftool_napari.layers import LayerData
from lftool_napari.shown import KEY, shown_in

Paths = str | list[str]


def get_reader(path: Paths) -> Callable[[Paths], list[LayerData]]:
    return read_layers


def read_layers(path: Paths) -> list[LayerData]:
    paths = [path] if isinstance(path, str | Path) else path
    try:
        return welcomed([layer for each in paths for layer in sources.from_file(each, ReadOptions())])
    except lftool.LFToolError as error:
        where = " (these options are under Plugins > lftool > Open and save)" if " --" in str(error) else ""
        raise type(error)(f"{error}{where}") from None


def demo_data() -> list[LayerData]:
    return welcomed(sources.demo())


def welcomed(new: list[LayerData]) -> list[LayerData]:
    """napari centres the sliders only for the very first layer, and on the middle of a series too."""
    if viewer := napari.current_viewer():
        viewer.layers.events.inserted.connect(on_inserted, position="last")
        for _, settings, _ in new:
            settings["metadata"]["lftool_new"] = True
    return new


def on_inserted(event: Any) -> None:
    viewer = napari.current_viewer()
    if event.value.metadata.pop("lftool_new", False) and viewer and event.value in viewer.layers:
        layers.welcome(viewer, event.value)


def write_layer(path: str, data: Any, settings: dict[str, Any]) -> list[str]:
    metadata = settings.get("metadata", {})
    shown = shown_in(data[0] if settings.get("multiscale") else data, settings.get("rgb", False), metadata)
    # napari may hand any image to this writer if the ending fits. What is not ours is saved as it would be without it.
    if KEY not in metadata or shown is None:
        builtin, _ = npe2.PluginManager.instance().get_writer(path, ["image"], plugin_name="napari.")
        if builtin and Path(path).suffix:
            return npe2.write(path, [(data, settings, "image")], plugin_name="napari.")
    if shown is None:
        raise lftool.LFToolError(
            f"{settings.get('name', 'the layer')} is no light field; read it as one under Plugins > lftool > "
            "Open and save, or save it as .tif"
        )
    lftool.write(shown.frames, path, force=True)  # napari's dialog has asked.
    return [path]
