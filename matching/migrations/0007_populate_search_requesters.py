"""Copy the requester of each match-list search from the custody log, which alone recorded it."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import OuterRef, Subquery


def populate_requesters(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    events = apps.get_model("matching", "Event").objects.using(alias)
    requests = events.filter(target=OuterRef("uuid"), action="asked for a")
    searches = apps.get_model("matching", "Search").objects.using(alias)
    searches.filter(requested_by=None).update(requested_by=Subquery(requests.values("actor")[:1]))


class Migration(migrations.Migration):
    dependencies = [("matching", "0006_review_history_and_notices")]

    operations = [migrations.RunPython(populate_requesters, migrations.RunPython.noop)]
