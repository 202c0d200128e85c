import asyncio
from importlib.util import find_spec

import httpx
import pytest
from django.db import connections

from console.mcp.client import Client
from tests.api.conftest import Transport, api  # noqa: F401
from tests.support import need

MARKER = "only-in-memory"


@pytest.fixture
def sdk():
    need(find_spec("mcp"), "The MCP SDK is not installed: make .venv/with-mcp")
    import mcp

    return mcp


class InProcess(Transport):
    """`tamper(request, response)` may change or replace each answer."""

    tamper = None

    def handle_request(self, request):
        try:
            response = super().handle_request(request)
            response.read()
        finally:
            connections.close_all()  # Those of the tool's thread.
        response = httpx.Response(response.status_code, headers=response.headers, content=response.content)
        return (self.tamper and self.tamper(request, response)) or response


class Agent:
    """Calls tools through the SDK's client, in this process."""

    def __init__(self, sdk, key, folder, transport, url="http://localhost"):
        from console.mcp import server

        self.sdk, self.folder, self.transport = sdk, folder, transport
        self.server = server.build(Client(url, key, transport), folder)

    def session(self, use):
        async def run():
            async with self.sdk.Client(self.server) as client:
                return await use(client)

        return asyncio.run(run())

    def call(self, tool, arguments):
        result = self.session(lambda client: client.call_tool(tool, arguments))
        assert MARKER not in result.model_dump_json()
        return result

    def __call__(self, tool, **arguments):
        result = self.call(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def refused(self, tool, **arguments):
        result = self.call(tool, arguments)
        assert result.is_error, result.content
        return result.content[0].text


@pytest.fixture
def connect(sdk, api, tmp_path):  # noqa: F811
    def connect(scopes="assistant", key=None, folder=tmp_path / "saved"):
        return Agent(sdk, key or api(scopes).headers["Authorization"].split()[1], folder, InProcess(None))

    return connect


@pytest.fixture
def agent(connect):
    return connect()
