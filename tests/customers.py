"""A made-up table with every kind of column, and new rows as people really type them."""

import numpy as np
import pandas as pd

PLANS = ["Basic", "Pro  Plus", "Straße", "Café", "a.b (c)", "7", ""]


def customers(rows=240, seed=0):
    random = np.random.default_rng(seed)
    plan = random.choice(PLANS, rows)
    age = random.normal(45, 12, rows).round(1)
    # Too large for float32 to tell apart.
    serial = 1.7e12 + random.normal(0, 500, rows).round(1)
    member = random.choice(["yes", "no", ""], rows, p=[0.45, 0.45, 0.1])
    joined = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 30_000, rows), "h")
    pull = (age - 45) / 12 + (serial - 1.7e12) / 500 + (plan == "Basic") + (member == "yes")
    return pd.DataFrame(
        {
            "age": np.where(random.random(rows) < 0.1, np.nan, age),
            "meter reading": serial,
            "plan": plan,
            "region": random.choice(["north", "south", "서울"], rows),
            "member": member,
            "joined": joined.astype(str),
            "outcome": np.array(["left", "stayed", "upgraded"])[np.digitize(pull, [0, 1.5])],
        }
    )


def new_customers():
    """With blanks, unseen categories, other spellings and wild values."""
    rows = customers(24, seed=1).drop(columns="outcome")
    plans = [
        " BASIC ",
        "pro plus.",
        "STRASSE",
        "cafe\u0301",
        "A.B (C)",
        "7.0",
        "N/A",
        "Gold",
        "axb (c)",
    ]
    rows.loc[: len(plans) - 1, "plan"] = plans
    rows.loc[9:11, "region"] = ["", "west", "South\t"]
    rows.loc[11:16, "member"] = ["perhaps", "TRUE", "n", "1", " No", "unknown"]
    rows.loc[17:19, "age"] = [np.nan, 130, 3.5e38]
    rows.loc[20, "meter reading"] = np.nan
    rows.loc[21, "joined"] = ""
    return rows


def onnx_inputs(rows):
    """Made with pandas alone, by the steps that the export states."""
    days = (pd.to_datetime(rows["joined"]) - pd.Timestamp(0)) / pd.Timedelta(days=1)
    return {name: column.to_numpy() for name, column in rows.assign(joined=days).items()}
