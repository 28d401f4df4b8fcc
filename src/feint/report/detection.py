"""The page of `feint detect`."""

from collections import Counter

from feint.model.alerts import clock_time
from feint.model.detection import Detection
from feint.report.page import render
from feint.report.timeline import timeline


def detection_page(detection: Detection) -> str:
    return render(
        "detection.html",
        found=detection,
        kinds=Counter(incident.kind for incident in detection.alerts).most_common(),
        span=[clock_time(time_s) for time_s in detection.span_s or ()],
        timeline=timeline(detection.alerts, detection.span_s),
    )
