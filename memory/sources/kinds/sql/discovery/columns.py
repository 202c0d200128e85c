"""Finding the columns that hold people's IDs, from where the examples' own values stand."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from memory.identity import identifiers, uuids
from memory.sources.kinds.sql import names
from memory.sources.kinds.sql.discovery.samples import PROSE, SEPARATORS, Sample
from memory.sources.kinds.sql.maps import EVERY, Field, Tie, Way
from memory.sources.kinds.sql.owners import applies, names_in
from memory.sources.kinds.sql.rows import Row

_OF_ANY_KIND = {"owner", "principal", "subject", "actor"}  # Such a column may also name a team or a program.


class Candidate(NamedTuple):
    tie: Tie
    rows: int  # Of the examples.
    strong: bool  # Its name, or its being unique, also says that it is whose the row is.


def candidates(sample: Sample, examples: Collection[str]) -> list[Candidate]:
    """Returns each way in which a table holds an example, the likeliest first."""
    found = [each for field in sample.tokens for each in _in_field(sample, field, examples)]
    found += [
        each for field in sample.labelled for each in _in_field(sample, field, examples) if each.tie.where
    ]
    return sorted(found, key=lambda each: _preference(sample, each))


def chosen(sample: Sample, found: list[Candidate]) -> list[Tie]:
    """Returns the likeliest, with any that names another party to the same rows, as a recipient is to a sender."""
    first = found[0].tie
    ties, people = [first], _names(sample, first)
    for each in (each.tie for each in found[1:] if each.strong and not each.tie.own[0].path):
        both = [(a, b) for row in sample.rows if (a := _of(first, row)) and (b := _of(each, row))]
        differ = sum(a != b for a, b in both) > len(both) / 2
        if differ and len(people & _names(sample, each)) > len(people) / 2:
            ties.append(each)
    return ties


def by_known_ids(sample: Sample, known: Collection[str]) -> Tie | None:
    """Returns a tie for a table in which the example has no rows, if it holds the IDs of people found elsewhere."""
    for field in sorted(sample.tokens, key=lambda each: len(each.path)):
        values = {each for each in sample.distinct(field) if not names.is_no_person(each)}
        found = {each for each in values if each in known and not each.isdecimal()}
        if found and len(found) >= len(values) / 2 and _is_owners(sample, field) and EVERY not in field.path:
            evidence = f"{len(found)} of its {len(values)} values are the IDs of people in other tables."
            return _without_hubs(sample, Tie(Way.COLUMN, (field,), evidence=evidence), ())
    return None


def _in_field(sample: Sample, field: Field, examples: Collection[str]) -> Iterator[Candidate]:
    values = sample.distinct(field)
    forms = Counter(form for value in values for each in examples if (form := _form(value, each, values)))
    if not forms or names.is_for_another(field.name):
        return
    patterns = sorted(forms.keys() - {"{id}"}, key=len, reverse=True)
    # Beside `ana`, `ana_lima` is another person, and no pattern.
    patterns = [each for each in patterns if "{id}" not in forms or re.search(r"[:/|#]", each)]
    # Two patterns would give `ana_lima_1` two readings. With one, a longer name is a possible match.
    patterns = [
        each for each in patterns if re.sub(r"([_.-]\*)\1+$", r"\1", each) not in set(patterns) - {each}
    ]
    if not patterns and "{id}" not in forms:
        return
    pattern = ", ".join([*patterns, *["{id}"] * ("{id}" in forms)]) if patterns else ""
    tie = Tie(Way.COLUMN, (field,), pattern=pattern)
    if "{id}" in forms and (pattern or names.is_for_a_conversation(field.name)):
        tie = replace(tie, skip_random=not any(map(uuids.is_random, examples)))
    theirs = [row for row in sample.rows if _of(tie, row) & set(examples)]
    if not theirs:
        return
    tie, label = _with_label(sample, tie, theirs)
    if label and names.is_for_another(label):
        return
    people = _names(sample, tie)
    strong = _is_owners(sample, field) or names.is_for_a_person(label) or (bool(pattern) and len(people) > 1)
    if all(each.isdecimal() for each in people & set(examples)):
        # A small number is in many columns by chance.
        declared = any(field.column in key.columns for key in sample.table.foreign_keys)
        of_people = names.is_of_people(sample.table.name) or any(map(sample.has_addresses, sample.tokens))
        account = sample.is_unique(field) and of_people
        named = any(map(names.is_for_a_person, (_words(field), label, re.sub(r"\{id\}", " ", pattern))))
        if declared or not (
            account or named or (pattern.startswith("{id}") and names.is_for_a_conversation(field.name))
        ):
            return
        strong = True
    evidence = (
        f"The example is in {len(theirs)} of the rows read, and {len(people) - 1} other IDs stand there."
    )
    yield Candidate(_without_hubs(sample, replace(tie, evidence=evidence), examples), len(theirs), strong)


def _form(value: str, example: str, values: Collection[str]) -> str:
    """Returns the pattern by which a value holds the example, or "" if it does not."""
    if value in (example, identifiers.USER + example) or (
        identifiers.is_address(example) and value.lower() == example
    ):
        return "{id}"
    marks = re.escape(SEPARATORS)
    found = re.fullmatch(rf"(.*[{marks}])?{re.escape(example)}([{marks}].*)?", value)
    if not found or identifiers.is_address(value) or re.search(r"[,*{}]", value):
        return ""
    if any(example in each and each != example for each in identifiers.UUID_FORM.findall(value)):
        return ""
    before, after = found[1] or "", found[2] or ""
    # A part that most values share is the app's own word. Any other varies.
    shared = Counter(piece for each in values for piece in set(re.split(f"[{marks}]", each)))

    def general(side: str, mark: str) -> str:
        pieces = side.split(mark) if side else []
        return mark.join(
            each if not each or (each.isalpha() and shared[each] > len(values) * 0.8) else EVERY
            for each in pieces
        )

    return general(before, before[-1:]) + "{id}" + general(after, after[:1])


def _with_label(sample: Sample, tie: Tie, theirs: list[Row]) -> tuple[Tie, str]:
    """In a key and value table, or with `owner_type`, the column is an ID only under one label."""
    [field] = tie.own
    if names.is_for_a_person(_words(field)) and _OF_ANY_KIND.isdisjoint(names.stem(field.name)[-1:]):
        return tie, ""
    for label in (
        each for each in sample.tokens if names.is_a_label(each.name) and each != field and not each.path
    ):
        said = Counter(row.one(label) for row in theirs)
        best = min(
            said, key=lambda each: (names.is_for_another(each), not names.is_for_a_person(each), -said[each])
        )
        others = sample.distinct(label) - {best}
        said_so = names.is_for_a_person(best) or names.is_for_another(best)
        holds_any = names.holds_anything(field.name)
        paired = names.stem(label.name)[:1] == names.stem(field.name)[:1] or (said_so and holds_any)
        if best.strip() and others and paired and not field.path:
            return replace(tie, where=((label, best),)), best
    return tie, ""


def _without_hubs(sample: Sample, tie: Tie, examples: Collection[str]) -> Tie:
    """An assistant, or a member of staff, writes in many people's conversations and is none of those people."""
    people = _names(sample, tie)
    ignore = {each for each in people if names.is_no_person(each)}
    if names.is_for_a_speaker(tie.own[0].name):
        ignore |= people.difference(
            *(_of(tie, row) for row in sample.rows if not sample.is_by_the_business(row))
        )
    declared = {each for key in sample.table.foreign_keys for each in key.columns}
    for field in (each for each in sample.tokens if each != tie.own[0] and not each.path):
        if not (
            field.column in declared or names.is_for_a_conversation(field.name) or sample.is_random(field)
        ):
            continue
        groups: dict[str, set[str]] = defaultdict(set)
        for row in sample.rows:
            groups[row.one(field)] |= _of(tie, row) - ignore
        met: dict[str, set[str]] = defaultdict(set)
        for group in (each for name, each in groups.items() if name):
            for each in group:
                met[each] |= group - {each}
        hubs = {
            each
            for each, others in met.items()
            if len(others) >= 2 and sum(len(met[one]) for one in others) < len(others) ** 2
        }
        alone = sum(len(group - hubs) <= 1 for group in groups.values())
        if hubs and len(hubs) <= len(people) / 3 and alone >= len(groups) * 0.9 and hubs.isdisjoint(examples):
            ignore |= hubs
    runs = _runs(sample, tie, examples)
    single = {each for each in ignore.difference(examples) if not each.startswith(runs) and each[-1] != "*"}
    return replace(tie, ignore=(*sorted(single), *(f"{each}*" for each in runs)))


def _runs(sample: Sample, tie: Tie, examples: Collection[str]) -> tuple[str, ...]:
    """Returns the beginnings of numbered values that are no customer's ID, such as `agent_1` and `ticket-4609`."""
    [field] = tie.own
    numbered = (re.fullmatch(r"([A-Za-z]+[-_:]?)[a-f]*\d[\w-]*", each) for each in sample.distinct(field))
    starts = Counter(found[1] for found in numbered if found and names_in(tie, found[0]) == [found[0]])
    in_patterns = {name for each in sample.distinct(field) for name in names_in(tie, each) if name != each}
    known = [each.lower() for each in (*examples, *in_patterns)]
    of_conversations = bool(tie.pattern) or names.is_for_a_conversation(field.name)
    return tuple(
        start
        for start, count in sorted(starts.items())
        if not any(each.startswith(start.lower()) for each in known)
        and (
            count > 1
            if of_conversations
            else names.is_for_a_speaker(field.name) and names.is_for_staff(start)
        )
    )


def _is_owners(sample: Sample, field: Field) -> bool:
    named = names.is_for_a_person(_words(field)) or sample.has_addresses(field)
    return (named or sample.is_unique(field)) and not names.is_for_another(_words(field))


def _preference(sample: Sample, candidate: Candidate) -> tuple[object, ...]:
    [field] = candidate.tie.own
    filled = sum(bool(_of(candidate.tie, row)) for row in sample.rows)
    shape = sample.has_addresses(field), bool(field.path), bool(candidate.tie.pattern)
    return not candidate.strong, *shape, -filled, not sample.is_unique(field), len(field.path)


def _words(field: Field) -> str:
    """Its last two names, since `user->id` says whose ID it is."""
    steps = [each for each in (field.column, *field.path) if each != EVERY]
    return " ".join(steps[-2:] if field.path and not names.stem(steps[-1]) else steps[-1:])


def _of(tie: Tie, row: Row) -> set[str]:
    values = row.values.get(tie.own[0], ()) if applies(tie, row) else ()
    return {
        name.removeprefix(identifiers.USER)
        for value in values
        if value != PROSE
        for name in names_in(tie, value)
    }


def _names(sample: Sample, tie: Tie) -> set[str]:
    return {name for row in sample.rows for name in _of(tie, row)}


def of_one_kind(
    found: Mapping[str, list[Candidate]], samples: Mapping[str, Sample], examples: Collection[str]
) -> dict[str, list[Candidate]]:
    """Returns the candidates that remain once a numeric example is pinned to one table of people.

    Customer 7 is not member of staff 7. With no telling which is meant, none remains.
    """
    if any(not each.isdecimal() and not identifiers.is_address(each) for each in examples) or not any(
        map(str.isdecimal, examples)
    ):
        return dict(found)
    addresses = set(filter(identifiers.is_address, examples))
    numeric = {
        name: [one for one in each if not samples[name].has_addresses(one.tie.own[0])]
        for name, each in found.items()
    }
    accounts = [
        name for name, each in numeric.items() if any(samples[name].is_unique(one.tie.own[0]) for one in each)
    ]
    accounts = [
        name
        for name in accounts
        if names.is_of_people(name) or any(map(samples[name].has_addresses, samples[name].tokens))
    ]
    if addresses:
        accounts = [
            name for name in accounts if _has_both(samples[name], numeric[name], addresses, examples)
        ] or accounts
    accounts = [name for name in accounts if not names.is_for_staff(name)]
    if len(accounts) > 1:
        accounts = [
            name
            for name in accounts
            if names.is_of_people(name) and any(map(samples[name].has_addresses, samples[name].tokens))
        ]
        accounts = accounts if len(accounts) == 1 else ["", ""]
    if accounts:
        return {name: numeric[name] for name in accounts if name}
    said = {
        tuple(names.stem(_words(each[0].tie.own[0])))
        for each in numeric.values()
        if each and not each[0].tie.pattern
    }
    return {name: each for name, each in numeric.items() if each} if len(said) <= 1 else {}


def _has_both(sample: Sample, found: list[Candidate], addresses: set[str], examples: Collection[str]) -> bool:
    theirs = (row for row in sample.rows for each in found if _of(each.tie, row) & set(examples))
    return any(
        value.lower() in addresses for row in theirs for values in row.values.values() for value in values
    )
