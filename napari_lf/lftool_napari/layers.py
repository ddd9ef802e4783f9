"""Making layers of light fields, and finding one's way on them."""

import inspect
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pint
from napari import Viewer
from napari.layers import Image, Layer

from lftool import LFToolError, LightField
from lftool_napari.shown import KEY, Shown, shown_in

LayerData = tuple[Any, dict[str, Any], str]

AID = "lftool_aid"
"""In the metadata of a preview or a refocused picture, which is not offered as a light field."""
LOOK = ("contrast_limits", "gamma", "interpolation2d")

seen: WeakKeyDictionary[Layer, tuple[Any, Shown | None]] = WeakKeyDictionary()


def full_size(layer: Image) -> Any:
    return layer.data[0] if layer.multiscale else layer.data


def shown_by(layer: Layer) -> Shown | None:
    """The same object for as long as the layer keeps its data, so that what was measured of it can be kept."""
    if not isinstance(layer, Image) or AID in layer.metadata:
        return None
    if layer not in seen or seen[layer][0] is not layer.data:
        try:
            seen[layer] = layer.data, shown_in(full_size(layer), layer.rgb, layer.metadata)
        except LFToolError:
            seen[layer] = layer.data, None
    return seen[layer][1]


def layer_data(shown: Shown, name: str, **settings: Any) -> LayerData:
    metadata = {KEY: shown} | settings.pop("metadata", {})
    own = {"name": name, "rgb": shown.rgb, "axis_labels": tuple(shown.axes), "metadata": metadata}
    # napari's default, the mean over a slice's thickness, would copy every view that is shown.
    return shown.data, own | {"projection_mode": "none"} | settings, "image"


def new_layer(shown: Shown, name: str, zoom: float = 1) -> LayerData:
    """A layer with the field's own pixel size. With `zoom`, it covers a field whose views are so many times larger."""
    field, others = shown.first, len(shown.axes) - 2
    size = np.array(field.pixel_size or (zoom, zoom), float)
    settings = {
        "scale": (*[1] * others, *size),
        "translate": (*[0] * others, *(size * (1 - 1 / zoom) / 2)),
        "contrast_limits": contrast_limits(field),
    }
    if field.pixel_size and field.pixel_unit and is_unit(field.pixel_unit):
        settings["units"] = (*["pixel"] * others, field.pixel_unit, field.pixel_unit)
    return layer_data(shown, name, **settings)


def is_unit(name: str) -> bool:
    try:
        return name in pint.get_application_registry()
    except Exception:  # pint's parser raises many kinds.
        return False


def pixel_size_of(layer: Image) -> dict[str, Any]:
    """What a layer's scale says of its pixels, in the words of a file's reader."""
    size, unit = tuple(np.abs(layer.scale[-2:]).tolist()), f"{layer.units[-1]:~}"
    calibrated = layer.units[-1] != pint.get_application_registry().pixel
    return {"file_pixel_size": size, "pixel_unit": unit} if calibrated else {}


def contrast_limits(field: LightField) -> tuple[float, float]:
    """Black to white, unless the central view uses little of that range or lies far outside it."""
    view = field.pixels[field.centre][..., : field.signal_channels]
    values = view[np.isfinite(view)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    fair = high - low > field.white / 4 and -1.5 * field.white < low and high < 2.5 * field.white
    return (0.0, field.white) if fair or low == high else (low, high)


def lying_on(source: Image, scale: float = 1, origin: Sequence[float] | None = None) -> dict[str, Any]:
    """The settings of a layer that looks like `source` and covers it from the pixel `origin`, `scale` times finer."""
    corner = np.zeros(source.ndim) if origin is None else np.array(origin, float)
    corner[-2:] += (1 / scale - 1) / 2  # Coordinates are pixel centres.
    return look_of(source) | {
        "scale": np.divide(source.scale, [*[1] * (source.ndim - 2), scale, scale]),
        "translate": source.affine.inverse(source.data_to_world(corner)),
        "rotate": source.rotate,
        "shear": source.shear,
        "affine": source.affine.affine_matrix,
        "units": source.units,
    }


def picture_on(source: Image) -> dict[str, Any]:
    """As `lying_on`, for a single picture that stays whatever the sliders say."""
    origin, down, across = (
        np.array(source.data_to_world((*[0] * (source.ndim - 2), *pixel))[-2:]) for pixel in ((0, 0), (1, 0), (0, 1))
    )
    matrix = np.vstack([np.stack([down - origin, across - origin, origin], 1), (0, 0, 1)])
    return {"affine": matrix, "units": source.units[-2:], "axis_labels": ("y", "x")}


def look_of(source: Image) -> dict[str, Any]:
    return {name: getattr(source, name) for name in (*LOOK, *["colormap"] * (not source.rgb))}


def add(viewer: Viewer, layer: LayerData) -> Image:
    return viewer.add_image(layer[0], **layer[1])


def welcome(viewer: Viewer, layer: Image) -> None:
    """Show a newly opened field whole, at its central view and its first frame."""
    if shown := shown_by(layer):
        viewer.dims.axis_labels = (*viewer.dims.axis_labels[: -len(shown.axes)], *shown.axes)
        go_to(viewer, layer, (*[0] * (len(shown.axes) - 4), *shown.first.centre))
        viewer.reset_view(**{"layers": [layer]} if "layers" in inspect.signature(viewer.reset_view).parameters else {})


def bring_to_sight(viewer: Viewer, layer: Image) -> None:
    """Hide the pictures that lie on top of `layer`."""
    layer.visible = True
    for other in viewer.layers[viewer.layers.index(layer) + 1 :]:
        if isinstance(other, Image) and other.visible:
            other.visible = False


def pixel_at(layer: Image, position: Sequence[float]) -> tuple[int, ...]:
    """The index into `layer` that is nearest to a position in the world."""
    last = np.array(full_size(layer).shape[: layer.ndim]) - 1
    return tuple(np.rint(layer.world_to_data(position)).clip(0, last).astype(int).tolist())


def place_in(viewer: Viewer, layer: Image) -> tuple[int, ...]:
    """Where the sliders stand: the layer's indices before y and x."""
    return pixel_at(layer, viewer.dims.point)[:-2]


def frame_in(viewer: Viewer, layer: Image, shown: Shown) -> int:
    return place_in(viewer, layer)[0] if "t" in shown.axes else 0


def go_to(viewer: Viewer, layer: Image, place: Sequence[int]) -> None:
    """Move the sliders to the layer's indices `place`, of which the last two are u and v."""
    world = layer.data_to_world((*place, 0, 0))[-len(place) - 2 : -2]
    viewer.dims.point = (*viewer.dims.point[: -len(place) - 2], *world, *viewer.dims.point[-2:])


def visible_region(viewer: Viewer, layer: Image, size: tuple[int, int]) -> tuple[range, range]:
    """The rows and columns of a view that are on the canvas."""
    if sorted(viewer.dims.displayed) != [viewer.dims.ndim - 2, viewer.dims.ndim - 1]:
        raise LFToolError("a preview needs the canvas to show y and x; go back to the 2-D view with the usual axes")
    factors = layer.downsample_factors[layer.data_level][-2:] if layer.multiscale else 1
    top, left, bottom, right = ((layer.corner_pixels[:, -2:] + [[0], [1]]) * factors).astype(int).ravel().tolist()
    return range(size[0])[top:bottom], range(size[1])[left:right]
