"""A read that ends without a delta link takes its token from SAP's list, but only with proof."""

from base64 import b64encode
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from sapwood.sandbox import CutBody, Hook, Status

from .sap_support import (
    LOG,
    assert_current,
    initial_loads,
    pipeline,
    rows_of,
    spelt,
    version,
)

paged_and_not = pytest.mark.parametrize("page_size", [7, 1000], ids=["paged", "unpaged"])
LISTS = {"list_lost_tokens": True, "list_unfinished_tokens": True, "list_newest_first": True}


def repeat(sap, request):
    """Sends a logged request again, as another program with the same user."""
    logon = b64encode(f"{sap.user}:{sap.password}".encode()).decode()
    with closing(HTTPConnection(sap.url.removeprefix("http://"))) as http:
        target = f"{request.path}?{urlencode(request.query)}"
        http.request("GET", target, headers={"Authorization": f"Basic {logon}"})
        assert b"ODQ_CHANGEMODE" in http.getresponse().read()


@paged_and_not
@pytest.mark.parametrize(
    "switches",
    [
        pytest.param({"omit_delta_link": "initial"}, marks=pytest.mark.sanitize),
        {"omit_delta_link": "delta", "confirm_delta": "last_page", "abbreviated_names": True},
        {"omit_delta_link": "always", "empty_delta_token": "fresh", **LISTS},
        {"omit_delta_link": "always", "ignore_maxpagesize": True, "bare_array": True},
        {"omit_delta_link": "always", "page_cap": 2, "preparing_polls": 1},
    ],
    ids=spelt,
)
def test_the_token_is_recovered(lake, sap, switches, page_size):
    sap.switches.set(**switches)
    script = pipeline(sap, LOG, PAGE_SIZE=page_size)
    stderr = ""
    for changes in (0, 15, 0, 16):
        sap.materials.churn(changes, seed=changes)
        stderr += lake.run(script).stderr
    assert "its list of tokens gives" in stderr
    assert_current(lake, sap, LOG)


@paged_and_not
@pytest.mark.parametrize("lists", [{}, LISTS], ids=["plain", "lists"])
def test_attempts_that_failed_do_not_confuse_it(lake, sap, lists, page_size):
    sap.switches.set(omit_delta_link="always", **lists)
    script = pipeline(sap, LOG, PAGE_SIZE=page_size)
    for seed in (1, 2):
        match = rows_of(sap.materials)
        sap.materials.churn(15, seed=seed)
        sap.inject(Status(504, processed=True), times=2, match=match)
        sap.inject(lambda: sap.materials.churn(3, seed=9), after=1, match=match)
        lake.run(script)
    assert_current(lake, sap, LOG)


@paged_and_not
@pytest.mark.parametrize("lists", [{}, LISTS], ids=["plain", "lists"])
def test_the_token_of_a_foreign_initial_load_is_not_adopted(lake, sap, lists, page_size):
    def sneak_in():
        sap.materials.churn(10)
        foreign.append(sap.materials.subscribe(sap.user))

    foreign = []
    sap.switches.set(omit_delta_link="initial", **lists)
    last_page = 59 // page_size
    sap.inject(Hook(sneak_in, "after"), after=last_page, match=rows_of(sap.materials))
    lake.start("run", lake.file(pipeline(sap, PAGE_SIZE=page_size)), "--once").wait()
    assert foreign[0] not in str(lake.table().properties)


def test_a_token_that_another_reader_made_after_a_replay_is_not_adopted(lake, sap):
    sap.switches.set(omit_delta_link="delta", replay_adds_changes=True)
    lake.run(pipeline(sap))
    before = version(lake)
    sap.materials.churn(10, seed=1)

    def read_as_well():
        sap.materials.churn(10, seed=2)
        repeat(sap, sap.requests[-1])

    sap.inject(CutBody(), match="!deltatoken")
    sap.inject(Hook(read_as_well, "after"), after=1, match="!deltatoken")
    assert "provably" in lake.run(pipeline(sap), status=1).stderr
    assert version(lake) == before


def test_without_the_list_nothing_is_committed(lake, sap):
    sap.switches.omit_delta_link = "initial"
    sap.inject(403, times=None, match="DeltaLinksOf")
    assert "nothing was committed" in lake.run(pipeline(sap), status=1).stderr
    assert lake.rows() == []
    assert len(initial_loads(sap)) == 1


def test_with_delta_links_the_list_is_not_needed(lake, sap):
    sap.inject(403, times=None, match="DeltaLinksOf")
    lake.run(pipeline(sap))
    sap.materials.churn(10)
    lake.run(pipeline(sap))
    assert_current(lake, sap)


@paged_and_not
def test_a_list_that_is_unavailable_for_a_while_costs_no_row(lake, sap, page_size):
    sap.switches.omit_delta_link = "delta"
    script = pipeline(sap, LOG, PAGE_SIZE=page_size)
    lake.run(script)
    sap.materials.churn(15)
    sap.inject(503, times=6, after=1, match="DeltaLinksOf")
    lake.run(script, status=1)
    lake.run(script)
    assert_current(lake, sap, LOG)
