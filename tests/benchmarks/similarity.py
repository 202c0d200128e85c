"""Times duplicate detection against comparing all pairs: python -m tests.benchmarks.similarity"""

import random
import resource
import time
from datetime import date, timedelta
from functools import partial
from itertools import accumulate
from string import ascii_lowercase
from unittest.mock import patch

from memory.health import entries, report, similarity
from memory.health.snapshot import File, Snapshot


def generate(count, seed=1, vocabulary=20_000, lengths=(15, 60), reworded=0.05):
    """A memory file of Zipf-distributed words, in which some entries are edited copies of others."""
    chance = random.Random(seed)
    words = ["".join(chance.choices(ascii_lowercase, k=chance.randint(3, 9))) for _ in range(vocabulary)]
    weights = list(accumulate(1 / (place + 1) for place in range(vocabulary)))

    def some(least, most):
        return chance.choices(words, cum_weights=weights, k=chance.randint(least, most))

    texts, written = [], []
    for number in range(count):
        if texts and chance.random() < reworded:
            text = [some(1, 1)[0] if chance.random() < 0.1 else word for word in chance.choice(texts)]
            text += some(0, 5)
        else:
            text = some(*lengths)
        texts.append(text)
        day = date(2026, 1, 1) + timedelta(365 * number // count)
        written.append(f"{' '.join(text)} <!-- created={day}, last={day} -->")
    return entries.DELIMITER.join(written).encode()


def pool(content):
    return entries.parse("MEMORY.md", content, delimited=True)


def all_pairs(token_sets):
    """One intersection of ready-made sets for each pair, which serves near and superseded alike."""
    sets = [frozenset(each) for each in token_sets]
    least, near = similarity.SHARED, similarity.NEAR
    for position, own in enumerate(sets):
        found = [
            (position, other, shared)
            for other in range(position - 1, -1, -1)
            if (shared := len(own & sets[other])) >= least and shared / len(own) >= near
        ]
        yield from found[: similarity.PARTNERS]


def timed(call, runs=1):
    """The least CPU time of the runs, and the result."""
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        result = call()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def main():
    content = generate(5_000)
    small = pool(content)
    slow, expected = timed(lambda: similarity.analyse(small, search=all_pairs))
    fast, found = timed(lambda: similarity.analyse(small), runs=3)
    if found != expected:
        raise SystemExit("The index and all pairs disagree")
    print(f"5,000 entries, all pairs: {slow:.2f} s")
    print(f"5,000 entries, indexed: {fast:.3f} s, {slow / fast:.0f} times faster (target 40)")
    print(f"  the same {len(found.near)} near and {len(found.superseded)} superseded pairs")

    whole = partial(report.build, Snapshot([File("MEMORY.md", content, "memory")]), today=date(2027, 1, 1))
    quick, built = timed(whole, runs=3)
    with patch.object(similarity, "overlaps", all_pairs):
        plain, expected = timed(whole)
    if built != expected:
        raise SystemExit("The reports disagree")
    print(f"The whole report, all pairs: {plain:.2f} s")
    print(f"The whole report, indexed: {quick:.3f} s, {plain / quick:.0f} times faster (target 20)")

    large = pool(generate(50_000))
    long, _ = timed(lambda: similarity.analyse(large))
    print(f"50,000 entries: {long:.2f} s, {long / fast:.1f} times as long (limit 30)")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB (limit 500)")

    for kind, text in (("identical", "Parcels"), ("near-identical", "Parcels for bay {}")):
        texts = (f"{text.format(n)} leave the depot after the evening count" for n in range(5_000))
        alike = [entries.read(text, "MEMORY.md", number) for number, text in enumerate(texts)]
        print(f"5,000 {kind} entries: {timed(lambda alike=alike: similarity.analyse(alike))[0]:.2f} s")


if __name__ == "__main__":
    main()
