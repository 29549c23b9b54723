"""Fuzzers whose programs are written in C and compiled by clang."""
