"""Check a receipt, an audit export or a checkpoint, offline."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from console.management import terminal
from console.proof import codec, verify
from console.proof.errors import Unverified
from console.proof.notes import Checkpoint

File = Annotated[Path, typer.Argument(metavar="FILE", readable=False, help="The file to check.")]
Key = Annotated[
    str, typer.Option("--key", metavar="KEY", help="What `expunge audit key` printed, or a file holding it.")
]
Since = Annotated[
    Path | None,
    typer.Option(
        "--since",
        metavar="CHECKPOINT",
        readable=False,
        help="An earlier checkpoint, export or receipt that the log must have grown from.",
    ),
]


app = typer.Typer(help=__doc__, add_completion=False)


@app.command(help=__doc__)
def check(file: File, key: Key, since: Since = None, as_json: terminal.Json = False) -> None:
    try:
        verified = verify.check(file, verify.pinned_key(key), since)
    except Unverified as problem:
        if as_json:
            print(json.dumps({"ok": False, "problem": str(problem)}))
        # The message can quote the file, which must not get to write a line of its own.
        raise Unverified(terminal.printable(str(problem)).replace("\n", "\\n")) from None
    terminal.Answer(_data(verified), *_lines(verified)).give(as_json)


def _data(verified: verify.Verified) -> dict[str, Any]:
    receipt = verified.receipt
    return {
        "ok": True,
        "kind": verified.kind,
        **_fields(verified.checkpoint),
        "restores": verified.restores,
        "since": _fields(verified.since) if verified.since else None,
        **({"index": receipt.index, "statement": receipt.statement} if receipt else {}),
    }


def _fields(checkpoint: Checkpoint) -> dict[str, Any]:
    return {"origin": checkpoint.origin, "size": checkpoint.size, "root": codec.encode(checkpoint.root)}


def _lines(verified: verify.Verified) -> list[str]:
    checkpoint, receipt, since = verified.checkpoint, verified.receipt, verified.since
    if receipt:
        lines = [
            f"Verified: the receipt for {receipt.statement['reference']} is in the signed log, "
            f"at index {receipt.index}.",
            *_claims(receipt.statement),
            "This proves that the statement was logged, not that the data is gone.",
        ]
    elif verified.kind == "export":
        lines = ["Verified: the export holds every entry that its checkpoint signs, unchanged and in order."]
    else:
        lines = ["Verified: the checkpoint is signed by this key. It has no entries to check."]
    lines.append(f"Log: {checkpoint.origin}, size {checkpoint.size:,}, root {codec.encode(checkpoint.root)}")
    if verified.restores:
        times = "once" if verified.restores == 1 else f"{verified.restores} times"
        lines.append(
            f"This log was restarted {times} after a restore from a backup. Entries made between a backup "
            "and its restore are not in it."
        )
    lines.append(
        f"Nothing that the earlier checkpoint covers (size {since.size:,}) was changed or removed."
        if since
        else "Whoever holds the signing key could have rewritten the log. To test that, add --since with a "
        "checkpoint that you kept."
    )
    return lines


def _claims(statement: dict[str, Any]) -> list[str]:
    lines = [f"Outcome: {statement.get('outcome')}, finished {statement.get('finished_at')}"]
    sources = statement.get("sources")
    for source in sources if isinstance(sources, list) else []:
        if isinstance(source, dict):
            lines.append(f"  {source.get('name')}: {source.get('result')}, {_deleted(source.get('deleted'))}")
    if statement.get("self_approved"):
        lines.append("Self-approved: no second person approved this erasure.")
    return lines


def _deleted(counts: object) -> str:
    if isinstance(counts, dict):
        counts = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    return f"{counts or 0} deleted"
