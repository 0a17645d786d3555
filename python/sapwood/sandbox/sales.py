"""Sales order items: a wide extractor whose columns repeat as those of real orders do."""

from datetime import date
from decimal import Decimal
from functools import lru_cache, partial
from typing import NamedTuple

from .dataset import Dataset, dice, skewed
from .materials import material_row
from .model import Field, Key, Row, date_field, measure_field, text_field

_FIELDS = (
    text_field("VBELN", 10, "Sales Document", filterable=True),
    Field("POSNR", "Edm.String", "Item", 6, filterable=True, display_format="NonNegative"),
    date_field("ERDAT", "Created On", filterable=True),
    text_field("ERNAM", 12, "Created By"),
    date_field("AEDAT", "Changed On"),
    text_field("AUART", 4, "Sales Document Type", filterable=True),
    text_field("BUKRS", 4, "Company Code"),
    text_field("VKORG", 4, "Sales Organization", filterable=True),
    text_field("VTWEG", 2, "Distribution Channel"),
    text_field("SPART", 2, "Division"),
    text_field("VKBUR", 4, "Sales Office"),
    text_field("VKGRP", 3, "Sales Group"),
    text_field("KUNNR", 10, "Sold-to Party"),
    text_field("KDGRP", 2, "Customer Group"),
    text_field("BZIRK", 6, "Sales District"),
    text_field("LAND1", 3, "Country"),
    text_field("BSTNK", 20, "Customer Reference"),
    text_field("MATNR", 18, "Material"),
    text_field("MATKL", 9, "Material Group"),
    text_field("ARKTX", 40, "Item Description"),
    text_field("PRODH", 18, "Product Hierarchy"),
    text_field("CHARG", 10, "Batch"),
    text_field("WERKS", 4, "Plant"),
    text_field("LGORT", 4, "Storage Location"),
    text_field("PSTYV", 4, "Item Category"),
    text_field("ABGRU", 2, "Reason for Rejection"),
    measure_field("KWMENG", 15, 3, "Order Quantity", "VRKME"),
    Field("VRKME", "Edm.String", "Sales Unit", max_length=3, semantics="unit-of-measure"),
    Field("NETPR", "Edm.Decimal", "Net Price", precision=11, scale=2, unit="WAERK"),
    measure_field("NETWR", 15, 2, "Net Value", "WAERK"),
    measure_field("MWSBP", 13, 2, "Tax Amount", "WAERK"),
    measure_field("WAVWR", 13, 2, "Cost", "WAERK"),
    Field("WAERK", "Edm.String", "Currency", max_length=5, semantics="currency-code"),
    Field("KURSK", "Edm.Decimal", "Exchange Rate", precision=9, scale=5),
    measure_field("BRGEW", 15, 3, "Gross Weight", "GEWEI"),
    measure_field("NTGEW", 15, 3, "Net Weight", "GEWEI"),
    Field("GEWEI", "Edm.String", "Weight Unit", max_length=3, semantics="unit-of-measure"),
    date_field("VDATU", "Requested Delivery Date"),
    Field("PLIFZ", "Edm.Int32", "Planned Delivery Time in Days"),
    Field("SHKZG", "Edm.Boolean", "Returns Item"),
)

# Orders have one to six items, in a cycle that lets arithmetic find an index's order and item.
_ORDER_SIZES = (1, 3, 6, 2, 4, 1, 3)
_CYCLE = [(order, item) for order, size in enumerate(_ORDER_SIZES) for item in range(size)]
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
_CENT = Decimal("0.01")
_THOUSANDTH = Decimal("0.001")


class _Order(NamedTuple):
    columns: Row
    day: int
    tax_percent: int
    is_return: bool


class _Product(NamedTuple):
    columns: Row
    cents: int
    grams: int


@lru_cache(maxsize=_CUSTOMERS)
def _customer(seed: int, number: int) -> tuple[Row, int]:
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
    return columns, market


@lru_cache(maxsize=_PRODUCTS)
def _product(seed: int, number: int) -> _Product:
    roll = dice(seed, b"product", number)
    material = material_row(seed, number)
    columns = {
        "MATNR": material["MATNR"],
        "MATKL": material["MATKL"],
        "ARKTX": material["MAKTX"],
        "GEWEI": material["GEWEI"],
        "PRODH": f"{roll[0] % 8 + 1:03}{roll[1] % 25 + 1:03}",
        "SPART": f"{roll[2] % 4:02}",
        "VRKME": ("ST", "KG", "M", "L", "PAK")[skewed(roll[3], 5)],
        "PLIFZ": skewed(roll[4], 60) + 1,
    }
    return _Product(columns, skewed(roll[5], 90_000) + 50, skewed(roll[6], 40_000) + 10)


@lru_cache(maxsize=64)
def _order(seed: int, number: int) -> _Order:
    roll = dice(seed, b"order", number)
    customer, market = _customer(seed, skewed(roll[0], _CUSTOMERS))
    _, currency, rate, tax_percent = _MARKETS[market]
    day = _FIRST_DAY + number // _ORDERS_PER_DAY % _DAYS
    is_return = roll[1] % 25 == 0
    columns = {
        **customer,
        "ERDAT": date.fromordinal(day),
        "ERNAM": f"SALES{skewed(roll[2], 120):03}",
        "AUART": "RE" if is_return else ("TA", "KB", "SO")[skewed(roll[3], 3)],
        "BSTNK": f"PO{roll[4] % 10**7}" if roll[5] % 5 else "",
        "KURSK": Decimal(rate if currency == "EUR" else rate + day * 37 % 3000).scaleb(-5),
        "SHKZG": is_return,
    }
    return _Order(columns, day, tax_percent, is_return)


def _locate(index: int) -> tuple[int, Key]:
    cycle, place = divmod(index, len(_CYCLE))
    order, item = _CYCLE[place]
    order += cycle * len(_ORDER_SIZES)
    return order, (f"{order + 1:010}", f"{item + 1:05}0")


def _item_row(seed: int, index: int) -> Row:
    number, key = _locate(index)
    roll = dice(seed, b"item", index)
    order = _order(seed, number)
    product = _product(seed, skewed(roll[0], _PRODUCTS))
    quantity = (skewed(roll[1], 200) + 1) * (-1 if order.is_return else 1)
    price = product.cents * (100 - skewed(roll[2], 15)) // 100
    return {
        **order.columns,
        **product.columns,
        "VBELN": key[0],
        "POSNR": key[1],
        "AEDAT": None if roll[3] % 3 else date.fromordinal(order.day + roll[4] % 30),
        "VDATU": date.fromordinal(order.day + roll[5] % 45),
        "CHARG": "" if roll[6] % 4 else f"{roll[7] % 200_000:010}",
        "WERKS": f"1{skewed(roll[8], 12):02}0",
        "LGORT": f"{skewed(roll[9], 8) + 1:04}",
        "PSTYV": "REN" if order.is_return else "TAN" if roll[10] % 12 else "TAS",
        "ABGRU": "" if roll[11] % 30 else f"{roll[12] % 6 + 1:02}",
        "KWMENG": _THOUSANDTH * (quantity * 1000),
        "NETPR": _CENT * price,
        "NETWR": _CENT * (price * quantity),
        "MWSBP": _CENT * (price * quantity * order.tax_percent // 100),
        "WAVWR": _CENT * (product.cents * quantity * 62 // 100),
        "BRGEW": _THOUSANDTH * (product.grams * quantity),
        "NTGEW": _THOUSANDTH * (product.grams * quantity * 9 // 10),
    }


def sales_dataset(count: int, seed: int) -> Dataset:
    return Dataset(
        service="ZSALES_ITEM_SRV",
        set_name="EntityOf2LIS_11_VAITM",
        description="Sales document items",
        fields=_FIELDS,
        key=("VBELN", "POSNR"),
        deltas=True,
        count=count,
        key_at=lambda index: _locate(index)[1],
        row_at=partial(_item_row, seed),
    )
