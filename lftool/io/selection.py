"""The reading options that mean the same for every format."""

from lftool.errors import LFToolError
from lftool.io.lazy import window
from lftool.io.options import ReadOptions, parse_crop, parse_grid
from lftool.lightfield import LightField, Source


def select(field: LightField, options: ReadOptions, origin: Source) -> LightField:
    """The part of `field` that was asked for, still unread. `origin` stands in if the field names no source."""
    views = parse_grid(options.views) or field.grid
    if views[0] > field.grid[0] or views[1] > field.grid[1]:
        raise LFToolError(f"--views {views[0]}x{views[1]} is more than its {field.grid[0]}x{field.grid[1]} views")
    centre = [slice((n - kept) // 2, (n - kept) // 2 + kept) for n, kept in zip(field.grid, views, strict=True)]
    crop = parse_crop(options.crop) or (slice(None), slice(None))
    if any(not range(n)[part] or (part.stop or 0) > n for n, part in zip(field.size, crop, strict=True)):
        raise LFToolError(f"--crop {options.crop} is empty or leaves its views of {field.size[0]}x{field.size[1]}")
    pixels = window(field.pixels, *centre, *crop)
    source = field.source or origin
    details = {**source.details, "size": pixels.shape[2:4], "white": field.white}
    if "names" in details:
        details["names"] = [row[centre[1]] for row in details["names"][centre[0]]]
    extra = None if options.channels else field.extra
    if options.channels == "rgb":
        if field.channels not in (3, 4):
            raise LFToolError(f"--channels rgb needs 3 channels, or 4 with alpha, but it has {field.channels}")
        extra = (field.extra or "alpha") if field.channels == 4 else None
    order = field.view_order
    if "serpentine" in order and views != field.grid:  # a part may start on a reversed row
        order = "auto"
    return field.replace(
        pixels=pixels,
        source=Source(source.path.absolute(), source.format, source.layout, details),
        colour=options.channels or field.colour,
        extra=extra,
        white=float(options.white or field.white),
        view_order=options.view_order or order,
    )
