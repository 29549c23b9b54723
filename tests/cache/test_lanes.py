"""Masked, vector-predicated and scalable code."""

import pytest

import tripcount
from fuzz.c import compiler
from tests.cache.helper import loop, prove, reals

V, M = "<4 x double>", "<4 x i1>"
MASK = f"%m = call {M} @llvm.get.active.lane.mask.v4i1.i64(i64 %i, i64 %n)"
ON = f"{M} %m, i32 3"
LOAD, STORE = f"call {V} @llvm.vp.load.v4f64.p0", "call void @llvm.vp.store.v4f64.p0"
SQUARE = f"%r = call {V} @llvm.vp.fmul.v4f64({V} %u, {V} %u, {ON})"
STEPS = 5


def kept(body):
    """Return the vectors that each iteration keeps."""
    plan = prove(loop(f"{MASK}; {body}"), reals(12), reals(12, 1), STEPS, 0.8)
    return plan.bytes.evaluate({"n": STEPS}) / (32 * STEPS)


@pytest.mark.parametrize(("target", "vectors"), [("%px", 1), ("%py", 0)])
class TestOverwrittenOrNot:
    def test_predicated(self, target, vectors):
        assert kept(f"%u = {LOAD}(ptr %px, {ON}); {SQUARE}; {STORE}({V} %r, ptr {target}, {ON})") == vectors

    def test_masked(self, target, vectors):
        body = f"""%s = insertelement {V} zeroinitializer, double %a, i32 3
            %u = call {V} @llvm.masked.load.v4f64.p0(ptr %px, {M} %m, {V} %s); %r = fmul {V} %u, %u
            call void @llvm.masked.store.v4f64.p0({V} %r, ptr {target}, {M} splat (i1 true))"""
        assert kept(body) == vectors

    def test_strided(self, target, vectors):
        body = f"""%u = call {V} @llvm.experimental.vp.strided.load.v4f64.p0.i64(ptr %px, i64 16, {ON})
            {SQUARE}
            call void @llvm.experimental.vp.strided.store.v4f64.p0.i64({V} %r, ptr {target}, i64 0, {ON})"""
        assert kept(body) == vectors

    def test_gathered_and_summed(self, target, vectors):
        body = f"""%all = getelementptr double, ptr %px, <4 x i64> <i64 2, i64 0, i64 2, i64 1>
            %u = call {V} @llvm.vp.gather.v4f64.v4p0(<4 x ptr> %all, {ON}); {SQUARE}
            %b = call {V} @llvm.vp.merge.v4f64({M} %m, {V} %r, {V} splat (double 0.5), i32 2)
            %t = call double @llvm.vp.reduce.fadd.v4f64(double %a, {V} %b, {ON})
            %h = fmul double %t, 0.25; store double %h, ptr {target}"""
        assert kept(body) == vectors


def test_a_length_that_is_lost_is_kept():
    body = f"""%l = fptoui double %v to i32; %e = add i32 %l, 1; %u = {LOAD}(ptr %py, {M} %m, i32 %e)
        {STORE}({V} %u, ptr %px, {M} %m, i32 %e)"""
    assert kept(body) == 4 / 32


@pytest.mark.skipif(compiler.CLANG is None or "22" not in compiler.CLANG, reason="needs clang 22")
@pytest.mark.parametrize("target", ["--target=aarch64 -march=armv8-a+sve", "--target=riscv64 -march=rv64gcv"])
def test_scalable_loops_keep_each_item_about_once(target):
    source = "void f(double *restrict y, double *x, long n) { for (long i = 0; i < n; i++) y[i] *= x[i]; }"
    plan = tripcount.analyze(compiler.to_ir(source, f"-O3 -fno-discard-value-names {target}"))[
        "f"
    ].cache_plan()
    assert any("vscale" in entry.type for entry in plan.entries)
    for vscale in (2, 16):
        assert 8 * 1003 <= plan.bytes.evaluate({"n": 1003, "vscale": vscale}) <= 12 * 1003
