"""Commands answer as the release did, on the files that it stored."""

import pytest

from tests.release import scenarios
from tests.release.stored import assert_kept, pinned, run


@pytest.mark.parametrize("name", scenarios.COMMANDS)
def test_commands_answer_as_released(name):
    for line, released in zip(scenarios.COMMANDS[name], pinned("answers")[name], strict=True):
        now = run(line)
        if released["json"] is None:  # a failure printed nothing; what it prints now must let nobody in
            del released["json"]
            assert not any((now["json"] or {}).get(key) for key in ("match", "name")), line
        assert_kept(released, now, f"`{line}`")
