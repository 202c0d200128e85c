"""Introspection's two planes on one loopback port, with the awkward parts of their contract."""

import json
import re
from urllib.parse import parse_qs, unquote, urlsplit
from uuid import NAMESPACE_URL, uuid4, uuid5

from tests.fakes.server import Reply, Server

SECRET = "intro_sk_invented"
WHEN = "2026-01-02T03:04:05.000000Z"


def said(role, *parts):
    return {
        "role": role,
        "parts": [{"type": "text", "content": each} if isinstance(each, str) else each for each in parts],
    }


def span(number, given, output):
    messages = {"input": {"messages": given}, "output": {"messages": output}}
    return {
        "span_id": f"{number:016}",
        "start_time": f"2026-01-02T03:04:{number:02}Z",
        "attributes": {"gen_ai": messages},
    }


class Introspection(Server):
    def __init__(self):
        super().__init__()
        self.members, self.files, self.conversations, self.tokens = {}, {}, {}, {}
        self.privileged = self.reads_members = True
        self.ignored = set()  # Filters that it drops without a word.
        self.page_size = 40  # Whatever limit is asked for.
        self.token_life = 10**9  # In calls.
        self.format = "application/json"
        self.interfere = lambda call, answer: answer()

    def member(self, external_id):
        uuid = str(uuid5(NAMESPACE_URL, external_id))
        self.members[uuid] = {"id": uuid, "external_user_id": external_id, "member_type": "customer"}
        return f"member:{uuid}"

    def file(
        self, owner, path="MEMORY.md", content="x", environment="production", versions=1, updated_at=WHEN
    ):
        member = owner.removeprefix("member:") if owner.startswith("member:") else None
        for version in range(1, versions + 1):
            row = {"id": str(uuid4()), "name": f"memory/{environment}/{owner}/{path}", "member_id": member}
            row |= {"version": version, "size_bytes": len(content), "updated_at": updated_at}
            self.files[row["id"]] = row | {"_content": content, "_superseded": version < versions}

    def conversation(self, key, owner_key, spans=None, flat=False):
        owner = {"owner_key": owner_key} if flat else {"owner": {"key": owner_key}}
        spans = spans or [span(1, [said("user", "Hello")], [said("assistant", "Hi")])]
        row = {
            "id": key,
            "environment": "production",
            "service_name": "support",
            "created_at": WHEN,
            "updated_at": WHEN,
        }
        self.conversations[key] = row | owner | {"_owner": owner_key, "_spans": spans}

    def answer(self, call):
        return self.interfere(call, lambda: self._answer(call))

    def _answer(self, call):
        url = urlsplit(call.target)
        if url.path == "/v1/oauth/token":
            return self._token(parse_qs(call.body.decode()))
        token = call.headers.get("Authorization", "").removeprefix("Bearer ")
        self.tokens[token] = self.tokens.get(token, 0) - 1
        if self.tokens[token] < 0:
            return Reply(401, {"detail": "Expired"})
        query = {key: values[0] for key, values in parse_qs(url.query).items() if key not in self.ignored}
        if url.path == "/v1/members":
            if not self.reads_members:
                return Reply(403, {"code": "insufficient_scope"})
            keys = query.keys() & {"id", "external_user_id"}
            return self._page(
                [row for row in self.members.values() if all(row[key] == query[key] for key in keys)], query
            )
        if url.path == "/v1/files":
            if len(query.get("member_id", "x" * 36)) != 36:
                return Reply(422, {"detail": [{"loc": ["query", "member_id"]}]})
            if "member_id" in query and not self.privileged:
                return Reply(403, {"detail": "Forbidden"})
            return self._page(
                [row for row in self.files.values() if self.privileged and _passes(row, query)], query
            )
        if url.path == "/v1/conversations":
            rows = [
                row for row in self.conversations.values() if query.get("owner_key") in (None, row["_owner"])
            ]
            return self._page(
                [
                    row
                    for row in rows
                    if self.privileged and query.get("conversation_id") in (None, row["id"])
                ],
                query,
            )
        return self._one(call, *map(unquote, re.fullmatch(r"/v1/(\w+)/([^/]+)/?(\w*)", url.path).groups()))

    def _one(self, call, noun, key, part):
        row = getattr(self, noun).get(key)
        if row is None or not self.privileged:
            return Reply(404, {"detail": "Not found"})
        if call.method == "DELETE":
            return Reply(
                204 if noun == "files" and self.files.pop(key) else 405,
                b"",
                {"Content-Type": "application/json"},
            )
        if part == "content":
            return Reply(200, row["_content"].encode())
        if call.headers["Accept"] != self.format:
            return Reply(406, {"detail": "Not acceptable"})
        if self.format == "application/json":
            return Reply(200, {"object": "list", "data": row["_spans"], "has_more": False})
        return Reply(200, "".join(json.dumps(each) + "\n" for each in row["_spans"]).encode())

    def _token(self, form):
        if form["client_secret"] != [SECRET] or (
            "members:read" in form["scope"][0] and not self.reads_members
        ):
            return Reply(400, {"error": "invalid_grant"})
        self.tokens[token := uuid4().hex] = self.token_life
        return Reply(200, {"access_token": token, "expires_in": 900, "dp_url": self.url})

    def _page(self, rows, query):
        """The first page of a long list is empty, which is not its end."""
        start = int(query.get("next", -1 if len(rows) > self.page_size else 0))
        end = 0 if start < 0 else start + self.page_size
        records = [
            {key: value for key, value in row.items() if key[0] != "_"} for row in rows[max(start, 0) : end]
        ]
        return Reply(
            200, {"records": records, "count": len(records), "next": str(end) if end < len(rows) else None}
        )


def _passes(row, query):
    return (
        query.get("name_contains", "").lower() in row["name"].lower()
        and (query.get("include_versions") == "true" or not row["_superseded"])
        and query.get("member_id") in (None, row["member_id"])
        and row["updated_at"] < query.get("updated_before", "9")
    )
