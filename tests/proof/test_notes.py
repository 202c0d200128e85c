import pytest

from console.proof import notes
from console.proof.errors import Unverified
from tests.proof.logs import BASE, KEY, SEED, Log, naive_root


def test_published_note():
    # The example in C2SP's signed-note specification (c2sp.org/signed-note).
    key = "example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k"
    signature = "Uw2QOkn8srV1yJGh2VYRlL1Tnagv1YEq6TfXppzi2ONncAlTgK7Ztg1ERYNZXsYjOBH3mFXmRKuwHjG1Yu72IneyaQM="
    text = "This is an example message.\n"
    assert notes.verified_text(f"{text}\n— example.com/foo {signature}\n", key) == text


def test_keys_with_a_plus_in_their_base64_work():
    seeds = [bytes([each]) * 32 for each in range(32)]
    assert any(notes.verifier_key(BASE, seed).count("+") > 2 for seed in seeds)
    for seed in seeds:
        log = Log(3, seed=seed)
        expected = notes.Checkpoint(BASE, 3, naive_root(log.leaves))
        assert notes.verify(log.note(), notes.verifier_key(BASE, seed)) == notes.read(log.note()) == expected


def test_signatures_of_witnesses_are_ignored():
    note = Log(3).note()
    witnessed = notes.sign(notes.read(note), bytes(32), [BASE, *(f"witness/{each}" for each in range(16))])
    assert notes.verify(witnessed + note.split("\n\n")[1], KEY).size == 3


@pytest.mark.parametrize("generation", [0, 1, 12])
def test_origins_split_back(generation):
    assert notes.split_origin(notes.origin(BASE, generation)) == (BASE, generation)


def test_every_changed_character_is_refused():
    note = Log(3).note()
    for at, old in enumerate(note):
        for new in {"", "0", "B", "\n", "\t", "é", "\ud800"} - {old}:
            with pytest.raises(Unverified):
                notes.verify(note[:at] + new + note[at + 1 :], KEY)


@pytest.mark.parametrize(
    ("checkpoint", "code"),
    [
        (notes.Checkpoint(BASE, 1, bytes(31)), "unverified"),
        (notes.Checkpoint(BASE, -1, bytes(32)), "unverified"),
        (notes.Checkpoint(BASE, 0, bytes(32)), "unverified"),
        (notes.Checkpoint("expunge/other", 1, bytes(32)), "wrong_key"),
    ],
)
def test_a_good_signature_does_not_excuse_a_bad_checkpoint(checkpoint, code):
    with pytest.raises(Unverified) as raised:
        notes.verify(notes.sign(checkpoint, SEED, [BASE]), KEY)
    assert raised.value.code == code
