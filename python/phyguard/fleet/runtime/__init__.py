"""Runs the app on Flower's SuperLink and SuperNode. The only folder that uses Flower's internals.

They buy what stock Flower lacks: nodes run no code but the installed app, a worker stays warm between rounds,
and a crashed node rejoins at once. They change with each release, so this folder is for the last one that
JetPack 6 can run.
"""

from importlib.metadata import version

from ...core.errors import PhyGuardError

FLOWER_VERSION = "1.30"

if not version("flwr").startswith(f"{FLOWER_VERSION}."):
    raise PhyGuardError(
        f"this command needs Flower {FLOWER_VERSION}, not {version('flwr')}: install the fleet extra, "
        "or write the app with phyguard fleet app and start it with flwr run"
    )
