"""A Hugging Face Llama, with Tilewright's kernels for all but the matrix products.

    tilewright generate examples/llama/instances.yaml
    pip install ./generated transformers
    python examples/llama/model.py "The capital of France is"

With no GPU it runs on the CPU executor. To get kernels that are compiled for this model's shapes,
record a run, and then generate and install again:

    LLAMA_OPS_RECORD=examples/llama/calls.yaml python examples/llama/model.py "Once upon a time"
"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import llama_ops as ops
import torch
from torch import Tensor

Cache = Sequence[tuple[Tensor, Tensor]]  # each layer's keys and values


class Llama:
    """Runs one sequence of up to `positions` tokens on the weights of a LlamaForCausalLM."""

    def __init__(self, weights: Any, positions: int) -> None:
        self.weights, self.body, self.positions = weights, weights.model, positions
        self.head = self.body.layers[0].self_attn.head_dim
        self.places = torch.arange(positions, device=weights.device)
        cos, sin = self.body.rotary_emb(self.places.float(), self.places[None])
        self.turns = cos[0, :, : self.head // 2].clone(), sin[0, :, : self.head // 2].clone()

    def logits(self, tokens: Tensor, pos: Tensor, cache: Cache | None = None) -> Tensor:
        x, residual = ops.embedding(self.body.embed_tokens.weight, tokens), 0.0
        for number, layer in enumerate(self.body.layers):
            x, residual = self.norm(layer.input_layernorm, x, residual)
            x = self.attend(layer.self_attn, x, pos, cache[number] if cache else None)
            x, residual = self.norm(layer.post_attention_layernorm, x, residual)
            x = layer.mlp.down_proj(ops.swiglu(layer.mlp.gate_proj(x), layer.mlp.up_proj(x)))
        return self.weights.lm_head(self.norm(self.body.norm, x, residual)[0])

    def norm(self, norm: Any, x: Tensor, residual: Tensor | float) -> tuple[Tensor, Tensor]:
        return ops.add_rms_norm(x, residual, norm.weight, eps=norm.variance_epsilon)

    def attend(
        self, own: Any, x: Tensor, pos: Tensor, cache: tuple[Tensor, Tensor] | None
    ) -> Tensor:
        q, k = (ops.rotary(project(x), pos, *self.turns) for project in (own.q_proj, own.k_proj))
        v = own.v_proj(x)
        if cache:
            k, v = ops.cache_write(k, v, pos, out=cache)
        # Each head h of keys serves a group g of queries.
        scores = torch.einsum("thgd,shd->hgts", q.unflatten(1, (k.shape[1], -1)), k)
        shares = ops.causal_softmax(scores, pos, scale=own.scaling)
        return own.o_proj(torch.einsum("hgts,shd->thgd", shares, v.view(k.shape)).flatten(1))

    def loss(self, tokens: Tensor) -> Tensor:
        logits = self.logits(tokens[:-1], self.places[: len(tokens) - 1])
        return ops.mean(ops.cross_entropy(logits, tokens[1:]))

    def new_cache(self) -> Cache:
        shape = 2, self.positions, self.weights.config.num_key_value_heads, self.head
        return [self.body.norm.weight.new_zeros(shape).unbind() for _ in self.body.layers]

    @torch.no_grad()
    def generate(self, tokens: Tensor, temperature: float = 0, seed: int = 0) -> Iterator[int]:
        cache, done = self.new_cache(), 0
        while done + len(tokens) <= self.positions:
            logits = self.logits(tokens, self.places[done : done + len(tokens)], cache)
            done += len(tokens)
            tokens = ops.sample(logits[-1:], seed * self.positions + done, temperature=temperature)
            yield int(tokens)


class AdamW:
    def __init__(self, weights: Any, rate: float) -> None:
        self.rate, self.steps = rate, 0
        self.moments = {w: torch.zeros(2, *w.shape, device=w.device) for w in weights.parameters()}

    @torch.no_grad()
    def step(self) -> None:
        self.steps += 1
        for w, (m, v) in self.moments.items():
            ops.adamw(w, w.grad, m, v, step=self.steps, rate=self.rate, out=(w, m, v))
            w.grad = None


if __name__ == "__main__":
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    device = "cpu" if ops.targets()[0].startswith("host") else "cuda"
    words = AutoTokenizer.from_pretrained(name)
    weights = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).to(device)
    prompt = torch.tensor(words.encode(sys.argv[1]), device=device)
    print(words.decode(list(Llama(weights, len(prompt) + 23).generate(prompt))))
