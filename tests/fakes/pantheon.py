"""Pantheon's memory routes. Their bodies are undocumented, so `shape` decides what a report looks like."""

import re
from urllib.parse import unquote

from tests.fakes.server import Reply, Server

KEY = "pk_invented"


class Pantheon(Server):
    def __init__(self):
        super().__init__()
        self.memory = {}  # By ("users" or "sessions", ID).
        self.shape = lambda files: {"files": files}
        self.interfere = lambda call, answer: answer()

    def answer(self, call):
        return self.interfere(call, lambda: self._answer(call))

    def _answer(self, call):
        if call.headers.get("Authorization") != f"Bearer {KEY}":
            return Reply(401, {"error": {"code": "UNAUTHORIZED", "message": "Bad key"}})
        if not (route := re.fullmatch(r"/v1/(users|sessions)/([^/]+)/memory", call.target)):
            return Reply(404, {"detail": "Not Found"})
        scope = route[1], unquote(route[2])
        if scope not in self.memory:
            return Reply(404, {"error": {"code": "NOT_FOUND", "message": f"No such {route[1][:-1]}"}})
        if call.method == "DELETE":
            self.memory[scope] = []
            return Reply(204)
        return Reply(200, self.shape(self.memory[scope]))
