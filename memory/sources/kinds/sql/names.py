"""What a table's or a column's name suggests. These are everyday words, and no library's table names."""

from functools import lru_cache

from memory.sources.kinds.sql.secrets import words


def _listed(text: str) -> set[str]:
    return set(text.split())


_PEOPLE = _listed(
    "account buyer client contact customer enduser guest lead member participant patient people person "
    "player profile shopper student subscriber user visitor"
)
_HOLDERS = _listed(
    "actor author creator cust distinct external identifier identity login owner principal sender sub "
    "subject uid userid username"
)
_STAFF = _listed("admin agent employee moderator operator rep staff")
# Someone who has a part in another person's row.
_OTHERS = _listed(
    "approved approver assigned assignee blocked closed deleted edited friend guardian handled invited "
    "inviter last manager mentioned mentor modified referral referred referrer resolved reviewed reviewer "
    "sponsor supervisor target updated"
)
_ENDINGS = _listed("fk guid id identifier ids key no number pk ref rowid uuid")
_CONVERSATIONS = _listed("chat conv conversation convo dialog dialogue room session thread ticket")
_NO_PERSON = _listed(
    "agent ai anon anonymous assistant bot chatbot default guest human model nil none null system tool "
    "undefined unknown user"
)
_IDENTITIES = _listed("alia aliase auth credential external identity login oauth socialaccount")
_SPEAKERS = _listed("actor author commenter from participant sender speaker")
_MAKING = _listed(
    "added authored created made opened owned placed posted requested sent started submitted uploaded written"
)
_GROUPS = _listed("channel company group org organisation organization project space team tenant workspace")
_OF_AN_ADDRESS = _listed("address contact customer e email login mail name primary user username")
_LABELS = _listed("attr attribute field key kind label name property tag type")
_MONEY = _listed("billing charge invoice ledger payment receipt refund transaction")


def singular(name: str) -> list[str]:
    return [
        word[:-3] + "y"
        if word.endswith("ies")
        else word[:-2]
        if word.endswith("sses")
        else word.removesuffix("s")
        for word in words(name.rpartition(".")[2])
    ]


def stem(column: str) -> list[str]:
    """Returns a referring column's words without `id` and its like: `chat_session_id` gives chat and session."""
    said = singular(column.replace(".", " "))
    return said[:-1] if said and said[-1] in _ENDINGS else said


def is_a_key(column: str) -> bool:
    """Whether it is named for something else's key, as `order_id` is."""
    return bool(stem(column)) and stem(column) != singular(column)


def refers_to(column: str, table: str) -> int:
    """Returns 2 if the column is named for the table, 1 if one name ends with the other, and otherwise 0."""
    own, theirs = stem(column), singular(table)
    if not own or not theirs:
        return 0
    if "".join(own) == "".join(theirs):
        return 2
    return int(own[-len(theirs) :] == theirs or theirs[-len(own) :] == own)


def is_for_a_person(name: str) -> bool:
    said = {*words(name), *singular(name.replace(".", " "))}
    return not said.isdisjoint(_PEOPLE | _HOLDERS) or words(name)[:2] == ["created", "by"]


@lru_cache(maxsize=4096)
def is_a_persons_id(name: str) -> bool:
    return is_for_a_person(name) and words(name)[-1] in ("id", "identifier", "user", "userid", "username")


def is_of_identities(table: str) -> bool:
    """Whether its rows say under which other IDs an account is known."""
    return not _IDENTITIES.isdisjoint(singular(table)) or is_of_people(table)


def is_of_people(table: str) -> bool:
    said = singular(table)
    return bool(said) and said[-1] in _PEOPLE


def is_for_staff(name: str) -> bool:
    return not _STAFF.isdisjoint(singular(name))


def is_for_another(column: str) -> bool:
    """Whether it names someone other than the row's own person, as `referred_by` and `assigned_agent_id` do."""
    said = words(column)
    did_something = "by" in said and _MAKING.isdisjoint(said)
    staff = is_for_staff(column) and _PEOPLE.isdisjoint(singular(column))
    return did_something or staff or not _OTHERS.isdisjoint(said)


def is_for_a_speaker(column: str) -> bool:
    """Whether it says who wrote a row, which may stand in someone else's conversation."""
    return not _SPEAKERS.isdisjoint(words(column))


def is_for_the_subject(column: str) -> bool:
    """Whether it names whom a row is about or by, as `customer_id` and `author_id` do and `owner_id` does not."""
    return is_for_a_speaker(column) or not _PEOPLE.isdisjoint(stem(column)[-1:])


def is_for_ones_own_address(column: str) -> bool:
    return _OF_AN_ADDRESS.issuperset(words(column))


def is_of_groups(table: str) -> bool:
    return not _GROUPS.isdisjoint(singular(table)[-1:])


def says_what_kind(label: str, column: str) -> bool:
    """Whether one column says which table another refers to, as `author_type` does for `author_id`."""
    kind, own = stem(label), stem(column)
    if (kind, own) == (["content", "type"], ["object"]):
        return True
    return bool(own) and kind[:-1] == own and kind[-1] in ("type", "kind", "model", "table", "class", "role")


def is_for_a_conversation(name: str) -> bool:
    return bool(stem(name)) and stem(name)[-1] in _CONVERSATIONS


def is_a_label(column: str) -> bool:
    """Whether it may say what another column holds, as in a table of keys and values."""
    return not _LABELS.isdisjoint(words(column)[-1:])


def holds_anything(column: str) -> bool:
    return not {"value", "val", "data", "text", "string"}.isdisjoint(singular(column))


def is_no_person(value: str) -> bool:
    return value.lower() in _NO_PERSON


def is_about_money(table: str) -> bool:
    return not _MONEY.isdisjoint(singular(table))
