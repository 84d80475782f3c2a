"""Turns kernels into machine code in this process, through llvmlite. Nothing touches the disk."""

import ctypes
import functools
from collections.abc import Iterable

import llvmlite.binding as llvm  # type: ignore[import-untyped]

from .emitter import write_loop, write_product
from .kernels import Kernel, Loop
from .writer import Writer

KernelType = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p)

# The kernel that runs others. Its argument lists pairs of a kernel and that one's argument, up to
# a null. It stops at the first that fails.
_RUN = """
define i32 @run(ptr %table) {
entry:
  br label %next
next:
  %at = phi ptr [%table, %entry], [%following, %call]
  %kernel = load ptr, ptr %at
  %is_done = icmp eq ptr %kernel, null
  br i1 %is_done, label %end, label %call
call:
  %place = getelementptr ptr, ptr %at, i64 1
  %following = getelementptr ptr, ptr %at, i64 2
  %argument = load ptr, ptr %place
  %status = call i32 %kernel(ptr %argument)
  %is_fine = icmp eq i32 %status, 0
  br i1 %is_fine, label %next, label %end
end:
  %result = phi i32 [0, %next], [%status, %call]
  ret i32 %result
}
"""
# The kernel that has threads run others side by side. Its argument lists three functions of OpenMP,
# the number of pairs, and the pairs.
_SPREAD = """
define i32 @spread(ptr %table) {
  %parallel = load ptr, ptr %table
  call void %parallel(ptr @take_parts, ptr %table, i32 0, i32 0)
  ret i32 0
}
define void @take_parts(ptr %table) {
entry:
  %head = load {ptr, ptr, ptr, i64}, ptr %table
  %get_number = extractvalue {ptr, ptr, ptr, i64} %head, 1
  %get_threads = extractvalue {ptr, ptr, ptr, i64} %head, 2
  %wide_count = extractvalue {ptr, ptr, ptr, i64} %head, 3
  %count = trunc i64 %wide_count to i32
  %pairs = getelementptr ptr, ptr %table, i64 4
  %number = call i32 %get_number()
  %threads = call i32 %get_threads()
  br label %next
next:
  %part = phi i32 [%number, %entry], [%following, %call]
  %exists = icmp ult i32 %part, %count
  br i1 %exists, label %call, label %end
call:
  %place = getelementptr {ptr, ptr}, ptr %pairs, i32 %part
  %pair = load {ptr, ptr}, ptr %place
  %kernel = extractvalue {ptr, ptr} %pair, 0
  %argument = extractvalue {ptr, ptr} %pair, 1
  %status = call i32 %kernel(ptr %argument)
  %following = add i32 %part, %threads
  br label %next
end:
  ret void
}
"""


class Machine:
    """A processor, with the kernels that have been built for it so far."""

    def __init__(self, triple: str, cpu: str, features: str) -> None:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        offered = set(features.split(","))
        # Floats in a vector register, and the number of such registers.
        self.lanes = 16 if "+avx512f" in offered else 8 if "+avx" in offered else 4
        self.registers = 16 if triple.startswith("x86") and self.lanes < 16 else 32
        target = llvm.Target.from_triple(triple)
        self.code_generator = target.create_target_machine(cpu, features, opt=2, jit=True)
        self._addresses: dict[Kernel, int] = {}

    def module(self, kernels: dict[str, Kernel]) -> llvm.ModuleRef:
        writers = {Writer(name, len(each.strides)): each for name, each in kernels.items()}
        for writer, kernel in writers.items():
            if isinstance(kernel, Loop):
                write_loop(writer, kernel, self.lanes)
            else:
                write_product(writer, kernel, self.lanes, self.registers)
        declarations = sorted({line for each in writers for line in each.declarations})
        module = llvm.parse_assembly("\n".join([*(w.finish() for w in writers), *declarations]))
        module.verify()  # The code generator would end the process over a mistake.
        return module

    def addresses(self, kernels: Iterable[Kernel]) -> dict[Kernel, int]:
        new = dict.fromkeys(each for each in kernels if each not in self._addresses)
        if named := {f"kernel{n}": each for n, each in enumerate(new, len(self._addresses))}:
            self._engine.add_module(self.module(named))
            self._engine.finalize_object()
            self._addresses |= {k: self._engine.get_function_address(n) for n, k in named.items()}
        return self._addresses

    def address_of(self, name: str, source: str) -> int:
        """Of a function that is given as LLVM IR."""
        (module := llvm.parse_assembly(source)).verify()
        self._engine.add_module(module)
        self._engine.finalize_object()
        return int(self._engine.get_function_address(name))

    @functools.cached_property
    def run_address(self) -> int:
        return int(self._engine.get_function_address("run"))

    @functools.cached_property
    def spread_address(self) -> int:
        return int(self._engine.get_function_address("spread"))

    @functools.cached_property
    def _engine(self) -> llvm.ExecutionEngine:
        return llvm.create_mcjit_compiler(llvm.parse_assembly(_RUN + _SPREAD), self.code_generator)


@functools.cache
def host() -> Machine:
    features = llvm.get_host_cpu_features().flatten()
    return Machine(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)
