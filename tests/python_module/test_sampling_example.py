"""Each op of examples/sampling.yaml against PyTorch."""

import pytest
from module_builds import DEVICES, example_for, imported
from rounding import check

from tests.semantics.philox import positions, uniform

torch = imported("torch")

pytestmark = pytest.mark.parametrize("device", DEVICES)


@pytest.fixture
def sampling(device):
    return example_for("sampling", "sampling", device)


@pytest.fixture
def normal(device):
    generator = torch.Generator().manual_seed(0)
    return lambda *shape: torch.randn(shape, generator=generator).to(device, torch.bfloat16)


def drawn(seed, like):
    return torch.from_numpy(uniform(seed, positions(like.shape))).to(like.device).double()


@pytest.mark.parametrize(("experts", "k"), [(256, 8), (60, 4)])
def test_routing(sampling, normal, experts, k):
    x = normal(19, experts)
    ids = x.argsort(dim=-1, descending=True, stable=True)[:, :k]
    p = x.double().softmax(-1).gather(-1, ids)
    for op, wanted in (
        (sampling.topk_softmax, p),
        (sampling.topk_softmax_renormalised, p / p.sum(-1, keepdim=True)),
    ):
        got = op(x, k=k)
        check(got[0], wanted, torch.float32)
        assert torch.equal(got[1], ids.int())


def sample(sampling, x, k, seed):
    return sampling.sample_top_p(*sampling.topk(x, k=k), 0.75, 0.875, seed)


@pytest.mark.parametrize("compiled", [False, True])
def test_top_k_and_top_p(sampling, normal, device, compiled):
    run = sample
    if compiled:
        sampling.register_torch()
        run = torch.compile(sample, fullgraph=True, dynamic=True, backend="aot_eager")
    for rows, k, seed in (40, 50, 1), (7, 9, 2):
        x = 3 * normal(rows, 3000)
        logit, token = (t[:, :k] for t in x.sort(dim=-1, descending=True, stable=True))
        p = (logit.double() / 0.75).softmax(-1)
        total = (p * (p.cumsum(-1) - p < 0.875)).cumsum(-1)
        place = torch.searchsorted(total, drawn(seed, p)[:, :1] * total[:, -1:])
        got = run(sampling, x, k, torch.tensor(seed, device=device))
        assert torch.equal(got, token.gather(-1, place)[:, 0])


def test_topk_is_a_well_formed_custom_op(sampling, normal):
    op = sampling.register_torch().topk.default
    assert set(torch.library.opcheck(op, (normal(3, 4, 9),), {"k": 4}).values()) == {"SUCCESS"}


def test_gumbel_sampling_follows_the_softmax(sampling, normal):
    logit, draws = normal(8), 4000
    x = logit.expand(draws, 8)
    got = sampling.sample_gumbel(x, 2.0, 5)
    assert torch.equal(got, (x.double() / 2 - (-drawn(5, x).log()).log()).argmax(-1))
    p = (logit.double() / 2).softmax(-1)
    assert ((got.bincount() - draws * p).abs() < 4 * (draws * p).sqrt()).all()


def test_temperature_0_gives_the_likeliest_token(sampling, normal):
    x = normal(9, 300)
    assert torch.equal(sampling.sample_gumbel(x, 0.0, 5), x.argmax(-1))
    assert torch.equal(sampling.sample_top_p(*sampling.topk(x, k=8), 0.0, 0.875, 5), x.argmax(-1))


@pytest.mark.parametrize("width", [512, 1001])
def test_dropout_with_a_residual_and_a_norm(sampling, normal, width):
    x, r, w = normal(9, width), normal(9, width), normal(width)
    y, h = sampling.dropout_add_rms_norm(x, r, w, 7, p=0.5)
    assert torch.equal(h, (torch.where(drawn(7, x) >= 0.5, 2 * x.float(), 0) + r).bfloat16())
    check(y, torch.nn.functional.rms_norm(h.double(), (width,), w.double(), 1e-6), torch.bfloat16)
