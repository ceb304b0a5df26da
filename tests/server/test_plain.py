import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from workflow.samples import SINGLE

import tepal
from tepal.server.answers import answers_of
from tepal.server.plain import PlainRows

VALUES = {
    "age": [40, 52.5, None, -1e30, 2**60],
    "meter reading": [1.7e12],
    "plan": ["Basic", "7", None],
    "region": ["서울", None],
    "member": [True, 0, "Yes", "n", None],
    "joined": [None, "2021-03-04", "2022-05-06T07:08:09", "2020-02-29 10:30"],
}


def answer_together(model, rows, names=VALUES):
    plain = PlainRows(model.pipeline, model.pipeline.preprocessing)

    async def gather():
        columns = ({name: [value] for name, value in zip(names, row, strict=True)} for row in rows)
        return await asyncio.gather(*map(plain.answer, columns))

    with ThreadPoolExecutor(1) as pool:  # The browser may hold this thread's event loop.
        return pool.submit(asyncio.run, gather()).result()


def test_rows_that_wait_together_get_the_answers_of_the_full_reader(table_model):
    rows = list(product(*VALUES.values()))
    (batch,) = table_model.predictions([dict(zip(VALUES, row, strict=True)) for row in rows])
    for quick, full in zip(answer_together(table_model, rows), answers_of(batch), strict=True):
        assert (quick.prediction, quick.flags) == (full.prediction, full.flags)
        assert quick.probabilities == pytest.approx(full.probabilities, abs=1e-6)


def test_genotypes_are_told_apart():
    genes, colours = ["AA", "Aa", "aa"], ["red", "pink", "white"]
    model = tepal.train({"gene": genes * 40, "label": colours * 40}, recipe=SINGLE, epochs=60)
    answers = answer_together(model, [[gene] for gene in genes], ["gene"])
    assert [answer.prediction for answer in answers] == colours


def test_any_other_value_is_left_to_the_full_reader(table_model):
    usual = {name: values[0] for name, values in VALUES.items()}
    changes = [
        *({"age": value} for value in ("1,234", True, 1e38, 10**400)),
        *({"plan": value} for value in ("BASIC", "Gold", 7)),
        *({"joined": value} for value in ("01/02/2024", "2021-13-45", 20240105)),
        {"member": 2},
    ]
    rows = [list((usual | change).values()) for change in changes]
    assert answer_together(table_model, rows) == [None] * len(rows)
