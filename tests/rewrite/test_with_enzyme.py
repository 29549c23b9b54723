"""Stock Enzyme gives right gradients of rewritten kernels, and grows no cache. See docs/enzyme.md."""

import pytest

from benchmarks.enzyme.harness import Harness, Kernel, kernels, missing

pytestmark = pytest.mark.skipif(missing() is not None, reason=missing() or "")
KERNELS = kernels()
# Each has the most mallocs that it may take.
CHOSEN = {"stride_unsigned": 1, "check_exit_loop": 1, "two_exits": 1, "break_data": 1, "tri": 3, "callee": 2}


@pytest.fixture(scope="module")
def harness(tmp_path_factory):
    return Harness(tmp_path_factory.mktemp("enzyme"))


@pytest.mark.parametrize("name", CHOSEN)
def test_the_gradient_is_right_and_its_cache_static(harness, name):
    kernel = KERNELS[name]
    gradient = harness.gradient(kernel, harness.to_ir(kernel), is_rewritten=True)
    assert gradient.is_right and gradient.reallocs == 0 and gradient.mallocs <= CHOSEN[name]


@pytest.mark.parametrize(
    ("name", "old", "new", "n", "m"),
    [
        ("stride_unsigned", "long i=0", "long i=50", 100, -1),  # it counts down, and ends by wrapping
        ("break_data", "x[i]>5", "x[i]>1.0019", 2**62, 0),
    ],
    ids=["a false condition", "a huge bound"],
)
def test_the_gradient_is_right_where_the_count_is_of_no_use(harness, name, old, new, n, m):
    kernel = Kernel(f"{name}_odd", KERNELS[name].source.replace(old, new), n, m)
    assert harness.gradient(kernel, harness.to_ir(kernel), is_rewritten=True).is_right


@pytest.mark.parametrize(
    ("header", "m"),
    [
        ("long i=1;i<n;i*=m", 3),
        ("long i=n;i>0;i/=m", 3),
        ("long i=m;i!=3;i=(i+1)%n", 40),
        ("long i=m;i<=n;i+=i&-i", 3),
    ],
)
def test_a_bound_with_a_condition_gives_a_static_cache(harness, header, m):
    source = KERNELS["plain"].source.replace("long i=0;i<n;i++", header)
    kernel = Kernel("conditional", source, 100, m)
    gradient = harness.gradient(kernel, harness.to_ir(kernel), is_rewritten=True)
    assert header in source and gradient.is_right and gradient.reallocs == 0
