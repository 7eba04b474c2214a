"""The scan against real runs of generated Python: `python -m benchmarks.programs`.

It also plants faults in a copy of the scan, one at a time. A fault is caught only if a run then
passes its bound. A crash does not count.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from benchmarks.faults import ROOT, Fault, planted
from benchmarks.harness import arguments, progress, save
from tests.scan.programs_check import VERDICTS, check

BATCH = 100
_HUNT = """
import json, sys
sys.path.insert(1, sys.argv[1])  # after the working folder, which holds the faulty copy
from tests.scan.programs_check import check
seeds = json.loads(sys.argv[2])
print(json.dumps(next((n for n, seed in enumerate(seeds, 1) if check(seed).is_too_low), None)))
"""

# Each with a text that the programs which can show it contain.
# fmt: off
FAULTS = {
    Fault("`a and b` is taken for `a`", "scan/python/expressions",
          "rest = m.choose([lambda: NEVER, lambda: _boolean(m, node, start + 1)])",
          "rest = NEVER"): " and ask()",
    Fault("the `else` of a `while` is dropped", "scan/python/statements",
          "        execute(m, node.orelse)\n        return m.leave", "        return m.leave"):
        "break\nelse:",
    Fault("`*=` makes a new list", "scan/python/operators",
          "if in_place and any(", "if in_place and isinstance(op, ast.Add) and any("): "*= 2",
    Fault("`nonlocal` names a global", "scan/python/statements",
          "m.frame.parent if isinstance(node, ast.Nonlocal) else None", "None"): "nonlocal",
    Fault("`finally` is dropped", "scan/python/statements",
          "if node.finalbody:", "if False:"): "finally:",
    Fault("only one `except*` runs", "scan/python/statements",
          "if isinstance(node, ast.TryStar):", "if False:"): "except*",
    Fault("a descriptor's `__get__` is not called", "scan/python/descriptors",
          'member, ["__get__"], instance', 'member, [], instance'): "__get__",
    Fault("a property has no setter", "scan/python/descriptors",
          "member.fdel if deletes else member.fset", "member.fdel"): ".setter",
    Fault("`__new__` is not called", "scan/python/construction",
          'new := self.find("__new__")', "new := None"): "object.__new__",
    Fault("a function that escapes is never called", "scan/python/escapes",
          "            call_back(m, value)", "            pass"): "reduce(",
    Fault("what escapes is never changed", "scan/python/opaque",
          "escapes.havoc(m, changed)", "pass"): "operator.setitem",
    Fault("lazy code writes where it is made", "scan/python/lazy",
          "m.write(slots, key, weak)", "pass"): "= 0\n    yield",
}
# fmt: on


def hunt(fault: Fault, seeds: list[int]) -> int | None:
    """How many of the programs it takes to catch the fault."""
    with planted(fault) as folder:
        command = [sys.executable, "-c", _HUNT, str(ROOT), json.dumps(seeds)]
        return json.loads(subprocess.check_output(command, cwd=folder))


def check_batch(seeds: range) -> Counter[str]:
    counts: Counter[str] = Counter()
    for outcome in map(check, seeds):
        counts[outcome.verdict] += 1
        if outcome.is_too_low:
            print(outcome.described, file=sys.stderr)
    return counts


def main() -> int:
    quick = arguments(__doc__).parse_args().quick
    programs = 500 if quick else 20_000
    batches = [range(start, start + BATCH) for start in range(0, programs, BATCH)]
    faults = list(FAULTS)[:3] if quick else list(FAULTS)
    with ProcessPoolExecutor() as pool:
        checks = [pool.submit(check_batch, batch) for batch in batches]
        hunts = [pool.submit(hunt, fault, list(range(3000))) for fault in faults]
        counts = sum((job.result() for job in progress(checks, "hundred programs")), Counter())
        tried = [job.result() for job in progress(hunts, "faults")]
    totals = {"programs": programs, **{verdict: counts[verdict] for verdict in VERDICTS}}
    rows = [
        {"fault": fault.name, "in": fault.module, "programs_tried": count or "not caught"}
        for fault, count in zip(faults, tried, strict=True)
    ]
    save("programs", {"totals": [totals], "faults": rows}, [], quick=quick)
    return 1 if counts["too_low"] or None in tried else 0


if __name__ == "__main__":
    sys.exit(main())
