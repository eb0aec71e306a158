"""The parts of the estimators' docstrings that they share."""

import re
import textwrap
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_PARTS = {
    "estimator": """\
estimator : str or estimator, optional
    The learner that the features are made for: `"linear"` (the default), `"lasso"`, `"knn"`, `"tree"`, `"svr"`,
    `"linear-svr"`, or any scikit-learn estimator or pipeline.""",
    "loss": """\
loss : str, default="squared"
    `"poisson"` for counts, `"gamma"` for positive amounts, `"tweedie"` for amounts that are often zero, `"huber"`
    where a few targets may be wild, and `"quantile"` to predict a quantile in place of the mean.
link : "auto", "identity" or "log", default="auto"
    Under `"log"`, features multiply the prediction. Only squared loss has the choice. For a target that is never
    negative, `"auto"` picks the link with the smaller held-out error. It is the identity in `FeatsmithTransformer`,
    with any learner but `"linear"` and `"lasso"`, with `fixed_features`, an `offset` or `effort=0`, and where
    `operators` leaves out `"curve"`.
power, quantile : float, default=1.5 and 0.5
    Of Tweedie loss, from 1 (Poisson) to 2 (gamma); and of quantile loss. Other losses ignore them.
exposure : name or position, optional
    A column of `X`, such as years insured, which is then no input. `y` and the predictions are totals: the model is
    fitted to `y / exposure`, weighted by the exposure.""",
    "auto": """\
offset : name or position, optional
    A column of `X`, which is then no input, that is added to the linear predictor.
count_weights : bool, default=False
    Whether a `sample_weight` of 7 stands for seven rows. Otherwise only the ratios of the weights matter.
max_features : int, optional
    By default the search chooses, up to 40, or 20 a class where that is more.
max_complexity : int, default=25
    The most nodes in one formula.
effort : float, default=1.0
    Scales the length of the search. With 0 there is none, and only `fixed_features` are fitted.
operators : str or list of str, default="all"
    The presets `"all"`, `"smooth"` and `"paper"`, and operator names. Of the presets, only `"all"` has `"curve"`,
    `"surface"` and `"lookup"`; the others give closed forms.
initial_features, fixed_features : list of str or Feature, optional
    Features for the search to start from, and features that it must keep, such as `"log(x)"` or `"curve(a / b)"`.
    The values of a curve, surface or table are fitted anew.
monotonic_cst : dict or list, optional
    `{column: 1}` if the prediction must never fall with that column, and -1 if it must never rise; or one of 1, -1
    and 0 for each column. For two classes that is the positive class's probability. It needs a native linear learner.
interaction_cst : "no_interactions", "pairwise" or list of lists, optional
    The columns that may meet in one feature. Those that no list names may meet each other.
units : dict, optional
    Such as `{"density": "kg/m^3"}`. Only like units are then added, subtracted or compared.
time : name or position, optional
    A column of dates. The search then also chooses among lags and windows of the target and the inputs, the folds only
    look forward, and every method that takes rows also takes their `history`.
series : name or position, or a list of them, optional
    With `time`: rows that agree in these columns are one series, and read only its past.
horizon : str or timedelta, optional
    With `time`: how far ahead one predicts, such as `"1d"`, `"24h"` or `"1mo"`. A row reads only what lies at least
    that long before it. By default it reads anything strictly earlier.
scoring : str or callable, optional
    A scikit-learn scorer or its name. The default is R² or accuracy.
verbose : int, default=0
    Above 0, progress and the result are printed to standard error.""",
    "common": """\
categorical_features, ignore : list of names or positions, or a mask, optional
    Columns to read as categories whatever they hold, and columns to leave out.
special_values : dict, optional
    Such as `{"income": [-9, -8]}`: values that are codes and not quantities. Each has its own effect, as a missing cell
    does. In columns that are not named the fit finds them; an empty list says that there are none.
output : "append", "features" or "learner"
    What `transform` gives: the input and then the features, the features alone, or the finite, encoded, scaled
    matrix that the learner was validated on.
clip : bool, default=True
    Whether a feature, and the default search's linear sum, is clamped to its training range plus a margin, and a
    curve is level beyond its knots. It may be changed after the fit.
cv : int, "shuffled", splitter or iterable of splits, default=5
    The folds. With a number, they keep groups and entities whole, and look forward where rows drift. `"shuffled"` says
    that new rows are a random draw like these: it gives five shuffled folds, and no entities or periods are sought.
max_time : float, optional
    Seconds after which the best model so far is kept.
n_jobs : int, optional
    Threads. The default is every core, capped by `OMP_NUM_THREADS`. It never changes the model.
random_state : int, optional
    By default a fresh seed is drawn.""",
    "attributes": """\
features_ : list of Feature
    Most important first. It is empty when nothing helped. The default search's linear model is then a constant,
    and any other learner runs on the raw columns.
metric_ : str
    The name of the score. Higher is always better.
baseline_score_, validation_score_ : float
    The learner's held-out score on the raw columns, and with the features. NaN if the fit was stopped first.
scores_ : dict
    The held-out scores by each metric that suits the task, such as `"d2"` (deviance explained) or `"roc_auc"`.
link_ : str
    The link that was used.
intercept_ : float or ndarray
    The constant of a linear learner's predictor.
fold_scores_ : ndarray
    The scores whose mean is `validation_score_`.
history_ : list of dict
    The search's `generation`, `score`, number of `features` and `diversity`, as it went.
seed_ : int
    The seed that repeats this fit.""",
}


def documented(cls: Class) -> Class:
    """Replaces each line such as `{common}` in the class's docstring."""
    if cls.__doc__:
        cls.__doc__ = re.sub(
            r"(?m)^( *)\{(\w+)\}$", lambda line: textwrap.indent(_PARTS[line[2]], line[1]), cls.__doc__
        )
    return cls
