"""The table of parameters, from which the engine's options, `load` and the docstrings follow.

A new parameter needs a row here, and its default in the signature of each estimator that takes it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _checks as check
from . import _constraints as constraints
from . import _featsmith as engine
from . import _related as related
from ._inputs import Inputs

# The `doc` of a parameter that shares its entry in the docstring with the one before it.
AS_ABOVE = ""


@dataclass(frozen=True)
class Parameter:
    """One parameter of an estimator.

    One that has neither conversion is no option of the engine, or its option depends on more than its own value.
    """

    name: str
    # Its type, and on the following lines its meaning.
    doc: str
    # The engine's word for it, if that is not `name`.
    alias: str | None = None
    # Whether the engine holds it among the settings of the search, and not among the options of every fit.
    in_search: bool = False
    # From the name and the user's value to the engine's value. The second kind also reads the columns of `X`.
    convert: check.Check | None = None
    convert_by_column: Callable[[Inputs, str, Any], Any] | None = None
    # From the value in a model file back to the user's, if they differ.
    restore: Callable[[Any], Any] | None = None

    @property
    def option(self) -> str:
        """Its key in the engine's options, which is the same for every estimator."""
        return self.alias or self.name


def _unlisted_if_single(names: list[str] | None) -> list[str] | str | None:
    if names is not None and len(names) == 1:
        return names[0]
    return names


def _number_if_digits(size: str) -> int | str:
    return int(size) if size.isdecimal() else size


# An estimator's `_parameter_table` joins some of these groups, in the order of its docstring.

LEARNER = (
    Parameter(
        "estimator",
        """str or estimator, optional
        The learner that the features are made for: `"linear"` (the default), `"lasso"`, `"knn"`, `"tree"`, `"svr"`,
        `"linear-svr"`, or any scikit-learn estimator or pipeline.""",
        convert=check.native_learner,
        alias="learner",
    ),
)

TASK = (
    Parameter(
        "task",
        """
        "auto", "regression" or "classification", default="auto"
        `"auto"` follows the loss and `estimator`, or else the target: text, Booleans and up to ten whole numbers
        are classes.""",
    ),
)

DECISION = (
    Parameter(
        "threshold",
        """float, optional
        Of two classes, the positive one is predicted from this probability on. It may be changed after the fit.""",
    ),
    Parameter(
        "positive_class",
        """label, optional
        Of two classes, the one that the offset, constraints, explanations, coefficients, `threshold` and metrics
        such as `"f1"` speak of. By default it is `classes_[1]`.""",
    ),
)

LOSS = (
    Parameter(
        "loss",
        """str, default="squared"
        `"poisson"` for counts, `"gamma"` for positive amounts, `"tweedie"` for amounts that are often zero,
        `"huber"` where a few targets may be wild, and `"quantile"` to predict a quantile in place of the mean.""",
        convert=check.one_of(engine.LOSSES),
    ),
    Parameter(
        "link",
        """
        "auto", "identity" or "log", default="auto"
        Under `"log"`, features multiply the prediction. Only squared loss has the choice. For a target that is
        never negative, `"auto"` picks the link with the smaller held-out error. It is the identity in
        `FeatsmithTransformer`, with any learner but `"linear"` and `"lasso"`, with `fixed_features`, an `offset` or
        `effort=0`, and where `operators` leaves out `"curve"`.""",
        convert=check.one_of(engine.LINKS),
    ),
    Parameter(
        "power",
        """float, default=1.5 and 0.5
        Of Tweedie loss, from 1 (Poisson) to 2 (gamma); and of quantile loss. Other losses ignore them.""",
        convert=check.number,
    ),
    Parameter("quantile", AS_ABOVE, convert=check.number),
    Parameter(
        "exposure",
        """name or position, optional
        A column of `X`, such as years insured, which is then no input. `y` and the predictions are totals: the
        model is fitted to `y / exposure`, weighted by the exposure.""",
        convert_by_column=Inputs.select_one,
    ),
)

AUTO = (
    Parameter(
        "offset",
        """name or position, optional
        A column of `X`, which is then no input, that is added to the linear predictor.""",
        convert_by_column=Inputs.select_one,
    ),
    Parameter(
        "count_weights",
        """bool, default=False
        Whether a `sample_weight` of 7 stands for seven rows. Otherwise only the ratios of the weights matter.""",
        convert=check.flag,
    ),
    Parameter(
        "max_features",
        """int, optional
        By default the search chooses, up to 40, or 20 a class where that is more.""",
        convert=check.optional(check.whole),
        in_search=True,
    ),
    Parameter(
        "max_complexity",
        """int, default=25
        The most nodes in one formula.""",
        convert=check.whole,
        in_search=True,
    ),
    Parameter(
        "effort",
        """float, default=1.0
        Scales the length of the search. With 0 there is none, and only `fixed_features` are fitted.""",
        convert=check.number,
        in_search=True,
    ),
    Parameter(
        "operators",
        """str or list of str, default="all"
        The presets `"all"`, `"smooth"` and `"paper"`, and operator names. Of the presets, only `"all"` has
        `"curve"`, `"surface"` and `"lookup"`; the others give closed forms.""",
        convert=check.operators,
        restore=_unlisted_if_single,
        in_search=True,
    ),
    Parameter(
        "initial_features",
        """list of str or Feature, optional
        Features for the search to start from, and features that it must keep, such as `"log(x)"` or `"curve(a /
        b)"`. The values of a curve, surface or table are fitted anew.""",
        convert=check.formulas,
        in_search=True,
    ),
    Parameter("fixed_features", AS_ABOVE, convert=check.formulas, in_search=True),
    Parameter(
        "monotonic_cst",
        """dict or list, optional
        `{column: 1}` if the prediction must never fall with that column, and -1 if it must never rise; or one of 1,
        -1 and 0 for each column. For two classes that is the positive class's probability. It needs a native linear
        learner.""",
        convert_by_column=constraints.directions,
        in_search=True,
    ),
    Parameter(
        "interaction_cst",
        """
        "no_interactions", "pairwise" or list of lists, optional
        The columns that may meet in one feature. Those that no list names may meet each other.""",
        convert_by_column=constraints.interactions,
        in_search=True,
    ),
    Parameter(
        "coordinates",
        """pair of columns, optional
        A latitude and a longitude, which enter only as one map and count as one column under `interaction_cst`. By
        default they are found by name and range; an empty list says that there are none.""",
        convert_by_column=constraints.coordinates,
        in_search=True,
    ),
    Parameter(
        "text_features",
        """list of columns or dict, optional
        The columns to read as words, tags or codes. A dictionary also gives each its kind: "words", "tags" or
        "prefixes". By default they are found by their cells; an empty list says that there are none.""",
        convert_by_column=constraints.text_features,
        in_search=True,
    ),
    Parameter(
        "units",
        """dict, optional
        Such as `{"density": "kg/m^3"}`. Only like units are then added, subtracted or compared.""",
        convert_by_column=constraints.units,
        in_search=True,
    ),
    Parameter(
        "time",
        """name or position, optional
        A column of dates. The search then also chooses among lags and windows of the target and the inputs, the
        folds only look forward, and every method that takes rows also takes their `history`.""",
        convert_by_column=Inputs.select_one,
    ),
    Parameter(
        "series",
        """name or position, or a list of them, optional
        With `time`: rows that agree in these columns are one series, and read only its past.""",
        convert_by_column=Inputs.select_distinct,
    ),
    Parameter(
        "horizon",
        """str or timedelta, optional
        With `time`: how far ahead one predicts, such as `"1d"`, `"24h"` or `"1mo"`. A row reads only what lies at
        least that long before it. By default it reads anything strictly earlier. With `cutoff`: how long after it the
        target is known, by default the usual gap between cutoffs.""",
        convert=check.horizon,
    ),
    Parameter(
        "related",
        """dict of Related, optional
        Further tables by name. The search then also chooses among their cells and aggregates, such as
        `orders.count("90d")`. Every method that takes rows also takes newer `tables`. A saved or pickled model holds
        none of their rows.""",
        convert=related.declared,
        restore=related.from_declared,
    ),
    Parameter(
        "cutoff",
        """name or position, optional
        The column of dates that says when each prediction is made. Only related rows from strictly before it count,
        and the folds look forward if it has enough dates.""",
        convert_by_column=Inputs.select_one,
    ),
    Parameter(
        "scoring",
        """str or callable, optional
        A scikit-learn scorer or its name. The default is R² or accuracy.""",
    ),
    Parameter(
        "verbose",
        """int, default=0
        Above 0, progress and the result are printed to standard error.""",
    ),
)

FEW = (
    Parameter(
        "ml",
        """str or estimator, optional
        A native learner's name, or any scikit-learn estimator or pipeline. The default is `"lasso"`.""",
        convert=check.native_learner,
        alias="learner",
    ),
    Parameter(
        "population_size",
        """int or str, default="3x"
        A number of features, or a multiple of the number of columns.""",
        convert=check.count_or_multiple,
        restore=_number_if_digits,
        in_search=True,
    ),
    Parameter(
        "generations",
        """int, default=100
        The most generations.""",
        convert=check.whole,
        in_search=True,
    ),
    Parameter(
        "mutation_rate",
        """float, default=0.5
        The shares of offspring that point mutation and subtree crossover make.""",
        convert=check.number,
        in_search=True,
    ),
    Parameter("crossover_rate", AS_ABOVE, convert=check.number, in_search=True),
    Parameter(
        "max_depth",
        """int, default=2
        The most operators between a formula's root and a leaf.""",
        convert=check.whole,
        in_search=True,
    ),
    Parameter(
        "sel",
        """
        "epsilon_lexicase" or "tournament", default="epsilon_lexicase"
        How survivors are chosen.""",
        convert=check.text,
        in_search=True,
    ),
    Parameter(
        "tourn_size",
        """int, default=2
        The size of a tournament.""",
        convert=check.whole,
        in_search=True,
    ),
    Parameter(
        "fit_choice",
        """str, optional
        A feature's fitness on each case. The default suits the learner.""",
        convert=check.optional(check.text),
        in_search=True,
    ),
    Parameter(
        "scale_fitness",
        """bool, default=True
        Whether a slope and an intercept are fitted before a feature's error is taken.""",
        convert=check.flag,
        in_search=True,
    ),
    Parameter(
        "elitism",
        """bool, default=True
        Whether the fittest feature always survives.""",
        convert=check.flag,
        in_search=True,
    ),
    Parameter(
        "seed_with_ml",
        """bool, default=True
        Whether the raw columns that the first model uses join the first population.""",
        convert=check.flag,
        in_search=True,
    ),
    Parameter(
        "max_stall",
        """int, default=100
        Generations without a better model after which the search ends.""",
        convert=check.whole,
        in_search=True,
    ),
    Parameter(
        "erc",
        """bool, default=False
        Whether random constants are leaves.""",
        convert=check.flag,
        in_search=True,
    ),
    Parameter(
        "classification",
        """bool, default=False
        Whether the target holds classes. The tags, `score` and `predict_proba` follow it.""",
    ),
    Parameter(
        "operators",
        """str or list of str, optional
        Presets and operator names. The default is the paper's, with the Boolean operators for classes.""",
        convert=check.optional(check.operators),
        restore=_unlisted_if_single,
        in_search=True,
    ),
    Parameter(
        "scoring_function",
        """str or callable, optional
        A scorer's name, a scorer, or a metric `(y_true, y_pred)`. The default is R² or accuracy.""",
        alias="scoring",
    ),
    Parameter(
        "track_diversity",
        """bool, default=False
        Whether `history_` records each generation's diversity.""",
        convert=check.flag,
        in_search=True,
    ),
    Parameter(
        "verbosity",
        """int, default=0
        Above 0, progress and the result are printed to standard error.""",
        alias="verbose",
    ),
)

MFE = (
    Parameter(
        "estimator",
        """str or estimator, optional
        A native learner's name, or any scikit-learn classifier or pipeline. The default is `"tree"`.""",
        convert=check.native_learner,
        alias="learner",
    ),
    Parameter(
        "fitness",
        """
        "mdl", "entropy" or "error", default="mdl"
        What the genetic algorithm minimises: description length, class entropy, or the learner's error.""",
        convert=check.text,
        in_search=True,
    ),
    Parameter(
        "population_size",
        """int, default=100
        Individuals in a generation.""",
        convert=check.whole,
        in_search=True,
    ),
    Parameter(
        "generations",
        """int, default=350
        The most generations.""",
        convert=check.whole,
        in_search=True,
    ),
    Parameter(
        "max_stall",
        """int, default=100
        Generations without a fitter individual after which the search ends.""",
        convert=check.whole,
        in_search=True,
    ),
    Parameter(
        "max_subsets",
        """int, default=5
        The most tables.""",
        convert=check.whole,
        in_search=True,
    ),
    Parameter(
        "max_subset_size",
        """int, default=6
        The most columns in one table.""",
        convert=check.whole,
        in_search=True,
    ),
)

COMMON = (
    Parameter(
        "categorical_features",
        """list of names or positions, or a mask, optional
        Columns to read as categories whatever they hold, and columns to leave out.""",
        convert_by_column=Inputs.select,
        alias="categorical",
    ),
    Parameter("ignore", AS_ABOVE, convert_by_column=Inputs.select),
    Parameter(
        "special_values",
        """dict, optional
        Such as `{"income": [-9, -8]}`: values that are codes and not quantities. Each has its own effect, as a
        missing cell does. In columns that are not named the fit finds them; an empty list says that there are none.""",
        convert_by_column=constraints.special_values,
    ),
    Parameter(
        "output",
        """
        "append", "features" or "learner"
        What `transform` gives: the input and then the features, the features alone, or the finite, encoded, scaled
        matrix that the learner was validated on.""",
    ),
    Parameter(
        "clip",
        """bool, default=True
        Whether a feature, and the default search's linear sum, is clamped to its training range plus a margin, and
        a curve is level beyond its knots. It may be changed after the fit.""",
    ),
    Parameter(
        "cv",
        """int, "shuffled", splitter or iterable of splits, default=5
        The folds. With a number, they keep groups and entities whole, and look forward where rows drift.
        `"shuffled"` says that new rows are a random draw like these: it gives five shuffled folds, and no entities
        or periods are sought.""",
    ),
    Parameter(
        "max_time",
        """float, optional
        Seconds after which the best model so far is kept.""",
        convert=check.time_limit,
    ),
    Parameter(
        "n_jobs",
        """int, optional
        Threads. The default is every core, capped by `OMP_NUM_THREADS`. It never changes the model.""",
    ),
    Parameter(
        "random_state",
        """int, optional
        By default a fresh seed is drawn.""",
        alias="seed",
    ),
)
