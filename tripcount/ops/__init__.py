"""One table of what each opcode, intrinsic and known library function does. Start at `table.operation_of`."""
