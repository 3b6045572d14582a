"""Metrics for Prometheus. All but the requests and the waiting clients are those of the whole deployment."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import sqlalchemy as sa
from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from briareus_service.dependencies import Back
from briareus_service.problems import documented
from briareus_service.waiting import Watch
from briareus_store import jobs, ledger, tallies

router = APIRouter(tags=["operation"], responses=documented(401, 403, 503))

_COUNTERS: dict[tallies.Event, tuple[str, str, str]] = {
    "job": ("briareus_jobs_ended", "Jobs that have ended.", "status"),
    "failure": ("briareus_failures", "Steps that failed for good.", "code"),
    "loss": ("briareus_workers_lost", "Steps taken back from a dead or silent worker.", "stage"),
}


@dataclass
class _Collected(Collector):
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def request_histogram() -> Histogram:
    labels, buckets = ["operation", "status"], (0.001, 0.003, *tallies.BUCKETS)
    return Histogram("briareus_request_seconds", "Time to answer.", labels, buckets=buckets, registry=None)


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(back: Back, watcher: Watch, request: Request) -> PlainTextResponse:
    """Queue depth, step times and failures, in Prometheus's text format."""
    metrics = await back.read(lambda connection: [*_queue(connection), *_history(tallies.totals(connection))])
    metrics.append(GaugeMetricFamily("briareus_waiting_clients", "Requests held for a job.", len(watcher)))
    return PlainTextResponse(generate_latest(_Collected([*metrics, *request.app.state.request_seconds.collect()])))


def _queue(connection: sa.Connection) -> Iterator[Metric]:
    unfinished = GaugeMetricFamily("briareus_jobs", "Jobs that have not ended.", labels=["status"])
    for status, count in jobs.unfinished(connection).items():
        unfinished.add_metric([status], count)
    steps = GaugeMetricFamily("briareus_steps", "Steps outstanding.", labels=["state"])
    steps.add_metric(["waiting"], ledger.count_waiting(connection))
    steps.add_metric(["running"], len(ledger.claims(connection)))
    yield from (unfinished, steps)


def _history(totals: list[tallies.Tally]) -> Iterator[Metric]:
    for event, (name, description, label) in _COUNTERS.items():
        counter = CounterMetricFamily(name, description, labels=[label])
        for tally in totals:
            if tally.event == event:
                counter.add_metric([tally.label], tally.times)
        yield counter
    times = HistogramMetricFamily("briareus_step_seconds", "Time to run a step.", labels=["stage"])
    steps, edges = [tally for tally in totals if tally.event == "step"], [*map(str, tallies.BUCKETS), "+Inf"]
    for stage in sorted({tally.label for tally in steps}):
        own = [tally for tally in steps if tally.label == stage]
        counts = accumulate(sum(t.times for t in own if t.bucket == bucket) for bucket in range(len(edges)))
        times.add_metric([stage], list(zip(edges, counts, strict=True)), sum(tally.seconds for tally in own))
    yield times
