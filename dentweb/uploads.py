"""An upload handler that holds one file descriptor, however many files a request contains."""

from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import IO, Any

from django.conf import settings
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.core.files.uploadhandler import FileUploadHandler


class SpooledUpload(TemporaryUploadedFile):
    """A temporary file that is opened when it is first read, and deleted when it is closed."""

    def __init__(self, path: Path, directory: TemporaryDirectory[str], **metadata: Any) -> None:
        UploadedFile.__init__(self, **metadata)  # the direct superclass would create and hold another file
        del self.file
        self._path = path
        self._directory = directory  # deleted once the handler and every upload in it are unreferenced

    @cached_property
    def file(self) -> IO[bytes]:  # type: ignore[override]
        return self._path.open("rb")

    def temporary_file_path(self) -> str:
        return str(self._path)

    def close(self) -> None:
        if "file" in vars(self):
            self.file.close()
        self._path.unlink(missing_ok=True)


class SpoolingUploadHandler(FileUploadHandler):
    """Replaces Django's TemporaryFileUploadHandler, which keeps every file open until the response is sent."""

    @cached_property
    def _directory(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="dentweb-upload-", dir=settings.FILE_UPLOAD_TEMP_DIR)

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.file = NamedTemporaryFile(dir=self._directory.name, delete=False)  # noqa: SIM115

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> SpooledUpload:
        self.file.close()
        return SpooledUpload(
            Path(self.file.name),
            self._directory,
            name=self.file_name,
            content_type=self.content_type,
            size=file_size,
            charset=self.charset,
            content_type_extra=self.content_type_extra,
        )
