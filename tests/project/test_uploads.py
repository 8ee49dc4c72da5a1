"""Tests of requests that contain many files."""

import gc
import resource
from pathlib import Path

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from matching.forms.intake import UploadForm


def create_uploads(count):
    return [SimpleUploadedFile(f"{index}.dcm", str(index).encode() * 1000) for index in range(count)]


def test_3000_files_are_received_with_256_descriptors(rf, settings, tmp_path):
    settings.FILE_UPLOAD_TEMP_DIR = tmp_path
    request = rf.post("/", {"uploads": create_uploads(3000)})
    original_limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, original_limits[1]))
    try:
        form = UploadForm(request.POST, request.FILES)
        assert form.is_valid()
        contents = [entry.read() for entry in form.get_entries()]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, original_limits)
    assert contents == [upload.read() for upload in create_uploads(3000)]
    assert request.FILES["uploads"].read() == contents[-1]
    request.close()
    assert not any(map(Path.is_file, tmp_path.rglob("*")))
    del request, form
    gc.collect()
    assert not any(tmp_path.iterdir())


def test_too_many_files_get_an_explanation(client_for, examiner, case, settings):
    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 2
    url = reverse("pm-upload", args=[case.uuid])
    response = client_for(examiner).post(url, {"uploads": create_uploads(3)}, headers={"HX-Request": "true"})
    assert response.status_code == 400
    assert "more than 2 files" in response.text
