"""Large x86-64 programs and many libraries for programs/chains.c, kept under the build folder."""
import functools
import hashlib
import random
import shutil
from collections.abc import Callable
from pathlib import Path

from running import BUILD, PROGRAMS, ROOT, SCRATCH, run, write_back

CACHE = BUILD / "bench"
BLOCK_FUNCTIONS = 10_000
SMALL_BLOCKS, LARGE_BLOCKS = 1, 105
HOT_FUNCTIONS = 2_000
SAVED_REGISTERS = ["rbx", "rbp", "r12", "r13", "r14", "r15"]
ADD_TO_RAX = 0x01c08348
BUILD_ID = bytes(range(0xa0, 0xb4))


def function(index: int) -> str:
    """About 1 KB of code. It saves up to six registers, and leaves no frame pointer in rbp."""
    choose = random.Random(index)
    saved = choose.sample(SAVED_REGISTERS, choose.randint(0, len(SAVED_REGISTERS)))
    frame = 16 * choose.choice([0, 1, 2, 3, 5, 8, 13, 40, 260]) + (0 if len(saved) % 2 else 8)
    name = f"generated_function_{index}"
    lines = [".p2align 4", f".type {name}, @function", f"{name}:", ".cfi_startproc"]
    for register in saved:
        lines += [f"push %{register}", ".cfi_adjust_cfa_offset 8",
                  f".cfi_rel_offset %{register}, 0", f"mov ${index}, %{register}"]
    lines += [f"sub ${frame}, %rsp", f".cfi_adjust_cfa_offset {frame}",
              f".fill {choose.randint(20, 220)}, 4, {ADD_TO_RAX}", "add $8, %rdi", "call *-8(%rdi)",
              f".fill {choose.randint(20, 220)}, 4, {ADD_TO_RAX}",
              f"add ${frame}, %rsp", f".cfi_adjust_cfa_offset -{frame}"]
    for register in reversed(saved):
        lines += [f"pop %{register}", ".cfi_adjust_cfa_offset -8", f".cfi_restore %{register}"]
    return "\n".join([*lines, "ret", ".cfi_endproc", f".size {name}, . - {name}"])


def assemble(count: int) -> Path:
    source, block = SCRATCH / "block.s", SCRATCH / "block.o"
    source.write_text("\n".join([
        ".text", *map(function, range(count)),
        '.section function_table, "a"', ".p2align 2", ".globl table, table_end", "table:",
        *(f".long generated_function_{index} - ." for index in range(count)), "table_end:",
        '.section .note.GNU-stack, ""', ""]))
    run(["cc", "-c", source, "-o", block])
    return block


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder that is filled again only when its sources have changed."""
    sources = Path(__file__).read_bytes() + (ROOT / "tests/bench/programs/chains.c").read_bytes()
    digest = hashlib.sha256(sources).hexdigest()
    folder = CACHE / name
    stamp = folder / "stamp"
    if not stamp.exists() or stamp.read_text() != digest:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        stamp.write_text(digest)
    return folder


def link_program(blocks: int, folder: Path) -> None:
    """One block is assembled; its copies get names of their own."""
    block = assemble(BLOCK_FUNCTIONS)
    copies = [folder / f"{number}.o" for number in range(blocks)]
    for number, copy in enumerate(copies):
        run(["objcopy", f"--prefix-symbols=block_{number}_", block, copy])
    run(["cc", "-fuse-ld=lld", "-pthread", PROGRAMS / "chains.o", *copies, "-ldl",
         "-o", folder / "chains"], limit=600)
    for copy in copies:
        copy.unlink()
    write_back(folder / "chains")


def program(blocks: int) -> Path:
    return cached(f"program-{blocks}", functools.partial(link_program, blocks)) / "chains"


def link_libraries(count: int, folder: Path) -> None:
    """One library is linked; its copies get build ids of their own."""
    first = SCRATCH / "library.so"
    run(["cc", "-shared", f"-Wl,--build-id=0x{BUILD_ID.hex()}", assemble(HOT_FUNCTIONS // count),
         "-o", first])
    for number in range(count):
        build_id = hashlib.sha1(f"{number} of {count}".encode()).digest()
        (folder / f"lib{number}.so").write_bytes(first.read_bytes().replace(BUILD_ID, build_id))


def libraries(count: int) -> list[Path]:
    """Together they hold HOT_FUNCTIONS functions."""
    return sorted(cached(f"libraries-{count}", functools.partial(link_libraries, count))
                  .glob("*.so"))
