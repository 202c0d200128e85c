"""Serving the tools over MCP. Only this module needs the SDK.

It uses the SDK's low-level server, because the high-level one drops unknown arguments and coerces mistyped ones.
"""

import asyncio
import json
from importlib import metadata
from pathlib import Path
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from console.mcp.client import Client
from console.mcp.tools import INSTRUCTIONS, TOOLS, Tool
from memory.errors import Invalid, Problem


def build(api: Client, folder: Path | None) -> Server:
    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool) for tool in TOOLS.values()])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            answer = await asyncio.to_thread(_read(params.name, params.arguments or {}).run, api, folder)
        except Problem as problem:
            return types.CallToolResult(content=[types.TextContent(text=str(problem))], is_error=True)
        return types.CallToolResult(
            content=[types.TextContent(text=answer.model_dump_json())],
            structured_content=answer.model_dump(mode="json"),
        )

    return Server(
        "expunge",
        version=metadata.version("expunge-console"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def run(api: Client, folder: Path | None) -> None:
    """Serve on standard input and output, until the input ends."""

    async def serve(server: Server) -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(serve(build(api, folder)))


def _described(tool: type[Tool]) -> types.Tool:
    schema = tool.model_json_schema()
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=" ".join(schema.pop("description").split()),
        input_schema=schema,
        output_schema=tool.answer.model_json_schema(mode="serialization"),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.read_only,
            destructive_hint=False,
            idempotent_hint=tool.idempotent,
            open_world_hint=False,
        ),
    )


def _read(name: str, arguments: dict[str, Any]) -> Tool:
    if name not in TOOLS:
        raise Invalid(f"There is no such tool. There are: {', '.join(TOOLS)}.")
    try:
        return TOOLS[name].model_validate_json(json.dumps(arguments))  # As JSON, so that a date may be text.
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5])
        takes = ", ".join(TOOLS[name].model_fields)
        raise Invalid(f"Nothing was done. {faults.rstrip('.')}. This tool takes: {takes}.") from None
