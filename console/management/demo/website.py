"""The chat on the shop's website: an Agents SDK database, and the links that say whose each session is."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.utils import timezone

from console.audit.actors import Actor
from console.upkeep import links, sources

# The first two tables and the index are as the SDK's SQLiteSession makes them. The others are the shop's own.
SCHEMA = """
CREATE TABLE agent_sessions (
    session_id TEXT PRIMARY KEY,
    created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
    updated_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE agent_messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL,
    message_data TEXT NOT NULL,
    created_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP,
    FOREIGN KEY (session_id) REFERENCES agent_sessions (session_id) ON DELETE CASCADE
);
CREATE INDEX idx_agent_messages_session_id ON agent_messages (session_id, id);
CREATE TABLE users (id TEXT PRIMARY KEY, email TEXT NOT NULL, full_name TEXT NOT NULL);
CREATE TABLE conversations (session_id TEXT PRIMARY KEY, user_id TEXT NOT NULL REFERENCES users (id));
"""
# Name, the kinds of its two columns, query.
LINKS = [
    ("accounts", "email", "user", "SELECT email, id FROM users"),
    ("chats", "user", "conv", "SELECT user_id, session_id FROM conversations"),
    ("names", "user", "name", "SELECT id, full_name FROM users"),
]
USERS = [
    ("cust-801", "greta@example.org", "Greta Mockup"),
    ("cust-802", "standins@example.org", "Jon Standin"),
    ("cust-803", "standins@example.org", "Ada Standin"),
    ("cust-804", "felix@example.org", "Felix Fictive"),
    ("cust-805", "hana@example.org", "Hana Hypothetical"),
    ("cust-806", "ivo@example.org", "Ivo Illusory"),
    ("cust-807", "jana@example.org", "Jana Musterfrau"),
    ("cust-808", "kofi@example.org", "Kofi Concocted"),
    ("cust-809", "lucie@example.org", "Lucie Imaginaire"),
    # Like Felix, these have no request, so that a visitor can open one.
    ("cust-811", "mona@example.org", "Mona Mythical"),
    ("cust-812", "nico@example.org", "Nico Notional"),
    ("cust-813", "opal@example.org", "Opal Ostensible"),
]
# Customer, days ago, then what each side said.
CHATS = [
    ("cust-801", 64, "I am Greta Mockup. Is my tandem ready?", "Yes, Greta. Collect it from Thursday."),
    ("cust-801", 20, "Please deliver the trailer to 3 Pretend Lane.", "It will come on Monday morning."),
    ("cust-802", 45, "Which lock suits a city bike?", "A short D-lock, Jon."),
    ("cust-803", 30, "Can you fit a dynamo light?", "We can, Ada. It takes an hour."),
    ("cust-804", 27, "My gears slip on hills.", "The chain may be worn, Felix. Bring it in."),
    ("cust-804", 8, "Book me a service for Saturday.", "You are booked for ten o’clock."),
    ("cust-805", 50, "Do you buy used bikes?", "We take them in part exchange, Hana."),
    ("cust-806", 38, "My brakes squeal in the rain.", "New pads should cure that, Ivo."),
    ("cust-807", 41, "Welche Rahmengröße habe ich?", "45 cm, Jana."),
    ("cust-808", 16, "Can I hire a trailer?", "Yes, Kofi, by the day."),
    ("cust-809", 22, "Avez-vous des sacoches ?", "Oui, Lucie, en trois couleurs."),
    ("cust-811", 35, "Is the blue helmet in stock?", "It is, Mona, in all sizes."),
    ("cust-811", 6, "Please keep one for me.", "It is behind the counter."),
    ("cust-812", 19, "My friend Robin Makeshift, robin@example.org, will collect my bike.", "Noted, Nico."),
    ("cust-813", 11, "How far does the battery go?", "About 80 km, Opal."),
]


def load(operator: Actor) -> None:
    path = settings.DATA_DIR / "website.db"
    _write(path)
    url = f"sqlite:///{path}"
    for name, from_kind, to_kind, query in LINKS:
        links.add(actor=operator, name=name, from_kind=from_kind, to_kind=to_kind, url=url, query=query)
    sources.add(
        actor=operator, name="website", kind="openai-agents", values={"url": url, "label": "our website chat"}
    )


def _write(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        database.executemany("INSERT INTO users VALUES (?, ?, ?)", USERS)
        for user, days_ago, asked, answered in CHATS:
            session, at = str(uuid4()), f"{timezone.now() - timedelta(days=days_ago):%Y-%m-%d %H:%M:%S}"
            messages = {"role": "user", "content": asked}, {"role": "assistant", "content": answered}
            database.execute("INSERT INTO conversations VALUES (?, ?)", (session, user))
            database.execute("INSERT INTO agent_sessions VALUES (?, ?, ?)", (session, at, at))
            database.executemany(
                "INSERT INTO agent_messages (session_id, message_data, created_at) VALUES (?, ?, ?)",
                [(session, json.dumps(message), at) for message in messages],
            )
