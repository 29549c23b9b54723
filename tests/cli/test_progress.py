"""The progress line, on a pseudo-terminal. A run is held at a chosen place until the line has been seen."""

import contextlib
import json
import os
import signal
import struct
import subprocess
import sys

import pytest

from tests.cli.helper import counted, run

fcntl, pty, termios = map(pytest.importorskip, ("fcntl", "pty", "termios"))

# The command, but a function whose name starts with `held` waits for standard input to close.
HELD = """
import os, signal, sys
from tripcount.cli import main, progress, sources

def report(source, name, plain=sources.Source.report, gate=os.dup(0)):
    if name.startswith("held"):
        os.read(gate, 1)
    return plain(source, name)

sources.Source.report = report
progress._DELAY = float(sys.argv.pop(1))
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(120)  # a line that never comes must not hang the tests
main()
"""
linux = pytest.mark.skipif(sys.platform != "linux", reason="only forked workers are held")


def command(*arguments, delay=0):
    return [sys.executable, "-c", HELD, str(delay), *map(str, arguments), "--json"]


class Session:
    def __init__(self, process, terminal):
        self.process, self._terminal, self.shown = process, terminal, ""

    def _read(self):
        try:
            chunk = os.read(self._terminal, 4096)
        except OSError:  # how Linux says that the other end has closed
            return False
        self.shown += chunk.decode()
        return bool(chunk)

    def wait_for(self, text):
        while text not in self.shown:
            assert self._read(), f"{text!r} is not in {self.shown!r}"

    def finish(self):
        """Let the run go on, and return its standard output."""
        output, _ = self.process.communicate()
        while self._read():
            pass
        return output.decode()

    @property
    def left_on_screen(self):
        screen = ""
        for drawing in self.shown.split("\r"):
            screen = drawing + screen[len(drawing) :]
        return screen.strip(" ")


@contextlib.contextmanager
def on_a_terminal(*arguments, columns=100, delay=0, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": theirs}
    with subprocess.Popen(command(*arguments, delay=delay), env=os.environ | variables, **pipes) as process:
        os.close(theirs)
        try:
            yield Session(process, ours)
        finally:
            os.close(ours)


@pytest.fixture
def module(tmp_path):
    def write(file, *functions):
        (tmp_path / file).write_text("".join(map(counted, functions)))
        return tmp_path / file

    return write


@pytest.mark.parametrize("name", ["analyze", "cache"])
def test_one_file_shows_its_current_function(module, name):
    file = module("big.ll", "first", "held", "last")
    with on_a_terminal(name, file) as session:
        session.wait_for("big.ll: 1/3 functions, held")
        assert session.finish() == run(name, file, "--json").stdout
    assert "files" not in session.shown
    assert session.left_on_screen == ""


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=linux)])
def test_several_files_are_counted_too(module, jobs):
    files = module("a.ll", "f"), module("b.ll", "f", "g", "held")
    with on_a_terminal("analyze", "--jobs", jobs, *files) as session:
        session.wait_for("1/2 files  b.ll: 2/3 functions, held")
        assert session.finish() == run("analyze", "--jobs=1", *files, "--json").stdout
    assert session.left_on_screen == ""


def test_a_file_that_is_being_read_is_named(tmp_path):
    os.mkfifo(slow := tmp_path / "slow.ll")
    with on_a_terminal("analyze", slow) as session:
        session.wait_for("slow.ll: reading")
        slow.write_text(counted())
        assert json.loads(session.finish())["files"][0]["functions"][0]["name"] == "f"


def test_a_file_that_fails_counts_as_done_and_its_complaint_comes_after_the_line_is_erased(module, tmp_path):
    with on_a_terminal("analyze", "--jobs=1", tmp_path / "absent.ll", module("b.ll", "held")) as session:
        session.wait_for("1/2 files")
        session.finish()
    assert " \rtripcount: " in session.shown
    assert session.process.returncode == 2


def test_names_are_escaped_and_cut_to_the_width(module):
    with on_a_terminal("analyze", module("a.ll", '"held\\1B[2Jö' + "x" * 300 + '"'), columns=60) as session:
        session.wait_for("[2J\\xf6xxx")
        session.finish()
    assert "\x1b" not in session.shown
    assert max(map(len, session.shown.split("\r"))) == 59


def test_an_interrupt_erases_the_line(module):
    with on_a_terminal("analyze", module("a.ll", "held")) as session:
        session.wait_for("held")
        session.process.send_signal(signal.SIGINT)
        assert session.process.wait() == 130
        session.finish()
    assert session.left_on_screen == ""


def test_a_run_that_ends_within_the_delay_draws_nothing_and_does_not_import_rich(module):
    files = module("a.ll", "f"), module("b.ll", "f")
    with on_a_terminal("analyze", *files, delay=1000) as session:
        assert json.loads(session.finish())["files"]
    assert session.shown == ""
    with on_a_terminal("analyze", "--jobs=1", *files, delay=1000, PYTHONPROFILEIMPORTTIME="1") as session:
        session.wait_for("tripcount.cli.survey")
        session.finish()
    assert " rich" not in session.shown


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_pipe_gets_nothing(module, jobs):
    files = module("a.ll", "f", "g"), module("b.ll", "f")
    done = subprocess.run(command("analyze", "--jobs", jobs, *files), capture_output=True, check=True)
    assert done.stderr == b""
