"""Storing the conversations of one file."""

from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from memory import json_text
from memory.batching import batches
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Conversation, Owner
from memory.store import content, limits
from memory.store.importing import envelopes, members, records, shapes
from memory.store.importing.envelopes import CheckedConversation
from memory.store.importing.job import BATCH_BYTES, BATCH_ROWS, Job, at

_OWN_ID = "give it an ID of its own. With --map conversation_id= each gets one from its content."


def load(job: Job, path: Path) -> Iterator[None]:
    """Stores the file's conversations, and yields after each batch."""
    lines = (envelopes.parse(job, found) for found in shapes.read(job, path))
    batch = None
    for batch in batches(lines, BATCH_ROWS, weigh=lambda line: line.row.size, weight=BATCH_BYTES):
        _reuse_earlier_ids(job, batch)
        _store(job, batch)
        yield
    if batch is None:
        job.skip(path, "it holds no conversations")


def _reuse_earlier_ids(job: Job, batch: list[CheckedConversation]) -> None:
    """A conversation that an earlier import stored without its other keys keeps the ID that it got then."""
    lines = [line for line in batch if line.plain_key != line.row.key]
    if not lines:
        return
    keys = {key for line in lines for key in (line.plain_key, line.row.key)}
    rows = Conversation.objects.filter(workspace=job.workspace, key__in=keys)
    stored = {key: (owner, when) for key, owner, when in rows.values_list("key", "owner_key", "written_at")}
    renamed: dict[str, str] = {}
    for _, row, plain_key in lines:
        owner_key, written_at = stored.get(plain_key, ("", job.now))
        free = written_at < job.now and owner_key in (row.owner_key, identifiers.conversation_key(plain_key))
        if row.key in stored or not free or renamed.setdefault(plain_key, row.key) != row.key:
            continue
        row.owner_key = owner_key if _ownerless(row) else row.owner_key
        row.key = plain_key


def _store(job: Job, batch: list[CheckedConversation]) -> None:
    owner_of = members.owners_of(job, {line.row.owner_key: line.where for line in reversed(batch)})
    copies: dict[str, list[CheckedConversation]] = {}
    for line in batch:
        line.row.owner_id = owner_of[line.row.owner_key]
        copies.setdefault(line.row.key, []).append(line)

    sizes = Conversation.objects.filter(workspace=job.workspace, key__in=copies).values_list("pk", "size")
    # The stored copies may be far longer than the ones in this batch.
    for part in batches(sizes, weigh=itemgetter(1), weight=BATCH_BYTES):
        for stored in Conversation.objects.select_for_update().filter(pk__in=[pk for pk, _ in part]):
            if sum(_extend(job, stored, line) for line in copies.pop(stored.key)):
                content.save(stored, "owner", "owner_key", "restricted", "message_count", "updated_at")
                job.wrote(stored.owner_key, identifiers.conversation_key(stored.key))

    new = []
    for (_, row, _), *repeats in copies.values():
        job.counts["conversations"] += 1
        job.counts["messages"] += row.message_count
        for line in repeats:
            _extend(job, row, line)
        job.counts["ownerless"] += _ownerless(row)
        job.wrote(row.owner_key, identifiers.conversation_key(row.key))
        new.append(row)
    content.insert(Conversation, new)
    if job.vacated:
        Owner.objects.filter(pk__in=job.vacated, scopes=None, conversations=None).delete()
        job.vacated.clear()


def _extend(job: Job, kept: Conversation, line: CheckedConversation) -> bool:
    """Take what a copy adds: later messages, other keys, an owner or a restriction. Returns whether it had any."""
    copy = line.row
    kept_extras, messages = content.transcript(kept)
    copy_extras, copy_messages = content.transcript(copy)
    with at(line.where):
        adopts = _ownerless(kept) and not _ownerless(copy) and kept.message_count > 0
        if copy.owner_id != kept.owner_id and not adopts:
            raise Invalid(
                f"The conversation “{kept.key}” already belongs to {kept.owner_key}, "
                f"not to {copy.owner_key}. Correct its owner_key, or {_OWN_ID}"
            )
        if number := _first_difference(messages, copy_messages):
            raise Invalid(
                f"The conversation “{kept.key}” is already there with a different "
                f"message {number}. If this is another conversation, {_OWN_ID}"
            )
        added = max(copy.message_count - kept.message_count, 0)
        others = envelopes.merged_extras(kept_extras, copy_extras, newer=added > 0)
        if not (added or adopts or others != kept_extras or copy.restricted > kept.restricted):
            job.counts["unchanged"] += 1
            return False
        job.counts.update(updated=1, messages=added)
        if adopts:
            job.vacated.append(kept.owner_id)
            kept.owner_id, kept.owner_key = copy.owner_id, copy.owner_key
        if added:
            messages, kept.message_count = copy_messages, copy.message_count
            kept.updated_at = max(kept.updated_at, copy.updated_at)
        kept.restricted, kept.written_at = kept.restricted or copy.restricted, job.now
        content.set_transcript(kept, others, messages)
        if kept.size > limits.MAX_CONVERSATION:
            raise records.too_large()
    return True


def _ownerless(row: Conversation) -> bool:
    return row.owner_key.startswith(identifiers.CONVERSATION)


def _first_difference(one: str, other: str) -> int | None:
    if one == other:
        return None
    pairs = enumerate(zip(json_text.items(one), json_text.items(other), strict=False), 1)
    return next((number for number, pair in pairs if not envelopes.same_json(*pair)), None)
