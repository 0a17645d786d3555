"""Sales order items: a wide extractor whose columns repeat as those of real orders do.

Benchmarks read millions of these, so an item is drawn as plain numbers and texts, from which
either a row is built or, several times faster, its JSON is written directly.
"""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cache, lru_cache, partial
from typing import NamedTuple

from .dataset import Dataset, dice, skewed
from .materials import material_row
from .model import Field, Key, Row, date_field, measure_field, text_field
from .spelling import json_writer
from .switches import Switches

_SERVICE = "ZSALES_ITEM_SRV"
_SET_NAME = "EntityOf2LIS_11_VAITM"

_KEY_FIELDS = (
    text_field("VBELN", 10, "Sales Document", filterable=True),
    Field("POSNR", "Edm.String", "Item", 6, filterable=True, display_format="NonNegative"),
)
_ORDER_FIELDS = (
    date_field("ERDAT", "Created On", filterable=True),
    text_field("ERNAM", 12, "Created By"),
    text_field("AUART", 4, "Sales Document Type", filterable=True),
    text_field("BSTNK", 20, "Customer Reference"),
    Field("KURSK", "Edm.Decimal", "Exchange Rate", precision=9, scale=5),
    Field("SHKZG", "Edm.Boolean", "Returns Item"),
)
_CUSTOMER_FIELDS = (
    text_field("KUNNR", 10, "Sold-to Party"),
    text_field("BUKRS", 4, "Company Code"),
    text_field("VKORG", 4, "Sales Organization", filterable=True),
    text_field("VTWEG", 2, "Distribution Channel"),
    text_field("VKBUR", 4, "Sales Office"),
    text_field("VKGRP", 3, "Sales Group"),
    text_field("KDGRP", 2, "Customer Group"),
    text_field("BZIRK", 6, "Sales District"),
    text_field("LAND1", 3, "Country"),
    Field("WAERK", "Edm.String", "Currency", max_length=5, semantics="currency-code"),
)
_PRODUCT_FIELDS = (
    text_field("MATNR", 18, "Material"),
    text_field("MATKL", 9, "Material Group"),
    text_field("ARKTX", 40, "Item Description"),
    text_field("PRODH", 18, "Product Hierarchy"),
    text_field("SPART", 2, "Division"),
    Field("VRKME", "Edm.String", "Sales Unit", max_length=3, semantics="unit-of-measure"),
    Field("GEWEI", "Edm.String", "Weight Unit", max_length=3, semantics="unit-of-measure"),
    Field("PLIFZ", "Edm.Int32", "Planned Delivery Time in Days"),
)
_ITEM_FIELDS = (
    date_field("AEDAT", "Changed On"),
    date_field("VDATU", "Requested Delivery Date"),
    text_field("CHARG", 10, "Batch"),
    text_field("WERKS", 4, "Plant"),
    text_field("LGORT", 4, "Storage Location"),
    text_field("PSTYV", 4, "Item Category"),
    text_field("ABGRU", 2, "Reason for Rejection"),
    measure_field("KWMENG", 15, 3, "Order Quantity", "VRKME"),
    Field("NETPR", "Edm.Decimal", "Net Price", precision=11, scale=2, unit="WAERK"),
    measure_field("NETWR", 15, 2, "Net Value", "WAERK"),
    measure_field("MWSBP", 13, 2, "Tax Amount", "WAERK"),
    measure_field("WAVWR", 13, 2, "Cost", "WAERK"),
    measure_field("BRGEW", 15, 3, "Gross Weight", "GEWEI"),
    measure_field("NTGEW", 15, 3, "Net Weight", "GEWEI"),
)

# Orders have one to six items, in a cycle that lets arithmetic find an index's order and item.
_ORDER_SIZES = (1, 3, 6, 2, 4, 3, 6)
_CYCLE = [
    (order, f"{item + 1:05}0") for order, size in enumerate(_ORDER_SIZES) for item in range(size)
]
_CUSTOMERS = 8000
_PRODUCTS = 10_000
_FIRST_DAY = date(2020, 1, 1).toordinal()
_ORDERS_PER_DAY = 200
_DAYS = 2000
# Country, currency, exchange rate and tax rate in percent.
_MARKETS = (
    ("DE", "EUR", 100_000, 19),
    ("US", "USD", 92_000, 7),
    ("FR", "EUR", 100_000, 20),
    ("GB", "GBP", 117_000, 20),
    ("CH", "CHF", 104_000, 8),
    ("PL", "PLN", 23_000, 23),
)
# Entries repeat to make some more likely than others.
_CLERKS = [f"SALES{n * n // 500:03}" for n in range(256)]
_PLANTS = [f"1{n * n // 80:02}0" for n in range(32)]
_STORES = [f"{n * n // 30 + 1:04}" for n in range(16)]
_ORDER_TYPES = ["TA"] * 18 + ["KB"] * 4 + ["SO"] * 2 + ["RE"]
_REJECTIONS = [""] * 174 + ["01", "02", "03", "04", "05", "06"]
_DISCOUNTS = (0, 0, 0, 0, 2, 3, 5, 5, 10, 15)
_CENT = Decimal("0.01")
_THOUSANDTH = Decimal("0.001")


class _Customer(NamedTuple):
    columns: Row
    json: str
    market: int


class _Product(NamedTuple):
    columns: Row
    json: str
    cents: int
    grams: int


# Customer, day, clerk, type, reference, exchange rate in 100,000ths, and tax in percent.
_Order = tuple[_Customer, int, str, str, str, int, int]
# Day of change (or 0) and of delivery.
_Days = tuple[int, int]
# Batch, plant, storage location, category and reason for rejection.
_Codes = tuple[str, str, str, str, str]
# Quantity; price, value, tax and cost in cents; gross and net weight in thousandths.
_Amounts = tuple[int, int, int, int, int, int, int]

_WRITERS = {
    field.name: json_writer(field, Switches())
    for field in _ORDER_FIELDS + _CUSTOMER_FIELDS + _PRODUCT_FIELDS
}


def _members(columns: Row) -> str:
    return ",".join(f'"{name}":{_WRITERS[name](value)}' for name, value in columns.items())


@lru_cache(maxsize=_CUSTOMERS)
def _customer(seed: int, number: int) -> _Customer:
    roll = dice(seed, b"customer", number)
    market = skewed(roll[0], len(_MARKETS))
    country, currency, _, _ = _MARKETS[market]
    columns = {
        "KUNNR": f"{number + 100_000:010}",
        "BUKRS": f"{market + 1}000",
        "VKORG": f"{market + 1}0{roll[1] % 2 + 1}0",
        "VTWEG": f"{skewed(roll[2], 3) + 1}0",
        "VKBUR": f"{market + 1}{roll[3] % 6:02}",
        "VKGRP": f"{roll[4] % 30 + 1:03}",
        "KDGRP": f"{skewed(roll[5], 9) + 1:02}",
        "BZIRK": f"{country}{roll[6] % 12 + 1:02}",
        "LAND1": country,
        "WAERK": currency,
    }
    return _Customer(columns, _members(columns), market)


@lru_cache(maxsize=_PRODUCTS)
def _product(seed: int, number: int) -> _Product:
    roll = dice(seed, b"product", number)
    material = material_row(seed, number)
    columns = {
        "MATNR": material["MATNR"],
        "MATKL": material["MATKL"],
        "ARKTX": material["MAKTX"],
        "PRODH": f"{roll[0] % 8 + 1:03}{roll[1] % 25 + 1:03}",
        "SPART": f"{roll[2] % 4:02}",
        "VRKME": ("ST", "KG", "M", "L", "PAK")[skewed(roll[3], 5)],
        "GEWEI": material["GEWEI"],
        "PLIFZ": skewed(roll[4], 60) + 1,
    }
    cents, grams = skewed(roll[5], 90_000) + 50, skewed(roll[6], 40_000) + 10
    return _Product(columns, _members(columns), cents, grams)


def _draw_order(seed: int, number: int) -> _Order:
    roll = dice(seed, b"order", number)
    customer = _customer(seed, skewed(roll[0], _CUSTOMERS))
    _, currency, rate, tax_percent = _MARKETS[customer.market]
    day = _FIRST_DAY + number // _ORDERS_PER_DAY % _DAYS
    if currency != "EUR":
        rate += day * 37 % 3000
    reference = f"PO{roll[1] % 10**7}" if roll[2] % 5 else ""
    clerk, kind = _CLERKS[roll[3] % 256], _ORDER_TYPES[roll[4] % 25]
    return customer, day, clerk, kind, reference, rate, tax_percent


def _draw_item(seed: int, index: int, order: _Order) -> tuple[_Product, _Days, _Codes, _Amounts]:
    roll = dice(seed, b"item", index)
    _, day, _, kind, _, _, tax_percent = order
    product = _product(seed, skewed(roll[0], _PRODUCTS))
    quantity, category = skewed(roll[1], 200) + 1, "TAN" if roll[2] % 12 else "TAS"
    if kind == "RE":
        quantity, category = -quantity, "REN"
    price = product.cents * (100 - _DISCOUNTS[roll[3] % 10]) // 100
    value, weight = price * quantity, product.grams * quantity
    tax, cost = value * tax_percent // 100, product.cents * quantity * 62 // 100
    batch = "" if roll[4] % 4 else f"{roll[5] % 200_000:010}"
    return (
        product,
        (0 if roll[6] % 3 else day + roll[7] % 30, day + roll[8] % 45),
        (
            batch,
            _PLANTS[roll[9] % 32],
            _STORES[roll[10] % 16],
            category,
            _REJECTIONS[roll[11] % 180],
        ),
        (quantity, price, value, tax, cost, weight, weight * 9 // 10),
    )


def _locate(index: int) -> tuple[int, str]:
    """The order's number, and the item's."""
    cycle, place = divmod(index, len(_CYCLE))
    order, item = _CYCLE[place]
    return cycle * len(_ORDER_SIZES) + order + 1, item


def _item_key(index: int) -> Key:
    number, item = _locate(index)
    return f"{number:010}", item


def _item_row(seed: int, index: int) -> Row:
    number, item = _locate(index)
    order = _draw_order(seed, number)
    customer, day, clerk, kind, reference, rate, _ = order
    product, (changed, due), codes, amounts = _draw_item(seed, index, order)
    quantity, price, value, tax, cost, gross, net = amounts
    return {
        "VBELN": f"{number:010}",
        "POSNR": item,
        "ERDAT": date.fromordinal(day),
        "ERNAM": clerk,
        "AUART": kind,
        "BSTNK": reference,
        "KURSK": Decimal(rate).scaleb(-5),
        "SHKZG": kind == "RE",
        **customer.columns,
        **product.columns,
        "AEDAT": date.fromordinal(changed) if changed else None,
        "VDATU": date.fromordinal(due),
        **dict(zip(("CHARG", "WERKS", "LGORT", "PSTYV", "ABGRU"), codes, strict=True)),
        "KWMENG": _THOUSANDTH * (quantity * 1000),
        "NETPR": _CENT * price,
        "NETWR": _CENT * value,
        "MWSBP": _CENT * tax,
        "WAVWR": _CENT * cost,
        "BRGEW": _THOUSANDTH * gross,
        "NTGEW": _THOUSANDTH * net,
    }


@cache
def _day_json(day: int) -> str:
    return _WRITERS["ERDAT"](date.fromordinal(day) if day else None)


def _order_json(order: _Order) -> str:
    customer, day, clerk, kind, reference, rate, _ = order
    return (
        f'"ERDAT":{_day_json(day)},"ERNAM":"{clerk}","AUART":"{kind}","BSTNK":"{reference}",'
        f'"KURSK":"{rate / 100_000:.5f}","SHKZG":{"true" if kind == "RE" else "false"},'
        f"{customer.json}"
    )


def _items_json(seed: int, indexes: range, base_url: str, tail: str) -> Iterator[str]:
    # Amounts have at most ten digits, so a double rounds back to exactly these.
    type_name, current = f"{_SERVICE}.{_SET_NAME}", None
    for index in indexes:
        number, item = _locate(index)
        if number != current:
            current, document, order = number, f"{number:010}", _draw_order(seed, number)
            header = _order_json(order)
        product, (changed, due), codes, amounts = _draw_item(seed, index, order)
        batch, plant, store, category, rejection = codes
        quantity, price, value, tax, cost, gross, net = amounts
        uri = f"{base_url}{_SET_NAME}(VBELN='{document}',POSNR='{item}')"
        yield (
            f'{{"__metadata":{{"id":"{uri}","uri":"{uri}","type":"{type_name}"}},'
            f'"VBELN":"{document}","POSNR":"{item}",{header},{product.json},'
            f'"AEDAT":{_day_json(changed)},"VDATU":{_day_json(due)},"CHARG":"{batch}",'
            f'"WERKS":"{plant}","LGORT":"{store}","PSTYV":"{category}","ABGRU":"{rejection}",'
            f'"KWMENG":"{quantity}.000","NETPR":"{price / 100:.2f}","NETWR":"{value / 100:.2f}",'
            f'"MWSBP":"{tax / 100:.2f}","WAVWR":"{cost / 100:.2f}","BRGEW":"{gross / 1000:.3f}",'
            f'"NTGEW":"{net / 1000:.3f}",{tail}}}'
        )


def sales_dataset(count: int, seed: int) -> Dataset:
    return Dataset(
        service=_SERVICE,
        set_name=_SET_NAME,
        description="Sales document items",
        fields=_KEY_FIELDS + _ORDER_FIELDS + _CUSTOMER_FIELDS + _PRODUCT_FIELDS + _ITEM_FIELDS,
        key=("VBELN", "POSNR"),
        deltas=True,
        count=count,
        key_at=_item_key,
        row_at=partial(_item_row, seed),
        json_at=partial(_items_json, seed),
    )
