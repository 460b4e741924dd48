"""Cellular channel numbers as frequencies."""

# 3GPP TS 36.101 table 5.7.3-1: each band's first and last downlink EARFCN, and the MHz of the first.
_LTE_BANDS = (
    (0, 599, 2110), (600, 1199, 1930), (1200, 1949, 1805), (1950, 2399, 2110), (2400, 2649, 869),
    (2650, 2749, 875), (2750, 3449, 2620), (3450, 3799, 925), (3800, 4149, 1844.9), (4150, 4749, 2110),
    (4750, 4949, 1475.9), (5010, 5179, 729), (5180, 5279, 746), (5280, 5379, 758), (5730, 5849, 734),
    (5850, 5999, 860), (6000, 6149, 875), (6150, 6449, 791), (6450, 6599, 1495.9), (6600, 7399, 3510),
    (7700, 8039, 1525), (8040, 8689, 1930), (8690, 9039, 859), (9040, 9209, 852), (9210, 9659, 758),
    (9660, 9769, 717), (9770, 9869, 2350), (9870, 9919, 462.5), (9920, 10359, 1452),
    (36000, 36199, 1900), (36200, 36349, 2010), (36350, 36949, 1850), (36950, 37549, 1930),
    (37550, 37749, 1910), (37750, 38249, 2570), (38250, 38649, 1880), (38650, 39649, 2300),
    (39650, 41589, 2496), (41590, 43589, 3400), (43590, 45589, 3600), (45590, 46589, 703),
    (46790, 54539, 5150), (55240, 56739, 3550), (65536, 66435, 2110), (66436, 67335, 2110),
    (68586, 68935, 617),
)  # fmt: skip
# 3GPP TS 38.104 table 5.4.2.1-1: the first NR-ARFCN of each range, its hertz, and the step.
_NR_RANGES = ((2016667, 24250.08e6, 60e3), (600000, 3000e6, 15e3), (0, 0.0, 5e3))


def earfcn_hz(number: float | None) -> float | None:
    """Return the centre of an LTE downlink channel, or None if the band is not known."""
    for first, last, megahertz in _LTE_BANDS:
        if number is not None and first <= number <= last:
            return float(round(megahertz * 1e6 + (number - first) * 1e5))
    return None


def nr_arfcn_hz(number: float | None) -> float | None:
    """Return the frequency of an NR channel number."""
    for first, hertz, step in _NR_RANGES:
        if number and first <= number <= 3279165:
            return hertz + (number - first) * step
    return None
