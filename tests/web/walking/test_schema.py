"""schemathesis makes requests from the OpenAPI schema, and holds the answers against it."""

import os
from contextlib import contextmanager
from unittest.mock import patch

import pytest
import requests
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.db import connections
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi import checks

from linkweb.accounts.actions.tokens import issue_token
from tests.web.walking.table import table
from tests.web.walking.world import key_of, routes, send, undone, url_of

pytestmark = pytest.mark.django_db

EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", 4))
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def schema(world):
    document = world.people["supervisor"].get("/api/v1/schema/?format=json").json()
    loaded = schemathesis.openapi.from_dict(document)
    loaded.app = get_wsgi_application()
    # The world lives in this connection's transaction, so no request may close it.
    with patch.object(connections["default"], "close_if_unusable_or_obsolete"):
        yield loaded


def calls(world, schema):
    """Each call of the table with its operation, somebody who may make it, and its address."""
    operations = {
        (op.method.upper(), key_of(op.path[1:].replace("{", "<uuid:").replace("}", ">"))): op
        for op in (result.ok() for result in schema.get_all_operations())
    }
    by_key = {key_of(route): route for route in routes()}
    listed = {(call.method, call.key): call for call in table(world)}
    for name, operation in operations.items():
        role = max((call := listed[name]).who)
        url = url_of(by_key[call.key], world, role, **call.ids)
        parts = zip(operation.path.split("/"), url.split("/"), strict=True)
        ids = {key.strip("{}"): value for key, value in parts if key != value}
        yield call, operation, role, url, ids


@contextmanager
def noting(failures, operation):
    """So that one run names every faulty call."""
    try:
        yield
    except FailureGroup as error:
        failures.append(f"{operation.label}: {error.message}")


def test_the_answers_to_good_requests_fit_the_schema(world, schema):
    failures = []
    for call, operation, role, url, ids in calls(world, schema):
        if call.key == "API/account/password/":
            continue  # It would end the session that the other tests share.
        with undone():
            reply = send(world.people[role], call.method, url, call.body)
            response = schemathesis.Response(
                status_code=reply.status_code,
                headers={name: [value] for name, value in reply.items()},
                content=reply.getvalue(),
                request=requests.Request(call.method, f"http://localhost{url}").prepare(),
                elapsed=0,
                verify=False,
            )
        with noting(failures, operation):
            operation.Case(path_parameters=ids).validate_response(response, checks=CHECKS)
    assert not failures, "\n".join(failures)


def test_generated_requests_meet_no_server_error_and_no_breach_of_the_schema(world, schema):
    tokens = {role: issue_token(user=world.people[role].user) for role in ("supervisor", "admin")}
    failures = []
    for _, operation, role, _, ids in calls(world, schema):
        if not (len(operation.body) or len(operation.query)):
            continue
        modes = [schemathesis.GenerationMode.POSITIVE, schemathesis.GenerationMode.NEGATIVE]
        cases = [operation.as_strategy(generation_mode=m, path_parameters=ids) for m in modes]

        @settings(
            max_examples=EXAMPLES,
            phases=[Phase.generate],
            suppress_health_check=HealthCheck,
            report_multiple_bugs=False,
        )
        @given(case=st.one_of(cases), token=st.just(tokens[role]))
        def holds(case, token):
            with undone():
                case.call_and_validate(headers={"Authorization": f"Token {token}"}, checks=CHECKS)

        with noting(failures, operation):
            holds()
    assert not failures, "\n".join(failures)
