"""chart RESULTS.json PICTURE: the training comparisons against StarSpace."""

import json
import sys
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

results = [it for it in json.loads(Path(sys.argv[1]).read_text()) if it["other"]["name"] == "StarSpace"]
ratios = dict(
    sorted(((it["name"][6:], it["ratio"]) for it in results if it["name"].startswith("train ")), key=lambda it: it[1])
)
figure = Figure(figsize=(7, 3.4), dpi=120, layout="constrained")
axes = figure.subplots()
axes.bar_label(axes.barh(list(ratios), list(ratios.values()), color="#c2410c"), fmt="%.1fx", padding=3)
axes.set_title(
    f"Training speed over tuned StarSpace's: {geometric_mean(ratios.values()):.1f}x as a geometric mean",
    loc="left",
    size=11,
)
axes.spines[["top", "right", "bottom"]].set_visible(False)
axes.set_xticks([])
figure.savefig(sys.argv[2])
