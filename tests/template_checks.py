"""Turns a template's lookup of a missing attribute, which Django renders as "", into a test failure."""

import logging

import pytest
from django.template.base import VariableDoesNotExist

CHECKED_PACKAGES = ("matching.engine", "matching.models", "matching.readers", "matching.reports", "matching.services")


class MissingAttributeHandler(logging.Handler):
    """A handler for the "django.template" logger, which reports every failed variable lookup at DEBUG level.

    Only lookups on instances of classes in CHECKED_PACKAGES fail. Optional context variables, dictionary keys and
    lookups on None remain allowed.
    """

    def emit(self, record):
        error = record.exc_info[1] if record.exc_info else None
        if not isinstance(error, VariableDoesNotExist):
            return
        attribute, instance = error.params
        if type(instance).__module__.startswith(CHECKED_PACKAGES):
            template_name = record.args[-1]
            # Raises a BaseException, because the operators of {% if %} suppress every Exception.
            pytest.fail(f"{template_name} reads {type(instance).__name__}.{attribute}, which does not exist")
