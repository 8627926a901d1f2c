"""Ordinary interpreter work: JSON, regular expressions, sorting and recursion."""
import json
import re
import sys


def fibonacci(number: int) -> int:
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


for _ in range(int(sys.argv[1])):
    text = json.dumps([{"id": i, "name": f"item-{i * 7919 % 1009}"} for i in range(3000)])
    names = sorted(json.loads(text), key=lambda item: str(item["name"]))
    numbers = sum(int(digits) for digits in re.findall(r"\d+", text)) + fibonacci(22)
