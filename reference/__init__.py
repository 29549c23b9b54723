"""The one slow and obvious implementation of LLVM IR, which the tests and the fuzzer hold tripcount to."""
