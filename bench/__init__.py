"""Times a load from SAP into Iceberg. Run it with `make bench`."""
