"""The words with which manifests, lists and score files say the same few things."""


def word(cell: str) -> str:
    """A cell without letter case, spaces or joining marks."""
    return "".join(cell.casefold().replace("-", " ").replace("_", " ").split())


def _meanings(**words: str) -> dict[str, str]:
    return {each: meaning for meaning, listed in words.items() for each in listed.split()}


_TRAIN = "train training world background"
ROLES = _meanings(
    enrol="enrol enroll enrolment enrollment reference gallery", probe="probe query", train=_TRAIN
)
GROUPS = _meanings(dev="dev development val validation", eval="eval evaluation test", train=_TRAIN)
_LABELS = _meanings(
    genuine="genuine gen mated mate match target tgt same client positive true yes",
    impostor="impostor imposter imp nonmated nonmate nonmatch nomatch mismatch nontarget different diff "
    "negative false no",
)
_NOTHING = ("", "0", "0.0", "0,0", "false", "no", "none", "null", "nan", "na", "n/a", "<na>")
_REAL = {*_NOTHING, "real", "live", "licit", "bonafide", "bf", "genuine"}


def says_genuine(cell: str) -> bool | None:
    """Whether a pair's label, a word or 1, 0 or −1, means genuine. None if the cell is no label."""
    if meaning := _LABELS.get(word(cell)):
        return meaning == "genuine"
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(float(cell.replace("−", "-").replace(",", ".")))
    except ValueError:
        return None


def says_attack(cell: str) -> bool:
    """Any kind of attack, such as `print`."""
    return word(cell) not in _REAL
