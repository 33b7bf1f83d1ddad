"""Describe a built-in task, memory, agent or study from its own docstrings."""

import inspect
import re
from typing import Any, NamedTuple

from mnemogym.specs import AGENTS, MEMORIES, STUDIES, TASKS, unknown
from mnemogym.specs.options import Options, option_names, signature_of


class Description(NamedTuple):
    """What `mnemogym list NAME` prints."""

    text: str
    options: list[tuple[str, str, str]]
    """Each option's name, default and meaning."""


def describe(name: str) -> Description:
    """The description of a name in any registry."""
    registries = TASKS, MEMORIES, AGENTS, STUDIES
    homes = {key: registry for registry in registries for key in registry.entries}
    if name not in homes:
        raise unknown("name", name, homes)
    cls = homes[name].load(name)
    if homes[name] is STUDIES:
        return Description(inspect.getdoc(inspect.getmodule(cls)) or "", [])
    text, _, arguments = inspect.cleandoc(cls.__doc__).partition("\nArgs:\n")
    fields = cls if issubclass(cls, Options) else inspect.get_annotations(cls).get("settings")
    options = _fields(fields) if fields else _parameters(cls, arguments)
    return Description(
        text.partition(">>>")[0].strip(),
        [(option, default, " ".join(meaning.split())) for option, default, meaning in options],
    )


def _fields(cls: type[Options]) -> list[tuple[str, str, str]]:
    return [
        (name, "required" if field.is_required() else repr(field.default), field.description or "")
        for name, field in cls.model_fields.items()
    ]


def _parameters(cls: Any, arguments: str) -> list[tuple[str, str, str]]:
    _, *parts = re.split(r"^    (\w+): ", arguments, flags=re.MULTILINE)
    meanings = dict(zip(parts[::2], parts[1::2], strict=True))
    defaults = signature_of(cls).parameters
    return [(name, repr(defaults[name].default), meanings[name]) for name in option_names(cls)]
