"""A function's values and facts by name, with nothing rewritten or dropped beforehand."""

from tripcount.arith.simplify import simplify
from tripcount.cfg.doom import find_doom
from tripcount.cfg.flow import Flow
from tripcount.cfg.returns import Returns
from tripcount.ir.reader import read
from tripcount.memory.alias import Aliasing
from tripcount.scev import ScalarEvolution, bits


class Function:
    """`f["x"]` is %x where it is made, and `f["x", "exit"]` is %x as that block sees it."""

    def __init__(self, arguments, body, declarations=""):
        declarations += "\ndeclare i1 @again()"  # for loops that go round any number of times
        module = read(f"{declarations}\ndefine void @f({arguments}) {{\nentry:\n{body}\n}}\n", None)
        function, returns = module.functions["f"], Returns(module)
        self.flow = Flow(function)
        self.scev = ScalarEvolution.of(Aliasing(module, self.flow), find_doom(self.flow, returns))
        self._named = {value.name: value for value in (*function.arguments, *function.instructions)}

    def __getitem__(self, place):
        name, block = place if isinstance(place, tuple) else (place, None)
        value = self._named[name]
        return self.scev.value_at(value, block or getattr(value, "block", "entry"))

    def index(self, header="loop"):
        return self.scev.index(self.flow.loop_at[header])

    def add_recurrence(self, term, header="loop"):
        return self.scev.add_recurrence(term, self.flow.loop_at[header])

    def backedges(self, header="loop"):
        return self.scev.backedge_taken_count(self.flow.loop_at[header])

    def facts(self, block):
        return self.scev.facts_at(block)

    def proves(self, block, predicate, left, right):
        """Whether an `icmp` of two named values, or of one and a number, is known to be true at the block."""
        a = self[left, block]
        b = bits.make(a.width, right) if isinstance(right, int) else self[right, block]
        return self.scev.is_known_predicate(predicate, a, b, block)

    def plain(self, term, block):
        return simplify(term, self.facts(block))


def straight(arguments, body, declarations=""):
    return Function(arguments, f"{body}\nret void", declarations)


def looping(arguments, body, before="", after="", declarations=""):
    """One block named `loop`, which goes round while its %more is true, or else at random."""
    body += "" if "%more =" in body else "\n%more = call i1 @again()"
    blocks = f"{before}\nbr label %loop\nloop:\n{body}\nbr i1 %more, label %loop, label %exit\nexit:\n{after}"
    return straight(arguments, blocks, declarations)
