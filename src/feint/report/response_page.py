"""The pages of `feint train` and `feint evaluate`."""

from collections.abc import Sequence

from feint.model.learned import Point
from feint.model.response import Evaluation, Training, success_rate
from feint.report.chart import Axis, Chart, Series, line_chart
from feint.report.page import render
from feint.report.response_words import findings, headline, method, score_rows
from feint.text import percent


def training_page(training: Training) -> str:
    return render("training.html", training=training, charts=curve_charts(training.curve))


def evaluation_page(result: Evaluation, curve: Sequence[Point]) -> str:
    return render(
        "response.html",
        result=result,
        headline=headline(result),
        scores=score_rows(result),
        method=method(result),
        findings=findings(result),
        charts=curve_charts(curve),
    )


def curve_charts(curve: Sequence[Point]) -> list[tuple[str, Chart]]:
    if not curve:
        return []
    steps, x = [point.steps for point in curve], Axis("Steps of training")
    rates = Series("Attack success rate", steps, [success_rate(point) for point in curve])
    returns = Series("Defender's return", steps, [point.mean_return for point in curve])
    return [
        (
            "The share of attackers who succeeded in training.",
            line_chart([rates], x, Axis("Share", tick_text=percent)),
        ),
        (
            "The defender's mean return in training, exploration included.",
            line_chart([returns], x, Axis("Return")),
        ),
    ]
