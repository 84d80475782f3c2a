"""Medians and ratios from one workload's entry in results/speed.json."""

from statistics import median

DRILLBOOK = "drillbook"


def figures(side, key="steps_per_second"):
    return [turn[key] for turn in side["turns"]]


def speed(side):
    return median(figures(side))


def fastest_peer(result):
    peers = [title for title in result["sides"] if title != DRILLBOOK]
    return max(peers, key=lambda title: speed(result["sides"][title]))


def ratio(result):
    return speed(result["sides"][DRILLBOOK]) / speed(result["sides"][fastest_peer(result)])
