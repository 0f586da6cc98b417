"""The one place that calls Jinja. An undefined variable is an error, never empty text."""

from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined

_ENVIRONMENT = Environment(
    loader=PackageLoader("codegen"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(str, values))


def braced(values: Iterable[object]) -> str:
    return f"{{{listed(values)}}}"


_ENVIRONMENT.filters.update(braced=braced)


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
