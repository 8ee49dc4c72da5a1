"""The measured accuracy of angiography, for the result page."""

from django import template

from matching.reports.angiography_figures import load_angiography_figures

register = template.Library()
register.simple_tag(load_angiography_figures, name="load_angiography_figures")
