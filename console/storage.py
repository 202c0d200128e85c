"""Files kept outside the database: checkpoints, the ledger and packages."""

from pathlib import Path

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, Storage, storages

from memory.disk import whole_file
from memory.errors import Problem


class LocalStorage(FileSystemStorage):
    """Overwrites as S3 does: a full disk or a crash leaves the old file as it was."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        path = Path(self.path(name))
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with whole_file(path) as stream:
            stream.writelines(content.chunks())
        return name


class StorageError(Problem):
    code = "storage_failed"


def records() -> Storage:
    return storages["records"]


def put(name: str, text: str) -> None:
    try:
        records().save(name, ContentFile(text.encode()))
    except OSError as error:
        raise StorageError(f"Cannot write {name}: {error.strerror}. The earlier files are whole.") from None


def get(name: str) -> str | None:
    try:
        with records().open(name) as file:
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise StorageError(f"Cannot read {name}: {error.strerror}.") from None


def names(folder: str) -> list[str]:
    try:
        return sorted(name for name in records().listdir(folder)[1] if not name.startswith("."))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise StorageError(f"Cannot list {folder}: {error.strerror}.") from None
