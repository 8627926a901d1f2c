"""About half a second of work for real programs, which Debian builds without frame pointers."""

PYTHON_WORK = """
import json, re, zlib
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
for round in range(10):
    rows = sorted(({"id": i * 7919 % 10007, "name": f"row {i}"} for i in range(10000)),
                  key=lambda row: (row["id"], fib(4)))
    text = json.dumps(rows)
    zlib.compress(re.sub(r"\\d+", lambda match: str(int(match[0]) + 1), text).encode())
"""
SQL_WORK = """
create table t as with recursive n(i) as (select 1 union all select i + 1 from n limit 200000)
    select i, hex(i * 7919 % 100003) as name, i % 97 as kind from n;
create index names on t(name);
select kind, count(distinct name), max(replace(name, '3', 'x')) from t group by kind;
"""

# By the name of the process that does the work.
REAL_PROGRAMS = {
    "sqlite3": ["sqlite3", ":memory:", SQL_WORK],
    "python3": ["/usr/bin/python3", "-c", PYTHON_WORK],
    "cc1plus": ["g++", "-O2", "-S", "-include", "regex", "-x", "c++", "/dev/null", "-o", "out.s"],
}
