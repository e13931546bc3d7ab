"""Runs the detectors over a trace, suppresses what does not count, and says whether the rest fails it."""

import difflib
import logging
from collections.abc import Container, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from spanblame.evidence.baseline import Baseline
from spanblame.evidence.blame import Candidate, blame
from spanblame.evidence.facts.flow import Flow
from spanblame.evidence.facts.reach import why_harmless
from spanblame.evidence.registry import Detector, all_detectors
from spanblame.evidence.report import MAX_FINDINGS, Report
from spanblame.evidence.variants import DECISIVE, Level, table
from spanblame.settings.evidence import DetectorRule, Evidence
from spanblame.trace import AgentTrace, Culprit, Finding, InputError

log = logging.getLogger(__name__)
UNCHANGED = DetectorRule()
MUTED = "muted by an approved rule"
_broken: set[str] = set()


def examine(
    trace: AgentTrace, settings: Evidence, baseline: Baseline | None = None, muted: Container[str] = ()
) -> "Examination":
    """`muted` holds texts of the form `DETECTOR COMPONENT`."""
    return Examination(Flow(trace, settings, baseline), muted, all_detectors().values())


def examine_report(
    trace: AgentTrace, detector: str, report: Report, settings: Evidence, muted: Container[str] = ()
) -> "Examination":
    """Weighs what other traces showed about this one, as if the detector had found it here."""
    finder = replace(all_detectors()[detector], find=lambda _: [report])
    return Examination(Flow(trace, settings), muted, [finder])


def check_detectors(settings: Evidence) -> None:
    known = all_detectors()
    for name in settings.detectors.keys() - known.keys():
        nearest = difflib.get_close_matches(name, known, n=1)
        advice = f"did you mean {nearest[0]}?" if nearest else "`spanblame detectors` lists them"
        raise InputError(f"evidence.detectors: there is no detector named {name!r}; {advice}")


class Examination:
    def __init__(self, flow: Flow, muted: Container[str], detectors: Iterable[Detector]) -> None:
        self.flow, self._muted = flow, muted
        # Suppressed ones too. Asking for culprits may add suspects.
        self.findings: list[Finding] = []
        self._standing: list[Candidate] = []
        self._deferred: list[tuple[Detector, DetectorRule]] = []
        rules = flow.settings.detectors
        for detector in detectors:
            if (rule := rules.get(detector.name, UNCHANGED)) is not UNCHANGED and not rule.enabled:
                continue
            if detector.suspects_only and rule.strength is None:
                self._deferred.append((detector, rule))
            else:
                self._run(detector, rule)
        strongest = max([0, *[candidate.finding.strength for candidate in self._standing]])
        self.decisive = strongest > DECISIVE
        # A mere suspect costs nothing, or a strict threshold would fail healthy runs.
        self.score = round(1 - strongest, 6) if self.decisive else 1.0

    def culprits(self) -> list[Culprit]:
        """Best first, and never none."""
        if not self.decisive:
            self.add_suspects()
        return blame(self.flow, self._standing)

    def add_suspects(self) -> None:
        """Runs the detectors that never fail a run."""
        while self._deferred:
            self._run(*self._deferred.pop(0))

    def _run(self, detector: Detector, rule: DetectorRule) -> None:
        try:
            if not (reports := [*detector.find(self.flow)]):
                return
            candidates = [self._weigh(detector, rule, report) for report in reports[-MAX_FINDINGS:]]
        except Exception as error:
            if detector.name not in _broken:
                _broken.add(detector.name)
                # The error's own message could hold trace text.
                log.warning("The detector %s raised %s; the others go on.", detector.name, type(error).__name__)
            return
        for candidate in candidates:
            self.findings.append(candidate.finding)
            if not candidate.finding.suppressed:
                self._standing.append(candidate)

    def _weigh(self, detector: Detector, rule: DetectorRule, report: Report) -> Candidate:
        row = table()[f"{detector.name}/{report.variant}"] if report.variant else None
        strength = precision = row.strength if row else report.strength
        level: Level = row.level if row else _level_of(strength)
        if rule.strength is not None and (detector.suspects_only or level == "fails"):
            strength, precision, level = rule.strength, rule.strength, _level_of(rule.strength)
        elif row:
            precision = row.precision
        component = report.component or report.step.component
        finding = Finding(
            detector=detector.name,
            variant=report.variant,
            node_id=report.step.id,
            fix_type=report.fix_type or detector.fix_type,
            strength=strength,
            fault=report.fault or report.variant.replace("-", " "),
            reasoning=report.reasoning,
            suggestion=report.suggestion,
            evidence=report.quotes,
            suppressed=self._suppression(rule, report, f"{detector.name} {component}"),
            component=component,
        )
        return Candidate(finding, report, level, precision)

    def _suppression(self, rule: DetectorRule, report: Report, mute_key: str) -> str | None:
        if rule.mute_services and _any_match(rule.mute_services, [self.flow.trace.service]):
            return "muted for this service"
        if rule.mute_tools and _any_match(rule.mute_tools, [report.component, report.step.name, report.step.agent]):
            return "muted for this tool or agent"
        reason = report.suppressed or (report.call and why_harmless(self.flow, report.call))
        return reason or (MUTED if mute_key in self._muted else None)


def _level_of(strength: float) -> Level:
    return "fails" if strength > DECISIVE else "suspect"


def _any_match(patterns: list[str], names: Iterable[str | None]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names if name)
