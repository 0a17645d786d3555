"""The V2 catalog service, which lists the other services and their entity sets."""

from collections.abc import Sequence

from .entity import Entity
from .messages import Request, Response, not_found
from .model import EntitySet, Field, Row, text_field
from .odp import odp_model
from .service import Resource, Service

CATALOG_PATH = "/sap/opu/odata/iwfnd/catalogservice;v=2"

_ENTITY_SETS = EntitySet(
    namespace="CATALOGSERVICE",
    name="EntitySetCollection",
    type_name="EntitySet",
    fields=(
        text_field("ID", 128, "Identifier", filterable=True),
        text_field("SrvIdentifier", 40, "Service Identifier", filterable=True),
        text_field("Description", 128, "Description"),
    ),
    key=("SrvIdentifier", "ID"),
)
_SERVICES = EntitySet(
    namespace="CATALOGSERVICE",
    name="ServiceCollection",
    type_name="Service",
    fields=(
        text_field("ID", 40, "Identifier", filterable=True),
        text_field("Description", 60, "Description", filterable=True),
        text_field("Title", 40, "External Name", filterable=True),
        Field("TechnicalServiceVersion", "Edm.Int16", "Version", filterable=True),
        Field("MetadataUrl", "Edm.String", "Metadata URL"),
        text_field("TechnicalServiceName", 35, "Technical Service Name", filterable=True),
        Field("ServiceUrl", "Edm.String", "Service URL"),
    ),
    key=("ID",),
    navigations={"EntitySets": _ENTITY_SETS},
)


class CatalogService(Service):
    def __init__(self, request: Request, entities: Sequence[Entity]) -> None:
        super().__init__(request, CATALOG_PATH, [_SERVICES, _ENTITY_SETS], [])
        self._entities = {f"{each.dataset.service}_0001": each for each in entities}

    def read(self, resource: Resource) -> Response:
        services = [self._service_row(identifier) for identifier in sorted(self._entities)]
        if resource.name == _ENTITY_SETS.name:
            rows = [row for each in services for row in self._related("EntitySets", each)]
            return self.read_list(_ENTITY_SETS, rows, resource)
        if resource.name != _SERVICES.name:
            raise not_found(resource.name)
        if resource.key and resource.tail == "EntitySets":
            rows = self._related(resource.tail, self.find(_SERVICES, services, resource.key))
            address = f"{resource.name}({resource.key})/{resource.tail}"
            return self.read_list(_ENTITY_SETS, rows, Resource(address, None, None))
        return self.read_list(_SERVICES, services, resource, self._related)

    def _service_row(self, identifier: str) -> Row:
        entity = self._entities[identifier]
        origin = "" if self.switches.links in ("relative", "path") else self.request.link_origin
        return {
            "ID": identifier,
            "Description": entity.dataset.description,
            "Title": entity.dataset.service,
            "TechnicalServiceVersion": 1,
            "MetadataUrl": f"{origin}{entity.service_path}/$metadata",
            "TechnicalServiceName": entity.dataset.service,
            "ServiceUrl": f"{origin}{entity.service_path}",
        }

    def _related(self, _navigation: str, service: Row) -> list[Row]:
        sets, _ = odp_model(self._entities[str(service["ID"])], self.switches)
        names = sorted(each.name for each in sets)
        return [{"ID": name, "SrvIdentifier": service["ID"], "Description": name} for name in names]
