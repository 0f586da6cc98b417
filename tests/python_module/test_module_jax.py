"""JAX's arrays: eagerly, and under jit, vmap and grad."""

import os

import numpy as np
import pytest
from module_builds import DEVICES, imported
from transformed_module import NAMES, batchings, cases, module_for, with_batch

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = imported("jax")
jnp = imported("jax.numpy")
each_case = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(params=DEVICES)
def ops(request):
    with jax.default_device(jax.devices(request.param)[0]):
        yield module_for(request.param)


def normal(*shape, seed=0):
    return jnp.asarray(np.random.default_rng(seed).standard_normal(shape, np.float32))


def grad_of(function, count):
    return jax.grad(lambda *inputs: jnp.sin(function(*inputs)).sum(), tuple(range(count)))


def agree(transform, ours, theirs, shapes):
    inputs = [normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    found, wanted = (jax.tree.leaves(transform(f)(*inputs)) for f in (ours, theirs))
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)


@each_case
def test_eagerly_and_under_jit_and_grad(ops, name):
    ours, theirs, shapes = cases(ops, jnp)[name]
    agree(lambda f: f, ours, theirs, shapes)
    agree(jax.jit, ours, theirs, shapes)
    agree(lambda f: grad_of(jax.jit(f), len(shapes)), ours, theirs, shapes)
    agree(lambda f: jax.jit(jax.jacrev(f)), ours, theirs, shapes)


@each_case
def test_vmap_alone_and_with_grad(ops, name):
    ours, theirs, shapes = cases(ops, jnp)[name]
    count = len(shapes)
    for axes in batchings(count):

        def all_three(f, axes=axes):
            each = jax.vmap(f, axes), jax.vmap(grad_of(f, count), axes)
            return jax.jit(lambda *x: [g(*x) for g in (*each, grad_of(each[0], count))])

        agree(all_three, ours, theirs, [*map(with_batch, shapes, axes)])


def test_a_batch_is_one_call_unless_that_would_change_the_op(ops):
    x = normal(3, 4, 6)
    assert "while" not in jax.jit(jax.vmap(ops.rms_norm)).lower(x).as_text()
    found = jax.jit(jax.vmap(lambda x: ops.ramp(x, step=2)))(x)
    assert (found == x + 2 * jnp.arange(24).reshape(4, 6)).all()


def test_a_call_may_need_a_workspace(ops):
    x = jnp.arange(2**20, dtype="float32") % 4
    assert jax.jit(ops.sum)(x) == 3 * 2**19
    assert jax.jit(lambda: ops.sum(x))() == 3 * 2**19


def test_a_subscripted_output_is_returned_and_its_array_stays(ops):
    pool, x, slot = normal(5, 4), normal(2, 4), jnp.array([4, 1], "int32")
    before, wanted = np.array(pool), pool.at[slot].set(pool[slot] / 2 + x)

    def step(pool):
        return ops.decay(pool, slot, x, out=pool)

    assert (step(pool) == wanted).all() and (jax.jit(step)(pool) == wanted).all()
    assert (pool == before).all()
    assert (ops.sum(x, 0, out=pool[0], beta=1) == pool[0] + x.sum(0)).all()

    pool = pool + 0  # JAX may not donate a buffer that NumPy has seen
    donating, address = jax.jit(step, donate_argnums=0), pool.unsafe_buffer_pointer()
    assert " copy(" not in donating.lower(pool).compile().as_text()
    assert donating(pool).unsafe_buffer_pointer() == address


def test_an_output_that_is_added_to_passes_its_gradient_on(ops):
    slot = jnp.array([[4], [1], [4]], "int32")
    agree(
        lambda f: grad_of(f, 2),
        lambda x, y: ops.added(x, slot, out=y, deterministic=False),
        lambda x, y: y.at[slot[:, 0]].add(x),
        [(3, 4), (5, 4)],
    )


def test_a_number_may_be_an_argument_of_jit(ops):
    assert (jax.jit(ops.mul)(normal(4), 2) == 2 * normal(4)).all()


def test_narrow_types(ops):
    x = jnp.arange(-8.0, 8).reshape(2, 8)
    assert (jax.jit(lambda x: ops.neg(ops.packed(ops.halves(x), "i4")))(x) == -x).all()
    y = jax.jit(ops.neg)(x.astype("bfloat16"))
    assert y.dtype == "bfloat16" and (y == -x).all()


def test_an_i64_output_names_its_cure(ops):
    with pytest.raises(TypeError, match=r"argmax: an output is int64.*jax_enable_x64"):
        jax.jit(ops.argmax)(normal(7))
    with jax.enable_x64(True):
        assert jax.jit(ops.argmax)(normal(7)) == normal(7).argmax()


def test_mistakes_are_refused_while_tracing(ops):
    x = normal(4, 5)
    for error, words, function in (
        (ValueError, "does not broadcast", lambda x: ops.mul(x, x.T)),
        (RuntimeError, "no second derivative", jax.jacrev(jax.grad(ops.norm2))),
        (TypeError, "was not generated", lambda x: ops.sum(x.astype("float16"))),
        (TypeError, "immutable; leave `out` out", lambda x: ops.mul(x, x, out=x)),
        (TypeError, "scalar `eps` must be a number", lambda x: ops.rms_norm(x, eps=x[0, 0])),
        (
            RuntimeError,
            "ramp has no gradient.*stop_gradient",
            jax.grad(lambda x: ops.ramp(x).sum()),
        ),
    ):
        with pytest.raises(error, match=words):
            jax.jit(function).lower(x)


def test_on_the_host_another_librarys_arrays_mix_with_jaxs():
    ops = module_for("cpu")
    with jax.default_device(jax.devices("cpu")[0]):
        x, other = normal(4), np.full(4, 2, np.float32)
        assert type(ops.mul(x, other)) is type(x) and type(ops.mul(other, x)) is np.ndarray
        assert (jax.jit(lambda x: ops.mul(other, x))(x) == 2 * x).all()
        assert ops.mul(x, 3.0, out=other) is other and (other == 3 * x).all()
