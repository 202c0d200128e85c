"""The real Pi, offline, with a home of its own and a fake model on loopback."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from threading import Timer

from tests.fakes.server import Reply, Server


class Model(Server):
    def answer(self, call):
        choices = {"delta": {"content": "Noted."}}, {"delta": {}, "finish_reason": "stop"}
        events = [*(json.dumps({"choices": [{"index": 0, **each}]}) for each in choices), "[DONE]"]
        body = "".join(f"data: {event}\n\n" for event in events)
        return Reply(body=body.encode(), headers={"Content-Type": "text/event-stream"})

    @property
    def request(self):
        """All that it was last sent."""
        return json.dumps(self.calls[-1].json, ensure_ascii=False)

    @property
    def memory(self):
        system = self.calls[-1].json["messages"][0]["content"]
        found = re.search(r"\n<memory>\n(.*)\n</memory>\Z", system, re.DOTALL)
        return found and found[1]


class Pi:
    def __init__(self, program, root, model):
        self.root, self.model, self.home = root, model, root.parent
        self.command = [program, "--provider", "fake", "--model", "m"]
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "PI_OFFLINE": "1"}
        self.env["PI_CODING_AGENT_DIR"] = str(root)
        fake = {"baseUrl": f"{model.url}/v1", "api": "openai-completions", "apiKey": "none"}
        providers = {"fake": fake | {"models": [{"id": "m"}]}}
        (root / "models.json").write_text(json.dumps({"providers": providers}))

    def set(self, **settings):
        (self.root / "expunge.json").write_text(json.dumps(settings, default=str))

    def transcripts(self):
        return "".join(path.read_text() for path in self.root.glob("sessions/*/*.jsonl"))

    def print(self, *arguments):
        options = {"cwd": self.home, "env": self.env, "stdin": subprocess.DEVNULL, "timeout": 180}
        return subprocess.run([*self.command, "-p", *arguments], capture_output=True, text=True, **options)

    @contextmanager
    def session(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(
            [*self.command, "--mode", "rpc"], cwd=self.home, env=self.env, **pipes
        ) as process:
            watchdog = Timer(300, process.kill)
            watchdog.start()
            try:
                yield Session(process)
            finally:
                watchdog.cancel()
                process.terminate()


class Session:
    def __init__(self, process):
        self.process = process

    def type(self, message, *answers):
        """Gives what the user was told. An answer is a yes or no, part of an option, None, or a function giving one."""
        answers, told, self.dialogs = list(answers), [], []
        self._send(type="prompt", message=message)
        for line in self.process.stdout:
            event = json.loads(line)
            assert event["type"] != "extension_error", event
            assert event.get("success", True), event
            if event.get("method") == "notify":
                told.append(event["message"])
            elif event.get("method") in ("select", "confirm"):
                self.dialogs.append(event)
                self._answer(event, answers.pop(0))
            elif event["type"] == ("response" if message.startswith("/") else "agent_settled"):
                assert not answers, told
                return "\n".join(told)
        raise AssertionError("Pi stopped")

    def _answer(self, dialog, answer):
        answer = answer() if callable(answer) else answer
        if isinstance(answer, str):
            reply = {"value": next(option for option in dialog["options"] if answer in option)}
        else:
            reply = {"cancelled": True} if answer is None else {"confirmed": answer}
        self._send(type="extension_ui_response", id=dialog["id"], **reply)

    def _send(self, **fields):
        print(json.dumps(fields), file=self.process.stdin, flush=True)
