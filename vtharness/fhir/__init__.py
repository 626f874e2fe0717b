"""Talks to a FHIR server: pulls its records, and writes what a person has approved."""
