"""What shows only in a process of its own."""

import os
import signal
import subprocess
import sys

import pytest

import tripcount
from tests.cli.helper import COMMAND, counted, run, sample, spawn

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


def imported(*arguments):
    done = spawn(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}


def on_a_terminal(*arguments, **variables):
    import pty

    ours, theirs = pty.openpty()
    environment = {
        "PATH": os.environ["PATH"],
        "TERM": "xterm",
        "COLUMNS": "60",
        "PYTHONUTF8": "1",
        **variables,
    }
    process = subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while chunk := terminal.read(4096):
                shown += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    assert process.wait(60) == 0
    return shown.decode()


def test_version():
    assert run("--version").stdout == f"tripcount {tripcount.__version__}\n"


def test_help_and_analyze_import_nothing_heavy():
    heavy = {"sympy", "networkx", "llvmlite", "numba", "numpy", "rich"}
    assert "click" in (modules := imported("--help"))
    assert not modules & heavy
    assert not imported("analyze", sample("triangle"), "--json", "--at", "n=9") & heavy


def test_the_output_depends_on_neither_jobs_nor_hash_seed():
    files = [sample(name) for name in ("stride", "bounds_check", "openmp", "rust_index")]
    spread = spawn("analyze", "--json", "-j2", *files, env={**os.environ, "PYTHONHASHSEED": "7"})
    assert (spread.stderr, spread.stdout.decode()) == (b"", run("analyze", "--json", "-j1", *files).stdout)


def test_an_ascii_stream_gets_ascii():
    ir = counted(name='"größe"').encode()
    done = spawn("analyze", "-", input=ir, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert b"gr\\xf6\\xdfe(n, m)\n`- loop head" in done.stdout


@posix
def test_a_terminal_gets_colour_unless_told_otherwise():
    coloured = on_a_terminal("analyze", "-j1", sample("search"), sample("stride"))
    assert "\x1b[32m" in coloured
    plain = on_a_terminal("analyze", sample("search"), NO_COLOR="1")
    assert "\x1b" not in plain
    assert max(map(len, plain.splitlines())) <= 60


@posix
def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "analyze", sample("stride")], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@posix
def test_an_interrupt_ends_quietly(tmp_path):
    os.mkfifo(slow := tmp_path / "slow.ll")
    starter = "import signal, tripcount.cli as c; signal.signal(2, signal.default_int_handler); c.main()"
    command = [sys.executable, "-c", starter, "analyze", "-j2", slow, sample("stride")]
    process = subprocess.Popen(command, stderr=subprocess.PIPE)
    with open(slow, "w"):  # returns once a worker is reading
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == 130


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", [["analyze"], ["--help"], ["analyze", "--json"], ["emit", "--lang=c"]])
def test_a_full_disk_is_named(command, unbuffered):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [*COMMAND, *command, sample("time_steps")],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
        )
    assert done.returncode == 2
    assert done.stderr == "tripcount: standard output cannot be written: no space left on device\n"


@posix
def test_a_closed_standard_output_is_named():
    command = [*COMMAND, "analyze", sample("triangle")]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (
        2,
        "tripcount: standard output cannot be written: it is closed\n",
    )


def test_a_value_for_a_float_argument_is_not_called_a_mistyped_name():
    ir = counted(arguments="i64 %n, double %factor")
    said = run("analyze", "-", "--at", "factor=2", input=ir, status=2).stderr
    assert "factor is a double that no count depends on" in said
