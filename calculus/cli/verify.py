"""`calc verify`."""

from __future__ import annotations

import argparse

from calculus.certificates import audit
from calculus.certificates.checklist import Checklist
from calculus.certificates.verification import Evidence, check_integrity, verify_certificate
from calculus.cli import attesting, common
from calculus.errors import LimitError, UsageError
from calculus.formats import envelope
from calculus.formats.audit_record import RECORD_TYPE, read_record
from calculus.formats.certificate import Certificate
from calculus.formats.decoding import Malformed


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="CERT", help="a certificate or an audit record")
    add("--source", metavar="FILE", help="compare it with the file or folder that was certified")
    add("--key", metavar="PUBLIC", help="require a signature by this Ed25519 key, a PEM file")
    add("--lean", action="store_true", help="have Lean's kernel check the theorem")
    add("--trace", metavar="FILE", help="compare an audit record with its trace")
    add(
        "--attach",
        action="append",
        default=[],
        metavar="FILE",
        help="compare an audit record with an attachment; may be repeated",
    )
    add("--run-id", metavar="ID", help="require an audit record to be for this run")
    add("--cert-key", metavar="PUBLIC", help="as --key, for the certificate in an audit record")
    add("--json", action="store_true", help="print the result as JSON")


def _verify(options: argparse.Namespace, checklist: Checklist) -> tuple[Certificate, str | None]:
    """Also gives the run id, if the file is an audit record."""
    key, cert_key = (
        None if path is None else envelope.public_key(path)
        for path in (options.key, options.cert_key)
    )
    stored = envelope.read_file(options.file)
    evidence = Evidence(options.source, key, options.lean)
    if stored.statement.predicate_type != RECORD_TYPE:
        certificate = verify_certificate(stored, evidence, checklist)
        if options.attach or {options.trace, options.run_id, options.cert_key} != {None}:
            flags = "--trace, --attach, --run-id and --cert-key"
            raise UsageError(f"{flags} are for an audit record, and this is a certificate")
        return certificate, None
    record = read_record(stored.statement)
    evidence = evidence._replace(key=cert_key)
    certificate = verify_certificate(record.certificate, evidence, checklist, of_past_run=True)
    if not checklist.mismatches:
        audit.verify_run(record, certificate, options.trace, options.attach, checklist)
        check_integrity(stored, key, "record", "--key", checklist)
    else:
        checklist.skip("run", "the rest of the record, since its certificate failed")
    if options.run_id is not None:
        said = f"the record is for the run {record.run_id}"
        checklist.record("run-id", [] if options.run_id == record.run_id else [said], said)
    return certificate, record.run_id


def run(options: argparse.Namespace) -> int:
    checklist, certificate, run_id = Checklist(), None, None
    try:
        certificate, run_id = _verify(options, checklist)
    except (Malformed, LimitError) as error:
        checklist.fail("format", f"{options.file} is not a certificate or audit record: {error}")
        checklist.skip("rest", "anything else")
    verified = None if checklist.mismatches else certificate
    if options.json:
        workflows = attesting.claims_as_json(verified) if verified else []
        found = attesting.checklist_as_json(checklist)
        common.print_json(
            {"schema": "calc.verify.v1", **found, "run_id": run_id, "workflows": workflows}
        )
    else:
        lines = [f"failed: {options.file}"]
        if verified:
            lines = [] if run_id is None else [f"verified: the record of the run {run_id}"]
            lines += attesting.claims_as_text("verified", verified)
        attesting.print_lines([*lines, *attesting.checklist_as_text(checklist)])
    return 0 if verified else 1
