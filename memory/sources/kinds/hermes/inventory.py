"""Every file of a Hermes store, and what it is. Pi's own files are not listed."""

import os
import re
import stat
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, IntEnum, auto
from pathlib import Path
from typing import NamedTuple

from memory import disk
from memory.layout import BACKUPS
from memory.sources.base import SourceError
from memory.sources.kinds.hermes.store import (
    DATABASE,
    DEFAULTS,
    GLOBAL,
    STANDING,
    TARGETS,
    HermesStore,
    LiveFile,
)
from memory.sources.kinds.hermes.writing import LOCKS

SESSIONS = "sessions"
SKILL = "SKILL.md"
SIDECAR = re.compile(r"-(wal|shm|journal)$")
_SNAPSHOT = re.compile(r"\.(.+\.md)\.(?:recovery|retired|conflict-local|tmp)-.+")
_DATABASE_COPY = re.compile(r"sessions\.db(\.corrupt-.+|\.rebuild-.+\.tmp)?")
_MIGRATION = (".sessions-db-migration-", ".sessions-db-retirement-")
_IMPERSONAL = {
    LOCKS,
    ".consolidation-locks/locks.sqlite",
    ".sessions-db-migration-pending",
    ".skills-migrated-to-extension-storage",
    "sessions.db.recovery-state.json",
}


class Form(Enum):
    ENTRIES = auto()
    RULES = auto()
    SKILL = auto()
    TRANSCRIPT = auto()
    OPAQUE = auto()  # A copy that cannot be edited, such as of the database.
    FOLDER = auto()  # An empty one, named for a project or a working directory.
    UNKNOWN = auto()  # Links too.


class Stage(IntEnum):
    """The order of erasing: Hermes refills the later ones from the earlier."""

    OLD = auto()
    TRANSCRIPT = auto()
    LIVE = auto()
    COPY = auto()


class HermesFile(NamedTuple):
    path: Path
    facts: os.stat_result
    form: Form
    stage: Stage
    top: Path  # Emptied folders are removed up to this one, which stays.
    names: tuple[str, ...]  # The parts of its path that someone chose, such as a project's name.

    def live(self, store: HermesStore) -> LiveFile | None:
        if (self.form, self.stage) != (Form.ENTRIES, Stage.LIVE):
            return None
        folder = self.path.parent
        return LiveFile(self.path, TARGETS[self.path.name], "" if folder == store.memory else folder.name)

    def remove(self) -> bool:
        try:
            self.path.rmdir() if self.form == Form.FOLDER else self.path.unlink()
        except FileNotFoundError:
            return False
        self.tidy()
        return True

    def tidy(self) -> None:
        with suppress(OSError):  # At the first folder that is not empty.
            for folder in self.path.parents[: len(self.path.relative_to(self.top).parts) - 1]:
                folder.rmdir()


def check(store: HermesStore) -> None:
    if HermesStore.at(store.root) is None:  # As when a volume is not mounted.
        raise SourceError("Its folder is missing, or is not a Hermes root.")
    if store.root.is_relative_to(store.memory):
        raise SourceError("Its memoryDir holds Pi’s own files too, so Hermes’ cannot be told from them.")
    if not store.memory.is_relative_to(store.root):
        given = store.memory_as_named
        if given.is_symlink() or Path(os.path.normpath(given)).is_relative_to(store.root):
            raise SourceError("Its memory folder is a link that leads out. Give the real path as memoryDir.")
        if not store.memory.is_dir():
            raise SourceError("The folder that its memoryDir names is missing.")
    if any(path.is_symlink() for path in (store.database, *lock_databases(store))):
        raise SourceError("One of its databases is a link.")


def lock_databases(store: HermesStore) -> list[Path]:
    folders = {store.root, store.root / GLOBAL, store.root / "memory", store.projects}
    folders |= {store.memory, store.memory.parent}
    return [folder / LOCKS for folder in sorted(folders) if not folder.is_symlink()]


def files(store: HermesStore) -> list[HermesFile]:
    """Returns every file of the store, in the order of erasing. Raises SourceError if `check` does."""
    check(store)
    root = store.root
    homes = {store.memory, root / GLOBAL, root / "memory"}
    projects = {store.projects, root / DEFAULTS["projectsMemoryDir"]}
    found: dict[Path, HermesFile] = {}
    for top in [store.memory, *sorted({*homes, *projects, root / SESSIONS} - {store.memory})]:
        if top.is_symlink():
            if top.resolve() not in (store.memory, store.projects):
                found[top] = HermesFile(top, top.lstat(), Form.UNKNOWN, Stage.COPY, root, ())
        elif top.is_dir():
            for path, facts in disk.walk(top):
                if not path.is_relative_to(store.memory) or top == store.memory:
                    file = _classify(store, top, path, facts, in_project=top in projects)
                    found.update({path: file} if file else {})
            found.update((each.path, each) for each in _empty_folders(top, homes))
    for folder in sorted(set(root.iterdir()) - homes - projects - {root / "skills"}):
        if not folder.name.startswith(".") and folder.is_dir():
            found.update((each.path, each) for each in _old_project(folder))
    return sorted(found.values(), key=lambda file: (file.stage, file.path))


def prompts(store: HermesStore) -> list[Path]:
    """What a crash left in the temporary folder. Nothing says which of the account's stores it came from."""
    found: list[Path] = []
    for folder in Path(tempfile.gettempdir()).glob("pi-hermes-prompt-*"):
        with suppress(FileNotFoundError):
            facts = folder.lstat()
            if stat.S_ISDIR(facts.st_mode) and facts.st_uid == store.root.stat().st_uid:
                found += (path for path, _ in disk.walk(folder))
    return found


def transcripts_elsewhere(store: HermesStore, indexed: list[tuple[str, Path]]) -> set[str]:
    """The sessions whose transcript the index places outside `sessions/`, unless it has plainly been deleted."""

    def elsewhere(path: Path) -> bool:
        if os.path.lexists(path):
            return not path.resolve().is_relative_to((store.root / SESSIONS).resolve())
        # A store that was moved, or is mounted from a container, has its own transcripts under another root.
        return SESSIONS not in path.parts[-3:-1] and not os.path.isdir(path.parent)  # noqa: PTH112  # It may be unreadable.

    return {session for session, path in indexed if elsewhere(path)}


def linked_elsewhere(found: list[HermesFile]) -> set[Path]:
    """Files whose bytes have another name outside the store, which would keep them."""
    regular = [file for file in found if stat.S_ISREG(file.facts.st_mode)]
    names = Counter((file.facts.st_dev, file.facts.st_ino) for file in regular)
    return {
        each.path for each in regular if each.facts.st_nlink > names[each.facts.st_dev, each.facts.st_ino]
    }


def shown(store: HermesStore, path: Path) -> str:
    base = store.root if path.is_relative_to(store.root) else store.memory.parent
    known = path.relative_to(base) if path.is_relative_to(base) else path
    return os.fsencode(known.as_posix()).decode(errors="backslashreplace")


def _classify(
    store: HermesStore, top: Path, path: Path, facts: os.stat_result, *, in_project: bool
) -> HermesFile | None:
    parts = path.relative_to(top).parts
    bare = SIDECAR.sub("", "/".join(parts))
    if top == store.memory and bare == DATABASE and not store.database.exists():  # A log left by a crash.
        return HermesFile(path, facts, Form.OPAQUE, Stage.COPY, top, ())
    if bare in _IMPERSONAL or (top == store.memory and bare == DATABASE):
        return None
    if top == store.root / SESSIONS:
        form = Form.TRANSCRIPT if path.suffix == ".jsonl" else Form.UNKNOWN
        form, stage = (Form.OPAQUE, Stage.COPY) if _is_draft(path.name) else (form, Stage.TRANSCRIPT)
        names = parts
    else:
        project, within = (parts[:1], parts[1:]) if in_project and len(parts) > 1 else ((), parts)
        form, stage = _form(within) if project or not in_project else (Form.UNKNOWN, Stage.COPY)
        if top not in (store.memory, store.projects):
            stage = Stage.OLD
        elif project and form == Form.ENTRIES and path.name != "MEMORY.md":
            stage = Stage.COPY
        chosen = {"skills": within[1:-1], BACKUPS: within[2:-1]}.get(within[0], ())
        names = (*project, *(name for name in chosen if name not in (GLOBAL, store.projects.name)))
    if form == Form.UNKNOWN or not stat.S_ISREG(facts.st_mode):
        form, names = Form.UNKNOWN, parts
    return HermesFile(path, facts, form, stage, top, names)


def _form(parts: tuple[str, ...]) -> tuple[Form, Stage]:
    """Returns the form and stage of a path within the global folder or a project's."""
    first, name = parts[0], parts[-1]
    snapshot = _SNAPSHOT.fullmatch(name)
    original = snapshot[1] if snapshot else name
    forms = dict.fromkeys(TARGETS, Form.ENTRIES) | {STANDING: Form.RULES, SKILL: Form.SKILL}
    form = forms.get(original)
    if form and (first == "skills" if form == Form.SKILL else len(parts) == 1):
        return form, Stage.COPY if snapshot else Stage.LIVE
    if first == BACKUPS:
        return form or Form.OPAQUE, Stage.COPY
    if first.startswith(".tmp-") and parts[1:] == ("write.tmp",):
        return Form.RULES if first.startswith(".tmp-standing-") else Form.ENTRIES, Stage.COPY
    copy = first.startswith(_MIGRATION) or _DATABASE_COPY.fullmatch(SIDECAR.sub("", "/".join(parts)))
    return Form.OPAQUE if copy or _is_draft(name) else Form.UNKNOWN, Stage.COPY


def _is_draft(name: str) -> bool:
    """Left by an interrupted `disk.replace`."""
    return name.startswith(".expunge-")


def _old_project(folder: Path) -> Iterator[HermesFile]:
    """The folder may be Pi's, so only the memory file and its copies count."""
    if folder.is_symlink():
        if (folder / "MEMORY.md").exists():
            yield HermesFile(folder, folder.lstat(), Form.UNKNOWN, Stage.OLD, folder.parent, (folder.name,))
        return
    children = list(folder.iterdir())  # A glob would take an unreadable folder for an empty one.
    copies = (each for each in children if each.name.startswith((".MEMORY.md.", ".expunge-")))
    drafts = (
        each / "write.tmp" for each in children if each.name.startswith(".tmp-") and not each.is_symlink()
    )
    for path in (folder / "MEMORY.md", *copies, *drafts):
        if not (path.is_symlink() or path.exists()):
            continue
        facts = path.lstat()
        form = _form(path.relative_to(folder).parts)[0] if stat.S_ISREG(facts.st_mode) else Form.UNKNOWN
        yield HermesFile(path, facts, form, Stage.OLD, folder.parent, (folder.name,))


def _empty_folders(top: Path, homes: set[Path]) -> Iterator[HermesFile]:
    for folder, folders, others in os.walk(top / "skills" if top in homes else top):
        path = Path(folder)
        if not (folders or others) and path not in (top, top / "skills") and path.resolve() == path:
            yield HermesFile(path, path.lstat(), Form.FOLDER, Stage.COPY, top, path.relative_to(top).parts)
