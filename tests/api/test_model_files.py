import pytest

from tests.support.client import problem
from tests.support.tables import manual, orders, with_bad_order

ABOUT_COLUMNS = ("columns", "scalings", "selection", "models", "relations", "subsets", "model")


@pytest.fixture(scope="module")
def original(api):
    return api.analyze(with_bad_order())


def imported(api, job):
    reply = api.post("/models", json=api.result(job, "model"))
    assert (reply.status_code, reply.headers["location"]) == (201, f"/v1/jobs/{reply.json()['id']}"), reply.text
    return reply.json()


def test_an_imported_model_answers_as_the_original_does(api, original):
    copy = imported(api, original)
    assert (copy["status"], copy["dataset_id"], copy["summary"]) == ("succeeded", None, original["summary"])
    for path in ABOUT_COLUMNS:
        assert api.result(copy, path) == api.result(original, path), path
    for path in "errors", "findings", "findings.xlsx":
        problem(api.get(f"/jobs/{copy['id']}/{path}"), 409, "dataset_deleted")

    api.put("/aliases/imported", json={"job_id": copy["id"]}).raise_for_status()
    new, answers = with_bad_order(orders(200, seed=5)), []
    for name in "imported", original["id"]:
        scored = api.post(f"/jobs/{name}/score", json={"records": new.to_dicts()}).json()["results"]
        answers.append((scored, api.items(api.analyze(new, {"reference": name}), "findings")))
    assert answers[0] == answers[1]
    assert [finding["key"] for finding in answers[0][1]] == ["A0137"]


def test_searches_and_reference_jobs_export_too(api, original):
    searched = api.analyze(orders(), manual("qty", "price", model={"learner": "linear", "subsets": {}}))
    assert api.items(imported(api, searched), "subsets") == api.items(searched, "subsets") != []
    checked = api.analyze(orders(seed=2), {"reference": original["id"]})
    assert api.result(imported(api, checked), "model")["fitted"] == api.result(original, "model")["fitted"]


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda model: model.update(version=2, fitted="of a later form"), "version 2"),
        (lambda model: model.pop("format"), "model.format"),
        (lambda model: model["fitted"]["checker"]["rulers"].pop(), "do not fit together"),
        (lambda model: model["results"]["models"].pop(), "another model's"),
        (lambda model: model["results"]["columns"].clear(), "cannot be stored"),
        (lambda model: model["results"]["models"][0].update(nodes=10**30), "cannot be stored"),
    ],
)
def test_a_damaged_model_is_refused_and_stores_nothing(api, original, spoil, expected):
    model, before = api.result(original, "model"), api.get("/jobs").json()["total"]
    spoil(model)
    assert expected in problem(api.post("/models", json=model), 422, "invalid_model")
    assert api.get("/jobs").json()["total"] == before


def test_what_is_not_json_is_refused(api):
    problem(api.post("/models", content=b"\xff"), 422, "invalid_model")
