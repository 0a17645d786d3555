"""The material master and the texts of its material groups."""

from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import partial

from .dataset import Dataset, dice, skewed
from .model import Field, Key, Row, date_field, measure_field, text_field

# English name, German name, typical articles.
_GROUPS = (
    ("Fasteners", "Befestigungsteile", ("Hex bolt M8", "Senkschraube Ø4", 'Rivet 1/4"')),
    ("Bearings", "Wälzlager", ("Ball bearing", "Nadelhülse", "深溝玉軸受")),
    ("Pumps", "Pumpen", ("Gear pump", "Pompe à vide", "Насос НШ")),
    ("Valves", "Ventile", ('Ball valve 3/4"', "Rückschlagventil", "Válvula de presión")),
    ("Electronics", "Elektronik", ("Relay 24 V", "Capacitor 47 µF", "Sensor I\\O 🔌")),
    ("Lubricants", "Schmierstoffe", ("Gear oil", "Kühlschmierstoff", "Grease <120 °C")),
    ("Packaging", "Verpackung", ("Carton, double wall", "Füllmaterial", "Nuts & bolts box")),
    ("Tools", "Werkzeuge", ("Torque wrench", "Fräser", "Fitter's hammer")),
)
_TYPES = ("FERT", "HALB", "ROH", "HAWA", "VERP")
_FIRST_DAY = datetime(2005, 1, 1, tzinfo=timezone.utc)

_MATERIAL_FIELDS = (
    text_field("MATNR", 18, "Material", filterable=True),
    text_field("MTART", 4, "Material Type", filterable=True),
    text_field("MATKL", 9, "Material Group", filterable=True),
    text_field("BISMT", 18, "Old Material Number"),
    date_field("ERSDA", "Created On", filterable=True),
    Field("ERZET", "Edm.Time", "Created At", precision=0),
    date_field("LAEDA", "Last Change"),
    date_field("DATBI", "Valid To"),
    text_field("MAKTX", 40, "Material Description"),
    measure_field("BRGEW", 13, 3, "Gross Weight", "GEWEI"),
    Field("GEWEI", "Edm.String", "Weight Unit", max_length=3, semantics="unit-of-measure"),
    Field("STFAK", "Edm.Int16", "Stacking Factor"),
    Field("LVORM", "Edm.Boolean", "Flagged for Deletion"),
    Field("TSTMP", "Edm.Decimal", "Time Stamp", precision=21, scale=7),
    Field("CHANGED_AT", "Edm.DateTimeOffset", "Changed At", precision=7, nullable=True),
)
_GROUP_FIELDS = (
    text_field("MATKL", 9, "Material Group", filterable=True),
    text_field("SPRAS", 1, "Language Key", filterable=True),
    text_field("TXTSH", 20, "Short Description"),
)


def _group_code(number: int) -> str:
    return f"L{number + 1:03}"


def _material_key(index: int) -> Key:
    return (f"{index + 1:018}",)


def material_row(seed: int, index: int) -> Row:
    roll = dice(seed, b"material", index)
    group = skewed(roll[0], len(_GROUPS))
    articles = _GROUPS[group][2]
    created = _FIRST_DAY + timedelta(days=roll[1] % 6000)
    changed = created + timedelta(days=roll[2] % 1200, milliseconds=roll[3] % 86_400_000)
    second = roll[4] % 86_400 if roll[5] % 10 else 0
    return {
        "MATNR": _material_key(index)[0],
        "MTART": _TYPES[skewed(roll[6], len(_TYPES))],
        "MATKL": _group_code(group),
        "BISMT": f"OLD-{roll[7] % 10**6:06}" if roll[7] % 3 else "",
        "ERSDA": created.date(),
        "ERZET": time(second // 3600, second // 60 % 60, second % 60),
        "LAEDA": changed.date() if roll[8] % 4 else None,
        "DATBI": date.max if roll[9] % 5 else changed.date() + timedelta(days=730),
        "MAKTX": f"{articles[roll[10] % len(articles)]} {roll[11] % 9000 + 100}",
        "BRGEW": Decimal(skewed(roll[12], 250_000) + 1).scaleb(-3),
        "GEWEI": "KG" if roll[13] % 8 else "G",
        "STFAK": roll[14] % 12,
        "LVORM": roll[15] % 40 == 0,
        "TSTMP": Decimal(f"{changed:%Y%m%d%H%M%S.%f}0"),
        "CHANGED_AT": changed,
    }


def _group_key(index: int) -> Key:
    return (_group_code(index // 2), "DE"[index % 2])


def _group_row(index: int) -> Row:
    code, language = _group_key(index)
    number = index // 2
    names = _GROUPS[number] if number < len(_GROUPS) else (f"Group {code}", f"Gruppe {code}")
    return {"MATKL": code, "SPRAS": language, "TXTSH": names[0] if language == "E" else names[1]}


def material_dataset(count: int, seed: int) -> Dataset:
    return Dataset(
        service="ZMATERIAL_ATTR_SRV",
        set_name="EntityOf0MATERIAL_ATTR",
        description="Material master attributes",
        fields=_MATERIAL_FIELDS,
        key=("MATNR",),
        deltas=True,
        count=count,
        key_at=_material_key,
        row_at=partial(material_row, seed),
    )


def group_dataset() -> Dataset:
    return Dataset(
        service="ZMATL_GROUP_SRV",
        set_name="EntityOf0MATL_GROUP_TEXT",
        description="Material group texts",
        fields=_GROUP_FIELDS,
        key=("MATKL", "SPRAS"),
        deltas=False,
        count=2 * len(_GROUPS),
        key_at=_group_key,
        row_at=_group_row,
    )
