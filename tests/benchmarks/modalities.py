"""What each modality adds, and whether congestion alarms (simulated).

Targets: on weak jammers both modalities together beat either alone; benign congestion does not alarm; KPIs alone
do not give the label away (the paper's KPI-only models reach 47-58%).
"""

import itertools
from dataclasses import replace

import numpy as np
from _jamming import options, share
from gnuradio.phyguard.jamming.inputs.model_input import model_input
from gnuradio.phyguard.jamming.judge import judge
from gnuradio.phyguard.jamming.site import learn_site
from gnuradio.phyguard.models.labels import KINDS
from gnuradio.phyguard.simulate.examples import simulate_examples, with_kpis
from gnuradio.phyguard.simulate.jammers import draw_jammer
from gnuradio.phyguard.simulate.jammers.rows import add_jammer
from gnuradio.phyguard.simulate.link import Link, Trouble
from gnuradio.phyguard.simulate.site import random_site, varied_load

VIEWS = {
    "both": lambda window: window,
    "spectrum alone": lambda window: replace(window, kpi=window.kpi * np.nan),
    "KPIs alone": lambda window: replace(window, frames=window.frames * 0),
}
WEAK_DB = {"with a profile": (-18, -8), "with no profile": (-10, 0)}


def probabilities(model, window, site=None):
    return model.probabilities({k: v[None] for k, v in model_input(window, model.spec, site).items()})[0]


def main(args):
    model = args.model
    for number, (case, weak_db) in enumerate(WEAK_DB.items()):
        rng, scores, congested = np.random.default_rng([args.seed, number]), {False: [], True: []}, []
        for trial in range(args.sites):
            site = random_site(rng)
            profile = None if number else learn_site(site.window(rng, site.load) for _ in range(4))
            link = Link(rng, site.channel == "wifi")
            for jammer in (
                None,
                draw_jammer(rng, KINDS[trial % 4], site.rate_hz, rng.uniform(*weak_db), site.dc),
            ):
                load = varied_load(rng, site)
                window = site.window(rng, load)
                window = add_jammer(window, jammer, rng, site.receiver.response) if jammer else window
                window = with_kpis(rng, window, link, load, Trouble.draw(rng), jammer)
                scores[bool(jammer)].append(
                    [-probabilities(model, view(window), profile)[0] for view in VIEWS.values()]
                )
            saturated = with_kpis(rng, site.window(rng, 1.0), link, 1.0, Trouble(), None)
            congested.append(judge(saturated, model, profile)["jammed"])
        print(f"\n{case}, jammers at {weak_db[0]} to {weak_db[1]} dB; each threshold gives 1% false alarms")
        found = np.array(scores[True]) > np.quantile(scores[False], 0.99, axis=0)
        for name, column in zip(VIEWS, found.T, strict=True):
            print(f"  found from {name:<15}{share(column)}")
        print(f"  alarms on a saturated channel, at the default threshold: {share(congested)}")
    examples = itertools.islice(simulate_examples(args.seed, "paper"), args.sites)
    right = (
        model.spec.labels[probabilities(model, VIEWS["KPIs alone"](example.window))[:4].argmax()]
        == example.label
        for example in examples
    )
    print(f"\nthe paper's four classes from KPIs alone: {share(right)}")


if __name__ == "__main__":
    print(__doc__)
    main(options(__doc__, sites=1500))
