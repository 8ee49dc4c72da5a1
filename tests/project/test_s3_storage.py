"""Tests of the S3 backend against an in-process bucket whose policy lacks ListBucket."""

import io
import tracemalloc

import pytest
from botocore.client import BaseClient
from botocore.exceptions import ClientError

from dentweb import s3_storage
from matching.services.core.errors import ServiceError
from matching.services.intake import uploads
from matching.services.maintenance.periodic_tasks import PeriodicMaintenance
from matching.services.storage import blob_store, staging


@pytest.fixture
def bucket(monkeypatch, settings):
    objects = {}

    def call_api(client, operation, parameters):
        key = parameters.get("Key")
        if operation == "PutObject":
            objects[key] = parameters["Body"].read()
        elif operation == "DeleteObject":
            objects.pop(key, None)
        elif key not in objects:
            raise ClientError({"ResponseMetadata": {"HTTPStatusCode": 403}}, operation)
        content = objects.get(key, b"")
        return {"ContentLength": len(content), "Body": io.BytesIO(content), "ETag": "tag"}

    monkeypatch.setattr(BaseClient, "_make_api_call", call_api)
    options = {"bucket_name": "dentweb", "access_key": "test", "secret_key": "test", "region_name": "us-east-1"}
    backend = {"BACKEND": "dentweb.s3_storage.SpoolingS3Storage", "OPTIONS": options}
    settings.STORAGES = {**settings.STORAGES, "default": backend}
    return objects


def test_upload_needs_no_listing(bucket, subject, examiner, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        (result,) = uploads.add_file(subject, "notes.txt", b"Crown on 36", by=examiner)
    assert bucket == {blob_store.ORIGINALS.get_path(result.exhibit.sha256): b"Crown on 36"}
    PeriodicMaintenance(is_search_worker=False).run_once()
    with pytest.raises(ServiceError, match="s3:ListBucket"):
        staging.release_owners({str(subject.uuid)})


def test_large_object_is_not_held_in_memory(bucket, monkeypatch):
    monkeypatch.setattr(s3_storage, "MAX_MEMORY_BYTES", 1 << 16)
    content = bytes(4 << 20)
    digest = blob_store.ORIGINALS.put(content)
    tracemalloc.start()
    with blob_store.ORIGINALS.open(digest) as file:
        file.read(1)
        held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held_bytes < len(content) / 2
