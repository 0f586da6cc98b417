"""Times one decode step of examples/llama, with random weights of an 8B model's size."""

import runpy
import sys
from collections.abc import Callable
from pathlib import Path

import click
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, LlamaConfig, StaticCache

from benchmarks.speed.building import both_ways
from codegen.timing.graphs import microseconds, once

_EXAMPLE = Path(__file__).parents[1] / "examples" / "llama"
_SIZES = {"vocab_size": 128256, "hidden_size": 4096, "intermediate_size": 14336}
_HEADS = {"num_attention_heads": 32, "num_key_value_heads": 8}
_POSITIONS, _PROMPT = 1024, 512


def _report(name: str, step: Callable[[], Tensor]) -> None:
    step()
    alone = min(once(step) for _ in range(5))
    captured = microseconds(lambda _: step(), 1)
    click.echo(f"{name:14} {captured / 1000:6.2f} ms in a graph, {alone / 1000:6.2f} ms without")


@click.command(help=__doc__)
@click.option("--layers", default=32)
@click.option("--built", is_flag=True, help="Time the libraries that OUTPUT has; build nothing.")
@click.option("-o", "--output", type=Path, default="build/decode_step")
@torch.no_grad()
def main(layers: int, built: bool, output: Path) -> None:
    matrix = (_EXAMPLE / "instances.yaml").read_text("utf-8")
    matrix = matrix.replace("[f32, bf16]", "bf16").replace("backward: true", "backward: false")
    libraries = both_ways(matrix.replace("calls.yaml", str(_EXAMPLE / "calls.yaml")), output, built)
    config = LlamaConfig(**_SIZES, **_HEADS, num_hidden_layers=layers)
    with torch.device("cuda"):
        weights = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        tokens = torch.randint(config.vocab_size, (_PROMPT + 1,))
        places = torch.arange(_PROMPT + 1)
    prompt, token, pos = tokens[:-1], tokens[-1:], places[-1:]
    their_cache = StaticCache(config, _POSITIONS)
    weights(prompt[None], past_key_values=their_cache)

    def their_logits() -> Tensor:
        return weights(token[None], position_ids=pos[None], past_key_values=their_cache).logits[0]

    wanted = their_logits()

    def report_ours(way: str) -> None:
        ops = sys.modules["llama_ops"] = libraries[way]
        llama = runpy.run_path(str(_EXAMPLE / "model.py"))["Llama"](weights, _POSITIONS)
        cache = llama.new_cache()
        llama.logits(prompt, places[:-1], cache)
        agreement = torch.cosine_similarity(llama.logits(token, pos, cache), wanted).item()
        click.echo(f"the cosine between the two models' logits is {agreement:.4f}")
        _report(way, lambda: ops.sample(llama.logits(token, pos, cache), 0))

    for way in libraries:
        report_ours(way)
    _report("eager", lambda: their_logits().argmax(-1))
    _report("torch.compile", torch.compile(lambda: their_logits().argmax(-1), dynamic=False))


if __name__ == "__main__":
    main()
