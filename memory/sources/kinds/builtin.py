"""The built-in store as a source."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, starmap
from operator import attrgetter

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from memory import prompt, transcripts
from memory.batching import batches
from memory.cleanup import scope as scope_places
from memory.cleanup.base import Place
from memory.errors import NotFound
from memory.identity import identifiers
from memory.identity.subject import Subject
from memory.models import Conversation, ExternalId, Member, MemoryFile, MemoryScope, Owner, Workspace
from memory.search.matcher import Matcher
from memory.sources.abilities import CountsShared, Edit, HasPlaces, ListsByAge, Rewrites, Selection
from memory.sources.base import Item, Kind, Listing, Piece, Settings, Source
from memory.store import content, fast, searching, subjects

NAME = "builtin"
PAGE_BYTES = 2 * 2**20


class Builtin(Source, Rewrites, ListsByAge, HasPlaces, CountsShared):
    title = "Expunge’s own store"
    local = True
    batch_size = 10_000
    all_owned = True

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(NAME, Settings(label="our assistants’ memory store"))
        self.workspace = workspace

    @property
    def _owners(self) -> QuerySet[Owner]:
        return Owner.objects.filter(workspace=self.workspace)

    @property
    def _conversations(self) -> QuerySet[Conversation]:
        return Conversation.objects.filter(workspace=self.workspace)

    @property
    def _files(self) -> QuerySet[MemoryFile]:
        return MemoryFile.objects.filter(scope__owner__workspace=self.workspace)

    def check(self) -> None:
        self._owners.exists()

    def find(self, subject: Subject) -> Listing:
        members = self._members(subject)
        conversations = self._conversations_of(subject, members)
        items = list(_file_items(MemoryScope.objects.filter(owner__in=list(members))))
        names = subject.conversations.union(item.name for item in conversations)
        keys = chain(subject.ids, map(identifiers.conversation_key, names))
        for some in batches(filter(lambda key: key.startswith(identifiers.CONVERSATION), keys)):
            own = fast.rows(self._owners.filter(key__in=fast.texts(some)).values_list("pk"))
            scopes = MemoryScope.objects.filter(owner__in=[pk for (pk,) in own])
            seen = {item.handle for item in items}
            items += (item for item in _file_items(scopes) if item.handle not in seen)
        return Listing([*items, *conversations, *starmap(_member_item, members.items())])

    def _members(self, subject: Subject) -> dict[int, str]:
        """The keys of the members among the subject's owners, by the owner's primary key."""
        owners = self._owners.filter(member__isnull=False)
        members: dict[int, str] = {}
        for ids in batches(subject.ids):
            # Not a subquery: with no statistics on IDs, PostgreSQL would scan the owners for it.
            named = ExternalId.objects.filter(workspace=self.workspace, value__in=ids)
            linked = list(named.values_list("member", flat=True))
            members.update(owners.filter(member__in=linked).values_list("pk", "key"))
            members.update(owners.filter(key__in=ids).values_list("pk", "key"))
        return members

    def _conversations_of(self, subject: Subject, members: dict[int, str]) -> list[Item]:
        """The members' conversations and any that are asked for by name, oldest first."""
        named = identifiers.suffixes(subject.ids, identifiers.CONVERSATION)
        theirs = [self._conversations.filter(owner__in=some) for some in batches(members)]
        theirs += [self._conversations.filter(key__in=some) for some in batches(named)]
        pks = sorted({pk for rows in theirs for (pk,) in fast.rows(rows.values_list("pk"))})
        pages = (Conversation.objects.filter(pk__in=fast.among(some)) for some in batches(pks, 2000))
        items = (item for page in pages for item in _conversation_items(page.order_by("pk")))
        return sorted(items, key=lambda item: item.created_at or 0)

    def find_all(self, wanted: Selection) -> Listing:
        place = {"project": wanted.project, "environment": wanted.environment}
        place = {name: value for name, value in place.items() if value}
        old = Q(updated_at__lt=wanted.updated_before) if wanted.updated_before else Q()
        items: list[Item] = []
        if wanted.wants(Kind.FILES):
            items += _file_items(MemoryScope.objects.filter(owner__workspace=self.workspace, **place), old)
        if wanted.wants(Kind.CONVERSATIONS):
            items += _conversation_items(Conversation.objects.filter(old, workspace=self.workspace, **place))
        if wanted.wants(Kind.IDENTITY):
            items += starmap(_member_item, self._owners.filter(member__isnull=False).values_list("pk", "key"))
        return Listing(items)

    def inventory(self) -> Iterable[Item]:
        return self.find_all(Selection((Kind.FILES, Kind.CONVERSATIONS))).items

    def count_shared(self) -> dict[Kind, int]:
        return {Kind.CONVERSATIONS: self._conversations.filter(owner__member=None).count()}

    def ids_like(self, fragments: set[str]) -> list[str]:
        return subjects.ids_like(self.workspace, fragments)

    def read(self, item: Item) -> bytes:
        if item.kind == Kind.CONVERSATIONS:
            found = content.read_transcripts(self._conversations.filter(pk=item.handle))
        else:
            found = content.read_files(self._files.filter(pk=item.handle))
        if not found:
            raise NotFound("That has just been deleted.")
        return found[0][-1]

    def read_each(self, items: Sequence[Item]) -> Iterator[bytes | None]:
        return _read_files(self._files, items)

    def export(self, items: Sequence[Item]) -> Iterator[bytes]:
        for some in _pages(items):
            page = self._conversations.filter(pk__in=fast.among(item.handle for item in some))
            stored = {str(pk): row for pk, *row in content.read_transcripts(page, "pk", "owner_key")}
            for item in some:
                if item.handle in stored:
                    owner_key, extras, messages = stored[item.handle]
                    yield self.line(item, messages, owner_key, extras.decode())

    @transaction.atomic
    def delete(self, items: Sequence[Item]) -> int:
        if not items:
            return 0
        mine = self._owners.filter(key__in={item.owner for item in items})
        owners = list(mine.select_for_update().order_by("pk").values_list("pk", flat=True))
        scopes = MemoryScope.objects.filter(owner__in=owners)
        handles = fast.among(item.handle for item in items)
        # What was written after it was listed may no longer be due.
        listed = Q(pk__in=handles, written_at__lte=max(item.written_at or timezone.now() for item in items))
        deleted = 0
        if items[0].kind == Kind.FILES:
            deleted = MemoryFile.objects.filter(listed, scope__in=scopes).delete()[0]
        elif items[0].kind == Kind.CONVERSATIONS:
            self._keep_owner_link(items)
            deleted = Conversation.objects.filter(listed, owner__in=owners).delete()[0]
        scopes.exclude(Exists(MemoryFile.objects.filter(scope=OuterRef("pk")))).delete()
        # Nothing cascades from an owner, so content that was written meanwhile keeps its owner alive.
        bare = Owner.objects.filter(pk__in=owners, scopes=None, conversations=None)
        if items[0].kind == Kind.IDENTITY:
            members = list(bare.filter(pk__in=handles).values_list("member", flat=True))
            Owner.objects.filter(member__in=members).delete()
            Member.objects.filter(pk__in=members).delete()
            return len(members)
        bare.filter(member=None).delete()
        return deleted

    def scan(self, wanted: Matcher) -> Iterator[Piece]:
        for pks in searching.files(self.workspace, wanted):
            yield from starmap(Piece, _with_bytes(MemoryScope.objects.filter(files__in=pks), Q(pk__in=pks)))
        for pks in searching.conversations(self.workspace, wanted):
            page = Conversation.objects.filter(pk__in=fast.among(pks)).order_by("pk")
            stored = {str(pk): texts for pk, *texts in content.read_transcripts(page, "pk")}
            for item in _conversation_items(page):
                if item.handle in stored:
                    yield Piece(item, transcripts.passages(*map(bytes.decode, stored[item.handle])).encode())

    def index_of(self, file: Item) -> tuple[Item, bytes] | None:
        return next(
            _with_bytes(MemoryScope.objects.filter(files=int(file.handle)), Q(path=prompt.INDEX)), None
        )

    @transaction.atomic
    def rewrite(self, item: Item, edit: Edit) -> None:
        owner = self._owners.filter(key=item.owner).select_for_update().first()
        now = timezone.now()
        if item.kind == Kind.CONVERSATIONS:
            for row in Conversation.objects.filter(pk=item.handle, owner=owner).select_for_update():
                extras, messages = content.transcript(row)
                left = edit(transcripts.passages(extras, messages).encode()) or b"[]"
                content.set_transcript(row, *transcripts.from_passages(left.decode(), extras))
                row.written_at = now
                content.save(row)
            return
        files = MemoryFile.objects.filter(pk=item.handle, scope__owner=owner)
        for file in files.select_for_update(of=["self"]):
            if (kept := edit(content.file_bytes(file))) is None:
                self.delete([item._replace(written_at=file.written_at)])
            else:
                content.set_file(file, kept)
                file.written_at = now
                content.save(file)

    def places(self, *, limit: int, key: str, hasher: Callable[[str], str]) -> list[Place]:
        return scope_places.largest(self, self.workspace, key, limit)

    def item_at(self, address: str) -> Item | None:
        return scope_places.item_at(self.workspace, address)

    def names(self, owners: set[str]) -> dict[str, list[str]]:
        names = defaultdict(list)
        rows = self._owners.filter(key__in=owners, member__external_ids__isnull=False)
        for key, value in rows.values_list("key", "member__external_ids__value"):
            names[key].append(value)
        return dict(names)

    def _keep_owner_link(self, conversations: Sequence[Item]) -> None:
        """`conv:` memory that outlives its conversation must still be found when its member is erased."""
        keys = {identifiers.conversation_key(item.name): item.owner for item in conversations}
        for orphan in self._owners.filter(key__in=keys, scopes__isnull=False).distinct():
            orphan.heir_id = self._owners.get(key=keys[orphan.key]).member_id
            orphan.save(update_fields=["heir"])


def _member_item(pk: int, key: str) -> Item:
    return Item(Kind.IDENTITY, key, "", "", key, str(pk))


def _file_items(scopes: QuerySet[MemoryScope], *narrowed: Q) -> Iterator[Item]:
    places = {pk: place for pk, *place in scopes.values_list("pk", "owner__key", "project", "environment")}
    for some in batches(places):
        columns = ("scope_id", "path", "pk", "size", "is_template", "updated_at", "written_at")
        files = MemoryFile.objects.filter(*narrowed, scope__in=some).values_list(*columns)
        for scope, path, pk, size, template, updated, written in fast.rows(files):
            owner, project, environment = places[scope]
            facts = path, str(pk), size, None, updated, written
            yield Item(Kind.FILES, owner, project, environment, *facts, is_template=template)


def _with_bytes(scopes: QuerySet[MemoryScope], narrowed: Q) -> Iterator[tuple[Item, bytes]]:
    items = list(_file_items(scopes, narrowed))
    pairs = zip(items, _read_files(MemoryFile.objects.all(), items), strict=True)
    return ((item, data) for item, data in pairs if data is not None)


def _read_files(files: QuerySet[MemoryFile], items: Iterable[Item]) -> Iterator[bytes | None]:
    for some in _pages(items):
        page = files.filter(pk__in=fast.among(item.handle for item in some))
        stored = {str(pk): data for pk, data in content.read_files(page, "pk")}
        yield from (stored.get(item.handle) for item in some)
        stored.clear()  # Before the next page is read.


def _pages(items: Iterable[Item]) -> Iterator[list[Item]]:
    """For short queries, not one cursor: a slow download must not hold a SQLite read lock against a scrub."""
    return batches(items, 1000, weigh=attrgetter("size"), weight=PAGE_BYTES)


def _conversation_items(conversations: QuerySet[Conversation]) -> Iterator[Item]:
    facts = ("size", "created_at", "updated_at", "written_at", "message_count", "agent", "restricted")
    rows = conversations.values_list("owner__key", "project", "environment", "key", "pk", *facts)
    share = sys.intern  # A person's conversations have much in common, and there can be very many.
    for owner, project, environment, key, pk, *rest in fast.rows(rows):
        names = share(owner), share(project), share(environment), share(key)
        yield Item(Kind.CONVERSATIONS, *names, str(pk), *rest)


def shown(name: str) -> str:
    """Any source's name, as staff read it."""
    return "Expunge’s own store" if name == NAME else name
