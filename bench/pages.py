"""What the benchmark's processes share: the layout of the rendered pages, and their columns."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

SERVICE = "/sap/opu/odata/sap/ZSALES_ITEM_SRV"
ENTITY_SET = "EntityOf2LIS_11_VAITM"
METADATA_FILE = "metadata.xml"
PAGE_ROWS = 50_000

# A page file is a whole response without links: its rows between these two.
PAGE_HEAD = b'{"d":{"results":['
PAGE_TAIL = b"]}}"


@dataclass(frozen=True)
class Column:
    name: str  # As SAP spells it. Tables have it in lower case.
    kind: str  # One of the values of KINDS.
    precision: int
    scale: int

    @property
    def sql_type(self) -> str:
        return f"DECIMAL({self.precision},{self.scale})" if self.kind == "DECIMAL" else self.kind


# The extractor's Edm.DateTime fields are all dates without a time.
KINDS = {
    "Edm.Boolean": "BOOLEAN",
    "Edm.DateTime": "DATE",
    "Edm.Decimal": "DECIMAL",
    "Edm.Int32": "INTEGER",
    "Edm.String": "VARCHAR",
}


def page_files(data: Path) -> list[Path]:
    return sorted(data.glob("page-*.json"))


def read_columns(data: Path) -> list[Column]:
    """The extractor's columns, without the ODQ fields."""
    model = ElementTree.parse(data / METADATA_FILE)
    (entity_set,) = model.findall(f".//{{*}}EntitySet[@Name='{ENTITY_SET}']")
    entity_type = entity_set.attrib["EntityType"].rpartition(".")[2]
    return [
        Column(
            field.attrib["Name"],
            KINDS[field.attrib["Type"]],
            int(field.get("Precision", 0)),
            int(field.get("Scale", 0)),
        )
        for field in model.findall(f".//{{*}}EntityType[@Name='{entity_type}']/{{*}}Property")
        if not field.attrib["Name"].startswith("ODQ_")
    ]
