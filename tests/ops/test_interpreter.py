"""The reference interpreter notices undefined behaviour, and refuses what it cannot run."""

import pytest

from reference.interpreter import Aborted, Frame, Interpreter
from reference.memory import Memory
from tripcount.ir.reader import read
from tripcount.ops.values import UndefinedBehaviour

DECLARATIONS = (
    "declare ptr @malloc(i64)\ndeclare void @free(ptr)\ndeclare void @exit(i32)\ndeclare void @other()"
)


def run(body):
    lines = f"%p = call ptr @malloc(i64 2); store i16 258, ptr %p; {body}; ret i8 %r".replace("; ", "\n")
    module = read(f"{DECLARATIONS}\ndefine i8 @f() {{\n{lines}\n}}")
    return Interpreter(module, Memory(module.layout), {}).call(Frame(module.functions["f"], ()), [])


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("%q = getelementptr inbounds i8, ptr %p, i64 1; %r = load i8, ptr %q", 1),
        ("%q = getelementptr inbounds i8, ptr %p, i64 3; %r = ptrtoint ptr %q to i8", None),
        ("%v = shl i8 1, 8; store i8 %v, ptr %p; %r = load i8, ptr %p", None),
        ("call void @llvm.memset.p0.i64(ptr %p, i8 7, i64 2, i1 0); %r = load i8, ptr %p", 7),
    ],
)
def test_results(body, result):
    assert run(body) == result


@pytest.mark.parametrize(
    ("statement", "ending"),
    [
        ("call void @free(ptr %p)", UndefinedBehaviour),
        ("store i32 0, ptr %p", UndefinedBehaviour),
        ("call void @llvm.assume(i1 false)", UndefinedBehaviour),
        ("%c = shl i1 1, 1; br i1 %c, label %next, label %next; next:", UndefinedBehaviour),
        ("call void @exit(i32 0)", Aborted),
        ("call void @other()", NotImplementedError),
    ],
)
def test_endings(statement, ending):
    with pytest.raises(ending):
        run(f"{statement}; %r = load i8, ptr %p")
