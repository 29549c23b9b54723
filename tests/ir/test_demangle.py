import pytest

from tripcount.ir.demangle import aliases, demangle

KERNEL = "8__main__6kernelB2v1B8c8tJTIeFE5ArrayIdLi1E1C7mutable7alignedEx"


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("_Z3sumPKdi", "sum"),
        ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"),
        ("_ZN1A3maxIiEET_S1_", "A::max"),
        ("_ZN1AltERKS_", "A::operator<"),
        ("_ZN1A4nameB5cxx11Ev", "A::name"),
        ("?f@A@@QEAAXH@Z", "A::f"),
        ("_ZN5loops3dot17h0123456789abcdefE", "loops::dot"),
        ("_ZN42_$LT$a..Zip$LT$A$GT$$u20$as$u20$b..Ite$GT$4next17h0123456789abcdefE", "a::Zip::next"),
        ("_RINvCs1234_5loops3dotdE", "loops::dot"),
        (f"_ZN{KERNEL}", "__main__.kernel"),
        (f"_ZN7cpython{KERNEL}", "cpython.__main__.kernel"),
        (f"cfunc._ZN{KERNEL}", "cfunc.__main__.kernel"),
        ("_ZN1m4make12_3clocals_3e12_3clambda_3eB3v12B1cEx", "m.make.<lambda>"),
        ("_ZN1m11z_c3_a4hlenB2v1B1cEx", "m.zählen"),
        ("_ZN1m8sum_3d_bB2v1B1cEx", "m.sum_3d_b"),
    ],
)
def test_short_names(name, short):
    assert demangle(name) == short


@pytest.mark.parametrize(
    "name", ["main", "", "_Z", "_ZN3a", "_Random", "?", "_Z1f" + "P" * 5000 + "i"], ids=len
)
def test_other_names_are_left_alone(name):
    assert demangle(name) == name
    assert aliases(name) == (name,)


def test_aliases():
    assert aliases("_ZN1a1b1fEi") == ("_ZN1a1b1fEi", "a::b::f", "b::f", "f", "a::b::f(int)")
    assert "kernel" in aliases(f"_ZN{KERNEL}")
    assert "kernel" not in aliases(f"_ZN7cpython{KERNEL}")
