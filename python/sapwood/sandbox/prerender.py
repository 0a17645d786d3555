"""Sales items as JSON without a server, for benchmarks that serve prepared pages."""

from .entity import Entity
from .feed import Shape
from .json_format import JsonWriter
from .metadata import metadata_document
from .odp import odp_model
from .records import stamp
from .rows import Stamped
from .sales import sales_dataset
from .switches import Switches


def render_sales_items(
    start: int,
    stop: int,
    seed: int = 1,
    origin: str = "http://127.0.0.1:8000",
    switches: Switches | None = None,
) -> bytes:
    """Rows `start` to `stop` (exclusive) as an initial load from `origin` has them: JSON objects
    separated by commas, without the brackets. Each takes about 1 kB."""
    if not 0 <= start <= stop:
        raise ValueError(f"{start} to {stop} is not a range of rows")
    switches = switches or Switches()
    entity = Entity(sales_dataset(stop, seed), switches)
    shape = Shape(f"{origin}{entity.service_path}/", entity.entity_set(switches))
    runs = Stamped(entity.snapshot(), stamp("C", 1)).runs(start, stop)
    return b"".join(JsonWriter(shape, switches).rows(runs))


def render_sales_metadata() -> bytes:
    """The $metadata document of the sales item service."""
    switches = Switches()
    return metadata_document(*odp_model(Entity(sales_dataset(0, 0), switches), switches)).encode()
