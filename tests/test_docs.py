"""The README, the changelog and docs/*.md stay true. A block's fence says what is done with it:

- `sh` and `python` blocks run in order, each page in a folder of its own that holds the dataset `fingers`.
  An `sh` block holds `openveinnet` commands only. Each must end in 0, unless its comment says "status N".
- `console` blocks are not run, but their `openveinnet` commands must fit the command's options.
- `py` blocks are not run, but must compile, and their imports must work.
"""

import ast
import inspect
import pkgutil
import re
import shlex
import shutil
import tomllib
from functools import cache
from itertools import groupby, takewhile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

import openveinnet
from openveinnet import cli
from openveinnet.synthetic import write_dataset

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PEOPLE = 4  # in `fingers`, and in any set that a page makes, unless it asks for at most:
MOST_PEOPLE = 16

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks(page, *languages):
    return [token for token in tokens(page) if token.type == "fence" and token.info in languages]


def commands(block):
    """The words of each command in a block, and its line."""
    for line in block.content.replace("\\\n", " ").splitlines():
        words = shlex.split(line.removeprefix("$ "), comments=True)
        for is_operator, command in groupby(words, lambda word: word in ("&&", "||", "|", "&")):
            if not is_operator and (command := list(command))[0] != "echo":
                yield command, line


def run(words, line):
    """In this process, and never a command that would train, time, listen, or reach for a server."""
    unfit = re.search(r"^openveinnet (train|bench|serve)|://|--scheduler", " ".join(words))
    assert words[0] == "openveinnet" and not unfit, f"fence this as console: {line}"
    if words[1] == "synth":
        asked = int(words[words.index("--people") + 1]) if "--people" in words else MOST_PEOPLE + 1
        words += [f"--people={PEOPLE}"] * (asked > MOST_PEOPLE)
    stated = re.search(r"#.*?status (\d)", line)
    assert cli.main(words[1:]) == (int(stated[1]) if stated else 0), line


@pytest.fixture(scope="module")
def fingers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    write_dataset(folder, people=PEOPLE)
    return folder


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh", "python")], ids=lambda page: page.name)
def test_examples_run(page, fingers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    for name in "OPENVEINNET_GALLERY", "OPENVEINNET_KEY_FILE":
        monkeypatch.delenv(name, raising=False)
    # Plots take seconds a page, and the tests of the reports draw them.
    monkeypatch.setattr("openveinnet.reports.folder._write_page", lambda *_, **__: None)
    lines = [" ".join(words) for block in blocks(page, "sh") for words, _ in commands(block)]
    if not any(re.search(r"synth .*--out fingers( |$)", line) for line in lines):
        shutil.copytree(fingers, "fingers")
    names = {}
    for block in blocks(page, "sh", "python"):
        if block.info == "python":
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), names)
        else:
            for words, line in commands(block):
                run(words, line)


def check_usage(words):
    """The command and its options exist, and take what follows them. Values may be placeholders."""
    command = typer.main.get_command(cli.app)
    while hasattr(command, "get_command") and words and not words[0].startswith("-"):
        command = command.get_command(None, words[0])
        assert command, f"there is no command {words[0]}"
        words = words[1:]
    context = command.context_class(command, **command.context_settings)
    given, surplus, _ = command.make_parser(context).parse_args(words)
    assert not surplus
    assert "help" in given or all(given.get(each.name) for each in command.params if each.required)


@each_page
def test_examples_that_are_not_run_fit_the_product(page):
    for block in blocks(page, "console"):
        for words, line in commands(block):
            for place, word in enumerate(words):
                starts = place == 0 or words[place - 1] == "-m" or "=" in words[place - 1]
                if starts and Path(word).name == "openveinnet":
                    print(line)
                    check_usage(list(takewhile(lambda word: word != ">", words[place + 1 :])))
    for block in blocks(page, "py"):
        body = ast.parse(block.content).body
        imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
        exec(compile(ast.Module(imports, []), page, "exec"), {})
    for block in blocks(page, "toml"):
        assert tomllib.loads(block.content)


@pytest.mark.parametrize("line", ["evalute set", "evaluate set --uot out", "compare a", "gallery list all"])
def test_wrong_usage_would_be_noticed(line):
    with pytest.raises((AssertionError, typer.TyperException)):
        check_usage(line.split())


def anchors(page):
    """As GitHub derives them from the headings."""
    found = tokens(page)
    titles = [found[place + 1].content for place, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links_lead_somewhere(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    broken = []
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        url = urlsplit(link)
        target = (page.parent / unquote(url.path)).resolve() if url.path else page
        inside = target.exists() and target.is_relative_to(ROOT.resolve())
        if not url.scheme and not (inside and (not url.fragment or unquote(url.fragment) in anchors(target))):
            broken.append(link)
    assert not broken


def documented_calls(text):
    """The calls that head a table's rows, with their parameters. `.b()` after `A.a()` stands for `A.b()`."""
    for cell in re.findall(r"^\| (.*?) \|", text, re.M):
        calls = re.findall(r"`([\w.]+)\((.*?)\)`", cell)
        for name, listed in calls:
            yield calls[0][0].rpartition(".")[0] + name if name.startswith(".") else name, listed


def test_the_api_page_lists_every_name_with_its_parameters():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in openveinnet.__all__ if not re.search(rf"`{name}[`(]", text)] == []
    calls = list(documented_calls(text))
    assert calls
    for name, listed in calls:
        call = pkgutil.resolve_name(f"openveinnet.{name}")
        parameters = [each for each in inspect.signature(call).parameters if each != "self"]
        shown = re.findall(r"(?:^|, )(\w+)", listed)
        assert shown == (parameters[: len(shown)] if listed.endswith("…") else parameters), name
