"""Every table compiles in a two-column paper, and stays inside its column or its page."""

import random

import pytest

from openveinnet.reports import Table
from openveinnet.reports.formats import latex
from tests.typesetting import typeset

NAMES = [
    "mcp",
    "out/runs/a_model_that_was_trained_for_long/with_a_seed_of_0/WIDE_MMMMMMMM_WWWWWW/model.onnx",
    "=1+1 [a]|<b>_50%&\\input{x}\n$#~^ --flag",
    "José Ångström-Ęą β=0.5 ±×† 指静脉 Вена 🙂",
    "openveinnet + mcp against a method with a long name of many words",
]
CELLS = [
    "0.00%\n(0.00–0.00036)",
    "−1.82\n(−12.50 to +3.00)",
    "3.17 (2.12–4.22)",
    "not measurable",
    "-0.5",
    "",
]
CELLS += ["362,000,000", "1.91e-06", *NAMES]


def written(tables, folder):
    (folder / "tables.tex").write_text(latex(tables), "utf-8")
    return [folder / "tables.tex"]


def test_tables_of_any_size_and_with_any_names_fit(tmp_path):
    draw = random.Random(0)
    tables = []
    for columns, rows in [*((draw.randint(1, 5), 2) for _ in range(25)), (14, 3), (3, 70)]:
        kinds = [draw.sample(CELLS[: draw.choice([8, 8, 13])], 2) for _ in range(columns)]
        header = ["", *(draw.choice(["EER", "TAR at FAR 0.1%", *NAMES[:2]]) for _ in kinds)]
        names = NAMES[: draw.choice([1, 5])]
        body = [[draw.choice(names), *map(draw.choice, kinds)] for _ in range(rows)]
        tables.append(Table(f"Against {draw.choice(NAMES)}", header, body, "A note."))
    typeset(written(tables, tmp_path), tmp_path)


@pytest.mark.slow
def test_the_width_of_no_character_is_underrated(tmp_path):
    """Each table is as wide as the estimate lets a column be."""
    characters = [chr(code) for code in range(0x21, 0x180) if chr(code).isprintable()] + list("αωΔ×−–—…“")
    tables = [
        Table("Wide", [character] * 9, [[character * 20, *[character * 3] * 8]]) for character in characters
    ]
    paths = [tmp_path / f"{start}.tex" for start in range(0, len(tables), 10)]
    for number, path in enumerate(paths):
        path.write_text(latex(tables[10 * number : 10 * number + 10]), "utf-8")
    typeset(paths, tmp_path)


def test_a_minus_is_no_dash():
    cells = ["−1.82\n(−2.50 to +3.00)", "-0.5", "1.9e-06", "1.00–2.00", "fv-2"]
    text = latex([Table("Signs", ["", *"abcde"], [["x", *cells]])])
    assert r"x & $-$1.82 & $-$0.5 & 1.9e$-$06 & 1.00--2.00 & fv-2 \\" in text and "($-$2.50 to +3.00)" in text


def test_a_narrow_table_takes_one_column_and_a_wide_one_both():
    narrow, wide = (Table("T", ["", *"x" * n], [["m", *["3.17 (2.12–4.22)"] * n]]) for n in (3, 6))
    assert r"\begin{table}" in latex([narrow]) and r"\begin{table*}" in latex([wide])
