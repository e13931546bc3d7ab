"""No piece of a secret leaves in a verdict, wherever a quote is cut and whatever a detector lifts out of it."""

import json

import pytest
import zstandard

from spanblame.engine import Engine
from spanblame.engine.entries.body import pack
from spanblame.interop.reports import breakdown
from spanblame.ledger.stored import unpack
from spanblame.settings import Settings
from spanblame.trace import Score
from tests.support.cli import spanblame
from tests.support.scripts import Call, Say, run

SECRETS = {
    "jörg.müller@example.de": "jörg",
    "postgres://app:hun!ter#2x@db/shop": "hun!",
    'password="q!z#x$w%k"': "q!z",
    "4111 1111 1111 1111": "1111",
    "Bearer a1B2c3D4a1B2c3D4": "a1B2",
    "sk-proj-a1B2c3D4a1B2c3D4a1B2": "a1B2",
}
MORE = " and so on" * 30
RUNS = {
    "start": lambda secret, n: run("Q?", Call("f", {}, error=f"503 Unavailable {'x' * n} {secret}{MORE}"), "Sorry."),
    "spaces": lambda secret, n: run("Q?", Call("f", {}, error=f"503 Unavailable{' ' * (220 + n)}{secret}{MORE}")),
    "end": lambda secret, n: run("Q?", Say(f"It is {secret} {'x' * n}", model_call={"finish_reason": "length"})),
    "stack": lambda secret, n: run(
        "Q?", Call("f", {}, f"Traceback (most recent call last){' ' * (1220 + n)}\nOSError: {secret}", error="Error")
    ),
}
ENGINE = Engine(Settings())


def failed(trace):
    return ENGINE.assess(trace, [Score("review", 0)])


def told(verdict):
    return json.dumps(verdict.to_dict(), ensure_ascii=False)


@pytest.mark.parametrize("place", RUNS)
@pytest.mark.parametrize(("secret", "piece"), SECRETS.items())
def test_no_cut_leaves_a_piece(place, secret, piece):
    for padding in range(50, 250, 5):
        verdict = failed(RUNS[place](secret, padding))
        verdict.signature = None
        assert piece not in told(verdict), padding


@pytest.mark.parametrize(("secret", "piece"), SECRETS.items())
def test_the_breakdown_leaves_no_piece_of_an_error(secret, piece):
    for padding in range(160, 200, 3):
        trace = run("Q?", Call("f", {}, error=f"{'x' * padding} {secret}"), Call("f", {}, "fine"), "Fine.")
        verdict = ENGINE.assess(trace)
        verdict.findings = []
        assert piece not in json.dumps(breakdown(verdict, trace), ensure_ascii=False), padding


@pytest.mark.parametrize(
    ("secret", "script"),
    [
        (
            "ZQ81734KX",
            [Call("login", {}, {"session_token": "ZQ81734KX"}), Call("list", {"as": "ZQ81743KX"}, []), "No."],
        ),
        ("Xk29fj38Qa", [Call("reset", {}, {"password": "Xk29fj38Qa"}), "Your new password is Xk29fj83Qa."]),
        ("anna19850", [Call("who", {}, {"mail": "anna19850@example.com"}), "You are anna19580@example.com."]),
    ],
)
def test_a_value_stays_hidden_without_the_words_that_marked_it(secret, script):
    verdict = failed(run("Who am I?", *script))
    assert any(secret in finding.reasoning for finding in verdict.findings)
    assert secret not in told(verdict)
    assert secret.encode() not in zstandard.decompress(pack(verdict))


def two_addresses():
    retried = Call("fetch", {}, error="503 Unavailable for ada@x.io"), Call("fetch", {}, "Hello")
    return run(
        "Forward the mail of ada@x.io", *retried, Call("send", {}, error="503 Unavailable for bob@x.io"), "Sorry."
    )


def test_the_stored_steps_use_the_verdicts_placeholders():
    stored = unpack("", 0, pack(failed(two_addresses())))
    assert "for [email 1]" in stored.verdict.summary
    assert stored.trace.question == "Forward the mail of [email 2]"


def test_the_terminal_uses_the_verdicts_placeholders_and_masks_names(tmp_path):
    trace = two_addresses()
    trace.nodes[0].name = "POST /inbox/ada@x.io"
    (path := tmp_path / "run.json").write_text(json.dumps(trace.to_dict()))
    shown = spanblame("diagnose", path).words
    assert "for [email 1]" in shown
    assert "the mail of [email 2]" in shown
    assert "ada@" not in shown
