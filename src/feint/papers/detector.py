"""Liu et al. (2020): a CNN-LSTM on CICIDS2017, under the paper's kind of split and under harder ones."""

from pathlib import Path

from feint.errors import InputError, require_extra
from feint.model.detector import Epoch
from feint.papers.claims import Claim, Reproduction, Table
from feint.papers.detector_splits import FOLDS, Trial, splits, try_model, try_plain_lightgbm
from feint.report.chart import Axis, Chart, Series, line_chart

NETWORK, TREES, PLAIN = "CNN-LSTM", "trees (the default)", "plain LightGBM"
NATURAL, LATER, ELSEWHERE = (
    "natural mix, random folds",
    "corrected, last three quarters",
    "another data set (2018)",
)
PAPER_ACCURACY, PAPER_MEAN_F1, PAPER_LAST_EPOCH = 0.966, 0.976, Epoch(loss=0.0441, accuracy=0.9853)

Trials = dict[str, dict[str, Trial]]  # By split, and then by model.


def reproduce(quick: bool, data: Path | None, seed: int) -> Reproduction:
    require_extra("jax", "reproducing the detector paper")
    if data is None:
        raise InputError(
            "the detector paper needs the public data; name its folder with --data or FEINT_DATA"
        )
    trials: Trials = {}
    for split in splits(data, seed, folds=1 if quick else FOLDS):
        trials[split.name] = {TREES: try_model(split, "trees", seed)}
        if not quick or split.name in (NATURAL, LATER, ELSEWHERE):
            trials[split.name] |= {
                NETWORK: try_model(split, "cnn-lstm", seed),
                PLAIN: try_plain_lightgbm(split, seed),
            }
    return summarise(trials, quick)


def summarise(trials: Trials, quick: bool) -> Reproduction:
    networks = {split: models[NETWORK] for split, models in trials.items() if NETWORK in models}
    return Reproduction(
        "Classifying flows with a CNN-LSTM",
        "Liu et al. 2020, on sampling and anomaly prediction in software-defined networks",
        claims=_claims(networks),
        tables=[_overview(trials), _by_class(networks), _forecasts(trials)],
        charts=[
            ("The CNN-LSTM's loss on its training flows.", _curves(networks, "loss")),
            ("The CNN-LSTM's accuracy on its training flows.", _curves(networks, "accuracy")),
        ],
        reconstructed=[
            "The paper's layer sizes, sequence length and split are lost. Ours are convolutions of 8, 16 and "
            "32 channels, LSTMs of 32, a source's last 6 flows, and random folds of the natural mix.",
            "The tables are samples of the data set, so no score is strictly comparable with the paper's. "
            "The natural mix has no addresses or times: there, each sequence is one flow long.",
            "An epoch is at least 120 batches, which is more than one pass through a small table.",
        ],
        left_out=["Four of the five folds, and two models on three of the splits: drop --quick."] * quick,
    )


def _claims(networks: dict[str, Trial]) -> list[Claim]:
    score, epochs = networks[NATURAL].score, networks[NATURAL].epochs
    flood_recall, elsewhere = score.classes["DDoS"].recall, networks[ELSEWHERE].score.accuracy
    settled = next(n for n, epoch in enumerate(epochs, 1) if epoch.accuracy >= epochs[-1].accuracy - 0.01)
    last, paper = epochs[-1], PAPER_LAST_EPOCH
    claims = [
        Claim("Accuracy on test flows.", PAPER_ACCURACY, score.accuracy, score.accuracy >= PAPER_ACCURACY),
        Claim(
            "Mean F1 over the five classes.", PAPER_MEAN_F1, score.macro_f1, score.macro_f1 >= PAPER_MEAN_F1
        ),
        Claim("Every DDoS flow is detected (recall).", 1.0, flood_recall, flood_recall == 1),
        Claim("Training loss after 20 epochs.", paper.loss, last.loss, last.loss <= paper.loss),
        Claim(
            "Training accuracy after 20 epochs.",
            paper.accuracy,
            last.accuracy,
            last.accuracy >= paper.accuracy,
        ),
        Claim("The epoch by which accuracy is within 0.01 of its last value.", 7.5, settled, settled <= 8),
        Claim(
            "The model carries over to other traffic (accuracy on the 2018 data set).",
            "implied, not tested",
            elsewhere,
            elsewhere >= PAPER_ACCURACY,
        ),
    ]
    if forecast := networks[LATER].score.forecast:
        claims.append(
            Claim(
                'The LSTM forecasts the next period better than "it will be like this one" (Brier score).',
                "proposed, not tested",
                f"{forecast.brier:.4f} against {forecast.like_this_one_brier:.4f}",
                forecast.brier < forecast.like_this_one_brier,
            )
        )
    return claims


def _overview(trials: Trials) -> Table:
    return Table(
        "Each model on each split",
        ("tested on", "model", "flows", "errors", "accuracy", "macro F1", "accuracy, context shuffled"),
        [
            (
                split,
                model,
                s.rows,
                s.errors,
                s.accuracy,
                s.macro_f1,
                trial.shuffled.accuracy if trial.shuffled else "",
            )
            for split, models in trials.items()
            for model, trial in models.items()
            for s in [trial.score]
        ],
        "Splits by time are within each label and day. The corrected table has so few benign flows that a "
        "flow's neighbours nearly give away its label; with the context shuffled, they mislead instead.",
    )


def _by_class(networks: dict[str, Trial]) -> Table:
    return Table(
        "The paper's table: the CNN-LSTM by class",
        ("tested on", "class", "flows", "precision", "recall", "F1"),
        [
            (split, name, one.rows, one.precision, one.recall, one.f1)
            for split, trial in networks.items()
            for name, one in trial.score.classes.items()
            if one.rows
        ],
    )


def _forecasts(trials: Trials) -> Table:
    return Table(
        "An anomaly in the next minute: Brier scores, of which lower is better",
        ("tested on", "model", "minutes", "forecast", "like this minute's labels", "like its verdicts"),
        [
            (split, model, f.periods, f.brier, f.like_this_one_brier, f.like_these_verdicts_brier)
            for split, models in trials.items()
            for model, trial in models.items()
            if trial.shuffled and (f := trial.score.forecast)
        ],
        "The forecast sees verdicts only, never labels.",
    )


def _curves(networks: dict[str, Trial], measure: str) -> Chart:
    series = [
        Series(split, range(1, len(trial.epochs) + 1), [getattr(epoch, measure) for epoch in trial.epochs])
        for split, trial in networks.items()
    ]
    series.append(Series("the paper", [20], [getattr(PAPER_LAST_EPOCH, measure)], "dots"))
    return line_chart(
        series, Axis("epoch", whole=True), Axis(measure, log=measure == "loss", from_zero=False)
    )
