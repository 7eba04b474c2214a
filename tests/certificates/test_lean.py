"""`calc verify --lean`, against the real kernel."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.certificates import doubling, mixed
from calculus.certificates import arithmetic, kernel, toolchain
from calculus.formats.certificate import read_certificate
from calculus.formats.envelope import unwrap
from tests.certificates.helpers import checks, failed, only_workflow, resealed, save
from tests.commands import ROOT

NESTED = "workflow w {" + "loop 2 { tool; if { tool(result: 1) }\n" * 120 + "}" * 121


def claims_of(statement):
    return read_certificate(unwrap(statement).statement).claims


@pytest.mark.parametrize("text", [mixed(100), doubling(40), NESTED], ids=["wide", "shared", "deep"])
def test_large_terms_verify(certify, verify, text):
    certify(text=text)
    result = verify("cert.json", "--lean")
    assert (failed(result), "lean" in checks(result, "checked")) == (set(), True)


@pytest.mark.parametrize(
    "edit",
    [
        lambda w: w["budget"].update(usd="0.782799999999"),
        lambda w: w["bound"].update(usd="0.782799999999"),
        lambda w: [node["grant"].update(usd="1") for node in w["nodes"] if node.get("grant")],
    ],
    ids=["budget", "bound", "grant"],
)
def test_lean_rejects_a_false_claim_that_python_lets_by(certify, verify, monkeypatch, edit):
    monkeypatch.setattr(arithmetic, "faults", lambda claims: [])
    statement = certify()
    edit(only_workflow(statement))
    forged = save(resealed(statement))
    assert not failed(verify(forged))
    result = verify(forged, "--lean")
    assert (failed(result), "decide" in result.out) == ({"lean"}, True)


def test_lean_proves_each_bound_and_nothing_lower(calc, certify):
    claims = claims_of(certify())
    for name in ("map_reduce", "shopper", "stock_agent"):
        claims += claims_of(certify(text=(ROOT / "examples" / f"{name}.wf").read_text("utf-8")))
    lowered = [c._replace(bound={r: n - 1}) for c in claims for r, n in c.bound.items() if n]
    output = toolchain.Lean().check(kernel.lean_text([*claims, *lowered])).stdout
    unproved = re.findall(r"'claim(\d+)' depends on axioms: \[[^]]*sorryAx", output)
    assert list(map(int, unproved)) == list(range(len(claims), len(claims) + len(lowered)))


def test_no_text_of_the_certificate_reaches_lean(certify, verify):
    honest = certify()
    text = json.dumps(honest)
    for word in ("searches", "research", "plan"):
        text = text.replace(f'"{word}"', f'"{word}\\n#eval 1 -/ \\""')
    forged = resealed(json.loads(text))
    assert forged != honest
    assert kernel.lean_text(claims_of(forged)) == kernel.lean_text(claims_of(honest))
    assert not failed(verify(save(forged), "--lean"))


def test_a_proof_from_another_axiom_is_refused(certify, verify, monkeypatch):
    certify()
    wishful = "axiom wish : False\ntheorem claim0 : 1 = 2 := wish.elim\n#print axioms claim0"
    for text, complaint in [(wishful, "uses wish"), ("", "did not list")]:
        monkeypatch.setattr(kernel, "lean_text", lambda claims, text=text: text)
        result = verify("cert.json", "--lean")
        assert (failed(result), complaint in result.out) == ({"lean"}, True)


@pytest.mark.parametrize("programs", [[], ["lean", "elan"]], ids=["nothing", "elan alone"])
def test_without_lean_there_is_no_pass_and_no_download(calc, certify, monkeypatch, programs):
    certify()
    for name in programs:
        calc.write("#!/bin/sh\n: > ran\n", f"bin/{name}").chmod(0o755)
    monkeypatch.setenv("PATH", str(calc.folder / "bin"))
    monkeypatch.setenv("ELAN_HOME", str(calc.folder))
    status, out, err = calc("verify", "cert.json", "--lean")
    assert (status, out, err.count("\n"), "needs Lean" in err) == (2, "", 1, True)
    assert not Path("ran").exists()


def test_the_cache(tmp_path, monkeypatch, capsys):
    """With a small part of the proofs, to keep the builds short."""
    monkeypatch.setattr(toolchain, "ROOT_MODULE", "Calculus.Core.Resources")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    text = "import Calculus.Core.Resources\nexample : Calculus.triangle 4 = 6 := rfl"
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: toolchain.Lean().check(text), range(2)))
    assert [done.returncode for done in runs] == [0, 0]
    (library,) = (tmp_path / "calc" / "lean").iterdir()
    assert "building" in capsys.readouterr().err
    (built,) = library.rglob("*.olean")
    built.unlink()
    with pytest.raises(toolchain.LeanUnavailable, match="cache is damaged"):
        toolchain.Lean().check(text)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(toolchain, "ROOT_MODULE", "Calculus.Core.Terms")  # other sources
    assert toolchain.Lean().check(text).returncode == 0
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path(save({})).resolve()))
    with pytest.raises(toolchain.LeanUnavailable, match="XDG_CACHE_HOME"):
        toolchain.Lean().check(text)
