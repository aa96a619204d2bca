"""Starts a throw-away etcd and kube-apiserver on loopback."""

import json
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .cases import Json
from .client import HOST, Client
from .errors import RecorderError
from .waiting import wait_for

Finder = Callable[[str], str | Path]


def on_path(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise RecorderError(f"{name} is not on PATH; see docs/contributing/recording.md")
    return str(Path(path).absolute())


@dataclass(frozen=True)
class ControlPlane:
    directory: Path
    port: int
    etcd_port: int
    token: str
    find: Finder

    @property
    def certificate(self) -> Path:
        """Self-signed, and good for any server on loopback."""
        return self.directory / "tls.crt"

    @property
    def key(self) -> Path:
        return self.directory / "tls.key"

    @property
    def kubeconfig(self) -> Path:
        return self.directory / "kubeconfig"

    @property
    def api(self) -> Client:
        return Client(self.port, self.token, self.certificate)

    @property
    def version(self) -> str:
        return str(self.api.get("/version").require()["gitVersion"]).removeprefix("v")

    def configuration(self, token: str) -> Json:
        """A kubeconfig for the bearer of `token`."""
        server = f"https://{HOST}:{self.port}"
        cluster = {"server": server, "certificate-authority": str(self.certificate)}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
        }

    def kubectl(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Run kubectl in the control plane's directory, isolated from the user's own settings."""
        return subprocess.run(
            [self.find("kubectl"), f"--kubeconfig={self.kubeconfig}", *arguments],
            cwd=self.directory,
            env={"HOME": str(self.directory)},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
            check=False,
        )


@contextmanager
def control_plane(*flags: str, find: Finder = on_path) -> Iterator[ControlPlane]:
    """`flags` go to kube-apiserver, and `find` gives the path of a program."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="apiserver-")))
        port, etcd_port, peer_port = _free_ports(3)
        plane = ControlPlane(directory, port, etcd_port, secrets.token_hex(16), find)
        _write_credentials(plane)
        servers = [
            stack.enter_context(process(directory, command))
            for command in (_etcd(plane, peer_port), [*_apiserver(plane), *flags])
        ]

        def ready() -> bool:
            if any(server.poll() is not None for server in servers):
                log = (directory / "servers.log").read_text(errors="replace")
                raise RecorderError(f"a server exited during start-up:\n{log[-2000:]}")
            try:
                return all(plane.api.get(p).ok for p in ("/readyz", "/api/v1/namespaces/default"))
            except OSError:
                return False

        wait_for(ready, "kube-apiserver", every=0.1)
        yield plane


def _etcd(plane: ControlPlane, peer_port: int) -> list[str]:
    clients, peers = f"http://{HOST}:{plane.etcd_port}", f"http://{HOST}:{peer_port}"
    return [
        str(plane.find("etcd")),
        "--data-dir=etcd",
        "--unsafe-no-fsync",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]


def _apiserver(plane: ControlPlane) -> list[str]:
    return [
        str(plane.find("kube-apiserver")),
        f"--etcd-servers=http://{HOST}:{plane.etcd_port}",
        f"--bind-address={HOST}",
        f"--advertise-address={HOST}",
        f"--secure-port={plane.port}",
        "--endpoint-reconciler-type=none",
        f"--tls-cert-file={plane.certificate}",
        f"--tls-private-key-file={plane.key}",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=10.96.0.0/24",
        "--service-account-issuer=recorder",
        f"--service-account-key-file={plane.certificate}",
        f"--service-account-signing-key-file={plane.key}",
        # No controller runs to create the service accounts that this plugin insists on.
        "--disable-admission-plugins=ServiceAccount",
    ]


def _write_credentials(plane: ControlPlane) -> None:
    request = (
        "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=recorder "
        f"-addext subjectAltName=IP:{HOST}"
    )
    files = ["-keyout", plane.key, "-out", plane.certificate]
    openssl = [plane.find("openssl"), *request.split(), *files]
    subprocess.run(openssl, check=True, capture_output=True)
    (plane.directory / "tokens.csv").write_text(f"{plane.token},recorder,1,system:masters\n")
    plane.kubeconfig.write_text(json.dumps(plane.configuration(plane.token)))


@contextmanager
def process(directory: Path, command: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    with (directory / "servers.log").open("ab") as log:
        process = subprocess.Popen(
            command, cwd=directory, env={}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]
