"""The Super-resolve and Denoise widgets."""

from functools import partial
from pathlib import Path
from typing import Any

from napari import Viewer
from napari.layers import Image
from qtpy.QtWidgets import QApplication, QFileDialog, QLineEdit

from lftool import LightField, registry
from lftool.checkpoint import about
from lftool.engine.job import DEGRADATIONS, Job, chains
from lftool.engine.options import PRECISIONS, RunOptions
from lftool.method import DEFAULT_METHOD, Method, Task
from lftool_napari import layers, restoring, work
from lftool_napari.aid import Aid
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
        self.previewed = Aid(self.viewer, Image)
        self.adopted: Path | None = None
        self.source = LayerChoice(self.viewer)
        self.method, self.scale, self.degradation = Choice(), Choice(), Choice()
        self.degradation.addItems(DEGRADATIONS)
        self.degradation.setToolTip("What made the pixels, to choose the weights by. box is a sensor's means.")
        self.method.addItems([method.name for method in registry.methods(task)])
        self.summary, self.noise = hint(), text()
        self.noise.setToolTip("The standard deviation in 255ths of white, and in the data's own units.")
        self.sigma = QLineEdit()
        self.sigma.setToolTip("Leave it empty to use what is measured. Or 255ths of white, as in 20; or 12counts.")
        choices = {"device": ["auto"], "precision": PRECISIONS}
        self.running = Options(RunOptions, choices, {"weights": "the shipped ones", "memory": "what is free, or 4G"})
        self.weights = self.running.controls["weights"]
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
        more.form.addRow("Weights", row(self.weights, button("File…", self.guarded(self.choose_weights))))
        if task == "sr":
            more.form.addRow("Degradation", self.degradation)
        self.running.add_to(more.form, [name for name in self.running.controls if name not in ("device", "weights")])
        form.addRow(more)
        form.addRow(row(self.preview_button, self.run_button))

        self.method.currentIndexChanged.connect(self.show_method)
        self.weights.editingFinished.connect(self.guarded(self.adopt_weights))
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
            self.weights.setText(path)
            self.adopt_weights()

    def adopt_weights(self) -> None:
        """Take the method, scale and options that the weights were trained with, if they say."""
        path = Path(self.weights.text().strip())
        if path != self.adopted and path.is_file() and (said := about(path)) and said.task == self.task:
            self.adopted = path
            self.method.setCurrentText(said.method)
            set_value(self.scale, said.scale)
            for name in said.options.keys() & self.options.controls.keys():
                set_value(self.options.controls[name], said.options[name])

    def copy_command(self) -> None:
        QApplication.clipboard().setText(self.command.text())

    def job(self) -> Job:
        sigma = (self.sigma.text().strip() or "auto") if self.chosen.noise != "none" else "auto"
        options = values(self.options.controls)
        scale, degradation = self.scale.currentData(), self.degradation.currentText()
        return Job(self.task, scale, sigma, self.chosen.name, None, options, self.running.get(), degradation)

    def preview(self) -> None:
        (layer, shown), job = self.field_in(self.source), self.job()
        *_, u, v = layers.place_in(self.viewer, layer)
        time = layers.frame_in(self.viewer, layer, shown)
        rows, columns = region = layers.visible_region(self.viewer, layer, shown.first.size)

        def finish(result: LightField) -> str:
            small = Shown([result])
            origin = [{"t": time, "u": u, "v": v, "y": rows.start, "x": columns.start}.get(a, 0) for a in shown.axes]
            data = small.data[:][None] if "t" in shown.axes else small.data[:]
            if layer in self.viewer.layers:
                layers.bring_to_sight(self.viewer, layer)
            settings = layers.lying_on(layer, job.scale, origin) | {"axis_labels": tuple(shown.axes)}
            self.previewed.show(data, name=f"{layer.name} preview", rgb=shown.rgb, **settings)
            return f"Previewed {len(rows)}x{len(columns)} pixels of view ({u}, {v}) in {self.seconds:.1f} s."

        self.start("Preview", partial(restoring.preview, job, shown, time, (u, v), region), finish)

    def run(self) -> None:
        (layer, shown), job = self.field_in(self.source), self.job()
        name = f"{layer.name}_{f'x{job.scale}' if self.task == 'sr' else 'denoised'}"
        name += f"_{job.method.name}" * (job.method.name != DEFAULT_METHOD[self.task])

        def finish(frames: list[LightField]) -> str:
            # This widget stays on its source, for another try; the others move on to the result.
            self.source.follows = False
            self.previewed.hide()
            result = layers.add(
                self.viewer, layers.layer_data(Shown(frames), name, **layers.lying_on(layer, job.scale))
            )
            self.source.follows = True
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
