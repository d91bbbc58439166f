"""Commands, routes and matchers answer as the release did, on the files that it stored."""

import pytest

from tests.release import scenarios, surface
from tests.release.serving import ask, serving
from tests.release.stored import assert_kept, first_name, pinned, run


@pytest.mark.parametrize("name", scenarios.COMMANDS)
def test_commands_answer_as_released(name):
    for line, released in zip(scenarios.COMMANDS[name], pinned("answers")[name], strict=True):
        now = run(line)
        if released["json"] is None:  # a failure printed nothing; what it prints now must let nobody in
            del released["json"]
            assert not any((now["json"] or {}).get(key) for key in ("match", "name")), line
        assert_kept(released, now, f"`{line}`")


@pytest.mark.parametrize("name", ["default", "embedding", *scenarios.HANDCRAFTED])
def test_scores_and_thresholds_are_as_released(name):
    assert_kept(pinned("scores")[name], scenarios.scores_from_images(first_name(name)), name)


def test_routes_answer_as_released():
    released = pinned("http")
    with serving("--matcher default") as url:
        routes = surface.routes(ask(url, None, "GET /openapi.json").json(), released["routes"])
        answers = list(scenarios.answers_over_http(url))
        pages = {
            path: ask(url, None, f"GET {path}").raise_for_status() for path in ("/", "/docs", "/metrics")
        }
    for request, old, new in zip(scenarios.REQUESTS, released["answers"], answers, strict=True):
        assert_kept(old, new, str(request))
    for route, fields in released["routes"].items():
        assert fields.keys() <= routes[route].keys(), route
        assert all(fields.get(name) for name, required in routes[route].items() if required), route
    assert 'openveinnet_attempts_total{action="identify",outcome="unknown"} 1.0' in pages["/metrics"].text
    assert 'openveinnet_request_seconds_count{route="verify",status="200"} 3.0' in pages["/metrics"].text
