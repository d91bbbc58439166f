from collections import Counter
from itertools import product
from math import comb

import pytest

from openveinnet import InputError
from openveinnet.datasets import files, load_dataset, manifest
from tests.pictures import write_picture

# Each layout's pattern gives 2 people with 2 fingers of 2 captures; `also` holds what must be left out.
LAYOUTS = [
    ("mmcbnu", "Captured images/00{p}/{L}_Fore/0{s}.BMP", ["ROIs/00{p}/{L}_Fore/0{s}.bmp"]),
    (
        "fv-usm",
        "{nth}_session/raw_data/00{p}_{f}/01.jpg",
        ["{nth}_session/extractedvein/vein00{p}_{f}/01.jpg"],
    ),
    ("polyu", "FingerVein/{p}/f{f}/{s}/{p}_1_f{f}_{s}.bmp", []),
    (
        "polyu",
        "processed/FingerVein/Original/{p}/f{f}/{s}/{p}_1_f{f}_{s}.bmp",
        ["processed/FingerVein/Processed/Mask/{p}/f{f}/{s}/{p}_1_f{f}_{s}.bmp"],
    ),
    (
        "vera",
        "full/bf/00{p}-F/00{p}_{L}_{s}.png",
        ["full/pa/00{p}-F/00{p}_{L}_{s}.png", "cropped/bf/00{p}-F/00{p}_{L}_{s}.png"],
    ),
    ("sdumla", "00{p}/{hand}/index_{s}.bmp", ["__MACOSX/00{p}/{hand}/index_{s}.bmp"]),
    ("utfvp", "000{p}/000{p}_{f}_{s}_120509-135315.png", []),
]


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def expand(pattern):
    return [
        pattern.format(p=p, f=f, s=s, L="LR"[f - 1], hand=("left", "right")[f - 1], nth=("1st", "2nd")[s - 1])
        for p in (1, 2)
        for f in (1, 2)
        for s in (1, 2)
    ]


@pytest.mark.parametrize("case", [str, str.upper])
@pytest.mark.parametrize(("layout", "pattern", "also"), LAYOUTS)
def test_published_layouts(tmp_path, layout, pattern, also, case):
    touch(tmp_path / "download/inner", *(case(name) for each in (pattern, *also) for name in expand(each)))
    dataset = load_dataset(tmp_path)
    assert (dataset.layout, len(dataset.people), len(dataset.fingers)) == (layout, 2, 4)
    assert {c.path for c in dataset.captures} == {
        tmp_path / "download/inner" / case(n) for n in expand(pattern)
    }


def test_clutter_is_ignored_and_order_is_natural(tmp_path):
    touch(tmp_path, "10/10.BMP", "10/9.bmp", "2/1.bmp", "1/1.bmp", "01/1.bmp", "José/指 1.bmp", "figure.png")
    touch(tmp_path, "1/Thumbs.db", ".DS_Store", "1/._x.bmp", "__MACOSX/1/1.bmp")
    names = [c.path.relative_to(tmp_path).as_posix() for c in load_dataset(tmp_path).captures]
    assert names == ["01/1.bmp", "1/1.bmp", "2/1.bmp", "10/9.bmp", "10/10.BMP", "José/指 1.bmp"]


def test_veras_fakes_and_sexes_are_kept_apart(tmp_path):
    dataset = load_dataset(touch(tmp_path, *expand(LAYOUTS[4][1]), *expand(LAYOUTS[4][2][0])))
    assert [fake.finger for fake in dataset.fakes] == [capture.finger for capture in dataset.captures]
    assert set(dataset.columns["sex"].values()) == {"F"}
    assert len(dataset.subset(dataset.captures[:2]).fakes) == 2


@pytest.mark.parametrize("seeds", [1, 3])
def test_prepared_folders_may_keep_polyus_names(tmp_path, seeds):
    for seed, finger, shot in product(range(seeds), (1, 2), range(3)):
        touch(tmp_path, f"{seed}/{'test' if shot == seed else 'train'}/{finger + 2}/1_{shot}_f{finger}_1.bmp")
    dataset = load_dataset(tmp_path)
    assert (dataset.layout, dataset.people, dataset.fingers) == ("prepared", ("1",), ("3", "4"))
    assert [capture.part for capture in dataset.captures] == ["test", "train", "train"] * 2


def test_prepared_folders_pool_their_parts_but_not_their_seeds(tmp_path):
    touch(tmp_path, *(f"{s}/{part}/{f}/1.png" for s in (0, 1) for part in ("train", "test") for f in "ab"))
    dataset = load_dataset(tmp_path)
    assert [(c.finger, c.part) for c in dataset.captures] == [(f, p) for f in "ab" for p in ("test", "train")]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["notes.txt"], "no images"),
        (["a.png", "b.png"], "unknown layout.*2 images such as a.png.*one folder per finger"),
        (["ann/left/1.png", "bob/left/1.png"], "unknown layout"),
        (["001/left/index_1.bmp", "001/left/index_1.png"], "same capture"),
        (["001/left/index_1.bmp", "001/L_Fore/01.bmp"], "several datasets"),
    ],
)
def test_unusable_folders_say_why(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        load_dataset(touch(tmp_path, *names))


@pytest.mark.parametrize(
    ("name", "people", "genuine", "impostor"),
    [("vera", 55, 110, 23_980), ("sdumla", 20, 1_800, 257_040), ("fv-usm", 60, 3_600, 1_032_480)],
)
def test_real_pair_counts(shared, name, people, genuine, impostor):
    dataset = load_dataset(shared / "data" / name)
    same = sum(comb(size, 2) for size in Counter(c.finger for c in dataset.captures).values())
    assert (len(dataset.people), same, comb(len(dataset.captures), 2) - same) == (people, genuine, impostor)


def test_a_folder_beyond_a_limit_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="limit of 32 levels"):
        load_dataset(touch(tmp_path / "deep", "a/" * 33 + "1.png"))
    monkeypatch.setattr(files, "MAX_ENTRIES", 3)
    assert len(load_dataset(touch(tmp_path / "wide", "a/1.png", "a/2.png")).captures) == 2
    with pytest.raises(InputError, match="limit of 3 files and folders"):
        load_dataset(touch(tmp_path / "wide", "notes.txt"))


def test_links_that_lead_in_circles_are_passed_over(tmp_path):
    touch(tmp_path, "a/1.png", "b/1.png")
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "b/self").symlink_to("self")
    assert load_dataset(tmp_path).fingers == ("a", "b")


def test_a_manifest_beyond_its_size_is_refused(tmp_path):
    with (tmp_path / "set.csv").open("wb") as file:
        file.truncate(manifest.MAX_MEGABYTES * 2**20 + 1)
    with pytest.raises(InputError, match="limit is 64 MB"):
        load_dataset(tmp_path / "set.csv")


CLEAN = "path,person,finger,session\nx/1.png,01,=1+1,1\nx/2.png,José,<b>,2\n"


def read_manifest(folder, text):
    (touch(folder, "x/1.png", "x/2.png") / "set.csv").write_bytes(
        text if isinstance(text, bytes) else text.encode()
    )
    return [(c.path.name, c.person, c.finger, c.session) for c in load_dataset(folder / "set.csv").captures]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My captures;;;\n\n" + CLEAN.replace(",", ";") + ";;;\n",
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("/", "\\"),
        CLEAN.replace("path,person,finger", "Path,PERSON,Finger"),
    ],
)
def test_manifests_as_people_save_them(tmp_path, text):
    assert read_manifest(tmp_path, text) == [
        ("1.png", "01", "01/=1+1", "1"),
        ("2.png", "José", "José/<b>", "2"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN.replace("finger", "digit"), "no header"),
        (CLEAN.replace("person", "subject"), "no column named person"),
        (CLEAN.replace("x/2", "x/3"), "line 3: no such file"),
        (CLEAN.replace("x/2", "C:\\x\\2"), "line 3: .* use paths relative"),
        (CLEAN.replace("x/2", "x/1"), "already listed on line 2"),
        (CLEAN.replace("01", ""), "line 2: the person is empty"),
        (CLEAN.replace("01", "n" * 256), "line 2: the person is longer than the limit of 255"),
        (CLEAN + "\n" * manifest.MAX_LINES, "limit of 1,000,000 lines"),
        (CLEAN.replace("01,=1+1", "a/b,c").replace("José,<b>", "a,b/c"), "line 3: .* both have a finger"),
        (CLEAN.replace("01", "josé"), "letter case"),
        (CLEAN.replace("01", "José."), "stray mark"),
        (CLEAN.replace("01", "O'Neil-Li").replace("José", "O\u2019Neil\u2013Li"), "stray mark"),
        (CLEAN.replace("01", "Doe, J"), "more cells than columns"),
    ],
    ids=lambda value: value[:40],
)
def test_unusable_manifests_say_why(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path, text)


def test_a_manifest_called_manifest_takes_its_folders_name(tmp_path):
    for name in "manifest.csv", "mine.csv":
        (touch(tmp_path / "door", "x/1.png", "x/2.png") / name).write_text(CLEAN, "utf-8")
    assert sorted(load_dataset(path).name for path in tmp_path.glob("door/*.csv")) == ["door", "mine"]


def test_a_manifest_finds_a_name_whose_accent_is_spelt_otherwise(tmp_path):
    image = write_picture(tmp_path / "Jos\u00e9.png")
    (tmp_path / "list.csv").write_text("path,finger\nJose\u0301.png,a\n", "utf-8")
    assert load_dataset(tmp_path / "list.csv").captures[0].path.samefile(image)


@pytest.mark.parametrize(("name", "advice"), [("4.PNG", "one image"), ("fingers.tar.gz", "unpack it")])
def test_a_file_that_is_no_manifest_is_told_what_it_is(tmp_path, name, advice):
    (tmp_path / name).write_bytes(b"\x89\xff")
    with pytest.raises(InputError, match=advice):
        load_dataset(tmp_path / name)
