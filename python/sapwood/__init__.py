"""Sapwood keeps SAP data flowing into Apache Iceberg tables, exactly once."""
