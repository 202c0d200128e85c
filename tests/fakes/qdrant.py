"""A Qdrant server in strict mode, over a folder that mem0 wrote."""

import re
from contextlib import closing
from urllib.parse import urlsplit

from tests.fakes.server import Reply, Server

LIMIT = 5


class StrictQdrant(Server):
    """It refuses a page above its limit, and any filter but on a keyword that mem0 indexes."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.refused = folder, []

    def answer(self, call):
        from qdrant_client import QdrantClient

        if urlsplit(call.target).path == "/collections":
            with closing(QdrantClient(path=str(self.folder))) as client:
                return Reply(
                    200, {"result": client.get_collections().model_dump(), "status": "ok", "time": 0}
                )
        name, route = re.fullmatch(r"/collections/([^/]+)/?(.*)", urlsplit(call.target).path).groups()
        body = call.json if call.body else {}
        if refusal := _refusal(body):
            self.refused.append(refusal)
            return Reply(400, {"status": {"error": f"Bad request: {refusal}"}, "time": 0})
        with closing(QdrantClient(path=str(self.folder))) as client:
            if route != "exists" and not client.collection_exists(name):
                return Reply(404, {"status": {"error": "Not found: Collection doesn't exist!"}, "time": 0})
            return Reply(200, {"result": _result(client, name, route, body), "status": "ok", "time": 0})


def _refusal(body):
    if (body.get("limit") or 0) > LIMIT:
        return f'Limit exceeded {body["limit"]} > {LIMIT} for "limit"'
    for conditions in (body.get("filter") or {}).values():
        for each in conditions or ():
            indexed = each.get("key") in ("user_id", "agent_id", "run_id", "actor_id")
            if not (indexed and isinstance(each["match"].get("value"), str)):
                return f'Index required but not found for "{each.get("key")}"'
    return ""


def _result(client, name, route, body):
    from qdrant_client.models import Filter

    if route == "exists":
        return {"exists": client.collection_exists(name)}
    if route == "points/scroll":
        wanted = body.get("filter") and Filter(**body["filter"])
        page, offset = client.scroll(name, wanted, limit=body["limit"], offset=body.get("offset"))
        return {"points": [each.model_dump(mode="json") for each in page], "next_page_offset": offset}
    if route == "points":
        return [each.model_dump(mode="json") for each in client.retrieve(name, body["ids"])]
    if route == "points/delete":
        return client.delete(name, body["points"]).model_dump(mode="json")
    facts = client.get_collection(name).model_dump(mode="json")
    facts["config"]["strict_mode_config"] = {
        "enabled": True,
        "max_query_limit": LIMIT,
        "unindexed_filtering_retrieve": False,
        "unindexed_filtering_update": False,
    }
    return facts
