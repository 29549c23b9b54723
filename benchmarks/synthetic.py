"""Generated IR of any size, in the shapes that make an analysis go quadratic."""

ABORT = "declare void @abort() noreturn\n"


def _loop(number: int, before: str, after: str, limit: str = "%n", body: str = "") -> str:
    """`body` is what stands between the header's phi and the latch."""
    body = body or f"  br label %latch{number}\n"
    return (
        f"head{number}:\n"
        f"  %i{number} = phi i64 [ 0, %{before} ], [ %next{number}, %latch{number} ]\n{body}"
        f"latch{number}:\n"
        f"  %next{number} = add nsw i64 %i{number}, 1\n"
        f"  %more{number} = icmp slt i64 %next{number}, {limit}\n"
        f"  br i1 %more{number}, label %head{number}, label %{after}\n"
    )


def _function(name: str, blocks: str, entry: str = "") -> str:
    return (
        f"define void @{name}(i64 %n, i64 %m, ptr %x) {{\n"
        f"entry:\n{entry}  br label %head0\n{blocks}end:\n  ret void\n}}\n"
    )


def loops_in_a_row(size: int) -> str:
    before = ["entry", *(f"latch{k}" for k in range(size - 1))]
    after = [*(f"head{k}" for k in range(1, size)), "end"]
    return _function("f", "".join(map(_loop, range(size), before, after)))


def checks_in_one_loop(size: int) -> str:
    checks = "".join(
        f"  %at{k} = add i64 %i0, {k}\n  %inside{k} = icmp ult i64 %at{k}, %m\n"
        f"  br i1 %inside{k}, label %passed{k}, label %fail\npassed{k}:\n"
        for k in range(size)
    )
    loop = _loop(0, "entry", "end", body=checks + "  br label %latch0\n")
    return ABORT + _function("f", loop + "fail:\n  call void @abort()\n  unreachable\n")


def chain_to_the_limit(size: int) -> str:
    """Ten additions for each unit of size."""
    names = ["%m", *(f"%sum{k}" for k in range(10 * size))]
    chain = "".join(f"  {names[k + 1]} = add nsw i64 {names[k]}, 1\n" for k in range(10 * size))
    return _function("f", _loop(0, "entry", "end", names[-1]), chain)


def many_functions(size: int) -> str:
    return "".join(_function(f"f{k}", _loop(0, "entry", "end")) for k in range(size))


def large_module(size: int) -> str:
    """Functions of about 130 lines, each with a loop over memory, until there are `size` bytes."""
    steps = "".join(
        f"  %place{k} = getelementptr inbounds [32 x double], ptr %x, i64 %i0, i64 {k}\n"
        f"  %old{k} = load double, ptr %place{k}, align 8\n"
        f"  %new{k} = fmul double %old{k}, %old{k}\n"
        f"  store double %new{k}, ptr %place{k}, align 8\n"
        for k in range(30)
    )
    loop = _loop(0, "entry", "end", body=steps + "  br label %latch0\n")
    return "".join(_function(f"f{k}", loop) for k in range(size // len(_function("f", loop)) + 1))


SHAPES = (loops_in_a_row, checks_in_one_loop, chain_to_the_limit, many_functions)
