"""The redis source against real servers: what is whose, every type of value, and what a delete leaves."""

import base64
import json
import pickle
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec

import pytest

from memory.identity.subject import Subject
from memory.sources.kinds.redis import scrubbing, servers
from memory.sources.testing import codes
from tests import redis_servers
from tests.faults.servers import free_port, until
from tests.redis_servers import ON_DISK
from tests.support import at_once, need

PERSON, NEIGHBOUR, HERS, HIS = "user:cust-1", "user:cust-10", "zq9hers", "zq9his"
DOCUMENTED_RULES = "~* +@read +info +select +unlink +hdel +srem +zrem +bgsave +bgrewriteaof +slowlog"


@pytest.fixture
def world(open_world):
    return open_world("redis")


@pytest.fixture
def start(tmp_path):
    """Start a server with options of its own."""
    need(find_spec("redis"), "redis is not installed: make .venv/with-frameworks")
    with ExitStack() as stack:
        yield lambda name, *options: stack.enter_context(redis_servers.started(tmp_path / name, *options))


@pytest.fixture
def connect(expunge):
    def connect(verb="add", **settings):
        pairs = [f"--set={name}={value}" for name, value in ({"keys": "profile:{id}"} | settings).items()]
        return expunge("source", verb, "outside", *["--kind", "redis"] * (verb == "add"), *pairs)

    return connect


def outside(answer):
    return answer["sources"][-1]


def notes(answer):
    return " ".join(outside(answer)["notes"])


def contents(world):
    """What staff would preview of the person's, by name."""
    [source] = world.sources()
    return {item.name: json.loads(source.read(item)) for item in source.find(Subject((PERSON,))).items}


@pytest.mark.parametrize("kind", ["redis", "redis+valkey"])
def test_an_erasure_leaves_no_byte_and_the_libraries_still_work(open_world, desk, kind):
    world = open_world(kind)
    neighbours = [NEIGHBOUR, "user:CUST-1", "user:cust*", "user:cust-?", "user:cust-[1]"]
    for each in neighbours:
        world.put(each, HIS, 3)
    world.put(PERSON, HERS, 9)
    assert world.bytes_with(HERS) == 18

    done = desk.erase(PERSON)
    assert (done["outcome"], outside(done)["deleted"]) == ("complete", 9)
    assert [(world.bytes_with(each), world.rows_with(each)) for each in (HERS, "cust-1:")] == [(0, 0)] * 2
    assert ([world.count(each) for each in neighbours], world.bytes_with(HIS)) == ([3] * 5, 30)
    world.put(PERSON, "Hello again", 3)
    assert world.count(PERSON) == 3

    assert outside(desk.erase(*neighbours[2:]))["deleted"] == 9
    assert (world.count(PERSON), world.count(NEIGHBOUR)) == (3, 3)


def test_what_the_libraries_own_deletes_left_goes_too(world, desk):
    world.put(PERSON, HERS, 3)
    world.library_delete(PERSON)
    assert (world.count(PERSON), world.rows_with(HERS), world.bytes_with(HERS)) == (0, 3, 6)
    assert (desk.erase(PERSON)["outcome"], world.rows_with(HERS), world.bytes_with(HERS)) == (
        "complete",
        0,
        0,
    )


def test_valkeys_logs_of_large_commands_are_emptied(open_world, desk):
    world = open_world("redis+valkey")
    world.client.set("profile:cust-1", HERS * 200_000)

    def logged():
        return [
            "cust-1" in str(world.run("COMMANDLOG", "GET", -1, f"large-{each}"))
            for each in ("request", "reply")
        ]

    assert logged()[0]
    assert (desk.erase(PERSON)["outcome"], logged()) == ("complete", [False, False])


def test_both_histories_read_as_transcripts_oldest_first(world):
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    asked = AIMessage("", tool_calls=[{"id": "t", "name": "orders", "args": {}}])
    world.history("cust-1:a").add_messages(
        [HumanMessage("Où?"), asked, ToolMessage("Sent", tool_call_id="t")]
    )
    items = [
        {"role": "user", "content": "Où?"},
        {"type": "function_call", "call_id": "t", "name": "orders", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "t", "output": "Sent"},
    ]
    world.each(["cust-1:b"], lambda session: session.add_items(items))
    said = contents(world)
    assert sorted(said) == ["cust-1:a", "cust-1:b"]
    for messages in said.values():
        turns = [
            (each["role"], each["content"] or each["tool_calls"][0]["function"]["name"]) for each in messages
        ]
        assert turns == [("user", "Où?"), ("assistant", "orders"), ("tool", "Sent")]


def test_a_session_whose_id_ends_like_anothers_key_is_not_taken_with_it(world, desk):
    world.talk("ticket", HERS)
    world.talk("ticket:counter", HIS)
    desk.erase("conv:ticket")
    assert sorted(world.client.keys()) == [
        b"agents:session:ticket:counter",
        b"agents:session:ticket:counter:messages",
    ]


def test_every_type_is_read_whole_however_large_and_erased(world, desk):
    client, many = world.client, [f"{n:05}" for n in range(5001)]
    client.set("data:cust-1:string", long := "é" * 600_000 + HERS)
    client.set("data:cust-1:json", '{"likes": "tea"}')
    client.set("data:cust-1:empty", "")
    client.rpush("data:cust-1:list", *many)
    client.sadd("data:cust-1:set", *many)
    client.hset("data:cust-1:hash", mapping=dict.fromkeys(many, "x"))
    client.zadd("data:cust-1:zset", {"tea": 1.5})
    world.run(
        "EVAL", "for n = 1, 5001 do redis.call('XADD', KEYS[1], n, 'a', 'b') end", 1, "data:cust-1:stream"
    )
    client.xgroup_create("data:cust-1:stream", "readers")
    entries = [{"id": f"{n}-0", "fields": ["a", "b"]} for n in range(1, 5002)]
    assert {name.split(":")[2]: record["value"] for name, record in contents(world).items()} == {
        "string": long,
        "json": {"likes": "tea"},
        "empty": "",
        "list": many,
        "set": many,
        "hash": dict.fromkeys(many, "x"),
        "zset": {"tea": "1.5"},
        "stream": [*entries, {"group": "readers", "consumers": []}],
    }
    assert (desk.erase(PERSON)["outcome"], client.keys(), world.bytes_with(HERS)) == ("complete", [], 0)


def test_binary_keys_and_values_are_kept_apart_copied_exactly_and_erased(world, desk, tmp_path):
    world.client.set(b"data:cust-1:x", blob := pickle.dumps({"note": HERS}))
    world.client.set(b"data:\xff:x", HIS)
    world.client.set(rb"data:\xff:x", "spelt out")
    assert base64.b64decode(contents(world)["data:cust-1:x"]["value"]["base64"]) == blob
    assert desk.run("export", PERSON, "--output", tmp_path / "out")["status"] == 3
    desk.erase(PERSON)
    assert (world.bytes_with(HERS), desk.coverage("outside")) == (0, (1, 0, 1))

    world.client.set(b"\x00\xfe:cust-1", HERS)
    desk.approve(desk.decide("claim", desk.open(PERSON)))
    assert (world.bytes_with(HERS), sorted(world.client.keys())) == (0, [rb"data:\xff:x", b"data:\xff:x"])


def test_a_modules_json_is_read_and_an_unknown_type_is_reported(world, desk, monkeypatch):
    """No server here has a module, so strings stand in, under the modules' type names."""
    types = {
        b"data:cust-1:doc": b"ReJSON-RL",
        b"data:cust-1:series": b"TSDB-TYPE",
        b"data:cust-10:s": b"TSDB-TYPE",
    }
    for key in types:
        world.client.set(key, '{"likes": "tea"}')
    calls = servers.Server.calls

    def with_modules(server, commands):
        replies = calls(server, [("GET", each[1]) if each[0] == "JSON.GET" else each for each in commands])
        return [
            types[command[1]] if (command[0], reply) == ("TYPE", b"string") else reply
            for command, reply in zip(commands, replies, strict=True)
        ]

    monkeypatch.setattr(servers.Server, "calls", with_modules)
    read = contents(world)
    assert (read["data:cust-1:doc"]["value"], read["data:cust-1:series"]["type"]) == (
        {"likes": "tea"},
        "TSDB-TYPE",
    )
    done = desk.erase(PERSON)
    assert (done["outcome"], "undecodable" in codes(done)) == ("partial", True)
    assert world.client.keys() == [b"data:cust-10:s"]


@pytest.mark.parametrize("name", ["cust-1", "42"])
def test_her_id_in_a_shared_key_is_found_and_a_claim_takes_only_that_member(world, desk, name):
    client, other = world.client, f"{name}0"
    client.sadd("online", name, other)
    client.hset("plans", mapping={name: HERS, other: HIS})
    client.zadd("scores", {name: 1, other: 2})
    desk.share("outside")
    request = desk.open(f"user:{name}")
    assert sorted(each["name"] for each in request["matches"]) == [
        f"{key} → {name}" for key in ("online", "plans", "scores")
    ]
    assert HIS not in str([desk.act("preview", request, each["key"]) for each in request["matches"]])
    assert desk.approve(desk.decide("claim", request))["outcome"] == "complete"
    left = [list(client.smembers("online")), client.hkeys("plans"), client.zrange("scores", 0, -1)]
    assert (left, world.bytes_with(HERS)) == ([[other.encode()]] * 3, 0)


def test_a_longer_member_that_names_her_also_stands_alone(world, desk):
    world.client.sadd("sockets", "web/cust-1/7", "web/cust-10/7")
    desk.approve(desk.decide("claim", desk.open(PERSON)))
    assert world.client.smembers("sockets") == {b"web/cust-10/7"}


@pytest.mark.parametrize("name", ["cust-1", "42"])
def test_her_id_in_someone_elses_set_prevents_a_complete_erasure(world, desk, name):
    world.client.sadd("data:cust-10:friends", name)
    assert (desk.erase(f"user:{name}")["outcome"], world.client.scard("data:cust-10:friends")) == (
        "partial",
        1,
    )


def test_a_key_with_two_readings_goes_to_the_plain_one_or_waits_for_a_decision(world, desk):
    for key in ("ana", "ana:cart", "ana:unforeseen", "anon:ana", "anabel"):
        world.client.set(f"profile:{key}", "x")
    request = desk.open("user:ana")
    assert [each["name"] for each in request["matches"]] == ["profile:ana:unforeseen", "profile:anon:ana"]
    desk.approve(request)
    assert sorted(world.client.keys()) == [b"profile:ana:unforeseen", b"profile:anabel", b"profile:anon:ana"]


def test_a_key_that_two_patterns_give_to_two_people_is_deleted_for_neither(start, connect, desk):
    server = start("plain")
    server.client.set("chat:cust-1:cust-2", HIS)
    connect(url=server.url, keys="chat:{id}:*, chat:*:{id}")
    for person in (PERSON, "user:cust-2"):
        request = desk.open(person)
        assert (len(request["matches"]), desk.approve(request)["outcome"]) == (1, "partial")
    assert server.client.dbsize() == 1


def test_a_link_ties_a_session_to_its_person(world, desk, link):
    world.history("ticket_456").add_user_message(HERS)
    world.history("ticket_4567").add_user_message(HIS)
    assert desk.coverage("outside") == (0, 0, 2)
    link("tickets", "user", "conv", [("cust-1", "ticket_456"), ("cust-10", "ticket_4567")])
    assert (desk.erase(PERSON)["outcome"], world.bytes_with(HERS), world.keys_with(HIS)) == ("complete", 0, 1)


def test_retention_leaves_what_has_no_date(world, desk):
    world.put(PERSON, HERS, 3)
    world.backdate(PERSON, datetime.now(UTC) - timedelta(days=31))
    rule = ["--days", 30, "--source", "outside", "--kind", "conversations"]
    for command in (["set", *rule], ["run"]):
        desk.run("retention", *command, "--confirm", "--as", "oscar")
    assert world.client.keys() == [b"message_store:cust-1:2"]


def test_another_database_is_reported_and_never_touched(start, connect, desk):
    server = start("plain")
    server.client.mset({"profile:cust-1": HIS, "other": "x"})
    server.run("SWAPDB", 0, 3)
    server.client.set("profile:cust-1", HERS)
    server.run("SWAPDB", 0, 2)
    connect(url=f"{server.url}/2")
    assert (desk.coverage("outside"), desk.erase(PERSON)["outcome"]) == ((1, 0, 2), "partial")
    connect("set", skip_databases="3")
    assert desk.erase(PERSON)["outcome"] == "complete"
    assert {name: facts["keys"] for name, facts in server.client.info("keyspace").items()} == {"db3": 2}
    assert list(server.folder.iterdir()) == []  # A server that keeps no files is not made to write any.


def test_an_account_that_may_not_rewrite_erases_and_says_what_is_left(world, desk):
    world.put(PERSON, HERS, 3)
    world.allow("on", "~*", "+@read", "+info", "+unlink")
    done = desk.erase(PERSON)
    assert (outside(done)["result"], world.count(PERSON), world.bytes_with(HERS)) == ("attested", 0, 6)
    assert [f"does not allow {each}" in notes(done) for each in ("BGSAVE", "BGREWRITEAOF", "SLOWLOG")] == [
        True
    ] * 3

    world.allow("on", *DOCUMENTED_RULES.split())
    assert (desk.erase(PERSON)["outcome"], world.bytes_with(HERS)) == ("complete", 0)


def test_rewriting_can_be_turned_off(world, desk, expunge):
    world.put(PERSON, HERS, 1)
    expunge("source", "set", "outside", "--set=rewrite=false")
    done = desk.erase(PERSON)
    assert (outside(done)["result"], world.bytes_with(HERS), "settings forbid" in notes(done)) == (
        "attested",
        2,
        True,
    )


@pytest.mark.parametrize(
    "rules", [("+@all", "~profile:*"), ("+@all", "-scan", "~*"), ("+@all", "-info", "~*")]
)
def test_an_account_that_cannot_see_everything_is_unknown(world, desk, rules):
    world.allow("on", *rules)
    found = desk.run("lookup", PERSON)
    assert (outside(found)["status"], "may not run" in notes(found)) == ("unknown", True)


def test_a_delete_that_is_refused_needs_attention(world, desk):
    world.put(PERSON, HERS, 1)
    world.allow("on", "+@all", "-@write", "~*")
    done = desk.erase(PERSON)
    assert (done["state"], world.count(PERSON), "cust-1" in notes(done)) == ("needs_attention", 1, False)


def test_a_rewrite_that_began_before_the_delete_does_not_count(start, connect, desk):
    server = start("slow", *ON_DISK, "--rdb-key-save-delay", 400_000)
    server.client.mset({"profile:cust-1": HERS, "profile:cust-10": HIS})
    connect(url=server.url)
    request = desk.open(PERSON)
    server.run("BGREWRITEAOF")
    assert (desk.approve(request)["outcome"], server.bytes_with(HERS), server.bytes_with(HIS)) == (
        "complete",
        0,
        2,
    )


def test_erasures_share_a_rewrite_and_an_unchanged_server_needs_none(world, desk):
    def rewrites():
        return world.client.info()["aof_rewrites"]

    world.put(PERSON, HERS, 1)
    world.put(NEIGHBOUR, HIS, 1)
    world.library_delete(PERSON)
    before = rewrites()
    scrubs = at_once(*(world.sources()[0].scrub for _ in range(6)))
    shared = rewrites()
    assert (all(each.clean for each in scrubs), world.bytes_with(HERS)) == (True, 0)
    assert shared - before < 6
    desk.erase(PERSON)
    settled = rewrites()
    assert (desk.erase(PERSON)["outcome"], rewrites()) == ("complete", settled)
    world.library_delete(NEIGHBOUR)
    world.run("SAVE")
    assert (desk.erase(NEIGHBOUR)["outcome"], world.bytes_with(HIS)) == ("complete", 0)


def test_a_rewrite_that_fails_needs_attention_and_a_retry_finishes_it(start, connect, desk):
    server = start("failing", "--save", "3600 1", "--stop-writes-on-bgsave-error", "no")
    server.client.set("profile:cust-1", HERS)
    server.run("SAVE")
    connect(url=server.url)
    (snapshot := server.folder / "dump.rdb").unlink()
    snapshot.mkdir()
    stalled = desk.erase(PERSON)
    assert (stalled["state"], "failed to rewrite" in notes(stalled)) == ("needs_attention", True)
    snapshot.rmdir()
    assert (desk.act("retry", stalled, "--wait")["outcome"], snapshot.is_file()) == ("complete", True)


def test_a_replica_is_refused_as_a_source_and_scrubbed_once_it_is_named(start, connect, desk, monkeypatch):
    primary = start("primary", *ON_DISK)
    primary.client.set("profile:cust-1", HERS)
    replica = start("replica", *ON_DISK, "--replicaof", "127.0.0.1", primary.port)
    until(
        lambda: replica.client.dbsize() and primary.client.info()["slave0"]["state"] == "online",
        "the replica",
    )
    connect(url=replica.url)
    assert "Connect the primary" in notes(desk.run("lookup", PERSON))

    connect("set", url=primary.url)
    done = desk.erase(PERSON)
    assert (outside(done)["result"], replica.client.dbsize(), replica.bytes_with(HERS) > 0) == (
        "attested",
        0,
        True,
    )
    connect("set", replicas=replica.host)
    assert (desk.erase(PERSON)["outcome"], replica.bytes_with(HERS)) == ("complete", 0)

    primary.client.set("profile:cust-1", HERS)
    primary.run("WAIT", 1, 5000)
    replica.run("CLIENT", "PAUSE", 5000, "WRITE")
    monkeypatch.setattr(scrubbing, "REPLICA_SECONDS", 0.2)
    stalled = desk.erase(PERSON)
    assert (stalled["state"], "not confirmed" in notes(stalled)) == ("needs_attention", True)


def test_a_cluster_is_refused_until_every_node_is_named(start, connect, desk):
    from redis.cluster import RedisCluster

    buses = [free_port(), free_port()]
    nodes = [
        start(f"node-{bus}", *ON_DISK, "--cluster-enabled", "yes", "--cluster-port", bus) for bus in buses
    ]
    for epoch, (node, slots) in enumerate(zip(nodes, [(0, 8191), (8192, 16383)], strict=True), 1):
        node.run("CLUSTER", "ADDSLOTSRANGE", *slots)
        node.run("CLUSTER", "SET-CONFIG-EPOCH", epoch)
    nodes[0].run("CLUSTER", "MEET", "127.0.0.1", nodes[1].port, buses[1])
    until(
        lambda: all(b"cluster_state:ok" in node.run("CLUSTER", "INFO") for node in nodes), "the cluster", 20
    )
    with RedisCluster.from_url(nodes[0].url) as cluster:
        for name in (*"abcdef", "{a}", "{b}", "{}c"):
            cluster.set(f"data:cust-1:{name}", HERS)
            cluster.set(f"data:cust-10:{name}", HIS)
    assert all(node.client.keys("data:cust-1:*") for node in nodes)
    connect(url=nodes[0].url, keys="data:{id}:*")
    assert "Name every primary" in notes(desk.run("lookup", PERSON))

    connect("set", keys="data:{id}:*", nodes=", ".join(node.host for node in nodes))
    done = desk.erase(PERSON)
    assert (done["outcome"], outside(done)["deleted"]) == ("complete", 9)
    assert (sum(node.bytes_with(HERS) for node in nodes), sum(node.client.dbsize() for node in nodes)) == (
        0,
        9,
    )


def test_tls_is_verified(start, connect, desk, tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    made = [*command.split(), "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(made, check=True, capture_output=True)
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    server = start("tls", "--tls-port", port, "--tls-auth-clients", "no", *files)
    server.client.set("profile:cust-1", HERS)
    connect(url=f"rediss://127.0.0.1:{port}")
    assert "certificate could not be verified" in notes(desk.run("lookup", PERSON))
    connect("set", url=f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}")
    assert (desk.erase(PERSON)["outcome"], server.client.dbsize()) == ("complete", 0)


def test_a_password_works_unescaped_and_is_never_shown(start, connect, desk, expunge):
    server, password = start("locked"), "zq9/pa@ss#zq9"
    server.run("ACL", "SETUSER", "app", "on", f">{password}", "+@all", "~*")
    said = []
    for verb, typed, status in [("add", password, 0), ("set", f"{password}x", 3)]:
        said += [
            connect(verb, url=f"redis://app:{typed}@{server.host}/0"),
            expunge("source", "list", "--json"),
        ]
        said.append(expunge("source", "check"))
        assert said[-1].status == status
    said.append(connect("set", url=f"redis://app:{password}@{server.host}/first"))
    assert (said[-1].status, "zq9" in str(said)) == (1, False)


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "http://127.0.0.1:{port}"},
        {"url": "redis://127.0.0.1:{port}/1?db=2"},
        {"url": "rediss://127.0.0.1:{port}?ssl_cert_reqs=none"},
        {"keys": "profile:*"},
        {"replicas": "127.0.0.1"},
    ],
)
def test_settings_that_could_mislead_are_refused(connect, settings):
    settings = {"url": "redis://127.0.0.1:{port}"} | settings
    assert connect(**settings | {"url": settings["url"].format(port=free_port())}).status == 1


def test_a_missing_client_says_what_to_install(world, desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "redis", None)
        assert "`redis` extra" in notes(desk.run("lookup", PERSON))
