from fhir_server import front, medplum, medplum_url

__all__ = ["front", "medplum", "medplum_url"]
