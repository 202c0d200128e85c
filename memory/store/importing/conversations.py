"""Storing the conversations of one file."""

from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path

from memory.batching import batches
from memory.errors import Invalid
from memory.identity import identifiers
from memory.models import Conversation
from memory.store.importing import bulk, envelopes, owners, records
from memory.store.importing.job import BATCH_BYTES, BATCH_ROWS, Job

Line = tuple[str, Conversation]  # Where it was read, and what it says.


def load(job: Job, path: Path) -> Iterator[None]:
    """Yields after each batch."""
    lines = ((record.where, envelopes.parse(job, record)) for record in records.read(path))
    batch = None
    for batch in batches(lines, BATCH_ROWS, weigh=lambda line: line[1].size, weight=BATCH_BYTES):
        _store(job, batch)
        yield
    if batch is None:
        job.skip(path, "it holds no conversations")


def _store(job: Job, batch: list[Line]) -> None:
    owner_of = owners.resolve(job, {row.owner_key: where for where, row in reversed(batch)})
    copies: dict[str, list[Line]] = {}
    for where, row in batch:
        row.owner_id = owner_of[row.owner_key]
        copies.setdefault(row.key, []).append((where, row))

    sizes = Conversation.objects.filter(workspace=job.workspace, key__in=copies).values_list("pk", "size")
    # The stored copies may be far longer than the ones in this batch.
    for part in batches(sizes, weigh=itemgetter(1), weight=BATCH_BYTES):
        for stored in Conversation.objects.select_for_update().filter(pk__in=[pk for pk, _ in part]):
            if _extend(job, stored, copies.pop(stored.key)):
                stored.save(update_fields=["messages", "message_count", "size", "updated_at", "written_at"])

    new = []
    for (_, row), *repeats in copies.values():
        job.counts["conversations"] += 1
        job.counts["messages"] += row.message_count
        job.counts["ownerless"] += row.owner_key.startswith(identifiers.CONVERSATION)
        _extend(job, row, repeats)
        new.append(row)
    bulk.insert(Conversation, new)


def _extend(job: Job, kept: Conversation, copies: list[Line]) -> bool:
    """Take the messages that these copies add at the end, and say whether there were any."""
    before = kept.message_count
    for where, copy in copies:
        if copy.owner_id != kept.owner_id:
            raise Invalid(
                f"{where}: The conversation “{kept.key}” already belongs to {kept.owner_key}, "
                f"not to {copy.owner_key}. Correct its owner_key, or give it an ID of its own."
            )
        if number := _first_difference(kept.messages, copy.messages):
            raise Invalid(
                f"{where}: The conversation “{kept.key}” is already there with a different "
                f"message {number}. If this is another conversation, give it an ID of its own."
            )
        if copy.message_count <= kept.message_count:
            job.counts["unchanged"] += 1
            continue
        job.counts["updated"] += 1
        job.counts["messages"] += copy.message_count - kept.message_count
        kept.messages, kept.message_count, kept.size = copy.messages, copy.message_count, copy.size
        kept.updated_at, kept.written_at = max(kept.updated_at, copy.updated_at), job.now
    return kept.message_count > before


def _first_difference(one: str, other: str) -> int | None:
    if one == other:
        return None
    pairs = zip(records.DECODER.decode(one), records.DECODER.decode(other), strict=False)
    return next((number for number, (left, right) in enumerate(pairs, 1) if left != right), None)
