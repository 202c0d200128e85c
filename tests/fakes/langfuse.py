"""A fake of Langfuse's public API, written from its SDK. It has never been compared with a real server."""

import gzip
import json
from base64 import b64encode, urlsafe_b64decode, urlsafe_b64encode
from datetime import UTC, datetime
from threading import Lock
from urllib.parse import parse_qsl, unquote, urlsplit
from uuid import uuid4

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from memory.transcripts import timestamp
from tests.fakes.server import Reply, Server

SECRET = "sk-lf-invented"
OBSERVATION_FIELDS = {
    "core": "id traceId startTime endTime projectId parentObservationId type",
    "basic": "name level environment userId sessionId",
    "time": "createdAt updatedAt",
    "io": "input output",
    "metadata": "metadata",
    "model": "model",
    "usage": "",
    "prompt": "",
    "metrics": "",
    "trace_context": "tags traceName",
}
SCORE_FIELDS = {
    "core": "id projectId name value dataType source timestamp environment createdAt updatedAt",
    "details": "comment metadata",
    "subject": "subject",
    "annotation": "authorUserId queueId",
}


class Langfuse(Server):
    def __init__(self):
        super().__init__()
        self.public_key = f"pk-lf-{uuid4()}"  # The SDK keeps one client for each.
        self.observations, self.scores, self.dataset_items = [], [], []
        self.slow = False  # Deletes wait in `queued` for `catch_up`.
        self.queued = []
        self.deletes = []  # The IDs in each delete that it accepted.
        self.deletes_left = 50  # Today.
        self.ignores_filters = False
        self.interfere = lambda call, answer: answer()
        self._lock = Lock()

    def catch_up(self, *, scores=True):
        """Carry out the accepted deletes. Scores can lag behind observations."""
        gone = set(self.queued)
        self.observations = [row for row in self.observations if row["traceId"] not in gone]
        if scores:
            self.scores = [row for row in self.scores if gone.isdisjoint([row["id"], row["traceId"]])]
            self.queued = []

    def answer(self, call):
        with self._lock:
            return self.interfere(call, lambda: self._route(call))

    def _route(self, call):
        keys = b64encode(f"{self.public_key}:{SECRET}".encode()).decode()
        if call.headers.get("Authorization") != f"Basic {keys}":
            return Reply(401, {"message": "Invalid credentials"})
        url = urlsplit(call.target)
        query = dict(parse_qsl(url.query))
        match [call.method, *map(unquote, url.path.removeprefix("/api/public/").split("/"))]:
            case ["POST", "otel", "v1", "traces"]:
                return self._ingest(call)
            case ["POST", "scores"]:
                self.scores += map(_score, call.json)
                return Reply(202, {"accepted": len(call.json), "message": "Accepted"})
            case ["POST", "dataset-items"]:
                self.dataset_items.append(_dataset_item(call.json))
                return Reply(200, self.dataset_items[-1])
            case ["GET", "v2", "observations"]:
                return self._list_observations(query)
            case ["GET", "v3", "scores"]:
                return self._list_scores(query)
            case ["GET", "dataset-items"]:
                page, limit, total = (
                    int(query.get("page", 1)),
                    int(query.get("limit", 50)),
                    len(self.dataset_items),
                )
                meta = {"page": page, "limit": limit, "totalItems": total, "totalPages": -(-total // limit)}
                return Reply(
                    200, {"data": self.dataset_items[(page - 1) * limit : page * limit], "meta": meta}
                )
            case ["GET", "dataset-items", key] if found := [r for r in self.dataset_items if r["id"] == key]:
                return Reply(200, found[0])
            case ["DELETE", "traces"]:
                return self._delete(call.json["traceIds"], Reply(200, {"message": "Traces deleted"}))
            case ["DELETE", "traces", key]:
                return self._delete([key], Reply(200, {"message": "Trace deleted"}))
            case ["DELETE", "scores", key]:
                return self._delete([key], Reply(204))
        return Reply(404, {"message": "Not found"})

    def _ingest(self, call):
        body = gzip.decompress(call.body) if call.headers.get("Content-Encoding") == "gzip" else call.body
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.observations += (
                _observation(span) for scope in resource.scope_spans for span in scope.spans
            )
        return Reply(200, headers={"Content-Type": "application/x-protobuf"})

    def _list_observations(self, query):
        wanted = {column: [query[column]] for column in ("userId", "sessionId", "traceId") if column in query}
        for condition in json.loads(query.get("filter", "[]")):
            if (condition["type"], condition["operator"]) != ("stringOptions", "any of") or not condition[
                "value"
            ]:
                return Reply(400, {"message": "Invalid filter"})
            wanted[condition["column"]] = condition["value"]
        expanded = query.get("expandMetadata", "").split(",")
        rows = [
            row | {"metadata": {k: v if k in expanded else v[:200] for k, v in row["metadata"].items()}}
            for row in self._matching(self.observations, wanted)
        ]
        return _page(rows, {"fields": "basic"} | query, OBSERVATION_FIELDS, 1000)

    def _list_scores(self, query):
        wanted = {
            column: query[column].split(",") for column in ("id", "traceId", "sessionId") if column in query
        }
        if {"traceId", "sessionId"} <= wanted.keys():
            return Reply(400, {"message": "Those filters exclude each other"})
        return _page(self._matching(self.scores, wanted), query, SCORE_FIELDS, 100)

    def _matching(self, rows, wanted):
        wanted = {} if self.ignores_filters else wanted
        return [row for row in rows if all(row[column] in values for column, values in wanted.items())]

    def _delete(self, ids, reply):
        if not self.deletes_left:
            return Reply(429, {"message": "Rate limit exceeded"}, {"Retry-After": str(20 * 3600)})
        self.deletes_left -= 1
        self.deletes.append(ids)
        self.queued += ids
        if not self.slow:
            self.catch_up()
        return reply


def _page(rows, query, groups, most):
    """Pages are shorter than was asked for, and the second is empty but has a cursor."""
    limit, fields = int(query.get("limit", 50)), {"core", *filter(None, query.get("fields", "").split(","))}
    if limit > most or fields - groups.keys():
        return Reply(400, {"message": "Invalid request data"})
    number, start = json.loads(urlsafe_b64decode(query["cursor"])) if "cursor" in query else (0, 0)
    end = start if number == 1 else start + min(limit, 100)
    meta = {"limit": limit}
    if end < len(rows):
        meta["cursor"] = urlsafe_b64encode(json.dumps([number + 1, end]).encode()).decode()
    columns = [column for group in sorted(fields) for column in groups[group].split()]
    return Reply(
        200, {"data": [{each: row.get(each) for each in columns} for row in rows[start:end]], "meta": meta}
    )


def _stamps():
    return dict.fromkeys(["createdAt", "updatedAt"], timestamp(datetime.now(UTC)))


def _observation(span):
    given = {each.key: each.value.string_value for each in span.attributes}
    start, end = (
        timestamp(datetime.fromtimestamp(at / 1e9, UTC))
        for at in (span.start_time_unix_nano, span.end_time_unix_nano)
    )
    return _stamps() | {
        "id": span.span_id.hex(),
        "traceId": span.trace_id.hex(),
        "parentObservationId": span.parent_span_id.hex() or None,
        "projectId": "project-1",
        "startTime": start,
        "endTime": end,
        "name": span.name,
        "type": given.get("langfuse.observation.type", "span").upper(),
        "level": "DEFAULT",
        "environment": given.get("langfuse.environment", "default"),
        "userId": given.get("user.id", ""),
        "sessionId": given.get("session.id", ""),
        "input": given.get("langfuse.observation.input"),
        "output": given.get("langfuse.observation.output"),
        "metadata": {
            key.partition(".metadata.")[2]: _text(value)
            for key, value in given.items()
            if ".metadata." in key
        },
    }


def _text(value):
    """The SDK sends some strings as JSON."""
    return json.loads(value) if value.startswith('"') else value


def _score(body):
    if body.get("observationId"):
        subject = {"kind": "observation", "id": body["observationId"], "traceId": body["traceId"]}
    else:
        kinds = {"traceId": "trace", "sessionId": "session", "datasetRunId": "experiment"}
        subject = next({"kind": kind, "id": body[key]} for key, kind in kinds.items() if body.get(key))
    stamps = _stamps()
    defaults = {
        "id": str(uuid4()),
        "traceId": None,
        "sessionId": None,
        "environment": "default",
        "source": "API",
    }
    defaults["dataType"] = "CATEGORICAL" if isinstance(body["value"], str) else "NUMERIC"
    given = {key: value for key, value in body.items() if value is not None}
    return (
        defaults
        | given
        | stamps
        | {"projectId": "project-1", "timestamp": stamps["createdAt"], "subject": subject}
    )


def _dataset_item(body):
    empty = dict.fromkeys(["input", "expectedOutput", "metadata", "sourceTraceId", "sourceObservationId"])
    defaults = {"id": str(uuid4()), "status": "ACTIVE", "datasetId": "dataset-1", "mediaReferences": []}
    return empty | defaults | {key: value for key, value in body.items() if value is not None} | _stamps()
