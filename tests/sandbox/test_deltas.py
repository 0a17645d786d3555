"""Subscriptions, tokens and change records."""

import re
from decimal import Decimal
from random import Random

import pytest

from .client import SAP, Client, business, material

LOST = (400, "SANDBOX/TOKEN_LOST")


def sibling(entity, prefix):
    return f"{entity.service_path}/{prefix}{entity.path.rpartition('/')[2]}"


def listed(client, entity):
    rows = client.read(sibling(entity, "DeltaLinksOf")).rows
    return [(row["DeltaToken"], row["IsInitialLoad"]) for row in rows]


def touch(sap, number=1):
    sap.materials.update(material(number), BISMT="TOUCHED")


@pytest.mark.parametrize("seed", range(8))
def test_a_subscriber_arrives_at_the_current_state(sap, client, seed):
    random, entity = Random(seed), (sap.materials, sap.sales_items)[seed % 2]
    for name in (
        *("before_images", "inserts_as_updates", "short_pages", "empty_pages", "empty_last_page"),
        *("next_keeps_delta_token", "delta_link_ampersand", "shuffle_members", "whitespace"),
    ):
        setattr(sap.switches, name, random.random() < 0.5)
    sap.switches.delete_image = random.choice(["full", "keys", "reverse"])
    sap.switches.confirm_delta = random.choice(["next_token", "last_page", "never"])
    sap.switches.empty_delta_token = random.choice(["same", "fresh"])
    sap.inject(lambda: entity.churn(3, random.random()), times=5, after=1)
    read = client.load(entity, size=16)
    received = read.rows
    sap.clear_faults()
    for changes in (0, 20, 0, 0, 30):
        entity.churn(changes, seed)
        read = client.read(read.link, size=16)
        received += read.rows
    records, state = client.decode(entity, received), {}
    for record in records:
        key = tuple(record[name] for name in entity.key)
        if record["ODQ_CHANGEMODE"] == "D":
            del state[key]
        elif record["ODQ_ENTITYCNTR"] == 1:
            state[key] = record
    assert business(state[key] for key in sorted(state)) == entity.rows()
    assert records == entity.delivered(sap.user)
    assert entity.pending(sap.user) == []


def test_an_initial_load_is_frozen(sap, client):
    before = sap.materials.rows()
    sap.inject(lambda: sap.materials.delete(material(30)), after=1)
    load = client.load(sap.materials, size=10)
    assert business(client.decode(sap.materials, load.rows)) == before
    assert {(row["ODQ_CHANGEMODE"], row["ODQ_ENTITYCNTR"]) for row in load.rows} == {("C", "1")}
    assert re.fullmatch(r"D\d{14}_\d{9}", load.token)
    assert f"$skiptoken={load.token}_" in load.replies[0].d["__next"]
    assert [row["MATNR"] for row in client.read(load.link).rows] == [material(30)]


def test_an_untracked_read_subscribes_to_nothing(sap, client):
    read = client.read(sap.materials.path, {"$top": 2})
    assert [(row["ODQ_CHANGEMODE"], row["ODQ_ENTITYCNTR"]) for row in read.rows] == [("", "0")] * 2
    assert read.link is None
    assert not sap.materials.subscribed(sap.user)


def test_a_provider_without_deltas(sap, client):
    load = client.load(sap.groups)
    assert (load.link, load.replies[0].headers["preference-applied"]) == (None, None)
    assert client.get(sibling(sap.groups, "DeltaLinksOf")).status == 404
    assert client.metadata(sap.groups).find(".//{*}EntitySet").get(f"{SAP}change-tracking") is None


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ({}, "C 1 2.000, U 1 5.000, D -1 5.000"),
        ({"before_images": True}, "C 1 2.000, U -1 -2.000, U 1 5.000, D -1 5.000"),
        (
            {"before_images": True, "negate_before_images": False},
            "C 1 2.000, U -1 2.000, U 1 5.000, D -1 5.000",
        ),
        ({"inserts_as_updates": True}, "U 1 2.000, U 1 5.000, D -1 5.000"),
        ({"additive": True}, "C 1 2.000, U 0 3.000, D -1 -5.000"),
        ({"delete_image": "keys", "delete_counter": 0}, "C 1 2.000, U 1 5.000, D 0 0.000"),
        ({"delete_image": "reverse"}, "C 1 2.000, U 1 5.000, D -1 -5.000"),
    ],
)
def test_change_records(sap, client, switches, expected):
    sap.switches.set(**switches)
    token = sap.materials.subscribe(sap.user)
    sap.materials.insert(MATNR="X", BRGEW=2)
    sap.materials.update("X", BRGEW=5)
    sap.materials.delete("X")
    rows = client.delta(sap.materials, token).rows
    form = "{ODQ_CHANGEMODE} {ODQ_ENTITYCNTR} {BRGEW}"
    assert ", ".join(form.format(**row) for row in rows) == expected


def test_additive_records_sum_to_the_current_total(sap, client):
    sap.switches.additive = True
    load = client.load(sap.sales_items)
    sap.sales_items.churn(100, seed=1)
    total = sum(Decimal(row["NETWR"]) for row in load.rows + client.read(load.link).rows)
    assert total == sum(row["NETWR"] for row in sap.sales_items.rows())


@pytest.mark.parametrize("adds", [False, True])
def test_replay(sap, client, adds):
    sap.switches.replay_adds_changes = adds
    token = sap.materials.subscribe(sap.user)
    touch(sap, 1)
    first = client.delta(sap.materials, token)
    touch(sap, 2)
    replay = client.delta(sap.materials, token)
    assert (replay.rows == first.rows) == (replay.token == first.token) == (not adds)
    both = replay.rows + client.delta(sap.materials, replay.token).rows
    assert [row["MATNR"] for row in both] == [material(1), material(2)]
    assert len(sap.materials.delivered(sap.user)) == 2


@pytest.mark.parametrize(
    ("confirm", "statuses"),
    [("next_token", [200, 200, 400]), ("last_page", [200, 400, 400]), ("never", [200, 200, 200])],
)
def test_when_a_delta_is_confirmed(sap, client, confirm, statuses):
    sap.switches.confirm_delta = confirm
    token = sap.materials.subscribe(sap.user)
    sap.materials.churn(4, seed=1)

    def first_page():
        return client.page(sap.materials.path, {"!deltatoken": f"'{token}'"}, size=1).status

    first_page()
    seen = [first_page()]
    successor = client.delta(sap.materials, token).token
    seen.append(first_page())
    client.delta(sap.materials, successor)
    assert [*seen, first_page()] == statuses


@pytest.mark.parametrize("kind", ["same", "fresh"])
def test_an_empty_delta(sap, client, kind):
    sap.switches.empty_delta_token = kind
    token = sap.materials.subscribe(sap.user)
    empty = client.delta(sap.materials, token)
    assert (empty.rows, empty.token == token) == ([], kind == "same")
    touch(sap)
    assert len(client.read(empty.link).rows) == 1


@pytest.mark.parametrize("how", ["expired", "terminated", "displaced"])
def test_a_lost_token(sap, client, how):
    load = client.load(sap.materials, size=20)
    {
        "expired": sap.materials.expire_tokens,
        "terminated": lambda: sap.materials.terminate(sap.user),
        "displaced": lambda: client.page(sap.materials.path, size=1, track=True),
    }[how]()
    assert client.get(load.link).error == LOST
    assert client.get(load.replies[0].d["__next"]).error == LOST
    assert sap.materials.subscribed(sap.user) == (how != "terminated")
    assert listed(client, sap.materials) == []
    sap.switches.set(lost_token_status=410, list_lost_tokens=True)
    assert client.get(load.link).status == 410
    assert listed(client, sap.materials) == [(load.token, True)]


def test_tokens_belong_to_one_user_and_service(sap, client):
    sap.add_user("OTHER", "secret")
    other = Client(sap, "other", "secret")
    token = client.load(sap.materials).token
    other.load(sap.materials)
    client.load(sap.sales_items)
    assert client.try_token(sap.materials, token).status == 200
    assert other.try_token(sap.materials, token).error == LOST
    assert client.try_token(sap.sales_items, token).error == LOST
    assert client.try_token(sap.materials, "D1").error == LOST
    assert client.get(sap.materials.path, {"!deltatoken": token}).status == 400


def test_the_selection_is_fixed_at_init(sap, client):
    selection = {"$select": "MATNR,MTART,ODQ_CHANGEMODE", "$filter": "MTART eq 'ZZ'"}
    load = client.load(sap.materials, selection)
    sap.materials.update(material(1), MTART="ZZ")
    touch(sap, 2)
    expected = [{"MATNR": material(1), "MTART": "ZZ", "ODQ_CHANGEMODE": "U"}]
    for read in (client.read(load.link), client.delta(sap.materials, load.token)):
        assert client.decode(sap.materials, read.rows) == expected
    for changed in ({"$select": "MATNR"}, {"$filter": "MTART eq 'ROH'"}):
        reply = client.get(sap.materials.path, {**changed, "!deltatoken": f"'{load.token}'"})
        assert reply.error == (400, "SANDBOX/SELECTION_CHANGED")


def test_delta_links(sap, client):
    sap.switches.omit_delta_link = "initial"
    assert client.load(sap.materials).link is None
    [(token, is_initial)] = listed(client, sap.materials)
    touch(sap)
    links = sibling(sap.materials, "DeltaLinksOf")
    delta = client.read(f"{links}('{token}')/ChangesAfter")
    assert (is_initial, len(delta.rows)) == (True, 1)
    assert listed(client, sap.materials) == [(token, True), (delta.token, False)]
    sap.switches.set(list_newest_first=True, omit_delta_link="delta")
    assert listed(client, sap.materials)[0] == (delta.token, False)
    assert client.read(delta.link).link is None
    refusal = client.get(links, {"$orderby": "CreatedAt"})
    assert refusal.error == (400, "CX_RSODP_ODATA_TECH_EXCEPTION")


def test_the_token_of_an_unfinished_load(sap, client):
    link = client.page(sap.materials.path, size=1, track=True).d["__next"]
    token = re.search(r"D\d+_\d+", link)[0]
    assert client.try_token(sap.materials, token).error == LOST
    assert sap.materials.delivered(sap.user) == []
    sap.switches.list_unfinished_tokens = True
    assert listed(client, sap.materials) == [(token, True)]
    assert client.try_token(sap.materials, token).status == 200


@pytest.mark.parametrize("abbreviated", [False, True])
def test_functions_are_found_by_structure(sap, client, abbreviated):
    sap.switches.abbreviated_names = abbreviated
    imports = client.metadata(sap.materials).findall(".//{*}FunctionImport")
    names = {each.get("ReturnType").partition(".")[2]: each.get("Name") for each in imports}
    subscribed, terminate = names["ChangeTrackingDetails"], names["SubscriptionTerminationDetails"]

    def call(name):
        return client.get(f"{sap.materials.service_path}/{name}").d[name]

    client.load(sap.materials)
    assert terminate.startswith("TDeltFor" if abbreviated else "TerminateDeltasFor")
    assert call(subscribed)["SubscribedFlag"] is True
    assert call(terminate)["ResultFlag"] is True
    assert call(subscribed)["SubscribedFlag"] is False


def test_preparation(sap, client):
    sap.switches.set(preparing_polls=2, preparing_retry_after=7)
    replies = [client.page(sap.materials.path, track=True) for _ in range(3)]
    replies += [client.get(replies[-1].d["__delta"]) for _ in range(3)]
    assert [reply.status for reply in replies] == [202, 202, 200] * 2
    assert replies[0].headers["Retry-After"] == "7"


@pytest.mark.parametrize(
    ("echo", "pages"), [("every", [0, 1, 2]), ("first", [0]), ("last", [2]), ("none", [])]
)
def test_the_echo(sap, client, echo, pages):
    sap.switches.echo_preference = echo
    applied = [
        each.headers["preference-applied"] for each in client.load(sap.materials, size=10).replies
    ]
    full = "odata.track-changes,odata.maxpagesize=10"
    assert applied == [full if page in pages else None for page in range(3)]


def test_forms_of_the_delta_link(sap, client):
    sap.switches.set(delta_link_in_next=True, delta_link_ampersand=True, links="relative")
    page = client.page(sap.materials.path, track=True).d
    assert "__delta" not in page
    assert re.fullmatch(r"EntityOf0MATERIAL_ATTR\?&!deltatoken='D\w+'", page["__next"])


def test_next_links_of_a_delta(sap, client):
    query = {"!deltatoken": f"'{sap.materials.subscribe(sap.user)}'"}
    sap.materials.churn(2, seed=1)
    for keeps in (False, True):
        sap.switches.next_keeps_delta_token = keeps
        link = client.page(sap.materials.path, query, size=1).d["__next"]
        assert ("!deltatoken" in link) == keeps
