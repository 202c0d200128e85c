"""Run by Google ADK's own Python, as `adk_agent.py URL write=USER read=USER...`. Prints the texts that it read."""

import asyncio
import json
import sys

from google.adk.events import Event, EventActions
from google.adk.sessions import DatabaseSessionService
from google.genai.types import Content, Part


async def write(service, user):
    for name in ("default", None):  # A session's ID is unique only within its user.
        session = await service.create_session(app_name="shop", user_id=user, session_id=name)
        for author, role in ("user", "user"), ("helper", "model"):
            content = Content(role=role, parts=[Part(text=f"Words of <{user}>")])
            changes = EventActions(state_delta={"user:note": f"Note on <{user}>", "app:open": True})
            await service.append_event(session, Event(author=author, content=content, actions=changes))


async def read(service, user):
    listed = (await service.list_sessions(app_name="shop", user_id=user)).sessions
    whole = [await service.get_session(app_name="shop", user_id=user, session_id=each.id) for each in listed]
    return [event.content.parts[0].text for session in whole for event in session.events]


async def main(url, steps):
    service, seen = DatabaseSessionService(url), []
    for verb, user in (step.split("=") for step in steps):
        seen += [await read(service, user)] if verb == "read" else await write(service, user) or []
    await service.close()
    print(json.dumps(seen))


asyncio.run(main(sys.argv[1], sys.argv[2:]))
