"""What the standard lets a server do, and Medplum's router does not. Each is an act for `Front.upset`."""

import gzip
import json

from fhir_server.front import Reply, Request


def embellishing(request: Request) -> Reply:
    """It tags what it stores, and writes a narrative where there is none. Its replies are bare, and compressed."""
    if not request.is_transaction:
        reply = request.forward()
        return Reply(reply.status, gzip.compress(reply.body), reply.headers | {"Content-Encoding": "gzip"})
    bundle, base = json.loads(request.body), f"http://{request.headers['Host']}/fhir"
    for resource in filter(None, (one.get("resource") for one in bundle["entry"])):
        div = f'<div xmlns="http://www.w3.org/1999/xhtml">{resource.get("status")}</div>'
        resource.setdefault("text", {"status": "generated", "div": div})
        resource.setdefault("meta", {})["tag"] = [{"code": "tenant"}]
        if "individual" in resource:
            resource["individual"] = {"reference": f"{base}/{resource['individual']['reference']}", "display": "Ann"}
    request.body = json.dumps(bundle).encode()
    if (reply := request.forward()).status != 200:
        return reply

    def bare(entry: dict) -> dict:
        response = {"status": f"{entry['response']['status']} Done"}
        if stored := entry.get("resource"):
            response["etag"] = f'W/"{(version := stored["meta"]["versionId"])}"'
            if response["status"].startswith("201"):
                response["location"] = f"{base}/{stored['resourceType']}/{stored['id']}/_history/{version}"
        return {"response": response}

    return Reply(200, reply.json() | {"entry": list(map(bare, reply.json()["entry"]))})
