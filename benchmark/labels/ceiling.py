"""What library learners make of the admissions, with no privacy rule and a threshold that is chosen in hindsight."""

import duckdb
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from benchmark.labels.cases import HERE
from benchmark.labels.figures import print_table, share

_LEARNERS = {
    "Random forest": RandomForestClassifier(500, random_state=0),
    "Gradient boosting": HistGradientBoostingClassifier(learning_rate=0.05, max_depth=4, min_samples_leaf=5),
}
_ANSWERED, _RIGHT = 0.8, 0.92


def print_ceiling(db: duckdb.DuckDBPyConnection, truth: str) -> None:
    db.execute((HERE / "ceiling.sql").read_text())
    known = db.sql(f"SELECT {truth} AS truth, fold FROM admissions_truth ORDER BY hadm_id").df()
    found = []
    for columns, rows in (("The row", "own"), ("With joined tables", "own JOIN joined USING (hadm_id)")):
        cells = pd.get_dummies(db.sql(f"SELECT * EXCLUDE (hadm_id) FROM {rows} ORDER BY hadm_id").df()).astype(float)
        for name, learner in _LEARNERS.items():
            chances = cross_val_predict(
                learner, cells, known.truth, cv=PredefinedSplit(known.fold), method="predict_proba"
            )
            is_right = np.unique(known.truth)[chances.argmax(axis=1)] == known.truth.to_numpy()
            found.append([columns, name, *_at_best(is_right[np.argsort(-chances.max(axis=1), kind="stable")])])
    print_table(("Columns", "Learner", "Right, with 80% answered or more", "Answered, with over 92% right"), found)


def _at_best(is_right: np.ndarray) -> tuple[str, str]:
    """The surest answer comes first."""
    right, answered = is_right.cumsum(), np.arange(1, len(is_right) + 1)
    best = np.where(answered >= _ANSWERED * len(is_right), right / answered, 0).argmax()
    return share(right[best], answered[best]), share(answered[right > _RIGHT * answered].max(initial=0), len(is_right))
