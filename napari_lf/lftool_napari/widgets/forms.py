"""Controls made from the options that lftool and its methods declare."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from lftool import Option, UsageError
from lftool_napari.widgets.panel import label_of
from lftool_napari.widgets.parts import Choice, form_in


def control(default: Any, choices: Sequence[str], unset: str, help: str) -> QWidget:
    """A check box, a list or a line of text. `unset` says what a default of None means."""
    new: QWidget
    if isinstance(default, bool):
        new = QCheckBox()
    elif choices:
        new = Choice()
        for choice in [None] * (default is None) + list(choices):
            new.addItem(choice or unset, choice)
    else:
        new = QLineEdit()
        new.setPlaceholderText(unset if default is None else str(default))
    new.setToolTip(help)
    set_value(new, default)
    return new


def set_value(widget: QWidget, value: Any) -> None:
    if isinstance(widget, QCheckBox):
        widget.setChecked(value)
    elif isinstance(widget, QComboBox):
        widget.setCurrentIndex(max(0, widget.findData(value)))
    elif isinstance(widget, QLineEdit):
        widget.setText("" if value is None else str(value))


def values(controls: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that are left empty."""

    def value(widget: Any) -> Any:
        if isinstance(widget, QCheckBox):
            return widget.isChecked()
        return widget.currentData() if isinstance(widget, QComboBox) else widget.text().strip() or None

    return {name: given for name, widget in controls.items() if (given := value(widget)) is not None}


class Options:
    """A control for each field of one of lftool's options dataclasses."""

    def __init__(self, kind: Any, choices: Mapping[str, Sequence[str]], unset: Mapping[str, str]) -> None:
        self.kind = kind
        self.controls: dict[str, Any] = {
            field.name: control(
                field.default, choices.get(field.name, ()), unset.get(field.name, "auto"), field.metadata["help"]
            )
            for field in fields(kind)
        }

    def add_to(self, form: QFormLayout, names: Iterable[str]) -> None:
        for name in names:
            form.addRow(label_of(name), self.controls[name])

    def set(self, options: Any) -> None:
        for name, widget in self.controls.items():
            set_value(widget, getattr(options, name))

    def get(self) -> Any:
        given = values(self.controls)
        for field in fields(self.kind):
            if field.name in given:
                try:
                    given[field.name] = field.metadata["kind"](given[field.name])
                except ValueError:
                    raise UsageError(f"--{field.name} is a number, not {given[field.name]!r}") from None
        return self.kind(**given)


class MethodOptions:
    """The rows of a form that hold one method's own options."""

    def __init__(self, form: QFormLayout) -> None:
        self.form, self.first_row = form, form.rowCount()
        self.controls: dict[str, Any] = {}

    def show(self, options: Sequence[Option]) -> None:
        for widget in self.controls.values():
            self.form.removeRow(widget)
        self.controls = {option.name: control(option.default, option.choices, "", option.help) for option in options}
        for place, (name, widget) in enumerate(self.controls.items(), self.first_row):
            self.form.insertRow(place, name.replace("_", " ").capitalize(), widget)


class More(QWidget):
    """A form that is folded away until it is wanted."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.unfolded, inside = QCheckBox(title), QWidget()
        self.form, outer = form_in(inside), form_in(self)
        outer.addRow(self.unfolded)
        outer.addRow(inside)
        inside.hide()
        self.unfolded.toggled.connect(inside.setVisible)
