"""FHIR R4 files, flattened into plain tables in the private DuckDB."""
