"""examples/llama, against transformers."""

import copy
import runpy
import sys

import pytest
import yaml
from module_builds import DEVICES, imported, module_alone, target_of

from tests.builds import ROOT
from tests.semantics.libraries import matrix_file, merged

torch = imported("torch")
EXAMPLE = ROOT / "examples/llama"


def matrix_for(device):
    """For the CPU executor it is cut down to f32 on one tile, which builds much sooner."""
    text = (EXAMPLE / "instances.yaml").read_text().replace("problems: calls.yaml", "")
    if device != "cpu":
        return merged(yaml.safe_load(text))
    matrix = yaml.safe_load(text.replace("[f32, bf16]", "f32"))
    matrix["matrix"] = [entry | {"tiles": "small"} for entry in matrix["matrix"]]
    return merged(matrix | {"tiles": matrix_file("gradients")["tiles"]})


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture
def example(device, monkeypatch):
    module = module_alone("llama", "kernels", matrix_for(device), target_of(device))
    monkeypatch.setitem(sys.modules, "llama_ops", module)
    return runpy.run_path(EXAMPLE / "model.py")


@pytest.fixture
def tiny(device):
    transformers = imported("transformers")
    torch.manual_seed(0)
    sizes = {"vocab_size": 101, "hidden_size": 48, "intermediate_size": 70, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(**sizes, **heads, initializer_range=0.2, eos_token_id=None)
    return transformers.LlamaForCausalLM(config).to(device)


def assert_greedy_tokens_agree(example, weights, prompt, count):
    wanted = weights.generate(prompt[None], max_new_tokens=count, do_sample=False)[0, len(prompt) :]
    got = list(example["Llama"](weights, len(prompt) + count - 1).generate(prompt))
    assert got == wanted.tolist() and len(set(got)) > count // 2


def test_the_loss_all_gradients_and_two_steps_of_adamw(example, tiny, device):
    theirs, tokens = copy.deepcopy(tiny), torch.randint(101, (12,), device=device)
    llama, adamw = example["Llama"](tiny, 12), example["AdamW"](tiny, 1e-3)
    optimiser = torch.optim.AdamW(theirs.parameters(), 1e-3)
    for _ in range(2):
        loss, wanted = llama.loss(tokens), theirs(tokens[None], labels=tokens[None]).loss
        torch.testing.assert_close(loss, wanted)
        torch.autograd.backward([loss, wanted])
        for ours, other in zip(tiny.parameters(), theirs.parameters(), strict=True):
            torch.testing.assert_close(ours.grad, other.grad, rtol=1e-4, atol=1e-5)
            other.grad.copy_(ours.grad)  # Adam magnifies the rounding of a gradient near 0
        adamw.step()
        optimiser.step()
        optimiser.zero_grad()
        torch.testing.assert_close([*tiny.parameters()], [*theirs.parameters()])


def test_greedy_tokens_of_random_weights(example, tiny, device):
    assert_greedy_tokens_agree(example, tiny, torch.tensor([5, 9, 2], device=device), 8)


@pytest.mark.full
@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_greedy_tokens_of_a_trained_model(example):
    transformers, name = imported("transformers"), "HuggingFaceTB/SmolLM2-135M-Instruct"
    weights = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    prompt = transformers.AutoTokenizer.from_pretrained(name).encode("Once upon a time, there")
    assert_greedy_tokens_agree(example, weights, torch.tensor(prompt), 16)
