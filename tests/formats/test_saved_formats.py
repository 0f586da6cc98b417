"""Files of each format version that was ever released must go on meaning the same."""

import json
import shutil
from pathlib import Path

from codegen.matrix import read_matrix
from codegen.matrix.problems import read_problems
from codegen.toolchain.profiler import flags_of
from tests.commands import invoke

V1 = Path(__file__).with_name("v1")


def test_a_version_1_matrix():
    rows = json.loads(invoke("list", V1 / "instances.yaml", "--json").out)
    assert {(r["op"], r["dtype"], r["nan"], r["tile"]) for r in rows} == {
        *(("sum", t, "propagate", tile) for t in ("f32", "f16") for tile in ("auto", "wide")),
        *(("max", t, nan, "auto") for t in ("f32", "f16") for nan in ("propagate", "ignore")),
        *(("max", "f16", nan, "wide") for nan in ("propagate", "ignore")),
        ("sum", "i8", "propagate", "sweep"),
        ("gated", "bf16", "propagate", "auto"),
    }
    assert rows[0]["outputs"] == {"y": "f8e4m3", "rstd": "f32"}
    assert sum(row["tile"] == "sweep" for row in rows) == 3


def test_a_version_1_file_of_problems():
    problems = read_problems(V1 / "problems.yaml", read_matrix(V1 / "instances.yaml").variants, "")
    assert [" ".join(flags_of(problem)) for problem in problems] == [
        "--op=sum --dtype=x=f32 --shape=x=3328,4096 --strides=x=4096,1 --dtype=y=f32 --strides=y= "
        "--axes=0,1 --nan=propagate --nondeterministic",
        "--op=max --dtype=x=f16 --shape=x=64,128 --strides=x=1,64 --dtype=y=f16 --strides=y=1 "
        "--axes=1 --nan=ignore",
        "--op=gated --dtype=x=bf16 --shape=x=8,7168 --strides=x=7168,1 --dtype=gate=f32 "
        "--shape=gate=8 --strides=gate=1 --dtype=y=f8e4m3 --strides=y=8192,1 --dtype=rstd=f32 "
        "--strides=rstd=1 --axes=1 --scalar=eps=1e-06 --nan=propagate",
    ]


def test_a_version_1_tuning_file(here):
    said = invoke("generate", V1 / "instances.yaml").err
    assert "2 tuned problems" in said
    assert "warning" not in said
    registry = (here / "generated/src/registry.cpp").read_text()
    assert "max.f16.wide.ignore_nan won this on gfx942" in registry
    assert "sum.f32.wide.atomic won this on sm_90" in registry


def test_a_version_1_manifest_still_says_which_files_are_ours(here):
    folder = shutil.copytree(V1 / "earlier", here / "generated")
    assert "1 removed" in invoke("generate", V1 / "instances.yaml").err
    assert not (folder / "src/gone.txt").exists()
    assert "project(saved" in (folder / "CMakeLists.txt").read_text()
