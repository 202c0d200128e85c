"""What a table's or a column's name suggests. These are everyday words, and no library's table names."""

from memory.sources.kinds.sql.secrets import words

_PEOPLE = {
    "user",
    "customer",
    "member",
    "account",
    "person",
    "people",
    "client",
    "contact",
    "subscriber",
    "visitor",
}
_PEOPLE |= {
    "patient",
    "student",
    "player",
    "profile",
    "participant",
    "buyer",
    "guest",
    "lead",
    "shopper",
    "enduser",
}
_HOLDERS = {
    "owner",
    "author",
    "sender",
    "actor",
    "principal",
    "creator",
    "subject",
    "sub",
    "uid",
    "identifier",
}
_HOLDERS |= {"external", "username", "userid", "distinct", "identity", "cust", "login"}
_STAFF = {"staff", "admin", "agent", "employee", "operator", "moderator", "rep"}
# Someone who has a part in another person's row.
_OTHERS = {
    "referrer",
    "referred",
    "referral",
    "inviter",
    "invited",
    "assignee",
    "assigned",
    "manager",
    "approver",
}
_OTHERS |= {
    "approved",
    "reviewer",
    "reviewed",
    "mentor",
    "friend",
    "blocked",
    "target",
    "mentioned",
    "updated",
}
_OTHERS |= {
    "modified",
    "edited",
    "deleted",
    "resolved",
    "closed",
    "handled",
    "last",
    "supervisor",
    "guardian",
    "sponsor",
}
_ENDINGS = {"id", "ids", "uuid", "guid", "key", "ref", "rowid", "fk", "pk", "no", "number", "identifier"}
_CONVERSATIONS = {
    "session",
    "thread",
    "conversation",
    "chat",
    "conv",
    "convo",
    "dialog",
    "dialogue",
    "ticket",
    "room",
}
_NO_PERSON = {
    "assistant",
    "bot",
    "system",
    "agent",
    "ai",
    "model",
    "tool",
    "user",
    "human",
    "anonymous",
    "anon",
}
_NO_PERSON |= {"default", "guest", "unknown", "none", "null", "undefined", "chatbot", "nil"}
_LABELS = {"key", "name", "type", "kind", "attribute", "attr", "field", "property", "label", "tag"}
_MONEY = {"invoice", "payment", "receipt", "transaction", "charge", "refund", "ledger", "billing"}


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


def is_of_people(table: str) -> bool:
    said = singular(table)
    return bool(said) and said[-1] in _PEOPLE


def is_for_staff(name: str) -> bool:
    return not _STAFF.isdisjoint(singular(name))


def is_for_another(column: str) -> bool:
    """Whether it names someone other than the row's own person, as `referred_by` and `assigned_agent_id` do."""
    return not _OTHERS.isdisjoint(words(column)) or (
        is_for_staff(column) and not _PEOPLE & set(singular(column))
    )


def is_for_a_conversation(name: str) -> bool:
    return bool(stem(name)) and stem(name)[-1] in _CONVERSATIONS


def is_a_label(column: str) -> bool:
    """Whether it may say what another column holds, as in a table of keys and values."""
    return not _LABELS.isdisjoint(words(column)[-1:])


def is_no_person(value: str) -> bool:
    return value.lower() in _NO_PERSON


def is_about_money(table: str) -> bool:
    return not _MONEY.isdisjoint(singular(table))
