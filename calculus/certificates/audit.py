"""Audit records: a certificate, a run of its workflow, and attachments, bound to a run id."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from calculus import units
from calculus.certificates.certificate import Certificate, Claim, require_type
from calculus.certificates.checklist import Checklist
from calculus.certificates.sources import file_changed
from calculus.formats import amounts
from calculus.formats.decoding import Malformed, by_name, items, record, text
from calculus.formats.encoding import encode_move
from calculus.formats.envelope import Stored, file_bytes, unwrap
from calculus.formats.statement import Statement, Subject
from calculus.formats.trace import (
    Closing,
    NotARun,
    Trace,
    decode_move,
    read_trace,
    replay,
)

RECORD_TYPE = "urn:budget-calculus:audit:v1"
NO_JOINT_CLAIM = "attachments are bound by digest only; no joint claim is made about them"
IS_A_RUN = "the trace is a run of the certified workflow, with every step within its cap"


class AuditRecord(NamedTuple):
    run_id: str
    certificate: Stored
    run: Any  # as JSON; it can be read only against the certificate's claim
    certificate_file: Subject
    trace_file: Subject
    attachments: list[Subject]

    def to_statement(self) -> Statement:
        predicate = {
            "run_id": self.run_id,
            "certificate": self.certificate.document,
            "run": self.run,
            "scope": NO_JOINT_CLAIM,
        }
        subjects = [self.certificate_file, self.trace_file, *self.attachments]
        return Statement(subjects, RECORD_TYPE, predicate)


def _certificate_digest(stored: Stored) -> str:
    """Of the file as `calc certify` wrote it, however it has been laid out since."""
    return hashlib.sha256(file_bytes(stored.document)).hexdigest()


def _run_to_json(trace: Trace) -> dict[str, Any]:
    """The moves, without the results and reasons, which may be private."""
    return {
        "workflow": trace.workflow,
        "params": {name: str(value) for name, value in trace.params.items()},
        "status": trace.closing.status if trace.closing else "unfinished",
        "spend": amounts.write(trace.spend),
        "moves": [
            encode_move(thread, move, str) | ({} if label is None else {"step": label})
            for thread, move, label in trace.moves
        ],
    }


def make_record(
    run_id: str, stored: Stored, trace: Trace, paths: tuple[str, str], attachments: Sequence[str]
) -> AuditRecord:
    """`paths` are the certificate's and the trace's."""
    certificate_name, trace_name = map(os.path.basename, paths)
    return AuditRecord(
        run_id,
        stored,
        _run_to_json(trace),
        Subject(certificate_name, _certificate_digest(stored)),
        Subject(trace_name, trace.sha256),
        sorted(set(map(Subject.of_file, attachments))),
    )


def read_record(statement: Statement) -> AuditRecord:
    fields = ["run_id", "certificate", "run", "scope"]
    predicate = record(require_type(statement, RECORD_TYPE), "predicate", fields)
    if predicate["scope"] != NO_JOINT_CLAIM:
        raise Malformed(f"scope must be {NO_JOINT_CLAIM!r}")
    if len(statement.subjects) < 2:
        raise Malformed("subject must start with the certificate and the trace")
    certificate_file, trace_file, *attachments = statement.subjects
    return AuditRecord(
        text(predicate["run_id"], "run_id"),
        unwrap(predicate["certificate"]),
        record(predicate["run"], "run", ["workflow", "params", "status", "spend", "moves"]),
        certificate_file,
        trace_file,
        attachments,
    )


def _claim_for(certificate: Certificate, name: str) -> Claim:
    for claim in certificate.claims:
        if claim.name == name:
            return claim
    raise NotARun(f"the trace is of `{name[:60]}`, which the certificate does not cover")


def run_faults(certificate: Certificate, trace: Trace) -> Iterator[str]:
    try:
        claim = _claim_for(certificate, trace.workflow)
        for name, value in certificate.params.items():
            if (ran := str(trace.params.get(name))) != value:
                raise NotARun(f"the run had `{name}` = {ran}, but the certificate is for {value}")
        if trace.resources != claim.resources:
            raise NotARun("the trace is of a file with other resources")
        for step in replay(claim.term, claim.budget, trace):
            if step.label != (wanted := step.node.site.name):
                raise NotARun(f"the trace takes `{step.label}` where the workflow has `{wanted}`")
    except NotARun as error:
        yield str(error)
        return
    if trace.closing and trace.closing.spend != units.to_json(trace.spend):
        yield "the spend in the trace's last line is not what its moves add up to"
    taken = Counter(label for _, _, label in trace.moves if label)
    if trace.closing and Counter(trace.closing.steps) - taken:
        yield "the trace's last line lists a step that its moves do not take"


def _recorded_run_faults(audit: AuditRecord, certificate: Certificate) -> Iterator[str]:
    run = audit.run
    if audit.certificate_file.sha256 != _certificate_digest(audit.certificate):
        yield "the certificate in the record is not the one in its subject"
    try:
        claim = _claim_for(certificate, text(run["workflow"], "run.workflow"))
    except NotARun as error:
        yield str(error)
        return
    if run["status"] not in ("completed", "stopped", "failed", "unfinished"):
        raise Malformed("run.status must be completed, stopped, failed or unfinished")
    known = set(claim.resources)
    spend = units.to_json(amounts.read(run["spend"], "run.spend", known))
    trace = Trace(
        claim.name,
        by_name(run["params"], "run.params", amounts.count),
        claim.resources,
        claim.budget,
        claim.term,
        items(run["moves"], "run.moves", lambda m, at: decode_move(m, at, known, amounts.count)),
        Closing(run["status"], None, spend, [], []),
        audit.trace_file.sha256,
    )
    if _run_to_json(trace) != run:
        yield "the recorded spend or moves are not what the moves themselves give"
    else:
        yield from run_faults(certificate, trace)


def _trace_file_faults(audit: AuditRecord, certificate: Certificate, path: str) -> Iterator[str]:
    try:
        trace = read_trace(path)
    except Malformed as error:
        yield str(error)
        return
    if trace.sha256 != audit.trace_file.sha256:
        yield file_changed(path, audit.trace_file)
    elif _run_to_json(trace) != audit.run:
        yield f"the run in the record is not the one in {path}"
    else:
        yield from run_faults(certificate, trace)


def _attachment_faults(audit: AuditRecord, found: Subject, path: str) -> Iterator[str]:
    """By name where the record has it, so that two attachments can't change places."""
    namesakes = [subject for subject in audit.attachments if subject.name == found.name]
    if all(subject.sha256 != found.sha256 for subject in namesakes or audit.attachments):
        yield file_changed(path, namesakes[0]) if namesakes else f"{path} is not an attachment"


def verify_run(
    audit: AuditRecord,
    certificate: Certificate,
    trace_path: str | None,
    attachments: Sequence[str],
    checklist: Checklist,
) -> None:
    checklist.hold("run", _recorded_run_faults(audit, certificate), IS_A_RUN)
    if trace_path is None:
        checklist.skip("trace", f"the file {audit.trace_file.name}; give `--trace FILE`")
    else:
        faults = _trace_file_faults(audit, certificate, trace_path)
        checklist.hold("trace", faults, f"{trace_path} is the recorded trace")
    given = {path: Subject.of_file(path) for path in attachments}
    for path, found in given.items():
        faults = _attachment_faults(audit, found, path)
        checklist.hold("attachment", faults, f"{path} is a recorded attachment")
    digests = {found.sha256 for found in given.values()}
    for name, sha256 in audit.attachments:
        if sha256 not in digests:
            checklist.skip("attachment", f"the file {name}; give `--attach FILE`")
    note_limits(checklist)


def note_limits(checklist: Checklist) -> None:
    checklist.skip("reality", "that the trace is a true account of the run with this id")
    checklist.skip("scope", NO_JOINT_CLAIM)
