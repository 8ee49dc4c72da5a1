"""Tooth numbers in the user's notation. A template never displays an FDI number without one of these filters."""

from collections.abc import Iterable

from django import template

from matching.engine.charts import notation
from matching.presenters.notation import get_active_notation

register = template.Library()
register.simple_tag(get_active_notation)


@register.filter
def format_tooth(fdi: int | None) -> str:
    """Return the label of the FDI number `fdi`, or "?" for an unnumbered tooth."""
    return notation.format_tooth(fdi, get_active_notation()) if fdi else "?"


@register.filter
def format_teeth(fdi_numbers: Iterable[int]) -> str:
    """Return the comma-separated labels of `fdi_numbers`."""
    return ", ".join(map(format_tooth, fdi_numbers))
