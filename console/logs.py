"""Application log lines that hold no personal data."""

import logging
import traceback
from datetime import UTC, datetime


class PrivateFormatter(logging.Formatter):
    """Shows where a fault happened, never the values involved.

    Libraries put paths, SQL parameters and exception messages in their log lines, and any of those can
    name a member. So only this project's own lines keep their arguments, and an exception is reduced to
    its type and stack.
    """

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")
        ours = record.name.startswith(("console.", "memory."))
        template = f"{record.msg} " if record.args else ""  # With no arguments it may be formatted already.
        text = (
            record.getMessage() if ours else f"{template}({record.module}.{record.funcName}:{record.lineno})"
        )
        lines = [f"{at} {record.levelname} {record.name} {text}"]
        error = record.exc_info[1] if record.exc_info else None
        seen = set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            lines.append(f"{type(error).__module__}.{type(error).__qualname__}")
            lines += [frame.rstrip() for frame in traceback.format_tb(error.__traceback__)]
            error = error.__cause__ or error.__context__
        return "\n".join(lines)
