"""Formatted output in C and C++, and the names of the standard streams.

The effects of an entry with a `stream` hold only if that operand is one of the library's own. Any other
may write to a buffer of the program's, or run its code.
"""

from __future__ import annotations

import re
from dataclasses import replace

from tripcount.ops.operation import MemoryEffects, Operation, each

_STD = r"_ZNSt\d+__(?:1|2|ndk1)"  # libc++'s namespace
# In C these variables point to the streams, and in C++ they are the streams.
STREAM_POINTERS = frozenset({"stdout", "stderr", "__stdoutp", "__stderrp"})
STREAM_OBJECT = re.compile(rf"(_ZSt|{_STD})4c(out|err|log)E?")
# What these return belongs to the library too.
STREAM_GETTER = re.compile(r"fopen(64)?|tmpfile(64)?|__acrt_iob_func")
FACET_GETTER = re.compile(r"_ZNKSt\d+__\w+6locale9use_facet\w+")
# A module that mentions one of these may make a standard stream run its own code.
STREAM_HOOK = re.compile(
    r"register_printf_\w+|_ZNSt\w*(9basic_ios\w+(5rdbuf|3tie)\w*EP\w+|5imbue\w+|17register_callback\w+)"
)

# Each makes a stream write to the buffer that is its second operand, unless that is null.
BUFFER_SETTERS = frozenset({"setvbuf", "setbuf", "setbuffer"})
# Of what `use_facet` gives, only this facet is known. Any other may be the program's own.
CTYPE_FACET = re.compile(rf"{_STD}5ctypeIcE2idE")
# These make floats from text, or read back what has been written to a file.
READER = re.compile(
    r"(__isoc\d\d_)?(v?[fs]scanf|strto(d|f|ld)(_l)?)|atof|(__)?fread\w*|p?read(64)?|getline|fgets|mmap(64)?"
    r"|_ZN?St\w*(10from_chars|13basic_filebuf|14basic_ifstream)\w+|_ZNSi\w+"
)

_OUTPUT = MemoryEffects(sets_errno=True, library_state=True, prints=True)
_CONVERSION = re.compile(rb"%(?:wf|[^%aAbBcCdeEfFgGimnopsSuxX])*(.)", re.DOTALL)


def converts(format: bytes, letter: bytes) -> bool:
    """Say whether a format has a conversion such as `%n`, which writes through one of the arguments."""
    return letter in _CONVERSION.findall(format)


def _printers(stem: str, leading: str, effects: MemoryEffects, checks: str = "i") -> list[Operation]:
    """Make a function, its twin that takes a `va_list`, and the fortified version of each.

    `leading` is the signature of the operands before the format. Fortification adds `checks` to them.
    """
    return [
        Operation(
            name.format(f"{prefix}{stem}"),
            signature=f"{before}p{'.' if prefix else '.*'}>i",
            memory=replace(effects, format=len(before), takes_list=bool(prefix)),
            derivative={},
        )
        for prefix in ("", "v")
        for name, before in (("{}", leading), ("__{}_chk", leading + checks))
    ]


def _writers(names: str, signature: str, stream: int | None) -> list[Operation]:
    both = " ".join(f"{name} {name}_unlocked" for name in names.split())
    return each(both, signature=signature, memory=replace(_OUTPUT, stream=stream), derivative={})


LIBRARY = (
    *_printers("printf", "", _OUTPUT),
    *_printers("fprintf", "p", replace(_OUTPUT, stream=0)),
    *_printers("dprintf", "i", _OUTPUT),
    *_printers("sprintf", "p", MemoryEffects(writes=(0,), sets_errno=True), "ii"),
    *_printers("snprintf", "pi", MemoryEffects(writes=(0,), length=1, sets_errno=True), "ii"),
    *each("puts perror", signature="p>.", memory=_OUTPUT, derivative={}),
    *_writers("putchar", "i>i", None),
    *_writers("fputc putc", "ip>i", 1),
    *_writers("fputs", "pp>i", 1),
    *_writers("fwrite", "piip>i", 3),
    *_writers("fflush", "p>i", 0),
)

_TAG = r"(B\d+[a-z]+\d+)?"  # libc++ marks what it defines in headers with its version
_SCALAR = "([a-jlmstxy]|PKv)"
_OSTREAM = rf"{_STD}13basic_ostreamIcNS_11char_traitsIcEEE"
_INSERTERS = (
    rf"_ZNSo(lsE{_SCALAR}|9_M_insertI{_SCALAR}EERSoT_|3putEc|5flushEv|5writeEPKc[lix])",
    r"_ZSt(16__ostream_insert|4endl|5flush)IcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_(PKS3_[lix])?",
    r"_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_(PK)?[ach]",
    r"_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St\d+_Set(w|precision|base|fillIS3_E)",
    r"_ZStlsIcSt11char_traitsIcESaIcEERSt13basic_ostreamIT_T0_ES7_RKNSt7__cxx1112basic_stringIS4_S5_T1_EE",
    rf"{_OSTREAM}(ls{_TAG}E{_SCALAR}|3putEc|5flushEv|5writeEPKc[lix])",
    rf"{_STD}(24__put_character_sequence|4endl|5flush){_TAG}IcNS_11char_traitsIcEEEERNS_13basic_ostream\w+",
    rf"{_STD}ls{_TAG}INS_11char_traitsIcEEEERNS_13basic_ostreamIcT_EES6_(PK)?[ach]",
    rf"{_STD}ls{_TAG}IcNS_11char_traitsIcEE(NS_9allocatorIcEE)?EERNS_13basic_ostreamIT_T0_EES[79]_RKNS_"
    r"(8__iom_t[356]E|12basic_stringIS6_S7_T1_EE)",
)
_ON_STREAM = replace(_OUTPUT, stream=0)
_MANIPULATORS = "boolalpha noboolalpha showpoint showpos left right dec hex oct fixed scientific defaultfloat"
MANIPULATOR = re.compile(
    rf"(_ZSt|{_STD})({'|'.join(f'{len(each)}{each}' for each in f'endl flush {_MANIPULATORS}'.split())})\w+"
)

# The name of each is a pattern for its members. Inlined code calls those that do not return the stream.
FAMILIES = (
    Operation("|".join(_INSERTERS), signature="p.*>p", memory=replace(_ON_STREAM, returns=0), derivative={}),
    Operation(
        rf"_ZNSolsEPFR\w+|{_OSTREAM}ls{_TAG}EPFR\w+",
        signature="pp>p",
        memory=replace(_ON_STREAM, returns=0, manipulator=1),
        derivative={},
    ),
    Operation(
        r"_ZNKSt5ctypeIcE13_M_widen_initEv|_ZNSt9basic_iosIcSt11char_traitsIcEE5clearESt12_Ios_Iostate"
        rf"|{_STD}8ios_base5clearEj",
        signature="pi?>v",
        memory=_ON_STREAM,
        derivative={},
    ),
    Operation(
        r"_ZNKSt\d+__\w+8ios_base6getlocEv",
        signature="pp>v",
        memory=replace(_OUTPUT, writes=(0,), stream=1),
        derivative={},
    ),
    Operation(FACET_GETTER.pattern, signature="pp>p", memory=_OUTPUT, derivative={}),
    Operation(rf"{_STD}6localeD1Ev", signature="p>.", memory=replace(_OUTPUT, writes=(0,)), derivative={}),
)
# `std::endl` widens its newline by a virtual call on the stream's `ctype` facet.
WIDEN = Operation("std::ctype<char>::do_widen", signature="pi>i", memory=_ON_STREAM, derivative={})
