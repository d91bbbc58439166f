import pytest

from tests.release.stored import done, run

pytestmark = pytest.mark.usefixtures("first_release")


def test_list_searches_names():
    assert [person["name"] for person in done("gallery list --search 指")["people"]] == ["José/指 2"]
    assert done("gallery list --search nobody")["people"] == []


def test_grant_gives_the_role_and_log_stops_at_its_limit():
    done("gallery grant manager --role admin")
    done("gallery grant porter")
    roles = {key["holder"]: key["role"] for key in done("gallery info")["access_keys"]}
    assert (roles["manager"], roles["porter"]) == ("admin", "reader")
    assert run("gallery grant guest --role owner")["status"] == 2
    [latest] = done("gallery log --limit 1")["events"]
    assert "porter" in latest["action"]
