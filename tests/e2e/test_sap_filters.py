"""SELECTED_FIELDS and FILTER_PREDICATE: what SAP is asked for, and what is stored."""

from datetime import date, datetime, timezone
from decimal import Decimal

import pytest

from .harness import bag, project
from .sap_support import (
    LOG,
    assert_same_state,
    initial_loads,
    keyed_and_log,
    log_rows,
    matnr,
    pipeline,
    reads,
)

ODD = "O'N &%+#é?"
NOON = datetime(2020, 1, 1, 12, tzinfo=timezone.utc)

# The predicate, the $filter that a full read sends, and the same condition in Python.
PREDICATES = [
    ("MTART = 'FERT'", "MTART eq 'FERT'", lambda r: r["MTART"] == "FERT"),
    ("'FERT' <> mtart", "MTART ne 'FERT'", lambda r: r["MTART"] != "FERT"),
    (
        "MATKL IN ('L001', 'L003') AND STFAK > 3",
        "(MATKL eq 'L001' or MATKL eq 'L003')",
        lambda r: r["MATKL"] in ("L001", "L003") and r["STFAK"] > 3,
    ),
    (
        "ERSDA BETWEEN '2008-01-01' AND DATE '2015-06-30'",
        "(ERSDA ge datetime'2008-01-01T00:00:00' and ERSDA le datetime'2015-06-30T00:00:00')",
        lambda r: date(2008, 1, 1) <= r["ERSDA"] <= date(2015, 6, 30),
    ),
    (
        f"'{matnr(20)}' > MATNR AND MTART = 'FERT'",
        f"MATNR lt '{matnr(20)}' and MTART eq 'FERT'",
        lambda r: r["MATNR"] < matnr(20) and r["MTART"] == "FERT",
    ),
    ("TAG = 'O''N &%+#é?'", "TAG eq 'O''N &%+#é?'", lambda r: r["TAG"] == ODD),
    ("TAG <> ''' or 1 eq 1'", None, lambda r: True),
    ("PRICE >= .5", "PRICE ge 0.50M", lambda r: r["PRICE"] >= Decimal("0.5")),
    ("PRICE < -1", "PRICE lt -1.00M", lambda r: r["PRICE"] < -1),
    ("PRICE > 0.499", None, lambda r: r["PRICE"] > Decimal("0.499")),
    ("BIG = 9007199254740993", "BIG eq 9007199254740993L", lambda r: r["BIG"] == 2**53 + 1),
    ("TINY < 300", None, lambda r: True),
    (
        "SEEN >= '2020-01-01 13:00:00+01'",
        "SEEN ge datetimeoffset'2020-01-01T12:00:00Z'",
        lambda r: r["SEEN"] == NOON,
    ),
    ("SEEN <= '2020-01-01 12:00:00+00'", None, lambda r: r["SEEN"] == NOON),
    (
        "DUE < '2030-01-01'",
        "DUE lt datetime'2030-01-01T00:00:00'",
        lambda r: r["DUE"] is not None,
    ),
    ("MATNR < '5'", None, lambda r: True),
    ("MTART <> 'fert'", None, lambda r: True),
    ("MTART IN ('FERT', 'TOO LONG')", None, lambda r: r["MTART"] == "FERT"),
    ("MATNR = 7", None, lambda r: r["MATNR"] == matnr(7)),
    (
        "MTART = 'ROH' OR MATKL = 'L001'",
        None,
        lambda r: r["MTART"] == "ROH" or r["MATKL"] == "L001",
    ),
    ("NOT (MAKTX LIKE '%e%')", None, lambda r: "e" not in r["MAKTX"]),
    ("LAEDA IS NULL", None, lambda r: r["LAEDA"] is None),
]


@pytest.mark.parametrize(("predicate", "sent", "keeps"), PREDICATES, ids=[p[0] for p in PREDICATES])
def test_only_what_is_safe_is_pushed(lake, sap, predicate, sent, keeps):
    sap.switches.null_is_lowest = True
    add = sap.materials.add_field
    add("TAG", "String", max_length=12, filterable=True)
    add("PRICE", "Decimal", precision=5, scale=2, filterable=True)
    add("BIG", "Int64", filterable=True)
    add("TINY", "Byte", filterable=True)
    add("SEEN", "DateTimeOffset", filterable=True)
    add("DUE", "DateTime", display_format="Date", filterable=True)
    sap.materials.update(matnr(1), TAG=ODD, PRICE="0.50", BIG=2**53 + 1, SEEN=NOON)
    sap.materials.update(matnr(2), PRICE="-1.01", BIG=2**53, DUE=date(2020, 1, 1))

    lake.run(pipeline(sap, ENABLE_CDC="FALSE", FILTER_PREDICATE=f"({predicate})", PAGE_SIZE=9))
    assert {request.query.get("$filter") for request in reads(sap)} == {sent}
    expected = list(filter(keeps, sap.materials.rows()))
    assert expected
    assert bag(lake.rows()) == bag(expected)


def test_a_filter_that_sap_ignores_is_applied_here(lake, sap):
    sap.switches.ignore_filter = True
    lake.run(pipeline(sap, entity=sap.groups, FILTER_PREDICATE="'SPRAS = ''E'''"))
    assert reads(sap, sap.groups)[0].query["$filter"] == "SPRAS eq 'E'"
    assert bag(lake.rows()) == bag(row for row in sap.groups.rows() if row["SPRAS"] == "E")


def test_a_list_too_long_for_a_url_is_applied_here(lake, sap):
    keys = ", ".join(f"'{matnr(number)}'" for number in range(2, 400, 2))
    lake.run(pipeline(sap, FILTER_PREDICATE=f"(MATNR IN ({keys}))"))
    assert "$filter" not in reads(sap)[0].query
    assert bag(lake.rows()) == bag(sap.materials.rows()[1::2])


@pytest.mark.sanitize
@keyed_and_log
def test_with_deltas_only_keys_are_pushed_and_rows_may_leave_and_return(lake, sap, target):
    def matching():
        rows = sap.materials.rows()
        return [row for row in rows if row["MATNR"] <= matnr(40) and row["MTART"] == "FERT"]

    sap.switches.set(before_images=True, delete_image="keys")
    predicate = f"(MATNR <= '{matnr(40)}' AND MTART = 'FERT')"
    script = pipeline(sap, target, FILTER_PREDICATE=predicate)
    lake.run(script)
    wanderer, doomed = (row["MATNR"] for row in matching()[:2])
    sap.materials.delete(doomed)
    for kind in ("ROH", "FERT"):
        sap.materials.update(wanderer, MTART=kind)
        lake.run(script)
        assert_same_state(lake, target, matching())
    sap.materials.churn(60)
    lake.run(script)
    assert_same_state(lake, target, matching())
    assert {request.query["$filter"] for request in reads(sap)} == {f"MATNR le '{matnr(40)}'"}


def test_a_log_holds_only_the_key_of_a_row_outside_the_filter(lake, sap):
    script = pipeline(sap, LOG, FILTER_PREDICATE="(MTART <> 'HIDE')")
    lake.run(script)
    sap.materials.update(matnr(1), MTART="HIDE")
    lake.run(script)
    last = log_rows(lake)[-1]
    assert (last["matnr"], last["_dml_status"], last["mtart"]) == (matnr(1), "DELETED", None)


def test_a_key_that_names_every_field_does_not_make_them_pushable(lake, sap):
    sap.switches.measures_in_key = True
    target = "CREATE TABLE sap.t PRIMARY KEY matnr;"
    script = pipeline(sap, target, FILTER_PREDICATE="(MTART = 'FERT')")
    lake.run(script)
    sap.materials.update(lake.rows()[0]["matnr"], MTART="ROH")
    lake.run(script)
    assert bag(lake.rows()) == bag(row for row in sap.materials.rows() if row["MTART"] == "FERT")


def test_a_filter_that_makes_a_declared_key_unique_shields_it_from_other_rows(lake, sap):
    target = "CREATE TABLE sap.t PRIMARY KEY vbeln;"
    script = pipeline(sap, target, sap.sales_items, FILTER_PREDICATE="(POSNR::INT = 10)")
    lake.run(script)
    others = [row for row in sap.sales_items.rows() if row["POSNR"] == "000020"]
    sap.sales_items.update((others[0]["VBELN"], "000020"), WERKS="X")
    sap.sales_items.delete((others[1]["VBELN"], "000020"))
    sap.sales_items.delete((others[2]["VBELN"], "000010"))
    lake.run(script)
    firsts = [row for row in sap.sales_items.rows() if row["POSNR"] == "000010"]
    assert bag(lake.rows()) == bag(firsts)


def test_a_selection_also_fetches_the_key_the_odq_fields_and_what_the_filter_needs(lake, sap):
    script = pipeline(sap, SELECTED_FIELDS="(matkl, ERSDA)", FILTER_PREDICATE="(STFAK > 3)")
    lake.run(script)
    sap.materials.churn(30)
    lake.run(script)
    selections = {request.query["$select"] for request in reads(sap)}
    assert selections == {"MATNR,MATKL,ERSDA,STFAK,ODQ_CHANGEMODE,ODQ_ENTITYCNTR"}
    expected = [row for row in sap.materials.rows() if row["STFAK"] > 3]
    assert bag(lake.rows()) == bag(project(expected, "MATNR", "MATKL", "ERSDA"))


def test_a_selection_may_be_a_string_that_names_the_columns_of_glue(lake, sap):
    lake.run(pipeline(sap, SELECTED_FIELDS="'MATKL,DML_STATUS,GLUE_FETCH_SQ,DELTA_TOKEN'"))
    assert bag(lake.rows()) == bag(project(sap.materials.rows(), "MATNR", "MATKL"))


@pytest.mark.parametrize(
    ("predicate", "kind", "count"),
    [("limit 7", "", 7), ("limit 0", "", 0), ("MTART = ''FERT'' LIMIT 5", "FERT", 5)],
)
def test_a_limit_reads_a_sample_and_opens_no_subscription(lake, sap, predicate, kind, count):
    lake.run(pipeline(sap, FILTER_PREDICATE=f"'{predicate}'", PAGE_SIZE=3))
    expected = [row for row in sap.materials.rows() if kind in row["MTART"]][:count]
    assert bag(lake.rows()) == bag(expected)
    assert not sap.materials.subscribed(sap.user)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"SELECTED_FIELDS": "(MATKX)"}, "MATKL"),
        ({"FILTER_PREDICATE": "(MTARX = 'A')"}, "MTART"),
        ({"FILTER_PREDICATE": "'true ORDER BY 1'"}, "expected a condition"),
        ({"FILTER_PREDICATE": "'true; SELECT 2'"}, "FILTER_PREDICATE"),
    ],
)
def test_a_mistake_is_refused_before_any_row_is_read(lake, sap, options, complaint):
    assert complaint in lake.run(pipeline(sap, **options), status=2).stderr
    assert reads(sap) == []


def test_the_same_filter_in_another_spelling_is_no_edit(lake, sap):
    lake.run(pipeline(sap, FILTER_PREDICATE="(MTART = 'FERT')"))
    lake.run(pipeline(sap, FILTER_PREDICATE="'mtart=''FERT'''"))
    assert len(initial_loads(sap)) == 1
