"""The Open and save widget."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from napari import Viewer
from napari.layers import Image, Layer
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QLineEdit, QWidget

import lftool
from lftool import LFToolError, LightField, registry
from lftool.io.lazy import Frames
from lftool.io.options import LAYOUTS, VIEW_FORMATS, ReadOptions, WriteOptions
from lftool_napari import layers, sources
from lftool_napari.command_line import file_name
from lftool_napari.layers import LayerData
from lftool_napari.shown import KEY
from lftool_napari.widgets.forms import More, Options
from lftool_napari.widgets.panel import Panel
from lftool_napari.widgets.parts import LayerChoice, button, form_in, heading, hint, row
from lftool_napari.work import Progress, explain, watched

UNSET = {
    "grid": "auto, or rows x columns: 5x5",
    "axes": "auto, or as in uvhwc",
    "views": "all, or the central 5x5",
    "crop": "none, or Y0:Y1,X0:X1",
}


def patterns(writing: bool) -> str:
    able = [format for format in registry.formats() if (format.writes if writing else format.reads)]
    return f"Light fields ({' '.join('*' + ending for format in able for ending in format.endings)});;All files (*)"


def is_plain_image(layer: Layer) -> bool:
    return isinstance(layer, Image) and not {KEY, layers.AID} & layer.metadata.keys()


class Files(Panel):
    opened = Signal()

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.reading = Options(ReadOptions, {"layout": LAYOUTS, "channels": ("rgb", "separate")}, UNSET)
        choices = {"dtype": ("uint8", "uint16", "float32"), "out_layout": ("views", *LAYOUTS)}
        unset = dict.fromkeys([*choices, "view_format"], "as the input")
        self.writing = Options(WriteOptions, choices | {"view_format": VIEW_FORMATS}, unset)
        self.path = QLineEdit()
        self.path.setPlaceholderText("a file, or a folder of views")
        self.path.returnPressed.connect(self.guarded(self.open_path))
        self.image = LayerChoice(self.viewer, is_plain_image)
        self.field = LayerChoice(self.viewer)
        self.open_button = button("Open", self.guarded(self.open_path))
        self.demo_button = button("Demo scene", self.open_demo, "A rendered scene, with a noisy and a small copy.")
        self.reinterpret_button = button(
            "Read as views", self.guarded(self.reinterpret), "Unpack a lenslet image, a mosaic, a stack or an array."
        )
        self.save_button = button("Save as…", self.guarded(self.choose_target))
        self.more = More("Show more ways to read it")

        form = self.form
        form.addRow(heading("Open"))
        form.addRow(
            row(
                button("File…", self.guarded(self.choose_file)),
                button("Folder…", self.guarded(self.choose_folder), "A folder of views, or a Zarr store."),
                self.demo_button,
            )
        )
        form.addRow("Path", row(self.path, self.open_button))
        form.addRow("Image layer", row(self.image, self.reinterpret_button))
        form.addRow(hint("If the file or layer does not tell how its views lie:"))
        self.reading.add_to(form, ("layout", "grid"))
        self.reading.add_to(self.more.form, list(self.reading.controls)[2:])
        form.addRow(self.more)
        # Messages go between the two halves, next to both.
        self.saving = QWidget()
        self.column.insertWidget(self.column.count() - 1, self.saving)
        form = form_in(self.saving)
        form.addRow(heading("Save"))
        form.addRow("Light field", self.field)
        self.writing.add_to(form, ("dtype", "out_layout", "view_format"))
        form.addRow(self.save_button)
        form.addRow(hint("The name's ending sets the format, as in .h5 or .tif. With none you get a folder of views."))

    def set_busy(self, busy: bool) -> None:
        super().set_busy(busy)
        self.saving.setEnabled(not busy)

    def choose_file(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self, "Open light fields", self.path.text(), patterns(False))[0]:
            self.open(paths, self.reading.get())

    def choose_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Open a folder of views", self.path.text()):
            self.open([path], self.reading.get())

    def open_path(self) -> None:
        if not self.path.text().strip():
            return self.choose_file()
        return self.open([self.path.text().strip()], self.reading.get())

    def open(self, paths: Sequence[str | Path], options: ReadOptions) -> None:
        def work(progress: Progress) -> tuple[list[LayerData], dict[str, str]]:
            new, failed = [], {}
            for number, path in enumerate(paths):
                progress(number / len(paths))
                try:
                    new += sources.from_file(path, options)
                except (LFToolError, MemoryError) as error:
                    failed[str(path)] = explain(error)
            return new, failed

        def finish(result: tuple[list[LayerData], dict[str, str]]) -> str:
            new, failed = result
            message = self.add(new, complete=not failed)
            if failed:
                path, error = next(iter(failed.items()))
                self.ask_about(path, error)
                others = f"\n{len(failed) - 1} more failed. If they are the views of one field, open their folder."
                raise LFToolError(error + others * (len(failed) > 1))
            return message

        self.path.setText(str(paths[-1]))
        self.reading.set(options)
        self.start("Opening", work, finish)

    def ask_about(self, path: str, message: str) -> None:
        """Put a file that could not be read in the form, with the cursor where the answer goes."""
        self.path.setText(path)
        if wanted := [name for name in self.reading.controls if f"--{name.replace('_', '-')}" in message]:
            if wanted[0] not in ("layout", "grid"):
                self.more.unfolded.setChecked(True)
            self.reading.controls[wanted[0]].setFocus()

    def open_demo(self) -> None:
        self.start("Rendering", lambda progress: sources.demo(), self.add)

    def reinterpret(self) -> None:
        if (image := self.image.layer) is None:
            raise LFToolError("there is no image layer to read; open a lenslet image, a mosaic or a stack first")
        given = layers.full_size(image), image.name, image.rgb, layers.pixel_size_of(image), self.reading.get()

        def finish(new: LayerData) -> str:
            image.visible = False
            new[1].update(layers.look_of(image) if new[1]["rgb"] == image.rgb else {})
            return self.add([new])

        self.start("Reading", lambda progress: sources.from_array(*given), finish)

    def add(self, new: list[LayerData], complete: bool = True) -> str:
        lines = []
        for data in new:
            layer = layers.add(self.viewer, data)
            layers.welcome(self.viewer, layer)
            field = layer.metadata[KEY].first
            lines.append("{}: {}x{} views of {}x{} pixels, {}".format(layer.name, *field.shape[:4], field.dtype))
        if complete:
            # A grid that was right for this file would be silently wrong for the next.
            self.reading.set(ReadOptions())
            self.opened.emit()
        return "\n".join(lines)

    def choose_target(self) -> None:
        layer, shown = self.field_in(self.field)
        folder = shown.first.source.path.parent if shown.first.source else Path()
        suggestion = str(folder / file_name(layer.name))
        if path := QFileDialog.getSaveFileName(self, "Save the light field", suggestion, patterns(True))[0]:
            self.save(path)

    def save(self, path: str | Path) -> None:
        """Replaces an existing file, which the dialog has asked about."""
        shown = self.field_in(self.field)[1]
        options, count = asdict(replace(self.writing.get(), force=True)), len(shown.frames)

        def work(progress: Progress) -> None:
            def frame(time: int) -> LightField:
                return watched(shown.frame(time), lambda share: progress((time + share) / count))

            lftool.write(Frames(count, frame), path, **options)

        self.start("Saving", work, lambda _: f"Saved {path}")
