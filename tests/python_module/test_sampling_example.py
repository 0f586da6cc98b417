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


@pytest.mark.parametrize("vocabulary", [50, 9001])
def test_top_k_and_top_p_over_a_whole_vocabulary(sampling, normal, device, vocabulary):
    x = 3 * normal(6, vocabulary)
    temperature = torch.tensor([1, 0.5, 2, 1, 0, 1], device=device)
    top_k = torch.tensor([1, 40, 2048, 10**6, 40, 300], dtype=torch.int32, device=device)
    top_p = torch.tensor([1, 0.9, 0.75, 0.5, 0.9, 0], device=device)

    ordered = x.double().sort(descending=True).values
    kth = ordered.gather(1, top_k.long().clamp(max=vocabulary)[:, None] - 1)
    p = (ordered.where(ordered >= kth, -torch.inf) / temperature.clamp(1e-9)[:, None]).softmax(1)
    least = ordered.gather(1, (p.cumsum(1) < top_p[:, None] - 1e-9).sum(1, keepdim=True))
    for seed in range(8):
        score = x.double() - temperature[:, None] * (-drawn(seed, x).log()).log()
        wanted = score.where(x >= least, -torch.inf).argmax(1)
        assert torch.equal(sampling.sample_top_k_top_p(x, temperature, top_k, top_p, seed), wanted)
    assert wanted[4] == x[4].argmax()


@pytest.mark.parametrize(("length", "k"), [(9001, 2048), (2048, 2048), (70, 3)])
def test_the_indices_of_the_largest(sampling, normal, device, length, k):
    x = normal(3, length).float()  # with many ties
    x[1], x[2, 5::60] = 7, torch.nan
    ids = sampling.top_indices(x, out=torch.full((3, k), -1, dtype=torch.int32, device=device))
    wanted = x.argsort(dim=1, descending=True, stable=True)[:, :k]
    assert torch.equal(ids.sort().values, wanted.sort().values.int())


@pytest.mark.parametrize("length", [1, 2, 7, 5000])
def test_median(sampling, normal, length):
    x = normal(2, 3, length).float()
    x[0, 1, -1], x[1, 1, 0] = torch.nan, -torch.inf
    exact = {"rtol": 0, "atol": 0, "equal_nan": True}
    torch.testing.assert_close(sampling.median(x), x.median(-1).values, **exact)
