"""Numba works out broadcast and reshaped shapes in loops over the axes, and leaves LLVM to unroll them.

Nothing is unrolled here, so a shape would be lost in memory. These do the same work axis by axis.
"""

from __future__ import annotations

import re
from typing import Any

from numba.core import cgutils

# It writes only the new strides, though its declaration does not say so.
_RESHAPE = re.compile(r'^(declare i32 @"numba_attempt_nocopy_reshape")\((.*)\)$', re.MULTILINE)
_NEW_STRIDES = 5
_CHANGED = "total size of new array must be unchanged"


def broadcast_onto(builder: Any, source_axes: Any, source: Any, target_axes: Any, target: Any) -> Any:
    """Widens the shape at `target` to take in that at `source`. Gives 1, or 0 if they do not agree."""
    one, agree = cgutils.intp_t(1), cgutils.true_bit
    skipped = target_axes.constant - source_axes.constant
    if skipped < 0 or not target_axes.constant:
        return cgutils.intp_t(0)
    for axis in range(source_axes.constant):
        place = cgutils.gep_inbounds(builder, target, skipped + axis)
        new, old = builder.load(cgutils.gep_inbounds(builder, source, axis)), builder.load(place)
        is_free = builder.icmp_signed("==", old, one)
        fits = builder.or_(builder.icmp_signed("==", new, old), builder.icmp_signed("==", new, one))
        agree = builder.and_(agree, builder.or_(is_free, fits))
        builder.store(builder.select(is_free, new, old), place)
    return builder.zext(agree, cgutils.intp_t)


def complete_shape(context: Any, builder: Any, size: Any, shape: Any, axes: int) -> None:
    """Fills in the one negative length at `shape`, if there is one, so that the array has `size` items."""

    def refuse(condition: Any, message: str) -> None:
        with cgutils.if_unlikely(builder, condition):
            context.call_conv.return_user_exc(builder, ValueError, (message,))

    zero, one = cgutils.intp_t(0), cgutils.intp_t(1)
    places = [cgutils.gep_inbounds(builder, shape, axis) for axis in range(axes)]
    lengths = [builder.load(place) for place in places]
    if axes == 1:  # as in `ravel`, where nothing need be divided
        is_given = builder.not_(cgutils.is_neg_int(builder, lengths[0]))
        refuse(builder.and_(is_given, builder.icmp_signed("!=", lengths[0], size)), _CHANGED)
        builder.store(size, places[0])
        return
    known, has_gap = one, cgutils.false_bit
    for length in lengths:
        is_gap = cgutils.is_neg_int(builder, length)
        refuse(builder.and_(has_gap, is_gap), "multiple negative shape values")
        known, has_gap = builder.mul(known, builder.select(is_gap, one, length)), builder.or_(has_gap, is_gap)
    is_empty = builder.icmp_signed("==", known, zero)
    missing = builder.select(is_empty, zero, builder.sdiv(size, builder.select(is_empty, one, known)))
    total = builder.mul(known, builder.select(has_gap, missing, one))
    refuse(builder.icmp_signed("!=", total, size), _CHANGED)
    for place, length in zip(places, lengths, strict=True):
        builder.store(builder.select(cgutils.is_neg_int(builder, length), missing, length), place)


def declare_effects(text: str) -> str:
    def annotate(found: re.Match[str]) -> str:
        parameters = [
            each.replace("* ", "* captures(none) " + "readonly " * (place != _NEW_STRIDES))
            for place, each in enumerate(found[2].split(", "))
        ]
        return f"{found[1]}({', '.join(parameters)}) memory(argmem: readwrite)"

    return _RESHAPE.sub(annotate, text)
