"""A real federation: accuracy and time with `fleet local`, and the bytes on a node's cable."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from _training import simulated
from fleet_support import PATIENCE_S, Federation, Network, accuracy
from release_support import wait_for
from support import PHYGUARD


def local(data, scratch):
    train, test, model = (
        simulated(data, 6000, 11),
        simulated(data, 2000, 12),
        scratch / "model.onnx",
    )
    options = ["--nodes", "4", "--rounds", "10", "--classes-per-node", "2", "--from-scratch", "--json"]
    command = [*PHYGUARD, "fleet", "local", train.paths[0], *options, "-o", model]
    began_s = time.monotonic()
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    wall_s, usage = time.monotonic() - began_s, resource.getrusage(resource.RUSAGE_CHILDREN)
    rounds = [json.loads(line) for line in lines[:-1]]
    print("simulated, preset paper: 6000 windows, 4 nodes of 2 classes each, 10 rounds from scratch")
    print(f"{accuracy(model.read_bytes(), test):.2%} on 2000 other windows (target 96.4%)")
    print(
        f"{wall_s:.0f} s (target 720), with {usage.ru_utime + usage.ru_stime:.0f} s of CPU in all processes"
    )
    for part in ("training_s", "transfer_s", "server_s"):
        print(
            f"{part}: median {statistics.median(r[part] for r in rounds):.2f}, first round {rounds[0][part]:.2f}"
        )
    print(f"payload a node and round: {rounds[-1]['down_bytes']} bytes down, {rounds[-1]['up_bytes']} up")


def cable(data, scratch):
    if obstacle := Network.obstacle():
        print(f"the cable is not measured: {obstacle}")
        return
    with Network() as network, Federation(scratch, f"{Network.ADDRESS}:9092") as federation:
        sensor = network.add_host()
        federation.start_server(host=network.hub)
        federation.start_node("node", simulated(data, 400, 14).paths[0], host=sensor)

        def counters(train, rounds):
            wait_for(lambda: len(train.records) >= rounds, PATIENCE_S)
            (link,) = json.loads(subprocess.check_output([*sensor, "ip", "-s", "-j", "link", "show", "eth0"]))
            return link["stats64"]["rx"]["bytes"], link["stats64"]["tx"]["bytes"]

        for precision in ([], ["--full-precision"]):
            train = federation.operate(
                "train", "--from-scratch", "--rounds", 5, "--json", *precision, host=network.hub
            )
            first, last = counters(train, 1), counters(train, 4)
            down, up = ((after - before) / 3e6 for before, after in zip(first, last, strict=True))
            print(
                f"on the cable, {precision or 'by default'}: {down:.3f} MB down and {up:.3f} MB up a round (target 0.6)"
            )
            train.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=("local", "cable"), default=("local", "cable"))
    parser.add_argument("--folder", type=Path, help="keeps the datasets for the next time")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.parts:
            {"local": local, "cable": cable}[part](args.folder or Path(scratch), Path(scratch))


if __name__ == "__main__":
    main()
