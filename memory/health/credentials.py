"""Text that looks like a secret. Callers get its kind and place, and never its value."""

import re

_KINDS = {
    "private key": r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s*[A-Za-z0-9+/=]{16,})*",
    "AWS access key": r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    "GitHub token": r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})",
    "Slack token": r"\bxox[abeprs]-[\w-]{10,}",
    "API key": r"\b(?:sk-(?=[\w-]{0,80}\d)[\w-]{20,}|[sr]k_live_\w{16,}|AIza[\w-]{35})",
    "access token": r"\b(?:eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+|Bearer (?=\S{0,80}\d)[\w.~+/=-]{20,})",
    "password in an address": r"://[^\s/:@]{0,100}:(?![$<{*])[^\s/@]{3,200}@",
    "password or key": r"(?i:password|passwd|passphrase|secret|api[ _-]?key|token)[\"'*]{0,2}(?: ?[:=]| is) ?"
    r"[\"'`* ]{0,3}(?![$<{/~])(?=[^\s]{0,80}\d)[^\s\"'`]{6,}",
}
_NAMES = list(_KINDS)
_ANY = re.compile("|".join(f"({pattern})" for pattern in _KINDS.values()))
# Every pattern needs one of these, and looking for them is many times quicker than the search.
_HINTS = ["key", "akia", "asia", "_", "xox", "sk-", "aiza", "eyj", "bearer", "://", "pass", "secret", "token"]


def found_in(text: str) -> list[tuple[int, str]]:
    """Returns the line number and kind of each likely secret."""
    found, lower = [], text.lower()
    hints = [hint for hint in _HINTS if hint in lower]
    for number, line in enumerate(text.split("\n") if hints else (), 1):
        if any(map(line.lower().__contains__, hints)):
            found += [(number, _NAMES[(match.lastindex or 1) - 1]) for match in _ANY.finditer(line)]
    return found


def masked(text: str) -> str:
    return _ANY.sub("[likely secret]", text)
