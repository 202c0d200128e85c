"""Random stores, judged by what the test knows it put in them. Set TEST_SEEDS to try more than a few."""

import os
import random

import pytest

SEEDS = range(int(os.environ.get("TEST_SEEDS", 3)))
KINDS = ["builtin", "folder", "langgraph", "langgraph+postgresql", "mem0", "openai-agents"]
SHARED = {"folder": ["memory/production/faq-**"], "langgraph": ["misc/faq-**"]}
ID_FORMS = ["cust-{}1", "7{}", "ana{}", "abcdef11-1111-4111-8111-{:012}"]


class Store:
    """Each item's text has a marker of its own, which is in `hers` or in `others`."""

    def __init__(self, world, seed):
        self.world, self.seed, self.chance = world, seed, random.Random(f"{world.kind} {seed}")
        self.her = self.chance.choice(ID_FORMS).format(seed)
        self.name, self.address = f"Ana Lima{seed}", f"ana{seed}@example.org"
        alike = {f"{self.her}0x", f"x{self.her}", self.her.replace("-", "_")}
        alike |= {self.her.upper()} if len(self.her) < 36 else set()  # In a text, a UUID has no case.
        self.neighbours = sorted(alike - {self.her})
        self.hers, self.others, self.linked = [], [], []
        self.has_loose = not world.sources()[0].all_owned

    def fill(self, *, tidy):
        """In a tidy store, all that is not plainly someone's can be decided."""
        ways = [self.owned, self.owned, self.linked_to, self.disputed, self.shared]
        ways += [self.named, self.signed] * self.has_loose
        if hasattr(self.world, "library_delete") and self.chance.random() < 0.4:
            self.owned(self.her)
            self.world.library_delete(f"user:{self.her}")
        for _ in range(self.chance.randint(2, 5)):
            self.chance.choice(ways)(self.her)
        for _ in range(self.chance.randint(3, 6)):
            self.chance.choice(ways[:5] if tidy else ways)(self.chance.choice(self.neighbours))
        if not tidy:
            self.chance.choice([self.anonymous, self.disputed] if self.has_loose else [self.disputed])(
                self.her
            )
        if self.chance.random() < 0.3:
            text = self.text(self.her, f"Ask {self.chance.choice([self.name, self.address])} about")
            self.world.put(f"user:{self.chance.choice(self.neighbours)}", text, 1)

    def text(self, user, words=""):
        marker = f"zq{self.seed}n{len(self.hers) + len(self.others)}z"
        (self.hers if user == self.her else self.others).append(marker)
        return f"{words or f'Ask Di{self.name.lower()} or h{self.address} about'} {marker}"

    def key(self, start="chat"):
        return f"{start}-s{self.seed}n{len(self.hers) + len(self.others)}"

    def owned(self, user):
        self.world.put(f"user:{user}", self.text(user), self.chance.randint(1, 2))

    def linked_to(self, user):
        self.linked.append((user, self.key()))
        self.world.talk(self.key(), self.text(user))

    def disputed(self, user):
        self.linked.append((self.neighbours[0] if user == self.her else self.her, self.key()))
        self.linked_to(user)

    def shared(self, _):
        put = self.world.put_unowned if self.has_loose else self.world.talk
        put(self.key("faq"), self.text(None))

    def named(self, user):
        self.world.put_unowned(self.key(f"web-{user}"), self.text(user))

    def signed(self, user):
        # One of mem0's runs holds many people's memories.
        name = "room" if self.world.kind == "mem0" else self.key()
        self.world.put_unowned(name, self.text(user, f"user_id={user};"))

    def anonymous(self, user):
        self.world.put_unowned(self.key(), self.text(user))


def decide_truly(desk, request, store):
    """As staff who read each preview would."""
    for key in [match["key"] for match in request["matches"]]:
        seen = str(desk.act("preview", request, key))
        hers, others = (any(marker in seen for marker in each) for each in (store.hers, store.others))
        assert hers != others, seen
        request = desk.act("claim" if hers else "strike", request, key)
    return request


@pytest.mark.parametrize("kind", KINDS)
def test_complete_leaves_nothing_of_hers_and_nobody_elses_item_ever_goes(
    open_world, desk, link, expunge, kind
):
    outcomes = set()
    for seed in SEEDS:
        store = Store(world := open_world(kind), seed)
        store.fill(tidy=(tidy := seed % 2 == 0))
        accounts = [(f"{user}@example.net", user) for user in store.neighbours]
        link(f"users{seed}", "email", "user", [(store.address, store.her), *accounts])
        link(f"chats{seed}", "user", "conv", store.linked)
        if store.has_loose:
            for pattern in ["faq-**", *SHARED.get(world.kind, [])]:
                desk.share("outside", "--pattern", pattern)
            if tidy and "leftovers" in str(desk.run("lookup", "user:nobody")):
                desk.purge("outside")

        request = desk.open(
            store.chance.choice([store.address, f"user:{store.her}"]), "--mention", store.name
        )
        done = desk.approve(decide_truly(desk, request, store) if seed % 4 != 1 else request)
        left = [marker for marker in store.hers if world.holds(marker)]
        lost = [marker for marker in store.others if not world.holds(marker)]
        assert (done["state"], lost) == ("completed", []), f"seed {seed}"
        assert done["outcome"] == "partial" or not left, f"seed {seed}"
        outcomes.add((done["outcome"], bool(left)))

        for name in (f"users{seed}", f"chats{seed}"):
            expunge("link", "remove", name)
        expunge("source", "remove", "outside")
    assert outcomes >= {("complete", False), ("partial", True)}
