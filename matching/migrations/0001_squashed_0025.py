"""Creates the schema of a new store at once. An existing store still runs each migration in REPLACED_NAMES.

Django renders every related model again after each operation, which made a new store take most of a minute.
"""

from importlib import import_module

from django.conf import settings
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.operations.base import Operation
from django.db.migrations.state import ProjectState

REPLACED_NAMES = [
    "0001_initial",
    "0002_search_verdicts_and_versions",
    "0003_job_kinds",
    "0004_corrections_and_archive_members",
    "0005_populate_corrections_and_archive_members",
    "0006_review_history_and_notices",
    "0007_populate_search_requesters",
    "0008_erasure_fingerprints",
    "0009_implants_in_chart_summaries",
    "0010_populate_search_verdicts",
    "0011_incomplete_searches_and_case_arrivals",
    "0012_withhold_incomplete_verdicts",
    "0013_repair_planar_tiffs",
    "0014_standard_names",
    "0015_labels_and_help_texts",
    "0016_term_ids",
    "0017_user_preferences",
    "0018_photographs",
    "0019_office_and_examination_reports",
    "0020_case_outcomes",
    "0021_import_outer_directories",
    "0022_derived_radiographs",
    "0023_mouth_history_and_dental_age",
    "0024_ct_scans",
    "0025_coronary_view",
]


class CreateSchema(Operation):
    """Creates the tables that the replaced migrations end with. Their data operations do nothing in a new store."""

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        state.__dict__.pop("apps", None)  # the rendered models, which each operation would otherwise update
        for name in REPLACED_NAMES:
            for operation in import_module(f"{__package__}.{name}").Migration.operations:
                operation.state_forwards(app_label, state)

    def database_forwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        for model in to_state.apps.get_app_config(app_label).get_models():
            schema_editor.create_model(model)

    def database_backwards(
        self, app_label: str, schema_editor: BaseDatabaseSchemaEditor, from_state: ProjectState, to_state: ProjectState
    ) -> None:
        for model in from_state.apps.get_app_config(app_label).get_models():
            schema_editor.delete_model(model)


class Migration(migrations.Migration):
    initial = True
    replaces = [("matching", name) for name in REPLACED_NAMES]
    dependencies = [migrations.swappable_dependency(settings.AUTH_USER_MODEL)]
    operations = [CreateSchema()]
