"""The FHIR suite: a research coordinator's tasks on a test server, judged on the answer and the final state."""

# The file that makes a folder a run of this suite.
SETTINGS = "fhir-run.json"
