"""`calc solve`: finds the greatest value of a parameter that fits the budget."""

from __future__ import annotations

import argparse

from calculus.check.solve import solve
from calculus.cli import common
from calculus.report import as_json


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--max", required=True, metavar="PARAM", help="the parameter to solve for")
    common.add_shared_arguments(parser)


def run(options: argparse.Namespace) -> int:
    (program,) = common.load_programs([options.file], common.pinned_values(options.set))
    solved = solve(program, options.max, timeout=options.timeout)
    if options.json:
        common.print_json(as_json.solution(solved, program.source))
    elif solved.errors:
        common.print_diagnostics(solved.errors, program.source)
    elif solved.unbounded:
        print(f"{solved.param} has no upper limit: the file checks for every value")
    elif solved.max is None:
        print(
            f"no value of {solved.param} fits: the file fails at the least; `calc check` says why"
        )
    else:
        print(f"{solved.param} can be at most {solved.max}")
    return 0 if solved.unbounded or solved.max is not None else 1
