"""The places in a file or a transcript that mention a person, and taking out exactly those that were approved."""

import json
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from memory import transcripts
from memory.search import about, attachments, cuts, json_spots, passages, prose_spots
from memory.search.cuts import ENTRY_BREAK, REDACTED, Cut, Extent, Spot, relative, replacements, within
from memory.search.encodings import decode, encode
from memory.search.folding import Span, merged
from memory.search.matcher import Matcher
from memory.search.passages import Location, Part

_FRONT_MATTER = re.compile(r"\A---\r?\n(?P<yaml>.*?\n)(?:---|\.\.\.)(?=\r?\n|\Z)", re.DOTALL)
_EMBEDDED = re.compile(
    r"^```(?P<form>json|ya?ml)[ \t]*\r?\n(?P<code>(?s:.*?)\n)```|^(?P<line>\{.*\})[ \t]*\r?$\n?", re.MULTILINE
)
_BINARY = re.compile(r"[\x01-\x08\x0e-\x1a\udc80-\udcff]|\0.\0.\0")  # One stray NUL does not make it so.
_TRAILER = re.compile(r"\s*<!-- created=[^>]*-->\s*\Z")


def in_file(path: str, content: bytes, matcher: Matcher, *, removable: bool = True) -> list[Part]:
    """Returns each part that mentions the person and, first, the whole file if it is named after them."""
    text = decode(content)[0].removeprefix("\ufeff")
    names = path.removesuffix(PurePosixPath(path).suffix).split("/") if removable else []
    theirs = any(about.is_only_them(name, matcher.spans(name)) for name in names)
    if "\0" in text and _BINARY.search(text):  # Cutting a piece out would break it.
        return [Part("file", text)] if theirs or matcher.finds(text) else []
    spans = matcher.spans(text)
    found = sorted(_in_text(path, text, spans), key=lambda spot: spot.start) if spans else []
    places = [
        Location(text, _with_file(spot, len(text), removable), context)
        for spot, context in zip(found, _contexts(path, text, spans, found), strict=True)
    ]
    return [Part("file", text)] * theirs + _parts(places)


def in_messages(messages: str, matcher: Matcher) -> list[Part]:
    return _parts([place for _, place in _message_places(messages, matcher)])


def in_passage(kind: str, text: str, matcher: Matcher) -> Part:
    """Returns the part to remove from an `entry` or a `message` that a source keeps as plain text."""
    if not (spans := matcher.spans(text)):
        return Part(kind, text)
    spot = _entry(text, spans)
    if kind == "message":
        ways = spot.ways | {Extent.BLOCK: [Cut(0, len(text), REDACTED)]}
        best = json_spots.together(json_spots.in_prose(text, spans))[1]
        spot = replace(spot, kind=kind, block=kind, ways=ways, best=best)
    return Location(text, spot, "").part(spot.best)


def from_passage(text: str, extent: str, matcher: Matcher) -> str:
    """Returns a plain entry or message, or a string in one, less the names or the sentences."""
    if not (spans := matcher.spans(text)):
        return text
    return cuts.apply(text, _entry(text, spans).ways[Extent(extent)]).strip("\r\n") or REDACTED


def from_file(path: str, content: bytes, parts: Sequence[Part], matcher: Matcher) -> tuple[bytes | None, int]:
    """Returns the file less those parts (None if it goes whole), and how many of them were found unchanged."""
    text, encoding = decode(content)
    mark, text = "\ufeff" * text.startswith("\ufeff"), text.removeprefix("\ufeff")
    if any(part.kind == "file" and part.text == text for part in parts):
        return None, len(parts)
    now = in_file(path, content, matcher) if any(part.place for part in parts) else []
    found, count = _again(parts, now)
    made = [cut for place, extent in found for cut in place.spot.ways[extent]]
    # An index's line that points to a file which goes.
    pointers, at = Counter(part for part in parts if not part.place), 0
    for piece, ending in passages.pieces(text) if pointers else ():
        start, end, at = at, at + len(piece.text), at + len(piece.text + ending)
        if piece in pointers:
            made.append(Cut(start, end, "", ENTRY_BREAK) if piece.kind == "entry" else Cut(start, at))
            count += pointers[piece]
            pointers[piece] = 0
    return encode(mark + cuts.apply(text, made), encoding), count


def from_messages(messages: str, parts: Sequence[Part], matcher: Matcher) -> tuple[str, int]:
    """Returns the JSON array with those messages edited, and how many of them were found unchanged."""
    places = list(_message_places(messages, matcher))
    starts = {id(place.spot): start for start, place in places}
    found, count = _again(parts, _parts([place for _, place in places]))
    made = [cut.moved(starts[id(place.spot)]) for place, extent in found for cut in place.spot.ways[extent]]
    return cuts.apply(messages, made), count


def _again(wanted: Sequence[Part], now: Sequence[Part]) -> tuple[list[tuple[Location, Extent]], int]:
    """Returns where the `wanted` parts are `now`, and how many were found. A repeated one needs its context."""
    by_anchor: dict[str, list[Location]] = defaultdict(list)
    for place in filter(None, (part.place for part in now)):
        by_anchor[place.anchor].append(place)

    def matching(part: Part, was: Location) -> list[tuple[Location, Extent]]:
        return [
            (place, Extent(part.extent))
            for place in by_anchor[was.anchor]
            if part.extent in place.spot.ways
            and (place.context == was.context or not (place.repeated or was.repeated))
            and place.part(Extent(part.extent)).text == part.text
        ]

    found = [matching(part, part.place) for part in wanted if part.place]
    return [again for each in found for again in each], sum(map(bool, found))


def _parts(places: list[Location]) -> list[Part]:
    anchors = Counter(place.anchor for place in places)
    return [place._replace(repeated=anchors[place.anchor] > 1).part(place.spot.best) for place in places]


def _message_places(messages: str, matcher: Matcher) -> Iterator[tuple[int, Location]]:
    for number, (start, spelt, message) in enumerate(passages.each_message(messages)):
        if spans := matcher.spans(spelt):
            spelt_out, attached = _apart(spelt, spans)
            ways, best = json_spots.together(json_spots.in_value(spelt, spelt_out))
            ways = {extent: [*made, *attached] for extent, made in ways.items()}
            ways[Extent.BLOCK] = [Cut(0, len(spelt), transcripts.dumps(passages.blank(message, matcher)))]
            # A name such as the speaker's must keep to letters and digits.
            has_role = isinstance(message, dict) and "role" in message
            if has_role and matcher.finds(json.dumps(message.get("name"))):
                ways, best = {Extent.BLOCK: ways[Extent.BLOCK]}, Extent.BLOCK
            spot = Spot("message", 0, len(spelt), spans, ways, best, "message")
            yield start, Location(spelt, spot, str(number))


def _apart(text: str, spans: Sequence[Span]) -> tuple[list[Span], list[Cut]]:
    """Returns the spans that are spelt out, and the cuts for those that are attached files."""
    files = [span for span, _ in attachments.in_text(text) if within(spans, *span) == [span]]
    return [span for span in spans if span not in files], replacements(files, attachments.ERASED)


def _in_text(path: str, text: str, spans: Sequence[Span]) -> list[Spot]:
    spelt_out, attached = _apart(text, spans)
    files = [
        Spot("line", *cut[:2], [cut[:2]], {Extent.BLOCK: [cut]}, Extent.BLOCK, "attached file")
        for cut in attached
    ]
    return [*(_by_form(path, text, spelt_out) if spelt_out else ()), *files]


def _by_form(path: str, text: str, spans: Sequence[Span]) -> list[Spot]:
    suffix = PurePosixPath(path).suffix.lower()
    if suffix in (".json", ".yaml", ".yml"):
        found = _structured(text, spans, suffix[1:])
        return _markdown(text, spans) if found is None else found
    if suffix in (".csv", ".tsv"):
        return list(_rows(text, spans))
    if next(passages.pieces(text))[0].kind == "entry":
        return list(_entries(text, spans))
    return _markdown(text, spans)


def _structured(text: str, spans: Sequence[Span], form: str) -> list[Spot] | None:
    """Returns None if the text is not valid JSON or YAML, as `form` says it should be."""
    if (found := json_spots.in_document(text, spans)) is not None or form == "json":
        return found
    from memory.search import yaml_spots

    return yaml_spots.spots(text, spans)


def _markdown(text: str, spans: Sequence[Span]) -> list[Spot]:
    """Returns the spots in prose, and in YAML or JSON that is its front matter, is fenced or fills a line."""
    found: list[Spot] = []
    front = _FRONT_MATTER.match(text)
    for match in [*filter(None, [front]), *_EMBEDDED.finditer(text, front.end() if front else 0)]:
        group = match.lastgroup or ""
        start, end = match.span(group)
        inside = relative(spans, start, end)
        form = "json" if group == "line" else "yaml" if group == "yaml" else match["form"]
        for spot in (_structured(text[start:end], inside, form) or []) if inside else []:
            if group != "code" and _is_all(spot, text[start:end]):
                whole = {Extent.BLOCK: [Cut(0, match.end() - start)]} if group == "line" else {}
                spot = replace(spot, ways=spot.ways | whole, best=spot.best if whole else Extent.FILE)
            found.append(spot.moved(start))
    for spot in json_spots.in_prose(text, json_spots.beyond(spans, found)):
        is_title = front and spot.block == "section" and not text[front.end() : spot.start].strip()
        covers_all = is_title and spot.best == Extent.BLOCK and spot.reach(Extent.BLOCK)[1] == len(text)
        found.append(replace(spot, best=Extent.FILE) if covers_all else spot)
    return found


def _is_all(spot: Spot, text: str) -> bool:
    """Whether it is a record about the person with nothing around it."""
    return _is_their_record(spot) and not cuts.apply(text, spot.ways[Extent.BLOCK]).strip("{} \t\r\n")


def _is_their_record(spot: Spot) -> bool:
    return spot.best == Extent.BLOCK and spot.kind == "value"


def _entries(text: str, spans: Sequence[Span]) -> Iterator[Spot]:
    at = 0
    for piece, ending in passages.pieces(text):
        if inside := relative(spans, at, at + len(piece.text)):
            yield _entry(piece.text, inside).moved(at)
        at += len(piece.text + ending)


def _entry(text: str, spans: Sequence[Span]) -> Spot:
    words = _TRAILER.sub("", text)
    spoken = within(spans, 0, len(words))
    ways, best = json_spots.together(json_spots.in_prose(words, spoken))
    first = words.partition("\n")[0]
    left = cuts.apply(words, ways[best]).replace(REDACTED, "")
    opens = any(cut.start == 0 and cut.end >= len(first.rstrip()) for cut in ways[best])
    goes_on = opens and not (about.is_first_person(left) or about.names_another(left))
    if goes_on or not re.search(r"\w", left):
        best = Extent.BLOCK
    ways = {extent: [*made, *replacements(spans)] for extent, made in ways.items()}
    ways[Extent.BLOCK] = [Cut(0, len(text), "", ENTRY_BREAK)]
    return Spot("entry", 0, len(text), spans, ways, best, "entry")


def _rows(text: str, spans: Sequence[Span]) -> Iterator[Spot]:
    separator = max(",;\t", key=text.partition("\n")[0].count)
    cell = re.compile(rf'"(?:[^"]|"")*"|[^{separator}\r\n]*')
    header: list[str] = []
    at = 0
    while at < len(text):
        start, cells = at, []
        while True:
            cells.append(cell.match(text, at).span())  # type: ignore[union-attr]
            at = cells[-1][1] + 1
            if text[at - 1 : at] != separator:
                break
        at += text[at - 1 : at + 1] == "\r\n"
        unquoted = ((a + (text[a : a + 1] == '"'), b - (text[b - 1 : b] == '"')) for a, b in cells)
        if inside := [span for each in unquoted for span in within(spans, *each)]:
            best = Extent.BLOCK if prose_spots.row_is_theirs(text, inside, header, cells) else Extent.NAME
            ways = {Extent.NAME: replacements(inside), Extent.BLOCK: [Cut(start, min(at, len(text)))]}
            yield Spot("line", start, cells[-1][1], inside, ways, best, "row")
        header = header or [text[a:b] for a, b in cells]


def _with_file(spot: Spot, length: int, removable: bool) -> Spot:
    """Adds the choice of deleting the file, and proposes it if the file is only the person's record."""
    if not removable:
        return replace(spot, best=Extent.BLOCK) if spot.best == Extent.FILE else spot
    start, end = spot.reach(Extent.BLOCK)
    best = Extent.FILE if _is_their_record(spot) and start == 0 and end >= length - 2 else spot.best
    return replace(spot, ways=spot.ways | {Extent.FILE: [Cut(0, length)]}, best=best)


def _contexts(path: str, text: str, spans: Sequence[Span], found: list[Spot]) -> Iterator[str]:
    """Yields what tells each spot from identical ones. It is made only of text that no cut in this file changes."""
    if not found:
        return
    marks = [at.span() for at in re.finditer(re.escape(REDACTED), text) if not within(spans, *at.span())]
    touched = sorted([*spans, *marks])
    every = _in_text(path, text, touched) if marks else found
    reaches = merged(spot.reach(Extent.BLOCK) for spot in every)
    plain = [line for line in re.finditer(r"\S[^\r\n]*", text) if not within(touched, *line.span())]
    fixed = [line for line in plain if not within(reaches, *line.span())]
    plain_at, fixed_at = ([line.start() for line in each] for each in (plain, fixed))
    for spot in found:
        if spot.kind == "value":
            yield "\n".join(spot.beside)
            continue
        above, below = bisect_left(fixed_at, spot.start), bisect_left(plain_at, spot.end)
        under = [line for line in plain[below : below + 1] if line.start() < spot.reach(Extent.BLOCK)[1]]
        yield "\n".join(line[0] for line in (*fixed[max(above - 2, 0) : above], *under))
