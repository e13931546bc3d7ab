import json
import zlib

import zstandard

from spanblame.engine.entries.body import pack
from spanblame.ledger.stored import unpack
from tests.support.verdicts import failed


def test_a_suppressed_finding_opens_under_the_name_that_it_was_first_stored_under():
    verdict = failed()
    body = json.loads(zstandard.decompress(pack(verdict)))
    body["findings"][0]["discharged"] = body["findings"][0].pop("suppressed")
    opened = unpack(verdict.trace_id, 0, zlib.compress(json.dumps(body).encode()))
    assert opened.verdict.findings[0].suppressed == "a later call succeeded"
