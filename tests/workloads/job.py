"""A program of docs/recipes.md. It is slow because dedupe searches a list."""
import zlib


def dedupe(words: list[str]) -> list[str]:
    seen: list[str] = []
    for word in words:
        if word not in seen:
            seen.append(word)
    return seen


class Archive:
    def pack(self, words: list[str]) -> bytes:
        return zlib.compress(" ".join(words * 30).encode())


def main() -> None:
    words = [f"word-{number * 7919 % 6007}" for number in range(20000)]
    Archive().pack(dedupe(words))


main()
