"""Letting a command take a whole dataclass of options as one parameter."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass parameter of `command` into one flag for each of its fields (see `lftool.options`)."""
    signature = inspect.signature(command)
    groups: dict[str, Any] = {
        name: p.annotation for name, p in signature.parameters.items() if dataclasses.is_dataclass(p.annotation)
    }
    own = [p.replace(kind=p.KEYWORD_ONLY) for name, p in signature.parameters.items() if name not in groups]
    parameters = own + [flag(field, name) for name, group in groups.items() for field in dataclasses.fields(group)]

    @functools.wraps(command)
    def flat(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in dataclasses.fields(group)})
        command(**given)

    flat.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat


def flag(field: dataclasses.Field, group: str) -> inspect.Parameter:
    about = field.metadata
    names = filter(None, ["--" + field.name.replace("_", "-"), about["short"]])
    option = typer.Option(*names, help=about["help"], metavar=about["metavar"], rich_help_panel=group.capitalize())
    kind = about["kind"] | None if field.default is None else about["kind"]
    annotation = Annotated[kind, option]  # type: ignore[valid-type]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)
