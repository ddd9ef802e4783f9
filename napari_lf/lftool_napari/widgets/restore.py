"""The Super-resolve and Denoise widgets."""

from functools import partial
from typing import Any

from napari import Viewer
from napari.layers import Image
from qtpy.QtWidgets import QApplication, QFileDialog, QLineEdit

from lftool import LightField, registry
from lftool.engine.job import Job, chains
from lftool.engine.options import PRECISIONS, RunOptions
from lftool.method import DEFAULT_METHOD, Method, Task
from lftool_napari import layers, restoring, work
from lftool_napari.command_line import command_line
from lftool_napari.shown import Shown
from lftool_napari.widgets.forms import MethodOptions, More, Options, set_value, values
from lftool_napari.widgets.panel import Panel, label_of
from lftool_napari.widgets.parts import Choice, LayerChoice, button, hint, row, text


class Restore(Panel):
    def __init__(self, napari_viewer: Viewer, task: Task) -> None:
        super().__init__(napari_viewer)
        self.task = task
        self.looker, self.meter = work.Worker(self), work.Worker(self)
        self.previewed: Image | None = None
        self.source = LayerChoice(self.viewer)
        self.method, self.scale = Choice(), Choice()
        self.method.addItems([method.name for method in registry.methods(task)])
        self.summary, self.noise = hint(), text()
        self.noise.setToolTip("The standard deviation in 255ths of white, and in the data's own units.")
        self.sigma = QLineEdit()
        self.sigma.setToolTip("Leave it empty to use what is measured. Or 255ths of white, as in 20; or 12counts.")
        choices = {"device": ["auto"], "precision": PRECISIONS}
        self.running = Options(RunOptions, choices, {"weights": "the shipped ones", "memory": "what is free, or 4G"})
        self.preview_button = button(
            "Preview", self.guarded(self.preview), "Restore only what is on the canvas. Zoom in to make it quick."
        )
        self.run_button = button("Run", self.guarded(self.run), "Restore every view, into a new layer.")
        self.command = QLineEdit()
        self.command.setReadOnly(True)
        self.command_row = row(text("Command"), self.command, button("Copy", self.copy_command))
        self.command_row.setToolTip("It gives the same result. Save the source layer first if it lies in no file.")
        self.command_row.hide()
        self.column.insertWidget(self.column.count() - 1, self.command_row)

        form, more = self.form, More("Show more settings")
        form.addRow("Light field", self.source)
        if task == "sr":
            form.addRow("Enlarge", self.scale)
        form.addRow("Method", self.method)
        form.addRow(self.summary)
        self.options = MethodOptions(form)
        form.addRow("Measured noise", self.noise)
        form.addRow(label_of("sigma"), self.sigma)
        self.running.add_to(form, ["device"])
        more.form.addRow("Weights", row(self.running.controls["weights"], button("File…", self.choose_weights)))
        self.running.add_to(more.form, [name for name in self.running.controls if name not in ("device", "weights")])
        form.addRow(more)
        form.addRow(row(self.preview_button, self.run_button))

        self.method.currentIndexChanged.connect(self.show_method)
        self.source.changed.connect(self.measure)
        self.source.activated.connect(self.source.reveal)
        self.show_method()
        self.looker.start(restoring.devices, self.show_devices)

    def showEvent(self, event: Any) -> None:
        self.measure()

    @property
    def chosen(self) -> Method:
        return registry.get_method(self.task, self.method.currentText())

    def show_method(self) -> None:
        method, scale = self.chosen, self.scale.currentData() or 4
        self.summary.setText(method.summary)
        self.options.show(method.options)
        self.sigma.setEnabled(method.noise != "none")
        self.sigma.setPlaceholderText("as measured" if method.noise != "none" else "not used by this method")
        self.scale.clear()
        for offered in chains(method):
            self.scale.addItem(f"{offered} times", offered)
        set_value(self.scale, scale)

    def show_devices(self, task: work.Task) -> None:
        if task.error:
            self.say(error=task.error)
        elif task.result:
            choice = self.running.controls["device"]
            choice.setItemText(0, f"auto: {next(iter(task.result.values()))}")
            for name, description in task.result.items():
                choice.addItem(description, name)

    def measure(self) -> None:
        self.meter.cancel()
        shown = layers.shown_by(self.source.layer)
        self.noise.setText("…" if shown else "no light field is open")
        if not (shown and self.isVisible()):
            return

        def done(task: work.Task) -> None:
            if task.error:
                self.noise.setText(task.error)
            elif not task.cancelled:
                level, white = task.result.noise.level, shown.first.white
                self.noise.setText(f"σ = {level * 255 / white:.3g}" + f" ({level:.3g} counts)" * (white > 255))

        self.meter.start(lambda progress: restoring.kept_survey(Job("denoise"), shown, progress), done)

    def choose_weights(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Choose weights")[0]:
            set_value(self.running.controls["weights"], path)

    def copy_command(self) -> None:
        QApplication.clipboard().setText(self.command.text())

    def job(self) -> Job:
        sigma = (self.sigma.text().strip() or "auto") if self.chosen.noise != "none" else "auto"
        options = values(self.options.controls)
        return Job(self.task, self.scale.currentData(), sigma, self.chosen.name, None, options, self.running.get())

    def preview(self) -> None:
        (layer, shown), job = self.field_in(self.source), self.job()
        *_, u, v = layers.place_in(self.viewer, layer)
        time = layers.frame_in(self.viewer, layer, shown)
        rows, columns = region = layers.visible_region(self.viewer, layer, shown.first.size)

        def finish(result: LightField) -> str:
            layers.discard(self.viewer, self.previewed)
            small = Shown([result])
            origin = [{"t": time, "u": u, "v": v, "y": rows.start, "x": columns.start}.get(a, 0) for a in shown.axes]
            data = small.data[:][None] if "t" in shown.axes else small.data[:]
            if layer in self.viewer.layers:
                layers.bring_to_sight(self.viewer, layer)
            settings = layers.lying_on(layer, job.scale, origin) | {"axis_labels": tuple(shown.axes)}
            picture = Image(data, name=f"{layer.name} preview", rgb=shown.rgb, **settings)
            self.previewed = layers.add_aid(self.viewer, picture)
            return f"Previewed {len(rows)}x{len(columns)} pixels of view ({u}, {v}) in {self.seconds:.1f} s."

        self.start("Preview", partial(restoring.preview, job, shown, time, (u, v), region), finish)

    def run(self) -> None:
        (layer, shown), job = self.field_in(self.source), self.job()
        name = f"{layer.name}_{f'x{job.scale}' if self.task == 'sr' else 'denoised'}"
        name += f"_{job.method.name}" * (job.method.name != DEFAULT_METHOD[self.task])

        def finish(frames: list[LightField]) -> str:
            # This widget stays on its source, for another try; the others move on to the result.
            self.source.follows = False
            layers.discard(self.viewer, self.previewed)
            result = layers.add(
                self.viewer, layers.layer_data(Shown(frames), name, **layers.lying_on(layer, job.scale))
            )
            self.source.follows, self.previewed = True, None
            result.metadata["command"] = command_line(job, shown, layer.name, result.name)
            result.metadata["source"] = layer.name
            self.command.setText(result.metadata["command"])
            self.command.setCursorPosition(0)
            self.command_row.show()
            return f"Made {result.name} in {self.seconds:.1f} s."

        self.start("Running", partial(restoring.run, job, shown), finish)

    def set_busy(self, busy: bool) -> None:
        super().set_busy(busy)
        self.command_row.hide()


class SuperResolve(Restore):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "sr")


class Denoise(Restore):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, "denoise")
