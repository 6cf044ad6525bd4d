"""Small pieces of terminal text."""

from collections.abc import Sequence


def printable(text: object) -> str:
    """Names and messages come from users' files; an escape sequence in one must not reach the terminal."""
    text = str(text)
    return text if text.isprintable() else "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    hours, minutes = divmod(int(seconds) // 60, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {int(seconds) % 60} s"


def number(value: object) -> str:
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Indented lines, with the first column to the left and the others to the right."""
    cells = [[printable(number(cell)) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  " + "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in cells]
