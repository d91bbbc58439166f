from dataclasses import dataclass
from typing import Literal

import pytest

from openveinnet.support.config import MAX_CONFIG_BYTES, merge, override, parse_setting, read_toml
from openveinnet.support.errors import InputError


@dataclass(frozen=True)
class Inner:
    kernels: tuple[int, ...] = (3,)
    form: Literal["code", "printed"] = "code"


@dataclass(frozen=True)
class Outer:
    inner: Inner = Inner()
    rate: float = 0.1
    batch: int = 8
    snake: bool = True


def test_settings_change_nested_values_and_leave_the_rest():
    settings = ["inner.kernels=[9, 7]", "inner.form=printed", "rate=1", "batch=2", "batch=4"]
    assert override(Outer(), merge(*map(parse_setting, settings))) == Outer(Inner((9, 7), "printed"), 1.0, 4)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("bach=4", "did you mean batch"),
        ("inner.zzz=4", "'inner.zzz'; choose from kernels, form"),
        ("batch=4.5", "batch cannot be 4.5"),
        ("batch=true", "batch cannot be true"),
        ("batch='4'", "valid integer; write a number without quotes"),
        ("batch.size=4", "batch cannot be"),
        ("snake=1", "valid boolean"),
        ("rate=nan", "rate cannot be nan"),
        ("rate=2020-01-01", "rate cannot be"),
        ("inner=3", "table of settings"),
        ("inner.form=other", "'code' or 'printed'"),
        ("inner.kernels=[3, 'a']", "inner.kernels cannot be"),
        ("batch", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(setting, message):
    with pytest.raises(InputError, match=message) as caught:
        override(Outer(), parse_setting(setting))
    assert "\n" not in str(caught.value)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_bytes(b"\xef\xbb\xbfbatch = 4\r\n[inner]\r\nkernels = [5]\r\n")
    assert override(Outer(), read_toml(path)) == Outer(Inner((5,)), batch=4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read"),
        (b"batch = ", "not valid TOML"),
        ("a = 1\r\nbatch =\xa04".encode(), "line 2, column 8.* a no-break space"),
        (b"a = " + b"[\n" * 5000, "not valid TOML"),
        (b"a" + b".a" * 900 + b" = 1", "nested more than 16"),
        (b"\na" + b".a" * 30_000 + b" = 1", "line 2 of .* above the limit"),
        ("batch = 4".encode("utf-16"), "not UTF-8"),
        (b"#" * (MAX_CONFIG_BYTES + 1), "too large"),
    ],
    ids=["missing", "cut off", "pasted", "deep", "dotted", "long", "utf-16", "large"],
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    path = tmp_path / "recipe.toml"
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_toml(path)
