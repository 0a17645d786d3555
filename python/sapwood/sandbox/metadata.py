"""Writes a service's $metadata document."""

from collections.abc import Iterator, Sequence
from xml.sax.saxutils import quoteattr

from .messages import METADATA_NAMESPACE, XML_DECLARATION
from .model import EntitySet, Field, Function

_READ_ONLY = {"sap:creatable": False, "sap:updatable": False}


def metadata_document(sets: Sequence[EntitySet], functions: Sequence[Function]) -> str:
    namespace = sets[0].namespace
    container = _element(
        "EntityContainer",
        {
            "Name": f"{namespace}_Entities",
            "m:IsDefaultEntityContainer": True,
            "sap:supported-formats": "atom json",
        },
        *map(_entity_set, sets),
        *(text for each in sets for text in _association_sets(each)),
        *(_function_import(namespace, each) for each in functions),
    )
    schema = _element(
        "Schema",
        {
            "xmlns": "http://schemas.microsoft.com/ado/2008/09/edm",
            "Namespace": namespace,
            "xml:lang": "en",
            "sap:schema-version": 1,
        },
        *map(_entity_type, sets),
        *map(_complex_type, functions),
        *(text for each in sets for text in _associations(each)),
        container,
    )
    return XML_DECLARATION + _element(
        "edmx:Edmx",
        {
            "Version": "1.0",
            "xmlns:edmx": "http://schemas.microsoft.com/ado/2007/06/edmx",
            "xmlns:m": METADATA_NAMESPACE,
            "xmlns:sap": "http://www.sap.com/Protocols/SAPData",
        },
        _element("edmx:DataServices", {"m:DataServiceVersion": "2.0"}, schema),
    )


def _element(tag: str, attributes: dict[str, object], *children: str) -> str:
    """Attributes that are None are left out."""
    texts = [
        f" {name}={quoteattr(str(value).lower() if isinstance(value, bool) else str(value))}"
        for name, value in attributes.items()
        if value is not None
    ]
    start = f"<{tag}{''.join(texts)}"
    return f"{start}>{''.join(children)}</{tag}>" if children else f"{start}/>"


def _property(field: Field, owner: EntitySet | None = None) -> str:
    role = None
    if owner and owner.analytical and field.semantics not in ("change-mode", "entity-counter"):
        role = "measure" if field.measure else "dimension"
    attributes: dict[str, object] = {
        "Name": field.name,
        "Type": field.type,
        "Nullable": None if field.nullable else False,
        "MaxLength": field.max_length,
        "Precision": field.precision,
        "Scale": field.scale if field.type == "Edm.Decimal" else None,
        "sap:aggregation-role": role,
        "sap:display-format": field.display_format,
        "sap:unit": field.unit if owner and field.unit in owner.by_name else None,
        "sap:semantics": field.semantics,
        "sap:label": field.label or None,
        **_READ_ONLY,
        "sap:filterable": None if field.filterable else False,
    }
    return _element("Property", attributes)


def _entity_type(entity_set: EntitySet) -> str:
    key = (_element("PropertyRef", {"Name": name}) for name in entity_set.key)
    navigations = (
        _element(
            "NavigationProperty",
            {
                "Name": name,
                "Relationship": f"{entity_set.namespace}.To{name}",
                "FromRole": f"FromRole_To{name}",
                "ToRole": f"ToRole_To{name}",
            },
        )
        for name in entity_set.navigations
    )
    return _element(
        "EntityType",
        {"Name": entity_set.type_name, "sap:content-version": 1},
        _element("Key", {}, *key),
        *(_property(field, entity_set) for field in entity_set.fields),
        *navigations,
    )


def _complex_type(function: Function) -> str:
    return _element("ComplexType", {"Name": function.result_type}, _property(function.flag))


def _associations(source: EntitySet) -> Iterator[str]:
    for name, target in source.navigations.items():
        ends = (
            _element("End", {"Type": end.qualified_type, "Multiplicity": many, "Role": role})
            for end, many, role in (
                (source, "1", f"FromRole_To{name}"),
                (target, "*", f"ToRole_To{name}"),
            )
        )
        yield _element("Association", {"Name": f"To{name}"}, *ends)


def _association_sets(source: EntitySet) -> Iterator[str]:
    for name, target in source.navigations.items():
        yield _element(
            "AssociationSet",
            {"Name": f"To{name}_AssocSet", "Association": f"{source.namespace}.To{name}"},
            _element("End", {"EntitySet": source.name, "Role": f"FromRole_To{name}"}),
            _element("End", {"EntitySet": target.name, "Role": f"ToRole_To{name}"}),
        )


def _entity_set(entity_set: EntitySet) -> str:
    tracking = {"sap:change-tracking": True, "sap:maxpagesize": 2_000_000_000}
    attributes = {
        "Name": entity_set.name,
        "EntityType": entity_set.qualified_type,
        **_READ_ONLY,
        "sap:deletable": False,
        "sap:content-version": 1,
        **(tracking if entity_set.change_tracking else {}),
    }
    return _element("EntitySet", attributes)


def _function_import(namespace: str, function: Function) -> str:
    result = f"{namespace}.{function.result_type}"
    return _element(
        "FunctionImport", {"Name": function.name, "ReturnType": result, "m:HttpMethod": "GET"}
    )
