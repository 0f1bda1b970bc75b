"""Kaggle's names for competitions and metrics, and ours."""

import re

from nnkaggle.config.schema import MetricName
from nnkaggle.dataset.adapters import ADAPTERS, Adapter
from nnkaggle.errors import ConfigError, quoted

SLUG = r"([a-z0-9][a-z0-9_-]{0,199})"
ADDRESS = rf"(?:https?://)?(?:www\.)?kaggle\.com/(?:c|competitions)/{SLUG}(?:[/?#].*)?"
# Whole names, without case, spaces or signs. "MAP@{K}" and "Cohen Kappa Score" hide a setting, so they are absent.
METRIC_NAMES: dict[MetricName, str] = {
    "accuracy": "(categorization|classification)?accuracy",
    "balanced_accuracy": "balancedaccuracy",
    "f1": "f1",
    "macro_f1": "macrof1?|f1?(score)?macro",
    "mcc": "mcc|matthewscorr(coef|elationcoefficient)",
    "auc": "(roc)?auc|areaunder(the)?(roc|receiveroperatingcharacteristic)curve",
    "log_loss": "(multiclass)?log(arithmic)?loss|multiclassloss",
    "qwk": "qwk|quadraticweightedkappa",
    "map3": "(map|meanaverageprecision)(at)?3",
    "rmse": "rmse|(root)?meansquared?error",
    "rmsle": "rmsle|(root)?meansquared?log(arithmic)?error",
    "mae": "mae|meanabsoluteerror",
    "medae": "medae|medianabsoluteerror",
    "r2": "r2|rsquared",
}


def slug_of(text: str) -> str:
    """From a slug, a competition's URL or a preset's name."""
    found = re.fullmatch(f"{SLUG}|{ADDRESS}", text.strip(), re.IGNORECASE | re.ASCII)
    if not found:
        raise ConfigError(
            f"{quoted(text)} names no competition. Give its slug, such as titanic, or its URL, such as "
            "https://www.kaggle.com/competitions/titanic."
        )
    slug = found[1] or found[2]
    return adapter_of(slug).slug or slug


def adapter_of(slug: str) -> Adapter:
    fitting = (adapter for name, adapter in ADAPTERS.items() if slug.lower() in (name, adapter.slug))
    return next(fitting, ADAPTERS["table"])


def page(slug: str, tab: str) -> str:
    return f"https://www.kaggle.com/competitions/{slug}/{tab}"


def our_metric(name: str) -> MetricName | None:
    key = re.sub("[^a-z0-9]", "", name.lower()).removeprefix("meancolumnwise").removesuffix("score")
    return next((metric for metric, pattern in METRIC_NAMES.items() if re.fullmatch(pattern, key)), None)
