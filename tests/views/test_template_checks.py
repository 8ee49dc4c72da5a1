"""The test settings make a template fail on a missing attribute."""

import pytest
from django.template import Context, Template

from matching.models import Job


@pytest.mark.parametrize("source", ["{{ job.missing }}", "{% if job.pk or job.missing %}{% endif %}"])
def test_missing_model_attribute_raises(source):
    with pytest.raises(pytest.fail.Exception, match=r"Job\.missing"):
        Template(source).render(Context({"job": Job()}))


def test_missing_context_variable_is_allowed():
    assert Template("{{ job.label }}").render(Context()) == ""
