import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanblame.masking import Mask, end_of, start_of
from spanblame.masking.keyed import KEYED
from spanblame.masking.search import compiled
from spanblame.trace import AgentTrace, ModelCall, TraceNode, as_text

FILLER = "a1B2c3D4" * 3


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"use sk-proj-{FILLER} now", "use [key 1] now"),
        (f"keys:\\nsk-{FILLER}\\t4111111111111111", "keys:\\n[key 1]\\t[card 2]"),
        (f"ghp_{FILLER}", "[key 1]"),
        ("AKIA" + "IOSFODNN7EXAMPLE", "[key 1]"),
        (f"Authorization: Bearer {FILLER}", "Authorization: Bearer [token 1]"),
        (f"eyJ{FILLER}.{FILLER}.{FILLER}", "[token 1]"),
        ("postgres://app:hunter2@db/shop", "postgres://app:[secret 1]@db/shop"),
        ('{"password": "correct-horse"}', '{"password": "[secret 1]"}'),
        ('{\\"api_key\\": \\"abcdef12\\"}', '{\\"api_key\\": \\"[secret 1]\\"}'),
        ("https://x.test/?access_token=abcdef12&page=2", "https://x.test/?access_token=[secret 1]&page=2"),
        ("write to jörg.m+a@example.co.uk.", "write to [email 1]."),
        ("連絡先はtaro@example.jpです", "連絡先は[email 1]です"),
        ("card 4111 1111 1111 1111, or 378282246310005", "card [card 1], or [card 2]"),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----", "[key 1]"),
    ],
)
def test_secrets_are_hidden(text, masked):
    assert Mask()(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "parcel 4111111111111112",
        "at 1735689600000 ms",
        "max_tokens: 4096",
        "the token expired",
        "risk-assessment-for-clients",
        "total 6.3500000000000005 or 0.4111111111111111",
        "ORD-20270102-4471 of 2027-01-02 09:45, ORD-415-555-2671, 112-3456789-1234567",
        "at +37.7749295, -122.4194155, up +1250.50 to 1 250 000",
        "01 02 2027 and 02.01.2027, version 10.0.19041.1234 on 192.168.100.200",
        "550e8400-e29b-41d4-a716-446655440000",
        "https://shop.test:8443/orders/17?page=2&code=LHR",
        "password: Field required",
        "The password is incorrect. Reset your password to continue.",
        "Invalid token: expired",
        'auth service-2 is down, "required": ["password", "user"], card 12345, secret_name: prod/db',
        "Unexpected token '<' at position 0, token limit 128000",
        "Authorization: denied by policy",
        '{"password": {"type": "string"}, "token": null, "pass": true, "phone": "Pixel 9", "bypass": "cache"}',
        '{"input_tokens": 120345, "hotel": 123456, "shipping": 12345, "author": "Ann", "key": "colour"}',
    ],
)
def test_what_only_looks_secret_stays(text):
    assert Mask()(text) == text


def test_one_value_keeps_one_placeholder():
    mask = Mask()
    assert mask("a@x.io wrote to b@x.io") == "[email 1] wrote to [email 2]"
    assert mask("b@x.io answered") == "[email 2] answered"


def test_the_users_patterns_are_hidden_too():
    assert Mask([r"MRN-(\d+)"])("chart MRN-20481 \ud83d") == "chart [masked 1] ?"


@pytest.mark.parametrize(
    "marked",
    [
        "{'db_password': '«blue horse»', 'user': 'ann'}",
        '{"newPassword": «48291736», "cvv": "«731»", "pin": «1234»}',
        '{"credentials": «{"user": "ann", "words": ["a", "b"]}», "page": 2}',
        '{"name": "DB_PASSWORD", "value": "«open sesame»"}',
        'Login(user="ann", pwd="«Zx9!q»")',
        "MYPASSWORD=«ab» userpassword: «Testing»",
        '{"secrets": «{"a": "b"}», "password": "«true blue»", "STRIPE_KEY": "«abcdefgh12345678»"}',
        '[["x-api-key", "«abcdef123456»"]]',
        "the password for my account is «Hunter22», Tel.: «030/1234567» or «0044 7700 900123»",
        "<user>ann</user><password>«Zx9!q»</password>",
        "Server=db;Uid=sa;Pwd=«Hx72;mm»;Encrypt=yes",
        "AccountName=a;AccountKey=«Rr41vdM02xNO==»;",
        "export PGPASSWORD=«Ab3&xK9»\nexport PGHOST=db",
        "db:\n  password: «Blue7 horse battery»\n  port: 5432",
        "private_key: |\n  «abc\n  def»\nport: 5432",
        "Cookie: «sid=8f14e45f; theme=dark»\nAccept: */*",
        "Authorization: Token «9944b09199c62bcf9418» was refused",
        "X-Api-Key: «abcdef» was refused",
        "https://b.test/f?sv=1&sig=«Ux83hhs0PPq1»&se=2",
        "postgres://app:«ab@Zq/81»@db/x",
        "psql --password «sesame» --host db",
        "curl -u ann:«sesame» and mysql -h db -p«Vv62t» shop",
        "my password is «Summer2024x». My PIN is «4821», thanks",
        "Mein Passwort ist «Sommer2024», 密码是«abc12345»。",
        "call «+44 7700 900123» 24 hours a day, «(415) 555-2671» or «020 7946 0958»",
        "my phone number is «4155552671», passport no «X1234567»",
        "pay «DE89 3704 0044 0532 0130 00» EUR or «GB82WEST12345698765432»",
        "«078-05-1120», «390.533.447-05», «12345678Z», «RSSMRA85T10A562S»",
        '{"date_of_birth": "«1985-03-02»", "street_address": "«4 Shore Road»"}',
        'it sent “{"password": "«blue ho»…”. Then it stopped',
    ],
)
def test_exactly_the_marked_parts_are_hidden(marked):
    mask, parts = Mask(), marked.replace("»", "«").split("«")
    masked = mask("".join(parts))
    assert list(mask.hidden.values()) == parts[1::2]
    assert mask.restore(masked) == "".join(parts)
    assert mask(masked) == masked


@settings(derandomize=True, deadline=None)
@given(st.text("QZ7 \"'\\&,;:{}é\n", max_size=12), st.integers(0, 3), st.integers(0, 200))
def test_a_value_stays_hidden_however_it_is_escaped_or_clipped(middle, depth, cut):
    text = json.dumps({"password": f"Q{middle}Z", "page": 2})
    for _ in range(depth):
        text = json.dumps({"body": text})
    assert "page" in Mask()(text)
    for shown in (text, text[:cut], start_of(text, cut + 1), end_of(text, cut + 1)):
        assert not {"Q", "Z"} & set(Mask()(shown))


def test_a_value_is_the_same_however_it_is_written():
    assert Mask()("Ann@x.io, ann@x.io, +44 7700 900123, +447700900123") == "[email 1], [email 1], [phone 2], [phone 2]"


def test_a_secret_is_hidden_where_it_is_repeated_without_its_key():
    trace = AgentTrace([TraceNode("sign_in", {"password": "blue horse", "token": "sign_in"})])
    assert Mask(trace=trace)("sign_in refused blue horse") == "sign_in refused [secret 1]"


def test_so_is_one_that_only_the_system_prompt_names():
    trace = AgentTrace([TraceNode("chat", model_call=ModelCall(system="Call the shop with api_key=Zq81mmKdLw02."))])
    assert Mask(trace=trace)("The shop refused Zq81mmKdLw02") == "The shop refused [secret 1]"


def test_a_keys_sign_is_in_every_text_where_its_reader_finds_a_secret():
    leads = ["", "my ", "--", "--db-", "--é_", "--x\n", "<", '"', "x", "\n"]
    keys = ["password", "PWD", "пароль", "密码", "apiKey", "pin", "cookie", "street", "tel.", "card", "iban", "dob"]
    joints = [
        " ",
        "  ",
        " is ",
        " IS ",
        " ist: ",
        " was ",
        " for my bank is ",
        ": ",
        "=",
        '": "',
        '", ',
        " #",
        "は",
        ">",
    ]
    values = [
        "abcdefghij",
        "hunter2",
        "aBcdef",
        "abc!def",
        "1234",
        "123456789012",
        "٣" * 12,
        "+(49) 123456",
        "AB123456",
    ]
    values += ['"two words"', "“ab c”", "«abc»", "`abc`", 'SecretStr("abc")', '\\"abcd\\"', "Bearer x", "-x", "the"]
    pick, found = random.Random(1).choice, 0
    for _ in range(4000):
        text = "".join(map(pick, (leads, keys, joints, ["", "", *joints], values)))
        for recogniser in KEYED:
            if any(recogniser.read(text, compiled(recogniser.pattern).finditer(text))):
                assert compiled(recogniser.sign).search(text), text
                found += 1
    assert found > 500


@pytest.mark.parametrize("odd", [{None: 1}, {"cut": "\ud83d"}])
def test_a_value_that_is_not_quite_json_is_masked_as_any_other(odd):
    assert FILLER not in Mask()(as_text(odd | {"note": f"use\xa0sk-{FILLER}"}))
