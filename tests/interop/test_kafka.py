"""Replicas in one consumer group, fed by the Collector's Kafka exporter."""

import json
import secrets
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import pytest
import trustme
import yaml
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from spanblame_otlp.codec.grpc import SERVICES
from spanblame_otlp.codec.json import to_json
from spanblame_otlp.records import Signal
from tests.interop import layouts, parts
from tests.interop.traffic import Traffic
from tests.support import manual
from tests.support.daemon import InProcess
from tests.support.runs import healthy, outage
from tests.support.sink import eventually

pytestmark = [pytest.mark.interop, pytest.mark.timeout(400)]

PARTITIONS = 6


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with parts.kafka(tmp_path_factory.mktemp("kafka")) as kafka:
        yield kafka


@pytest.fixture
def site(tmp_path, broker, sink):
    """Two new topics, a Collector that writes to them over SASL and TLS, and a way to start replicas."""
    name, [otlp] = secrets.token_hex(4), parts.free_addresses(1)
    topics = {signal: f"{name}-{signal}" for signal in (Signal.TRACES, Signal.LOGS)}
    admin = AdminClient({"bootstrap.servers": broker.plain})
    for made in admin.create_topics([NewTopic(topic, PARTITIONS) for topic in topics.values()]).values():
        made.result()
    addresses = {"0.0.0.0:4317": otlp, "0.0.0.0:4318": f"{parts.LOOPBACK}:0", "kafka:9092": broker.secured}
    config = layouts.shipped("collector/kafka.yaml", addresses)
    config["exporters"]["kafka"] |= {signal.value: {"topic": topic} for signal, topic in topics.items()}
    sasl = {"mechanism": "SCRAM-SHA-512", "username": "spanblame", "password": parts.KAFKA_PASSWORD}
    config["exporters"]["kafka"] |= {"auth": {"sasl": sasl}, "tls": {"ca_file": str(broker.ca_file)}}
    kafka = {
        "kafka__brokers": [broker.plain],
        "kafka__group": name,
        "kafka__traces_topic": topics[Signal.TRACES],
        "kafka__logs_topic": topics[Signal.LOGS],
        "kafka__properties": {"heartbeat.interval.ms": 500},
        "ledger__enabled": False,
    }
    with ExitStack() as stack:
        stack.enter_context(parts.collector(tmp_path, config))
        channel = stack.enter_context(grpc.insecure_channel(otlp, [("grpc.enable_http_proxy", 0)]))

        def replica(name, **settings):
            (tmp_path / name).mkdir(exist_ok=True)
            return stack.enter_context(InProcess(tmp_path / name, [sink], **kafka | settings))

        def export(request, signal=Signal.TRACES):
            channel.unary_unary(f"/{SERVICES[signal]}/Export")(request, timeout=60)

        def produce(records):
            producer = Producer({"bootstrap.servers": broker.plain})
            for key, value in records:
                producer.produce(topics[Signal.TRACES], value, key, partition=0)
            assert producer.flush(60) == 0

        yield SimpleNamespace(replica=replica, export=export, produce=produce)


def total(replicas, name, **labels):
    return sum(replica.metric(name, **labels) for replica in replicas)


def share_out(replicas):
    return all(one.metric("kafka_partitions") for one in replicas) and total(replicas, "kafka_partitions") == 12


def secured(broker, **changes):
    """The manual's settings, with the broker's own address and authority."""
    [documented] = manual.examples("yaml", "operating.md", "Replicas")
    properties = yaml.safe_load(documented)["kafka"]["properties"] | {"ssl.ca.location": str(broker.ca_file)}
    return {"kafka__brokers": [broker.secured], "kafka__properties": properties | changes}


def test_spans_and_scores_pass_over_sasl_and_tls(site, broker, sink, monkeypatch):
    monkeypatch.setenv("KAFKA_PASSWORD", parts.KAFKA_PASSWORD)
    replica, failed, scored = site.replica("a", **secured(broker)), outage(), healthy()
    site.export(failed.request() + scored.request())
    replica.wait_for_metric("traces_total", 2)

    assert replica.post_score(scored.trace_id, 0).status_code == 202
    eventually(lambda: sink.diagnoses().keys() == {failed.trace_id, scored.trace_id})
    assert parts.KAFKA_PASSWORD not in str(replica.logged(""))


def test_a_wrong_password_or_an_unknown_authority_is_named_and_nothing_is_read(site, broker, tmp_path, monkeypatch):
    monkeypatch.setenv("KAFKA_PASSWORD", parts.KAFKA_PASSWORD)
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    site.export(outage().request())
    mistyped = site.replica("a", **secured(broker, **{"sasl.password": "mistyped-password"}))
    doubting = site.replica("b", **secured(broker, **{"ssl.ca.location": str(tmp_path / "other.pem")}))

    eventually(lambda: mistyped.logged("invalid credentials") and doubting.logged("certificate verify failed"))
    assert total([mistyped, doubting], "kafka_records_total") == 0
    assert "mistyped-password" not in str(mistyped.logged(""))


def test_otlp_json_is_read_and_a_record_that_is_no_otlp_is_counted_and_skipped(site, sink):
    replica, run = site.replica("a"), outage()
    as_json = json.dumps(to_json(Signal.TRACES, run.request())).encode()
    site.produce([("a", b'[{"traceId": "zipkin"}]'), ("b", run.request()[:-7]), ("c", None), (None, as_json)])

    eventually(lambda: run.trace_id in sink.diagnoses())
    assert replica.metric("kafka_records_total", outcome="undecodable") == 2
    assert len(replica.logged("otlp_proto")) == len(replica.logged("partition_traces_by_id")) == 1


def test_catching_up_closes_no_trace_for_silence_and_leaves_none_unjudged(site, sink):
    run, others = healthy(), [healthy() for _ in range(8000)]
    backlog = [(one.trace_id, one.request()) for one in others]
    site.produce([(run.trace_id, run.request(run.spans[:2])), *backlog, (run.trace_id, run.request(run.spans[2:]))])
    replica = site.replica("a", assembly__idle="100ms", assembly__max_memory="12MiB")

    parts.eventually(lambda: replica.metric("traces_total") == len(others) + 1, "every verdict", timeout=180)
    assert replica.metric("scored_total", scored_by="unscored") == 0
    assert replica.metric("traces_closed_total", reason="idle") == 0


def test_a_score_reaches_the_replica_that_has_its_trace_and_goes_no_further(site, sink):
    replicas, runs = [site.replica(name) for name in "ab"], [healthy() for _ in range(30)]
    eventually(lambda: share_out(replicas))
    site.export(b"".join(run.request() for run in runs))
    eventually(lambda: total(replicas, "traces_total") == len(runs))

    assert {replicas[0].post_score(run.trace_id, 0).status_code for run in runs} == {202}

    eventually(lambda: sink.diagnoses().keys() == {run.trace_id for run in runs})
    eventually(lambda: replicas[1].metric("failures_total"))
    assert not sink.logs()


def test_a_rebalance_counts_the_traces_that_it_splits_and_judges_neither_part(site, sink):
    first, runs = site.replica("a"), [outage() for _ in range(30)]
    site.export(b"".join(run.request(run.spans[:2]) for run in runs))
    first.wait_for_metric("open_traces", len(runs))
    second = site.replica("b")
    eventually(lambda: share_out([first, second]))
    site.export(b"".join(run.request(run.spans[2:]) for run in runs))

    eventually(lambda: total([first, second], "traces_total") == len(runs))
    split = second.metric("kafka_split_traces_total")
    assert split == second.metric("scored_total", scored_by="unscored") == second.metric("traces_total") > 0
    assert (first.metric("kafka_split_traces_total"), first.metric("failures_total")) == (0, len(runs) - split)
    assert total([first, second], "spans_received_total") == 4 * len(runs)

    first.process.terminate()
    first.process.wait()
    first = site.replica("a", assembly__idle="100ms")
    first.wait_for_metric("scored_total", split, scored_by="unscored")
    assert len({span.span_id for span in sink.wait_for(4 * len(runs))}) == 4 * len(runs)


def test_a_full_spool_makes_the_replica_wait_and_loses_nothing(site, sink):
    sink.refusing[Signal.TRACES] = grpc.StatusCode.UNAVAILABLE
    replica, runs = site.replica("a", spool__max_size="1MiB"), [healthy() for _ in range(4000)]
    site.produce((run.trace_id, run.request()) for run in runs)
    eventually(lambda: replica.metric("spans_refused_total", reason="overloaded"))
    sink.refusing.clear()

    eventually(lambda: len(sink.spans()) >= 4 * len(runs), 120)
    assert sorted(span.span_id for span in sink.spans()) == sorted(span.span_id for run in runs for span in run.spans)


@pytest.mark.timeout(900)
def test_three_replicas_under_load_with_one_killed_and_restarted_and_one_added(site, sink):
    # A baseline would make a verdict depend on which replica gave it.
    settings = {"assembly__quiet": "3s", "assembly__idle": "30s", "evidence__half_life": "1ms", "log__level": "debug"}
    # On a busy machine, a restart or a diagnosis can outlast its default limit.
    patient = {"heartbeat.interval.ms": 500, "session.timeout.ms": 300_000}
    settings |= {"kafka__properties": patient, "diagnosis__timeout": "2m"}
    replicas = [site.replica(name, **settings) for name in "abc"]
    eventually(lambda: share_out(replicas))

    with Traffic(site.export) as traffic:
        eventually(lambda: all(one.metric("traces_total") > 20 for one in replicas))
        replicas[1].process.kill()
        replicas[1].process.wait()
        replicas[1] = site.replica("b", **settings)
        eventually(lambda: replicas[1].metric("kafka_records_total") > 100)
        assert total(replicas, "kafka_split_traces_total") == 0
        replicas.append(site.replica("d", **settings))
        eventually(lambda: replicas[-1].metric("traces_total") > 20)

    def delivered():
        return [(span.trace_id, span.span_id) for span in sink.spans() if span.name != "spanblame diagnosis"]

    parts.eventually(lambda: set(delivered()) == traffic.spans, "every span", timeout=240)
    parts.eventually(lambda: total(replicas, "open_traces") + total(replicas, "spans_pending") == 0, "every verdict")
    split, diagnosed = total(replicas, "kafka_split_traces_total"), sink.diagnoses().keys()
    missed, twice = traffic.failed - diagnosed, len(delivered()) - len(traffic.spans)
    print(
        f"{len(traffic.spans)} spans, {twice} delivered twice; {len(traffic.failed)} failed and "
        f"{len(traffic.healthy)} healthy traces, {split:.0f} split, {len(missed)} missed"
    )
    assert not diagnosed & traffic.healthy
    unscored = {line["trace_id"] for replica in replicas for line in replica.logged("trace unscored")}
    assert missed <= unscored and 0 < len(unscored) <= split
    assert twice < len(traffic.spans) / 20
