"""Writes a pprof file and perf script text into a folder, as inputs for reader_fuzz.c."""
import gzip
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from pprof_files import field, message, profile, sample  # noqa: E402

AS_IT_IS, WITH_FILTERS, COUNTED = 1, 2, 16

CHAINS = b"""# header
my prog 7/8 [001] U 5.000001: 3000 cpu-clock:u:
\t            13d4 _ZN1a1bEi+0x14
  a.cc:5 (inlined)
\t            13d4 f(int)+0x14 (/bin/app)
\tffffffff816fc40d [unknown] ([kernel.kallsyms])

app 7 5.1: PERF_RECORD_LOST lost 3
"""
FLAT = b"             app     7          1 page-faults:      55fccc10f3d4 main+0x1 (/bin/app)\n"


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    labelled = field(2, message(3, 2, message(8, 0, 42)) + field(3, message(8, 5)))
    plain = profile(sample([1, 2], 5), labelled, field(11, message(1, 2)), field(12, 1))
    paired = field(1, message(3, 0)) + profile(sample([1], 2, 9), unit=b"bytes", name=b"samples")
    for index, body in enumerate([plain, paired, gzip.compress(plain), CHAINS, FLAT]):
        for flags in 0, WITH_FILTERS, COUNTED:
            (folder / f"import-{index}-{flags}").write_bytes(bytes([AS_IT_IS | flags]) + body)


if __name__ == "__main__":
    main()
