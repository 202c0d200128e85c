"""Run by Strands' own Python. Takes a JSON call on each line, and answers each with the session's texts."""

import asyncio
import json
import sys
import warnings

import boto3
from botocore.config import Config
from strands import Agent, tool
from strands.models import Model
from strands.session.file_session_manager import FileSessionManager
from strands.session.s3_session_manager import S3SessionManager
from strands.session.snapshot_session_manager import SnapshotSessionManager
from strands.storage import LocalFileStorage, S3Storage


@tool
def note() -> str:
    """Take a note."""
    return "Noted"


class Scripted(Model):
    """Calls the tool, and then answers."""

    update_config = structured_output = None

    def get_config(self):
        return {}

    async def stream(self, messages, *_, **__):
        calls = "text" in messages[-1]["content"][0]
        yield {"messageStart": {"role": "assistant"}}
        if calls:
            use = {"name": "note", "toolUseId": f"call-{len(messages)}"}
            yield {"contentBlockStart": {"start": {"toolUse": use}}}
        yield {"contentBlockDelta": {"delta": {"toolUse": {"input": "{}"}} if calls else {"text": "Done"}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if calls else "end_turn"}}


def manager(session, snapshots, url, endpoint=None, access_key=None, secret_key=None):
    if not endpoint:
        if snapshots:
            return SnapshotSessionManager(session, storage=LocalFileStorage(url))
        return FileSessionManager(session, url)
    bucket, prefix = url.removeprefix("s3://").split("/")
    aws = boto3.Session(access_key, secret_key, region_name="us-east-1")
    client = aws.client("s3", endpoint_url=endpoint, config=Config(proxies={}))
    aws.client = lambda *_, **__: client  # S3Storage takes no address.
    if snapshots:
        return SnapshotSessionManager(session, storage=S3Storage(bucket, prefix=prefix, boto_session=aws))
    return S3SessionManager(session, bucket, prefix, boto_session=aws)


def answer(session, say, delete, **where):
    sessions = manager(session, **where)
    agent = Agent(model=Scripted(), tools=[note], session_manager=sessions, callback_handler=None)
    for text in say:
        agent(text)
    if delete and where["snapshots"]:
        asyncio.run(sessions.delete_session())
    elif delete:
        sessions.delete_session(session)
    return [part["text"] for message in agent.messages for part in message["content"] if "text" in part]


warnings.simplefilter("ignore")
for line in sys.stdin:
    print(json.dumps(answer(**json.loads(line))), flush=True)
