"""ATLAS cohort definitions, in the JSON of OHDSI's Circe, as a protocol."""
