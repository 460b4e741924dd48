"""Who gets in, among hosts in network namespaces."""

import json
import subprocess
import sys

import pytest
from fleet_support import PATIENCE_S, Federation, Network
from gnuradio.phyguard.fleet.storage.bundle import Bundle
from gnuradio.phyguard.fleet.storage.keys import new_node_key
from release_support import variant, wait_for

START_A_RUN = """
import json, sys
from gnuradio.phyguard.fleet.runtime import control as link
import grpc
bundle, _ = link.build_fab_from_files({"pyproject.toml": link._MANIFEST.encode()})
for address in sys.argv[2:]:
    channel = link.create_channel(address, False, open(sys.argv[1], "rb").read())
    try:
        request = link.control.StartRunRequest(fab=link.Fab(content=bundle))
        print("STARTED" if link.ControlStub(channel).StartRun(request, timeout=60).run_id else "FAILED")
    except grpc.RpcError as error:
        print(error.code().name)
"""


def output_on(host, *argv):
    return subprocess.run([*host, *map(str, argv)], capture_output=True, text=True, check=True).stdout


def open_ports(host):
    """The addresses that listen beyond loopback."""
    addresses = [
        line.split()[3].replace("[::ffff:", "").replace("]", "")
        for line in output_on(host, "ss", "-ltnH").splitlines()
    ]
    assert addresses
    return [address for address in addresses if not address.startswith("127.0.0.1:")]


@pytest.mark.timeout(900)
def test_only_registered_nodes_get_in_and_only_the_server_starts_runs(tmp_path):
    if obstacle := Network.obstacle():
        pytest.skip(f"network namespaces cannot be made here: {obstacle}")
    address = f"{Network.ADDRESS}:9092"
    with Network() as network, Federation(tmp_path, address) as federation:
        fleet, sensor, elsewhere = federation.fleet, network.add_host(), network.add_host()
        fleet.publish(variant("secret"), "a model", "")
        server = federation.start_server(host=network.hub)
        member = federation.start_node("member", host=sensor)

        genuine = vars(Bundle.load(tmp_path / "member.bundle"))
        Bundle(**genuine | {"node_key": new_node_key()[0]}).save(tmp_path / "stranger.bundle")
        stranger = federation.start_node("stranger", host=elsewhere)
        wait_for(lambda: "connected to" in member.log, PATIENCE_S)
        federation.await_release(1, "member")
        assert stranger.wait() == 1
        assert "was refused: the server does not know this node's key" in stranger.log
        assert "refused a node whose key is not registered" in server.log
        assert federation.release_on("stranger") is None

        assert (open_ports(network.hub), open_ports(sensor)) == ([address], [])
        control = json.loads((fleet.folder / "ports.json").read_text())["control"]
        attempt = sys.executable, "-c", START_A_RUN, fleet.folder / "authority.crt"
        outside = control.replace("127.0.0.1", Network.ADDRESS)
        assert output_on(elsewhere, *attempt, outside, address).split() == ["UNAVAILABLE", "UNIMPLEMENTED"]
        assert output_on(network.hub, *attempt, control).split() == ["STARTED"]

        fleet.mark("member", revoked=True)
        fleet.publish(variant("newer"), "a model", "")
        assert member.wait() == 1
        assert "it was revoked" in member.log
        assert federation.release_on("member").number == 1
