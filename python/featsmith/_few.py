"""The Feature Engineering Wrapper of La Cava & Moore."""

from typing import Any

from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from . import _parameters as check
from ._docs import documented
from ._predictor import Predictor
from ._training import Training

_OWN_NAMES = {"estimator": "ml", "scoring": "scoring_function", "verbose": "verbosity"}


@documented
class FEW(Predictor):
    """Evolves a population of features that together feed a learner (La Cava & Moore, 2017).

    The arguments have the names of the original `few` package, and the defaults of the paper's Table 1.

    Parameters
    ----------
    ml : str or estimator, optional
        A native learner's name, or any scikit-learn estimator or pipeline. The default is `"lasso"`.
    population_size : int or str, default="3x"
        A number of features, or a multiple of the number of columns.
    generations : int, default=100
        The most generations.
    mutation_rate, crossover_rate : float, default=0.5
        The shares of offspring that point mutation and subtree crossover make.
    max_depth : int, default=2
        The most operators between a formula's root and a leaf.
    sel : "epsilon_lexicase" or "tournament", default="epsilon_lexicase"
        How survivors are chosen.
    tourn_size : int, default=2
        The size of a tournament.
    fit_choice : str, optional
        A feature's fitness on each case. The default suits the learner.
    scale_fitness : bool, default=True
        Whether a slope and an intercept are fitted before a feature's error is taken.
    elitism : bool, default=True
        Whether the fittest feature always survives.
    seed_with_ml : bool, default=True
        Whether the raw columns that the first model uses join the first population.
    max_stall : int, default=100
        Generations without a better model after which the search ends.
    erc : bool, default=False
        Whether random constants are leaves.
    classification : bool, default=False
        Whether the target holds classes. The tags, `score` and `predict_proba` follow it.
    operators : str or list of str, optional
        Presets and operator names. The default is the paper's, with the Boolean operators for classes.
    scoring_function : str or callable, optional
        A scorer's name, a scorer, or a metric `(y_true, y_pred)`. The default is R² or accuracy.
    track_diversity : bool, default=False
        Whether `history_` records each generation's diversity.
    verbosity : int, default=0
        Above 0, progress and the result are printed to standard error.
    {common}

    Attributes
    ----------
    {attributes}
    """

    _usual_output = "features"

    def __init__(
        self,
        ml: Any = None,
        *,
        population_size: int | str = "3x",
        generations: int = 100,
        mutation_rate: float = 0.5,
        crossover_rate: float = 0.5,
        max_depth: int = 2,
        sel: str = "epsilon_lexicase",
        tourn_size: int = 2,
        fit_choice: str | None = None,
        scale_fitness: bool = True,
        elitism: bool = True,
        seed_with_ml: bool = True,
        max_stall: int = 100,
        erc: bool = False,
        classification: bool = False,
        operators: Any = None,
        scoring_function: Any = None,
        track_diversity: bool = False,
        verbosity: int = 0,
        categorical_features: Any = None,
        special_values: Any = None,
        ignore: Any = None,
        output: str = "features",
        clip: bool = True,
        cv: Any = 5,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            categorical_features=categorical_features,
            special_values=special_values,
            ignore=ignore,
            output=output,
            clip=clip,
            cv=cv,
            max_time=max_time,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.ml = ml
        self.population_size = population_size
        self.generations = generations
        self.mutation_rate = mutation_rate
        self.crossover_rate = crossover_rate
        self.max_depth = max_depth
        self.sel = sel
        self.tourn_size = tourn_size
        self.fit_choice = fit_choice
        self.scale_fitness = scale_fitness
        self.elitism = elitism
        self.seed_with_ml = seed_with_ml
        self.max_stall = max_stall
        self.erc = erc
        self.classification = classification
        self.operators = operators
        self.scoring_function = scoring_function
        self.track_diversity = track_diversity
        self.verbosity = verbosity

    def _common(self, name: str) -> Any:
        return super()._common(_OWN_NAMES.get(name, name))

    def _task(self, training: Training, options: dict[str, Any]) -> str:
        return "classification" if check.flag("classification", self.classification) else "regression"

    def _method(self) -> dict[str, Any]:
        size = self.population_size
        settings = {
            **check.each(check.whole, self, "generations", "max_depth", "tourn_size", "max_stall"),
            **check.each(check.number, self, "mutation_rate", "crossover_rate"),
            **check.each(check.flag, self, "scale_fitness", "elitism", "seed_with_ml", "erc", "track_diversity"),
            "population_size": size if isinstance(size, str) else str(check.whole("population_size", size)),
            "sel": check.text("sel", self.sel),
            "fit_choice": None if self.fit_choice is None else check.text("fit_choice", self.fit_choice),
            "operators": None if self.operators is None else check.operators(self.operators),
        }
        return {"few": settings}

    @available_if(lambda self: self.classification and self._has_probabilities())
    def predict_proba(self, X: Any) -> Any:
        """The probability of each of `classes_`, for each row."""
        return self._probabilities(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy for a classification, and R² otherwise."""
        return self._score(accuracy_score if self.classification else r2_score, X, y, sample_weight)

    def print_model(self) -> str:
        """The model as text. As in the original package, it is returned for the caller to print."""
        return self.summary()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.classification:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
