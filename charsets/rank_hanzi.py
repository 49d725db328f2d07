"""Write data/frequency.txt from the word counts in jieba's dict.txt.

python -m fontforge_pipeline.charsets.rank_hanzi dict.txt
"""

import sys
import textwrap
from collections import Counter
from pathlib import Path

from fontforge_pipeline.charsets.sets import DATA_DIRECTORY, NAMED_CHARSETS, is_hanzi

_HEADER = "# GB2312's hanzi, commonest first, by the word counts of jieba 0.42.1 (Sun Junyi, MIT)."


def rank_hanzi(dictionary: Path) -> None:
    counts: Counter[str] = Counter()
    for line in dictionary.read_text("utf-8").splitlines():
        word, count, _ = line.split()
        for char in word:
            counts[char] += int(count)
    ordered = sorted(filter(is_hanzi, NAMED_CHARSETS["gb2312"]()), key=lambda char: -counts[char])
    lines = [_HEADER, *textwrap.wrap("".join(ordered), 50)]
    (DATA_DIRECTORY / "frequency.txt").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    rank_hanzi(Path(sys.argv[1]))
